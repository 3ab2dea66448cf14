//! Objects with several names, and variables that outlive every frame.

use std::borrow::Cow;

use super::state::State;
use super::{AccessPath, FrameId, Interpreter, Projection, Value, Variable};
use crate::symbols::{FunctionId, Type};
use crate::trace::TRUE;

impl Value {
    /// Whether other code can modify it through another name, in a language of references.
    pub fn is_mutable_object(&self) -> bool {
        match self {
            Self::Collection(_) => true,
            Self::Optional(optional) => optional.payload.is_mutable_object(),
            Self::Object(object) => {
                matches!(object.ty, Type::UserDefined(..) | Type::Generic)
                    || (object.is_opaque() && object.has_children())
            }
            _ => false,
        }
    }
}

impl Interpreter<'_> {
    /// A reference to the heap object that `path` is, if it is one.
    pub fn as_heap_object(&self, path: &AccessPath) -> Option<Value> {
        let is_object = path.is_in_heap()
            && path.projections.is_empty()
            && !self.stack.statics.contains_key(&path.slot);
        is_object.then_some(Value::HeapReference(path.slot))
    }

    /// The slot that `value` refers to, if that holds a record with no lineage of its own.
    pub(super) fn find_heap_record(&self, value: &Value) -> Option<usize> {
        let Value::HeapReference(slot) = *value else { return None };
        let object = self.state.slots.get(0, slot).as_object()?;
        (object.ty.is_user_defined() && object.get_class().is_none()).then_some(slot)
    }

    /// Prepares `value` to be stored. If it refers to a mutable object in a variable or a field,
    /// that object moves to the heap, so that both names keep referring to it.
    pub fn share_object(&mut self, value: Value) -> Value {
        let Value::Reference { path, .. } = &value else { return value };
        let (path, referent) = self.resolve_references((**path).clone());
        if let Some(object) = self.as_heap_object(&path) {
            return object;
        }
        let is_element = path.projections.iter().any(|it| matches!(it, Projection::Element(_)));
        let is_plain = referent.as_object().is_some_and(|it| it.is_opaque() && !it.has_children());
        let is_optional = matches!(referent, Value::Optional(_));
        if is_element || is_plain || is_optional || !referent.is_mutable_object() {
            return referent;
        }
        let name = self.format_access_path(&path);
        let object = self.allocate_object(referent);
        self.stack
            .names
            .insert((FrameId::HEAP, self.stack.last_heap_slot), Variable::Synthesized(name.into()));
        self.write_path(&path, object.clone(), self.span);
        object
    }

    /// The variable `slot` in the latest frame of `function`, if there is one.
    pub fn find_variable_path(&self, function: FunctionId, slot: usize) -> Option<AccessPath> {
        let frame_index =
            self.stack.frames.iter().rposition(|frame| frame.function == Some(function))?;
        Some(AccessPath {
            frame_index,
            frame: self.stack.frames[frame_index].id,
            slot,
            projections: Vec::new(),
        })
    }

    /// Allocates a variable that has had the result of `create` since before the entry function.
    pub fn create_static(
        &mut self,
        variable: Variable,
        create: impl FnOnce(&mut Self) -> Value,
    ) -> AccessPath {
        let loops = std::mem::take(&mut self.control.loops);
        let guard = std::mem::replace(&mut self.state.guard, TRUE);
        let is_suspended = std::mem::take(&mut self.control.is_tracking_suspended);
        let value = create(self);
        (self.control.loops, self.state.guard, self.control.is_tracking_suspended) =
            (loops, guard, is_suspended);
        self.stack.last_heap_slot += 1;
        let slot = self.stack.last_heap_slot;
        self.stack.names.insert((FrameId::HEAP, slot), variable);
        self.stack.statics.insert(slot, value);
        AccessPath::in_heap(slot)
    }

    /// A path that has not used a static yet does not store it.
    pub fn borrow_static(&mut self, path: AccessPath) -> Value {
        if self.state.slots.get(0, path.slot).is_bottom() {
            self.state.slots.set(0, path.slot, self.stack.statics[&path.slot].clone());
        }
        Value::mutable_reference(path)
    }

    /// Gives `other` and the current state each static that only one of them has modified.
    pub(super) fn align_statics<'s>(&mut self, other: &'s State) -> Cow<'s, State> {
        let mut other = Cow::Borrowed(other);
        for (&slot, initial) in &self.stack.statics {
            let is_modified = |value: &Value| !value.is_bottom() && !value.is_identical(initial);
            match (other.slots.get(0, slot), self.state.slots.get(0, slot)) {
                (Value::Bottom, own) if is_modified(own) => {
                    other.to_mut().slots.set(0, slot, initial.clone())
                }
                (theirs, Value::Bottom) if !theirs.is_bottom() => {
                    self.state.slots.set(0, slot, initial.clone())
                }
                _ => {}
            }
        }
        other
    }
}
