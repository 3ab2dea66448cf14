//! Pairs findings with baseline entries, one to one.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Baseline, Entry, Record, Severity, Status};
use crate::lints::{Finding, Level, Lint};
use crate::source::{Language, SourceFile, Workspace};

/// What remains of the file and function that an entry names.
#[derive(Clone, Copy)]
enum Origin {
    /// Both exist, or the run cannot tell. The same code in another function is a new copy.
    Present,
    FunctionRemoved,
    FileRemoved,
}

/// How a finding's location differs from its entry's, from the best match to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Relocation {
    None,
    Renamed,
    Moved,
    MovedAndRenamed,
}

/// An entry, with its location resolved.
struct Candidate<'a> {
    record: &'a mut Record,
    baseline_path: &'a Path,
    file: PathBuf,
    origin: Origin,
    is_paired: bool,
}

/// An entry and a finding with the same variable and code. The derived order is the priority:
/// errors choose before warnings, which any entry accepts.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Pair {
    /// The lint differs, or the entry is a warning and the finding is an error.
    is_changed: bool,
    relocation: Relocation,
    is_allowed: bool,
    severity: Reverse<Severity>,
    finding_index: usize,
    candidate_index: usize,
}

struct Matcher<'a, 'b> {
    workspace: &'a Workspace,
    findings: &'a [Finding],
    fingerprints: Vec<String>,
    candidates: Vec<Candidate<'b>>,
    /// By the index of the finding.
    pairs: FxHashMap<usize, Pair>,
}

/// Removes the findings that `baselines` accept, and sets each entry's status. Returns the number
/// of findings removed.
pub fn apply_baselines(
    baselines: &mut [Baseline],
    workspace: &Workspace,
    findings: &mut Vec<Finding>,
) -> usize {
    if baselines.is_empty() {
        return 0;
    }
    let coverage = Coverage::new(workspace, findings);
    let mut matcher = Matcher {
        workspace,
        findings,
        fingerprints: findings.iter().map(|finding| finding.get_fingerprint(workspace)).collect(),
        candidates: list_candidates(baselines, &coverage),
        pairs: FxHashMap::default(),
    };
    matcher.pair_by_fingerprint();
    matcher.pair_by_code();
    let Matcher { mut candidates, pairs, .. } = matcher;

    for candidate in candidates.iter_mut().filter(|candidate| !candidate.is_paired) {
        if coverage.is_checked(&candidate.file, &candidate.record.entry) {
            candidate.record.status = Status::Fixed;
        }
    }
    let original_count = findings.len();
    let mut indices = 0..;
    findings.retain_mut(|finding| match indices.next().and_then(|index| pairs.get(&index)) {
        // Allowing a finding neither fixes it nor changes its entry.
        None | Some(Pair { is_allowed: true, .. }) => true,
        Some(pair) => {
            let candidate = &mut candidates[pair.candidate_index];
            match pair.is_changed {
                true => candidate.mark_changed(finding),
                false => candidate.mark_matched(workspace, finding),
            }
            pair.is_changed
        }
    });
    original_count - findings.len()
}

fn list_candidates<'a>(baselines: &'a mut [Baseline], coverage: &Coverage) -> Vec<Candidate<'a>> {
    let mut candidates = Vec::new();
    for Baseline { path, records, .. } in baselines {
        for record in records {
            let file = record.entry.resolve_file(path);
            let origin = coverage.find_origin(&file, &record.entry);
            candidates.push(Candidate {
                record,
                baseline_path: path,
                file,
                origin,
                is_paired: false,
            });
        }
    }
    candidates
}

impl Candidate<'_> {
    fn mark_changed(&mut self, finding: &mut Finding) {
        let Record { entry, status } = self.record;
        *status = Status::Changed;
        finding.notes.push(match entry.lint == finding.lint.name() {
            true => "the baseline accepts this finding as a warning, not as an error".into(),
            false => format!("the baseline accepts this code as `{}`", entry.lint.escape_debug()),
        });
    }

    /// Updates the entry's location and level. An error is recorded only when the user accepts it.
    fn mark_matched(&mut self, workspace: &Workspace, finding: &Finding) {
        let Record { entry, status } = self.record;
        let current = Entry::new(self.baseline_path, workspace, finding);
        let (level, new_status) = match (entry.level, current.level) {
            (None, Some(Severity::Error)) => (None, Status::ErrorWithoutLevel),
            _ => (current.level, Status::Matched),
        };
        *entry = Entry { level, all_targets: entry.all_targets, ..current };
        *status = new_status;
    }
}

impl Matcher<'_, '_> {
    /// Pairs those with the same lint and function name, by lookup.
    fn pair_by_fingerprint(&mut self) {
        let mut by_fingerprint: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        for (index, candidate) in self.candidates.iter().enumerate() {
            by_fingerprint.entry(&candidate.record.entry.fingerprint).or_default().push(index);
        }
        let mut pairs = Vec::new();
        for (finding_index, fingerprint) in self.fingerprints.iter().enumerate() {
            let indices = by_fingerprint.get(fingerprint.as_str()).into_iter().flatten();
            pairs.extend(indices.filter_map(|&index| self.build_pair(finding_index, index)));
        }
        self.assign_pairs(pairs);
    }

