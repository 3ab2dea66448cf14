//! Finds the lineage in a value, and adds lineage nodes and events to the trace.

use super::{Interpreter, Lineage, Object, TypedNode, Value};
use crate::engines::ModelCallId;
use crate::source::{Name, Span};
use crate::symbols::{Constructor, FieldKey, LineageClass, Type};
use crate::trace::{
    Event, EventKind, Growth, InstructionId, LocationId, Op, Provenance, RecursiveTraversal,
};

/// The search of a value ends after this many parts, because it may share a part many times.
const MAX_VISITED_PARTS: usize = 4096;

/// Which lineage a search of a value returns.
#[derive(Clone, Copy, PartialEq)]
pub enum Containment {
    Definite,
    /// Also what the result of an opaque call may contain.
    Possible,
}

impl Interpreter<'_> {
    /// Calls `visit` on `value`, and on the parts of each value for which it returns true.
    pub(super) fn visit_parts(
        &mut self,
        value: &Value,
        visit: &mut impl FnMut(&mut Self, &Value) -> bool,
    ) {
        self.visit_parts_within(value, &mut { MAX_VISITED_PARTS }, &mut Vec::new(), visit);
    }

    fn visit_parts_within(
        &mut self,
        value: &Value,
        remaining: &mut usize,
        visited_records: &mut Vec<usize>,
        visit: &mut impl FnMut(&mut Self, &Value) -> bool,
    ) {
        let record = self.find_heap_record(value);
        if *remaining == 0 || record.is_some_and(|it| visited_records.contains(&it)) {
            return;
        }
        visited_records.extend(record);
        *remaining -= 1;
        let value = &*self.load_borrowed(value);
        if !visit(self, value) {
            return;
        }
        let mut descend = |part| self.visit_parts_within(part, remaining, visited_records, visit);
        match value {
            Value::Object(object) => object.iter_children().for_each(descend),
            Value::Optional(optional) => descend(&optional.payload),
            Value::Collection(collection) => collection.iter_elements().for_each(descend),
            Value::Closure(closure) => {
                closure.captures.iter().rev().for_each(|(_, captured)| descend(captured));
            }
            Value::Choice(choice) => choice.alternatives.iter().for_each(descend),
            _ => {}
        }
    }

    /// The outermost lineage nodes in `value`.
    pub fn collect_lineage(&mut self, value: &Value, containment: Containment) -> Vec<TypedNode> {
        let mut nodes = Vec::new();
        self.visit_parts(value, &mut |this, part| {
            let Value::Object(object) = part else { return true };
            let contained = object.get_contained().filter(|_| containment == Containment::Possible);
            nodes.extend(this.compute_node(object).or_else(|| contained.cloned()));
            object.get_class().is_none()
        });
        nodes
    }

    pub(super) fn collect_all_lineage(
        &mut self,
        values: &[Value],
        containment: Containment,
    ) -> Vec<TypedNode> {
        values.iter().flat_map(|value| self.collect_lineage(value, containment)).collect()
    }

    pub fn has_lineage(&mut self, value: &Value, containment: Containment) -> bool {
        !self.collect_lineage(value, containment).is_empty()
    }

    /// The outermost nodes of `class` in `value`.
    pub(super) fn collect_nodes(
        &mut self,
        value: &Value,
        class: LineageClass,
        containment: Containment,
    ) -> Vec<InstructionId> {
        let nodes = self.collect_lineage(value, containment).into_iter();
        nodes.filter(|typed| typed.class == class).map(|typed| typed.node).collect()
    }

    /// Whether `value` has lineage, or has a part whose type may contain some.
    pub(super) fn may_contain_lineage(&mut self, value: &Value) -> bool {
        let (language, mut is_found) = (self.context.language, false);
        let may_contain =
            |object: &Object| object.has_lineage() || language.may_contain_lineage(&object.ty);
        self.visit_parts(value, &mut |_, part| {
            is_found = is_found || part.as_object().is_some_and(may_contain);
            !is_found
        });
        is_found
    }

    /// The node that `object` is, with its assigned fields as children.
    pub(super) fn compute_node(&mut self, object: &Object) -> Option<TypedNode> {
        let Lineage::Own { class, node: base, location } = object.lineage else { return None };
        let language = self.context.language;
        let (mut inputs, mut has_list, mut is_serialized) = (Vec::new(), false, false);
        for (key, field) in &object.fields {
            let children = self.collect_nodes(field, class, Containment::Possible);
            if !children.is_empty() {
                let declared =
                    object.ty.as_user_defined().and_then(|id| language.find_field(id, key));
                has_list |= matches!(field, Value::Collection(_));
                is_serialized |= declared.is_none_or(|field| field.is_serialized);
                if class.is_user_defined() && key.variant.is_none() && key.as_index().is_none() {
                    self.record_link(&children, &key.name, location);
                }
                inputs.extend(children);
            }
        }
        let parent = (!inputs.is_empty()).then(|| {
            let Constructor { name, container_count, is_record } =
                self.describe_constructor(object);
            let container_count =
                if is_serialized { container_count + u8::from(has_list) } else { 0 };
            let growth = Growth::new(inputs, name, self.state.guard, location);
            self.add_growth(Growth { container_count, is_record, ..growth })
        });
        let node = match (base, parent) {
            (Some(base), Some(parent)) => {
                let condition = self.create_unknown_term();
                self.trace.create_select(condition, base, parent)
            }
            _ => base.or(parent).unwrap_or_else(|| self.create_source(Provenance::default())),
        };
        Some(TypedNode { node, class, ty: object.ty.clone() })
    }

    /// Records that dropping the owner of the field `link` recurses into `children`.
    fn record_link(&mut self, children: &[InstructionId], link: &Name, location: LocationId) {
        let (kind, guard) =
            (EventKind::Traversal(RecursiveTraversal::Derive("Drop")), self.state.guard);
        for &target in children {
            if self.trace[target].provenance.is_loop_carried && !self.control.is_discovering {
                self.add_event(Event {
                    kind,
                    target,
                    guard,
                    location,
                    name: link.clone(),
                    call: None,
                });
            }
        }
    }

    /// Whether `object` is a loop-carried value of a recursive type, or a part of one.
    pub(super) fn is_carried_structure(&self, object: &Object) -> bool {
        object.get_class().is_some_and(LineageClass::is_user_defined)
            && object.get_own_node().is_some_and(|it| self.trace[it].provenance.is_loop_carried)
    }

    /// Whether `node` was selected from the children of another node.
    pub(super) fn is_child_node(&self, mut node: InstructionId) -> bool {
        while let Op::Element(inner) | Op::Select { then: inner, .. } = self.trace[node].op {
            node = inner;
        }
        matches!(self.trace[node].op, Op::Child(_))
    }

    pub(super) fn describe_constructor(&self, object: &Object) -> Constructor {
        let variant = object.tag.and_then(|tag| self.trace.as_text(tag));
        match object.ty.as_user_defined() {
            Some(id) => self.context.language.describe_constructor(id, variant),
            None => Constructor { name: Default::default(), container_count: 1, is_record: true },
        }
    }

    /// Folds the children of a value of a recursive type into its node, so that abstract values do
    /// not nest as deeply as the lineage that they represent.
    pub(super) fn summarize_children(&mut self, value: &Value) -> Value {
        match value {
            Value::Optional(optional) => {
                Value::optional(optional.is_present, self.summarize_children(&optional.payload))
            }
            Value::Object(object)
                if let Lineage::Own { class, node, location } = object.lineage
                    && (node.is_none() || object.has_children()) =>
            {
                let mut summary = (**object).clone();
                let node = self.compute_node(object).map(|typed| typed.node);
                summary.lineage = Lineage::Own { class, node, location };
                summary.fields.retain(|(key, field)| !self.is_child(&object.ty, key, field, class));
                summary.into()
            }
            _ => value.clone(),
        }
    }

    fn is_child(
        &mut self,
        owner: &Type,
        key: &FieldKey,
        field: &Value,
        class: LineageClass,
    ) -> bool {
        let language = self.context.language;
        owner.as_user_defined().is_some_and(|id| language.is_recursive_field(id, key, class))
            || !self.collect_nodes(field, class, Containment::Possible).is_empty()
    }

    pub(super) fn create_node_object(&mut self, typed: TypedNode) -> Object {
        let location = self.add_location(self.span);
        let source = self.get_model(&typed.ty).and_then(|model| model.cardinality);
        let cardinality = source.map(|source| (source, location));
        let id = self.create_term(Provenance { cardinality, ..Provenance::default() });
        let lineage = Lineage::Own { class: typed.class, node: Some(typed.node), location };
        Object { lineage, ..Object::new(id, typed.ty) }
    }

    /// A lineage node with no known ancestors.
    pub(super) fn create_source(&mut self, inherited: Provenance) -> InstructionId {
        let provenance = Provenance {
            depends_on_parameter: inherited.depends_on_parameter,
            skip: inherited.skip,
            is_tracked: inherited.is_tracked,
            ..Provenance::default()
        };
        self.trace.add_instruction(Op::Source, self.get_loop_depth(), provenance)
    }

    /// Describes an operation on the current path that adds one level above `inputs`.
    pub(super) fn describe_growth(
        &mut self,
        inputs: Vec<InstructionId>,
        name: &str,
        span: Span,
    ) -> Growth {
        Growth::new(inputs, name.into(), self.state.guard, self.add_location(span))
    }

    pub(super) fn add_growth(&mut self, growth: Growth) -> InstructionId {
        let inherited = growth.inputs.iter().map(|&input| self.trace[input].provenance);
        // A skipped call that produced one of the inputs does not decide that this grows.
        let provenance =
            Provenance { skip: None, ..inherited.fold(Provenance::default(), Provenance::join) };
        self.trace.add_instruction(Op::Grow(Box::new(growth)), self.get_loop_depth(), provenance)
    }

    /// A discovery iteration records no events.
    pub(super) fn record_event(&mut self, kind: EventKind, target: InstructionId, call: EventCall) {
        if !self.control.is_discovering {
            let (guard, location) = (self.state.guard, self.add_location(call.span));
            self.add_event(Event {
                kind,
                target,
                guard,
                location,
                name: call.name.into(),
                call: call.model,
            });
        }
    }

    fn add_event(&mut self, event: Event) {
        self.trace.add_instruction(
            Op::Event(Box::new(event)),
            self.get_loop_depth(),
            Provenance::default(),
        );
    }

    /// Records that the call `name` recurses once per level of the lineage in `value`.
    pub fn record_traversal(
        &mut self,
        value: &Value,
        traversal: RecursiveTraversal,
        name: &str,
        span: Span,
    ) {
        if !self.control.is_discovering {
            for typed in self.collect_lineage(value, Containment::Definite) {
                if typed.class.is_user_defined() {
                    let kind = EventKind::Traversal(traversal);
                    self.record_event(kind, typed.node, EventCall::new(name, span));
                }
            }
        }
    }

    pub(super) fn record_serialization(&mut self, value: &Value, call: EventCall) {
        if self.control.is_discovering {
            return;
        }
        let language = self.context.language;
        for typed in self.collect_lineage(value, Containment::Possible) {
            // A type that no serializer supports is written out by its owner's own code.
            let is_supported = |id| language.may_be_serialized(id) || language.is_abstract(id);
            if !typed.class.is_user_defined() || typed.ty.as_user_defined().is_none_or(is_supported)
            {
                let kind = EventKind::Traversal(RecursiveTraversal::Serializer);
                self.record_event(kind, typed.node, call);
            }
        }
    }

    /// Records that `value` is leaked or released node by node, so that no destructor recurses.
    pub fn record_disposal(&mut self, value: &Value, span: Span) {
        for typed in self.collect_lineage(value, Containment::Definite) {
            if typed.class.is_user_defined() {
                self.record_event(EventKind::Disposal, typed.node, EventCall::new("", span));
            }
        }
    }
}

/// The call that causes an event.
#[derive(Clone, Copy)]
pub struct EventCall<'a> {
    pub name: &'a str,
    pub span: Span,
    pub model: Option<ModelCallId>,
}

impl<'a> EventCall<'a> {
    pub fn new(name: &'a str, span: Span) -> Self {
        Self { name, span, model: None }
    }
}
