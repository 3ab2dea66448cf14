//! Runs the analysis with the options of one command.

use std::io::{self, IsTerminal};

use super::{Error, print_stderr, progress};
use crate::check::{self, CheckResult, Session};
use crate::lang::rust::cargo;
use crate::report::View;
use crate::source::Request;

pub struct Invocation {
    pub request: Request,
    pub cargo_options: cargo::Options,
    pub is_quiet: bool,
}

impl Invocation {
    /// Shows progress on a terminal, and fails if there is nothing to check.
    pub fn run_analysis(&self, session: &mut Session) -> Result<CheckResult, Error> {
        let (request, options) = (&self.request, &self.cargo_options);
        let outcome = if self.is_quiet || !io::stderr().is_terminal() {
            check::run_with_options(request, options, session, &|_| {})
        } else {
            progress::show_spinner(|on_stage| {
                check::run_with_options(request, options, session, on_stage)
            })
        }?;
        let finding_count = outcome.findings.len() + outcome.allowed.len() + outcome.accepted_count;
        if finding_count + outcome.file_count == 0 && !request.force_exclude {
            return Err(Error::Message(
                "found no Rust, Python or Scala code or job configuration to check".into(),
            ));
        }
        Ok(outcome)
    }

    pub fn create_view<'a>(&'a self, outcome: &'a CheckResult) -> View<'a> {
        View { workspace: &outcome.workspace, current_dir: &self.request.current_dir }
    }

    /// Prints `line` to standard error, unless `--quiet` was given.
    pub fn print_status(&self, line: &str) {
        if !self.is_quiet {
            print_stderr(line);
        }
    }
}
