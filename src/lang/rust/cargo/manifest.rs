//! Reads `Cargo.toml` files. Cargo itself is never run: it could install a toolchain or start a
//! wrapper that the checked repository names.

mod schema;
mod targets;

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Edition;
use crate::source::{Error, FileSystem, Name, Settings, SettingsFiles, Span};
use schema::{Dependency, Manifest, WorkspaceTable};
pub use targets::Target;

pub const MANIFEST: &str = "Cargo.toml";

pub struct PackageManifest {
    pub name: String,
    pub directory: PathBuf,
    pub targets: Vec<Target>,
    pub dependencies: Vec<Requirement>,
    pub default_features: Vec<String>,
}

pub struct Requirement {
    /// The name that code uses, if the manifest renames the package.
    pub rename: Option<Name>,
    pub package: Name,
    /// The directory of a path dependency, or of the patch that replaces it.
    pub directory: Option<PathBuf>,
}

/// An error in a manifest, with the text that `span` indexes.
#[derive(Clone, Default)]
pub struct ManifestError {
    pub text: String,
    pub span: Span,
    pub message: String,
}

/// A cache of the manifest in each directory. Directories are canonical paths.
pub struct Manifests {
    file_system: FileSystem,
    /// They take precedence over the manifest in the same directory.
    pub settings_files: SettingsFiles,
    exists: FxHashMap<PathBuf, bool>,
    parsed: FxHashMap<PathBuf, Result<Rc<Manifest>, ManifestError>>,
    canonical_paths: FxHashMap<PathBuf, Option<PathBuf>>,
    /// The path by which a manifest first named each directory, which may contain a symlink. Cargo
    /// resolves `..` and finds the workspace root from that path.
    declared_paths: FxHashMap<PathBuf, PathBuf>,
}

impl Manifests {
    pub fn new(file_system: FileSystem) -> Self {
        let (exists, parsed, canonical_paths, declared_paths) = Default::default();
        let settings_files = SettingsFiles::new(file_system.clone());
        Self { file_system, settings_files, exists, parsed, canonical_paths, declared_paths }
    }

    fn exists(&mut self, directory: &Path) -> bool {
        let exists = || self.file_system.exists(&directory.join(MANIFEST));
        *self.exists.entry(directory.into()).or_insert_with(exists)
    }

    fn parse(&mut self, directory: &Path) -> &Result<Rc<Manifest>, ManifestError> {
        let parse = || match self.file_system.read(&directory.join(MANIFEST)) {
            Ok(text) => Manifest::parse(&text).map(Rc::new).map_err(|error| ManifestError {
                span: error.span().map(Span::new).unwrap_or_default(),
                message: error.message().into(),
                text,
            }),
            Err(error) => Err(ManifestError { message: error.to_string(), ..Default::default() }),
        };
        self.parsed.entry(directory.into()).or_insert_with(parse)
    }

    fn get(&mut self, directory: &Path) -> Option<Rc<Manifest>> {
        self.parse(directory).as_ref().ok().cloned()
    }

    pub fn get_error(&mut self, directory: &Path) -> Option<&ManifestError> {
        self.parse(directory).as_ref().err()
    }

    /// The nearest ancestor of `path`, itself included, that has a manifest.
    pub fn find_nearest(&mut self, path: &Path) -> Option<PathBuf> {
        path.ancestors().find(|directory| self.exists(directory)).map(Path::to_owned)
    }

    /// The path by which Cargo knows `directory`.
    fn get_declared_path<'a>(&'a self, directory: &'a Path) -> &'a Path {
        self.declared_paths.get(directory).map_or(directory, PathBuf::as_path)
    }

    /// Canonicalizes `path`, which the manifest in `base` names.
    fn resolve_directory(&mut self, base: &Path, path: &Path) -> Option<PathBuf> {
        let declared = normalize_path(&self.get_declared_path(base).join(path));
        let entry = self.canonical_paths.entry(declared.clone());
        let canonical = entry.or_insert_with_key(|path| path.canonicalize().ok()).clone()?;
        self.declared_paths.entry(canonical.clone()).or_insert(declared);
        Some(canonical)
    }

