//! Parses arguments, prints results and sets the exit status. Contains no analysis.

mod args;
mod baseline;
mod fix;
mod graph;
mod invocation;
mod levels;
mod page;
mod progress;
mod writer;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstream::{AutoStream, ColorChoice};
use clap::{CommandFactory, ValueEnum};

use crate::check::{self, CheckResult, Session};
use crate::lints::{self, Lint};
use crate::lsp::{self, Ending};
use crate::report::{self, View, summary};
use args::{Check, Cli, Command, Format, Loops, LoopsFormat, Memory, MemoryFormat};
use invocation::Invocation;

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Check(#[from] check::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("cannot write `{}`: {source}", path.display())]
    Unwritable { path: PathBuf, source: io::Error },
    #[error("{0}")]
    Message(String),
}

fn to_write_error(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::Unwritable { path: path.as_ref().into(), source }
}

pub fn main() -> ExitCode {
    let cli = Cli::from_env();
    configure_color(cli.color);
    let status = match cli.command {
        None if cli.fix.is_requested() => fix::run(&cli.fix, &cli.check),
        None => print_findings(&cli.check),
        Some(Command::Graph(args)) => graph::run(&args),
        Some(Command::Report(args)) => page::run(&args),
        Some(Command::Memory(args)) => print_memory_budgets(&args),
        Some(Command::Lsp { .. }) => Ok(match lsp::serve() {
            Ending::Orderly => ExitCode::SUCCESS,
            Ending::Abrupt => ExitCode::FAILURE,
        }),
        Some(Command::Loops(args)) => print_loops(&args),
        Some(Command::Baseline(args)) => baseline::run(&args),
        Some(Command::Explain { documentation }) => print_explanation(documentation),
        Some(Command::Completions { shell }) => print_completions(shell),
    };
    status.unwrap_or_else(|error| {
        let lines: Vec<_> = error
            .to_string()
            .lines()
            .map(|line| report::sanitize_text(line).into_owned())
            .collect();
        print_stderr(&format!("error: {}", lines.join("\n")));
        ExitCode::from(2)
    })
}

/// Without an explicit choice, anstream applies `NO_COLOR` and `CLICOLOR_FORCE`.
fn configure_color(flag: Option<clap::ColorChoice>) {
    let read_cargo_setting =
        || ValueEnum::from_str(&std::env::var("CARGO_TERM_COLOR").ok()?, true).ok();
    match flag.or_else(|| read_cargo_setting().filter(|_| std::env::var_os("NO_COLOR").is_none())) {
        Some(clap::ColorChoice::Always) => ColorChoice::Always.write_global(),
        Some(clap::ColorChoice::Never) => ColorChoice::Never.write_global(),
        Some(clap::ColorChoice::Auto) | None => {}
    }
}

fn print_findings(args: &Check) -> Result<ExitCode, Error> {
    let invocation = args.scope.to_invocation()?;
    run_and_report(&invocation, args, |view, outcome| {
        let color = AutoStream::choice(&io::stdout());
        // CI services resolve paths against the repository root.
        let root =
            outcome.workspace.root.ancestors().find(|directory| directory.join(".git").exists());
        let repository_view = View { current_dir: root.unwrap_or(view.current_dir), ..view };
        let mut findings = outcome.findings.iter();
        match args.message_format {
            Format::Human => {
                findings.try_for_each(|it| print(&(report::human::render(view, it, color) + "\n")))
            }
            Format::Short => findings.try_for_each(|it| print(&report::short::render(view, it))),
            Format::Json => {
                findings.try_for_each(|it| print_verbatim(&report::json::render(view, it)))
            }
            Format::Github => findings
                .try_for_each(|it| print_verbatim(&report::github::render(repository_view, it))),
            Format::Sarif => {
                print_verbatim(&report::sarif::render(repository_view, &outcome.findings))
            }
            Format::Gitlab => {
                print_verbatim(&report::gitlab::render(repository_view, &outcome.findings))
            }
        }?;
        summary::render_fix_help(outcome).inspect(|line| invocation.print_status(line));
        Ok(ExitCode::from(u8::from(outcome.has_errors())))
    })
}

