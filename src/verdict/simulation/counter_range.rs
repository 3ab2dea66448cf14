//! Maps increasing counters to a finite range, so that the path search has finitely many states.

use super::numbers::UNREACHABLE_COUNT;
use super::{SimulatedValue, Simulation};
use crate::trace::Operator::{Add, And, BitAnd, Eq, Lt, Mul, Or, Rem};
use crate::trace::{InstructionId, Op};
use crate::verdict::period::gcd;

/// No condition distinguishes two counter values from `start` on that differ by `period`.
#[derive(Clone, Copy)]
pub struct CounterRange {
    start: i64,
    period: i64,
}

impl CounterRange {
    /// Returns `None` if a counter may decrease, or is combined with another counter.
    pub fn new(simulation: &mut Simulation) -> Option<Self> {
        let (slice, trace) = (simulation.slice, simulation.slice.trace);
        let is_counter = |id: InstructionId| {
            slice.cycle.is_variant(id)
                && !matches!(
                    trace[id].op,
                    Op::Unknown | Op::Length(_) | Op::AtMost(_) | Op::Variant(_)
                )
        };
        // The values 0 and 1 are also conditions.
        let mut range = Self { start: 2, period: 1 };
        for &id in &slice.instructions {
            let (operator, left, right) = match trace[id].op {
                Op::Binary(And | Or, ..) => continue,
                Op::Binary(operator, left, right) => (operator, left, right),
                Op::Min(left, right) | Op::Max(left, right)
                    if is_counter(left) || is_counter(right) =>
                {
                    return None;
                }
                _ => continue,
            };
            let operand = match (is_counter(left), is_counter(right)) {
                (false, false) => continue,
                (true, false) => right,
                (false, true) if operator != Rem => left,
                _ => return None,
            };
            let constant = match simulation.evaluate_number(operand) {
                SimulatedValue::Number { value, .. } => value,
                _ => slice.runtime_period,
            };
            match operator {
                Lt | Eq if constant >= UNREACHABLE_COUNT / 2 => {}
                Lt | Eq => range.start = range.start.max(constant + 1),
                Add | Mul if constant >= 0 => {}
                Rem if constant > 0 => range.include_period(constant)?,
                BitAnd => {
                    range.include_period(2_i64.checked_pow(constant.checked_ilog2()? + 1)?)?
                }
                _ => return None,
            }
        }
        Some(range)
    }

    fn include_period(&mut self, period: i64) -> Option<()> {
        self.period = (self.period / gcd(self.period, period)).checked_mul(period)?;
        Some(())
    }

    pub fn wrap_counters(self, simulation: &mut Simulation) {
        for (&id, value) in &mut simulation.values {
            if let SimulatedValue::Number { value, .. } = value
                && matches!(simulation.slice.trace[id].op, Op::Phi(..))
                && (self.start..UNREACHABLE_COUNT / 2).contains(value)
            {
                *value = self.start + (*value - self.start) % self.period;
            }
        }
    }
}
