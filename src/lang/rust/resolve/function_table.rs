//! Answers the language-neutral queries about functions.

use super::Program;
use super::types::find_mutable_referent;
use crate::engines::CardinalitySource;
use crate::lang::rust::cargo::CrateKind;
use crate::lang::rust::syntax::has_identifier;
use crate::lang::rust::syntax::ir::{self, Expr, ExprKind};
use crate::lang::rust::syntax::visit;
use crate::source::{NameHash, SourceError, Span};
use crate::symbols::MAX_CANDIDATES_FOR_RARE_NAME;
use crate::symbols::dependencies::Dependency;
use crate::symbols::{
    ArgumentKind, BodySummary, CallName, FunctionId, FunctionInfo, FunctionTable, Parameter,
    PassingMode, ReceiverMode, Signature, Type, TypeId, TypeTable, UnitId,
};
use crate::trace::Operator;

/// A direct call is resolved among at most this many functions of its name in its file.
const MAX_LOCAL_CANDIDATES: usize = 64;

impl Program<'_> {
    /// Like `list_call_names`, and records a dependency on the body.
    pub(super) fn read_calls(&self, id: FunctionId) -> &[CallName] {
        self.get_item_tree(id.unit).get_calls(self.read_function(id))
    }

    /// The most likely target of a call by a bare name, or on `self`.
    fn resolve_direct_call(&self, caller: FunctionId, name: NameHash) -> Option<FunctionId> {
        let candidates = self.list_functions_named(name);
        // The list is sorted, so the functions of one file are adjacent.
        let start = candidates.partition_point(|callee| callee.unit < caller.unit);
        let local =
            &candidates[start..candidates.partition_point(|callee| callee.unit <= caller.unit)];
        let is_rare = candidates.len() <= MAX_CANDIDATES_FOR_RARE_NAME;
        let candidates = if local.is_empty() && is_rare {
            candidates
        } else {
            &local[..local.len().min(MAX_LOCAL_CANDIDATES)]
        };
        let get_owner_name =
            |id| self.get_parent_impl(id).map(|owner| &self.get_impl(owner).type_name);
        let is_callable = |&callee: &FunctionId| {
            self.graph.get_unit(callee.unit).krate == self.graph.get_unit(caller.unit).krate
                && get_owner_name(callee).is_none_or(|name| Some(name) == get_owner_name(caller))
        };
        let rank = |&callee: &FunctionId| {
            (
                callee.unit == caller.unit,
                self.get_parent_impl(callee) == self.get_parent_impl(caller),
                callee,
            )
        };
        candidates.iter().copied().filter(is_callable).max_by_key(rank)
    }
}

