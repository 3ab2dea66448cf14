//! A breadth-first search over all branch outcomes. A state forks at each data condition, and
//! wherever an inner loop may exit. States that differ only in their depths merge into the deepest.
//! A state that is no deeper than an earlier one is dropped, so the search reaches a fixed point.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::counter_range::CounterRange;
use super::{SimulatedValue, Simulation, TruncationMode};
use crate::budget::Budgeted;
use crate::trace::{InstructionId, LoopId, Op};
use crate::verdict::abstract_graph::{AbstractGraph, GraphKey, PLACEHOLDER};
use crate::verdict::fixed_branches::WINDOW_COUNT;
use crate::verdict::schedule::{BranchSchedule, ConditionAssignment, InnerLoopRun};
use crate::verdict::slice::{Body, Slice, Statement};

/// The cost of merging a state, and of copying one.
const STEPS_PER_MERGE: u64 = 40;
const COPIED_NODES_PER_STEP: usize = 4;
/// The memory of a visited state and of a decision, relative to that of a lineage node.
const NODES_PER_VISITED_STATE: usize = 4;
const DECISIONS_PER_NODE: usize = 4;

#[derive(Default)]
pub struct SearchResult {
    /// A schedule under which the depth diverges.
    pub diverging: Option<BranchSchedule>,
    /// An upper bound on the depth over all schedules.
    pub upper_bound: Option<i64>,
}

/// Tries both outcomes of `data_conditions` in every iteration, with the other conditions as in
/// `fixed`. The upper bound is for `trip_count` iterations, or for any number if that is `None`.
pub fn search_paths(
    slice: &Slice,
    fixed: &ConditionAssignment,
    data_conditions: &[InstructionId],
    trip_count: Option<u64>,
) -> Budgeted<SearchResult> {
    let outcomes = data_conditions.iter().map(|&condition| (condition, Vec::new())).collect();
    let schedule = BranchSchedule { fixed: fixed.clone(), outcomes, ..Default::default() };
    let Some(mut search) = PathSearch::new(slice, &schedule) else { return Ok(Default::default()) };
    let mut windows: [WindowMaxima; WINDOW_COUNT] = Default::default();
    for (index, window) in windows.iter_mut().enumerate() {
        for _ in 0..slice.window {
            search.run_iteration()?;
            search.states.iter().for_each(|state| window.include_state(&state.simulation));
        }
        if index == 0 {
            search.states.iter_mut().for_each(|state| state.simulation.set_reference_nodes());
        }
    }
    let [_, first, second, third] = &windows;
    let diverges = first.relative_depth < second.relative_depth
        && second.relative_depth < third.relative_depth;
    let diverging = search.states.first().filter(|_| diverges).map(|it| search.build_schedule(it));
    let is_stable = !diverges
        && third.input_depths.iter().zip(&second.input_depths).all(|(new, old)| new <= old);
    let is_covered = trip_count.is_some_and(|count| count < search.peak_depths.len() as u64);
    let upper_bound =
        match (is_stable || search.states.is_empty()) && search.is_exact && !is_covered {
            true => Some(search.peak_depth),
            false => trip_count.and_then(|count| search.find_peak_depth(count)),
        };
    Ok(SearchResult { diverging, upper_bound })
}

/// The greatest depths over all states, at the end of the iterations of one window.
#[derive(Default)]
struct WindowMaxima {
    relative_depth: Option<i64>,
    input_depths: Vec<i64>,
}

impl WindowMaxima {
    fn include_state(&mut self, simulation: &Simulation) {
        self.relative_depth = self.relative_depth.max(simulation.get_relative_depth());
        self.input_depths.resize(simulation.slice.inputs.phis.len(), 0);
        for (maximum, depth) in self.input_depths.iter_mut().zip(simulation.list_input_depths()) {
            *maximum = depth.max(*maximum);
        }
    }
}

