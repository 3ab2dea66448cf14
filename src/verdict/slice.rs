//! The backward slice of a cycle: the instructions of its loop that a simulation executes.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::iter::Peekable;

use rustc_hash::FxHashSet;

use super::assignments::{Prerequisites, find_prerequisites};
use super::conditions::{
    ControllingConditions, find_atoms, find_controlling_conditions, is_reset_unless_empty,
    list_atoms,
};
use super::cycle::{CycleInputs, DependenceCycle};
use super::early_exit::{EarlyExit, classify_exits};
use super::period::{MAX_CONSTANT, Periods};
use super::schedule::ConditionAssignment;
use crate::budget::SimulationBudget;
use crate::trace::{
    Event, EventKind, ExitEdge, InstructionId, Literal, LoopId, Op, Operator, Phi, Trace,
    visit_reachable,
};

pub struct Slice<'t> {
    pub trace: &'t Trace,
    pub cycle: &'t DependenceCycle<'t>,
    pub budget: &'t SimulationBudget,
    pub inputs: CycleInputs,
    pub instructions: BTreeSet<InstructionId>,
    /// The same instructions, nested by loop.
    pub body: Body<'t>,
    /// The branch outcomes that the loop and its inner loops require in order to continue.
    pub forced: ConditionAssignment,
    /// The other required outcomes, which compare a counter with a constant that a simulation can reach.
    pub exit_tests: ConditionAssignment,
    pub conditions: ControllingConditions,
    prerequisites: OnceCell<Prerequisites>,
    /// Empty unless `has_marks` is set.
    pub marks_and_actions: Vec<&'t Event>,
    /// Whether a checkpoint mark or an `unpersist` makes the state of each node relevant.
    pub has_marks: bool,
    /// Whether there is a truncation, a mark, or a reset under a counter or for non-empty data.
    pub may_truncate: bool,
    /// The instructions that the trip count is computed from.
    pub trip_count_operands: FxHashSet<InstructionId>,
    /// The value that is simulated for a run-time period, and other values that may be worse.
    pub runtime_period: i64,
    pub aligned_periods: Vec<i64>,
    /// The divisor of large constants, which keeps a simulation short.
    pub scale: i64,
    /// The window of `body`, plus the iterations that lineage takes to go around the cycle.
    pub window: u64,
}

pub struct Body<'t> {
    pub loop_id: LoopId,
    pub phis: Vec<&'t Phi>,
    pub statements: Vec<Statement<'t>>,
    /// Empty for the cycle's own loop.
    pub early_exits: Vec<EarlyExit>,
    /// The index of the exit edge that an inner loop takes otherwise.
    pub normal_exit: Option<usize>,
    /// The number of iterations in which this loop's counters complete their periods.
    pub window: u64,
}

pub enum Statement<'t> {
    Instruction(InstructionId),
    Loop(Body<'t>),
}

