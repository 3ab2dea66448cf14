//! Prints a finding for a terminal: a rustc-style header and notes around miette's source excerpts.

use std::fmt::Write;

use anstream::ColorChoice;
use anstyle::{AnsiColor, Style};
use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, MietteError,
    MietteSpanContents, SourceCode, SourceSpan, SpanContents,
};

use super::sanitize::is_control_or_bidi;
use super::{View, get_severity, sanitize_text};
use crate::lints::{Finding, Label, Level, SubDiagnostic};
use crate::source::{CodeSpan, Location, Position, Span};

const WRAP_WIDTH: usize = 100;
/// Labels that are at most this many lines apart share an excerpt.
const MAX_LABEL_DISTANCE: u32 = 3;
/// A longer line is assumed to be generated, and is not shown.
pub(super) const MAX_LINE_BYTES: usize = 1000;

pub fn render(view: View, finding: &Finding, color: ColorChoice) -> String {
    let accent = if finding.level == Level::Deny { AnsiColor::Red } else { AnsiColor::Yellow };
    let (accent, bold, theme) = match color {
        ColorChoice::Never => (Style::new(), Style::new(), GraphicalTheme::unicode_nocolor()),
        _ => (accent.on_default().bold(), Style::new().bold(), GraphicalTheme::unicode()),
    };
    let mut output = format!(
        "{accent}{}[{}]{accent:#}{bold}: {}{bold:#}\n",
        get_severity(finding.level),
        finding.lint.get_code(),
        sanitize_text(&finding.message)
    );
    let handler = GraphicalReportHandler::new_themed(theme).with_context_lines(1);
    for labels in group_labels(view, finding) {
        output += &render_labels(view, &labels, &handler);
    }
    let wrap_options = textwrap::Options::new(WRAP_WIDTH)
        .initial_indent("        ")
        .subsequent_indent("        ")
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    for SubDiagnostic { kind, text, .. } in finding.iter_sub_diagnostics() {
        let lines: Vec<_> = text.lines().map(sanitize_text).collect();
        let wrapped = textwrap::fill(&lines.join("\n"), &wrap_options);
        _ = writeln!(output, "  {bold}{kind}{bold:#}: {}", wrapped.trim_start());
    }
    output
}

/// Groups the labels on nearby lines. The groups, and the labels in each, keep the order of
/// `finding`, so the primary label comes first.
fn group_labels(view: View, finding: &Finding) -> Vec<Vec<Label>> {
    let get_line = |label: &Label| view.locate_code(label.location).get_start().line;
    let get_cell = |label: &Label| view.locate_code(label.location).cell_number;
    let mut labels: Vec<_> = list_excerpt_labels(view, finding).into_iter().enumerate().collect();
    labels.sort_by_key(|(_, label)| label.location);
    let is_near = |(_, left): &(usize, Label), (_, right): &(usize, Label)| {
        left.location.file == right.location.file
            && get_cell(left) == get_cell(right)
            && get_line(right) - get_line(left) <= MAX_LABEL_DISTANCE
    };
    let mut groups: Vec<_> = labels.chunk_by(is_near).map(<[_]>::to_vec).collect();
    groups.iter_mut().for_each(|group| group.sort_by_key(|(index, _)| *index));
    groups.sort_by_key(|group| group[0].0);
    groups.into_iter().map(|group| group.into_iter().map(|(_, label)| label).collect()).collect()
}

/// The labels of `finding`, each on one line. In a chain of calls on several lines, the primary
/// label is on the call that adds the level.
pub(super) fn list_excerpt_labels(view: View, finding: &Finding) -> Vec<Label> {
    let mut labels: Vec<_> = finding.iter_labels().cloned().collect();
    let is_multiline = view.workspace.get_text(finding.primary.location).contains('\n');
    if let Some(focus) = finding.focus.filter(|_| is_multiline) {
        labels[0].location = focus;
    }
    labels.iter().map(|label| narrow_to_one_line(view, label)).collect()
}

