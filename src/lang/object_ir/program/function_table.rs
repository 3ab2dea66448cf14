//! Implements [`FunctionTable`].

use super::inference::Query;
use super::{Member, Program, Symbol};
use crate::engines::Effect;
use crate::interpreter::intrinsics::CollectionOperation;
use crate::lang::object_ir::ir::{ExprId, ExprKind, FunctionKind};
use crate::lang::object_ir::{Intrinsic, NameLookup};
use crate::source::{NameHash, SourceError, Span};
use crate::symbols::{
    BodySummary, CallName, FunctionId, FunctionInfo, FunctionTable, Parameter, PassingMode,
    ReceiverMode, Signature, Type, TypeTable, UnitId,
};

impl Program<'_> {
    /// Whether only the types of its arguments show the type of its result.
    pub(super) fn has_dependent_result(&self, id: FunctionId) -> bool {
        self.get_return_type(id, None).is_some_and(|ty| is_dependent(&ty))
    }

    /// The function that `callee` most likely is, if no value but the receiver decides that.
    fn find_static_callee(&self, unit: UnitId, callee: ExprId) -> Option<FunctionId> {
        let module = self.get_module(unit);
        let member = match (self.resolve(unit, callee), &module[callee].kind) {
            (Some(&Symbol::Function(id)), _) => return Some(id),
            (Some(Symbol::Member(class, name)), _) => self.find_member(*class, name),
            (None, ExprKind::Attribute { base, name, .. }) if module.is_receiver(*base) => {
                self.find_member(module[module[callee].function].owner.in_unit(unit), name)
            }
            _ => None,
        };
        if let Member::Function(id) = member? { Some(id) } else { None }
    }

    /// Whether a call of `callee` may call a function for each element of a collection.
    fn is_fold(&self, unit: UnitId, callee: ExprId) -> bool {
        let module = self.get_module(unit);
        let repeats_callback = |intrinsic: &Intrinsic| match *intrinsic {
            Intrinsic::Collection(operation) | Intrinsic::OptionalOfCollection(operation) => {
                matches!(
                    operation,
                    CollectionOperation::Fold(_) | CollectionOperation::Traversal(_)
                )
            }
            Intrinsic::CallbackFirst(operation) => {
                matches!(operation, CollectionOperation::Fold(_))
            }
            Intrinsic::Reduce | Intrinsic::FoldRight | Intrinsic::Sum | Intrinsic::Iterate => true,
            Intrinsic::Accumulate | Intrinsic::Scan => true,
            _ => false,
        };
        match (self.resolve(unit, callee), &module[callee].kind) {
            (Some(Symbol::External(path)), _)
                if (1..=3)
                    .filter_map(|it| self.find_intrinsic(&path.segments, it))
                    .any(|it| repeats_callback(&it)) =>
            {
                true
            }
            (_, ExprKind::Attribute { name, .. } | ExprKind::Binary(name, ..)) => {
                (1..=2).any(|count| {
                    (self.dialect.get_method)(name, count).iter().any(repeats_callback)
                }) || self.engines.has_call_with_effect(name, &[Effect::Fold, Effect::Repeat])
            }
            _ => false,
        }
    }
}

fn is_dependent(ty: &Type) -> bool {
    match ty {
        Type::Optional(inner) | Type::Collection(inner, _) | Type::Map(inner) => {
            is_dependent(inner)
        }
        Type::Tuple(elements) => elements.iter().any(is_dependent),
        _ => *ty == Type::Generic,
    }
}