impl<'t> Slice<'t> {
    /// `assumptions` hold in every iteration.
    pub fn new(
        cycle: &'t DependenceCycle<'t>,
        budget: &'t SimulationBudget,
        runtime_period: i64,
        assumptions: &[Literal],
    ) -> Self {
        let (trace, record) = (cycle.trace, cycle.get_loop());
        let events = find_relevant_events(cycle);
        let has_marks = events.iter().any(|(_, event)| changes_node_state(event));
        let (mut forced, exit_tests) = split_back_edge_guard(cycle);
        forced.extend(assumptions.iter().copied());

        let mut roots: Vec<InstructionId> =
            cycle.phis.iter().map(|phi| phi.id).chain(exit_tests.keys().copied()).collect();
        let is_root = |event: &Event| has_marks || cycle.contains(event.target);
        roots.extend(events.iter().filter(|(_, event)| is_root(event)).map(|(id, _)| id));
        // A truncation whose result is unused is needed for `TruncationMode::Immediate`.
        let truncates_cycle = |&id: &InstructionId| matches!(trace[id].op, Op::Truncate { input, .. } if cycle.contains(input));
        roots.extend(record.instructions.clone().map(InstructionId::new).filter(truncates_cycle));
        let mut instructions = find_dependencies(cycle, &roots);

        // A path that skips a truncation may also exit the loop.
        let is_within_slice = |&condition: &InstructionId| {
            let atoms = list_atoms(cycle, condition);
            atoms.len() > 1
                && atoms
                    .iter()
                    .all(|id| instructions.contains(id) || *id < record.first_instruction)
        };
        let mut exit_conditions: Vec<_> = forced.keys().copied().filter(is_within_slice).collect();
        exit_conditions.sort_unstable();
        instructions.extend(find_dependencies(cycle, &exit_conditions));
        let exit_conditions = find_atoms(cycle, &exit_conditions, &ConditionAssignment::default());

        let phis = || instructions.iter().filter_map(|&id| trace.get_phi(id));
        let mut inner_loops: Vec<_> =
            phis().map(|(id, _)| id).filter(|&id| id != cycle.loop_id).collect();
        inner_loops.sort_by_key(|&id| (trace[id].instructions.start, id));
        inner_loops.dedup();
        forced.extend(inner_loops.iter().flat_map(|&id| trace.list_back_edge_conditions(id)));

        let truncates = |&id: &InstructionId| {
            matches!(trace[id].op, Op::Truncate { .. })
                || is_periodic_reset(cycle, id)
                || is_reset_unless_empty(cycle, id)
        };
        let may_truncate = has_marks || instructions.iter().any(truncates);
        // How the periods of such counters align matters only for a truncation.
        let is_reset_counter = |phi: &&Phi| {
            may_truncate
                && trace[phi.id].provenance.depends_on_counter
                && matches!(trace[phi.next].op, Op::Select { .. })
        };
        let reset_counters =
            phis().map(|(_, phi)| phi).filter(is_reset_counter).map(|phi| phi.id).collect();
        let periods = Periods::new(trace, &instructions, &forced, reset_counters, runtime_period);
        let mut inner_loops = inner_loops.into_iter().peekable();
        let body = Body::new(trace, cycle.loop_id, &instructions, &periods, &mut inner_loops);
        let mut slice = Self {
            trace,
            cycle,
            budget,
            inputs: cycle.find_inputs(),
            instructions,
            forced,
            exit_tests,
            conditions: ControllingConditions::default(),
            prerequisites: OnceCell::new(),
            marks_and_actions: (events.into_iter().map(|(_, event)| event))
                .filter(|event| has_marks && (event.kind.is_mark() || event.kind.is_action()))
                .collect(),
            has_marks,
            may_truncate,
            trip_count_operands: visit_reachable([record.trip_count], |id, pending| {
                match trace[id].op {
                    Op::Binary(Operator::Div, dividend, _) => pending.push(dividend),
                    // The length of a work list.
                    _ if let Some((_, phi)) = trace.get_phi(id) => pending.push(phi.initial),
                    ref op => op.for_each_operand(|operand| pending.push(operand)),
                }
            }),
            runtime_period,
            aligned_periods: periods.list_aligned_periods(body.count_lineage_phis()),
            scale: periods.scale,
            window: body.window + cycle.phis.len() as u64,
            body,
        };
        slice.conditions = find_controlling_conditions(&slice, exit_conditions);
        slice
    }

    /// Returns the literals without which a controlling `condition` has no effect.
    pub fn get_prerequisites(&self, condition: InstructionId) -> &[Literal] {
        let prerequisites = self.prerequisites.get_or_init(|| find_prerequisites(self));
        prerequisites.get(&condition).map_or(&[], Vec::as_slice)
    }
}

fn changes_node_state(event: &Event) -> bool {
    event.kind.is_mark() || event.kind == EventKind::Unpersist
}

/// Returns the loop's simulated events. With marks, only those on lineage connected to `cycle`.
fn find_relevant_events<'t>(cycle: &DependenceCycle<'t>) -> Vec<(InstructionId, &'t Event)> {
    let is_simulated = |(_, event): &(InstructionId, &Event)| {
        changes_node_state(event)
            || event.kind.is_action()
            || matches!(event.kind, EventKind::Persist | EventKind::NonTruncatingCall)
    };
    let events = cycle.trace.iter_events(cycle.get_loop().instructions.clone());
    let mut events: Vec<_> = events.filter(is_simulated).collect();
    // `queue.pop_front().unpersist()` may apply to any element, so it is ignored.
    events.retain(|(_, event)| {
        event.kind != EventKind::Unpersist
            || !matches!(cycle.trace[event.target].op, Op::Element(_))
    });
    if events.iter().any(|(_, event)| changes_node_state(event)) {
        let connected = cycle.find_connected(events.iter().map(|(_, event)| event.target));
        events.retain(|(_, event)| connected.contains(&event.target));
    }
    events
}

/// Returns [`Slice::forced`] for the cycle's own loop, and [`Slice::exit_tests`].
fn split_back_edge_guard(cycle: &DependenceCycle) -> (ConditionAssignment, ConditionAssignment) {
    let (trace, is_known) = (cycle.trace, cycle.get_loop().trip_count_bound.as_known().is_some());
    trace.list_back_edge_conditions(cycle.loop_id).into_iter().partition(|&(condition, _)| {
        is_known || !list_atoms(cycle, condition).iter().any(|&atom| is_counter_limit(trace, atom))
    })
}

/// Whether `condition` compares a counter with a small constant, as in `while retries < 5`.
fn is_counter_limit(trace: &Trace, condition: InstructionId) -> bool {
    let Op::Binary(Operator::Lt | Operator::Eq, left, right) = trace[condition].op else {
        return false;
    };
    [(left, right), (right, left)].into_iter().any(|(counter, limit)| {
        let counter = &trace[trace.split_offset(counter).0];
        counter.provenance.depends_on_counter
            && matches!(counter.op, Op::Phi(..) | Op::Select { .. } | Op::LoopExit { .. })
            && trace.as_int(limit).is_some_and(|limit| limit <= MAX_CONSTANT)
    })
}