impl FunctionTable for Program<'_> {
    fn describe_function(&self, id: FunctionId) -> FunctionInfo<'_> {
        let function = self.get_function(id);
        FunctionInfo {
            name: &function.name,
            name_location: self.get_location(id.unit, function.name_span),
            span: function.span,
            has_body: function.has_body(),
            is_async: function.is_async,
            is_test: function.is_test,
        }
    }

    fn describe_signature(&self, id: FunctionId) -> Option<Signature> {
        let signature = self.get_signature(id)?;
        let receiver = signature.params.first().filter(|_| signature.has_receiver);
        Some(Signature {
            receiver: receiver.map(|receiver| match &receiver.ty {
                ir::Type::Reference { is_mutable: true, .. } => ReceiverMode::MutableReference,
                ir::Type::Reference { is_mutable: false, .. } => ReceiverMode::SharedReference,
                ir::Type::Path(path) if path.last() == "Self" => ReceiverMode::Value,
                _ => ReceiverMode::Pointer,
            }),
            has_result: signature.output.is_some(),
            has_opaque_result: matches!(signature.output, Some(ir::Type::Impl(_))),
            has_mutable_result: signature.output.as_ref().and_then(find_mutable_referent).is_some(),
        })
    }

    fn list_parameters(&self, id: FunctionId, receiver: Option<&Type>) -> Vec<Parameter> {
        let (Some(signature), Some(body)) = (self.get_signature(id), self.get_body(id)) else {
            return Vec::new();
        };
        let scope = self.create_function_scope(id, receiver);
        let describe = |(index, parameter): (usize, &ir::Param)| {
            let shared_state = self.find_shared_state(id, parameter);
            let slot = match parameter.pattern {
                ir::Pattern::Bind { slot, .. } => Some(slot as usize),
                _ => shared_state.map(|slot| slot as usize),
            };
            let passing_mode = match parameter.ty {
                _ if shared_state.is_some() => PassingMode::SharedReference,
                _ if slot != Some(index) => PassingMode::Value,
                ir::Type::Reference { is_mutable: false, .. } => PassingMode::SharedReference,
                ir::Type::Reference { is_mutable: true, .. } => PassingMode::MutableReference,
                _ if index == 0 && signature.has_receiver && !self.consumes_receiver(id) => {
                    PassingMode::MutableReference
                }
                _ => PassingMode::Value,
            };
            let local = slot.map(|slot| &body.locals[slot]);
            let variable =
                local.map(|local| (local.name.clone(), self.get_location(id.unit, local.span)));
            Parameter { ty: self.resolve_type(&scope, &parameter.ty), variable, passing_mode }
        };
        signature.params.iter().enumerate().map(describe).collect()
    }

    fn parse_body(&self, id: FunctionId) -> Result<Option<Span>, SourceError> {
        let function = self.read_function(id);
        match self.get_item_tree(id.unit).get_body(function, &self.get_source_file(id.unit).text) {
            Some(Ok(body)) => Ok(Some(body.value.span)),
            // The arguments of a macro need not be Rust.
            Some(Err(error)) if !function.is_in_macro => Err(SourceError {
                location: self.get_location(id.unit, error.span),
                message: format!("`{}` does not parse: {}", function.name, error.message),
            }),
            _ => Ok(None),
        }
    }

    fn summarize_body(&self, id: FunctionId) -> BodySummary {
        let function = self.read_function(id);
        BodySummary { last_loop_offset: function.get_last_loop_offset() }
    }

    fn list_call_names(&self, id: FunctionId) -> &[CallName] {
        self.get_item_tree(id.unit).get_calls(self.get_function(id))
    }

    fn list_direct_callees(&self, id: FunctionId) -> Vec<FunctionId> {
        let calls = self.read_calls(id).iter().filter(|call| call.is_direct);
        calls.filter_map(|call| self.resolve_direct_call(id, call.name)).collect()
    }

    fn may_fold(&self, id: FunctionId) -> bool {
        let may_take_accumulator = |call: &CallName| match call.first_argument {
            ArgumentKind::NotCalled | ArgumentKind::None | ArgumentKind::Literal => false,
            // `scan(&table)` is far more common than an iterator's `scan(&state, ..)`.
            ArgumentKind::Operator => call.name != NameHash::new("scan"),
            ArgumentKind::Closure | ArgumentKind::Other => true,
        };
        let mut calls = self.read_calls(id).iter();
        calls.any(|call| self.fold_names.contains(&call.name) && may_take_accumulator(call))
    }

    fn is_exported(&self, id: FunctionId) -> bool {
        let block = self.get_parent_impl(id).map(|owner| self.get_impl(owner));
        let is_in_trait =
            block.is_some_and(|it| it.trait_name.is_some() || it.declared_trait.is_some());
        self.get_crate(id.unit).kind == CrateKind::Library
            && (self.get_function(id).is_public || is_in_trait)
    }

    fn get_owner_type(&self, method: FunctionId) -> Option<TypeId> {
        self.get_self_type(self.get_parent_impl(method)?).as_user_defined()
    }

    fn is_request_handler(&self, id: FunctionId) -> bool {
        self.has_handler_signature(id)
    }

    fn is_standalone(&self, unit: UnitId) -> bool {
        self.get_crate(unit).package.is_none()
    }

    fn accepts_first_argument(&self, id: FunctionId, argument: ArgumentKind) -> bool {
        let Some(signature) = self.get_signature(id) else { return false };
        match (argument, signature.params.get(usize::from(signature.has_receiver))) {
            (ArgumentKind::NotCalled, _) => self.get_parent_impl(id).is_none(),
            (ArgumentKind::None, parameter) => parameter.is_none(),
            (ArgumentKind::Closure, Some(parameter)) => !matches!(
                self.resolve_type(&self.create_function_scope(id, None), &parameter.ty),
                Type::Text | Type::Scalar
            ),
            (ArgumentKind::Closure | ArgumentKind::Literal, None) => false,
            _ => true,
        }
    }

    /// A recursion extends lineage only if it has a counter, or a parameter that it can modify.
    fn may_recurse_on_lineage(&self, id: FunctionId) -> bool {
        let parameters: Vec<_> = self.iter_parameter_types(id).collect();
        let has_counter =
            parameters.iter().any(|(_, ty)| matches!(ty, Type::Scalar | Type::Collection(..)));
        let returns_lineage =
            self.get_return_type(id, None).is_some_and(|ty| self.may_contain_lineage(&ty));
        let may_extend = |(parameter, ty): &(&ir::Param, Type)| {
            self.may_contain_lineage(ty) && (has_counter || !parameter.ty.is_shared_reference())
        };
        self.get_signature(id).is_none()
            || (returns_lineage && has_counter)
            || parameters.iter().any(may_extend)
    }

    fn may_write_through_shared_reference(&self, id: FunctionId) -> bool {
        let writes_to_cell = |id| self.read_function(id).summary.writes_to_cell;
        writes_to_cell(id) || self.list_direct_callees(id).into_iter().any(writes_to_cell)
    }

    fn has_mutating_callback(&self, id: FunctionId) -> bool {
        self.signature_contains(id, "FnMut")
    }

    fn may_measure_depth(&self, id: FunctionId) -> bool {
        let is_one = |operand: &Expr| matches!(operand.kind, ExprKind::Int(1));
        let adds_one = |expr: &Expr| match &expr.kind {
            ExprKind::Binary(Operator::Add, left, right) => is_one(left) || is_one(right),
            _ => false,
        };
        self.get_body(id).is_some_and(|body| visit::contains(&body.value, adds_one))
    }

    fn get_callback_cardinality(&self, id: FunctionId) -> Option<CardinalitySource> {
        let trait_name = self.get_impl(self.get_parent_impl(id)?).trait_name.as_ref()?;
        let mut callbacks = self.engines.callbacks.iter().filter(|it| it.trait_name == *trait_name);
        callbacks.find(|it| it.methods.contains(&self.get_function(id).name)).map(|it| it.counts)
    }

    fn list_functions(&self) -> Vec<FunctionId> {
        let mut functions: Vec<_> = self.functions.values().flatten().copied().collect();
        functions.sort_unstable();
        functions
    }

    fn list_functions_named(&self, name: NameHash) -> &[FunctionId] {
        Dependency::Definitions(name).record();
        self.functions.get(&name).map_or(&[], Vec::as_slice)
    }

    fn is_visible(&self, from: UnitId, to: UnitId) -> bool {
        let (from, to) = (self.graph.get_unit(from).krate, self.graph.get_unit(to).krate);
        from == to || self.local_dependencies[from.index()].contains(&to)
    }

    fn mentions_owner(&self, unit: UnitId, method: FunctionId) -> bool {
        self.get_parent_impl(method).is_none_or(|block| {
            let name = &self.get_impl(block).type_name;
            Dependency::list_mentions(name).for_each(Dependency::record);
            let search = || has_identifier(&self.get_source_file(unit).text, name, |it| it == name);
            self.get_or_compute(unit, |it| &mut it.identifiers, name.clone(), search)
        })
    }

    fn get_return_type(&self, id: FunctionId, receiver: Option<&Type>) -> Option<Type> {
        let output = self.get_signature(id)?.output.as_ref()?;
        let resolve =
            || self.resolve_output_type(&self.create_function_scope(id, receiver), output);
        let is_more_specific = |ty: &Type| match (ty, self.get_parent_impl(id)) {
            (Type::UserDefined(_, args), Some(owner)) => {
                !args.is_empty() || self.get_self_type(owner) != *ty
            }
            _ => false,
        };
        if receiver.is_some_and(is_more_specific) {
            return Some(resolve());
        }
        let cache = self.get_unit_cache(id.unit);
        Some(cache.return_types[id.index as usize].get_or_init(resolve).clone())
    }

    fn updates_generic_receiver(&self, id: FunctionId) -> bool {
        self.iter_parameter_types(id).next().is_some_and(|(param, ty)| {
            matches!(param.ty, ir::Type::Reference { is_mutable: true, .. })
                && matches!(ty, Type::UserDefined(_, args) if args.contains(&Type::Generic))
        })
    }

    fn returns_borrower(&self, id: FunctionId) -> bool {
        let result = self.get_return_type(id, None).unwrap_or_default();
        let result = if let Type::Optional(inner) = &result { inner } else { &result };
        matches!(*result, Type::UserDefined(id, _) if self.borrows_lineage(id))
    }
}
