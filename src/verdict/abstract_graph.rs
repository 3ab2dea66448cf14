//! A simulated graph, reduced to what later iterations can observe, so that states can be merged.
//!
//! A node that an action has visited is frozen: nothing below it changes, so only its depth is
//! kept. Of the other nodes, only the roots and the nearest marks below them can still change.

use rustc_hash::FxHashMap;

use super::graph::{Combinator, Graph, Node, NodeId};
use super::slice::Slice;
use crate::trace::{FALSE, InstructionId, visit_reachable};

/// The retained nodes, each after its ancestors.
#[derive(Clone, Default)]
pub struct AbstractGraph {
    pub key: GraphKey,
    distances: Vec<Distances>,
}

/// The structure of an abstract graph, without its depths.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct GraphKey {
    roots: Vec<usize>,
    /// Each with the indexes of its nearest retained ancestors.
    nodes: Vec<(NodeState, Vec<usize>)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum NodeState {
    Frozen,
    Unmarked(Combinator),
    Marked,
}

/// The lengths of the longest paths from a node that pass through no other retained node.
#[derive(Clone, Default, PartialEq)]
struct Distances {
    /// Sorted by the index of the retained node.
    to_nodes: Vec<(usize, i64)>,
    to_leaf: Option<i64>,
    to_reference: Option<i64>,
}

impl Distances {
    fn from_frozen(node: &Node) -> Self {
        Self { to_nodes: Vec::new(), to_leaf: Some(node.depth), to_reference: node.relative_depth }
    }

    /// Raises each distance to at least that of `other` plus `weight`.
    fn include_paths(&mut self, other: &Self, weight: i64) {
        let extend = |length: i64| length.saturating_add(weight);
        self.to_leaf = self.to_leaf.max(other.to_leaf.map(extend));
        self.to_reference = self.to_reference.max(other.to_reference.map(extend));
        for &(node, length) in &other.to_nodes {
            match self.to_nodes.binary_search_by_key(&node, |&(node, _)| node) {
                Ok(index) => self.to_nodes[index].1 = self.to_nodes[index].1.max(extend(length)),
                Err(index) => self.to_nodes.insert(index, (node, extend(length))),
            }
        }
    }
}

/// Replaces the ids of instructions and events, which an abstract graph does not keep.
pub const PLACEHOLDER: InstructionId = FALSE;

impl AbstractGraph {
    pub fn new(slice: &Slice, graph: &Graph, roots: &[NodeId]) -> Self {
        let (result, retained, cache) = Default::default();
        let mut builder = Builder { graph, has_marks: slice.has_marks, result, retained, cache };
        builder.select_retained(roots);
        builder.result.key.roots = roots.iter().map(|&root| builder.add_node(root)).collect();
        builder.result
    }

    /// Takes the maximum of each distance with that in `other`, which must have the same key.
    /// Returns whether a distance has increased.
    pub fn merge_depths(&mut self, other: &Self) -> bool {
        let mut has_increased = false;
        for (distances, other) in self.distances.iter_mut().zip(&other.distances) {
            let former = distances.clone();
            distances.include_paths(other, 0);
            has_increased |= *distances != former;
        }
        has_increased
    }

    /// Returns a small graph with this abstraction, and its roots.
    pub fn to_graph(&self) -> (Graph, Vec<NodeId>) {
        let (mut graph, mut ids) = (Graph::default(), Vec::<NodeId>::new());
        for (&(state, _), distances) in self.key.nodes.iter().zip(&self.distances) {
            let mut parents = Vec::new();
            if distances.to_leaf.or(distances.to_reference).is_some() {
                let leaf = graph.add_leaf(PLACEHOLDER, 0, distances.to_leaf.unwrap_or(1));
                graph.nodes[leaf].reference_distance = distances.to_reference;
                graph.nodes[leaf].relative_depth = distances.to_reference;
                graph.nodes[leaf].state.first_action = Some(PLACEHOLDER);
                parents.push(leaf);
            }
            for &(index, length) in &distances.to_nodes {
                parents.push(match length {
                    0 => ids[index],
                    _ => graph.add_node(PLACEHOLDER, 0, vec![ids[index]], Combinator::All, length),
                });
            }
            let id = match state {
                NodeState::Frozen => parents[0],
                NodeState::Unmarked(it) => graph.add_node(PLACEHOLDER, 0, parents, it, 0),
                NodeState::Marked => graph.add_node(PLACEHOLDER, 0, parents, Combinator::All, 0),
            };
            if state == NodeState::Marked {
                graph.mark_node(id, PLACEHOLDER);
            }
            ids.push(id);
        }
        (graph, self.key.roots.iter().map(|&root| ids[root]).collect())
    }
}

struct Builder<'g> {
    graph: &'g Graph,
    /// Without marks, every node is frozen.
    has_marks: bool,
    result: AbstractGraph,
    /// The retained nodes, each with its index in `result` once it is added.
    retained: FxHashMap<NodeId, Option<usize>>,
    cache: FxHashMap<NodeId, Distances>,
}

impl Builder<'_> {
    fn is_frozen(&self, id: NodeId) -> bool {
        let state = &self.graph.nodes[id].state;
        !self.has_marks || state.first_action.is_some() || state.is_truncated
    }

    fn select_retained(&mut self, roots: &[NodeId]) {
        let graph = self.graph;
        let roots: Vec<_> = (roots.iter().filter(|&&root| !self.is_frozen(root)))
            .flat_map(|&root| graph.list_alternatives(root).into_iter().chain([root]))
            .collect();
        self.retained.extend(roots.iter().map(|&id| (id, None)));
        visit_reachable(roots, |id, pending| match graph.nodes[id].state.pending_mark {
            _ if self.is_frozen(id) => {}
            Some(_) => _ = self.retained.insert(id, None),
            None => pending.extend(&graph.nodes[id].parents),
        });
    }

    /// Adds a node and its retained ancestors to the result, and returns its index.
    fn add_node(&mut self, id: NodeId) -> usize {
        let node = &self.graph.nodes[id];
        let (state, distances) = match self.retained.get(&id) {
            _ if self.is_frozen(id) => (NodeState::Frozen, Distances::from_frozen(node)),
            Some(&Some(index)) => return index,
            _ if node.state.pending_mark.is_some() => (NodeState::Marked, self.measure_paths(id)),
            _ => (NodeState::Unmarked(node.combinator), self.measure_paths(id)),
        };
        let index = self.result.distances.len();
        let ancestors = distances.to_nodes.iter().map(|&(ancestor, _)| ancestor).collect();
        self.result.key.nodes.push((state, ancestors));
        self.result.distances.push(distances);
        self.retained.insert(id, Some(index));
        index
    }

    fn measure_paths(&mut self, id: NodeId) -> Distances {
        let node = &self.graph.nodes[id];
        let to_leaf = node.parents.is_empty().then_some(node.depth);
        let mut distances =
            Distances { to_nodes: Vec::new(), to_leaf, to_reference: node.reference_distance };
        for &parent in &node.parents {
            let from_parent = match self.cache.get(&parent) {
                _ if self.is_frozen(parent) => Distances::from_frozen(&self.graph.nodes[parent]),
                Some(cached) => cached.clone(),
                None if self.retained.contains_key(&parent) => {
                    Distances { to_nodes: vec![(self.add_node(parent), 0)], ..Distances::default() }
                }
                None => {
                    let from_parent = self.measure_paths(parent);
                    self.cache.insert(parent, from_parent.clone());
                    from_parent
                }
            };
            distances.include_paths(&from_parent, node.weight);
        }
        distances
    }
}
