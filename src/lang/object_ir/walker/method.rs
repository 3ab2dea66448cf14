//! Member lookup: the order in which models, workspace code and the standard library are tried.

use super::access::dereference;
use super::{Callee, Invocation, ObjectWalker};
use crate::engines::{Effect, ModelCall, Usage};
use crate::interpreter::intrinsics::{Adapter, CollectionOperation, Lookup, Mutation};
use crate::interpreter::{
    CallSyntax, Consumption, Containment, Interpreter, Mutability, Object, Projection,
    ReceiverAccess, Value,
};
use crate::lang::object_ir::Intrinsic;
use crate::lang::object_ir::ir::{Argument, ExprId, ExprKind, FunctionKind};
use crate::lang::object_ir::program::{Member, Symbol};
use crate::symbols::{FieldKey, Type, TypeId};

/// A call on an untyped receiver is opaque if more methods have its name.
const MAX_UNTYPED_CANDIDATES: usize = 3;

impl ObjectWalker<'_, '_> {
    /// `attribute`, or a call of it.
    pub(super) fn evaluate_member(
        &self,
        core: &mut Interpreter,
        attribute: ExprId,
        arguments: &[Argument],
        usage: Usage,
    ) -> Value {
        let (program, module, span) = (self.program, self.get_module(core), core.get_span());
        let ExprKind::Attribute { base, ref name, .. } = module[attribute].kind else {
            return core.create_untyped();
        };
        let receiver = self.evaluate_receiver(core, base, name);
        let syntax = Some(self.describe_syntax(core, attribute, arguments));
        let invocation = Invocation {
            name,
            arguments: self.evaluate_arguments(core, arguments),
            span,
            syntax,
            usage,
        };
        if core.is_unreachable() {
            return Value::Bottom;
        } else if !matches!(module[base].kind, ExprKind::Super) {
            return self.dispatch_member(core, &receiver, invocation);
        }
        match program.find_member_in(
            &program.list_ancestors(program.get_owner(self.get_function(core)))[1..],
            name,
        ) {
            Some(Member::Function(id)) => self.call_overloads(core, id, Some(receiver), invocation),
            _ => self.call_unknown(core, name, invocation.list_values(), span, &Type::Unknown),
        }
    }

    /// Evaluates `base`, whose member `name` is used.
    fn evaluate_receiver(&self, core: &mut Interpreter, base: ExprId, name: &str) -> Value {
        let (program, module) = (self.program, self.get_module(core));
        let truncates_in_place = |it: &ModelCall| it.in_place && it.effect == Effect::Truncate;
        // A result of unknown structure, such as the state of an LSTM, is one node for all its parts.
        if program.engines.iter_listed_methods(name).any(truncates_in_place)
            && let Some(container) = module.find_container(base)
            && let container = self.evaluate_reference(core, container)
            && core.load(&container).get_class().is_some()
        {
            return container;
        }
        let has_meaning = |name: &str, count, operation| {
            (program.dialect.get_method)(name, count).contains(&Intrinsic::Collection(operation))
        };
        // `generator.drop(count).next()` computes only that many elements.
        if let ExprKind::Call { callee, ref arguments } = module[base].kind
            && let ExprKind::Attribute { base: source, name: ref adapter, .. } = module[callee].kind
            && has_meaning(adapter, 1, CollectionOperation::Adapter(Adapter::Skip))
            && (has_meaning(name, 0, CollectionOperation::Mutation(Mutation::Next))
                || has_meaning(
                    name,
                    0,
                    CollectionOperation::Lookup(Lookup::First(Mutability::Shared)),
                ))
        {
            let source = self.evaluate(core, source);
            let (arguments, mut syntax) = (
                self.evaluate_arguments(core, arguments),
                self.describe_syntax(core, callee, arguments),
            );
            syntax.receiver_consumption.max_count =
                arguments.first().map(|it| core.convert_to_term(&it.value));
            let (span, syntax) = (module[base].span, Some(syntax));
            let invocation =
                Invocation { name: adapter, arguments, span, syntax, usage: Usage::Call };
            return self.dispatch_member(core, &source, invocation);
        }
        self.evaluate_reference(core, base)
    }