#[derive(Clone)]
struct PathState<'t> {
    simulation: Simulation<'t>,
    /// An index into `PathSearch::decisions`.
    last_decision: Option<usize>,
}

type States<'t> = Vec<PathState<'t>>;

#[derive(Clone, Copy)]
enum Decision {
    Outcome(bool),
    InnerLoop(InnerLoopRun),
}

/// A state without its depths: its numbers, its lineage values, and whether the loop has exited.
type StateKey = (Vec<(InstructionId, SimulatedValue)>, Vec<InstructionId>, GraphKey, bool);
/// The greatest depths with which each state has reached one point of a loop.
type VisitedStates = FxHashMap<StateKey, AbstractGraph>;

struct PathSearch<'t> {
    slice: &'t Slice<'t>,
    schedule: &'t BranchSchedule,
    /// The deepest first.
    states: States<'t>,
    /// Each with its condition or induction variable, and the index of its predecessor.
    decisions: Vec<(InstructionId, Decision, Option<usize>)>,
    /// For each instruction, the index of the last instruction that reads it.
    last_uses: FxHashMap<InstructionId, usize>,
    /// The inner loops that are running, outermost first.
    running_loops: Vec<LoopId>,
    counter_range: Option<CounterRange>,
    /// The states at the end of earlier iterations.
    visited: VisitedStates,
    /// The peak depth after each iteration, for as long as it is exact.
    peak_depths: Vec<i64>,
    peak_depth: i64,
    /// Whether no depth is approximate.
    is_exact: bool,
    /// Whether a condition reads a depth, so that a shallower state may take other branches.
    reads_depth: bool,
}

impl<'t> PathSearch<'t> {
    /// Returns `None` if an abstract graph cannot represent the slice's lineage.
    fn new(slice: &'t Slice<'t>, schedule: &'t BranchSchedule) -> Option<Self> {
        let mut simulation = Simulation::new(slice, TruncationMode::Actual, schedule);
        // An action before the loop may have visited the initial values.
        for node in &mut simulation.graph.nodes {
            node.state.first_action = Some(PLACEHOLDER);
        }
        let mut search = Self {
            slice,
            schedule,
            decisions: Vec::new(),
            last_uses: FxHashMap::default(),
            peak_depths: vec![simulation.get_depth()],
            peak_depth: simulation.get_depth(),
            counter_range: CounterRange::new(&mut simulation),
            running_loops: Vec::new(),
            visited: VisitedStates::default(),
            is_exact: true,
            reads_depth: (slice.instructions.iter())
                .any(|&id| matches!(slice.trace[id].op, Op::DepthOf(_))),
            states: vec![PathState { simulation, last_decision: None }],
        };
        search.record_uses(&slice.body);
        let is_supported = |id: &InstructionId| match &slice.trace[*id].op {
            Op::MinDepth(..) => false,
            Op::Grow(growth) => growth.captured_count == 0,
            _ => true,
        };
        (!slice.has_marks || search.last_uses.keys().all(is_supported)).then_some(search)
    }

    fn record_uses(&mut self, body: &Body) {
        let trace = self.slice.trace;
        body.list_inner_loops().for_each(|inner| self.record_uses(inner));
        let mut record_use = |id: InstructionId, index: usize| {
            let last_use = self.last_uses.entry(id).or_default();
            *last_use = index.max(*last_use);
        };
        let last_index = trace[body.loop_id].instructions.end - 1;
        for phi in &body.phis {
            record_use(phi.initial, trace[body.loop_id].instructions.start - 1);
            record_use(phi.next, last_index);
        }
        let exit_conditions = body.early_exits.iter().flat_map(|exit| exit.conditions.keys());
        exit_conditions.for_each(|&condition| record_use(condition, last_index));
        for id in body.list_instructions() {
            trace[id].op.for_each_operand(|operand| record_use(operand, id.index()));
        }
    }

