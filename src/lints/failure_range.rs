//! The depths at which a loop-carried value fails or slows down, for plots and editors.

use super::context::LintContext;
use super::estimate::LimitEstimate;
use super::{recursive, serialization};
use crate::engines::Outcome;
use crate::source::Name;

#[derive(Clone, Debug)]
pub struct FailureRange {
    pub outcome: Outcome,
    /// The measured operation, or the decoder.
    pub operation: Name,
    /// The minimum and maximum total depth at which the outcome starts.
    pub depths: (u64, u64),
}

impl FailureRange {
    /// The outcome as a verb phrase.
    pub fn describe_outcome(&self) -> &'static str {
        match self.outcome {
            Outcome::Slow => "slows down",
            Outcome::Rejected => "is rejected",
            Outcome::Overflow => "overflows the stack",
        }
    }
}

/// The ranges of the nearest limit and of a decoder, in ascending order.
pub fn list_failure_ranges(context: &LintContext) -> Vec<FailureRange> {
    let rate = context.carried.depth_per_iteration;
    let estimate = match context.is_user_defined() {
        true => recursive::find_nearest_limit(context).map(|(estimate, _)| estimate),
        false => LimitEstimate::list_by_operation(context).into_iter().next(),
    };
    let mut ranges = estimate.map_or_default(|estimate| estimate.list_failure_ranges(rate));
    if let Some((iteration, _, decoder)) = serialization::find_first_failure(context) {
        let (of, depth) = (decoder.name.clone(), (iteration as f64 * rate) as u64);
        ranges.push(FailureRange {
            outcome: Outcome::Rejected,
            operation: of,
            depths: (depth, depth),
        });
    }
    ranges.sort_by_key(|range| range.depths);
    ranges
}

/// The first iteration at which the value was measured to fail or to slow down. It decides among
/// the dimensions of one value.
pub fn find_first_failure(context: &LintContext) -> u64 {
    let estimates = LimitEstimate::list_by_operation(context);
    estimates.first().map_or(u64::MAX, LimitEstimate::get_first_failure)
}
