//! Chooses between an engine's blocking truncation and its `_async` variant.

use super::chain::ChainCall;
use super::context::FixContext;
use super::function_code::StatementCursor;
use crate::engines::Effect;
use crate::lang::rust::syntax::ir::Expr;

const ASYNC_SUFFIX: &str = "_async";

impl FixContext<'_> {
    /// Returns the model's truncation code, with the `_async` variant of its method where the code
    /// around `statement` awaits the engine's other `_async` methods. Returns `None` if that
    /// variant is required and may not be in scope.
    pub fn select_truncation(&self, statement: StatementCursor) -> Option<String> {
        let (code, snippet) = (&self.code, self.lineage.truncation_code.as_deref()?);
        let methods = snippet.split('.').filter_map(|call| Some(call.split_once("()")?.0));
        let mut methods = methods.filter(|name| {
            self.get_effect(&format!("{name}{ASYNC_SUFFIX}")) == Some(Effect::Truncate)
        });
        let is_modelled = |link: ChainCall| self.get_effect(&link.method.name).is_some();
        let is_async_call = |expr: &&Expr| {
            ChainCall::from_expr(expr)
                .is_some_and(|it| it.is_awaited && it.method.name.ends_with(ASYNC_SUFFIX))
                && ChainCall::iter_chain(expr).any(is_modelled)
                && code.is_in_same_closure(expr.span, statement.span())
        };
        let mut async_calls =
            code.iter_expressions_around(ASYNC_SUFFIX).filter(is_async_call).peekable();
        let (Some(method), Some(_)) = (methods.next(), async_calls.peek()) else {
            return Some(snippet.into());
        };
        // An extension trait provides the variant. A call on the same type proves that the trait is
        // in scope, and `frame.write().save_async()` does not.
        let is_in_scope =
            async_calls.filter_map(ChainCall::from_expr).any(is_modelled) || self.imports_prelude();
        let async_call = format!(".{method}{ASYNC_SUFFIX}().await");
        is_in_scope.then(|| snippet.replace(&format!(".{method}()"), &async_call))
    }

    fn imports_prelude(&self) -> bool {
        let engines = self.code.program.engines;
        let crates = engines.get_engine(engines.get_type(self.model_type).engine).crates();
        crates.iter().any(|name| self.code.has_import(&format!("{name}::prelude::*")))
    }
}
