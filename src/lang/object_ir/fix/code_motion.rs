//! Whether a statement can be moved across adjacent statements without changing behavior.

use super::code::Code;
use super::context::FixContext;
use crate::engines::Effect;
use crate::lang::object_ir::ir::{ExprId, ExprKind};
use crate::source::{Name, Span};

/// Whether `expr` has no side effects, and depends only on variables and fields.
pub fn is_pure(context: &FixContext, code: &Code, expr: ExprId) -> bool {
    use ExprKind::*;
    code.iter_exprs(code.get_span(expr)).all(|part| match code.get_kind(part) {
        Null | Int(_) | Float(_) | Text(_) | Variable(_) | Name(_) => true,
        Binary(..) | Unary(..) | Not(_) | And(..) | Or(..) | Matches(..) => true,
        Attribute { name, .. } => context.get_effect(name).is_none(),
        _ => false,
    })
}

/// Whether `statement` only calls methods with `effects`, possibly under a pure condition.
pub fn has_only_effects(
    context: &FixContext,
    code: &Code,
    statement: ExprId,
    effects: &[Effect],
) -> bool {
    if let ExprKind::If(branches, None) = code.get_kind(statement) {
        return branches.iter().all(|&(condition, body)| {
            let mut statements = code.list_statements(body).into_iter();
            is_pure(context, code, condition)
                && statements.all(|inner| has_only_effects(context, code, inner, effects))
        });
    }
    let receiver = context.strip_calls(code, statement, effects);
    let mut arguments = code.iter_chain(statement).flat_map(|call| call.arguments);
    receiver != statement
        && context.as_stable_path(code, receiver).is_some()
        && arguments.all(|argument| is_pure(context, code, argument.value))
}

/// Whether `moved` reads the same values on either side of the code at `crossed`.
pub fn can_cross(code: &Code, moved: ExprId, crossed: Span) -> bool {
    let names = code.iter_exprs(code.get_span(moved)).filter_map(|expr| code.get_name(expr));
    let read: Vec<&Name> = names.collect();
    let is_read = |target| code.get_name(target).is_some_and(|name| read.contains(&name));
    !code.may_exit(crossed)
        && !code.list_targets(crossed).into_iter().any(is_read)
        && !read.iter().any(|name| code.is_assigned_by_callee(name, crossed))
}
