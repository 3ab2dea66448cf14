//! Expression traversal.

use super::ir::{Block, Expr, ExprKind, LoopControl, Statement};
use crate::source::Span;

/// Calls `visit` on `root` and all its descendants, in preorder.
pub fn walk<'a>(root: &'a Expr, visit: &mut impl FnMut(&'a Expr)) {
    visit(root);
    for_each_child(root, &mut |child| walk(child, visit));
}

/// Calls `visit` on each direct child, in source order.
pub fn for_each_child<'a>(expr: &'a Expr, visit: &mut dyn FnMut(&'a Expr)) {
    use ExprKind::*;
    match &expr.kind {
        Int(_) | Bool(_) | Text(_) | Float(_) | Other | Local(_) | Path(_) | Continue(_)
        | Abort => {}
        Field(inner, _)
        | Reference { referent: inner, .. }
        | Deref(inner)
        | Not(inner)
        | Negate(inner)
        | Cast(inner, _)
        | Try(inner)
        | Await(inner)
        | Let(_, inner) => visit(inner),
        Index(a, b)
        | Binary(_, a, b)
        | Assign(a, b)
        | CompoundAssign(_, a, b)
        | Repeat { element: a, count: b } => {
            visit(a);
            visit(b);
        }
        Call(callee, args) => std::iter::once(&**callee).chain(args).for_each(visit),
        Method(call) => std::iter::once(&call.receiver).chain(&call.args).for_each(visit),
        Struct(literal) => {
            literal.fields.iter().map(|(_, value)| value).chain(&literal.rest).for_each(visit)
        }
        Tuple(items) | List(items) => items.iter().for_each(visit),
        Range { start, end, .. } => {
            start.as_deref().into_iter().chain(end.as_deref()).for_each(visit)
        }
        Closure(closure) => visit(&closure.body),
        Block(block) => {
            block.statements.iter().for_each(|statement| visit_statement(statement, visit));
            block.value.iter().for_each(visit);
        }
        If { condition, then, otherwise } => {
            [&**condition, then].into_iter().chain(otherwise.as_deref()).for_each(visit)
        }
        Match(scrutinee, arms) => {
            visit(scrutinee);
            arms.iter().flat_map(|arm| arm.guard.iter().chain([&arm.body])).for_each(visit);
        }
        Loop(loop_node) => {
            if let LoopControl::While(header) | LoopControl::For(_, header) = &loop_node.control {
                visit(header);
            }
            visit(&loop_node.body);
        }
        Break(_, value) | Return(value) => value.as_deref().into_iter().for_each(visit),
        Macro(call) => call.args.iter().flatten().chain(&call.fragments).for_each(visit),
    }
}

/// Like [`for_each_child`], but omits the statements of a block that do not touch `span`. The body
/// must have no macro expansions, whose spans are not ordered.
pub fn for_each_child_near<'a>(expr: &'a Expr, span: Span, visit: &mut dyn FnMut(&'a Expr)) {
    let ExprKind::Block(block) = &expr.kind else { return for_each_child(expr, visit) };
    let later = block.statements[block.count_statements_before(span.start)..].iter();
    later.take_while(|it| it.span().start <= span.end).for_each(|it| visit_statement(it, visit));
    block.value.iter().for_each(visit);
}

/// `root`, and its descendants that contain `span`, outermost first. See [`for_each_child_near`].
pub fn list_ancestors<'a>(root: &'a Expr, span: Span) -> Vec<&'a Expr> {
    let find_child = |expr: &&'a Expr| {
        let mut found = None;
        for_each_child_near(expr, span, &mut |child| {
            found = found.or(Some(child).filter(|child| child.span.contains(span)));
        });
        found
    };
    std::iter::successors(Some(root), find_child).collect()
}

fn visit_statement<'a>(statement: &'a Statement, visit: &mut dyn FnMut(&'a Expr)) {
    match statement {
        Statement::Let(binding) => binding.value.iter().chain(&binding.otherwise).for_each(visit),
        Statement::Expr(expr) => visit(expr),
    }
}

impl Block {
    pub fn count_statements_before(&self, offset: u32) -> usize {
        self.statements.partition_point(|statement| statement.span().end < offset)
    }
}

/// Whether `root` or any expression in it satisfies `predicate`.
pub fn contains(root: &Expr, predicate: impl Fn(&Expr) -> bool) -> bool {
    let mut is_found = false;
    walk(root, &mut |expr| is_found = is_found || predicate(expr));
    is_found
}
