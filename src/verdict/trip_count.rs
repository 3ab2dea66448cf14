//! Derives a loop's trip count from its exit conditions, and bounds its counters.

use rustc_hash::FxHashMap;

use super::guard;
use super::upper_bound::BoundAnalysis;
use crate::engines::CardinalitySource;
use crate::facts::TripCount;
use crate::trace::Operator::*;
use crate::trace::{
    InstructionId, Literal, LoopId, LoopKind, ONE, Op, Phi, PhiKind, TRUE, Trace, TripCountBound,
    UnboundedCause, ZERO, visit_reachable,
};

/// Bounds the loop's trip count term.
pub fn compute_trip_count(trace: &Trace, loop_id: LoopId) -> TripCount {
    let guard = trace[loop_id].entry_guard;
    let mut count = BoundAnalysis::new(trace, guard, None).get_bound(trace[loop_id].trip_count);
    count.may_be_guarded = matches!(count.bound, TripCountBound::Unbounded(_))
        && count.term.is_some_and(|term| guard::may_limit(trace, guard, term));
    count
}

/// Whether the loop runs per column once the lengths that satisfy `is_short` count as columns.
pub fn is_per_column_with(
    trace: &Trace,
    loop_id: LoopId,
    is_short: &dyn Fn(InstructionId) -> bool,
) -> bool {
    let analysis = BoundAnalysis::new(trace, trace[loop_id].entry_guard, None);
    analysis.with_short_lengths(is_short).get_bound(trace[loop_id].trip_count).bound
        == TripCountBound::PerColumn
}

/// Returns a constant that `phi` never exceeds, as with `if batch.len() >= 64 { batch.clear() }`.
pub fn find_constant_bound(trace: &Trace, phi: &Phi) -> Option<u64> {
    let Op::Select { .. } = trace[phi.next].op else { return None };
    let mut analysis = BoundAnalysis::new(trace, TRUE, Some(phi.id));
    analysis.get_bound(phi.initial).max(analysis.get_bound(phi.next)).bound.as_known()
}

/// Returns a term for the trip count that the loop's exit conditions allow, if they limit it.
pub fn derive_from_exits(trace: &mut Trace, loop_id: LoopId) -> Option<InstructionId> {
    let mut limits = Vec::new();
    for literal in trace.list_back_edge_conditions(loop_id) {
        if let Some(count) = derive_from_condition(trace, loop_id, literal) {
            // `loop { grow(); if i == 10 { break } .. }` also grows in the iteration that exits.
            let grows_last =
                trace.as_int(count).is_some() && grows_before(trace, loop_id, literal.0);
            limits.push(if grows_last { trace.add_constant(count, 1) } else { count });
        }
    }
    let limit = limits.into_iter().reduce(|left, right| trace.create_min(left, right));
    limit.or_else(|| find_consumed_length(trace, loop_id))
}

/// Returns the initial length of a string or a slice that gets shorter in every iteration.
fn find_consumed_length(trace: &Trace, loop_id: LoopId) -> Option<InstructionId> {
    let is_consumed = |phi: &&Phi| {
        matches!(phi.kind, PhiKind::Length)
            && matches!(trace[phi.initial].op, Op::Length(_))
            && find_delta_range(trace, phi).is_some_and(|(_, max)| max < 0.0)
    };
    trace[loop_id].phis.iter().find(is_consumed).map(|phi| phi.initial)
}

/// Whether an iteration grows a loop-carried value before it evaluates `condition`.
fn grows_before(trace: &Trace, loop_id: LoopId, condition: InstructionId) -> bool {
    let body = &trace[loop_id].instructions;
    let mut earlier =
        (body.start..condition.index().min(body.end)).map(|it| &trace[InstructionId::new(it)]);
    earlier.any(|instruction| {
        matches!(instruction.op, Op::Grow(_)) && instruction.provenance.is_loop_carried
    })
}

