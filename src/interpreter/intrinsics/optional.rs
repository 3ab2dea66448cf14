//! Methods of an optional value, and of a map's entry, which is an optional reference.

use crate::interpreter::{Call, Interpreter, Projection, Value};
use crate::source::Span;
use crate::trace::{FALSE, ONE, Op, Operator};

#[derive(Clone, Copy, PartialEq)]
pub enum OptionalOperation {
    Unwrap,
    UnwrapOrDefault,
    /// The argument is the fallback, or a closure that returns it.
    UnwrapOr,
    IsPresent,
    IsAbsent,
    /// As `IsPresent`, on a result that is otherwise unused.
    IsSuccess,
    IsFailure,
    IsPresentAnd,
    IsAbsentOr,
    IsFailureAnd,
    /// The error as an optional.
    Error,
    /// Returns a value that is not tracked, such as the error or an entry's key.
    Untracked,
    Map,
    MapOrDefault,
    Inspect,
    And,
    AndThen,
    Xor,
    Zip,
    Unzip,
    MapOr,
    Or,
    Filter,
    Flatten,
    /// Keeps the presence and the payload.
    Identity,
    Take,
    TakeIf,
    Replace,
    Insert,
    /// With no argument it inserts the default value.
    GetOrInsert,
    ModifyEntry,
    /// With no argument it inserts the default value.
    InsertEntry,
    ReplaceEntry,
    Iterate,
    IterateMutably,
}

