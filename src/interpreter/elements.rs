//! Reads and writes the elements of a collection.

use std::rc::Rc;

use super::loops::ElementAccess;
use super::projection::ReadKey;
use super::{
    Collection, CollectionKind, ElementKey, Interpreter, Object, Projection, TypedNode, Value,
};
use crate::engines::CardinalitySource;
use crate::symbols::Type;
use crate::trace::{InstructionId, LoopId, LoopKind, ONE, Op, Operator, Provenance, ZERO};

/// Further elements are joined into the summary element.
pub const MAX_KNOWN_ELEMENTS: usize = 16;

/// An element is recomputed from its index through at most this many operators.
const MAX_INDEX_ARITHMETIC: u8 = 6;

impl Interpreter<'_> {
    pub fn create_list(
        &mut self,
        length: InstructionId,
        elements: impl IntoIterator<Item = Value>,
    ) -> Collection {
        let mut list = Collection::new(CollectionKind::List, length, Value::Bottom);
        for (index, element) in elements.into_iter().enumerate() {
            if index < MAX_KNOWN_ELEMENTS {
                list.known_elements
                    .push((ElementKey::At(self.trace.create_int(index as i64)), element));
            } else {
                list.summary_element = self.join_nondeterministic(&list.summary_element, &element);
            }
        }
        list
    }

    pub fn convert_to_collection(&mut self, value: &Value) -> Rc<Collection> {
        let (length, element) = match self.load(value) {
            Value::Collection(collection) => return collection,
            Value::Bottom => (ZERO, Value::Bottom),
            Value::Optional(optional) if matches!(optional.payload, Value::Collection(_)) => {
                return self.convert_to_collection(&optional.payload);
            }
            Value::Optional(optional) => {
                let length = self.trace.intern_instruction(Op::AtMost(ONE));
                return Rc::new(self.create_list(length, [optional.payload.clone()]));
            }
            Value::Object(ref object) if let Some(boxed) = &object.boxed => {
                return self.convert_to_collection(boxed);
            }
            other => {
                let id = self.find_traversed_syntax(&other);
                let id = id.unwrap_or_else(|| self.convert_to_term(&other));
                let length = match self.trace.as_text(id) {
                    Some(text) => self.trace.create_int(text.len() as i64),
                    None => self.trace.intern_instruction(Op::Length(id)),
                };
                (length, self.create_unknown_element(id, &Type::Unknown, None))
            }
        };
        Rc::new(Collection::new(CollectionKind::List, length, element))
    }

    /// A term with the provenance of the plan or syntax tree in `iterator`, if that is a record of
    /// the workspace that was built around one.
    fn find_traversed_syntax(&mut self, iterator: &Value) -> Option<InstructionId> {
        iterator.as_object().filter(|it| it.ty.is_user_defined() && it.has_children())?;
        let syntax = self.find_syntax(iterator)?;
        Some(self.create_term_like(syntax))
    }

    /// The identity of a part of `value` that is a plan, an expression or a syntax node.
    pub(super) fn find_syntax(&mut self, value: &Value) -> Option<InstructionId> {
        let mut syntax = None;
        self.visit_parts(value, &mut |this, part| {
            let is_syntax = |object: &&Object| {
                let cardinality = this.trace[object.id].provenance.cardinality;
                matches!(cardinality, Some((CardinalitySource::Columns, _)))
            };
            syntax = syntax.or(part.as_object().filter(is_syntax).map(|object| object.id));
            syntax.is_none()
        });
        syntax
    }

    /// An element of an unknown collection. The lists in a clause are as short as a list of
    /// clauses, but the size of a dimension or a line of a file is unrelated to their number.
    pub(super) fn create_unknown_element(
        &mut self,
        collection: InstructionId,
        ty: &Type,
        contained: Option<&TypedNode>,
    ) -> Value {
        let mut provenance = self.trace[collection].provenance;
        let is_part = |&(source, _): &(CardinalitySource, _)| source == CardinalitySource::Columns;
        if provenance.is_cardinality_stated || !provenance.cardinality.as_ref().is_some_and(is_part)
        {
            provenance = provenance.without_cardinality();
        }
        let id =
            self.trace.add_instruction(Op::Unknown, self.trace[collection].loop_depth, provenance);
        self.create_unknown(ty, id, contained)
    }

    /// The join of all elements.
    pub fn summarize_elements(&mut self, collection: &Collection) -> Value {
        let summary = collection.summary_element.clone();
        collection
            .iter_known_elements()
            .fold(summary, |summary, element| self.join_nondeterministic(&summary, element))
    }

    /// An element at an unknown index. That of a range is a number, and no longer a counter.
    pub(super) fn read_any_element(&mut self, collection: &Collection) -> Value {
        let summary = self.summarize_elements(collection);
        let index = Op::AtMost(collection.length);
        let index = self.trace.add_instruction(index, self.get_loop_depth(), Provenance::default());
        self.materialize_element(&summary, index, None)
    }

    pub(super) fn read_element(&mut self, collection: &Collection, key: ElementKey) -> Value {
        self.record_element_access(key, collection, ElementAccess::Read);
        let key = self.normalize_key(collection, key);
        if let Some(element) = collection.get_known_element(key) {
            return element.clone();
        }
        let is_constant = |key| match key {
            ElementKey::At(index) => matches!(self.trace[index].op, Op::Int(_) | Op::Text(_)),
            _ => false,
        };
        let mut aliases = collection.clone();
        aliases.known_elements.retain(|(other, _)| !(is_constant(key) && is_constant(*other)));
        let summary = self.summarize_elements(&aliases);
        let index =
            if let ElementKey::At(index) = key { index } else { self.create_unknown_term() };
        let element_of = self.trace[index].provenance.element_of;
        let materialize = |this: &mut Self| this.materialize_element(&summary, index, element_of);
        match summary {
            // Two tests of `xs[i]` have one outcome.
            Value::Scalar(summary) => {
                self.read_once(ReadKey::Element { summary, index }, materialize)
            }
            _ => materialize(self),
        }
    }

    /// The last element has two keys. Returns the one under which it can be known.
    fn normalize_key(&mut self, collection: &Collection, key: ElementKey) -> ElementKey {
        let knows_last = collection.get_known_element(ElementKey::Last).is_some();
        match (key, self.trace.as_int(collection.length)) {
            (ElementKey::Last, Some(length)) if !knows_last => {
                ElementKey::At(self.trace.create_int(length - 1))
            }
            (ElementKey::At(index), _)
                if collection.kind == CollectionKind::List
                    && knows_last
                    && index == self.trace.add_constant(collection.length, -1) =>
            {
                ElementKey::Last
            }
            _ => key,
        }
    }

    pub(super) fn write_element(
        &mut self,
        collection: &mut Collection,
        key: ElementKey,
        value: Value,
    ) {
        self.record_element_access(key, collection, ElementAccess::Write);
        collection.known_elements.retain(|(known, _)| *known != key);
        if key == ElementKey::Each || collection.known_elements.len() >= MAX_KNOWN_ELEMENTS {
            collection.summary_element =
                self.join_nondeterministic(&collection.summary_element, &value);
        } else {
            collection.known_elements.push((key, value));
        }
    }

    /// The element at `index`, from the value that summarizes all elements. It gets new terms,
    /// because a fact about one element does not hold for the next.
    pub fn materialize_element(
        &mut self,
        summary: &Value,
        index: InstructionId,
        element_of: Option<LoopId>,
    ) -> Value {
        let position = ElementPosition { index, element_of };
        match summary {
            Value::Counter { start, stride } => {
                let distance = self.trace.create_binary(Operator::Mul, index, *stride);
                Value::Scalar(self.trace.create_binary(Operator::Add, distance, *start))
            }
            &Value::Scalar(term) => Value::Scalar(match self.recompute_at_index(term, index) {
                Some(recomputed) => recomputed,
                None => self.renew_term(term, Op::AtMost(term), position),
            }),
            Value::Optional(optional) => Value::optional(
                self.renew_term(optional.is_present, Op::Unknown, position),
                self.materialize_element(&optional.payload, index, element_of),
            ),
            Value::Collection(collection) => {
                let length = collection.length;
                let length = self.renew_term(length, Op::AtMost(length), position);
                Collection { length, ..(**collection).clone() }.into()
            }
            Value::Object(_) => match self.summarize_children(summary) {
                Value::Object(object) => {
                    self.materialize_object(Rc::unwrap_or_clone(object), position)
                }
                other => other,
            },
            Value::Reference { path, mutability }
                if path.projections.last() == Some(&Projection::Element(ElementKey::Each)) =>
            {
                let mut path = (**path).clone();
                path.projections.pop();
                let element = Projection::Element(ElementKey::At(index));
                Value::reference(path.with_projection(element), *mutability)
            }
            _ => summary.clone(),
        }
    }

    fn materialize_object(&mut self, mut object: Object, position: ElementPosition) -> Value {
        object.id = self.renew_term(object.id, Op::Unknown, position);
        object.tag = object.tag.filter(|&tag| self.trace.as_text(tag).is_some());
        if let Some(node) = object.get_node_mut() {
            *node = self.trace.intern_instruction(Op::Element(*node));
        }
        let fields = object.fields.iter_mut().map(|(_, field)| field);
        for child in object.boxed.iter_mut().map(Rc::make_mut).chain(fields) {
            // A counter that is stored beside a value stays correlated with it.
            if !matches!(child, Value::Scalar(term) if self.trace.get_phi(*term).is_some()) {
                *child = self.materialize_element(child, position.index, position.element_of);
            }
        }
        object.into()
    }

    /// Replaces a non-constant `term` by a new instruction `op`.
    fn renew_term(
        &mut self,
        term: InstructionId,
        op: Op,
        position: ElementPosition,
    ) -> InstructionId {
        let old = &self.trace[term];
        if matches!(old.op, Op::Int(_) | Op::Text(_)) {
            return term;
        }
        let loop_depth = self.trace[position.index].loop_depth.max(old.loop_depth);
        let provenance = Provenance { element_of: position.element_of, ..old.provenance };
        self.trace.add_instruction(op, loop_depth, provenance)
    }

    /// For `for x in (0..n).map(|i| i * 2)`: rewrites `term`, which a finished fold computed from
    /// its own induction variable, in terms of the induction variable `index`.
    fn recompute_at_index(
        &mut self,
        term: InstructionId,
        index: InstructionId,
    ) -> Option<InstructionId> {
        let (consumer, _) = self.trace.get_phi(index)?;
        let producer = self.trace[term].provenance.element_of.filter(|&id| id != consumer)?;
        let is_finished = self.trace[producer].kind == LoopKind::Fold
            && self.control.loops.iter().all(|active| active.id != producer);
        let producer_index = self.trace[producer].phis.first().filter(|_| is_finished)?.id;
        let recomputed =
            self.trace.substitute_operand(term, producer_index, index, MAX_INDEX_ARITHMETIC);
        recomputed.filter(|&recomputed| recomputed != term)
    }
}

#[derive(Clone, Copy)]
struct ElementPosition {
    index: InstructionId,
    /// The loop that iterates over the collection.
    element_of: Option<LoopId>,
}
