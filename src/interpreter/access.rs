//! Reads and writes through access paths and references.

use std::borrow::Cow;

use super::{AccessPath, Interpreter, Projection, Value};
use crate::source::Span;

/// Ends a read whose projections pass through a cycle of references.
const MAX_NESTED_READS: usize = 16;

impl Interpreter<'_> {
    pub fn read_path(&mut self, path: &AccessPath) -> Value {
        if !self.stack.is_live(path) || self.stack.read_depth > MAX_NESTED_READS {
            return self.create_untyped();
        } else if let Some(alias) = self.find_alias(path) {
            return self.read_alias(&alias, path);
        }
        // Most projections select assigned fields, which need no copy.
        let mut value = self.state.slots.get(path.frame_index, path.slot);
        let mut projections = &path.projections[..];
        while let (Value::Object(object), [Projection::Field(key), rest @ ..]) =
            (value, projections)
            && let Some(field) = object.get_field(key)
        {
            (value, projections) = (field, rest);
        }
        let mut value = value.clone();
        self.stack.read_depth += 1;
        for projection in projections {
            value = self.read_projection(&value, projection);
        }
        self.stack.read_depth -= 1;
        value
    }

    pub fn write_path(&mut self, path: &AccessPath, value: Value, span: Span) {
        if let Some(alias) = self.find_alias(path) {
            return self.write_alias(&alias, path, value, span);
        } else if !self.stack.is_live(path) {
            return;
        }
        let is_unchanged = value.is_identical(self.state.slots.get(path.frame_index, path.slot));
        if !is_unchanged && !matches!(value, Value::Scalar(_)) {
            self.record_update(path, span);
        }
        if let Some(value) = self.write_field_in_place(path, value) {
            let old = self.state.slots.get(path.frame_index, path.slot).clone();
            let new = self.replace_projection(&old, &path.projections, value, span);
            self.state.slots.set(path.frame_index, path.slot, new);
        }
    }

    /// Follows references from `path` to a path that holds a value. Returns both.
    pub fn resolve_references(&mut self, mut path: AccessPath) -> (AccessPath, Value) {
        // Brent's cycle detection: compares with the path at the last power of two.
        let (mut earlier, mut hop_count) = (None, 0_usize);
        loop {
            let value = self.read_path(&path);
            let Some(referent) = value.get_referent() else { return (path, value) };
            if earlier.as_ref() == Some(&referent) {
                return (path, self.create_untyped());
            }
            let previous = std::mem::replace(&mut path, referent);
            hop_count += 1;
            if hop_count.is_power_of_two() {
                earlier = Some(previous);
            }
        }
    }

    /// Dereferences `value` fully.
    pub fn load(&mut self, value: &Value) -> Value {
        let value = match value {
            Value::Reference { path, .. } => self.read_path(path),
            _ => value.clone(),
        };
        match value.get_referent() {
            Some(path) => self.resolve_references(path).1,
            None => value,
        }
    }

    /// As [`Self::load`], without copying a value that is not a reference.
    pub(super) fn load_borrowed<'v>(&mut self, value: &'v Value) -> Cow<'v, Value> {
        if value.is_reference() { Cow::Owned(self.load(value)) } else { Cow::Borrowed(value) }
    }

    /// Writes `value` through `target`. Returns the path written, or `None` if `target` is not a
    /// reference.
    pub fn store(&mut self, target: &Value, value: Value, span: Span) -> Option<AccessPath> {
        let (path, _) = self.resolve_references(target.get_referent()?);
        self.write_path(&path, value, span);
        Some(path)
    }

    /// Writes `value` through `target`, and returns the previous value.
    pub fn exchange(&mut self, target: &Value, value: Value, span: Span) -> Value {
        let old = self.load(target);
        let value = self.coerce_like(value, &old, span);
        self.store(target, value, span);
        old
    }

    /// Assigns to `path`, which keeps the type of its previous value.
    pub fn assign(&mut self, path: &AccessPath, value: Value, span: Span) {
        let old = self.read_path(path);
        let value = self.coerce_like(value, &old, span);
        self.write_path(path, value, span);
    }
}
