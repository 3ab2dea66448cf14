//! Nesting limits, checked on tokens before the recursive parser runs.

use super::lexer::{Kind, Token, Tokens};
use crate::source::{MAX_BRACKETS, MAX_CHAIN, Span, SyntaxError};

#[derive(Clone, Copy, Default)]
struct Level {
    /// The total `chain_length` of the enclosing levels.
    outer_length: usize,
    chain_length: usize,
    /// The number of unclosed `<`, inside which a comma does not end the expression.
    angle_depth: usize,
    /// Whether the last `|` may have opened a closure parameter list, where a comma does not end
    /// the expression.
    in_closure_parameters: bool,
    is_attribute: bool,
}

impl Level {
    fn end_expression(&mut self) {
        (self.chain_length, self.angle_depth, self.in_closure_parameters) = (0, 0, false);
    }
}

/// Checks an upper bound on the syntax tree depth, to which both chains and delimiters add.
pub fn check_limits(lexed: &Tokens, text: &str) -> Result<(), SyntaxError> {
    let mut enclosing: Vec<Level> = Vec::new();
    let (mut level, mut closed) = (Level::default(), Level::default());
    let mut previous = Token { kind: Kind::Semi, span: Span::default(), last: 0 };
    let mut index = 0;
    while let Some(token) = lexed.tokens.get(index) {
        index += 1;
        match (previous.kind, token.kind) {
            (_, Kind::Semi | Kind::FatArrow) | (Kind::CloseBrace, Kind::Pound) => {
                level.end_expression()
            }
            (_, Kind::Comma) if level.angle_depth == 0 && !level.in_closure_parameters => {
                level.chain_length = 0
            }
            (_, Kind::Less) => {
                let is_operator = matches!(previous.kind, Kind::Literal | Kind::CloseParen)
                    || (previous.kind == Kind::Less && level.angle_depth == 0);
                level.angle_depth += usize::from(!is_operator);
                level.chain_length += 1;
            }
            (_, Kind::Greater) if level.angle_depth > 0 => level.angle_depth -= 1,
            (_, Kind::Pipe) => {
                level.in_closure_parameters = match previous.kind {
                    Kind::Ident => may_precede_closure(&text[previous.span.to_range()]),
                    Kind::CloseBracket => closed.is_attribute,
                    kind => !matches!(kind, Kind::Literal | Kind::CloseParen),
                };
                level.chain_length += 1;
            }
            (Kind::CloseBrace, Kind::Ident) => {
                if !matches!(&text[token.span.to_range()], "else" | "as" | "in") {
                    level.end_expression();
                }
            }
            (Kind::Ident | Kind::Lifetime, Kind::Ident) => level.chain_length += 1,
            (_, Kind::Ident | Kind::Literal | Kind::Lifetime | Kind::Colon | Kind::Comma) => {}
            (_, kind) if kind.is_opening() => {
                level.chain_length += 1;
                enclosing.push(level);
                let is_attribute = previous.kind == Kind::Pound;
                level = Level {
                    outer_length: level.outer_length + level.chain_length,
                    is_attribute,
                    ..Level::default()
                };
                // Skip a group that has too few tokens to exceed a limit.
                let last = token.last as usize;
                if lexed.depth <= MAX_BRACKETS && level.outer_length + last <= MAX_CHAIN + index {
                    index = index.max(last);
                }
            }
            (_, kind) if kind.is_closing() => {
                closed = std::mem::replace(&mut level, enclosing.pop().unwrap_or_default());
            }
            _ => level.chain_length += 1,
        }
        previous = *token;
        let message = if enclosing.len() > MAX_BRACKETS {
            format!("brackets nest more than {MAX_BRACKETS} deep")
        } else if level.outer_length + level.chain_length > MAX_CHAIN {
            format!("an expression or type chains more than {MAX_CHAIN} operations")
        } else {
            continue;
        };
        return Err(SyntaxError { span: token.span, message });
    }
    Ok(())
}

fn may_precede_closure(word: &str) -> bool {
    matches!(word, "move" | "async" | "static" | "const" | "mut" | "return" | "break" | "yield")
        || matches!(word, "become" | "if" | "while" | "match" | "in")
}
