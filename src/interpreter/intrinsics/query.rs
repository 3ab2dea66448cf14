//! Operations that read from a collection.

use crate::engines::CardinalitySource;
use crate::interpreter::{
    Call, Collection, CollectionKind, ElementKey, Interpreter, Mutability, Object, Projection,
    Value,
};
use crate::symbols::Type;
use crate::trace::{InstructionId, ONE, Op, Operator, TRUE, ZERO};

#[derive(Clone, Copy, PartialEq)]
pub enum Lookup {
    Length,
    IsEmpty,
    First(Mutability),
    Last(Mutability),
    /// The element at an index or a key, if there is one.
    Get(Mutability),
    /// As `Get`, for an element that exists.
    Index(Mutability),
    /// A mutable reference for each index or key in an array.
    GetDisjoint,
    /// As `Get`, on an iterator.
    Nth,
    /// One of the elements, such as the minimum.
    AnyElement,
    /// One of a map's entries, if there is one that matches.
    AnyEntry,
    Contains,
    RangeStart,
    /// The last number of a range.
    RangeEnd,
    /// The first or the last element, and the others.
    SplitOne,
    /// With no argument, the index is unknown.
    SplitAt,
    /// A pair of the chunks of a constant size, at this index, and the remaining elements.
    SplitChunks(usize),
    Unzip,
    /// The parent of a path or of a tree's node, if there is one.
    Parent,
    /// Whether there is a file at a path.
    Exists,
    /// Changes no length, order or element, and returns none of those.
    Untracked,
}

