//! Resolves the command-line paths to the files and directories that a run reports on.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::is_supported_file;
use crate::lang::rust::cargo::{MANIFEST, Manifests, Options};
use crate::source::project::find_project;
use crate::source::{
    BASELINE_FILE_NAME, BaselineChoice, Error, FileSystem, Request, SETTINGS_FILE_NAMES,
    canonicalize_path,
};

/// The project that contains the current directory or `--manifest-path`.
pub struct ProjectRoot {
    /// The directory of the nearest Cargo manifest.
    pub package: Option<PathBuf>,
    /// The root of the Cargo workspace, or else of the nearest project, or the current directory.
    pub directory: PathBuf,
    members: BTreeSet<PathBuf>,
}

impl ProjectRoot {
    pub fn find(
        request: &Request,
        options: &Options,
        manifests: &mut Manifests,
    ) -> Result<Self, Error> {
        let path = options.manifest_path.as_deref().unwrap_or(Path::new("."));
        let start = resolve_path(request, path)?;
        if options.manifest_path.is_some() && !start.ends_with(MANIFEST) {
            let message = format!("`{}` is not a `{MANIFEST}` file", path.display());
            return Err(Error::Argument(message));
        }
        let package = manifests.find_nearest(&start);
        let directory = match &package {
            Some(package) => manifests.find_workspace_root(package),
            None => find_project(&start).unwrap_or(&start).into(),
        };
        let members = package.iter().flat_map(|_| manifests.find_members(&directory)).collect();
        Ok(Self { package, directory, members })
    }

    /// The root, its members outside it, and the current package if it is not a member.
    fn list_directories(&self) -> BTreeSet<PathBuf> {
        let unlisted = self.package.iter().filter(|package| !self.members.contains(*package));
        let outside = self.members.iter().filter(|member| !member.starts_with(&self.directory));
        outside.chain(unlisted).chain([&self.directory]).cloned().collect()
    }

    /// This root if it contains a path of `selection`, otherwise the root of the first path.
    pub fn find_selection_root(&self, selection: &[PathBuf], manifests: &mut Manifests) -> PathBuf {
        let first = &selection[0];
        match manifests.find_nearest(first) {
            _ if selection.iter().any(|it| it.starts_with(&self.directory)) => {
                self.directory.clone()
            }
            Some(package) => manifests.find_workspace_root(&package),
            None => {
                let directory = first.ancestors().find(|it| it.is_dir()).unwrap_or(first);
                find_project(directory).unwrap_or(directory).into()
            }
        }
    }

    /// Canonicalizes and sorts `request.paths`. A manifest, settings file, baseline or engine model
    /// selects the directories that it applies to.
    pub fn resolve_selection(
        &self,
        request: &Request,
        file_system: &FileSystem,
        manifests: &mut Manifests,
    ) -> Result<Vec<PathBuf>, Error> {
        let baseline = match &request.baseline {
            BaselineChoice::File(path) => resolve_path(request, path).ok(),
            _ => None,
        };
        let mut paths = if request.paths.is_empty() { self.list_directories() } else { [].into() };
        for named in &request.paths {
            let path = if file_system.has_buffer(named) {
                named.clone()
            } else {
                resolve_path(request, named)?
            };
            if baseline.as_ref() == Some(&path) {
                paths.extend(self.list_directories());
            } else if [MANIFEST, BASELINE_FILE_NAME]
                .iter()
                .chain(&SETTINGS_FILE_NAMES)
                .any(|it| path.ends_with(it))
            {
                paths.extend(path.parent().map(Path::to_owned));
            } else if is_supported_file(&path) || path.is_dir() {
                paths.insert(path);
            } else if let users = self.find_model_users(&path, manifests)?
                && !users.is_empty()
            {
                paths.extend(users);
            } else if request.force_exclude {
                paths.insert(path);
            } else {
                return Err(Error::Argument(format!(
                    "cannot check `{}`: unsupported file type; expected a `.rs`, `.py`, `.ipynb`, \
                     `.scala` or `.sc` file, a `{MANIFEST}`, `pyproject.toml` or `lineage.toml`, a job \
                     configuration file, a baseline, or a model that the `engines` setting lists",
                    named.display()
                )));
            }
        }
        let is_selected = |file: &&PathBuf| {
            is_supported_file(file) && paths.iter().any(|selected| file.starts_with(selected))
        };
        let unsaved = Vec::from_iter(request.unsaved_files.iter().filter(is_selected).cloned());
        paths.extend(unsaved);
        Ok(paths.into_iter().collect())
    }

    /// The directories whose `engines` setting lists `model`.
    fn find_model_users(
        &self,
        model: &Path,
        manifests: &mut Manifests,
    ) -> Result<Vec<PathBuf>, Error> {
        let mut candidates = BTreeSet::from_iter(self.members.iter().chain(&self.package).cloned());
        if let Some(package) = manifests.find_nearest(model).filter(|it| !candidates.contains(it)) {
            let root = manifests.find_workspace_root(&package);
            candidates.extend(manifests.find_members(&root).into_iter().chain([package]));
        }
        let mut all_settings = Vec::new();
        for directory in candidates {
            all_settings.extend(manifests.read_settings(&directory)?);
        }
        for directory in model.ancestors().skip(1).chain([&*self.directory]) {
            all_settings.extend(manifests.settings_files.read(directory)?);
        }
        let is_model = |path: &PathBuf| canonicalize_path(path).is_ok_and(|path| path == model);
        let users = all_settings.iter().filter(|settings| settings.engines.iter().any(is_model));
        Ok(users.filter_map(|settings| settings.path.parent()).map(Path::to_owned).collect())
    }
}

fn resolve_path(request: &Request, path: &Path) -> Result<PathBuf, Error> {
    canonicalize_path(&request.current_dir.join(path))
        .map_err(|source| Error::Path { path: path.into(), source })
}
