//! Selects the entry of an engine model that describes a call.

use super::control_flow::convert_to_condition;
use super::{Invocation, ObjectWalker};
use crate::engines::{Effect, ModelCall, ModelTypeId, OtherMethods, Usage};
use crate::interpreter::{Interpreter, Object, Value};
use crate::lang::object_ir::program::{ExternalPath, Member};
use crate::symbols::{FieldKey, Type, TypeId, TypeTable};
use crate::trace::{Op, Operator, TRUE};

/// The name under which a model lists a constructor.
const CONSTRUCTOR: &str = "new";

impl ObjectWalker<'_, '_> {
    /// Applies the first of `entries` whose condition holds.
    fn apply_entries(
        &self,
        core: &mut Interpreter,
        entries: &[&ModelCall],
        receiver: &Value,
        invocation: &Invocation,
    ) -> Value {
        let Some((model, others)) = entries.split_first() else { return core.create_untyped() };
        let mut arguments = invocation.order_values(&model.parameters);
        let mut applies = TRUE;
        for &(index, expected) in &model.conditions {
            let Some(argument) = arguments.get(index).filter(|it| !it.is_bottom()) else {
                return self.apply_entries(core, others, receiver, invocation);
            };
            let condition = convert_to_condition(core, argument);
            let holds = if expected { condition } else { core.trace.create_not(condition) };
            applies = core.trace.create_binary(Operator::And, applies, holds);
        }
        let mut apply = |core: &mut Interpreter| {
            if model.effect == Effect::Apply && !invocation.arguments.is_empty() {
                let mut call = invocation.clone();
                let function = std::mem::replace(&mut call.arguments[0].value, core.load(receiver));
                call.arguments[0].name = None;
                return self.call_object(core, &function, call);
            }
            if let Some(callback) = arguments.first_mut().filter(|_| model.effect == Effect::Repeat)
            {
                *callback = self.convert_to_callable(core, callback.clone());
            }
            arguments.iter_mut().for_each(|argument| *argument = core.load(argument));
            match core.apply_model(
                model,
                receiver,
                invocation.to_call(std::mem::take(&mut arguments)),
            ) {
                // A result that the model gives no type is known not to be one of the engine's.
                Value::Object(object) if object.ty == Type::Unknown && !object.has_lineage() => {
                    Object::new(object.id, Type::External(invocation.name.into())).into()
                }
                // A context or a session is the same in every iteration, and so are its settings.
                Value::Object(object)
                    if model.effect == Effect::Leave
                        && model.cardinality.is_none()
                        && matches!(object.ty, Type::Modelled(_))
                        && !self.program.may_contain_lineage(&object.ty) =>
                {
                    let invariant = core.create_invariant();
                    let id = core.convert_to_term(&invariant);
                    core.trace[id].provenance = core.trace[object.id].provenance;
                    Object::new(id, object.ty.clone()).into()
                }
                result => result,
            }
        };
        if applies == TRUE {
            return apply(core);
        }
        core.run_branch(applies, apply, |core| {
            self.apply_entries(core, others, receiver, invocation)
        })
    }

    fn list_entries(&self, model: ModelTypeId, name: &str) -> Vec<&ModelCall> {
        self.program.engines.iter_methods(model, name).collect()
    }

    pub(super) fn call_modelled_method(
        &self,
        core: &mut Interpreter,
        model: ModelTypeId,
        receiver: &Value,
        invocation: &Invocation,
    ) -> Option<Value> {
        let (program, name) = (self.program, invocation.name);
        if let Some(result) = self.access_column(core, model, receiver, invocation) {
            return Some(result);
        }
        let entries = self.list_entries(model, name);
        if let Some(entry) = entries.first() {
            let result = self.apply_entries(core, &entries, receiver, invocation);
            return Some(if entry.limits_rows {
                self.limit_rows(core, receiver, invocation, result)
            } else {
                result
            });
        }
        let (value, other_methods) =
            (core.load(receiver), program.engines.get_type(model).other_methods);
        let object = value.as_object()?;
        match other_methods {
            _ if program.find_extension(name, Some(&Type::Modelled(model))).is_some() => None,
            OtherMethods::Keep => Some(value.clone()),
            OtherMethods::Grow => Some(core.apply_unlisted_transformation(
                object,
                invocation.to_call(invocation.list_values()),
            )),
            OtherMethods::Leave => Some(core.read_getter(
                &Object::new(object.id, Type::Unknown),
                &invocation.to_call(Vec::new()),
                None,
            )),
            // `frame.name` is `frame["name"]`.
            OtherMethods::Unknown
                if invocation.usage == Usage::Property
                    && !program.dialect.calls_without_parentheses() =>
            {
                let key = Value::Scalar(core.trace.create_text(name));
                self.call_modelled_method(
                    core,
                    model,
                    receiver,
                    &Invocation::from_values("[]", vec![key], invocation.span),
                )
            }
            OtherMethods::Unknown => None,
        }
    }

