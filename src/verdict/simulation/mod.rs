//! Executes a slice, iteration by iteration. Counters have concrete values, so a periodic
//! truncation is observed however it is written, and checkpoint marks follow the engine's rules.

mod counter_range;
mod lineage;
mod numbers;
pub mod path_search;

use rustc_hash::FxHashMap;

use super::early_exit::EarlyExit;
use super::graph::{Combinator, Graph, NodeId};
use super::schedule::{BranchSchedule, InnerLoopRun, ScheduleCursor, read_next};
use super::slice::{Body, Slice, Statement};
use crate::budget::Budgeted;
use crate::trace::{InstructionId, Literal, Op, Phi, PhiKind};

/// Widening: an inner loop with a known trip count is simulated in full up to this many iterations.
/// A longer one runs for one window of its counters, and its depth is approximate.
const MAX_INNER_ITERATIONS: u64 = 256;
/// The same limit for a loop with identical iterations that combines several lineage values.
const MAX_COMBINING_ITERATIONS: u64 = 16;
/// Widening, only where nothing is truncated: after this many steps in one iteration, each further
/// inner loop runs once. The depth per iteration is then approximate.
const MAX_ITERATION_STEPS: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
pub enum TruncationMode {
    /// Nothing is truncated and no counter is known, which gives the worst-case growth rate.
    Disabled,
    Actual,
    /// Every mark and truncation applies at once and in place, as its author expects.
    Immediate,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum SimulatedValue {
    Unknown,
    /// Not exact if it depends on a substitute for a run-time number.
    Number {
        value: i64,
        is_exact: bool,
    },
    Node(NodeId),
}

impl SimulatedValue {
    fn exact(value: i64) -> Self {
        Self::Number { value, is_exact: true }
    }

    fn approximate(value: i64) -> Self {
        Self::Number { value, is_exact: false }
    }

    fn or_else(self, fallback: impl FnOnce() -> Option<bool>) -> Self {
        if self == Self::Unknown { fallback().into() } else { self }
    }
}

impl From<Option<bool>> for SimulatedValue {
    fn from(outcome: Option<bool>) -> Self {
        outcome.map_or(Self::Unknown, |outcome| Self::exact(outcome.into()))
    }
}

#[derive(Clone, Default)]
pub struct Observations {
    /// The greatest depth on the cycle, or at a truncation.
    pub peak_depth: i64,
    pub truncation_count: u64,
    /// Whether a substitute for a run-time number decided a branch.
    pub is_period_approximate: bool,
    pub is_inner_trip_count_approximate: bool,
    pub is_initial_depth_approximate: bool,
    /// Whether the loop has certainly taken one of its exits.
    pub has_exited: bool,
    /// A checkpoint mark on a visited node, and the action that visited it.
    pub ignored_mark: Option<(InstructionId, InstructionId)>,
    /// A reliable mark that was materialized on a node that is not persisted.
    pub unpersisted_mark: Option<InstructionId>,
    /// An `unpersist` of a node that a later action recomputed.
    pub early_unpersist: Option<InstructionId>,
}

impl Observations {
    /// Whether the simulated depths are only examples.
    pub fn is_approximate(&self) -> bool {
        self.is_period_approximate
            || self.is_inner_trip_count_approximate
            || self.is_initial_depth_approximate
    }
}

/// An executed event or eager truncation.
#[derive(Clone, Copy)]
pub struct LogEntry {
    pub instruction: InstructionId,
    pub node: NodeId,
    pub iteration: u64,
}

#[derive(Clone)]
pub struct Simulation<'t> {
    pub slice: &'t Slice<'t>,
    mode: TruncationMode,
    schedule: &'t BranchSchedule,
    cursor: ScheduleCursor,
    /// The exit that the current iteration of an inner loop takes, or may take in `Disabled` mode.
    active_exit: Option<&'t EarlyExit>,
    values: FxHashMap<InstructionId, SimulatedValue>,
    invariant_numbers: FxHashMap<InstructionId, SimulatedValue>,
    invariant_conditions: FxHashMap<InstructionId, Option<bool>>,
    pub graph: Graph,
    pub log: Vec<LogEntry>,
    pub iteration_count: u64,
    pub observations: Observations,
    /// The number of real iterations of the running inner loops per simulated iteration.
    weight_multiplier: i64,
    /// The number of statements that the latest iteration executed.
    pub iteration_steps: usize,
}

