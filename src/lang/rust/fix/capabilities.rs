//! Whether `?`, `.await` and a trait's methods can be written at a statement.

use super::chain::ChainCall;
use super::context::FixContext;
use super::error_conversion::ErrorConversion;
use super::function_code::{FunctionCode, StatementCursor};
use crate::engines::Effect;
use crate::lang::rust::stdlib;
use crate::lang::rust::syntax::ScopeKind;
use crate::lang::rust::syntax::ir::ExprKind;
use crate::source::{Name, Span};

impl FixContext<'_> {
    /// Whether the engine's error can be propagated with `?` from `anchor`.
    pub fn can_try(&self, anchor: StatementCursor) -> bool {
        let code = &self.code;
        let output = match code.find_enclosing_closure(anchor.span()).map(|closure| &closure.kind) {
            Some(ExprKind::Closure(closure)) => closure.output.as_ref(),
            _ => {
                code.program.get_signature(code.id).and_then(|signature| signature.output.as_ref())
            }
        };
        let errors = self.lineage.fix.as_ref().map_or(&[][..], |model| &model.errors);
        let conversion = ErrorConversion { program: code.program, errors };
        output.is_some_and(|output| conversion.is_compatible_result(code.get_module(), output))
            || self.propagates_engine_error(anchor.span())
    }

    /// Whether the same function or closure propagates the error of another call on the value.
    fn propagates_engine_error(&self, span: Span) -> bool {
        let (code, carried) = (&self.code, self.carried);
        let growing = carried.operations.iter().filter(|it| !it.is_assumed).map(|it| &it.call_site);
        let call_sites = growing.chain(&carried.truncations).chain(self.iter_calls(Effect::Action));
        call_sites.filter(|call_site| call_site.call_chain.is_empty()).any(|call_site| {
            let ancestors = code.list_ancestors(call_site.location.span).into_iter().rev().skip(1);
            let mut parents = ancestors.skip_while(|it| matches!(it.kind, ExprKind::Await(_)));
            parents.next().is_some_and(|parent| matches!(parent.kind, ExprKind::Try(_)))
                && code.is_in_same_closure(call_site.location.span, span)
        })
    }

    /// The `use` declarations that the model's truncation needs and the function lacks. Returns
    /// `None` if one names a crate that is not a dependency.
    pub fn list_missing_imports(&self) -> Option<Vec<String>> {
        let code = &self.code;
        let graph = code.program.graph;
        let package = graph.get_package(graph.get_unit(code.id.unit).krate);
        let imports = self.lineage.fix.iter().flat_map(|model| &model.imports);
        let declaration = |path: &Name| {
            let krate = path.split("::").next()?;
            let is_dependency = package.is_none_or(|package| package.externs.contains_key(krate));
            is_dependency.then(|| format!("use {path};"))
        };
        imports.filter(|path| !code.has_import(path)).map(declaration).collect()
    }
}

impl FunctionCode<'_> {
    /// Whether `anchor` is in async code where another `.await` keeps the future `Send`.
    pub fn can_await(&self, anchor: StatementCursor) -> bool {
        let closure = self.find_enclosing_closure(anchor.span());
        let is_async = closure
            .map_or(self.function.is_async, |it| self.get_text(it.span).starts_with("async"));
        let is_entry = closure.is_none() && (self.function.name == "main" || self.function.is_test);
        // Every value that is live at `anchor` is also live across a later `.await`.
        let awaits = |statement: StatementCursor| {
            self.iter_expressions(statement.span()).filter_map(ChainCall::from_expr).any(|link| {
                link.is_awaited && self.is_in_same_closure(link.call.span, anchor.span())
            })
        };
        let opening = self.body.value.span.start;
        let signature = Span { end: opening, ..self.function.span };
        let length = self.get_text(signature).rfind("->").unwrap_or(signature.to_range().len());
        let inputs = Span { end: signature.start + length as u32, ..signature };
        let mut identifiers = self
            .iter_identifiers(inputs)
            .chain(self.iter_identifiers(Span { start: opening, ..anchor.span() }));
        let may_not_be_send = identifiers.any(stdlib::suggests_non_send_value)
            || self.program.get_signature(self.id).is_none_or(|it| !it.generics.is_empty());
        is_async && (is_entry || !may_not_be_send || anchor.iter_following().any(awaits))
    }

    /// Whether the function's module imports the item `path`, by name or with a glob.
    pub fn has_import(&self, path: &str) -> bool {
        let segments: Vec<_> = path.split("::").collect();
        let Some((name, module)) = segments.split_last() else { return false };
        let scopes = &self.program.get_item_tree(self.id.unit).scopes;
        let mut visible =
            std::iter::successors(Some(&scopes[self.function.scope as usize]), |scope| {
                scope
                    .parent
                    .filter(|_| scope.kind == ScopeKind::Body)
                    .map(|it| &scopes[it as usize])
            });
        visible.any(|scope| {
            let imports = scope.imports(self.source);
            imports.names.contains_key(*name)
                || imports.globs.iter().any(|glob| glob.path == *module)
        })
    }
}
