//! Stores the latest diagnostics and hints, and sends their changes to the client.
//!
//! The diagnostics of a URI are pushed unless the client has pulled them since it opened that URI.
//! So a client never shows them twice, and does not lose them by opening a file in the background.

use std::collections::BTreeSet;

use gen_lsp_types::{
    Diagnostic, DiagnosticRefreshRequest, InlayHint, InlayHintRefreshRequest, MessageType,
    PublishDiagnosticsNotification, PublishDiagnosticsParams, ShowMessageNotification,
    ShowMessageParams, Uri,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::capabilities::ClientCapabilities;
use super::context::Context;
use super::diagnostics::build_diagnostic;
use super::documents::{DocumentKey, Documents};
use super::hints::list_hints;
use super::projects::Projects;
use super::transport;

type ItemsByKey<'a, T> = FxHashMap<DocumentKey<'a>, Vec<T>>;

/// Diagnostics or hints by URI. No list is empty.
pub struct ItemsByUri<T>(FxHashMap<Uri, Vec<T>>);

impl<T> Default for ItemsByUri<T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<T: Clone + PartialEq> ItemsByUri<T> {
    pub fn get(&self, uri: &Uri) -> &[T] {
        self.0.get(uri).map_or(&[], Vec::as_slice)
    }

    /// Stores `items` under every URI of their files, and returns the URIs whose items changed.
    fn replace(&mut self, items: &ItemsByKey<T>, documents: &Documents) -> FxHashSet<Uri> {
        let mut new: FxHashMap<_, _> =
            items.iter().map(|(&key, items)| (documents.get_uri(key), items.clone())).collect();
        for document in documents.iter() {
            let Some(active) = documents.get_active(document.get_key()) else { continue };
            if active.uri != document.uri {
                // Ranges in the active document are valid only in an identical text.
                let is_identical = active.text == document.text;
                let items =
                    if is_identical { new.get(&active.uri) } else { self.0.get(&document.uri) };
                new.extend(items.cloned().map(|items| (document.uri.clone(), items)));
            }
        }
        new.retain(|_, items| !items.is_empty());
        let old = std::mem::replace(&mut self.0, new);
        let uris = old.keys().chain(self.0.keys());
        uris.filter(|&uri| old.get(uri) != self.0.get(uri)).cloned().collect()
    }
}

#[derive(Default)]
pub struct Publisher {
    pub diagnostics: ItemsByUri<Diagnostic>,
    pub hints: ItemsByUri<InlayHint>,
    /// The URIs that the client opened, changed or closed since the last `publish_changes`.
    pub modified_uris: FxHashSet<Uri>,
    /// The open URIs whose diagnostics the client has pulled.
    pulled_uris: FxHashSet<Uri>,
    /// The URIs for which the client holds pushed diagnostics.
    pushed_uris: FxHashSet<Uri>,
    shown_errors: BTreeSet<String>,
}

impl Publisher {
    /// Stops pushing the diagnostics of `uri`, because the client has pulled them.
    pub fn stop_pushing(&mut self, uri: &Uri) {
        self.pulled_uris.insert(uri.clone());
        self.clear_pushed_diagnostics(uri);
    }

    pub fn resume_pushing(&mut self, uri: &Uri) {
        self.pulled_uris.remove(uri);
    }

    pub fn publish_changes(
        &mut self,
        projects: &Projects,
        documents: &Documents,
        client: &ClientCapabilities,
    ) {
        let modified_uris = std::mem::take(&mut self.modified_uris);
        let diagnostics = collect_diagnostics(projects, documents, client);
        let changed_diagnostics = self.diagnostics.replace(&diagnostics, documents);
        let changed_hints =
            self.hints.replace(&collect_hints(projects, documents, client), documents);
        for uri in modified_uris.union(&changed_diagnostics) {
            self.push_diagnostics(uri, documents, client);
        }

        // Without a refresh request, a client pulls again only for the documents that it modified.
        let needs_refresh = |changed_uris: &FxHashSet<Uri>| {
            changed_uris.difference(&modified_uris).any(|uri| documents.get(uri).is_some())
        };
        let can_refresh = client.uses_pull_diagnostics && client.supports_diagnostic_refresh;
        if can_refresh && needs_refresh(&changed_diagnostics) {
            transport::send_request::<DiagnosticRefreshRequest>(());
        }
        if client.supports_hint_refresh && needs_refresh(&changed_hints) {
            transport::send_request::<InlayHintRefreshRequest>(());
        }
        self.show_new_errors(projects);
    }

    fn push_diagnostics(&mut self, uri: &Uri, documents: &Documents, client: &ClientCapabilities) {
        let version = documents.get(uri).map(|document| document.version);
        let diagnostics = self.diagnostics.get(uri);
        // A client that cannot pull gets a notification for every version, even an empty one.
        let awaits_push = version.is_some() && !client.uses_pull_diagnostics;
        if self.pulled_uris.contains(uri) || (diagnostics.is_empty() && !awaits_push) {
            self.clear_pushed_diagnostics(uri);
        } else {
            self.pushed_uris.insert(uri.clone());
            send_diagnostics(uri, version, diagnostics);
        }
    }

    fn clear_pushed_diagnostics(&mut self, uri: &Uri) {
        if self.pushed_uris.remove(uri) {
            send_diagnostics(uri, None, &[]);
        }
    }

    /// Shows the error of each failed run, once for as long as it persists.
    fn show_new_errors(&mut self, projects: &Projects) {
        let errors: BTreeSet<_> =
            projects.iter().filter_map(|project| project.outcome.as_ref().err().cloned()).collect();
        for error in errors.difference(&self.shown_errors) {
            transport::send_notification::<ShowMessageNotification>(ShowMessageParams {
                kind: MessageType::Error,
                message: format!("cargo-lineage cannot check: {error}"),
            });
        }
        self.shown_errors = errors;
    }
}

fn send_diagnostics(uri: &Uri, version: Option<i32>, diagnostics: &[Diagnostic]) {
    let params =
        PublishDiagnosticsParams { uri: uri.clone(), version, diagnostics: diagnostics.to_vec() };
    transport::send_notification::<PublishDiagnosticsNotification>(params);
}

/// Covers every file of a project in the workspace, and the open files of other projects.
fn collect_diagnostics<'a>(
    projects: &'a Projects,
    documents: &'a Documents,
    client: &'a ClientCapabilities,
) -> ItemsByKey<'a, Diagnostic> {
    let mut all_diagnostics = ItemsByKey::default();
    for project in projects.iter() {
        let Ok(outcome) = &project.outcome else { continue };
        let context = Context::new(outcome, documents, client);
        let is_in_workspace = project.is_in_workspace(documents);
        let mut diagnostics = ItemsByKey::default();
        for finding in &outcome.findings {
            let (key, _) = context.locate(finding.primary.location);
            // Projects can overlap. The first one with findings in a file takes precedence.
            let is_visible = is_in_workspace || documents.get_active(key).is_some();
            if is_visible && !all_diagnostics.contains_key(&key) {
                diagnostics.entry(key).or_default().push(build_diagnostic(&context, finding));
            }
        }
        all_diagnostics.extend(diagnostics);
    }
    all_diagnostics
}

fn collect_hints<'a>(
    projects: &'a Projects,
    documents: &'a Documents,
    client: &'a ClientCapabilities,
) -> ItemsByKey<'a, InlayHint> {
    let mut hints = ItemsByKey::default();
    for (outcome, file) in
        documents.list_open_paths().into_iter().filter_map(|it| projects.find_file(it))
    {
        let context = Context::new(outcome, documents, client);
        for (header, hint) in list_hints(&context, file) {
            hints.entry(context.locate(header).0).or_default().push(hint);
        }
    }
    hints
}
