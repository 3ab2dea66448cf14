//! The calls and source locations that a diagnostic about a cycle points to.

use rustc_hash::FxHashMap;

use super::cycle::DependenceCycle;
use super::growth_rate::CriticalPathOperation;
use super::worst_case::SimulationResult;
use crate::facts::{CallSite, GrowthOperation, IneffectiveTruncation, LoopCarriedValue};
use crate::source::{Location, Name};
use crate::trace::{
    Event, EventKind, InstructionId, LocationId, Op, RecursiveTraversal, Trace, visit_reachable,
};

/// A display limit: a longer call chain keeps this many calls and its last one.
const MAX_CALL_CHAIN: usize = 32;

/// Describes the call at `location` from the function that was inlined at `viewpoint`.
fn create_call_site(
    trace: &Trace,
    location: LocationId,
    viewpoint: Option<LocationId>,
    name: &Name,
) -> CallSite {
    let mut chain = Vec::new();
    for call in trace.iter_call_chain(location) {
        chain.push(call.location);
        if call.inlined_at == viewpoint {
            break;
        }
    }
    let outermost = chain.pop().expect("a call chain starts with its own location");
    chain.reverse();
    if chain.len() > MAX_CALL_CHAIN {
        chain.drain(MAX_CALL_CHAIN..chain.len() - 1);
    }
    CallSite { name: name.clone(), call: None, location: outermost, call_chain: chain }
}

