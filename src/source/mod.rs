//! Files, positions and settings, and the selection of the files that a run reports on.

mod directive;
mod encoding;
mod file;
mod file_system;
mod filter;
mod gitignore;
mod language;
mod listing;
mod location;
mod name;
mod notebook;
pub mod project;
mod request;
mod search;
mod settings;
mod settings_file;
mod syntax;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

pub use directive::{parse_bound, parse_directive};
pub use file::{MAX_FILE_BYTES, Position, SourceFile, Sources};
pub use file_system::FileSystem;
pub use filter::{Filter, SelectionStatus, is_in_test_directory};
pub use gitignore::IgnoreRules;
pub use language::Language;
pub use listing::Listing;
pub use location::{Location, Span};
pub use name::{Name, NameHash};
pub use notebook::{Cell, CodeSpan, Notebook};
pub use request::{BASELINE_FILE_NAME, BaselineChoice, Request};
pub use search::{is_searched, is_skipped_directory};
pub use settings::{Build, Hadoop, Level, MemorySettings, Settings, describe_unknown_name};
pub use settings_file::{SETTINGS_FILE_NAMES, SettingsFiles};
pub use syntax::{Directive, DirectiveKind, MAX_BRACKETS, MAX_CHAIN, Parser, Syntax, SyntaxError};

/// Defines an index into one list, so that it cannot be used with another.
macro_rules! index_type {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            pub const fn new(index: usize) -> Self {
                Self(index as u32)
            }

            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}
pub(crate) use index_type;

index_type! {
    FileId;
}

/// An error that prevents the whole run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read `{}`: {source}", path.display())]
    Path { path: PathBuf, source: io::Error },
    #[error("invalid settings in `{}`: {message}", path.display())]
    Settings { path: PathBuf, message: String },
    #[error("{0}")]
    Argument(String),
}

#[derive(Default)]
pub struct Workspace {
    pub files: Vec<Arc<SourceFile>>,
    /// The files whose code is analyzed, each once and in the order of their ids.
    pub code_files: Vec<CodeFile>,
    /// Each module file, with a declaration that includes it.
    pub module_declarations: Vec<(FileId, Location)>,
    pub package_directories: Vec<PathBuf>,
    /// The engine models that the settings name.
    pub models: Vec<SourceFile>,
    pub errors: Vec<SourceError>,
    /// The selected code files that no build target includes.
    pub unreachable_files: Vec<PathBuf>,
    /// The declarations of modules whose files a build script has yet to generate.
    pub generated_modules: Vec<Location>,
    /// The root directory of the project or, outside a project, the checked directory.
    pub root: PathBuf,
    /// The named files and directories, or by default those of the project. Sorted.
    pub selection: Vec<PathBuf>,
    /// The effective settings, by the directory of each manifest or settings file.
    pub settings: BTreeMap<PathBuf, Settings>,
    pub all_targets: bool,
    pub filter: Filter,
    statuses: Vec<SelectionStatus>,
    by_path: FxHashMap<PathBuf, FileId>,
}

/// A file or item that the analysis needs and cannot read or parse.
#[derive(Clone)]
pub struct SourceError {
    pub location: Location,
    pub message: String,
}

pub struct CodeFile {
    pub file: FileId,
    pub includes_tests: bool,
}

impl Workspace {
    /// The code files that the run reports on.
    pub fn list_checked_files(&self) -> Vec<FileId> {
        let files = self.code_files.iter().map(|code| code.file);
        files.filter(|&file| self.is_selected(file)).collect()
    }

    pub fn contains_path(&self, path: &Path) -> bool {
        self.by_path.contains_key(path)
    }

    pub fn exclude_file(&mut self, file: FileId) {
        self.statuses[file.index()] = SelectionStatus::Excluded;
    }

    pub fn get_file(&self, id: FileId) -> &SourceFile {
        &self.files[id.index()]
    }

    /// The code at `location`. In a notebook it is decoded, so its length is not that of the span.
    pub fn get_text(&self, location: Location) -> &str {
        let file = self.get_file(location.file);
        &file.get_code()[file.to_code_span(location.span).to_range()]
    }

    pub fn is_selected(&self, file: FileId) -> bool {
        self.statuses[file.index()] == SelectionStatus::Selected
    }

    /// Whether a setting or a flag excludes the file. Other files can still call into it.
    pub fn is_excluded(&self, file: FileId) -> bool {
        self.statuses[file.index()] == SelectionStatus::Excluded
    }

    /// Whether the file itself was named, as opposed to one of its ancestors.
    pub fn is_named(&self, file: FileId) -> bool {
        self.filter.is_named(&self.get_file(file).path)
    }

    /// Whether the run reports on a path, which need not exist.
    pub fn is_path_selected(&self, path: &Path) -> bool {
        match self.by_path.get(path) {
            Some(&file) => self.is_selected(file),
            None => self.filter.get_status(path) == SelectionStatus::Selected,
        }
    }

    /// The settings of the nearest manifest or settings file above `path`.
    pub fn get_settings(&self, path: &Path) -> &Settings {
        static DEFAULT: LazyLock<Settings> = LazyLock::new(Settings::default);
        path.ancestors().find_map(|directory| self.settings.get(directory)).unwrap_or(&DEFAULT)
    }

    pub fn add_file(&mut self, file: Arc<SourceFile>) -> FileId {
        *self.by_path.entry(file.path.clone()).or_insert_with(|| {
            self.statuses.push(self.filter.get_status(&file.path));
            self.files.push(file);
            FileId::new(self.files.len() - 1)
        })
    }

    /// Reports an error in a file that has no syntax, such as a manifest.
    pub fn add_error(&mut self, source: SourceFile, span: Span, message: String) -> Location {
        let location = Location { file: self.add_file(Arc::new(source)), span };
        self.errors.push(SourceError { location, message });
        location
    }

    /// Selects `file` wherever it is stored, unless it is excluded.
    pub fn select_file(&mut self, file: FileId) {
        if !self.is_excluded(file) {
            self.statuses[file.index()] = SelectionStatus::Selected;
        }
    }
}

/// Canonicalizes an existing `path`, but preserves a final symlink to a file, because compilers
/// resolve the file's modules relative to the symlink.
pub fn canonicalize_path(path: &Path) -> io::Result<PathBuf> {
    let canonical = path.canonicalize()?;
    match (path.parent(), path.file_name()) {
        (Some(directory), Some(name)) if path.is_symlink() && canonical.is_file() => {
            Ok(directory.canonicalize()?.join(name))
        }
        _ => Ok(canonical),
    }
}
