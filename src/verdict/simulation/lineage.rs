//! Executes the instructions that build or truncate lineage, and the events on it.

use super::{LogEntry, SimulatedValue, Simulation, TruncationMode};
use crate::trace::{Event, EventKind, Growth, InstructionId, Op};
use crate::verdict::graph::{Combinator, NodeId};

impl Simulation<'_> {
    pub(super) fn evaluate_instruction(&mut self, id: InstructionId) -> SimulatedValue {
        let trace = self.slice.trace;
        let node = match trace[id].op {
            Op::Source => self.graph.add_leaf(id, self.iteration_count, 1),
            Op::Grow(ref growth) => self.execute_growth(id, growth),
            Op::Child(parent) => {
                let node = self.add_node(id, &[parent], Combinator::All, -self.weight_multiplier);
                self.graph.nodes[node].copy_range = (0.0, 0.0);
                node
            }
            Op::MinDepth(left, right) => {
                self.add_node(id, &[left, right], Combinator::Shallowest, 0)
            }
            Op::Element(collection) => self.evaluate_node(collection),
            Op::LoopExit { value, .. } => return self.evaluate_number(value),
            Op::Truncate { input, guard, .. } => self.execute_truncation(id, input, guard),
            Op::Event(ref event) => {
                self.execute_event(id, event);
                return SimulatedValue::Unknown;
            }
            Op::Select { condition, then, otherwise } if trace[id].is_lineage => {
                match self.evaluate_condition(condition) {
                    Some(outcome) => self.evaluate_node(if outcome { then } else { otherwise }),
                    None => self.add_node(id, &[then, otherwise], Combinator::Any, 0),
                }
            }
            _ => return self.evaluate_scalar(id),
        };
        if self.slice.cycle.contains(id) {
            self.record_depth(self.graph.nodes[node].depth);
        }
        SimulatedValue::Node(node)
    }

    pub(super) fn add_node(
        &mut self,
        id: InstructionId,
        inputs: &[InstructionId],
        kind: Combinator,
        weight: i64,
    ) -> NodeId {
        let parents = inputs.iter().map(|&input| self.evaluate_node(input)).collect();
        self.graph.add_node(id, self.iteration_count, parents, kind, weight)
    }

    /// Returns the node of a lineage instruction. A live-in becomes a leaf of its static depth.
    pub(super) fn evaluate_node(&mut self, id: InstructionId) -> NodeId {
        self.get_node(id).unwrap_or_else(|| {
            let depth = self.slice.trace[id].depth.get_total();
            self.observations.is_initial_depth_approximate |= depth.is_none();
            let node = self.graph.add_leaf(id, 0, depth.unwrap_or(1) as i64);
            self.values.insert(id, SimulatedValue::Node(node));
            node
        })
    }

    fn execute_growth(&mut self, id: InstructionId, growth: &Growth) -> NodeId {
        let node_id = self.add_node(id, &growth.inputs, Combinator::All, self.weight_multiplier);
        // `items[0].or(items[1])` joins two values, although one phi node represents both.
        let is_element =
            |&&input: &&InstructionId| matches!(self.slice.trace[input].op, Op::Element(_));
        let element_count = growth.inputs.iter().filter(is_element).count().max(1) as f64;
        let node = &mut self.graph.nodes[node_id];
        node.copy_range = (node.copy_range.0 / element_count, node.copy_range.1 / element_count);
        node.captured_count = growth.captured_count;
        node_id
    }

    fn execute_truncation(
        &mut self,
        id: InstructionId,
        input: InstructionId,
        guard: InstructionId,
    ) -> NodeId {
        let input = self.evaluate_node(input);
        if self.mode == TruncationMode::Disabled {
            return input;
        }
        if self.evaluate_condition(guard) == Some(true) {
            self.append_log(id, self.graph.nodes.len());
            self.record_truncation(self.graph.nodes[input].depth);
            if self.mode == TruncationMode::Immediate {
                self.graph.truncate_node(input);
            }
        }
        let result = self.graph.add_leaf(id, self.iteration_count, 1);
        self.graph.nodes[result].state.is_truncated = true;
        self.graph.nodes[result].released = vec![input];
        result
    }

    fn append_log(&mut self, instruction: InstructionId, node: NodeId) {
        self.log.push(LogEntry { instruction, node, iteration: self.iteration_count });
    }

    fn record_truncation(&mut self, former_depth: i64) {
        self.observations.truncation_count += 1;
        self.record_depth(former_depth);
    }

    fn execute_event(&mut self, id: InstructionId, event: &Event) {
        if self.mode == TruncationMode::Disabled
            || self.evaluate_condition(event.guard) != Some(true)
        {
            return;
        }
        let target = self.evaluate_node(event.target);
        self.append_log(id, target);
        match event.kind {
            kind @ (EventKind::Action | EventKind::PipelinedAction) => {
                let unpersist = self.graph.compute_node(target);
                self.observations.early_unpersist = self.observations.early_unpersist.or(unpersist);
                let is_visited =
                    kind == EventKind::Action || self.graph.nodes[target].state.ends_pipeline();
                self.materialize_marks(target, is_visited.then_some(id));
            }
            EventKind::PossibleAction => self.materialize_marks(target, None),
            EventKind::NonTruncatingCall => {}
            kind => {
                for node in self.graph.list_alternatives(target) {
                    self.graph.uncharged_steps += 1;
                    match kind {
                        EventKind::Persist => self.graph.persist_node(node),
                        EventKind::Unpersist => self.graph.unpersist_node(node, id),
                        _ => self.set_mark(node, id),
                    }
                }
            }
        }
    }

    fn set_mark(&mut self, node: NodeId, mark: InstructionId) {
        let state = &self.graph.nodes[node].state;
        match state.first_action {
            _ if state.is_truncated => {}
            _ if self.mode == TruncationMode::Immediate => {
                let former_depth = self.graph.truncate_node(node);
                self.record_truncation(former_depth);
            }
            Some(action) => self.observations.ignored_mark = Some((mark, action)),
            None => self.graph.mark_node(node, mark),
        }
    }

    fn materialize_marks(&mut self, root: NodeId, action: Option<InstructionId>) {
        for materialized in self.graph.materialize_marks(root, action) {
            self.record_truncation(materialized.depth);
            // The initial value may have been persisted before the loop.
            if let Op::Event(mark) = &self.slice.trace[materialized.mark].op
                && mark.kind == (EventKind::CheckpointMark { is_reliable: true })
                && !materialized.is_persisted
                && self.iteration_count > 2
            {
                self.observations.unpersisted_mark = Some(materialized.mark);
            }
        }
    }
}
