//! Model calls on values with several depths, such as a plan and the RDD below it.
//!
//! Each further depth is a field of the object that holds a lineage node of its own class. Beside
//! a node of the object's own, a missing field means that nothing has been added to that depth.

use super::{Call, Containment, Interpreter, LoopSpec, Object, TypedNode, Value};
use crate::engines::{CardinalitySource, Effect, ModelCall, ModelTypeId};
use crate::source::Name;
use crate::symbols::{FieldKey, LineageClass, Type};
use crate::trace::{LoopKind, Op, Provenance};

/// The key of `from` that stands for the result's own lineage.
const OWN_LINEAGE: &str = "lineage";

impl Interpreter<'_> {
    /// As [`Self::apply_model_call`], with the keys of version 2 of the model format.
    pub fn apply_model(&mut self, model: &ModelCall, receiver: &Value, call: Call) -> Value {
        let operands = call.list_operands(self.load(receiver));
        if model.effect == Effect::Repeat {
            self.repeat_callback(model, &call);
            return operands[0].clone();
        }
        let own_inputs = model
            .inputs
            .get(OWN_LINEAGE)
            .map(|it| self.select_inputs(model, it, &operands))
            .unwrap_or_default();
        let mut result = self.apply_to_own_lineage(model, receiver, &own_inputs, &operands, &call);
        let loaded = self.load(&result);
        let result_type = loaded.as_object().and_then(|object| self.get_model(&object.ty));
        let kept = result_type.into_iter().flat_map(|ty| &ty.dimensions);
        let kept = kept.filter(|(name, _)| model.dimensions.iter().all(|it| it.name != *name));
        let listed = model.dimensions.iter().map(|it| (&it.name, it.ty, &it.steps[..]));
        let mut fields = Vec::new();
        for (name, ty, steps) in listed.chain(kept.map(|(name, ty)| (name, *ty, &[][..]))) {
            let inputs = match model.inputs.get(name) {
                Some(names) => self.select_inputs(model, names, &operands),
                None if steps.is_empty() && model.effect == Effect::Source => Vec::new(),
                None if own_inputs.is_empty() => self.collect_dimension(name, &operands),
                None => self.collect_dimension(name, &own_inputs),
            };
            let value = self.apply_steps(ty, steps, inputs, &call);
            if !value.is_bottom() && result_type.is_some_and(|it| it.find_dimension(name).is_some())
            {
                fields.push((FieldKey::named(name.clone()), value));
            }
        }
        if let Some(object) = loaded.as_object().filter(|_| !fields.is_empty()) {
            let mut object = object.clone();
            fields.into_iter().for_each(|(key, value)| object.set_field(&key, value));
            result = object.into();
            model.in_place.then(|| self.store(receiver, result.clone(), call.span));
        }
        result
    }

    fn apply_to_own_lineage(
        &mut self,
        model: &ModelCall,
        receiver: &Value,
        inputs: &[Value],
        operands: &[Value],
        call: &Call,
    ) -> Value {
        let (receiver, others) = inputs.split_first().unwrap_or((receiver, &[]));
        let mut arguments = others.to_vec();
        arguments.extend(
            call.arguments
                .iter()
                .filter(|_| inputs.is_empty() || model.effect == Effect::Grow)
                .cloned(),
        );
        arguments.extend((1..model.copies).map(|_| operands[0].clone()));
        let ty =
            model.returns.map(Type::Modelled).or_else(|| Some(operands[0].as_object()?.ty.clone()));
        let class = ty.and_then(|ty| self.context.language.get_lineage_class(&ty));
        if let (Effect::Grow, Some(class @ LineageClass::Modelled(main))) = (model.effect, class)
            && self.is_suspended(class)
        {
            let id = self.create_unknown_term();
            return if model.in_place {
                operands[0].clone()
            } else {
                self.create_unknown(&Type::Modelled(main), id, None)
            };
        }
        let mut result = self.apply_model_call(model, receiver, Call { arguments, ..*call });
        if let (Effect::Truncate, None, Some(object)) = (model.effect, class, result.as_object()) {
            self.record_materialization(&operands[0], object.id, call);
        } else if model.effect == Effect::Keep
            && let Some(kept) = operands[0].as_object().filter(|it| it.get_class().is_some())
            && let Value::Object(object) = &mut result
            && object.get_class() == kept.get_class()
        {
            std::rc::Rc::make_mut(object).fields.clone_from(&kept.fields);
        }
        let (Some(class), Some(ty)) =
            (result.get_class(), result.as_object().map(|it| it.ty.clone()))
        else {
            return result;
        };
        // A query can also refer to frames that are passed as arguments.
        if model.effect == Effect::Lookup
            && operands[1..].iter().any(|it| it.get_class() == Some(class))
        {
            return self.extend_lineage(Some(model), ty, class, &call.list_operands(result), call);
        }
        for _ in (1..model.levels).filter(|_| model.effect == Effect::Grow) {
            result = self.extend_lineage(Some(model), ty.clone(), class, &[result], call);
        }
        result
    }

    /// The values of `names`, which are parameters of `model` or dimensions of its receiver.
    fn select_inputs(
        &mut self,
        model: &ModelCall,
        names: &[Name],
        operands: &[Value],
    ) -> Vec<Value> {
        let select = |name: &Name| match model.parameters.iter().position(|it| it == name) {
            _ if name == OWN_LINEAGE => Some(operands[0].clone()),
            Some(index) => operands.get(index + 1).filter(|it| !it.is_bottom()).cloned(),
            None => self.read_dimension(operands[0].as_object()?, name),
        };
        names.iter().filter_map(select).collect()
    }

    fn read_dimension(&self, object: &Object, name: &Name) -> Option<Value> {
        self.get_model(&object.ty)?.find_dimension(name)?;
        object.get_field(&FieldKey::named(name.clone())).cloned()
    }

    /// The dimension `name` of each modelled value in `operands`.
    fn collect_dimension(&mut self, name: &Name, operands: &[Value]) -> Vec<Value> {
        let mut values = Vec::new();
        for operand in operands.iter().filter(|operand| !operand.is_callable()) {
            self.visit_parts(operand, &mut |this, part| {
                let modelled = part.as_object().filter(|it| matches!(it.ty, Type::Modelled(_)));
                values.extend(modelled.and_then(|object| this.read_dimension(object, name)));
                modelled.is_none()
            });
        }
        values
    }

    /// Returns [`Value::Bottom`] if the dimension is still empty.
    fn apply_steps(
        &mut self,
        ty: ModelTypeId,
        steps: &[crate::engines::ModelCallId],
        mut inputs: Vec<Value>,
        call: &Call,
    ) -> Value {
        let engines = self.context.engines;
        for step in steps.iter().map(|&id| engines.get_call(id)) {
            let receiver = match step.effect {
                Effect::Grow if !inputs.is_empty() => inputs.remove(0),
                Effect::Grow | Effect::Source => Value::Bottom,
                _ if inputs.is_empty() => continue,
                _ => self.join_inputs(ty, std::mem::take(&mut inputs)),
            };
            let result = self.apply_model(step, &receiver, Call { arguments: inputs, ..*call });
            inputs = vec![if step.returns.is_some() { result } else { receiver }];
        }
        self.join_inputs(ty, inputs)
    }

    fn join_inputs(&mut self, ty: ModelTypeId, inputs: Vec<Value>) -> Value {
        let joined = inputs
            .iter()
            .fold(Value::Bottom, |joined, input| self.join_nondeterministic(&joined, input));
        self.coerce(joined, &Type::Modelled(ty), self.span)
    }

    /// The nodes of the further dimensions of a value that has a node of its own.
    pub(super) fn collect_dimension_nodes(&mut self, value: &Value) -> Vec<TypedNode> {
        let object = value.as_object().filter(|it| matches!(it.ty, Type::Modelled(_)));
        let dimensions: Vec<_> =
            object.into_iter().flat_map(Object::iter_children).cloned().collect();
        self.collect_all_lineage(&dimensions, Containment::Definite)
    }

    fn repeat_callback(&mut self, model: &ModelCall, call: &Call) {
        let cardinality = Some((
            model.cardinality.unwrap_or(CardinalitySource::Stream),
            self.add_location(call.span),
        ));
        let stream = self.create_term(Provenance { cardinality, ..Provenance::default() });
        let header = call.syntax.map_or(call.span, |syntax| syntax.name_span);
        let span = header.to(call.span);
        let element_count = Some(self.trace.intern_instruction(Op::Length(stream)));
        let spec = LoopSpec { element_count, ..LoopSpec::new(LoopKind::Fold, header, span) };
        self.run_loop(spec, &mut |this, index| {
            let id = this.create_unknown_term();
            let batch = this.create_unknown(
                &model.returns.map(Type::Modelled).unwrap_or_default(),
                id,
                None,
            );
            let (callback, mut arguments) =
                (call.get_argument(0), vec![batch, Value::Scalar(index)]);
            if let Value::Closure(closure) = &callback {
                arguments.truncate(closure.parameter_count);
            }
            this.call_value(&callback, arguments, span);
        });
    }
}
