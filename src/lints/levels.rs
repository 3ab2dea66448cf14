//! The levels that the user sets, in the settings and on the command line.

use super::{Finding, Level, Lint};
use crate::source::{Error, Request, Workspace, describe_unknown_name};

/// The group of all findings whose level would otherwise be `warn`.
const WARNINGS: &str = "warnings";

/// Checks that a name can be given a level.
pub fn check_name(name: &str) -> Result<(), String> {
    if name == WARNINGS || Lint::from_name(name).is_some() {
        return Ok(());
    }
    let known = Lint::ALL.iter().map(|lint| lint.name()).chain([WARNINGS]);
    Err(describe_unknown_name("lint", name.trim_start_matches("lineage::"), known))
}

pub fn check_settings(workspace: &Workspace) -> Result<(), Error> {
    workspace.settings.values().try_for_each(|settings| {
        let checked = settings.lints.iter().try_for_each(|(name, _)| check_name(name));
        checked.map_err(|message| Error::Settings { path: settings.path.clone(), message })
    })
}

/// Applies the level that the user has set, and adds a note if it differs from the lint's default.
pub fn apply_user_level(workspace: &Workspace, request: &Request, finding: &mut Finding) {
    let settings = workspace.get_settings(&workspace.get_file(finding.primary.location.file).path);
    let find_entry = |lint: Option<Lint>| {
        let flags = request.levels.iter().map(|entry| (entry, "on the command line"));
        let entries = settings.lints.iter().map(|entry| (entry, "in the settings")).chain(flags);
        entries.rev().find(|((name, _), _)| Lint::from_name(name) == lint)
    };
    let lint_entry =
        find_entry(Some(finding.lint)).or_else(|| find_entry(Some(finding.level_source)));
    let level = lint_entry.map_or(finding.level, |((_, level), _)| *level);
    let group = find_entry(None).filter(|((_, group), _)| level == Level::Warn && *group != level);

    let note = match (group.or(lint_entry), &finding.downgrade_reason) {
        (Some(((name, user_level), origin)), _) => {
            let is_raised = *user_level > level.min(finding.level);
            finding.level = *user_level;
            let verb = if *user_level == Level::Deny { "denied" } else { "set to warn" };
            is_raised.then(|| format!("`{name}` is {verb} {origin}"))
        }
        (None, Some(reason)) if finding.level < finding.level_source.default_level() => {
            Some(format!("this is a warning, not an error, because {reason}"))
        }
        (None, _) => None,
    };
    finding.notes.extend(note);
}
