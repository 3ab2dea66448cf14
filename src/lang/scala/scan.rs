//! What a token scan tells of a file before it is parsed.

use logos::{Lexer, Logos};

use crate::source::{Name, Span};

/// Operators and other characters are errors, which the scans ignore.
#[derive(Logos, PartialEq)]
#[logos(skip r"[ \t\r\n]+")]
enum Token {
    #[regex(r"[\p{XID_Start}_$][\p{XID_Continue}$]*|`[^`\n]+`")]
    Identifier,
    #[regex(r"[(\[{]")]
    Open,
    #[regex(r"[)\]}]")]
    Close,
    #[token("//", |lexer| skip_past(lexer, "\n"))]
    #[token("/*", skip_block_comment)]
    #[token("\"\"\"", |lexer| skip_past(lexer, "\"\"\""))]
    #[regex(r#""([^"\\\n]|\\[^\n])*"|'([^'\\\n]|\\[^\n])'"#)]
    CommentOrLiteral,
}

fn skip_past(lexer: &mut Lexer<Token>, terminator: &str) {
    let rest = lexer.remainder();
    lexer.bump(rest.find(terminator).map_or(rest.len(), |index| index + terminator.len()));
}

fn skip_block_comment(lexer: &mut Lexer<Token>) {
    let (mut rest, mut depth) = (lexer.remainder().as_bytes(), 1);
    while depth > 0 {
        (rest, depth) = match rest {
            [b'/', b'*', tail @ ..] => (tail, depth + 1),
            [b'*', b'/', tail @ ..] => (tail, depth - 1),
            [_, tail @ ..] => (tail, depth),
            [] => break,
        };
    }
    lexer.bump(lexer.remainder().len() - rest.len());
}

/// Yields each token with its span and the number of brackets that are open after it.
fn scan_tokens(text: &str) -> impl Iterator<Item = (Token, Span, usize)> {
    let mut depth = 0_usize;
    Token::lexer(text).spanned().filter_map(move |(token, range)| {
        let token = token.ok()?;
        match token {
            Token::Open => depth += 1,
            Token::Close => depth = depth.saturating_sub(1),
            _ => {}
        }
        Some((token, Span::new(range), depth))
    })
}

/// Returns the first bracket that is nested in `limit` others.
pub fn find_deep_bracket(text: &str, limit: usize) -> Option<Span> {
    scan_tokens(text).find(|&(.., depth)| depth > limit).map(|(_, span, _)| span)
}

/// Lists a superset of the names that the file defines in its packages.
pub fn list_defined_names(text: &str) -> Vec<Name> {
    let (mut names, mut previous, mut has_package_object) = (Vec::new(), "", false);
    for (token, span, depth) in scan_tokens(text).filter(|it| it.0 != Token::CommentOrLiteral) {
        let word = &text[span.to_range()];
        let is_defined = match previous {
            "class" | "object" | "trait" | "enum" => true,
            "def" | "val" | "var" | "type" | "given" => depth == 0 || has_package_object,
            _ => false,
        };
        if is_defined && token == Token::Identifier {
            names.push(word.trim_matches('`').into());
        }
        has_package_object |= (previous, word) == ("package", "object");
        previous = word;
    }
    names
}