/// Narrows `label` to its first line that has an opening bracket. miette draws multi-line labels
/// across the other labels, which is unreadable.
fn narrow_to_one_line(view: View, label: &Label) -> Label {
    let text = view.workspace.get_text(label.location);
    let bracket = text.find(['(', '{', '[']).unwrap_or(0);
    let rest = text[text[..bracket].rfind('\n').map_or(0, |newline| newline + 1)..].trim_start();
    let file = view.workspace.get_file(label.location.file);
    let start = file.to_code_span(label.location.span).end as usize - rest.len();
    let span =
        file.to_saved_span(Span::new(start..start + rest.lines().next().unwrap_or_default().len()));
    Label { location: Location { span, ..label.location }, text: label.text.clone() }
}

/// Draws `labels`, which are in one file or cell, under a header with the position of the first.
fn render_labels(view: View, labels: &[Label], handler: &GraphicalReportHandler) -> String {
    let code: Vec<_> = labels.iter().map(|label| view.locate_code(label.location)).collect();
    let name = sanitize_text(&view.get_code_path(labels[0].location)).into();
    let Some(excerpt) = Excerpt::new(&code, name) else {
        let format_label = |it: &Label| {
            format!("  at {} {}", view.format_location(it.location), sanitize_text(&it.text))
        };
        return labels.iter().map(|it| format_label(it).trim_end().to_owned() + "\n").collect();
    };
    let spans = labels.iter().enumerate().map(|(index, label)| {
        let text = Some(sanitize_text(&label.text).into_owned()).filter(|text| !text.is_empty());
        let span =
            excerpt.to_offset(code[index].get_start())..excerpt.to_offset(code[index].get_end());
        match index {
            0 => LabeledSpan::new_primary_with_span(text, span),
            _ => LabeledSpan::new_with_span(text, span),
        }
    });
    let diagnostic = MietteDiagnostic::new("").with_labels(spans);
    let report = miette::Report::new(diagnostic).with_source_code(excerpt);
    let mut output = String::new();
    _ = handler.render_report(&mut output, &*report);
    // The first line is for the message, which `render` has already printed.
    output.lines().skip(1).map(|line| line.trim_end().to_owned() + "\n").collect()
}

/// The lines around a group of labels, with control characters replaced. miette scans only these
/// lines, not the whole file.
struct Excerpt {
    file_name: String,
    text: String,
    /// The 1-based line number at which `text` starts.
    first_line: u32,
}

impl Excerpt {
    /// Returns `None` if a line is too long, or if all the lines are blank or redacted.
    fn new(code: &[CodeSpan], file_name: String) -> Option<Self> {
        let (file, lines) = (code.first()?.file, code.iter().map(|it| it.get_start().line));
        let first_line = lines.clone().min()?.saturating_sub(1).max(1);
        let mut text = String::new();
        for number in first_line..=lines.max()? + 1 {
            let line = Some(file.get_line(number)).filter(|line| line.len() <= MAX_LINE_BYTES)?;
            text += &line.replace(|it| it != '\t' && is_control_or_bidi(it), "?");
            let has_next_line = file.get_line_index().line(number).is_some();
            text.extend(has_next_line.then_some('\n'));
        }
        let has_content = text.contains(|it: char| it != '*' && !it.is_whitespace());
        has_content.then_some(Self { file_name, text, first_line })
    }

    /// Converts a `position` in the file to a byte offset in `text`.
    fn to_offset(&self, position: Position) -> usize {
        let mut lines = self.text.split_inclusive('\n');
        let line_index = (position.line - self.first_line) as usize;
        let line_start: usize = lines.by_ref().take(line_index).map(str::len).sum();
        let line = lines.next().unwrap_or_default().trim_end_matches('\n');
        let prefix = line.chars().take(position.column as usize - 1);
        line_start + prefix.map(char::len_utf8).sum::<usize>()
    }
}

impl SourceCode for Excerpt {
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        lines_before: usize,
        lines_after: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let contents = self.text.read_span(span, lines_before, lines_after)?;
        // miette counts columns in bytes, and the other formats count characters.
        let prefix = self.text[..span.offset()].rsplit('\n').next().unwrap_or_default();
        let column = if lines_before == 0 { prefix.chars().count() } else { contents.column() };
        Ok(Box::new(MietteSpanContents::new_named(
            self.file_name.clone(),
            contents.data(),
            *contents.span(),
            contents.line() + self.first_line as usize - 1,
            column,
            contents.line_count(),
        )))
    }
}
