//! The results that the language server reuses after an edit.
//!
//! Most edits leave every id and every type unchanged. A result then stays valid unless it depends
//! on a function that the edit affects. Any other edit clears the cache.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::facts::AnalysisResult;
use crate::interpreter::Summaries;
use crate::source::{FileId, Span};
use crate::symbols::dependencies::{self, Dependency, Tracking};
use crate::symbols::{CallGraph, FunctionId, RecursiveFunctions};

/// Edits that affect only the functions among `dependencies`.
#[derive(Default)]
pub struct Changes {
    pub edits: FxHashMap<FileId, TextEdit>,
    pub dependencies: FxHashSet<Dependency>,
}

/// The range from the first to the last byte at which two versions of a file differ.
#[derive(Clone, Copy)]
pub struct TextEdit {
    pub old: Span,
    pub new: Span,
}

impl TextEdit {
    pub fn between(old: &[u8], new: &[u8]) -> Self {
        let is_equal = |(old, new): &(&u8, &u8)| old == new;
        let prefix_length = old.iter().zip(new).take_while(is_equal).count();
        let [old_tail, new_tail] = [old, new].map(|text| text[prefix_length..].iter().rev());
        let suffix_length = old_tail.zip(new_tail).take_while(is_equal).count();
        let [old, new] =
            [old, new].map(|text| Span::new(prefix_length..text.len() - suffix_length));
        Self { old, new }
    }

    /// The new position of `span`, or `None` if the edit overlaps it.
    fn map_span(self, span: Span) -> Option<Span> {
        if span.end <= self.old.start {
            return Some(span);
        }
        let map_offset = |offset: u32| Some(offset.checked_sub(self.old.end)? + self.new.end);
        Some(Span { start: map_offset(span.start)?, end: map_offset(span.end)? })
    }
}

/// The default records no dependencies, and so reuses nothing.
#[derive(Default)]
pub struct IncrementalCache {
    recursive_functions: RecursiveFunctions,
    pub(super) summaries: Summaries,
    pub(super) results: FunctionResults,
}

#[derive(Default)]
pub(super) struct FunctionResults {
    tracking: Tracking,
    by_function: FxHashMap<FunctionId, CachedResult>,
}

struct CachedResult {
    /// `None` for a function that was not interpreted, as most are not.
    result: Option<Box<AnalysisResult>>,
    dependencies: Box<[Dependency]>,
}

impl IncrementalCache {
    pub fn new(tracking: Tracking) -> Self {
        Self { results: FunctionResults { tracking, ..Default::default() }, ..Self::default() }
    }

    pub fn get_tracking(&self) -> Tracking {
        self.results.tracking
    }

    /// Adds the functions whose call cycle has changed to `changes`. With `None`, clears the cache.
    pub(super) fn begin_run(&mut self, call_graph: &CallGraph, changes: Option<&mut Changes>) {
        let current = &call_graph.recursive_functions;
        let previous = std::mem::replace(&mut self.recursive_functions, current.clone());
        let Some(changes) = changes else {
            self.summaries = Summaries::default();
            return self.results.by_function.clear();
        };
        let members = previous.keys().chain(current.keys());
        let moved = members.filter(|id| previous.get(id) != current.get(id));
        changes.dependencies.extend(moved.copied().map(Dependency::Cycle));
    }
}

impl FunctionResults {
    /// Removes the results that `changes` may have invalidated, and updates the others.
    pub(super) fn invalidate(&mut self, changes: &Changes) {
        self.by_function.retain(|_, CachedResult { result, dependencies }| {
            !dependencies.iter().any(|it| changes.dependencies.contains(it))
                && result.as_mut().is_none_or(|result| update_locations(result, &changes.edits))
        });
    }

    /// Analyzes those of `functions` that have no cached result, and returns the results of all.
    pub(super) fn complete<'a>(
        &'a mut self,
        functions: &'a [FunctionId],
        analyze: impl Fn(FunctionId) -> Option<AnalysisResult> + Sync,
    ) -> impl Iterator<Item = &'a AnalysisResult> {
        let missing: Vec<_> =
            functions.iter().filter(|id| !self.by_function.contains_key(id)).collect();
        let compute = |&id| {
            let (result, dependencies) = dependencies::track(self.tracking, || analyze(id));
            let is_stored = result.is_some() || self.tracking == Tracking::Enabled;
            is_stored.then(|| (id, CachedResult { result: result.map(Box::new), dependencies }))
        };
        let computed: Vec<_> =
            missing.into_par_iter().with_max_len(64).filter_map(compute).collect();
        self.by_function.extend(computed);
        functions.iter().filter_map(|id| self.by_function.get(id)?.result.as_deref())
    }
}

/// Moves the locations in `result` past `edits`. Returns false if it must be recomputed instead.
fn update_locations(result: &mut AnalysisResult, edits: &FxHashMap<FileId, TextEdit>) -> bool {
    result.iter_locations_mut().all(|location| {
        let Some(edit) = edits.get(&location.file) else { return true };
        edit.map_span(location.span).map(|span| location.span = span).is_some()
    })
}
