//! Computes the heaps and containers of a MapReduce job.
//!
//! Derived sizes use `f32`, as Hadoop does: 1000 × 0.8 rounds up to 800, but to 801 if the ratio is
//! first widened to `f64`.

use super::config::{
    FRACTION, INT, JobConfig, Lookup, MEGABYTES, Sourced, ValidRange, YARN_RESOURCE,
    suggest_fraction,
};
use super::configuration::{SiteFile, is_placeholder};
use super::jvm::{self, HeapOptions};
use super::keys::{
    CHILD_OPTIONS, FRAMEWORK, HEAP_RATIO, REDUCER_COUNT, SORT_BUFFER, SPILL_THRESHOLD,
};
use super::numbers::{MIB, format_decimal};
use super::{ClusterManager, Job, MemorySize, Role, SettingSource, ViolationKind, shuffle};

const SITE_FILE: SiteFile = SiteFile::MapReduce;
const DEFAULT_HEAP_RATIO: f64 = 0.8;
const DEFAULT_TASK_MB: i64 = 1024;
const DEFAULT_APP_MASTER_MB: i64 = 1536;

const HEAP_RATIO_RANGE: ValidRange<f64> = ValidRange {
    contains: |ratio| ratio > 0.0,
    description: "greater than 0",
    consequence: "Hadoop cannot derive a usable heap or container size from this ratio",
    suggest_fix: |_| "use the default, `0.8`".into(),
};

const SORT_BUFFER_RANGE: ValidRange<i64> = ValidRange {
    contains: |mb| (0..=2047).contains(&mb),
    description: "between 0 and 2047",
    consequence: "every map task fails at startup, because the buffer is a single Java array",
    suggest_fix: |_| "use at most 2047, and at most two thirds of the map heap".into(),
};

const SPILL_RANGE: ValidRange<f64> = ValidRange {
    consequence: "every map task fails when it creates its sort buffer",
    ..shuffle::POSITIVE_UNIT_INTERVAL
};

pub fn add_containers(config: &mut JobConfig, job: &mut Job) {
    let manager = match config.get_string(FRAMEWORK).into_known() {
        Some(name) if name.value.trim() == "local" => ClusterManager::Local,
        Some(name) if is_placeholder(&name.value) => ClusterManager::Other,
        None if config.has_site_file(SITE_FILE) => ClusterManager::AssumedYarn,
        _ => ClusterManager::Yarn,
    };
    let reducer_count = config.get_parsed(REDUCER_COUNT, &INT).into_known();
    let has_reducers = reducer_count.is_none_or(|count| count.value != 0);
    let ratio = if config.is_hadoop_3() { read_heap_ratio(config) } else { None };
    let roles = [Role::Map, Role::Reduce, Role::MapReduceAppMaster];
    let mut is_reducer_rejected = false;
    for role in roles.into_iter().filter(|&role| has_reducers || role != Role::Reduce) {
        let violation_count = config.violations.len();
        // The local runner starts no child JVM.
        let options =
            if manager == ClusterManager::Local { None } else { read_java_options(config, role) };
        is_reducer_rejected |= role == Role::Reduce && config.violations.len() > violation_count;
        let (heap, request) = compute_heap_and_request(config, role, options, ratio.as_ref());
        let (override_key, request) = match read_request_override(config, role) {
            Lookup::Unset => (None, request),
            Lookup::Unknown => (None, None),
            Lookup::Known(mb) => (Some(mb.sources[0].key.clone()), Some(mb.into_size())),
        };
        let mut container = job.cluster.allocate_container(role, manager, heap, request);
        container.request_key = override_key.unwrap_or(container.request_key);
        job.containers.push(container);
    }
    if has_reducers {
        // The peak depends on the heap, so it is checked only once the JVM accepts the options.
        let shuffle = shuffle::compute_shuffle(config, job.get_heap(Role::Reduce));
        job.shuffle = shuffle.filter(|_| !is_reducer_rejected);
        config.get_in_range(SPILL_THRESHOLD, &FRACTION, &SPILL_RANGE);
        job.sort_buffer = config
            .get_in_range(SORT_BUFFER, &MEGABYTES, &SORT_BUFFER_RANGE)
            .or_default(100, config.get_default(SITE_FILE, SORT_BUFFER, 100))
            .map(Sourced::into_size);
    }
}

fn read_heap_ratio(config: &mut JobConfig) -> Option<Sourced<f64>> {
    let default = config.get_default(SITE_FILE, HEAP_RATIO, DEFAULT_HEAP_RATIO);
    let ratio = config.get_in_range(HEAP_RATIO, &FRACTION, &HEAP_RATIO_RANGE);
    let ratio = ratio.or_default(DEFAULT_HEAP_RATIO, default)?;
    if ratio.value > 1.0 {
        config.add_violation(
            ViolationKind::Harmful,
            &ratio.sources,
            &format!("is {}, which is greater than 1", format_decimal(ratio.value)),
            "Hadoop ignores this ratio when it derives a heap size, but uses it to derive a \
             container size, which is then smaller than the heap",
            suggest_fraction(ratio.value),
        );
    }
    Some(ratio)
}

