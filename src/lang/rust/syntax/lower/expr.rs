//! Expressions and statements. Spans are built from the ends of the parts, since asking syn for a
//! node's span tokenises the whole node again.

use syn::spanned::Spanned;

use super::{Lowerer, collect_exact, member, name};
use crate::lang::rust::stdlib;
use crate::lang::rust::syntax::ir::{
    Arm, Binding, Block, Closure, Expr, ExprKind, Loop, LoopControl, Method, Param, Slot,
    Statement, StructLiteral, Type,
};
use crate::source::{Name, Span};
use crate::trace::Operator;

impl Lowerer<'_> {
    pub fn lower_boxed(&mut self, expr: &syn::Expr) -> Box<Expr> {
        Box::new(self.lower_expr(expr))
    }

    pub fn lower_exprs<'a>(
        &mut self,
        exprs: impl IntoIterator<Item = &'a syn::Expr, IntoIter: ExactSizeIterator>,
    ) -> Vec<Expr> {
        collect_exact(exprs.into_iter().map(|expr| self.lower_expr(expr)))
    }

    /// Lowers `operand` with the prefix operator `token`.
    fn lower_prefix(
        &mut self,
        token: proc_macro2::Span,
        operand: &syn::Expr,
        kind: impl FnOnce(Box<Expr>) -> ExprKind,
    ) -> Expr {
        let start = self.convert_span(token);
        let operand = self.lower_boxed(operand);
        Expr { span: start.to(operand.span), kind: kind(operand) }
    }

    /// Lowers `operand` with a postfix that ends in `token`.
    fn lower_postfix(
        &mut self,
        operand: &syn::Expr,
        token: proc_macro2::Span,
        kind: impl FnOnce(&mut Self, Box<Expr>) -> ExprKind,
    ) -> Expr {
        let operand = self.lower_boxed(operand);
        let start = operand.span;
        Expr { kind: kind(self, operand), span: start.to(self.convert_span(token)) }
    }

    pub fn lower_expr(&mut self, expr: &syn::Expr) -> Expr {
        use syn::Expr as E;
        match expr {
            E::Lit(literal) => self.lower_literal(&literal.lit),
            E::Path(path) => self.lower_path_expr(path),
            E::Field(field) => self.lower_postfix(&field.base, field.member.span(), |_, base| {
                ExprKind::Field(base, member(&field.member))
            }),
            E::Index(index) => {
                self.lower_postfix(&index.expr, index.bracket_token.span.join(), |this, base| {
                    ExprKind::Index(base, this.lower_boxed(&index.index))
                })
            }
            E::Call(call) if is_exit(&call.func) => {
                Expr { kind: ExprKind::Abort, span: self.convert_span(call.span()) }
            }
            E::Call(call) => {
                self.lower_postfix(&call.func, call.paren_token.span.join(), |this, callee| {
                    ExprKind::Call(callee, this.lower_exprs(&call.args))
                })
            }
            E::MethodCall(call) => self.lower_postfix(
                &call.receiver,
                call.paren_token.span.join(),
                |this, receiver| this.lower_method_call(*receiver, call),
            ),
            E::Try(tried) => {
                self.lower_postfix(&tried.expr, tried.question_token.span, |_, inner| {
                    ExprKind::Try(inner)
                })
            }
            E::Await(awaited) => {
                self.lower_postfix(&awaited.base, awaited.await_token.span, |_, inner| {
                    ExprKind::Await(inner)
                })
            }
            E::Cast(cast) => self.lower_postfix(&cast.expr, cast.ty.span(), |this, inner| {
                ExprKind::Cast(inner, Box::new(this.lower_type(&cast.ty)))
            }),
            E::Reference(reference) => {
                self.lower_prefix(reference.and_token.span, &reference.expr, |to| {
                    ExprKind::Reference { is_mutable: reference.mutability.is_some(), referent: to }
                })
            }
            E::Unary(unary) => match &unary.op {
                syn::UnOp::Not(token) => self.lower_prefix(token.span, &unary.expr, ExprKind::Not),
                syn::UnOp::Neg(token) => {
                    self.lower_prefix(token.span, &unary.expr, ExprKind::Negate)
                }
                op => self.lower_prefix(op.span(), &unary.expr, ExprKind::Deref),
            },
            E::Binary(binary) => self.lower_infix(&binary.left, &binary.right, |left, right| {
                match lower_operator(&binary.op) {
                    Some((op, false)) => ExprKind::Binary(op, left, right),
                    Some((op, true)) => ExprKind::CompoundAssign(op, left, right),
                    None => ExprKind::Other,
                }
            }),
            E::Assign(assign) => self.lower_infix(&assign.left, &assign.right, ExprKind::Assign),
            E::Group(fragment) => self.lower_expr(&fragment.expr),
            E::Paren(inner) => Expr {
                kind: self.lower_expr(&inner.expr).kind,
                span: self.convert_span(inner.paren_token.span.join()),
            },
            E::Tuple(tuple) => Expr {
                kind: ExprKind::Tuple(self.lower_exprs(&tuple.elems)),
                span: self.convert_span(tuple.paren_token.span.join()),
            },
            E::Array(array) => Expr {
                kind: ExprKind::List(self.lower_exprs(&array.elems)),
                span: self.convert_span(array.bracket_token.span.join()),
            },
            E::Repeat(repeat) => Expr {
                kind: ExprKind::Repeat {
                    element: self.lower_boxed(&repeat.expr),
                    count: self.lower_boxed(&repeat.len),
                },
                span: self.convert_span(repeat.bracket_token.span.join()),
            },
            E::Range(range) => self.lower_range(range),
            E::Struct(literal) => self.lower_struct_literal(literal),
            E::Block(block) => self.lower_block(&block.block, block.label.as_ref()),
            E::Unsafe(syn::ExprUnsafe { block, .. })
            | E::Const(syn::ExprConst { block, .. })
            | E::TryBlock(syn::ExprTryBlock { block, .. }) => self.lower_block(block, None),
            E::Async(block) => {
                let closure = self.lower_closure(block.async_token.span, |this| {
                    (Vec::new(), None, this.lower_block(&block.block, None))
                });
                Expr { span: closure.span, kind: ExprKind::Call(Box::new(closure), Vec::new()) }
            }
            E::Closure(closure) => self.lower_closure(
                closure.capture.as_ref().map_or(closure.inputs_begin.span, |token| token.span),
                |this| {
                    let params = collect_exact(
                        closure.inputs.iter().map(|input| this.lower_typed_pattern(input)),
                    );
                    (
                        params,
                        this.lower_return_type(&closure.output),
                        this.lower_expr(&closure.body),
                    )
                },
            ),
            E::If(branch) => self.lower_if(branch),
            E::Let(test) => {
                let (start, value) =
                    (self.convert_span(test.let_token.span), self.lower_boxed(&test.expr));
                Expr {
                    span: start.to(value.span),
                    kind: ExprKind::Let(Box::new(self.lower_pattern(&test.pat)), value),
                }
            }
            E::Match(choice) => {
                Expr {
                    kind: ExprKind::Match(
                        self.lower_boxed(&choice.expr),
                        collect_exact(choice.arms.iter().map(|arm| {
                            self.lower_arm(&arm.pat, |this| this.lower_expr(&arm.body))
                        })),
                    ),
                    span: self
                        .convert_span(choice.match_token.span)
                        .to(self.convert_span(choice.brace_token.span.join())),
                }
            }
            E::Loop(loop_expr) => self.lower_loop(
                loop_expr.loop_token.span,
                loop_expr.label.as_ref(),
                &loop_expr.body,
                |_| LoopControl::Infinite,
            ),
            E::While(loop_expr) => self.lower_loop(
                loop_expr.while_token.span,
                loop_expr.label.as_ref(),
                &loop_expr.body,
                |this| LoopControl::While(this.lower_expr(&loop_expr.cond)),
            ),
            E::ForLoop(loop_expr) => self.lower_loop(
                loop_expr.for_token.span,
                loop_expr.label.as_ref(),
                &loop_expr.body,
                |this| {
                    let items = this.lower_expr(&loop_expr.expr);
                    LoopControl::For(this.lower_irrefutable_pattern(&loop_expr.pat), items)
                },
            ),
            E::Break(jump) => {
                self.lower_jump(jump.break_token.span, jump.expr.as_deref(), |value| {
                    ExprKind::Break(jump.label.as_ref().map(lower_label), value)
                })
            }
            E::Continue(jump) => self.lower_jump(jump.continue_token.span, None, |_| {
                ExprKind::Continue(jump.label.as_ref().map(lower_label))
            }),
            E::Return(jump) => {
                self.lower_jump(jump.return_token.span, jump.expr.as_deref(), ExprKind::Return)
            }
            E::Macro(call) => self.lower_macro_call(&call.mac),
            _ => Expr { kind: ExprKind::Other, span: self.convert_span(expr.span()) },
        }
    }

    fn lower_infix(
        &mut self,
        left: &syn::Expr,
        right: &syn::Expr,
        kind: impl FnOnce(Box<Expr>, Box<Expr>) -> ExprKind,
    ) -> Expr {
        let (left, right) = (self.lower_boxed(left), self.lower_boxed(right));
        Expr { span: left.span.to(right.span), kind: kind(left, right) }
    }

    fn lower_jump(
        &mut self,
        keyword: proc_macro2::Span,
        value: Option<&syn::Expr>,
        kind: impl FnOnce(Option<Box<Expr>>) -> ExprKind,
    ) -> Expr {
        match value {
            Some(value) => self.lower_prefix(keyword, value, |value| kind(Some(value))),
            None => Expr { kind: kind(None), span: self.convert_span(keyword) },
        }
    }

    pub fn lower_literal(&mut self, literal: &syn::Lit) -> Expr {
        let kind = match literal {
            syn::Lit::Int(int) => int.base10_parse().map_or(ExprKind::Other, ExprKind::Int),
            syn::Lit::Float(float) => ExprKind::Float(float.base10_digits().into()),
            syn::Lit::Char(letter) => ExprKind::Int(u32::from(letter.value()).into()),
            syn::Lit::Byte(byte) => ExprKind::Int(byte.value().into()),
            syn::Lit::Bool(flag) => ExprKind::Bool(flag.value),
            syn::Lit::Str(text) => ExprKind::Text(text.value().into()),
            _ => ExprKind::Other,
        };
        Expr { kind, span: self.convert_span(literal.span()) }
    }

    pub fn get_path_span(&self, path: &syn::Path) -> Span {
        let mut spans = path.segments.iter().map(|segment| segment.ident.span());
        let first = spans.next().map(|span| self.convert_span(span)).unwrap_or_default();
        spans.next_back().map_or(first, |last| first.to(self.convert_span(last)))
    }

    fn lower_path_expr(&mut self, expr: &syn::ExprPath) -> Expr {
        let span = self.get_path_span(&expr.path);
        if expr.qself.is_none()
            && let Some(slot) = expr.path.get_ident().and_then(|ident| self.lookup(&name(ident)))
        {
            return Expr { kind: ExprKind::Local(slot), span };
        }
        let mut path = self.lower_path(&expr.path);
        // The `::` of `<T>::item` does not start at the crate root.
        if expr.qself.as_ref().is_some_and(|qself| qself.position == 0) {
            path.segments.drain(..path.segments.len() - expr.path.segments.len());
        }
        // `<T as Trait>::item` is `T::item`.
        if let Some(qself) = &expr.qself
            && let Type::Path(owner) = self.lower_type(&qself.ty)
        {
            path.segments.splice(..qself.position, owner.segments);
        }
        Expr { kind: ExprKind::Path(path), span }
    }

    fn lower_method_call(&mut self, receiver: Expr, call: &syn::ExprMethodCall) -> ExprKind {
        ExprKind::Method(Box::new(Method {
            receiver,
            name: name(&call.method),
            name_span: self.convert_span(call.method.span()),
            turbofish: call
                .turbofish
                .as_ref()
                .and_then(|args| self.lower_type_args(args).into_iter().next()),
            args: self.lower_exprs(&call.args),
        }))
    }

    pub fn lower_range(&mut self, range: &syn::ExprRange) -> Expr {
        let [start, end] = [&range.start, &range.end]
            .map(|bound| bound.as_ref().map(|bound| self.lower_boxed(bound)));
        let [first, last] = [&start, &end].map(|bound| {
            bound
                .as_ref()
                .map_or_else(|| self.convert_span(range.limits.span()), |bound| bound.span)
        });
        let inclusive = matches!(range.limits, syn::RangeLimits::Closed(_));
        Expr { kind: ExprKind::Range { start, end, is_inclusive: inclusive }, span: first.to(last) }
    }

    fn lower_struct_literal(&mut self, literal: &syn::ExprStruct) -> Expr {
        let start = self.get_path_span(&literal.path);
        let kind = ExprKind::Struct(Box::new(StructLiteral {
            path: self.lower_path(&literal.path),
            fields: collect_exact(
                literal
                    .fields
                    .iter()
                    .map(|field| (member(&field.member), self.lower_expr(&field.expr))),
            ),
            rest: literal.rest.as_ref().map(|rest| self.lower_expr(rest)),
        }));
        Expr { kind, span: start.to(self.convert_span(literal.brace_token.span.join())) }
    }

    fn lower_closure(
        &mut self,
        start: proc_macro2::Span,
        parts: impl FnOnce(&mut Self) -> (Vec<Param>, Option<Type>, Expr),
    ) -> Expr {
        let (start, first_own, first_use) =
            (self.convert_span(start), self.locals.len() as Slot, self.uses.len());
        let (params, output, body) = self.with_scope(parts);
        let mut captures: Vec<Slot> =
            self.uses.drain(first_use..).filter(|&slot| slot < first_own).collect();
        captures.sort_unstable();
        captures.dedup();
        self.uses.extend(&captures);
        Expr {
            span: start.to(body.span),
            kind: ExprKind::Closure(Box::new(Closure { params, output, body, captures })),
        }
    }

    fn lower_if(&mut self, branch: &syn::ExprIf) -> Expr {
        let start = self.convert_span(branch.if_token.span);
        let (condition, then) = self.with_scope(|this| {
            (this.lower_boxed(&branch.cond), Box::new(this.lower_block(&branch.then_branch, None)))
        });
        let otherwise =
            branch.else_branch.as_ref().map(|(_, otherwise)| self.lower_boxed(otherwise));
        let span = start.to(otherwise.as_ref().unwrap_or(&then).span);
        Expr { kind: ExprKind::If { condition, then, otherwise }, span }
    }

    pub fn lower_arm(&mut self, pattern: &syn::Pat, body: impl FnOnce(&mut Self) -> Expr) -> Arm {
        self.with_scope(|this| Arm {
            pattern: this.lower_pattern(pattern),
            guard: match pattern {
                syn::Pat::Guard(guarded) => Some(this.lower_expr(&guarded.guard)),
                _ => None,
            },
            body: body(this),
        })
    }

    fn lower_loop(
        &mut self,
        keyword: proc_macro2::Span,
        named: Option<&syn::Label>,
        body: &syn::Block,
        driver: impl FnOnce(&mut Self) -> LoopControl,
    ) -> Expr {
        let keyword = self.convert_span(keyword);
        let (driver, body) = self.with_scope(|this| (driver(this), this.lower_block(body, None)));
        let head = match &driver {
            LoopControl::Infinite => keyword,
            LoopControl::While(last) | LoopControl::For(_, last) => keyword.to(last.span),
        };
        let label = named.map(|named| lower_label(&named.name));
        Expr {
            span: keyword.to(body.span),
            kind: ExprKind::Loop(Box::new(Loop { label, header: head, control: driver, body })),
        }
    }

    pub fn lower_block(&mut self, block: &syn::Block, named: Option<&syn::Label>) -> Expr {
        let mut lowered = Block {
            label: named.map(|named| lower_label(&named.name)),
            statements: Vec::with_capacity(block.stmts.len()),
            value: None,
        };
        self.with_scope(|this| {
            for (index, statement) in block.stmts.iter().enumerate() {
                let (expr, terminated) = match statement {
                    syn::Stmt::Item(_) => continue,
                    // A lone `;`, for which syn has no span.
                    syn::Stmt::Expr(syn::Expr::Verbatim(code), _) if code.is_empty() => continue,
                    syn::Stmt::Local(local) => {
                        lowered.statements.push(Statement::Let(Box::new(this.lower_local(local))));
                        continue;
                    }
                    syn::Stmt::Expr(expr, semi) => (this.lower_expr(expr), semi.is_some()),
                    syn::Stmt::Macro(call) => {
                        (this.lower_macro_call(&call.mac), call.semi_token.is_some())
                    }
                };
                if terminated || index + 1 < block.stmts.len() {
                    lowered.statements.push(Statement::Expr(expr));
                } else {
                    lowered.value = Some(expr);
                }
            }
        });
        Expr {
            kind: ExprKind::Block(Box::new(lowered)),
            span: self.convert_span(block.brace_token.span.join()),
        }
    }

    fn lower_local(&mut self, local: &syn::Local) -> Binding {
        let start = self.convert_span(local.let_token.span);
        let value = local.init.as_ref().map(|init| self.lower_expr(&init.expr));
        let otherwise = local
            .init
            .as_ref()
            .and_then(|init| init.diverge.as_ref())
            .map(|(_, block)| self.lower_expr(block));
        let Param { pattern, ty } = match otherwise {
            Some(_) if !matches!(local.pat, syn::Pat::Type(_)) => {
                Param { pattern: self.lower_pattern(&local.pat), ty: Type::Unknown }
            }
            _ => self.lower_typed_pattern(&local.pat),
        };
        Binding {
            pattern,
            ty,
            value,
            otherwise,
            span: start.to(self.convert_span(local.semi_token.span)),
        }
    }
}

