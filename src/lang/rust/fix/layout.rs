//! Edits to the statements of a block, in the file's own indentation and line endings.

use super::function_code::{FunctionCode, StatementCursor};
use crate::lang::rust::syntax::ir::ExprKind;
use crate::lints::Edit;
use crate::source::Span;

/// A line of new code.
pub struct Line {
    /// The indentation level, relative to the other new lines.
    pub depth: usize,
    pub text: String,
}

impl Line {
    pub fn new(text: impl Into<String>) -> Self {
        Self { depth: 0, text: text.into() }
    }
}

/// `if condition { statements }`.
pub fn wrap_in_if(condition: &str, statements: impl IntoIterator<Item = String>) -> Vec<Line> {
    let inner = statements.into_iter().map(|text| Line { depth: 1, text });
    [Line::new(format!("if {condition} {{"))]
        .into_iter()
        .chain(inner)
        .chain([Line::new("}")])
        .collect()
}

impl<'w> FunctionCode<'w> {
    pub fn replace_text(&self, span: Span, text: impl Into<String>) -> Edit {
        Edit { location: self.get_location(span), text: text.into() }
    }

    pub fn insert_text(&self, offset: u32, text: impl Into<String>) -> Edit {
        self.replace_text(Span { start: offset, end: offset }, text)
    }

    pub fn insert_after(&self, statement: StatementCursor, lines: &[Line]) -> Option<Vec<Edit>> {
        let end = self.find_statement_end(statement)?;
        let is_bare_block = statement.as_expression().is_some_and(|expr| {
            matches!(expr.kind, ExprKind::If { otherwise: None, .. } | ExprKind::Loop(_))
        });
        let mut edits = Vec::new();
        if statement.is_final_expression() && !is_bare_block {
            edits.push(self.has_no_value(statement).then(|| self.insert_text(end, ";"))?);
        }
        edits.push(self.insert_lines(end, statement, lines));
        Some(edits)
    }

    /// The new code goes above the statement's comments and attributes, which stay with it.
    pub fn insert_before(&self, statement: StatementCursor, lines: &[Line]) -> Option<Edit> {
        let gap = self.get_preceding_gap(statement)?;
        (!self.get_text(gap).contains("#!")).then(|| self.insert_lines(gap.start, statement, lines))
    }

    /// Removes a statement, and preserves the comments around it.
    pub fn remove_statement(&self, statement: StatementCursor) -> Option<Edit> {
        let span = Span { end: self.find_statement_end(statement)?, ..statement.span() };
        let rest = self.get_line_suffix(span.end);
        let span = match self.get_indentation(span.start) {
            Some(indent) if rest.trim().is_empty() => Span {
                start: span.start
                    - (indent.len() + self.detect_line_ending(span.start).len()) as u32,
                end: span.end + rest.len() as u32,
            },
            _ => Span { end: span.end + (rest.len() - rest.trim_start().len()) as u32, ..span },
        };
        self.has_no_attribute(statement).then(|| self.replace_text(span, ""))
    }

    /// Moves `statement`, with the comments above it and on its line, to follow `after` in the same
    /// block. If `after` is `None`, moves it to the start of the block.
    pub fn move_statement(
        &self,
        statement: StatementCursor,
        after: Option<StatementCursor>,
    ) -> Option<Vec<Edit>> {
        let find_boundary = |before: Option<StatementCursor>| {
            let end = before
                .map_or(Some(statement.block_span.start + 1), |it| self.find_statement_end(it))?;
            Some(self.find_line_end(end).unwrap_or(end))
        };
        let moved = Span {
            start: find_boundary(statement.previous())?,
            end: find_boundary(Some(statement))?,
        };
        let (to, text) = (find_boundary(after)?, self.get_text(moved));
        // Neither a moved comment nor one that stays may comment out the code after it.
        let ends_line = |offset| self.get_line_suffix(offset).is_empty();
        let is_aligned = [moved.start, moved.end].iter().all(|&it| ends_line(it) == ends_line(to));
        let is_terminated = |it: StatementCursor| {
            !it.is_final_expression() || self.get_text(it.span()).ends_with('}')
        };
        let mut edits = vec![self.replace_text(moved, "")];
        if let Some(last) = after.filter(|&last| !is_terminated(last)) {
            edits.push(self.has_no_value(last).then(|| self.insert_text(last.span().end, ";"))?);
        }
        edits.push(self.insert_text(to, text));
        (is_aligned && is_terminated(statement) && self.has_no_attribute(statement))
            .then_some(edits)
    }

