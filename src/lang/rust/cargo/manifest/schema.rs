//! The keys of `Cargo.toml` that locate code. Other keys are ignored, so a manifest for a newer
//! Cargo still parses.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use semver::VersionReq;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::{Spanned, Table, Value};

use crate::trace::visit_reachable;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Manifest {
    #[serde(skip)]
    pub text: String,
    package: Option<PackageTable>,
    /// The name of `package` before edition 2024.
    project: Option<PackageTable>,
    pub workspace: Option<WorkspaceTable>,
    pub lib: Option<TargetTable>,
    pub bin: Option<Vec<TargetTable>>,
    pub example: Option<Vec<TargetTable>>,
    pub test: Option<Vec<TargetTable>>,
    pub bench: Option<Vec<TargetTable>>,
    #[serde(flatten)]
    dependencies: DependencyTables,
    target: BTreeMap<String, DependencyTables>,
    features: BTreeMap<String, Vec<String>>,
    /// By registry name or URL.
    pub patch: BTreeMap<String, Dependencies>,
}

#[derive(Deserialize)]
pub struct PackageTable {
    pub name: String,
    /// A string, or a table that inherits it.
    pub version: Option<Value>,
    /// A string, or a table that inherits it.
    pub edition: Option<Value>,
    pub workspace: Option<PathBuf>,
    /// A boolean, a path or an array of paths.
    pub build: Option<Value>,
    pub autolib: Option<bool>,
    pub autobins: Option<bool>,
    pub autoexamples: Option<bool>,
    pub autotests: Option<bool>,
    pub autobenches: Option<bool>,
    pub metadata: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WorkspaceTable {
    pub members: Vec<Spanned<String>>,
    exclude: Vec<String>,
    pub package: Table,
    pub dependencies: Dependencies,
    pub metadata: Option<Value>,
}

#[derive(Default, Deserialize)]
pub struct TargetTable {
    pub name: Option<String>,
    pub path: Option<PathBuf>,
    pub edition: Option<String>,
}

type Dependencies = BTreeMap<String, Dependency>;

/// Before edition 2024, a key with an underscore is read when the hyphenated key is absent.
#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct DependencyTables {
    dependencies: Option<Dependencies>,
    dev_dependencies: Option<Dependencies>,
    build_dependencies: Option<Dependencies>,
    #[serde(rename = "dev_dependencies")]
    legacy_dev_dependencies: Option<Dependencies>,
    #[serde(rename = "build_dependencies")]
    legacy_build_dependencies: Option<Dependencies>,
}

#[derive(Default, Deserialize)]
#[serde(default, remote = "Self", expecting = "a version string or a table")]
pub struct Dependency {
    version: Option<String>,
    git: Option<String>,
    registry: Option<String>,
    pub path: Option<PathBuf>,
    pub package: Option<String>,
    pub workspace: bool,
}

impl<'de> Deserialize<'de> for Dependency {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(version) => Ok(Self { version: Some(version), ..Self::default() }),
            table => Self::deserialize(table).map_err(|error| Error::custom(error.message())),
        }
    }
}

impl Manifest {
    /// The features that `default` enables, directly or through other features.
    pub fn list_default_features(&self) -> Vec<String> {
        let enabled = visit_reachable(["default"], |feature, pending| {
            pending.extend(self.features.get(feature).into_iter().flatten().map(String::as_str));
        });
        enabled.into_iter().map(String::from).collect()
    }

    pub fn parse(text: &str) -> Result<Self, toml::de::Error> {
        let manifest: Self = toml::from_str(text)?;
        if manifest.package().is_none() && manifest.workspace.is_none() {
            return Err(Error::custom("it has neither a `[package]` nor a `[workspace]`"));
        }
        Ok(Self { text: text.into(), ..manifest })
    }

    pub fn package(&self) -> Option<&PackageTable> {
        self.package.as_ref().or(self.project.as_ref())
    }

    /// The dependencies of every kind, for every platform.
    pub fn iter_dependencies(&self) -> impl Iterator<Item = (&String, &Dependency)> {
        let platforms = std::iter::once(&self.dependencies).chain(self.target.values());
        platforms.flat_map(|tables| {
            let dev = tables.dev_dependencies.as_ref().or(tables.legacy_dev_dependencies.as_ref());
            let build =
                tables.build_dependencies.as_ref().or(tables.legacy_build_dependencies.as_ref());
            [tables.dependencies.as_ref(), dev, build].into_iter().flatten().flatten()
        })
    }
}

impl WorkspaceTable {
    /// Whether `exclude` covers `directory`. As in Cargo, a literal path in `members` overrides it.
    pub fn excludes(&self, root: &Path, directory: &Path) -> bool {
        let contains = |path: &String| directory.starts_with(root.join(path));
        self.exclude.iter().any(contains)
            && !self.members.iter().map(Spanned::get_ref).any(contains)
    }
}

impl Dependency {
    /// Whether the dependency comes from `source`, which is a key of `[patch]`.
    pub fn has_source(&self, source: &str) -> bool {
        let own = self.git.as_deref().or(self.registry.as_deref()).unwrap_or("crates-io");
        let [own, source] =
            [own, source].map(|url| url.trim_end_matches('/').trim_end_matches(".git"));
        own.eq_ignore_ascii_case(source)
    }

    /// Whether `version` satisfies the version requirement, if there is one.
    pub fn accepts(&self, version: &str) -> bool {
        self.version.as_ref().is_none_or(|requirement| {
            let parsed = VersionReq::parse(requirement).ok().zip(version.parse().ok());
            parsed.is_some_and(|(requirement, version)| requirement.matches(&version))
        })
    }
}
