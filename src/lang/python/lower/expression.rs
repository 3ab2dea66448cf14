//! Expressions, including lambdas and comprehensions.

use ruff_python_ast::{self as ast, BoolOp, CmpOp, Expr, Number, Operator, UnaryOp};
use ruff_text_size::{Ranged, TextRange};

use super::Lowerer;
use super::scope::Bindings;
use crate::lang::object_ir::ir::{ExprId, ExprKind, Pattern};
use crate::lang::python::builtins::{FILTER, FLAT_MAP, MAP, REVERSED, STEP_BY, TO_MAP};
use crate::source::Name;

impl Lowerer<'_> {
    pub(super) fn lower_expr(&mut self, expr: &Expr) -> ExprId {
        stacker::maybe_grow(1 << 20, 16 << 20, || self.lower_any_expr(expr))
    }

    fn lower_any_expr(&mut self, expr: &Expr) -> ExprId {
        let range = expr.range();
        let kind = match expr {
            Expr::Name(name) => return self.lower_name(&name.id, range),
            Expr::NoneLiteral(_) => ExprKind::Null,
            Expr::BooleanLiteral(literal) => ExprKind::Int(literal.value.into()),
            Expr::NumberLiteral(literal) => convert_number(&literal.value, 1),
            Expr::StringLiteral(literal) => ExprKind::Text(literal.value.to_str().into()),
            Expr::BytesLiteral(_) => ExprKind::Interpolation(Vec::new()),
            Expr::FString(string) => self.lower_f_string(string),
            Expr::Tuple(tuple) if !tuple.elts.iter().any(Expr::is_starred_expr) => {
                ExprKind::Tuple(self.lower_exprs(&tuple.elts))
            }
            Expr::Tuple(ast::ExprTuple { elts, .. })
            | Expr::List(ast::ExprList { elts, .. })
            | Expr::Set(ast::ExprSet { elts, .. }) => ExprKind::List(self.lower_exprs(elts)),
            Expr::Dict(dict) => {
                let lower_item = |item: &ast::DictItem| {
                    (item.key.as_ref().map(|it| self.lower_expr(it)), self.lower_expr(&item.value))
                };
                ExprKind::Map(dict.items.iter().map(lower_item).collect())
            }
            Expr::Starred(starred) => ExprKind::Spread(self.lower_expr(&starred.value)),
            Expr::Attribute(attribute) => ExprKind::Attribute {
                base: self.lower_expr(&attribute.value),
                name: Name::new(&attribute.attr),
                name_span: self.get_span(&attribute.attr),
            },
            Expr::Subscript(subscript) => match &*subscript.slice {
                Expr::Slice(slice) => return self.lower_slice(&subscript.value, slice, range),
                key => ExprKind::Index(self.lower_expr(&subscript.value), self.lower_expr(key)),
            },
            Expr::Call(call) => self.lower_call(call),
            Expr::BinOp(binary) => match &*binary.left {
                Expr::StringLiteral(template) if binary.op == Operator::Mod => {
                    self.lower_percent_format(template, &binary.right)
                }
                left => {
                    let (left, right) = (self.lower_expr(left), self.lower_expr(&binary.right));
                    ExprKind::Binary(binary.op.as_str().into(), left, right)
                }
            },
            Expr::UnaryOp(unary) => match (unary.op, &*unary.operand) {
                (UnaryOp::UAdd, operand) => return self.lower_expr(operand),
                (UnaryOp::USub, Expr::NumberLiteral(literal)) => convert_number(&literal.value, -1),
                (UnaryOp::Not, operand) => ExprKind::Not(self.lower_expr(operand)),
                (op, operand) => ExprKind::Unary(op.as_str().into(), self.lower_expr(operand)),
            },
            Expr::BoolOp(chain) => {
                let operands = self.lower_exprs(&chain.values);
                let combine = if chain.op == BoolOp::And { ExprKind::And } else { ExprKind::Or };
                return self.combine_operands(operands, combine, range);
            }
            Expr::Compare(chain) => return self.lower_comparisons(chain),
            Expr::If(choice) => {
                let branch = (self.lower_expr(&choice.test), self.lower_expr(&choice.body));
                ExprKind::If(vec![branch], Some(self.lower_expr(&choice.orelse)))
            }
            Expr::Named(named) => {
                let value = self.lower_expr(&named.value);
                ExprKind::Assign(self.lower_target(&named.target), value)
            }
            Expr::Await(future) => return self.lower_expr(&future.value),
            Expr::Yield(it) => self.lower_yield(it.value.as_deref(), "append", range),
            Expr::YieldFrom(it) => self.lower_yield(Some(&it.value), "extend", range),
            Expr::Lambda(lambda) => return self.lower_lambda(lambda),
            Expr::ListComp(ast::ExprListComp { elt, generators, .. })
            | Expr::SetComp(ast::ExprSetComp { elt, generators, .. })
            | Expr::Generator(ast::ExprGenerator { elt, generators, .. }) => {
                return self.lower_comprehension(generators, range, &|it| it.lower_expr(elt));
            }
            Expr::DictComp(ast::ExprDictComp { key: Some(key), value, generators, .. }) => {
                let pairs = self.lower_comprehension(generators, range, &|it| {
                    let pair = vec![it.lower_expr(key), it.lower_expr(value)];
                    it.add_expr(ExprKind::Tuple(pair), key.range().cover(value.range()))
                });
                return self.add_implicit_call(pairs, TO_MAP, [], range);
            }
            Expr::DictComp(_)
            | Expr::TString(_)
            | Expr::EllipsisLiteral(_)
            | Expr::Slice(_)
            | Expr::IpyEscapeCommand(_) => ExprKind::Unknown,
        };
        self.add_expr(kind, range)
    }

    pub(super) fn lower_exprs(&mut self, exprs: &[Expr]) -> Vec<ExprId> {
        exprs.iter().map(|expr| self.lower_expr(expr)).collect()
    }

    pub(super) fn lower_elements(&mut self, collection: &Expr) -> ExprId {
        let lowered = self.lower_expr(collection);
        self.add_expr(ExprKind::Elements(lowered), collection)
    }

    fn lower_slice(&mut self, base: &Expr, slice: &ast::ExprSlice, range: TextRange) -> ExprId {
        let base = self.lower_expr(base);
        let [start, end, step] = [&slice.lower, &slice.upper, &slice.step]
            .map(|bound| bound.as_ref().map(|bound| self.lower_expr(bound)));
        let is_reversed =
            step.is_some_and(|it| matches!(self.builder.module[it].kind, ExprKind::Int(-1)));
        if is_reversed && start.is_none() && end.is_none() {
            return self.add_implicit_call(base, REVERSED, [], range);
        }
        let sliced = self.add_expr(ExprKind::Slice { base, start, end }, range);
        step.map_or(sliced, |step| self.add_implicit_call(sliced, STEP_BY, [step], range))
    }

    /// Associates to the left.
    fn combine_operands(
        &mut self,
        operands: Vec<ExprId>,
        combine: fn(ExprId, ExprId) -> ExprKind,
        range: TextRange,
    ) -> ExprId {
        let add = |left, right| self.add_expr(combine(left, right), range);
        operands.into_iter().reduce(add).unwrap_or_else(|| self.add_expr(ExprKind::Unknown, range))
    }

    /// `a < b < c` is `a < b and b < c`.
    fn lower_comparisons(&mut self, chain: &ast::ExprCompare) -> ExprId {
        let operands = self.lower_exprs(&chain.operands);
        let lower_pair = |(&[left, right], &operator): (&[ExprId; 2], &CmpOp)| {
            let is_negated = matches!(operator, CmpOp::IsNot | CmpOp::NotIn);
            let kind = match if is_negated { operator.negate() } else { operator } {
                CmpOp::Is if matches!(self.builder.module[right].kind, ExprKind::Null) => {
                    ExprKind::Matches(left, self.builder.add_pattern(Pattern::Literal(right)))
                }
                CmpOp::Is => ExprKind::Binary("==".into(), left, right),
                operator => ExprKind::Binary(operator.as_str().into(), left, right),
            };
            let test = self.add_expr(kind, chain);
            if is_negated { self.add_expr(ExprKind::Not(test), chain) } else { test }
        };
        let tests = operands.array_windows().zip(&chain.ops).map(lower_pair).collect();
        self.combine_operands(tests, ExprKind::And, chain.range)
    }

    fn lower_lambda(&mut self, lambda: &ast::ExprLambda) -> ExprId {
        let start = self.builder.begin_lambda();
        let (variadic, keywords) = match &lambda.parameters {
            Some(list) => (list.vararg.as_deref(), list.kwarg.as_deref()),
            None => (None, None),
        };
        let syntax = Vec::from_iter(lambda.parameters.iter().flat_map(|list| list.iter()));
        // In `lambda i=i: ..`, the default value is the enclosing variable.
        let lower_default = |parameter: &ast::AnyParameterRef| match parameter.default() {
            Some(default) => Some(self.lower_expr(default)),
            None => (Some(parameter.as_parameter()) == keywords)
                .then(|| self.add_expr(ExprKind::Map(Vec::new()), parameter)),
        };
        let defaults: Vec<_> = syntax.iter().map(lower_default).collect();
        let declare = |parameter: &ast::AnyParameterRef| {
            let variable = self.declare_variable(parameter.name(), parameter.name());
            let binding = self.builder.add_binding(variable, self.get_span(parameter.name()));
            if Some(parameter.as_parameter()) == variadic {
                return self.builder.add_pattern(Pattern::Rest(binding));
            }
            binding
        };
        let parameters = syntax.iter().map(declare).zip(defaults).collect();
        let body = self.lower_expr(&lambda.body);
        self.builder.close_scope();
        self.builder.add_lambda(start, parameters, body, self.get_span(lambda))
    }

    /// `[x for a in b if c for d in e]` is `b.filter(a => c).flat_map(a => e.map(d => x))`.
    fn lower_comprehension(
        &mut self,
        clauses: &[ast::Comprehension],
        range: TextRange,
        lower_element: &dyn Fn(&mut Self) -> ExprId,
    ) -> ExprId {
        let Some((clause, inner)) = clauses.split_first() else { return lower_element(self) };
        let (header, span) = (self.get_span(clause), self.get_span(range));
        let mut elements = self.lower_elements(&clause.iter);
        let mut apply = |method, lower_body: &dyn Fn(&mut Self) -> ExprId| {
            let start = self.builder.begin_lambda();
            self.declare_bindings(&Bindings::from_target(&clause.target));
            let parameters = vec![(self.lower_target(&clause.target), None)];
            let body = lower_body(self);
            self.builder.close_scope();
            let lambda = self.builder.add_lambda(start, parameters, body, span);
            elements = self.builder.add_method_call(elements, (method, header), [lambda], span);
        };
        for condition in &clause.ifs {
            apply(FILTER, &|it| it.lower_expr(condition));
        }
        let method = if inner.is_empty() { MAP } else { FLAT_MAP };
        apply(method, &|it| it.lower_comprehension(inner, range, lower_element));
        elements
    }
}

fn convert_number(number: &Number, sign: i8) -> ExprKind {
    match number {
        Number::Int(value) => ExprKind::Int(value.as_i64().unwrap_or(i64::MAX) * i64::from(sign)),
        Number::Float(value) => ExprKind::Float(value * f64::from(sign)),
        Number::Complex { .. } => ExprKind::Unknown,
    }
}
