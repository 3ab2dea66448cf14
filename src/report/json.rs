//! Renders a finding as one line in rustc's JSON diagnostic format.

use serde_json::{Value, json};

use super::sanitize::is_control_or_bidi;
use super::{View, escape_workflow_commands, get_severity, human};
use crate::lints::{Applicability, Edit, Finding, Fix, Label, SubDiagnostic};
use crate::source::Location;

pub fn render(view: View, finding: &Finding) -> String {
    let build_labelled_span = |(index, label): (usize, &Label)| {
        let mut span = build_span(view, label.location);
        span["is_primary"] = (index == 0).into();
        span["label"] = Some(label.text.as_str()).filter(|text| !text.is_empty()).into();
        span
    };
    let build_child = |SubDiagnostic { kind, text, fix }| {
        json!({
            "message": text,
            "code": null,
            "level": kind,
            "spans": fix.map(|fix| build_suggestions(view, fix)).unwrap_or_default(),
            "children": [],
            "rendered": null,
        })
    };
    format_line(&json!({
        "$message_type": "diagnostic",
        "message": finding.message,
        "code": { "code": finding.lint.get_code(), "explanation": null },
        "level": get_severity(finding.level),
        "spans": finding.iter_labels().enumerate().map(build_labelled_span).collect::<Value>(),
        "children": finding.iter_sub_diagnostics().map(build_child).collect::<Value>(),
        "rendered": escape_workflow_commands(&human::render(view, finding, anstream::ColorChoice::Never)),
    }))
}

fn build_suggestions(view: View, fix: &Fix) -> Vec<Value> {
    let applicability = match fix.applicability {
        Applicability::Safe => "MachineApplicable",
        Applicability::Unsafe => "MaybeIncorrect",
    };
    let build_suggestion = |edit: &Edit| {
        let mut span = build_span(view, edit.location);
        span["suggested_replacement"] = edit.encode_text(view.workspace).into();
        span["suggestion_applicability"] = applicability.into();
        span
    };
    fix.edits.iter().map(build_suggestion).collect()
}

/// Serializes `value` as one line, with control characters and workflow commands escaped.
pub(super) fn format_line(value: &Value) -> String {
    let mut line = String::new();
    for character in value.to_string().replace("##[", "##\\u005b").chars() {
        match is_control_or_bidi(character) {
            true => line += &format!("\\u{:04x}", u32::from(character)),
            false => line.push(character),
        }
    }
    line + "\n"
}

fn build_span(view: View, location: Location) -> Value {
    let (file, span) = (view.workspace.get_file(location.file), location.span);
    let (start, end) = view.get_range(location);
    let build_line = |line| {
        let text = file.get_line(line);
        let from = if line == start.line { start.column } else { 1 };
        let to = if line == end.line { end.column } else { text.chars().count() as u32 + 1 };
        json!({ "text": text, "highlight_start": from, "highlight_end": to })
    };
    // As in rustc, `text` is empty if the source is not shown.
    let lines = Some(start.line..=end.line)
        .filter(|lines| lines.clone().all(|it| file.get_line(it).len() <= human::MAX_LINE_BYTES));
    json!({
        "file_name": view.get_path(location.file),
        "byte_start": span.start,
        "byte_end": span.end,
        "line_start": start.line,
        "line_end": end.line,
        "column_start": start.column,
        "column_end": end.column,
        "is_primary": true,
        "text": lines.into_iter().flatten().map(build_line).collect::<Vec<_>>(),
        "label": null,
        "suggested_replacement": null,
        "suggestion_applicability": null,
        "expansion": null,
    })
}
