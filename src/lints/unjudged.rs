//! `unjudged-loop`: a loop-carried value whose verdict is `unknown`.

use super::context::LintContext;
use super::{Finding, Lint};

pub fn check_unknown_verdict(context: &LintContext) -> Option<Finding> {
    let carried = context.carried;
    let cause = carried.unknown_cause?;
    let mut finding = Finding::new(
        Lint::UnjudgedLoop,
        format!("{} has no verdict: {cause}", context.describe_lineage()),
        carried.get_growth_location(),
        "this may add depth in every iteration",
    );
    finding.add_label(carried.header, "the analysis of this loop did not finish");
    finding.attach_value(carried);
    finding.anchors.extend(&carried.callers);
    finding.help.push(format!("truncate {} at a shorter interval", context.describe_variable()));
    Some(finding)
}
