//! The lookups of the languages whose names are dotted paths, and whose values may have no type.

use smol_str::format_smolstr;

use super::{Effect, EngineId, Engines, ModelCall, ModelType, ModelTypeId, Receiver};
use crate::source::{Language, Name};

/// How a member is used.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Usage {
    Call,
    Property,
}

impl Engines {
    pub(super) fn owns_path(&self, id: EngineId, path: &[Name]) -> bool {
        let engine = self.get_engine(id);
        if self.language == Language::Rust || engine.claims_any_crate() {
            return engine.owns_path(path);
        }
        let modules = path.split_last().map_or(path, |(_, modules)| modules);
        let is_prefix = |package: &Name| {
            let mut modules = modules.iter();
            package.split('.').all(|segment| modules.next().is_some_and(|it| it == segment))
        };
        engine.crates.iter().any(is_prefix)
            && !modules.iter().any(|module| engine.except_modules.contains(module))
    }

    /// A type that a model names together with its module, as in `nn::*`.
    pub(super) fn find_type_in_module(&self, path: &[Name]) -> Option<ModelTypeId> {
        let [prefix @ .., module, name] = path else { return None };
        if self.language == Language::Rust || !name.starts_with(char::is_uppercase) {
            return None;
        }
        let qualified = [prefix, &[module.clone(), format_smolstr!("{module}::{name}")]].concat();
        self.find_type_in(&qualified, &self.types, |_| true)
    }

    /// The entries for a method, in order of precedence.
    pub fn iter_methods(&self, ty: ModelTypeId, name: &str) -> impl Iterator<Item = &ModelCall> {
        self.iter_calls_named(name).filter(move |call| call.receivers.contains(&Receiver::Type(ty)))
    }

    /// The entries for methods of any type that list `name` itself, and not a pattern.
    pub fn iter_listed_methods(&self, name: &str) -> impl Iterator<Item = &ModelCall> {
        let calls = self.calls_by_name.iter_by_hash(crate::source::NameHash::new(name));
        calls.map(|&id| self.get_call(id)).filter(|call| !call.receivers.is_empty())
    }

    /// The entries that list the function at `path` by name. `modules` restricts them.
    pub fn iter_listed_functions(&self, path: &[Name]) -> impl Iterator<Item = &ModelCall> {
        let calls =
            path.last().into_iter().flat_map(|it| self.iter_calls_in(&self.functions_by_name, it));
        let mut calls = Vec::from_iter(calls.filter(|call| match path {
            [.., module, _] => {
                self.owns_path(call.engine, path)
                    && !call.is_predefined
                    && (call.modules.is_empty() || call.modules.contains(module))
            }
            _ => {
                call.is_predefined || (call.modules.is_empty() && self.owns_path(call.engine, path))
            }
        }));
        // A model of the package itself takes precedence over one of any package.
        calls.sort_by_key(|call| self.get_engine(call.engine).claims_any_crate());
        calls.into_iter()
    }

    /// The entries for the function at `path`, in order of precedence.
    pub fn iter_functions(&self, path: &[Name]) -> impl Iterator<Item = &ModelCall> {
        let calls = self.module_calls.iter().map(|&id| self.get_call(id));
        self.iter_listed_functions(path).chain(calls.filter(move |call| {
            matches!(path, [.., module, name]
                if call.modules.contains(module) && name.starts_with(char::is_lowercase))
                && self.owns_path(call.engine, path)
        }))
    }

    pub fn list_hints(&self) -> &[(Name, EngineId)] {
        &self.hints
    }

    /// The types that an untyped value has if `name` is used on it.
    pub fn iter_evident_types(
        &self,
        name: &str,
        usage: Usage,
    ) -> impl Iterator<Item = ModelTypeId> {
        self.evidence.get(&(name.into(), usage)).into_iter().flatten().copied()
    }

    pub fn has_call_with_effect(&self, name: &str, effects: &[Effect]) -> bool {
        self.iter_listed_methods(name).any(|call| effects.contains(&call.effect))
    }

    pub fn may_modify_receiver(&self, name: &str) -> bool {
        self.iter_calls_named(name).any(|call| call.in_place)
    }

    /// Whether an argument of the function at `path` decides if lineage is tracked from then on.
    pub fn switches_tracking(&self, path: &[Name]) -> bool {
        self.iter_listed_functions(path).any(|call| {
            !call.conditions.is_empty()
                && call.returns.is_some_and(|id| self.get_type(id).suspends_tracking)
        })
    }

    /// Whether the result of `call` is always a context in which no lineage is tracked.
    pub fn suspends_tracking(&self, call: &ModelCall) -> bool {
        call.conditions.is_empty()
            && call.returns.is_some_and(|id| self.get_type(id).suspends_tracking)
    }
}

impl ModelType {
    /// Whether it has lineage of its own or in a dimension.
    pub fn has_lineage(&self) -> bool {
        self.class.is_some() || !self.dimensions.is_empty()
    }

    pub fn find_dimension(&self, name: &str) -> Option<ModelTypeId> {
        self.dimensions.iter().find(|(known, _)| known == name).map(|(_, id)| *id)
    }
}
