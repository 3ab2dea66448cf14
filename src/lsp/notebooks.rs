//! Notebook documents. Each Python cell is a document, and the analysis reads them as one file.

use gen_lsp_types::{
    DidChangeNotebookDocumentParams, DidOpenNotebookDocumentParams, LanguageKind, NotebookCell,
    TextDocumentItem, Uri,
};
use serde_json::json;

use super::documents::{DocumentKind, Documents};
use super::position::Encoding;

pub const CELL_LANGUAGE: LanguageKind = LanguageKind::Python;

fn list_uris(cells: Vec<NotebookCell>) -> impl Iterator<Item = Uri> {
    cells.into_iter().map(|cell| cell.document)
}

impl Documents {
    pub fn open_notebook(&mut self, params: DidOpenNotebookDocumentParams) {
        let notebook = params.notebook_document;
        let Some(path) = self.get_new_path(&notebook.uri, "ipynb") else { return };
        let (uri, version, text) = (notebook.uri.clone(), notebook.version, String::new());
        let item = TextDocumentItem { uri, language_id: CELL_LANGUAGE, version, text };
        self.add_document(item, path, DocumentKind::Notebook(Vec::new()));
        self.open_cells(&notebook.uri, params.cell_text_documents);
        self.set_cells(&notebook.uri, list_uris(notebook.cells).collect());
    }

    pub fn change_notebook(&mut self, params: DidChangeNotebookDocumentParams, encoding: Encoding) {
        let uri = &params.notebook_document.uri;
        let Some(changes) = params.change.cells else { return };
        let mut cells = self.list_cells(uri).to_vec();
        if let Some(structure) = changes.structure {
            let start = cells.len().min(structure.array.start as usize);
            let end = cells.len().min(start + structure.array.delete_count as usize);
            cells.splice(start..end, list_uris(structure.array.cells.unwrap_or_default()));
            for closed in structure.did_close.into_iter().flatten() {
                self.remove_document(&closed.uri);
            }
            self.open_cells(uri, structure.did_open.unwrap_or_default());
        }
        for edit in changes.text_content.into_iter().flatten() {
            if let Some(cell) = self.activate_document(&edit.document.text_document_identifier.uri)
            {
                cell.apply_changes(edit.document.version, edit.changes, encoding);
            }
        }
        self.set_cells(uri, cells);
    }

    pub fn close_notebook(&mut self, uri: &Uri) {
        for uri in self.list_cells(uri).to_vec().iter().chain([uri]) {
            self.remove_document(uri);
        }
    }

    /// The cells of the notebook at `uri`, in order. Those in other languages have no document.
    pub fn list_cells(&self, uri: &Uri) -> &[Uri] {
        match self.get(uri).map(|document| &document.kind) {
            Some(DocumentKind::Notebook(cells)) => cells,
            _ => &[],
        }
    }

    fn open_cells(&mut self, notebook: &Uri, items: Vec<TextDocumentItem>) {
        let Some(path) = self.get_path(notebook) else { return };
        for item in items.into_iter().filter(|item| item.language_id == CELL_LANGUAGE) {
            self.add_document(item, path.clone(), DocumentKind::Cell(0));
        }
    }

    /// Numbers `cells`, and rebuilds the text of the notebook at `uri` from them.
    fn set_cells(&mut self, uri: &Uri, cells: Vec<Uri>) {
        let build_cell = |(number, uri)| {
            let Some(cell) = self.activate_document(uri) else {
                return json!({ "cell_type": "raw" });
            };
            cell.kind = DocumentKind::Cell(number);
            json!({ "cell_type": "code", "source": *cell.text })
        };
        let saved_cells: Vec<_> = (1..).zip(&cells).map(build_cell).collect();
        if let Some(notebook) = self.activate_document(uri) {
            notebook.text = json!({ "cells": saved_cells }).to_string().into();
            notebook.kind = DocumentKind::Notebook(cells);
        }
    }
}
