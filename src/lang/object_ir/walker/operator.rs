//! Operators, which are arithmetic on numbers and method calls on other values.

use super::access::dereference;
use super::control_flow::convert_to_condition;
use super::expression::{concatenate_text, derive_text};
use super::{Invocation, ObjectWalker};
use crate::interpreter::intrinsics::{Adapter, CollectionOperation, Lookup, NumberOperation};
use crate::interpreter::{Call, Interpreter, Value};
use crate::lang::object_ir::ir::ExprId;
use crate::symbols::Type;
use crate::trace::{Operator, ZERO};

fn parse_operator(symbol: &str) -> Option<Operator> {
    Some(match symbol {
        "+" => Operator::Add,
        "-" => Operator::Sub,
        "*" => Operator::Mul,
        "/" | "//" => Operator::Div,
        "%" => Operator::Rem,
        "&&" => Operator::And,
        "||" => Operator::Or,
        "&" => Operator::BitAnd,
        "|" => Operator::BitOr,
        "^" => Operator::BitXor,
        "<<" => Operator::Shl,
        ">>" | ">>>" => Operator::Shr,
        "==" => Operator::Eq,
        "!=" => Operator::Ne,
        "<" => Operator::Lt,
        "<=" => Operator::Le,
        ">" => Operator::Gt,
        ">=" => Operator::Ge,
        _ => return None,
    })
}

fn is_text(core: &Interpreter, value: &Value) -> bool {
    match value {
        Value::Scalar(term) => core.trace.as_text(*term).is_some(),
        Value::Object(object) => object.ty == Type::Text,
        _ => false,
    }
}

impl ObjectWalker<'_, '_> {
    /// `value` with its type, if that type defines the operator `symbol`.
    pub(super) fn find_operator_receiver(
        &self,
        core: &mut Interpreter,
        value: &Value,
        symbol: &str,
    ) -> Option<Value> {
        let (program, object) = (self.program, value.as_object()?);
        match object.ty {
            Type::Modelled(id) => program.engines.find_method(id, symbol).map(|_| value.clone()),
            Type::UserDefined(class, _) => {
                program.find_member(class, symbol).map(|_| value.clone())
            }
            _ => self.infer_from_lineage(core, object, symbol),
        }
    }

    pub(super) fn apply_operator(
        &self,
        core: &mut Interpreter,
        symbol: &str,
        left: Value,
        right: Value,
    ) -> Value {
        let span = core.get_span();
        let (operator, [(reference, left_value), (_, right_value)]) =
            (parse_operator(symbol), [&left, &right].map(|it| dereference(core, it)));
        if let Some(operator @ (Operator::Eq | Operator::Ne)) = operator
            && [&left, &right].iter().any(|it| it.is_absent())
        {
            return self.apply_comparison(core, operator, &left, &right);
        }
        let invoke = |operand: &Value| Invocation::from_values(symbol, vec![operand.clone()], span);
        for (receiver, operand) in [(&left_value, &right_value), (&right_value, &left_value)] {
            if let Some(receiver) = self.find_operator_receiver(core, receiver, symbol) {
                return self.dispatch_member(core, &receiver, invoke(operand));
            }
        }
        let apply = |core: &mut Interpreter, operation, receiver: &Value, operand: &Value| {
            core.apply_collection_operation(
                operation,
                receiver,
                &Call::new(symbol, vec![operand.clone()], span),
            )
        };
        let is_collection = |value: &Value| matches!(value, Value::Collection(_));
        let result = match (symbol, operator) {
            (_, Some(operator @ (Operator::Eq | Operator::Ne))) => {
                Some(self.apply_comparison(core, operator, &left, &right))
            }
            ("in", _) => apply(
                core,
                CollectionOperation::Lookup(Lookup::Contains),
                &right_value,
                &left_value,
            ),
            _ if (operator.is_none() || is_collection(&left_value))
                && let Some(result) =
                    self.apply_standard_method(core, &reference, &invoke(&right)) =>
            {
                Some(result)
            }
            ("+" | "|", _) if is_collection(&left_value) || is_collection(&right_value) => {
                let [left, right] = [&left_value, &right_value].map(|it| {
                    if is_collection(it) { it.clone() } else { self.list_elements(core, it) }
                });
                apply(core, CollectionOperation::Adapter(Adapter::Chain), &left, &right)
            }
            ("-" | "&", _) if is_collection(&left_value) => apply(
                core,
                CollectionOperation::Adapter(Adapter::Subsequence),
                &left_value,
                &right_value,
            ),
            ("*", _) if is_collection(&left_value) => apply(
                core,
                CollectionOperation::Adapter(Adapter::Repeat),
                &left_value,
                &right_value,
            ),
            ("+", _) if is_text(core, &left_value) || is_text(core, &right_value) => {
                Some(concatenate_text(core, &[left_value.clone(), right_value.clone()]))
            }
            ("%" | "*", _) if is_text(core, &left_value) => {
                Some(derive_text(core, &[left_value.clone(), right_value.clone()]))
            }
            ("**", _) => {
                let base = core.convert_to_term(&left_value);
                core.apply_number_operation(
                    NumberOperation::Power,
                    base,
                    &Call::new(symbol, vec![right_value.clone()], span),
                )
            }
            (_, Some(operator)) => {
                let [left, right] = [&left_value, &right_value].map(|it| core.convert_to_term(it));
                Some(Value::Scalar(core.trace.create_binary(operator, left, right)))
            }
            _ => None,
        };
        result.unwrap_or_else(|| {
            self.call_unknown(core, symbol, vec![left_value, right_value], span, &Type::Unknown)
        })
    }

