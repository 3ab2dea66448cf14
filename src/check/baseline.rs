//! The baseline: a file of accepted findings, so that only new findings fail a run.

mod matching;

use std::collections::BTreeSet;
use std::io;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::lints::{Finding, Level};
use crate::source::{BASELINE_FILE_NAME, BaselineChoice, FileSystem, Request, Workspace};
pub(super) use matching::apply_baselines;

/// Version 1 differs only in that its entries have no `level`.
const VERSION: u64 = 2;

#[derive(Debug, thiserror::Error)]
#[error("cannot read the baseline `{}`: {message}", path.display())]
pub struct Error {
    path: PathBuf,
    message: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Severity {
    Warning,
    Error,
}

impl Severity {
    /// Ignores the levels that the user sets, so that one baseline serves runs with any flags.
    fn of(finding: &Finding) -> Self {
        if finding.get_default_level() == Level::Deny { Self::Error } else { Self::Warning }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Entry {
    /// Relative to the baseline's directory, with `/` as the separator.
    file: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    pub lint: String,
    /// `None` in an entry from version 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    level: Option<Severity>,
    fingerprint: String,
    /// Found with `--all-targets`, so a run without that flag cannot tell whether it is fixed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    all_targets: bool,
}

impl Entry {
    fn new(baseline_path: &Path, workspace: &Workspace, finding: &Finding) -> Self {
        let file = &workspace.get_file(finding.primary.location.file).path;
        let mut ancestors = baseline_path.ancestors().skip(1).enumerate();
        let (parent_count, suffix) = ancestors
            .find_map(|(index, ancestor)| Some((index, file.strip_prefix(ancestor).ok()?)))
            .unwrap_or((0, file));
        let components: Vec<_> = suffix.iter().map(|it| it.to_string_lossy()).collect();
        Self {
            file: "../".repeat(parent_count) + &components.join("/"),
            function: finding.find_function_name(workspace).map(String::from),
            lint: finding.lint.name().into(),
            level: Some(Severity::of(finding)),
            fingerprint: finding.get_fingerprint(workspace),
            all_targets: workspace.all_targets,
        }
    }

    pub fn resolve_file(&self, baseline_path: &Path) -> PathBuf {
        let mut path = baseline_path.with_file_name("");
        for component in Path::new(&self.file).components() {
            match component {
                Component::ParentDir => _ = path.pop(),
                component => path.push(component),
            }
        }
        path
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    version: u64,
    findings: Vec<Entry>,
}

/// What a run determined about an entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// The run did not check the entry's code, or its finding is allowed.
    Unverified,
    Matched,
    /// It has no `level` and matches an error, which may have been a warning when it was accepted.
    ErrorWithoutLevel,
    /// Its code now has another lint or a higher level, and that finding is reported.
    Changed,
    Fixed,
    Added,
}

pub struct Record {
    entry: Entry,
    status: Status,
}

pub struct Baseline {
    pub path: PathBuf,
    /// The file's contents when it was read, or `None` for a new baseline.
    pub original_text: Option<String>,
    pub records: Vec<Record>,
}

impl Baseline {
    pub fn new(path: PathBuf) -> Self {
        Self { path, original_text: None, records: Vec::new() }
    }

    fn read(path: PathBuf, file_system: &FileSystem) -> Result<Self, Error> {
        match file_system.read(&path).and_then(|text| Ok((parse_entries(&text)?, text))) {
            Ok((entries, text)) => {
                let to_record = |entry| Record { entry, status: Status::Unverified };
                let records = entries.into_iter().map(to_record).collect();
                Ok(Self { path, original_text: Some(text), records })
            }
            Err(error) => Err(Error { path, message: error.to_string() }),
        }
    }

    pub fn filter_entries(&self, status: Status) -> impl Iterator<Item = &Entry> {
        self.records.iter().filter(move |it| it.status == status).map(|it| &it.entry)
    }

    /// Records the errors that entries without a `level` match, and removes the changed entries,
    /// whose findings the caller adds again.
    pub fn accept_changes(&mut self) {
        self.records.retain(|record| record.status != Status::Changed);
        for record in self.records.iter_mut().filter(|it| it.status == Status::ErrorWithoutLevel) {
            record.entry.level = Some(Severity::Error);
        }
    }

    pub fn add_finding(&mut self, workspace: &Workspace, finding: &Finding) {
        let entry = Entry::new(&self.path, workspace, finding);
        self.records.push(Record { entry, status: Status::Added });
    }

    /// Serializes all but the fixed entries, sorted to keep diffs minimal.
    pub fn to_json(&self) -> String {
        let retained = self.records.iter().filter(|record| record.status != Status::Fixed);
        let mut findings: Vec<_> = retained.map(|record| record.entry.clone()).collect();
        findings.sort_unstable();
        let document = Document { version: VERSION, findings };
        serde_json::to_string_pretty(&document).expect("strings and numbers are valid JSON") + "\n"
    }
}

fn parse_entries(text: &str) -> io::Result<Vec<Entry>> {
    let json = text.trim_start_matches('\u{feff}');
    match serde_json::from_str::<serde_json::Value>(json)?["version"].as_u64() {
        None | Some(1..=VERSION) => Ok(serde_json::from_str::<Document>(json)?.findings),
        Some(version) => Err(io::Error::other(format!(
            "its format is version {version}, and this cargo-lineage reads versions 1 to {VERSION}"
        ))),
    }
}

/// Reads the baselines that apply to a run, starting with that of the workspace root.
pub(super) fn load(
    request: &Request,
    workspace: &Workspace,
    file_system: &FileSystem,
) -> Result<Vec<Baseline>, Error> {
    let paths = match &request.baseline {
        BaselineChoice::None => Vec::new(),
        BaselineChoice::File(path) => {
            let path = request.current_dir.join(path);
            vec![path.canonicalize().unwrap_or(path)]
        }
        BaselineChoice::Nearest => find_nearest(workspace, file_system),
    };
    paths.into_iter().map(|path| Baseline::read(path, file_system)).collect()
}

/// The first baseline above each path and package of the run, within its repository.
fn find_nearest(workspace: &Workspace, file_system: &FileSystem) -> Vec<PathBuf> {
    let packages =
        workspace.settings.keys().filter(|directory| workspace.is_path_selected(directory));
    let (mut visited, mut found) = (BTreeSet::new(), Vec::new());
    for start in [&workspace.root].into_iter().chain(&workspace.selection).chain(packages) {
        for directory in start.ancestors().take_while(|directory| visited.insert(*directory)) {
            let path = directory.join(BASELINE_FILE_NAME);
            if file_system.exists(&path) {
                found.push(path);
                break;
            } else if directory.join(".git").exists() {
                break;
            }
        }
    }
    found
}
