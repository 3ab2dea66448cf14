//! Finds the conditions that control a slice's truncations, and tells configuration from data.

use super::cycle::DependenceCycle;
use super::schedule::ConditionAssignment;
use super::slice::Slice;
use crate::engines::CardinalitySource;
use crate::trace::{InstructionId, Literal, ONE, Op, Operator, Trace, ZERO, visit_reachable};

#[derive(Default)]
pub struct ControllingConditions {
    /// The conditions that enable or disable a truncation, a mark or an action, most direct first.
    pub enabling: Vec<InstructionId>,
    /// The other conditions that select which node is carried or marked.
    pub selecting: Vec<InstructionId>,
}

impl ControllingConditions {
    pub fn list_all(&self) -> impl Iterator<Item = InstructionId> {
        self.enabling.iter().chain(&self.selecting).copied()
    }
}

/// `exit_conditions` end the loop on some paths that skip a truncation.
pub fn find_controlling_conditions(
    slice: &Slice,
    exit_conditions: Vec<InstructionId>,
) -> ControllingConditions {
    let (trace, cycle, has_marks) = (slice.trace, slice.cycle, slice.has_marks);
    let [mut truncations, mut actions, mut numbers, mut branches]: [Vec<InstructionId>; 4] =
        Default::default();
    for &id in &slice.instructions {
        match trace[id].op {
            Op::Truncate { guard, .. } => truncations.push(guard),
            Op::Event(ref event) if event.kind.is_mark() => truncations.push(event.guard),
            Op::Event(ref event) if has_marks && event.kind.is_action() => {
                actions.push(event.guard)
            }
            Op::Event(ref event) if has_marks => branches.push(event.guard),
            Op::Select { condition, .. } if !trace[id].is_lineage => numbers.push(condition),
            Op::Select { condition, then, otherwise } if trace.is_tested(condition) => {
                // Without marks, the simulation takes the deeper side of an opaque condition.
                if !has_marks
                    && trace[condition].op == Op::Unknown
                    && cycle.is_variant(condition)
                    && !is_reset_unless_empty(cycle, id)
                {
                    continue;
                }
                let carried = if cycle.contains(then) { then } else { otherwise };
                if cycle.is_reset(id) && !enables_growth(cycle, condition, carried) {
                    actions.push(condition);
                } else if cycle.is_reset(id) || has_marks {
                    // A mark is set on one node, so the selected side matters.
                    branches.push(condition);
                }
            }
            _ => {}
        }
    }
    let enabling = [truncations, exit_conditions, actions, numbers].concat();
    let enabling = find_atoms(cycle, &enabling, &slice.forced);
    let mut selecting = find_atoms(cycle, &branches, &slice.forced);
    selecting.retain(|condition| !enabling.contains(condition));
    ControllingConditions { enabling, selecting }
}

/// Whether `condition` is loop-invariant and guards the instruction `grown`.
fn enables_growth(cycle: &DependenceCycle, condition: InstructionId, grown: InstructionId) -> bool {
    let Op::Grow(growth) = &cycle.trace[grown].op else { return false };
    !cycle.is_variant(condition)
        && cycle.split_guard(growth.guard).iter().any(|&(other, _)| other == condition)
}

/// Returns the comparisons of a loop-carried number that guard the growth, such as `i < k`.
pub fn list_growth_thresholds(cycle: &DependenceCycle) -> Vec<Literal> {
    let trace = cycle.trace;
    let guards = cycle.members.iter().filter_map(|&id| match &trace[id].op {
        Op::Grow(growth) => Some(growth.guard),
        _ => None,
    });
    let is_threshold = |&(id, _): &Literal| {
        matches!(trace[id].op, Op::Binary(Operator::Lt, ..))
            && trace[id].provenance.depends_on_counter
    };
    guards.flat_map(|guard| cycle.split_guard(guard)).filter(is_threshold).collect()
}

/// Whether `condition` is an option (`if config.checkpoint`) or an emptiness test
/// (`if !rows.is_empty()`). A truncation that such a condition skips still counts.
pub fn is_configuration_condition(slice: &Slice, condition: InstructionId) -> bool {
    match slice.cycle.is_variant(condition) {
        true => is_emptiness_test(slice.trace, condition),
        false => !slice.trace[condition].provenance.depends_on_counter,
    }
}

