//! Command-line arguments.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{ArgAction, Args, ColorChoice, Parser, Subcommand, ValueEnum};

use super::Invocation;
use super::levels::{self, Levels};
use crate::lang::rust::cargo::{self, TargetKind, TargetSelector};
use crate::report::get_command_name;
use crate::source::{BaselineChoice, Request};

fn format_after_help() -> String {
    let command = get_command_name();
    format!(
        "Examples:
  {command}                      Check the project
  {command} src/train.py         Report the findings that involve one file
  {command} -D warnings          Fail on warnings too
  {command} baseline             Accept the current findings, and fail only on new ones

Reads Rust, Python, Jupyter notebooks and Scala. Settings go in lineage.toml, under `[tool.lineage]`
in pyproject.toml, or under `[workspace.metadata.lineage]` or `[package.metadata.lineage]` in
Cargo.toml.

Exit status: 0 with no errors, 1 with error-level findings, 2 for bad arguments or settings, or
nothing to check."
    )
}

/// Finds loops that grow a lazy value's lineage until it overflows the stack.
#[derive(Parser)]
#[command(
    name = "cargo-lineage",
    bin_name = get_command_name(),
    version,
    args_conflicts_with_subcommands = true,
    after_help = format_after_help()
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub check: Check,
    #[command(flatten)]
    pub fix: super::fix::Args,
    /// When to use color [default: $CARGO_TERM_COLOR, or auto]
    #[arg(long, global = true, value_name = "WHEN")]
    pub color: Option<ColorChoice>,
}

#[derive(Subcommand)]
pub enum Command {
    /// List every loop-carried value with its verdict
    Loops(Loops),
    /// Draw the lineage graph of a loop-carried value
    Graph(super::graph::Args),
    /// Write an HTML report with every finding, graph and plot
    Report(super::page::Args),
    /// Print each job's memory budget
    Memory(Memory),
    /// Run the language server on standard input and output
    Lsp {
        /// Has no effect; some clients always pass it
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Record the current findings, so that only new ones are reported
    Baseline(super::baseline::Args),
    /// Print the documentation of a lint, verdict or directive, or list them
    Explain {
        /// Such as `unbounded-lineage`, `per-item` or `at-most`
        #[arg(value_name = "TOPIC", value_parser = crate::lints::find_documentation)]
        documentation: Option<String>,
    },
    /// Print a shell completion script for this command
    Completions { shell: clap_complete::Shell },
}

const PACKAGES: &str = "Package selection";
const TARGETS: &str = "Target selection";

#[derive(Args)]
pub struct Scope {
    /// Files and directories to check [default: the current project]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Do not print the summary or progress
    #[arg(short, long)]
    quiet: bool,
    /// Skip tests and excluded paths even when they are named, for commit hooks
    #[arg(long)]
    force_exclude: bool,
    /// Check the workspace that contains this Cargo.toml
    #[arg(short, long, value_name = "PATH", help_heading = PACKAGES)]
    manifest_path: Option<PathBuf>,
    /// Report only on this package; `*` and `?` are wildcards
    #[arg(short, long = "package", value_name = "NAME", help_heading = PACKAGES)]
    packages: Vec<String>,
    /// Report on every package of the workspace, which is the default
    #[arg(long, alias = "all", help_heading = PACKAGES)]
    workspace: bool,
    /// Do not report on this package
    #[arg(long, value_name = "NAME", help_heading = PACKAGES)]
    exclude: Vec<String>,
    /// Also check tests and benches
    #[arg(long, help_heading = TARGETS)]
    all_targets: bool,
    /// Disable the prefilter; this is slower, and must give the same results
    #[arg(long, hide = true)]
    exhaustive: bool,
    #[command(flatten)]
    levels: Levels,
    /// Use this baseline [default: the nearest lineage-baseline.json]
    #[arg(long, value_name = "FILE", help_heading = "Baseline")]
    baseline: Option<PathBuf>,
    /// Also report the findings in the baseline
    #[arg(long, conflicts_with = "baseline", help_heading = "Baseline")]
    no_baseline: bool,
    #[command(flatten)]
    targets: Targets,
    /// Cargo flags that have no effect: nothing is built or fetched, and every feature is read
    #[arg(long, short = 'r', hide = true, action = ArgAction::Count)]
    #[arg(aliases = [
        "offline", "frozen", "all-features", "no-default-features", "keep-going", "release",
        "no-deps", "timings", "ignore-rust-version", "future-incompat-report",
    ])]
    locked: u8,
    /// Cargo options that have no effect, for the same reason
    #[arg(long, short = 'F', short_alias = 'j', hide = true, allow_negative_numbers = true)]
    #[arg(aliases = ["jobs", "profile", "target", "target-dir"])]
    features: Vec<OsString>,
}

/// Cargo's target selection.
#[derive(Args)]
struct Targets {
    /// Report on libraries
    #[arg(long, help_heading = TARGETS)]
    lib: bool,
    /// Report on all binaries
    #[arg(long, help_heading = TARGETS)]
    bins: bool,
    /// Report on this binary
    #[arg(long, value_name = "NAME", help_heading = TARGETS)]
    bin: Vec<String>,
    /// Report on all examples
    #[arg(long, help_heading = TARGETS)]
    examples: bool,
    /// Report on this example
    #[arg(long, value_name = "NAME", help_heading = TARGETS)]
    example: Vec<String>,
    /// Report on integration tests, and on libraries and binaries with their unit tests
    #[arg(long, help_heading = TARGETS)]
    tests: bool,
    /// Report on this integration test
    #[arg(long, value_name = "NAME", help_heading = TARGETS)]
    test: Vec<String>,
    /// Report on benches, and on libraries and binaries with their unit tests
    #[arg(long, help_heading = TARGETS)]
    benches: bool,
    /// Report on this bench
    #[arg(long, value_name = "NAME", help_heading = TARGETS)]
    bench: Vec<String>,
}

