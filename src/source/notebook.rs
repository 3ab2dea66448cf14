//! The code cells of a Jupyter notebook, and their positions in the saved JSON.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Position, SourceFile, Span, SyntaxError};

#[derive(Default)]
pub struct Notebook {
    /// The source of each cell in `cells`, followed by a line feed.
    pub source: String,
    /// The code cells that are not empty.
    pub cells: Vec<Cell>,
    /// The language of the kernel in lower case, if the notebook names one.
    pub language: Option<String>,
    /// Sorted. From one anchor to the next, `source` and the saved text have the same bytes.
    anchors: Vec<Anchor>,
}

pub struct Cell {
    /// Counts the cells of every type, from 1.
    pub number: u32,
    /// Indexes [`Notebook::source`].
    pub span: Span,
    /// Has the source of the cell as its text.
    pub file: SourceFile,
    /// If the source is saved as a list of lines, the whitespace before each.
    line_prefix: Option<String>,
}

/// A span of the text that an author sees: a notebook's cell, or else the whole file.
#[derive(Clone, Copy)]
pub struct CodeSpan<'a> {
    pub cell_number: Option<u32>,
    pub file: &'a SourceFile,
    pub span: Span,
}

#[derive(Clone, Copy)]
struct Anchor {
    source: u32,
    saved: u32,
}

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct SavedNotebook<'a> {
    #[serde(borrow)]
    cells: Option<Vec<SavedCell<'a>>>,
    /// Holds the cells in nbformat 3.
    #[serde(borrow, default)]
    worksheets: Vec<SavedNotebook<'a>>,
    #[serde(default)]
    metadata: serde_json::Value,
}

#[derive(Deserialize)]
#[serde(expecting = "a cell object")]
struct SavedCell<'a> {
    cell_type: String,
    /// A string or a list of strings.
    #[serde(borrow, alias = "input")]
    source: Option<&'a RawValue>,
}

impl Notebook {
    pub fn is_notebook_path(path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension == "ipynb")
    }

    /// An empty file, which Jupyter opens as a new notebook, has no cells.
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        let json = text.trim_start_matches('\u{feff}');
        let mut notebook = Self::default();
        if json.trim().is_empty() {
            return Ok(notebook);
        }
        let saved: SavedNotebook =
            serde_json::from_str(json).map_err(|error| convert_error(text, json, &error))?;
        let mut pointers = ["/language_info/name", "/kernelspec/language"].into_iter();
        let language = pointers.find_map(|pointer| saved.metadata.pointer(pointer)?.as_str());
        notebook.language = language.map(str::to_lowercase);
        let cells = saved.cells.or_else(|| saved.worksheets.into_iter().next()?.cells);
        let cells = cells.ok_or_else(|| create_error(0, "missing field `cells`"))?;
        for (number, cell) in (1..).zip(cells) {
            if let ("code", Some(source)) = (cell.cell_type.as_str(), cell.source) {
                notebook.add_cell(text, number, source.get())?;
            }
        }
        Ok(notebook)
    }

    /// `json` is the cell's `source`, as a slice of `text`.
    fn add_cell(&mut self, text: &str, number: u32, json: &str) -> Result<(), SyntaxError> {
        let start = self.source.len();
        let line_prefix = json.strip_prefix('[').map(|rest| rest.split('"').next().unwrap_or(rest));
        let strings = if line_prefix.is_some() {
            let strings: Vec<&RawValue> =
                serde_json::from_str(json).map_err(|error| convert_error(text, json, &error))?;
            strings.into_iter().map(RawValue::get).collect()
        } else {
            vec![json]
        };
        for string in strings {
            let decoded: String =
                serde_json::from_str(string).map_err(|it| convert_error(text, string, &it))?;
            self.add_string(text, get_offset(text, string) + 1, &decoded);
        }
        if self.source.len() > start {
            let file = SourceFile::without_syntax(PathBuf::new(), self.source[start..].into());
            let (span, line_prefix) =
                (Span::new(start..self.source.len()), line_prefix.map(String::from));
            self.cells.push(Cell { number, span, file, line_prefix });
            self.source.push('\n');
        }
        Ok(())
    }

    /// Appends `decoded`, whose JSON encoding starts at the offset `saved` of `text`.
    fn add_string(&mut self, text: &str, mut saved: usize, decoded: &str) {
        for (index, character) in decoded.char_indices() {
            if index == 0 {
                self.add_anchor(saved);
            }
            self.source.push(character);
            let escape_length = match text.as_bytes()[saved..] {
                [b'\\', b'u', ..] => 6 * character.len_utf16(),
                [b'\\', ..] => 2,
                _ => {
                    saved += character.len_utf8();
                    continue;
                }
            };
            saved += escape_length;
            self.add_anchor(saved);
        }
    }

    fn add_anchor(&mut self, saved: usize) {
        self.anchors.push(Anchor { source: self.source.len() as u32, saved: saved as u32 });
    }

    /// The cell that contains the `offset` of [`Self::source`]. It may be the line feed after it.
    fn find_cell(&self, offset: u32) -> Option<&Cell> {
        self.cells[..self.cells.partition_point(|cell| cell.span.start <= offset)].last()
    }

    /// Converts a span of [`Self::source`] to one of the saved text.
    pub fn to_saved_span(&self, span: Span) -> Span {
        let convert = |offset: u32| {
            let before = &self.anchors[..self.anchors.partition_point(|it| it.source <= offset)];
            before.last().map_or(0, |anchor| anchor.saved + offset - anchor.source)
        };
        // The line feed after a cell is not saved.
        let last_cell = self.find_cell(span.start.max(span.end.saturating_sub(1)));
        let limit = last_cell.map_or(0, |cell| cell.span.end);
        Span { start: convert(span.start.min(limit)), end: convert(span.end.min(limit)) }
    }

    /// The inverse of [`Self::to_saved_span`]. Other offsets move to the nearest code before them.
    fn to_source_span(&self, span: Span) -> Span {
        let convert = |offset: u32| {
            let index = self.anchors.partition_point(|anchor| anchor.saved <= offset);
            let (Some(anchor), next) = (self.anchors[..index].last(), self.anchors.get(index))
            else {
                return 0;
            };
            let cell_end = self.find_cell(anchor.source).map_or(0, |cell| cell.span.end);
            let limit = next.map_or(cell_end, |next| next.source.min(cell_end));
            self.source
                .floor_char_boundary(limit.min(anchor.source + offset - anchor.saved) as usize)
        };
        Span::new(convert(span.start)..convert(span.end))
    }
}

