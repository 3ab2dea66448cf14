//! The depths of a loop's values after the loop, from which later loops start.

use rustc_hash::FxHashMap;

use super::cycle::DependenceCycle;
use crate::facts::LoopCarriedValue;
use crate::trace::{Depth, InstructionId, LoopId, Trace};

#[derive(Default)]
pub struct ExitDepths {
    cache: FxHashMap<InstructionId, Depth>,
    lacks_verdicts: bool,
}

impl ExitDepths {
    /// For a loop whose verdicts were not computed: all that it carries has an unknown depth.
    pub fn without_verdicts() -> Self {
        Self { lacks_verdicts: true, ..Self::default() }
    }

    pub(super) fn record_verdict(&mut self, cycle: &DependenceCycle, value: &LoopCarriedValue) {
        let added = value
            .max_untruncated_iterations
            .map_or(0, |count| (count as f64 * value.depth_per_iteration) as u64);
        let depth =
            Depth::new(value.max_depth, added.saturating_add(value.depth_from_earlier_loops));
        self.cache.extend(cycle.members.iter().map(|&member| (member, depth)));
    }

    /// Returns an upper bound on the depth of instruction `id` when the loop ends.
    pub fn compute_depth(&mut self, trace: &Trace, loop_id: LoopId, id: InstructionId) -> Depth {
        let static_depth = trace[id].depth;
        if static_depth.get_total().is_some()
            || id < trace[loop_id].first_instruction
            || self.lacks_verdicts
        {
            return static_depth;
        } else if let Some(&cached) = self.cache.get(&id) {
            return cached;
        }
        let depth = stacker::maybe_grow(64 << 10, 1 << 20, || match trace.get_phi(id) {
            Some((phi_loop, phi)) if phi_loop == loop_id => {
                // A cycle without a verdict does not grow, so its phi node starts the recursion.
                let initial_depth = trace[phi.initial].depth;
                self.cache.insert(id, initial_depth);
                initial_depth.max(self.compute_depth(trace, loop_id, phi.next))
            }
            _ => Depth::from_operands(&trace[id].op, |operand| {
                self.compute_depth(trace, loop_id, operand)
            }),
        });
        let depth = Depth::new(
            depth.get_total(),
            depth.get_loop_contribution().max(static_depth.get_loop_contribution()),
        );
        self.cache.insert(id, depth);
        depth
    }
}
