//! The state of an initialized server, and its request and notification handlers.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use gen_lsp_types::{
    CodeActionKind, CodeActionParams, DidChangeNotebookDocumentParams, DidChangeTextDocumentParams,
    DidChangeWorkspaceFoldersParams, DidCloseNotebookDocumentParams, DidCloseTextDocumentParams,
    DidOpenNotebookDocumentParams, DidOpenTextDocumentParams, DocumentDiagnosticParams,
    HoverParams, InlayHintParams, Position, Range, RegistrationRequest, TextDocumentContentParams,
    Uri,
};
use lsp_server::{ErrorCode, Notification, Request};
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::capabilities::{self, ClientCapabilities, InitializeParams};
use super::context::Context;
use super::documents::{DocumentKey, Documents};
use super::projects::Projects;
use super::publisher::Publisher;
use super::transport::{self, RpcResult, create_error, parse_params};
use super::{actions, hover, lint_docs};
use crate::source::{self, Location};

pub struct Server {
    pub client: ClientCapabilities,
    documents: Documents,
    projects: Projects,
    publisher: Publisher,
    /// Whether the client has sent a message after `initialize`. Nothing is published before that.
    is_client_ready: bool,
    /// Whether to publish even if no analysis result has changed.
    is_dirty: bool,
}

impl Server {
    pub fn new(params: &InitializeParams) -> Self {
        let mut documents = Documents::default();
        for uri in params.list_workspace_folders() {
            documents.add_workspace_folder(uri);
        }
        let all_targets = params.get_options().all_targets;
        Self {
            client: ClientCapabilities::new(params),
            documents,
            projects: Projects::new(source::Request { all_targets, ..Default::default() }),
            publisher: Publisher::default(),
            is_client_ready: false,
            is_dirty: false,
        }
    }

    /// Reanalyzes what changed in the documents or on disk, and publishes the differences.
    pub fn update_results(&mut self) {
        if self.is_client_ready && (self.projects.update(&self.documents) || self.is_dirty) {
            self.is_dirty = false;
            self.publisher.publish_changes(&self.projects, &self.documents, &self.client);
        }
    }

    /// `didSave` and `didChangeWatchedFiles` need no handler: `update_results` checks the disk.
    pub fn handle_notification(&mut self, notification: Notification) -> RpcResult<()> {
        self.is_client_ready = true;
        let Notification { method, params } = notification;
        match method.as_str() {
            "initialized" if self.client.supports_file_watchers => {
                let registration = capabilities::build_watcher_registration();
                transport::send_request::<RegistrationRequest>(registration);
            }
            "textDocument/didOpen" => self.open_document(parse_params(params)?),
            "textDocument/didChange" => self.change_document(parse_params(params)?),
            "textDocument/didClose" => self.close_document(parse_params(params)?),
            "notebookDocument/didOpen" => self.open_notebook(parse_params(params)?),
            "notebookDocument/didChange" => self.change_notebook(parse_params(params)?),
            "notebookDocument/didClose" => self.close_notebook(&parse_params(params)?),
            "workspace/didChangeWorkspaceFolders" => self.change_folders(&parse_params(params)?),
            _ => {}
        }
        Ok(())
    }

    fn open_document(&mut self, params: DidOpenTextDocumentParams) {
        let uri = params.text_document.uri.clone();
        self.update_document(&uri, |documents| documents.open_document(params.text_document));
        self.publisher.modified_uris.insert(uri);
    }

    fn change_document(&mut self, params: DidChangeTextDocumentParams) {
        let (version, encoding) = (params.text_document.version, self.client.encoding);
        let uri = params.text_document.text_document_identifier.uri;
        self.update_document(&uri, |documents| {
            if let Some(document) = documents.activate_document(&uri) {
                document.apply_changes(version, params.content_changes, encoding);
            }
        });
        self.publisher.modified_uris.insert(uri);
    }

    fn close_document(&mut self, params: DidCloseTextDocumentParams) {
        let uri = params.text_document.uri;
        self.update_document(&uri, |documents| _ = documents.remove_document(&uri));
        self.publisher.resume_pushing(&uri);
        self.publisher.modified_uris.insert(uri);
    }

    fn open_notebook(&mut self, params: DidOpenNotebookDocumentParams) {
        let uri = params.notebook_document.uri.clone();
        self.update_notebook(&uri, |documents| documents.open_notebook(params));
    }

    fn change_notebook(&mut self, params: DidChangeNotebookDocumentParams) {
        let (uri, encoding) = (params.notebook_document.uri.clone(), self.client.encoding);
        self.update_notebook(&uri, |documents| documents.change_notebook(params, encoding));
    }

    fn close_notebook(&mut self, params: &DidCloseNotebookDocumentParams) {
        let uri = &params.notebook_document.uri;
        self.update_notebook(uri, |documents| documents.close_notebook(uri));
    }

    /// Runs `update` on the notebook at `uri`, and records the cells that it opens, edits or closes.
    fn update_notebook(&mut self, uri: &Uri, update: impl FnOnce(&mut Documents)) {
        let list_versions = |documents: &Documents| -> FxHashSet<_> {
            let cells = documents.list_cells(uri).iter().filter_map(|cell| documents.get(cell));
            cells.map(|cell| (cell.uri.clone(), cell.open_id, cell.version)).collect()
        };
        let before = list_versions(&self.documents);
        self.update_document(uri, update);
        for (cell, ..) in before.symmetric_difference(&list_versions(&self.documents)) {
            if self.documents.get(cell).is_none() {
                self.publisher.resume_pushing(cell);
            }
            self.publisher.modified_uris.insert(cell.clone());
        }
    }

