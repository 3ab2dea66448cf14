//! The data-dependent exits that end an inner loop in the middle of an iteration.

use rustc_hash::FxHashMap;

use crate::trace::{InstructionId, Literal, LoopId, LoopKind, Op, Trace, visit_reachable};

pub struct EarlyExit {
    /// An index into the loop's exit edges.
    pub edge_index: usize,
    /// The conditions that differ from a complete iteration, each with the outcome that the exit
    /// requires, or with `None` if the exit comes before the condition.
    pub conditions: FxHashMap<InstructionId, Option<bool>>,
}

/// Returns the early exits of a loop, and the index of the last of its other exit edges.
pub fn classify_exits(trace: &Trace, loop_id: LoopId) -> (Vec<EarlyExit>, Option<usize>) {
    let record = &trace[loop_id];
    let mut back_edge = trace.list_back_edge_conditions(loop_id);
    let is_data = |&(condition, _): &Literal| depends_on_data(trace, loop_id, condition);
    let (mut early_exits, mut normal_exit) = (Vec::new(), None);
    if record.kind == LoopKind::Recursion && record.exits.len() == 1 {
        // The returns were joined into one edge, which any test before the recursive call may take.
        back_edge.sort_unstable();
        for (index, &(condition, outcome)) in back_edge.iter().enumerate() {
            if is_data(&(condition, outcome)) {
                let unreached = back_edge[index + 1..].iter().map(|&(later, _)| (later, None));
                let conditions = unreached.chain([(condition, Some(!outcome))]).collect();
                early_exits.push(EarlyExit { edge_index: 0, conditions });
            }
        }
        return (early_exits, Some(0));
    }
    for (edge_index, edge) in record.exits.iter().enumerate() {
        let required = trace.split_guard(edge.guard, record.entry_guard);
        let specific = || required.iter().filter(|literal| !back_edge.contains(literal));
        if specific().any(is_data) {
            let unreached = back_edge.iter().filter(|literal| !required.contains(literal));
            let conditions = (unreached.map(|&(condition, _)| (condition, None)))
                .chain(specific().map(|&(condition, outcome)| (condition, Some(outcome))));
            early_exits.push(EarlyExit { edge_index, conditions: conditions.collect() });
        } else {
            normal_exit = Some(edge_index);
        }
    }
    (early_exits, normal_exit)
}

/// Whether `condition` depends on more than counters and the number of remaining elements.
fn depends_on_data(trace: &Trace, loop_id: LoopId, condition: InstructionId) -> bool {
    let mut is_data = false;
    visit_reachable([condition], |id, pending| match &trace[id].op {
        _ if !trace.is_loop_variant(loop_id, id) => {}
        Op::HasNext(_) | Op::Length(_) => {}
        Op::AtMost(_) => is_data = true,
        Op::Unknown => is_data |= id != condition || trace[id].provenance.cardinality.is_none(),
        op => op.for_each_operand(|operand| pending.push(operand)),
    });
    is_data
}