    /// The root of the workspace of the package in `directory`, or `directory` if it has none.
    pub fn find_workspace_root(&mut self, directory: &Path) -> PathBuf {
        if let Some(manifest) = self.get(directory) {
            let named = manifest.package().and_then(|package| package.workspace.as_ref());
            if let Some(root) = named.and_then(|root| self.resolve_directory(directory, root)) {
                return root;
            }
        }
        let declared = self.get_declared_path(directory).to_owned();
        let is_root = |ancestor: &&Path| {
            let manifest = self.exists(ancestor).then(|| self.get(ancestor)).flatten();
            let workspace = manifest.as_ref().and_then(|manifest| manifest.workspace.as_ref());
            workspace.is_some_and(|workspace| !workspace.excludes(ancestor, &declared))
        };
        let root = declared.ancestors().chain(directory.ancestors()).find(is_root);
        root.filter(|&root| root != declared).unwrap_or(directory).into()
    }

    /// The directories that `workspace.members` matches, each with the span of its pattern. A
    /// pattern that matches nothing is taken as a path, as in Cargo.
    fn expand_members(&mut self, root: &Path, workspace: &WorkspaceTable) -> Vec<(PathBuf, Span)> {
        let base = PathBuf::from(glob::Pattern::escape(&root.to_string_lossy()));
        let mut members = Vec::new();
        for pattern in &workspace.members {
            let matches = glob::glob(&base.join(pattern.get_ref()).to_string_lossy());
            let mut paths: Vec<_> = matches.into_iter().flatten().flatten().collect();
            if paths.is_empty() {
                paths.push(root.join(pattern.get_ref()));
            }
            for path in paths.iter().map(|path| normalize_path(path)) {
                if !path.is_file() && !workspace.excludes(root, &path) {
                    let directory = self.resolve_directory(root, &path).unwrap_or(path);
                    members.push((directory, Span::new(pattern.span())));
                }
            }
        }
        members
    }

    /// The members of the workspace in `root`: those that it lists, and their path dependencies
    /// that are below `root` or name it in `package.workspace`.
    pub fn find_members(&mut self, root: &Path) -> BTreeSet<PathBuf> {
        let mut members = BTreeSet::new();
        let Some(manifest) = self.get(root) else { return members };
        let Some(workspace) = &manifest.workspace else { return members };
        let listed = self.expand_members(root, workspace).into_iter().map(|(member, _)| member);
        let mut pending: Vec<_> = listed.chain([root.into()]).collect();
        while let Some(member) = pending.pop() {
            if !self.exists(&member) || !members.insert(member.clone()) {
                continue;
            }
            let dependencies = self.resolve_dependencies(&member).into_iter();
            let directories = dependencies.filter_map(|dependency| dependency.directory);
            pending.extend(directories.filter(|it| self.find_workspace_root(it) == root));
        }
        members
    }

    /// Each member of the workspace in `root` that has no manifest, with the error to report.
    pub fn find_missing_members(&mut self, root: &Path) -> Vec<(PathBuf, ManifestError)> {
        let Some(manifest) = self.get(root) else { return Vec::new() };
        let Some(workspace) = &manifest.workspace else { return Vec::new() };
        let mut members = self.expand_members(root, workspace);
        members.retain(|(member, _)| !self.exists(member));
        let create_error = |(member, span): (PathBuf, Span)| {
            let name = member.strip_prefix(root).unwrap_or(&member).display();
            let message = format!("workspace member `{name}` has no `{MANIFEST}`");
            (member, ManifestError { text: manifest.text.clone(), span, message })
        };
        members.into_iter().map(create_error).collect()
    }

