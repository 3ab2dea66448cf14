//! The simulation behind a verdict, as plain data for graphs and plots.

use std::ops::RangeInclusive;

use super::cycle::find_cycles;
use super::graph::{self, Combinator, NodeId};
use super::period::DEFAULT_PERIOD;
use super::simulation::{LogEntry, Simulation, TruncationMode};
use super::slice::Slice;
use super::worst_case::{DepthTrend, SimulationResult, find_worst_case};
use crate::budget::SimulationBudget;
use crate::facts::{CallSite, ExponentialGrowth, LoopCarriedValue, Verdict};
use crate::source::Location;
use crate::trace::{EventKind, Op, TripCountBound};

/// The lineage that a loop builds, from its first iteration to the last one that is drawn.
pub struct UnrolledLoop {
    /// The iterations to draw, numbered from 1.
    pub iterations: RangeInclusive<u64>,
    /// The iteration that the range was chosen for, and what happens in it.
    pub focus: Option<(u64, Focus)>,
    /// Each node comes after its parents. Unnamed inputs without lineage are omitted.
    pub nodes: Vec<Node>,
    /// Whether there is an undecided branch, of which only the side that grows more is included.
    pub has_branches: bool,
    /// The initial state, then one per iteration.
    pub states: Vec<IterationState>,
    pub approximations: Approximations,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Focus {
    CheckpointMark,
    Truncation,
}

/// The approximations that make a simulation only an example of the loop.
#[derive(Clone, Copy)]
pub struct Approximations {
    pub is_period_approximate: bool,
    pub is_inner_trip_count_approximate: bool,
    pub is_initial_depth_approximate: bool,
    /// The divisor of large constants.
    pub scale: u64,
}

/// The loop-carried value at the end of an iteration.
#[derive(Clone, Copy)]
pub struct IterationState {
    pub depth: u64,
    /// The greatest depth within the iteration, which is greater if the iteration truncates.
    pub peak_depth: u64,
    /// The number of nodes, if every use of a value is a copy.
    pub tree_size: f64,
}

pub struct Node {
    /// 0 for a value from before the loop.
    pub iteration: u64,
    pub kind: NodeKind,
    pub parents: Vec<Edge>,
    pub events: Vec<NodeEvent>,
    /// Whether the final value no longer contains it.
    pub is_released: bool,
}

pub enum NodeKind {
    /// The initial value of a variable, with its name and declaration.
    InitialValue(String, Option<Location>),
    /// A value without lineage.
    Source,
    /// `levels` is above 1 if the node represents several iterations of an inner loop.
    Operation { call_site: CallSite, levels: u64, is_assumed: bool },
    /// A child that is extracted from a value.
    Child,
    /// An eager truncation, and whether its result is assigned back.
    Truncation { call_site: CallSite, is_assigned_back: bool },
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub node: usize,
    pub kind: EdgeKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum EdgeKind {
    Operand,
    /// A closure captures the parent, so a checkpoint does not release it.
    Captured,
    /// A truncation has released the parent.
    Released,
}

/// A call that changes the state of a node, and creates none.
pub struct NodeEvent {
    pub iteration: u64,
    pub kind: NodeEventKind,
    pub call_site: CallSite,
}

#[derive(Clone, Copy, PartialEq)]
pub enum NodeEventKind {
    Persist,
    Unpersist,
    NonTruncatingCall,
    Action,
    PossibleAction,
    /// A checkpoint mark that an action has executed.
    MaterializedMark,
    /// A checkpoint mark that no action has reached.
    PendingMark,
    /// A checkpoint mark that was set after an action.
    IgnoredMark,
}

/// The depth as a function of the iteration.
pub struct DepthSeries {
    /// The initial state, then one per simulated iteration.
    pub states: Vec<IterationState>,
    /// The depth that each further iteration adds, if the depth diverges.
    pub slope: Option<f64>,
    pub approximations: Approximations,
}

/// A simulation starts no further iteration after this many steps.
const MAX_STEPS: usize = 500_000;
/// Constants are not scaled if a window then takes at most this many steps.
const MAX_WINDOW_STEPS: u64 = MAX_STEPS as u64 / 3;
/// The length of a series is a multiple of this, unless the loop ends earlier.
const MIN_SERIES_LENGTH: u64 = 12;

/// Unrolls `iteration_count` iterations: the first ones, or those around the first truncation or
/// checkpoint mark if that comes later.
pub fn unroll_loop(value: &LoopCarriedValue, iteration_count: u64) -> UnrolledLoop {
    with_worst_case(value, |slice, result| {
        let search_length = (2 * slice.window).max(iteration_count);
        let focus =
            History::new(value, slice, result, search_length).find_focus(iteration_count.min(2));
        let late_focus = focus.map(|(iteration, _)| iteration).filter(|&it| it > iteration_count);
        let length = late_focus.map_or(iteration_count, |it| it + u64::from(iteration_count > 1));
        let history = History::new(value, slice, result, length);
        let (last, nodes) = (history.simulation.iteration_count, &history.simulation.graph.nodes);
        UnrolledLoop {
            iterations: last.saturating_sub(iteration_count) + 1..=last,
            focus,
            nodes: history.export_nodes(),
            has_branches: nodes.iter().any(|node| node.combinator == Combinator::Any),
            approximations: history.get_approximations(),
            states: history.states,
        }
    })
}

/// Simulates three windows.
pub fn compute_depth_series(value: &LoopCarriedValue) -> DepthSeries {
    with_worst_case(value, |slice, result| {
        let length = (3 * slice.window).next_multiple_of(MIN_SERIES_LENGTH);
        let history = History::new(value, slice, result, length);
        let (end, middle) = (history.states.len() - 1, history.states.len() / 2);
        let growth = history.states[end].depth as f64 - history.states[middle].depth as f64;
        let diverges =
            result.trend == DepthTrend::Diverges && value.trip_count.bound != TripCountBound::Small;
        let simulated = (diverges && growth > 0.0).then(|| growth / (end - middle) as f64);
        // The simulation substitutes run-time values, so it may level off where the loop need not.
        let slope = simulated
            .or((value.verdict >= Verdict::PerColumn).then_some(value.depth_per_iteration));
        DepthSeries { slope, approximations: history.get_approximations(), states: history.states }
    })
}

/// Recomputes the slice and the branch outcomes that gave the verdict of `value`.
fn with_worst_case<T>(
    value: &LoopCarriedValue,
    export: impl FnOnce(&Slice, &SimulationResult) -> T,
) -> T {
    let reference = &value.cycle;
    let trace = reference.trace.as_ref().expect("the trace is kept for visualizations");
    let cycle = (find_cycles(trace, reference.loop_id).into_iter())
        .find(|cycle| cycle.phis.iter().any(|phi| reference.phis.contains(&phi.id)))
        .expect("a loop-carried value has a cycle");
    // A simulation recurses over long expressions, and this thread may have a small stack.
    stacker::maybe_grow(32 << 20, 128 << 20, || {
        let [verdict_budget, export_budget]: [SimulationBudget; 2] = Default::default();
        let mut slice = Slice::new(&cycle, &verdict_budget, DEFAULT_PERIOD, &[]);
        // If the budget is exhausted, the default takes the deeper side of each undecided branch.
        let mut result = find_worst_case(&mut slice, None).unwrap_or_default();
        // Any schedule that diverges decides the verdict, but the reported rate is the fastest.
        if !slice.may_truncate && result.trend == DepthTrend::Diverges {
            result = SimulationResult::default();
        }
        slice.budget = &export_budget;
        let window = slice.window.saturating_mul(slice.scale as u64);
        if window.saturating_mul(slice.instructions.len() as u64) <= MAX_WINDOW_STEPS {
            (slice.window, slice.scale) = (window, 1);
        }
        export(&slice, &result)
    })
}

/// A simulation, with its state after each iteration.
struct History<'t> {
    simulation: Simulation<'t>,
    states: Vec<IterationState>,
    /// The loop-carried nodes of all iterations.
    carried_nodes: Vec<NodeId>,
    /// The node count of each node, if the engine copies a value that is used twice.
    tree_sizes: Option<Vec<f64>>,
}

impl<'t> History<'t> {
    /// Simulates `length` iterations, or fewer if the loop or the budget ends first.
    fn new(
        value: &LoopCarriedValue,
        slice: &'t Slice<'t>,
        result: &'t SimulationResult,
        length: u64,
    ) -> Self {
        let trip_count =
            value.trip_count.bound.as_known().map(|it| it.div_ceil(slice.scale as u64));
        let length = length.min(trip_count.unwrap_or(length));
        let mut simulation = Simulation::new(slice, TruncationMode::Actual, &result.schedule);
        let (mut states, mut carried_nodes) = (Vec::new(), Vec::new());
        let (mut tree_sizes, mut step_count) = (Vec::<f64>::new(), 0);
        loop {
            for node in &simulation.graph.nodes[tree_sizes.len()..] {
                let sizes = node.parents.iter().map(|&parent| tree_sizes[parent]);
                let size = match node.combinator {
                    Combinator::All => sizes.sum(),
                    _ => sizes.fold(0.0, f64::max),
                };
                tree_sizes.push((size + node.weight as f64).max(1.0));
            }
            carried_nodes.extend(simulation.list_carried_nodes());
            let depth = simulation.get_depth();
            let peak_depth = std::mem::take(&mut simulation.observations.peak_depth).max(depth);
            let sizes = simulation.list_carried_nodes().map(|node| tree_sizes[node]);
            let (depth, peak_depth) = (depth as u64, peak_depth as u64);
            states.push(IterationState { depth, peak_depth, tree_size: sizes.fold(1.0, f64::max) });
            let is_finished =
                simulation.iteration_count == length || simulation.observations.has_exited;
            if is_finished || step_count > MAX_STEPS {
                break;
            }
            let log_length = simulation.log.len();
            if simulation.run_iteration().is_err() {
                // Discard the incomplete iteration.
                simulation.graph.nodes.truncate(tree_sizes.len());
                simulation.log.truncate(log_length);
                simulation.iteration_count -= 1;
                break;
            }
            step_count += simulation.iteration_steps;
        }
        let tree_sizes =
            (value.exponential_growth != ExponentialGrowth::Never).then_some(tree_sizes);
        Self { simulation, states, carried_nodes, tree_sizes }
    }

