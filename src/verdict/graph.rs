//! The lineage graph that a simulation builds, with Spark's rules for checkpoint marks.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::trace::{InstructionId, visit_reachable};

pub type NodeId = usize;

/// How a node relates to its parents.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Combinator {
    /// It contains every parent.
    All,
    /// It is one of its parents, selected by an undecided condition.
    Any,
    /// It is the shallowest of its parents.
    Shallowest,
}

#[derive(Clone)]
pub struct Node {
    /// The instruction that created the node, and in which iteration.
    pub instruction: InstructionId,
    pub iteration: u64,
    pub parents: Vec<NodeId>,
    /// The former parents that a truncation has removed.
    pub released: Vec<NodeId>,
    /// How many of the last parents a closure captures. A truncation does not release those.
    pub captured_count: usize,
    pub combinator: Combinator,
    /// The depth that the node adds.
    pub weight: i64,
    pub depth: i64,
    /// The longest path to a reference node, from which growth is measured.
    pub relative_depth: Option<i64>,
    /// The lowest and the highest number of copies of the reference nodes that it contains.
    pub copy_range: (f64, f64),
    /// The distance to a reference node that is not among its ancestors: 0 if it is one itself.
    pub reference_distance: Option<i64>,
    pub state: EngineState,
}

/// What the engine records about a node. Each `Id` is that of an event.
#[derive(Clone, Default)]
pub struct EngineState {
    pub pending_mark: Option<InstructionId>,
    /// The first action that visited the node. Spark checks a node for a mark only then.
    pub first_action: Option<InstructionId>,
    unpersisted_by: Option<InstructionId>,
    is_computed: bool,
    is_persisted: bool,
    pub is_truncated: bool,
}

#[derive(Clone, Default)]
pub struct Graph {
    /// Each node comes after its parents.
    pub nodes: Vec<Node>,
    /// The nodes with a pending mark.
    marked_nodes: BTreeSet<NodeId>,
    /// The nodes created, remeasured or traversed since the budget was last charged.
    pub uncharged_steps: u64,
}

/// A checkpoint mark that an action executed, with the state of its node before the truncation.
pub struct MaterializedMark {
    pub mark: InstructionId,
    pub depth: i64,
    pub is_persisted: bool,
}

impl EngineState {
    pub fn ends_pipeline(&self) -> bool {
        self.is_persisted || self.pending_mark.is_some()
    }
}

impl Node {
    /// The parents that no closure captures.
    pub fn get_operands(&self) -> &[NodeId] {
        &self.parents[..self.parents.len() - self.captured_count]
    }
}

impl Graph {
    pub fn add_leaf(&mut self, instruction: InstructionId, iteration: u64, depth: i64) -> NodeId {
        let id = self.add_node(instruction, iteration, Vec::new(), Combinator::All, depth);
        self.nodes[id].depth = depth;
        id
    }

    pub fn add_node(
        &mut self,
        instruction: InstructionId,
        iteration: u64,
        parents: Vec<NodeId>,
        combinator: Combinator,
        weight: i64,
    ) -> NodeId {
        self.nodes.push(Node {
            instruction,
            iteration,
            parents,
            released: Vec::new(),
            captured_count: 0,
            combinator,
            weight,
            depth: 0,
            relative_depth: None,
            copy_range: (0.0, 0.0),
            reference_distance: None,
            state: EngineState::default(),
        });
        self.measure_node(self.nodes.len() - 1);
        self.nodes.len() - 1
    }

    /// Computes the depths and the copy range of a node from those of its parents.
    fn measure_node(&mut self, id: NodeId) {
        self.uncharged_steps += 1;
        let node = &self.nodes[id];
        let parents = || node.parents.iter().map(|&parent| &self.nodes[parent]);
        let depths = parents().map(|parent| parent.depth);
        let relative_depths = parents().map(|parent| parent.relative_depth);
        let (depth, relative_depth) = match node.combinator {
            Combinator::Shallowest => (depths.min(), relative_depths.min().flatten()),
            Combinator::All | Combinator::Any => (depths.max(), relative_depths.max().flatten()),
        };
        let ranges = parents().map(|parent| parent.copy_range).filter(|range| range.1 > 0.0);
        let copy_range = ranges.reduce(|left, right| match node.combinator {
            Combinator::All => (left.0 + right.0, left.1 + right.1),
            Combinator::Any => (left.0.min(right.0), left.1.max(right.1)),
            Combinator::Shallowest => (left.0.min(right.0), left.1.min(right.1)),
        });
        let (weight, distance) = (node.weight, node.reference_distance);
        let node = &mut self.nodes[id];
        node.depth = depth.unwrap_or(0).saturating_add(weight).max(1);
        node.relative_depth = relative_depth.map(|it| it.saturating_add(weight)).max(distance);
        node.copy_range = distance.map_or(copy_range.unwrap_or_default(), |_| (1.0, 1.0));
    }

