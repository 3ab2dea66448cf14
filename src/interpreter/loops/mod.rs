//! The common form of every loop, fold and recursion.
//!
//! A *discovery iteration* finds the values that the body modifies. Each gets a phi node, and a
//! *symbolic iteration* then interprets the body in terms of the phi nodes.

mod chunks;
mod clauses;
mod cursor;
mod element_use;
mod exit;
mod naming;
mod screening;
mod trip_count;
mod updates;

use super::control_flow::Edge;
use super::join::{JoinContext, JoinKind};
use super::state::{Slots, State};
use super::{AccessPath, Interpreter, JumpTargetKind, Mode, Value};
use crate::budget::SIMULATION_STEPS_PER_CALLER_STEP;
use crate::facts::{LoopCarriedValue, TripCount};
use crate::source::{Name, Span};
use crate::trace::{
    FALSE, InstructionId, LocationId, Loop, LoopId, LoopKind, Op, Phi, PhiKind, Provenance,
    TripCountBound, UnboundedCause, ZERO,
};
use crate::verdict::{self, ExitDepths, LoopVerdicts};
pub use element_use::ElementAccess;
use element_use::ElementUses;

#[derive(Clone)]
pub struct LoopSpec {
    pub kind: LoopKind,
    pub header: Span,
    pub body: Span,
    pub label: Option<Name>,
    /// The length of the collection that it iterates over, or the part of that which is consumed.
    pub element_count: Option<InstructionId>,
    pub termination: Termination,
    /// Whether it may be the `map` of an optional, or an endless iterator of which later code takes
    /// a few elements. Such a loop gets no verdict.
    pub is_speculative: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Termination {
    /// It can end after any iteration.
    AfterIteration,
    JumpOnly,
}

impl LoopSpec {
    pub fn new(kind: LoopKind, header: Span, body: Span) -> Self {
        let termination = Termination::AfterIteration;
        Self {
            kind,
            header,
            body,
            label: None,
            element_count: None,
            termination,
            is_speculative: false,
        }
    }
}

/// What is observed about a loop while its body is interpreted.
pub struct ActiveLoop {
    pub id: LoopId,
    induction_variable: InstructionId,
    element_uses: ElementUses,
    /// The conditions under which an iteration leaves the loop with an error.
    pub error_conditions: Vec<InstructionId>,
    exit_depths: ExitDepths,
    /// Whether the exit that is being computed is at the end of an iteration, and not a jump.
    is_normal_exit: bool,
    /// The variables at the start of the current iteration.
    header_slots: Slots,
    /// The paths of the cursors whose first write discards the previous chain.
    overwritten_chains: Vec<AccessPath>,
    /// The writes of the current iteration that are in a callee, or in a recursion.
    updates: Vec<(AccessPath, LocationId)>,
}

/// Interprets one iteration, given the induction variable.
type LoopBody<'b, 'a> = &'b mut dyn FnMut(&mut Interpreter<'a>, InstructionId);

/// A loop that has begun, with what its iterations must restore.
struct LoopEntry<'s> {
    id: LoopId,
    spec: &'s LoopSpec,
    /// The state before the loop.
    state: State,
    /// The numbers of exit edges and back edges that each enclosing jump target had then.
    edge_counts: Vec<(usize, usize)>,
}

impl<'a> Interpreter<'a> {
    pub fn is_in_loop(&self) -> bool {
        !self.control.loops.is_empty()
    }

    pub(super) fn get_loop_depth(&self) -> u16 {
        self.control.loops.len() as u16
    }

    pub(super) fn is_target_loop(&self, id: LoopId) -> bool {
        self.trace[id].function.is_some_and(|function| self.policy.is_target(function))
    }

    fn get_active_loop(&mut self) -> &mut ActiveLoop {
        self.control.loops.last_mut().expect("a loop is active")
    }

    /// Runs `body` for each element of `iterable`. Returns as [`Self::run_loop`] does.
    pub fn run_for_each(
        &mut self,
        iterable: &Value,
        spec: LoopSpec,
        body: &mut dyn FnMut(&mut Self, Value),
    ) -> (Value, InstructionId) {
        let collection = self.create_iterator(iterable);
        let summary = self.summarize_elements(&collection);
        let length = collection.length;
        let element_count =
            Some(spec.element_count.map_or(length, |it| self.trace.create_min(length, it)));
        self.run_loop(LoopSpec { element_count, ..spec }, &mut |this, index| {
            let element_of = this.trace[index].provenance.element_of;
            let element = this.materialize_element(&summary, index, element_of);
            this.with_borrowed_chunks(element, index, body);
        })
    }

