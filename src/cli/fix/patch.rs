//! Unified diffs that `git apply` accepts and that are safe to print in a terminal or a CI log.

use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, capture_diff_slices, group_diff_ops};

use crate::report::{escape_workflow_commands, sanitize_text};

const CONTEXT_LINE_COUNT: usize = 3;

pub fn render_diff(file_name: &str, before: &str, after: &str) -> String {
    let file_name = file_name.replace(std::path::MAIN_SEPARATOR, "/");
    // `patch` reads a name that contains a space only if a tab terminates it.
    let terminator = if file_name.contains(' ') { "\t" } else { "" };
    let mut diff = format!("--- a/{file_name}{terminator}\n+++ b/{file_name}{terminator}\n");

    let [old_lines, new_lines] = [before, after].map(|it| Vec::from_iter(it.split_inclusive('\n')));
    let (old_keys, new_keys) = (build_keys(&old_lines, '-'), build_keys(&new_lines, '+'));
    let operations = capture_diff_slices(Algorithm::Myers, &old_keys, &new_keys);
    for hunk in group_diff_ops(operations, CONTEXT_LINE_COUNT) {
        if hunk.iter().all(|it| old_lines[it.old_range()] == new_lines[it.new_range()]) {
            continue;
        }
        diff += &format!("{}\n", UnifiedHunkHeader::new(&hunk));
        for change in hunk.iter().flat_map(|it| it.iter_changes(&old_lines, &new_lines)) {
            diff += &format!("{}{}", change.tag(), change.value());
            if !diff.ends_with('\n') {
                diff += "\n\\ No newline at end of file\n";
            }
        }
    }
    diff
}

/// GitHub's runner executes a context line that starts with `::`. Such a line gets a different key
/// on each `side`, so that it is removed and added again, behind a `-` and a `+`.
fn build_keys<'a>(lines: &[&'a str], side: char) -> Vec<(&'a str, Option<char>)> {
    lines.iter().map(|&line| (line, line.trim_start().starts_with("::").then_some(side))).collect()
}

/// Replaces control characters and CI commands, and preserves tabs and line endings.
pub fn sanitize_patch(patch: &str) -> String {
    let sanitize_line = |line: &str| {
        let text = line.trim_end_matches('\n');
        let text = text.strip_suffix('\r').unwrap_or(text);
        let parts: Vec<_> = text.split('\t').map(sanitize_text).collect();
        escape_workflow_commands(&parts.join("\t")) + &line[text.len()..]
    };
    patch.split_inclusive('\n').map(sanitize_line).collect()
}
