//! Combines the settings of a command with those of the script or program that it runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::config::{CodeJob, Setting};
use super::configuration::UNKNOWN;
use super::keys::APPLICATION_FILE;
use super::sites::get_unique;
use crate::source::{FileId, Workspace};

/// Returns the one of `files` whose path is the value of `setting`. The working directory is
/// unknown, so a path that is not relative to the setting's own file must match exactly one.
pub(super) fn find_named_file(
    workspace: &Workspace,
    Setting { value, location, .. }: &Setting,
    files: impl Iterator<Item = FileId> + Clone,
) -> Option<FileId> {
    let suffix = value.rsplit_once(UNKNOWN).map_or(Some(&**value), |it| it.1.strip_prefix('/'))?;
    let suffix = Path::new(suffix.trim_start_matches("./"));
    let get_path = |file| &workspace.get_file(file).path;
    let sibling = get_path(location.file).with_file_name("").join(suffix);
    let matches = files.filter(|&it| get_path(it).ends_with(suffix));
    matches.clone().find(|&it| *get_path(it) == sibling).or_else(|| get_unique(matches))
}

/// Replaces each command, and the jobs of the file that it runs, by their combinations.
pub(super) fn merge_applications(workspace: &Workspace, jobs: Vec<&CodeJob>) -> Vec<CodeJob> {
    let get_file = |job: &CodeJob| Some(job.settings.last()?.location.file);
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for &job in &jobs {
        get_file(job).inspect(|&file| by_file.entry(file).or_default().push(job));
    }
    let find_application = |command: &CodeJob| {
        let setting = command.settings.iter().find(|it| it.key == APPLICATION_FILE)?;
        find_named_file(workspace, setting, by_file.keys().copied())
            .filter(|&file| file != setting.location.file)
    };
    let applications = Vec::from_iter(jobs.iter().map(|job| find_application(job)));
    let launched_files = BTreeSet::from_iter(applications.iter().flatten());
    let mut merged = Vec::new();
    for (job, application) in jobs.iter().zip(&applications) {
        match application {
            Some(file) => merged.extend(by_file[file].iter().map(|it| merge_settings(job, it))),
            None if get_file(job).is_some_and(|file| launched_files.contains(&file)) => {}
            None => merged.push(CodeJob::clone(job)),
        }
    }
    for job in &mut merged {
        job.settings.retain(|setting| setting.key != APPLICATION_FILE);
    }
    merged
}

fn merge_settings(command: &CodeJob, application: &CodeJob) -> CodeJob {
    // The driver has started by the time that its code runs.
    let is_overridden = |own: &&Setting| {
        own.key.starts_with("spark.driver.memory")
            && command.settings.iter().any(|it| it.key == own.key)
    };
    let own = application.settings.iter().filter(|it| !is_overridden(it));
    CodeJob {
        settings: command.settings.iter().chain(own).cloned().collect(),
        has_unknown_keys: command.has_unknown_keys || application.has_unknown_keys,
        ..command.clone()
    }
}
