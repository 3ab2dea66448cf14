//! The join of two collections.

use super::{JoinContext, JoinKind, TermKind};
use crate::interpreter::variable::PathSegment;
use crate::interpreter::{Collection, ElementKey, Interpreter, Value};

impl Interpreter<'_> {
    pub(super) fn join_collections(
        &mut self,
        left: &Collection,
        right: &Collection,
        context: &mut JoinContext,
    ) -> Value {
        let right = &self.summarize_loop_variant_keys(right, context.kind);
        let length = self.join_terms(left.length, right.length, TermKind::Length, context);
        context.path.push(PathSegment::Element);
        let summary = self.join_values(&left.summary_element, &right.summary_element, context);
        let mut joined = Collection::new(left.kind, length, summary);
        let is_exit = matches!(context.kind, JoinKind::LoopExit(_));
        for &(key, _) in left.known_elements.iter().chain(&right.known_elements) {
            let is_removed = is_exit && right.get_known_element(key).is_none();
            if joined.get_known_element(key).is_none() && !is_removed {
                let (left, right) = (self.read_element(left, key), self.read_element(right, key));
                joined.known_elements.push((key, self.join_values(&left, &right, context)));
            }
        }
        context.path.pop();
        joined.into()
    }

    /// Removes the known elements whose keys change with the iteration. A loop that visits each
    /// element once carries nothing through them, and has replaced them all when it exits.
    fn summarize_loop_variant_keys(
        &mut self,
        collection: &Collection,
        kind: JoinKind,
    ) -> Collection {
        let Some(id) = kind.get_loop() else { return collection.clone() };
        let Collection { length, kind: collection_kind, .. } = *collection;
        let mut result =
            Collection::new(collection_kind, length, collection.summary_element.clone());
        for (key, element) in &collection.known_elements {
            let is_loop_variant = match *key {
                ElementKey::At(index) => self.trace[index].loop_depth >= self.trace[id].loop_depth,
                _ => false,
            };
            if !is_loop_variant {
                result.known_elements.push((*key, element.clone()));
            } else if !self.is_visited_once(*key) {
                result.summary_element =
                    self.join_nondeterministic(&result.summary_element, element);
            } else if let JoinKind::LoopExit(_) = kind {
                return Collection::new(collection_kind, length, element.clone());
            }
        }
        result
    }
}
