//! Finds the skipped calls that a verdict depends on, and qualifies the verdict.

use super::cycle_path::has_cycle_path;
use super::relevance;
use crate::budget::BudgetExhausted;
use crate::facts::{AnalysisGap, GapCause, LoopCarriedValue, Verdict};
use crate::interpreter::Context;
use crate::trace::{
    InstructionId, Op, Skip, SkipCause, SkipId, Trace, TripCountBound, UnboundedCause,
    visit_reachable,
};

/// The skipped calls that one verdict depends on.
#[derive(Default)]
pub struct SkipDependences {
    /// Those that receive the value, and are assumed to extend it.
    on_cycle: Vec<SkipId>,
    /// Those beyond the budget that receive the value, and may truncate it.
    receivers: Vec<SkipId>,
    /// Those that compute its trip count, or a condition under which it grows or is truncated.
    pub in_control: Vec<SkipId>,
}

pub fn find_dependences(
    context: Context,
    trace: &Trace,
    carried: &LoopCarriedValue,
) -> SkipDependences {
    let mut dependences = SkipDependences::default();
    if trace.skips.is_empty() {
        return dependences;
    }
    let (loop_id, mut conditions) = (carried.cycle.loop_id, Vec::new());
    let members = visit_reachable(carried.cycle.phis.iter().copied(), |id, pending| {
        match trace[id].op {
            Op::Select { condition, .. } | Op::Truncate { guard: condition, .. } => {
                conditions.push(condition);
            }
            Op::Grow(_) => dependences.on_cycle.extend(trace[id].provenance.skip),
            Op::Phi(inner, _) if inner != loop_id => conditions.push(trace[inner].trip_count),
            _ => {}
        }
        trace.for_each_parent(id, |parent| {
            if trace.is_loop_variant(loop_id, parent) && trace[parent].provenance.is_loop_carried {
                pending.push(parent);
            }
        });
    });
    let receives_value = |skip: &Skip| skip.received_nodes.iter().any(|it| members.contains(it));
    dependences.receivers = find_skips(trace, receives_value).collect();
    if relevance::depends_on_control(context, carried) {
        dependences.in_control = find_controlling_calls(trace, carried, conditions);
    }
    dependences
}

fn find_skips(trace: &Trace, is_match: impl Fn(&Skip) -> bool) -> impl Iterator<Item = SkipId> {
    (0..trace.skips.len()).filter(move |&index| is_match(&trace.skips[index])).map(SkipId::new)
}

/// `conditions` are those of the branches on the value's dependence cycle.
fn find_controlling_calls(
    trace: &Trace,
    carried: &LoopCarriedValue,
    mut conditions: Vec<InstructionId>,
) -> Vec<SkipId> {
    let (record, mut calls) = (&trace[carried.cycle.loop_id], Vec::new());
    if !carried.truncations.is_empty() {
        let events = trace.iter_events(record.instructions.clone()).map(|(_, event)| event);
        let relevant = events.filter(|event| event.kind.is_mark() || event.kind.is_action());
        conditions.extend(relevant.map(|event| event.guard));
    } else if carried.verdict != Verdict::Unbounded {
        // With no truncation, a condition on data cannot turn a warning into an error.
        conditions.clear();
    }
    if carried.trip_count.bound.as_known().is_none() {
        conditions.push(record.trip_count);
        conditions.extend((carried.verdict == Verdict::Unbounded).then_some(record.continue_guard));
    }
    let terms = visit_reachable(conditions, |id, pending| {
        calls.extend(visit_term(trace, id, pending));
    });
    let checks_term = |skip: &Skip| {
        skip.location < record.header
            && skip
                .checked_terms
                .iter()
                .any(|&it| trace.as_int(it).is_none() && terms.contains(&it))
    };
    calls.extend(find_skips(trace, checks_term));
    calls.retain(|id| may_change_finding(&trace.skips[id.index()], carried));
    calls
}

/// A loop with no truncation and no counter ends with its data. If a model states that, no call
/// matters. If it is inferred, a call that counts or one without source may refute it.
fn may_change_finding(skip: &Skip, carried: &LoopCarriedValue) -> bool {
    match carried.trip_count.bound {
        _ if !carried.truncations.is_empty() => true,
        TripCountBound::Unbounded(UnboundedCause::Data(_)) => false,
        TripCountBound::Unbounded(UnboundedCause::Condition) => {
            skip.takes_counter || skip.cause == SkipCause::NoSource
        }
        _ => true,
    }
}

/// Pushes the operands of a number or a condition, or returns the call that computes it.
fn visit_term(
    trace: &Trace,
    id: InstructionId,
    pending: &mut Vec<InstructionId>,
) -> Option<SkipId> {
    let instruction = &trace[id];
    match instruction.op {
        // That a call succeeds is a condition of all later code, and says nothing about a loop.
        Op::Variant(_) => {}
        _ if instruction.is_lineage => {}
        Op::Unknown => return instruction.provenance.skip,
        Op::Phi(..) => {
            pending.extend(trace.get_phi(id).iter().flat_map(|(_, it)| [it.initial, it.next]))
        }
        _ => instruction.op.for_each_operand(|operand| pending.push(operand)),
    }
    None
}

/// Makes the verdict uncertain if it depends on a skip that satisfies `is_final`.
pub fn qualify_verdict(
    trace: &Trace,
    carried: &mut LoopCarriedValue,
    dependences: &SkipDependences,
    is_final: impl Fn(&Skip) -> bool,
) {
    let get_skip = |id: &SkipId| &trace.skips[id.index()];
    let on_cycle =
        dependences.on_cycle.iter().map(get_skip).find(|it| it.cause == SkipCause::Budget);
    let in_control = dependences.in_control.iter().map(get_skip).find(|skip| is_final(skip));
    let Some(skip) = on_cycle.or(in_control).or(dependences.receivers.first().map(get_skip)) else {
        return;
    };
    let cause = match skip.cause {
        SkipCause::NoSource => GapCause::PossibleMutation,
        SkipCause::Policy | SkipCause::Budget => GapCause::BudgetExhausted,
    };
    carried.gap = Some(AnalysisGap {
        location: trace[skip.location].location,
        cause,
        name: skip.name.clone(),
    });
    // To replace a child of a node adds no depth by itself, and neither does one implementation.
    let is_excluded = |op: &Op| matches!(op, Op::Child(_) | Op::MinDepth(..));
    let is_observed = |op: &Op| matches!(op, Op::Grow(growth) if !growth.is_assumed);
    let has_observed_growth = || has_cycle_path(trace, carried, is_observed, is_excluded);
    if on_cycle.is_some() && (carried.verdict < Verdict::Unknown || !has_observed_growth()) {
        carried.verdict = Verdict::Unknown;
        carried.unknown_cause = Some(BudgetExhausted::Interpreter);
        (carried.max_depth, carried.max_untruncated_iterations) = (None, None);
    }
}