    fn get_approximations(&self) -> Approximations {
        let observed = &self.simulation.observations;
        Approximations {
            is_period_approximate: observed.is_period_approximate,
            is_inner_trip_count_approximate: observed.is_inner_trip_count_approximate,
            is_initial_depth_approximate: observed.is_initial_depth_approximate,
            scale: self.simulation.slice.scale as u64,
        }
    }

    /// Returns the first iteration from `earliest` on that lowers the depth, or else the first that
    /// executes a truncation or a checkpoint mark.
    fn find_focus(&self, earliest: u64) -> Option<(u64, Focus)> {
        let decreases =
            self.states.array_windows().zip(1..).filter_map(|([before, after], index)| {
                (after.depth < before.depth.max(after.peak_depth))
                    .then_some((index, Focus::Truncation))
            });
        let (is_descendant, trace) = (self.find_descendants(), self.simulation.slice.trace);
        let entries = self.simulation.log.iter().filter(|entry| is_descendant[entry.node]);
        let attempts = entries.filter_map(|entry| match &trace[entry.instruction].op {
            Op::Truncate { .. } => Some((entry.iteration, Focus::Truncation)),
            Op::Event(event) if event.kind.is_mark() => {
                Some((entry.iteration, Focus::CheckpointMark))
            }
            _ => None,
        });
        decreases.chain(attempts).find(|&(iteration, _)| iteration >= earliest)
    }

