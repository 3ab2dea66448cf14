//! Quick fixes: a finding's suggested fix, and the `at-most` and `allow` directives.

use gen_lsp_types::{
    self as lsp, CodeAction, CodeActionKind, DocumentChange,
    OptionalVersionedTextDocumentIdentifier, TextDocumentEdit, TextDocumentIdentifier, TextEdit,
    WorkspaceEdit,
};

use super::context::{Context, intersects};
use super::diagnostics::build_diagnostic;
use crate::check::{self, edits::apply_edits};
use crate::lints::{Applicability, Edit, Finding, Lint, find_safe_bound};
use crate::source::{Location, SourceFile, Span};

struct QuickFix {
    title: String,
    /// Not empty, and all in one file.
    edits: Vec<Edit>,
    /// Editors apply a preferred fix without showing the alternatives.
    is_preferred: bool,
}

/// Returns the actions of each finding whose primary span or loop header is on a selected line.
pub fn list_actions(context: &Context, selection: Location) -> Vec<CodeAction> {
    let lines = context.extend_to_lines(selection);
    let is_selected = |location| intersects(location, lines);
    let mut actions = Vec::new();
    for finding in &context.outcome.findings {
        let loop_header = finding.carried.as_ref().map(|carried| carried.header);
        if is_selected(finding.primary.location) || loop_header.is_some_and(is_selected) {
            let fixes = [
                build_suggested_fix(finding),
                build_bound_fix(context, finding),
                build_allow_fix(context, finding),
            ];
            actions
                .extend(fixes.into_iter().flatten().map(|fix| build_action(context, finding, fix)));
        }
    }
    actions
}

fn build_suggested_fix(finding: &Finding) -> Option<QuickFix> {
    let fix = finding.fix.as_ref()?;
    let mut title = fix.message.clone();
    if let Some(initial) = title.get_mut(..1) {
        initial.make_ascii_uppercase();
    }
    let is_preferred = fix.applicability == Applicability::Safe;
    Some(QuickFix { title, edits: fix.edits.clone(), is_preferred })
}

/// The bound is a placeholder that resolves `finding`; the user replaces it with the actual one.
fn build_bound_fix(context: &Context, finding: &Finding) -> Option<QuickFix> {
    let bound = find_safe_bound(finding, &context.outcome.loops)?;
    let loop_header = finding.carried.as_ref()?.header;
    let edit = insert_directive(context, loop_header, &format!("at-most {bound}"))?;
    let title = format!("State a bound: at most {bound} iterations");
    Some(QuickFix { title, edits: vec![edit], is_preferred: false })
}

fn build_allow_fix(context: &Context, finding: &Finding) -> Option<QuickFix> {
    if finding.lint == Lint::UnusedDirective {
        return None;
    }
    let name = finding.lint.name();
    let directive = format!("allow({name})");
    let mut targets = std::iter::once(&finding.primary.location).chain(&finding.anchors);
    let edit = targets.find_map(|&target| insert_directive(context, target, &directive))?;
    Some(QuickFix { title: format!("Allow `{name}` here"), edits: vec![edit], is_preferred: false })
}

/// Returns the edit that inserts `directive` on a new line above `target`, or `None` if it would
/// not apply to `target` there, for example because that line starts inside a string literal.
fn insert_directive(context: &Context, target: Location, directive: &str) -> Option<Edit> {
    let source = context.get_file(target.file);
    source.syntax.as_ref()?;
    let line = context.extend_to_lines(target).span;
    let line_start = source.to_code_span(line).start;
    let (before, after) = source.get_code().split_at(line_start as usize);
    // A comment would end a statement that a backslash continues.
    if before.ends_with("\\\n") || before.ends_with("\\\r\n") {
        return None;
    }
    let indent = &after[..after.len() - after.trim_start_matches([' ', '\t']).len()];
    let line_ending = if source.get_code().contains("\r\n") { "\r\n" } else { "\n" };
    let prefix = source.get_language().get_comment_prefix();
    let text = format!("{indent}{prefix} lineage: {directive}{line_ending}");

    let (shift, Span { start, end }) = (text.len() as u32, source.to_code_span(target.span));
    let edit =
        Edit { location: Location { span: Span { end: line.start, ..line }, ..target }, text };
    let edited =
        SourceFile::parse(source.path.clone(), apply_edits(source, [&edit]), check::PARSER);
    let comment_start = line_start + indent.len() as u32;
    let mut directives = edited.list_directives().iter();
    let parsed = directives.find(|it| edited.to_code_span(it.comment).start == comment_start)?;
    let shifted_target = Span { start: start + shift, end: end + shift };
    edited.to_code_span(parsed.target).contains(shifted_target).then_some(edit)
}

fn build_action(context: &Context, finding: &Finding, fix: QuickFix) -> CodeAction {
    CodeAction {
        title: fix.title,
        kind: Some(CodeActionKind::QuickFix),
        diagnostics: Some(vec![build_diagnostic(context, finding)]),
        is_preferred: Some(fix.is_preferred),
        edit: Some(build_workspace_edit(context, fix.edits)),
        ..CodeAction::default()
    }
}

/// Includes the document versions if the client supports it, so that it can reject a stale edit.
fn build_workspace_edit(context: &Context, mut edits: Vec<Edit>) -> WorkspaceEdit {
    let convert_edit = |edit: &Edit| {
        let is_in_cell = context.locate(edit.location).0.cell_number.is_some();
        let new_text = if is_in_cell {
            edit.text.clone()
        } else {
            edit.encode_text(&context.outcome.workspace)
        };
        TextEdit { range: context.to_range(edit.location), new_text }
    };
    let get_cell = |edit: &Edit| context.locate(edit.location).0.cell_number;
    edits.sort_by_key(get_cell);
    let by_document = edits.chunk_by(|a, b| get_cell(a) == get_cell(b));
    if !context.client.supports_versioned_edits {
        let build_entry = |edits: &[Edit]| {
            (context.get_uri(edits[0].location), edits.iter().map(convert_edit).collect())
        };
        return WorkspaceEdit {
            changes: Some(by_document.map(build_entry).collect()),
            ..WorkspaceEdit::default()
        };
    }
    let build_change = |edits: &[Edit]| {
        let uri = context.get_uri(edits[0].location);
        DocumentChange::TextDocumentEdit(TextDocumentEdit {
            text_document: OptionalVersionedTextDocumentIdentifier {
                version: context.get_version(edits[0].location),
                text_document_identifier: TextDocumentIdentifier { uri },
            },
            edits: edits.iter().map(convert_edit).map(lsp::Edit::TextEdit).collect(),
        })
    };
    WorkspaceEdit {
        document_changes: Some(by_document.map(build_change).collect()),
        ..WorkspaceEdit::default()
    }
}