fn is_exit(callee: &syn::Expr) -> bool {
    let syn::Expr::Path(callee) = callee else { return false };
    let mut names = callee.path.segments.iter().rev().map(|segment| &segment.ident);
    let (Some(name), Some(module)) = (names.next(), names.next()) else { return false };
    stdlib::EXIT_FUNCTIONS.iter().any(|listed| module == listed.0 && name == listed.1)
}

fn lower_label(lifetime: &syn::Lifetime) -> Name {
    name(&lifetime.ident)
}

/// The operator, and whether it also assigns.
fn lower_operator(op: &syn::BinOp) -> Option<(Operator, bool)> {
    use syn::BinOp as B;
    let operator = match op {
        B::Add(_) | B::AddAssign(_) => Operator::Add,
        B::Sub(_) | B::SubAssign(_) => Operator::Sub,
        B::Mul(_) | B::MulAssign(_) => Operator::Mul,
        B::Div(_) | B::DivAssign(_) => Operator::Div,
        B::Rem(_) | B::RemAssign(_) => Operator::Rem,
        B::BitAnd(_) | B::BitAndAssign(_) => Operator::BitAnd,
        B::BitOr(_) | B::BitOrAssign(_) => Operator::BitOr,
        B::BitXor(_) | B::BitXorAssign(_) => Operator::BitXor,
        B::Shl(_) | B::ShlAssign(_) => Operator::Shl,
        B::Shr(_) | B::ShrAssign(_) => Operator::Shr,
        B::And(_) => Operator::And,
        B::Or(_) => Operator::Or,
        B::Eq(_) => Operator::Eq,
        B::Ne(_) => Operator::Ne,
        B::Lt(_) => Operator::Lt,
        B::Le(_) => Operator::Le,
        B::Gt(_) => Operator::Gt,
        B::Ge(_) => Operator::Ge,
        _ => return None,
    };
    let assigns = matches!(
        op,
        B::AddAssign(_)
            | B::SubAssign(_)
            | B::MulAssign(_)
            | B::DivAssign(_)
            | B::RemAssign(_)
            | B::BitAndAssign(_)
            | B::BitOrAssign(_)
            | B::BitXorAssign(_)
            | B::ShlAssign(_)
            | B::ShrAssign(_)
    );
    Some((operator, assigns))
}
