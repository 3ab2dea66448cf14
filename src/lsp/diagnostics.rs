//! Converts a finding to a diagnostic.

use gen_lsp_types::{
    Code, CodeDescription, Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity,
    DiagnosticTag, Message,
};

use super::context::Context;
use super::lint_docs;
use crate::lints::{Finding, Label, Level, Lint};

pub fn build_diagnostic(context: &Context, finding: &Finding) -> Diagnostic {
    let convert_label = |label: &Label| DiagnosticRelatedInformation {
        location: context.to_lsp_location(label.location),
        message: label.text.clone(),
    };
    Diagnostic {
        range: context.to_range(finding.primary.location),
        severity: Some(match finding.level {
            Level::Deny => DiagnosticSeverity::Error,
            _ => DiagnosticSeverity::Warning,
        }),
        code: Some(Code::String(finding.lint.get_code())),
        code_description: Some(CodeDescription { href: lint_docs::get_uri(finding.lint) }),
        source: Some("lineage".into()),
        message: Message::String(format_message(finding)),
        tags: (finding.lint == Lint::UnusedDirective).then(|| vec![DiagnosticTag::Unnecessary]),
        related_information: Some(finding.labels.iter().map(convert_label).collect()),
        data: None,
    }
}

/// The first line is self-contained, because some editors show only that line.
fn format_message(finding: &Finding) -> String {
    let summary =
        [&finding.message, &finding.primary.text].into_iter().filter(|text| !text.is_empty());
    let notes = finding.iter_sub_diagnostics().map(|note| note.to_string());
    summary.cloned().chain(notes).collect::<Vec<_>>().join("\n")
}
