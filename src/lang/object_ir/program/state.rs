//! Finds the functions whose effects do not show in their arguments and results.

use super::inference::Query;
use super::{Cache, GlobalId, Program, Symbol};
use crate::engines::Effect;
use crate::interpreter::intrinsics::CollectionOperation;
use crate::lang::object_ir::Intrinsic;
use crate::lang::object_ir::ir::{AssignmentSource, ExprId, ExprKind, FunctionKind};
use crate::lang::object_ir::summary::Store;
use crate::symbols::{FunctionId, FunctionTable, Type, UnitId};
use crate::trace::visit_reachable;

/// A modification of an object or of a variable.
struct Write {
    /// The name at the start of the modified path.
    root: ExprId,
    store: Store,
}

impl Program<'_> {
    /// Whether `id` or one of its direct or indirect callees satisfies `predicate`.
    pub(super) fn reaches_function(
        &self,
        id: FunctionId,
        cache: &Cache<FunctionId, bool>,
        predicate: impl Fn(FunctionId) -> bool,
    ) -> bool {
        cache.get_or_compute(id, || {
            let mut is_found = false;
            let visited = visit_reachable([id], |function, pending| {
                let known = cache.lock().get(&function).copied();
                if !is_found && known != Some(false) {
                    is_found = known == Some(true) || predicate(function);
                    pending.extend(self.list_direct_callees(function));
                }
            });
            if !is_found {
                cache.lock().extend(visited.into_iter().map(|it| (it, false)));
            }
            is_found
        })
    }

    /// Whether the function or a callee uses a named view, takes a training step, or shares a
    /// counter or changing lineage with another function.
    pub(super) fn uses_shared_state(&self, id: FunctionId) -> bool {
        let is_global = |unit, name| match self.resolve(unit, name) {
            Some(Symbol::Variable(it)) => {
                self.get_module(it.unit)[it.variable.function].kind == FunctionKind::Body
            }
            _ => true,
        };
        // A variable of an enclosing function is shared only with that function's nested functions.
        let nested = visit_reachable([id], |function, pending| {
            if self.is_nested(function) {
                pending.extend(self.list_direct_callees(function));
            }
        });
        nested.into_iter().any(|it| self.is_nested(it) && self.uses_state_directly(it, |_| true))
            || self.reaches_function(id, &self.state_users, |it| {
                self.uses_state_directly(it, |name| is_global(it.unit, name))
            })
    }

    /// Whether a variable is assigned again, or gets a new value in each call of its function.
    fn may_change(&self, id: GlobalId) -> bool {
        let module = self.get_module(id.unit);
        module[id.variable].assignments.len() > 1
            || module[id.variable.function].kind != FunctionKind::Body
    }

    pub(super) fn is_nested(&self, id: FunctionId) -> bool {
        let parent = self.get_function(id).parent;
        parent.is_some_and(|it| self.get_module(id.unit)[it].kind != FunctionKind::Body)
    }

    fn uses_state_directly(&self, id: FunctionId, is_shared: impl Fn(ExprId) -> bool) -> bool {
        let is_changing_lineage = |&name: &ExprId| {
            matches!(self.resolve(id.unit, name), Some(&Symbol::Variable(variable))
                if self.may_change(variable)
                    && is_shared(name)
                    && self.is_lineage(&self.infer_variable_type(variable)))
        };
        let is_counter = |write: &Write| match (write.store, self.resolve(id.unit, write.root)) {
            (Store::Assignment(target, _), Some(&Symbol::Variable(variable)))
                if target == write.root =>
            {
                let mut assignments =
                    self.get_module(variable.unit)[variable.variable].assignments.iter();
                assignments.any(|it| match it.source {
                    AssignmentSource::Value(value) => {
                        matches!(self.get_module(variable.unit)[value].kind, ExprKind::Binary(..))
                    }
                    _ => true,
                })
            }
            _ => false,
        };
        self.calls_method_with_effect(id, &[Effect::Register, Effect::Lookup, Effect::Train])
            || self.get_function(id).summary.outer_names.iter().any(is_changing_lineage)
            || self.iter_writes(id).any(|write| {
                self.is_outer_variable(id, write.root)
                    && is_shared(write.root)
                    && (is_counter(&write) || self.writes_lineage(id.unit, write.store))
            })
    }

    /// Whether the function modifies a variable of another function.
    pub(super) fn modifies_outer_variable(&self, id: FunctionId) -> bool {
        self.iter_writes(id).any(|write| self.is_outer_variable(id, write.root))
    }

    fn is_outer_variable(&self, function: FunctionId, name: ExprId) -> bool {
        match self.resolve(function.unit, name) {
            Some(Symbol::Variable(id)) => id.variable.function.in_unit(id.unit) != function,
            // A nested function has no receiver of its own.
            Some(Symbol::Member(..)) => !self.get_function(function).has_receiver(),
            _ => false,
        }
    }

    fn iter_writes(&self, id: FunctionId) -> impl Iterator<Item = Write> {
        let module = self.get_module(id.unit);
        let is_mutation =
            |it: &Intrinsic| matches!(it, Intrinsic::Collection(CollectionOperation::Mutation(_)));
        self.get_function(id).summary.stores.iter().filter_map(move |&store| {
            let mut root = match store {
                Store::Assignment(target, _) => target,
                Store::Call(callee, _) => {
                    let ExprKind::Attribute { base, ref name, .. } = module[callee].kind else {
                        return None;
                    };
                    let is_in_place = (0..=2).any(|count| {
                        (self.dialect.get_method)(name, count).iter().any(is_mutation)
                    }) || self.engines.may_modify_receiver(name)
                        || self.is_outer_instance(id, base);
                    is_in_place.then_some(base)?
                }
            };
            while self.resolve(id.unit, root).is_none()
                && let ExprKind::Attribute { base, .. }
                | ExprKind::Index(base, _)
                | ExprKind::Call { callee: base, .. } = module[root].kind
            {
                root = base;
            }
            Some(Write { root, store })
        })
    }

    /// Whether `expr` is a variable of another function that holds a workspace-defined object.
    fn is_outer_instance(&self, function: FunctionId, expr: ExprId) -> bool {
        matches!(self.resolve(function.unit, expr), Some(&Symbol::Variable(id))
            if self.is_outer_variable(function, expr) && self.infer_variable_type(id).is_user_defined())
    }

    fn writes_lineage(&self, unit: UnitId, store: Store) -> bool {
        let (Store::Assignment(target, value) | Store::Call(target, value)) = store;
        let modified = match (store, &self.get_module(unit)[target].kind) {
            (Store::Call(..), &ExprKind::Attribute { base, .. }) => base,
            _ => target,
        };
        self.holds_lineage(&self.infer_type(Query::Expr(unit, modified)))
            && matches!(store, Store::Call(..))
            || self.is_lineage(&self.infer_type(Query::Expr(unit, modified)))
            || value.is_some_and(|value| self.may_be_lineage(unit, value))
    }

    /// Whether `expr` has lineage, or has no known type and is the result of a transformation.
    fn may_be_lineage(&self, unit: UnitId, expr: ExprId) -> bool {
        let (module, mut is_found) = (self.get_module(unit), false);
        visit_reachable([expr], |expr, pending| {
            let ty = self.infer_type(Query::Expr(unit, expr));
            is_found |= self.is_lineage(&ty);
            match module[expr].kind {
                _ if is_found || !matches!(ty, Type::Unknown | Type::Generic) => {}
                ExprKind::Call { callee, .. } => match self.resolve(unit, callee) {
                    Some(&Symbol::Function(id)) => is_found = self.may_extend_argument(id),
                    _ => pending.push(callee),
                },
                ExprKind::Attribute { base, ref name, .. } => {
                    is_found = self.is_transformation_name(name);
                    pending.push(base);
                }
                ExprKind::Variable(id) => {
                    pending.extend(
                        module[id].assignments.iter().filter_map(|it| it.source.as_value()),
                    );
                }
                _ => {}
            }
        });
        is_found
    }

    fn iter_receiver_writes(&self, id: FunctionId) -> impl Iterator<Item = Write> {
        let (module, has_receiver) =
            (self.get_module(id.unit), self.get_function(id).has_receiver());
        self.iter_writes(id).filter(move |write| {
            has_receiver
                && (module.is_receiver(write.root)
                    || matches!(self.resolve(id.unit, write.root), Some(Symbol::Member(..))))
        })
    }

    /// Whether the method assigns a part of its receiver, or modifies one in place.
    pub(super) fn modifies_receiver(&self, id: FunctionId) -> bool {
        self.get_function(id).kind == FunctionKind::Constructor
            || self.iter_receiver_writes(id).next().is_some()
    }

    pub fn modifies_lineage_in_receiver(&self, id: FunctionId) -> bool {
        self.lineage_writers.get_or_compute(id, || {
            self.iter_receiver_writes(id).any(|write| self.writes_lineage(id.unit, write.store))
        })
    }
}
