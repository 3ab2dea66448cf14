//! Calls through an interface, whose implementation is not known.

use super::join::{JoinContext, JoinKind};
use super::policy::Decision;
use super::{Interpreter, Projection, Value};
use crate::source::Span;
use crate::symbols::{FieldKey, FunctionId, Type};
use crate::trace::{InstructionId, Op, Provenance, SkipCause};

impl Interpreter<'_> {
    /// A dynamically dispatched call. It adds depth only if every implementation does.
    pub fn call_any_implementation(
        &mut self,
        implementations: &[FunctionId],
        arguments: Vec<Value>,
        span: Span,
    ) -> Value {
        // The enclosing dispatch covers the other implementations, and each would dispatch again.
        let enclosing =
            implementations.iter().find(|id| self.stack.dispatched_functions.contains(id));
        if let (&[only], _) | (_, Some(&only)) = (implementations, enclosing) {
            return self.call_function(only, arguments, span);
        }
        // The implementations share a signature, so one represents all that are skipped.
        let (mut candidates, mut has_skip) = (implementations.to_vec(), false);
        candidates.retain(|&id| {
            let arguments = self.adjust_arguments(id, arguments.clone());
            self.is_active(id)
                || self.policy.decide(self, id, &arguments, span)
                    != Decision::Skip(SkipCause::Policy)
                || !std::mem::replace(&mut has_skip, true)
        });
        let (initial_state, mut joined) = (self.state.clone(), None);
        for id in candidates {
            self.state = initial_state.clone();
            self.stack.dispatched_functions.push(id);
            let mut value = self.call_function(id, arguments.clone(), span);
            self.stack.dispatched_functions.pop();
            if let Some((earlier_state, earlier_value)) = &joined {
                // The choice of implementation is loop-invariant.
                let is_earlier = self.trace.add_instruction(Op::Unknown, 0, Provenance::default());
                let mut context = JoinContext::new(JoinKind::MinDepth(is_earlier));
                value = self.join_values(earlier_value, &value, &mut context);
                self.join_into_state(earlier_state, &mut context);
            }
            self.state.guard = initial_state.guard;
            joined = Some((self.state.clone(), value));
        }
        joined.map(|(_, value)| value).unwrap_or_default()
    }

    /// Makes a `receiver` of an abstract type refer to the state of the type that declares `method`.
    /// Each implementation has its own state, as each variant of a sum type does.
    pub(super) fn downcast_receiver(&mut self, method: FunctionId, receiver: &mut Value) {
        let language = self.context.language;
        let Value::Reference { path, mutability } = receiver.clone() else { return };
        let Value::Object(object) = self.load(receiver) else { return };
        if object.get_class().is_none()
            && object.ty.as_user_defined().is_some_and(|id| language.is_abstract(id))
            && let Some(owner) = language.get_owner_type(method)
            && !language.is_abstract(owner)
            && language.may_contain_lineage(&Type::user_defined(owner))
            && (receiver.is_mutable_reference()
                || language.may_write_through_shared_reference(method))
        {
            self.result.dispatches_on_parameter |=
                self.trace[object.id].provenance.depends_on_parameter;
            let (path, _) = self.resolve_references((*path).clone());
            let state = path.with_projection(Projection::Field(FieldKey::downcast(owner)));
            *receiver = Value::reference(state, mutability);
        }
    }

    /// Notes that a subclass overrides the method that a loop calls on the object `receiver`.
    pub fn record_override(&mut self, receiver: InstructionId) {
        self.result.dispatches_on_parameter |=
            self.is_in_loop() && self.trace[receiver].provenance.depends_on_parameter;
    }

    /// Notes that a call in a loop depends on a type argument, which only the callers know.
    pub fn require_type_arguments(&mut self) {
        self.result.needs_callers |= self.is_in_loop();
    }
}
