//! Expands conditional settings into the jobs that they can produce.
//!
//! Each arm of each branch gives one variant. A key that another branch sets is unknown in that
//! variant, because the two conditions may be correlated.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::jobs::config::{CodeJob, Setting};
use crate::jobs::configuration::UNKNOWN;
use crate::jobs::keys;

const MAX_VARIANTS: usize = 64;

/// One arm of an `if` or a `match`. A loop body is the only arm of its branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Arm {
    pub branch: usize,
    pub index: usize,
    pub arm_count: usize,
}

/// A path condition: the enclosing arms, outermost first.
pub type Guard = Vec<Arm>;

#[derive(Clone)]
pub struct GuardedSetting {
    pub setting: Setting,
    pub guard: Guard,
}

/// The settings of one object on one execution path.
pub struct JobVariant {
    pub job: CodeJob,
    pub submission: Submission,
}

/// Whether the code passes a job to a call such as `submit` or `spawn`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Submission {
    Observed,
    NotObserved,
}

fn conflicts_with(prefix: &[Arm], guard: &[Arm]) -> bool {
    guard.iter().any(|arm| prefix.iter().any(|it| it.branch == arm.branch && it.index != arm.index))
}

/// Returns the settings of each variant whose path condition starts with `prefix`.
pub fn enumerate_variants(settings: &[GuardedSetting], prefix: &[Arm]) -> Vec<Vec<Setting>> {
    let mut paths = BTreeSet::from([prefix.to_vec()]);
    for setting in settings.iter().filter(|it| !conflicts_with(prefix, &it.guard)) {
        let mut path = prefix.to_vec();
        for &arm in setting.guard.iter().filter(|arm| !prefix.contains(arm)) {
            let siblings = (0..arm.arm_count).map(|index| Arm { index, ..arm });
            paths.extend(siblings.map(|sibling| [&path[..], &[sibling]].concat()));
            path.push(arm);
        }
    }
    let list_settings = |path: &Guard| {
        let feasible = settings.iter().filter(|it| !conflicts_with(path, &it.guard));
        let resolve_value = |GuardedSetting { setting, guard }: &GuardedSetting| {
            let is_executed = guard.iter().all(|arm| path.contains(arm));
            let value = if is_executed { setting.value.clone() } else { UNKNOWN.into() };
            Setting { value, ..setting.clone() }
        };
        feasible.map(resolve_value).collect()
    };
    // In sorted order, a path that is a prefix of any other is a prefix of its successor.
    let successors = paths.iter().skip(1).map(Some).chain([None]);
    let pairs = paths.iter().zip(successors);
    let maximal = pairs.filter(|(path, next)| next.is_none_or(|next| !next.starts_with(path)));
    maximal.take(MAX_VARIANTS).map(|(path, _)| list_settings(path)).collect()
}

/// Returns the variants that set a memory key. Removes duplicates, and each variant that is not
/// submitted and is a subset of another, such as a base configuration or a table of defaults.
pub fn select_jobs(mut variants: Vec<JobVariant>) -> Vec<CodeJob> {
    variants.retain(|it| it.job.settings.iter().any(|setting| keys::affects_memory(&setting.key)));
    let sets: Vec<FxHashSet<_>> = (variants.iter().map(|variant| &variant.job.settings))
        .map(|settings| settings.iter().map(|it| (it.location, it.value.clone())).collect())
        .collect();
    let mut indices_by_setting: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for (index, set) in sets.iter().enumerate() {
        set.iter().for_each(|setting| indices_by_setting.entry(setting).or_default().push(index));
    }
    let get_rank = |index: usize| (variants[index].submission, index);
    let is_redundant = |index: usize| {
        let set = &sets[index];
        // Every superset contains the rarest setting, so only those variants are compared.
        let rarest = set.iter().map(|it| &indices_by_setting[it]).min_by_key(|list| list.len());
        let mut supersets = rarest.into_iter().flatten().filter(|&&it| set.is_subset(&sets[it]));
        supersets.any(|&other| match set.len() == sets[other].len() {
            true => get_rank(other) < get_rank(index),
            false => variants[index].submission == Submission::NotObserved,
        })
    };
    let redundant: Vec<_> = (0..variants.len()).map(is_redundant).collect();
    let jobs = variants.into_iter().map(|variant| variant.job);
    jobs.zip(redundant).filter_map(|(job, is_redundant)| (!is_redundant).then_some(job)).collect()
}
