//! Computes a verdict for each loop-carried value from the trace of its loop.
//!
//! 1. `cycle` finds the dependence cycles through the loop's phi nodes.
//! 2. `slice` keeps the instructions that one cycle depends on.
//! 3. `growth_rate` simulates the slice without truncations, for the depth per iteration.
//! 4. `worst_case` simulates it with them, over all branch outcomes.
//! 5. `classify` combines both results with the bound from `trip_count`.

mod abstract_graph;
mod assignments;
mod classify;
mod conditions;
mod cycle;
mod early_exit;
mod evidence;
mod exit_depths;
mod fixed_branches;
mod graph;
mod growth_rate;
mod guard;
mod period;
mod schedule;
mod simulation;
mod slice;
#[cfg(test)]
mod tests;
pub mod trip_count;
pub mod unroll;
mod upper_bound;
mod worst_case;

use super::budget::SimulationBudget;
use super::trace::{CycleReference, Depth, LoopId, Op, Trace};
use crate::engines::{CardinalitySource, Engines, Outcome};
use crate::facts::{ExponentialGrowth, LoopCarriedValue, TripCount, Verdict};
use crate::symbols::LineageClass;
use crate::trace::{LoopKind, TripCountBound, UnboundedCause};
use classify::Classification;
pub use conditions::is_emptiness_test;
use cycle::DependenceCycle;
pub use evidence::attach_traversals;
pub use exit_depths::ExitDepths;
use growth_rate::GrowthRate;
use simulation::TruncationMode;
use slice::Slice;
use worst_case::{DepthTrend, SimulationResult};

#[derive(Default)]
pub struct LoopVerdicts {
    /// The values that grow in the loop.
    pub carried_values: Vec<LoopCarriedValue>,
    /// The depths of its instructions after it.
    pub exit_depths: ExitDepths,
    pub step_count: u64,
}

/// `trip_count` is the result of [`trip_count::compute_trip_count`] for the loop.
pub fn compute_verdicts(
    engines: &Engines,
    trace: &Trace,
    loop_id: LoopId,
    trip_count: TripCount,
) -> LoopVerdicts {
    let mut result = LoopVerdicts::default();
    for cycle in cycle::find_cycles(trace, loop_id) {
        let budget = SimulationBudget::default();
        if let Some(value) = compute_verdict(engines, &cycle, trip_count, &budget) {
            result.exit_depths.record_verdict(&cycle, &value);
            result.carried_values.push(value);
        }
        result.step_count += budget.count_steps();
    }
    result
}