    /// Whether `statement` has no attribute, such as a `cfg` that adjacent new code would lack.
    pub fn has_no_attribute(&self, statement: StatementCursor) -> bool {
        self.get_preceding_gap(statement).is_some_and(|gap| !self.get_text(gap).contains("#["))
    }

    /// Whether a final expression can be given a `;`.
    fn has_no_value(&self, statement: StatementCursor) -> bool {
        let is_assignment =
            |kind: &ExprKind| matches!(kind, ExprKind::Assign(..) | ExprKind::CompoundAssign(..));
        let parent = self.list_ancestors(statement.block_span).into_iter().rev().nth(1);
        statement.as_expression().is_some_and(|expr| is_assignment(&expr.kind))
            || parent.is_some_and(|parent| {
                matches!(parent.kind, ExprKind::If { otherwise: None, .. } | ExprKind::Loop(_))
            })
    }

    /// The end of `statement`, including its `;`. Returns `None` if a comment precedes the `;`.
    fn find_statement_end(&self, statement: StatementCursor) -> Option<u32> {
        let end = statement.span().end;
        let rest = &self.source[end as usize..];
        match rest.trim_start().strip_prefix(';') {
            Some(after) => Some((self.source.len() - after.len()) as u32),
            None if statement.is_final_expression() => Some(end),
            None => self.get_text(statement.span()).ends_with([';', '}']).then_some(end),
        }
    }

    /// The span between `statement` and the previous statement or the block's `{`.
    fn get_preceding_gap(&self, statement: StatementCursor) -> Option<Span> {
        let opening = self
            .get_text(statement.block_span)
            .starts_with('{')
            .then_some(statement.block_span.start + 1);
        let start =
            statement.previous().map_or(opening, |previous| self.find_statement_end(previous))?;
        Some(Span { start, end: statement.span().start })
    }

    /// Inserts `lines` below the line of `offset`, or at `offset` if more code follows on its line.
    fn insert_lines(&self, offset: u32, anchor: StatementCursor, lines: &[Line]) -> Edit {
        let Some(end) = self.find_line_end(offset) else {
            return self.insert_text(
                offset,
                String::from_iter(lines.iter().flat_map(|it| [" ", &it.text])),
            );
        };
        let indent = self.get_leading_whitespace(anchor.span().start);
        let step = match indent.strip_prefix(self.get_leading_whitespace(anchor.block_span.end - 1))
        {
            Some(step) if !step.is_empty() => step,
            _ if indent.contains('\t') => "\t",
            _ => "    ",
        };
        let line_end = self.detect_line_ending(end + 2);
        let line = |Line { depth, text }: &Line| {
            format!("{line_end}{indent}{}{text}", step.repeat(*depth))
        };
        self.insert_text(end, lines.iter().map(line).collect::<String>())
    }

    /// The end of the line of `offset`, if only whitespace or one comment follows `offset`.
    fn find_line_end(&self, offset: u32) -> Option<u32> {
        let rest = self.get_line_suffix(offset);
        let trimmed = rest.trim_start();
        let is_comment = trimmed.starts_with("//")
            || trimmed.starts_with("/*")
                && trimmed.matches("/*").count() == 1
                && trimmed.split_once("*/").is_some_and(|(_, after)| after.trim().is_empty());
        (trimmed.is_empty() || is_comment).then_some(offset + rest.len() as u32)
    }

    fn get_line_suffix(&self, offset: u32) -> &'w str {
        self.source[offset as usize..].lines().next().unwrap_or_default()
    }

    fn get_line_prefix(&self, offset: u32) -> &'w str {
        self.source[..offset as usize].rsplit('\n').next().unwrap_or_default()
    }

    fn get_leading_whitespace(&self, offset: u32) -> &'w str {
        let line = self.get_line_prefix(offset);
        &line[..line.len() - line.trim_start().len()]
    }

    /// The indentation of the line, if only whitespace precedes `offset`.
    fn get_indentation(&self, offset: u32) -> Option<&'w str> {
        Some(self.get_line_prefix(offset)).filter(|start| start.trim().is_empty())
    }

    /// The style of the last line ending before `offset`.
    fn detect_line_ending(&self, offset: u32) -> &'static str {
        let before = &self.source.as_bytes()[..self.source.len().min(offset as usize)];
        match memchr::memrchr(b'\n', before) {
            Some(index) if before[..index].ends_with(b"\r") => "\r\n",
            _ => "\n",
        }
    }
}
