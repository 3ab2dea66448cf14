//! Cargo's target auto-discovery, including the rules of edition 2015.

use std::path::{Path, PathBuf};

use toml::Value;

use super::schema::{Manifest, PackageTable, TargetTable};
use super::to_crate_name;
use crate::lang::rust::cargo::{CrateKind, Edition, TargetKind};
use crate::source::Name;

pub struct Target {
    /// The name in the manifest, which `--bin` and similar flags match.
    pub name: String,
    pub kind: TargetKind,
    pub edition: Edition,
    /// Not canonicalized, since most runs skip the test targets.
    pub root: PathBuf,
}

impl Target {
    pub fn to_crate_name(&self) -> Name {
        to_crate_name(&self.name)
    }

    pub fn get_crate_kind(&self) -> CrateKind {
        match self.kind {
            TargetKind::Library => CrateKind::Library,
            TargetKind::Test | TargetKind::Bench => CrateKind::Test,
            _ => CrateKind::Program,
        }
    }
}

/// The targets that `manifest` lists, and those that Cargo infers from the files in `directory`.
pub fn find_targets(
    manifest: &Manifest,
    package: &PackageTable,
    directory: &Path,
    edition: Edition,
) -> Vec<Target> {
    let finder = TargetFinder { manifest, package, directory, edition };
    let tables = [
        (TargetKind::Binary, "src/bin", &manifest.bin, package.autobins),
        (TargetKind::Example, "examples", &manifest.example, package.autoexamples),
        (TargetKind::Test, "tests", &manifest.test, package.autotests),
        (TargetKind::Bench, "benches", &manifest.bench, package.autobenches),
    ];
    let mut targets = Vec::from_iter(finder.find_library());
    for (kind, subdirectory, listed, auto_discovery) in tables {
        let mut inferred = finder.infer_targets(kind, subdirectory);
        let resolve = |table| finder.resolve_listed(kind, subdirectory, table, &inferred);
        let explicit: Vec<_> = listed.iter().flatten().filter_map(resolve).collect();
        // In edition 2015, listing one target of a kind disables auto-discovery for that kind.
        let is_enabled = auto_discovery.unwrap_or(listed.is_none() || edition != Edition::Rust2015);
        inferred.retain(|target| {
            is_enabled
                && !explicit.iter().any(|it| it.name == target.name || it.root == target.root)
        });
        // A published package may list examples and tests that it does not contain.
        let is_required = |target: &Target| kind == TargetKind::Binary || target.root.exists();
        targets.extend(explicit.into_iter().filter(is_required).chain(inferred));
    }
    targets.extend(finder.find_build_scripts());
    targets
}

struct TargetFinder<'a> {
    manifest: &'a Manifest,
    package: &'a PackageTable,
    directory: &'a Path,
    edition: Edition,
}

impl TargetFinder<'_> {
    fn create_target(&self, kind: TargetKind, name: &str, path: impl AsRef<Path>) -> Target {
        let root = self.directory.join(path);
        Target { name: name.into(), kind, edition: self.edition, root }
    }

    fn find_library(&self) -> Option<Target> {
        let (kind, default) = (TargetKind::Library, TargetTable::default());
        let has_default_file = self.directory.join("src/lib.rs").exists();
        let is_inferred = has_default_file && self.package.autolib != Some(false);
        let table = self.manifest.lib.as_ref().or(is_inferred.then_some(&default))?;
        let name = to_crate_name(table.name.as_ref().unwrap_or(&self.package.name));
        let legacy_path = || self.find_legacy_path(kind, &name).filter(|_| !has_default_file);
        let path = table.path.clone().or_else(legacy_path).unwrap_or("src/lib.rs".into());
        Some(apply_edition(self.create_target(kind, &name, path), table))
    }

    fn infer_targets(&self, kind: TargetKind, subdirectory: &str) -> Vec<Target> {
        let entries = std::fs::read_dir(self.directory.join(subdirectory));
        let infer = |entry: std::fs::DirEntry| {
            let name = entry.file_name().into_string().ok().filter(|it| !it.starts_with('.'))?;
            if entry.file_type().ok()?.is_dir() {
                let main = entry.path().join("main.rs");
                main.exists().then(|| self.create_target(kind, &name, main))
            } else {
                Some(self.create_target(kind, name.strip_suffix(".rs")?, entry.path()))
            }
        };
        let mut targets: Vec<_> =
            entries.into_iter().flatten().flatten().filter_map(infer).collect();
        if kind == TargetKind::Binary && self.directory.join("src/main.rs").exists() {
            targets.push(self.create_target(kind, &self.package.name, "src/main.rs"));
        }
        targets.sort_by(|a, b| (&a.name, &a.root).cmp(&(&b.name, &b.root)));
        targets
    }

    /// A target with no file gets its default path, which is then reported as unreadable.
    fn resolve_listed(
        &self,
        kind: TargetKind,
        subdirectory: &str,
        table: &TargetTable,
        inferred: &[Target],
    ) -> Option<Target> {
        let name = table.name.as_ref().or(table.path.as_ref().map(|_| &self.package.name))?;
        let path = (table.path.clone())
            .or_else(|| Some(inferred.iter().find(|target| target.name == *name)?.root.clone()))
            .or_else(|| self.find_legacy_path(kind, name))
            .unwrap_or_else(|| format!("{subdirectory}/{name}.rs").into());
        Some(apply_edition(self.create_target(kind, name, path), table))
    }

    /// The file that edition 2015 accepts for a listed target that has no `path`.
    fn find_legacy_path(&self, kind: TargetKind, name: &str) -> Option<PathBuf> {
        let has_library = self.manifest.lib.is_some() || self.directory.join("src/lib.rs").exists();
        let stems: &[&str] = match kind {
            _ if self.edition != Edition::Rust2015 => &[],
            TargetKind::Library => &[name],
            TargetKind::Binary if has_library => &["main", "bin/main"],
            TargetKind::Binary => &[name, "main", "bin/main"],
            TargetKind::Bench if name == "bench" => &[name],
            _ => &[],
        };
        let mut paths = stems.iter().map(|stem| self.directory.join(format!("src/{stem}.rs")));
        paths.find(|path| path.exists())
    }

    fn find_build_scripts(&self) -> impl Iterator<Item = Target> {
        let paths = match &self.package.build {
            Some(Value::Boolean(false)) => Vec::new(),
            Some(Value::String(path)) => vec![path.as_str()],
            Some(Value::Array(paths)) => paths.iter().filter_map(Value::as_str).collect(),
            _ => vec!["build.rs"],
        };
        let paths = paths.into_iter().filter(|path| self.directory.join(path).exists());
        paths.map(|path| self.create_target(TargetKind::BuildScript, "build", path))
    }
}

fn apply_edition(target: Target, table: &TargetTable) -> Target {
    Target { edition: table.edition.as_deref().map_or(target.edition, Edition::parse), ..target }
}