/// Returns `None` if the depth of `cycle` does not grow with the trip count.
fn compute_verdict(
    engines: &Engines,
    cycle: &DependenceCycle,
    mut trip_count: TripCount,
    budget: &SimulationBudget,
) -> Option<LoopCarriedValue> {
    let (trace, record) = (cycle.trace, cycle.get_loop());
    let variable = cycle.choose_reported_variable()?;
    let mut slice = Slice::new(cycle, budget, period::DEFAULT_PERIOD, &[]);
    let (mut rate, mut unknown_cause) = match growth_rate::measure_growth(&slice) {
        Ok(rate) => (rate?, None),
        // A cycle without a truncation diverges, so its trip count decides the verdict.
        Err(cause) => (GrowthRate::assume_linear(cycle), slice.may_truncate.then_some(cause)),
    };
    let has_training_step = record.kind == LoopKind::TrainingStep || cycle.has_training_step();
    if has_training_step && follows_training_data(engines, variable.class, trip_count) {
        trip_count.bound = TripCountBound::Unbounded(match trip_count.bound {
            TripCountBound::PerItem => UnboundedCause::Data(CardinalitySource::Items),
            _ => UnboundedCause::RuntimeNumber,
        });
    } else if !has_training_step
        && trip_count.is_index_range
        && trip_count.bound == TripCountBound::Unbounded(UnboundedCause::RuntimeNumber)
        && variable.class.needs_tracking(engines)
    {
        // It visits the layers of a model or the steps of a sequence.
        trip_count.bound = TripCountBound::PerItem;
    }
    trip_count.bound = classify::refine_bound(cycle, variable, &mut rate, trip_count.bound)?;
    if !can_multiply(engines, cycle, variable.class) {
        rate.exponential_growth = ExponentialGrowth::Never;
    }

    let is_tracked = cycle.members.iter().any(|&member| trace[member].provenance.is_tracked);
    // Lineage that the engine does not record is never reported, so its truncations are irrelevant.
    let is_recorded = is_tracked || !variable.class.needs_tracking(engines);
    let truncations = cycle.list_truncations();
    // A small trip count bounds the depth, whether or not the truncations execute. A test of the
    // value itself is not a periodic reset, and already makes a finding uncertain.
    let is_decided_by_trip_count = trip_count.bound == TripCountBound::Small
        || (truncations.is_empty() && cycle.branches_on_own_value());
    if is_decided_by_trip_count {
        budget.limit_to_refinement();
    }
    let result = match is_recorded {
        true => worst_case::find_worst_case(&mut slice, trip_count.bound.as_known()),
        false => Ok(SimulationResult::default()),
    };
    let result = result.unwrap_or_else(|cause| {
        unknown_cause = unknown_cause.or((!is_decided_by_trip_count).then_some(cause));
        SimulationResult::default()
    });
    let live_ins = || slice.inputs.live_ins.iter().map(|&id| &trace[id]);
    let initial_depth = live_ins().map(|live_in| live_in.depth).fold(Depth::LEAF, Depth::max);
    let Classification { verdict, untruncated_iterations, max_depth } = match unknown_cause {
        Some(_) => Classification::UNKNOWN,
        None => classify::classify_cycle(&slice, &rate, &result, trip_count.bound, initial_depth)?,
    };

    let is_ineffective = !matches!(verdict, Verdict::Truncated | Verdict::Unknown)
        && is_recorded
        && !truncations.is_empty()
        && fixed_branches::simulate_assignments(&slice, TruncationMode::Immediate)
            .is_ok_and(|immediate| immediate.trend == DepthTrend::Truncated);
    let explain = || cycle.explain_ineffective_truncation(&result, &variable.name);
    let locate_event = |event| cycle.locate_event(event);
    Some(LoopCarriedValue {
        variable: variable.name.clone(),
        declaration: variable.declaration,
        class: variable.class,
        ty: variable.ty.clone(),
        owner_types: variable.owner_types.clone(),
        implementation: variable.implementation,
        is_in_collection: variable.is_in_collection,
        dimension: variable.dimension.clone(),
        engine_variant: None,
        loop_kind: record.kind,
        header: trace[record.header].location,
        body: record.body,
        function: record.function,
        callers: trace
            .iter_call_chain(record.header)
            .skip(1)
            .map(|caller| caller.location)
            .collect(),
        inner_loops: cycle.list_inner_loops(),
        files: Vec::new(),
        trip_count,
        trip_count_variable: None,
        operations: rate.critical_path.iter().filter_map(|it| cycle.describe_growth(it)).collect(),
        other_growth: cycle.list_other_growth(&rate.critical_path),
        updates: Vec::new(),
        depth_per_iteration: rate.depth_per_iteration,
        is_rate_exact: rate.is_exact,
        exponential_growth: rate.exponential_growth,
        growth_precondition: result.precondition,
        may_saturate: cycle.branches_on_own_value(),
        verdict,
        unknown_cause,
        gap: None,
        max_untruncated_iterations: untruncated_iterations,
        max_depth,
        depth_from_earlier_loops: initial_depth.get_loop_contribution(),
        starts_as_parameter: live_ins().any(|live_in| live_in.provenance.depends_on_parameter),
        truncations,
        ineffective_truncation: is_ineffective.then(explain).flatten(),
        non_truncating_calls: cycle.list_non_truncating_calls(),
        unpersisted_mark: (result
            .observations
            .unpersisted_mark
            .filter(|_| !cycle.has_optional_persist()))
        .and_then(locate_event),
        early_unpersist: result.observations.early_unpersist.and_then(locate_event),
        is_tracked,
        has_training_step,
        traversals: Vec::new(),
        is_disposed_of: false,
        cycle: CycleReference {
            trace: None,
            loop_id: cycle.loop_id,
            phis: cycle.phis.iter().map(|phi| phi.id).collect(),
        },
    })
}

/// Whether the autograd graph of a loop with a training step is unbounded despite `trip_count`. A
/// collection is then one of batches. If no depth fails, the cost is the memory of every step.
fn follows_training_data(engines: &Engines, class: LineageClass, trip_count: TripCount) -> bool {
    let Some(rules) = class.get_rules(engines).filter(|rules| rules.needs_tracking) else {
        return false;
    };
    let mut measurements = rules.limit.iter().flat_map(|&id| &engines.get_limit(id).measurements);
    match trip_count.bound {
        TripCountBound::PerItem => true,
        TripCountBound::Known(_) => {
            !trip_count.is_presumed && measurements.all(|it| it.outcome == Outcome::Slow)
        }
        _ => false,
    }
}

/// Whether two uses of the value in one iteration are two copies of its lineage.
fn can_multiply(engines: &Engines, cycle: &DependenceCycle, class: LineageClass) -> bool {
    // Each result of an opaque call may contain the value, but it is unlikely that all do.
    !cycle.has_member(|op| matches!(op, Op::Grow(growth) if growth.is_assumed))
        && match class {
            LineageClass::Modelled(ty) => {
                engines.get_lineage_rules(ty).is_some_and(|lineage| lineage.multiplies)
            }
            // A value that is moved has one owner.
            LineageClass::UserDefined(_) => cycle.is_cloned(),
        }
}
