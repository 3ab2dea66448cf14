//! Renders a finding as a GitHub Actions workflow command, which annotates a pull request.

use super::{View, get_severity, sanitize_text};
use crate::lints::Finding;

pub fn render(view: View, finding: &Finding) -> String {
    let location = finding.primary.location;
    let (start, end) = view.get_range(location);
    // GitHub takes columns only for a span on one line.
    let columns = match start.line == end.line {
        true => format!(",col={},endColumn={}", start.column, end.column),
        false => String::new(),
    };
    let labels = finding.iter_labels().filter(|label| !label.text.is_empty());
    let label_lines = labels
        .map(|label| format!("{}: {}", view.format_saved_location(label.location), label.text));
    let lines: Vec<_> = [finding.message.clone()]
        .into_iter()
        .chain(label_lines)
        .chain(finding.iter_sub_diagnostics().map(|it| it.to_string()))
        .collect();
    format!(
        "::{} title={},file={},line={},endLine={}{columns}::{}\n",
        get_severity(finding.level),
        escape_property(&finding.lint.get_code()),
        escape_property(&view.resolve_repository_path(location.file)),
        start.line,
        end.line,
        escape_data(&lines.join("\n")),
    )
}

fn escape_data(text: &str) -> String {
    let lines: Vec<_> =
        text.split('\n').map(|line| sanitize_text(line).replace('%', "%25")).collect();
    lines.join("%0A").replace("##[", "#\u{fffd}[")
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}
