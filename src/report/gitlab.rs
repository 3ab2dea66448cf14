//! GitLab's code quality report.

use serde_json::json;

use super::{View, compute_fingerprints, json};
use crate::lints::{Finding, Level};

pub fn render(view: View, findings: &[Finding]) -> String {
    let build_issue = |(finding, fingerprint): (&Finding, String)| {
        let (start, end) = view.get_range(finding.primary.location);
        json!({
            "description": finding.message,
            "check_name": finding.lint.get_code(),
            "fingerprint": fingerprint,
            "severity": if finding.level == Level::Deny { "major" } else { "minor" },
            "location": {
                "path": view.resolve_repository_path(finding.primary.location.file),
                "lines": { "begin": start.line, "end": end.line },
            },
        })
    };
    let fingerprints = compute_fingerprints(view, findings);
    json::format_line(&findings.iter().zip(fingerprints).map(build_issue).collect())
}
