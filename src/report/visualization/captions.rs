//! The sentences that explain a graph or a plot.

use super::label::format_number;
use crate::engines::Outcome;
use crate::facts::{ExponentialGrowth, LoopCarriedValue, Verdict};
use crate::lints::{FailureRange, words};
use crate::verdict::unroll::{Approximations, Focus, UnrolledLoop};

pub fn list_graph_notes(value: &LoopCarriedValue, unrolled: &UnrolledLoop) -> Vec<String> {
    let (singular, plural) =
        (words::get_iteration_noun(value), words::get_plural_iteration_noun(value));
    let mut notes = Vec::new();
    if let Some((iteration, focus)) = unrolled.focus
        && *unrolled.iterations.start() > 1
    {
        let call = if focus == Focus::Truncation { "truncation" } else { "checkpoint call" };
        notes.push(format!("Showing the {plural} around the {call} in {singular} {iteration}."));
    }
    if value.exponential_growth != ExponentialGrowth::Never {
        notes.push("Each node is shown once, but the engine copies it for each use.".into());
    }
    let can_skip_truncation = !value.truncations.is_empty() && value.verdict != Verdict::Truncated;
    if can_skip_truncation && unrolled.focus.is_some() && value.ineffective_truncation.is_none() {
        notes.push(format!("Later {plural} may skip the truncation, or add more than it removes."));
    }
    if can_skip_truncation && unrolled.focus.is_none() {
        notes.push(format!("The loop has a truncation, but these {plural} may not execute it."));
    } else if unrolled.has_branches {
        let is_linear = value.exponential_growth == ExponentialGrowth::Never;
        let measure = if is_linear { "depth" } else { "nodes" };
        notes.push(format!(
            "At each conditional, the branch that adds the most {measure} is shown."
        ));
    }
    notes.extend(list_approximations(value, unrolled.approximations));
    if let scale @ 2.. = unrolled.approximations.scale {
        notes.push(format!("Large constants in the loop are scaled down by a factor of {scale}."));
    }
    notes
}

/// `peak_depth` is the greatest depth in the plot.
pub fn list_plot_notes(
    value: &LoopCarriedValue,
    ranges: &[FailureRange],
    peak_depth: f64,
) -> Vec<String> {
    let describe_range = |range: &FailureRange| {
        let [min, max] = [range.depths.0, range.depths.1].map(|depth| depth as f64);
        let upper_end =
            if max > min { format!("–{}", format_number(max)) } else { String::new() };
        format!(
            "A {} starts at depth {}{upper_end} (measured for {}); the plotted depth {} it.",
            get_failure_name(range.outcome),
            format_number(min),
            range.operation,
            if peak_depth >= min { "reaches" } else { "stays below" },
        )
    };
    let mut notes: Vec<_> = ranges.iter().map(describe_range).collect();
    if ranges.is_empty() {
        notes.push("No measured depth limit applies to this value.".into());
    }
    if value.exponential_growth != ExponentialGrowth::Never {
        notes.push("Until it is truncated, the node count also grows exponentially.".into());
    }
    notes
}

pub fn get_failure_name(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Slow => "slowdown",
        Outcome::Rejected => "recursion limit error",
        Outcome::Overflow => "stack overflow",
    }
}

pub fn list_approximations(value: &LoopCarriedValue, used: Approximations) -> Vec<String> {
    let has_truncation = value.verdict == Verdict::Truncated || !value.truncations.is_empty();
    let notes = [
        (used.is_period_approximate && has_truncation)
            .then_some("An interval that is known only at run time is given an example value."),
        used.is_inner_trip_count_approximate
            .then_some("An inner loop is shown with an example number of iterations."),
        used.is_initial_depth_approximate
            .then_some("An input of unknown depth is assumed to have depth 1."),
    ];
    notes.into_iter().flatten().map(String::from).collect()
}
