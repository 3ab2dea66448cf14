//! The language front ends. Only `check` and `cli` import them.

pub mod object_ir;
mod obstacle;
pub mod python;
pub mod rust;
pub mod scala;

use std::path::Path;

use crate::source::{Language, SourceFile, Span, Syntax};
use object_ir::{Dialect, ObjectFile};

/// Returns `None` for a Rust file. A Rust module can have any extension.
pub fn find_dialect(path: &Path) -> Option<&'static Dialect> {
    match Language::from_path(path)? {
        Language::Rust => None,
        Language::Python => Some(&python::DIALECT),
        Language::Scala => Some(&scala::DIALECT),
    }
}

/// Returns the contents of the strings and comments of a code file, which may have secrets.
pub fn find_strings_and_comments(file: &SourceFile) -> Vec<Span> {
    match find_dialect(&file.path) {
        Some(_) => object_ir::find_strings_and_comments(file),
        None => rust::syntax::find_strings_and_comments(&file.text).collect(),
    }
}

pub fn index_file(path: &Path, text: &str) -> Box<dyn Syntax> {
    match find_dialect(path) {
        Some(dialect) => Box::new(ObjectFile::new(dialect, path, text)),
        None => rust::syntax::index_file(text),
    }
}
