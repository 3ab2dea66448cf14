//! The only code that writes regular files. Each is replaced atomically, by a rename.

use std::ffi::c_int;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use signal_hook::consts::TERM_SIGNALS;
use signal_hook::{flag, low_level};
use tempfile::TempPath;

use super::{Error, to_write_error};
use crate::source::Workspace;

/// A path that may be written, with every symlink resolved.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Destination(PathBuf);

impl Destination {
    /// Fails unless `path` resolves to a file in the checked tree. It must be UTF-8, because the
    /// whole file is written in that encoding.
    pub fn for_source(path: &Path, workspace: &Workspace) -> io::Result<Self> {
        let destination = Self::require_checked_tree(resolve_symlinks(path)?, workspace)?;
        fs::read_to_string(destination.as_path()).map(|_| destination)
    }

    /// For a baseline or report, whose directory may be anywhere. A symlink at `path` must resolve
    /// to a file with the same extension, under that directory or in the checked tree.
    pub fn for_output(path: &Path, workspace: &Workspace) -> io::Result<Self> {
        let target = resolve_symlinks(path)?;
        if target.extension() != path.extension() {
            let message = format!("it is a symlink to another file type, `{}`", target.display());
            Err(io::Error::other(message))
        } else if target.starts_with(path.with_file_name("").canonicalize()?) {
            Ok(Self(target))
        } else {
            Self::require_checked_tree(target, workspace)
        }
    }

    fn require_checked_tree(target: PathBuf, workspace: &Workspace) -> io::Result<Self> {
        let mut roots = workspace.selection.iter().chain([&workspace.root]);
        if roots.any(|root| target.starts_with(root)) {
            return Ok(Self(target));
        }
        let message = format!("it resolves to `{}`, outside the checked tree", target.display());
        Err(io::Error::other(message))
    }

    pub fn as_path(&self) -> &Path {
        &self.0
    }
}

/// Canonicalizes an absolute `path` whose last component may be missing or a dangling symlink.
fn resolve_symlinks(path: &Path) -> io::Result<PathBuf> {
    match path.canonicalize() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => match fs::read_link(path) {
            Ok(target) => resolve_symlinks(&path.with_file_name(target)),
            Err(_) => {
                let file_name = path.file_name().ok_or(error)?;
                Ok(path.with_file_name("").canonicalize()?.join(file_name))
            }
        },
        result => result,
    }
}

/// The state that a destination must have when it is replaced.
#[derive(Clone, Copy)]
pub enum Precondition<'a> {
    Any,
    Missing,
    Contents(&'a str),
}

pub struct FileUpdate<'a> {
    /// The path that messages show.
    pub display_name: String,
    pub destination: Destination,
    pub precondition: Precondition<'a>,
    pub contents: &'a str,
}

/// Writes every temporary file before the first rename, so that a failed write or a signal changes
/// no destination. Calls `on_replaced` with the index of each update after its rename.
pub fn write_files(updates: &[FileUpdate], on_replaced: impl Fn(usize)) -> Result<(), Error> {
    // Declared first, so that it is dropped after the temporary files are deleted.
    let signal_guard = SignalGuard::new()?;
    let mut temp_paths = Vec::new();
    for update in updates {
        temp_paths.push(update.write_temp_file().map_err(to_write_error(&update.display_name))?);
        signal_guard.check_interrupted()?;
    }
    for (index, (update, temp_path)) in updates.iter().zip(temp_paths).enumerate() {
        update.replace_with(temp_path).map_err(to_write_error(&update.display_name))?;
        on_replaced(index);
    }
    Ok(())
}

impl FileUpdate<'_> {
    fn check_precondition(&self) -> io::Result<()> {
        let path = self.destination.as_path();
        let is_satisfied = match self.precondition {
            Precondition::Any => true,
            Precondition::Missing => !path.try_exists()?,
            Precondition::Contents(expected) => fs::read(path)? == expected.as_bytes(),
        };
        if !is_satisfied {
            return Err(io::Error::other("it changed after it was read; run the command again"));
        }
        Ok(())
    }

    fn write_temp_file(&self) -> io::Result<TempPath> {
        let path = self.destination.as_path();
        let old_metadata = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Ok(metadata) if !metadata.is_file() => {
                return Err(io::Error::other("it is not a regular file"));
            }
            // A rename requires only the directory's write permission, so test the file's here.
            _ => Some(File::options().write(true).open(path)?.metadata()?),
        };
        self.check_precondition()?;
        let directory = path.with_file_name("");
        let mut temp_file =
            tempfile::Builder::new().make_in(directory, |it| File::create_new(it))?;
        let file = temp_file.as_file_mut();
        if let Some(metadata) = old_metadata {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root can change the owner, and only a run as root would lock the owner out.
                _ = fchown(&file, Some(metadata.uid()), Some(metadata.gid()));
            }
            file.set_permissions(metadata.permissions())?;
        }
        file.write_all(self.contents.as_bytes())?;
        file.sync_all()?;
        Ok(temp_file.into_temp_path())
    }

    fn replace_with(&self, temp_path: TempPath) -> io::Result<()> {
        let path = self.destination.as_path();
        // Makes the comparison and the rename atomic among concurrent runs. A file system that
        // cannot lock a directory is still writable.
        let _lock = File::open(path.with_file_name("")).inspect(|directory| _ = directory.lock());
        self.check_precondition()?;
        Ok(temp_path.persist(path)?)
    }
}

/// Defers the termination signals until it is dropped.
struct SignalGuard {
    /// The number of the signal that was received, or 0.
    pending_signal: Arc<AtomicUsize>,
    is_released: Arc<AtomicBool>,
}

impl SignalGuard {
    fn new() -> io::Result<Self> {
        let guard = Self { pending_signal: Arc::default(), is_released: Arc::default() };
        for &signal in TERM_SIGNALS {
            flag::register_usize(signal, guard.pending_signal.clone(), signal as usize)?;
            flag::register_conditional_default(signal, guard.is_released.clone())?;
        }
        // With a handler, a write past the file size limit fails instead of killing the process.
        #[cfg(unix)]
        flag::register(signal_hook::consts::SIGXFSZ, Arc::<AtomicBool>::default())?;
        Ok(guard)
    }

    fn check_interrupted(&self) -> io::Result<()> {
        match self.pending_signal.load(Ordering::SeqCst) {
            0 => Ok(()),
            _ => Err(io::ErrorKind::Interrupted.into()),
        }
    }
}

impl Drop for SignalGuard {
    fn drop(&mut self) {
        self.is_released.store(true, Ordering::SeqCst);
        if let signal @ 1.. = self.pending_signal.load(Ordering::SeqCst) {
            _ = low_level::emulate_default_handler(signal as c_int);
        }
    }
}
