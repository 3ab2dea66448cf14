//! The cycles of a loop's lineage dependence graph.

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::{DiGraphMap, UnGraphMap};
use petgraph::visit::{Dfs, Walker as _};
use rustc_hash::FxHashSet;

use crate::trace::{
    InstructionId, Literal, Loop, LoopCarriedVariable, LoopId, Op, Phi, Trace, visit_reachable,
};

/// A strongly connected component of lineage instructions that contains phi nodes of one loop.
pub struct DependenceCycle<'t> {
    pub trace: &'t Trace,
    pub loop_id: LoopId,
    pub phis: Vec<&'t Phi>,
    pub members: FxHashSet<InstructionId>,
}

/// The values that the depth of a cycle depends on.
#[derive(Default)]
pub struct CycleInputs {
    /// The cycle's phi nodes, and the other phi nodes of its loop that flow into it.
    pub phis: Vec<InstructionId>,
    /// The values that are defined before the loop.
    pub live_ins: Vec<InstructionId>,
}

/// Returns the cycles that contain a growing operation, ordered by their first phi node.
pub fn find_cycles(trace: &Trace, loop_id: LoopId) -> Vec<DependenceCycle<'_>> {
    let record = &trace[loop_id];
    let lineage_phis = || record.phis.iter().filter(|phi| phi.get_variable().is_some());
    let mut graph =
        DiGraphMap::<InstructionId, ()>::from_edges(lineage_phis().map(|phi| (phi.id, phi.next)));
    visit_reachable(lineage_phis().map(|phi| phi.next), |id, pending| {
        if record.instructions.contains(&id.index()) {
            trace.for_each_parent(id, |parent| {
                graph.add_edge(id, parent, ());
                pending.push(parent);
            });
        }
    });
    let mut cycles = Vec::new();
    for members in kosaraju_scc(&graph) {
        if members.len() > 1 && members.iter().any(|&id| matches!(trace[id].op, Op::Grow(_))) {
            let members = FxHashSet::from_iter(members);
            let phis = lineage_phis().filter(|phi| members.contains(&phi.id)).collect();
            cycles.push(DependenceCycle { trace, loop_id, phis, members });
        }
    }
    cycles.retain(|cycle| !cycle.phis.is_empty());
    cycles.sort_by_key(|cycle| cycle.phis[0].id);
    cycles
}

impl<'t> DependenceCycle<'t> {
    pub fn get_loop(&self) -> &'t Loop {
        &self.trace[self.loop_id]
    }

    pub fn contains(&self, id: InstructionId) -> bool {
        self.members.contains(&id)
    }

    pub fn has_member(&self, predicate: impl Fn(&Op) -> bool) -> bool {
        self.members.iter().any(|&member| predicate(&self.trace[member].op))
    }

    /// Whether the value of `id` may differ between iterations of the loop.
    pub fn is_variant(&self, id: InstructionId) -> bool {
        self.trace.is_loop_variant(self.loop_id, id)
    }

    /// Whether `id` selects between the cycle's value and one that does not depend on it.
    pub fn is_reset(&self, id: InstructionId) -> bool {
        let Op::Select { then, otherwise, .. } = self.trace[id].op else { return false };
        self.contains(id) && self.contains(then) != self.contains(otherwise)
    }

    /// Returns the conjuncts that `guard` adds to the loop's entry guard.
    pub fn split_guard(&self, guard: InstructionId) -> Vec<Literal> {
        self.trace.split_guard(guard, self.get_loop().entry_guard)
    }

    /// Prefers a declared, untruncated variable to a collection element or a fold's accumulator.
    pub fn choose_reported_variable(&self) -> Option<&'t LoopCarriedVariable> {
        let variables = self.phis.iter().filter_map(|phi| Some((phi.next, phi.get_variable()?)));
        let best = variables.min_by_key(|&(next, variable)| {
            let is_truncated = matches!(self.trace[next].op, Op::Truncate { .. });
            (is_truncated, variable.is_in_collection, variable.declaration.is_none())
        });
        best.map(|(_, variable)| variable)
    }

    pub fn find_inputs(&self) -> CycleInputs {
        let mut inputs = CycleInputs::default();
        visit_reachable([self.phis[0].id], |id, pending| match self.trace.get_phi(id) {
            _ if !self.is_variant(id) => inputs.live_ins.push(id),
            Some((loop_id, phi)) if loop_id == self.loop_id => {
                inputs.phis.push(id);
                inputs.live_ins.push(phi.initial);
                pending.push(phi.next);
            }
            _ => self.trace.for_each_parent(id, |parent| pending.push(parent)),
        });
        inputs
    }

    /// Returns those of `roots` and their ancestors that share loop-variant lineage with the cycle.
    pub fn find_connected(
        &self,
        roots: impl Iterator<Item = InstructionId>,
    ) -> FxHashSet<InstructionId> {
        let (start, mut graph) = (self.phis[0].id, UnGraphMap::<InstructionId, ()>::new());
        visit_reachable(roots.chain([start]).filter(|&id| self.is_variant(id)), |id, pending| {
            self.trace.for_each_parent(id, |parent| {
                if self.is_variant(parent) {
                    graph.add_edge(id, parent, ());
                    pending.push(parent);
                }
            });
        });
        Dfs::new(&graph, start).iter(&graph).collect()
    }
}
