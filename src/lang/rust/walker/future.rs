//! Boxed futures and streams.

use super::RustWalker;
use super::path::Resolution;
use super::usage::find_chain_base;
use crate::interpreter::{Call, Containment, Interpreter, Value};
use crate::lang::rust::syntax::ir::{Expr, ExprKind};
use crate::symbols::Type;

impl RustWalker<'_, '_> {
    /// Whether a method chain starts with an `async` block, or a function of a `future` module.
    pub(super) fn is_future_expression(&self, core: &Interpreter, expr: &Expr) -> bool {
        let ExprKind::Call(callee, _) = &find_chain_base(expr).kind else { return false };
        match &callee.kind {
            ExprKind::Path(path) => matches!(
                self.resolve_path(path, core.get_frame().id),
                Resolution::External(path) if path.iter().rev().skip(1).any(|it| it == "future")
            ),
            kind => matches!(kind, ExprKind::Closure(_)),
        }
    }

    /// The `boxed` method of the futures crate. Returns `None` if the crate is not a dependency.
    pub(super) fn apply_boxed_method(
        &self,
        core: &mut Interpreter,
        receiver: &Value,
        trait_name: &str,
    ) -> Option<Value> {
        if !self.program.may_depend_on(self.get_module(core).unit, "future") {
            return None;
        }
        let value = core.load(receiver);
        if core.has_lineage(&value, Containment::Possible) {
            return Some(value);
        }
        Some(self.box_trait_object(core, value, trait_name, core.get_span()))
    }
}

/// The type of the boxed argument that a combinator such as `future::join` wraps. `module` precedes
/// the function's name in its path.
pub fn find_combinator_type(core: &mut Interpreter, module: &str, call: &Call) -> Option<Type> {
    let arguments = call.arguments.iter().filter(|_| matches!(module, "future" | "stream"));
    let mut types = arguments.filter_map(|argument| Some(argument.as_object()?.ty.clone()));
    types.find(|ty| core.is_boxed(ty))
}
