//! Turns the results of the analysis into findings. Each lint module checks one `LintContext`.

mod bound;
mod checkpoint;
mod context;
mod depth;
mod directive;
mod estimate;
mod exponential;
mod failure_range;
mod finding;
mod help;
mod identity;
mod labels;
mod levels;
mod lint;
mod listing;
mod manual;
mod memory;
mod phrases;
mod recursive;
mod serialization;
mod target;
mod unchecked;
mod unjudged;
pub mod words;

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::engines::Engines;
use crate::facts::{AnalysisResult, LoopCarriedValue, Verdict};
use crate::jobs::Job;
pub use crate::source::Level;
use crate::source::{Location, Request, Workspace};
use crate::symbols::TypeTable;
use crate::trace::LoopKind;
pub use bound::find_safe_bound;
use context::LintContext;
use directive::Directives;
pub use failure_range::FailureRange;
pub use finding::{Applicability, Edit, Finding, Fix, Label, SubDiagnostic};
pub use identity::compute_digest;
pub use levels::{check_name, check_settings};
pub use lint::Lint;
pub use listing::{ListedValue, list_values};
pub use manual::{find_documentation, iter_other_topics};

/// What the lints read besides the results of the analysis.
#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub workspace: &'a Workspace,
    pub engines: &'a Engines,
    pub types: &'a dyn TypeTable,
}

/// Returns the findings in the selected files at their final levels, including the allowed ones.
pub fn collect_findings(
    environment: Environment,
    request: &Request,
    result: &AnalysisResult,
    jobs: &[Job],
) -> Vec<Finding> {
    let workspace = environment.workspace;
    let values = result.carried_values.iter();
    let contexts: Vec<_> = values.filter_map(|it| LintContext::new(environment, it)).collect();
    let mut directives = Directives::new(workspace);
    let mut outer_loops: FxHashMap<Location, Vec<&LoopCarriedValue>> = FxHashMap::default();
    for outer in result.carried_values.iter().filter(|carried| !carried.truncations.is_empty()) {
        outer.inner_loops.iter().for_each(|&it| outer_loops.entry(it).or_default().push(outer));
    }
    let mut findings = deduplicate_by_cause(contexts.iter().filter_map(|context| {
        let mut finding = check_growth(context)?;
        for outer in outer_loops.get(&context.carried.header).into_iter().flatten() {
            context.label_outer_truncation(outer, &mut finding);
        }
        // This precedes deduplication, so that allowing one caller leaves the others reported.
        if directives.allow_at(&finding, &context.carried.callers) {
            finding.level = Level::Allow;
        }
        Some((context, finding))
    }));
    findings.extend(contexts.iter().flat_map(checkpoint::check_recomputation));
    findings.extend(contexts.iter().filter_map(unjudged::check_unknown_verdict));
    let missing_directories = result.missing_checkpoint_directories.iter();
    findings
        .extend(missing_directories.map(|it| checkpoint::report_missing_directory(workspace, it)));
    findings.extend(memory::check_jobs(jobs));
    findings.extend(unchecked::check_sources(workspace, &result.errors));
    findings.extend(result.internal_errors.iter().map(unchecked::report_internal_error));

    let mut seen = FxHashSet::default();
    findings.retain(|it| seen.insert((it.lint, it.primary.location, it.message.clone())));
    let apply_level = |directives: &mut Directives, finding: &mut Finding| match directives
        .allow_finding(finding)
    {
        true => finding.level = Level::Allow,
        false => levels::apply_user_level(workspace, request, finding),
    };
    findings.iter_mut().for_each(|finding| apply_level(&mut directives, finding));
    for mut finding in directives.report_unused(&result.used_directives) {
        apply_level(&mut directives, &mut finding);
        findings.push(finding);
    }
    findings.retain(|finding| {
        // A callee that no longer truncates has no label, but its file is still the cause.
        let dependencies = finding.carried.iter().flat_map(|carried| &carried.files).copied();
        let mut files = finding.iter_labels().map(|label| label.location.file).chain(dependencies);
        !workspace.is_excluded(finding.primary.location.file)
            && files.any(|it| workspace.is_selected(it))
    });
    findings.sort_by_key(|finding| {
        (
            &workspace.get_file(finding.primary.location.file).path,
            finding.primary.location.span,
            finding.lint,
        )
    });
    findings
}

/// Returns the finding of the first lint that applies.
fn check_growth(context: &LintContext) -> Option<Finding> {
    if context.carried.verdict == Verdict::Unknown || context.is_speculative() {
        return None;
    }
    let mut finding = exponential::check_doubling(context)
        .or_else(|| serialization::check_decoders(context))
        .or_else(|| recursive::check_traversals(context))
        .or_else(|| depth::check_depth(context))?;
    checkpoint::explain_ineffective_truncation(context, &mut finding);
    let gap = context.carried.gap.as_ref().map(ToString::to_string);
    finding.downgrade_reason = gap
        .or(finding.downgrade_reason)
        .or_else(|| context.find_downgrade_reason().map(Into::into));
    finding.reset_level();
    if finding.level_source == Lint::PerColumnLineage && depth::fails_for_wide_table(context) {
        finding.level = Level::Warn;
    }
    Some(finding)
}

/// Keeps the most severe finding among the calling contexts of a loop, among nested loops, and
/// among the functions of one recursion.
fn deduplicate_by_cause<'a>(
    candidates: impl Iterator<Item = (&'a LintContext<'a>, Finding)>,
) -> Vec<Finding> {
    let mut candidates: Vec<_> = candidates.collect();
    candidates.sort_by_cached_key(|(context @ LintContext { carried, .. }, finding)| {
        let severity = Reverse((carried.verdict, carried.max_depth));
        let nesting = (carried.inner_loops.len(), carried.callers.len());
        (
            Reverse(finding.level),
            finding.lint,
            severity,
            nesting,
            failure_range::find_first_failure(context),
        )
    });
    // The reported values, by their loop header and by each of their operations.
    let mut reported: FxHashMap<Location, Vec<&LoopCarriedValue>> = FxHashMap::default();
    let mut findings = Vec::new();
    for (&LintContext { carried, .. }, finding) in candidates {
        let operations = carried.operations.iter().map(|it| it.call_site.get_innermost_location());
        let locations = operations.chain([carried.header]);
        let mut others = locations.clone().filter_map(|it| reported.get(&it)).flatten();
        if !others.any(|other| has_same_cause(carried, other)) {
            locations.for_each(|location| reported.entry(location).or_default().push(carried));
            findings.push(finding);
        }
    }
    findings
}

/// `left` and `right` must share a loop header or an operation.
fn has_same_cause(left: &LoopCarriedValue, right: &LoopCarriedValue) -> bool {
    if left.header == right.header {
        // Each calling context may have its own name for one variable.
        let is_same_growth = left.get_growth_location() == right.get_growth_location()
            && left.implementation == right.implementation;
        return (left.variable == right.variable && left.implementation == right.implementation)
            || (is_same_growth && left.callers != right.callers);
    }
    (left.loop_kind == LoopKind::Recursion && right.loop_kind == LoopKind::Recursion)
        || left.inner_loops.contains(&right.header)
        || right.inner_loops.contains(&left.header)
}