    /// Whether `id` may be read from instruction `index` on, or in a later iteration of a running
    /// inner loop that does not redefine it.
    fn is_live(&self, id: InstructionId, index: usize) -> bool {
        let trace = self.slice.trace;
        let own_loop = trace.get_phi(id).map(|(loop_id, _)| loop_id);
        let other_loops = self.running_loops.iter().filter(|&&loop_id| Some(loop_id) != own_loop);
        let mut starts = other_loops.map(|&loop_id| trace[loop_id].instructions.start);
        let next_use = starts.find(|&start| id.index() < start).unwrap_or(index);
        id.index() < index && self.last_uses.get(&id).is_some_and(|&last_use| last_use >= next_use)
    }

    fn run_iteration(&mut self) -> Budgeted<()> {
        let (body, mut states) = (&self.slice.body, std::mem::take(&mut self.states));
        if !states.is_empty() {
            states.iter_mut().for_each(|state| state.simulation.begin_iteration());
            states = self.run_body(body, states)?;
            states.iter_mut().for_each(|state| state.simulation.end_iteration());
            self.record_peaks(&states);
            states.retain(|state| !state.simulation.observations.has_exited);
            let is_phi = |_: &Self, id| body.phis.iter().any(|phi| phi.id == id);
            let mut visited = std::mem::take(&mut self.visited);
            self.states = self.merge_states(states, is_phi, Some(&mut visited))?;
            self.visited = visited;
        }
        self.peak_depths.extend(self.is_exact.then_some(self.peak_depth));
        Ok(())
    }

    fn record_peaks(&mut self, states: &[PathState]) {
        for PathState { simulation, .. } in states {
            self.peak_depth = self.peak_depth.max(simulation.observations.peak_depth);
            self.is_exact &= !simulation.observations.is_approximate();
        }
    }

    fn check_memory(&self, states: &[PathState]) -> Budgeted<()> {
        // Each state also has its own table of values, whose entries count as nodes.
        let get_size =
            |it: &PathState| it.simulation.count_nodes() + it.simulation.values.capacity() / 2;
        let node_count: usize = states.iter().map(get_size).sum();
        let history_size = self.visited.len() * NODES_PER_VISITED_STATE
            + self.decisions.len() / DECISIONS_PER_NODE;
        self.slice.budget.check_node_count(node_count + history_size)
    }

