//! Runs the entry function on unknown arguments.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::effects::Callees;
use super::{Closure, Context, Interpreter, LoopSpec, Mode, Mutability, Value, Variable};
use crate::source::Span;
use crate::symbols::{FunctionId, PassingMode};
use crate::trace::{LoopKind, Provenance, TRUE};

/// The progress through the entry function's own body.
pub struct EntryFunction {
    /// The offset of the current statement.
    pub statement_offset: u32,
    /// The offset of the last loop, if the interpretation may end after that loop.
    last_loop_offset: Option<u32>,
    /// The function's closures by offset. A closure is replaced by `None` once it has been called.
    pub closures: BTreeMap<u32, Option<Rc<Closure>>>,
    pub callees: Callees,
}

impl EntryFunction {
    pub fn new(context: Context, entry: FunctionId, mode: Mode) -> Self {
        let last_loop_offset = match mode {
            Mode::Screening => context.call_graph.get_last_loop_offset(entry),
            Mode::ModSummary | Mode::Full(_) => None,
        };
        let (closures, callees) = Default::default();
        Self { statement_offset: 0, last_loop_offset, closures, callees }
    }
}

impl Interpreter<'_> {
    pub(super) fn run_entry_function(&mut self) {
        let entry = self.policy.entry;
        if self.parse_body(entry).is_none() {
            return;
        }
        let arguments = self.create_entry_arguments();
        self.stack.last_heap_slot = self.state.slots.count_slots(0);
        match self.policy.mode {
            Mode::ModSummary => return self.summarize_effects(arguments),
            Mode::Full(target) if target.is_called_repeatedly && target.function == entry => {
                self.run_entry_repeatedly(&arguments);
            }
            _ => _ = self.run_function(entry, arguments),
        }
        self.call_unused_closures();
    }

    fn create_entry_arguments(&mut self) -> Vec<Value> {
        let (language, entry) = (self.context.language, self.policy.entry);
        let callback_source = language.get_callback_cardinality(entry);
        let callback_cardinality =
            callback_source.map(|source| (source, self.add_location(self.span)));
        let mut arguments = Vec::new();
        for (index, parameter) in language.list_parameters(entry, None).into_iter().enumerate() {
            let cardinality = callback_cardinality.filter(|_| index > 0);
            let provenance =
                Provenance { depends_on_parameter: true, cardinality, ..Default::default() };
            let id = self.create_term(provenance);
            self.span =
                parameter.variable.as_ref().map_or(self.span, |(_, location)| location.span);
            let value = self.create_unknown(&parameter.ty, id, None);
            let mutability = match parameter.passing_mode {
                PassingMode::Value => None,
                PassingMode::SharedReference => Some(Mutability::Shared),
                PassingMode::MutableReference => Some(Mutability::Mutable),
            };
            // A referent lives in the heap, because the next call finds it as this one leaves it.
            arguments.push(match parameter.variable.zip(mutability) {
                Some(((name, location), mutability)) => {
                    let path = self.allocate_temporary(value, Variable::Declared(name, location));
                    Value::reference(path, mutability)
                }
                None => value,
            });
        }
        arguments
    }

    /// Runs a method as the body of a loop over its calls, with one receiver and new arguments.
    fn run_entry_repeatedly(&mut self, arguments: &[Value]) {
        let entry = self.policy.entry;
        let function = self.context.language.describe_function(entry);
        let spec =
            LoopSpec::new(LoopKind::TrainingStep, function.name_location.span, function.span);
        self.run_loop(spec, &mut |this, index| {
            let mut arguments = arguments.to_vec();
            for argument in arguments.iter_mut().skip(1) {
                *argument = this.materialize_element(argument, index, None);
            }
            this.run_function(entry, arguments);
        });
    }

    /// Analyzes the loops in the entry function's closures that no interpreted code has called.
    fn call_unused_closures(&mut self) {
        self.state.guard = TRUE;
        while let Some(closure) = self.entry.closures.values_mut().find_map(Option::take) {
            let is_called = self.create_unknown_term();
            self.run_conditionally(is_called, |this| this.call_with_unknown_arguments(&closure));
        }
    }

    /// Called before each statement. Screening ends after the entry function's last loop, unless
    /// one of its closures has yet to be called.
    pub fn begin_statement(&mut self, span: Span) {
        let is_in_entry_body =
            self.stack.frames.len() == 2 && self.stack.active_closures.is_empty();
        if self.is_unreachable() || !is_in_entry_body || self.is_in_loop() {
            return;
        }
        self.entry.statement_offset = span.start;
        if self.entry.last_loop_offset.is_some_and(|offset| span.start > offset)
            && self.entry.closures.values().all(Option::is_none)
        {
            self.mark_unreachable();
        }
    }
}
