//! Searches the paths by which a loop-carried value depends on its previous value.

use crate::facts::LoopCarriedValue;
use crate::trace::{Op, Trace, visit_reachable};

/// Whether one has an instruction that satisfies `is_required`, and none that `is_excluded`.
pub fn has_cycle_path(
    trace: &Trace,
    carried: &LoopCarriedValue,
    is_required: impl Fn(&Op) -> bool,
    is_excluded: impl Fn(&Op) -> bool,
) -> bool {
    let phis = &carried.cycle.phis;
    let next_values = phis.iter().filter_map(|&id| Some((trace.get_phi(id)?.1.next, false)));
    let reached = visit_reachable(next_values, |(id, has_required), pending| {
        let op = &trace[id].op;
        if trace.is_loop_variant(carried.cycle.loop_id, id)
            && !phis.contains(&id)
            && !is_excluded(op)
        {
            let has_required = has_required || is_required(op);
            trace.for_each_parent(id, |parent| pending.push((parent, has_required)));
        }
    });
    phis.iter().any(|&id| reached.contains(&(id, true)))
}
