//! Recognizes code that flattens or rebalances a value of a recursive type.
//!
//! The trace does not track the variants and keys of a value's children. Without them, each splice
//! or rotation looks like growth on its worst branch.

use super::cycle_path::has_cycle_path;
use crate::facts::{AnalysisGap, ExponentialGrowth, GapCause, LoopCarriedValue};
use crate::symbols::TypeTable;
use crate::trace::{InstructionId, Op, Operator, Trace, TripCountBound, UnboundedCause};

/// Marks `carried` if its children flow back into it, and it grows only under a test of itself,
/// in a loop that such a test ends, or only where a callee rebuilds one of a list of children.
/// Also marks it if it grows only when its size reaches a power, as a trie gets a new root.
pub fn qualify_verdict(types: &dyn TypeTable, trace: &Trace, carried: &mut LoopCarriedValue) {
    if !carried.class.is_user_defined() || carried.unknown_cause.is_some() {
        return;
    }
    let inspects_value = |op: &Op| match *op {
        Op::Select { condition, .. } => trace[condition].provenance.depends_on_lineage,
        _ => matches!(op, Op::Child(_)),
    };
    let has_path = |is_required: fn(&Op) -> bool, is_excluded: &dyn Fn(&Op) -> bool| {
        has_cycle_path(trace, carried, is_required, is_excluded)
    };
    let is_growth = |op: &Op| matches!(op, Op::Grow(_));
    let is_rebuilt_by_helper = || {
        let is_in_list = |op: &Op| matches!(op, Op::Element(_));
        carried.operations.iter().all(|it| !it.call_site.call_chain.is_empty())
            && (types.is_table(&carried.ty) || !has_path(is_growth, &is_in_list))
    };
    let drains_own_children = carried.trip_count.bound
        == TripCountBound::Unbounded(UnboundedCause::Condition)
        && matches!(trace[trace[carried.cycle.loop_id].continue_guard].op,
            Op::Guard(_, condition) if trace[condition].provenance.depends_on_lineage);
    let is_restructured = has_path(|op| matches!(op, Op::Child(_)), &|_| false)
        && ((carried.may_saturate && !has_path(is_growth, &inspects_value))
            || drains_own_children
            || is_rebuilt_by_helper());
    let tests_power = |op: &Op| match *op {
        Op::Select { condition, .. } => {
            trace.split_both_outcomes(condition).any(|it| equals_power(trace, it))
        }
        _ => false,
    };
    let grows_at_powers = || {
        has_cycle_path(trace, carried, tests_power, |_| false)
            && !has_path(is_growth, &|op| tests_power(op) || matches!(op, Op::Child(_)))
    };
    if is_restructured || grows_at_powers() {
        let (location, name) = (carried.header, carried.variable.as_str().into());
        carried.gap = Some(AnalysisGap { location, cause: GapCause::Restructuring, name });
        carried.exponential_growth = ExponentialGrowth::Never;
    }
}

/// Whether `condition` is `number == 1 << exponent`, for an exponent that is not a constant.
fn equals_power(trace: &Trace, condition: InstructionId) -> bool {
    let Op::Binary(Operator::Eq, left, right) = trace[condition].op else { return false };
    [left, right].into_iter().any(|side| match trace[side].op {
        Op::Binary(Operator::Shl, _, exponent) => trace.as_int(exponent).is_none(),
        _ => false,
    })
}
