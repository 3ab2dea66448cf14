//! Follows an expression back to the code that produces it, within one body. The results only
//! select the wording of a message.

use super::ir::{Body, Expr, ExprKind, LoopControl, Pattern, Slot, Statement};
use super::visit;
use crate::source::{Name, Span};

/// Methods that yield the value or the elements of their receiver, or some of them.
const PASS_THROUGH_METHODS: [&str; 19] = [
    "clone",
    "cloned",
    "collect",
    "copied",
    "drain",
    "enumerate",
    "filter",
    "into",
    "into_iter",
    "iter",
    "iter_mut",
    "next",
    "pop",
    "pop_front",
    "rev",
    "skip",
    "to_vec",
    "unwrap",
    "zip",
];
/// Methods that yield at most one result of their closure for each element.
const MAPPING_METHODS: [&str; 2] = ["map", "filter_map"];
/// Limits the variables that a search follows, which may be defined by one another.
const MAX_STEPS: usize = 32;

impl Body {
    /// The innermost expression that satisfies `predicate`.
    fn find_innermost(&self, predicate: impl Fn(&Expr) -> bool) -> Option<&Expr> {
        let mut found = None;
        visit::walk(&self.value, &mut |expr| {
            found = Some(expr).filter(|it| predicate(it)).or(found)
        });
        found
    }

    pub(super) fn find_repeated_comparison(&self, span: Span) -> Option<Name> {
        if self.has_expansions {
            return None;
        }
        let mut operands = Vec::new();
        // For `reduce(Expr::or)`, `span` is that of the path.
        let is_call = |expr: &&Expr| !matches!(expr.kind, ExprKind::Path(_));
        let call = visit::list_ancestors(&self.value, span).into_iter().rfind(is_call)?;
        visit::for_each_child(call, &mut |operand| operands.push(operand));
        operands.into_iter().rev().find_map(|operand| self.find_comparison(operand, span))
    }

    fn find_comparison<'a>(&'a self, mut value: &'a Expr, call: Span) -> Option<Name> {
        for _ in 0..MAX_STEPS {
            value = match &value.kind {
                ExprKind::Local(slot) => self.find_definition(*slot, call)?,
                ExprKind::Block(block) => block.value.as_ref()?,
                ExprKind::Closure(closure) => &closure.body,
                ExprKind::Method(call) if MAPPING_METHODS.contains(&call.name.as_str()) => {
                    call.args.first()?
                }
                _ if let Some(inner) = strip_wrapper(value) => inner,
                ExprKind::Method(call) if call.args.len() == 1 => {
                    return self.is_loop_invariant(&call.receiver).then(|| call.name.clone());
                }
                _ => return None,
            };
        }
        None
    }

    /// The value of `slot`, the collection whose element it is, or the element that is pushed to it.
    fn find_definition(&self, slot: Slot, call: Span) -> Option<&Expr> {
        let (mut definition, mut pushed) = (None, Vec::new());
        let binds =
            |it: &Pattern| matches!(*it, Pattern::Bind { slot: bound, .. } if bound == slot);
        let is_slot = |it: &Expr| matches!(it.kind, ExprKind::Local(used) if used == slot);
        let takes_slot = |argument: &Expr| match &argument.kind {
            ExprKind::Closure(closure) => {
                closure.params.last().is_some_and(|it| binds(&it.pattern))
            }
            _ => false,
        };
        visit::walk(&self.value, &mut |expr| match &expr.kind {
            ExprKind::Block(block) => {
                for statement in &block.statements {
                    if let Statement::Let(binding) = statement
                        && binds(&binding.pattern)
                    {
                        definition = binding.value.as_ref();
                    }
                }
            }
            ExprKind::Loop(node)
                if let LoopControl::For(pattern, iterable) = &node.control
                    && binds(pattern) =>
            {
                definition = Some(iterable)
            }
            ExprKind::Method(method) if method.args.iter().any(takes_slot) => {
                definition = Some(&method.receiver)
            }
            ExprKind::Method(method) if method.name == "push" && is_slot(&method.receiver) => {
                pushed.extend(&method.args)
            }
            // The accumulator's initial value says nothing about the terms.
            ExprKind::Assign(target, value) if is_slot(target) && value.span.contains(call) => {
                definition = None
            }
            _ => {}
        });
        match pushed[..] {
            [] => definition,
            [element] => Some(element),
            _ => None,
        }
    }

    /// Whether the variables of `value` are declared outside the innermost loop or closure.
    fn is_loop_invariant(&self, value: &Expr) -> bool {
        let repeated = self.find_innermost(|expr| {
            matches!(expr.kind, ExprKind::Loop(_) | ExprKind::Closure(_))
                && expr.span.contains(value.span)
        });
        repeated.is_some_and(|repeated| {
            !visit::contains(value, |part| match part.kind {
                ExprKind::Local(slot) => repeated.span.contains(self.locals[slot as usize].span),
                _ => false,
            })
        })
    }
}

/// The expression whose value or elements `expr` passes on.
fn strip_wrapper(expr: &Expr) -> Option<&Expr> {
    match &expr.kind {
        ExprKind::Try(inner) | ExprKind::Deref(inner) | ExprKind::Cast(inner, _) => Some(inner),
        ExprKind::Reference { referent, .. } => Some(referent),
        ExprKind::Method(call) if PASS_THROUGH_METHODS.contains(&call.name.as_str()) => {
            Some(&call.receiver)
        }
        _ => None,
    }
}