    /// `operator` is `Eq` or `Ne`.
    pub(super) fn apply_comparison(
        &self,
        core: &mut Interpreter,
        operator: Operator,
        left: &Value,
        right: &Value,
    ) -> Value {
        let [left, right] = [left, right].map(|operand| core.load(operand));
        let is_empty =
            |value: &Value| matches!(value, Value::Collection(list) if list.length == ZERO);
        let is_equal = match (&left, &right) {
            (absent, other) | (other, absent) if absent.is_absent() => {
                let is_present = core.convert_to_optional(other).is_present;
                core.trace.create_not(is_present)
            }
            (empty, other) | (other, empty) if is_empty(empty) => {
                let length = core.convert_to_collection(other).length;
                core.trace.create_binary(Operator::Eq, length, ZERO)
            }
            _ => {
                let [left, right] = [&left, &right].map(|operand| core.convert_to_term(operand));
                core.trace.create_binary(Operator::Eq, left, right)
            }
        };
        Value::Scalar(if operator == Operator::Ne {
            core.trace.create_not(is_equal)
        } else {
            is_equal
        })
    }

    pub(super) fn apply_unary(
        &self,
        core: &mut Interpreter,
        symbol: &str,
        operand: Value,
    ) -> Value {
        let is_overloadable = symbol != "!" || self.program.dialect.overloads_logic();
        if is_overloadable && operand.get_class().is_some() {
            return self.dispatch_member(
                core,
                &operand,
                Invocation::from_values(symbol, Vec::new(), core.get_span()),
            );
        }
        Value::Scalar(match symbol {
            "!" => {
                let condition = convert_to_condition(core, &operand);
                core.trace.create_not(condition)
            }
            _ => {
                let term = core.convert_to_term(&operand);
                if symbol == "+" {
                    term
                } else {
                    core.trace.create_binary(Operator::Sub, ZERO, term)
                }
            }
        })
    }

    pub(super) fn evaluate_compound_assignment(
        &self,
        core: &mut Interpreter,
        symbol: &str,
        target: ExprId,
        operand: ExprId,
    ) {
        let (old, operand) = (self.evaluate_reference(core, target), self.evaluate(core, operand));
        let (reference, value) = dereference(core, &old);
        let name = format!("{symbol}=");
        let invocation = Invocation::from_values(&name, vec![operand.clone()], core.get_span());
        if matches!(value, Value::Collection(_))
            && self.apply_standard_method(core, &reference, &invocation).is_some()
        {
            return;
        }
        let new = self.apply_operator(core, symbol, old, operand);
        // An update in place that is not recorded keeps the earlier lineage.
        if !core.is_untracked_here(&value) {
            self.assign_target(core, target, new);
        }
    }
}
