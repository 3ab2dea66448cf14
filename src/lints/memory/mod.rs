//! The memory lints.

mod buffers;
mod container;

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{Finding, Lint};
use crate::jobs::{
    ClusterManager, Container, Job, Layer, Origin, SettingSource, SettingViolation, ViolationKind,
    keys,
};

/// A setting gets at most one finding in each category.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Category {
    Container,
    Shuffle,
    SortBuffer,
}

pub fn check_jobs(jobs: &[Job]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for job in jobs {
        let start = findings.len();
        let sizes = job.containers.iter().flat_map(|it| container::check_container(job, it));
        let values = job.violations.iter().filter_map(report_violation);
        let sizes = sizes.chain(container::check_cores(job));
        findings.extend(sizes.chain(values).map(|finding| (Category::Container, finding)));
        findings.extend(buffers::check_shuffle(job).map(|it| (Category::Shuffle, it)));
        findings.extend(buffers::check_sort_buffer(job).map(|it| (Category::SortBuffer, it)));
        findings[start..].iter_mut().for_each(|(_, finding)| qualify_site_values(job, finding));
    }
    merge_by_cause(findings)
}

/// Makes `finding` a warning if it relies on a site file's value that an unknown key may override.
fn qualify_site_values(job: &Job, finding: &mut Finding) {
    let may_be_overridden = |source: &&SettingSource| {
        matches!(source.origin, Origin::Explicit(Layer::Site, location) if finding.anchors.contains(&location))
            && keys::affects_memory(&source.key)
            && !keys::is_cluster_key(&source.key)
    };
    if let Some(source) = job.sources().filter(|_| job.has_unknown_keys).find(may_be_overridden) {
        let reason = format!(
            "the job has settings that are known only at run time, and they may override `{}`",
            source.key
        );
        finding.downgrade_reason.get_or_insert(reason);
    }
}

/// Keeps the most severe finding for each setting and category, with the others as its notes.
fn merge_by_cause(mut findings: Vec<(Category, Finding)>) -> Vec<Finding> {
    findings.iter_mut().for_each(|(_, finding)| finding.reset_level());
    findings.sort_by_key(|(_, finding)| (Reverse(finding.level), finding.lint));
    let (mut merged, mut indices) = (Vec::<Finding>::new(), FxHashMap::default());
    for (category, finding) in findings {
        // The settings in one command line share a location. The label starts with the key.
        let key = finding.primary.text.split(' ').next().map(str::to_owned);
        let index =
            *indices.entry((category, finding.primary.location, key)).or_insert(merged.len());
        match merged.get_mut(index) {
            None => merged.push(finding),
            Some(first) => {
                let note = format!("for the same reason, {}", finding.message);
                if first.message != finding.message && !first.notes.contains(&note) {
                    first.notes.push(note);
                }
            }
        }
    }
    merged
}

fn report_violation(violation: &SettingViolation) -> Option<Finding> {
    let lint = match violation.kind {
        ViolationKind::Rejected | ViolationKind::Ignored => Lint::InvalidMemorySetting,
        ViolationKind::Harmful => Lint::LowMemoryHeadroom,
    };
    let mut finding = create_finding(lint, violation.message.clone(), &violation.sources, &[])?;
    if violation.kind == ViolationKind::Ignored {
        finding.downgrade_reason = Some("the job still starts, without this setting".into());
    }
    finding.notes.insert(0, violation.consequence.clone());
    finding.help.push(violation.help.clone());
    Some(finding)
}

/// Returns why the job may not run in `container`, which makes an error about it a warning.
fn find_downgrade_reason(container: &Container) -> Option<String> {
    let reason = match container.role.is_spark() {
        true => "`spark.master` is not set, so the job may not run on YARN",
        false => {
            "`mapreduce.framework.name` is not set, so Hadoop runs the job locally; this \
                  finding assumes that it is set to `yarn` elsewhere"
        }
    };
    (container.cluster_manager == ClusterManager::AssumedYarn).then(|| reason.into())
}

/// Creates a finding with a label for each explicit setting in `causes` and `context`, and a note
/// for the defaults. The primary label is the first of `causes` in the highest layer, where
/// arguments and code rank equally. Returns `None` if there are only defaults.
fn create_finding(
    lint: Lint,
    message: String,
    causes: &[SettingSource],
    context: &[SettingSource],
) -> Option<Finding> {
    let get_rank = |source: &&SettingSource| match source.origin {
        Origin::Explicit(layer, _) => Some(layer.min(Layer::Argument)),
        _ => None,
    };
    let is_explicit = |source: &&SettingSource| source.location().is_some();
    let primary = causes.iter().rev().filter(is_explicit).max_by_key(get_rank);
    let primary = primary.or_else(|| context.iter().find(is_explicit))?;
    let mut finding = Finding::new(lint, message, primary.location()?, primary.to_string());
    let mut defaults = Vec::new();
    for source in causes.iter().chain(context) {
        let text = source.to_string();
        match source.location() {
            Some(location) => finding.add_label(location, text),
            None if defaults.contains(&text) => {}
            None => defaults.push(text),
        }
        finding.anchors.extend(source.location());
    }
    if !defaults.is_empty() {
        finding.notes.push(format!("assumed defaults: {}", defaults.join(", ")));
    }
    Some(finding)
}
