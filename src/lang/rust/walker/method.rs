//! Method lookup: the order in which models, workspace code and the standard library are tried.

use super::RustWalker;
use super::expectation::Expectation;
use super::overload::is_container_of;
use crate::engines::{Effect, ModelCall, OtherMethods};
use crate::interpreter::intrinsics::{CollectionOperation, Fold, OptionalOperation};
use crate::interpreter::{
    Call, CallSyntax, Collection, CollectionKind, Containment, Interpreter, Lineage, Object,
    ReceiverAccess, Value,
};
use crate::lang::rust::stdlib::{self, Method, Role, UniversalMethod, UntypedMethod};
use crate::lang::rust::syntax::ir::{self, ExprKind};
use crate::source::NameHash;
use crate::symbols::{FunctionId, FunctionTable, Type, TypeTable};
use crate::trace::RecursiveTraversal;

/// A call on an untyped receiver is opaque if more methods have its name.
const MAX_UNTYPED_CANDIDATES: usize = 3;

impl<'w> RustWalker<'_, 'w> {
    pub(super) fn evaluate_method_call(
        &self,
        core: &mut Interpreter,
        syntax: &'w ir::Method,
        expectation: Expectation<'w>,
    ) -> Value {
        let (span, method) = (core.get_span(), stdlib::get_method(&syntax.name, syntax.args.len()));
        let (receiver, arguments) =
            self.evaluate_operands(core, syntax, method.propagation, expectation);
        let conversion = method.conversion.zip(syntax.turbofish.as_ref().or(expectation.ty));
        let mut result = match conversion
            .and_then(|(name, ty)| self.find_conversion(core, name, ty, &receiver))
        {
            Some(function) => {
                let source = core.load(&receiver);
                core.call_function(function, vec![source], span)
            }
            None if method.universal == Some(UniversalMethod::Box)
                && self.is_future_expression(core, &syntax.receiver)
                && let Some(future) = self.apply_boxed_method(core, &receiver, "Future") =>
            {
                future
            }
            None => {
                let call_syntax = CallSyntax {
                    name_span: syntax.name_span,
                    receiver_span: syntax.receiver.span,
                    last_argument_span: syntax.args.last().map(|argument| argument.span),
                    receiver_access: self.get_receiver_access(core, &syntax.receiver),
                    is_chained: matches!(syntax.receiver.kind, ExprKind::Method(_)),
                    result_consumption: expectation.consumption,
                    receiver_consumption: expectation.propagate(method.propagation).consumption,
                };
                let call = Call { name: &syntax.name, arguments, span, syntax: Some(call_syntax) };
                self.dispatch_method(core, receiver, call, &method)
            }
        };
        if let Some(ty) =
            syntax.turbofish.as_ref().filter(|_| method.has_role(Role::TypedByTurbofish))
        {
            result = core.coerce(result, &self.resolve_type(core, ty), span);
        }
        core.apply_call_directive(result, span)
    }

    pub(super) fn get_receiver_access(
        &self,
        core: &Interpreter,
        receiver: &ir::Expr,
    ) -> ReceiverAccess {
        let is_mutable = |slot: usize| {
            core.read_local(slot).is_mutable_reference()
                || self
                    .get_scope(core)
                    .body
                    .is_some_and(|body| body.locals.get(slot).is_some_and(|it| it.is_mutable))
        };
        match &receiver.kind {
            &ExprKind::Local(slot) if is_mutable(slot as usize) => ReceiverAccess::Mutable,
            ExprKind::Deref(base) => self.get_receiver_access(core, base),
            ExprKind::Field(base, _) | ExprKind::Index(base, _)
                if self.get_receiver_access(core, base) != ReceiverAccess::Immutable =>
            {
                ReceiverAccess::PartOfMutable
            }
            _ => ReceiverAccess::Immutable,
        }
    }

    /// The workspace-defined function `name` of the type `target` that `into` or the like calls.
    fn find_conversion(
        &self,
        core: &mut Interpreter,
        name: &str,
        target: &ir::Type,
        source: &Value,
    ) -> Option<FunctionId> {
        let target = self.resolve_type(core, target);
        let target = target.strip_optional();
        let is_identity = core.load(source).as_object().is_some_and(|source| source.ty == *target);
        let first =
            self.program.find_methods(target, name).first().copied().filter(|_| !is_identity)?;
        Some(self.resolve_overload(core, first, std::slice::from_ref(source)))
    }

    /// `receiver` is a reference if the method may modify it.
    pub(super) fn call_method(&self, core: &mut Interpreter, receiver: Value, call: Call) -> Value {
        let method = stdlib::get_method(call.name, call.arguments.len());
        self.dispatch_method(core, receiver, call, &method)
    }

    /// `method` is what the standard library means by the call's name.
    fn dispatch_method(
        &self,
        core: &mut Interpreter,
        receiver: Value,
        call: Call,
        method: &Method,
    ) -> Value {
        if let Some(result) =
            method.cell.and_then(|it| self.apply_cell_method(core, it, &receiver, &call))
        {
            return result;
        }
        let receiver = core.run_generator(receiver, Some((&call, method.collection)));
        let value = core.load(&receiver);
        let as_optional = |core: &mut Interpreter| {
            core.apply_optional_operation(method.optional?, &receiver, &call)
        };
        let result = match &value {
            _ if core.is_unreachable() || value.is_bottom() => return Value::Bottom,
            Value::Object(object) => {
                return self.call_object_method(core, receiver, object, call, method);
            }
            _ if let Some(model) = self.find_combining_model(core, &call) => {
                return core.apply_model_call(model, &receiver, call);
            }
            _ if let Some(function) = self.find_container_method(core, &value, &call, method) => {
                let Call { arguments, span, .. } = call.with_receiver(receiver);
                return core.call_function(function, arguments, span);
            }
            Value::Optional(optional) => {
                // A model may state that a call is fallible where the code shows that it is not.
                let is_own_method = method.universal != Some(UniversalMethod::MapError);
                let result = as_optional(core).or_else(|| {
                    is_own_method
                        .then(|| self.apply_universal_method(core, &receiver, &call, method))?
                });
                return result.unwrap_or_else(|| {
                    self.dispatch_method(core, optional.payload.clone(), call, method)
                });
            }
            Value::Collection(collection) => {
                let result = method
                    .collection
                    .and_then(|it| core.apply_collection_operation(it, &receiver, &call));
                result.or_else(|| {
                    (collection.kind == CollectionKind::ListOrOptional)
                        .then(|| as_optional(core))?
                })
            }
            Value::Scalar(number) => {
                method.number.and_then(|it| core.apply_number_operation(it, *number, &call))
            }
            _ => None,
        };
        let result =
            result.or_else(|| self.apply_receiver_independent(core, &receiver, &call, method));
        result.unwrap_or_else(|| self.call_unresolved_method(core, value, call))
    }

    /// A method that a workspace-defined trait adds to an optional or a collection with lineage.
    fn find_container_method(
        &self,
        core: &mut Interpreter,
        receiver: &Value,
        call: &Call,
        method: &Method,
    ) -> Option<FunctionId> {
        if method.optional.is_some() || method.collection.is_some() || method.universal.is_some() {
            return None;
        }
        let (module, is_match) = (self.get_module(core), |ty: &Type| is_container_of(receiver, ty));
        core.has_lineage(receiver, Containment::Definite)
            .then(|| self.program.find_extension_method(module, call.name, is_match))?
    }

    fn call_object_method(
        &self,
        core: &mut Interpreter,
        receiver: Value,
        object: &Object,
        call: Call,
        method: &Method,
    ) -> Value {
        let (program, span) = (self.program, call.span);
        let model_type = program.get_model_type(&object.ty);
        let functions = program.find_methods_in_scope(self.get_module(core), &object.ty, call.name);
        if let Some(model) = model_type.and_then(|id| program.engines.find_method(id, call.name)) {
            return match (functions.first(), model.effect) {
                (Some(&function), Effect::Mark | Effect::LocalMark) => {
                    self.call_dsl_checkpoint(core, model, function, &receiver, call)
                }
                _ => core.apply_model_call(model, &receiver, call),
            };
        }
        if let Some(&function) = functions.first().filter(|_| call.name != "clone") {
            return match model_type
                .filter(|_| object.ty.is_user_defined() && object.get_class().is_some())
            {
                Some(model_type) => {
                    self.call_dsl_method(core, model_type, function, receiver, call)
                }
                None if functions.len() == 1 => {
                    let function = self.resolve_overload(core, function, &call.arguments);
                    core.call_function(function, call.with_receiver(receiver).arguments, span)
                }
                None => core.call_any_implementation(
                    &functions,
                    call.with_receiver(receiver).arguments,
                    span,
                ),
            };
        }
        if let Some((typed, model)) = self.infer_receiver_type(core, object, &call, method) {
            core.store(&receiver, typed.clone(), span);
            return core.apply_model_call(model, &typed, call);
        } else if let Some(result) = self.apply_receiver_independent(core, &receiver, &call, method)
        {
            return result;
        } else if let Some(target) = self.evaluate_deref(core, &receiver, object) {
            return self.dispatch_method(core, target, call, method);
        }
        // The receiver may be a `Result` that a model or an opaque call does not declare.
        let mapping = method
            .optional
            .filter(|it| matches!(it, OptionalOperation::Map | OptionalOperation::AndThen));
        let maps_result = mapping.is_some() && call.arguments.iter().any(Value::is_callable);
        match model_type
            .map_or(OtherMethods::Unknown, |id| program.engines.get_type(id).other_methods)
        {
            OtherMethods::Keep => object.clone().into(),
            OtherMethods::Grow if object.get_class().is_some() && !maps_result => {
                core.apply_unlisted_transformation(object, call)
            }
            OtherMethods::Leave => {
                let untyped =
                    Object { lineage: Lineage::None, ty: Type::Unknown, ..object.clone() };
                self.call_untyped_method(core, untyped.into(), call, method)
            }
            _ if object.has_lineage()
                && let Some(result) =
                    mapping.and_then(|it| core.apply_optional_operation(it, &receiver, &call)) =>
            {
                result
            }
            _ if object.get_class().is_none() => {
                self.call_untyped_method(core, receiver, call, method)
            }
            _ => self.call_unresolved_method(core, object.clone().into(), call),
        }
    }

    /// A method whose meaning does not depend on the receiver's type.
    fn apply_receiver_independent(
        &self,
        core: &mut Interpreter,
        receiver: &Value,
        call: &Call,
        method: &Method,
    ) -> Option<Value> {
        let operation = method.optional.filter(|_| method.has_role(Role::OptionalOnly));
        let result = self.apply_universal_method(core, receiver, call, method);
        result.or_else(|| core.apply_optional_operation(operation?, receiver, call))
    }

    fn apply_universal_method(
        &self,
        core: &mut Interpreter,
        receiver: &Value,
        call: &Call,
        method: &Method,
    ) -> Option<Value> {
        Some(match method.universal? {
            UniversalMethod::Clone => {
                core.record_traversal(
                    receiver,
                    RecursiveTraversal::Derive("Clone"),
                    call.name,
                    call.span,
                );
                core.load(receiver)
            }
            UniversalMethod::ToString if core.has_lineage(receiver, Containment::Possible) => {
                Object::new(core.create_unknown_term(), Type::Text).into()
            }
            UniversalMethod::ToString | UniversalMethod::Convert | UniversalMethod::MapError => {
                core.load(receiver)
            }
            UniversalMethod::Reborrow => receiver.clone(),
            UniversalMethod::Box => self.apply_boxed_method(core, receiver, "Stream")?,
        })
    }

    /// The value with lineage that a workspace-defined wrapper dereferences to.
    fn evaluate_deref(
        &self,
        core: &mut Interpreter,
        receiver: &Value,
        object: &Object,
    ) -> Option<Value> {
        let program = self.program;
        let find = |name| program.find_methods(&object.ty, name).first().copied();
        let deref =
            find("deref_mut").filter(|_| receiver.is_reference()).or_else(|| find("deref"))?;
        if object.get_class().is_some()
            || !program.may_contain_lineage(&object.ty)
            || core.is_active(deref)
        {
            return None;
        }
        let target = core.run_function(deref, vec![receiver.clone()]);
        let target_type = core.load(&target).as_object()?.ty.clone();
        (target_type != object.ty && program.may_contain_lineage(&target_type)).then_some(target)
    }

    /// A method whose receiver's type says nothing, so that only its name does.
    fn call_untyped_method(
        &self,
        core: &mut Interpreter,
        receiver: Value,
        call: Call,
        method: &Method,
    ) -> Value {
        let model =
            self.find_combining_model(core, &call).or_else(|| self.find_untyped_model(core, &call));
        if let Some(model) = model {
            return core.apply_model_call(model, &receiver, call);
        }
        let value = core.load(&receiver);
        let result = apply_likely_meaning(core, &value, &call, method);
        result.unwrap_or_else(|| self.call_unresolved_method(core, value, call))
    }

    fn call_unresolved_method(&self, core: &mut Interpreter, receiver: Value, call: Call) -> Value {
        if let Some(model) = self.find_untyped_model(core, &call) {
            return core.apply_model_call(model, &receiver, call);
        }
        if let Some(result) = self.apply_parser_fold(core, &call) {
            return result;
        }
        let is_untyped =
            receiver.as_object().is_some_and(|it| matches!(it.ty, Type::Unknown | Type::Generic));
        if is_untyped && let candidates @ [_, ..] = &self.find_candidates_by_name(core, &call)[..] {
            let Call { arguments, span, .. } = call.with_receiver(receiver);
            return core.call_any_implementation(candidates, arguments, span);
        }
        // With no argument or only a literal key, it is most likely a getter.
        let getter_key = match &call.arguments[..] {
            [] => Some(None),
            [key] => {
                let key = core.convert_to_term(key);
                core.trace.as_text(key).cloned().map(Some)
            }
            _ => None,
        };
        let plain =
            receiver.as_object().filter(|object| !object.has_lineage() && !object.has_children());
        if let Some((object, key)) = plain.zip(getter_key) {
            return core.read_getter(object, &call, key);
        }
        let cardinality = core.get_provenance(&receiver).cardinality;
        let result = core.call_opaque(call.with_receiver(receiver), &Type::Unknown);
        let id = core.convert_to_term(&result);
        core.trace[id].provenance.cardinality = cardinality;
        result
    }

    /// The workspace-defined methods that a call on an untyped receiver may resolve to. They are
    /// returned only if the call receives lineage or may lead to the target.
    fn find_candidates_by_name(&self, core: &mut Interpreter, call: &Call) -> Vec<FunctionId> {
        let program = self.program;
        let candidates = program.list_functions_named(NameHash::new(call.name));
        let is_relevant = (1..=MAX_UNTYPED_CANDIDATES).contains(&candidates.len())
            && (candidates.iter().any(|&id| core.leads_to_target(id))
                || call.arguments.iter().any(|it| core.has_lineage(it, Containment::Definite)));
        let matches_call = |&id: &FunctionId| {
            let has_arity =
                |it: &ir::Signature| it.has_receiver && it.params.len() == call.arguments.len() + 1;
            is_relevant
                && program.get_function(id).name == call.name
                && program.get_signature(id).is_some_and(has_arity)
        };
        candidates.iter().copied().filter(matches_call).collect()
    }

    fn find_untyped_model(&self, core: &Interpreter, call: &Call) -> Option<&'w ModelCall> {
        let is_used = |engine| self.program.uses_engine(self.get_module(core).unit, engine);
        self.program.engines.find_untyped_method(call.name, is_used)
    }

    /// `other.union(frame)` is the `union` of the argument's engine, whatever `other` is.
    fn find_combining_model(&self, core: &mut Interpreter, call: &Call) -> Option<&'w ModelCall> {
        let argument = core.load(call.arguments.first()?);
        let object = argument.as_object().filter(|object| object.get_class().is_some())?;
        self.find_method_model(&object.ty, call.name).filter(|model| model.combines)
    }
}

