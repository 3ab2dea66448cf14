//! Summarizes the tokens of a function body, so that the prefilter can skip parsing it.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Scanner, Terminator, unraw};
use crate::lang::rust::stdlib::{self, Role, has_role};
use crate::lang::rust::syntax::TokenSummary;
use crate::lang::rust::syntax::lexer::Kind;
use crate::source::NameHash;
use crate::symbols::{ArgumentKind, CallName};

/// The constructs that enclose the current token. A `_end` field is the index where one ends.
#[derive(Default)]
struct Enclosing<'a> {
    macro_call_end: usize,
    /// Where the outermost loop or adapter starts.
    start: usize,
    loop_end: usize,
    adapter_end: usize,
    named_closure_end: usize,
    /// The mutable variables and mutable references that are declared outside any adapter.
    mutable: FxHashSet<&'a str>,
    /// The index of the `let` that the next `=` belongs to. `pattern` is then its pattern until the
    /// statement ends.
    binding: Option<usize>,
    pattern: Range<usize>,
    /// Whether the current loop has assigned a non-literal value or inserted into a collection.
    has_write: bool,
}

impl Enclosing<'_> {
    fn is_in_loop(&self, index: usize) -> bool {
        index < self.loop_end.max(self.adapter_end)
    }
}

impl<'a> Scanner<'a> {
    /// Records the calls in `block`. Returns its summary and the token ranges of its nested items.
    pub(super) fn summarize_body(
        &mut self,
        header: usize,
        block: usize,
    ) -> (TokenSummary, Vec<Range<usize>>) {
        let Range { start: mut index, end } = self.get_group_range(block);
        let (mut summary, mut nested, mut enclosing) =
            (TokenSummary::default(), Vec::new(), Enclosing::default());
        enclosing.mutable.extend((header..block).filter_map(|index| self.find_mutable_name(index)));
        while index < end {
            if let Some(after) = self.skip_item(index, end, &enclosing, &mut nested) {
                index = after;
                continue;
            }
            match self.tokens[index].kind {
                Kind::Semi => (enclosing.binding, enclosing.pattern) = (None, 0..0),
                Kind::Assign => self.scan_assignment(index, end, &mut enclosing, &mut summary),
                Kind::Less | Kind::Greater if enclosing.is_in_loop(index) => {
                    let rest = &self.text[self.tokens[index].span.start as usize..];
                    summary.has_compound_assignment |=
                        rest.starts_with("<<=") || rest.starts_with(">>=");
                }
                Kind::Ident => {
                    if !enclosing.is_in_loop(index) {
                        self.finish_loop(block, &mut enclosing, &mut summary);
                        enclosing.start = index;
                    }
                    self.scan_identifier(index, end, &mut enclosing, &mut summary);
                }
                _ => {}
            }
            index += 1;
        }
        self.finish_loop(block, &mut enclosing, &mut summary);
        summary.last_loop_offset =
            summary.last_loop_offset.map(|index| index - self.tokens[block].span.start);
        (summary, nested)
    }

    /// If a nested item starts at `index`, returns the index after it.
    fn skip_item(
        &mut self,
        index: usize,
        end: usize,
        enclosing: &Enclosing,
        nested: &mut Vec<Range<usize>>,
    ) -> Option<usize> {
        let starts_statement =
            matches!(self.tokens[index - 1].kind, Kind::Semi | Kind::OpenBrace | Kind::CloseBrace);
        let may_start = || match (self.tokens[index].kind, self.tokens[index + 1].kind) {
            (Kind::Ident, Kind::Dot | Kind::Colon | Kind::Assign | Kind::Comma) => false,
            (Kind::Ident, _) => self.get_ident(index) != "let",
            (kind, _) => kind == Kind::Pound,
        };
        if !starts_statement || index < enclosing.macro_call_end || !may_start() {
            return None;
        }
        let (_, keyword) = self.scan_prefix(index);
        let terminator = self.get_item_terminator(keyword).filter(|_| keyword < end)?;
        let after = self.skip_tree(self.find_item_end(keyword, end, terminator));
        match self.get_ident(keyword) {
            // The rest of the body may call it.
            "macro_rules" => self.scan_macro_rules(keyword),
            _ => nested.push(index..after),
        }
        Some(after)
    }

    fn finish_loop(&self, block: usize, enclosing: &mut Enclosing, summary: &mut TokenSummary) {
        if std::mem::take(&mut enclosing.has_write) && !summary.has_loop_carried_assignment {
            let end =
                enclosing.loop_end.max(enclosing.adapter_end).min(self.get_group_range(block).end);
            summary.has_loop_carried_assignment =
                self.has_dependence_cycle(block, enclosing.start..end);
        }
    }

