//! Nesting limits, checked on tokens before the parser builds a tree that is dropped recursively.

use ruff_python_ast::token::TokenKind;
use ruff_python_parser::{Mode, lexer};

use crate::source::{MAX_BRACKETS, MAX_CHAIN, Span, SyntaxError};

/// The inside of one pair of brackets, or a logical line.
#[derive(Default)]
struct Level {
    closing_bracket: Option<TokenKind>,
    /// The total `chain_length` of the enclosing levels.
    outer_length: usize,
    chain_length: usize,
    /// The number of enclosing brackets and `for` clauses.
    depth: usize,
    /// The number of `lambda` parameters, `with` items and `yield` operands that are open. Inside
    /// those, a comma does not end the chain.
    open_lists: usize,
}

/// Checks an upper bound on the syntax tree depth of the code at `cell` in `source`.
pub fn check_limits(source: &str, cell: Span, mode: Mode) -> Result<(), SyntaxError> {
    let code = &source[cell.to_range()];
    let Some(message) = find_violation(code, mode) else { return Ok(()) };
    // The lexer does not expose offsets, so bisect for the longest prefix within the limits.
    let (mut valid, mut invalid) = (0, code.len());
    while valid + 1 < invalid {
        let middle = valid.midpoint(invalid);
        match find_violation(&code[..code.floor_char_boundary(middle)], mode) {
            Some(_) => invalid = middle,
            None => valid = middle,
        }
    }
    let start = cell.start + code.floor_char_boundary(valid) as u32;
    Err(SyntaxError { span: Span { start, end: start }, message })
}

fn find_violation(code: &str, mode: Mode) -> Option<String> {
    use TokenKind::*;
    let mut lexer = lexer::lex(code, mode);
    let (mut enclosing, mut level) = (Vec::new(), Level::default());
    let mut block_depth = 0_usize;
    loop {
        match lexer.next_token() {
            EndOfFile => return Option::None,
            Indent => block_depth += 1,
            Dedent => block_depth = block_depth.saturating_sub(1),
            Newline => (enclosing, level) = Default::default(),
            Comma | Equal | Semi if level.open_lists == 0 => level.chain_length = 0,
            Lambda | With | Yield => {
                level.open_lists += 1;
                level.chain_length += 1;
            }
            For => level.depth += 1,
            Colon => level.open_lists = level.open_lists.saturating_sub(1),
            opening @ (Lpar | Lsqb | Lbrace) => {
                level.chain_length += 1;
                let closing_bracket = Some(match opening {
                    Lpar => Rpar,
                    Lsqb => Rsqb,
                    _ => Rbrace,
                });
                let outer_length = level.outer_length + level.chain_length;
                let depth = level.depth + 1;
                enclosing.push(level);
                level = Level { closing_bracket, outer_length, depth, ..Level::default() };
            }
            kind if Some(kind) == level.closing_bracket => level = enclosing.pop()?,
            kind if kind.is_operator() || matches!(kind, If | Await) => {
                level.chain_length += 1;
            }
            _ => continue,
        }
        if level.depth + block_depth > MAX_BRACKETS {
            return Some(format!(
                "brackets, blocks and `for` clauses nest more than {MAX_BRACKETS} deep"
            ));
        }
        if level.outer_length + level.chain_length > MAX_CHAIN {
            return Some(format!("an expression chains more than {MAX_CHAIN} operations"));
        }
    }
}
