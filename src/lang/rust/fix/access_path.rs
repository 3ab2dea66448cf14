//! Access paths, and the assignments to them.

use super::function_code::{FunctionCode, StatementCursor, as_variable};
use crate::lang::rust::syntax::ir::{Expr, ExprKind, Slot};
use crate::source::{Name, Span};

/// A variable or a field of one. Dereferences are omitted.
#[derive(Clone, PartialEq)]
pub struct AccessPath {
    pub root: Slot,
    pub fields: Vec<Name>,
}

pub struct Assignment<'w> {
    /// The assignment expression, which may assign a tuple.
    pub expr: &'w Expr,
    pub left: &'w Expr,
    pub value: &'w Expr,
}

impl AccessPath {
    pub fn from_local(root: Slot) -> Self {
        Self { root, fields: Vec::new() }
    }

    pub fn from_expr(expr: &Expr) -> Option<Self> {
        match &expr.kind {
            ExprKind::Local(slot) => Some(Self::from_local(*slot)),
            ExprKind::Deref(inner) => Self::from_expr(inner),
            ExprKind::Field(base, name) => Self::from_expr(base).map(|mut access_path| {
                access_path.fields.push(name.clone());
                access_path
            }),
            _ => None,
        }
    }

    pub fn matches_expr(&self, expr: &Expr) -> bool {
        Self::from_expr(expr).as_ref() == Some(self)
    }
}

/// The assignments that `expr` makes: one per element, if it destructures a tuple.
fn split_assignment(expr: &Expr) -> Vec<Assignment<'_>> {
    let ExprKind::Assign(left, value) = &expr.kind else { return Vec::new() };
    let create = |(left, value)| Assignment { expr, left, value };
    match (&left.kind, &value.kind) {
        (ExprKind::Tuple(lefts), ExprKind::Tuple(values)) if lefts.len() == values.len() => {
            lefts.iter().zip(values).map(create).collect()
        }
        (ExprKind::Tuple(lefts), _) => lefts.iter().map(|left| create((left, value))).collect(),
        _ => vec![create((left, value))],
    }
}

impl<'w> FunctionCode<'w> {
    pub fn iter_assignments(&self, span: Span) -> impl Iterator<Item = Assignment<'w>> + use<'w> {
        self.iter_expressions(span).flat_map(split_assignment)
    }

    /// The text with which the function assigns to `access_path`, if it does and may do so again.
    pub fn find_assignment_target(&self, access_path: &AccessPath) -> Option<&'w str> {
        let found = self
            .iter_expressions_around(self.get_local_name(access_path.root))
            .flat_map(split_assignment)
            .find(|it| access_path.matches_expr(it.left))?;
        // `let next;` is assigned once and is not mutable.
        let is_deferred = self.find_declaration(access_path.root).is_some_and(|(_, binding)| {
            binding.value.is_none() && !self.mentions_identifier(binding.span, "mut")
        });
        (!is_deferred).then(|| self.get_text(found.left.span))
    }

    pub fn format_receiver(&self, access_path: &AccessPath) -> String {
        let fields = access_path.fields.iter().map(Name::as_str);
        Vec::from_iter(std::iter::once(self.get_local_name(access_path.root)).chain(fields))
            .join(".")
    }

    /// Whether the variable `slot` is not shadowed at the end of `statement`.
    pub fn is_in_scope(&self, slot: Slot, statement: StatementCursor) -> bool {
        let local = &self.body.locals[slot as usize];
        let later = self.body.locals[slot as usize + 1..].iter();
        !later.filter(|it| it.name == local.name && it.span.end <= statement.span().end).any(
            |other| {
                self.find_statement(other.span).is_none_or(|declaring| {
                    match declaring.as_binding() {
                        Some(_) => declaring.block_span.contains(statement.span()),
                        None => {
                            declaring.span().contains(statement.span())
                                && declaring.span() != statement.span()
                        }
                    }
                })
            },
        )
    }

    /// Whether a variable may hold a reference to `access_path`, which forbids assigning to it.
    pub fn may_be_borrowed(&self, access_path: &AccessPath) -> bool {
        let borrows = |value: &Expr| match &value.kind {
            ExprKind::Reference { referent: to, .. } => {
                AccessPath::from_expr(to).is_some_and(|it| it.root == access_path.root)
            }
            ExprKind::Closure(closure) => closure.captures.contains(&access_path.root),
            _ => false,
        };
        let statements =
            self.iter_expressions(self.function.span).flat_map(StatementCursor::iter_block);
        statements.filter_map(|statement| statement.as_binding()?.value.as_ref()).any(borrows)
    }
}

/// The target and the value of a `let` or an assignment.
pub fn get_stored_value(statement: StatementCursor<'_>) -> Option<(AccessPath, &Expr)> {
    match (statement.as_binding(), statement.as_expression().map(|expr| &expr.kind)) {
        (Some(binding), _) => {
            Some((AccessPath::from_local(as_variable(&binding.pattern)?), binding.value.as_ref()?))
        }
        (_, Some(ExprKind::Assign(left, value))) => Some((AccessPath::from_expr(left)?, value)),
        _ => None,
    }
}

/// The operand that `expr` assigns to or borrows mutably.
pub fn get_write_target(expr: &Expr) -> Option<&Expr> {
    match &expr.kind {
        ExprKind::Assign(left, _)
        | ExprKind::CompoundAssign(_, left, _)
        | ExprKind::Reference { is_mutable: true, referent: left } => Some(left),
        _ => None,
    }
}
