//! Computes the heaps and containers of a Spark application.

use super::config::{FRACTION, JobConfig, Lookup, Sourced, ValidRange, ValueType};
use super::configuration::{SiteFile, is_placeholder};
use super::keys::{
    DEPLOY_MODE, EXECUTOR_CORES, IS_PYTHON, KUBERNETES_OVERHEAD_FACTOR, SPARK_MASTER,
};
use super::numbers::{self, MIB, format_decimal};
use super::{
    ClusterManager, Container, Job, Layer, MemorySize, Origin, Role, ViolationKind, jvm, keys,
    shuffle,
};

/// `UnifiedMemoryManager` rejects a smaller heap, in an executor or in the driver.
const MIN_HEAP_BYTES: i64 = 450 * MIB;
/// The default overhead is this fraction of the heap, and at least [`MIN_OVERHEAD_MB`].
pub const OVERHEAD_FACTOR: f64 = 0.1;
pub const MIN_OVERHEAD_MB: i64 = 384;
/// Spark's documentation gives 6% to 10% of the heap as the typical overhead.
const MIN_TYPICAL_OVERHEAD_FACTOR: f64 = 0.06;
const OFF_HEAP_SIZE: &str = "spark.memory.offHeap.size";
const STARTUP_FAILURE: &str = "Spark fails to start the application";
const ROLES: [Role; 3] = [Role::Executor, Role::Driver, Role::SparkAppMaster];

const BYTES: ValueType<i64> = ValueType {
    parse: |text| numbers::parse_spark_size(text, 1),
    description: "a valid Spark size",
    consequence: STARTUP_FAILURE,
    suggest_fix: |text| {
        let mb = numbers::suggest_mb(text);
        format!("use an integer and a unit, without spaces or quotes, such as `{mb}m`")
    },
};

const MEGABYTES: ValueType<i64> =
    ValueType { parse: |text| Some(numbers::parse_spark_size(text, MIB)? / MIB), ..BYTES };

const BOOLEAN: ValueType<bool> = ValueType {
    parse: |text| text.trim().to_ascii_lowercase().parse().ok(),
    description: "`true` or `false`",
    consequence: STARTUP_FAILURE,
    suggest_fix: |_| "use `true` or `false`, without quotes".into(),
};

const OVERHEAD_FACTOR_RANGE: ValidRange<f64> = ValidRange {
    contains: |factor| factor > 0.0,
    description: "greater than 0",
    consequence: STARTUP_FAILURE,
    suggest_fix: |_| "use the default, `0.1`".into(),
};

const MEMORY_FRACTION_RANGE: ValidRange<f64> =
    ValidRange { consequence: STARTUP_FAILURE, ..shuffle::UNIT_INTERVAL };

const STORAGE_FRACTION_RANGE: ValidRange<f64> = ValidRange {
    contains: |fraction| (0.0..1.0).contains(&fraction),
    description: "at least 0 and less than 1",
    ..MEMORY_FRACTION_RANGE
};

#[derive(Clone, Copy, PartialEq)]
enum DeployMode {
    Client,
    Cluster,
    Unknown,
}

