//! Creates closures, and calls a value.

use std::rc::Rc;

use super::{BodyId, Call, Closure, Interpreter, Value};
use crate::source::Span;
use crate::symbols::Type;

impl Interpreter<'_> {
    pub fn create_closure(
        &mut self,
        body: BodyId,
        parameter_count: usize,
        captured_slots: impl Iterator<Item = usize>,
        span: Span,
    ) -> Value {
        let captures = captured_slots.map(|slot| (slot, self.read_local(slot))).collect();
        let (frame, location) = (self.get_frame(), self.add_location(span));
        let closure = Rc::new(Closure { body, parameter_count, frame, captures, location });
        let was_called = matches!(self.entry.closures.get(&span.start), Some(None));
        if frame.function == Some(self.policy.entry) && !was_called {
            self.entry.closures.insert(span.start, Some(closure.clone()));
        }
        Value::Closure(closure)
    }

    pub fn call_value(&mut self, callee: &Value, arguments: Vec<Value>, span: Span) -> Value {
        match self.load(callee) {
            _ if self.is_unreachable() => Value::Bottom,
            Value::Function(function) => {
                self.walker.call_reference(self, &function, arguments, span)
            }
            Value::Closure(closure)
                if !self.stack.active_closures.contains(&closure.body)
                    && !self.budget.is_exhausted(&self.trace) =>
            {
                self.call_closure(&closure, arguments, span)
            }
            Value::Choice(choice) if !self.budget.is_exhausted(&self.trace) => {
                self.budget.count_expression();
                let ([first, second], copy) = (&choice.alternatives, arguments.clone());
                self.run_branch(
                    choice.condition,
                    |this| this.call_value(first, arguments, span),
                    |this| this.call_value(second, copy, span),
                )
            }
            Value::Object(ref object) if let Some(boxed) = &object.boxed => {
                self.call_value(boxed, arguments, span)
            }
            other => {
                self.record_unknown_callee(&other, &arguments);
                let text = self.context.workspace.get_text(self.locate(span));
                let name = text.split('(').next().unwrap_or_default();
                self.call_opaque(Call::new(name, arguments, span), &Type::Unknown)
            }
        }
    }

    /// Notes a call that would add a level if one of `operands` turned out to have lineage.
    pub fn record_untyped_growth(&mut self, operands: &[Value]) {
        for operand in operands {
            if let Some(object) = self.load(operand).as_object().filter(|it| it.ty == Type::Generic)
            {
                self.result.untyped_operands.insert(object.id);
            }
        }
    }

    pub(super) fn reports_untyped_growth(&self) -> bool {
        self.context.language.get_conventions().reports_untyped_growth
    }

    pub fn record_unknown_callee(&mut self, callee: &Value, arguments: &[Value]) {
        self.result.needs_callers |= self.is_loop_body_parameter(callee, arguments);
    }

    /// Whether the entry function repeats a callback, as in `fn repeat(count, step: impl FnMut())`.
    fn is_loop_body_parameter(&self, callee: &Value, arguments: &[Value]) -> bool {
        let object = callee.as_object();
        object.is_some_and(|object| self.trace[object.id].provenance.depends_on_parameter)
            && self.is_in_loop()
            && self.stack.activations.len() == 1
            && (arguments.iter().all(|argument| matches!(argument, Value::Scalar(_)))
                || self.context.language.has_mutating_callback(self.policy.entry))
    }

    fn call_closure(&mut self, closure: &Closure, arguments: Vec<Value>, span: Span) -> Value {
        let definition = self.trace[closure.location].location;
        if closure.frame.function == Some(self.policy.entry) {
            self.entry.closures.insert(definition.span.start, None);
        }
        let (outer_call, caller_index) = (self.stack.inlined_at, self.stack.current_index);
        // A closure that is written inside the call is part of the caller's own code.
        if !self.locate(span).contains(definition) {
            self.stack.inlined_at = Some(self.add_location(span));
        }
        self.stack.active_closures.push(closure.body);
        let run = |this: &mut Self| {
            for (slot, captured) in &closure.captures {
                if this.read_local(*slot).is_bottom() {
                    this.write_local(*slot, captured.clone());
                }
            }
            this.walker.interpret_closure(this, closure.body, arguments)
        };
        let value = match self.stack.find_frame_index(closure.frame.id) {
            Some(frame_index) => {
                self.stack.current_index = frame_index;
                run(self)
            }
            None => self.with_frame(closure.frame, run),
        };
        self.stack.active_closures.pop();
        (self.stack.inlined_at, self.stack.current_index) = (outer_call, caller_index);
        value
    }

    pub(super) fn call_with_unknown_arguments(&mut self, closure: &Rc<Closure>) -> Value {
        let arguments = (0..closure.parameter_count).map(|_| self.create_untyped()).collect();
        let definition = self.trace[closure.location].location;
        let span =
            if definition.file == self.get_frame().file { definition.span } else { self.span };
        self.call_value(&Value::Closure(closure.clone()), arguments, span)
    }
}
