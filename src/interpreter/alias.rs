//! A reference to one of two variables. It has a heap slot of its own that holds no value: a read
//! joins both variables, and a write updates each under its condition.

use std::rc::Rc;

use super::join::{JoinContext, JoinKind};
use super::{AccessPath, Choice, Interpreter, Value};
use crate::source::Span;
use crate::trace::InstructionId;

/// Widening: an alias of aliases doubles the cost of an access, so a larger one becomes a copy.
const MAX_REFERENT_COUNT: usize = 128;

pub struct Alias {
    choice: Choice<AccessPath>,
    referent_count: usize,
    /// The last frame that holds one of the referents.
    pub frame_index: usize,
}

impl Alias {
    /// The two paths that `path`, which starts at this alias, may denote.
    fn project(&self, path: &AccessPath) -> [AccessPath; 2] {
        self.choice.alternatives.clone().map(|mut alternative| {
            alternative.projections.extend_from_slice(&path.projections);
            alternative
        })
    }
}

impl Interpreter<'_> {
    pub(super) fn find_alias(&self, path: &AccessPath) -> Option<Rc<Alias>> {
        path.is_in_heap().then(|| self.stack.aliases.get(&path.slot).cloned())?
    }

    /// If `path` denotes either `known` or another path, returns the other.
    pub(super) fn find_other_referent(
        &self,
        path: &AccessPath,
        known: &AccessPath,
    ) -> Option<AccessPath> {
        let [first, second] = self.find_alias(path)?.project(path);
        if first == *known { Some(second) } else { (second == *known).then_some(first) }
    }

    /// Returns `None` unless both values are references that can be written through.
    pub(super) fn create_alias(
        &mut self,
        condition: InstructionId,
        left: &Value,
        right: &Value,
    ) -> Option<Value> {
        let is_writable = |value: &Value| value.is_reference() && !value.is_shared_reference();
        if !is_writable(left) || !is_writable(right) {
            return None;
        }
        let alternatives =
            [left.get_referent()?, right.get_referent()?].map(|it| self.resolve_references(it).0);
        let [first, second] = alternatives.each_ref().map(|path| match self.find_alias(path) {
            Some(alias) => (alias.referent_count, alias.frame_index),
            None => (1, path.frame_index),
        });
        let (referent_count, frame_index) = (first.0 + second.0, first.1.max(second.1));
        if alternatives[0] == alternatives[1] {
            return Some(Value::mutable_reference(alternatives[0].clone()));
        } else if referent_count > MAX_REFERENT_COUNT {
            return None;
        }
        self.stack.last_heap_slot += 1;
        let (slot, choice) = (self.stack.last_heap_slot, Choice { condition, alternatives });
        self.stack.aliases.insert(slot, Rc::new(Alias { choice, referent_count, frame_index }));
        Some(match left {
            Value::HeapReference(_) => Value::HeapReference(slot),
            _ => Value::mutable_reference(AccessPath::in_heap(slot)),
        })
    }

    pub(super) fn read_alias(&mut self, alias: &Alias, path: &AccessPath) -> Value {
        // A referent may since have been assigned a reference to this alias.
        if self.stack.active_aliases.contains(&path.slot) {
            return self.create_untyped();
        }
        self.stack.active_aliases.push(path.slot);
        let [first, second] = alias.project(path).map(|path| self.read_path(&path));
        let value = self.select_value(alias.choice.condition, &first, &second);
        self.stack.active_aliases.pop();
        value
    }

    pub(super) fn write_alias(&mut self, alias: &Alias, path: &AccessPath, new: Value, span: Span) {
        let (condition, [first, second]) = (alias.choice.condition, alias.project(path));
        let old = self.read_path(&first);
        let updated = self.select_value(condition, &new, &old);
        self.write_path(&first, updated, span);
        let old = self.read_path(&second);
        let updated = self.select_value(condition, &old, &new);
        self.write_path(&second, updated, span);
    }

    fn select_value(&mut self, condition: InstructionId, then: &Value, otherwise: &Value) -> Value {
        self.join_values(then, otherwise, &mut JoinContext::new(JoinKind::Select(condition)))
    }
}
