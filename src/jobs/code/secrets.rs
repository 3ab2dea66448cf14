//! Finds the code near a setting that may contain a secret.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::jobs::config::CodeJob;
use crate::source::{FileId, SourceFile, Span, Workspace};

/// No report shows more lines than this before or after a label.
const CONTEXT_LINES: u32 = 2;

/// Returns, per file, the strings and comments within [`CONTEXT_LINES`] of a setting of `jobs`.
pub fn find_sensitive_spans(
    workspace: &Workspace,
    jobs: &[CodeJob],
    find_strings_and_comments: fn(&SourceFile) -> Vec<Span>,
) -> FxHashMap<FileId, Vec<Span>> {
    let mut lines_by_file: FxHashMap<_, FxHashSet<_>> = FxHashMap::default();
    for location in jobs.iter().flat_map(|job| &job.settings).map(|setting| setting.location) {
        let (first, last) = get_line_range(workspace, location.file, location.span);
        let lines = first.saturating_sub(CONTEXT_LINES)..=last + CONTEXT_LINES;
        lines_by_file.entry(location.file).or_default().extend(lines);
    }
    let find_spans = |(file, lines): (FileId, FxHashSet<u32>)| {
        let source = workspace.get_file(file);
        let is_sensitive = |span: &Span| {
            let (first, last) = get_line_range(workspace, file, *span);
            // A directive stays visible for `unused-directive`.
            (first..=last).any(|line| lines.contains(&line))
                && !source.text[span.to_range()].trim_start().starts_with("lineage:")
        };
        let mut spans: Vec<_> =
            find_strings_and_comments(source).into_iter().filter(is_sensitive).collect();
        // The outputs and the metadata of a notebook can be on the same line as its code.
        if let Some(notebook) = source.get_notebook() {
            let mut start = 0;
            for cell in notebook.cells.iter().map(|cell| source.to_saved_span(cell.span)) {
                spans.push(Span { start: start.min(cell.start), end: cell.start });
                start = cell.end;
            }
            spans.push(Span::new(start as usize..source.text.len()));
        }
        (file, spans)
    };
    lines_by_file.into_iter().map(find_spans).collect()
}

fn get_line_range(workspace: &Workspace, file: FileId, span: Span) -> (u32, u32) {
    let get_line = |offset| workspace.get_file(file).get_position(offset).line;
    (get_line(span.start), get_line(span.end))
}
