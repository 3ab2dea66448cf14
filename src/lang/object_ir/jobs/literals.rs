//! Finds strings and comments without a parser, so that code with syntax errors is redacted too.

use std::ops::Range;

use crate::source::{Language, SourceFile, Span};

/// Returns the contents of each string and comment, as spans of the saved text.
pub fn find_strings_and_comments(file: &SourceFile) -> Vec<Span> {
    // Each row has the opening and the closing delimiter, and whether a backslash escapes.
    let delimiters: &[(&str, &str, bool)] = match file.get_language() {
        Language::Python => &[
            ("\"\"\"", "\"\"\"", true),
            ("'''", "'''", true),
            ("\"", "\"", true),
            ("'", "'", true),
            ("#", "\n", false),
        ],
        _ => &[
            ("\"\"\"", "\"\"\"", false),
            ("'\"", "'", false),
            ("\"", "\"", true),
            ("//", "\n", false),
            ("/*", "*/", false),
        ],
    };
    let (code, mut offset, mut ranges) =
        (file.get_code().as_bytes(), 0, Vec::<Range<usize>>::new());
    while offset < code.len() {
        let delimiter = delimiters.iter().find(|it| code[offset..].starts_with(it.0.as_bytes()));
        let Some(&(open, close, has_escapes)) = delimiter else {
            offset += 1;
            continue;
        };
        let start = offset + open.len();
        offset = start;
        // A string with a one-character delimiter ends with its line, even if it is not closed.
        let is_end = |rest: &[u8]| {
            rest.starts_with(close.as_bytes()) || (close.len() == 1 && rest[0] == b'\n')
        };
        while offset < code.len() && !is_end(&code[offset..]) {
            offset += if has_escapes && code[offset] == b'\\' { 2 } else { 1 };
        }
        ranges.push(start..offset.min(code.len()));
        offset += close.len();
    }
    ranges.into_iter().map(|range| file.to_saved_span(Span::new(range))).collect()
}
