//! Whether a statement can be moved across adjacent statements without changing behavior.

use super::access_path::{AccessPath, get_write_target};
use super::chain::ChainCall;
use super::context::FixContext;
use super::function_code::FunctionCode;
use crate::lang::rust::stdlib;
use crate::lang::rust::syntax::ir::{Expr, ExprKind};
use crate::source::Span;
use crate::trace::Operator;

/// Whether the code at `span` has no side effects and depends only on its variables.
pub fn is_pure(context: &FixContext, code: &FunctionCode, span: Span) -> bool {
    use ExprKind::*;
    code.iter_expressions(span).all(|expr| match &expr.kind {
        Int(_) | Bool(_) | Float(_) | Text(_) | Local(_) | Path(_) | Field(..) | Deref(_) => true,
        Not(_) | Negate(_) | Binary(..) | Cast(..) => true,
        Method(call) => {
            let is_action = call.args.is_empty() && context.get_effect(&call.name).is_some();
            stdlib::is_pure_method(&call.name) && !is_action
        }
        _ => false,
    })
}

/// Whether the code in `moved` can run before that in `crossed`, which precedes it.
pub fn can_hoist(context: &FixContext, code: &FunctionCode, moved: Span, crossed: Span) -> bool {
    let read: Vec<_> = code.iter_expressions(moved).filter_map(AccessPath::from_expr).collect();
    let is_read = |expr: &Expr| {
        code.iter_expressions(expr.span)
            .filter_map(AccessPath::from_expr)
            .any(|it| read.iter().any(|read| read.root == it.root))
    };
    let writes_input = |expr: &Expr| match &expr.kind {
        // An unmodelled method may take `&mut self`.
        ExprKind::Method(call) => {
            context.get_effect(&call.name).is_none()
                && !stdlib::is_pure_method(&call.name)
                && ChainCall::from_expr(&call.receiver).is_none()
                && AccessPath::from_expr(&call.receiver).is_some_and(|it| {
                    read.iter()
                        .any(|read| read.root == it.root && read.fields.starts_with(&it.fields))
                })
        }
        ExprKind::Macro(call) => {
            call.args.is_none()
                && read
                    .iter()
                    .any(|it| code.mentions_identifier(expr.span, code.get_local_name(it.root)))
        }
        _ => get_write_target(expr).is_some_and(is_read),
    };
    let is_exit = |expr: &Expr| {
        use ExprKind::*;
        matches!(expr.kind, Continue(_) | Break(..) | Return(_) | Abort)
    };
    // An exit may be what keeps a division or a subtraction from panicking.
    let may_panic = |expr: &Expr| match &expr.kind {
        ExprKind::Binary(Operator::Div | Operator::Rem, _, right) => {
            AccessPath::from_expr(right).is_some()
        }
        ExprKind::Binary(Operator::Sub, left, _) => AccessPath::from_expr(left).is_some(),
        _ => false,
    };
    let is_guarded =
        code.iter_expressions(crossed).any(is_exit) && code.iter_expressions(moved).any(may_panic);
    !is_guarded
        && !read.iter().any(|access_path| code.declares_local(crossed, access_path.root))
        && !code.iter_expressions(crossed).any(writes_input)
}

/// Whether the code in `moved` can run after that in `crossed`, which follows it.
pub fn can_sink(code: &FunctionCode, moved: Span, crossed: Span) -> bool {
    let is_independent = |access_path: AccessPath| {
        let declared = code.find_initializer(access_path.root);
        !code.mentions_identifier(crossed, code.get_local_name(access_path.root))
            && !declared.is_some_and(|value| matches!(value.kind, ExprKind::Reference { .. }))
    };
    !code.may_skip_iteration(crossed)
        && code.iter_expressions(moved).filter_map(AccessPath::from_expr).all(is_independent)
}
