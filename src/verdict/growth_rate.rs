//! Measures the depth that one iteration adds when truncations are disabled.

use std::collections::BTreeMap;

use super::cycle::DependenceCycle;
use super::schedule::BranchSchedule;
use super::simulation::{Simulation, TruncationMode};
use super::slice::Slice;
use crate::budget::Budgeted;
use crate::facts::ExponentialGrowth;
use crate::trace::{InstructionId, Op};

pub struct GrowthRate {
    /// The maximum cycle mean.
    pub depth_per_iteration: f64,
    pub is_exact: bool,
    pub exponential_growth: ExponentialGrowth,
    /// The growing instructions on the longest path, in trace order.
    pub critical_path: Vec<CriticalPathOperation>,
    /// The peak depth after each iteration of two windows. `None` if a depth is approximate.
    peak_depths: Option<Vec<i64>>,
    /// The most depth that the second window added to an input phi node of the cycle.
    depth_per_window: i64,
}

pub struct CriticalPathOperation {
    pub instruction: InstructionId,
    pub count_per_iteration: f64,
    /// Whether the path goes through the first operand.
    pub is_left_deep: bool,
}

impl GrowthRate {
    /// The substitute for a rate that could not be measured: one level per iteration.
    pub fn assume_linear(cycle: &DependenceCycle) -> Self {
        let growing = cycle.members.iter().filter(|&&id| matches!(cycle.trace[id].op, Op::Grow(_)));
        let last_operation = growing.max().map(|&instruction| CriticalPathOperation {
            instruction,
            count_per_iteration: 1.0,
            is_left_deep: true,
        });
        Self {
            depth_per_iteration: 1.0,
            is_exact: false,
            exponential_growth: ExponentialGrowth::Never,
            critical_path: Vec::from_iter(last_operation),
            peak_depths: None,
            depth_per_window: 0,
        }
    }

    /// Returns an upper bound on the depth after `trip_count` iterations. If no input of a window
    /// gains more than `depth_per_window`, no node in it does, so the second window bounds all
    /// later ones.
    pub fn predict_depth(&self, trip_count: u64) -> Option<u64> {
        let peak_depths = self.peak_depths.as_ref()?;
        let window = peak_depths.len() as u64 / 2;
        let extra_windows = trip_count.saturating_sub(window + 1) / window;
        let peak = peak_depths[(trip_count - extra_windows * window) as usize] as u64;
        Some(peak.saturating_add(extra_windows.saturating_mul(self.depth_per_window as u64)))
    }
}

/// Returns `None` if an iteration removes as much depth as it adds.
pub fn measure_growth(slice: &Slice) -> Budgeted<Option<GrowthRate>> {
    // A multiple of the length of every short cycle, so that the mean is exact.
    let window = match slice.inputs.phis.len().min(slice.cycle.phis.len().max(4)) as u64 {
        1 => 2,
        2..=4 => 12,
        phi_count => phi_count,
    };
    let schedule = BranchSchedule::default();
    let mut simulation = Simulation::new(slice, TruncationMode::Disabled, &schedule);
    simulation.set_reference_nodes();
    let mut peak_depths = vec![simulation.get_depth()];
    let mut run_window = || {
        for _ in 0..window {
            simulation.run_iteration()?;
            peak_depths.push(simulation.observations.peak_depth);
        }
        let ranges =
            simulation.list_carried_nodes().map(|id| simulation.graph.nodes[id].copy_range);
        let copies = ranges.fold((0.0, 0.0), |max, it| (it.0.max(max.0), it.1.max(max.1)));
        Ok((
            simulation.get_relative_depth(),
            copies,
            Vec::from_iter(simulation.list_input_depths()),
        ))
    };
    let (first_depth, first_copies, first_inputs) = run_window()?;
    let (second_depth, second_copies, second_inputs) = run_window()?;
    let growth = second_depth.zip(first_depth).map_or(0, |(end, start)| end.saturating_sub(start));
    if growth <= 0 {
        return Ok(None);
    }
    let multiplies = |before: f64, after: f64| after.is_infinite() || after > 1.5 * before.max(1.0);
    let exponential_growth = if multiplies(first_copies.0, second_copies.0) {
        ExponentialGrowth::Always
    } else if multiplies(first_copies.1, second_copies.1) {
        ExponentialGrowth::OnSomePaths
    } else {
        ExponentialGrowth::Never
    };
    let input_growth = second_inputs.iter().zip(first_inputs).map(|(end, start)| end - start);
    Ok(Some(GrowthRate {
        depth_per_iteration: growth as f64 / window as f64,
        is_exact: !simulation.observations.is_inner_trip_count_approximate,
        exponential_growth,
        critical_path: summarize_critical_path(&simulation, window),
        peak_depths: (!simulation.observations.is_approximate()).then_some(peak_depths),
        depth_per_window: input_growth.fold(0, i64::max),
    }))
}

/// Counts the growing instructions on the longest path through the second `window` of iterations.
fn summarize_critical_path(simulation: &Simulation, window: u64) -> Vec<CriticalPathOperation> {
    let (graph, trace) = (&simulation.graph, simulation.slice.trace);
    let deepest = simulation.list_carried_nodes().max_by_key(|&id| graph.nodes[id].relative_depth);
    let mut operations = BTreeMap::new();
    for (node, parent_index) in deepest.into_iter().flat_map(|id| graph.find_critical_path(id)) {
        if node.iteration > window && matches!(trace[node.instruction].op, Op::Grow(_)) {
            let operation = operations.entry(node.instruction).or_insert(CriticalPathOperation {
                instruction: node.instruction,
                count_per_iteration: 0.0,
                is_left_deep: parent_index == 0,
            });
            operation.count_per_iteration += node.weight as f64 / window as f64;
        }
    }
    operations.into_values().collect()
}
