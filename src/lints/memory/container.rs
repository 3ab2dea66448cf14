//! `container-exceeds-maximum`, `heap-exceeds-container`, and `low-memory-headroom` for containers.

use super::{create_finding, find_downgrade_reason};
use crate::jobs::keys::{EXECUTOR_CORES, MAX_ALLOCATION, MAX_CORES};
use crate::jobs::{Container, Job, MIN_OVERHEAD_MB, MemorySize, OVERHEAD_FACTOR, Role};
use crate::lints::{Finding, Lint};

const OFF_HEAP_HELP: &str = "the JVM also uses memory outside the heap. Leave more headroom if the \
    job reads Parquet: its Snappy and zstd codecs allocate direct buffers that only garbage \
    collection frees";

pub fn check_container(job: &Job, container: &Container) -> Vec<Finding> {
    if !container.cluster_manager.is_yarn() {
        return Vec::new();
    }
    match check_max_allocation(job, container) {
        Some(finding) => vec![finding],
        None => check_heap(job, container).into_iter().chain(check_node(job, container)).collect(),
    }
}

/// Returns Spark's default overhead for `heap_mb`, capped at 15% of `container_mb` so that Hadoop's
/// default heap of 820 MB in 1024 MB is accepted.
fn compute_recommended_headroom(heap_mb: i64, container_mb: i64) -> f64 {
    (0.15 * container_mb as f64).min((OVERHEAD_FACTOR * heap_mb as f64).max(MIN_OVERHEAD_MB as f64))
}

/// Applies Hadoop 3's default heap ratio of 0.8 to `container_mb`, rounding down.
fn suggest_heap_mb(container_mb: i64) -> i64 {
    container_mb * 4 / 5
}

fn explain_derivation(name: &str, size: &MemorySize) -> Option<String> {
    Some(format!("the {name} of {} MB is {}", size.mb, size.derivation.as_ref()?))
}

fn check_max_allocation(job: &Job, container: &Container) -> Option<Finding> {
    let (lint, limit) = (Lint::ContainerExceedsMaximum, job.cluster.maximum.as_ref()?);
    let mut finding = check_request(lint, container, limit, "YARN's maximum allocation")?;
    let required_mb = job.cluster.round_up(container.request.as_ref()?.mb);
    finding.notes.insert(0, "YARN does not reduce the request: it rejects or kills the job".into());
    finding.help.push(format!(
        "or, if the nodes have enough memory, increase `{MAX_ALLOCATION}` to {required_mb}"
    ));
    Some(finding)
}

pub fn check_cores(job: &Job) -> Option<Finding> {
    let executor = job.get_container(Role::Executor).filter(|it| it.cluster_manager.is_yarn())?;
    let maximum = job.cluster.max_cores.as_ref()?;
    let cores = job.cores.as_ref().filter(|cores| cores.value > maximum.value)?;
    let message = format!(
        "the executor container requests {} cores, which exceeds YARN's maximum allocation of {}",
        cores.value, maximum.value
    );
    let lint = Lint::ContainerExceedsMaximum;
    let mut finding = create_finding(lint, message, &cores.sources, &maximum.sources)?;
    finding.notes.insert(0, "YARN rejects the request, so no executor starts".into());
    let is_default = maximum.sources[0].location().is_none();
    finding.downgrade_reason = find_downgrade_reason(executor)
        .or_else(|| is_default.then(|| "the maximum is the default of Hadoop 3".into()));
    finding.help.push(format!(
        "set `{EXECUTOR_CORES}` to {}, or increase `{MAX_CORES}` to {}",
        maximum.value, cores.value
    ));
    Some(finding)
}

fn check_node(job: &Job, container: &Container) -> Option<Finding> {
    let (lint, limit) = (Lint::LowMemoryHeadroom, job.cluster.node_memory.as_ref()?);
    let mut finding = check_request(lint, container, limit, "the NodeManager memory")?;
    finding.notes.insert(0, "the container can be scheduled only on a larger node".into());
    finding.downgrade_reason = None;
    Some(finding)
}

/// Reports `lint` if the request of `container` exceeds `limit`.
fn check_request(
    lint: Lint,
    container: &Container,
    limit: &MemorySize,
    limit_name: &str,
) -> Option<Finding> {
    let role = container.role;
    let (request, qualifier) = match &container.request {
        Some(request) => (request, ""),
        // If Spark's overhead is unknown, the heap is a lower bound of the request.
        None => (container.heap.as_ref().filter(|_| role.is_spark())?, "at least "),
    };
    let is_certain = request.lower_bound_mb > limit.mb;
    if request.mb <= limit.mb || !(is_certain || (role.is_spark() && request.is_configured())) {
        return None;
    }
    let message = format!(
        "the {} container requests {qualifier}{} MB, which exceeds {limit_name} of {} MB",
        role.name(),
        request.mb,
        limit.mb
    );
    let mut finding = create_finding(lint, message, &request.sources, &limit.sources)?;
    finding.notes.splice(..0, explain_derivation("request", request));
    finding.downgrade_reason = find_downgrade_reason(container);
    if finding.downgrade_reason.is_none() && !is_certain {
        let reason = "`spark-defaults.conf` is not available, and may override the defaults";
        finding.downgrade_reason = Some(reason.into());
    }
    finding.help.push(suggest_smaller_request(container, limit.mb));
    Some(finding)
}

