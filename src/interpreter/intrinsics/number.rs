//! Methods of numbers and conditions.

use crate::interpreter::{Call, Interpreter, Value};
use crate::trace::{InstructionId, Op, Operator, ZERO};

#[derive(Clone, Copy, PartialEq)]
pub enum NumberOperation {
    /// Keeps the magnitude, as rounding does.
    Identity,
    /// Returns a number that is no larger.
    Decrease,
    Logarithm,
    /// Calls its argument if the condition holds, and returns an optional.
    Then,
    /// Returns its argument if the condition holds.
    ThenValue,
    /// Returns the difference if it is not negative.
    CheckedSub,
    Clamp,
    Binary(Operator),
    DivCeil,
    /// The absolute difference.
    Distance,
    Midpoint,
    NextMultiple,
    Min,
    Max,
    Power,
    IsMultipleOf,
}

impl Interpreter<'_> {
    pub fn apply_number_operation(
        &mut self,
        operation: NumberOperation,
        number: InstructionId,
        call: &Call,
    ) -> Option<Value> {
        let argument = call.arguments.last().cloned().unwrap_or_default();
        let term = match operation {
            NumberOperation::Identity => number,
            NumberOperation::Decrease => self.trace.intern_instruction(Op::AtMost(number)),
            NumberOperation::Logarithm => self.trace.intern_instruction(Op::SmallBound),
            NumberOperation::ThenValue => return Some(Value::optional(number, argument)),
            NumberOperation::Then if argument.is_callable() => {
                let payload = self.run_conditionally(number, |this| {
                    this.call_value(&argument, Vec::new(), call.span)
                });
                return Some(Value::optional(number, payload));
            }
            NumberOperation::CheckedSub => {
                let operand = self.convert_to_term(&argument);
                let [fits, difference] = [Operator::Ge, Operator::Sub]
                    .map(|it| self.trace.create_binary(it, number, operand));
                return Some(Value::optional(fits, Value::Scalar(difference)));
            }
            _ if argument.is_callable() && operation != NumberOperation::Clamp => return None,
            _ => {
                let operand = self.convert_to_term(&argument);
                self.apply_arithmetic(operation, number, operand)?
            }
        };
        Some(Value::Scalar(term))
    }

    fn apply_arithmetic(
        &mut self,
        operation: NumberOperation,
        left: InstructionId,
        right: InstructionId,
    ) -> Option<InstructionId> {
        let trace = &mut self.trace;
        Some(match operation {
            NumberOperation::Binary(operator) => trace.create_binary(operator, left, right),
            NumberOperation::DivCeil => trace.create_div_ceil(left, right),
            NumberOperation::Distance => {
                let forward = trace.create_binary(Operator::Sub, left, right);
                let backward = trace.create_binary(Operator::Sub, right, left);
                trace.create_max(forward, backward)
            }
            NumberOperation::Midpoint => {
                let sum = trace.create_binary(Operator::Add, left, right);
                let divisor = trace.create_int(2);
                trace.create_binary(Operator::Div, sum, divisor)
            }
            NumberOperation::NextMultiple => {
                let factor = trace.create_div_ceil(left, right);
                trace.create_binary(Operator::Mul, factor, right)
            }
            NumberOperation::Min | NumberOperation::Clamp => trace.create_min(left, right),
            NumberOperation::Max => trace.create_max(left, right),
            NumberOperation::Power => {
                let exponent = u32::try_from(trace.as_int(right)?).ok()?;
                trace.create_int(trace.as_int(left)?.saturating_pow(exponent))
            }
            NumberOperation::IsMultipleOf => {
                let remainder = trace.create_binary(Operator::Rem, left, right);
                trace.create_binary(Operator::Eq, remainder, ZERO)
            }
            _ => return None,
        })
    }
}
