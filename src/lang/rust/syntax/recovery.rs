//! Error recovery for an unclosed delimiter, string or comment.
//!
//! Indentation determines where an incomplete item ends. Each item that does not lex in isolation
//! is replaced with spaces, which preserves the offsets of all other tokens.

use std::ops::Range;

use super::lexer::{self, Tokens};
use crate::source::{Span, SyntaxError};

/// The maximum number of segments in a valid item, whose strings may have lines that look like
/// items.
const MAX_SEGMENTS: usize = 8;
/// The maximum nesting depth of the `impl`, `trait` and `mod` blocks that are searched.
const MAX_BLOCK_DEPTH: usize = 8;
/// A function with more unmatched parentheses and square brackets loses its whole body.
const MAX_UNMATCHED_BRACKETS: usize = 8;

/// Tokenizes `text`. After a lexical error, returns the tokens of the valid items.
pub fn tokenize(text: &str) -> Tokens {
    let lexed = lexer::tokenize(text);
    if lexed.error.is_none() {
        return lexed;
    }
    let mut recovery = Recovery { text, recovered: text.into(), first_error: None };
    recovery.recover_items(lexer::measure_preamble(text)..text.len(), 0);
    let recovered = lexer::tokenize(&recovery.recovered);
    if recovered.error.is_some() {
        lexed
    } else {
        Tokens { error: recovery.first_error, ..recovered }
    }
}

struct Recovery<'a> {
    text: &'a str,
    recovered: String,
    first_error: Option<SyntaxError>,
}

/// A line that is not blank.
struct Line<'a> {
    indent: usize,
    code: &'a str,
    /// The byte range of `code` in the file.
    bytes: Range<usize>,
}

impl<'a> Recovery<'a> {
    fn iter_lines(&self, range: Range<usize>) -> impl Iterator<Item = Line<'a>> + use<'a> {
        let mut next = range.start;
        self.text[range].split_inclusive('\n').filter_map(move |line| {
            let (indent, code) = (line.len() - line.trim_start().len(), line.trim());
            let start = next + indent;
            next += line.len();
            (!code.is_empty()).then_some(Line { indent, code, bytes: start..start + code.len() })
        })
    }

    fn find_error(&self, range: Range<usize>) -> Option<SyntaxError> {
        let (base, error) = (range.start as u32, lexer::tokenize(&self.text[range]).error?);
        let span = Span { start: base + error.span.start, end: base + error.span.end };
        Some(SyntaxError { span, ..error })
    }

    /// Splits `range` at each item that is indented no more than the preceding items, and erases
    /// the invalid ones.
    fn recover_items(&mut self, range: Range<usize>, depth: usize) {
        let (mut starts, mut indent) = (vec![range.start], usize::MAX);
        for line in self.iter_lines(range.clone()) {
            if line.indent <= indent && find_item_keyword(line.code).is_some() {
                indent = line.indent;
                starts.push(line.bytes.start - indent);
            }
        }
        starts.push(range.end);
        let mut rest = &starts[..];
        while let [start, ends @ ..] = rest
            && let Some(&end) = ends.first()
        {
            let valid_end = ends
                .iter()
                .take(MAX_SEGMENTS)
                .position(|&end| self.find_error(*start..end).is_none());
            if valid_end.is_none() {
                self.recover_item(*start..end, depth);
            }
            rest = &ends[valid_end.unwrap_or(0)..];
        }
    }

    fn recover_item(&mut self, range: Range<usize>, depth: usize) {
        let lines: Vec<_> = self.iter_lines(range.clone()).collect();
        let Some(first) = lines.first() else { return };
        // Trailing attributes and comments belong to the next item.
        let is_own = |line: &&Line| {
            line.indent > first.indent
                || !(line.code.starts_with("#[") || line.code.starts_with("//"))
        };
        let own_end = lines.iter().rfind(is_own).map_or(range.end, |line| line.bytes.end);
        let end = if self.find_error(own_end..range.end).is_none() { own_end } else { range.end };
        let start = first.bytes.start;

        let header_end = self.text[start..end].find('{').map(|brace| start + brace);
        let body_start = header_end
            .filter(|&brace| self.find_error(start..brace).is_none())
            .map(|brace| brace + 1);
        let closing_line =
            lines.iter().rfind(|line| line.indent == first.indent && line.code.starts_with('}'));
        match (find_item_keyword(first.code), body_start, closing_line) {
            (Some("impl" | "trait" | "mod"), Some(body_start), Some(closing_line))
                if depth < MAX_BLOCK_DEPTH && body_start <= closing_line.bytes.start =>
            {
                self.recover_items(body_start..closing_line.bytes.start, depth + 1);
                self.recover_items(closing_line.bytes.start + 1..range.end, MAX_BLOCK_DEPTH);
            }
            (Some("fn"), ..) if self.erase_unmatched_brackets(start..end) => {}
            // Keep the signature, which gives callers the return type.
            (Some("fn"), Some(body_start), _) if body_start < end => {
                self.erase_range(start, body_start..end, '}')
            }
            _ => self.erase_range(start, start..end, ';'),
        }
    }

