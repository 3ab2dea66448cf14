//! `lineage:` comments and the statement that each one applies to.

use std::cmp::Reverse;

use crate::source::{Directive, DirectiveKind, Span, parse_directive};

/// `comments` are all comments of `text` in source order, each with its delimiter. `statements`
/// are its statements and definitions at every nesting level, in any order.
pub fn collect_directives(comments: &[Span], statements: &[Span], text: &str) -> Vec<Directive> {
    let mut statements = statements.to_vec();
    statements.sort_unstable_by_key(|span| (span.start, Reverse(span.end)));
    let code_offsets = find_code_offsets(comments, text);
    let read = |(&comment, code_offset): (&Span, u32)| {
        let line = text[comment.to_range()].trim_end();
        let body = line.strip_prefix("//").or_else(|| line.strip_prefix('#'))?;
        let words = body.trim_start().strip_prefix("lineage:")?;
        Some(Directive {
            comment: Span { end: comment.start + line.len() as u32, ..comment },
            target: find_target(&statements, code_offset).unwrap_or(comment),
            kind: parse_directive(words.trim()).unwrap_or_else(DirectiveKind::Invalid),
        })
    };
    comments.iter().zip(code_offsets).filter_map(read).collect()
}

/// For each comment, the offset of the first code on its line or, if there is none, below it.
fn find_code_offsets(comments: &[Span], text: &str) -> Vec<u32> {
    let skip_whitespace = |from: usize| (text.len() - text[from..].trim_start().len()) as u32;
    let mut offsets = vec![0; comments.len()];
    for (index, comment) in comments.iter().enumerate().rev() {
        let previous_end = index.checked_sub(1).map_or(0, |it| comments[it].end as usize);
        let before = &text[previous_end..comment.start as usize];
        let line_start = previous_end + before.rfind(['\n', '\r']).map_or(0, |it| it + 1);
        let on_line = skip_whitespace(line_start);
        let below = skip_whitespace(comment.end as usize);
        offsets[index] = match comments.get(index + 1) {
            _ if on_line < comment.start => on_line,
            Some(next) if next.start == below => offsets[index + 1],
            _ => below,
        };
    }
    offsets
}

/// The outermost statement that starts at `offset`, or else the innermost one that contains it.
fn find_target(statements: &[Span], offset: u32) -> Option<Span> {
    let (before, after) = statements.split_at(statements.partition_point(|it| it.start < offset));
    let starting = after.first().filter(|span| span.start == offset);
    starting.or_else(|| before.iter().rfind(|span| offset < span.end)).copied()
}
