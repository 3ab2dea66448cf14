//! Reads the files other than code that configure Hadoop and Spark jobs.

mod dockerfile;
mod document;
mod environment;
mod format;
mod hive;
mod oozie;
mod properties;
mod read;
mod related_files;
mod shell;
mod site_file;
mod template;
mod text;
mod xml;

use std::collections::BTreeSet;
use std::path::Path;

use super::config::CodeJob;
use crate::source::{FileId, Location, Workspace};
pub use format::has_configuration_extension;
pub use read::load_files;
pub use site_file::{SiteFile, SiteName, get_cluster_directory};
pub use template::{UNKNOWN, is_placeholder, mask_placeholders};

/// The prefixes of the Hadoop and Spark keys.
pub const KEY_PREFIXES: [&str; 5] = ["mapreduce.", "mapred.", "yarn.", "spark.", "io.sort."];

/// A longer computed string is unknown.
pub const MAX_VALUE_BYTES: usize = 1 << 16;

#[derive(Default)]
pub struct Configurations {
    /// The files that no other includes, in the order of their paths.
    pub files: Vec<Configuration>,
    /// The jobs of commands, queries and cluster definitions.
    pub jobs: Vec<CodeJob>,
    included: BTreeSet<FileId>,
}

/// The entries of one file and of the files that it includes.
pub struct Configuration {
    pub file: FileId,
    /// The site file that this is, or that an image generates from these entries.
    pub site: Option<SiteName>,
    pub entries: Vec<Entry>,
    /// Whether a template or an unresolved include may set further keys.
    pub has_unknown_keys: bool,
}

pub struct Entry {
    pub key: String,
    /// `None` for a property that only makes its key final.
    pub value: Option<String>,
    pub location: Location,
    pub is_final: bool,
}

impl Configuration {
    fn new(file: FileId, site: Option<SiteName>) -> Self {
        Self { file, site, entries: Vec::new(), has_unknown_keys: false }
    }
}

impl Entry {
    fn new(key: String, value: String, location: Location) -> Self {
        Self { key, value: Some(value), location, is_final: false }
    }
}

impl Configurations {
    pub fn count_checked_files(&self, workspace: &Workspace) -> usize {
        let top_level = self.files.iter().map(|it| &it.file);
        let scripts = self.jobs.iter().flat_map(|job| &job.settings).map(|it| &it.location.file);
        let files: BTreeSet<_> = top_level.chain(scripts).chain(&self.included).collect();
        files.into_iter().filter(|&&file| workspace.is_selected(file)).count()
    }

    /// Whether a file sets `key` for the code in `directory`. The file must be in `directory`, or
    /// its nearest ancestor that contains any of `code_paths` must contain `directory`.
    pub fn sets_key(
        &self,
        workspace: &Workspace,
        directory: &Path,
        code_paths: &[&Path],
        key: &str,
    ) -> bool {
        let applies = |file: FileId| {
            let path = &workspace.get_file(file).path;
            let has_code =
                |ancestor: &&Path| code_paths.iter().any(|code| code.starts_with(ancestor));
            let scope = path.ancestors().skip(1).find(has_code);
            path.starts_with(directory) || scope.is_some_and(|scope| directory.starts_with(scope))
        };
        let mut settings = self.jobs.iter().flat_map(|job| &job.settings);
        self.files
            .iter()
            .any(|it| it.entries.iter().any(|entry| entry.key == key) && applies(it.file))
            || settings.any(|setting| setting.key == key && applies(setting.location.file))
    }
}