fn suggest_smaller_request(container: &Container, limit_mb: i64) -> String {
    let Container { role, request_key: key, off_heap_and_python_mb: extra_mb, .. } = container;
    if !role.is_spark() {
        return format!("set `{key}` to {limit_mb}, with `-Xmx{}m`", suggest_heap_mb(limit_mb));
    }
    let extra = format!("the {extra_mb} MB of off-heap and PySpark memory");
    let change = match container.suggest_heap_and_overhead(limit_mb) {
        Some((heap_mb, overhead_mb)) => {
            let change = format!("set `{key}Overhead` to {overhead_mb}m and `{key}` to {heap_mb}m");
            if *extra_mb > 0 { format!("{change}, which allows for {extra}") } else { change }
        }
        None => format!("reduce {extra}, which leaves too little for the heap"),
    };
    format!("{change}; with Spark Connect, change the server's configuration")
}

fn check_heap(job: &Job, container: &Container) -> Option<Finding> {
    let (heap, request) = (container.heap.as_ref()?, container.request.as_ref()?);
    let allocation = container.allocation.as_ref()?;
    if container.role.is_spark() || !heap.is_exact() || !request.is_exact() {
        return None;
    }
    let (heap_mb, request_mb, container_mb) = (heap.mb, request.mb, allocation.mb);
    let headroom_mb = container_mb - heap_mb;
    let recommended_mb = compute_recommended_headroom(heap_mb, container_mb);
    let is_default_increment = job.cluster.increment.as_ref().is_some_and(|it| !it.is_configured());
    let (lint, problem, consequence, usable_mb) = if headroom_mb <= 0 {
        let relation = if headroom_mb == 0 { "as large as" } else { "larger than" };
        let problem = format!("is {relation} its container of {container_mb} MB");
        let consequence = "YARN kills a container that exceeds its memory limit, and the JVM may \
                           fill its heap before it runs a full garbage collection";
        (Lint::HeapExceedsContainer, problem, consequence.into(), container_mb)
    } else if (headroom_mb as f64) < recommended_mb {
        let problem = format!("leaves only {headroom_mb} MB of its container of {container_mb} MB");
        let consequence = format!(
            "the recommended headroom is {recommended_mb:.0} MB: the larger of 10% of the heap and \
             384 MB, capped at 15% of the container"
        );
        (Lint::LowMemoryHeadroom, problem, consequence, container_mb)
    } else if heap_mb >= request_mb && is_default_increment {
        let problem = format!(
            "fits only if YARN rounds the request of {request_mb} MB up to {container_mb} MB"
        );
        let consequence = "a cluster with a smaller allocation increment can kill the container";
        (Lint::LowMemoryHeadroom, problem, consequence.into(), request_mb)
    } else {
        return None;
    };
    let message = format!("the {} heap of {heap_mb} MB {problem}", container.role.name());
    let causes = [&heap.sources[..], &request.sources].concat();
    let mut finding = create_finding(lint, message, &causes, &allocation.sources)?;
    if lint == Lint::HeapExceedsContainer {
        let reason = "`yarn.nodemanager.pmem-check-enabled` is false, so YARN does not kill the \
                      container for its physical memory";
        finding.downgrade_reason = find_downgrade_reason(container)
            .or_else(|| (!job.cluster.enforces_memory_limit).then(|| reason.into()));
    }
    let sizes = [("heap", heap), ("request", request), ("container", allocation)];
    let derivations = sizes.into_iter().filter_map(|(name, size)| explain_derivation(name, size));
    let headroom =
        format!("the headroom is {container_mb} − {heap_mb} = {headroom_mb} MB; {consequence}");
    finding.notes.splice(..0, derivations.chain([headroom]));

    let larger_mb = job.cluster.round_up((heap_mb * 5 + 3) / 4);
    let options_key = container.role.java_options_key();
    let mut help = format!("set `-Xmx{}m` in `{options_key}`", suggest_heap_mb(usable_mb));
    if heap.derivation.is_some() {
        help += ", which is 0.8 of the container";
    } else if job.cluster.maximum.as_ref().is_none_or(|maximum| larger_mb <= maximum.mb) {
        help += &format!(", or increase `{}` to {larger_mb}", container.request_key);
    }
    finding.help.extend([help, OFF_HEAP_HELP.into()]);
    Some(finding)
}
