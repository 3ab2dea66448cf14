//! Lowers branches, loops, comprehensions and jumps.

use tree_sitter::Node;

use super::patterns::Binding;
use super::{Lowering, with_stack};
use crate::lang::object_ir::ir::{Arm, ExprId, ExprKind, Loop, LoopControl, PatternId};
use crate::lang::scala::tree::{
    find_child, get_field, get_first_child, get_span, list_children, list_field,
};
use crate::source::Span;

/// A clause of a `for`.
#[derive(Clone, Copy)]
enum Enumerator<'tree> {
    /// `pattern <- collection`.
    Generator(Node<'tree>, Node<'tree>),
    /// `pattern = value`.
    Definition(Node<'tree>, Node<'tree>),
    Guard(Node<'tree>),
}

fn list_enumerators(list: Node) -> Vec<Enumerator> {
    let mut enumerators = Vec::new();
    for node in list_children(list) {
        let parts = list_children(node);
        match parts[..] {
            [first, ..] if first.kind() == "guard" => {}
            [pattern, value, ..] if find_child(node, "=").is_some() => {
                enumerators.push(Enumerator::Definition(pattern, value));
            }
            [pattern, collection, ..] => {
                enumerators.push(Enumerator::Generator(pattern, collection))
            }
            _ => {}
        }
        let guards = parts.into_iter().filter(|part| part.kind() == "guard");
        enumerators.extend(guards.filter_map(get_first_child).map(Enumerator::Guard));
    }
    enumerators
}

/// The parts of a `for` that are the same for each of its enumerators.
#[derive(Clone, Copy)]
struct ForSyntax<'tree> {
    span: Span,
    header: Span,
    body: Node<'tree>,
}

