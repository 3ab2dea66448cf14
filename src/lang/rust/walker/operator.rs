//! Operators, which are arithmetic on numbers and method calls on other values.

use super::RustWalker;
use crate::interpreter::{Call, Interpreter, Mutability, Value};
use crate::lang::rust::stdlib;
use crate::lang::rust::syntax::ir::Expr;
use crate::trace::{InstructionId, Operator, RecursiveTraversal, Trace};

impl<'w> RustWalker<'_, 'w> {
    pub(super) fn evaluate_compound_assignment(
        &self,
        core: &mut Interpreter,
        operator: Operator,
        target: &'w Expr,
        operand: &'w Expr,
    ) -> Value {
        let mut operand = self.evaluate_loaded(core, operand);
        let target = self.evaluate_place(core, target, Mutability::Mutable);
        let (old, span) = (core.load(&target), core.get_span());
        match &old {
            Value::Object(object) => {
                let name =
                    format!("{}_assign", stdlib::get_operator_method(operator).unwrap_or_default());
                if !self.program.find_methods(&object.ty, &name).is_empty() {
                    return self.call_method(core, target, Call::new(&name, vec![operand], span));
                }
            }
            // A number stays a number, whatever the operand's inferred type.
            Value::Scalar(_) => operand = Value::Scalar(core.convert_to_term(&operand)),
            _ => {}
        }
        let new = self.apply_operator(core, operator, old, operand);
        core.store(&target, new, span);
        Value::Bottom
    }

    /// `method` overloads the operator, and `apply` applies it to a number.
    pub(super) fn evaluate_unary(
        &self,
        core: &mut Interpreter,
        method: &str,
        operand: &'w Expr,
        apply: impl FnOnce(&mut Trace, InstructionId) -> InstructionId,
    ) -> Value {
        let operand = self.evaluate_loaded(core, operand);
        if overloads_operators(&operand) {
            return self.call_method(core, operand, Call::new(method, Vec::new(), core.get_span()));
        }
        let term = core.convert_to_term(&operand);
        Value::Scalar(apply(&mut core.trace, term))
    }

    pub(super) fn apply_operator(
        &self,
        core: &mut Interpreter,
        operator: Operator,
        left: Value,
        right: Value,
    ) -> Value {
        let span = core.get_span();
        match stdlib::get_operator_method(operator) {
            Some(_) if left.is_bottom() => return left,
            Some(name) if overloads_operators(&left) => {
                return self.call_method(core, left, Call::new(name, vec![right], span));
            }
            Some(name) if overloads_operators(&right) => {
                return self.call_method(core, right, Call::new(name, vec![left], span));
            }
            None if matches!(operator, Operator::Eq | Operator::Ne) => {
                core.record_traversal(&left, RecursiveTraversal::Derive("PartialEq"), "==", span);
            }
            _ => {}
        }
        // A variant with no fields is compared by its tag.
        let [left, right] = [left, right].map(|operand| {
            let tag = operand
                .as_object()
                .filter(|object| !object.has_children())
                .and_then(|object| object.tag);
            tag.unwrap_or_else(|| core.convert_to_term(&operand))
        });
        Value::Scalar(core.trace.create_binary(operator, left, right))
    }
}

fn overloads_operators(operand: &Value) -> bool {
    match operand {
        Value::Optional(optional) => overloads_operators(&optional.payload),
        Value::Object(object) => object.get_class().is_some() || object.ty.is_user_defined(),
        _ => false,
    }
}