/// Returns the number of iterations for which `condition` can keep the value `outcome`.
fn derive_from_condition(
    trace: &mut Trace,
    loop_id: LoopId,
    (condition, outcome): Literal,
) -> Option<InstructionId> {
    let phis = find_source_phis(trace, loop_id, condition);
    if phis.iter().any(|phi| changes_geometrically(trace, loop_id, phi)) {
        return Some(trace.intern_instruction(Op::SmallBound));
    }
    let count = match (trace[condition].op.clone(), outcome) {
        (Op::HasNext(length), true) => Some(length),
        // A number as a condition: `while remaining: remaining -= 1`.
        (Op::Phi(..), true) => solve_comparison(trace, loop_id, ZERO, condition, 0),
        (Op::Binary(Lt, low, high), true) => solve_comparison(trace, loop_id, low, high, 0),
        (Op::Binary(Lt, high, low), false) => solve_comparison(trace, loop_id, low, high, 1),
        (Op::Binary(Eq, left, right), false) => solve_comparison(trace, loop_id, left, right, 0)
            .or_else(|| solve_comparison(trace, loop_id, right, left, 0)),
        _ => None,
    };
    let count = count.or_else(|| find_changing_width(trace, loop_id, condition));
    let provenance = trace[condition].provenance;
    let length = phis.iter().find(|phi| matches!(phi.kind, PhiKind::Length));
    count.or_else(|| {
        match (
            provenance.cardinality,
            length.filter(|_| trace[loop_id].kind != LoopKind::Recursion),
        ) {
            // A work list: `while let Some(item) = pending.pop() { pending.extend(..) }`.
            (_, Some(phi)) if find_delta_range(trace, phi).is_none_or(|(min, _)| min < 0.0) => {
                Some(phi.id)
            }
            (
                Some((
                    source @ (CardinalitySource::Stream
                    | CardinalitySource::Reader
                    | CardinalitySource::Listing),
                    _,
                )),
                _,
            ) => Some(trace.add_instruction(
                Op::Unbounded(UnboundedCause::Data(source)),
                0,
                provenance,
            )),
            _ => None,
        }
    })
}

/// Returns the number of columns or dimensions of a loop-carried value that `condition` compares:
/// `while tensor.rank() > 2 { tensor = tensor.squeeze(0) }`.
fn find_changing_width(
    trace: &Trace,
    loop_id: LoopId,
    condition: InstructionId,
) -> Option<InstructionId> {
    let Op::Binary(Lt | Eq, left, right) = trace[condition].op else { return None };
    [left, right].into_iter().find(|&side| {
        let provenance = trace[side].provenance;
        trace.is_loop_variant(loop_id, side)
            && provenance.depends_on_lineage
            && provenance.is_cardinality_stated
            && matches!(provenance.cardinality, Some((CardinalitySource::Columns, _)))
    })
}

/// Returns the number of iterations until `low < high + slack` fails, if the sides converge.
fn solve_comparison(
    trace: &mut Trace,
    loop_id: LoopId,
    low: InstructionId,
    high: InstructionId,
    slack: i64,
) -> Option<InstructionId> {
    if let Op::DepthOf(_) = trace[trace.split_offset(low).0].op {
        return Some(if trace.as_int(high).is_some() {
            high
        } else {
            trace.intern_instruction(Op::SmallBound)
        });
    }
    let (mut initial_values, mut speed, mut may_stall) = ([low, high], 0.0, false);
    let stride = find_runtime_stride(trace, loop_id, low);
    for (side, (opposite, direction)) in initial_values.iter_mut().zip([(high, 1.0), (low, -1.0)]) {
        let (base, offset) = trace.split_offset(*side);
        let Some((_, phi)) = trace.get_phi(base).filter(|&(phi_loop, _)| phi_loop == loop_id)
        else {
            let is_size = matches!(trace[base].op, Op::Length(_))
                || trace[*side].provenance.cardinality.is_some();
            if trace[*side].loop_depth >= trace[loop_id].loop_depth && !is_size {
                return None;
            }
            continue;
        };
        if let Some(count) = solve_geometric(trace, phi, opposite) {
            return Some(trace.create_int(count));
        }
        let (min, max) = find_delta_range(trace, phi)?;
        let (slowest, fastest) = if direction > 0.0 { (min, max) } else { (-max, -min) };
        if slowest < 0.0 {
            return None;
        }
        may_stall |= slowest == 0.0;
        speed += if slowest == 0.0 { fastest.min(1.0) } else { slowest };
        *side = trace.add_constant(phi.initial, offset);
    }
    let distance = trace.create_binary(Sub, initial_values[1], initial_values[0]);
    match trace.as_number(distance) {
        _ if speed <= 0.0 => None,
        // A counter that may stall gives no constant bound, although a length still classifies it.
        Some(_) if may_stall => None,
        Some(distance) => Some(
            trace.create_int(((distance + slack as f64 * speed.min(1.0)) / speed).ceil() as i64),
        ),
        None => {
            let (distance, speed) =
                (trace.add_constant(distance, slack), trace.create_int(speed.max(1.0) as i64));
            Some(trace.create_div_ceil(distance, stride.unwrap_or(speed)))
        }
    }
}

