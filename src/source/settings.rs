//! The settings of a project.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Allow,
    Warn,
    Deny,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct Settings {
    /// Levels by lint name or `warnings`. A later entry overrides an earlier one.
    #[serde(deserialize_with = "deserialize_levels")]
    pub lints: Vec<(String, Level)>,
    /// Globs for the paths not to report on, relative to their manifest. They are not inherited.
    pub exclude: Vec<String>,
    /// The paths of engine models, which [`Self::read`] makes absolute.
    pub engines: Vec<PathBuf>,
    /// Depth limits by engine name, which replace the measured limits.
    pub limits: BTreeMap<String, u64>,
    /// An upper bound on the length of every collection of unknown size.
    pub assume_items: Option<u64>,
    /// With `stack_mib`, selects the measured limits that apply. The default is the lowest.
    pub build: Option<Build>,
    pub stack_mib: Option<u32>,
    pub memory: MemorySettings,
    /// The file that they were read from.
    #[serde(skip)]
    pub path: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Build {
    Debug,
    Release,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct MemorySettings {
    hadoop: Option<Hadoop>,
    strict_shuffle: Option<bool>,
}

impl MemorySettings {
    pub fn hadoop(self) -> Hadoop {
        self.hadoop.unwrap_or(Hadoop::Three)
    }

    /// Whether to warn if a shuffle can reserve over 70% of the heap, as Hadoop's defaults can.
    pub fn strict_shuffle(self) -> bool {
        self.strict_shuffle.unwrap_or(false)
    }
}

/// Hadoop's major version.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "i64")]
pub enum Hadoop {
    Two,
    Three,
}

impl TryFrom<i64> for Hadoop {
    type Error = &'static str;

    fn try_from(version: i64) -> Result<Self, Self::Error> {
        match version {
            2 => Ok(Self::Two),
            3 => Ok(Self::Three),
            _ => Err("expected Hadoop's major version, 2 or 3"),
        }
    }
}

fn deserialize_levels<'de, D: serde::Deserializer<'de>>(
    table: D,
) -> Result<Vec<(String, Level)>, D::Error> {
    BTreeMap::deserialize(table).map(Vec::from_iter)
}

impl Settings {
    /// Reads the `lineage` table of a manifest's `metadata`.
    pub fn read(metadata: Option<&toml::Value>, manifest: &Path) -> Result<Self, Error> {
        let table = metadata.and_then(|metadata| metadata.get("lineage"));
        table.map_or(Ok(Self::default()), |table| Self::from_table(table, manifest))
    }

    pub(super) fn from_table(table: &toml::Value, manifest: &Path) -> Result<Self, Error> {
        let create_error = |message| Error::Settings { path: manifest.into(), message };
        let mut settings: Self =
            table.clone().try_into().map_err(|error| create_error(describe_error(&error)))?;
        settings.validate().map_err(create_error)?;
        for engine in &mut settings.engines {
            *engine = manifest.with_file_name("").join(&*engine);
        }
        Ok(Self { path: manifest.into(), ..settings })
    }

    fn validate(&self) -> Result<(), String> {
        let sizes = [
            ("assume-items", self.assume_items),
            ("stack-mib", self.stack_mib.map(u64::from)),
            ("limits", self.limits.values().copied().min()),
        ];
        match sizes.into_iter().find(|(_, size)| *size == Some(0)) {
            Some((key, _)) => Err(format!("`{key}` must be at least 1")),
            None => Ok(()),
        }
    }

    /// Merges these settings with those of an enclosing directory, which have lower precedence.
    pub fn inherit_from(self, outer: &Self) -> Self {
        Self {
            path: self.path,
            lints: [outer.lints.clone(), self.lints].concat(),
            exclude: self.exclude,
            engines: [outer.engines.clone(), self.engines].concat(),
            limits: outer.limits.clone().into_iter().chain(self.limits).collect(),
            assume_items: self.assume_items.or(outer.assume_items),
            build: self.build.or(outer.build),
            stack_mib: self.stack_mib.or(outer.stack_mib),
            memory: MemorySettings {
                hadoop: self.memory.hadoop.or(outer.memory.hadoop),
                strict_shuffle: self.memory.strict_shuffle.or(outer.memory.strict_shuffle),
            },
        }
    }
}

/// Adds a suggestion to serde's message about an unknown name. That message quotes the name found
/// and then the expected names.
fn describe_error(error: &toml::de::Error) -> String {
    let mut quoted = error.message().split('`').skip(1).step_by(2);
    let full_message = error.to_string();
    let key_path = full_message.strip_prefix(error.message()).unwrap_or_default().trim();
    let message = match (error.message().split(" `").next(), quoted.next()) {
        (Some("unknown field"), Some(found)) => describe_unknown_name("key", found, quoted),
        (Some("unknown variant"), Some(found)) => describe_unknown_name("value", found, quoted),
        _ => error.message().into(),
    };
    if key_path.is_empty() { message } else { format!("{key_path}: {message}") }
}

/// The error message for the name `found`. It suggests the most similar `known` name, or lists all.
pub fn describe_unknown_name<'a>(
    kind: &str,
    found: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    let known: Vec<_> = known.into_iter().collect();
    let normalized = found.to_lowercase().replace('_', "-");
    let measure_similarity = |name: &str| {
        strsim::sorensen_dice(name, &normalized)
            .max(strsim::normalized_damerau_levenshtein(name, &normalized))
    };
    match known.iter().max_by(|a, b| measure_similarity(a).total_cmp(&measure_similarity(b))) {
        None => format!("unknown {kind} `{found}`"),
        Some(best) if measure_similarity(best) >= 0.4 => {
            format!("unknown {kind} `{found}`; did you mean `{best}`?")
        }
        Some(_) => format!("unknown {kind} `{found}`; expected one of `{}`", known.join("`, `")),
    }
}