    /// Runs `update` on the document at `uri`, and passes the new text of its file to the projects.
    fn update_document(&mut self, uri: &Uri, update: impl FnOnce(&mut Documents)) {
        let Some(path) = self.documents.get_path(uri) else { return };
        if self.is_shadowed(uri) {
            // The active document is about to be replaced, so its pending edits cannot wait.
            self.update_results();
        }
        update(&mut self.documents);
        // The path of an untitled document depends on its language.
        let path = self.documents.get(uri).map_or(path, |document| document.path.clone());
        self.projects.sync_buffer(&self.documents, &path);
        self.is_dirty = true;
    }

    /// Whether the active document of the file at `uri` has a different URI.
    fn is_shadowed(&self, uri: &Uri) -> bool {
        let (path, cell_number) = (self.documents.get_path(uri), self.get_cell_number(uri));
        let active =
            path.and_then(|it| self.documents.get_active(DocumentKey { path: &it, cell_number }));
        active.is_some_and(|active| active.uri != *uri)
    }

    fn get_cell_number(&self, uri: &Uri) -> Option<u32> {
        self.documents.get(uri)?.get_key().cell_number
    }

    fn change_folders(&mut self, params: &DidChangeWorkspaceFoldersParams) {
        for folder in &params.event.removed {
            self.documents.remove_workspace_folder(&folder.uri);
        }
        for folder in &params.event.added {
            self.documents.add_workspace_folder(&folder.uri);
        }
        self.is_dirty = true;
    }

    pub fn handle_request(&mut self, Request { method, params, .. }: Request) -> RpcResult {
        self.is_client_ready = true;
        self.update_results();
        match method.as_str() {
            "textDocument/diagnostic" => Ok(self.pull_diagnostics(&parse_params(params)?)),
            "textDocument/codeAction" => Ok(self.list_actions(&parse_params(params)?)),
            "textDocument/hover" => Ok(self.get_hover(&parse_params(params)?)),
            "textDocument/inlayHint" => Ok(self.list_hints(&parse_params(params)?)),
            "workspace/textDocumentContent" => get_lint_docs(&parse_params(params)?),
            _ => Err(create_error(ErrorCode::MethodNotFound, format!("unknown method `{method}`"))),
        }
    }

    fn pull_diagnostics(&mut self, params: &DocumentDiagnosticParams) -> Value {
        let uri = self.documents.normalize_uri(&params.text_document.uri);
        let open_id = self.documents.get(&uri).map(|document| document.open_id);
        if open_id.is_some() && self.client.uses_pull_diagnostics {
            self.publisher.stop_pushing(&uri);
        }
        let items = self.publisher.diagnostics.get(&uri);
        // Neovim discards the diagnostics of a closed document but keeps their result id, so the id
        // includes `open_id`.
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one((open_id, items));
        let result_id = format!("{hash:x}");
        if params.previous_result_id.as_ref() == Some(&result_id) {
            json!({ "kind": "unchanged", "resultId": result_id })
        } else {
            json!({ "kind": "full", "resultId": result_id, "items": items })
        }
    }

    fn list_actions(&mut self, params: &CodeActionParams) -> Value {
        let includes_quick_fix = |kind: &CodeActionKind| {
            matches!(kind, CodeActionKind::QuickFix | CodeActionKind::Empty)
        };
        if params.context.only.as_ref().is_some_and(|kinds| !kinds.iter().any(includes_quick_fix)) {
            return json!([]);
        }
        let target = self.resolve_range(&params.text_document.uri, params.range);
        json!(target.map_or_default(|(context, range)| actions::list_actions(&context, range)))
    }

    fn get_hover(&mut self, params: &HoverParams) -> Value {
        let params = &params.text_document_position_params;
        let range = Range { start: params.position, end: params.position };
        let target = self.resolve_range(&params.text_document.uri, range);
        json!(target.and_then(|(context, cursor)| hover::build_hover(&context, cursor)))
    }

    fn list_hints(&self, params: &InlayHintParams) -> Value {
        let to_tuple = |position: Position| (position.line, position.character);
        let range = to_tuple(params.range.start)..=to_tuple(params.range.end);
        let uri = self.documents.normalize_uri(&params.text_document.uri);
        let hints = self.publisher.hints.get(&uri).iter();
        json!(hints.filter(|hint| range.contains(&to_tuple(hint.position))).collect::<Vec<_>>())
    }

    /// Returns the analysis of the text at `uri`, and the location of `range` in it.
    fn resolve_range(&mut self, uri: &Uri, range: Range) -> Option<(Context<'_>, Location)> {
        if self.is_shadowed(uri) {
            self.update_document(uri, |documents| _ = documents.activate_document(uri));
            self.update_results();
        }
        let (outcome, file) = self.projects.find_file(&self.documents.get_path(uri)?)?;
        let context = Context::new(outcome, &self.documents, &self.client);
        let location = context.to_location(file, self.get_cell_number(uri), range)?;
        Some((context, location))
    }
}

fn get_lint_docs(params: &TextDocumentContentParams) -> RpcResult {
    let text = lint_docs::get_content(&params.uri).ok_or_else(|| {
        create_error(ErrorCode::InvalidParams, format!("no lint has the URI `{}`", params.uri.0))
    })?;
    Ok(json!({ "text": text }))
}
