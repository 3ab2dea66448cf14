//! Operations that modify a collection in place.

use std::rc::Rc;

use super::Adapter;
use crate::interpreter::{
    Call, Collection, CollectionKind, ElementKey, Interpreter, Projection, Value,
};
use crate::source::Span;
use crate::trace::{Op, Operator, ZERO};

#[derive(Clone, Copy, PartialEq)]
pub enum Mutation {
    Append,
    Prepend,
    /// Adds the last argument: to a map, under the first.
    Insert,
    /// A map's entry, which is an optional reference to the element.
    Entry,
    /// Removes the element at an index or a key.
    Remove,
    /// Advances an iterator.
    Next,
    PopLast,
    /// Removes an element whose position is not tracked.
    PopAny,
    /// As `Next` and `PopLast`, if the element matches the argument.
    NextIf,
    PopLastIf,
    /// Removes any number of elements.
    RemoveSome,
    Reorder,
    Reverse,
    /// Exchanges the elements at two indices.
    Swap,
    /// Replaces every element by the argument.
    Fill,
    /// Replaces the elements by those of the argument, which has the same length.
    Overwrite,
    /// As `Overwrite`, in both directions.
    Exchange,
    /// Replaces a range by the second argument. With none, it copies the range to the end.
    Splice,
    Extend,
    Truncate,
    Resize,
    SplitOff,
    Drain,
    Clear,
}