/// Parses the administrator's Java options for `role`, followed by the user's.
fn read_java_options(config: &mut JobConfig, role: Role) -> Option<HeapOptions> {
    let key = role.java_options_key();
    let mut user = config.get_string(key);
    let (admin_key, default_key, default) = if role == Role::MapReduceAppMaster {
        ("yarn.app.mapreduce.am.admin-command-opts".into(), key, "-Xmx1024m")
    } else {
        user = user.or_else(|| config.get_string(CHILD_OPTIONS));
        let default = if config.is_hadoop_3() { "" } else { "-Xmx200m" };
        (format!("mapreduce.admin.{}.child.java.opts", role.name()), CHILD_OPTIONS, default)
    };
    let user =
        user.or_default(default.into(), config.get_default(SITE_FILE, default_key, default))?;
    let admin = config.get_string(&admin_key).into_known();
    jvm::parse_options(config, &Vec::from_iter(admin.into_iter().chain([user])))
}

/// On Hadoop 3, a task that sets only one of the two sizes derives the other through `ratio`.
fn compute_heap_and_request(
    config: &mut JobConfig,
    role: Role,
    options: Option<HeapOptions>,
    ratio: Option<&Sourced<f64>>,
) -> (Option<MemorySize>, Option<MemorySize>) {
    let key = role.memory_key();
    let (default_mb, can_derive) = match role {
        Role::MapReduceAppMaster => (DEFAULT_APP_MASTER_MB, false),
        _ => (DEFAULT_TASK_MB, config.is_hadoop_3()),
    };
    let request = match config.get_parsed(key, &MEGABYTES) {
        Lookup::Known(mb) if mb.value > 0 => Some(mb.into_size()),
        // Hadoop 3 treats `-1` as unset.
        Lookup::Known(_) | Lookup::Unset if can_derive => {
            options.as_ref().and_then(|options| derive_request(config, role, options, ratio))
        }
        Lookup::Unset => {
            Some(MemorySize::new(default_mb, vec![config.get_default(SITE_FILE, key, default_mb)]))
        }
        Lookup::Known(_) | Lookup::Unknown => None,
    };
    let heap = options.and_then(|options| {
        let heap = if can_derive && !options.has_xmx {
            derive_heap(config, role, request.as_ref()?, ratio?)
        } else {
            options.max_bytes.map(|bytes| MemorySize::new(bytes.value / MIB, bytes.sources))?
        };
        let initial = options.initial_bytes;
        initial
            .is_none_or(|initial| jvm::check_initial_heap(config, &heap, initial))
            .then_some(heap)
    });
    (heap, request)
}

/// Reads `mapreduce.map.resource.memory-mb` or its equivalent for `role`. It overrides the request,
/// but does not affect a derived heap.
fn read_request_override(config: &mut JobConfig, role: Role) -> Lookup<i64> {
    let key = match role {
        Role::MapReduceAppMaster => "yarn.app.mapreduce.am.resource.memory".into(),
        _ => format!("mapreduce.{}.resource.memory", role.name()),
    };
    let mb = config.get_parsed(&format!("{key}-mb"), &YARN_RESOURCE);
    mb.or_else(|| config.get_parsed(&key, &YARN_RESOURCE))
}

fn derive_request(
    config: &JobConfig,
    role: Role,
    options: &HeapOptions,
    ratio: Option<&Sourced<f64>>,
) -> Option<MemorySize> {
    let key = role.memory_key();
    let Some((heap_mb, heap)) = options.hadoop_heap_mb.zip(options.max_bytes.as_ref()) else {
        let sources = vec![config.get_default(SITE_FILE, key, DEFAULT_TASK_MB)];
        let reason = "the default, because Hadoop's parser ignores an `-Xmx` that is between \
                      newlines, in hexadecimal or in terabytes";
        let derivation = options.has_xmx.then(|| reason.into());
        return Some(MemorySize { derivation, ..MemorySize::new(DEFAULT_TASK_MB, sources) });
    };
    let (ratio, unset) = (ratio?, config.get_default(SITE_FILE, key, "unset"));
    let sources = [&heap.sources[..], &ratio.sources, &[unset]].concat();
    let mb = (heap_mb as f32 / ratio.value as f32).ceil() as i32;
    let derivation = format!("a heap of {heap_mb} ÷ {}", format_decimal(ratio.value));
    Some(MemorySize::new(mb.into(), sources).with_derivation(derivation))
}

fn derive_heap(
    config: &JobConfig,
    role: Role,
    request: &MemorySize,
    ratio: &Sourced<f64>,
) -> MemorySize {
    let sources = vec![SettingSource::new_default(HEAP_RATIO, DEFAULT_HEAP_RATIO)];
    let default_ratio = Sourced { value: DEFAULT_HEAP_RATIO, sources };
    let ratio = if ratio.value > 1.0 { &default_ratio } else { ratio };
    let no_xmx = config.get_default(SITE_FILE, role.java_options_key(), "no -Xmx");
    let sources = [&ratio.sources[..], &request.sources, &[no_xmx]].concat();
    let mb = (request.mb as f32 * ratio.value as f32).ceil() as i64;
    let derivation = format!("{} × {}", request.mb, format_decimal(ratio.value));
    MemorySize::new(mb, sources).with_derivation(derivation)
}