/// Returns the loop-invariant unknown that each iteration adds to `counter`.
fn find_runtime_stride(
    trace: &Trace,
    loop_id: LoopId,
    counter: InstructionId,
) -> Option<InstructionId> {
    let (_, phi) = trace.get_phi(counter)?;
    let Op::Binary(Add, base, stride) = trace[phi.next].op else { return None };
    let is_unknown = trace.as_number(stride).is_none() && !trace.is_loop_variant(loop_id, stride);
    (base == counter && is_unknown).then_some(stride)
}

/// Returns the trip count of a loop such as `while rate > 0.01 { rate *= 0.9 }`, with constants.
fn solve_geometric(trace: &Trace, phi: &Phi, limit: InstructionId) -> Option<i64> {
    let Op::Binary(operator @ (Mul | Div), operand, factor) = trace[phi.next].op else {
        return None;
    };
    let log_factor = trace.as_number(factor).filter(|_| operand == phi.id)?.ln();
    let log_ratio = (trace.as_number(limit)? / trace.as_number(phi.initial)?).ln();
    let count = log_ratio / if operator == Mul { log_factor } else { -log_factor };
    (count.is_finite() && count >= 0.0).then_some(count.ceil() as i64)
}

/// The minimum and the maximum of a difference.
type DeltaRange = (f64, f64);

/// Returns the range of what one iteration adds to `phi`. An unknown addend counts as at least 1.
pub(super) fn find_delta_range(trace: &Trace, phi: &Phi) -> Option<DeltaRange> {
    measure_delta(trace, phi.id, phi.next, &mut FxHashMap::default())
}

/// Returns the range of `term - phi`.
fn measure_delta(
    trace: &Trace,
    phi: InstructionId,
    term: InstructionId,
    cache: &mut FxHashMap<InstructionId, Option<DeltaRange>>,
) -> Option<DeltaRange> {
    const UNCHANGED: DeltaRange = (0.0, 0.0);
    if term <= phi {
        return (term == phi).then_some(UNCHANGED);
    } else if let Some(&cached) = cache.get(&term) {
        return cached;
    }
    let get_range = |addend| trace.as_number(addend).map_or((1.0, f64::INFINITY), |it| (it, it));
    let mut add = |base, (low, high): DeltaRange| {
        measure_delta(trace, phi, base, cache).map(|(min, max)| (min + low, max + high))
    };
    let range = match trace[term].op {
        Op::Binary(Add, left, right) => {
            add(left, get_range(right)).or_else(|| add(right, get_range(left)))
        }
        Op::Binary(Sub, left, right) => add(left, (-get_range(right).1, -get_range(right).0)),
        Op::Min(left, right) | Op::Max(left, right) => {
            add(left, UNCHANGED).or_else(|| add(right, UNCHANGED))
        }
        Op::AtMost(limit) => add(limit, (f64::NEG_INFINITY, 0.0)),
        Op::LoopExit { upper_bound: extent, .. } => add(extent, UNCHANGED),
        Op::Select { then, otherwise, .. } => (add(then, UNCHANGED).zip(add(otherwise, UNCHANGED)))
            .map(|(left, right)| (left.0.min(right.0), left.1.max(right.1))),
        _ => None,
    };
    cache.insert(term, range);
    range
}

/// Returns the instructions of the loop that the number or condition `term` is computed from.
fn list_subterms(trace: &Trace, loop_id: LoopId, term: InstructionId) -> Vec<InstructionId> {
    let mut subterms = Vec::new();
    visit_reachable([term], |id, pending| {
        match &trace[id].op {
            _ if id < trace[loop_id].first_instruction => return,
            Op::Select { then, otherwise, .. } => pending.extend([then, otherwise]),
            Op::LoopExit { upper_bound: extent, .. } => pending.push(*extent),
            Op::DepthOf(_) => {}
            op => op.for_each_operand(|operand| pending.push(operand)),
        }
        subterms.push(id);
    });
    subterms
}

