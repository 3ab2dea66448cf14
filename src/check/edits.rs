//! Applies edits to a file's text, and validates the result.

use crate::lang::{self, rust};
use crate::lints::Edit;
use crate::source::{SourceFile, Workspace};

impl Edit {
    /// The replacement as it is saved, which in a notebook is JSON-escaped.
    pub fn encode_text(&self, workspace: &Workspace) -> String {
        workspace.get_file(self.location.file).encode_code(self.location.span, &self.text).into()
    }
}

/// Applies `edits`, which must not overlap. Edits at the same offset keep their order.
pub fn apply_edits<'a>(file: &SourceFile, edits: impl IntoIterator<Item = &'a Edit>) -> String {
    let mut edits: Vec<_> = edits.into_iter().collect();
    edits.sort_by_key(|edit| edit.location.span);
    let (mut result, mut copied) = (String::with_capacity(file.text.len()), 0);
    for Edit { location, text } in edits {
        result.push_str(&file.text[copied..location.span.start as usize]);
        result.push_str(&file.encode_code(location.span, text));
        copied = location.span.end as usize;
    }
    result + &file.text[copied..]
}

/// Whether `text`, which replaces that of `file`, parses. In a language whose parser recovers, it
/// may have as many syntax errors as `file`.
pub fn is_valid_replacement(file: &SourceFile, text: &str) -> bool {
    // The parsers recurse per nesting level.
    stacker::grow(256 << 20, || match lang::find_dialect(&file.path) {
        Some(dialect) => {
            let count_errors = |text| (dialect.lower)(&file.path, text).errors.len();
            count_errors(text) <= count_errors(&file.text)
        }
        None => {
            let syntax = rust::syntax::index_file(text);
            syntax.get_error().is_none() && syntax.check_fully(text).is_ok()
        }
    })
}
