//! Finds the parts of Rust source that are free text.

use logos::Logos;

use super::lexer::Kind;
use crate::source::Span;

/// Returns the contents of the string literals and comments in `text`, without the opening `//` or
/// the quotes.
pub fn find_strings_and_comments(text: &str) -> impl Iterator<Item = Span> {
    Kind::lexer(text.as_bytes()).spanned().filter_map(|(kind, range)| {
        Some(Span::new(match kind {
            Ok(Kind::Literal) => {
                let (prefix, rest) = text[range.clone()].split_once('"')?;
                let start = range.start + prefix.len() + 1;
                start..start + rest.rfind('"')?
            }
            Ok(Kind::LineComment | Kind::BlockComment) => range.start + 2..range.end,
            _ => return None,
        }))
    })
}
