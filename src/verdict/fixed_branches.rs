//! Simulates a cycle with branch outcomes that are the same in every iteration.

use rustc_hash::FxHashSet;

use super::assignments::Assignments;
use super::conditions::is_configuration_condition;
use super::schedule::{BranchSchedule, ConditionAssignment, LONG_INNER_LOOPS};
use super::simulation::{Simulation, TruncationMode};
use super::slice::Slice;
use super::worst_case::{DepthTrend, SimulationResult};
use crate::budget::Budgeted;
use crate::facts::GrowthPrecondition;
use crate::trace::{Event, InstructionId, Literal};

/// Once a configuration truncates, others only refine its depth. The enumeration then stops as soon
/// as it has simulated this many.
const CONFIGURATION_SAMPLE_SIZE: usize = 16;
/// Widening: after this many steps, a window ends as soon as it has three truncations.
const LONG_WINDOW_STEPS: usize = 50_000;
/// The number of iterations that show which conditions the counters decide.
const PROBE_ITERATIONS: usize = 3;
/// Widening: one window to warm up, and three to compare.
pub const WINDOW_COUNT: usize = 4;

/// Simulates assignments of the controlling conditions. Returns the best case over configuration
/// conditions of the worst case over data conditions.
pub fn simulate_assignments(slice: &Slice, mode: TruncationMode) -> Budgeted<SimulationResult> {
    let empty_schedule = BranchSchedule::default();
    let mut probe = Simulation::new(slice, mode, &empty_schedule);
    let mut undecided = FxHashSet::default();
    for _ in 0..PROBE_ITERATIONS {
        probe.run_iteration()?;
        undecided.extend(slice.conditions.list_all().filter(|&id| !probe.is_decided(id)));
    }
    let has_unknown_inner_loop = probe.observations.is_inner_trip_count_approximate;
    drop(probe);

    let undecided = slice.conditions.list_all().filter(|id| undecided.contains(id));
    let (options, data_conditions): (Vec<_>, Vec<_>) =
        undecided.partition(|&id| is_configuration_condition(slice, id));
    // An option that enables no truncation may have either value, so the worst case applies.
    let (selecting, options): (Vec<_>, Vec<_>) =
        options.into_iter().partition(|option| slice.conditions.selecting.contains(option));
    let adverse = [&selecting[..], &data_conditions].concat();

    let options = Assignments::new(slice, &empty_schedule.fixed, &options);
    // Without a truncation there is no best case to search for.
    let configurations: &mut dyn Iterator<Item = _> =
        if slice.may_truncate { &mut options.iter_all() } else { &mut options.iter_covering() };
    let (mut best_rank, mut candidates) = (None, Vec::new());
    for (configuration, count) in configurations.zip(1..) {
        let configuration = configuration?;
        let mut variants = vec![configuration.clone()];
        if slice.may_truncate && has_unknown_inner_loop {
            variants.push_mut(configuration.clone()).insert(LONG_INNER_LOOPS, false);
        }
        let result = simulate_data_assignments(slice, mode, &variants, &adverse)?;
        let is_final = !slice.may_truncate && result.trend == DepthTrend::Diverges;
        let rank = Some(rank_assignment(slice, &configuration, &result));
        if rank > best_rank {
            (best_rank, candidates) = (rank, Vec::new());
        }
        candidates.extend((rank == best_rank).then_some((configuration, result)));
        let is_truncated = best_rank.is_some_and(|rank| rank.is_truncated);
        if is_final || (is_truncated && count >= CONFIGURATION_SAMPLE_SIZE) {
            break;
        }
    }
    let mut configurations = Vec::new();
    for (candidate, _) in &candidates {
        for configuration in Assignments::new(slice, candidate, &selecting).iter_covering() {
            configurations.push(configuration?);
        }
    }
    let results = candidates.into_iter().map(|(_, result)| result);
    let result = results.max_by_key(|it| it.observations.peak_depth).unwrap_or_default();
    let needs_short_loops =
        result.schedule.has_short_inner_loops() && result.trend != DepthTrend::Truncated;
    Ok(SimulationResult {
        precondition: needs_short_loops.then_some(GrowthPrecondition::ShortInnerLoop),
        data_conditions,
        configurations,
        ..result
    })
}

