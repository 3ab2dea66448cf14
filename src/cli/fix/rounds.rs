//! Applies fixes in memory and analyzes the result again, until no fix remains. One fix can expose
//! the next, and a fix that does not remove its finding is reverted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::check::{CheckResult, Session, edits};
use crate::cli::writer::Destination;
use crate::cli::{Error, Invocation};
use crate::lints::{Applicability, Finding, Fix, Lint};
use crate::source::{FileId, Language, Span};

#[derive(Clone)]
pub struct Change {
    pub destination: Destination,
    pub before: String,
    pub after: String,
    pub fix_count: usize,
}

/// By the path through which the analysis read the file.
type Changes = BTreeMap<PathBuf, Change>;

/// Identifies a finding across rounds. No fix adds or removes a function.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct FindingKey {
    function: (PathBuf, u32),
    variable: String,
    lint: Lint,
}

/// A span of the function with this index in a file.
type Region = (FileId, u32, Span);

struct SelectedFix<'a> {
    key: FindingKey,
    fix: &'a Fix,
    destination: Destination,
}

/// Returns the changes that the fixes up to `threshold` make, and the analysis of their result.
pub fn compute_changes(
    invocation: &Invocation,
    threshold: Applicability,
) -> Result<(Vec<Change>, CheckResult), Error> {
    let (mut changes, mut failed, mut visited) = (Changes::new(), BTreeSet::new(), BTreeSet::new());
    let mut session = Session::incremental();
    let mut outcome = invocation.run_analysis(&mut session)?;
    loop {
        let selected = select_fixes(&outcome, threshold, &failed);
        if selected.is_empty() {
            // Several symlinks can resolve to one file, which is written once.
            let mut changes = Vec::from_iter(changes.into_values());
            changes.sort_by(|a, b| a.destination.cmp(&b.destination));
            changes.dedup_by(|a, b| a.destination == b.destination);
            return Ok((changes, outcome));
        }
        let (new_changes, unparsable) = apply_fixes(&outcome, &changes, &selected);
        let new_outcome = analyze_changes(invocation, &mut session, &new_changes)?;
        let (before, after) = (count_findings(&outcome), count_findings(&new_outcome));
        // Two fixes that revert each other would never terminate.
        let is_cycle = visited.contains(&after);
        let is_ineffective = |SelectedFix { key, fix, .. }: &SelectedFix| {
            is_cycle || unparsable.contains(&fix.get_file()) || after.get(key) >= before.get(key)
        };
        let ineffective: Vec<_> =
            selected.into_iter().filter(is_ineffective).map(|it| it.key).collect();
        if ineffective.is_empty() {
            visited.insert(before);
            (changes, outcome) = (new_changes, new_outcome);
        }
        failed.extend(ineffective);
    }
}

/// Analyzes the workspace as it would be with exactly these `changes`.
fn analyze_changes(
    invocation: &Invocation,
    session: &mut Session,
    changes: &Changes,
) -> Result<CheckResult, Error> {
    let file_system = session.sources.file_system().clone();
    for (path, change) in changes {
        file_system.set_buffer(path, Some(change.after.as_str().into()));
    }
    session.sources.refresh();
    let outcome = invocation.run_analysis(session)?;
    changes.keys().for_each(|path| file_system.set_buffer(path, None));
    Ok(outcome)
}

