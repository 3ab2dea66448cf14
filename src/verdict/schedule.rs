//! The branch outcomes that a simulation uses for conditions that it cannot evaluate.

use rustc_hash::FxHashMap;

use crate::trace::InstructionId;

/// A pseudo-condition: whether inner loops with an unknown trip count run more than once.
pub const LONG_INNER_LOOPS: InstructionId = InstructionId::new(u32::MAX as usize);

pub type ConditionAssignment = FxHashMap<InstructionId, bool>;

#[derive(Clone, Default)]
pub struct BranchSchedule {
    /// The conditions with the same outcome in every iteration.
    pub fixed: ConditionAssignment,
    /// The successive outcomes of other conditions. Each list repeats.
    pub outcomes: FxHashMap<InstructionId, Vec<bool>>,
    /// The successive runs of each inner loop, by its induction variable. Each list repeats.
    pub inner_runs: FxHashMap<InstructionId, Vec<InnerLoopRun>>,
}

#[derive(Clone, Copy)]
pub struct InnerLoopRun {
    pub complete_iterations: u64,
    /// The index of the early exit that the next iteration takes.
    pub early_exit: Option<usize>,
}

/// The number of entries that a simulation has read from each list, and 1 for a fixed outcome.
pub type ScheduleCursor = FxHashMap<InstructionId, usize>;

impl BranchSchedule {
    pub fn has_outcome(&self, condition: InstructionId) -> bool {
        self.fixed.contains_key(&condition) || self.outcomes.contains_key(&condition)
    }

    pub fn has_short_inner_loops(&self) -> bool {
        self.fixed.get(&LONG_INNER_LOOPS) == Some(&false)
    }

    pub fn read_outcome(
        &self,
        condition: InstructionId,
        cursor: &mut ScheduleCursor,
    ) -> Option<bool> {
        let fixed = self.fixed.get(&condition).copied();
        cursor.extend(fixed.map(|_| (condition, 1)));
        fixed.or_else(|| read_next(&self.outcomes, condition, cursor))
    }
}

/// Returns the next entry of the list for `key`, and advances `cursor`.
pub fn read_next<T: Copy>(
    lists: &FxHashMap<InstructionId, Vec<T>>,
    key: InstructionId,
    cursor: &mut ScheduleCursor,
) -> Option<T> {
    let list = lists.get(&key).filter(|list| !list.is_empty())?;
    let index = cursor.entry(key).or_default();
    *index += 1;
    Some(list[(*index - 1) % list.len()])
}