    pub(super) fn describe_syntax(
        &self,
        core: &Interpreter,
        callee: ExprId,
        arguments: &[Argument],
    ) -> CallSyntax {
        let module = self.get_module(core);
        let (name_span, receiver) = match module[callee].kind {
            ExprKind::Attribute { base, name_span, .. } => (name_span, base),
            _ => (module[callee].span, callee),
        };
        let callback = arguments
            .iter()
            .map(|it| &module[it.value])
            .rfind(|it| matches!(it.kind, ExprKind::Lambda(_)));
        // Collections are strict, or are consumed in full.
        let consumption = Consumption { is_iterated: true, max_count: None };
        CallSyntax {
            name_span,
            receiver_span: module[receiver].span,
            last_argument_span: callback.map(|callback| callback.span),
            receiver_access: ReceiverAccess::Immutable,
            is_chained: matches!(module[receiver].kind, ExprKind::Call { .. }),
            result_consumption: consumption,
            receiver_consumption: consumption,
        }
    }

    pub(super) fn dispatch_member(
        &self,
        core: &mut Interpreter,
        receiver: &Value,
        invocation: Invocation,
    ) -> Value {
        let (program, name) = (self.program, invocation.name);
        if program.dialect.has_optional_type()
            && matches!(core.load(receiver), Value::Optional(_))
            && let Some(result) = self.apply_optional_method(core, receiver, &invocation)
        {
            return result;
        }
        let (receiver, value) = dereference(core, receiver);
        let result = match &value {
            Value::Object(object) => match object.ty {
                Type::Modelled(model) => {
                    self.call_modelled_method(core, model, &receiver, &invocation)
                }
                Type::UserDefined(class, _) => {
                    self.call_class_member(core, class, &receiver, object, &invocation)
                }
                Type::Tuple(_)
                    if let Some(Ok(position @ 1..)) =
                        name.strip_prefix('_').map(str::parse::<usize>) =>
                {
                    Some(core.read_tuple_element(&value, position - 1))
                }
                _ if object.get_field(&FieldKey::named(name.into())).is_some() => {
                    Some(self.use_field(core, &receiver, &invocation))
                }
                _ if object.is_opaque() => {
                    self.call_untyped_member(core, &receiver, object, &invocation)
                }
                _ => None,
            },
            // A singleton object that is held in a variable.
            Value::Function(function)
                if let Callee::Symbol(Symbol::Class(class)) = self.get_callee(function.body) =>
            {
                let instance = self.borrow_receiver(core, class);
                return self.dispatch_member(core, &instance, invocation);
            }
            Value::Collection(_) => self.call_untyped_model(core, &value, &invocation),
            _ => None,
        };
        let result = result.or_else(|| self.apply_standard_method(core, &receiver, &invocation));
        result.unwrap_or_else(|| self.call_unresolved_member(core, &receiver, &value, invocation))
    }

    /// Reads the field that `invocation` names, and calls it if that is its usage.
    fn use_field(
        &self,
        core: &mut Interpreter,
        receiver: &Value,
        invocation: &Invocation,
    ) -> Value {
        let field = core.borrow_projection(
            receiver,
            Projection::Field(FieldKey::named(invocation.name.into())),
        );
        self.use_value(core, field, invocation)
    }

    fn use_value(&self, core: &mut Interpreter, value: Value, invocation: &Invocation) -> Value {
        match invocation.usage {
            Usage::Property => value,
            Usage::Call => self.call_object(core, &value, invocation.clone()),
        }
    }

    fn call_class_member(
        &self,
        core: &mut Interpreter,
        class: TypeId,
        receiver: &Value,
        object: &Object,
        invocation: &Invocation,
    ) -> Option<Value> {
        let (program, name) = (self.program, invocation.name);
        if object.get_field(&FieldKey::named(name.into())).is_some() {
            return Some(self.use_field(core, receiver, invocation));
        }
        Some(match program.find_member(class, name) {
            Some(Member::Field) => match self.find_constant_field(core, class, &name.into()) {
                Some(constant) => self.use_value(core, constant, invocation),
                None => self.use_field(core, receiver, invocation),
            },
            Some(Member::Variable(id)) => match program.find_definition(id) {
                Some(symbol) if invocation.usage == Usage::Call => {
                    self.call_symbol(core, &symbol, invocation.clone())
                }
                _ => {
                    let variable = self.borrow_variable(core, id);
                    self.use_value(core, variable, invocation)
                }
            },
            Some(Member::Function(id))
                if invocation.usage == Usage::Property && !self.is_called_by_name(id) =>
            {
                let receiver = core.share_object(receiver.clone());
                Self::create_function_value(core, self.add_callee(Callee::Method(receiver)), name)
            }
            Some(Member::Function(id)) if program.get_function(id).body.is_some() => {
                if core.is_full_analysis() && program.is_overridden(class, name) {
                    core.record_override(object.id);
                }
                self.call_overloads(core, id, Some(receiver.clone()), invocation.clone())
            }
            Some(Member::Function(id)) => {
                let invocation = invocation.clone().with_receiver(receiver.clone());
                let mut implementations = program.list_implementations(class, name);
                let count = |id| program.get_function(id).parameters.len();
                implementations.retain(|&it| count(it) == count(id));
                let candidates =
                    if implementations.is_empty() { vec![id] } else { implementations };
                self.call_functions(core, &candidates, invocation)
            }
            None => return self.call_inherited_model(core, class, receiver, invocation),
        })
    }

