//! Lowers literals, operators and placeholders, and dispatches the other expressions.

use std::mem;

use tree_sitter::Node;

use super::statements::list_statements;
use super::{Lowering, THIS, with_stack};
use crate::lang::object_ir::ir::{Argument, ExprId, ExprKind, Pattern, TypeExpr};
use crate::lang::scala::tree::{get_field, get_first_child, get_span, list_children};
use crate::source::{Name, Span};

/// Whether `node` is `_` or `_: Type`, which belongs to the expression around it.
fn is_placeholder(node: Node) -> bool {
    let is_wildcard = |node: Node| node.kind() == "wildcard";
    is_wildcard(node)
        || node.kind() == "ascription_expression" && get_first_child(node).is_some_and(is_wildcard)
}

fn parse_integer(text: &str) -> Option<i64> {
    let digits = text.to_ascii_lowercase().replace(['_', 'l'], "");
    match digits.split_once(['x', 'b']) {
        Some((_, rest)) if digits.starts_with("0x") => i64::from_str_radix(rest, 16).ok(),
        Some((_, rest)) => i64::from_str_radix(rest, 2).ok(),
        None => digits.parse().ok(),
    }
}

/// Replaces the escape sequences that separate the words of a query.
fn unescape_text(text: &str) -> Name {
    text.replace("\\n", "\n").replace("\\t", "\t").replace("\\\"", "\"").into()
}

