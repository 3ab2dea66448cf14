//! The open documents and workspace folders, and the mapping between URIs and paths.
//!
//! Several URIs can refer to one file, for example through a symlink. Each has its own document.
//! The analysis reads one text per file: that of the *active* document, the one used last.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gen_lsp_types::{
    LanguageKind, TextDocumentContentChangeEvent as Change, TextDocumentItem, Uri,
};
use url::Url;

use super::position::{Encoding, LineIndex};

pub struct Document {
    /// Exactly as the client sent it.
    pub uri: Uri,
    /// Resolved once, in `didOpen`, so later changes to symlinks do not affect it.
    pub path: PathBuf,
    pub version: i32,
    pub text: Arc<str>,
    /// Unique for each `didOpen`.
    pub open_id: u64,
    pub kind: DocumentKind,
}

pub enum DocumentKind {
    Text,
    /// Has the URIs of its cells. Its text is the JSON of a notebook file with those cells.
    Notebook(Vec<Uri>),
    /// Has its number in the notebook, from 1. Its path is that of the notebook.
    Cell(u32),
}

/// What one document shows: a file, or a cell of the notebook in that file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DocumentKey<'a> {
    pub path: &'a Path,
    pub cell_number: Option<u32>,
}

impl<'a> From<&'a Path> for DocumentKey<'a> {
    fn from(path: &'a Path) -> Self {
        Self { path, cell_number: None }
    }
}

struct WorkspaceFolder {
    client_path: PathBuf,
    /// With symlinks resolved, like the paths of the analysis.
    canonical_path: PathBuf,
}

#[derive(Default)]
pub struct Documents {
    /// The most recently used is last.
    open: Vec<Document>,
    open_count: u64,
    workspace_folders: Vec<WorkspaceFolder>,
}

impl Document {
    pub fn get_key(&self) -> DocumentKey<'_> {
        let cell_number =
            if let DocumentKind::Cell(number) = self.kind { Some(number) } else { None };
        DocumentKey { path: &self.path, cell_number }
    }

    pub fn apply_changes(&mut self, version: i32, changes: Vec<Change>, encoding: Encoding) {
        let mut text = self.text.to_string();
        for change in changes {
            match change {
                Change::TextDocumentContentChangeWholeDocument(whole) => text = whole.text,
                Change::TextDocumentContentChangePartial(partial) => {
                    let span = LineIndex::new(&text, encoding).to_span(partial.range);
                    text.replace_range(span.to_range(), &partial.text);
                }
            }
        }
        (self.version, self.text) = (version, text.into());
    }
}

impl Documents {
    pub fn iter(&self) -> impl Iterator<Item = &Document> {
        self.open.iter()
    }

    pub fn get(&self, uri: &Uri) -> Option<&Document> {
        self.iter().find(|document| document.uri == *uri)
    }

    /// Returns the document whose text the analysis reads for `key`.
    pub fn get_active<'a>(&self, key: impl Into<DocumentKey<'a>>) -> Option<&Document> {
        let DocumentKey { path, cell_number } = key.into();
        let matches =
            |key: DocumentKey| key.path.as_os_str() == path && key.cell_number == cell_number;
        self.open.iter().rfind(|document| matches(document.get_key()))
    }

    pub fn list_open_paths(&self) -> BTreeSet<&Path> {
        self.iter().map(|document| document.path.as_path()).collect()
    }

    /// Ignores a document whose URI scheme is not supported.
    pub fn open_document(&mut self, item: TextDocumentItem) {
        let extension = match item.language_id {
            LanguageKind::Python => "py",
            LanguageKind::Scala => "scala",
            _ => "rs",
        };
        let Some(path) = self.get_new_path(&item.uri, extension) else { return };
        self.add_document(item, path, DocumentKind::Text);
    }

    /// The path of a document that is being opened. An untitled one gets `extension`.
    pub fn get_new_path(&self, uri: &Uri, extension: &str) -> Option<PathBuf> {
        let path = self.get_path(uri)?;
        Some(if uri.0.starts_with("untitled:") { path.with_extension(extension) } else { path })
    }

    pub fn add_document(&mut self, item: TextDocumentItem, path: PathBuf, kind: DocumentKind) {
        let TextDocumentItem { uri, version, text, .. } = item;
        self.remove_document(&uri);
        self.open_count += 1;
        self.open.push(Document {
            uri,
            path,
            version,
            text: text.into(),
            open_id: self.open_count,
            kind,
        });
    }

    /// Makes the document at `uri` the active one of its file.
    pub fn activate_document(&mut self, uri: &Uri) -> Option<&mut Document> {
        let document = self.remove_document(uri)?;
        Some(self.open.push_mut(document))
    }

    pub fn remove_document(&mut self, uri: &Uri) -> Option<Document> {
        self.open.extract_if(.., |document| document.uri == *uri).next()
    }

    pub fn add_workspace_folder(&mut self, uri: &Uri) {
        let Some(client_path) = parse_path(uri) else { return };
        let canonical_path = resolve_symlinks(&client_path);
        self.workspace_folders.push(WorkspaceFolder { client_path, canonical_path });
    }

    pub fn remove_workspace_folder(&mut self, uri: &Uri) {
        let Some(client_path) = parse_path(uri) else { return };
        self.workspace_folders.retain(|folder| folder.client_path != client_path);
    }

    /// Returns the canonical paths of the workspace folders.
    pub fn list_workspace_roots(&self) -> Vec<&Path> {
        self.workspace_folders.iter().map(|folder| folder.canonical_path.as_path()).collect()
    }

    /// Returns the canonical path of `uri`, which need not be open.
    pub fn get_path(&self, uri: &Uri) -> Option<PathBuf> {
        match self.get(uri) {
            Some(document) => Some(document.path.clone()),
            None => parse_path(uri).map(|path| resolve_symlinks(&path)),
        }
    }

    /// Returns the URI under which the results for `uri` are stored: `uri` itself if it is open.
    pub fn normalize_uri(&self, uri: &Uri) -> Uri {
        match self.get_path(uri) {
            Some(path) if self.get(uri).is_none() => self.get_uri(path.as_path().into()),
            _ => uri.clone(),
        }
    }

    /// Returns the URI that the client uses for `key`, or would use to open its file.
    pub fn get_uri(&self, key: DocumentKey) -> Uri {
        if let Some(document) = self.get_active(key) {
            return document.uri.clone();
        }
        let path = key.path;
        let client_path = self.workspace_folders.iter().find_map(|folder| {
            Some(folder.client_path.join(path.strip_prefix(&folder.canonical_path).ok()?))
        });
        let url = Url::from_file_path(client_path.as_deref().unwrap_or(path));
        url.map(String::from).unwrap_or_default().into()
    }
}

/// An untitled document gets a path in the root directory, which is outside any package.
fn parse_path(uri: &Uri) -> Option<PathBuf> {
    let url = Url::parse(&uri.0).ok()?;
    match url.scheme() {
        "file" => url.to_file_path().ok(),
        "untitled" => std::path::absolute(format!("/{}.rs", url.path().replace('/', "-"))).ok(),
        _ => None,
    }
}

/// Canonicalizes the longest prefix of `path` that exists.
fn resolve_symlinks(path: &Path) -> PathBuf {
    let resolve_prefix = |prefix: &Path| {
        let suffix = path.strip_prefix(prefix).ok()?;
        Some(prefix.canonicalize().ok()?.components().chain(suffix.components()).collect())
    };
    path.ancestors().find_map(resolve_prefix).unwrap_or_else(|| path.into())
}
