//! Determines which paths a run reports on. A query costs a few lookups per ancestor of the path,
//! regardless of the number of named paths.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Error, Request, describe_unknown_name};

#[derive(Clone, Copy, PartialEq)]
pub enum SelectionStatus {
    /// Not selected, but read because the selected files may depend on it.
    Outside,
    /// Excluded by a setting or a flag.
    Excluded,
    Selected,
}

#[derive(Default)]
pub struct Filter {
    selected: FxHashSet<PathBuf>,
    /// Whether a selected path is checked even if it is excluded or a test.
    overrides_exclusions: bool,
    /// The named paths that are test directories or are inside one.
    test_paths: FxHashSet<PathBuf>,
    /// The packages that contain the `test_paths`.
    tested_packages: FxHashSet<PathBuf>,
    /// The `exclude` setting, by the directory of its manifest.
    exclusions: FxHashMap<PathBuf, GlobSet>,
    excluded_files: FxHashSet<PathBuf>,
    /// Whether `--package` and `--exclude` select each package, by its directory.
    package_selection: FxHashMap<PathBuf, bool>,
    /// Whether `--package` was given, which deselects the files outside any package.
    requires_package: bool,
}

/// Whether `path` is, or is inside, a test directory below `base`.
pub fn is_in_test_directory(path: &Path, base: &Path) -> bool {
    let is_test_directory = |path: &Path| path.ends_with("tests") || path.ends_with("benches");
    path.strip_prefix(base).is_ok_and(|relative| relative.ancestors().any(is_test_directory))
}

impl Filter {
    pub fn new(
        request: &Request,
        selection: &[PathBuf],
        mut find_package: impl FnMut(&Path) -> Option<PathBuf>,
    ) -> Self {
        let mut filter = Self {
            selected: selection.iter().cloned().collect(),
            overrides_exclusions: !request.paths.is_empty() && !request.force_exclude,
            ..Self::default()
        };
        for path in selection.iter().filter(|_| filter.overrides_exclusions) {
            if let Some(package) = find_package(path).filter(|it| is_in_test_directory(path, it)) {
                filter.test_paths.insert(path.clone());
                filter.tested_packages.insert(package);
            }
        }
        filter
    }

    /// Adds the `exclude` patterns of `manifest`. As in `.gitignore`, a pattern with no inner `/`
    /// matches at any depth, and a directory matches everything below it.
    pub fn add_exclusions(&mut self, manifest: &Path, patterns: &[String]) -> Result<(), Error> {
        let compile = || {
            let mut set = GlobSetBuilder::new();
            for pattern in patterns {
                let prefix = if pattern.trim_end_matches('/').contains('/') { "" } else { "**/" };
                let pattern = pattern.trim_start_matches("./").trim_end_matches("/**");
                let pattern = format!("{prefix}{}", pattern.trim_matches('/'));
                for pattern in [&pattern, &format!("{pattern}/**")] {
                    set.add(GlobBuilder::new(pattern).literal_separator(true).build()?);
                }
            }
            set.build()
        };
        if !patterns.is_empty() {
            let set = compile().map_err(|error| Error::Settings {
                path: manifest.into(),
                message: format!("in `exclude`: {error}"),
            })?;
            self.exclusions.insert(manifest.with_file_name(""), set);
        }
        Ok(())
    }

    pub fn exclude_file(&mut self, path: PathBuf) {
        self.excluded_files.insert(path);
    }

    /// Applies `--package` and `--exclude` to `packages`, given as names and directories.
    pub fn select_packages(
        &mut self,
        request: &Request,
        packages: &[(&str, &Path)],
    ) -> Result<(), Error> {
        let find_matches = |specs: &[String]| {
            let mut directories = FxHashSet::default();
            for spec in specs {
                let name = spec.split('@').next().unwrap_or(spec);
                let pattern = glob::Pattern::new(name).unwrap_or_default();
                let found: Vec<_> =
                    packages.iter().filter(|(name, _)| pattern.matches(name)).collect();
                if found.is_empty() {
                    let names = packages.iter().map(|(name, _)| *name);
                    return Err(Error::Argument(describe_unknown_name("package", name, names)));
                }
                directories.extend(found.into_iter().map(|(_, directory)| *directory));
            }
            Ok(directories)
        };
        let (included, excluded) =
            (find_matches(&request.packages)?, find_matches(&request.excluded_packages)?);
        self.requires_package = !included.is_empty();
        if self.requires_package || !excluded.is_empty() {
            let is_selected = |directory| {
                (included.is_empty() || included.contains(directory))
                    && !excluded.contains(directory)
            };
            self.package_selection = packages
                .iter()
                .map(|&(_, directory)| (directory.into(), is_selected(directory)))
                .collect();
        }
        Ok(())
    }

    pub fn get_status(&self, path: &Path) -> SelectionStatus {
        let mut selected = path.ancestors().filter(|ancestor| self.selected.contains(*ancestor));
        let package = path.ancestors().find_map(|ancestor| self.package_selection.get(ancestor));
        let is_overridden = self.overrides_exclusions
            && selected.clone().any(|named| self.matches_exclusion(named));
        if package == Some(&false)
            || self.excluded_files.contains(path)
            || (!is_overridden && self.matches_exclusion(path))
        {
            SelectionStatus::Excluded
        } else if selected.next().is_some() && (package.is_some() || !self.requires_package) {
            SelectionStatus::Selected
        } else {
            SelectionStatus::Outside
        }
    }

    fn matches_exclusion(&self, path: &Path) -> bool {
        path.ancestors().skip(1).any(|directory| {
            let matches =
                |set: &GlobSet| set.is_match(path.strip_prefix(directory).unwrap_or(path));
            self.exclusions.get(directory).is_some_and(matches)
        })
    }

    /// Whether `path` itself was selected, as opposed to one of its ancestors.
    pub fn is_named(&self, path: &Path) -> bool {
        self.selected.contains(path)
    }

    /// Whether the test `file` was named, directly or through a test directory.
    pub fn is_requested_test(&self, file: &Path) -> bool {
        self.overrides_exclusions
            && (self.is_named(file)
                || file.ancestors().any(|ancestor| self.test_paths.contains(ancestor)))
    }

    pub fn has_requested_tests(&self, package: &Path) -> bool {
        self.tested_packages.contains(package)
    }
}