    fn run_body(&mut self, body: &'t Body, mut states: States<'t>) -> Budgeted<States<'t>> {
        states.iter_mut().for_each(|it| it.simulation.iteration_steps += body.statements.len());
        let mut merged_count = states.len();
        for statement in &body.statements {
            match *statement {
                Statement::Instruction(id) => {
                    if self.schedule.outcomes.contains_key(&id) && states.len() > 4 * merged_count {
                        let is_live = |search: &Self, value| search.is_live(value, id.index());
                        states = self.merge_states(states, is_live, None)?;
                        merged_count = states.len();
                    }
                    states.iter_mut().try_for_each(|it| it.simulation.execute_instruction(id))?;
                    if self.schedule.outcomes.contains_key(&id) {
                        states = self.fork_states(states, id);
                    }
                }
                Statement::Loop(ref inner) => states = self.run_inner_loop(inner, states)?,
            }
            self.check_memory(&states)?;
        }
        Ok(states)
    }

    /// Replaces each state in which `condition` is undecided by one for each outcome, or by one
    /// state if the outcome has no effect.
    fn fork_states(&mut self, states: States<'t>, condition: InstructionId) -> States<'t> {
        let (slice, mut forked) = (self.slice, Vec::new());
        for mut state in states {
            if state.simulation.is_decided(condition) {
                forked.push(state);
                continue;
            }
            // A later instruction still has its value from the previous iteration.
            let is_unused = slice.get_prerequisites(condition).iter().any(|&(id, outcome)| {
                id < condition && state.simulation.evaluate_condition(id) == Some(!outcome)
            });
            let copy = (!is_unused).then(|| (copy_state(&state), true));
            for (mut state, outcome) in copy.into_iter().chain([(state, false)]) {
                state.simulation.values.insert(condition, Some(outcome).into());
                self.record_decision(&mut state, condition, Decision::Outcome(outcome));
                forked.push(state);
            }
        }
        forked
    }

    /// Returns the states after an inner loop, for each trip count and each exit.
    fn run_inner_loop(&mut self, body: &'t Body, mut states: States<'t>) -> Budgeted<States<'t>> {
        let record = &self.slice.trace[body.loop_id];
        let Some(PathState { simulation, .. }) = states.first() else { return Ok(states) };
        let outer_state = (simulation.weight_multiplier, simulation.active_exit);
        let trip_counts = states.iter_mut().map(|state| state.simulation.enter_inner_loop(body));
        let max_iterations = trip_counts.max().unwrap_or(1);
        let is_live = |search: &Self, id| {
            search.is_live(id, record.instructions.end) || body.phis.iter().any(|phi| phi.id == id)
        };
        let exit_loop = |search: &mut Self, mut state: PathState<'t>, run: InnerLoopRun| {
            (state.simulation.weight_multiplier, state.simulation.active_exit) = outer_state;
            state.simulation.set_taken_exit(body, run.early_exit);
            search.record_decision(&mut state, record.phis[0].id, Decision::InnerLoop(run));
            state
        };
        let has_any_trip_count = record.trip_count_bound.as_known().is_none()
            && (body.normal_exit.is_some() || body.early_exits.is_empty());
        let (mut exited, mut visited) = (Vec::new(), VisitedStates::default());
        self.running_loops.push(body.loop_id);
        for iteration in 0..max_iterations {
            for (index, exit) in body.early_exits.iter().enumerate() {
                let mut exiting: Vec<_> = states.iter().map(copy_state).collect();
                exiting.iter_mut().for_each(|state| state.simulation.active_exit = Some(exit));
                let run = InnerLoopRun { complete_iterations: iteration, early_exit: Some(index) };
                for mut state in self.run_body(body, exiting)? {
                    let mut required =
                        exit.conditions.iter().filter_map(|(&id, &it)| Some((id, it?)));
                    if required.all(|(id, it)| state.simulation.evaluate_condition(id) != Some(!it))
                    {
                        exited.push(exit_loop(self, state, run));
                    }
                }
            }
            states = self.run_body(body, states)?;
            states.iter_mut().for_each(|state| state.simulation.advance_phis(body));
            states =
                self.merge_states(states, is_live, has_any_trip_count.then_some(&mut visited))?;
            if iteration + 1 == max_iterations || has_any_trip_count {
                let run = InnerLoopRun { complete_iterations: iteration + 1, early_exit: None };
                for state in &states {
                    exited.push(exit_loop(self, copy_state(state), run));
                }
            }
            self.check_memory(&exited)?;
            if states.is_empty() {
                break;
            }
        }
        self.running_loops.pop();
        let is_live_after = |search: &Self, id| {
            search.is_live(id, record.instructions.end)
                || record.exits.iter().any(|edge| edge.is_taken == Some(id))
        };
        self.merge_states(exited, is_live_after, None)
    }

    fn record_decision(&mut self, state: &mut PathState, key: InstructionId, decision: Decision) {
        self.decisions.push((key, decision, state.last_decision));
        state.last_decision = Some(self.decisions.len() - 1);
    }

    /// Merges the states whose live values differ only in their depths. Drops those that are no
    /// deeper than a `visited` one.
    fn merge_states(
        &mut self,
        mut states: States<'t>,
        is_live: impl Fn(&Self, InstructionId) -> bool,
        visited: Option<&mut VisitedStates>,
    ) -> Budgeted<States<'t>> {
        self.record_peaks(&states);
        self.slice.budget.charge_steps(STEPS_PER_MERGE * states.len() as u64)?;
        for PathState { simulation, .. } in &mut states {
            let is_retained = |id| !self.slice.cycle.is_variant(id) || is_live(self, id);
            simulation.values.retain(|&id, _| is_retained(id));
        }
        // The deepest state represents the others in a schedule.
        states.sort_by_cached_key(|PathState { simulation, .. }| {
            let members = simulation.values.keys().filter(|&&id| self.slice.cycle.contains(id));
            let nodes =
                members.filter_map(|&id| Some(&simulation.graph.nodes[simulation.get_node(id)?]));
            Reverse(nodes.map(|node| (node.relative_depth, node.depth)).max())
        });
        let mut indexes = FxHashMap::<_, usize>::default();
        let mut merged: Vec<(PathState, StateKey, AbstractGraph)> = Vec::new();
        for mut state in states {
            let simulation = &mut state.simulation;
            self.counter_range.inspect(|range| range.wrap_counters(simulation));
            let mut values = Vec::from_iter(simulation.values.iter().map(|(&id, &it)| (id, it)));
            values.sort_unstable_by_key(|&(id, _)| id);
            let (lineage_ids, roots): (Vec<_>, Vec<_>) =
                values.iter().filter_map(|&(id, _)| Some((id, simulation.get_node(id)?))).unzip();
            values.retain(|(_, value)| matches!(value, SimulatedValue::Number { .. }));
            let graph = AbstractGraph::new(self.slice, &simulation.graph, &roots);
            let has_exited = simulation.observations.has_exited;
            match indexes.entry((values, lineage_ids, graph.key.clone(), has_exited)) {
                Entry::Occupied(entry) => _ = merged[*entry.get()].2.merge_depths(&graph),
                Entry::Vacant(entry) => {
                    merged.push((state, entry.key().clone(), graph));
                    entry.insert(merged.len() - 1);
                }
            }
        }
        if let Some(visited) = visited.filter(|_| !self.reads_depth) {
            merged.retain(|(_, key, graph)| match visited.get_mut(key) {
                Some(earlier) => earlier.merge_depths(graph),
                None => visited.insert(key.clone(), graph.clone()).is_none(),
            });
        }
        let rebuilt = merged.into_iter().map(|(mut state, (_, lineage_ids, ..), graph)| {
            let (graph, roots) = graph.to_graph();
            (state.simulation.graph, state.simulation.log) = (graph, Vec::new());
            let roots = roots.into_iter().map(SimulatedValue::Node);
            state.simulation.values.extend(lineage_ids.into_iter().zip(roots));
            state
        });
        Ok(rebuilt.collect())
    }

    /// Returns the schedule that leads to `state`.
    fn build_schedule(&self, state: &PathState) -> BranchSchedule {
        let path = std::iter::successors(state.last_decision, |&index| self.decisions[index].2);
        let mut schedule = self.schedule.clone();
        for index in Vec::from_iter(path).into_iter().rev() {
            let (key, decision, _) = self.decisions[index];
            match decision {
                Decision::Outcome(it) => schedule.outcomes.entry(key).or_default().push(it),
                Decision::InnerLoop(run) => schedule.inner_runs.entry(key).or_default().push(run),
            }
        }
        schedule
    }

    /// Continues the search up to `trip_count` iterations, unless that would exhaust the budget.
    fn find_peak_depth(&mut self, trip_count: u64) -> Option<i64> {
        let steps_per_iteration = self.slice.instructions.len() as u64 + STEPS_PER_MERGE;
        let is_affordable =
            self.slice.budget.has_steps(trip_count.saturating_mul(steps_per_iteration));
        while is_affordable && self.is_exact && self.peak_depths.len() as u64 <= trip_count {
            self.run_iteration().ok()?;
        }
        self.peak_depths.get(usize::try_from(trip_count).ok()?).copied()
    }
}

fn copy_state<'t>(state: &PathState<'t>) -> PathState<'t> {
    let mut copy = state.clone();
    let cost = state.simulation.count_nodes() / COPIED_NODES_PER_STEP;
    copy.simulation.graph.uncharged_steps += cost as u64;
    copy
}