impl Lowering<'_> {
    pub(super) fn lower_control(&mut self, node: Node) -> Option<ExprKind> {
        Some(match node.kind() {
            "if_expression" => self.lower_if(node)?,
            "match_expression" => {
                let value = self.lower_operand(get_field(node, "value")?);
                ExprKind::Match(value, self.lower_arms(get_field(node, "body")?))
            }
            "while_expression" => {
                let condition = get_field(node, "condition")?;
                let header = get_span(node).to(get_span(condition));
                let control = LoopControl::While(self.lower_expr(condition));
                let body = get_field(node, "body")?;
                self.build_loop(header, control, |this| this.lower_unused(body))
            }
            "do_while_expression" => {
                let control = LoopControl::DoWhile(self.lower_expr(get_field(node, "condition")?));
                let body = get_field(node, "body")?;
                self.build_loop(get_span(node.child(0)?), control, |this| this.lower_unused(body))
            }
            "return_expression" => {
                ExprKind::Return(get_first_child(node).map(|it| self.lower_expr(it)))
            }
            "throw_expression" => {
                let exception = self.lower_unused(get_first_child(node)?);
                ExprKind::Block(vec![exception, self.add_expr(ExprKind::Throw, node)])
            }
            "try_expression" => {
                let body = self.lower_expr(get_field(node, "body")?);
                let handlers =
                    find_child(node, "catch_clause").map_or_default(|it| self.lower_catch(it));
                let finally = find_child(node, "finally_clause").and_then(get_first_child);
                ExprKind::Try { body, handlers, finally: finally.map(|it| self.lower_expr(it)) }
            }
            _ => return None,
        })
    }

    fn lower_if(&mut self, mut node: Node) -> Option<ExprKind> {
        let mut branches = Vec::new();
        loop {
            let condition = self.lower_expr(get_field(node, "condition")?);
            let body = get_field(node, "consequence")?;
            self.statements.push(get_span(body));
            let alternative = get_field(node, "alternative");
            if alternative.is_none() {
                self.mark_unused(body);
            }
            branches.push((condition, self.lower_expr(body)));
            match alternative {
                Some(next) if next.kind() == "if_expression" => node = next,
                last => return Some(ExprKind::If(branches, last.map(|it| self.lower_expr(it)))),
            }
        }
    }

    pub(super) fn lower_arms(&mut self, cases: Node) -> Vec<Arm> {
        list_children(cases).into_iter().filter_map(|case| self.lower_arm(case)).collect()
    }

    fn lower_arm(&mut self, case: Node) -> Option<Arm> {
        let pattern = get_field(case, "pattern")?;
        self.statements.push(get_span(case));
        self.with_scope(|this| {
            let pattern = this.lower_pattern(pattern, Binding::Variable);
            let guard = find_child(case, "guard").and_then(get_first_child);
            let guard = guard.map(|condition| this.lower_expr(condition));
            Some(Arm { pattern, guard, body: this.lower_body(list_field(case, "body"), case) })
        })
    }

    fn lower_catch(&mut self, clause: Node) -> Vec<ExprId> {
        let arms = match get_first_child(clause) {
            Some(cases) if matches!(cases.kind(), "case_block" | "indented_cases") => {
                self.lower_arms(cases)
            }
            _ => self.lower_arm(clause).into_iter().collect(),
        };
        arms.into_iter().map(|arm| arm.body).collect()
    }

    fn build_loop(
        &mut self,
        header: Span,
        control: LoopControl,
        lower_body: impl FnOnce(&mut Self) -> ExprId,
    ) -> ExprKind {
        let outer_depth = self.breakable_loop_depth;
        self.breakable_loop_depth = outer_depth.map(|depth| depth + 1);
        let body = lower_body(self);
        self.breakable_loop_depth = outer_depth;
        ExprKind::Loop(Loop { header, control, body: self.discard_value(body) })
    }

    pub(super) fn lower_for(&mut self, node: Node) -> Option<ExprId> {
        let (list, span) = (get_field(node, "enumerators")?, get_span(node));
        let end = find_child(node, ")").or_else(|| find_child(node, "}")).unwrap_or(list);
        let syntax =
            ForSyntax { span, header: span.to(get_span(end)), body: get_field(node, "body")? };
        let enumerators = list_enumerators(list);
        Some(self.with_scope(|this| match find_child(node, "yield") {
            Some(_) => this.lower_comprehension(&enumerators, syntax),
            None => this.lower_nested_loops(&enumerators, syntax),
        }))
    }

    fn lower_enumerator_pattern(&mut self, pattern: Node) -> PatternId {
        self.lower_declared_pattern(pattern, None, Binding::Variable)
    }

    fn lower_enumerator_definition(&mut self, pattern: Node, value: Node) -> ExprId {
        let (span, value) = (get_span(pattern).to(get_span(value)), self.lower_expr(value));
        let pattern = self.lower_enumerator_pattern(pattern);
        self.builder.add_expr(ExprKind::Assign(pattern, value), span)
    }

    fn lower_nested_loops(&mut self, enumerators: &[Enumerator], syntax: ForSyntax) -> ExprId {
        let Some((&first, rest)) = enumerators.split_first() else {
            return self.lower_unused(syntax.body);
        };
        let lower_rest = |this: &mut Self, syntax| {
            with_stack(|| this.with_scope(|this| this.lower_nested_loops(rest, syntax)))
        };
        let kind = match first {
            Enumerator::Generator(pattern, collection) => {
                let value = self.lower_expr(collection);
                let elements = self.add_expr(ExprKind::Elements(value), collection);
                let control = LoopControl::For(self.lower_enumerator_pattern(pattern), elements);
                // Each loop needs a header of its own, so an inner one starts at its generator.
                let next = rest.iter().find_map(|enumerator| match *enumerator {
                    Enumerator::Generator(pattern, _) => Some(get_span(pattern)),
                    _ => None,
                });
                let header = next.map_or(syntax.header, |next| next.to(syntax.header));
                let inner = ForSyntax { header, span: header.to(syntax.span), ..syntax };
                self.build_loop(syntax.header, control, |this| lower_rest(this, inner))
            }
            Enumerator::Definition(pattern, value) => {
                let assignment = self.lower_enumerator_definition(pattern, value);
                ExprKind::Block(vec![assignment, lower_rest(self, syntax)])
            }
            Enumerator::Guard(condition) => {
                ExprKind::If(vec![(self.lower_expr(condition), lower_rest(self, syntax))], None)
            }
        };
        self.builder.add_expr(kind, syntax.span)
    }

    /// Lowers the enumerators of a `for` with `yield` to the collection of its results.
    fn lower_comprehension(&mut self, enumerators: &[Enumerator], syntax: ForSyntax) -> ExprId {
        let kind = match *enumerators {
            [Enumerator::Generator(pattern, collection), ref rest @ ..] => {
                return with_stack(|| self.lower_generator(pattern, collection, rest, syntax));
            }
            [Enumerator::Definition(pattern, value), ref rest @ ..] => {
                let assignment = self.lower_enumerator_definition(pattern, value);
                ExprKind::Block(vec![
                    assignment,
                    with_stack(|| self.lower_comprehension(rest, syntax)),
                ])
            }
            [Enumerator::Guard(condition), ref rest @ ..] => {
                let condition = self.lower_expr(condition);
                let results = with_stack(|| self.lower_comprehension(rest, syntax));
                let empty = self.builder.add_expr(ExprKind::List(Vec::new()), syntax.span);
                ExprKind::If(vec![(condition, results)], Some(empty))
            }
            [] => ExprKind::List(vec![self.lower_expr(syntax.body)]),
        };
        self.builder.add_expr(kind, syntax.span)
    }

    fn lower_generator(
        &mut self,
        pattern: Node,
        collection: Node,
        mut rest: &[Enumerator],
        syntax: ForSyntax,
    ) -> ExprId {
        let ForSyntax { span, header, body } = syntax;
        let mut source = self.lower_expr(collection);
        while let [Enumerator::Guard(condition), ref tail @ ..] = *rest {
            let predicate = self.build_lambda(get_span(condition), |this| {
                (vec![this.lower_enumerator_pattern(pattern)], this.lower_expr(condition))
            });
            let name = ("filter", get_span(condition));
            (source, rest) =
                (self.builder.add_method_call(source, name, [predicate], header), tail);
        }
        let is_last = rest.iter().all(|it| matches!(it, Enumerator::Definition(..)));
        let function = self.build_lambda(get_span(pattern).to(span), |this| {
            let parameters = vec![this.lower_enumerator_pattern(pattern)];
            if !is_last {
                return (parameters, this.lower_comprehension(rest, syntax));
            }
            let mut statements = Vec::new();
            for enumerator in rest {
                if let Enumerator::Definition(pattern, value) = *enumerator {
                    statements.push(this.lower_enumerator_definition(pattern, value));
                }
            }
            statements.push(this.lower_expr(body));
            (parameters, this.add_expr(ExprKind::Block(statements), body))
        });
        let name = if is_last { "map" } else { "flatMap" };
        self.builder.add_method_call(source, (name, header), [function], span)
    }

    /// Lowers the argument of `breakable`, which catches what a `break` throws.
    pub(super) fn lower_breakable(&mut self, node: Node) -> ExprId {
        let outer_depth = self.breakable_loop_depth.replace(0);
        let first_expr = self.builder.module.exprs.len();
        let argument = get_first_child(node).filter(|_| node.kind() == "arguments");
        let body = self.lower_expr(argument.unwrap_or(node));
        self.breakable_loop_depth = outer_depth;
        let exprs = &self.builder.module.exprs[first_expr..];
        if !exprs.iter().any(|expr| matches!(expr.kind, ExprKind::Throw)) {
            return body;
        }
        let handlers = vec![self.add_expr(ExprKind::Block(Vec::new()), node)];
        self.add_expr(ExprKind::Try { body, handlers, finally: None }, node)
    }

    /// Lowers `node` if it is a call of `break` from `scala.util.control`.
    pub(super) fn lower_break(&mut self, node: Node) -> Option<ExprId> {
        let is_call = node.kind() == "call_expression";
        let callee = if is_call { get_field(node, "function")? } else { node };
        if self.get_callee_name(callee)? != "break" {
            return None;
        }
        let leaves_loop = self.breakable_loop_depth == Some(1);
        Some(self.add_expr(if leaves_loop { ExprKind::Break } else { ExprKind::Throw }, node))
    }
}
