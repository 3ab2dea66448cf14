//! `// lineage:` comments and the code that each one applies to.

mod constant;

use std::cell::LazyCell;

pub use constant::evaluate_constant;

use super::lexer::{Kind, Token, Tokens};
use crate::source::{Directive, DirectiveKind, Span, parse_directive};

/// `find_constant` returns the value of a constant that an `at-most` names.
pub fn collect_directives(
    lexed: &Tokens,
    text: &str,
    find_constant: &mut dyn FnMut(&str) -> Option<u64>,
) -> Vec<Directive> {
    let ends = LazyCell::new(|| find_statement_ends(&lexed.tokens, text));
    let read = |&(comment, next): &(Span, usize)| {
        let line = text[comment.to_range()].trim_end();
        let words = line[2..].trim_start().strip_prefix("lineage:")?;
        // `lineage::NAME` is a path in commented-out code.
        (!words.starts_with(':')).then(|| Directive {
            comment: Span { end: comment.start + line.len() as u32, ..comment },
            target: find_target(&lexed.tokens, &ends, text, comment, next).unwrap_or(comment),
            kind: parse_directive(words.trim())
                .or_else(|_| {
                    parse_directive(&constant::substitute_constants(words.trim(), find_constant))
                })
                .unwrap_or_else(DirectiveKind::Invalid),
        })
    };
    lexed.comments.iter().filter_map(read).collect()
}

fn find_target(
    tokens: &[Token],
    ends: &[u32],
    text: &str,
    comment: Span,
    next: usize,
) -> Option<Span> {
    let line_start = text[..comment.start as usize].rfind('\n').map_or(0, |index| index + 1);
    let first = tokens[..next].partition_point(|token| token.span.end as usize <= line_start);
    let index =
        (first..tokens.len()).find(|&index| index >= next || !tokens[index].kind.is_closing())?;
    Some(tokens[index].span.to(tokens[ends[index] as usize].span))
}

/// For each token, the last token of a statement or item that starts there.
fn find_statement_ends(tokens: &[Token], text: &str) -> Vec<u32> {
    let mut ends = vec![0; tokens.len()];
    for (index, token) in tokens.iter().enumerate().rev() {
        let last = token.last as usize;
        let is_end = tokens.get(last + 1).is_none_or(|after| match tokens[last].kind {
            _ if after.kind.is_closing() => true,
            Kind::Semi => true,
            Kind::CloseBrace => {
                matches!(after.kind, Kind::Ident | Kind::Pound | Kind::Lifetime | Kind::Comma)
                    && !matches!(&text[after.span.to_range()], "else" | "in")
            }
            _ => false,
        });
        ends[index] = if is_end { token.last } else { ends[last + 1] };
    }
    ends
}