/// Returns the worst result over the covering assignments of `conditions`. The path search covers
/// the other assignments of data conditions.
fn simulate_data_assignments(
    slice: &Slice,
    mode: TruncationMode,
    configurations: &[ConditionAssignment],
    conditions: &[InstructionId],
) -> Budgeted<SimulationResult> {
    let mut worst = SimulationResult { trend: DepthTrend::Converges, ..Default::default() };
    for configuration in configurations {
        let mut simulated: Vec<Vec<Literal>> = Vec::new();
        for fixed in Assignments::new(slice, configuration, conditions).iter_covering() {
            let fixed = fixed?;
            // The counters decide some conditions, so their assigned outcomes make no difference.
            if simulated.iter().any(|used| used.iter().all(|(id, outcome)| fixed[id] == *outcome)) {
                continue;
            }
            let schedule = BranchSchedule { fixed, ..Default::default() };
            let mut result = simulate_schedule(slice, mode, schedule)?;
            simulated.push(std::mem::take(&mut result.used_outcomes));
            worst =
                std::cmp::max_by_key(worst, result, |it| (it.trend, it.observations.peak_depth));
            if worst.trend == DepthTrend::Diverges {
                return Ok(worst);
            }
        }
    }
    Ok(worst)
}

/// Compared field by field. The greatest rank is that of the configuration that enables the
/// truncations, and then the actions for the marks. One that only disables the growth ranks low.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct AssignmentRank {
    attempts_truncation: bool,
    enabled_marks_and_actions: usize,
    is_truncated: bool,
    trend: DepthTrend,
    has_truncation: bool,
}

fn rank_assignment(
    slice: &Slice,
    configuration: &ConditionAssignment,
    result: &SimulationResult,
) -> AssignmentRank {
    let is_enabled = |event: &&&Event| {
        let literals = slice.cycle.split_guard(event.guard);
        literals.iter().all(|(condition, outcome)| configuration.get(condition) != Some(&!outcome))
    };
    let enabled = || slice.marks_and_actions.iter().filter(is_enabled);
    let has_mark = enabled().any(|event| event.kind.is_mark());
    let has_truncation = result.observations.truncation_count > 0;
    let is_truncated = result.trend == DepthTrend::Truncated
        && (has_truncation || result.depth_range.1 > result.depth_range.0 || result.is_replaced);
    AssignmentRank {
        attempts_truncation: is_truncated || has_mark,
        enabled_marks_and_actions: if has_mark { enabled().count() } else { 0 },
        is_truncated,
        trend: result.trend,
        has_truncation,
    }
}

/// Simulates a warm-up window, makes the loop-carried values the reference nodes, and simulates
/// three more. The depth diverges if the relative depth still rises in the last window.
pub fn simulate_schedule(
    slice: &Slice,
    mode: TruncationMode,
    schedule: BranchSchedule,
) -> Budgeted<SimulationResult> {
    let mut simulation = Simulation::new(slice, mode, &schedule);
    let mut relative_depths = [None; WINDOW_COUNT];
    let (mut lowest, mut highest, mut window_truncations) = (i64::MAX, 0, 0);
    for (window, relative_depth) in relative_depths.iter_mut().enumerate() {
        let (earlier_truncations, mut steps) = (simulation.observations.truncation_count, 0);
        window_truncations = 0;
        for _ in 0..slice.window {
            // Inner loops take a counter through its period in few iterations of this loop.
            // With no truncation and an inner loop of unknown length, the trip count decides.
            let is_decided =
                !slice.may_truncate && simulation.observations.is_inner_trip_count_approximate;
            let is_sufficient = steps > LONG_WINDOW_STEPS && (window_truncations > 2 || is_decided);
            if simulation.observations.has_exited || is_sufficient {
                break;
            }
            simulation.run_iteration()?;
            steps += simulation.iteration_steps;
            window_truncations = simulation.observations.truncation_count - earlier_truncations;
            *relative_depth = simulation.get_relative_depth().max(*relative_depth);
            if window >= 2 {
                let depth = simulation.get_depth();
                (lowest, highest) = (lowest.min(depth), highest.max(depth));
            }
        }
        if window == 0 {
            simulation.set_reference_nodes();
        }
    }
    let [.., previous, last] = relative_depths;
    let trend = match last {
        _ if simulation.observations.has_exited => DepthTrend::Converges,
        _ if last > previous => DepthTrend::Diverges,
        None => DepthTrend::Truncated,
        Some(_) if window_truncations > 0 && highest > lowest => DepthTrend::Truncated,
        Some(_) => DepthTrend::Converges,
    };
    let pending_mark = (simulation.graph.nodes.iter())
        .filter(|node| node.iteration + slice.window < simulation.iteration_count)
        .find_map(|node| node.state.pending_mark);
    Ok(SimulationResult {
        trend,
        used_outcomes: simulation.list_used_outcomes(),
        observations: simulation.observations,
        depth_range: (lowest, highest),
        pending_mark,
        is_replaced: last.is_none(),
        schedule,
        ..SimulationResult::default()
    })
}
