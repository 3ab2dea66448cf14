//! Source files, and the cache that holds them between runs.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use line_index::{LineIndex, WideEncoding};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{
    Directive, FileSystem, Language, Notebook, Parser, Span, Syntax, SyntaxError, encoding,
};

pub const MAX_FILE_BYTES: u64 = 64 << 20;

pub struct SourceFile {
    pub path: PathBuf,
    pub text: String,
    /// `None` for a file that is not code, or that could not be read.
    pub syntax: Option<Box<dyn Syntax>>,
    read_error: Option<SyntaxError>,
    line_index: OnceLock<LineIndex>,
    notebook: OnceLock<Option<Notebook>>,
    /// The copy that [`Self::line`] reads after [`Self::redact`].
    redacted: OnceLock<Box<SourceFile>>,
}

/// A 1-based line and column. Columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

impl SourceFile {
    pub fn parse(path: PathBuf, text: String, parser: Parser) -> Self {
        let syntax = parser(&path, &text);
        Self::with_syntax(path, text, syntax)
    }

    pub fn with_syntax(path: PathBuf, text: String, syntax: Box<dyn Syntax>) -> Self {
        Self { syntax: Some(syntax), ..Self::without_syntax(path, text) }
    }

    fn from_read_error(path: &Path, error: &io::Error) -> Self {
        let read_error = Some(SyntaxError { span: Span::default(), message: error.to_string() });
        Self { read_error, ..Self::without_syntax(path.into(), String::new()) }
    }

    /// Why the file could not be read or indexed.
    pub fn get_error(&self) -> Option<&SyntaxError> {
        self.read_error.as_ref().or_else(|| self.syntax.as_ref()?.get_error())
    }

    pub fn list_directives(&self) -> &[Directive] {
        self.syntax.as_ref().map_or(&[], |syntax| syntax.list_directives())
    }

    /// Creates a file that is not code, such as a manifest, so that a finding can refer to it.
    pub fn without_syntax(path: PathBuf, text: String) -> Self {
        let (line_index, notebook, redacted) = Default::default();
        Self { path, text, syntax: None, read_error: None, line_index, notebook, redacted }
    }

    pub fn get_language(&self) -> Language {
        Language::from_path(&self.path).unwrap_or_default()
    }

    /// Returns `None` unless the file is a well-formed Jupyter notebook.
    pub fn get_notebook(&self) -> Option<&Notebook> {
        let parse =
            || Notebook::is_notebook_path(&self.path).then(|| Notebook::parse(&self.text).ok())?;
        self.notebook.get_or_init(parse).as_ref()
    }

    pub fn get_line_index(&self) -> &LineIndex {
        self.line_index.get_or_init(|| LineIndex::new(&self.text))
    }

    pub fn get_position(&self, offset: u32) -> Position {
        let utf8 = self.get_line_index().line_col(offset.into());
        let column =
            self.get_line_index().to_wide(WideEncoding::Utf32, utf8).map_or(utf8.col, |it| it.col);
        let bom_width = u32::from(utf8.line == 0 && self.text.starts_with('\u{feff}'));
        Position { line: utf8.line + 1, column: column.saturating_sub(bom_width) + 1 }
    }

    /// Makes [`Self::line`] return `*` for each character whose byte offset is not `is_visible`.
    /// `text`, positions and fingerprints are not affected. Only the first call has an effect.
    pub fn redact(&self, is_visible: &dyn Fn(usize) -> bool) {
        let mask = |(offset, character): (usize, char)| {
            let is_layout = character.is_whitespace() || character == '\u{feff}';
            if is_layout || is_visible(offset) { character } else { '*' }
        };
        for cell in self.get_notebook().map_or(&[][..], |notebook| &notebook.cells) {
            let to_saved =
                |offset| self.to_saved_span(Span::new(offset..offset + 1)).start as usize;
            let is_visible = |offset| is_visible(to_saved(cell.span.start as usize + offset));
            cell.file.redact(&is_visible);
        }
        let build_text = || self.text.char_indices().map(mask).collect();
        self.redacted.get_or_init(|| Self::without_syntax(PathBuf::new(), build_text()).into());
    }

    /// The text of a line, counted from 1, without its line end or a byte order bom_width.
    /// Reports quote source only through this function, so that they omit what is redacted.
    pub fn get_line(&self, line: u32) -> &str {
        let file = self.redacted.get().map_or(self, |redacted| redacted);
        let text = file.get_line_index().line(line - 1).map_or("", |range| &file.text[range]);
        text.trim_end_matches(['\r', '\n']).trim_start_matches('\u{feff}')
    }
}

/// A cache of indexed code files. The language server keeps it between runs.
pub struct Sources {
    parser: Parser,
    files: FxHashMap<PathBuf, Arc<SourceFile>>,
    /// The files that may have changed since they were parsed.
    stale_files: FxHashMap<PathBuf, Arc<SourceFile>>,
    /// For each file, the number of the run that first read it.
    first_runs: FxHashMap<PathBuf, usize>,
    run_number: usize,
    file_system: FileSystem,
}

impl Sources {
    pub fn new(parser: Parser) -> Self {
        let (files, stale_files, first_runs, file_system) = Default::default();
        Self { parser, files, stale_files, first_runs, run_number: 0, file_system }
    }

    pub fn file_system(&self) -> &FileSystem {
        &self.file_system
    }

    /// Prepares for another run. A file whose text is unchanged keeps its `Arc`.
    pub fn refresh(&mut self) {
        self.run_number += 1;
        let unchanged = self.file_system.retain_unchanged(|path| self.files.contains_key(path));
        self.stale_files = self.files.extract_if(|path, _| !unchanged.contains(path)).collect();
    }

    /// The number of the run that first asked for `path`. If later files get later ids, a new file
    /// leaves the cached results for the others valid.
    pub fn find_first_run(&mut self, path: &Path) -> usize {
        match self.first_runs.get(path) {
            Some(&run_number) => run_number,
            None => *self.first_runs.entry(path.into()).or_insert(self.run_number),
        }
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.files.get(path).is_some_and(|file| !file.text.is_empty())
            || self.file_system.exists(path)
    }

    /// Reads the `paths` that are not cached, in parallel.
    pub fn prefetch<'a>(&mut self, paths: impl Iterator<Item = &'a PathBuf>) {
        let mut missing: Vec<_> = paths.filter(|path| !self.files.contains_key(*path)).collect();
        missing.sort_unstable();
        missing.dedup();
        let read: Vec<_> =
            missing.into_par_iter().map(|path| (path.clone(), self.read(path))).collect();
        self.files.extend(read);
    }

    pub fn get(&mut self, path: &Path) -> Arc<SourceFile> {
        if !self.files.contains_key(path) {
            self.files.insert(path.into(), self.read(path));
        }
        self.files[path].clone()
    }

    /// Caches `file`, which was indexed again, for its path.
    pub fn replace(&mut self, file: Arc<SourceFile>) {
        self.files.insert(file.path.clone(), file);
    }

    fn read(&self, path: &Path) -> Arc<SourceFile> {
        let text = match Language::from_path(path) {
            None | Some(Language::Rust) => self.file_system.read(path),
            Some(_) => self.file_system.read_with(path, encoding::read_source),
        };
        match (text, self.stale_files.get(path)) {
            (Ok(text), Some(old)) if !text.is_empty() && text == old.text => old.clone(),
            (Ok(text), _) => Arc::new(SourceFile::parse(path.into(), text, self.parser)),
            (Err(error), _) => Arc::new(SourceFile::from_read_error(path, &error)),
        }
    }
}
