//! Computes a loop's window: the number of iterations in which its counters complete their periods.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::schedule::ConditionAssignment;
use crate::trace::{InstructionId, LoopId, Op, Operator, Trace};

/// Widening: the first value that is simulated for a run-time period, such as `k` in `i % k`.
pub const DEFAULT_PERIOD: i64 = 7;
/// Widening: larger constants are scaled down.
pub const MAX_CONSTANT: i64 = 1024;
/// Widening: a window covers each period, but their common multiple only up to this length.
const MAX_WINDOW: u64 = 2048;

pub struct Periods {
    constants: Vec<Constant>,
    /// The divisor of large constants, which keeps a simulation short.
    pub scale: i64,
}

/// A number of iterations that an instruction on a counter implies.
struct Constant {
    instruction: InstructionId,
    value: i64,
    /// Whether it repeats, unlike a threshold that is crossed once.
    is_period: bool,
    /// The nesting depth of the outermost loop whose counters the instruction reads.
    outermost_loop: u16,
}

type GetStride = fn(&Trace, InstructionId) -> Option<i64>;

impl Periods {
    /// A constant that is applied to one of the phi nodes `reset_counters` counts as a period.
    pub fn new(
        trace: &Trace,
        instructions: &BTreeSet<InstructionId>,
        forced: &ConditionAssignment,
        reset_counters: FxHashSet<InstructionId>,
        runtime_period: i64,
    ) -> Self {
        let (mut periodic, mut outermost_loops) = (reset_counters, FxHashMap::default());
        let counters =
            || instructions.iter().copied().filter(|&id| trace[id].provenance.depends_on_counter);
        for id in counters() {
            let mut outermost = trace[id].loop_depth;
            let mut include = |operand| {
                outermost = outermost.min(*outermost_loops.get(&operand).unwrap_or(&u16::MAX));
            };
            trace[id].op.for_each_operand(&mut include);
            trace.get_phi(id).inspect(|(_, phi)| include(phi.initial));
            outermost_loops.insert(id, outermost);
            trace[id].op.for_each_operand(|operand| {
                if periodic.contains(&operand) {
                    periodic.insert(id);
                }
            });
        }
        let collect_constants = |get_stride: GetStride| {
            let mut constants = Vec::new();
            for id in counters().filter(|id| !forced.contains_key(id)) {
                let is_period = periodic.contains(&id)
                    || matches!(trace[id].op, Op::Binary(Operator::Rem | Operator::BitAnd, ..));
                let outermost_loop = outermost_loops[&id];
                for value in
                    read_constants(trace, id, runtime_period, get_stride).into_iter().flatten()
                {
                    constants.push(Constant { instruction: id, value, is_period, outermost_loop });
                }
            }
            let largest = constants.iter().map(|constant| constant.value).max().unwrap_or(1);
            let mut scales = std::iter::successors(Some(1_i64), |scale| scale.checked_mul(10));
            let scale = scales.find(|scale| largest / scale <= MAX_CONSTANT).unwrap_or(i64::MAX);
            Self { constants, scale }
        };
        // Scaling does not keep a stride in proportion, so it ignores strides.
        let periods = collect_constants(get_stride);
        if periods.scale == 1 { periods } else { collect_constants(|_, _| None) }
    }

    /// Returns the values of a run-time period that share a multiple with the other periods, or
    /// with a rotation of `variable_count` variables.
    pub fn list_aligned_periods(&self, variable_count: usize) -> Vec<i64> {
        let periods = self.constants.iter().filter(|constant| constant.is_period);
        if periods.clone().all(|constant| constant.value != DEFAULT_PERIOD) {
            return Vec::new();
        }
        let mut periods: BTreeSet<_> = periods
            .map(|constant| scale_constant(constant.value, self.scale))
            .filter(|&period| period > 0 && period != DEFAULT_PERIOD)
            .collect();
        let multiple = periods.iter().map(|&period| period as u64).fold(1, capped_lcm) as i64;
        let rotation = (1..=variable_count.min(3) as i64).product::<i64>();
        periods.insert(multiple.saturating_mul(rotation));
        periods.retain(|period| (2..=MAX_CONSTANT).contains(period));
        periods.into_iter().rev().collect()
    }