    fn scan_identifier(
        &mut self,
        index: usize,
        end: usize,
        enclosing: &mut Enclosing<'a>,
        summary: &mut TokenSummary,
    ) {
        let (previous, identifier, next) =
            (self.tokens[index - 1].kind, self.get_ident(index), self.tokens[index + 1].kind);
        if index < enclosing.adapter_end {
            let may_mutate_capture = match previous {
                Kind::Dot => has_role(identifier, Role::CellWrite),
                _ => enclosing.mutable.contains(identifier),
            };
            if may_mutate_capture {
                self.record_loop(index, summary);
            }
        } else if identifier.ends_with("mut") {
            enclosing.mutable.extend(self.find_mutable_name(index));
            let pattern = std::mem::take(&mut enclosing.pattern).map(|index| self.get_ident(index));
            enclosing.mutable.extend(pattern.filter(|name| name.starts_with(char::is_lowercase)));
        }
        match (identifier, next) {
            ("let", _) => enclosing.binding = Some(index),

            ("for" | "while" | "loop", _) => {
                self.record_loop(index, summary);
                if index >= enclosing.loop_end {
                    enclosing.loop_end = self.find_loop_end(index, end);
                }
            }
            (_, Kind::Bang) if self.get_kind(index + 2).is_some_and(Kind::is_opening) => {
                enclosing.macro_call_end = enclosing.macro_call_end.max(self.skip_tree(index + 2));
                self.record_expansion(index, enclosing, summary);
                // A macro that is not expanded may assign to its first argument.
                summary.has_loop_carried_assignment |= enclosing.is_in_loop(index)
                    && !identifier.starts_with("write")
                    && enclosing.mutable.contains(self.get_ident(index + 3));
            }
            _ if identifier == "self" || stdlib::is_standard_variant(identifier) => {}
            (_, Kind::OpenParen) => self.scan_call(index, identifier, enclosing, summary),
            _ => self.record_call(index, identifier, enclosing),
        }
    }

    fn scan_call(
        &mut self,
        index: usize,
        identifier: &str,
        enclosing: &mut Enclosing,
        summary: &mut TokenSummary,
    ) {
        self.record_call(index, identifier, enclosing);
        if self.tokens[index - 1].kind == Kind::Dot {
            summary.writes_to_cell |= match self.get_kind(index + 2) {
                Some(Kind::CloseParen) => has_role(identifier, Role::CellWrite),
                Some(Kind::Literal) => false,
                _ => has_role(identifier, Role::CellReplacement),
            };
            enclosing.has_write |=
                enclosing.is_in_loop(index) && has_role(identifier, Role::Insertion);
        }
        if has_role(identifier, Role::IteratorAdapter) {
            enclosing.adapter_end = enclosing.adapter_end.max(self.skip_tree(index + 1));
            if identifier.ends_with("for_each") {
                self.record_loop(index, summary);
            }
        }
    }

