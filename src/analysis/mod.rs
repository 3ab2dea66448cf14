//! Selects the functions to interpret, analyzes each in its calling contexts, and collects the
//! results. Nothing here depends on a language or an engine.

mod callers;
mod checkpoint_directory;
mod cycle_path;
mod incremental;
mod relevance;
mod restructuring;
mod skips;

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::engines::Engines;
use crate::facts::{AnalysisResult, InternalError};
use crate::interpreter::{Context, Language};
use crate::source::{Name, Request, Workspace};
use crate::symbols::dependencies::Dependency;
use crate::symbols::{CallGraph, FunctionId, UnitId};
pub use incremental::{Changes, IncrementalCache, TextEdit};

/// What the analysis requires of a language, beyond what the interpreter does.
pub trait Frontend: Language {
    /// The prefilter: returns false only if no loop in the function can modify lineage.
    fn may_modify_lineage(&self, _context: Context, _function: FunctionId) -> bool {
        true
    }

    /// The functions of executables whose text mentions one of `names`, each with the unit that
    /// identifies its executable.
    fn find_executable_functions(&self, names: &[Name]) -> Vec<(UnitId, FunctionId)>;

    /// Those of `functions` that are part of the executable.
    fn list_linked_functions(
        &self,
        executable: UnitId,
        functions: &[FunctionId],
    ) -> Vec<FunctionId> {
        functions.iter().copied().filter(|id| self.is_visible(executable, id.unit)).collect()
    }

    /// Whether the code or the configuration files of an executable mention the setting `key`.
    fn mentions_setting(&self, executable: UnitId, key: &str) -> bool;
}

/// `changes` describes the edits since `cache` was last used, or is `None` if they are unknown.
pub fn analyze_program(
    workspace: &Workspace,
    engines: &Engines,
    frontend: &dyn Frontend,
    request: &Request,
    cache: &mut IncrementalCache,
    mut changes: Option<Changes>,
) -> AnalysisResult {
    // A finding touches only files of its own language.
    let mut selected = workspace.list_checked_files().into_iter().map(|it| workspace.get_file(it));
    if request.skips_loops || !selected.any(|file| file.get_language() == engines.get_language()) {
        *cache = IncrementalCache::new(cache.get_tracking());
        return AnalysisResult::default();
    }
    let call_graph = &CallGraph::new(frontend);
    cache.begin_run(call_graph, changes.as_mut());
    let IncrementalCache { summaries, results, .. } = cache;
    let context = Context { workspace, engines, language: frontend, call_graph, summaries };
    if let Some(mut changes) = changes {
        context.refresh_summaries(&mut changes.dependencies);
        results.invalidate(&changes);
    }
    let analyzer = callers::FunctionAnalyzer::new(context, frontend, request);
    let mut combined = AnalysisResult {
        missing_checkpoint_directories: checkpoint_directory::find_missing(context, frontend),
        ..AnalysisResult::default()
    };
    let analyze = |id| confine_panic(frontend, id, || analyzer.analyze_function(id));
    for result in results.complete(&call_graph.functions, analyze) {
        combined.carried_values.extend_from_slice(&result.carried_values);
        combined.gaps.extend_from_slice(&result.gaps);
        combined.used_directives.extend_from_slice(&result.used_directives);
        combined.errors.extend_from_slice(&result.errors);
        combined.internal_errors.extend_from_slice(&result.internal_errors);
    }
    combined.gaps.sort_unstable();
    combined.gaps.dedup();
    combined
}

/// Turns a panic in the analysis of one function into a result for that function.
fn confine_panic(
    frontend: &dyn Frontend,
    id: FunctionId,
    analyze: impl FnOnce() -> Option<AnalysisResult>,
) -> Option<AnalysisResult> {
    let function = frontend.describe_function(id);
    let analyze = AssertUnwindSafe(|| {
        // No known input causes a panic, so the tests inject one.
        #[cfg(debug_assertions)]
        assert!(std::env::var("CARGO_LINEAGE_PANIC_IN").ok().as_deref() != Some(function.name));
        analyze()
    });
    catch_unwind(analyze).unwrap_or_else(|_| {
        Dependency::Body(id).record();
        let error =
            InternalError { function: function.name.clone(), location: function.name_location };
        Some(AnalysisResult { internal_errors: vec![error], ..AnalysisResult::default() })
    })
}
