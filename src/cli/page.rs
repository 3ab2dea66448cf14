//! `cargo lineage report`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

use super::args::Scope;
use super::writer::{self, Destination, FileUpdate, Precondition};
use super::{Error, to_write_error};
use crate::check::Session;
use crate::report::{self, sanitize_text};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    /// The HTML file to write, or a pipe or device [default: lineage-report.html]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// Exits with 0 even if there are findings, since showing them is the page's purpose.
pub fn run(args: &Args) -> Result<ExitCode, Error> {
    let output = args.output.as_deref().unwrap_or(Path::new("lineage-report.html"));
    let extension = output.extension().unwrap_or_default();
    let is_html = ["html", "htm"].iter().any(|html| extension.eq_ignore_ascii_case(html));
    if output.is_file() && !is_html {
        let cause = io::Error::other("it exists, and only an `.html` file is replaced");
        return Err(to_write_error(output)(cause));
    }
    let mut invocation = args.scope.to_invocation()?;
    invocation.request.keeps_traces = true;
    let outcome = invocation.run_analysis(&mut Session::default())?;
    let view = invocation.create_view(&outcome);
    let contents = &report::visualization::page::render(view, &outcome);
    let display_name = sanitize_text(&output.to_string_lossy()).into_owned();
    let message = format!("wrote {display_name}");
    // A pipe or device cannot be replaced by a rename. The default path is never written in place,
    // because the checked repository could make it a symlink to a device.
    if args.output.is_some() && output.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        fs::write(output, contents).map_err(to_write_error(output))?;
        invocation.print_status(&message);
    } else {
        let path = view.current_dir.join(output);
        let destination = fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| Destination::for_output(&path, &outcome.workspace))
            .map_err(to_write_error(output))?;
        let update =
            FileUpdate { display_name, destination, precondition: Precondition::Any, contents };
        writer::write_files(&[update], |_| invocation.print_status(&message))?;
    }
    invocation.print_status(&report::summary::render(&outcome));
    Ok(ExitCode::SUCCESS)
}
