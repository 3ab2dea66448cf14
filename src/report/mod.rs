//! Renders findings and verdicts, with one module per output format. It has no analysis logic.

pub mod gaps;
pub mod github;
pub mod gitlab;
pub mod human;
pub mod json;
pub mod loops;
pub mod memory;
mod sanitize;
pub mod sarif;
pub mod short;
pub mod summary;
pub mod visualization;

use std::borrow::Cow;
use std::path::Path;

use rustc_hash::FxHashMap;
pub use sanitize::{escape_workflow_commands, sanitize_text};

use crate::lints::{Finding, Level, compute_digest};
use crate::source::{CodeSpan, FileId, Location, Position, Workspace};

/// Formats the paths and locations of `workspace` relative to `current_dir`.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub workspace: &'a Workspace,
    pub current_dir: &'a Path,
}

impl<'a> View<'a> {
    /// Returns the unsanitized path of `file`, which is relative if it is under `current_dir`.
    fn get_path(self, file: FileId) -> Cow<'a, str> {
        let path = &self.workspace.get_file(file).path;
        path.strip_prefix(self.current_dir).unwrap_or(path).to_string_lossy()
    }

    /// Returns the path of `file` for a code hosting service, which cannot annotate a symlink.
    /// Symlinks are resolved, unless their target is outside `current_dir`.
    fn resolve_repository_path(self, file: FileId) -> String {
        let target = self.workspace.get_file(file).path.canonicalize().unwrap_or_default();
        match target.strip_prefix(self.current_dir) {
            Ok(relative_target) => normalize_separators(&relative_target.to_string_lossy()),
            Err(_) => normalize_separators(&self.get_path(file)),
        }
    }

    /// Returns `path` sanitized, and relative if it is under `current_dir`.
    pub fn format_path(self, path: &Path) -> String {
        sanitize_text(&path.strip_prefix(self.current_dir).unwrap_or(path).to_string_lossy()).into()
    }

    /// Returns the start and the exclusive end of `location`.
    fn get_range(self, location: Location) -> (Position, Position) {
        let file = self.workspace.get_file(location.file);
        (file.get_position(location.span.start), file.get_position(location.span.end))
    }

    fn get_line(self, location: Location) -> u32 {
        self.get_range(location).0.line
    }

    fn locate_code(self, location: Location) -> CodeSpan<'a> {
        self.workspace.get_file(location.file).locate_code(location.span)
    }

    /// Returns the unsanitized path of the file and, in a notebook, the cell: `path:cell 3`.
    fn get_code_path(self, location: Location) -> String {
        format!("{}{}", self.get_path(location.file), self.locate_code(location).format_cell())
    }

    /// Returns `path:line:column` or, in a notebook, `path:cell 3:line:column`, sanitized.
    pub fn format_location(self, location: Location) -> String {
        let Position { line, column } = self.locate_code(location).get_start();
        format!("{}:{line}:{column}", sanitize_text(&self.get_code_path(location)))
    }

    /// Returns `path:line:column` in the saved file, sanitized.
    pub fn format_saved_location(self, location: Location) -> String {
        let Position { line, column } = self.get_range(location).0;
        format!("{}:{line}:{column}", sanitize_text(&self.get_path(location.file)))
    }
}

/// The command as the user types it. The Python package installs it as `lineage`, without Cargo.
pub fn get_command_name() -> &'static str {
    let program = std::env::args_os().next().unwrap_or_default();
    if Path::new(&program).ends_with("lineage") { "lineage" } else { "cargo lineage" }
}

fn normalize_separators(path: &str) -> String {
    path.replace(std::path::MAIN_SEPARATOR, "/")
}

fn get_severity(level: Level) -> &'static str {
    if level == Level::Deny { "error" } else { "warning" }
}

/// Returns a unique id for each finding, which is stable when its code moves within its file.
fn compute_fingerprints(view: View, findings: &[Finding]) -> Vec<String> {
    let mut occurrences = FxHashMap::default();
    let compute_fingerprint = |finding: &Finding| {
        let (file, hash) = (finding.primary.location.file, finding.get_fingerprint(view.workspace));
        let entry = occurrences.entry((file, hash.clone()));
        let index = entry.and_modify(|index| *index += 1).or_insert(0_usize);
        compute_digest([&*normalize_separators(&view.get_path(file)), &hash, &index.to_string()])
    };
    findings.iter().map(compute_fingerprint).collect()
}

/// Formats `count` with the singular or plural of `noun`: "1 file", "2 files".
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
