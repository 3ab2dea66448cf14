//! The loops inside parser libraries, which call a closure once for each operator of the input.

use super::RustWalker;
use crate::interpreter::{Call, Interpreter, LoopSpec, Value, Variable, Walker};
use crate::lang::rust::resolve::PARSER_FOLDS;
use crate::trace::LoopKind;

impl RustWalker<'_, '_> {
    /// Returns `None` if `call` is not such a combinator.
    pub(super) fn apply_parser_fold(&self, core: &mut Interpreter, call: &Call) -> Option<Value> {
        let callback @ Value::Closure(closure) = call.arguments.last()? else { return None };
        if !PARSER_FOLDS.contains(&call.name) || closure.parameter_count < 2 {
            return None;
        }
        let header = call.syntax.map_or(call.span, |syntax| syntax.name_span);
        let body = call.syntax.and_then(|it| it.last_argument_span).unwrap_or(call.span);
        let variable = self.get_accumulator(closure.body, closure.frame.id);
        let (first_operand, operators) = (core.create_untyped(), core.create_untyped());
        let accumulator =
            core.allocate_temporary(first_operand, variable.unwrap_or(Variable::ACCUMULATOR));
        core.run_for_each(
            &operators,
            LoopSpec::new(LoopKind::Fold, header, body),
            &mut |core, _| {
                let mut arguments = vec![core.read_path(&accumulator)];
                arguments.resize_with(closure.parameter_count, || core.create_untyped());
                let combined = core.call_value(callback, arguments, body);
                core.assign(&accumulator, combined, body);
            },
        );
        core.free_temporary(&accumulator);
        Some(core.create_untyped())
    }
}
