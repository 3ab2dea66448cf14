//! The labels that every finding about growth has.

use super::context::LintContext;
use super::{Finding, Lint};
use crate::facts::{CallSite, LoopCarriedValue, Verdict};
use crate::source::{Language, Location};
use crate::trace::{TripCountBound, UnboundedCause};

/// The maximum number of labels of one kind, such as callers or operations.
const MAX_LABELS: usize = 3;
const MAX_STATEMENT_LABELS: usize = 8;

impl LintContext<'_> {
    /// Creates a finding whose primary span is the growing expression.
    pub fn create_finding(&self, lint: Lint, message: String) -> Finding {
        let (carried, iteration) = (self.carried, self.get_iteration_noun());
        let mut text = format!("each {iteration} adds {}", self.describe_depth_per_iteration());
        if carried.header == carried.get_growth_location() {
            text = format!("{}; {text}", self.describe_trip_count());
        }
        let mut finding = Finding::new(lint, message, carried.get_growth_location(), text);
        finding.attach_value(carried);
        let is_in_primary = |call: &&CallSite| finding.primary.location.contains(call.location);
        let last_call = carried.operations.last().map(|operation| &operation.call_site);
        let call = self.find_limiting_call().filter(is_in_primary).or(last_call);
        finding.focus = call.filter(|it| it.call_chain.is_empty()).map(|it| self.locate_call(it));
        finding.anchors.extend(&carried.callers);
        self.label_loop(&mut finding);
        self.label_other_statements(&mut finding);
        self.label_operations(&mut finding);
        self.label_updates(&mut finding);
        if carried.verdict != Verdict::Truncated && carried.ineffective_truncation.is_none() {
            self.label_apparent_truncations(&mut finding);
        }
        if let Some(CallSite { name, .. }) = carried.find_opaque_call() {
            let comment = self.get_language().get_comment_prefix();
            finding.notes.push(format!(
                "`{name}` has no source or model, so it is assumed to add 1 to the depth; if it \
                 truncates lineage, add `{comment} lineage: cuts`"
            ));
        }
        finding
    }

    /// The language of the file that contains the loop.
    pub fn get_language(&self) -> Language {
        self.environment.workspace.get_file(self.carried.header.file).get_language()
    }

    fn label_loop(&self, finding: &mut Finding) {
        let carried = self.carried;
        let is_outside_header = |location: &_| !carried.header.contains(*location);
        if let Some(declaration) = carried.declaration.filter(is_outside_header) {
            finding.add_label(declaration, format!("{} is defined here", self.describe_variable()));
        }
        finding.add_label(carried.header, self.describe_trip_count());
        if let TripCountBound::Unbounded(UnboundedCause::Data(_)) = carried.trip_count.bound
            && let Some(source) = carried.trip_count.source.filter(is_outside_header)
        {
            let iteration = self.get_iteration_noun();
            finding.add_label(source, format!("the number of {iteration}s depends on this data"));
        }
        for &call in carried.callers.iter().take(MAX_LABELS) {
            finding.add_label(call, self.describe_caller());
        }
        for &header in carried.inner_loops.iter().take(MAX_LABELS) {
            finding.add_label(header, "the depth grows in each iteration of this inner loop");
        }
    }

    fn label_operations(&self, finding: &mut Finding) {
        let calls = self.carried.operations.iter().map(|operation| &operation.call_site);
        for call in calls.clone().rev().take(MAX_LABELS).rev() {
            let location = call.get_innermost_location();
            let mut others = calls.clone().map(CallSite::get_innermost_location);
            let is_nested = others.any(|other| other != location && other.contains(location));
            if !call.call_chain.is_empty() && !is_nested {
                label_call_chain(finding, call, format!("`{}` adds a level here", call.name));
            }
        }
    }

    /// Labels the last growing call of each chain of calls outside the primary span.
    fn label_other_statements(&self, finding: &mut Finding) {
        let carried = self.carried;
        let critical = carried.operations.iter().rev().map(|operation| &operation.call_site);
        let mut labelled = vec![carried.get_growth_location()];
        for call in critical.chain(carried.other_growth.iter().rev()) {
            let overlaps =
                |it: &Location| it.contains(call.location) || call.location.contains(*it);
            if labelled.len() <= MAX_STATEMENT_LABELS && !labelled.iter().any(overlaps) {
                labelled.push(call.location);
                finding.add_label(call.location, format!("`{}` also adds to the depth", call.name));
            }
        }
    }

    /// Labels the stores that are apart from the calls that extend or truncate the value.
    fn label_updates(&self, finding: &mut Finding) {
        let carried = self.carried;
        let growth = carried.operations.iter().map(|it| &it.call_site).chain(&carried.other_growth);
        let calls = growth.chain(&carried.truncations).chain(&carried.non_truncating_calls);
        let locations = calls.flat_map(|call| call.call_chain.iter().chain([&call.location]));
        let is_apart = |update: &&Location| !locations.clone().any(|&it| update.contains(it));
        for &update in carried.updates.iter().filter(is_apart).take(MAX_LABELS) {
            finding.add_label(update, format!("{} is updated here", self.describe_variable()));
        }
    }

    /// Labels the calls that a reader could mistake for a sufficient truncation.
    fn label_apparent_truncations(&self, finding: &mut Finding) {
        let calls = self.carried.non_truncating_calls.iter();
        let with_notes = calls
            .map(|call| (call, self.find_model_call(call).and_then(|model| model.note.as_deref())));
        if let Some((call, note)) = with_notes.min_by_key(|(_, note)| note.is_none()) {
            let (name, noun) = (&call.name, &self.lineage.noun);
            let text = match note {
                Some(note) => format!("`{name}` does not truncate the {noun}: it {note}"),
                None => format!("`{name}` executes the {noun} but does not truncate it"),
            };
            finding.add_label(self.locate_call(call), text);
        }
        for truncation in self.carried.truncations.iter().take(MAX_LABELS) {
            let text = format!(
                "this truncation may be skipped indefinitely, or does not cover all the lineage \
                 of {}",
                self.describe_variable()
            );
            finding.add_label(self.locate_call(truncation), text);
        }
    }

    /// Labels a truncation of the same variable in the enclosing loop `outer`.
    pub fn label_outer_truncation(&self, outer: &LoopCarriedValue, finding: &mut Finding) {
        let carried = self.carried;
        let is_in_outer_loop_only = |call: &&CallSite| {
            let location = call.get_innermost_location();
            carried.truncations.iter().all(|it| it.get_innermost_location() != location)
        };
        if (outer.declaration, &outer.variable) == (carried.declaration, &carried.variable)
            && let Some(truncation) = outer.truncations.iter().find(is_in_outer_loop_only)
        {
            let text = "this truncates only in the outer loop, not during the inner loop";
            finding.add_label(self.locate_call(truncation), text);
        }
    }
}

/// Labels `call` with `text`, after the inlined calls that lead to it.
pub fn label_call_chain(finding: &mut Finding, call: &CallSite, text: String) {
    if let Some((_, inlined_calls)) = call.call_chain.split_last() {
        let outermost = Some(&call.location).filter(|&&it| !finding.primary.location.contains(it));
        for &location in outermost.into_iter().chain(inlined_calls.iter().take(MAX_LABELS)) {
            finding.add_label(location, "reached through this call");
        }
    }
    finding.add_label(call.get_innermost_location(), text);
}
