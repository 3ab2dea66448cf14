//! Replaces by unknowns the state that uninterpreted code may have modified.

use std::rc::Rc;

use super::state::Slots;
use super::{Closure, Collection, Interpreter, Object, Projection, Value};
use crate::source::Span;
use crate::trace::{Op, Provenance, SkipId};

impl Interpreter<'_> {
    /// `skip` is the call that receives `argument`, unless that call has no source.
    pub(super) fn havoc_referent(&mut self, argument: &Value, skip: Option<SkipId>, span: Span) {
        if let Some(path) = argument.as_mutable_reference().filter(|_| self.is_full_analysis()) {
            let (path, old) = self.resolve_references(path.clone());
            let new = self.havoc_value(&old, skip);
            if !new.is_identical(&old) {
                self.write_path(&path, new, span);
            }
        }
    }

    /// Runs a closure that an opaque call receives, and returns its result. One with parameters may
    /// be called again for each element of something, so the numbers that it changes are unknown.
    pub(super) fn run_callback(&mut self, closure: &Rc<Closure>) -> Value {
        let initial_state = self.state.clone();
        let result = self.call_with_unknown_arguments(closure);
        if self.is_unreachable() {
            // A closure that never returns handles an error.
            self.state = initial_state;
        } else if closure.parameter_count > 0 {
            self.havoc_modified_captures(closure, &initial_state.slots, None);
        }
        result
    }

    /// A skipped call may call `closure` any number of times.
    pub(super) fn havoc_captures(&mut self, closure: &Rc<Closure>, skip: SkipId) {
        let initial_slots = self.state.slots.clone();
        let is_called = self.create_term(Provenance { skip: Some(skip), ..Provenance::default() });
        self.run_conditionally(is_called, |this| this.call_with_unknown_arguments(closure));
        self.havoc_modified_captures(closure, &initial_slots, Some(skip));
    }

    fn havoc_modified_captures(
        &mut self,
        closure: &Closure,
        initial: &Slots,
        skip: Option<SkipId>,
    ) {
        let Some(frame_index) = self.stack.find_frame_index(closure.frame.id) else { return };
        for &(slot, _) in &closure.captures {
            let value = self.state.slots.get(frame_index, slot).clone();
            if !value.is_identical(initial.get(frame_index, slot)) {
                let value = self.havoc_value(&value, skip);
                self.state.slots.set(frame_index, slot, value);
            }
        }
    }

    /// An opaque call may fill the collections in a mutable argument, such as a visitor.
    pub(super) fn havoc_collection_fields(&mut self, argument: &Value, span: Span) {
        let Some(path) = argument.as_mutable_reference().filter(|_| self.is_full_analysis()) else {
            return;
        };
        let (path, value) = self.resolve_references(path.clone());
        let Some(object) = value.as_object().filter(|it| it.get_class().is_none()) else { return };
        for (key, field) in &object.fields {
            if let Value::Collection(_) = field {
                let field = self.havoc_value(field, None);
                let path = path.clone().with_projection(Projection::Field(key.clone()));
                self.write_path(&path, field, span);
            }
        }
    }

    /// Returns `value` with unknown numbers and lengths. Its lineage is kept.
    fn havoc_value(&mut self, value: &Value, skip: Option<SkipId>) -> Value {
        let inherited = self.get_provenance(value);
        let provenance = Provenance {
            depends_on_counter: false,
            element_of: None,
            skip: skip.or(inherited.skip),
            ..inherited
        };
        let havoc_part = |this: &mut Self, part: &Value| match part {
            Value::Scalar(_) => this.havoc_value(part, skip),
            _ => part.clone(),
        };
        match value {
            Value::Scalar(_) => Value::Scalar(self.create_term(provenance)),
            Value::Optional(optional) => {
                Value::optional(self.create_term(provenance), havoc_part(self, &optional.payload))
            }
            Value::Collection(collection) => {
                let id = self.create_term(provenance);
                let element = match self.summarize_elements(collection) {
                    Value::Bottom => self.create_untyped(),
                    summary => havoc_part(self, &summary),
                };
                let length = self.trace.intern_instruction(Op::Length(id));
                Collection::new(collection.kind, length, element).into()
            }
            Value::Object(object)
                if (object.ty.is_user_defined() || (object.is_opaque() && self.is_in_loop()))
                    && !self.may_contain_lineage(value) =>
            {
                Object::new(self.create_term(provenance), object.ty.clone()).into()
            }
            _ => value.clone(),
        }
    }
}