    pub fn set_reference(&mut self, id: NodeId) {
        let node = &mut self.nodes[id];
        (node.reference_distance, node.relative_depth) = (Some(0), Some(0));
        node.copy_range = (1.0, 1.0);
    }

    /// Returns the nodes that `id` may be, through undecided conditions.
    pub fn list_alternatives(&self, id: NodeId) -> Vec<NodeId> {
        let mut alternatives = Vec::new();
        visit_reachable([id], |id, pending| match self.nodes[id].combinator {
            Combinator::All => alternatives.push(id),
            Combinator::Any | Combinator::Shallowest => pending.extend(&self.nodes[id].parents),
        });
        alternatives
    }

    /// Releases the operands of a node, and returns its former depth.
    pub fn truncate_node(&mut self, id: NodeId) -> i64 {
        let node = &mut self.nodes[id];
        let depth = node.depth;
        node.released = node.parents.drain(..node.get_operands().len()).collect();
        // Spark gives it one new parent: the checkpoint that it is read from.
        node.weight = if node.captured_count == 0 { 2 } else { 1 };
        node.state.is_truncated = true;
        (id..self.nodes.len()).for_each(|later| self.measure_node(later));
        depth
    }

    pub fn mark_node(&mut self, id: NodeId, mark: InstructionId) {
        self.nodes[id].state.pending_mark = Some(mark);
        self.marked_nodes.insert(id);
    }

    pub fn persist_node(&mut self, id: NodeId) {
        let state = &mut self.nodes[id].state;
        (state.is_persisted, state.unpersisted_by) = (true, None);
    }

    pub fn unpersist_node(&mut self, id: NodeId, event: InstructionId) {
        let state = &mut self.nodes[id].state;
        if std::mem::take(&mut state.is_persisted) {
            state.unpersisted_by = Some(event);
        }
    }

    /// Executes the nearest marks among `root` and its ancestors. Spark visits each node only once,
    /// and not past a mark. `action` is `None` for an opaque call, which leaves nodes unvisited.
    pub fn materialize_marks(
        &mut self,
        root: NodeId,
        action: Option<InstructionId>,
    ) -> Vec<MaterializedMark> {
        let (mut marks, mut pending, mut visited) = (Vec::new(), vec![root], FxHashSet::default());
        while let Some(id) = pending.pop() {
            // An opaque call has no effect on the nodes that are older than every mark.
            let has_effect =
                action.is_some() || self.marked_nodes.first().is_some_and(|&it| it <= id);
            let state = &mut self.nodes[id].state;
            if !has_effect || state.first_action.is_some() || !visited.insert(id) {
                continue;
            }
            self.marked_nodes.remove(&id);
            state.first_action = action;
            match (state.pending_mark.take(), state.is_persisted) {
                (Some(mark), is_persisted) => marks.push(MaterializedMark {
                    mark,
                    is_persisted,
                    depth: self.truncate_node(id),
                }),
                (None, _) => pending.extend(self.nodes[id].get_operands()),
            }
        }
        self.uncharged_steps += visited.len() as u64;
        marks
    }

    /// Computes `root` for an action. Returns an `unpersist` that causes a recomputation.
    pub fn compute_node(&mut self, root: NodeId) -> Option<InstructionId> {
        let (mut pending, mut unpersist) = (vec![root], None);
        while let Some(id) = pending.pop() {
            let state = &mut self.nodes[id].state;
            unpersist = unpersist.or(state.unpersisted_by.filter(|_| !state.is_truncated));
            if !std::mem::replace(&mut state.is_computed, true) {
                pending.extend(self.nodes[id].get_operands());
            }
        }
        unpersist
    }

    /// Returns the nodes on the longest path from `root` to a reference node, each with the index
    /// of the next one among its parents.
    pub fn find_critical_path(&self, root: NodeId) -> impl Iterator<Item = (&Node, usize)> {
        let follow = move |id: NodeId| {
            let node = &self.nodes[id];
            let depths = node.parents.iter().map(|&it| self.nodes[it].relative_depth).enumerate();
            let (index, depth) = match node.combinator {
                Combinator::Shallowest => depths.min_by_key(|&(_, depth)| depth),
                _ => depths.rev().max_by_key(|&(_, depth)| depth),
            }?;
            depth.map(|_| (node, index))
        };
        std::iter::successors(follow(root), move |&(node, index)| follow(node.parents[index]))
    }
}