    /// A member of a receiver whose type says nothing, so that only the name and the arguments do.
    fn call_untyped_member(
        &self,
        core: &mut Interpreter,
        receiver: &Value,
        object: &Object,
        invocation: &Invocation,
    ) -> Option<Value> {
        let (program, name, value) = (self.program, invocation.name, Value::from(object.clone()));
        let usage = if program.dialect.calls_without_parentheses()
            && program.find_evident_type(name, invocation.usage).is_none()
        {
            Usage::Call
        } else {
            invocation.usage
        };
        let typed = self.infer_from_lineage(core, object, name);
        let typed = typed.or_else(|| {
            Some(core.assume_model_type(object, program.find_evident_type(name, usage)?))
        });
        if let Some(typed) = typed {
            // A checkpoint mark is set on a node, which later uses of the variable must find.
            if object.get_contained().is_none()
                && typed.get_class().is_some()
                && (core.is_full_analysis() || program.engines.may_modify_receiver(name))
            {
                core.store(receiver, typed.clone(), invocation.span);
                return Some(self.dispatch_member(
                    core,
                    if receiver.is_reference() { receiver } else { &typed },
                    invocation.clone(),
                ));
            }
            return Some(self.dispatch_member(core, &typed, invocation.clone()));
        }
        self.call_combining_method(core, &value, invocation)
            .or_else(|| self.call_untyped_model(core, &value, invocation))
    }

    fn call_unresolved_member(
        &self,
        core: &mut Interpreter,
        receiver: &Value,
        value: &Value,
        invocation: Invocation,
    ) -> Value {
        let (program, Invocation { name, span, .. }) = (self.program, &invocation);
        let (name, span) = (*name, *span);
        if let Some(extension) = program.find_extension(name, value.as_object().map(|it| &it.ty)) {
            let receiver = match program.get_function(extension).kind {
                FunctionKind::Extension => receiver.clone(),
                _ => {
                    let wrapping = Invocation::from_values(name, vec![receiver.clone()], span);
                    self.construct_instance(core, program.get_owner(extension), wrapping)
                }
            };
            return self.call_overloads(core, extension, Some(receiver), invocation);
        }
        if program.is_transformation_name(name) {
            core.record_untyped_growth(std::slice::from_ref(value));
        }
        let object = value.as_object();
        if object.is_some_and(|it| matches!(it.ty, Type::Unknown | Type::Generic))
            && invocation.usage == Usage::Call
        {
            let mut candidates = program.list_methods_named(name);
            let call = invocation.clone().with_receiver(receiver.clone());
            candidates.retain(|&id| self.accepts_arguments(id, &call.arguments));
            let is_relevant = (1..=MAX_UNTYPED_CANDIDATES).contains(&candidates.len())
                && (candidates.iter().any(|&id| {
                    core.leads_to_target(id)
                        || (core.is_in_loop() && program.modifies_lineage_in_receiver(id))
                }) || invocation
                    .arguments
                    .iter()
                    .any(|it| core.has_lineage(&it.value, Containment::Definite)));
            let count = |id: &_| program.get_function(*id).parameters.len();
            if is_relevant && candidates.iter().all(|it| count(it) == count(&candidates[0])) {
                return self.call_functions(core, &candidates, call);
            }
        }
        match object {
            Some(object)
                if invocation.usage == Usage::Property
                    && !matches!(object.ty, Type::Modelled(_)) =>
            {
                self.use_field(core, receiver, &invocation)
            }
            _ => {
                let is_external = |it: &&Object| matches!(it.ty, Type::External(_));
                let ty =
                    object.filter(is_external).map_or(Type::Unknown, |object| object.ty.clone());
                let cardinality =
                    core.get_provenance(value).cardinality.filter(|_| value.get_class().is_none());
                let result = self.call_unknown(
                    core,
                    name,
                    invocation.with_receiver(value.clone()).list_values(),
                    span,
                    &ty,
                );
                if let Some(object) = result.as_object().filter(|it| it.is_opaque()) {
                    core.trace[object.id].provenance.cardinality = cardinality;
                }
                result
            }
        }
    }
}