/// Returns the phi nodes of the loop that `term` is computed from.
pub fn find_source_phis(trace: &Trace, loop_id: LoopId, term: InstructionId) -> Vec<Phi> {
    let phis = list_subterms(trace, loop_id, term).into_iter().filter_map(|id| trace.get_phi(id));
    phis.filter(|&(phi_loop, _)| phi_loop == loop_id).map(|(_, phi)| phi.clone()).collect()
}

/// Whether `condition` compares an increasing counter with a loop-invariant limit that is not a
/// length, as in `if depth > max_depth { return Err(..) }`.
pub fn is_iteration_limit(trace: &Trace, loop_id: LoopId, condition: InstructionId) -> bool {
    let increases = |phi: &Phi| {
        matches!(phi.kind, PhiKind::Number)
            && find_delta_range(trace, phi).is_some_and(|it| it.0 > 0.0)
    };
    let is_limit = |counter: InstructionId, limit: InstructionId| {
        trace[limit].loop_depth < trace[loop_id].loop_depth
            && !matches!(trace[limit].op, Op::Length(_))
            && find_source_phis(trace, loop_id, counter).iter().any(increases)
    };
    trace.split_both_outcomes(condition).any(|atom| match trace[atom].op {
        Op::Binary(Lt, left, right) => is_limit(left, right) || is_limit(right, left),
        _ => false,
    })
}

/// Whether each iteration only multiplies, or only divides, an integer: `n /= 2`, or a midpoint.
fn changes_geometrically(trace: &Trace, loop_id: LoopId, phi: &Phi) -> bool {
    let (mut multiplies, mut divides) = (false, false);
    // `partitions /= fan_in`
    let is_divided = |operator, dividend, divisor| {
        (operator, dividend) == (Div, phi.id)
            && trace.as_number(divisor).is_none()
            && !trace.is_loop_variant(loop_id, divisor)
    };
    for id in list_subterms(trace, loop_id, phi.next) {
        if let Op::Binary(operator @ (Mul | Div | Shl | Shr), operand, factor) = trace[id].op
            && (trace.as_int(factor).is_some() || is_divided(operator, operand, factor))
            && !find_source_phis(trace, loop_id, operand).is_empty()
        {
            multiplies |= matches!(operator, Mul | Shl);
            divides |= matches!(operator, Div | Shr);
        }
    }
    multiplies != divides
}

/// Returns a term that is an upper bound on `phi` after its loop.
pub fn create_exit_bound(trace: &mut Trace, loop_id: LoopId, phi: &Phi) -> Option<InstructionId> {
    if let Some(bound) = find_constant_bound(trace, phi) {
        return Some(trace.create_int(bound as i64));
    }
    let increment = create_delta_bound(trace, phi.id, phi.next, &mut FxHashMap::default())?;
    let total = trace.create_binary(Mul, trace[loop_id].trip_count, increment);
    Some(trace.create_binary(Add, phi.initial, total))
}

/// Returns a term that is an upper bound on `term - phi`.
fn create_delta_bound(
    trace: &mut Trace,
    phi: InstructionId,
    term: InstructionId,
    cache: &mut FxHashMap<InstructionId, Option<InstructionId>>,
) -> Option<InstructionId> {
    if term <= phi {
        return (term == phi).then_some(ZERO);
    } else if let Some(&cached) = cache.get(&term) {
        return cached;
    }
    let mut recurse = |trace: &mut Trace, operand| create_delta_bound(trace, phi, operand, cache);
    let bound = match trace[term].op {
        Op::Binary(Add, left, right) if let Some(..0) = trace.as_int(right) => recurse(trace, left),
        Op::Binary(Add, left, right) => {
            [(left, right), (right, left)].into_iter().find_map(|(base, addend)| {
                recurse(trace, base).map(|bound| trace.create_binary(Add, bound, addend))
            })
        }
        Op::Binary(Sub | Div, limit, _)
        | Op::AtMost(limit)
        | Op::Min(limit, _)
        | Op::LoopExit { upper_bound: limit, .. } => recurse(trace, limit),
        Op::Select { then, otherwise, .. } => {
            // A branch that resets the counter to 0 or 1 adds no more than the other branch.
            let [then, otherwise] =
                [then, otherwise].map(|it| if it <= ONE { Some(ZERO) } else { recurse(trace, it) });
            then.zip(otherwise).map(|(then, otherwise)| trace.create_max(then, otherwise))
        }
        _ => None,
    };
    cache.insert(term, bound);
    bound
}