impl Interpreter<'_> {
    /// Unwraps the result of the expression at `operand_span`. The following code may assume the
    /// checks that led to its presence.
    pub fn unwrap_value(&mut self, value: Value, operand_span: Span) -> Value {
        let continue_field = &self.context.language.get_conventions().continue_field;
        let optional = match self.load(&value) {
            Value::Optional(optional) => optional,
            Value::Collection(_) if !value.is_reference() => return self.read_payload(&value),
            Value::Object(ref object) if let Some(payload) = object.get_field(continue_field) => {
                return payload.clone();
            }
            _ => return self.reinterpret_mark_as_truncation(value, operand_span),
        };
        if matches!(self.trace[optional.is_present].op, Op::Binary(..) | Op::Not(_)) {
            self.assume_condition(optional.is_present);
            self.record_error_exit();
        }
        if value.is_mutable_reference() {
            return self.borrow_projection(&value, Projection::Payload);
        }
        optional.payload.clone()
    }

    pub fn apply_optional_operation(
        &mut self,
        operation: OptionalOperation,
        receiver: &Value,
        call: &Call,
    ) -> Option<Value> {
        use OptionalOperation::*;
        let (optional, span) = (self.convert_to_optional(receiver), call.span);
        let (is_present, payload) = (optional.is_present, &optional.payload);
        let (first, last) =
            (call.get_argument(0), call.arguments.last().cloned().unwrap_or_default());
        let keep_payload = |_: &mut Self| payload.clone();
        let map_payload = |this: &mut Self| this.call_value(&last, vec![payload.clone()], span);
        let get_fallback = |this: &mut Self| this.evaluate_fallback(&first, span);
        let get_inserted = |this: &mut Self| {
            if first.is_bottom() { this.create_untyped() } else { get_fallback(this) }
        };
        let test_payload = |this: &mut Self| {
            let condition = this.run_conditionally(is_present, map_payload);
            this.convert_to_term(&condition)
        };
        if let IsSuccess | IsFailure = operation {
            self.record_binding(receiver, None, span);
        }
        Some(match operation {
            Unwrap => {
                let is_chained = call.syntax.is_some_and(|syntax| syntax.is_chained);
                let value = if is_chained { receiver.clone() } else { self.load(receiver) };
                self.unwrap_value(value, call.syntax.map_or(span, |syntax| syntax.receiver_span))
            }
            UnwrapOrDefault => payload.clone(),
            UnwrapOr => self.run_branch(is_present, keep_payload, get_fallback),
            IsPresent | IsSuccess => Value::Scalar(is_present),
            IsAbsent | IsFailure => Value::Scalar(self.trace.create_not(is_present)),
            IsPresentAnd => {
                let condition = test_payload(self);
                Value::Scalar(self.trace.create_binary(Operator::And, is_present, condition))
            }
            IsAbsentOr => {
                let (is_absent, condition) =
                    (self.trace.create_not(is_present), test_payload(self));
                Value::Scalar(self.trace.create_binary(Operator::Or, is_absent, condition))
            }
            IsFailureAnd => self.run_branch(is_present, |_| Value::Scalar(FALSE), get_fallback),
            Error => Value::optional(self.trace.create_not(is_present), self.create_untyped()),
            Untracked => self.create_untyped(),
            MapOrDefault => self.run_conditionally(is_present, map_payload),
            And if matches!(first, Value::Optional(_)) => {
                self.run_branch(is_present, |_| first.clone(), |_| Value::absent())
            }
            Xor if let Value::Optional(other) = &first => Value::optional(
                self.trace.create_binary(Operator::Ne, is_present, other.is_present),
                self.run_branch(is_present, keep_payload, |_| other.payload.clone()),
            ),
            Zip if let Value::Optional(other) = &first => Value::optional(
                self.trace.create_binary(Operator::And, is_present, other.is_present),
                self.create_tuple([payload.clone(), other.payload.clone()]),
            ),
            Unzip => {
                let parts = [0, 1].map(|index| self.read_tuple_element(payload, index));
                self.create_tuple(parts.map(|part| Value::optional(is_present, part)))
            }
            Map if first.is_callable() => {
                Value::optional(is_present, self.run_conditionally(is_present, map_payload))
            }
            AndThen => self.run_branch(is_present, map_payload, |_| Value::absent()),
            MapOr => self.run_branch(is_present, map_payload, get_fallback),
            Or if first.is_callable() || matches!(first, Value::Optional(_)) => {
                self.run_branch(is_present, |_| Value::present(payload.clone()), get_fallback)
            }
            Filter if first.is_callable() => {
                let condition = map_payload(self);
                let condition = self.convert_to_term(&condition);
                Value::optional(
                    self.trace.create_binary(Operator::And, is_present, condition),
                    payload.clone(),
                )
            }
            Flatten if matches!(payload, Value::Optional(_)) => {
                self.run_branch(is_present, keep_payload, |_| Value::absent())
            }
            Map | And | Or | Xor | Zip | Filter | Flatten => return None,
            Identity => Value::Optional(optional),
            Take => self.take_value(receiver, span),
            TakeIf => {
                let condition = test_payload(self);
                self.run_branch(
                    condition,
                    |this| this.take_value(receiver, span),
                    |_| Value::absent(),
                )
            }
            Replace => self.exchange(receiver, Value::present(first), span),
            Insert | GetOrInsert => {
                let value = if operation == Insert {
                    first.clone()
                } else {
                    self.run_branch(is_present, keep_payload, get_inserted)
                };
                self.store(receiver, Value::present(value), span);
                self.borrow_projection(receiver, Projection::Payload)
            }
            ModifyEntry | Inspect => {
                self.run_conditionally(is_present, map_payload);
                Value::Optional(optional)
            }
            InsertEntry => {
                let insert = |this: &mut Self| {
                    let value = get_inserted(this);
                    this.exchange(payload, value, span);
                    Value::Bottom
                };
                self.run_branch(is_present, |_| Value::Bottom, insert);
                payload.clone()
            }
            ReplaceEntry => {
                self.exchange(payload, first, span);
                payload.clone()
            }
            Iterate => Value::Collection(self.convert_to_collection(receiver)),
            IterateMutably => {
                let length = self.trace.intern_instruction(Op::AtMost(ONE));
                let payload = self.borrow_projection(receiver, Projection::Payload);
                self.create_list(length, [payload]).into()
            }
        })
    }

    /// A fallback is a value, a closure with no parameter, or a closure that takes the error.
    fn evaluate_fallback(&mut self, fallback: &Value, span: Span) -> Value {
        let parameter_count = match fallback {
            Value::Closure(closure) => closure.parameter_count,
            Value::Function(_) => 0,
            _ => return fallback.clone(),
        };
        let arguments = (0..parameter_count).map(|_| self.create_untyped()).collect();
        self.call_value(fallback, arguments, span)
    }
}
