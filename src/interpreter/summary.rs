//! Memoized facts about a function that hold for every caller.

use std::collections::VecDeque;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};

use super::effects::{EffectSummary, LineageEffect, UpdateTarget};
use super::{Context, Interpretation, Interpreter, Mode};
use crate::source::NameHash;
use crate::symbols::dependencies::{self, Dependency, Tracking};
use crate::symbols::{ArgumentKind, FunctionId, UnitId};
use crate::trace::visit_reachable;

#[derive(Default)]
pub struct Summaries {
    answers: MemoTable<Query, bool>,
    screenings: MemoTable<FunctionId, Arc<Interpretation>>,
    effects: MemoTable<FunctionId, Arc<EffectSummary>>,
    update_targets: MemoTable<FunctionId, Arc<FxHashSet<UpdateTarget>>>,
}

#[derive(PartialEq, Eq, Hash)]
pub enum Query {
    HasEffect(FunctionId, LineageEffect),
    /// Whether any function that such a call in the unit may resolve to modifies its arguments.
    AnyCandidateModifies(UnitId, NameHash, ArgumentKind),
    RecursesAsLoop(FunctionId),
}

struct MemoTable<K, V>(Mutex<FxHashMap<K, MemoEntry<V>>>);

type MemoEntry<V> = (V, Box<[Dependency]>);

impl<K, V> Default for MemoTable<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> MemoTable<K, V> {
    fn lock(&self) -> MutexGuard<'_, FxHashMap<K, MemoEntry<V>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The caller inherits the entry's dependencies, also if the entry is already computed.
    fn get_or_compute(&self, key: K, compute: impl FnOnce() -> V) -> V {
        self.read_entry(key, compute, dependencies::record_all)
    }

    fn read_entry(&self, key: K, compute: impl FnOnce() -> V, record: impl Fn(&[Dependency])) -> V {
        let read = |(value, dependencies): &MemoEntry<V>| {
            record(dependencies);
            value.clone()
        };
        let cached = self.lock().get(&key).map(read);
        cached.unwrap_or_else(|| {
            let entry = dependencies::track(dependencies::get_tracking(), compute);
            read(self.lock().entry(key).or_insert(entry))
        })
    }

    /// Removes and returns the entries that depend on something in `changed`.
    fn extract_stale(&self, changed: &FxHashSet<Dependency>) -> Vec<(K, V)> {
        let is_stale =
            |_: &K, entry: &mut MemoEntry<V>| entry.1.iter().any(|it| changed.contains(it));
        self.lock().extract_if(is_stale).map(|(key, (value, _))| (key, value)).collect()
    }
}

impl Summaries {
    pub fn get_or_compute(&self, query: Query, compute: impl FnOnce() -> bool) -> bool {
        self.answers.get_or_compute(query, compute)
    }
}

impl Context<'_> {
    /// Discards the summaries that depend on something in `changed`. An effect summary is computed
    /// again at once, and is added to `changed` only if it differs.
    pub fn refresh_summaries(self, changed: &mut FxHashSet<Dependency>) {
        let summaries = self.summaries;
        summaries.screenings.lock().clear();
        loop {
            let change_count = changed.len();
            summaries.answers.extract_stale(changed);
            summaries.update_targets.extract_stale(changed);
            for (id, previous) in summaries.effects.extract_stale(changed) {
                let (current, _) =
                    dependencies::track(Tracking::Enabled, || self.get_effect_summary(id));
                changed.extend((current != previous).then_some(Dependency::Effects(id)));
            }
            if changed.len() == change_count {
                return;
            }
        }
    }

    /// Whether the function or one of its callees modifies lineage through a parameter.
    pub fn modifies_arguments(self, id: FunctionId) -> bool {
        self.has_effect(id, LineageEffect::Modifies)
    }

    /// The least fixed point of the summaries over the call graph, which is a graph search.
    pub(super) fn has_effect(self, id: FunctionId, effect: LineageEffect) -> bool {
        self.summaries.get_or_compute(Query::HasEffect(id, effect), || {
            let start = (id, effect);
            let (mut queue, mut visited) = (VecDeque::from([start]), FxHashSet::from_iter([start]));
            while let Some((id, effect)) = queue.pop_front() {
                let summary = self.get_effect_summary(id);
                if summary.contains(effect) {
                    return true;
                }
                queue.extend(summary.iter_causes(effect).filter(|&cause| visited.insert(cause)));
            }
            false
        })
    }

    fn get_effect_summary(self, id: FunctionId) -> Arc<EffectSummary> {
        let summarize = || Arc::new(self.interpret(id, Mode::ModSummary).1.effects);
        self.summaries.effects.read_entry(id, summarize, |_| Dependency::Effects(id).record())
    }

    /// The lineage that the function, or one that it passes its state to, extends in place.
    pub(super) fn list_update_targets(self, id: FunctionId) -> Arc<FxHashSet<UpdateTarget>> {
        self.summaries.update_targets.get_or_compute(id, || {
            let mut targets = FxHashSet::default();
            visit_reachable([id], |function, pending| {
                let summary = self.get_effect_summary(function);
                let conditional =
                    summary.conditional_effects.iter().map(|&(it, cause)| (it, Some(cause)));
                for (effect, cause) in
                    summary.effects.iter().map(|&it| (it, None)).chain(conditional)
                {
                    if let LineageEffect::ExtendsInPlace(target) = effect
                        && (target.field.is_some() || function == id)
                        && !targets.contains(&target)
                        && cause.is_none_or(|(callee, cause)| self.has_effect(callee, cause))
                    {
                        targets.insert(target);
                    }
                }
                pending.extend(&summary.modifying_callees);
            });
            Arc::new(targets)
        })
    }

    /// Whether the function recurses without descending a data structure.
    pub(super) fn recurses_as_loop(self, id: FunctionId) -> bool {
        self.summaries.get_or_compute(Query::RecursesAsLoop(id), || {
            self.call_graph.may_carry_lineage(id) && self.screen_function(id).recurses_as_loop
        })
    }

    /// The result has source locations, so it is not kept across edits.
    pub fn screen_function(self, id: FunctionId) -> Arc<Interpretation> {
        let screen = || Arc::new(self.interpret(id, Mode::Screening).1);
        self.summaries.screenings.get_or_compute(id, screen)
    }
}

impl Interpreter<'_> {
    /// Whether `callee` modifies lineage through a parameter. While a summary is being computed,
    /// the callee is only recorded, so that summaries do not recurse.
    pub(super) fn modifies_arguments(&mut self, callee: FunctionId) -> bool {
        if let Mode::ModSummary = self.policy.mode {
            self.result.effects.modifying_callees.push(callee);
            return false;
        }
        self.context.modifies_arguments(callee)
    }

    /// As [`Context::modifies_arguments`], but true for any callee while a summary is being computed.
    pub fn may_modify_arguments(&self, callee: FunctionId) -> bool {
        matches!(self.policy.mode, Mode::ModSummary) || self.context.modifies_arguments(callee)
    }
}