/// A named component of a container request. Its size is `None` if it is unknown.
type Component = (&'static str, Option<MemorySize>);

pub fn add_containers(config: &mut JobConfig, job: &mut Job) {
    let master = config.get_string(SPARK_MASTER).into_known().map(|master| master.value);
    let manager = match &master {
        Some(master) if master.trim().starts_with("yarn") => ClusterManager::Yarn,
        Some(master) if master.trim().starts_with("k8s") => ClusterManager::Kubernetes,
        Some(master) if master.trim().starts_with("local") => ClusterManager::Local,
        None if config.has_site_file(SiteFile::Yarn) => ClusterManager::AssumedYarn,
        _ => ClusterManager::Other,
    };
    let mode = config.get_string(DEPLOY_MODE).into_known().map(|mode| mode.value);
    // The master `yarn-cluster` also selects cluster mode.
    let mode = if mode.iter().chain(&master).any(|text| text.trim().ends_with("cluster")) {
        DeployMode::Cluster
    } else if mode.as_deref().is_some_and(is_placeholder) {
        DeployMode::Unknown
    } else {
        DeployMode::Client
    };
    config.get_in_range("spark.memory.fraction", &FRACTION, &MEMORY_FRACTION_RANGE);
    config.get_in_range("spark.memory.storageFraction", &FRACTION, &STORAGE_FRACTION_RANGE);
    job.cores = config.get_string(EXECUTOR_CORES).into_known().and_then(|cores| {
        Some(Sourced { value: numbers::parse_int(&cores.value)?, sources: cores.sources })
    });
    config.get_parsed("spark.driver.maxResultSize", &BYTES);

    // The application master runs apart from the driver only in client mode on YARN.
    let may_have_app_master = mode == DeployMode::Client && (master.is_none() || manager.is_yarn());
    for role in ROLES.into_iter().filter(|&it| may_have_app_master || it != Role::SparkAppMaster) {
        let heap = read_heap(config, role, mode);
        check_java_options(config, role, manager, heap.as_ref());
        let overhead = compute_overhead(config, role, manager, heap.as_ref());
        if (manager.is_yarn() || manager == ClusterManager::Kubernetes)
            && (role == Role::Executor || (role == Role::Driver && mode == DeployMode::Cluster))
        {
            overhead.iter().for_each(|overhead| check_overhead(config, overhead, heap.as_ref()));
        }
        let extras = if role == Role::Executor { read_extra_memory(config) } else { Vec::new() };
        let off_heap_and_python_mb = extras.iter().flat_map(|it| &it.1).map(|size| size.mb).sum();
        let components = [("heap", heap.clone()), ("overhead", overhead)].into_iter().chain(extras);
        let (manager, request) = match role {
            Role::SparkAppMaster if !manager.is_yarn() => continue,
            // The driver has a container only in cluster mode.
            Role::Driver if mode != DeployMode::Cluster => (ClusterManager::Other, None),
            _ => (manager, sum_components(components)),
        };
        let container = job.cluster.allocate_container(role, manager, heap, request);
        job.containers.push(Container { off_heap_and_python_mb, ..container });
    }
}

impl Container {
    /// Returns a heap and an overhead, in MB, that make the request equal to `limit_mb` without
    /// growing the heap. `None` if off-heap and PySpark memory leave too little for a heap.
    pub fn suggest_heap_and_overhead(&self, limit_mb: i64) -> Option<(i64, i64)> {
        let available = limit_mb - self.off_heap_and_python_mb;
        let overhead = (available as f64 * OVERHEAD_FACTOR / (1.0 + OVERHEAD_FACTOR)) as i64;
        let max_heap = available - overhead.max(MIN_OVERHEAD_MB).min(available / 2);
        let heap = self.heap.as_ref().map_or(max_heap, |heap| heap.mb.min(max_heap));
        let fits = self.off_heap_and_python_mb == 0 || max_heap >= MIN_HEAP_BYTES / MIB;
        fits.then_some((heap, available - heap))
    }
}

fn check_java_options(
    config: &mut JobConfig,
    role: Role,
    manager: ClusterManager,
    heap: Option<&MemorySize>,
) {
    let extra_key = role.java_options_key();
    let keys = [&extra_key.replace(".extra", ".default"), extra_key];
    let parts: Vec<_> = keys.iter().filter_map(|key| config.get_string(key).into_known()).collect();
    let violation_count = config.violations.len();
    for Sourced { value: options, sources } in &parts {
        let xmx_size = match role {
            // The launcher tests each option, and the other checks search the whole text.
            Role::Driver => jvm::split_options(options).find_map(|it| it.strip_prefix("-Xmx")),
            _ => options.split_once("-Xmx").map(|(_, size)| size),
        };
        let (problem, help) = if let Some(size) = xmx_size {
            let (key, mb) = (role.memory_key(), numbers::suggest_mb(size));
            ("must not contain `-Xmx`", format!("remove `-Xmx`, and set `{key}` to `{mb}m`"))
        } else if role != Role::Driver && options.contains("-Dspark") {
            ("must not contain `-Dspark`", "set the property with `--conf` or `SparkConf`".into())
        } else {
            continue;
        };
        config.reject_value(sources, problem, STARTUP_FAILURE, help);
    }
    // The driver's JVM is already running when its code sets an option.
    let starts_jvm = match role {
        Role::Driver => {
            !parts.iter().any(|it| matches!(it.sources[0].origin, Origin::Explicit(Layer::Code, _)))
        }
        _ => manager != ClusterManager::Local,
    };
    if starts_jvm
        && config.violations.len() == violation_count
        && let Some(options) = jvm::parse_options(config, &parts)
        && options.max_bytes.is_none()
        // An environment variable such as `SPARK_DRIVER_MEMORY` can replace the default heap.
        && let Some((heap, initial)) = heap.filter(|it| it.is_configured()).zip(options.initial_bytes)
    {
        jvm::check_initial_heap(config, heap, initial);
    }
}

/// Records a violation if an explicit `overhead` is less than the JVM typically needs.
fn check_overhead(config: &mut JobConfig, overhead: &MemorySize, heap: Option<&MemorySize>) {
    let heap = heap.filter(|heap| heap.is_exact());
    let heap_mb = heap.map_or(0.0, |heap| heap.mb as f64);
    let [typical_mb, default_mb] = [MIN_TYPICAL_OVERHEAD_FACTOR, OVERHEAD_FACTOR]
        .map(|factor| MIN_OVERHEAD_MB.max((factor * heap_mb) as i64));
    if overhead.derivation.is_none() && overhead.mb < typical_mb {
        let heap_sources = heap.map_or(&[][..], |heap| &heap.sources);
        config.add_violation(
            ViolationKind::Harmful,
            &[&overhead.sources[..], heap_sources].concat(),
            &format!(
                "leaves only {} MB outside the heap, which is less than {typical_mb} MB",
                overhead.mb
            ),
            "the JVM typically needs 6% to 10% of the heap in addition, and Spark's default is at \
             least 384 MB; a container that exceeds its memory limit is killed",
            format!("remove the setting, or use at least `{default_mb}m`"),
        );
    }
}

fn read_heap(config: &mut JobConfig, role: Role, mode: DeployMode) -> Option<MemorySize> {
    let key = role.memory_key();
    let (mb, text) = if role == Role::SparkAppMaster { (512, "512m") } else { (1024, "1g") };
    let default = config.get_default(SiteFile::Spark, key, text);
    let heap = config.get_parsed(key, &MEGABYTES).or_default(mb, default.clone())?;
    let text = config.get_string(key).or_default(text.into(), default)?.value;
    let (text, source) = (text.trim(), &heap.sources[0]);
    let is_valid_xmx = numbers::parse_jvm_size(text).is_some_and(|it| it >= jvm::MIN_HEAP_BYTES);
    let quoted = &source.quoted_value;
    // In client mode the launcher appends the value to `-Xmx`, before any code of the driver runs.
    let is_launch_setting =
        matches!(source.origin, Origin::Explicit(layer, _) if layer != Layer::Code);
    let is_xmx_argument = role == Role::Driver && mode == DeployMode::Client && is_launch_setting;
    // Another reader of a job's own file may expand variables before Spark receives the value.
    let has_variable =
        heap.sources.len() > 1 && !matches!(source.origin, Origin::Explicit(Layer::JobFile, _));
    // These keys change the memory that Spark reserves, and with it the minimum heap.
    let has_minimum = !config.keys().any(|key| key.starts_with(keys::IS_TESTING));
    let (problem, consequence) = match role {
        _ if has_variable && (is_xmx_argument || role == Role::Executor) => (
            "contains a variable, which Spark does not expand for this key".into(),
            STARTUP_FAILURE,
        ),
        // YARN reads a number without a unit as MB, but the memory manager reads it as bytes.
        Role::Executor if has_minimum && numbers::parse_spark_size(text, 1)? < MIN_HEAP_BYTES => {
            let unit = if numbers::parse_long(text).is_some() { " bytes" } else { "" };
            (format!("is {quoted}{unit}, but must be at least 450m"), STARTUP_FAILURE)
        }
        Role::Driver if is_xmx_argument && !is_valid_xmx => {
            (format!("becomes the invalid `-Xmx{quoted}` in client mode"), jvm::STARTUP_FAILURE)
        }
        Role::Driver if has_minimum && is_launch_setting && heap.value < MIN_HEAP_BYTES / MIB => {
            (format!("is {quoted}, but must be at least 450m"), STARTUP_FAILURE)
        }
        _ => return Some(heap.into_size()),
    };
    let help = format!("use a size such as `{}m`", heap.value.max(512));
    config.reject_value(&heap.sources, &problem, consequence, help);
    None
}

/// Returns the components that an executor requests in addition to its heap and overhead.
fn read_extra_memory(config: &mut JobConfig) -> Vec<Component> {
    let mut components = Vec::from_iter(read_off_heap(config));
    let python = config.get_parsed("spark.executor.pyspark.memory", &MEGABYTES);
    if is_python_application(config) && !matches!(python, Lookup::Unset) {
        components.push(("PySpark", python.into_known().map(Sourced::into_size)));
    }
    components
}

fn is_python_application(config: &mut JobConfig) -> bool {
    config.get_parsed(IS_PYTHON, &BOOLEAN).into_known().is_some_and(|flag| flag.value)
}

/// Returns `None` if off-heap memory is not enabled.
fn read_off_heap(config: &mut JobConfig) -> Option<Component> {
    let default = config.get_default(SiteFile::Spark, OFF_HEAP_SIZE, 0);
    let bytes = config.get_parsed(OFF_HEAP_SIZE, &BYTES).or_default(0, default);
    let enabled = config.get_parsed("spark.memory.offHeap.enabled", &BOOLEAN);
    let enabled = enabled.or_else(|| config.get_parsed("spark.unsafe.offHeap", &BOOLEAN));
    let enabled = enabled.into_known().filter(|enabled| enabled.value)?;
    let size = bytes.and_then(|Sourced { value: bytes, sources }| {
        let sources = [sources, enabled.sources].concat();
        if bytes >= MIB || sources[0].origin == Origin::UnconfirmedDefault {
            return Some(MemorySize::new(bytes / MIB, sources));
        }
        let problem = format!("is {bytes} bytes, but must be at least 1m if off-heap is enabled");
        let mb = numbers::suggest_mb(&bytes.to_string());
        let help = format!("set `{OFF_HEAP_SIZE}` to a size with a unit, such as `{mb}m`");
        config.reject_value(&sources, &problem, STARTUP_FAILURE, help);
        None
    });
    Some(("off-heap", size))
}

fn sum_components(components: impl Iterator<Item = Component>) -> Option<MemorySize> {
    let (mut sum, mut terms) = (MemorySize::new(0, Vec::new()), Vec::new());
    for (name, size) in components {
        let size = size?;
        let derivation = size.derivation.map(|it| format!(" ({it})")).unwrap_or_default();
        terms.push(format!("{} {name}{derivation}", size.mb));
        sum.mb += size.mb;
        sum.lower_bound_mb += size.lower_bound_mb;
        sum.sources.extend(size.sources);
    }
    Some(sum.with_derivation(terms.join(" + ")))
}

fn compute_overhead(
    config: &mut JobConfig,
    role: Role,
    manager: ClusterManager,
    heap: Option<&MemorySize>,
) -> Option<MemorySize> {
    let key = format!("{}Overhead", role.memory_key());
    let deprecated_key = key.replacen("spark.", "spark.yarn.", 1);
    let (factor_key, minimum_key) = (format!("{key}Factor"), key.replace(".memory", ".minMemory"));
    let explicit = config.get_parsed(&key, &MEGABYTES);
    let explicit = explicit.or_else(|| config.get_parsed(&deprecated_key, &MEGABYTES));
    let (mut factor, minimum) = match role {
        // The application master has no keys for the factor and the minimum.
        Role::SparkAppMaster => (Lookup::Unset, Lookup::Unset),
        _ => (
            config.get_in_range(&factor_key, &FRACTION, &OVERHEAD_FACTOR_RANGE),
            config.get_parsed(&minimum_key, &MEGABYTES),
        ),
    };
    let mut default_factor = OVERHEAD_FACTOR;
    if manager == ClusterManager::Kubernetes {
        factor = factor.or_else(|| config.get_parsed(KUBERNETES_OVERHEAD_FACTOR, &FRACTION));
        default_factor = if is_python_application(config) { 0.4 } else { OVERHEAD_FACTOR };
    }
    if !matches!(explicit, Lookup::Unset) {
        return explicit.into_known().map(Sourced::into_size);
    }
    let default = config.get_default(SiteFile::Spark, &factor_key, default_factor);
    let factor = factor.or_default(default_factor, default)?;
    let default = config.get_default(SiteFile::Spark, &minimum_key, format!("{MIN_OVERHEAD_MB}m"));
    let minimum = minimum.or_default(MIN_OVERHEAD_MB, default)?;
    let mb = i64::from((factor.value * heap?.mb as f64) as i32);
    let mut overhead = if mb >= minimum.value {
        let derivation = format!("{} of the heap", format_decimal(factor.value));
        MemorySize::new(mb, factor.sources).with_derivation(derivation)
    } else {
        minimum.into_size().with_derivation("the minimum".into())
    };
    // Assume that a missing `spark-defaults.conf` does not set the overhead to 0.
    overhead.lower_bound_mb = overhead.lower_bound_mb.max(overhead.mb.min(1));
    Some(overhead)
}
