//! A job's memory budget, with the settings that determine each size. MB means MiB.

use super::config::Sourced;
use crate::source::{Location, Workspace};

#[derive(Clone, Debug)]
pub struct Job {
    /// The name of the configuration file, or of the function that builds the job.
    pub name: String,
    /// The start of the configuration file, or the first setting in code.
    pub location: Location,
    pub containers: Vec<Container>,
    pub shuffle: Option<Shuffle>,
    /// The sort buffer of a map task.
    pub sort_buffer: Option<MemorySize>,
    /// The cores of a Spark executor.
    pub cores: Option<Sourced<i64>>,
    pub cluster: Cluster,
    pub violations: Vec<SettingViolation>,
    /// Whether it also has keys that are known only at run time.
    pub has_unknown_keys: bool,
}

impl Job {
    pub fn get_container(&self, role: Role) -> Option<&Container> {
        self.containers.iter().find(|container| container.role == role)
    }

    /// Returns the heap of the container with this `role`, if it is known.
    pub fn get_heap(&self, role: Role) -> Option<&MemorySize> {
        self.get_container(role)?.heap.as_ref()
    }

    /// Whether the selected paths define the job. A site file selects the jobs that inherit from it
    /// only if the user named the file itself.
    pub fn is_selected(&self, workspace: &Workspace) -> bool {
        let is_selected = |source: &SettingSource| match source.origin {
            Origin::Explicit(Layer::Site, location) => workspace.is_named(location.file),
            Origin::Explicit(_, location) => workspace.is_selected(location.file),
            Origin::Default | Origin::UnconfirmedDefault => false,
        };
        workspace.is_selected(self.location.file) || self.sources().any(is_selected)
    }

    /// Every setting and default that the budget depends on, possibly with duplicates.
    pub fn sources(&self) -> impl Iterator<Item = &SettingSource> {
        let sizes = self.containers.iter().flat_map(|it| [&it.heap, &it.request, &it.allocation]);
        let other_sizes = [&self.sort_buffer, &self.cluster.maximum, &self.cluster.node_memory];
        (sizes.chain(other_sizes).flatten().flat_map(|size| &size.sources))
            .chain(self.shuffle.iter().flat_map(|shuffle| &shuffle.sources))
            .chain(self.cores.iter().chain(&self.cluster.max_cores).flat_map(|it| &it.sources))
            .chain(self.violations.iter().flat_map(|violation| &violation.sources))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Map,
    Reduce,
    MapReduceAppMaster,
    Executor,
    Driver,
    SparkAppMaster,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Map => "map",
            Self::Reduce => "reduce",
            Self::MapReduceAppMaster | Self::SparkAppMaster => "application master",
            Self::Executor => "executor",
            Self::Driver => "driver",
        }
    }

    pub fn is_spark(self) -> bool {
        matches!(self, Self::Executor | Self::Driver | Self::SparkAppMaster)
    }
}

/// One JVM and its container. A size is `None` if it is unknown or invalid.
#[derive(Clone, Debug)]
pub struct Container {
    pub role: Role,
    pub heap: Option<MemorySize>,
    pub request: Option<MemorySize>,
    /// The request after YARN's rounding. Also `None` if YARN rejects it or is not used.
    pub allocation: Option<MemorySize>,
    pub cluster_manager: ClusterManager,
    /// The key that determines the request.
    pub request_key: String,
    /// The part of the request that is known to be Spark's off-heap and PySpark memory.
    pub off_heap_and_python_mb: i64,
}

impl Container {
    /// The allocation if it is known, otherwise the request.
    pub fn size(&self) -> Option<&MemorySize> {
        self.allocation.as_ref().or(self.request.as_ref())
    }