    /// Bounds the length of `result` if it is a list of rows, and remembers the bound of a frame.
    fn limit_rows(
        &self,
        core: &mut Interpreter,
        receiver: &Value,
        invocation: &Invocation,
        result: Value,
    ) -> Value {
        let limit = match invocation.arguments.first() {
            Some(count) => Some(core.convert_to_term(&count.value)),
            None => self.row_limits.borrow().get(&core.convert_to_term(receiver)).copied(),
        };
        let (Some(limit), Some(object)) = (limit, result.as_object()) else { return result };
        if object.get_class().is_some() {
            self.row_limits.borrow_mut().insert(object.id, limit);
            return result;
        }
        let rows = core.convert_to_collection(&result);
        let length = core.trace.create_min(rows.length, limit);
        Value::list(core.trace.intern_instruction(Op::AtMost(length)), rows.summary_element.clone())
    }

    /// Reads or assigns a column of a frame whose columns have lineage of their own.
    fn access_column(
        &self,
        core: &mut Interpreter,
        model: ModelTypeId,
        receiver: &Value,
        invocation: &Invocation,
    ) -> Option<Value> {
        let column_type = Type::Modelled(self.program.engines.get_type(model).column_type?);
        let mut frame = core.load(receiver).as_object()?.clone();
        let (key, value) = match (invocation.name, &invocation.list_values()[..]) {
            ("[]", [key]) if key.get_class().is_none() && !key.is_mutable_object() => {
                (key.clone(), None)
            }
            ("[]=", [key, value]) => (key.clone(), Some(value.clone())),
            _ => return None,
        };
        let key = core.convert_to_term(&key);
        let key = core.trace.as_text(key).cloned().map(FieldKey::named);
        if let Some(value) = value {
            frame.set_field(&key?, core.load(&value));
            core.store(receiver, frame.into(), invocation.span);
            return Some(Value::Bottom);
        }
        let id = core.create_unknown_term();
        Some(
            key.and_then(|it| frame.get_field(&it).cloned())
                .unwrap_or_else(|| core.create_unknown(&column_type, id, None)),
        )
    }

    /// A member that a workspace-defined class inherits from a modelled one.
    pub(super) fn call_inherited_model(
        &self,
        core: &mut Interpreter,
        class: TypeId,
        receiver: &Value,
        invocation: &Invocation,
    ) -> Option<Value> {
        let (program, model) =
            (self.program, self.program.find_inherited_model(class, invocation.name)?);
        if let Some(name) = &model.delegate
            && let Some(Member::Function(id)) = program.find_member(class, name)
        {
            let result = self.call_overloads(
                core,
                id,
                Some(receiver.clone()),
                Invocation { name, ..invocation.clone() },
            );
            let result = core.load(&result);
            return Some(match (result.as_object(), model.returns) {
                (Some(object), Some(ty)) if object.is_opaque() || object.get_class().is_some() => {
                    core.assume_model_type(object, ty)
                }
                _ => result,
            });
        } else if model.effect == Effect::Keep && !model.returns_list {
            return Some(receiver.clone());
        }
        // The fields of the receiver are not inputs of the call.
        let id = core.convert_to_term(receiver);
        let base = core.create_unknown(&Type::Modelled(program.find_base_model(class)?), id, None);
        Some(self.apply_entries(core, &[model], &base, invocation))
    }

    pub(super) fn construct_modelled(
        &self,
        core: &mut Interpreter,
        model: ModelTypeId,
        invocation: Invocation,
    ) -> Value {
        let entries: Vec<_> = self
            .list_entries(model, CONSTRUCTOR)
            .into_iter()
            .filter(|it| it.returns.is_some())
            .collect();
        let ty = Type::Modelled(model);
        match self.program.get_lineage_class(&ty) {
            _ if !entries.is_empty() => {
                self.apply_entries(core, &entries, &Value::Bottom, &invocation)
            }
            Some(_) => {
                core.construct_modelled(&ty, None, invocation.to_call(invocation.list_values()))
            }
            None => {
                let id = core.create_unknown_term();
                core.create_unknown(&ty, id, None)
            }
        }
    }

