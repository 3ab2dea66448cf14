//! The Hadoop and Spark keys that affect memory, and their deprecated names.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::configuration::KEY_PREFIXES;
use super::{Role, spelling};

pub const FRAMEWORK: &str = "mapreduce.framework.name";
pub const REDUCER_COUNT: &str = "mapreduce.job.reduces";
pub const HEAP_RATIO: &str = "mapreduce.job.heap.memory-mb.ratio";
pub const CHILD_OPTIONS: &str = "mapred.child.java.opts";
pub const SORT_BUFFER: &str = "mapreduce.task.io.sort.mb";
pub const SPILL_THRESHOLD: &str = "mapreduce.map.sort.spill.percent";
pub const SHUFFLE_BUFFER: &str = "mapreduce.reduce.shuffle.input.buffer.percent";
pub const SHUFFLE_OUTPUT: &str = "mapreduce.reduce.shuffle.memory.limit.percent";
pub const SHUFFLE_MERGE: &str = "mapreduce.reduce.shuffle.merge.percent";
pub const SHUFFLE_COPIES: &str = "mapreduce.reduce.shuffle.parallelcopies";
pub const SHUFFLE_TOTAL: &str = "mapreduce.reduce.memory.totalbytes";
pub const REDUCE_BUFFER: &str = "mapreduce.reduce.input.buffer.percent";
pub const MAX_ALLOCATION: &str = "yarn.scheduler.maximum-allocation-mb";
pub const MIN_ALLOCATION: &str = "yarn.scheduler.minimum-allocation-mb";
pub const MAX_CORES: &str = "yarn.scheduler.maximum-allocation-vcores";
pub const EXECUTOR_CORES: &str = "spark.executor.cores";
pub const SPARK_MASTER: &str = "spark.master";
pub const DEPLOY_MODE: &str = "spark.submit.deployMode";
pub const KUBERNETES_OVERHEAD_FACTOR: &str = "spark.kubernetes.memoryOverheadFactor";
pub const IS_TESTING: &str = "spark.testing";
pub const IS_PYTHON: &str = "spark.yarn.isPython";
/// Not a real key. Its value is the path of a file that replaces `spark-defaults.conf`.
pub const PROPERTIES_FILE: &str = "--properties-file";
/// Not a real key. Its value is the path of a file that overrides the site files.
pub const CONFIGURATION_FILE: &str = "-conf";
/// Not a real key. Its value is the path of the program or the script that a command runs.
pub const APPLICATION_FILE: &str = "-f";

/// Text that configures memory contains one of these parts of a key, an option or a program name.
pub const PATTERNS: [&str; 17] = [
    "mapred",
    "io.sort.",
    "yarn.scheduler.",
    "spark.exec",
    "spark.driver.",
    "spark.memory.",
    "spark.yarn.",
    "spark.checkpoint.",
    "executor-memory",
    "executor.memory",
    "driver-memory",
    "--driver-java",
    "spark-submit",
    "SparkApplication",
    "YARN_CONF_yarn",
    "SPARK_CONF_spark",
    "-SITE.XML_",
];

/// Whether `text` contains one of the [`PATTERNS`]. This takes one scan.
pub fn contains_pattern(text: &str) -> bool {
    static SEARCHER: LazyLock<AhoCorasick> =
        LazyLock::new(|| AhoCorasick::new(PATTERNS).expect("the patterns are few and short"));
    SEARCHER.is_match(text)
}

/// Whether the string `text` may be a memory key, a part of one, or a part of a command.
pub fn may_configure_memory(text: &str) -> bool {
    contains_pattern(text)
        && (!is_key(text) || affects_memory(text) || spelling::is_key_prefix(canonicalize(text)))
}

impl Role {
    /// The key of the container size for MapReduce, and of the heap size for Spark.
    pub fn memory_key(self) -> &'static str {
        match self {
            Self::Map => "mapreduce.map.memory.mb",
            Self::Reduce => "mapreduce.reduce.memory.mb",
            Self::MapReduceAppMaster => "yarn.app.mapreduce.am.resource.mb",
            Self::Executor => "spark.executor.memory",
            Self::Driver => "spark.driver.memory",
            Self::SparkAppMaster => "spark.yarn.am.memory",
        }
    }

    pub fn java_options_key(self) -> &'static str {
        match self {
            Self::Map => "mapreduce.map.java.opts",
            Self::Reduce => "mapreduce.reduce.java.opts",
            Self::MapReduceAppMaster => "yarn.app.mapreduce.am.command-opts",
            Self::Executor => "spark.executor.extraJavaOptions",
            Self::Driver => "spark.driver.extraJavaOptions",
            Self::SparkAppMaster => "spark.yarn.am.extraJavaOptions",
        }
    }
}

/// Strips the `spark.hadoop.` prefix from `key`, and maps a deprecated name to the current one.
pub fn canonicalize(key: &str) -> &str {
    match key.strip_prefix("spark.hadoop.").unwrap_or(key) {
        "mapred.job.map.memory.mb" => Role::Map.memory_key(),
        "mapred.job.reduce.memory.mb" => Role::Reduce.memory_key(),
        "mapred.map.child.java.opts" => Role::Map.java_options_key(),
        "mapred.reduce.child.java.opts" => Role::Reduce.java_options_key(),
        "mapred.reduce.tasks" => REDUCER_COUNT,
        "io.sort.mb" => SORT_BUFFER,
        "io.sort.spill.percent" => SPILL_THRESHOLD,
        "mapred.job.shuffle.input.buffer.percent" => SHUFFLE_BUFFER,
        "mapred.job.shuffle.merge.percent" => SHUFFLE_MERGE,
        "mapred.job.reduce.input.buffer.percent" => REDUCE_BUFFER,
        "mapred.reduce.parallel.copies" => SHUFFLE_COPIES,
        "mapred.job.reduce.total.mem.bytes" => SHUFFLE_TOTAL,
        key => key,
    }
}

/// Whether `text` has the syntax of a Hadoop or Spark key.
pub fn is_key(text: &str) -> bool {
    KEY_PREFIXES.iter().any(|prefix| text.starts_with(prefix))
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
}

pub fn is_java_options_key(key: &str) -> bool {
    key.ends_with("opts") || key.ends_with("JavaOptions")
}

/// Whether `key` can change a memory budget. Code defines a job only if it sets such a key.
pub fn affects_memory(key: &str) -> bool {
    // `emory` matches both `memory` and `minMemoryOverhead`.
    let parts = ["emory", "sort.mb", ".percent", "resource.mb", "allocation-mb", "maxResultSize"];
    let key = canonicalize(key);
    is_java_options_key(key)
        || [SHUFFLE_COPIES, EXECUTOR_CORES, "spark.unsafe.offHeap"].contains(&key)
        || parts.iter().any(|part| key.contains(part))
        || spelling::find_intended_key(key).is_some()
}

/// Whether only the ResourceManager or a NodeManager reads `key`, so that a job cannot change it.
pub fn is_cluster_key(key: &str) -> bool {
    let prefixes = ["yarn.scheduler.", "yarn.nodemanager.", "yarn.resource"];
    prefixes.iter().any(|prefix| key.starts_with(prefix))
}

/// Whether the analysis uses `key`: it affects memory, or selects where and how the job runs.
pub fn is_tracked(key: &str) -> bool {
    let deployment_keys =
        [FRAMEWORK, REDUCER_COUNT, SPARK_MASTER, DEPLOY_MODE, IS_PYTHON, IS_TESTING];
    is_key(key) && (affects_memory(key) || deployment_keys.contains(&canonicalize(key)))
}
