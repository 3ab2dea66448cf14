//! The trip count bound that an `at-most` directive can safely declare.

use super::exponential::MAX_HARMLESS_DOUBLINGS;
use super::{Finding, ListedValue};
use crate::facts::{ExponentialGrowth, Verdict};
use crate::trace::LoopKind;

pub const MAX_SUGGESTED_BOUND: u64 = 20;

/// Returns a bound that removes `finding`, and keeps every value of its loop below its limit.
pub fn find_safe_bound(finding: &Finding, loops: &[ListedValue]) -> Option<u64> {
    let carried = finding.carried.as_ref().filter(|_| finding.lint.is_about_depth())?;
    if carried.verdict <= Verdict::Bounded || carried.loop_kind == LoopKind::TrainingStep {
        return None;
    }
    let values = loops.iter().filter(|value| value.carried.header == carried.header);
    let bounds = values.filter_map(|ListedValue { carried, failure_ranges: bands, .. }| {
        let headroom = bands.first()?.depths.0.saturating_sub(carried.depth_from_earlier_loops + 1);
        Some((headroom as f64 / carried.depth_per_iteration) as u64)
    });
    let max_bound = match carried.exponential_growth {
        ExponentialGrowth::Never => MAX_SUGGESTED_BOUND,
        _ => MAX_HARMLESS_DOUBLINGS,
    };
    Some(bounds.fold(max_bound, u64::min).max(1))
}
