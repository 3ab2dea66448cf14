//! Formatted strings. Their literal parts are kept, because SQL text names the views that it reads.

use ruff_python_ast::{self as ast, Expr, FStringPartRef, InterpolatedStringElement};

use super::{Lowerer, split_tuple};
use crate::lang::object_ir::ir::{Argument, ExprId, ExprKind};

impl Lowerer<'_> {
    pub(super) fn lower_f_string(&mut self, string: &ast::ExprFString) -> ExprKind {
        let mut parts = Vec::new();
        for part in string.value.iter() {
            match part {
                FStringPartRef::Literal(it) => {
                    parts.push(self.add_expr(ExprKind::Text((*it.value).into()), it));
                }
                FStringPartRef::FString(it) => {
                    parts.extend(it.elements.iter().map(|it| self.lower_f_string_element(it)));
                }
            }
        }
        ExprKind::Interpolation(parts)
    }

    fn lower_f_string_element(&mut self, element: &InterpolatedStringElement) -> ExprId {
        match element {
            InterpolatedStringElement::Interpolation(it) => {
                let value = self.lower_expr(&it.expression);
                if it.format_spec.is_some() {
                    self.add_expr(ExprKind::Block(vec![value]), it)
                } else {
                    value
                }
            }
            InterpolatedStringElement::Literal(it) => {
                self.add_expr(ExprKind::Text((*it.value).into()), it)
            }
        }
    }

    /// `"{} {0} {name}".format(arguments)`.
    pub(super) fn lower_brace_format(
        &mut self,
        template: &ast::ExprStringLiteral,
        arguments: &[Argument],
    ) -> ExprKind {
        let mut next_index = 0..;
        self.lower_template(template, '{', |rest| {
            let (field, rest) = rest.split_once('}')?;
            let argument = match field.split([':', '!']).next()? {
                "" => arguments.get(next_index.next()?),
                key if let Ok(index) = key.parse::<usize>() => arguments.get(index),
                key => arguments.iter().find(|it| it.name.as_deref() == Some(key)),
            };
            Some((argument.map(|argument| argument.value), rest))
        })
    }

    /// `"%s %d" % operand`.
    pub(super) fn lower_percent_format(
        &mut self,
        template: &ast::ExprStringLiteral,
        operand: &Expr,
    ) -> ExprKind {
        let mut values = self.lower_exprs(split_tuple(operand)).into_iter();
        self.lower_template(template, '%', |rest| {
            let rest = if rest.starts_with('(') { rest.split_once(')')?.1 } else { rest };
            let (_, rest) = rest.split_once(|it: char| it.is_ascii_alphabetic())?;
            Some((values.next(), rest))
        })
    }

    /// `parse_field` takes the text after a `marker`, and returns the value of the field and the
    /// text after it. A doubled `marker` is literal.
    fn lower_template(
        &mut self,
        template: &ast::ExprStringLiteral,
        marker: char,
        mut parse_field: impl FnMut(&str) -> Option<(Option<ExprId>, &str)>,
    ) -> ExprKind {
        let (mut parts, mut text) = (Vec::new(), template.value.to_str());
        while let Some((literal, field)) = text.split_once(marker) {
            if let Some(rest) = field.strip_prefix(marker) {
                parts.push(self.add_expr(ExprKind::Text(text[..=literal.len()].into()), template));
                text = rest;
                continue;
            }
            let Some((value, rest)) = parse_field(field) else { break };
            parts.push(self.add_expr(ExprKind::Text(literal.into()), template));
            let value =
                value.filter(|&it| !matches!(self.builder.module[it].kind, ExprKind::Spread(_)));
            let has_specifier = marker == '%' && !field.starts_with('s')
                || field[..field.len() - rest.len()].contains(':');
            parts.push(match value {
                Some(value) if has_specifier => {
                    self.add_expr(ExprKind::Block(vec![value]), template)
                }
                Some(value) => value,
                None => self.add_expr(ExprKind::Unknown, template),
            });
            text = rest;
        }
        parts.push(self.add_expr(ExprKind::Text(text.into()), template));
        ExprKind::Interpolation(parts)
    }
}