/// Selects fixes that do not depend on each other, because each is computed from the current text.
fn select_fixes<'a>(
    outcome: &'a CheckResult,
    threshold: Applicability,
    failed: &BTreeSet<FindingKey>,
) -> Vec<SelectedFix<'a>> {
    let (workspace, mut reserved, mut selected) = (&outcome.workspace, BTreeSet::new(), Vec::new());
    let mut destinations = BTreeMap::new();
    for finding in &outcome.findings {
        let (Some(key), Some(fix)) = (build_key(outcome, finding), &finding.fix) else { continue };
        let (path, regions) =
            (&workspace.get_file(fix.get_file()).path, list_regions(outcome, finding, fix));
        // Reserved regions are disjoint, so only the last one that starts in time can overlap.
        let is_free = |&(file, function, span): &Region| {
            let (first, last) = (Span::default(), Span { start: span.end, end: u32::MAX });
            let mut earlier = reserved.range((file, function, first)..=(file, function, last));
            earlier.next_back().is_none_or(|other: &Region| other.2.end < span.start)
        };
        if fix.applicability <= threshold
            && workspace.is_selected(fix.get_file())
            && !failed.contains(&key)
            && regions.iter().all(is_free)
            && let Ok(destination) =
                destinations.entry(path).or_insert_with(|| Destination::for_source(path, workspace))
        {
            reserved.extend(regions);
            selected.push(SelectedFix { key, fix, destination: destination.clone() });
        }
    }
    selected
}

/// The code that no other fix of the same round may depend on: the functions with the loop and with
/// the edits. A new truncation in Rust, whose counter may shadow another, needs only its loop and
/// the declaration of its variable.
fn list_regions(outcome: &CheckResult, finding: &Finding, fix: &Fix) -> Vec<Region> {
    let Some(carried) = &finding.carried else { return Vec::new() };
    let (file, whole) =
        (outcome.workspace.get_file(fix.get_file()), Span { start: 0, end: u32::MAX });
    let enclosing =
        file.syntax.iter().flat_map(|it| it.list_enclosing_functions(fix.edits[0].location.span));
    let mut functions = BTreeSet::from_iter(enclosing.map(|index| (fix.get_file(), index)));
    functions.extend(carried.function.map(|id| (carried.header.file, id.index)));
    let mut spans = vec![whole];
    if let Some(declaration) = carried.declaration
        && functions.len() == 1
        && file.get_language() == Language::Rust
        && fix.applicability == Applicability::Unsafe
    {
        let parts = fix.edits.iter().map(|edit| edit.location.span).chain([carried.body.span]);
        let hull = parts.fold(carried.header.span, |hull, span| Span {
            start: hull.start.min(span.start),
            end: hull.end.max(span.end),
        });
        spans = vec![hull];
        spans.extend(Some(declaration.span).filter(|&span| !hull.contains(span)));
    }
    let split = |(file, index)| spans.iter().map(move |&span| (file, index, span));
    functions.into_iter().flat_map(split).collect()
}

/// Returns `changes` with the `selected` fixes added, and the files that would no longer parse.
fn apply_fixes(
    outcome: &CheckResult,
    changes: &Changes,
    selected: &[SelectedFix],
) -> (Changes, Vec<FileId>) {
    let mut by_file: BTreeMap<FileId, Vec<&SelectedFix>> = BTreeMap::new();
    selected.iter().for_each(|it| by_file.entry(it.fix.get_file()).or_default().push(it));
    let (mut changes, mut unparsable) = (changes.clone(), Vec::new());
    for (id, fixes) in by_file {
        let file = outcome.workspace.get_file(id);
        let after = edits::apply_edits(file, fixes.iter().flat_map(|it| &it.fix.edits));
        if !edits::is_valid_replacement(file, &after) {
            unparsable.push(id);
            continue;
        }
        let change = changes.entry(file.path.clone()).or_insert_with(|| Change {
            destination: fixes[0].destination.clone(),
            before: file.text.clone(),
            after: String::new(),
            fix_count: 0,
        });
        change.after = after;
        change.fix_count += fixes.len();
    }
    (changes, unparsable)
}

fn count_findings(outcome: &CheckResult) -> BTreeMap<FindingKey, usize> {
    let mut counts = BTreeMap::new();
    for key in outcome.findings.iter().filter_map(|finding| build_key(outcome, finding)) {
        *counts.entry(key).or_default() += 1;
    }
    counts
}

fn build_key(outcome: &CheckResult, finding: &Finding) -> Option<FindingKey> {
    let carried = finding.carried.as_ref()?;
    let path = outcome.workspace.get_file(carried.header.file).path.clone();
    let function = (path, carried.function?.index);
    Some(FindingKey { function, variable: carried.variable.clone(), lint: finding.lint })
}
