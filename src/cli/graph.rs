//! `cargo lineage graph`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::{Error, Invocation, print};
use crate::check::{CheckResult, Session};
use crate::facts::LoopCarriedValue;
use crate::lints::Lint;
use crate::report::visualization::{self, DEFAULT_ITERATION_COUNT, Scene};
use crate::report::{View, get_command_name, loops, sanitize_text};
use crate::source::{CodeSpan, Location, Request};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A file, and a line in the loop [default: the most severe loop in the file]
    #[arg(value_name = "FILE[:LINE]")]
    location: PathBuf,
    /// The variable to draw, if the loop has several loop-carried values
    #[arg(long, value_name = "NAME")]
    value: Option<String>,
    /// The number of iterations to draw
    #[arg(long = "passes", value_name = "N", default_value_t = DEFAULT_ITERATION_COUNT)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=10_000))]
    iteration_count: u64,
    /// The output format
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Do not print notes or progress
    #[arg(short, long)]
    quiet: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Dot,
    Mermaid,
    Svg,
}

/// The maximum number of alternative values that a message lists.
const MAX_LISTED_VALUES: usize = 10;

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    let (file, line) = parse_file_and_line(&args.location);
    let current_dir = std::env::current_dir()?.canonicalize()?;
    let request =
        Request { current_dir, paths: vec![file.into()], keeps_traces: true, ..Request::default() };
    let invocation =
        Invocation { request, cargo_options: Default::default(), is_quiet: args.quiet };
    let outcome = invocation.run_analysis(&mut Session::default())?;
    let view = invocation.create_view(&outcome);

    let all: Vec<_> =
        loops::list_rows_by_severity(&outcome).into_iter().map(|row| &row.listed.carried).collect();
    let measure = |carried| line.map_or(Some(0), |line| measure_distance(view, carried, line));
    let mut candidates = all.clone();
    candidates.retain(|&it| {
        args.value.as_ref().is_none_or(|name| *name == it.variable) && measure(it).is_some()
    });
    // Prefer the loop that starts on the line, and then the innermost loop that contains it.
    candidates.sort_by_key(|&carried| measure(carried));
    let Some((selected, others)) = candidates.split_first() else {
        return Err(Error::Message(describe_missing_loop(view, args, &outcome, &all)));
    };

    let render = match args.format {
        Format::Text => visualization::terminal::render,
        Format::Dot => visualization::dot::render,
        Format::Mermaid => visualization::mermaid::render,
        Format::Svg => visualization::svg::render,
    };
    print(&render(&Scene::new(view, selected, args.iteration_count)))?;
    if !others.is_empty() {
        let choices = format_choices(view, others);
        invocation.print_status(&format!("note: also carried here:{choices}"));
    }
    Ok(ExitCode::SUCCESS)
}

/// A line of the saved file or, with a cell number, of that cell of a notebook.
#[derive(Clone, Copy)]
struct Line {
    cell_number: Option<u32>,
    number: u32,
}

/// Also accepts the location formats of a diagnostic: `FILE:LINE:COLUMN`, `FILE:cell N:LINE:COLUMN`.
fn parse_file_and_line(location: &Path) -> (&Path, Option<Line>) {
    let (mut file, mut line) = (location, None);
    while !file.exists()
        && let Some((rest, number)) = file.to_str().and_then(|text| text.rsplit_once(':'))
        && let Ok(number) = number.parse()
    {
        (file, line) = (Path::new(rest), Some(number));
    }
    let cell = file.to_str().and_then(|text| text.rsplit_once(":cell ")).filter(|_| !file.exists());
    let (file, cell_number) = match cell {
        Some((rest, number)) if let Ok(number) = number.parse() => (Path::new(rest), Some(number)),
        _ => (file, None),
    };
    (file, line.map(|number| Line { cell_number, number }))
}

/// 0 if the value's loop starts on the line, or the size of that loop if the line is part of it.
fn measure_distance(view: View, carried: &LoopCarriedValue, line: Line) -> Option<u32> {
    let is_on_line = |location: &Location| {
        let (file, span) = (view.workspace.get_file(location.file), location.span);
        let code = match line.cell_number {
            Some(_) => file.locate_code(span),
            None => CodeSpan { cell_number: None, file, span },
        };
        view.workspace.is_selected(location.file)
            && code.cell_number == line.cell_number
            && (code.get_start().line..=code.get_end().line).contains(&line.number)
    };
    let operations =
        carried.operations.iter().map(|operation| operation.call_site.get_innermost_location());
    let mut parts = operations.chain(carried.declaration).chain([carried.body]);
    let size = carried.body.span.end - carried.body.span.start;
    is_on_line(&carried.header)
        .then_some(0)
        .or_else(|| parts.any(|it| is_on_line(&it)).then_some(size))
}

fn describe_missing_loop(
    view: View,
    args: &Args,
    outcome: &CheckResult,
    all: &[&LoopCarriedValue],
) -> String {
    let subject = args.value.as_ref().map_or("lineage".into(), |name| format!("`{name}`"));
    let mut message = format!("no loop carries {subject} at `{}`", args.location.display());
    let unchecked_finding =
        outcome.findings.iter().find(|finding| finding.lint == Lint::UncheckedCode);
    if let Some(finding) = unchecked_finding {
        message +=
            &format!("\n{}: {}", view.format_location(finding.primary.location), finding.message);
    }
    if !all.is_empty() {
        message += &format!("\nthese can be drawn:{}", format_choices(view, all));
    }
    message
}

/// The arguments that draw each of `values`, one per line.
fn format_choices(view: View, values: &[&LoopCarriedValue]) -> String {
    let choice = |carried: &&LoopCarriedValue| {
        let (location, name) =
            (view.format_saved_location(carried.header), sanitize_text(&carried.variable));
        let quote = if name.contains([' ', '[', '*', '(']) { "'" } else { "" };
        format!("\n  {location} --value {quote}{name}{quote}")
    };
    let more = values.len().saturating_sub(MAX_LISTED_VALUES);
    let more = (more > 0)
        .then(|| format!("\n  and {more} more, which `{} loops` lists", get_command_name()));
    values.iter().take(MAX_LISTED_VALUES).map(choice).chain(more).collect()
}