impl<'t> Simulation<'t> {
    pub fn new(slice: &'t Slice<'t>, mode: TruncationMode, schedule: &'t BranchSchedule) -> Self {
        let mut simulation = Self {
            slice,
            mode,
            schedule,
            cursor: ScheduleCursor::default(),
            active_exit: None,
            values: FxHashMap::default(),
            invariant_numbers: FxHashMap::default(),
            invariant_conditions: FxHashMap::default(),
            graph: Graph::default(),
            log: Vec::new(),
            iteration_count: 0,
            observations: Observations::default(),
            weight_multiplier: 1,
            iteration_steps: 0,
        };
        simulation.initialize_phis(&slice.body);
        simulation
    }

    /// Returns the current values of the cycle's phi nodes.
    pub fn list_carried_nodes(&self) -> impl Iterator<Item = NodeId> {
        self.slice.cycle.phis.iter().filter_map(|phi| self.get_node(phi.id))
    }

    fn get_node(&self, id: InstructionId) -> Option<NodeId> {
        let SimulatedValue::Node(node) = *self.values.get(&id)? else { return None };
        Some(node)
    }

    /// Returns the depths of the cycle's input phi nodes.
    pub fn list_input_depths(&self) -> impl Iterator<Item = i64> {
        let nodes = self.slice.inputs.phis.iter().filter_map(|&phi| self.get_node(phi));
        nodes.map(|node| self.graph.nodes[node].depth)
    }

    /// Measures all later growth from the current loop-carried values.
    pub fn set_reference_nodes(&mut self) {
        for node in Vec::from_iter(self.list_carried_nodes()) {
            self.graph.set_reference(node);
        }
    }

    pub fn get_depth(&self) -> i64 {
        self.list_carried_nodes().map(|node| self.graph.nodes[node].depth).max().unwrap_or(1)
    }

    /// Returns `None` if no loop-carried value contains a reference node.
    pub fn get_relative_depth(&self) -> Option<i64> {
        self.list_carried_nodes().filter_map(|node| self.graph.nodes[node].relative_depth).max()
    }

    /// Returns the fixed outcomes of the schedule that the simulation has depended on.
    pub fn list_used_outcomes(&self) -> Vec<Literal> {
        let used = self.cursor.keys().chain(self.invariant_conditions.keys());
        used.filter_map(|id| Some((*id, *self.schedule.fixed.get(id)?))).collect()
    }

    pub fn is_decided(&self, condition: InstructionId) -> bool {
        matches!(self.values.get(&condition), Some(SimulatedValue::Number { .. }))
    }

    /// Returns the memory in use, in nodes. A log entry counts as one, and so do four values.
    fn count_nodes(&self) -> usize {
        self.graph.nodes.len() + self.log.len() + self.values.len() / 4
    }

    fn record_depth(&mut self, depth: i64) {
        self.observations.peak_depth = self.observations.peak_depth.max(depth);
    }

    pub fn run_iteration(&mut self) -> Budgeted<()> {
        self.begin_iteration();
        self.run_body(&self.slice.body)?;
        self.end_iteration();
        Ok(())
    }

    fn begin_iteration(&mut self) {
        (self.iteration_count, self.iteration_steps) = (self.iteration_count + 1, 0);
    }

    fn end_iteration(&mut self) {
        self.advance_phis(&self.slice.body);
        self.record_depth(self.get_depth());
    }

    fn initialize_phis(&mut self, body: &Body) {
        for phi in &body.phis {
            let value = match (&phi.kind, self.mode) {
                (PhiKind::Lineage(_), _) => {
                    let node = self.evaluate_node(phi.initial);
                    // The initial value may also represent other values, such as other elements.
                    if body.loop_id == self.slice.cycle.loop_id {
                        self.values.remove(&phi.initial);
                    }
                    SimulatedValue::Node(node)
                }
                (_, TruncationMode::Disabled) => SimulatedValue::Unknown,
                _ => self.initialize_counter(phi),
            };
            self.values.insert(phi.id, value);
        }
    }

    /// Assigns to the phi nodes of `body` their values for the next iteration.
    fn advance_phis(&mut self, body: &Body) {
        let may_have_exited = self.mode == TruncationMode::Disabled && !body.early_exits.is_empty();
        let get_next_value = |phi: &&Phi| match phi.get_variable() {
            Some(_) if may_have_exited => {
                SimulatedValue::Node(self.add_node(phi.id, &[phi.next, phi.id], Combinator::Any, 0))
            }
            Some(_) => SimulatedValue::Node(self.evaluate_node(phi.next)),
            // A flag that the data sets may be one of the scheduled conditions.
            None => self.evaluate_number(phi.next).or_else(|| {
                let is_fixed = self.schedule.fixed.contains_key(&phi.id);
                is_fixed.then(|| self.schedule.read_outcome(phi.id, &mut self.cursor))?
            }),
        };
        let values: Vec<_> = body.phis.iter().map(get_next_value).collect();
        self.values.extend(body.phis.iter().map(|phi| phi.id).zip(values));
    }

