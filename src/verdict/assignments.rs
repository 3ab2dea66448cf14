//! Enumerates the assignments of conditions, without those that differ only in a condition that
//! has no effect. A `match` with n arms, or a conjunction of n options, has n + 1 of them.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::schedule::ConditionAssignment;
use super::slice::Slice;
use crate::budget::Budgeted;
use crate::trace::{InstructionId, Literal, Op, Operator, Trace};

/// For each condition, the literals that hold wherever its outcome is used. Those of an arm of a
/// `match` say that no earlier arm has matched.
pub type Prerequisites = FxHashMap<InstructionId, Vec<Literal>>;

/// A backward dataflow analysis, which intersects the literals of all uses of an instruction.
pub fn find_prerequisites(slice: &Slice) -> Prerequisites {
    let (trace, cycle) = (slice.trace, slice.cycle);
    let conditions = FxHashSet::from_iter(slice.conditions.list_all());
    let mut pending = BTreeMap::from_iter(slice.instructions.iter().map(|&id| (id, None)));
    let phis = slice.instructions.iter().filter_map(|&id| trace.get_phi(id));
    let roots =
        phis.flat_map(|(_, phi)| [phi.initial, phi.next]).chain(slice.exit_tests.keys().copied());
    pending.extend(roots.map(|id| (id, Some(FxHashSet::default()))));
    let mut prerequisites = Prerequisites::default();
    while let Some((id, literals)) = pending.pop_last() {
        let op = &trace[id].op;
        // A truncation is observed even if its result is unused, and so is a loop's exit condition.
        let is_root = matches!(op, Op::Truncate { .. }) || slice.forced.contains_key(&id);
        let literals = literals.filter(|_| !is_root).unwrap_or_default();
        let mut add_use = |operand: InstructionId, added: Vec<Literal>| {
            let mut of_use = literals.clone();
            of_use.extend(added);
            match pending.entry(operand).or_default() {
                Some(common) => common.retain(|literal| of_use.contains(literal)),
                first => *first = Some(of_use),
            }
        };
        match *op {
            _ if id == cycle.get_loop().entry_guard => {}
            Op::Guard(left, right) | Op::Binary(Operator::And, left, right) => {
                add_use(left, Vec::new());
                add_use(right, cycle.split_guard(left));
            }
            Op::Binary(Operator::Or, left, right) => {
                add_use(left, Vec::new());
                add_use(right, trace.split_literal((left, false)));
            }
            Op::Not(operand) => add_use(operand, Vec::new()),
            _ if !cycle.is_variant(id) => {}
            Op::Select { condition, then, otherwise } => {
                add_use(condition, Vec::new());
                add_use(then, trace.split_literal((condition, true)));
                add_use(otherwise, trace.split_literal((condition, false)));
            }
            _ => op.for_each_operand(|operand| add_use(operand, Vec::new())),
        }
        if conditions.contains(&id) {
            prerequisites.insert(id, Vec::from_iter(literals));
        }
    }
    prerequisites
}

/// The extensions of `base` by outcomes for `conditions`.
pub struct Assignments<'t> {
    slice: &'t Slice<'t>,
    base: &'t ConditionAssignment,
    /// Each comes after its prerequisites.
    conditions: Vec<InstructionId>,
}

impl<'t> Assignments<'t> {
    pub fn new(
        slice: &'t Slice<'t>,
        base: &'t ConditionAssignment,
        conditions: &[InstructionId],
    ) -> Self {
        let mut conditions = conditions.to_vec();
        conditions.sort_by_key(|&condition| slice.get_prerequisites(condition).len());
        Self { slice, base, conditions }
    }

    /// Returns the assignments that are all true or all false, except for one condition and its
    /// prerequisites. They take every branch, and cover any three independent conditions.
    pub fn iter_covering(&self) -> impl Iterator<Item = Budgeted<ConditionAssignment>> {
        self.remove_duplicates(self.generate_covering())
    }

    /// Returns the covering assignments, and then all others.
    pub fn iter_all(&self) -> impl Iterator<Item = Budgeted<ConditionAssignment>> {
        // A depth-first traversal of the decision tree. `path` leads to the next leaf.
        let mut next_path = Some(Vec::new());
        let leaves = std::iter::from_fn(move || {
            let (mut path, mut depth) = (next_path.take()?, 0);
            let assignment = self.build_assignment(|_| {
                depth += 1;
                path.resize(path.len().max(depth), true);
                path[depth - 1]
            });
            let last_true = path.iter().rposition(|&outcome| outcome);
            next_path = last_true.map(|index| [&path[..index], &[false]].concat());
            Some(assignment)
        });
        self.remove_duplicates(self.generate_covering().chain(leaves))
    }

    fn generate_covering(&self) -> impl Iterator<Item = Budgeted<ConditionAssignment>> {
        let exceptions = std::iter::once(None).chain(self.conditions.iter().copied().map(Some));
        let pairs = exceptions.flat_map(|exception| [(exception, true), (exception, false)]);
        pairs.map(|(exception, default)| {
            let mut outcomes = ConditionAssignment::default();
            if let Some(condition) = exception {
                outcomes.extend(self.slice.get_prerequisites(condition).iter().copied());
                outcomes.insert(condition, !default);
            }
            self.build_assignment(|id| outcomes.get(&id).copied().unwrap_or(default))
        })
    }

    fn remove_duplicates(
        &self,
        assignments: impl Iterator<Item = Budgeted<ConditionAssignment>>,
    ) -> impl Iterator<Item = Budgeted<ConditionAssignment>> {
        let mut visited = FxHashSet::default();
        assignments.filter(move |assignment| match assignment {
            Ok(outcomes) => {
                visited.insert(Vec::from_iter(self.conditions.iter().map(|id| outcomes[id])))
            }
            Err(_) => true,
        })
    }

    /// Calls `choose_outcome` for each condition that may have an effect. The others are true.
    fn build_assignment(
        &self,
        mut choose_outcome: impl FnMut(InstructionId) -> bool,
    ) -> Budgeted<ConditionAssignment> {
        let mut assignment = self.base.clone();
        for &condition in &self.conditions {
            let mut cache = FxHashMap::default();
            let is_unused = self.slice.get_prerequisites(condition).iter().any(|&(id, outcome)| {
                evaluate_condition(self.slice.trace, &assignment, id, &mut cache) == Some(!outcome)
            });
            self.slice.budget.charge_steps(1 + cache.len() as u64)?;
            assignment.insert(condition, is_unused || choose_outcome(condition));
        }
        Ok(assignment)
    }
}

/// Evaluates `condition` in three-valued logic.
fn evaluate_condition(
    trace: &Trace,
    assignment: &ConditionAssignment,
    condition: InstructionId,
    cache: &mut FxHashMap<InstructionId, Option<bool>>,
) -> Option<bool> {
    if let Some(&cached) = cache.get(&condition) {
        return cached;
    }
    let outcome = assignment.get(&condition).copied().or_else(|| {
        trace[condition].op.evaluate_logic(|id| evaluate_condition(trace, assignment, id, cache))
    });
    cache.insert(condition, outcome);
    outcome
}