    /// For each node, whether it is a loop-carried node or is built on one.
    fn find_descendants(&self) -> Vec<bool> {
        let nodes = &self.simulation.graph.nodes;
        let mut is_descendant = vec![false; nodes.len()];
        self.carried_nodes.iter().for_each(|&node| is_descendant[node] = true);
        for (id, node) in nodes.iter().enumerate() {
            is_descendant[id] |= list_all_parents(node).any(|parent| is_descendant[parent]);
        }
        is_descendant
    }

    /// For each node, whether it is reachable from `roots` through `list_parents`.
    fn find_ancestors<'a, P: Iterator<Item = NodeId>>(
        &'a self,
        roots: impl Iterator<Item = NodeId>,
        list_parents: impl Fn(&'a graph::Node) -> P,
    ) -> Vec<bool> {
        let nodes = &self.simulation.graph.nodes;
        let mut is_ancestor = vec![false; nodes.len()];
        roots.for_each(|root| is_ancestor[root] = true);
        for (id, node) in nodes.iter().enumerate().rev() {
            if is_ancestor[id] {
                list_parents(node).for_each(|parent| is_ancestor[parent] = true);
            }
        }
        is_ancestor
    }

    /// A simulation computes both sides of a branch. Only the loop-carried nodes, the targets of
    /// events and their ancestors exist in a real run.
    fn export_nodes(&self) -> Vec<Node> {
        let Simulation { graph, log, .. } = &self.simulation;
        let (is_descendant, carried) =
            (self.find_descendants(), self.carried_nodes.iter().copied());
        let targets = log.iter().map(|entry| entry.node).filter(|&node| is_descendant[node]);
        let exists = self.find_ancestors(carried.clone().chain(targets), |node| {
            let selected = self.select_parent(node);
            list_all_parents(node).filter(move |&parent| selected.is_none_or(|it| it == parent))
        });
        let was_carried = self.find_ancestors(carried, list_all_parents);
        let final_nodes = self.simulation.list_carried_nodes();
        let is_live = self.find_ancestors(final_nodes, |node| node.parents.iter().copied());

        let (mut nodes, mut indexes) = (Vec::<Node>::new(), vec![None; graph.nodes.len()]);
        for (id, node) in graph.nodes.iter().enumerate().filter(|&(id, _)| exists[id]) {
            if let Some(selected) = self.select_parent(node) {
                indexes[id] = indexes[selected];
                continue;
            }
            let kind = self.classify_node(id, &was_carried);
            if matches!(kind, NodeKind::Source) && !is_descendant[id] {
                continue;
            }
            let (operands, captured) = node.parents.split_at(node.get_operands().len());
            let groups = [
                (&*node.released, EdgeKind::Released),
                (operands, EdgeKind::Operand),
                (captured, EdgeKind::Captured),
            ];
            let mut parents = Vec::new();
            for (group, kind) in groups {
                let exported = group.iter().filter_map(|&parent| indexes[parent]);
                parents.extend(exported.map(|node| Edge { node, kind }));
            }
            let is_released = match was_carried[id] {
                true => !is_live[id],
                false => parents.iter().any(|parent| nodes[parent.node].is_released),
            };
            indexes[id] = Some(nodes.len());
            let iteration = node.iteration;
            nodes.push(Node { iteration, kind, parents, events: Vec::new(), is_released });
        }
        for entry in log {
            if let Some(index) = indexes[entry.node] {
                nodes[index].events.extend(self.export_event(entry));
            }
        }
        nodes
    }