    fn run_body(&mut self, body: &'t Body) -> Budgeted<()> {
        self.iteration_steps += body.statements.len();
        body.statements.iter().try_for_each(|statement| match statement {
            Statement::Instruction(id) => self.execute_instruction(*id),
            Statement::Loop(inner) => self.run_inner_loop(inner),
        })
    }

    fn execute_instruction(&mut self, id: InstructionId) -> Budgeted<()> {
        let value = self.evaluate_instruction(id);
        self.values.insert(id, value);
        self.slice.budget.charge_steps(1 + std::mem::take(&mut self.graph.uncharged_steps))?;
        self.slice.budget.check_node_count(self.count_nodes())
    }

    fn run_inner_loop(&mut self, body: &'t Body) -> Budgeted<()> {
        let outer_state = (self.weight_multiplier, self.active_exit);
        let default_count = self.enter_inner_loop(body);
        let induction_variable = self.slice.trace[body.loop_id].phis[0].id;
        let scheduled = read_next(&self.schedule.inner_runs, induction_variable, &mut self.cursor);
        if self.mode == TruncationMode::Disabled {
            self.active_exit = body.early_exits.first();
        }
        for _ in 0..scheduled.map_or(default_count, |run| run.complete_iterations) {
            self.run_body(body)?;
            self.advance_phis(body);
        }
        if let Some(InnerLoopRun { early_exit, .. }) = scheduled {
            if let Some(index) = early_exit {
                self.active_exit = Some(&body.early_exits[index]);
                self.run_body(body)?;
            }
            self.set_taken_exit(body, early_exit);
        }
        (self.weight_multiplier, self.active_exit) = outer_state;
        Ok(())
    }

    /// Returns the number of iterations to simulate. A loop whose iterations are identical runs
    /// once per lineage phi node, with its weights multiplied.
    fn enter_inner_loop(&mut self, body: &Body) -> u64 {
        let (trace, lineage_phis) = (self.slice.trace, body.count_lineage_phis() as u64);
        let has_effects = body
            .list_instructions()
            .any(|id| matches!(trace[id].op, Op::Truncate { .. } | Op::Event(_)));
        // A mark after the loop may apply to a node of the last iteration only.
        let is_uniform = self.mode == TruncationMode::Disabled
            || (lineage_phis == body.phis.len() as u64 && !has_effects && !self.slice.has_marks);
        let trip_count = trace[body.loop_id].trip_count_bound.as_known();
        let may_truncate = self.slice.may_truncate && self.mode != TruncationMode::Disabled;
        let iterations = match trip_count {
            _ if self.iteration_steps > MAX_ITERATION_STEPS && !may_truncate => 1,
            Some(count) if lineage_phis > 1 && count <= MAX_COMBINING_ITERATIONS => count,
            _ if is_uniform => trip_count.map_or(lineage_phis, |count| count.min(lineage_phis)),
            Some(count) if count <= MAX_INNER_ITERATIONS => count,
            None if self.schedule.has_short_inner_loops() => 1,
            _ if has_effects => (body.window + lineage_phis).min(trip_count.unwrap_or(u64::MAX)),
            _ => lineage_phis + 2,
        };
        if let Some(count) = trip_count.filter(|_| is_uniform || !has_effects) {
            let factor = i64::try_from(count.div_ceil(iterations.max(1))).unwrap_or(i64::MAX);
            self.weight_multiplier = self.weight_multiplier.saturating_mul(factor);
        }
        self.observations.is_inner_trip_count_approximate |=
            lineage_phis > 0 && trip_count.is_none_or(|count| !is_uniform && count != iterations);
        self.initialize_phis(body);
        iterations.max(1)
    }

    /// Sets the conditions that select the values after an inner loop, by its exit edge.
    fn set_taken_exit(&mut self, body: &Body, early_exit: Option<usize>) {
        let taken = early_exit.map(|index| body.early_exits[index].edge_index).or(body.normal_exit);
        for (index, edge) in self.slice.trace[body.loop_id].exits.iter().enumerate() {
            if let Some(condition) = edge.is_taken {
                self.values.insert(condition, taken.map(|taken| taken == index).into());
            }
        }
    }
}
