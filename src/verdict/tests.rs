//! Verdicts for traces that are built directly, without a language.

use std::sync::LazyLock;

use super::compute_verdicts;
use super::trip_count::compute_trip_count;
use crate::engines::Engines;
use crate::facts::{ExponentialGrowth, IneffectiveTruncation, LoopCarriedValue, Verdict};
use crate::symbols::LineageClass;
use crate::trace::builder::{LOOP, LoopBuilder};
use crate::trace::{EventKind, InstructionId, Op, Operator, TRUE, UnboundedCause, ZERO};

static ENGINES: LazyLock<std::sync::Arc<Engines>> = LazyLock::new(|| Engines::load(&[]).unwrap());
const UNBOUNDED: Op = Op::Unbounded(UnboundedCause::Condition);
const MARK: EventKind = EventKind::CheckpointMark { is_reliable: true };

/// `build_body` receives the variable and returns its next value. The variable is a query plan.
fn analyze_loop(
    trip_count: Op,
    build_body: impl FnOnce(&mut LoopBuilder, InstructionId) -> InstructionId,
) -> Option<LoopCarriedValue> {
    let mut types = ENGINES.iter_types().map(|(id, _)| id);
    let plan =
        types.find(|&id| ENGINES.get_lineage_rules(id).is_some_and(|it| it.multiplies)).unwrap();
    let mut builder = LoopBuilder::new(LineageClass::Modelled(plan), trip_count);
    let value = builder.value;
    let next = build_body(&mut builder, value);
    let trace = builder.finish_loop(next);
    compute_verdicts(&ENGINES, &trace, LOOP, compute_trip_count(&trace, LOOP)).carried_values.pop()
}

/// Analyzes `value = value.map(); if condition { value = value.collect() }`.
fn analyze_truncation(
    build_condition: impl FnOnce(&mut LoopBuilder) -> InstructionId,
) -> LoopCarriedValue {
    let result = analyze_loop(UNBOUNDED, |body, value| {
        let (grown, condition) = (body.add_growth(&[value]), build_condition(body));
        body.add_truncation(grown, condition)
    });
    result.unwrap()
}

/// Analyzes `value = value.map()`, followed by `events` on the result.
fn analyze_events(events: &[EventKind]) -> LoopCarriedValue {
    let result = analyze_loop(UNBOUNDED, |body, value| {
        let grown = body.add_growth(&[value]);
        events.iter().for_each(|&kind| body.add_event(kind, grown));
        grown
    });
    result.unwrap()
}

#[test]
fn the_trip_count_decides_without_a_truncation() {
    for (trip_count, expected) in [
        (Op::Int(10), (Verdict::Bounded, Some(11))),
        (Op::SmallBound, (Verdict::Bounded, None)),
        (Op::Length(ZERO), (Verdict::PerItem, None)),
        (Op::Unknown, (Verdict::Unbounded, None)),
        (UNBOUNDED, (Verdict::Unbounded, None)),
    ] {
        let result = analyze_loop(trip_count, |body, value| body.add_growth(&[value])).unwrap();
        assert_eq!((result.verdict, result.max_depth), expected);
    }
}

#[test]
fn a_value_that_gains_no_depth_has_no_verdict() {
    let replace = |body: &mut LoopBuilder, _| body.add_growth(&[]);
    let wrap_and_unwrap = |body: &mut LoopBuilder, value| {
        let wrapped = body.add_growth(&[value]);
        body.add_instruction(Op::Child(wrapped))
    };
    assert!(analyze_loop(UNBOUNDED, replace).is_none());
    assert!(analyze_loop(UNBOUNDED, wrap_and_unwrap).is_none());
}

#[test]
fn two_uses_of_a_plan_grow_exponentially() {
    let result = analyze_loop(UNBOUNDED, |body, value| body.add_growth(&[value, value])).unwrap();
    assert_eq!(
        (result.exponential_growth, result.depth_per_iteration),
        (ExponentialGrowth::Always, 1.0)
    );
}

#[test]
fn a_periodic_truncation_bounds_the_depth() {
    let result = analyze_truncation(|body| {
        let period = body.trace.create_int(10);
        body.add_periodic_condition(period)
    });
    assert_eq!(result.verdict, Verdict::Truncated);
    assert_eq!((result.max_untruncated_iterations, result.max_depth), (Some(10), Some(11)));
}

#[test]
fn a_runtime_period_truncates_at_an_unknown_depth() {
    let result = analyze_truncation(|body| body.add_periodic_condition(body.parameter));
    assert_eq!((result.verdict, result.max_depth), (Verdict::Truncated, None));
}

#[test]
fn only_a_condition_that_keeps_recurring_truncates() {
    assert_eq!(analyze_truncation(|_| TRUE).verdict, Verdict::Truncated);
    assert_eq!(analyze_truncation(|body| body.parameter).verdict, Verdict::Truncated);
    let on_data = analyze_truncation(|body| body.add_instruction(Op::Unknown));
    assert_eq!(on_data.verdict, Verdict::Unbounded);
    let once = analyze_truncation(|body| body.trace.create_binary(Operator::Eq, body.index, ZERO));
    assert_eq!(once.verdict, Verdict::Unbounded);
}

#[test]
fn a_checkpoint_mark_needs_a_later_action() {
    let effective = analyze_events(&[EventKind::Persist, MARK, EventKind::Action]);
    assert_eq!((effective.verdict, effective.unpersisted_mark), (Verdict::Truncated, None));
    assert!(analyze_events(&[MARK, EventKind::Action]).unpersisted_mark.is_some());
    let ignored = analyze_events(&[EventKind::Action, MARK]).ineffective_truncation;
    assert!(matches!(ignored, Some(IneffectiveTruncation::ActionBeforeMark { .. })));
    assert!(matches!(
        analyze_events(&[MARK]).ineffective_truncation,
        Some(IneffectiveTruncation::NoAction { .. })
    ));
}