    /// A function or a constructor of an engine, or a method that is named through its type.
    pub(super) fn call_external_model(
        &self,
        core: &mut Interpreter,
        path: &ExternalPath,
        invocation: &Invocation,
    ) -> Option<Value> {
        let (program, (name, owner)) = (self.program, path.segments.split_last()?);
        if let Some(model) = program.find_model_type(path) {
            return Some(self.construct_modelled(core, model, invocation.clone()));
        }
        let owner = (!owner.is_empty()).then(|| ExternalPath { segments: owner.into(), ..*path });
        let owner = owner.and_then(|owner| program.find_model_type(&owner));
        let entries = owner.map(|model| self.list_entries(model, name)).unwrap_or_default();
        if entries.is_empty() {
            let entries: Vec<_> = program.engines.iter_functions(&path.segments).collect();
            return (!entries.is_empty())
                .then(|| self.apply_entries(core, &entries, &Value::Bottom, invocation));
        }
        let (ty, mut invocation) = (Type::Modelled(owner?), invocation.clone());
        let has_receiver = program.may_contain_lineage(&ty)
            && entries[0].effect != Effect::Source
            && !invocation.arguments.is_empty();
        let receiver = if has_receiver {
            core.load(&invocation.arguments.remove(0).value)
        } else {
            Value::Bottom
        };
        let receiver = core.coerce(receiver, &ty, invocation.span);
        Some(self.apply_entries(core, &entries, &receiver, &invocation))
    }

    /// The result of an opaque call has the type of the lineage that the call received, if that
    /// type has the method `name`.
    pub(super) fn infer_from_lineage(
        &self,
        core: &mut Interpreter,
        object: &Object,
        name: &str,
    ) -> Option<Value> {
        let contained = object.get_contained().filter(|_| object.is_opaque())?;
        let model =
            self.program.engines.find_method(self.program.get_model_type(&contained.ty)?, name)?;
        // Any collection can be indexed, so that shows nothing unless the result is derived in turn.
        let is_weak = matches!(name, "[]" | "[]=" | "for")
            && model.returns.is_some_and(|it| {
                self.program.get_lineage_class(&Type::Modelled(it)) != Some(contained.class)
            });
        let is_standard = (0..=2).any(|it| !(self.program.dialect.get_method)(name, it).is_empty())
            && !self.program.engines.iter_listed_methods(name).any(|it| it.id == model.id)
            && !contained.class.needs_tracking(self.program.engines);
        (!is_weak && !is_standard)
            .then(|| core.create_unknown(&contained.ty, object.id, Some(contained)))
    }

    /// An argument can show the type of the receiver: `other.union(frame)`, `other.filter(column)`.
    pub(super) fn call_combining_method(
        &self,
        core: &mut Interpreter,
        receiver: &Value,
        invocation: &Invocation,
    ) -> Option<Value> {
        let (engines, receiver) = (
            self.program.engines,
            receiver.as_object().filter(|it| matches!(it.ty, Type::Unknown | Type::Generic))?,
        );
        let infer_type = |argument: &super::Actual| {
            let model = self.program.get_model_type(&core.load(&argument.value).as_object()?.ty)?;
            let is_combined =
                engines.find_method(model, invocation.name).is_some_and(|it| it.combines);
            let owner = engines
                .get_type(model)
                .argument_of
                .filter(|&it| engines.find_method(it, invocation.name).is_some());
            is_combined.then_some(model).or(owner)
        };
        let model = invocation.arguments.iter().find_map(infer_type)?;
        let typed = core.assume_model_type(receiver, model);
        self.call_modelled_method(core, model, &typed, invocation)
    }

    /// A method that a model lists for receivers of any type.
    pub(super) fn call_untyped_model(
        &self,
        core: &mut Interpreter,
        receiver: &Value,
        invocation: &Invocation,
    ) -> Option<Value> {
        let is_used = |engine| {
            self.program.uses_engine(engine)
                || self.program.engines.get_engine(engine).claims_any_crate()
        };
        let model = self.program.engines.find_untyped_method(invocation.name, is_used)?;
        let needs_lineage =
            model.cardinality.is_none() && model.returns.is_none() && model.effect != Effect::Train;
        let has_lineage =
            invocation.arguments.iter().any(|it| core.load(&it.value).get_class().is_some());
        let is_call =
            invocation.usage == Usage::Call || self.program.dialect.calls_without_parentheses();
        ((is_call || model.is_property) && (has_lineage || !needs_lineage)).then(|| {
            // The lineage that a model or a transformer was fitted on is not part of its results.
            let receiver = Object::new(core.convert_to_term(receiver), Type::Unknown).into();
            self.apply_entries(core, &[model], &receiver, invocation)
        })
    }
}
