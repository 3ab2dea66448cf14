//! Decides whether a cycle's truncations bound its depth for all data and all run-time periods.

use super::conditions::{list_growth_thresholds, skips_iteration};
use super::fixed_branches;
use super::schedule::{BranchSchedule, ConditionAssignment};
use super::simulation::path_search::{SearchResult, search_paths};
use super::simulation::{Observations, TruncationMode};
use super::slice::Slice;
use crate::budget::Budgeted;
use crate::facts::GrowthPrecondition;
use crate::trace::{InstructionId, Literal};

/// The long-run behavior of the depth, ordered from best to worst.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum DepthTrend {
    /// The depth stops growing, or the loop exits.
    Converges,
    /// The depth is reset again and again.
    Truncated,
    #[default]
    Diverges,
}

#[derive(Default)]
pub struct SimulationResult {
    pub trend: DepthTrend,
    pub observations: Observations,
    /// The lowest and the highest depth at the end of an iteration, in the steady state.
    pub depth_range: (i64, i64),
    /// Whether the final value no longer contains the reference nodes.
    pub is_replaced: bool,
    /// The oldest checkpoint mark that no action has reached.
    pub pending_mark: Option<InstructionId>,
    /// The branch outcomes that gave this result.
    pub schedule: BranchSchedule,
    /// The fixed outcomes that it depends on.
    pub used_outcomes: Vec<Literal>,
    pub precondition: Option<GrowthPrecondition>,
    /// An upper bound on the depth, over all data.
    pub upper_bound: Option<i64>,
    /// The controlling conditions that depend on the data.
    pub data_conditions: Vec<InstructionId>,
    /// The assignments of the configuration conditions that enable the truncations.
    pub configurations: Vec<ConditionAssignment>,
}

/// Returns the worst-case result over branch outcomes and run-time periods for `trip_count`
/// iterations. Replaces `slice` by the one that was built for the worst period.
pub fn find_worst_case(slice: &mut Slice, trip_count: Option<u64>) -> Budgeted<SimulationResult> {
    let result = find_worst_schedule(slice, trip_count)?;
    if result.trend == DepthTrend::Converges && slice.may_truncate {
        return simulate_growth_phase(slice, result);
    } else if result.trend == DepthTrend::Truncated && result.observations.is_period_approximate {
        // `if i % 2 == 0 { .. } else if i % interval == 0 { truncate }` fails for an even interval.
        for &period in &slice.aligned_periods {
            let aligned_slice = Slice::new(slice.cycle, slice.budget, period, &[]);
            let aligned = find_worst_schedule(&aligned_slice, None)?;
            if aligned.trend == DepthTrend::Diverges {
                *slice = aligned_slice;
                let precondition = Some(GrowthPrecondition::AlignedPeriods);
                return Ok(SimulationResult { precondition, ..aligned });
            }
        }
    }
    Ok(result)
}

/// A threshold such as `if i < k` ends the growth, and the simulation had to substitute or scale
/// it. Replaces `converged` if the growth would be truncated even without that threshold.
fn simulate_growth_phase(
    slice: &mut Slice,
    converged: SimulationResult,
) -> Budgeted<SimulationResult> {
    let (cycle, observed) = (slice.cycle, &converged.observations);
    let thresholds = list_growth_thresholds(cycle);
    if thresholds.is_empty() || (!observed.is_period_approximate && slice.scale == 1) {
        return Ok(converged);
    }
    let growing_slice = Slice::new(cycle, slice.budget, slice.runtime_period, &thresholds);
    let growing = find_worst_schedule(&growing_slice, None)?;
    let is_tighter = observed.is_period_approximate
        || growing.observations.peak_depth.saturating_mul(growing_slice.scale)
            < observed.peak_depth.saturating_mul(slice.scale);
    if growing.trend != DepthTrend::Truncated || !is_tighter {
        return Ok(converged);
    }
    *slice = growing_slice;
    Ok(growing)
}

/// Returns the worst-case result over branch outcomes that may differ between iterations.
fn find_worst_schedule(slice: &Slice, trip_count: Option<u64>) -> Budgeted<SimulationResult> {
    let mut result = match fixed_branches::simulate_assignments(slice, TruncationMode::Actual) {
        // A cycle without a truncation diverges, so its trip count decides the verdict.
        Err(_) if !slice.may_truncate => return Ok(SimulationResult::default()),
        result => result?,
    };
    let SimulationResult { observations: observed, data_conditions, configurations, .. } = &result;
    let trip_count = trip_count.filter(|_| slice.scale == 1);
    let search = |configuration: &ConditionAssignment, conditions: &[InstructionId]| {
        search_paths(slice, configuration, conditions, trip_count)
    };

    if result.trend == DepthTrend::Diverges {
        // The truncations that do execute may still lower the depth for a known trip count.
        if !observed.is_approximate() && observed.truncation_count > 0 && trip_count.is_some() {
            let find_bound = |it| search(it, data_conditions).ok()?.upper_bound;
            result.upper_bound = combine_bounds(configurations.iter().map(find_bound));
        }
        return Ok(result);
    }
    let has_one_path = data_conditions.is_empty()
        && !slice.body.has_early_exit()
        && !observed.is_inner_trip_count_approximate;
    if has_one_path && !slice.has_marks && slice.inputs.phis.len() <= slice.cycle.phis.len() {
        result.upper_bound = (!observed.is_approximate()).then_some(observed.peak_depth);
        return Ok(result);
    }

    let (skipping, others): (Vec<InstructionId>, Vec<InstructionId>) = (data_conditions.iter())
        .partition(|&&id| result.trend == DepthTrend::Truncated && skips_iteration(slice, id));
    let mut bounds = Vec::new();
    for configuration in configurations {
        let SearchResult { mut diverging, upper_bound } = search(configuration, data_conditions)?;
        bounds.push(upper_bound);
        if diverging.is_some() && !skipping.is_empty() {
            let mut fixed = configuration.clone();
            fixed.extend(result.schedule.fixed.iter().filter(|(id, _)| skipping.contains(id)));
            diverging = search(&fixed, &others)?.diverging;
        }
        if let Some(schedule) = diverging {
            let is_data = !others.is_empty() && !slice.body.has_early_exit();
            return Ok(SimulationResult {
                trend: DepthTrend::Diverges,
                precondition: Some(if is_data {
                    GrowthPrecondition::AlternatingBranches
                } else {
                    GrowthPrecondition::ShortInnerLoop
                }),
                upper_bound: upper_bound.filter(|_| configurations.len() == 1),
                ..fixed_branches::simulate_schedule(slice, TruncationMode::Actual, schedule)?
            });
        }
    }
    result.upper_bound = combine_bounds(bounds);
    Ok(result)
}

/// Returns the largest of `bounds`, or `None` if one is unknown.
fn combine_bounds(bounds: impl IntoIterator<Item = Option<i64>>) -> Option<i64> {
    bounds.into_iter().reduce(|left, right| Some(left?.max(right?)))?
}
