//! Builds a trace with one loop over one variable, for unit tests.

use super::{
    Event, EventKind, Growth, InstructionId, LocationId, Loop, LoopCarriedVariable, LoopId,
    LoopKind, Op, Operator, Phi, PhiKind, Provenance, TRUE, Trace, TripCountBound, ZERO,
};
use crate::source::{FileId, Location, Span};
use crate::symbols::LineageClass;

pub const LOOP: LoopId = LoopId::new(0);
const SITE: LocationId = LocationId::new(0);

/// The body of `let mut value = source(); for index in 0..trip_count { .. }`.
pub struct LoopBuilder {
    pub trace: Trace,
    pub index: InstructionId,
    /// The variable at the start of an iteration.
    pub value: InstructionId,
    /// A loop-invariant unknown.
    pub parameter: InstructionId,
}

impl LoopBuilder {
    pub fn new(class: LineageClass, trip_count: Op) -> Self {
        let mut trace = Trace::default();
        let location = Location { file: FileId::new(0), span: Span::default() };
        trace.add_location(location, None);
        let count = trace.intern_instruction(trip_count);
        let [parameter, source] =
            [Op::Unknown, Op::Source].map(|op| trace.add_instruction(op, 0, Provenance::default()));
        let index = trace.add_instruction(
            Op::Phi(LOOP, 0),
            1,
            Provenance { depends_on_counter: true, ..Provenance::default() },
        );
        let value = trace.add_instruction(
            Op::Phi(LOOP, 1),
            1,
            Provenance { is_loop_carried: true, ..Provenance::default() },
        );
        let variable = PhiKind::Lineage(Box::new(LoopCarriedVariable {
            name: "value".into(),
            declaration: None,
            class,
            ty: Default::default(),
            owner_types: Vec::new(),
            is_in_collection: false,
            is_recursion_result: false,
            dimension: None,
            implementation: None,
        }));
        let next_index = trace.add_constant(index, 1);
        trace.loops.push(Loop {
            kind: LoopKind::Loop,
            header: SITE,
            body: location,
            function: None,
            loop_depth: 1,
            first_instruction: index,
            instructions: index.index()..index.index(),
            phis: vec![
                Phi {
                    id: index,
                    initial: ZERO,
                    next: next_index,
                    kind: PhiKind::Number,
                    upper_bound: None,
                },
                Phi { id: value, initial: source, next: value, kind: variable, upper_bound: None },
            ],
            entry_guard: TRUE,
            continue_guard: TRUE,
            exits: Vec::new(),
            trip_count: count,
            trip_count_bound: trace
                .as_int(count)
                .map_or(TripCountBound::PerItem, |it| TripCountBound::Known(it as u64)),
            has_counter_check: false,
        });
        Self { trace, index, value, parameter }
    }

    /// Adds a loop-variant instruction.
    pub fn add_instruction(&mut self, op: Op) -> InstructionId {
        self.trace.add_instruction(op, 1, Provenance::default())
    }

    pub fn add_growth(&mut self, inputs: &[InstructionId]) -> InstructionId {
        self.add_instruction(Op::Grow(Box::new(Growth {
            inputs: inputs.to_vec(),
            captured_count: 0,
            guard: TRUE,
            location: SITE,
            name: "map".into(),
            limit: None,
            is_assumed: false,
            container_count: 1,
            is_record: true,
        })))
    }

    /// Returns `if guard { input.collect() } else { input }`.
    pub fn add_truncation(&mut self, input: InstructionId, guard: InstructionId) -> InstructionId {
        let name = Box::new("collect".into());
        let truncated = self.add_instruction(Op::Truncate { input, guard, location: SITE, name });
        self.trace.create_select(guard, truncated, input)
    }

    pub fn add_event(&mut self, kind: EventKind, target: InstructionId) {
        let event =
            Event { kind, target, guard: TRUE, location: SITE, name: "call".into(), call: None };
        self.add_instruction(Op::Event(Box::new(event)));
    }

    /// Returns `index % period == 0`.
    pub fn add_periodic_condition(&mut self, period: InstructionId) -> InstructionId {
        let remainder = self.trace.create_binary(Operator::Rem, self.index, period);
        self.trace.create_binary(Operator::Eq, remainder, ZERO)
    }

    /// Ends the body with `value = next`.
    pub fn finish_loop(mut self, next: InstructionId) -> Trace {
        self.trace[LOOP].phis[1].next = next;
        self.trace[LOOP].instructions.end = self.trace.get_next_id().index();
        self.trace
    }
}
