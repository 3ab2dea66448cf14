//! Edits that remove a finding. Each is offered only where the code shows that it preserves the
//! program's result, so every step here may return `None`.

mod code;
mod code_motion;
mod context;
mod counter;
mod layout;
mod periodic;
mod repair;

use rustc_hash::FxHashMap;

use crate::engines::{Engines, ModelError};
use crate::lints::Finding;
use crate::source::{Language, Workspace};
use context::FixContext;

/// Sets the fix of each finding in a file of the IR, and adds the code of a new truncation to its
/// help.
pub fn attach_fixes(workspace: &Workspace, findings: &mut [Finding]) -> Result<(), ModelError> {
    let mut by_language: FxHashMap<Language, Vec<&mut Finding>> = FxHashMap::default();
    for finding in findings.iter_mut().filter(|finding| finding.carried.is_some()) {
        let language = workspace.get_file(finding.primary.location.file).get_language();
        by_language.entry(language).or_default().push(finding);
    }
    by_language.remove(&Language::Rust);
    for (language, findings) in by_language {
        let engines = Engines::load_for(language, &workspace.models)?;
        findings.into_iter().for_each(|finding| attach_fix(workspace, &engines, finding));
    }
    Ok(())
}

fn attach_fix(workspace: &Workspace, engines: &Engines, finding: &mut Finding) {
    let carried = finding.carried.as_deref();
    let Some(context) = carried.and_then(|it| FixContext::new(workspace, engines, it)) else {
        return;
    };
    finding.fix = repair::repair_checkpoint(&context, finding.lint);
    let (None, Some(interval)) = (&finding.fix, finding.truncation_interval) else { return };
    match periodic::insert_truncation(&context, interval) {
        Ok(truncation) => {
            finding.show_truncation(interval, &truncation.listing);
            finding.fix = truncation.fix;
        }
        Err(obstacle) => finding.explain_missing_fix(&obstacle.to_string()),
    }
}