fn print_loops(args: &Loops) -> Result<ExitCode, Error> {
    let mut invocation = args.check.scope.to_invocation()?;
    invocation.request.keeps_traces = args.dump_trace;
    run_and_report(&invocation, &args.check, |view, outcome| {
        match args.check.message_format {
            _ if args.dump_trace => print_traces(view, outcome),
            LoopsFormat::Human | LoopsFormat::Short => {
                print(&report::loops::render_table(view, outcome))
            }
            LoopsFormat::Json => print_verbatim(&report::loops::render_json(view, outcome)),
        }?;
        Ok(ExitCode::SUCCESS)
    })
}

fn print_traces(view: View, outcome: &CheckResult) -> Result<(), Error> {
    for carried in outcome.loops.iter().map(|listed| &listed.carried) {
        let Some(trace) = &carried.cycle.trace else { continue };
        let (location, name) =
            (view.format_location(carried.header), report::sanitize_text(&carried.variable));
        let loop_index = carried.cycle.loop_id.index();
        print(&format!("{location}: `{name}` in loop{loop_index}\n{trace}\n"))?;
    }
    Ok(())
}

fn print_memory_budgets(args: &Memory) -> Result<ExitCode, Error> {
    let mut invocation = args.scope.to_invocation()?;
    invocation.request.skips_loops = true;
    let outcome = invocation.run_analysis(&mut Session::default())?;
    let view = invocation.create_view(&outcome);
    let jobs: Vec<_> = outcome.jobs.iter().filter(|job| job.is_selected(view.workspace)).collect();
    // A file that could not be parsed may be the reason for a missing job.
    for finding in outcome.findings.iter().filter(|it| it.lint == Lint::UncheckedCode) {
        print_stderr(report::short::render(view, finding).trim_end());
    }
    if jobs.is_empty() {
        return Err(Error::Message("found no settings of a MapReduce or Spark job".into()));
    }
    let render_all =
        |render: fn(_, _) -> String| Vec::from_iter(jobs.iter().map(|&job| render(view, job)));
    match args.message_format {
        MemoryFormat::Human => print(&render_all(report::memory::render).join("\n")),
        MemoryFormat::Json => print_verbatim(&render_all(report::memory::render_json).concat()),
    }?;
    Ok(ExitCode::SUCCESS)
}

fn print_explanation(documentation: Option<String>) -> Result<ExitCode, Error> {
    let row = |lint: &Lint| {
        let level = format!("{:?}", lint.default_level()).to_lowercase();
        format!("{:26}  {level:5}  {}\n", lint.name(), lint.summary())
    };
    let list_topics = || {
        let table: String = Lint::ALL.iter().map(row).collect();
        let others: Vec<_> = lints::iter_other_topics().collect();
        format!("{table}\nverdicts and directives: {}\n", others.join(", "))
    };
    print(&documentation.unwrap_or_else(list_topics))?;
    Ok(ExitCode::SUCCESS)
}

fn print_completions(shell: clap_complete::Shell) -> Result<ExitCode, Error> {
    let mut script = Vec::new();
    let program = report::get_command_name().replace(' ', "-");
    clap_complete::generate(shell, &mut Cli::command(), program, &mut script);
    print_verbatim(&String::from_utf8_lossy(&script)).map(|()| ExitCode::SUCCESS)
}

/// Runs the analysis, calls `print_results`, and prints the summary.
fn run_and_report(
    invocation: &Invocation,
    args: &Check<impl args::Formats>,
    print_results: impl FnOnce(View, &CheckResult) -> Result<ExitCode, Error>,
) -> Result<ExitCode, Error> {
    let mut session = Session::default();
    let outcome = invocation.run_analysis(&mut session)?;
    let view = invocation.create_view(&outcome);
    let status = print_results(view, &outcome)?;
    if args.verbose {
        outcome.gaps.iter().for_each(|gap| print_stderr(&report::gaps::render(view, gap)));
        summary::list_omissions(view, &outcome).iter().for_each(|it| print_stderr(it));
    }
    if !invocation.is_quiet {
        summary::list_baseline_notes(view, &outcome).iter().for_each(|line| print_stderr(line));
        print_stderr(&summary::render(&outcome));
    }
    // Process exit frees this memory faster than the destructors do.
    std::mem::forget((session, outcome));
    Ok(status)
}

fn print(text: &str) -> Result<(), Error> {
    print_verbatim(&report::escape_workflow_commands(text))
}

/// For a format that does its own escaping. A broken pipe, as from `head`, is not an error.
fn print_verbatim(text: &str) -> Result<(), Error> {
    match anstream::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn print_stderr(line: &str) {
    _ = writeln!(io::stderr(), "{}", report::escape_workflow_commands(line));
}
