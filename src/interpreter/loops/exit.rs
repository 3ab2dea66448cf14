//! The exit edges of a loop, and the values of its variables afterwards.

use std::rc::Rc;

use super::{LoopEntry, Termination};
use crate::interpreter::control_flow::{Edge, EdgeKind};
use crate::interpreter::join::{JoinContext, JoinKind, TermKind};
use crate::interpreter::state::State;
use crate::interpreter::{Interpreter, Lineage, Value};
use crate::trace::{ExitEdge, FALSE, InstructionId, LoopId, Op, Provenance, ZERO};
use crate::verdict::trip_count;

/// Where an exit edge leads.
#[derive(Clone, Copy)]
enum Destination {
    AfterLoop,
    /// An enclosing jump target, by its index.
    Target(usize, EdgeKind),
}

impl Interpreter<'_> {
    /// Joins the exit edges. The loop is assumed to run at least once, because an empty one neither
    /// adds depth nor skips a truncation.
    pub(super) fn exit_loop(
        &mut self,
        entry: &LoopEntry,
        header_state: &State,
        exits: Vec<Edge>,
    ) -> Value {
        let edges = self.collect_exit_edges(entry, exits);
        let (edge_count, mut remaining_guard) = (edges.len(), entry.state.guard);
        let mut following = Vec::new();
        for (index, (Edge { state, value }, destination)) in edges.into_iter().enumerate() {
            let (guard, is_last) = (state.guard, index + 1 == edge_count);
            self.get_active_loop().is_normal_exit =
                is_last && entry.spec.termination == Termination::AfterIteration;
            self.state = state;
            self.join_into_state(header_state, &mut JoinContext::new(JoinKind::LoopExit(entry.id)));
            self.state.guard = remaining_guard;
            let value = self.compute_exit_value(value);
            let is_taken = (!is_last).then(|| self.create_unknown_term());
            if let Some(is_taken) = is_taken {
                let is_not_taken = self.trace.create_not(is_taken);
                self.assume_condition(is_taken);
                remaining_guard = self.trace.extend_guard(remaining_guard, is_not_taken);
            }
            match destination {
                Destination::Target(target_index, kind) => self.add_edge(target_index, kind, value),
                Destination::AfterLoop => {
                    self.trace[entry.id].exits.push(ExitEdge { guard, is_taken });
                    following.push(Edge { state: self.state.clone(), value });
                }
            }
        }
        self.state = State { guard: FALSE, slots: entry.state.slots.clone() };
        self.join_paths(following, Value::Bottom)
    }

    fn collect_exit_edges(
        &mut self,
        entry: &LoopEntry,
        mut exits: Vec<Edge>,
    ) -> Vec<(Edge, Destination)> {
        if entry.spec.termination == Termination::AfterIteration {
            let state = if self.is_unreachable() { &entry.state } else { &self.state };
            exits.push(Edge { state: state.clone(), value: Value::Bottom });
        }
        let mut edges = Vec::new();
        let targets = self.control.targets.iter_mut().zip(&entry.edge_counts);
        for (index, (target, &(exit_count, back_count))) in targets.enumerate() {
            let to_target = |kind| move |edge| (edge, Destination::Target(index, kind));
            edges.extend(target.exit_edges.drain(exit_count..).map(to_target(EdgeKind::Exit)));
            edges.extend(target.back_edges.drain(back_count..).map(to_target(EdgeKind::Back)));
        }
        exits.retain(|edge| !edge.state.is_unreachable());
        edges.extend(exits.into_iter().map(|edge| (edge, Destination::AfterLoop)));
        edges
    }

    /// The term after the loop for one that is `at_header` at the start of the last iteration and
    /// `at_exit` at its exit edge.
    pub(in crate::interpreter) fn compute_exit_term(
        &mut self,
        id: LoopId,
        at_header: InstructionId,
        at_exit: InstructionId,
        kind: TermKind,
    ) -> InstructionId {
        let find_phi = |term| self.trace.get_phi(term).filter(|(owner, _)| *owner == id);
        let phi = find_phi(at_header).filter(|_| !self.control.is_discovering);
        let Some(phi) = phi.map(|(_, phi)| phi.clone()) else { return at_exit };
        // At a normal exit every phi node has advanced, so a copy of another one is this one.
        let is_copy = find_phi(at_exit).is_some() && self.get_active_loop().is_normal_exit;
        let value = if is_copy { at_header } else { at_exit };
        let upper_bound = match kind {
            TermKind::Lineage(..) => return self.compute_exit_node(value),
            TermKind::Tag if self.trace.as_int(value).is_some() => return value,
            TermKind::Tag => None,
            TermKind::Number | TermKind::Length => {
                trip_count::create_exit_bound(&mut self.trace, id, &phi)
            }
        };
        let depends_on_counter = self.trace[phi.initial].provenance.depends_on_counter;
        let provenance =
            Provenance { element_of: None, depends_on_counter, ..self.trace[value].provenance };
        let loop_depth = self.get_loop_depth() - 1;
        let upper_bound = upper_bound.unwrap_or_else(|| {
            let unknown = self.trace.add_instruction(Op::Unknown, loop_depth, provenance);
            if let TermKind::Length = kind {
                self.trace.intern_instruction(Op::Length(unknown))
            } else {
                unknown
            }
        });
        self.trace.add_instruction(Op::LoopExit { value, upper_bound }, loop_depth, provenance)
    }

    fn compute_exit_node(&mut self, value: InstructionId) -> InstructionId {
        let op = Op::LoopExit { value, upper_bound: ZERO };
        let node =
            self.trace.add_instruction(op, self.get_loop_depth() - 1, self.trace[value].provenance);
        if let Some(active) = self.control.loops.last_mut() {
            self.trace[node].depth =
                active.exit_depths.compute_depth(&self.trace, active.id, value);
        }
        node
    }

    fn compute_exit_value(&mut self, value: Value) -> Value {
        match self.summarize_children(&value) {
            Value::Optional(optional) => Value::optional(
                optional.is_present,
                self.compute_exit_value(optional.payload.clone()),
            ),
            Value::Object(mut object) if !self.control.is_discovering => {
                if let Lineage::Own { node: Some(node), .. } =
                    &mut Rc::make_mut(&mut object).lineage
                {
                    *node = self.compute_exit_node(*node);
                }
                Value::Object(object)
            }
            other => other,
        }
    }
}