    /// The variable that the `mut` at `index` applies to, in `mut x`, `&mut self` or `x: &mut T`.
    fn find_mutable_name(&self, index: usize) -> Option<&'a str> {
        if self.get_ident(index) != "mut" {
            return None;
        }
        let operator = index.checked_sub(
            1 + usize::from(self.get_kind(index.checked_sub(1)?) == Some(Kind::Lifetime)),
        )?;
        match self.get_kind(operator) {
            Some(Kind::Operator) if self.get_ident(index + 1) != "self" => {
                (self.get_kind(operator - 1) == Some(Kind::Colon))
                    .then(|| self.get_ident(operator - 2))
            }
            _ => Some(self.get_ident(index + 1)),
        }
    }

    fn record_loop(&self, index: usize, summary: &mut TokenSummary) {
        summary.last_loop_offset = Some(self.tokens[index].span.start);
    }

    /// Merges the loops and calls of a macro that this file defines. It may also assign to its
    /// arguments.
    fn record_expansion(&mut self, name: usize, enclosing: &Enclosing, summary: &mut TokenSummary) {
        let found = self.out.find_macro_before(self.get_ident(name), self.tokens[name].span.start);
        let Some((expansion, calls)) = found.map(|it| (it.summary, it.calls.clone())) else {
            return;
        };
        if expansion.has_loop() {
            self.record_loop(name, summary);
        }
        summary.has_loop_carried_assignment |= enclosing.is_in_loop(name) || expansion.has_loop();
        summary.writes_to_cell |= expansion.writes_to_cell;
        self.out.call_names.extend_from_within(calls);
    }

    /// Whether the `=` at `equals` ends a `>=`.
    pub(super) fn is_comparison(&self, equals: usize) -> bool {
        self.tokens[equals - 1].kind == Kind::Greater && self.is_joint(equals)
    }

    /// Whether the `=` at `equals` ends a compound assignment operator such as `+=`.
    pub(super) fn is_compound(&self, equals: usize) -> bool {
        matches!(self.tokens[equals - 1].kind, Kind::Operator | Kind::Pipe) && self.is_joint(equals)
    }

    fn is_joint(&self, index: usize) -> bool {
        self.tokens[index - 1].span.end == self.tokens[index].span.start
    }

    fn scan_assignment(
        &self,
        index: usize,
        end: usize,
        enclosing: &mut Enclosing,
        summary: &mut TokenSummary,
    ) {
        let next = self.tokens[index + 1].kind;
        if let Some(keyword) = enclosing.binding.take() {
            enclosing.pattern = keyword + 1..index;
            if next == Kind::Pipe || matches!(self.get_ident(index + 1), "move" | "async") {
                enclosing.named_closure_end = enclosing.named_closure_end.max(self.find_item_end(
                    index,
                    end,
                    Terminator::Semicolon,
                ));
            }
        } else if !self.is_comparison(index) {
            let is_literal = (next == Kind::Literal
                || matches!(self.get_ident(index + 1), "true" | "false" | "None"))
                && matches!(
                    self.get_kind(index + 2),
                    Some(Kind::Semi | Kind::Comma | Kind::CloseBrace)
                );
            let is_in_loop = enclosing.is_in_loop(index);
            summary.has_compound_assignment |= is_in_loop && self.is_compound(index);
            enclosing.has_write |= is_in_loop && !is_literal;
            if (enclosing.macro_call_end..enclosing.adapter_end).contains(&index) && !is_literal {
                self.record_loop(index, summary);
            }
            summary.has_assigning_closure |= index < enclosing.named_closure_end && !is_literal;
        }
    }

    /// The index after a loop's body. A block in the loop header is followed by more header tokens.
    fn find_loop_end(&self, mut index: usize, end: usize) -> usize {
        while index < end && !self.tokens[index].kind.is_closing() {
            let is_block = self.tokens[index].kind == Kind::OpenBrace;
            index = self.skip_tree(index);
            let continues_header = match self.get_kind(index) {
                Some(Kind::Ident) => matches!(self.get_ident(index), "in" | "else" | "as"),
                kind => {
                    !matches!(kind, Some(Kind::Semi | Kind::Comma | Kind::Lifetime | Kind::Pound))
                }
            };
            if is_block && !continues_header {
                break;
            }
        }
        index
    }

    fn record_call(&mut self, index: usize, identifier: &str, enclosing: &Enclosing) {
        let (previous, next) = (self.tokens[index - 1].kind, self.tokens[index + 1].kind);
        let called = next == Kind::OpenParen
            || (next == Kind::PathSep && self.get_kind(index + 2) == Some(Kind::Less));
        let passed =
            matches!(next, Kind::CloseParen | Kind::Comma | Kind::Semi) && previous != Kind::Dot;
        if called || passed {
            let plain = called
                && match previous {
                    Kind::Dot => self.get_ident(index - 2) == "self",
                    Kind::PathSep => {
                        self.get_ident(index - 2) == "Self"
                            || self.get_ident(index - 2).starts_with(char::is_lowercase)
                    }
                    _ => true,
                };
            let is_in_loop = (enclosing.is_in_loop(index) || index < enclosing.named_closure_end)
                && (called || previous == Kind::OpenParen || previous == Kind::PathSep);
            self.out.call_names.push(CallName {
                name: NameHash::new(unraw(identifier)),
                is_direct: plain,
                is_in_loop,
                first_argument: match self.get_kind(index + 2) {
                    _ if !called && previous != Kind::PathSep => ArgumentKind::NotCalled,
                    _ if next != Kind::OpenParen => ArgumentKind::Other,
                    Some(Kind::CloseParen) => ArgumentKind::None,
                    Some(Kind::Literal) => ArgumentKind::Literal,
                    Some(Kind::Pipe) => ArgumentKind::Closure,
                    Some(Kind::Operator) => ArgumentKind::Operator,
                    _ => ArgumentKind::Other,
                },
            });
        }
    }
}
