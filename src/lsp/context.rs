//! Converts the locations of one analysis result to the client's URIs and ranges.

use std::cell::RefCell;
use std::rc::Rc;

use gen_lsp_types::{self as lsp, Range, Uri};
use rustc_hash::FxHashMap;

use super::capabilities::ClientCapabilities;
use super::documents::{DocumentKey, DocumentKind, Documents};
use super::position::LineIndex;
use crate::check::CheckResult;
use crate::source::{CodeSpan, FileId, Location, SourceFile, Span};

/// The input of diagnostics, code actions, hover and inlay hints.
pub struct Context<'a> {
    pub outcome: &'a CheckResult,
    pub client: &'a ClientCapabilities,
    documents: &'a Documents,
    line_indexes: RefCell<FxHashMap<DocumentKey<'a>, Rc<LineIndex<'a>>>>,
}

impl<'a> Context<'a> {
    pub fn new(
        outcome: &'a CheckResult,
        documents: &'a Documents,
        client: &'a ClientCapabilities,
    ) -> Self {
        Self { outcome, client, documents, line_indexes: RefCell::default() }
    }

    pub fn get_file(&self, file: FileId) -> &'a SourceFile {
        self.outcome.workspace.get_file(file)
    }

    /// The document that shows `location`, and the span in it. That is a cell only if the client
    /// has opened the file as a notebook.
    pub fn locate(&self, Location { file, span }: Location) -> (DocumentKey<'a>, CodeSpan<'a>) {
        let file = self.get_file(file);
        let code = match self.documents.get_active(&*file.path).map(|document| &document.kind) {
            Some(DocumentKind::Notebook(_)) => file.locate_code(span),
            _ => CodeSpan { cell_number: None, file, span },
        };
        (DocumentKey { path: &file.path, cell_number: code.cell_number }, code)
    }

    pub fn get_uri(&self, location: Location) -> Uri {
        self.documents.get_uri(self.locate(location).0)
    }

    /// Returns `None` if the document that shows `location` is not open.
    pub fn get_version(&self, location: Location) -> Option<i32> {
        Some(self.documents.get_active(self.locate(location).0)?.version)
    }

    fn get_line_index(&self, key: DocumentKey<'a>, text: &'a str) -> Rc<LineIndex<'a>> {
        let build = || {
            let index = LineIndex::new(text, self.client.encoding);
            let is_open = self.documents.get_active(key).is_some();
            Rc::new(if is_open { index } else { index.skip_byte_order_mark() })
        };
        self.line_indexes.borrow_mut().entry(key).or_insert_with(build).clone()
    }

    pub fn to_range(&self, location: Location) -> Range {
        let (key, code) = self.locate(location);
        self.get_line_index(key, &code.file.text).to_range(code.span)
    }

    pub fn to_lsp_location(&self, location: Location) -> lsp::Location {
        lsp::Location { uri: self.get_uri(location), range: self.to_range(location) }
    }

    /// Converts a `range` of a file, or of one of its cells. Returns `None` for an empty cell.
    pub fn to_location(
        &self,
        file: FileId,
        cell_number: Option<u32>,
        range: Range,
    ) -> Option<Location> {
        let source = self.get_file(file);
        let key = DocumentKey { path: &source.path, cell_number };
        let Some(number) = cell_number else {
            return Some(Location {
                file,
                span: self.get_line_index(key, &source.text).to_span(range),
            });
        };
        let cell = source.get_notebook()?.cells.iter().find(|cell| cell.number == number)?;
        let Span { start, end } = self.get_line_index(key, &cell.file.text).to_span(range);
        let span = Span { start: cell.span.start + start, end: cell.span.start + end };
        Some(Location { file, span: source.to_saved_span(span) })
    }

    /// Extends `location` over the adjacent characters of code that satisfy `is_included`.
    pub fn extend_location(&self, location: Location, is_included: fn(char) -> bool) -> Location {
        let file = self.get_file(location.file);
        let (code, range) = (file.get_code(), file.to_code_span(location.span).to_range());
        let start = code[..range.start].trim_end_matches(is_included).len();
        let end = code.len() - code[range.end..].trim_start_matches(is_included).len();
        Location { span: file.to_saved_span(Span::new(start..end)), ..location }
    }

    /// Extends `location` to whole lines of code, without the last line ending.
    pub fn extend_to_lines(&self, location: Location) -> Location {
        self.extend_location(location, |character| !matches!(character, '\r' | '\n' | '\u{feff}'))
    }
}

/// Whether two locations overlap or are adjacent.
pub fn intersects(a: Location, b: Location) -> bool {
    a.file == b.file && a.span.start <= b.span.end && b.span.start <= a.span.end
}
