//! Edits that remove a finding. Each is offered only where the code shows that it will compile and
//! preserve the program's result, so every step here may return `None`.

mod access_path;
mod asynchronous;
mod call_syntax;
mod capabilities;
mod chain;
mod code_motion;
mod context;
mod counter;
mod directories;
mod discarded;
mod error_conversion;
mod function_code;
mod layout;
mod marks;
mod periodic;
mod unwrapped;

use super::resolve::Program;
use crate::facts::{IneffectiveTruncation, LoopCarriedValue};
use crate::lints::{Finding, Fix, Lint};
use crate::source::Language;
use context::FixContext;
use directories::CheckpointDirectories;

/// Sets the fix of each finding, and adds the code of a new truncation to its help.
pub fn attach_fixes(program: &Program, findings: &mut [Finding]) {
    let directories = CheckpointDirectories::default();
    let is_in_rust = |carried: &&LoopCarriedValue| {
        program.workspace.get_file(carried.header.file).get_language() == Language::Rust
    };
    for finding in findings {
        let Some(carried) = finding.carried.as_deref().filter(is_in_rust) else {
            continue;
        };
        let context = FixContext::new(program, carried);
        finding.fix = context.as_ref().ok().and_then(|it| repair_checkpoint(it, finding.lint));
        let (None, Some(interval)) = (&finding.fix, finding.truncation_interval) else { continue };
        match context.and_then(|it| periodic::insert_truncation(&it, &directories, interval)) {
            Ok(truncation) => {
                finding.show_truncation(interval, &truncation.code);
                finding.fix = truncation.fix;
            }
            Err(obstacle) => finding.explain_missing_fix(&obstacle.to_string()),
        }
    }
}

/// Repairs an existing checkpoint.
fn repair_checkpoint(context: &FixContext, lint: Lint) -> Option<Fix> {
    let carried = context.carried;
    match lint {
        Lint::CheckpointWithoutPersist => {
            marks::add_persist(context, carried.unpersisted_mark.as_ref()?)
        }
        Lint::UnpersistBeforeAction => {
            marks::delay_unpersist(context, carried.early_unpersist.as_ref()?)
        }
        _ => match carried.ineffective_truncation.as_ref()? {
            IneffectiveTruncation::Discarded { truncation, .. } => {
                discarded::assign_result(context, truncation)
            }
            IneffectiveTruncation::ActionBeforeMark { mark, action } => {
                marks::reorder_mark(context, mark, action)
            }
            IneffectiveTruncation::NoAction { mark } => marks::add_action(context, mark),
        },
    }
}