/// Treats an untyped `receiver` as a number, an iterator or an optional, if one has this method.
fn apply_likely_meaning(
    core: &mut Interpreter,
    receiver: &Value,
    call: &Call,
    method: &Method,
) -> Option<Value> {
    let id = core.convert_to_term(receiver);
    let as_collection = |core: &mut Interpreter| {
        core.apply_collection_operation(method.collection?, receiver, call)
    };
    match method.untyped {
        Some(UntypedMethod::Next) => Some(core.read_next_element(receiver)),
        Some(UntypedMethod::Map) => {
            let mapped = as_collection(core)?;
            let mapped = core.convert_to_collection(&mapped);
            Some(Collection { kind: CollectionKind::ListOrOptional, ..(*mapped).clone() }.into())
        }
        Some(UntypedMethod::AndThen) => {
            core.apply_optional_operation(OptionalOperation::AndThen, receiver, call)
        }
        Some(UntypedMethod::Identity) => Some(receiver.clone()),
        // A number that is parsed from a file is not the length of that file.
        Some(UntypedMethod::Parse) => {
            let parsed = core.create_term_like(id);
            core.trace[parsed].provenance.cardinality = None;
            Some(Object::new(parsed, Type::Unknown).into())
        }
        None => {
            // A method of any type may have this name, and may do anything with lineage.
            let is_lineage =
                |it: &Value| !it.is_callable() && core.has_lineage(it, Containment::Possible);
            let takes_initial_value = matches!(
                method.collection,
                Some(CollectionOperation::Fold(Fold::Fold | Fold::TryFold | Fold::FoldPresent))
            );
            if call.arguments.iter().any(is_lineage) && !takes_initial_value {
                return None;
            }
            let result = method.number.and_then(|it| core.apply_number_operation(it, id, call));
            result.or_else(|| as_collection(core))
        }
    }
}
