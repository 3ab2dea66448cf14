//! Inheritance, and the lookup of members.

use std::sync::Arc;

use super::names::Namespace;
use super::{GlobalId, Program, Symbol};
use crate::engines::{ModelCall, ModelTypeId};
use crate::lang::object_ir::ir::{ClassKind, Field, FunctionKind, TypeExpr, VariableId};
use crate::source::NameHash;
use crate::symbols::{FunctionId, FunctionTable, Type, TypeId};

#[derive(Clone, Copy)]
pub enum Member {
    /// The first of its overloads.
    Function(FunctionId),
    Field,
    /// A variable, a class or an import in the body of the class.
    Variable(GlobalId),
}

#[derive(Clone)]
pub(super) struct Hierarchy {
    /// The class and its workspace-defined ancestors, in the order of lookup.
    classes: Arc<[TypeId]>,
    /// The model of the first of those, or of an external ancestor, that has one.
    model: Option<ModelTypeId>,
    /// Whether that model describes the class itself.
    is_modelled: bool,
}

impl<'w> Program<'w> {
    fn get_hierarchy(&self, id: TypeId) -> Hierarchy {
        self.hierarchies.get_or_compute(id, || {
            let (mut classes, mut pending, mut model) = (Vec::new(), vec![Symbol::Class(id)], None);
            while let Some(symbol) = pending.pop() {
                match symbol {
                    Symbol::Class(class) if !classes.contains(&class) => {
                        classes.push(class);
                        model =
                            model.or_else(|| self.engines.find_type(&self.get_class_path(class)));
                        let bases = self.get_class(class).bases.iter().rev();
                        pending
                            .extend(bases.filter_map(|it| self.resolve_type_name(class.unit, it)));
                    }
                    Symbol::External(path) => model = model.or_else(|| self.find_model_type(&path)),
                    _ => {}
                }
            }
            let is_modelled = self.engines.find_type(&self.get_class_path(id)).is_some();
            Hierarchy { classes: classes.into(), model, is_modelled }
        })
    }