    /// For a node that is one of its parents, returns the parent that determines its size or depth.
    fn select_parent(&self, node: &graph::Node) -> Option<NodeId> {
        let parents = node.parents.iter().copied();
        let get_key = |&parent: &NodeId| {
            // The bits of positive floats are ordered as the floats are.
            let size = self.tree_sizes.as_ref().map(|sizes| sizes[parent].to_bits());
            (size, self.simulation.graph.nodes[parent].depth, parent)
        };
        match node.combinator {
            Combinator::All => None,
            Combinator::Any => parents.max_by_key(get_key),
            Combinator::Shallowest => parents.min_by_key(get_key),
        }
    }

    fn classify_node(&self, id: NodeId, was_carried: &[bool]) -> NodeKind {
        let (node, cycle) = (&self.simulation.graph.nodes[id], self.simulation.slice.cycle);
        let mut phis = cycle.phis.iter().copied();
        let initialized = phis.find(|phi| node.iteration == 0 && phi.initial == node.instruction);
        // The same instruction may also be an operand, as the elements of a `reduce` are.
        let initialized = initialized.filter(|_| self.carried_nodes.contains(&id));
        let phi = initialized.or(cycle.trace.get_phi(node.instruction).map(|(_, phi)| phi));
        let is_single_level = node.iteration == 0 || node.state.is_truncated;
        match (&cycle.trace[node.instruction].op, phi.and_then(|phi| phi.get_variable())) {
            (_, Some(variable)) => {
                let name = match &variable.dimension {
                    Some(dimension) => format!("{} ({dimension})", variable.name),
                    None => variable.name.clone(),
                };
                NodeKind::InitialValue(name, variable.declaration)
            }
            (Op::Grow(growth), _) => NodeKind::Operation {
                call_site: cycle.locate_call(growth.location, &growth.name),
                levels: if is_single_level { 1 } else { node.weight as u64 },
                is_assumed: growth.is_assumed,
            },
            (Op::Truncate { location, name, .. }, _) => NodeKind::Truncation {
                call_site: cycle.locate_call(*location, name),
                is_assigned_back: was_carried[id],
            },
            _ if node.parents.is_empty() => NodeKind::Source,
            _ => NodeKind::Child,
        }
    }

    fn export_event(&self, entry: &LogEntry) -> Option<NodeEvent> {
        let Simulation { graph, slice, .. } = &self.simulation;
        let Op::Event(event) = &slice.trace[entry.instruction].op else { return None };
        let states =
            || graph.list_alternatives(entry.node).into_iter().map(|it| &graph.nodes[it].state);
        let kind = match event.kind {
            EventKind::Persist => NodeEventKind::Persist,
            EventKind::Unpersist => NodeEventKind::Unpersist,
            EventKind::NonTruncatingCall => NodeEventKind::NonTruncatingCall,
            EventKind::Action | EventKind::PipelinedAction => NodeEventKind::Action,
            EventKind::PossibleAction => NodeEventKind::PossibleAction,
            kind if !kind.is_mark() => return None,
            _ if states().any(|state| state.is_truncated) => NodeEventKind::MaterializedMark,
            _ if states().any(|state| state.pending_mark.is_some()) => NodeEventKind::PendingMark,
            _ => NodeEventKind::IgnoredMark,
        };
        let call_site = slice.cycle.locate_event(entry.instruction)?;
        Some(NodeEvent { iteration: entry.iteration, kind, call_site })
    }
}

/// Returns the parents of `node`, including those that a truncation has released.
fn list_all_parents(node: &graph::Node) -> impl Iterator<Item = NodeId> {
    node.parents.iter().chain(&node.released).copied()
}
