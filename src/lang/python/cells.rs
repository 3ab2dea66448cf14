//! Extracts the Python code of a script, a Jupyter notebook or a Databricks export.
//!
//! IPython syntax that Ruff does not read is overwritten with whitespace, which keeps every offset.

use std::borrow::Cow;
use std::path::Path;

use ruff_python_parser::Mode;

use crate::source::{Notebook, Span, SyntaxError};

const EXPORT_HEADER: &str = "# Databricks notebook source";
const EXPORT_SEPARATOR: &str = "\n# COMMAND ----------";
const EXPORT_MAGIC_PREFIX: &str = "# MAGIC ";
/// The magics whose cell is Python code that runs in the notebook's namespace.
const PYTHON_MAGICS: [&str; 5] = ["%%time", "%%timeit", "%%capture", "%%pyspark", "%python"];
/// Databricks writes these cell magics with a single `%`.
const LANGUAGE_MAGICS: [&str; 8] =
    ["%md", "%md-sandbox", "%sql", "%scala", "%r", "%sh", "%fs", "%skip"];
/// The commands that IPython runs as magics even without a `%`.
const AUTOMAGICS: [&str; 4] = ["pip install ", "pip uninstall ", "conda install ", "cd /"];

pub struct Code<'a> {
    pub source: Cow<'a, str>,
    /// They cover `source`, except for one line feed after each.
    pub cells: Vec<Span>,
    /// [`Mode::Ipython`] for a notebook or an export.
    pub mode: Mode,
    notebook: Option<Notebook>,
}

impl<'a> Code<'a> {
    pub fn extract(path: &Path, text: &'a str) -> Result<Self, SyntaxError> {
        if Notebook::is_notebook_path(path) {
            return Notebook::parse(text).map(Self::from_notebook);
        }
        if text.trim_start_matches('\u{feff}').starts_with(EXPORT_HEADER) {
            return Ok(Self::from_export(text));
        }
        let cells = vec![Span::new(0..text.len())];
        Ok(Self { source: text.into(), cells, mode: Mode::Module, notebook: None })
    }

    fn from_notebook(notebook: Notebook) -> Self {
        let is_python = notebook.language.as_ref().is_none_or(|it| it.contains("py"));
        let cells = notebook.cells.iter().filter(|_| is_python).map(|cell| cell.span);
        let cells: Vec<_> = cells.collect();
        let masked: Vec<_> =
            cells.iter().map(|cell| mask_magics(&notebook.source[cell.to_range()])).collect();
        let source = masked.join("\n").into();
        Self { source, cells, mode: Mode::Ipython, notebook: Some(notebook) }
    }

    fn from_export(text: &str) -> Self {
        let ends = text.match_indices(EXPORT_SEPARATOR).map(|(end, _)| end).chain([text.len()]);
        let split =
            |start: &mut usize, end| Some(Span::new(std::mem::replace(start, end + 1)..end));
        let cells: Vec<_> = ends.scan(0, split).collect();
        let masked: Vec<_> =
            cells.iter().map(|cell| mask_magics(&uncomment_cell(&text[cell.to_range()]))).collect();
        Self { source: masked.join("\n").into(), cells, mode: Mode::Ipython, notebook: None }
    }

    /// Converts a span of [`Self::source`] to one of the file.
    pub fn to_saved_span(&self, span: Span) -> Span {
        self.notebook.as_ref().map_or(span, |notebook| notebook.to_saved_span(span))
    }
}

/// An export comments out each line of a cell that has a magic.
fn uncomment_cell(cell: &str) -> String {
    let uncomment = |line: &str| match line.strip_prefix(EXPORT_MAGIC_PREFIX) {
        Some(code) => create_padding(EXPORT_MAGIC_PREFIX.len()) + code,
        None => line.into(),
    };
    let first_line = cell.lines().find_map(|line| line.strip_prefix(EXPORT_MAGIC_PREFIX));
    if first_line.is_some_and(|it| it.starts_with("%time ") || is_python_magic(it)) {
        cell.split_inclusive('\n').map(uncomment).collect()
    } else {
        cell.into()
    }
}

fn get_first_word(line: &str) -> &str {
    line.split_whitespace().next().unwrap_or_default()
}

fn is_python_magic(line: &str) -> bool {
    PYTHON_MAGICS.contains(&get_first_word(line))
}

/// Whitespace that is no indentation, because a form feed resets the column to 0.
fn create_padding(length: usize) -> String {
    " ".repeat(length - 1) + "\x0c"
}

/// Returns a text of the same length as `cell`.
fn mask_magics(cell: &str) -> String {
    let mut masked = String::with_capacity(cell.len());
    // IPython removes the indentation of the first line of code from every line.
    let mut cell_indentation = None;
    for line in cell.split_inclusive('\n') {
        let code = line.trim_start_matches([' ', '\t', '\x0c']);
        let indentation = &line[..line.len() - code.len()];
        let (word, is_first) = (get_first_word(code), cell_indentation.is_none());
        if word.is_empty() || word.starts_with('#') {
            masked += line;
        } else if is_first && is_python_magic(code) {
            masked += &create_blank_line(line);
        } else if is_first && (word.starts_with("%%") || LANGUAGE_MAGICS.contains(&word)) {
            return " ".repeat(cell.len());
        } else if AUTOMAGICS.iter().any(|command| line.starts_with(command)) {
            masked += &create_blank_line(line);
        } else {
            let kept = indentation.strip_prefix(*cell_indentation.get_or_insert(indentation));
            let kept = kept.unwrap_or(indentation);
            let code = code.strip_prefix("%time ").map_or(code, |it| it.trim_start_matches(' '));
            let removed_length = line.len() - kept.len() - code.len();
            if removed_length > 0 {
                masked += &create_padding(removed_length);
            }
            masked.extend([kept, &code.replacen("= %time ", "=       ", 1)]);
        }
    }
    masked
}

fn create_blank_line(line: &str) -> String {
    " ".repeat(line.len() - 1) + "\n"
}
