//! `exponential-lineage`: an iteration uses the value twice, and the engine copies it.

use super::context::LintContext;
use super::{Finding, Lint, help, recursive};
use crate::facts::{ExponentialGrowth, LoopCarriedValue, Verdict};

/// That is 256 copies.
pub const MAX_HARMLESS_DOUBLINGS: u64 = 8;

const DEFAULT_HELP: &str =
    "use the value once per iteration, or refer to it by name or index instead of copying it";

pub fn check_doubling(context: &LintContext) -> Option<Finding> {
    let carried = context.carried;
    // Shared children are built and dropped once, so only a traversal visits the copies.
    let is_free =
        recursive::shares_children(context) && recursive::iter_traversals(context).next().is_none();
    if carried.exponential_growth == ExponentialGrowth::Never || !may_be_large(carried) || is_free {
        return None;
    }
    let noun = context.get_iteration_noun();
    let message =
        format!("{} at least doubles in size in every {noun}", context.describe_lineage());
    let mut finding = context.create_finding(Lint::ExponentialLineage, message);
    finding.primary.text = format!("this contains the previous {noun}'s value more than once");
    let copies = "over 1,000 copies of the initial value, and after 20 over a million";
    finding.notes.insert(0, format!("after 10 {noun}s it has {copies}"));
    let template = context.lineage.exponential_help.as_deref().unwrap_or(DEFAULT_HELP);
    help::add_model_help(context, &mut finding, template, 1);
    finding.downgrade_reason = match (carried.exponential_growth, carried.verdict) {
        (ExponentialGrowth::OnSomePaths, _) => {
            Some("it doubles only on some paths through the loop".into())
        }
        (_, Verdict::PerItem | Verdict::PerColumn) => Some("the collection may be small".into()),
        _ => None,
    };
    Some(finding)
}

fn may_be_large(carried: &LoopCarriedValue) -> bool {
    match carried.verdict {
        Verdict::Truncated | Verdict::Bounded => {
            // A value that grows only in an inner loop doubles in each iteration of that loop.
            let counts = carried.operations.iter().map(|operation| operation.count_per_iteration);
            let count = counts.reduce(f64::min).filter(|_| !carried.inner_loops.is_empty());
            let doublings = count.map_or(1, |it| it as u64).max(1);
            let iterations = carried.max_untruncated_iterations;
            iterations.is_some_and(|it| it.saturating_mul(doublings) > MAX_HARMLESS_DOUBLINGS)
        }
        Verdict::PerColumn if carried.class.is_user_defined() => {
            carried.exponential_growth == ExponentialGrowth::Always
        }
        _ => true,
    }
}
