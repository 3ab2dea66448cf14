//! Evaluates the counters and conditions of a simulation.

use super::SimulatedValue::{self, Number, Unknown};
use super::{Simulation, TruncationMode};
use crate::trace::Operator::{self, Add, And, Div, Eq, Lt, Mul, Or, Rem, Sub};
use crate::trace::{InstructionId, Op, Phi, PhiKind, fold_integers};
use crate::verdict::conditions::list_atoms;
use crate::verdict::period::{DEFAULT_PERIOD, MAX_CONSTANT, scale_constant};

/// The substitute for an unknown trip count: more iterations than any simulation runs.
pub const UNREACHABLE_COUNT: i64 = 1 << 40;

impl Simulation<'_> {
    /// Evaluates a number or a condition. Forced and scheduled outcomes apply.
    pub(super) fn evaluate_scalar(&mut self, id: InstructionId) -> SimulatedValue {
        let (slice, schedule) = (self.slice, self.schedule);
        if let Some(&required) = self.active_exit.and_then(|exit| exit.conditions.get(&id)) {
            let required = required.filter(|_| self.mode != TruncationMode::Disabled);
            return self.compute_scalar(id).or_else(|| required);
        }
        if let Some(&outcome) = slice.exit_tests.get(&id) {
            let ends_loop = self.compute_scalar(id) == SimulatedValue::exact((!outcome).into());
            self.observations.has_exited |= ends_loop && !self.observations.is_period_approximate;
            return Some(outcome).into();
        }
        let Some(&outcome) = slice.forced.get(&id) else {
            return self.compute_scalar(id).or_else(|| schedule.read_outcome(id, &mut self.cursor));
        };
        // The scheduled outcomes may be ones that exit the loop.
        self.observations.has_exited |= slice.trace[id].loop_depth
            == slice.cycle.get_loop().loop_depth
            && self.evaluate_logic(id) == Some(!outcome)
            && list_atoms(slice.cycle, id).iter().any(|&atom| schedule.has_outcome(atom));
        Some(outcome).into()
    }

    fn compute_scalar(&mut self, id: InstructionId) -> SimulatedValue {
        match self.slice.trace[id].op {
            Op::Not(_) | Op::Guard(..) | Op::Binary(And | Or, ..) => self.evaluate_logic(id).into(),
            _ if self.mode == TruncationMode::Disabled => Unknown,
            Op::Binary(operator, left, right) => self.evaluate_binary(operator, left, right),
            Op::Min(left, right) => self.combine_numbers(left, right, |x, y| Some(x.min(y))),
            Op::Max(left, right) => self.combine_numbers(left, right, |x, y| Some(x.max(y))),
            Op::DepthOf(value) => {
                let node = self.evaluate_node(value);
                SimulatedValue::exact(self.graph.nodes[node].depth)
            }
            Op::Select { condition, then, otherwise } => {
                let outcome = self.evaluate_condition(condition);
                match (outcome, self.evaluate_number(then), self.evaluate_number(otherwise)) {
                    (Some(true), selected, _) | (Some(false), _, selected) => selected,
                    (None, same @ Number { value: x, .. }, Number { value: y, .. }) if x == y => {
                        same
                    }
                    _ => Unknown,
                }
            }
            _ => Unknown,
        }
    }

    fn combine_numbers(
        &mut self,
        left: InstructionId,
        right: InstructionId,
        combine: impl Fn(i64, i64) -> Option<i64>,
    ) -> SimulatedValue {
        match (self.evaluate_number(left), self.evaluate_number(right)) {
            (Number { value: x, is_exact }, Number { value: y, is_exact: is_right_exact }) => {
                let is_exact = is_exact && is_right_exact;
                combine(x, y).map_or(Unknown, |value| Number { value, is_exact })
            }
            _ => Unknown,
        }
    }

    fn evaluate_binary(
        &mut self,
        operator: Operator,
        left: InstructionId,
        right: InstructionId,
    ) -> SimulatedValue {
        let (trace, runtime_period) = (self.slice.trace, self.slice.runtime_period);
        // The unknown operand in `i % k`, `i < k` or `i + k` gets a substitute if `i` is a counter.
        let get_substitute = |counter: InstructionId| match operator {
            _ if !trace[counter].provenance.depends_on_counter => None,
            Rem | Lt => Some(runtime_period),
            Add if trace.get_phi(counter).is_some() => Some(1),
            _ => None,
        };
        let result = match (self.evaluate_number(left), self.evaluate_number(right)) {
            (Number { value: x, is_exact }, Number { value: y, is_exact: is_right_exact }) => {
                // `i == count - 1` is certainly false: no simulation reaches the last iteration.
                let is_unreachable = match operator {
                    Eq => x.max(y) >= UNREACHABLE_COUNT / 2,
                    Lt => x.abs_diff(y).abs_diff(UNREACHABLE_COUNT as u64) <= MAX_CONSTANT as u64,
                    _ => false,
                };
                let is_exact = match is_unreachable {
                    true => is_exact || is_right_exact,
                    false => is_exact && is_right_exact,
                };
                return fold_integers(operator, x, y)
                    .map_or(Unknown, |value| Number { value, is_exact });
            }
            (Number { value, .. }, _) => {
                get_substitute(left).and_then(|y| fold_integers(operator, value, y))
            }
            (_, Number { value, .. }) if operator != Rem => {
                get_substitute(right).and_then(|x| fold_integers(operator, x, value))
            }
            _ => None,
        };
        result.map_or(Unknown, SimulatedValue::approximate)
    }

    /// Returns the initial value of a counter. One that an enclosing loop carries starts with its
    /// initial value in that loop, as an approximation.
    pub(super) fn initialize_counter(&mut self, phi: &Phi) -> SimulatedValue {
        let (trace, cycle) = (self.slice.trace, self.slice.cycle);
        let get_outer_value = |&id: &InstructionId| {
            Some(trace.get_phi(id).filter(|_| !cycle.is_variant(id))?.1.initial)
        };
        let outermost = std::iter::successors(Some(phi.initial), get_outer_value).last();
        let initial = outermost.filter(|&id| trace.as_int(id).is_some()).unwrap_or(phi.initial);
        let is_number = matches!(phi.kind, PhiKind::Number);
        match self.evaluate_number(initial) {
            Number { value, is_exact: true } => Number { value, is_exact: initial == phi.initial },
            Number { value, .. }
                if value >= UNREACHABLE_COUNT / 2 || (is_number && cycle.is_variant(initial)) =>
            {
                SimulatedValue::approximate(value)
            }
            Number { value, .. } if is_number => {
                SimulatedValue::approximate(value.min(DEFAULT_PERIOD))
            }
            _ => SimulatedValue::approximate(0),
        }
    }

    /// Returns the current value of `id`. A loop-invariant number is computed on its first use.
    pub(super) fn evaluate_number(&mut self, id: InstructionId) -> SimulatedValue {
        if let Some(&value) = self.values.get(&id).or_else(|| self.invariant_numbers.get(&id)) {
            return value;
        }
        let slice = self.slice;
        let substitute = SimulatedValue::approximate(slice.runtime_period);
        let value = match slice.trace[id].op {
            _ if slice.cycle.is_variant(id) => return Unknown,
            Op::Int(value) => SimulatedValue::exact(scale_constant(value, slice.scale)),
            // Equal strings have equal ids.
            Op::Text(_) => SimulatedValue::exact(-(id.index() as i64)),
            Op::Float(_) => Unknown,
            // `k - 1` must be one less than the substitute for `k`.
            Op::Binary(operator @ (Add | Sub | Mul | Div), left, right) => {
                match self.combine_numbers(left, right, |x, y| fold_integers(operator, x, y)) {
                    Number { value: 0, is_exact: false } if operator == Div => substitute,
                    value => value,
                }
            }
            _ if slice.trip_count_operands.contains(&id) => {
                SimulatedValue::approximate(UNREACHABLE_COUNT)
            }
            _ => substitute,
        };
        self.invariant_numbers.insert(id, value);
        value
    }

    pub(super) fn evaluate_condition(&mut self, id: InstructionId) -> Option<bool> {
        let slice = self.slice;
        if slice.cycle.is_variant(id) {
            // The flag in `while !done` has its required value in every iteration that runs.
            if let Op::Phi(..) = slice.trace[id].op
                && let Some(&outcome) = slice.forced.get(&id).filter(|_| self.active_exit.is_none())
            {
                return Some(outcome);
            }
            let &Number { value, is_exact } = self.values.get(&id)? else { return None };
            self.observations.is_period_approximate |= !is_exact;
            return Some(value != 0);
        }
        match slice.trace[id].op {
            Op::Int(value) => Some(value != 0),
            _ if id == slice.cycle.get_loop().entry_guard => Some(true),
            _ if let Some(&cached) = self.invariant_conditions.get(&id) => cached,
            _ => {
                let assigned = slice.forced.get(&id).or(self.schedule.fixed.get(&id)).copied();
                let outcome = assigned.or_else(|| self.evaluate_logic(id));
                self.invariant_conditions.insert(id, outcome);
                outcome
            }
        }
    }

    fn evaluate_logic(&mut self, id: InstructionId) -> Option<bool> {
        self.slice.trace[id].op.evaluate_logic(|operand| self.evaluate_condition(operand))
    }
}