    /// Compares each remaining finding with each remaining entry.
    fn pair_by_code(&mut self) {
        let indices = (0..self.candidates.len()).filter(|&it| !self.candidates[it].is_paired);
        let indices: Vec<_> = indices.collect();
        let mut pairs = Vec::new();
        for finding_index in (0..self.findings.len()).filter(|it| !self.pairs.contains_key(it)) {
            pairs.extend(indices.iter().filter_map(|&index| self.build_pair(finding_index, index)));
        }
        self.assign_pairs(pairs);
    }

    fn assign_pairs(&mut self, mut pairs: Vec<Pair>) {
        pairs.sort_unstable();
        for pair in pairs {
            let candidate = &mut self.candidates[pair.candidate_index];
            if !candidate.is_paired && !self.pairs.contains_key(&pair.finding_index) {
                candidate.is_paired = true;
                self.pairs.insert(pair.finding_index, pair);
            }
        }
    }

    fn build_pair(&self, finding_index: usize, candidate_index: usize) -> Option<Pair> {
        let (finding, candidate) =
            (&self.findings[finding_index], &self.candidates[candidate_index]);
        let (entry, workspace) = (&candidate.record.entry, self.workspace);
        let file = &workspace.get_file(finding.primary.location.file).path;
        let is_same_fingerprint = entry.fingerprint == self.fingerprints[finding_index];
        let function = entry.function.as_deref();
        let is_same_function =
            is_same_fingerprint || function == finding.find_function_name(workspace);
        let relocation = match (*file == candidate.file, is_same_function, candidate.origin) {
            (true, true, _) => Relocation::None,
            (_, _, Origin::Present) | (false, false, Origin::FunctionRemoved) => return None,
            (true, false, _) => Relocation::Renamed,
            (false, true, _) => Relocation::Moved,
            (false, false, Origin::FileRemoved) => Relocation::MovedAndRenamed,
        };
        // Every unreadable file has the same fingerprint, so only its name identifies it.
        if finding.lint == Lint::UncheckedCode && file.file_name() != candidate.file.file_name() {
            return None;
        }
        let is_same_lint = is_same_fingerprint || entry.lint == finding.lint.name();
        // A change to a lint that is off by default is a fix, unless the analysis did not finish.
        if !is_same_lint && finding.is_allowed_by_default() && finding.lint != Lint::UnjudgedLoop {
            return None;
        }
        let is_same_code = is_same_fingerprint
            || entry.fingerprint == finding.compute_fingerprint(workspace, &entry.lint, function);
        let severity = Severity::of(finding);
        is_same_code.then_some(Pair {
            is_changed: !is_same_lint || entry.level.is_some_and(|level| level < severity),
            relocation,
            is_allowed: finding.level == Level::Allow,
            severity: Reverse(severity),
            finding_index,
            candidate_index,
        })
    }
}

/// The files that a run has read and checked.
struct Coverage<'a> {
    workspace: &'a Workspace,
    loaded: FxHashMap<&'a Path, &'a SourceFile>,
    checked: FxHashSet<&'a Path>,
    incomplete: FxHashSet<&'a Path>,
}

impl<'a> Coverage<'a> {
    fn new(workspace: &'a Workspace, findings: &[Finding]) -> Self {
        let get_path = |file| workspace.get_file(file).path.as_path();
        let unchecked = findings.iter().filter(|finding| finding.lint == Lint::UncheckedCode);
        Self {
            workspace,
            loaded: workspace.files.iter().map(|file| (file.path.as_path(), &**file)).collect(),
            checked: workspace.list_checked_files().into_iter().map(get_path).collect(),
            incomplete: unchecked.map(|finding| get_path(finding.primary.location.file)).collect(),
        }
    }

    fn find_origin(&self, file: &Path, entry: &Entry) -> Origin {
        match (self.loaded.get(file), &entry.function) {
            (None, _) if !file.exists() => Origin::FileRemoved,
            (Some(source), Some(name))
                if source.get_error().is_none()
                    && source
                        .syntax
                        .as_ref()
                        .is_none_or(|syntax| !syntax.defines_function(name)) =>
            {
                Origin::FunctionRemoved
            }
            _ => Origin::Present,
        }
    }

    /// Whether the run would have reported the finding of `entry`, if it still existed.
    fn is_checked(&self, file: &Path, entry: &Entry) -> bool {
        let is_skipped =
            Language::from_path(file).is_some() && !self.checked.contains(file) && file.exists();
        self.workspace.is_path_selected(file)
            && !is_skipped
            && !self.incomplete.contains(file)
            && (self.workspace.all_targets || !entry.all_targets)
    }
}
