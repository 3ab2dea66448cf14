//! One run of the analysis, from a request to findings.

pub mod baseline;
mod discovery;
pub mod edits;

use std::num::NonZero;
use std::sync::{Arc, LazyLock};
use std::thread::available_parallelism;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::analysis::{self, IncrementalCache};
use crate::engines::{Engines, ModelError};
use crate::facts::{AnalysisGap, AnalysisResult};
use crate::jobs::{Job, collect_jobs};
use crate::lang::object_ir::{self, Dialect, DialectCache};
use crate::lang::rust::resolve::Program;
use crate::lang::rust::{self, Snapshot, cargo};
use crate::lang::{python, scala};
use crate::lints::{self, Environment, Finding, Level, ListedValue};
use crate::source::{self, Parser, Request, Sources, Workspace};
use crate::symbols::dependencies::Tracking;
use baseline::Baseline;

/// The name of the file that marks a package directory.
pub const MANIFEST: &str = cargo::MANIFEST;
/// Indexes a code file.
pub const PARSER: Parser = crate::lang::index_file;

const DIALECTS: [&Dialect; 2] = [&python::DIALECT, &scala::DIALECT];

pub struct CheckResult {
    pub workspace: Workspace,
    pub engines: Arc<Engines>,
    /// Sorted by file path and then by span.
    pub findings: Vec<Finding>,
    /// The findings whose level is `allow`.
    pub allowed: Vec<Finding>,
    /// The number of findings that a baseline accepts.
    pub accepted_count: usize,
    pub baselines: Vec<Baseline>,
    pub loops: Vec<ListedValue>,
    pub jobs: Vec<Job>,
    pub gaps: Vec<AnalysisGap>,
    /// The number of code and configuration files that were checked.
    pub file_count: usize,
}

impl CheckResult {
    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(|finding| finding.level == Level::Deny)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Workspace(#[from] source::Error),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Baseline(#[from] baseline::Error),
}

/// Traversals of the IR recurse up to the nesting limits. Only the pages in use cost memory.
const STACK_SIZE: usize = 64 << 20;
/// Keeps the address space that the stacks reserve to 1 GiB, so that a run fits under `ulimit -v`.
const MAX_THREADS: usize = 16;

static POOL: LazyLock<ThreadPool> = LazyLock::new(|| {
    let requested = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
    let thread_count = requested.or_else(|| available_parallelism().ok()).map_or(1, NonZero::get);
    let builder = ThreadPoolBuilder::new().num_threads(thread_count.min(MAX_THREADS));
    builder.stack_size(STACK_SIZE).build().expect("threads can be started")
});

/// The state that is kept from one run to the next.
pub struct Session {
    pub sources: Sources,
    cache: IncrementalCache,
    snapshot: Option<Snapshot>,
    dialects: [DialectCache; DIALECTS.len()],
}

impl Default for Session {
    fn default() -> Self {
        let (cache, snapshot, dialects) = Default::default();
        Self { sources: Sources::new(PARSER), cache, snapshot, dialects }
    }
}

impl Session {
    /// A session that also reuses the results that an edit does not affect.
    pub fn incremental() -> Self {
        Self { cache: IncrementalCache::new(Tracking::Enabled), ..Self::default() }
    }

    fn analyze(&mut self, program: &Program, request: &Request) -> AnalysisResult {
        let snapshot =
            (self.cache.get_tracking() == Tracking::Enabled).then(|| Snapshot::new(program));
        let previous = std::mem::replace(&mut self.snapshot, snapshot);
        let changes = self.snapshot.as_ref().and_then(|it| it.find_changes(&previous?, program));
        let Program { workspace, engines, .. } = *program;
        analysis::analyze_program(workspace, engines, program, request, &mut self.cache, changes)
    }
}

pub fn run(request: &Request, session: &mut Session) -> Result<CheckResult, Error> {
    run_with_options(request, &cargo::Options::default(), session, &|_| {})
}

/// Calls `on_stage` with the name of each stage when it starts.
pub fn run_with_options(
    request: &Request,
    cargo_options: &cargo::Options,
    session: &mut Session,
    on_stage: &(dyn Fn(&'static str) + Sync),
) -> Result<CheckResult, Error> {
    POOL.install(|| {
        on_stage("reading files");
        let (workspace, graph, configurations) =
            discovery::load_workspace(request, cargo_options, &mut session.sources)?;
        let engines = Engines::load(&workspace.models)?;
        lints::check_settings(&workspace)?;
        check_limits(&workspace, &engines)?;
        let mut baselines = baseline::load(request, &workspace, session.sources.file_system())?;

        on_stage("analyzing loops");
        let program = Program::new(&workspace, &graph, &configurations, &engines);
        let mut result = session.analyze(&program, request);
        let mut code_jobs = rust::jobs::find_jobs(&program);
        for (dialect, cache) in DIALECTS.into_iter().zip(&mut session.dialects) {
            let (analysis, jobs) = cache.analyze_files(&workspace, request, dialect)?;
            result.append(analysis);
            code_jobs.extend(jobs);
        }
        let find_literals = crate::lang::find_strings_and_comments;
        let jobs = collect_jobs(&workspace, &configurations, &code_jobs, find_literals);
        let environment = Environment { workspace: &workspace, engines: &engines, types: &program };
        on_stage("running lints");
        let mut findings = lints::collect_findings(environment, request, &result, &jobs);
        let accepted = baseline::apply_baselines(&mut baselines, &workspace, &mut findings);
        let allowed = findings.extract_if(.., |finding| finding.level == Level::Allow).collect();
        rust::fix::attach_fixes(&program, &mut findings);
        object_ir::fix::attach_fixes(&workspace, &mut findings)?;
        let loops = lints::list_values(environment, &result);
        result.gaps.retain(|gap| workspace.is_selected(gap.location.file));
        Ok(CheckResult {
            findings,
            allowed,
            accepted_count: accepted,
            baselines,
            loops,
            jobs,
            gaps: result.gaps,
            file_count: workspace.list_checked_files().len()
                + configurations.count_checked_files(&workspace),
            workspace,
            engines,
        })
    })
}

/// Each key of the `limits` setting must name an engine.
fn check_limits(workspace: &Workspace, engines: &Engines) -> Result<(), source::Error> {
    let known: Vec<_> =
        engines.iter_engine_ids().map(|id| engines.get_engine(id).name.as_str()).collect();
    for settings in workspace.settings.values() {
        if let Some(name) = settings.limits.keys().find(|name| !known.contains(&name.as_str())) {
            let message =
                format!("in `limits`: {}", source::describe_unknown_name("engine", name, known));
            return Err(source::Error::Settings { path: settings.path.clone(), message });
        }
    }
    Ok(())
}
