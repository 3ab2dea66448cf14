//! Applies the effect that an engine model declares for a call.

use super::lineage::EventCall;
use super::projection::ReadKey;
use super::truncation::CheckpointMark;
use super::{Call, Collection, CollectionKind, Containment, Interpreter, Object, TypedNode, Value};
use crate::engines::{CardinalitySource, Effect, ModelCall, OtherMethods};
use crate::source::Span;
use crate::symbols::{LineageClass, Type};
use crate::trace::{EventKind, Growth, InstructionId, Op, Provenance, RecursiveTraversal, ZERO};

impl Interpreter<'_> {
    /// `receiver` is [`Value::Bottom`] for a free function.
    pub fn apply_model_call(&mut self, model: &ModelCall, receiver: &Value, call: Call) -> Value {
        let Call { name, span, .. } = call;
        let operands = call.list_operands(self.load(receiver));
        let subject = self.find_subject(model, &operands);
        let ty = self.get_result_type(model, subject.as_ref());
        self.record_element_uses(&model.column_names, &call.arguments);
        self.record_value_uses(Some(model), &ty, &operands, name);
        let event_call = EventCall { name, span, model: Some(model.id) };
        let record_event = |this: &mut Self, kind| {
            subject.iter().for_each(|subject| this.record_event(kind, subject.node, event_call));
        };
        if model.note.is_some() {
            record_event(self, EventKind::NonTruncatingCall);
        }
        if let Some((index, fold)) = model.folded_argument {
            let items = Call::new(name, vec![call.get_argument(index)], span);
            self.apply_model_call(self.context.engines.get_call(fold), &Value::Bottom, items);
        }
        let mut result = match (model.effect, self.context.language.get_lineage_class(&ty)) {
            (Effect::Source, Some(class)) => {
                let engines = self.context.engines;
                let is_tracked = model.returns.is_some_and(|id| engines.get_type(id).is_tracked);
                let node = self.create_source(Provenance { is_tracked, ..Provenance::default() });
                self.create_node_object(TypedNode { node, class, ty }).into()
            }
            (Effect::Grow, Some(class)) => {
                self.extend_lineage(Some(model), ty, class, &operands, &call)
            }
            (Effect::Widen, Some(class)) => {
                let sibling = self.extend_lineage(Some(model), ty, class, &call.arguments, &call);
                self.join_nondeterministic(&operands[0], &sibling)
            }
            (Effect::Keep, Some(_)) => self.pass_through(&operands, &ty),
            (Effect::Truncate, Some(_)) => {
                let input = self.pass_through(&operands, &ty);
                self.truncate_value(&input, name, span)
            }
            (Effect::Fold, Some(class)) => return self.apply_model_fold(model, &ty, class, &call),
            (Effect::Apply, _) => {
                return self.call_value(&call.get_argument(0), vec![operands[0].clone()], span);
            }
            (Effect::Lookup, Some(class)) => {
                self.read_views(model, &call.get_argument(0), ty, class)
            }
            (effect @ (Effect::Mark | Effect::LocalMark), _) => {
                let (event, has_arguments) = (self.trace.get_next_id(), !call.arguments.is_empty());
                self.checkpoints.last_mark =
                    Some(CheckpointMark { call_span: span, event, has_arguments });
                record_event(
                    self,
                    EventKind::CheckpointMark { is_reliable: effect == Effect::Mark },
                );
                operands[0].clone()
            }
            (effect @ (Effect::Persist | Effect::Unpersist), _) => {
                self.checkpoints.last_mark = None;
                let is_persist = effect == Effect::Persist;
                record_event(
                    self,
                    if is_persist { EventKind::Persist } else { EventKind::Unpersist },
                );
                operands[0].clone()
            }
            (Effect::Receive, _) => {
                let source = model.cardinality.unwrap_or(CardinalitySource::Stream);
                return Value::optional(self.create_has_next(source, span), self.create_untyped());
            }
            (Effect::Setting, _) => self.create_invariant(),
            (effect, _) => {
                let is_disabled =
                    model.unless_zero && call.get_argument(0).is_identical(&Value::Scalar(ZERO));
                let untargeted = EventCall::new(name, span);
                match effect {
                    Effect::Action if !is_disabled => record_event(self, EventKind::Action),
                    Effect::PipelinedAction if !is_disabled => {
                        record_event(self, EventKind::PipelinedAction)
                    }
                    Effect::Train => self.record_event(EventKind::TrainingStep, ZERO, untargeted),
                    Effect::Context => {
                        self.record_event(EventKind::ContextCreation, ZERO, untargeted)
                    }
                    Effect::Register if let Some(view) = &subject => {
                        self.register_view(&call.get_argument(0), view.clone());
                    }
                    Effect::Register => self.reset_view(&call.get_argument(0)),
                    Effect::Leave => {
                        call.arguments.iter().for_each(|it| self.havoc_referent(it, None, span));
                    }
                    Effect::Serialize => {
                        operands.iter().for_each(|it| self.record_serialization(it, event_call));
                    }
                    _ => {}
                }
                let create = |this: &mut Self| this.create_plain_result(model, &operands, span);
                match self.identify_size_query(model, &operands, name) {
                    Some(key) => self.read_once(key, create),
                    None => create(self),
                }
            }
        };
        if model.returns_list {
            let id = self.create_unknown_term();
            let length = self.trace.intern_instruction(Op::Length(id));
            result = Collection::new(CollectionKind::List, length, result).into();
        }
        if model.in_place
            && let Some(path) = self.store(receiver, result.clone(), span)
        {
            Value::mutable_reference(path)
        } else if model.is_fallible {
            Value::present(result)
        } else {
            result
        }
    }

    /// The node that a call applies to: its receiver's, or else one in its arguments.
    fn find_subject(&mut self, model: &ModelCall, operands: &[Value]) -> Option<TypedNode> {
        let of_receiver = operands[0].as_object().and_then(|object| {
            self.compute_node(object).or_else(|| object.get_contained().cloned())
        });
        let return_type = model.returns.map(Type::Modelled).unwrap_or_default();
        of_receiver.or_else(|| self.find_result_lineage(operands, &return_type))
    }

    /// The declared result type, or else the subject's. A workspace-defined subject keeps its type,
    /// so that its other methods still resolve.
    fn get_result_type(&self, model: &ModelCall, subject: Option<&TypedNode>) -> Type {
        match (model.returns, subject) {
            (Some(id), Some(subject))
                if self.context.language.get_model_type(&subject.ty) == Some(id) =>
            {
                subject.ty.clone()
            }
            (Some(id), _) => Type::Modelled(id),
            (None, Some(subject)) if model.effect == Effect::Grow => {
                self.get_extended_type(subject)
            }
            (None, Some(subject)) => subject.ty.clone(),
            (None, None) => Type::Unknown,
        }
    }

    /// Extending an intermediate type, such as a namespace, gives the main type of its class.
    fn get_extended_type(&self, subject: &TypedNode) -> Type {
        match (&subject.ty, subject.class) {
            (&Type::Modelled(id), LineageClass::Modelled(main))
                if self.context.engines.get_type(id).other_methods == OtherMethods::Grow =>
            {
                Type::Modelled(main)
            }
            _ => subject.ty.clone(),
        }
    }

    /// Two calls of `num_rows` on one value must give one term, for a guard on it to apply. In a
    /// loop that began later, the value may have been modified in place.
    fn identify_size_query(
        &self,
        model: &ModelCall,
        operands: &[Value],
        name: &str,
    ) -> Option<ReadKey> {
        let [Value::Object(receiver)] = operands else { return None };
        let is_query = model.effect == Effect::Leave
            && model.cardinality == Some(CardinalitySource::Rows)
            && self.trace[receiver.id].loop_depth == self.get_loop_depth();
        is_query.then(|| ReadKey::Getter {
            object: receiver.id,
            method: name.into(),
            argument: None,
        })
    }

    /// A result that does not extend the lineage of `operands`.
    fn create_plain_result(&mut self, model: &ModelCall, operands: &[Value], span: Span) -> Value {
        let inherited = self.join_provenance(operands);
        // The lines of a string in memory are an ordinary collection, unlike those of a reader.
        let is_string = match &operands[0] {
            Value::Object(object) => {
                object.ty == Type::Text && self.trace[object.id].provenance.cardinality.is_none()
            }
            receiver => matches!(receiver, Value::Scalar(_)),
        };
        let source = model.cardinality.filter(|_| !is_string);
        let cardinality = source.map(|source| (source, self.add_location(span)));
        let id = self.create_term(Provenance {
            cardinality,
            is_cardinality_stated: cardinality.is_some(),
            is_tracked: inherited.is_tracked && model.returns.is_some(),
            depends_on_lineage: (inherited.is_loop_carried || inherited.depends_on_lineage)
                && source == Some(CardinalitySource::Columns),
            depends_on_parameter: inherited.depends_on_parameter && cardinality.is_none(),
            ..Provenance::default()
        });
        self.create_unknown(&model.returns.map(Type::Modelled).unwrap_or_default(), id, None)
    }

    /// A value of type `ty` that is one level above the nodes of `class` in `operands`.
    pub(super) fn extend_lineage(
        &mut self,
        model: Option<&ModelCall>,
        ty: Type,
        class: LineageClass,
        operands: &[Value],
        call: &Call,
    ) -> Value {
        let includes_captures = class.get_rules(self.context.engines).is_some_and(|it| it.captures);
        let (mut inputs, mut captured) = (Vec::new(), Vec::new());
        let provenance = self.join_provenance(operands);
        for (index, operand) in operands.iter().enumerate() {
            if !matches!(operand, Value::Closure(_)) {
                let is_input = index == 0 || model.is_some_and(|model| model.combines);
                let containment =
                    if is_input { Containment::Possible } else { Containment::Definite };
                inputs.extend(self.collect_nodes(operand, class, containment));
            } else if includes_captures {
                captured.extend(self.collect_nodes(operand, class, Containment::Definite));
                self.record_traversal(operand, RecursiveTraversal::Task, call.name, call.span);
            }
        }
        let captured_count = captured.len();
        inputs.extend(captured);
        let node = if inputs.is_empty() {
            self.create_source(provenance)
        } else {
            let growth = self.describe_model_growth(model, inputs, call);
            self.add_growth(Growth { captured_count, ..growth })
        };
        self.trace[node].provenance.is_tracked |= provenance.is_tracked;
        self.create_node_object(TypedNode { node, class, ty }).into()
    }

    pub(super) fn describe_model_growth(
        &mut self,
        model: Option<&ModelCall>,
        inputs: Vec<InstructionId>,
        call: &Call,
    ) -> Growth {
        let limit = model.and_then(|model| model.limit);
        Growth { limit, ..self.describe_growth(inputs, call.name, call.span) }
    }

    /// A method that the model does not list, on a type whose unlisted methods add one level.
    pub fn apply_unlisted_transformation(&mut self, receiver: &Object, call: Call) -> Value {
        let Some(subject) = self.compute_node(receiver) else { return self.create_untyped() };
        self.record_element_uses(&[], &call.arguments);
        let operands = call.list_operands(receiver.clone().into());
        self.record_value_uses(None, &subject.ty, &operands, call.name);
        self.extend_lineage(None, self.get_extended_type(&subject), subject.class, &operands, &call)
    }

    /// Constructs a variant of a modelled sum type.
    pub fn construct_modelled(
        &mut self,
        ty: &Type,
        model: Option<&ModelCall>,
        call: Call,
    ) -> Value {
        let Some(class) = self.context.language.get_lineage_class(ty) else {
            return self.call_opaque(call, &Type::Unknown);
        };
        let mut inputs = Vec::new();
        for argument in &call.arguments {
            inputs.extend(self.collect_nodes(argument, class, Containment::Possible));
        }
        // The opaque call that built the variant's payload is this same level.
        for input in &mut inputs {
            if let Op::Grow(growth) = &self.trace[*input].op
                && growth.is_assumed
            {
                *input = growth.inputs[0];
            }
        }
        let node = if inputs.is_empty() {
            self.create_source(Provenance::default())
        } else {
            let growth = self.describe_model_growth(model, inputs, &call);
            self.add_growth(growth)
        };
        self.create_node_object(TypedNode { node, class, ty: ty.clone() }).into()
    }
}
