//! Runs the analysis on the files of one dialect.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Dialect, ObjectFile, Program, jobs};
use crate::analysis::{self, IncrementalCache};
use crate::engines::{Engines, ModelError};
use crate::facts::AnalysisResult;
use crate::jobs::config::CodeJob;
use crate::source::{Request, SourceFile, Workspace};

/// The results for one dialect, with the inputs that they were computed from.
#[derive(Default)]
pub struct DialectCache {
    configuration: String,
    /// Its own files and the configuration files.
    files: Vec<(usize, Arc<SourceFile>)>,
    result: AnalysisResult,
    jobs: Vec<CodeJob>,
}

impl DialectCache {
    /// Also returns the jobs that the files build. An edit in another language repeats no work.
    pub fn analyze_files(
        &mut self,
        workspace: &Workspace,
        request: &Request,
        dialect: &'static Dialect,
    ) -> Result<(AnalysisResult, Vec<CodeJob>), ModelError> {
        let is_own = |file: &SourceFile| {
            ObjectFile::from_source(file).is_some_and(|it| it.dialect.language == dialect.language)
        };
        if !workspace.files.iter().any(|file| is_own(file)) {
            return Ok(Default::default());
        }
        let files = workspace.files.iter().cloned().enumerate();
        let files: Vec<_> =
            files.filter(|(_, file)| is_own(file) || file.syntax.is_none()).collect();
        let models = Vec::from_iter(workspace.models.iter().map(|model| &model.text));
        let configuration = format!("{:?}", (request, &workspace.settings, models));
        let are_files_unchanged = self.files.len() == files.len()
            && self.files.iter().zip(&files).all(|((old_id, old), (id, new))| {
                old_id == id
                    && (Arc::ptr_eq(old, new) || (&old.path, &old.text) == (&new.path, &new.text))
            });
        if configuration != self.configuration || !are_files_unchanged {
            let (result, jobs) = analyze_dialect(workspace, request, dialect)?;
            *self = Self { configuration, files, result, jobs };
        }
        Ok((self.result.clone(), self.jobs.clone()))
    }
}

fn analyze_dialect(
    workspace: &Workspace,
    request: &Request,
    dialect: &'static Dialect,
) -> Result<(AnalysisResult, Vec<CodeJob>), ModelError> {
    let engines = Engines::load_for(dialect.language, &workspace.models)?;
    let (program, mut cache) =
        (Program::new(workspace, &engines, dialect), IncrementalCache::default());
    let mut result =
        analysis::analyze_program(workspace, &engines, &program, request, &mut cache, None);
    let mut variants = FxHashMap::default();
    for carried in &mut result.carried_values {
        // These ids mean nothing to the lints, which see the types of Rust.
        carried.owner_types.clear();
        let variant = variants.entry((carried.function, carried.class));
        carried.engine_variant = variant.or_insert_with(|| program.find_variant(carried)).clone();
    }
    result.errors.extend(program.find_needed_errors());
    Ok((result, jobs::find_jobs(&program)))
}
