//! Eager truncations: by a model, by a directive, or by a checkpoint method that has no source.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::lineage::EventCall;
use super::{Containment, Interpreter, Value};
use crate::source::{DirectiveKind, Location, Span};
use crate::trace::{EventKind, InstructionId, Op, Provenance};

/// A DSL's `checkpoint` without source may be lazy or eager. The use of its result decides.
#[derive(Default)]
pub struct AmbiguousCheckpoints {
    pub last_mark: Option<CheckpointMark>,
    /// The truncation behind each result that has no lineage, such as a collected frame.
    materializations: rustc_hash::FxHashMap<InstructionId, InstructionId>,
    /// The truncations that may still be lazy checkpoint marks.
    tentative_truncations: FxHashSet<InstructionId>,
}

pub struct CheckpointMark {
    pub call_span: Span,
    pub event: InstructionId,
    /// Spark's lazy `checkpoint` has none.
    pub has_arguments: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum DirectiveScope {
    Function,
    Call,
}

impl Interpreter<'_> {
    /// Returns `value` with its lineage truncated by the call `name`.
    pub fn truncate_value(&mut self, value: &Value, name: &str, span: Span) -> Value {
        match self.summarize_children(value) {
            Value::Optional(optional) if self.has_lineage(value, Containment::Possible) => {
                Value::optional(
                    optional.is_present,
                    self.truncate_value(&optional.payload, name, span),
                )
            }
            Value::Object(object)
                if object.has_lineage() || !self.collect_dimension_nodes(value).is_empty() =>
            {
                let mut object = Rc::unwrap_or_clone(object);
                for (_, field) in object
                    .fields
                    .iter_mut()
                    .filter(|_| matches!(object.ty, crate::symbols::Type::Modelled(_)))
                {
                    *field = self.truncate_value(field, name, span);
                }
                if let Some(node) = object.get_node_mut() {
                    *node = self.add_truncation(*node, name, span);
                }
                let provenance =
                    Provenance { is_tracked: false, ..self.trace[object.id].provenance };
                object.id = self.create_term(provenance);
                object.into()
            }
            _ => value.clone(),
        }
    }

    /// Records that the object `result`, which has no lineage, holds the data of `input`.
    pub(super) fn record_materialization(
        &mut self,
        input: &Value,
        result: InstructionId,
        call: &super::Call,
    ) {
        if let Some(node) = input.as_object().and_then(|object| object.get_own_node()) {
            let truncation = self.add_truncation(node, call.name, call.span);
            self.checkpoints.materializations.insert(result, truncation);
        }
    }

    fn add_truncation(&mut self, input: InstructionId, name: &str, span: Span) -> InstructionId {
        let (guard, location) = (self.state.guard, self.add_location(span));
        let op = Op::Truncate { input, guard, location, name: Box::new(name.into()) };
        let is_loop_carried = self.trace[input].provenance.is_loop_carried;
        self.trace.add_instruction(
            op,
            self.get_loop_depth(),
            Provenance { is_loop_carried, ..Default::default() },
        )
    }

    /// The call at `call_span` is unwrapped or awaited. If it was treated as a checkpoint mark, it
    /// returns a new value, and so it is an eager truncation.
    pub fn reinterpret_mark_as_truncation(&mut self, value: Value, call_span: Span) -> Value {
        let last_mark = self.checkpoints.last_mark.take();
        let Some(mark) = last_mark.filter(|mark| mark.call_span == call_span) else { return value };
        let truncated = self.truncate_value(&value, "checkpoint", call_span);
        if mark.has_arguments {
            self.trace.retract_events(mark.event);
        } else {
            // `checkpoint()?;` may be a lazy mark that can fail, so it does not discard a result.
            let lineage = self.collect_lineage(&truncated, Containment::Definite);
            self.checkpoints.tentative_truncations.extend(lineage.iter().map(|typed| typed.node));
        }
        truncated
    }

    /// The last checkpoint mark is known to be lazy, whatever is done with its result.
    pub fn confirm_lazy_mark(&mut self) {
        self.checkpoints.last_mark = None;
    }

    /// Records that a truncation's result is bound to `variable`, or with `None` is discarded.
    pub fn record_binding(&mut self, value: &Value, variable: Option<&str>, span: Span) {
        let value = if let Value::Optional(optional) = value { &optional.payload } else { value };
        let own_node = value.as_object().and_then(|object| object.get_own_node());
        if let Some(node) = own_node
            .or_else(|| self.checkpoints.materializations.get(&value.as_object()?.id).copied())
            && matches!(self.trace[node].op, Op::Truncate { .. } | Op::Select { .. })
            && (variable.is_some() || !self.checkpoints.tentative_truncations.contains(&node))
        {
            self.record_event(EventKind::Bind, node, EventCall::new(variable.unwrap_or("_"), span));
        }
    }

    /// Truncates `result` if the call at `span` has a `lineage: cuts` directive.
    pub fn apply_call_directive(&mut self, result: Value, span: Span) -> Value {
        self.apply_directive(result, DirectiveScope::Call, self.locate(span), span)
    }

    /// Truncates `result` if the function whose name is at `name_location` has that directive.
    pub(super) fn apply_function_directive(
        &mut self,
        result: Value,
        name_location: Location,
        call_span: Span,
    ) -> Value {
        self.apply_directive(result, DirectiveScope::Function, name_location, call_span)
    }

    fn apply_directive(
        &mut self,
        result: Value,
        scope: DirectiveScope,
        subject: Location,
        call_span: Span,
    ) -> Value {
        let language = self.context.language;
        let directive =
            self.context.workspace.get_file(subject.file).list_directives().iter().find(
                |directive| {
                    let target = Location { span: directive.target, ..subject };
                    // A directive on a function does not apply to each call in its body.
                    directive.kind == DirectiveKind::Truncates
                        && target.contains(subject)
                        && language.contains_function_definition(target)
                            == (scope == DirectiveScope::Function)
                },
            );
        let Some(directive) = directive else { return result };
        let truncated = self.truncate_value(&result, "cut", call_span);
        if !truncated.is_identical(&result) {
            self.result.used_directives.push(Location { span: directive.comment, ..subject });
        }
        truncated
    }
}
