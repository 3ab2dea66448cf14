//! The last lines on standard error, which distinguish "no findings" from "not checked".

use std::path::Path;

use rustc_hash::FxHashSet;

use super::{View, format_count, sanitize_text};
use crate::check::CheckResult;
use crate::check::baseline::{Baseline, Entry, Status};
use crate::facts::Verdict;
use crate::lints::{Applicability, Finding, Level};
use crate::source::{FileId, Workspace};

const UNREACHABLE: &str = "not part of any build target";
const EXCLUDED: &str = "excluded by a setting or flag";
const ALLOWED: &str = "allowed by a directive or lint level";

pub fn render(outcome: &CheckResult) -> String {
    let error_count = outcome.findings.iter().filter(|it| it.level == Level::Deny).count();
    let totals = format!(
        "checked {}: {}; {}, {}",
        format_count(outcome.file_count, "file"),
        format_count(outcome.loops.len(), "loop-carried value"),
        format_count(error_count, "error"),
        format_count(outcome.findings.len() - error_count, "warning"),
    );
    let allowed_count = outcome.allowed.iter().filter(|it| !it.is_allowed_by_default()).count();
    let hidden = [(allowed_count, ALLOWED), (outcome.accepted_count, "in the baseline")];
    let skipped = [
        (outcome.workspace.unreachable_files.len(), UNREACHABLE),
        (list_excluded_files(&outcome.workspace).count(), EXCLUDED),
    ];
    let unknown = outcome.loops.iter().filter(|it| it.carried.verdict == Verdict::Unknown);
    let unknown_loops: FxHashSet<_> = unknown.map(|it| it.carried.header).collect();
    let sections = [
        Some(totals),
        render_counts(
            "loops not fully analyzed",
            &[(unknown_loops.len(), "with verdict `unknown`")],
        ),
        render_counts("findings hidden", &hidden),
        render_counts("files skipped", &skipped),
    ];
    sections.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

/// Omits each count that is 0, and returns `None` if all are.
fn render_counts(heading: &str, counts: &[(usize, &str)]) -> Option<String> {
    let nonzero = counts.iter().filter(|(count, _)| *count > 0);
    let parts: Vec<_> = nonzero.map(|(count, reason)| format!("{count} {reason}")).collect();
    (!parts.is_empty()).then(|| format!("{heading}: {}", parts.join(", ")))
}

fn list_excluded_files(workspace: &Workspace) -> impl Iterator<Item = &Path> {
    let files = (0..workspace.files.len()).map(FileId::new);
    let paths =
        files.filter(|&it| workspace.is_excluded(it)).map(|it| &*workspace.get_file(it).path);
    paths.filter(|path| workspace.selection.iter().any(|root| path.starts_with(root)))
}

/// For `--verbose`: one line per skipped file and hidden finding, with the reason.
pub fn list_omissions(view: View, outcome: &CheckResult) -> Vec<String> {
    let unreachable =
        outcome.workspace.unreachable_files.iter().map(|path| (path.as_path(), UNREACHABLE));
    let excluded = list_excluded_files(&outcome.workspace).map(|path| (path, EXCLUDED));
    let render_file = |(path, reason)| format!("skipped: {}: {reason}", view.format_path(path));
    let render_finding = |finding: &Finding| {
        let reason = if finding.is_allowed_by_default() { "off by default" } else { ALLOWED };
        format!(
            "hidden: {}: `{}` is {reason}",
            view.format_location(finding.primary.location),
            finding.lint.name()
        )
    };
    let mut lines: Vec<_> = unreachable.chain(excluded).map(render_file).collect();
    lines.extend(outcome.workspace.generated_modules.iter().map(|&declaration| {
        let location = view.format_location(declaration);
        format!("skipped: {location}: the module has no file, so the build script may generate it")
    }));
    lines.extend(outcome.allowed.iter().map(render_finding));
    for baseline in &outcome.baselines {
        let render =
            |entry| format!("hidden: {} is in the baseline", render_entry(view, baseline, entry));
        lines.extend(baseline.filter_entries(Status::Matched).map(render));
    }
    lines
}

/// Names the flags that would fix some of the findings, if any would.
pub fn render_fix_help(outcome: &CheckResult) -> Option<String> {
    let count_fixes = |applicability| {
        let fixes = outcome.findings.iter().filter_map(|finding| finding.fix.as_ref());
        fixes.filter(|fix| fix.applicability == applicability).count()
    };
    let counts = [
        (count_fixes(Applicability::Safe), "with `--fix`"),
        (
            count_fixes(Applicability::Unsafe),
            "with `--fix --unsafe-fixes` (a new checkpoint can change memory use)",
        ),
    ];
    render_counts("help: fixes available", &counts)
}

/// One line per baseline entry that needs the user's attention, and the command to run.
pub fn list_baseline_notes(view: View, outcome: &CheckResult) -> Vec<String> {
    let (mut errors, mut fixed) = (Vec::new(), Vec::new());
    for baseline in &outcome.baselines {
        errors.extend(list_errors_without_level(view, baseline));
        let render = |entry| format!("fixed: {}", render_entry(view, baseline, entry));
        fixed.extend(baseline.filter_entries(Status::Fixed).map(render));
    }
    let command = super::get_command_name();
    if !errors.is_empty() {
        errors.push(format!(
            "help: review these errors with `--no-baseline`, \
             then run `{command} baseline` to record their level"
        ));
    }
    if !fixed.is_empty() {
        fixed.push(format!("help: `{command} baseline --prune` removes the fixed entries"));
    }
    [errors, fixed].concat()
}

/// The errors that the user may have accepted when they were warnings.
pub fn list_errors_without_level(view: View, baseline: &Baseline) -> Vec<String> {
    let render = |entry| {
        let entry = render_entry(view, baseline, entry);
        format!("note: {entry} is an error that a version 1 baseline accepted without a level")
    };
    baseline.filter_entries(Status::ErrorWithoutLevel).map(render).collect()
}

fn render_entry(view: View, baseline: &Baseline, entry: &Entry) -> String {
    let function = entry.function.as_ref().map(|name| format!(" in `{}`", sanitize_text(name)));
    let file = view.format_path(&entry.resolve_file(&baseline.path));
    format!("{file}: `{}`{}", sanitize_text(&entry.lint), function.unwrap_or_default())
}