    /// Erases the parentheses and square brackets that have no partner, if `range` then has no
    /// error. Its calls and nested items remain, so the edit changes nothing for other functions.
    fn erase_unmatched_brackets(&mut self, range: Range<usize>) -> bool {
        let mut item = self.text[range.clone()].to_owned();
        for _ in 0..=MAX_UNMATCHED_BRACKETS {
            match lexer::tokenize(&item).error.map(|error| error.span.to_range()) {
                Some(span) if matches!(item.get(span.clone()), Some("(" | ")" | "[" | "]")) => {
                    item.replace_range(span, " ")
                }
                Some(_) => break,
                None => {
                    self.record_error(range.clone());
                    self.recovered.replace_range(range, &item);
                    return true;
                }
            }
        }
        false
    }

    fn record_error(&mut self, range: Range<usize>) {
        self.first_error = self.first_error.take().or_else(|| self.find_error(range));
    }

    /// Replaces `range`, the tail of the item at `start`, with spaces followed by `last`.
    fn erase_range(&mut self, start: usize, range: Range<usize>, last: char) {
        self.record_error(start..range.end);
        let mut blank = " ".repeat(range.len() - 1);
        blank.push(last);
        self.recovered.replace_range(range, &blank);
    }
}

/// The keyword of the item that a line starts.
fn find_item_keyword(code: &str) -> Option<&str> {
    const QUALIFIERS: [&str; 9] =
        ["pub", "crate", "super", "async", "unsafe", "default", "extern", "C", "const"];
    const KEYWORDS: [&str; 10] =
        ["fn", "impl", "trait", "mod", "struct", "enum", "type", "use", "static", "macro_rules"];
    let words = code.split([' ', '\t', '(', ')', '<', '!', '"']).filter(|word| !word.is_empty());
    let mut constant = None;
    for word in words.take_while(|_| code.starts_with(char::is_alphabetic)) {
        if !QUALIFIERS.contains(&word) {
            return KEYWORDS.contains(&word).then_some(word).or(constant);
        }
        constant = (word == "const").then_some(word);
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::lang::rust::syntax::ItemTree;

    const FILE: &str = r##"use a::b;

fn first() {
    let code = r#"
fn quoted() {
}"#;
}

impl Model {
    #[inline]
    pub fn typed(&self, rows: usize) -> Rdd {
        let é = go("text", [rows]);
    }

    // lineage: cuts
    pub(crate) async fn after(&self) { say("text") }
}

#[test]
fn last() { say('"', "text") }
"##;

    #[test]
    fn an_error_in_one_function_does_not_affect_the_others() {
        let list_other_functions = |text: &str| -> Vec<_> {
            let item_tree = ItemTree::scan(text);
            let kept = item_tree
                .functions
                .iter()
                .filter(|f| ["first", "after", "last"].contains(&&*f.name));
            kept.map(|f| (text[f.span.to_range()].to_owned(), f.parent_impl, f.is_test)).collect()
        };
        let edited_range = FILE.find("(&self, rows").unwrap()..FILE.find("}\n\n    //").unwrap();
        for offset in edited_range.filter(|&offset| FILE.is_char_boundary(offset)) {
            let inserted = ["{", "}", "(", "]", "\"", "r#\"", "/*"]
                .map(|opener| [&FILE[..offset], opener, &FILE[offset..]].concat());
            let truncated = [&FILE[..offset], &FILE[FILE.find("\n\n    //").unwrap()..]].concat();
            for text in inserted.iter().chain([&truncated]) {
                assert_eq!(list_other_functions(text), list_other_functions(FILE), "{text}");
                assert_eq!(ItemTree::scan(text).directives.len(), 1, "{text}");
            }
        }
    }

    #[test]
    fn the_error_span_is_in_the_invalid_function() {
        let text = FILE.replace("[rows]);", "[rows]); if ready {");
        let span = ItemTree::scan(&text).error.unwrap().span;
        assert!(text[..span.start as usize].ends_with("-> Rdd "));
    }
}
