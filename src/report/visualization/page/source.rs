//! Renders numbered source lines with their labels as HTML.

use std::collections::BTreeMap;
use std::fmt::Write;

use unicode_width::UnicodeWidthStr;

use crate::facts::{CallSite, LoopCarriedValue};
use crate::lints::Label;
use crate::report::View;
use crate::report::visualization::html::{escape_html, render_message};
use crate::report::visualization::label::abbreviate_text;
use crate::source::Location;

/// The number of lines shown before and after a labelled line.
const CONTEXT_LINES: u32 = 2;
/// A longer line is assumed to be generated, and is truncated.
const MAX_CHARACTERS: usize = 240;
/// The maximum number of labelled operations, and of labelled truncations.
const MAX_CALL_SITES: usize = 8;

/// Returns labels for the loop header, the declaration, the operations and the truncations of a
/// value.
pub fn list_labels(value: &LoopCarriedValue) -> Vec<Label> {
    let operations = value.operations.iter().map(|operation| &operation.call_site);
    let call_sites =
        operations.take(MAX_CALL_SITES).chain(value.truncations.iter().take(MAX_CALL_SITES));
    let locations = call_sites
        .flat_map(|call_site: &CallSite| [call_site.location, call_site.get_innermost_location()]);
    let all = std::iter::once(value.header).chain(value.declaration).chain(locations);
    all.map(|location| Label { location, text: String::new() }).collect()
}

/// The labels on each line, with their indices among all labels.
type LabelsByLine<'a> = BTreeMap<u32, Vec<(usize, &'a Label)>>;

/// Renders one excerpt per file or notebook cell, in the order of `labels`. The first label is styled as primary.
pub fn render_excerpts<'a>(view: View, labels: impl Iterator<Item = &'a Label>) -> String {
    let mut files: Vec<(Location, LabelsByLine)> = Vec::new();
    let get_key = |location: Location| (location.file, view.locate_code(location).cell_number);
    for (label_index, label) in labels.enumerate() {
        let existing =
            files.iter().position(|(first, _)| get_key(*first) == get_key(label.location));
        let index = existing.unwrap_or_else(|| {
            files.push((label.location, BTreeMap::new()));
            files.len() - 1
        });
        let line = view.locate_code(label.location).get_start().line;
        files[index].1.entry(line).or_default().push((label_index, label));
    }
    files.iter().map(|(first, labels_by_line)| render_file(view, *first, labels_by_line)).collect()
}

fn render_file(view: View, first: Location, labels_by_line: &LabelsByLine) -> String {
    let file = view.locate_code(first).file;
    let last_line = file.get_position(file.text.trim_end().len() as u32).line;
    // Configuration files get no context lines: the adjacent setting may be a password.
    let context =
        if view.workspace.get_file(first.file).syntax.is_some() { CONTEXT_LINES } else { 0 };
    let get_context_range = |&line: &u32| {
        line.saturating_sub(context).max(1)..=(line + context).min(last_line).max(line)
    };
    let get_prefix = |line, length: usize| {
        let characters = file.get_line(line).chars().take(length.min(MAX_CHARACTERS));
        characters.collect::<String>().replace('\t', "    ")
    };
    let lines: BTreeMap<_, _> = labels_by_line
        .keys()
        .flat_map(get_context_range)
        .map(|line| (line, get_prefix(line, MAX_CHARACTERS)))
        .collect();
    let get_indent = |code: &str| code.find(|character| character != ' ');
    let margin = lines.values().filter_map(|code| get_indent(code)).min().unwrap_or(0);

    let mut html = format!(
        "<div class=\"source\"><div class=\"file\">{}</div><div class=\"lines\">",
        escape_html(&view.get_code_path(first))
    );
    for (index, (&line, code)) in lines.iter().enumerate() {
        let code = code.get(margin..).unwrap_or_default();
        let gap = if index > 0 && !lines.contains_key(&(line - 1)) { " gap" } else { "" };
        let highlight = if labels_by_line.contains_key(&line) { " highlighted" } else { "" };
        _ = write!(html, "<div class=\"line{gap}{highlight}\" data-line=\"{line}\">");
        html += &(escape_html(code) + "</div>");
        let labels = labels_by_line.get(&line).into_iter().flatten();
        for (label_index, label) in labels.filter(|(_, label)| !label.text.is_empty()) {
            let primary = if *label_index == 0 { " primary" } else { "" };
            let code = view.locate_code(label.location);
            let [start, end] = [code.span.start, code.span.end]
                .map(|it| get_prefix(line, file.get_position(it).column as usize - 1).width());
            let (column, carets) =
                (start.saturating_sub(margin), "^".repeat(end.saturating_sub(start).max(1)));
            let text = render_message(&abbreviate_text(&label.text, MAX_CHARACTERS));
            _ = write!(
                html,
                "<div class=\"line label{primary}\" style=\"--column:{column}ch\">{carets} {text}</div>"
            );
        }
    }
    html + "</div></div>"
}
