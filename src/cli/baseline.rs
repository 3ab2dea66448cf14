//! `cargo lineage baseline`: writes the file that accepts the current findings.

use std::process::ExitCode;

use super::args::Scope;
use super::writer::{self, Destination, FileUpdate, Precondition};
use super::{Error, to_write_error};
use crate::check::Session;
use crate::check::baseline::{Baseline, Status};
use crate::lints::Finding;
use crate::report::{View, format_count, summary};
use crate::source::{BASELINE_FILE_NAME, BaselineChoice, Workspace};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    /// Remove the entries of fixed findings, and add none
    #[arg(long)]
    prune: bool,
}

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    let mut invocation = args.scope.to_invocation()?;
    let request = &mut invocation.request;
    let mut new_path = None;
    match &request.baseline {
        BaselineChoice::None => {
            return Err(Error::Message("`baseline` cannot be used with `--no-baseline`".into()));
        }
        BaselineChoice::File(path) if !args.prune && !path.exists() => {
            let path = request.current_dir.join(path);
            let directory =
                path.with_file_name("").canonicalize().map_err(to_write_error(&path))?;
            new_path = Some(directory.join(path.file_name().unwrap_or_default()));
            request.baseline = BaselineChoice::None;
        }
        _ => {}
    }
    let mut outcome = invocation.run_analysis(&mut Session::default())?;
    let (workspace, mut baselines) = (&outcome.workspace, std::mem::take(&mut outcome.baselines));
    if baselines.is_empty() && args.prune {
        return Err(Error::Message("there is no baseline to prune".into()));
    } else if baselines.is_empty() {
        baselines.push(Baseline::new(
            new_path.unwrap_or_else(|| workspace.root.join(BASELINE_FILE_NAME)),
        ));
    }
    if !args.prune {
        accept_findings(&mut baselines, workspace, &outcome.findings);
    }

    let view = invocation.create_view(&outcome);
    let documents: Vec<_> = baselines.iter().map(Baseline::to_json).collect();
    let mut updates = Vec::new();
    for (baseline, contents) in baselines.iter().zip(&documents) {
        let display_name = view.format_path(&baseline.path);
        let destination = Destination::for_output(&baseline.path, workspace)
            .map_err(to_write_error(&display_name))?;
        let precondition =
            baseline.original_text.as_deref().map_or(Precondition::Missing, Precondition::Contents);
        updates.push(FileUpdate { display_name, destination, precondition, contents });
    }
    writer::write_files(&updates, |index| {
        invocation.print_status(&describe_update(view, &baselines[index]));
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Adds each finding to the nearest baseline above its file, or else to the first baseline.
fn accept_findings(baselines: &mut [Baseline], workspace: &Workspace, findings: &[Finding]) {
    baselines.iter_mut().for_each(Baseline::accept_changes);
    for finding in findings {
        let file = &workspace.get_file(finding.primary.location.file).path;
        let find_in =
            |directory| baselines.iter().position(|it| it.path.parent() == Some(directory));
        let index = file.ancestors().find_map(find_in).unwrap_or(0);
        baselines[index].add_finding(workspace, finding);
    }
}

fn describe_update(view: View, baseline: &Baseline) -> String {
    let mut lines = summary::list_errors_without_level(view, baseline);
    let fixed_count = baseline.filter_entries(Status::Fixed).count();
    lines.push(format!(
        "`{}` accepts {}: {} added, {fixed_count} fixed and removed",
        view.format_path(&baseline.path),
        format_count(baseline.records.len() - fixed_count, "finding"),
        baseline.filter_entries(Status::Added).count(),
    ));
    lines.join("\n")
}
