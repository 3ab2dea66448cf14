//! Calls, including those of library functions that have an equivalent in the IR.

use ruff_python_ast::{self as ast, Expr};
use ruff_text_size::{Ranged, TextRange};

use super::Lowerer;
use crate::lang::object_ir::ir::{Argument, ExprId, ExprKind, Pattern, VariableId};
use crate::lang::python::builtins::{FLAT_MAP, MAP};
use crate::source::Name;

/// Limits the nesting of the IR for a call that becomes one operation per argument.
const MAX_OPERANDS: usize = 16;

impl Lowerer<'_> {
    pub(super) fn lower_call(&mut self, call: &ast::ExprCall) -> ExprKind {
        let ast::Arguments { args, keywords, .. } = &call.arguments;
        match (self.resolve_import(&call.func), args.len()) {
            (Some(("builtins", "super")), _) => return ExprKind::Super,
            (Some(("typing" | "typing_extensions", "cast")), 2) => {
                return ExprKind::Cast(self.lower_expr(&args[1]), self.lower_annotation(&args[0]));
            }
            (Some(("builtins", "dict")), 0) | (Some(("collections", "defaultdict")), 0 | 1) => {
                return self.lower_keyword_map(keywords);
            }
            _ if !keywords.is_empty() || args.iter().any(Expr::is_starred_expr) => {}
            (Some(("builtins", "min" | "max")), 3..=MAX_OPERANDS) => {
                return self.lower_pairwise_calls(call);
            }
            (Some(("itertools", "product")), 2..=MAX_OPERANDS) => {
                return ExprKind::Elements(self.lower_product(args, &[], call.range()));
            }
            _ => {}
        }
        if let Expr::Attribute(method) = &*call.func {
            match (&*method.value, method.attr.as_str(), &args[..]) {
                (Expr::StringLiteral(template), "format", _) => {
                    let arguments = self.lower_arguments(&call.arguments);
                    return self.lower_brace_format(template, &arguments);
                }
                (map, "setdefault", [key, value]) if !map.is_call_expr() => {
                    return self.lower_set_default([map, key, value], call.range());
                }
                _ => {}
            }
        }
        let callee = self.lower_expr(&call.func);
        ExprKind::Call { callee, arguments: self.lower_arguments(&call.arguments) }
    }

    /// `min(a, b, c)` is `min(min(a, b), c)`.
    fn lower_pairwise_calls(&mut self, call: &ast::ExprCall) -> ExprKind {
        let callee = self.lower_expr(&call.func);
        let operands = self.lower_exprs(&call.arguments.args).into_iter();
        let add_call = |left, right| {
            let arguments =
                [left, right].map(|value| Argument { value, name: None, list: 0 }).into();
            self.add_expr(ExprKind::Call { callee, arguments }, call)
        };
        ExprKind::Block(operands.reduce(add_call).into_iter().collect())
    }

    /// `product(a, b)` is `a.flat_map(x => b.map(y => (x, y)))`. `bound` has the elements of the
    /// factors before `factors`.
    fn lower_product(
        &mut self,
        factors: &[Expr],
        bound: &[VariableId],
        range: TextRange,
    ) -> ExprId {
        let span = self.get_span(range);
        let Some((factor, rest)) = factors.split_first() else {
            let elements =
                bound.iter().map(|&it| self.add_expr(ExprKind::Variable(it), range)).collect();
            return self.add_expr(ExprKind::Tuple(elements), range);
        };
        let factor = self.lower_elements(factor);
        let start = self.builder.begin_lambda();
        let variable = self.declare_variable("<element>", range);
        let parameters = vec![(self.builder.add_binding(variable, span), None)];
        let body = self.lower_product(rest, &[bound, &[variable]].concat(), range);
        self.builder.close_scope();
        let lambda = self.builder.add_lambda(start, parameters, body, span);
        self.add_implicit_call(
            factor,
            if rest.is_empty() { MAP } else { FLAT_MAP },
            [lambda],
            range,
        )
    }

    fn lower_arguments(&mut self, syntax: &ast::Arguments) -> Vec<Argument> {
        let positional = self.lower_exprs(&syntax.args).into_iter();
        let mut arguments =
            Vec::from_iter(positional.map(|value| Argument { value, name: None, list: 0 }));
        for keyword in &syntax.keywords {
            let value = self.lower_expr(&keyword.value);
            let (name, value) = match &keyword.arg {
                Some(name) => (Name::new(name), value),
                None => ("**".into(), self.add_expr(ExprKind::Spread(value), keyword)),
            };
            arguments.push(Argument { value, name: Some(name), list: 0 });
        }
        arguments
    }

    fn lower_keyword_map(&mut self, keywords: &[ast::Keyword]) -> ExprKind {
        let lower_entry = |keyword: &ast::Keyword| {
            let key = keyword.arg.as_ref();
            let key = key.map(|name| self.add_expr(ExprKind::Text(Name::new(name)), name));
            (key, self.lower_expr(&keyword.value))
        };
        ExprKind::Map(keywords.iter().map(lower_entry).collect())
    }

    /// `if key not in map: map[key] = value`, and then `map[key]`.
    fn lower_set_default(&mut self, operands: [&Expr; 3], range: TextRange) -> ExprKind {
        let [map, key, value] = operands.map(|operand| self.lower_expr(operand));
        let is_present = self.add_expr(ExprKind::Binary("in".into(), key, map), range);
        let is_absent = self.add_expr(ExprKind::Not(is_present), range);
        let element = self.add_expr(ExprKind::Index(map, key), range);
        let target = self.builder.add_pattern(Pattern::Target(element));
        let insertion =
            ExprKind::If(vec![(is_absent, self.add_assignment(target, value, range))], None);
        ExprKind::Block(vec![self.add_expr(insertion, range), element])
    }
}
