//! Determines which directory entries a search for files visits.

use std::path::Path;

use walkdir::DirEntry;

use super::IgnoreRules;
use super::project::is_generated_directory;

/// Whether a search for files that satisfy `is_supported` yields or enters `entry`.
pub fn is_searched(
    entry: &DirEntry,
    is_supported: fn(&Path) -> bool,
    ignore_rules: &mut IgnoreRules,
) -> bool {
    let path = entry.path();
    match entry.file_type().is_dir() {
        _ if entry.depth() == 0 => true,
        true => !ignore_rules.is_ignored(entry) && !is_skipped_directory(path),
        false => {
            (!is_hidden(path) || path.ends_with(".env"))
                && is_supported(path)
                && !ignore_rules.is_ignored(entry)
        }
    }
}

/// Whether no search enters `directory`, whatever Git ignores.
pub fn is_skipped_directory(directory: &Path) -> bool {
    is_hidden(directory) || is_generated_directory(directory)
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
