//! Finds the statements that update a loop-carried value outside its loop's own body, for
//! diagnostics: the stores in a callee, and the arguments of a recursive call.

use crate::facts::LoopCarriedValue;
use crate::interpreter::variable::PathSegment;
use crate::interpreter::{AccessPath, Interpreter, Projection};
use crate::source::{Location, Span};
use crate::trace::{LocationId, LoopKind};

impl Interpreter<'_> {
    /// Records a write to `path` in each enclosing loop that gets verdicts.
    pub(in crate::interpreter) fn record_update(&mut self, path: &AccessPath, span: Span) {
        if self.control.is_discovering {
            return;
        }
        for index in 0..self.control.loops.len() {
            let id = self.control.loops[index].id;
            let is_in_callee = self.trace[self.trace[id].header].inlined_at
                != self.stack.inlined_at
                && path.frame_index < self.stack.current_index;
            if (is_in_callee || self.trace[id].kind == LoopKind::Recursion)
                && self.is_target_loop(id)
            {
                let location = self.add_location(span);
                self.control.loops[index].updates.push((path.clone(), location));
            }
        }
    }

    /// The recorded writes of the innermost loop to `carried`, or to the collection that holds it.
    pub(super) fn list_updates(&self, carried: &LoopCarriedValue) -> Vec<Location> {
        let updates = self.control.loops.last().into_iter().flat_map(|active| &active.updates);
        let is_match = |path: &AccessPath| {
            let implementation = path.projections.iter().rev().find_map(|it| match it {
                Projection::Field(key) => key.as_downcast(),
                _ => None,
            });
            self.stack.is_live(path)
                && implementation == carried.implementation
                && carried
                    .variable
                    .strip_prefix(&self.format_access_path(path))
                    .is_some_and(|rest| matches!(rest, "" | "[..]"))
        };
        updates.filter(|(path, _)| is_match(path)).map(|&(_, id)| self.trace[id].location).collect()
    }

    /// The last recorded write of the innermost loop to a link on the way to `target`.
    pub(super) fn find_link_update(&self, target: &AccessPath) -> Option<LocationId> {
        let leads_to_target = |path: &AccessPath| {
            (path.frame, path.slot) == (target.frame, target.slot)
                && target.projections.starts_with(&path.projections)
        };
        let mut updates = self.control.loops.last()?.updates.iter();
        updates.rfind(|(path, _)| leads_to_target(path)).map(|&(_, location)| location)
    }

    pub(in crate::interpreter) fn format_access_path(&self, path: &AccessPath) -> String {
        let segments = path.projections.iter().filter_map(|projection| match projection {
            Projection::Field(key) => Some(PathSegment::Field(key.clone())),
            Projection::Element(_) => Some(PathSegment::Element),
            Projection::Payload => None,
        });
        self.get_variable(path.frame, path.slot).format_path(&Vec::from_iter(segments))
    }
}
