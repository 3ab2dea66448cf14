//! Settings in `lineage.toml` and `pyproject.toml`, which apply to every language.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::{Error, FileSystem, Settings};

const DEDICATED_FILE: &str = "lineage.toml";
const PYTHON_MANIFEST: &str = "pyproject.toml";
/// In descending order of precedence.
pub const SETTINGS_FILE_NAMES: [&str; 2] = [DEDICATED_FILE, PYTHON_MANIFEST];

/// A cache of the settings in each directory.
pub struct SettingsFiles {
    file_system: FileSystem,
    by_directory: FxHashMap<PathBuf, Option<Settings>>,
}

impl SettingsFiles {
    pub fn new(file_system: FileSystem) -> Self {
        Self { file_system, by_directory: FxHashMap::default() }
    }

    /// The settings in `directory` itself, without those that it inherits.
    pub fn read(&mut self, directory: &Path) -> Result<Option<Settings>, Error> {
        if !self.by_directory.contains_key(directory) {
            let read = |name: &&str| self.read_file(&directory.join(name)).transpose();
            let settings = SETTINGS_FILE_NAMES.iter().find_map(read).transpose()?;
            self.by_directory.insert(directory.into(), settings);
        }
        Ok(self.by_directory[directory].clone())
    }

    /// The merged settings of the directories above `directory`.
    pub fn read_inherited(&mut self, directory: &Path) -> Result<Settings, Error> {
        directory.ancestors().skip(1).try_fold(Settings::default(), |inner, ancestor| {
            Ok(inner.inherit_from(&self.read(ancestor)?.unwrap_or_default()))
        })
    }

    fn read_file(&self, path: &Path) -> Result<Option<Settings>, Error> {
        if !self.file_system.exists(path) {
            return Ok(None);
        }
        let text = self.file_system.read(path);
        // A `pyproject.toml` without settings need not be valid. It may be a template.
        let is_manifest = path.ends_with(PYTHON_MANIFEST);
        if is_manifest && !text.as_ref().is_ok_and(|text| has_tool_table(text)) {
            return Ok(None);
        }
        let text = text.map_err(|source| Error::Path { path: path.into(), source })?;
        let document: toml::Value = toml::from_str(&text)
            .map_err(|error| Error::Settings { path: path.into(), message: error.to_string() })?;
        let table = if is_manifest {
            document.get("tool").and_then(|tools| tools.get("lineage"))
        } else {
            // An engine model can have any file name.
            Some(&document).filter(|it| it.get("version").and(it.get("name")).is_none())
        };
        table.map(|table| Settings::from_table(table, path)).transpose()
    }
}

/// Whether `text` may define `tool.lineage`, in any of TOML's spellings.
fn has_tool_table(text: &str) -> bool {
    text.contains("tool.lineage")
        || (text.contains("lineage") && text.parse::<toml::Table>().is_ok())
}
