//! Combines the bounds on a loop's trip count: its collection, its exits and a directive.

use super::LoopSpec;
use crate::engines::CardinalitySource;
use crate::facts::TripCount;
use crate::interpreter::{Interpreter, Value};
use crate::source::{DirectiveKind, Location};
use crate::trace::{InstructionId, LoopId, Op, Phi, Provenance, TripCountBound, UnboundedCause};
use crate::verdict::trip_count;

impl Interpreter<'_> {
    pub(super) fn compute_trip_count(&mut self, id: LoopId, spec: &LoopSpec) -> TripCount {
        let exit_bound = trip_count::derive_from_exits(&mut self.trace, id);
        let mut error_conditions =
            std::mem::take(&mut self.get_active_loop().error_conditions).into_iter();
        self.trace[id].has_counter_check = error_conditions
            .any(|condition| trip_count::is_iteration_limit(&self.trace, id, condition));
        let bounds = spec.element_count.into_iter().chain(exit_bound);
        if let Some(bound) = bounds.reduce(|left, right| self.trace.create_min(left, right)) {
            self.trace[id].trip_count = bound;
        }
        let (term, derived) =
            (self.trace[id].trip_count, trip_count::compute_trip_count(&self.trace, id));
        self.classify_elements(id, spec, derived);
        let is_declared = self.apply_at_most_directive(id, derived);
        let mut count = match self.trace[id].trip_count == term {
            true => derived,
            false => trip_count::compute_trip_count(&self.trace, id),
        };
        let workspace = self.context.workspace;
        let path = &workspace.get_file(self.trace[id].body.file).path;
        if count.bound == TripCountBound::PerItem
            && let Some(item_count) = workspace.get_settings(path).assume_items
        {
            (count.bound, count.is_assumed) = (TripCountBound::Known(item_count), true);
        }
        count.is_presumed |= is_declared;
        count.is_every_column &= self.get_active_loop().element_uses.is_used_as_column_name;
        count.is_index_range = self.get_active_loop().element_uses.is_used_as_index;
        self.trace[id].trip_count_bound = count.bound;
        count
    }

    /// Makes the trip count per column or per item, by the type and the use of the elements. That
    /// then also holds for a collection that the loop builds.
    fn classify_elements(&mut self, id: LoopId, spec: &LoopSpec, derived: TripCount) {
        let are_data = (derived.bound == TripCountBound::PerItem && derived.source.is_some())
            || derived.term.is_some_and(|term| self.counts_data_keys(term));
        let are_subtrees = derived.term.is_some_and(|term| self.is_syntax_work_list(term));
        let uses = &self.get_active_loop().element_uses;
        // A name that is made from a counter does not limit the number of columns.
        let is_counted = derived.bound == TripCountBound::Unbounded(UnboundedCause::RuntimeNumber);
        let are_names = spec.element_count.is_some()
            && if uses.defines_column { !is_counted } else { uses.are_column_names() && !are_data };
        let (are_values, count) = (uses.is_used_as_value, self.trace[id].trip_count);
        let is_short_with = |is_short: &dyn Fn(InstructionId) -> bool| {
            trip_count::is_per_column_with(&self.trace, id, is_short)
        };
        let source = match derived.bound {
            TripCountBound::PerColumn if are_values && !derived.is_every_column => {
                Some(CardinalitySource::Items)
            }
            TripCountBound::PerItem if is_short_with(&|it| self.is_schema_list(it)) => {
                Some(CardinalitySource::Columns)
            }
            TripCountBound::PerItem | TripCountBound::Unbounded(_) if are_names => None,
            TripCountBound::PerItem
                if are_subtrees
                    || is_short_with(&|it| {
                        self.is_short_list(id, it) || self.counts_levels(it)
                    }) =>
            {
                are_values.then_some(CardinalitySource::Items)
            }
            _ => return,
        };
        let op = if source.is_some() { Op::Unknown } else { Op::PresumedShort };
        let cardinality = source.map(|source| (source, self.trace[id].header));
        let is_cardinality_stated = cardinality.is_some();
        let provenance = Provenance { cardinality, is_cardinality_stated, ..Provenance::default() };
        let limit = self.trace.add_instruction(op, 0, provenance);
        self.trace[id].trip_count = match source {
            Some(CardinalitySource::Items) => self.trace.create_max(count, limit),
            _ => self.trace.create_min(count, limit),
        };
    }

    /// Whether `length` is that of a work list which starts from the root of a plan or an expression.
    fn is_syntax_work_list(&mut self, length: InstructionId) -> bool {
        let initial = self.trace.get_phi(length).map(|(_, phi)| phi.initial);
        if initial.is_none_or(|initial| self.trace.as_int(initial).is_none()) {
            return false;
        }
        let frame_index = self.stack.current_index;
        let slots = self.get_active_loop().header_slots.get_frame(frame_index).cloned();
        slots.iter().flat_map(|slots| slots.iter()).any(|value| match value {
            Value::Collection(list) if list.length == length => self.find_syntax(value).is_some(),
            _ => false,
        })
    }

    /// Returns whether a directive limits the trip count, which is `derived` without it.
    fn apply_at_most_directive(&mut self, id: LoopId, derived: TripCount) -> bool {
        let header = self.trace[self.trace[id].header].location;
        let Some((bound, comment)) = self.find_at_most_directive(header) else { return false };
        self.result.used_directives.push(comment);
        if self.is_exceeded_by_caller(id, derived, bound) {
            return false;
        }
        let bound = self.trace.create_int(i64::try_from(bound).unwrap_or(i64::MAX));
        self.trace[id].trip_count = self.trace.create_min(self.trace[id].trip_count, bound);
        true
    }

    /// Whether the caller passes more than `bound` elements, or one for each record of its data.
    fn is_exceeded_by_caller(&self, id: LoopId, derived: TripCount, bound: u64) -> bool {
        let record = &self.trace[id];
        let Some(call) = self.trace[record.header].inlined_at else { return false };
        match derived.bound {
            TripCountBound::Known(count) => {
                count > bound
                    && self.trace.as_int(record.trip_count).is_some()
                    && self.trace.list_back_edge_conditions(id).is_empty()
            }
            TripCountBound::Unbounded(UnboundedCause::Data(_)) => {
                derived.term.is_some_and(|term| term < self.trace[call].next_instruction)
            }
            _ => false,
        }
    }

    /// The bound and the comment of a directive on this loop, as opposed to an enclosing one.
    fn find_at_most_directive(&self, header: Location) -> Option<(u64, Location)> {
        let outer = self.control.loops.iter().rev().nth(1);
        let outer_header = outer.map(|outer| self.trace[self.trace[outer.id].header].location);
        self.context.workspace.get_file(header.file).list_directives().iter().rev().find_map(
            |directive| {
                let DirectiveKind::AtMost(bound) = directive.kind else { return None };
                let target = Location { span: directive.target, ..header };
                let applies =
                    target.contains(header) && !outer_header.is_some_and(|it| target.contains(it));
                applies.then_some((bound, Location { span: directive.comment, ..header }))
            },
        )
    }

    /// One entry for each phi node of the loop.
    pub(super) fn compute_upper_bounds(&self, id: LoopId) -> Vec<Option<u64>> {
        let compute = |phi: &Phi| match phi.get_variable() {
            Some(_) => None,
            None => trip_count::find_constant_bound(&self.trace, phi),
        };
        self.trace[id].phis.iter().map(compute).collect()
    }
}
