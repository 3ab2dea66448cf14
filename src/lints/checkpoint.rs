//! The lints about checkpoints that have no effect or cause recomputation.

use super::context::LintContext;
use super::finding::EXAMPLE_PREFIX;
use super::{Finding, Lint};
use crate::facts::{CallSite, IneffectiveTruncation, MissingCheckpointDirectory};
use crate::source::{Language, Workspace};

/// Turns a `finding` about growth into `discarded-checkpoint`, `action-before-checkpoint` or
/// `checkpoint-without-action`, if that is its cause. The finding keeps its level.
pub fn explain_ineffective_truncation(context: &LintContext, finding: &mut Finding) {
    let Some(cause) = &context.carried.ineffective_truncation else { return };
    let variable = context.describe_variable();
    let mut label = |call, text: &str| finding.add_label(context.locate_call(call), text);
    let (lint, reason, help) = match cause {
        IneffectiveTruncation::Discarded { truncation, is_shadowed } => {
            let (fate, advice) = match is_shadowed {
                true => {
                    ("bound to a new variable that goes out of scope", " without redeclaring it")
                }
                false => ("discarded", ""),
            };
            label(truncation, &format!("this returns a truncated copy, which is {fate}"));
            let call = format!("= {}.{}(", context.carried.variable, truncation.name);
            let code = context.format_truncation().filter(|code| code.contains(&call));
            let example = code.map_or_default(|code| format!("{EXAMPLE_PREFIX}{code}`"));
            (
                Lint::DiscardedCheckpoint,
                format!("the result of `{}` is not assigned back to {variable}", truncation.name),
                format!("assign the result to {variable}{advice}{example}"),
            )
        }
        IneffectiveTruncation::ActionBeforeMark { mark: mark @ CallSite { name, .. }, action } => {
            label(action, "this action runs first");
            let rule = format!("`{name}()` must be called before the first action on this RDD");
            label(mark, &format!("this has no effect: {rule}"));
            (
                Lint::ActionBeforeCheckpoint,
                format!("`{name}` is called after an action"),
                format!("call `{name}` before `{}`", action.name),
            )
        }
        IneffectiveTruncation::NoAction { mark: mark @ CallSite { name, .. } } => {
            label(mark, "this is lazy: it takes effect only when an action computes this RDD");
            (
                Lint::CheckpointWithoutAction,
                format!("no action in the loop executes `{name}`"),
                match context.find_replaced_truncation() {
                    Some(code) => format!(
                        "run the actions right after `{name}`: `{}`",
                        code.replace("{value}", &context.carried.variable)
                    ),
                    None => format!(
                        "run an action such as `count()` on {variable} right after `{name}`"
                    ),
                },
            )
        }
    };
    finding.recommend_repair(help);
    (finding.lint, finding.message) = (lint, format!("{reason}, so {}", finding.message));
}

/// `checkpoint-without-persist` and `unpersist-before-action`.
pub fn check_recomputation(context: &LintContext) -> impl Iterator<Item = Finding> {
    let findings = check_unpersisted_mark(context).into_iter().chain(check_unpersist(context));
    findings.map(|mut finding| {
        finding.labels.retain(|label| !label.location.contains(finding.primary.location));
        finding.add_label(context.carried.header, "in this loop");
        finding.attach_value(context.carried);
        finding
    })
}

fn check_unpersisted_mark(context: &LintContext) -> Option<Finding> {
    let mark = context.carried.unpersisted_mark.as_ref();
    let mark = mark.filter(|_| context.environment.types.can_persist(&context.carried.ty))?;
    let variable = context.describe_variable();
    let mut finding = Finding::new(
        Lint::CheckpointWithoutPersist,
        format!("{variable} is checkpointed without being persisted"),
        context.locate_call(mark),
        "a separate job writes the checkpoint",
    );
    finding.add_label(mark.location, "reached through this call");
    finding.notes.push("that job computes the value a second time".into());
    finding.help.push(format!("persist {variable} before the action that writes the checkpoint"));
    Some(finding)
}

fn check_unpersist(context: &LintContext) -> Option<Finding> {
    let unpersist @ CallSite { name, .. } = context.carried.early_unpersist.as_ref()?;
    let variable = context.describe_variable();
    let mut finding = Finding::new(
        Lint::UnpersistBeforeAction,
        format!("the previous value of {variable} is unpersisted before the new one is computed"),
        context.locate_call(unpersist),
        "this evicts cached data that the next action needs",
    );
    finding.add_label(context.carried.get_growth_location(), "this depends on the previous value");
    let note = "each action then recomputes every iteration since the last checkpoint";
    finding.notes.push(note.into());
    finding.help.push(format!("run an action on the new {variable} before calling `{name}`"));
    Some(finding)
}

pub fn report_missing_directory(
    workspace: &Workspace,
    missing: &MissingCheckpointDirectory,
) -> Finding {
    let mut finding = Finding::new(
        Lint::MissingCheckpointDir,
        "this program sets no checkpoint directory".into(),
        missing.mark,
        "this fails without a checkpoint directory",
    );
    finding.add_label(missing.context, "the context is created here");
    let (setter, alternative) = match workspace.get_file(missing.mark.file).get_language() {
        Language::Rust => ("set_checkpoint_dir", "local_checkpoint"),
        Language::Python | Language::Scala => ("setCheckpointDir", "localCheckpoint"),
    };
    finding.help.push(format!(
        "call `{setter}` on the context, set `spark.checkpoint.dir`, or use `{alternative}`, which \
         needs no directory"
    ));
    finding
}