    /// Calls `body` several times. Returns the value of the loop, and the term for its trip count.
    pub fn run_loop(&mut self, spec: LoopSpec, body: LoopBody<'_, 'a>) -> (Value, InstructionId) {
        if self.is_unreachable() {
            return (Value::Bottom, ZERO);
        }
        let mut entry = self.begin_loop(&spec);
        let id = entry.id;
        let was_discovering = std::mem::replace(&mut self.control.is_discovering, true);
        let index = self.reset_phis(id);
        let mut exits = self.run_iteration(&spec, index, body);
        self.control.is_discovering = was_discovering;
        if self.is_full_analysis() {
            entry.state = self.clear_overwritten_chains(entry.state);
        }
        let mut header_state = entry.state.clone();
        match self.policy.mode {
            Mode::Screening if !spec.is_speculative => self.detect_candidate(id, &entry.state),
            _ if self.control.is_discovering => {}
            _ if !self.is_unreachable() => {
                (header_state, exits) = self.run_symbolic_iterations(&entry, body);
                let trip_count = self.compute_trip_count(id, &spec);
                self.compute_verdicts(&entry, trip_count);
            }
            // No path reaches a second iteration, so the body is straight-line code.
            _ if spec.kind != LoopKind::Recursion => {
                self.discard_edges(&entry);
                self.state = entry.state.clone();
                exits = self.run_iteration(&spec, index, body);
            }
            _ => {}
        }
        let value = self.exit_loop(&entry, &header_state, exits);
        self.control.loops.pop();
        (value, self.trace[id].trip_count)
    }