    pub fn compute_window(&self, trace: &Trace, loop_id: LoopId) -> u64 {
        let record = &trace[loop_id];
        let belongs_to_loop = |&&Constant { instruction, outermost_loop, .. }: &&Constant| {
            (record.first_instruction.index()..record.instructions.end)
                .contains(&instruction.index())
                && (outermost_loop..=trace[instruction].loop_depth).contains(&record.loop_depth)
        };
        let (mut multiple, mut largest) = (1, 1);
        for constant in self.constants.iter().filter(belongs_to_loop) {
            let value = scale_constant(constant.value, self.scale).max(1) as u64;
            if constant.is_period {
                multiple = capped_lcm(multiple, value);
            }
            largest = largest.max(value);
        }
        multiple.min(MAX_WINDOW).max(largest) + 1
    }
}

/// Returns the iteration counts that the operands of `id` imply: 5 for `i % 10` with `i += 2`.
fn read_constants(
    trace: &Trace,
    id: InstructionId,
    runtime_period: i64,
    get_stride: GetStride,
) -> [Option<i64>; 2] {
    let get_magnitude = |operand: InstructionId| {
        let constant = trace.as_int(operand).map(i64::saturating_abs);
        constant.or((!trace[operand].provenance.depends_on_counter).then_some(runtime_period))
    };
    let find_stride = |counter: InstructionId, limit: InstructionId| {
        trace.as_int(limit).and(get_stride(trace, counter)).unwrap_or(1)
    };
    let count_iterations = |counter: InstructionId, limit: InstructionId| {
        let (distance, stride) = (get_magnitude(limit)?, find_stride(counter, limit));
        Some(distance / stride + i64::from(distance % stride != 0))
    };
    let compute_period = |counter: InstructionId, modulus: InstructionId, offset: i64| {
        let period = get_magnitude(modulus)?.saturating_add(offset);
        Some(period / gcd(period, find_stride(counter, modulus)))
    };
    match trace[id].op {
        Op::Binary(Operator::Rem, counter, modulus) => {
            [compute_period(counter, modulus, 0).or(Some(runtime_period)), None]
        }
        Op::Binary(Operator::BitAnd, counter, mask) => [compute_period(counter, mask, 1), None],
        Op::Binary(Operator::Lt | Operator::Eq | Operator::Add, left, right) => {
            [count_iterations(right, left), count_iterations(left, right)]
        }
        Op::Binary(Operator::Div, left, right)
        | Op::Select { then: left, otherwise: right, .. } => {
            [get_magnitude(left), get_magnitude(right)]
        }
        _ => {
            let initial_value = trace.get_phi(id).and_then(|(_, phi)| trace.as_int(phi.initial));
            [initial_value.map(i64::saturating_abs), None]
        }
    }
}

/// Returns the constant by which `term` changes per iteration.
fn get_stride(trace: &Trace, term: InstructionId) -> Option<i64> {
    let (base, _) = trace.split_offset(term);
    if let Op::Binary(Operator::Mul, counter, factor) = trace[base].op {
        let factor = trace.as_int(factor)?.checked_abs()?;
        return get_stride(trace, counter)?.checked_mul(factor).filter(|&stride| stride != 0);
    }
    let (_, phi) = trace.get_phi(base)?;
    let incremented = match trace[phi.next].op {
        // `count = if count == 9 { 0 } else { count + 1 }`
        Op::Select { then, otherwise, .. } if trace.as_int(then).is_some() => otherwise,
        Op::Select { then, otherwise, .. } if trace.as_int(otherwise).is_some() => then,
        _ => phi.next,
    };
    let (base, increment) = trace.split_offset(incremented);
    (base == phi.id && increment != 0).then_some(increment.saturating_abs())
}

pub fn gcd(left: i64, right: i64) -> i64 {
    if right == 0 { left } else { gcd(right, left % right) }
}

/// Returns the least common multiple, or the first multiple of `left` above `MAX_WINDOW`.
fn capped_lcm(left: u64, right: u64) -> u64 {
    let mut multiples = (left..).step_by(left as usize);
    multiples.find(|multiple| multiple % right == 0 || *multiple > MAX_WINDOW).unwrap_or(left)
}

/// Returns the value that is simulated for a constant. One that is below `scale`, such as an
/// increment of 1, is not divided, but it is capped at `MAX_CONSTANT`.
pub fn scale_constant(value: i64, scale: i64) -> i64 {
    let value = if value.saturating_abs() >= scale { value / scale } else { value };
    if scale > MAX_CONSTANT { value.clamp(-MAX_CONSTANT, MAX_CONSTANT) } else { value }
}