impl Targets {
    fn to_selectors(&self) -> Vec<TargetSelector> {
        let has_unit_tests = self.tests || self.benches;
        let flags = [
            (TargetKind::Library, self.lib || has_unit_tests, &Vec::new()),
            (TargetKind::Binary, self.bins || has_unit_tests, &self.bin),
            (TargetKind::Example, self.examples, &self.example),
            (TargetKind::Test, self.tests, &self.test),
            (TargetKind::Bench, self.benches, &self.bench),
        ];
        let selectors = flags.into_iter().flat_map(|(kind, selects_all, names)| {
            let names = names.iter().cloned().map(Some).chain(selects_all.then_some(None));
            names.map(move |name| TargetSelector { kind, name })
        });
        selectors.collect()
    }
}

impl Scope {
    pub fn to_invocation(&self) -> std::io::Result<Invocation> {
        let targets = self.targets.to_selectors();
        let selects_tests =
            targets.iter().any(|it| matches!(it.kind, TargetKind::Test | TargetKind::Bench));
        let cargo_options = cargo::Options {
            manifest_path: self.manifest_path.clone(),
            targets: if self.all_targets { Vec::new() } else { targets },
        };
        let request = Request {
            current_dir: std::env::current_dir()?.canonicalize()?,
            paths: self.paths.clone(),
            packages: if self.workspace { Vec::new() } else { self.packages.clone() },
            excluded_packages: self.exclude.clone(),
            all_targets: self.all_targets || selects_tests,
            force_exclude: self.force_exclude,
            levels: self.levels.0.clone(),
            baseline: match &self.baseline {
                Some(path) => BaselineChoice::File(path.clone()),
                None if self.no_baseline => BaselineChoice::None,
                None => BaselineChoice::Nearest,
            },
            exhaustive: self.exhaustive,
            ..Request::default()
        };
        Ok(Invocation { request, cargo_options, is_quiet: self.quiet })
    }
}

#[derive(Args)]
pub struct Check<F: Formats = Format> {
    #[command(flatten)]
    pub scope: Scope,
    /// The output format
    #[arg(long, value_enum, value_name = "FORMAT", default_value = "human")]
    #[arg(overrides_with = "message_format")]
    pub message_format: F,
    /// List the code that was not analyzed and the files that were skipped
    #[arg(short, long, overrides_with = "verbose", conflicts_with = "quiet")]
    pub verbose: bool,
}

#[derive(Args)]
pub struct Loops {
    #[command(flatten)]
    pub check: Check<LoopsFormat>,
    /// Print the trace of each loop-carried value, for debugging
    #[arg(long, hide = true, conflicts_with = "message_format")]
    pub dump_trace: bool,
}

#[derive(Args)]
pub struct Memory {
    #[command(flatten)]
    pub scope: Scope,
    /// The output format
    #[arg(long, value_enum, value_name = "FORMAT", default_value = "human")]
    #[arg(overrides_with = "message_format")]
    pub message_format: MemoryFormat,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum MemoryFormat {
    /// A table for each job
    Human,
    /// One JSON object per job and line
    Json,
}

/// The formats that one command prints.
pub trait Formats: ValueEnum + Send + Sync + 'static {}
impl Formats for Format {}
impl Formats for LoopsFormat {}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// Source excerpts with notes and help
    Human,
    /// One line per finding
    Short,
    /// One rustc diagnostic per line
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
    /// A GitLab code quality report
    Gitlab,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LoopsFormat {
    /// A table, most severe first
    Human,
    /// The same table
    Short,
    /// One JSON object per line
    Json,
}

impl Cli {
    /// Cargo passes `lineage` as the first argument, and a direct invocation does not.
    pub fn from_env() -> Self {
        let mut args: Vec<OsString> = std::env::args_os().collect();
        if args.get(1).is_some_and(|first| first == "lineage") {
            args.remove(1);
        }
        // pre-commit appends file names without a `--` separator.
        for argument in args.iter_mut().skip_while(|it| *it != "--force-exclude").skip(1) {
            *argument = escape_file_name(argument);
        }
        if let Some(index) = args.iter().position(|argument| argument == "--") {
            let trailing = args.split_off(index);
            args.extend(expand_clippy_arguments(&trailing[1..]).unwrap_or(trailing));
        }
        Self::parse_from(args)
    }
}

/// Prefixes `./` to an existing file's name that would otherwise be parsed as an option.
fn escape_file_name(argument: &OsString) -> OsString {
    if argument.as_encoded_bytes().starts_with(b"-") && Path::new(argument).exists() {
        return Path::new(".").join(argument).into();
    }
    argument.clone()
}

/// Clippy takes lint levels after `--`, as in `-- -D warnings`. If `arguments` start with one,
/// returns them as ordinary arguments. The name of an existing file is always a path.
fn expand_clippy_arguments(arguments: &[OsString]) -> Option<Vec<OsString>> {
    // Here `-F` is rustc's `--forbid`, not Cargo's `--features`.
    let expand = |argument: OsString| match argument.to_string_lossy().strip_prefix("-F") {
        Some(lint) => format!("-D{lint}").into(),
        None => argument,
    };
    let expanded: Vec<OsString> = arguments.iter().map(escape_file_name).map(expand).collect();
    let first = expanded.first()?.to_string_lossy();
    (levels::is_flag(&first) || first == "--no-deps").then_some(expanded)
}
