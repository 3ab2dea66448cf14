//! Edits to statements, in the file's own indentation and line endings.
//!
//! The spans of the IR index the saved file. Ranges here index its code, which differs in a notebook.

use std::ops::Range;

use super::code::Code;
use crate::lang::object_ir::ir::{ExprId, ExprKind};
use crate::lints::Edit;
use crate::source::{Language, Location, Span};

/// New code. The indentation is one tab per level.
pub type Lines = Vec<String>;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Before,
    After,
}

impl Code<'_> {
    pub fn get_source(&self) -> &str {
        self.file.get_code()
    }

    fn get_range(&self, span: Span) -> Range<usize> {
        self.file.to_code_span(span).to_range()
    }

    pub fn get_text(&self, span: Span) -> &str {
        &self.get_source()[self.get_range(span)]
    }

    fn replace_range(&self, range: Range<usize>, text: &str) -> Edit {
        let span = self.file.to_saved_span(Span::new(range));
        Edit { location: Location { file: self.id, span }, text: text.into() }
    }

    fn insert_at(&self, offset: usize, text: &str) -> Edit {
        self.replace_range(offset..offset, text)
    }

    /// Inserts `text` directly at one end of `expr`.
    pub fn insert_text(&self, side: Side, expr: ExprId, text: &str) -> Edit {
        let range = self.get_range(self.get_span(expr));
        self.insert_at(if side == Side::Before { range.start } else { range.end }, text)
    }

    pub fn wrap_in_if(&self, condition: &str, statements: Lines) -> Lines {
        let (opening, closing) = match self.language {
            Language::Python => (format!("if {condition}:"), None),
            _ => (format!("if ({condition}) {{"), Some("}".to_owned())),
        };
        let inner = statements.into_iter().map(|line| format!("\t{line}"));
        [opening].into_iter().chain(inner).chain(closing).collect()
    }

    /// Inserts `lines` as statements on one side of `statement`.
    pub fn insert_lines(
        &self,
        side: Side,
        statement: ExprId,
        lines: &[String],
    ) -> Option<Vec<Edit>> {
        let range = self.get_range(self.get_span(statement));
        let keeps_result = side == Side::Before
            || self.is_value_unused(statement)
            || matches!(self.get_kind(statement), ExprKind::Assign(..));
        if !keeps_result {
            return None;
        } else if !self.is_in_block(statement) {
            return self.insert_with_braces(side, range, lines);
        }
        let edit = if let Some(whole) = self.find_lines(statement) {
            let text = self.render_lines(lines, self.get_indentation(range.start));
            let ending = self.detect_line_ending();
            match side {
                Side::Before => self.insert_at(whole.start, &format!("{text}{ending}")),
                Side::After => self.insert_at(whole.end, &format!("{ending}{text}")),
            }
        } else {
            let text = self.join_lines(statement, lines)?;
            match side {
                Side::Before => self.insert_at(range.start, &format!("{text}; ")),
                Side::After => self.insert_at(range.end, &format!("; {text}")),
            }
        };
        Some(vec![edit])
    }

    /// Whether a statement that is inserted next to `statement` is in the same block.
    fn is_in_block(&self, statement: ExprId) -> bool {
        let range = self.get_range(self.get_span(statement));
        let before = self.get_source()[..range.start].trim_end();
        let is_closed = self.get_source()[range.end..].trim_start().starts_with('}');
        let block = self.find_container(statement).map(|it| (self.get_kind(it), self.get_span(it)));
        let Some((ExprKind::Block(statements), span)) = block else { return false };
        self.language == Language::Python
            || statements.len() > 1
            || self.get_text(span).starts_with('{')
            || before.ends_with("=>") && is_closed
    }

    /// Turns the body at `range`, a single statement, into a block.
    fn insert_with_braces(
        &self,
        side: Side,
        range: Range<usize>,
        lines: &[String],
    ) -> Option<Vec<Edit>> {
        let header_end = self.get_source()[..range.start].trim_end().len();
        if self.language != Language::Scala || self.get_line_prefix(header_end).contains("//") {
            return None;
        }
        let (outer, ending) = (self.get_indentation(header_end), self.detect_line_ending());
        let inner = format!("{outer}{}", self.detect_indentation_step());
        let text = format!("{ending}{}", self.render_lines(lines, &inner));
        let (before, after) = if side == Side::Before { (&*text, "") } else { ("", &*text) };
        let opening =
            self.replace_range(header_end..range.start, &format!(" {{{before}{ending}{inner}"));
        Some(vec![opening, self.insert_at(range.end, &format!("{after}{ending}{outer}}}"))])
    }

    /// Writes `lines` on the line of `statement`. Python allows only simple statements there.
    fn join_lines(&self, statement: ExprId, lines: &[String]) -> Option<String> {
        let is_simple = self.get_name(statement).is_some()
            || matches!(self.get_kind(statement), ExprKind::Assign(..) | ExprKind::Call { .. });
        let text = lines.iter().map(|line| line.trim_start()).collect::<Vec<_>>().join("; ");
        let is_valid = is_simple && !lines.iter().any(|line| line.ends_with(':'));
        is_valid.then(|| text.replace("{; ", "{ ").replace("; }", " }"))
    }

    pub fn render_lines(&self, lines: &[String], indentation: &str) -> String {
        let step = self.detect_indentation_step();
        let render = |line: &String| {
            let code = line.trim_start_matches('\t');
            format!("{indentation}{}{code}", step.repeat(line.len() - code.len()))
        };
        lines.iter().map(render).collect::<Vec<_>>().join(self.detect_line_ending())
    }

    /// Removes the lines of `statement`, which must not be alone in its block.
    pub fn remove_statement(&self, statement: ExprId) -> Option<Edit> {
        let lines =
            self.find_lines(statement).filter(|_| self.list_siblings(statement).len() > 1)?;
        let start = lines.start.checked_sub(self.detect_line_ending().len())?;
        Some(self.replace_range(start..lines.end, ""))
    }

    /// Moves `statement`, with its comments, to one side of `anchor` in the same block.
    pub fn move_statement(
        &self,
        statement: ExprId,
        side: Side,
        anchor: ExprId,
    ) -> Option<Vec<Edit>> {
        let (text, target) =
            (&self.get_source()[self.find_lines(statement)?], self.find_lines(anchor)?);
        let ending = self.detect_line_ending();
        let insertion = match side {
            Side::Before => self.insert_at(target.start, &format!("{text}{ending}")),
            Side::After => self.insert_at(target.end, &format!("{ending}{text}")),
        };
        Some(vec![self.remove_statement(statement)?, insertion])
    }

    /// The lines of `statement` and the comments above it, if they contain no other code.
    fn find_lines(&self, statement: ExprId) -> Option<Range<usize>> {
        let (source, range) = (self.get_source(), self.get_range(self.get_span(statement)));
        let end = source[..range.end].trim_end().len();
        let (prefix, suffix) = (self.get_line_prefix(range.start), source[end..].lines().next());
        let suffix = suffix.unwrap_or_default();
        let is_comment =
            |text: &str| text.trim_start().starts_with(self.language.get_comment_prefix());
        let rest = suffix.trim().trim_start_matches(';');
        let start = range.start - prefix.len();
        // A comment at the top level may be a file header or a cell separator.
        let is_attached = |line: &&str| {
            line.strip_prefix(prefix).is_some_and(is_comment)
                && (!prefix.is_empty() || line.contains("lineage:"))
        };
        let comments = source[..start].split_inclusive('\n').rev().take_while(is_attached);
        let is_alone = prefix.trim().is_empty() && (rest.is_empty() || is_comment(rest));
        is_alone.then(|| start - comments.map(str::len).sum::<usize>()..end + suffix.len())
    }

    fn get_line_prefix(&self, offset: usize) -> &str {
        self.get_source()[..offset].rsplit('\n').next().unwrap_or_default()
    }

    fn get_indentation(&self, offset: usize) -> &str {
        let line = self.get_line_prefix(offset);
        &line[..line.len() - line.trim_start().len()]
    }

    /// The indentation of the first line that opens a block at the top level.
    fn detect_indentation_step(&self) -> &str {
        // Each fix calls this, so a file without indentation is not scanned to its end.
        const SAMPLED_LINE_COUNT: usize = 500;
        let lines = self.get_source().lines().take(SAMPLED_LINE_COUNT);
        let lines = lines.filter(|line| !line.trim().is_empty());
        let mut steps = lines.clone().zip(lines.skip(1)).filter_map(|(header, line)| {
            let step = &line[..line.len() - line.trim_start().len()];
            let opens_block = header.ends_with([':', '{']) && !header.starts_with([' ', '\t']);
            (opens_block && !step.is_empty()).then_some(step)
        });
        steps.next().unwrap_or(if self.language == Language::Python { "    " } else { "  " })
    }

    fn detect_line_ending(&self) -> &'static str {
        let first_line = self.get_source().split_inclusive('\n').next().unwrap_or_default();
        if first_line.ends_with("\r\n") { "\r\n" } else { "\n" }
    }
}
