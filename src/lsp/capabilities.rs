//! Capability negotiation: what the client supports, and what the server provides to it.

use gen_lsp_types::{MarkupKind, Registration, RegistrationParams, Uri, WorkspaceFolder};
use serde::Deserialize;
use serde_json::{Value, json};

use super::position::Encoding;
use super::{lint_docs, notebooks};

/// The parameters of `initialize` that the server reads.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InitializeParams {
    /// Untyped, because the protocol's type drops keys that a client spells differently.
    capabilities: Value,
    initialization_options: Option<InitializationOptions>,
    root_uri: Option<Uri>,
    workspace_folders: Option<Vec<WorkspaceFolder>>,
}

/// Also deserializes from `[]`, which is how Lua encodes an empty table.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct InitializationOptions {
    pub all_targets: bool,
    push_diagnostics: bool,
}

impl InitializeParams {
    /// Falls back to `rootUri`, which is all that a client with one workspace folder may send.
    pub fn list_workspace_folders(&self) -> Vec<&Uri> {
        match self.workspace_folders.as_deref() {
            None | Some([]) => self.root_uri.iter().collect(),
            Some(folders) => folders.iter().map(|folder| &folder.uri).collect(),
        }
    }

    pub fn get_options(&self) -> InitializationOptions {
        self.initialization_options.unwrap_or_default()
    }
}

pub struct ClientCapabilities {
    pub encoding: Encoding,
    pub hover_format: MarkupKind,
    /// The client can request the diagnostics of open documents, and `pushDiagnostics` is not set.
    pub uses_pull_diagnostics: bool,
    pub supports_diagnostic_refresh: bool,
    pub supports_hint_refresh: bool,
    pub supports_file_watchers: bool,
    pub supports_versioned_edits: bool,
    supports_code_action_literals: bool,
}

impl ClientCapabilities {
    pub fn new(params: &InitializeParams) -> Self {
        let get_value = |pointer| params.capabilities.pointer(pointer).unwrap_or(&Value::Null);
        let is_present = |pointer| !get_value(pointer).is_null();
        let is_true = |pointer| get_value(pointer).as_bool() == Some(true);
        let get_strings =
            |pointer| get_value(pointer).as_array().into_iter().flatten().filter_map(Value::as_str);
        let supports_markdown =
            get_strings("/textDocument/hover/contentFormat").any(|format| format == "markdown");
        Self {
            encoding: get_strings("/general/positionEncodings")
                .find_map(Encoding::from_name)
                .unwrap_or_default(),
            hover_format: if supports_markdown {
                MarkupKind::Markdown
            } else {
                MarkupKind::PlainText
            },
            uses_pull_diagnostics: is_present("/textDocument/diagnostic")
                && !params.get_options().push_diagnostics,
            // The specification's key is `diagnostics`; Helix sends `diagnostic`.
            supports_diagnostic_refresh: is_true("/workspace/diagnostics/refreshSupport")
                || is_true("/workspace/diagnostic/refreshSupport"),
            supports_hint_refresh: is_true("/workspace/inlayHint/refreshSupport"),
            supports_file_watchers: is_true("/workspace/didChangeWatchedFiles/dynamicRegistration"),
            supports_versioned_edits: is_true("/workspace/workspaceEdit/documentChanges"),
            supports_code_action_literals: is_present(
                "/textDocument/codeAction/codeActionLiteralSupport",
            ),
        }
    }

    pub fn build_initialize_result(&self) -> Value {
        const INCREMENTAL_SYNC: u8 = 2;
        let mut capabilities = json!({
            "positionEncoding": self.encoding.name(),
            "textDocumentSync": { "openClose": true, "change": INCREMENTAL_SYNC, "save": true },
            "notebookDocumentSync": {
                "notebookSelector": [{ "cells": [{ "language": notebooks::CELL_LANGUAGE }] }],
            },
            "hoverProvider": true,
            "inlayHintProvider": true,
            "workspace": {
                "workspaceFolders": { "supported": true, "changeNotifications": true },
                "textDocumentContent": { "schemes": [lint_docs::SCHEME] },
            },
        });
        // Any other client accepts only commands, and every quick fix is a literal with an edit.
        if self.supports_code_action_literals {
            capabilities["codeActionProvider"] = json!({ "codeActionKinds": ["quickfix"] });
        }
        if self.uses_pull_diagnostics {
            capabilities["diagnosticProvider"] = json!({
                "identifier": "lineage",
                "interFileDependencies": true,
                "workspaceDiagnostics": false,
            });
        }
        json!({
            "capabilities": capabilities,
            "serverInfo": { "name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION") },
        })
    }
}

/// A watcher's event only wakes the server before its next poll; the event's content is not read.
pub fn build_watcher_registration() -> RegistrationParams {
    let watchers = ["rs", "py", "ipynb", "scala", "sc", "toml"]
        .map(|extension| json!({ "globPattern": format!("**/*.{extension}") }));
    let registration = Registration {
        id: "lineage-files".into(),
        method: "workspace/didChangeWatchedFiles".into(),
        register_options: Some(json!({ "watchers": watchers })),
    };
    RegistrationParams { registrations: vec![registration] }
}