    pub fn resolve_type_name(
        &self,
        unit: crate::symbols::UnitId,
        ty: &TypeExpr,
    ) -> Option<Symbol<'w>> {
        let TypeExpr::Named(name, _) = ty else { return None };
        self.type_names
            .get_or_compute((unit, *name), || self.resolve_in(Namespace::Types, unit, *name))
    }

    pub fn list_ancestors(&self, id: TypeId) -> Arc<[TypeId]> {
        self.get_hierarchy(id).classes
    }

    /// The model of the class or of one of its ancestors.
    pub fn find_base_model(&self, id: TypeId) -> Option<ModelTypeId> {
        self.get_hierarchy(id).model
    }

    pub fn find_inherited_model(&self, id: TypeId, name: &str) -> Option<&'w ModelCall> {
        self.engines.find_method(self.find_base_model(id)?, name)
    }

    /// The type of the instances. A model replaces the class that it describes, and also the
    /// subclasses of one with lineage.
    pub fn get_instance_type(&self, id: TypeId) -> Type {
        match self.get_hierarchy(id) {
            Hierarchy { model: Some(model), is_modelled, .. }
                if is_modelled || self.engines.get_type(model).has_lineage() =>
            {
                Type::Modelled(model)
            }
            _ => Type::user_defined(id),
        }
    }

    pub fn find_member(&self, id: TypeId, name: &str) -> Option<Member> {
        self.find_member_in(&self.list_ancestors(id), name)
    }

    /// An abstract method is found only if no class in `classes` implements it.
    pub fn find_member_in(&self, classes: &[TypeId], name: &str) -> Option<Member> {
        let find_own = |&id: &TypeId| {
            let (module, class) = (self.get_module(id.unit), self.get_class(id));
            let function = class.functions.iter().find(|&&function| module[function].name == name);
            let is_field = class.fields.iter().any(|field| field.name == name);
            let variable = class.members.get(name).map(|&slot| GlobalId {
                unit: id.unit,
                variable: VariableId { function: class.body, slot },
            });
            let member = function.map(|function| Member::Function(function.in_unit(id.unit)));
            member.or(is_field.then_some(Member::Field)).or(variable.map(Member::Variable))
        };
        let is_concrete = |member: &Member| match member {
            Member::Function(id) => self.get_function(*id).body.is_some(),
            Member::Field | Member::Variable(_) => true,
        };
        let mut members = classes.iter().filter_map(find_own);
        members.clone().find(is_concrete).or_else(|| members.next())
    }

    /// The declarations of a field in the class and its ancestors, each with its class.
    pub fn list_field_declarations(&self, id: TypeId, name: &str) -> Vec<(TypeId, &'w Field)> {
        let find =
            |&id: &TypeId| Some((id, self.get_class(id).fields.iter().find(|it| it.name == name)?));
        self.list_ancestors(id).iter().filter_map(find).collect()
    }

    /// The functions that share the name and the scope of `id`.
    pub fn list_overloads(&self, id: FunctionId) -> Vec<FunctionId> {
        let (name, class) = (&self.get_function(id).name, self.get_class(self.get_owner(id)));
        let functions = class.functions.iter().map(|function| function.in_unit(id.unit));
        let overloads: Vec<_> =
            functions.filter(|&it| self.get_function(it).name == *name).collect();
        if overloads.contains(&id) { overloads } else { vec![id] }
    }

    /// The methods of the subclasses of `class` that implement its method `name`.
    pub fn list_implementations(&self, class: TypeId, name: &str) -> Vec<FunctionId> {
        let mut methods = self.list_methods_named(name);
        methods.retain(|&id| self.list_ancestors(self.get_owner(id)).contains(&class));
        methods
    }

    /// Whether a subclass of `class`, or a singleton object that extends it, defines `name`.
    pub fn is_overridden(&self, class: TypeId, name: &str) -> bool {
        let mut owners =
            self.list_functions_named(NameHash::new(name)).iter().map(|&it| self.get_owner(it));
        owners.any(|owner| self.list_ancestors(owner)[1..].contains(&class))
    }

    /// The functions with this name that have a receiver and a body.
    pub fn list_methods_named(&self, name: &str) -> Vec<FunctionId> {
        let is_match = |&id: &FunctionId| {
            let function = self.get_function(id);
            function.name == name && function.has_receiver() && function.body.is_some()
        };
        self.list_functions_named(NameHash::new(name)).iter().copied().filter(is_match).collect()
    }

    /// A method that the workspace adds to the type of `receiver`, as far as that is known.
    pub fn find_extension(&self, name: &str, receiver: Option<&Type>) -> Option<FunctionId> {
        let get_extended_type = |id: FunctionId| {
            let owner = self.get_owner(id);
            let (function, index) = match self.get_class(owner).kind {
                _ if self.get_function(id).kind == FunctionKind::Extension => (id, 0),
                ClassKind::Extension => (self.find_constructor(owner)?, 1),
                _ => return None,
            };
            (index < self.get_function(function).parameters.len())
                .then(|| self.get_parameter_type(function, index))
        };
        let accepts_receiver = |extended: Type| match extended {
            Type::Modelled(_) | Type::UserDefined(..) | Type::Text => match receiver {
                Some(Type::External(_)) => extended == Type::Text,
                Some(receiver @ (Type::Modelled(_) | Type::UserDefined(..) | Type::Text)) => {
                    std::mem::discriminant(receiver) == std::mem::discriminant(&extended)
                }
                _ => true,
            },
            _ => true,
        };
        let mut methods = self.list_methods_named(name).into_iter();
        methods.find(|&id| get_extended_type(id).is_some_and(accepts_receiver))
    }

    /// The class that has the name and the scope of the singleton object `id`, or else `id`.
    pub fn get_companion_class(&self, id: TypeId) -> TypeId {
        let (module, object) = (self.get_module(id.unit), self.get_class(id));
        let index = module.classes.iter().position(|class| {
            class.kind != ClassKind::Namespace
                && (&class.name, class.parent) == (&object.name, object.parent)
        });
        let index = index.filter(|_| object.kind == ClassKind::Namespace);
        index.map_or(id, |index| TypeId { index: index as u32, ..id })
    }

    pub fn find_constructor(&self, id: TypeId) -> Option<FunctionId> {
        let Member::Function(function) = self.find_member(id, self.dialect.constructor)? else {
            return None;
        };
        Some(function)
    }
}