impl Interpreter<'_> {
    pub(super) fn apply_lookup(
        &mut self,
        lookup: Lookup,
        receiver: &Value,
        call: &Call,
    ) -> Option<Value> {
        let (source, argument) = (self.convert_to_collection(receiver), &call.get_argument(0));
        let is_non_empty = self.trace.create_is_positive(source.length);
        let select = |this: &mut Self, key, mutability| match mutability {
            Mutability::Mutable => this.borrow_projection(receiver, Projection::Element(key)),
            Mutability::Shared => this.read_element(&source, key),
        };
        Some(match lookup {
            Lookup::Length => Value::Scalar(source.length),
            Lookup::IsEmpty => Value::Scalar(self.trace.create_not(is_non_empty)),
            Lookup::First(mutability) => {
                Value::optional(is_non_empty, select(self, ElementKey::At(ZERO), mutability))
            }
            Lookup::Last(mutability) => {
                Value::optional(is_non_empty, select(self, ElementKey::Last, mutability))
            }
            Lookup::Get(_) | Lookup::Nth => {
                let mutability = if let Lookup::Get(mutability) = lookup {
                    mutability
                } else {
                    Mutability::Shared
                };
                let key = self.convert_to_term(argument);
                let is_present = match source.kind {
                    CollectionKind::Map => self.create_unknown_term(),
                    _ => self.trace.create_binary(Operator::Lt, key, source.length),
                };
                Value::optional(is_present, select(self, ElementKey::At(key), mutability))
            }
            Lookup::Index(mutability) => {
                let key = ElementKey::At(self.convert_to_term(argument));
                select(self, key, mutability)
            }
            Lookup::GetDisjoint => {
                let mut elements = (*self.convert_to_collection(argument)).clone();
                let known = elements.known_elements.iter_mut().map(|(_, element)| element);
                let summary = Some(&mut elements.summary_element).filter(|it| !it.is_bottom());
                for element in known.chain(summary) {
                    let key = ElementKey::At(self.convert_to_term(element));
                    *element = select(self, key, Mutability::Mutable);
                }
                elements.into()
            }
            Lookup::AnyEntry => {
                let entries = self.create_iterator(&Value::Collection(source.clone()));
                Value::optional(self.create_unknown_term(), self.read_any_element(&entries))
            }
            Lookup::RangeStart => self.read_element(&source, ElementKey::At(ZERO)),
            Lookup::RangeEnd => {
                let index = self.trace.add_constant(source.length, -1);
                self.read_element(&source, ElementKey::At(index))
            }
            Lookup::AnyElement => Value::optional(is_non_empty, self.read_any_element(&source)),
            Lookup::Contains
                if let Some(condition) = self.test_range_membership(&source, argument) =>
            {
                Value::Scalar(condition)
            }
            Lookup::Contains if !self.is_known_collection(receiver) => return None,
            Lookup::Contains | Lookup::Untracked => self.create_untracked_result(receiver, call),
            Lookup::SplitChunks(index) => {
                let rest = self.select_subsequence(&source);
                let size = self.trace.intern_instruction(Op::SmallBound);
                let chunk = Value::list(size, rest.summary_element.clone());
                let mut parts = [Value::list(rest.length, chunk.clone()), chunk];
                parts.swap(0, index);
                self.create_tuple(parts)
            }
            Lookup::Parent => {
                let has_parent = self.create_has_next(CardinalitySource::Columns, call.span);
                Value::optional(has_parent, self.create_untracked_result(receiver, call))
            }
            Lookup::Exists => {
                Value::Scalar(self.create_has_next(CardinalitySource::Listing, call.span))
            }
            Lookup::Unzip => {
                let pair = self.summarize_elements(&source);
                let parts = [0, 1].map(|index| self.read_tuple_element(&pair, index));
                self.create_tuple(parts.map(|part| Value::list(source.length, part)))
            }
            Lookup::SplitOne => {
                let element = self.read_any_element(&source);
                let length = self.trace.add_constant(source.length, -1);
                let others = Value::list(length, self.summarize_elements(&source));
                Value::optional(is_non_empty, self.create_tuple([element, others]))
            }
            Lookup::SplitAt => {
                let index = match argument {
                    Value::Bottom => self.trace.intern_instruction(Op::AtMost(source.length)),
                    _ => self.convert_to_term(argument),
                };
                let lengths =
                    [index, self.trace.create_binary(Operator::Sub, source.length, index)];
                let element = self.summarize_elements(&source);
                self.create_tuple(lengths.map(|length| Value::list(length, element.clone())))
            }
        })
    }

    /// An unknown value that depends on the operands and has no lineage.
    fn create_untracked_result(&mut self, receiver: &Value, call: &Call) -> Value {
        let mut provenance = self.join_provenance(&call.list_operands(receiver.clone()));
        provenance.cardinality = self.get_provenance(receiver).cardinality;
        provenance.depends_on_lineage = std::mem::take(&mut provenance.is_loop_carried);
        provenance.depends_on_counter = false;
        Object::new(self.create_term(provenance), Type::Unknown).into()
    }

    /// Returns `None` if `range` is not a range.
    fn test_range_membership(
        &mut self,
        range: &Collection,
        number: &Value,
    ) -> Option<InstructionId> {
        let Value::Counter { start, stride } = range.summary_element else { return None };
        let number = self.convert_to_term(number);
        if stride == ONE {
            let end = self.trace.create_binary(Operator::Add, range.length, start);
            return Some(self.test_bounds(number, start, Some(end)));
        }
        let distance = self.trace.create_binary(Operator::Sub, number, start);
        let remainder = self.trace.create_binary(Operator::Rem, distance, stride);
        Some(self.trace.create_binary(Operator::Eq, remainder, ZERO))
    }

    /// The condition `start <= number && number < end`.
    pub fn test_bounds(
        &mut self,
        number: InstructionId,
        start: InstructionId,
        end: Option<InstructionId>,
    ) -> InstructionId {
        let is_above = self.trace.create_binary(Operator::Ge, number, start);
        let is_below = end.map_or(TRUE, |end| self.trace.create_binary(Operator::Lt, number, end));
        self.trace.create_binary(Operator::And, is_above, is_below)
    }

    /// The next element of an iterator of unknown type, if it has one.
    pub fn read_next_element(&mut self, iterator: &Value) -> Value {
        let source = self.convert_to_collection(iterator);
        let (has_next, index) =
            (self.trace.intern_instruction(Op::HasNext(source.length)), self.create_unknown_term());
        let summary = self.summarize_elements(&source);
        Value::optional(has_next, self.materialize_element(&summary, index, None))
    }
}