/// Whether `id` resets the value under a counter, as in `if i % 10 == 0 { plan = scan() }`.
fn is_periodic_reset(cycle: &DependenceCycle, id: InstructionId) -> bool {
    let trace = cycle.trace;
    let Op::Select { condition, .. } = trace[id].op else { return false };
    let is_numeric = |atom: InstructionId| match trace[atom].op {
        Op::Binary(_, left, right) => trace.as_text(left).or(trace.as_text(right)).is_none(),
        _ => false,
    };
    cycle.is_reset(id)
        && trace.split_both_outcomes(condition).any(|it| is_numeric(it) && reads_counter(cycle, it))
}

/// Whether `term` is computed from a counter whose value the simulation knows. A number that is
/// only stored beside a counter, as in `costs[i] < limit`, is data.
fn reads_counter(cycle: &DependenceCycle, term: InstructionId) -> bool {
    let mut has_counter = false;
    visit_reachable([term], |id, pending| match &cycle.trace[id].op {
        _ if !cycle.trace[id].provenance.depends_on_counter => {}
        _ if !cycle.is_variant(id) => has_counter = true,
        Op::Phi(..) | Op::DepthOf(_) => has_counter = true,
        Op::AtMost(_) | Op::Length(_) | Op::Variant(_) => {}
        op => op.for_each_operand(|operand| pending.push(operand)),
    });
    has_counter
}

/// Returns the loop-variant instructions among `roots` and their dependencies.
fn find_dependencies(cycle: &DependenceCycle, roots: &[InstructionId]) -> BTreeSet<InstructionId> {
    let reached =
        visit_reachable(roots.iter().copied(), |id, pending| match cycle.trace.get_phi(id) {
            _ if !cycle.is_variant(id) => {}
            Some((loop_id, phi)) if loop_id == cycle.loop_id => pending.push(phi.next),
            Some((_, phi)) => pending.extend([phi.next, phi.initial]),
            None => cycle.trace[id].op.for_each_operand(|operand| pending.push(operand)),
        });
    reached.into_iter().filter(|&id| cycle.is_variant(id)).collect()
}

impl<'t> Body<'t> {
    /// `inner_loops` yields the remaining loops of the slice, in the order of their bodies.
    fn new(
        trace: &'t Trace,
        loop_id: LoopId,
        instructions: &BTreeSet<InstructionId>,
        periods: &Periods,
        inner_loops: &mut Peekable<impl Iterator<Item = LoopId>>,
    ) -> Self {
        let (range, mut statements) = (&trace[loop_id].instructions, Vec::new());
        let (mut start, mut previous_exits): (_, &[ExitEdge]) = (range.start, &[]);
        loop {
            let next = inner_loops.next_if(|&next| trace[next].instructions.start < range.end);
            let end = next.map_or(range.end, |next| trace[next].instructions.start).max(start);
            for &id in instructions.range(InstructionId::new(start)..InstructionId::new(end)) {
                // The simulation of a loop sets its phi nodes and its exit conditions.
                if trace.get_phi(id).is_none()
                    && previous_exits.iter().all(|it| it.is_taken != Some(id))
                {
                    statements.push(Statement::Instruction(id));
                }
            }
            let Some(next) = next else { break };
            let (early_exits, normal_exit) = classify_exits(trace, next);
            let body = Self::new(trace, next, instructions, periods, inner_loops);
            statements.push(Statement::Loop(Self { early_exits, normal_exit, ..body }));
            (start, previous_exits) = (trace[next].instructions.end.max(start), &trace[next].exits);
        }
        Self {
            loop_id,
            phis: trace[loop_id].phis.iter().filter(|it| instructions.contains(&it.id)).collect(),
            statements,
            early_exits: Vec::new(),
            normal_exit: None,
            window: periods.compute_window(trace, loop_id),
        }
    }

    pub fn count_lineage_phis(&self) -> usize {
        self.phis.iter().filter(|phi| phi.get_variable().is_some()).count()
    }

    /// Returns the instructions outside the inner loops.
    pub fn list_instructions(&self) -> impl Iterator<Item = InstructionId> {
        self.statements.iter().filter_map(|statement| match statement {
            Statement::Instruction(id) => Some(*id),
            Statement::Loop(_) => None,
        })
    }

    pub fn list_inner_loops(&self) -> impl Iterator<Item = &Self> {
        self.statements.iter().filter_map(|statement| match statement {
            Statement::Instruction(_) => None,
            Statement::Loop(body) => Some(body),
        })
    }

    pub fn has_early_exit(&self) -> bool {
        !self.early_exits.is_empty() || self.list_inner_loops().any(Self::has_early_exit)
    }
}
