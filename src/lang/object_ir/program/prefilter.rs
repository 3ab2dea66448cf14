//! Excludes the functions that have no access to an engine's lineage, by their inferred types.

use super::inference::Query;
use super::{GlobalId, Member, Program, Symbol};
use crate::engines::{Effect, Usage};
use crate::lang::object_ir::ir::{ExprId, ExprKind, FunctionIndex, VariableId};
use crate::lang::object_ir::summary::Store;
use crate::source::Name;
use crate::symbols::{FunctionId, Type, TypeId, TypeTable, UnitId};
use crate::trace::visit_reachable;

/// Calls `visit` on `ty` and on the types of its elements.
fn for_each_part(ty: &Type, visit: &mut impl FnMut(&Type)) {
    match ty {
        Type::Optional(inner) | Type::Collection(inner, _) | Type::Map(inner) => {
            for_each_part(inner, visit)
        }
        Type::Tuple(elements) => elements.iter().for_each(|it| for_each_part(it, visit)),
        _ => visit(ty),
    }
}

impl Program<'_> {
    pub(super) fn may_access_lineage(&self, id: FunctionId) -> bool {
        let (module, function) = (self.get_module(id.unit), self.get_function(id));
        let index = FunctionIndex::new(id.index as usize);
        let holds_lineage = |slot: usize| {
            let variable = VariableId { function: index, slot: slot as u32 };
            let query = |count| Query::Variable(GlobalId { unit: id.unit, variable }, count);
            (0..=module[variable].assignments.len())
                .any(|it| self.holds_lineage(&self.infer_type(query(it))))
        };
        let calls_value = |&callee: &ExprId| {
            matches!(self.resolve(id.unit, callee), Some(&Symbol::Variable(it))
                if self.dialect.is_dynamic() || self.infer_variable_type(it) == Type::Callable)
                && matches!(module[callee].kind, ExprKind::Variable(it) if it.function == index)
        };
        self.calls_engine_method(id)
            || function.summary.callees.iter().any(calls_value)
            || (0..function.locals.len()).any(holds_lineage)
            || (function.summary.outer_names.iter().chain(&function.summary.callees))
                .any(|&name| self.names_lineage(id.unit, name))
    }

    /// Whether `name` is a variable with lineage, or a function that may return or modify some.
    fn names_lineage(&self, unit: UnitId, name: ExprId) -> bool {
        let uses_lineage = |id: FunctionId| {
            self.holds_lineage(&self.infer_type(Query::Result(id))) || self.calls_engine_method(id)
        };
        match (self.resolve(unit, name), &self.get_module(unit)[name].kind) {
            (Some(&Symbol::Variable(id)), _) => self.holds_lineage(&self.infer_variable_type(id)),
            (Some(&Symbol::Function(id)), _) => uses_lineage(id) || self.uses_shared_state(id),
            (Some(Symbol::Member(class, name)), _) => {
                self.holds_lineage(&self.get_instance_type(*class))
                    || self.list_implementations(*class, name).into_iter().any(uses_lineage)
                    || matches!(self.find_member(*class, name), Some(Member::Function(id)) if self.may_extend_argument(id))
            }
            (Some(Symbol::External(path)), _) => {
                self.find_external_model(&path.segments).is_some_and(|it| it.returns.is_some())
            }
            (None, ExprKind::Attribute { name, .. }) if self.dialect.is_dynamic() => self
                .list_methods_named(name)
                .into_iter()
                .any(|id| self.modifies_lineage_in_receiver(id)),
            _ => false,
        }
    }

    /// The callee, the receiver and the name of each call of a method that may be an engine's.
    fn iter_method_calls(&self, id: FunctionId) -> impl Iterator<Item = (ExprId, ExprId, &Name)> {
        let module = self.get_module(id.unit);
        self.get_function(id).summary.callees.iter().filter_map(move |&callee| {
            let ExprKind::Attribute { base, name, .. } = &module[callee].kind else { return None };
            Some((callee, *base, name))
        })
    }

    fn may_belong_to_engine(&self, unit: UnitId, receiver: ExprId) -> bool {
        let is_library = matches!(self.resolve(unit, receiver), Some(Symbol::External(path))
            if path.is_imported && self.find_external_model(&path.segments).is_none());
        !is_library
            && matches!(
                self.infer_type(Query::Expr(unit, receiver)).strip_optional(),
                Type::Unknown | Type::Generic | Type::External(_) | Type::Modelled(_)
            )
    }

    pub(super) fn calls_method_with_effect(&self, id: FunctionId, effects: &[Effect]) -> bool {
        self.iter_method_calls(id).any(|(_, receiver, name)| {
            let mut calls = self.engines.iter_listed_methods(name);
            calls.any(|call| effects.contains(&call.effect) && self.uses_engine(call.engine))
                && self.may_belong_to_engine(id.unit, receiver)
        })
    }

    /// Whether the function calls a method by a name that suggests an engine. Where values have no
    /// declared types, a name that other libraries share is enough if the result is used.
    pub(super) fn calls_engine_method(&self, id: FunctionId) -> bool {
        let stores = &self.get_function(id).summary.stores;
        let is_discarded =
            |callee| stores.iter().any(|it| matches!(*it, Store::Call(it, _) if it == callee));
        self.engine_callers.get_or_compute(id, || {
            self.calls_method_with_effect(id, &[Effect::Repeat, Effect::Register])
                || self.iter_method_calls(id).any(|(callee, receiver, name)| {
                    (self.find_evident_type(name, Usage::Call).is_some()
                        || (self.dialect.is_dynamic()
                            && self.is_transformation_name(name)
                            && !is_discarded(callee)))
                        && self.may_belong_to_engine(id.unit, receiver)
                })
        })
    }

    /// Whether the function may get lineage from an argument that has none, such as a session.
    pub(super) fn may_create_lineage(&self, id: FunctionId) -> bool {
        self.reaches_function(id, &self.lineage_creators, |it| {
            self.calls_method_with_effect(it, &[Effect::Source, Effect::Lookup])
        })
    }

    /// Whether the type is an engine's type with lineage, or a collection of such.
    pub(super) fn is_lineage(&self, ty: &Type) -> bool {
        let mut is_found = false;
        for_each_part(ty, &mut |part| {
            is_found |= matches!(part, Type::Modelled(_)) && self.may_contain_lineage(part);
        });
        is_found
    }

    /// Whether an engine in use lists a method of this name that adds a level, or caches the data.
    pub fn is_transformation_name(&self, name: &str) -> bool {
        self.engines.iter_listed_methods(name).any(|it| {
            matches!(it.effect, Effect::Grow | Effect::Persist) && self.uses_engine(it.engine)
        })
    }

    /// Whether the function may return an untyped argument with a level added.
    pub fn may_extend_argument(&self, id: FunctionId) -> bool {
        let result = self.infer_type(Query::Result(id));
        self.is_lineage(&result)
            || (self.has_dependent_result(id)
                && (self.get_function(id).body.is_none() || self.calls_engine_method(id)))
    }

    /// Whether a value of the type belongs to an engine, or is known to be able to hold lineage.
    pub(super) fn holds_lineage(&self, ty: &Type) -> bool {
        let mut is_found = false;
        for_each_part(ty, &mut |part| {
            is_found = is_found
                || matches!(part, Type::Modelled(_))
                || (*part != Type::Generic && self.may_contain_lineage(part))
        });
        is_found
    }

    /// Whether a field of the class, or of a class that it contains, may hold lineage.
    pub(super) fn class_holds_lineage(&self, id: TypeId) -> bool {
        self.lineage_holders.get_or_compute(id, || {
            let mut is_found = false;
            visit_reachable([id], |class, pending| {
                let known = self.lineage_holders.lock().get(&class).copied();
                is_found |= known == Some(true);
                if is_found || known.is_some() {
                    return;
                }
                for key in self.list_fields(class) {
                    for_each_part(&self.infer_type(Query::Field(class, key.name)), &mut |part| {
                        match part {
                            Type::UserDefined(inner, _) => pending.push(*inner),
                            Type::Modelled(_) => is_found |= self.may_contain_lineage(part),
                            _ => {}
                        }
                    });
                }
                // The fields of a class without annotations have the types that its callers pass.
                let ancestors = self.list_ancestors(class);
                let mut methods = ancestors.iter().flat_map(|&it| {
                    self.get_class(it)
                        .functions
                        .iter()
                        .map(move |function| function.in_unit(it.unit))
                });
                is_found |= self.dialect.is_dynamic()
                    && (self.find_base_model(class).is_some()
                        || methods.any(|it| self.calls_engine_method(it)));
            });
            is_found
        })
    }
}
