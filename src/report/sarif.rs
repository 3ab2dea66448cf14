//! SARIF 2.1.0, with the properties that GitHub code scanning requires.

use std::iter;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use url::Url;

use super::{View, compute_fingerprints, get_severity, json};
use crate::lints::{Finding, Fix, Label, Level, Lint};
use crate::source::{FileId, Location};

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
/// GitHub's limit on the length of a rule description.
const MAX_DESCRIPTION_LENGTH: usize = 1024;

pub fn render(view: View, findings: &[Finding]) -> String {
    let mut line_hashes_by_file = FxHashMap::default();
    let mut results = Vec::new();
    for (finding, fingerprint) in findings.iter().zip(compute_fingerprints(view, findings)) {
        let location = finding.primary.location;
        let line_hashes = line_hashes_by_file
            .entry(location.file)
            .or_insert_with(|| compute_line_hashes(&view.workspace.get_file(location.file).text));
        let mut result = build_result(view, finding);
        result["partialFingerprints"] = json!({
            "lineage/v1": fingerprint,
            "primaryLocationLineHash": line_hashes[view.get_line(location) as usize - 1],
        });
        results.push(result);
    }
    let rules: Vec<_> = Lint::ALL.iter().copied().map(build_rule).collect();
    json::format_line(&json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": env!("CARGO_PKG_NAME"),
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules,
            } },
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    }))
}

/// Returns the `primaryLocationLineHash` of each line of `text`, which is the only fingerprint that
/// GitHub uses. It must equal what the `upload-sarif` action computes, or that action logs a
/// warning per result: a base-37 polynomial hash of the next 100 UTF-16 code units other than
/// spaces and tabs, followed by the number of lines so far that have this hash.
fn compute_line_hashes(text: &str) -> Vec<String> {
    const WINDOW_LENGTH: usize = 100;
    const END_OF_FILE: u16 = 0xffff;
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace([' ', '\t'], "");
    let code_units: Vec<_> = text.encode_utf16().chain([END_OF_FILE]).collect();
    let mut occurrences = FxHashMap::default();
    let hash_line = |start: usize| {
        let window = code_units[start..].iter().chain(iter::repeat(&0)).take(WINDOW_LENGTH);
        let hash =
            window.fold(0_u64, |hash, &unit| hash.wrapping_mul(37).wrapping_add(unit.into()));
        let count = occurrences.entry(hash).and_modify(|count| *count += 1).or_insert(1_usize);
        format!("{hash:x}:{count}")
    };
    let is_line_start = |&index: &usize| index == 0 || code_units[index - 1] == u16::from(b'\n');
    (0..code_units.len()).filter(is_line_start).map(hash_line).collect()
}

fn build_rule(lint: Lint) -> Value {
    let (summary, help) = (escape_braces(lint.summary()), escape_braces(&lint.get_documentation()));
    let is_prose = |text: &&str| !text.starts_with('#') && !text.starts_with("Default:");
    let first_paragraph = help.split("\n\n").find(is_prose);
    let description = first_paragraph.filter(|text| text.len() <= MAX_DESCRIPTION_LENGTH);
    let level = lint.default_level();
    json!({
        "id": lint.get_code(),
        "name": lint.name(),
        "shortDescription": { "text": summary },
        "fullDescription": { "text": description.unwrap_or(&summary).trim().replace('\n', " ") },
        "help": { "text": help, "markdown": help },
        "defaultConfiguration": { "enabled": level != Level::Allow, "level": get_severity(level) },
    })
}

fn build_result(view: View, finding: &Finding) -> Value {
    let notes = finding.iter_sub_diagnostics().map(|note| note.to_string());
    let lines: Vec<_> = iter::once(finding.message.clone()).chain(notes).collect();
    let mut result = json!({
        "ruleId": finding.lint.get_code(),
        "ruleIndex": Lint::ALL.iter().position(|&lint| lint == finding.lint),
        "level": get_severity(finding.level),
        "message": build_message(&lines.join("\n")),
        "locations": [build_location(view, &finding.primary)],
    });
    if !finding.labels.is_empty() {
        // The code flow ends at the primary location.
        let labels = finding.labels.iter().chain([&finding.primary]);
        let steps: Vec<_> =
            labels.map(|label| json!({ "location": build_location(view, label) })).collect();
        result["codeFlows"] = json!([{ "threadFlows": [{ "locations": steps }] }]);
    }
    if let Some(fix) = &finding.fix {
        result["fixes"] = json!([build_fix(view, fix)]);
    }
    result
}

/// Escapes `[text](target)`, which would be a link in a message.
fn build_message(text: &str) -> Value {
    json!({ "text": escape_braces(text).replace("](", "]\\(") })
}

/// In a message string, single braces delimit a placeholder (section 3.11.5).
fn escape_braces(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

fn build_location(view: View, label: &Label) -> Value {
    let mut location = json!({ "physicalLocation": {
        "artifactLocation": build_artifact_location(view, label.location.file),
        "region": build_region(view, label.location),
    } });
    if !label.text.is_empty() {
        location["message"] = build_message(&label.text);
    }
    location
}

fn build_fix(view: View, fix: &Fix) -> Value {
    let mut edits: Vec<_> = fix.edits.iter().collect();
    edits.sort_by_key(|edit| edit.location);
    let replacements = edits.iter().map(|edit| {
        let region = build_region(view, edit.location);
        json!({ "deletedRegion": region, "insertedContent": { "text": edit.encode_text(view.workspace) } })
    });
    json!({
        "description": build_message(&fix.message),
        "artifactChanges": [{
            "artifactLocation": build_artifact_location(view, fix.get_file()),
            "replacements": replacements.collect::<Value>(),
        }],
    })
}

/// The URI is relative for a file under `view.current_dir`, and absolute otherwise.
fn build_artifact_location(view: View, file: FileId) -> Value {
    let path = view.resolve_repository_path(file);
    let encode_segment = |segment: &str| {
        url::form_urlencoded::byte_serialize(segment.as_bytes())
            .collect::<String>()
            .replace('+', "%20")
    };
    let encode_relative = |()| path.split('/').map(encode_segment).collect::<Vec<_>>().join("/");
    json!({ "uri": Url::from_file_path(&path).map_or_else(encode_relative, String::from) })
}

fn build_region(view: View, location: Location) -> Value {
    let (start, end) = view.get_range(location);
    json!({
        "startLine": start.line,
        "startColumn": start.column,
        "endLine": end.line,
        "endColumn": end.column,
    })
}