impl FunctionTable for Program<'_> {
    fn list_functions(&self) -> Vec<FunctionId> {
        self.iter_active_functions().collect()
    }

    fn list_functions_named(&self, name: NameHash) -> &[FunctionId] {
        self.functions_by_name.get(&name).map_or(&[], Vec::as_slice)
    }

    fn describe_function(&self, id: FunctionId) -> FunctionInfo<'_> {
        let function = self.get_function(id);
        FunctionInfo {
            name: self.get_call_name(id),
            name_location: self.locate(id.unit, function.name_span),
            span: function.span,
            has_body: function.body.is_some(),
            is_async: false,
            is_test: false,
        }
    }

    fn describe_signature(&self, id: FunctionId) -> Option<Signature> {
        let function = self.get_function(id);
        Some(Signature {
            receiver: function.has_receiver().then_some(ReceiverMode::MutableReference),
            has_result: self.get_return_type(id, None).is_some(),
            has_opaque_result: false,
            has_mutable_result: false,
        })
    }

    fn list_parameters(&self, id: FunctionId, _receiver: Option<&Type>) -> Vec<Parameter> {
        let function = self.get_function(id);
        let describe = |index: usize| {
            let local = &function.locals[function.parameters[index].slot as usize];
            let ty = self.get_parameter_type(id, index);
            let is_mutable = matches!(
                ty.strip_optional(),
                Type::Generic | Type::UserDefined(..) | Type::Collection(..) | Type::Map(_)
            );
            Parameter {
                ty,
                variable: Some((local.name.clone(), self.locate(id.unit, local.span))),
                passing_mode: if is_mutable {
                    PassingMode::MutableReference
                } else {
                    PassingMode::Value
                },
            }
        };
        (0..function.parameters.len()).map(describe).collect()
    }

    fn get_return_type(&self, id: FunctionId, _receiver: Option<&Type>) -> Option<Type> {
        let (module, function) = (self.get_module(id.unit), self.get_function(id));
        let has_value = function.body.is_none_or(|body| module.has_value(body));
        let has_result = has_value || !function.summary.returned.is_empty();
        let ty = (has_result && function.kind != FunctionKind::Constructor)
            .then(|| self.infer_type(Query::Result(id)));
        ty.filter(|ty| *ty != Type::UNIT)
    }

    fn parse_body(&self, id: FunctionId) -> Result<Option<Span>, SourceError> {
        Ok(self.get_function(id).body.map(|body| self.get_module(id.unit)[body].span))
    }

    fn summarize_body(&self, id: FunctionId) -> BodySummary {
        BodySummary { last_loop_offset: self.get_function(id).summary.last_loop_offset }
    }

    fn list_call_names(&self, id: FunctionId) -> &[CallName] {
        &self.get_function(id).summary.call_names
    }

    fn list_direct_callees(&self, id: FunctionId) -> Vec<FunctionId> {
        let callees = self.get_function(id).summary.callees.iter();
        let mut callees: Vec<_> =
            callees.filter_map(|&it| self.find_static_callee(id.unit, it)).collect();
        // A call of its own name most likely selects another overload.
        callees.retain(|&callee| callee != id || self.list_overloads(id).len() == 1);
        callees
    }

    fn may_fold(&self, id: FunctionId) -> bool {
        self.get_function(id).summary.callees.iter().any(|&callee| self.is_fold(id.unit, callee))
    }

    fn is_exported(&self, id: FunctionId) -> bool {
        let (module, function) = (self.get_module(id.unit), self.get_function(id));
        let is_in_library = match self.dialect.name_lookup {
            NameLookup::Modules => self.get_unit_path(id.unit).len() > 1,
            NameLookup::Packages(_) => true,
        };
        is_in_library && !module.is_script && !function.is_private && !self.is_nested(id)
    }

    /// A method can be called on a value whose class the caller does not name.
    fn mentions_owner(&self, unit: UnitId, id: FunctionId) -> bool {
        let function = self.get_function(id);
        let is_method = function.kind != FunctionKind::Constructor
            && (function.has_receiver() || !self.get_class(self.get_owner(id)).bases.is_empty());
        unit == id.unit
            || is_method
            || (!self.is_nested(id) && self.list_links(unit).contains(&id.unit))
    }

    fn is_request_handler(&self, id: FunctionId) -> bool {
        let module = self.get_module(id.unit);
        let is_route = |&decorator: &ExprId| {
            let ExprKind::Call { callee, .. } = module[decorator].kind else { return false };
            matches!(&module[callee].kind, ExprKind::Attribute { name, .. }
                if self.engines.callbacks.iter().any(|it| it.decorators.contains(name)))
        };
        (self.find_callback(id).is_some() && self.modifies_receiver(id))
            || (self.get_function(id).decorators.iter().any(is_route)
                && self.may_access_lineage(id)
                && self.uses_shared_state(id))
    }

    fn is_always_inlined(&self, id: FunctionId) -> bool {
        let function = self.get_function(id);
        function.kind == FunctionKind::Constructor
            || self.modifies_lineage_in_receiver(id)
            || self.modifies_outer_variable(id)
            || (function.is_property
                && self.may_contain_lineage(&self.infer_type(Query::Result(id))))
    }

    fn is_inlined_in_screening(&self, id: FunctionId) -> bool {
        self.modifies_lineage_in_receiver(id)
            || (self.get_function(id).kind == FunctionKind::Constructor
                && self.class_holds_lineage(self.get_owner(id)))
    }

    fn has_mutating_callback(&self, _id: FunctionId) -> bool {
        false
    }

    fn depends_on_argument_type(&self, id: FunctionId, argument: &Type) -> bool {
        let &Type::Modelled(model) = argument else { return false };
        if self.is_lineage(argument) || self.engines.get_type(model).is_tracked {
            self.has_dependent_result(id)
                || self.modifies_receiver(id)
                || self.modifies_outer_variable(id)
        } else {
            self.has_dependent_result(id) && self.may_create_lineage(id)
        }
    }

    fn uses_hidden_state(&self, id: FunctionId) -> bool {
        self.uses_shared_state(id)
    }
}