impl Lowering<'_> {
    /// Lowers an expression that becomes a lambda if an operand of it is a placeholder.
    pub(super) fn lower_expr(&mut self, node: Node) -> ExprId {
        if is_placeholder(node) {
            return self.lower_operand(node);
        }
        let start = self.builder.begin_lambda();
        self.builder.close_scope();
        let outer = mem::take(&mut self.placeholders);
        let body = self.lower_operand(node);
        let parameters = mem::replace(&mut self.placeholders, outer);
        if parameters.is_empty() {
            let is_unused = self.unused_nodes.contains(&node.id());
            return if is_unused { self.discard_value(body) } else { body };
        }
        let parameters = parameters.into_iter().map(|pattern| (pattern, None)).collect();
        self.builder.add_lambda(start, parameters, body, get_span(node))
    }

    /// Lowers a part of an expression. Its placeholders belong to the whole.
    pub(super) fn lower_operand(&mut self, node: Node) -> ExprId {
        with_stack(|| self.lower_known_expr(node))
            .unwrap_or_else(|| self.add_expr(ExprKind::Unknown, node))
    }

    /// Returns `None` for syntax that is incomplete or has no equivalent.
    fn lower_known_expr(&mut self, node: Node) -> Option<ExprId> {
        let span = get_span(node);
        if let Some(jump) = self.lower_break(node) {
            return Some(jump);
        }
        Some(match node.kind() {
            "identifier" | "operator_identifier" => self.lower_identifier(node),
            "wildcard" => self.lower_placeholder(span, None),
            "parenthesized_expression" => self.lower_expr(get_first_child(node)?),
            "method_value" => self.lower_operand(get_first_child(node)?),
            "block" | "indented_block" | "unit" => self.lower_block(list_statements(node), span),
            "lambda_expression" => self.lower_lambda(node, "parameters"),
            "colon_argument" if get_field(node, "lambda_start").is_some() => {
                self.lower_lambda(node, "lambda_start")
            }
            "colon_argument" => self.lower_operand(get_first_child(node)?),
            "case_block" | "indented_cases" => self.lower_case_lambda(node),
            "field_expression" | "postfix_expression" => {
                let [base, .., name] = list_children(node)[..] else { return None };
                if self.get_text(name) == THIS {
                    return self.lower_qualified_this(node, span);
                }
                let base = self.lower_operand(base);
                self.add_attribute(base, name, span)
            }
            "call_expression" => self.lower_call(node)?,
            "generic_function" => self.lower_type_application(node)?,
            "instance_expression" => self.lower_instance(node, &[]),
            "infix_expression" => self.lower_infix(node)?,
            "ascription_expression" => self.lower_ascription(node)?,
            "interpolated_string_expression" => self.lower_interpolation(node)?,
            "quote_expression" => {
                let name = get_first_child(node).filter(|it| it.kind() == "identifier")?;
                let name = self.add_expr(ExprKind::Text(self.get_name(name).into()), name);
                self.add_column(name, span)
            }
            "for_expression" => self.lower_for(node)?,
            _ => {
                let kind = self.lower_expr_kind(node)?;
                self.add_expr(kind, node)
            }
        })
    }

    fn lower_expr_kind(&mut self, node: Node) -> Option<ExprKind> {
        let text = self.get_text(node);
        Some(match node.kind() {
            "null_literal" => ExprKind::Null,
            "boolean_literal" => ExprKind::Int((text == "true").into()),
            "integer_literal" => ExprKind::Int(parse_integer(text)?),
            "floating_point_literal" => {
                ExprKind::Float(text.replace(['_', 'f', 'F', 'd', 'D'], "").parse().ok()?)
            }
            "string" if let Some(raw) = text.strip_circumfix("\"\"\"", "\"\"\"") => {
                ExprKind::Text(raw.into())
            }
            "string" | "character_literal" => {
                ExprKind::Text(unescape_text(text.get(1..text.len().checked_sub(1)?)?))
            }
            "tuple_expression" => {
                let parts = list_children(node).into_iter();
                ExprKind::Tuple(parts.map(|part| self.lower_argument(part, 0).value).collect())
            }
            "vararg" => ExprKind::Spread(self.lower_operand(get_first_child(node)?)),
            "prefix_expression" => {
                let operand = self.lower_operand(get_first_child(node)?);
                match text.get(..1)? {
                    "!" => ExprKind::Not(operand),
                    "+" => ExprKind::Block(vec![operand]),
                    symbol => ExprKind::Unary(symbol.into(), operand),
                }
            }
            "assignment_expression" => {
                let target = self.lower_target(get_field(node, "left")?);
                let value = self.lower_expr(get_field(node, "right")?);
                ExprKind::Assign(self.builder.add_pattern(Pattern::Target(target)), value)
            }
            _ => self.lower_control(node)?,
        })
    }

    fn lower_placeholder(&mut self, span: Span, ty: Option<TypeExpr>) -> ExprId {
        let variable = self.declare_temporary("_", span);
        self.builder.get_local(variable).ty = ty;
        let parameter = self.builder.add_binding(variable, span);
        self.placeholders.push(parameter);
        self.builder.add_expr(ExprKind::Variable(variable), span)
    }

    fn lower_ascription(&mut self, node: Node) -> Option<ExprId> {
        let (value, ty) = (get_first_child(node)?, get_field(node, "type"));
        if is_placeholder(node) {
            let ty = ty.map(|ty| self.lower_type(ty));
            return Some(self.lower_placeholder(get_span(value), ty));
        }
        let value = self.lower_operand(value);
        let kind = match ty {
            Some(ty) if ty.kind() == "repeated_parameter_type" => ExprKind::Spread(value),
            Some(ty) => ExprKind::Cast(value, self.lower_type(ty)),
            None => return Some(value),
        };
        Some(self.add_expr(kind, node))
    }

    /// Lowers the left side of an assignment, where `xs(i)` is an element.
    fn lower_target(&mut self, node: Node) -> ExprId {
        if node.kind() == "call_expression"
            && let Some(base) = get_field(node, "function")
            && let Some(index) = get_field(node, "arguments").and_then(get_first_child)
        {
            let kind =
                ExprKind::Index(with_stack(|| self.lower_target(base)), self.lower_expr(index));
            return self.add_expr(kind, node);
        }
        self.lower_operand(node)
    }

    fn lower_infix(&mut self, node: Node) -> Option<ExprId> {
        let (left, right) = (get_field(node, "left")?, get_field(node, "right")?);
        let operator = get_field(node, "operator")?;
        let symbol = self.get_name(operator);
        if symbol.starts_with(|it: char| it.is_alphabetic() || it == '_') {
            let base = self.lower_operand(left);
            let callee = self.add_attribute(base, operator, get_span(left).to(get_span(operator)));
            return Some(self.add_call(callee, &[right], get_span(node)));
        }
        let is_comparison = symbol.starts_with('=') || matches!(symbol, "<=" | ">=" | "!=");
        let kind = if let Some(symbol) = symbol.strip_suffix('=').filter(|_| !is_comparison) {
            ExprKind::CompoundAssign(
                symbol.into(),
                self.lower_target(left),
                self.lower_operand(right),
            )
        } else {
            let (left, right) = (self.lower_operand(left), self.lower_operand(right));
            match symbol {
                "&&" => ExprKind::And(left, right),
                "||" => ExprKind::Or(left, right),
                _ if symbol.ends_with(':') => ExprKind::Binary(symbol.into(), right, left),
                _ => ExprKind::Binary(symbol.into(), left, right),
            }
        };
        Some(self.add_expr(kind, node))
    }

    fn lower_interpolation(&mut self, node: Node) -> Option<ExprId> {
        let [interpolator, string] = list_children(node)[..] else { return None };
        let quote_length = if self.get_text(string).starts_with("\"\"\"") { 3 } else { 1 };
        let (mut parts, mut offset) = (Vec::new(), string.start_byte() + quote_length);
        let holes = list_children(string).into_iter().filter(|it| it.kind() == "interpolation");
        for hole in holes.map(Some).chain([None]) {
            let end = hole.map_or(string.end_byte() - quote_length, |it| it.start_byte());
            if let Some(text) = self.text.get(offset..end).filter(|text| !text.is_empty()) {
                let kind = ExprKind::Text(unescape_text(text));
                parts.push(self.builder.add_expr(kind, Span::new(offset..end)));
            }
            if let Some(hole) = hole {
                parts.push(self.lower_expr(get_first_child(hole)?));
                offset = hole.end_byte();
            }
        }
        let text = match parts[..] {
            [only] if matches!(self.builder.module[only].kind, ExprKind::Text(_)) => {
                self.builder.module.exprs[only.index()].span = get_span(node);
                only
            }
            _ => self.add_expr(ExprKind::Interpolation(parts), node),
        };
        let is_column = self.get_text(interpolator) == "$";
        Some(if is_column { self.add_column(text, get_span(node)) } else { text })
    }

    /// The call that `$"name"` and `'name` stand for.
    fn add_column(&mut self, name: ExprId, span: Span) -> ExprId {
        let callee = self.builder.add_expr(ExprKind::Name("$\"".into()), span);
        let arguments = vec![Argument { value: name, name: None, list: 0 }];
        self.builder.add_expr(ExprKind::Call { callee, arguments }, span)
    }
}
