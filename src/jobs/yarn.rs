//! YARN's allocation limits and its rounding of container requests.

use super::config::{INT, JobConfig, Lookup, MEGABYTES, Sourced, YARN_RESOURCE};
use super::configuration::SiteFile;
use super::keys::{MAX_ALLOCATION, MAX_CORES, MIN_ALLOCATION};
use super::{Cluster, ClusterManager, Container, MemorySize, Origin, Role, SettingSource};

const INCREMENT: &str = "yarn.scheduler.increment-allocation-mb";

pub fn read_cluster(config: &mut JobConfig) -> Cluster {
    // A queue can raise the maximum for all resources, or for the one that `suffix` names.
    let [has_queue_maximum, has_queue_core_maximum] = ["-mb", "-vcores"].map(|suffix| {
        config.keys().any(|key| {
            key == "maxContainerAllocation"
                || (key.starts_with("yarn.scheduler.capacity.")
                    && key.trim_end_matches(suffix).ends_with(".maximum-allocation"))
        })
    });
    let maximum = config
        .get_parsed("yarn.resource-types.memory-mb.maximum-allocation", &YARN_RESOURCE)
        .or_else(|| config.get_parsed(MAX_ALLOCATION, &MEGABYTES))
        .or_default(8192, config.get_default(SiteFile::Yarn, MAX_ALLOCATION, 8192));
    let minimum = config
        .get_parsed("yarn.resource-types.memory-mb.minimum-allocation", &YARN_RESOURCE)
        .or_else(|| config.get_parsed(MIN_ALLOCATION, &MEGABYTES))
        .or_default(1024, SettingSource::new_default(MIN_ALLOCATION, 1024));
    let increment = match config.get_string("yarn.resourcemanager.scheduler.class") {
        Lookup::Known(class) if class.value.contains("FairScheduler") => config
            .get_parsed("yarn.resource-types.memory-mb.increment-allocation", &YARN_RESOURCE)
            .or_else(|| config.get_parsed(INCREMENT, &MEGABYTES))
            .or_default(1024, SettingSource::new_default(INCREMENT, 1024)),
        // The Capacity scheduler rounds to a multiple of the minimum.
        _ => minimum.clone(),
    };
    if let (Some(minimum), Some(maximum)) = (&minimum, &maximum) {
        check_allocation_range(config, minimum, maximum);
    }
    let node_memory = config.get_parsed("yarn.nodemanager.resource.memory-mb", &MEGABYTES);
    let [maximum, node_memory] = [maximum, node_memory.into_known()]
        .map(|limit| limit.filter(|limit| limit.value > 0).map(Sourced::into_size));
    let max_cores = config
        .get_parsed("yarn.resource-types.vcores.maximum-allocation", &INT)
        .or_else(|| config.get_parsed(MAX_CORES, &INT))
        .or_default(4, config.get_default(SiteFile::Yarn, MAX_CORES, 4))
        .filter(|cores| cores.sources[0].origin != Origin::UnconfirmedDefault);
    let mut has_value = |key: &str, value: &str| {
        let setting = config.get_string(&format!("yarn.nodemanager.{key}")).into_known();
        setting.is_some_and(|setting| setting.value.trim().eq_ignore_ascii_case(value))
    };
    Cluster {
        maximum: maximum.filter(|maximum| maximum.is_exact() && !has_queue_maximum),
        max_cores: max_cores.filter(|cores| cores.value > 0 && !has_queue_core_maximum),
        enforces_memory_limit: !has_value("pmem-check-enabled", "false")
            || has_value("resource.memory.enabled", "true"),
        node_memory,
        minimum: minimum.map(Sourced::into_size),
        increment: increment.map(Sourced::into_size),
    }
}

fn check_allocation_range(config: &mut JobConfig, minimum: &Sourced<i64>, maximum: &Sourced<i64>) {
    let is_explicit = [minimum, maximum].iter().all(|it| it.sources[0].location().is_some());
    if is_explicit && minimum.value > maximum.value {
        config.reject_value(
            &[&minimum.sources[..], &maximum.sources].concat(),
            &format!("is {}, but the maximum allocation is {}", minimum.value, maximum.value),
            "the ResourceManager fails to start",
            format!("use at most {}, or increase the maximum", maximum.value),
        );
    }
}

impl Cluster {
    /// Rounds `mb` up to a multiple of the increment. An increment of 0 disables rounding.
    pub fn round_up(&self, mb: i64) -> i64 {
        let increment = self.increment.as_ref().map_or(1024, |increment| increment.mb.max(1));
        (mb + increment - 1) / increment * increment
    }

    pub(super) fn allocate_container(
        &self,
        role: Role,
        cluster_manager: ClusterManager,
        heap: Option<MemorySize>,
        request: Option<MemorySize>,
    ) -> Container {
        let yarn_request = request.as_ref().filter(|_| cluster_manager.is_yarn());
        Container {
            role,
            heap,
            allocation: yarn_request.and_then(|request| self.normalize_request(request)),
            request,
            cluster_manager,
            request_key: role.memory_key().into(),
            off_heap_and_python_mb: 0,
        }
    }

    /// Returns the size that YARN allocates, or `None` if it is unknown or `request` is too large.
    fn normalize_request(&self, request: &MemorySize) -> Option<MemorySize> {
        let (minimum, increment) = (self.minimum.as_ref()?, self.increment.as_ref()?);
        let mut mb = self.round_up(request.mb.max(minimum.mb));
        let mut sources = [&request.sources[..], &minimum.sources, &increment.sources].concat();
        let mut derivation = if request.mb < minimum.mb {
            format!("{} raised to the minimum of {}", request.mb, minimum.mb)
        } else {
            format!("{} rounded up to a multiple of {}", request.mb, increment.mb)
        };
        if let Some(maximum) = self.maximum.as_ref().filter(|maximum| maximum.mb < mb) {
            mb = maximum.mb;
            sources.extend_from_slice(&maximum.sources);
            derivation += ", capped at the maximum";
        }
        let derivation = (mb != request.mb).then_some(derivation);
        (mb >= request.mb).then(|| MemorySize { derivation, ..MemorySize::new(mb, sources) })
    }
}
