//! The variables of one frame, as a persistent tree. A copy, a write and a comparison of two copies
//! cost little however many variables the function has.

use std::rc::Rc;

use crate::interpreter::Value;

const SLOTS_PER_NODE: usize = 16;
const CHILDREN_PER_NODE: usize = 8;

#[derive(Clone, Default)]
pub struct FrameSlots {
    length: usize,
    root: Subtree,
}

/// In `None`, every slot is [`Value::Bottom`].
type Subtree = Option<Rc<Node>>;

/// Nodes are numbered in breadth-first order, as in a binary heap.
#[derive(Clone, Default)]
struct Node {
    values: [Value; SLOTS_PER_NODE],
    children: [Subtree; CHILDREN_PER_NODE],
}

impl FrameSlots {
    pub fn new(length: usize) -> Self {
        Self { length, root: None }
    }

    pub fn count_slots(&self) -> usize {
        self.length
    }

    pub fn iter(&self) -> impl Iterator<Item = &Value> {
        (0..self.length).map(|slot| self.get(slot))
    }

    pub fn get(&self, slot: usize) -> &Value {
        let node = self.find_node(slot / SLOTS_PER_NODE);
        node.map_or(&Value::Bottom, |node| &node.values[slot % SLOTS_PER_NODE])
    }

    /// Extends the frame if `slot` is beyond its end.
    pub fn get_mut(&mut self, slot: usize) -> &mut Value {
        self.length = self.length.max(slot + 1);
        &mut self.get_node_mut(slot / SLOTS_PER_NODE).values[slot % SLOTS_PER_NODE]
    }

    pub fn truncate(&mut self, length: usize) {
        (length..self.length).for_each(|slot| *self.get_mut(slot) = Value::Bottom);
        self.length = self.length.min(length);
    }

    pub fn is_shared_with(&self, other: &Self) -> bool {
        self.root.as_ref().map(Rc::as_ptr) == other.root.as_ref().map(Rc::as_ptr)
    }

    /// The slots, in ascending order, that have a value here and not the identical one in `other`.
    pub fn list_differing_slots(&self, other: &Self) -> Vec<usize> {
        let mut slots = Vec::new();
        collect_differences(self.root.as_deref(), other.root.as_deref(), 0, &mut slots);
        slots.sort_unstable();
        slots
    }

    fn find_node(&self, index: usize) -> Option<&Node> {
        let Some(rank) = index.checked_sub(1) else { return self.root.as_deref() };
        self.find_node(rank / CHILDREN_PER_NODE)?.children[rank % CHILDREN_PER_NODE].as_deref()
    }

    fn get_node_mut(&mut self, index: usize) -> &mut Node {
        let subtree = match index.checked_sub(1) {
            Some(rank) => {
                &mut self.get_node_mut(rank / CHILDREN_PER_NODE).children[rank % CHILDREN_PER_NODE]
            }
            None => &mut self.root,
        };
        Rc::make_mut(subtree.get_or_insert_default())
    }
}

fn collect_differences(
    node: Option<&Node>,
    other: Option<&Node>,
    index: usize,
    slots: &mut Vec<usize>,
) {
    let Some(node) = node.filter(|&node| other.is_none_or(|it| !std::ptr::eq(node, it))) else {
        return;
    };
    for (offset, value) in node.values.iter().enumerate() {
        if !value.is_bottom() && other.is_none_or(|it| !value.is_identical(&it.values[offset])) {
            slots.push(index * SLOTS_PER_NODE + offset);
        }
    }
    for (offset, child) in node.children.iter().enumerate().filter(|(_, child)| child.is_some()) {
        let other = other.and_then(|it| it.children[offset].as_deref());
        collect_differences(child.as_deref(), other, index * CHILDREN_PER_NODE + offset + 1, slots);
    }
}