    /// The settings that apply in `directory`, or `None` if its manifest cannot be parsed.
    pub fn read_settings(&mut self, directory: &Path) -> Result<Option<Settings>, Error> {
        let root = self.find_workspace_root(directory);
        let root_manifest = self.get(&root);
        let shared =
            root_manifest.as_ref().and_then(|root| root.workspace.as_ref()?.metadata.as_ref());
        let shared = match self.settings_files.read(&root)? {
            // It is inherited like that of any other ancestor.
            Some(_) if directory.starts_with(&root) => Settings::default(),
            Some(settings) => settings,
            None => Settings::read(shared, &root.join(MANIFEST))?,
        };
        let Some(manifest) = self.get(directory) else { return Ok(None) };
        let (metadata, path) =
            (manifest.package().and_then(|it| it.metadata.as_ref()), directory.join(MANIFEST));
        let own = match self.settings_files.read(directory)? {
            Some(settings) => settings,
            None => Settings { path: path.clone(), ..Settings::read(metadata, &path)? },
        };
        let inherited = self.settings_files.read_inherited(directory)?;
        let mut settings = own.inherit_from(&shared).inherit_from(&inherited);
        if root == directory {
            settings.exclude.extend(shared.exclude);
        }
        Ok(Some(settings))
    }

    /// The package in `directory`, or `None` if its manifest is invalid or virtual.
    pub fn read_package(&mut self, directory: &Path) -> Option<PackageManifest> {
        let manifest = self.get(directory)?;
        let package = manifest.package()?;
        let edition = self.get_package_field(directory, "edition", &package.edition);
        let edition = match package.edition {
            None => Edition::Rust2015,
            Some(_) => Edition::parse(edition.as_deref().unwrap_or_default()),
        };
        Some(PackageManifest {
            name: package.name.clone(),
            directory: directory.into(),
            targets: targets::find_targets(&manifest, package, directory, edition),
            dependencies: self.resolve_dependencies(directory),
            default_features: manifest.list_default_features(),
        })
    }

    /// The string `value` of `key` in `[package]`, which may be inherited from the workspace.
    fn get_package_field(
        &mut self,
        directory: &Path,
        key: &str,
        value: &Option<toml::Value>,
    ) -> Option<String> {
        if let Some(text) = value.as_ref()?.as_str() {
            return Some(text.into());
        }
        let root = self.find_workspace_root(directory);
        Some(self.get(&root)?.workspace.as_ref()?.package.get(key)?.as_str()?.into())
    }

    fn resolve_dependencies(&mut self, directory: &Path) -> Vec<Requirement> {
        let Some(manifest) = self.get(directory) else { return Vec::new() };
        let root = self.find_workspace_root(directory);
        let root_manifest = self.get(&root);
        let workspace = root_manifest.as_ref().and_then(|root| root.workspace.as_ref());
        let resolve = |(key, dependency): (&String, &Dependency)| {
            let inherited = workspace.and_then(|workspace| workspace.dependencies.get(key));
            let (dependency, base) = match inherited {
                Some(inherited) if dependency.workspace => (inherited, &*root),
                _ => (dependency, directory),
            };
            let package = dependency.package.as_ref().unwrap_or(key);
            Requirement {
                rename: dependency.package.as_ref().map(|_| to_crate_name(key)),
                package: to_crate_name(package),
                directory: match &dependency.path {
                    Some(path) => self.resolve_directory(base, path),
                    None => self.find_patch(&root, package, dependency),
                },
            }
        };
        manifest.iter_dependencies().map(resolve).collect()
    }

    /// The directory of the `[patch]` entry in `root` that replaces `dependency` on `package`.
    fn find_patch(
        &mut self,
        root: &Path,
        package: &str,
        dependency: &Dependency,
    ) -> Option<PathBuf> {
        let manifest = self.get(root)?;
        let patches = manifest.patch.iter().filter(|(source, _)| dependency.has_source(source));
        patches
            .flat_map(|(_, patches)| patches)
            .filter(|(key, patch)| patch.package.as_ref().unwrap_or(key) == package)
            .find_map(|(_, patch)| {
                let directory = self.resolve_directory(root, patch.path.as_ref()?)?;
                let patch = self.get(&directory)?;
                let version =
                    self.get_package_field(&directory, "version", &patch.package()?.version);
                dependency.accepts(version.as_deref().unwrap_or("0.0.0")).then_some(directory)
            })
    }
}

fn to_crate_name(package: &str) -> Name {
    package.replace('-', "_").into()
}

/// Removes `.` and `..` from an absolute path without resolving symlinks.
fn normalize_path(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = normalized.pop(),
            _ => normalized.push(component),
        }
    }
    normalized
}
