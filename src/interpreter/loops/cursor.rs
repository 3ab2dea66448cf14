//! Loops that move a cursor along a linked list: to append at its tail, or to release it.

use crate::interpreter::state::State;
use crate::interpreter::{
    AccessPath, Containment, Interpreter, Lineage, Projection, TypedNode, Value,
};
use crate::source::Span;
use crate::trace::{Growth, InstructionId, LocationId, Op, visit_reachable};

/// A node that the current iteration has appended.
struct AppendedNode {
    typed: TypedNode,
    value: Value,
    /// The statement of a callee that linked it.
    link: Option<LocationId>,
}

impl Interpreter<'_> {
    /// For `tail = &mut tail.insert(node).next`: treats the appended node as prepended, which gives
    /// the same depth, and restores the cursor. `header_state` is the state in which the iteration
    /// began, at `first_instruction`.
    pub(super) fn rewind_cursors(
        &mut self,
        header_state: &State,
        first_instruction: InstructionId,
    ) {
        let mut next_index = 0;
        while let Some(frame_index) =
            header_state.slots.find_difference(&self.state.slots, next_index)
            && let Some(header_slots) = header_state.slots.get_frame(frame_index)
            && let Some(current_slots) = self.state.slots.get_frame(frame_index)
        {
            next_index = frame_index + 1;
            for slot in header_slots.list_differing_slots(current_slots) {
                let cursor = header_state.slots.get(frame_index, slot);
                if let Some(old) = cursor.as_mutable_reference()
                    && let Value::Reference { path: new, .. } =
                        self.state.slots.get(frame_index, slot).clone()
                    && let Some(appended) = self.find_appended_node(old, &new, first_instruction)
                {
                    let current_state = std::mem::replace(&mut self.state, header_state.clone());
                    let chain = self.read_path(old);
                    self.state = current_state;
                    let is_leaf = self.trace[appended.typed.node].op == Op::Source;
                    if is_leaf && !self.outlives_outer_iteration(frame_index, slot) {
                        self.get_active_loop().overwritten_chains.push(old.clone());
                    }
                    self.prepend_node(old, &chain, appended);
                    self.state.slots.set(frame_index, slot, cursor.clone());
                }
            }
        }
    }

    /// Whether a variable was initialized before the current iteration of the enclosing loop.
    fn outlives_outer_iteration(&self, frame_index: usize, slot: usize) -> bool {
        let outer = self.control.loops.iter().rev().nth(1);
        outer.is_some_and(|outer| !outer.header_slots.get(frame_index, slot).is_bottom())
    }

    /// Returns the state before a loop without the chains that its first iteration overwrites.
    pub(super) fn clear_overwritten_chains(&mut self, initial: State) -> State {
        let current_state = std::mem::replace(&mut self.state, initial);
        for path in std::mem::take(&mut self.get_active_loop().overwritten_chains) {
            let chain = self.read_path(&path);
            let unknown = self.create_unknown_like(&chain);
            self.write_path(&path, unknown, self.span);
        }
        std::mem::replace(&mut self.state, current_state)
    }

    /// The new node between the cursor's `old` and `new` positions.
    fn find_appended_node(
        &mut self,
        old: &AccessPath,
        new: &AccessPath,
        first_instruction: InstructionId,
    ) -> Option<AppendedNode> {
        // A cursor that moves only on some paths is treated as moving on all.
        let moved = self.find_other_referent(new, old);
        let new = moved.as_ref().unwrap_or(new);
        let moves =
            new.projections.strip_prefix(&old.projections[..]).filter(|it| !it.is_empty())?;
        // A cursor that selects among children is in a trie, which is as deep as its longest key.
        if (old.frame, old.frame_index, old.slot) != (new.frame, new.frame_index, new.slot)
            || moves.iter().any(|projection| matches!(projection, Projection::Element(_)))
        {
            return None;
        }
        let (mut value, link) = (self.read_path(old), self.find_link_update(new));
        moves.iter().find_map(|projection| {
            value = self.read_projection(&value, projection);
            let typed = self.compute_node(value.as_object()?)?;
            let candidates = visit_reachable([typed.node], |id, pending| {
                if let (Op::Select { then, otherwise, .. }, Some(_)) = (&self.trace[id].op, &moved)
                {
                    pending.extend([then, otherwise]);
                }
            });
            let is_new = candidates.iter().any(|&id| {
                id >= first_instruction && matches!(self.trace[id].op, Op::Source | Op::Grow(_))
            });
            (is_new && typed.class.is_user_defined()).then(|| AppendedNode {
                typed,
                value: value.clone(),
                link,
            })
        })
    }

    fn prepend_node(&mut self, path: &AccessPath, chain: &Value, appended: AppendedNode) {
        let AppendedNode { mut typed, value, link } = appended;
        let inputs = self.collect_nodes(chain, typed.class, Containment::Definite);
        let Some(object) = value.as_object() else { return };
        let Lineage::Own { location, .. } = object.lineage else { return };
        let location = link.unwrap_or(location);
        let in_this_body =
            self.trace.iter_call_chain(location).find(|it| it.inlined_at == self.stack.inlined_at);
        let span = in_this_body.map_or(self.span, |it| it.location.span);
        if !inputs.is_empty() {
            let constructor = self.describe_constructor(object);
            let growth = self.describe_growth(inputs, &constructor.name, span);
            typed.node =
                self.add_growth(Growth { container_count: constructor.container_count, ..growth });
        }
        let list = self.create_node_object(typed).into();
        let is_optional = matches!(chain, Value::Optional(_));
        self.write_path(path, if is_optional { Value::present(list) } else { list }, span);
    }

    /// Called when `link` is moved out of a node. A loop with no trip count that does so, such as
    /// `while let Some(mut node) = next { next = node.next.take() }`, releases the whole list.
    pub fn record_unlinking(&mut self, link: &Value, span: Span) {
        let trip_count = self.control.loops.last().map(|active| self.trace[active.id].trip_count);
        let is_unbounded =
            trip_count.is_some_and(|it| matches!(self.trace[it].op, Op::Unbounded(_)));
        if is_unbounded && !self.control.is_discovering {
            let lineage = self.collect_lineage(link, Containment::Definite);
            if lineage.iter().any(|typed| matches!(self.trace[typed.node].op, Op::Child(_))) {
                self.record_disposal(link, span);
            }
        }
    }
}