impl DependenceCycle<'_> {
    /// Describes the call at `location` from the function that contains the loop.
    pub fn locate_call(&self, location: LocationId, name: &Name) -> CallSite {
        create_call_site(self.trace, location, self.trace[self.get_loop().header].inlined_at, name)
    }

    fn describe_event(&self, event: &Event) -> CallSite {
        CallSite { call: event.call, ..self.locate_call(event.location, &event.name) }
    }

    pub fn locate_event(&self, id: InstructionId) -> Option<CallSite> {
        let Op::Event(event) = &self.trace[id].op else { return None };
        Some(self.describe_event(event))
    }

    pub fn describe_growth(&self, operation: &CriticalPathOperation) -> Option<GrowthOperation> {
        let Op::Grow(growth) = &self.trace[operation.instruction].op else { return None };
        Some(GrowthOperation {
            call_site: self.locate_call(growth.location, &growth.name),
            limit: growth.limit,
            is_assumed: growth.is_assumed,
            count_per_iteration: operation.count_per_iteration,
            container_count: growth.container_count,
            is_record: growth.is_record,
            is_left_deep: operation.is_left_deep,
        })
    }

    /// The growing operations of the cycle that are not in `path`, in order.
    pub fn list_other_growth(&self, path: &[CriticalPathOperation]) -> Vec<CallSite> {
        let mut others = self.members.clone();
        path.iter().for_each(|operation| _ = others.remove(&operation.instruction));
        let mut others = Vec::from_iter(others);
        others.sort_unstable();
        let describe = |id: InstructionId| match &self.trace[id].op {
            Op::Grow(growth) => Some(self.locate_call(growth.location, &growth.name)),
            _ => None,
        };
        others.into_iter().filter_map(describe).collect()
    }

    fn list_events(&self) -> impl Iterator<Item = &Event> {
        self.trace.iter_events(self.get_loop().instructions.clone()).map(|(_, event)| event)
    }

    /// Whether `id` is the loop-carried value at some point of an iteration.
    fn is_carried(&self, id: InstructionId) -> bool {
        self.contains(id)
            || match self.trace[id].op {
                Op::Element(value) | Op::LoopExit { value, .. } => self.is_carried(value),
                Op::Select { then, otherwise, .. } => {
                    self.contains(then) || self.contains(otherwise)
                }
                _ => false,
            }
    }

    /// Returns the events on the loop-carried value whose kind satisfies `predicate`.
    fn find_events(&self, predicate: fn(EventKind) -> bool) -> impl Iterator<Item = CallSite> {
        let matches = move |event: &&Event| predicate(event.kind) && self.is_carried(event.target);
        self.list_events().filter(matches).map(|event| self.describe_event(event))
    }

    fn list_eager_truncations(&self) -> impl Iterator<Item = (InstructionId, CallSite)> {
        self.get_loop().instructions.clone().map(InstructionId::new).filter_map(|id| {
            let Op::Truncate { input, location: site, name, .. } = &self.trace[id].op else {
                return None;
            };
            self.is_carried(*input).then(|| (id, self.locate_call(*site, name)))
        })
    }

    pub fn list_truncations(&self) -> Vec<CallSite> {
        let eager = self.list_eager_truncations().map(|(_, call_site)| call_site);
        self.find_events(EventKind::is_mark).chain(eager).collect()
    }

    pub fn list_non_truncating_calls(&self) -> Vec<CallSite> {
        self.find_events(|kind| {
            matches!(
                kind,
                EventKind::NonTruncatingCall | EventKind::Action | EventKind::PipelinedAction
            )
        })
        .collect()
    }

    pub fn is_cloned(&self) -> bool {
        self.find_events(|kind| kind == EventKind::Traversal(RecursiveTraversal::Derive("Clone")))
            .next()
            .is_some()
    }

    /// Whether a setting decides if a value is persisted, as a test of its storage level does.
    pub fn has_optional_persist(&self) -> bool {
        self.list_events().filter(|event| event.kind == EventKind::Persist).any(|event| {
            self.split_guard(event.guard).iter().any(|&(condition, _)| !self.is_variant(condition))
        })
    }

    pub fn has_training_step(&self) -> bool {
        self.list_events().any(|event| event.kind == EventKind::TrainingStep)
    }

    /// Whether a test of the loop-carried value selects its next value.
    pub fn branches_on_own_value(&self) -> bool {
        self.has_member(|op| match *op {
            Op::Select { condition, .. } => self.trace[condition].provenance.depends_on_lineage,
            _ => false,
        })
    }

    /// Returns the headers of the inner loops that have a phi node on the cycle.
    pub fn list_inner_loops(&self) -> Vec<Location> {
        let phis = self.members.iter().filter_map(|&member| self.trace.get_phi(member));
        let mut headers: Vec<_> = (phis.filter(|&(loop_id, _)| loop_id != self.loop_id))
            .map(|(loop_id, _)| self.trace[self.trace[loop_id].header].location)
            .collect();
        headers.sort_unstable();
        headers.dedup();
        headers
    }

    /// Explains why truncations that would suffice, if each applied at once, have no effect.
    pub fn explain_ineffective_truncation(
        &self,
        result: &SimulationResult,
        variable: &str,
    ) -> Option<IneffectiveTruncation> {
        let find_ignored_mark = || {
            let (mark, action) = result.observations.ignored_mark?;
            let (mark, action) = (self.locate_event(mark)?, self.locate_event(action)?);
            Some(IneffectiveTruncation::ActionBeforeMark { mark, action })
        };
        let find_pending_mark = || {
            Some(IneffectiveTruncation::NoAction { mark: self.locate_event(result.pending_mark?)? })
        };
        self.find_discarded_result(variable).or_else(find_ignored_mark).or_else(find_pending_mark)
    }

    /// Finds `let _ = df.checkpoint()`, or a `let df = df.checkpoint()` that shadows `variable`.
    fn find_discarded_result(&self, variable: &str) -> Option<IneffectiveTruncation> {
        let mut unused = self.list_eager_truncations().filter(|&(id, _)| !self.contains(id));
        unused.find_map(|(id, call_site)| {
            let binds_result = |event: &&Event| match self.trace[event.target].op {
                _ if event.kind != EventKind::Bind => false,
                Op::Select { then, otherwise, .. } => then == id || otherwise == id,
                _ => event.target == id,
            };
            let mut bindings = self.list_events().filter(binds_result);
            let binding = bindings.find(|event| event.name == "_" || event.name == variable)?;
            Some(IneffectiveTruncation::Discarded {
                truncation: call_site,
                is_shadowed: binding.name != "_",
            })
        })
    }
}

/// Adds to each of `values` the recursive traversals of it, or of a value that is built on it.
pub fn attach_traversals(trace: &Trace, values: &mut [LoopCarriedValue]) {
    let events = trace.iter_events(0..trace.get_next_id().index()).map(|(_, event)| event);
    let events: Vec<_> = events
        .filter(|it| matches!(it.kind, EventKind::Traversal(_) | EventKind::Disposal))
        .collect();
    if events.is_empty() || values.is_empty() {
        return;
    }
    let mut children: FxHashMap<InstructionId, Vec<InstructionId>> = FxHashMap::default();
    for id in (0..trace.get_next_id().index()).map(InstructionId::new) {
        if !matches!(trace[id].op, Op::Truncate { .. }) {
            trace.for_each_parent(id, |parent| children.entry(parent).or_default().push(id));
        }
    }
    for value in values {
        let descendants = visit_reachable(value.cycle.phis.clone(), |id, pending| {
            pending.extend(children.get(&id).into_iter().flatten());
        });
        for event in events.iter().filter(|event| descendants.contains(&event.target)) {
            let call_site = create_call_site(trace, event.location, None, &event.name);
            match event.kind {
                EventKind::Traversal(kind) => {
                    value.traversals.push((kind, CallSite { call: event.call, ..call_site }))
                }
                _ => value.is_disposed_of |= !value.body.contains(call_site.location),
            }
        }
    }
}