impl Interpreter<'_> {
    pub(super) fn apply_mutation(
        &mut self,
        mutation: Mutation,
        receiver: &Value,
        call: &Call,
    ) -> Option<Value> {
        let Value::Collection(collection) = self.load(receiver) else { return None };
        let (mut collection, span) = (Rc::unwrap_or_clone(collection), call.span);
        let (old_length, is_map) = (collection.length, collection.kind == CollectionKind::Map);
        let is_non_empty = self.trace.create_is_positive(old_length);
        let result = match (mutation, &call.arguments[..]) {
            (Mutation::Insert, [key, value]) if is_map => {
                let key = ElementKey::At(self.convert_to_term(key));
                self.write_element(&mut collection, key, value.clone());
                collection.length = self.trace.add_constant(old_length, 1);
                self.create_untyped()
            }
            (Mutation::Append | Mutation::Prepend | Mutation::Insert, [.., value]) => {
                let key = self.find_added_key(mutation, call);
                self.add_element(&mut collection, key, value.clone(), span);
                Value::Bottom
            }
            (Mutation::Entry, [key]) => {
                let element = Projection::Element(ElementKey::At(self.convert_to_term(key)));
                collection.length = self.trace.add_constant(old_length, 1);
                Value::optional(
                    self.create_unknown_term(),
                    self.borrow_projection(receiver, element),
                )
            }
            (Mutation::Remove, [key]) if is_map => {
                let key = ElementKey::At(self.convert_to_term(key));
                return Some(Value::optional(
                    self.create_unknown_term(),
                    self.read_element(&collection, key),
                ));
            }
            (Mutation::Next, _)
                if let Value::Counter { start, stride } = collection.summary_element =>
            {
                let next = self.trace.create_binary(Operator::Add, start, stride);
                collection.summary_element = Value::Counter { start: next, stride };
                collection.length = self.trace.add_constant(old_length, -1);
                Value::optional(is_non_empty, Value::Scalar(start))
            }
            (
                Mutation::Next | Mutation::PopLast | Mutation::PopAny | Mutation::Remove,
                arguments,
            ) => {
                let element = self.remove_element(&mut collection, mutation);
                let element = if is_map {
                    let key = self.create_untyped();
                    self.create_tuple([key, element])
                } else {
                    element
                };
                if arguments.is_empty() { Value::optional(is_non_empty, element) } else { element }
            }
            // An iterator's `dedup` returns the result.
            (Mutation::RemoveSome, _) => {
                collection = self.select_subsequence(&collection);
                collection.clone().into()
            }
            (Mutation::Reorder, _) => {
                let summary = self.summarize_elements(&collection);
                collection = Collection::new(collection.kind, old_length, summary);
                self.create_untyped()
            }
            (Mutation::Reverse, _) if collection.kind == CollectionKind::List => {
                let reversed = self.apply_adapter(Adapter::Reverse, receiver, call);
                self.store(receiver, reversed, span);
                return Some(Value::Bottom);
            }
            (Mutation::Swap, [left, right]) => {
                let keys = [left, right].map(|index| ElementKey::At(self.convert_to_term(index)));
                let elements = keys.map(|key| self.read_element(&collection, key));
                for (key, element) in keys.into_iter().rev().zip(elements) {
                    self.write_element(&mut collection, key, element);
                }
                Value::Bottom
            }
            (Mutation::Fill, [.., value]) => {
                collection = Collection::new(collection.kind, old_length, value.clone());
                Value::Bottom
            }
            (Mutation::Overwrite | Mutation::Exchange, [other]) => {
                let elements = Rc::unwrap_or_clone(self.convert_to_collection(other));
                if mutation == Mutation::Exchange {
                    self.store(other, collection.into(), span);
                }
                collection = Collection { length: old_length, ..elements };
                Value::Bottom
            }
            (Mutation::Splice, [_, added @ ..]) => {
                let removed = Value::from(self.select_subsequence(&collection));
                let both = self.concatenate(&collection, added.first().unwrap_or(&removed));
                collection = self.select_subsequence(&both);
                removed
            }
            (Mutation::Extend, [elements]) => {
                self.extend_collection(&mut collection, elements, span);
                Value::Bottom
            }
            (Mutation::Truncate | Mutation::Resize, [length, added @ ..]) => {
                if let [value] = added {
                    self.add_element(&mut collection, None, value.clone(), span);
                }
                let length = self.convert_to_term(length);
                let is_exact = mutation == Mutation::Resize;
                collection.length =
                    if is_exact { length } else { self.trace.create_min(old_length, length) };
                Value::Bottom
            }
            (Mutation::SplitOff, [index]) => {
                collection.length = self.convert_to_term(index);
                let length = self.trace.create_binary(Operator::Sub, old_length, collection.length);
                Value::list(length, self.summarize_elements(&collection))
            }
            (Mutation::Drain, [Value::Collection(range)])
                if !matches!(self.trace[range.length].op, Op::Unbounded(_)) =>
            {
                let length = self.trace.create_min(range.length, old_length);
                let drained = Value::list(length, self.summarize_elements(&collection));
                collection.length =
                    self.trace.create_binary(Operator::Sub, old_length, range.length);
                drained
            }
            (Mutation::Drain | Mutation::Clear, _) => return Some(self.take_value(receiver, span)),
            _ => return None,
        };
        self.store(receiver, collection.into(), span);
        Some(result)
    }

    pub(super) fn insert_and_borrow(
        &mut self,
        mutation: Mutation,
        receiver: &Value,
        call: &Call,
    ) -> Option<Value> {
        self.apply_mutation(mutation, receiver, call)?;
        let key = self.find_added_key(mutation, call);
        let key = key.unwrap_or_else(|| ElementKey::At(self.create_unknown_term()));
        Some(self.borrow_projection(receiver, Projection::Element(key)))
    }

    /// Applies `removal` if the predicate or the key that `call` passes matches.
    pub(super) fn remove_if(
        &mut self,
        removal: Mutation,
        receiver: &Value,
        call: &Call,
    ) -> Option<Value> {
        let Value::Collection(collection) = self.load(receiver) else { return None };
        let predicate = call.get_argument(0);
        if predicate.is_callable() {
            let element = self.read_any_element(&collection);
            self.call_value(&predicate, vec![element], call.span);
        }
        // A failed match is treated as a removal, so that a loop on the result drains `receiver`.
        let removed =
            self.apply_mutation(removal, receiver, &Call::new("", Vec::new(), call.span))?;
        let (removed, is_match) = (self.convert_to_optional(&removed), self.create_unknown_term());
        let is_present = self.trace.create_binary(Operator::And, removed.is_present, is_match);
        Some(Value::optional(is_present, removed.payload.clone()))
    }

    /// Adds `value` at `key`, or at an unknown index. The elements after it move.
    fn add_element(
        &mut self,
        collection: &mut Collection,
        key: Option<ElementKey>,
        value: Value,
        span: Span,
    ) {
        let existing = collection.iter_elements().find(|element| !element.is_bottom()).cloned();
        let value = self.coerce_like(value, &existing.unwrap_or_default(), span);
        let index = match key {
            Some(ElementKey::At(index)) => self.trace.as_int(index),
            _ => None,
        };
        let is_displaced = |(known, _): &mut (ElementKey, Value)| match *known {
            ElementKey::At(known) => {
                index.is_some_and(|it| self.trace.as_int(known).is_none_or(|known| known >= it))
            }
            _ => key.is_some() && index != Some(0),
        };
        for (_, element) in Vec::from_iter(collection.known_elements.extract_if(.., is_displaced)) {
            collection.summary_element =
                self.join_nondeterministic(&collection.summary_element, &element);
        }
        match key {
            Some(key) => self.write_element(collection, key, value),
            None => {
                collection.summary_element =
                    self.join_nondeterministic(&collection.summary_element, &value);
            }
        }
        collection.length = self.trace.add_constant(collection.length, 1);
    }

    /// The key of the element that `call` adds, if it is known.
    fn find_added_key(&mut self, mutation: Mutation, call: &Call) -> Option<ElementKey> {
        match (mutation, &call.arguments[..]) {
            (Mutation::Append, _) => Some(ElementKey::Last),
            (Mutation::Prepend, _) => Some(ElementKey::At(ZERO)),
            (_, [index, _]) => {
                let index = self.convert_to_term(index);
                self.trace.as_int(index).map(|_| ElementKey::At(index))
            }
            _ => None,
        }
    }

    /// Known elements are appended one by one, so that the last one stays known.
    fn extend_collection(&mut self, collection: &mut Collection, elements: &Value, span: Span) {
        let added = self.convert_to_collection(elements);
        let is_exact = self.trace.as_int(added.length) == Some(added.known_elements.len() as i64);
        if collection.kind != CollectionKind::Map && added.is_fully_known() && is_exact {
            for element in added.iter_known_elements() {
                self.add_element(collection, Some(ElementKey::Last), element.clone(), span);
            }
        } else {
            *collection = self.concatenate(collection, elements);
        }
    }

    /// The positions of the remaining elements are unknown afterwards.
    fn remove_element(&mut self, collection: &mut Collection, mutation: Mutation) -> Value {
        let key = match mutation {
            Mutation::PopLast => ElementKey::Last,
            _ => ElementKey::At(self.create_unknown_term()),
        };
        let element = self.read_element(collection, key);
        collection.known_elements.retain(|(known, _)| *known != key);
        let length = self.trace.add_constant(collection.length, -1);
        *collection = Collection::new(collection.kind, length, self.summarize_elements(collection));
        element
    }
}