impl CodeSpan<'_> {
    pub fn get_start(self) -> Position {
        self.file.get_position(self.span.start)
    }

    pub fn get_end(self) -> Position {
        self.file.get_position(self.span.end)
    }

    /// The suffix of a path that names the cell, such as `:cell 3`. It is empty outside a notebook.
    pub fn format_cell(self) -> String {
        self.cell_number.map_or_default(|number| format!(":cell {number}"))
    }
}

/// Spans index the saved text of a file. In a notebook, that is not its code.
impl SourceFile {
    /// The text or, for a notebook, [`Notebook::source`].
    pub fn get_code(&self) -> &str {
        self.get_notebook().map_or(&self.text, |notebook| &notebook.source)
    }

    /// Converts a span of the saved text to one of [`Self::get_code`].
    pub fn to_code_span(&self, span: Span) -> Span {
        self.get_notebook().map_or(span, |notebook| notebook.to_source_span(span))
    }

    /// Converts a span of [`Self::get_code`] to one of the saved text.
    pub fn to_saved_span(&self, span: Span) -> Span {
        self.get_notebook().map_or(span, |notebook| notebook.to_saved_span(span))
    }

    fn find_cell(&self, span: Span) -> Option<&Cell> {
        self.get_notebook()?.find_cell(self.to_code_span(span).start)
    }

    /// Limits `span` to the cell in which it starts.
    pub fn locate_code(&self, span: Span) -> CodeSpan<'_> {
        let Some(cell) = self.find_cell(span) else {
            return CodeSpan { cell_number: None, file: self, span };
        };
        let (Span { start, end }, base) = (self.to_code_span(span), cell.span.start);
        let span = Span { start: start - base, end: end.min(cell.span.end) - base };
        CodeSpan { cell_number: Some(cell.number), file: &cell.file, span }
    }

    /// The text to save in place of `span`, so that it has `code`.
    pub fn encode_code<'a>(&self, span: Span, code: &'a str) -> Cow<'a, str> {
        let Some(cell) = self.find_cell(span) else { return code.into() };
        let line_break = match &cell.line_prefix {
            Some(prefix) => format!("\\n\",{prefix}\""),
            None => "\\n".into(),
        };
        let escape = |line: &str| {
            let quoted = serde_json::Value::from(line).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        };
        code.split('\n').map(escape).collect::<Vec<_>>().join(&line_break).into()
    }
}

/// `part` is a slice of `text`.
fn get_offset(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

fn create_error(offset: usize, cause: &str) -> SyntaxError {
    SyntaxError { span: Span::new(offset..offset), message: format!("invalid notebook: {cause}") }
}

/// `error` is from parsing `json`, which is a slice of `text`.
fn convert_error(text: &str, json: &str, error: &serde_json::Error) -> SyntaxError {
    let lines_before = json.split_inclusive('\n').take(error.line().saturating_sub(1));
    let offset = lines_before.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
    create_error(text.floor_char_boundary(get_offset(text, json) + offset), cause)
}
