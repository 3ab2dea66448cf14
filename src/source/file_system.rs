//! File reads through an overlay of editor buffers, with change detection.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use rustc_hash::{FxHashMap, FxHashSet};

use super::file::MAX_FILE_BYTES;

/// The coarsest timestamp resolution (FAT). Two writes within it can have the same timestamp.
const MTIME_RESOLUTION: Duration = Duration::from_secs(2);

/// Records each path that a run reads as a dependency. Clones share their state.
#[derive(Clone, Default)]
pub struct FileSystem(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    buffers: FxHashMap<PathBuf, Arc<str>>,
    dependencies: FxHashMap<PathBuf, FileVersion>,
}

#[derive(Clone, Copy, PartialEq)]
enum FileVersion {
    Missing,
    Stored {
        length: u64,
        modified: SystemTime,
    },
    Buffer,
    /// Changed, or modified too recently for its timestamp to be reliable.
    Stale,
}

impl FileVersion {
    fn read(path: &Path) -> Self {
        let Ok(metadata) = fs::metadata(path) else { return Self::Missing };
        let modified = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        match modified.elapsed().unwrap_or_else(|error| error.duration()) {
            age if age < MTIME_RESOLUTION => Self::Stale,
            _ => Self::Stored { length: metadata.len(), modified },
        }
    }

    fn is_current(self, path: &Path) -> bool {
        match self {
            Self::Buffer => true,
            Self::Stale => false,
            _ => self == Self::read(path),
        }
    }
}

impl FileSystem {
    fn lock_state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The text of the path's buffer or, if it has none, of its file.
    pub fn read(&self, path: &Path) -> io::Result<String> {
        self.read_with(path, |path| fs::read_to_string(path))
    }

    /// Decodes the file with `read`, which receives only a regular file within the size limit.
    pub fn read_with(
        &self,
        path: &Path,
        read: impl FnOnce(&Path) -> io::Result<String>,
    ) -> io::Result<String> {
        self.record_dependency(path);
        if let Some(text) = self.lock_state().buffers.get(path) {
            return Ok(text.to_string());
        }
        match fs::metadata(path)? {
            metadata if !metadata.is_file() => Err(io::Error::other("it is not a regular file")),
            metadata if metadata.len() > MAX_FILE_BYTES => {
                Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)))
            }
            _ => read(path),
        }
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.record_dependency(path) != FileVersion::Missing
    }

    /// Records `path` as a dependency. A directory changes when an entry is added or removed.
    pub fn watch(&self, path: &Path) {
        self.record_dependency(path);
    }

    pub fn has_buffer(&self, path: &Path) -> bool {
        self.lock_state().buffers.contains_key(path)
    }

    /// Overlays `path` with `text`. `None` removes the overlay.
    pub fn set_buffer(&self, path: &Path, text: Option<Arc<str>>) {
        let mut state = self.lock_state();
        match text {
            Some(text) => state.buffers.insert(path.into(), text),
            None => state.buffers.remove(path),
        };
        if let Some(version) = state.dependencies.get_mut(path) {
            *version = FileVersion::Stale;
        }
    }

    /// Whether any dependency may have changed since it was recorded.
    pub fn has_changed(&self) -> bool {
        let dependencies = &self.lock_state().dependencies;
        // After a buffer edit, the first test avoids the system calls of the second.
        dependencies.values().any(|&version| version == FileVersion::Stale)
            || dependencies.iter().any(|(path, version)| !version.is_current(path))
    }

    /// Drops the dependencies that changed or fail `should_retain`, and returns the others.
    pub(super) fn retain_unchanged(
        &self,
        should_retain: impl Fn(&Path) -> bool,
    ) -> FxHashSet<PathBuf> {
        let mut state = self.lock_state();
        state.dependencies.retain(|path, version| should_retain(path) && version.is_current(path));
        state.dependencies.keys().cloned().collect()
    }

    /// Keeps the first version of `path`, so that a change during a run is detected.
    fn record_dependency(&self, path: &Path) -> FileVersion {
        let version =
            if self.has_buffer(path) { FileVersion::Buffer } else { FileVersion::read(path) };
        self.lock_state().dependencies.entry(path.into()).or_insert(version);
        version
    }
}