    /// The container size minus the heap. Negative if the heap does not fit.
    pub fn headroom_mb(&self) -> Option<i64> {
        Some(self.size()?.mb - self.heap.as_ref()?.mb)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClusterManager {
    Yarn,
    /// `spark.master` is not set, but the job has a `yarn-site.xml`. For MapReduce, the job's
    /// `mapred-site.xml` does not set `mapreduce.framework.name`.
    AssumedYarn,
    Kubernetes,
    /// The tasks run in the client's JVM.
    Local,
    /// Another cluster manager, or unknown.
    Other,
}

impl ClusterManager {
    pub fn is_yarn(self) -> bool {
        matches!(self, Self::Yarn | Self::AssumedYarn)
    }
}

/// The memory that a reducer can reserve for the map outputs that it fetches.
#[derive(Clone, Debug)]
pub struct Shuffle {
    /// `mapreduce.reduce.shuffle.input.buffer.percent`.
    pub buffer_fraction: f64,
    /// `mapreduce.reduce.shuffle.memory.limit.percent`.
    pub output_fraction: f64,
    /// The peak reservation as a fraction of the heap, rounded to 6 decimals.
    pub peak_fraction: f64,
    /// `None` if the heap is unknown.
    pub sizes: Option<ShuffleSizes>,
    pub sources: Vec<SettingSource>,
    /// The `memory.strict-shuffle` setting.
    pub is_strict: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct ShuffleSizes {
    pub heap_mb: f64,
    /// `mapreduce.reduce.memory.totalbytes` if it is set, otherwise the heap.
    pub total_mb: f64,
    pub buffer_mb: f64,
    /// The largest map output that is fetched into memory.
    pub max_output_mb: f64,
}

impl ShuffleSizes {
    pub fn peak_mb(self) -> f64 {
        self.buffer_mb + self.max_output_mb
    }
}

/// YARN's limits on a container.
#[derive(Clone, Debug)]
pub struct Cluster {
    pub maximum: Option<MemorySize>,
    pub node_memory: Option<MemorySize>,
    pub minimum: Option<MemorySize>,
    /// A request is rounded up to a multiple of this size.
    pub increment: Option<MemorySize>,
    pub max_cores: Option<Sourced<i64>>,
    /// Whether a NodeManager kills a container whose physical memory exceeds its size.
    pub enforces_memory_limit: bool,
}

#[derive(Clone, Debug)]
pub struct MemorySize {
    pub mb: i64,
    /// The formula, such as `2048 × 0.8`. `None` if the size is the value of a setting.
    pub derivation: Option<String>,
    /// The setting that determines the size comes first.
    pub sources: Vec<SettingSource>,
    /// A lower bound that holds for any contents of the site files that were not found.
    pub lower_bound_mb: i64,
}

impl MemorySize {
    pub fn new(mb: i64, sources: Vec<SettingSource>) -> Self {
        let is_exact = sources.iter().all(|source| source.origin != Origin::UnconfirmedDefault);
        Self { mb, derivation: None, sources, lower_bound_mb: if is_exact { mb } else { 0 } }
    }

    pub fn with_derivation(self, derivation: String) -> Self {
        Self { derivation: Some(derivation), ..self }
    }

    /// Whether the size is independent of the site files that were not found.
    pub fn is_exact(&self) -> bool {
        self.lower_bound_mb == self.mb
    }

    /// Whether the size depends on an explicit setting, and not only on defaults.
    pub fn is_configured(&self) -> bool {
        self.sources.iter().any(|source| source.location().is_some())
    }
}

/// A setting or a default, in the form that reports print.
#[derive(Clone, Debug, PartialEq)]
pub struct SettingSource {
    /// The key as written, which may be a deprecated name.
    pub key: String,
    /// The tokens of the value that affect memory, after variable expansion. The rest of the value
    /// may contain a secret, and is replaced by `…`.
    pub quoted_value: String,
    pub origin: Origin,
}

impl SettingSource {
    pub fn new_default(key: &str, value: impl ToString) -> Self {
        Self { key: key.into(), quoted_value: value.to_string(), origin: Origin::Default }
    }

    pub fn location(&self) -> Option<Location> {
        match self.origin {
            Origin::Explicit(_, location) => Some(location),
            Origin::Default | Origin::UnconfirmedDefault => None,
        }
    }
}

impl std::fmt::Display for SettingSource {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let is_unset = self.quoted_value.is_empty() && self.location().is_none();
        let value = if is_unset { "unset" } else { &self.quoted_value };
        write!(formatter, "{} = {value}", self.key)?;
        if self.origin == Origin::UnconfirmedDefault {
            formatter.write_str(" (site file not available)")?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Explicit(Layer, Location),
    Default,
    /// A default that may be overridden, because its site file is missing or incomplete.
    UnconfirmedDefault,
}

/// Where a key is set. A later layer overrides an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Layer {
    Site,
    JobFile,
    Argument,
    /// An option such as `--executor-memory`, which overrides `--conf` in any order.
    Option,
    Code,
}

/// An invalid or harmful value of a setting.
#[derive(Clone, Debug)]
pub struct SettingViolation {
    pub kind: ViolationKind,
    pub message: String,
    /// What happens at run time.
    pub consequence: String,
    pub help: String,
    pub sources: Vec<SettingSource>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ViolationKind {
    /// Hadoop, Spark or the JVM rejects the value.
    Rejected,
    /// Hadoop or Spark does not read the setting.
    Ignored,
    /// The value is accepted, but is likely to make the job fail.
    Harmful,
}
