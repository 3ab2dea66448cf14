//! The language-neutral options of a run.

use std::path::PathBuf;

use super::Level;

pub const BASELINE_FILE_NAME: &str = "lineage-baseline.json";

/// The default value, with `current_dir` set, is `cargo lineage` with no arguments.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The base directory of relative paths.
    pub current_dir: PathBuf,
    /// Files and directories. Empty means the project that contains `current_dir`.
    pub paths: Vec<PathBuf>,
    /// Editor buffers with no file on disk. Those under the selected directories are checked too.
    pub unsaved_files: Vec<PathBuf>,
    /// Globs for the names of the packages to report on. Empty means all.
    pub packages: Vec<String>,
    pub excluded_packages: Vec<String>,
    /// Also check tests and benches.
    pub all_targets: bool,
    /// Skip tests and excluded files even if `paths` names them.
    pub force_exclude: bool,
    /// Levels by lint name or `warnings`. They override the settings and earlier entries.
    pub levels: Vec<(String, Level)>,
    pub baseline: BaselineChoice,
    /// Read only the job settings, and analyze no loop.
    pub skips_loops: bool,
    /// Disable the prefilter.
    pub exhaustive: bool,
    /// Keep the trace of each loop-carried value, which increases memory use.
    pub keeps_traces: bool,
}

#[derive(Clone, Debug, Default)]
pub enum BaselineChoice {
    /// The nearest file named [`BASELINE_FILE_NAME`], if there is one.
    #[default]
    Nearest,
    File(PathBuf),
    None,
}
