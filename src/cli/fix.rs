//! `--fix` and `--diff`.

mod git;
mod patch;
mod rounds;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::ExitCode;

use super::args::Check;
use super::writer::{self, Destination, FileUpdate, Precondition};
use super::{Error, Invocation, print_stderr, print_verbatim};
use crate::check::CheckResult;
use crate::lints::Applicability;
use crate::report::{View, format_count, sanitize_text, summary};
use git::Status;
use rounds::Change;

#[derive(clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("fix_mode").args(["fix", "diff"]).multiple(true))]
pub struct Args {
    /// Repair the checkpoints that are in the code, then report the remaining findings
    #[arg(long, help_heading = "Fixing")]
    fix: bool,
    /// Print the fixes as a patch and write nothing; exit with 1 if there are any
    #[arg(long, help_heading = "Fixing")]
    diff: bool,
    /// Also insert new checkpoints, which can change memory use and predicate push-down
    #[arg(long, requires = "fix_mode", help_heading = "Fixing")]
    unsafe_fixes: bool,
    /// Fix files even if they are not committed
    #[arg(long, requires = "fix", help_heading = "Fixing")]
    allow_dirty: bool,
    /// Fix files even if they are not in a Git repository
    #[arg(long, requires = "fix", help_heading = "Fixing")]
    allow_no_vcs: bool,
}

impl Args {
    pub fn is_requested(&self) -> bool {
        self.fix || self.diff
    }
}

pub fn run(args: &Args, check: &Check) -> Result<ExitCode, Error> {
    let invocation = check.scope.to_invocation()?;
    let threshold = if args.unsafe_fixes { Applicability::Unsafe } else { Applicability::Safe };
    let (changes, outcome) = rounds::compute_changes(&invocation, threshold)?;
    let view = invocation.create_view(&outcome);
    warn_about_unwritable_files(view, &outcome, threshold);
    if args.diff {
        print_patch(&invocation, view, &changes)?;
        summary::render_fix_help(&outcome).inspect(|line| invocation.print_status(line));
        let fix_count =
            format_count(changes.iter().map(|change| change.fix_count).sum(), "finding");
        let file_count = format_count(changes.len(), "file");
        invocation.print_status(&format!("would fix {fix_count} in {file_count}"));
        return Ok(ExitCode::from(u8::from(!changes.is_empty())));
    }
    let mut updates = Vec::new();
    for change in &changes {
        let display_name = view.format_path(change.destination.as_path());
        if !args.allow_dirty {
            require_committed(args, &display_name, change)?;
        }
        updates.push(FileUpdate {
            display_name,
            destination: change.destination.clone(),
            precondition: Precondition::Contents(&change.before),
            contents: &change.after,
        });
    }
    writer::write_files(&updates, |index| {
        let fix_count = format_count(changes[index].fix_count, "finding");
        invocation.print_status(&format!("fixed {fix_count} in {}", updates[index].display_name));
    })?;
    super::print_findings(check)
}

fn warn_about_unwritable_files(view: View, outcome: &CheckResult, threshold: Applicability) {
    let fixes = outcome.findings.iter().filter_map(|finding| finding.fix.as_ref());
    let files: BTreeSet<_> =
        fixes.filter(|fix| fix.applicability <= threshold).map(|fix| fix.get_file()).collect();
    for file in files {
        let path = &view.workspace.get_file(file).path;
        if let Err(error) = Destination::for_source(path, view.workspace) {
            let (name, cause) = (view.format_path(path), error.to_string());
            print_stderr(&format!("warning: `{name}` is not fixed: {}", sanitize_text(&cause)));
        }
    }
}

fn print_patch(invocation: &Invocation, view: View, changes: &[Change]) -> Result<(), Error> {
    // A patch cannot name a file outside the directory that it is applied in.
    let contains_all = |directory: &&Path| {
        changes.iter().all(|change| change.destination.as_path().starts_with(directory))
    };
    let mut candidates = std::iter::once(view.current_dir).chain(view.workspace.root.ancestors());
    let base_directory = candidates.find(contains_all).unwrap_or(view.current_dir);
    let base_view = View { current_dir: base_directory, ..view };
    let render = |it: &Change| {
        patch::render_diff(&base_view.format_path(it.destination.as_path()), &it.before, &it.after)
    };
    let exact_patch: String = changes.iter().map(render).collect();
    let sanitized_patch = patch::sanitize_patch(&exact_patch);
    if sanitized_patch != exact_patch {
        print_stderr(
            "warning: control characters or CI commands were replaced, so the patch will not apply",
        );
    }
    print_verbatim(&sanitized_patch)?;
    if base_directory != view.current_dir {
        let directory = base_directory.to_string_lossy();
        invocation
            .print_status(&format!("note: apply the patch in `{}`", sanitize_text(&directory)));
    }
    Ok(())
}

fn require_committed(args: &Args, name: &str, change: &Change) -> Result<(), Error> {
    Err(Error::Message(match git::get_status(change.destination.as_path(), &change.before) {
        Status::Committed => return Ok(()),
        Status::NoRepository if args.allow_no_vcs => return Ok(()),
        Status::NoRepository => format!(
            "`{name}` is not in a Git repository, so nothing was fixed\n\
             preview the fixes with `--diff`, or pass `--allow-no-vcs`"
        ),
        Status::Uncommitted => format!(
            "`{name}` has uncommitted changes, so nothing was fixed\n\
             commit them, preview the fixes with `--diff`, or pass `--allow-dirty`"
        ),
        Status::Unknown(cause) => format!(
            "cannot determine whether `{name}` has uncommitted changes, so nothing was fixed\n\
             {cause}\n\
             resolve the Git error, preview the fixes with `--diff`, or pass `--allow-dirty`"
        ),
    }))
}
