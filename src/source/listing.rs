//! Lists the supported files under one path.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::{FileSystem, IgnoreRules};

#[derive(Default)]
pub struct Listing {
    pub root: PathBuf,
    pub files: Vec<PathBuf>,
    /// Each path with its error message.
    pub unreadable: Vec<(PathBuf, String)>,
}

impl Listing {
    /// Symlinks to directories are not followed, so the scan cannot cycle or leave `root`.
    pub fn scan(
        root: &Path,
        file_system: &FileSystem,
        mut is_searched: impl FnMut(&DirEntry, &mut IgnoreRules) -> bool,
        ignore_rules: &mut IgnoreRules,
    ) -> Self {
        let mut listing = Self { root: root.into(), ..Self::default() };
        if file_system.has_buffer(root) {
            listing.files.push(root.into());
            return listing;
        }
        let entries = WalkDir::new(root).sort_by_file_name().into_iter();
        for entry in entries.filter_entry(|entry| is_searched(entry, ignore_rules)) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => file_system.watch(entry.path()),
                Ok(entry) => listing.files.push(entry.into_path()),
                Err(error) => {
                    let path = error.path().unwrap_or(root).into();
                    listing.unreadable.push((path, error.to_string()));
                }
            }
        }
        listing
    }

    /// The directories of the files that are named `file_name`.
    pub fn find_directories_with(&self, file_name: &str) -> impl Iterator<Item = &Path> {
        self.files.iter().filter(move |file| file.ends_with(file_name)).filter_map(|it| it.parent())
    }
}
