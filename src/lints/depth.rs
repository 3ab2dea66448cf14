//! `unbounded-lineage`, `lineage-too-deep`, `per-item-lineage` and `per-column-lineage`, which
//! report the verdict of a value of a modelled engine.

use super::bound::MAX_SUGGESTED_BOUND;
use super::context::LintContext;
use super::estimate::LimitEstimate;
use super::{Finding, Lint, help};
use crate::engines::Outcome;
use crate::facts::Verdict;

/// The number of columns of a wide table.
const WIDE_TABLE_COLUMNS: u64 = 500;

/// Whether a plan gains a node for every column of a table, and a wide table exceeds the limit.
pub fn fails_for_wide_table(context: &LintContext) -> bool {
    let estimates = LimitEstimate::list_by_operation(context);
    context.carried.trip_count.is_every_column
        && !context.carried.class.is_expression(context.environment.engines)
        && estimates.first().is_some_and(|it| it.get_first_failure() <= WIDE_TABLE_COLUMNS)
}

/// Whether no operation of the loop was measured to fail at any depth.
fn costs_only_resources(context: &LintContext, estimates: &[LimitEstimate]) -> bool {
    let is_measured = estimates.iter().all(|it| it.get_first_failure() < u64::MAX);
    let mut ranges = estimates.iter().flat_map(|it| it.list_failure_ranges(1.0));
    (context.lineage.needs_tracking || (is_measured && !estimates.is_empty()))
        && ranges.all(|range| range.outcome == Outcome::Slow)
}

pub fn check_depth(context: &LintContext) -> Option<Finding> {
    let lint = match context.carried.verdict {
        _ if context.is_user_defined() => return None,
        Verdict::Unknown => return None,
        Verdict::Bounded | Verdict::Truncated => Lint::LineageTooDeep,
        Verdict::Unbounded => Lint::UnboundedLineage,
        // An autograd graph is expected to grow in a loop over layers.
        _ if context.lineage.needs_tracking => return None,
        Verdict::PerItem => Lint::PerItemLineage,
        Verdict::PerColumn => Lint::PerColumnLineage,
    };
    let estimates = LimitEstimate::list_by_operation(context);
    let (nearest, mut downgrade_reason) = (estimates.first(), None);
    let is_flat =
        estimates.iter().all(|it| it.limit.is_flat) && costs_only_resources(context, &estimates);
    if is_flat && !estimates.is_empty() && lint != Lint::UnboundedLineage {
        return None;
    } else if lint == Lint::LineageTooDeep {
        let iterations = context.carried.max_untruncated_iterations?;
        nearest.filter(|estimate| estimate.get_first_failure() <= iterations)?;
        downgrade_reason = LimitEstimate::find_downgrade_reason(&estimates, iterations);
    } else if costs_only_resources(context, &estimates) {
        downgrade_reason = Some("this growth costs time and memory, but was not measured to fail");
    }
    let mut finding = context.create_finding(lint, context.describe_growth());
    finding.downgrade_reason = downgrade_reason.map(Into::into);
    finding.notes.splice(..0, nearest.and_then(|estimate| estimate.describe_failures(context)));
    help::recommend_truncation(context, &mut finding, nearest, u64::MAX);
    if matches!(lint, Lint::PerItemLineage | Lint::PerColumnLineage) {
        let comment = context.get_language().get_comment_prefix();
        finding.help.push(format!(
            "if the collection is always small, declare its maximum size above the loop: \
             `{comment} lineage: at-most {MAX_SUGGESTED_BOUND}`"
        ));
    }
    Some(finding)
}
