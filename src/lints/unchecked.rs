//! `unchecked-code`: code that the analysis needs and cannot read or parse.

use rayon::prelude::*;

use super::{Finding, Lint};
use crate::facts::InternalError;
use crate::source::{Location, SourceError, Workspace};

pub fn check_sources(workspace: &Workspace, function_errors: &[SourceError]) -> Vec<Finding> {
    let find_file_error = |file| {
        let source = workspace.get_file(file);
        let check_fully = || source.syntax.as_ref()?.check_fully(&source.text).err();
        let error = source
            .get_error()
            .cloned()
            .or_else(|| workspace.is_named(file).then(check_fully)?)?;
        Some(SourceError { location: Location { file, span: error.span }, message: error.message })
    };
    let file_errors: Vec<_> =
        workspace.list_checked_files().into_par_iter().filter_map(find_file_error).collect();
    // An error in a function most likely repeats the error of its file.
    let function_errors = function_errors
        .iter()
        .filter(|error| file_errors.iter().all(|it| it.location.file != error.location.file));
    let report_error = |SourceError { location, message }: &SourceError| {
        let name = workspace.get_file(location.file).path.file_name().unwrap_or_default().display();
        let message = format!("`{name}` is not fully checked: {message}");
        let mut finding = Finding::new(Lint::UncheckedCode, message, *location, "");
        let note = "loops in the code that could not be read or parsed are not checked";
        finding.notes.push(note.into());
        finding
    };
    workspace.errors.iter().chain(&file_errors).chain(function_errors).map(report_error).collect()
}

/// A bug in the analyzer does not fail the run unless the user has set the level.
pub fn report_internal_error(error: &InternalError) -> Finding {
    let message =
        format!("`{}` is not checked: its analysis failed with an internal error", error.function);
    let mut finding = Finding::new(Lint::UncheckedCode, message, error.location, "");
    finding.notes.push("this is a bug in cargo-lineage; other functions are not affected".into());
    finding.downgrade_reason = Some("the error is in the analyzer, and not in this code".into());
    finding.reset_level();
    finding
}