    fn begin_loop<'s>(&mut self, spec: &'s LoopSpec) -> LoopEntry<'s> {
        let id = LoopId::new(self.trace.loops.len());
        let cause = match spec.kind {
            LoopKind::TrainingStep => UnboundedCause::ExternalCalls,
            _ => UnboundedCause::Condition,
        };
        let trip_count = spec
            .element_count
            .unwrap_or_else(|| self.trace.intern_instruction(Op::Unbounded(cause)));
        let record = Loop {
            kind: spec.kind,
            header: self.add_location(spec.header),
            body: self.locate(spec.body),
            function: self.get_frame().function.or(Some(self.policy.entry)),
            loop_depth: self.get_loop_depth() + 1,
            first_instruction: self.trace.get_next_id(),
            instructions: 0..0,
            phis: Vec::new(),
            entry_guard: self.state.guard,
            continue_guard: FALSE,
            exits: Vec::new(),
            trip_count,
            trip_count_bound: TripCountBound::Unbounded(cause),
            has_counter_check: false,
        };
        self.trace.loops.push(record);
        self.control.loops.push(ActiveLoop {
            id,
            induction_variable: ZERO,
            element_uses: ElementUses::new(self.trace[trip_count].provenance),
            error_conditions: Vec::new(),
            exit_depths: ExitDepths::default(),
            is_normal_exit: false,
            header_slots: Slots::default(),
            overwritten_chains: Vec::new(),
            updates: Vec::new(),
        });
        let targets = self.control.targets.iter();
        let edge_counts = targets.map(|it| (it.exit_edges.len(), it.back_edges.len())).collect();
        LoopEntry { id, spec, state: self.state.clone(), edge_counts }
    }

    /// Replaces the loop's phi nodes by a new induction variable, and returns that.
    fn reset_phis(&mut self, id: LoopId) -> InstructionId {
        self.trace[id].phis.clear();
        self.trace[id].first_instruction = self.trace.get_next_id();
        let index = self.insert_phi(id, ZERO, ZERO, PhiKind::Number);
        self.trace[index].provenance.element_of = Some(id);
        self.get_active_loop().induction_variable = index;
        index
    }

    /// As [`Self::reset_phis`], and also replaces each value that differs from `initial` by a phi.
    fn insert_phis(&mut self, id: LoopId, initial: &State) -> InstructionId {
        let previous_index = self.get_active_loop().induction_variable;
        let index = self.reset_phis(id);
        // The values that are being joined were computed from the previous induction variable.
        self.get_active_loop().induction_variable = previous_index;
        self.join_into_state(initial, &mut JoinContext::new(JoinKind::InsertPhis(id)));
        self.state.guard = initial.guard;
        let active = self.get_active_loop();
        active.induction_variable = index;
        active.element_uses.indices.clear();
        active.updates.clear();
        index
    }

    /// Until the phi node is closed, `next` is the value from the discovery iteration.
    pub(super) fn insert_phi(
        &mut self,
        id: LoopId,
        initial: InstructionId,
        next: InstructionId,
        kind: PhiKind,
    ) -> InstructionId {
        let is_lineage = matches!(kind, PhiKind::Lineage(_));
        let provenance = Provenance {
            is_loop_carried: is_lineage,
            depends_on_counter: !is_lineage,
            element_of: None,
            ..self.trace[initial].provenance.join(self.trace[next].provenance.without_cardinality())
        };
        let op = Op::Phi(id, self.trace[id].phis.len() as u32);
        let phi = self.trace.add_instruction(op, self.trace[id].loop_depth, provenance);
        self.trace[id].phis.push(Phi { id: phi, initial, next, kind, upper_bound: None });
        phi
    }

    /// Runs the body once and returns its exit edges. The state is then that of the back edge.
    fn run_iteration(
        &mut self,
        spec: &LoopSpec,
        index: InstructionId,
        body: LoopBody<'_, 'a>,
    ) -> Vec<Edge> {
        let (header_state, first_instruction) = (self.state.clone(), self.trace.get_next_id());
        self.get_active_loop().header_slots.clone_from(&header_state.slots);
        let (_, target) = self.collect_jumps(JumpTargetKind::Loop(spec.label.clone()), |this| {
            body(this, index);
            if spec.kind == LoopKind::Loop {
                this.rewind_cursors(&header_state, first_instruction);
            }
            Value::Bottom
        });
        self.join_paths(target.back_edges, Value::Bottom);
        target.exit_edges
    }

    /// Runs the body on phi nodes, until that finds no new modified value and no upper bound.
    /// Returns the state at the start of an iteration, and the exit edges.
    fn run_symbolic_iterations(
        &mut self,
        entry: &LoopEntry,
        body: LoopBody<'_, 'a>,
    ) -> (State, Vec<Edge>) {
        let (id, mut upper_bounds, mut phi_count) = (entry.id, Vec::new(), 0);
        loop {
            self.discard_edges(entry);
            let (sample, carried_count) = (self.state.clone(), self.result.carried_values.len());
            let index = self.insert_phis(id, &entry.state);
            let phis = &mut self.trace[id].phis;
            phis.iter_mut().for_each(|phi| phi.next = phi.id);
            if phis.len() == upper_bounds.len() {
                phis.iter_mut()
                    .zip(&upper_bounds)
                    .for_each(|(phi, &bound)| phi.upper_bound = bound);
            }
            let (header_state, first_instruction) = (self.state.clone(), self.trace.get_next_id());
            self.trace[id].phis[0].next = self.trace.add_constant(index, 1);
            let exits = self.run_iteration(entry.spec, index, body);
            let previous_count = std::mem::replace(&mut phi_count, self.trace[id].phis.len());
            let mut needs_rerun = self.close_phis(id, &header_state) && phi_count > previous_count;
            // An inner loop got its verdict before the bounds of this loop's counters were known.
            let is_unbounded =
                |inner: &LoopCarriedValue| inner.trip_count.bound.as_known().is_none();
            if upper_bounds.is_empty()
                && self.result.carried_values[carried_count..].iter().any(is_unbounded)
            {
                upper_bounds = self.compute_upper_bounds(id);
                needs_rerun |= upper_bounds.iter().any(Option::is_some);
            }
            if !needs_rerun || self.budget.is_exhausted(&self.trace) {
                self.trace[id].instructions =
                    first_instruction.index()..self.trace.get_next_id().index();
                self.trace[id].continue_guard = self.state.guard;
                return (header_state, exits);
            }
            self.trace.retract_events(first_instruction);
            self.result.carried_values.truncate(carried_count);
            self.state.guard = sample.guard;
            self.join_path(Edge { state: sample, value: Value::Bottom }, Value::Bottom);
        }
    }

    /// Sets each phi node's next value. Returns whether a value with no phi node was modified.
    fn close_phis(&mut self, id: LoopId, header_state: &State) -> bool {
        let (back_edge_state, mut context) =
            (self.state.clone(), JoinContext::new(JoinKind::ClosePhis(id)));
        if !self.is_unreachable() {
            self.join_into_state(header_state, &mut context);
        }
        self.state = back_edge_state;
        context.has_missing_phi
    }

    /// Discards the jumps from an earlier iteration to the targets that enclose the loop.
    fn discard_edges(&mut self, entry: &LoopEntry) {
        for (target, &(exit_count, back_count)) in
            self.control.targets.iter_mut().zip(&entry.edge_counts)
        {
            target.exit_edges.truncate(exit_count);
            target.back_edges.truncate(back_count);
        }
    }

    fn compute_verdicts(&mut self, entry: &LoopEntry, trip_count: TripCount) {
        let &LoopEntry { id, spec, .. } = entry;
        let is_reported = self.is_target_loop(id) && !spec.is_speculative;
        if !is_reported && self.policy.get_traced_class().is_none() {
            self.get_active_loop().exit_depths = ExitDepths::without_verdicts();
            return;
        }
        let LoopVerdicts { carried_values, exit_depths, step_count } =
            verdict::compute_verdicts(self.context.engines, &self.trace, id, trip_count);
        self.get_active_loop().exit_depths = exit_depths;
        self.result.step_count += (step_count / SIMULATION_STEPS_PER_CALLER_STEP) as usize;
        if is_reported && !carried_values.is_empty() {
            let variable = self.find_trip_count_variable(id, &entry.state.slots);
            for carried in carried_values {
                let (trip_count_variable, updates) =
                    (variable.clone(), self.list_updates(&carried));
                self.result.carried_values.push(LoopCarriedValue {
                    trip_count_variable,
                    updates,
                    ..carried
                });
            }
        }
    }
}