pub fn is_emptiness_test(trace: &Trace, condition: InstructionId) -> bool {
    let condition = if let Op::Not(operand) = trace[condition].op { operand } else { condition };
    [true, false].iter().any(|&outcome| may_mean_empty(trace, (condition, outcome)))
}

/// Whether `id` replaces the cycle's value, except in an iteration whose data is empty.
pub fn is_reset_unless_empty(cycle: &DependenceCycle, id: InstructionId) -> bool {
    let trace = cycle.trace;
    let Op::Select { condition, then, .. } = trace[id].op else { return false };
    let is_empty = |literal: Literal| cycle.is_variant(literal.0) && may_mean_empty(trace, literal);
    cycle.is_reset(id)
        && trace.split_literal((condition, cycle.contains(then))).into_iter().any(is_empty)
}

/// Whether `condition` is an emptiness test, and may have the value `outcome` for empty data.
fn may_mean_empty(trace: &Trace, (condition, outcome): Literal) -> bool {
    let get_source = |id: InstructionId| trace[id].provenance.cardinality.map(|it| it.0);
    let is_size = |id: InstructionId| match trace[id].op {
        _ if get_source(id) == Some(CardinalitySource::Rows) => true,
        Op::Length(_) => true,
        // An element of an unknown collection of numbers is data.
        Op::AtMost(limit) => trace[limit].op != Op::Unknown,
        _ => false,
    };
    match trace[condition].op {
        Op::Binary(Operator::Lt, limit, size) if limit <= ONE => is_size(size) && !outcome,
        Op::Binary(Operator::Lt, size, limit) if limit <= ONE => is_size(size) && outcome,
        Op::Binary(Operator::Eq, size, limit) if limit <= ONE => {
            is_size(size) && outcome == (limit == ZERO)
        }
        // The next message or line is data, unlike the first element of this iteration's result.
        Op::HasNext(size) => {
            let is_input = |it| matches!(it, CardinalitySource::Stream | CardinalitySource::Reader);
            !outcome && get_source(size).is_some_and(|source| !is_input(source))
        }
        Op::Variant(size) => !outcome && get_source(size) == Some(CardinalitySource::Rows),
        Op::Unknown => is_size(condition),
        _ => false,
    }
}

/// Whether `condition` skips the growth together with the truncation, as in
/// `if record.is_invalid() { continue }`. The analysis assumes that such records do not occur in
/// exactly the iterations that truncate.
pub fn skips_iteration(slice: &Slice, condition: InstructionId) -> bool {
    let (trace, cycle) = (slice.trace, slice.cycle);
    let is_phi = |side: InstructionId| cycle.phis.iter().any(|phi| phi.id == side);
    let guards_mark = |literal: Literal| {
        let mut marks = slice.marks_and_actions.iter().filter(|event| event.kind.is_mark());
        marks.any(|mark| cycle.split_guard(mark.guard).contains(&literal))
    };
    let is_skip = |literal: Literal| {
        list_atoms(cycle, literal.0).contains(&condition)
            && (!slice.has_marks || guards_mark(literal))
    };
    cycle.has_member(|op| match *op {
        Op::Select { condition, then, otherwise } if is_phi(then) || is_phi(otherwise) => {
            trace.split_literal((condition, is_phi(otherwise))).into_iter().any(is_skip)
        }
        _ => false,
    })
}

/// Returns the operands of `!`, `&&` and `||` in `condition`, recursively.
pub fn list_atoms(cycle: &DependenceCycle, condition: InstructionId) -> Vec<InstructionId> {
    find_atoms(cycle, &[condition], &ConditionAssignment::default())
}

/// [`list_atoms`] for several `conditions`, in order, without the parts that are `excluded`.
pub fn find_atoms(
    cycle: &DependenceCycle,
    conditions: &[InstructionId],
    excluded: &ConditionAssignment,
) -> Vec<InstructionId> {
    let mut atoms = Vec::new();
    visit_reachable(conditions.iter().rev().copied(), |id, pending| match cycle.trace[id].op {
        _ if id == cycle.get_loop().entry_guard || excluded.contains_key(&id) => {}
        Op::Int(_) => {}
        Op::Not(operand) => pending.push(operand),
        Op::Guard(left, right) | Op::Binary(Operator::And | Operator::Or, left, right) => {
            pending.extend([left, right])
        }
        _ => atoms.push(id),
    });
    atoms
}
