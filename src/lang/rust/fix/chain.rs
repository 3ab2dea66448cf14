//! Chains of method calls, and the `?`, `.await` and `.unwrap()` that follow a call.

use crate::interpreter::intrinsics::OptionalOperation;
use crate::lang::rust::stdlib;
use crate::lang::rust::syntax::ir::{Expr, ExprKind, Method};

/// A method call, with the `?`, `.await`, `unwrap` and `expect` that are applied to its result.
#[derive(Clone, Copy)]
pub struct ChainCall<'w> {
    pub method: &'w Method,
    /// The call without those.
    pub call: &'w Expr,
    pub is_awaited: bool,
    /// Whether `?` is applied.
    pub is_tried: bool,
    /// Whether `?`, `unwrap` or `expect` is applied.
    pub is_unwrapped: bool,
}

/// The operand of a `?`, `.await`, `unwrap` or `expect`.
fn get_unwrapped_operand(expr: &Expr) -> Option<&Expr> {
    match &expr.kind {
        ExprKind::Try(inner) | ExprKind::Await(inner) => Some(inner),
        ExprKind::Method(call) => {
            let operation = stdlib::get_method(&call.name, call.args.len()).optional;
            matches!(operation, Some(OptionalOperation::Unwrap)).then_some(&call.receiver)
        }
        _ => None,
    }
}

fn iter_unwrapping_layers(expr: &Expr) -> impl Iterator<Item = &Expr> {
    std::iter::successors(Some(expr), |expr| get_unwrapped_operand(expr))
}

/// `expr` without any outer `?`, `.await`, `unwrap` or `expect`.
pub fn strip_unwrapping(expr: &Expr) -> &Expr {
    iter_unwrapping_layers(expr).last().unwrap_or(expr)
}

/// `expr` without an outer `.clone()`.
pub fn strip_clone(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Method(call) if call.name == "clone" => &call.receiver,
        _ => expr,
    }
}

impl<'w> ChainCall<'w> {
    pub fn from_expr(expr: &'w Expr) -> Option<Self> {
        let call = strip_unwrapping(expr);
        let ExprKind::Method(method) = &call.kind else { return None };
        let count = |predicate: fn(&ExprKind) -> bool| {
            iter_unwrapping_layers(expr).filter(|it| predicate(&it.kind)).count()
        };
        let await_count = count(|kind| matches!(kind, ExprKind::Await(_)));
        Some(Self {
            method,
            call,
            is_awaited: await_count > 0,
            is_tried: count(|kind| matches!(kind, ExprKind::Try(_))) > 0,
            is_unwrapped: iter_unwrapping_layers(expr).count() > await_count + 1,
        })
    }

    /// The calls of a chain, from the last to the first.
    pub fn iter_chain(expr: &'w Expr) -> impl Iterator<Item = Self> {
        std::iter::successors(Self::from_expr(expr), |link| Self::from_expr(&link.method.receiver))
    }
}
