//! Finds the unselected configuration files that can belong to the same jobs as the selected paths.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::has_configuration_extension;
use super::site_file::{get_cluster_directory, has_generic_name};
use crate::source::project::is_project;
use crate::source::{IgnoreRules, is_searched};

pub(super) struct RelatedFiles {
    pub files: Vec<PathBuf>,
    /// The root directories of the checked tree.
    pub trees: Vec<PathBuf>,
}

impl RelatedFiles {
    /// Searches the whole package of each path in `selection`, which is sorted. In the path's other
    /// ancestors, it enters only the subdirectories that identify no cluster.
    pub fn find(selection: &[PathBuf]) -> Self {
        let is_package = |directory: &&Path| is_project(directory);
        let [mut packages, mut search_roots, mut trees] = [const { BTreeSet::new() }; 3];
        let mut visited = BTreeSet::new();
        for path in selection {
            let is_directory = path.is_dir();
            let directory = if is_directory { path } else { path.parent().unwrap_or(path) };
            if !visited.insert((directory, is_directory)) {
                continue;
            }
            let repository = directory.ancestors().find(|it| it.join(".git").exists());
            let is_in_repository = |it: &&Path| repository.is_none_or(|root| it.starts_with(root));
            let enclosing_packages: Vec<_> =
                directory.ancestors().take_while(is_in_repository).filter(is_package).collect();
            let tree = match enclosing_packages.last() {
                Some(outermost) => outermost,
                None if is_directory => directory,
                None => repository.unwrap_or(get_cluster_directory(path)),
            };
            trees.insert(tree);
            packages.extend(enclosing_packages.first().copied());
            search_roots.extend(directory.ancestors().take_while(|it| it.starts_with(tree)));
        }
        let (mut files, mut ignore_rules) = (Vec::new(), IgnoreRules::default());
        for root in search_roots {
            let is_entered = |directory: &Path| {
                selection.binary_search_by(|path| path.as_path().cmp(directory)).is_err()
                    && (directory == root || packages.contains(root) || has_generic_name(directory))
            };
            let entries = WalkDir::new(root).into_iter().filter_entry(|entry| {
                (!entry.file_type().is_dir() || is_entered(entry.path()))
                    && is_searched(entry, has_configuration_extension, &mut ignore_rules)
            });
            let entries = entries.flatten().filter(|entry| !entry.file_type().is_dir());
            files.extend(
                entries.map(DirEntry::into_path).filter(|it| has_configuration_extension(it)),
            );
        }
        Self { files, trees: trees.into_iter().map(Path::to_owned).collect() }
    }
}
