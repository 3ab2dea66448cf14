//! Formats a loop's measurements for findings, tables, visualizations and editors.

use crate::facts::{ExponentialGrowth, LoopCarriedValue, Verdict};
use crate::trace::LoopKind;

/// The noun for one execution of the loop body.
pub fn get_iteration_noun(carried: &LoopCarriedValue) -> &'static str {
    match carried.loop_kind {
        LoopKind::Loop | LoopKind::Fold => "iteration",
        LoopKind::Recursion | LoopKind::TrainingStep => "call",
    }
}

pub fn get_plural_iteration_noun(carried: &LoopCarriedValue) -> &'static str {
    if get_iteration_noun(carried) == "iteration" { "iterations" } else { "calls" }
}

pub fn format_interval(interval: u64) -> String {
    if interval == 1 { "in every iteration".into() } else { format!("every {interval} iterations") }
}

/// The depth per iteration, rounded to two decimals.
pub fn round_depth_per_iteration(carried: &LoopCarriedValue) -> f64 {
    (carried.depth_per_iteration * 100.0).round() / 100.0
}

/// For example, "+2 or more, exponential size", with `unit` before the comma.
pub fn format_growth_rate(carried: &LoopCarriedValue, unit: &str) -> String {
    let or_more = if carried.is_rate_exact { "" } else { " or more" };
    let exponential = match (carried.exponential_growth, carried.verdict) {
        (ExponentialGrowth::Never, _) => "",
        (_, Verdict::Truncated) => ", exponential size until truncated",
        _ => ", exponential size",
    };
    format!("+{}{or_more}{unit}{exponential}", round_depth_per_iteration(carried))
}
