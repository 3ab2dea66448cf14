//! Prints a job's memory budget as a table or as JSON.

use serde_json::{Value, json};

use super::{View, json, sanitize_text};
use crate::jobs::{Container, Job, MemorySize, Role, SettingSource, ViolationKind, format_decimal};

struct Row {
    name: &'static str,
    size: String,
    /// One line for the derivation of the size, and one for each of its sources.
    details: Vec<String>,
}

pub fn render(view: View, job: &Job) -> String {
    let mut output =
        format!("{} ({})\n", sanitize_text(&job.name), view.format_location(job.location));
    for container in &job.containers {
        let role = container.role.name();
        if has_only_unconfirmed_defaults(job, container) {
            output += &format!("  {role}: not configured, and no site file is available\n");
            continue;
        }
        output += &format!("  {role}\n");
        for Row { name, size, details } in build_rows(view, job, container) {
            let columns = format!("    {name:<12}{size:>12}");
            let details = details.join(&format!("\n{:1$}", "", columns.chars().count() + 2));
            output += format!("{columns}  {details}").trim_end();
            output.push('\n');
        }
    }
    for message in list_rejections(job) {
        output += &format!("  invalid: {}\n", sanitize_text(message));
    }
    output
}

/// Returns one line. An unknown size is `null`.
pub fn render_json(view: View, job: &Job) -> String {
    let render_source = |source: &SettingSource| {
        json!({
            "key": source.key,
            "value": source.quoted_value,
            "file": source.location().map(|location| view.get_path(location.file)),
            "line": source.location().map(|location| view.get_line(location)),
        })
    };
    let render_size = |size: Option<&MemorySize>| {
        let Some(size) = size else { return Value::Null };
        let mut settings: Vec<_> = size.sources.iter().map(render_source).collect();
        settings.dedup();
        json!({ "mb": size.mb, "exact": size.is_exact(), "formula": size.derivation, "settings": settings })
    };
    let render_container = |container: &Container| {
        json!({
            "role": container.role.name(),
            "request": render_size(container.request.as_ref()),
            "container": render_size(container.size()),
            "heap": render_size(container.heap.as_ref()),
            "headroom_mb": container.headroom_mb(),
        })
    };
    let shuffle = job.shuffle.as_ref().map(|shuffle| {
        json!({
            "peak_fraction": shuffle.peak_fraction,
            "peak_mb": shuffle.sizes.map(|sizes| sizes.peak_mb()),
            "settings": Vec::from_iter(shuffle.sources.iter().map(render_source)),
        })
    });
    json::format_line(&json!({
        "name": job.name,
        "file": view.get_path(job.location.file),
        "line": view.get_line(job.location),
        "containers": Vec::from_iter(job.containers.iter().map(render_container)),
        "sort_buffer": render_size(job.sort_buffer.as_ref()),
        "shuffle": shuffle,
        "maximum_allocation": render_size(job.cluster.maximum.as_ref()),
        "invalid": Vec::from_iter(list_rejections(job)),
    }))
}

fn list_rejections(job: &Job) -> impl Iterator<Item = &str> {
    let rejections = job.violations.iter().filter(|it| it.kind == ViolationKind::Rejected);
    rejections.map(|violation| violation.message.as_str())
}

fn has_only_unconfirmed_defaults(job: &Job, container: &Container) -> bool {
    let is_unconfirmed = |size: &MemorySize| !size.is_configured() && !size.is_exact();
    let mut shuffle_sources = job.shuffle.iter().flat_map(|shuffle| &shuffle.sources);
    let has_buffer = match container.role {
        Role::Map => !job.sort_buffer.as_ref().is_none_or(is_unconfirmed),
        Role::Reduce => shuffle_sources.any(|source| source.location().is_some()),
        _ => false,
    };
    !has_buffer
        && container.heap.as_ref().is_some_and(is_unconfirmed)
        && container.request.as_ref().map_or(container.role == Role::Driver, is_unconfirmed)
}

fn build_rows(view: View, job: &Job, container: &Container) -> Vec<Row> {
    let build_row = |name, size: Option<&MemorySize>| match size {
        Some(size) => {
            let details = list_details(view, size.derivation.clone(), &size.sources);
            Row { name, size: format!("{} MB", size.mb), details }
        }
        None => Row { name, size: "unknown".into(), details: Vec::new() },
    };
    let mut rows = Vec::new();
    match (&container.request, &container.allocation) {
        // YARN rounds the request, so both sizes are shown, and each source only once.
        (Some(request), Some(allocation)) if allocation.derivation.is_some() => {
            let mut allocation = allocation.clone();
            allocation.sources.retain(|source| !request.sources.contains(source));
            rows.push(build_row("request", Some(request)));
            rows.push(build_row("container", Some(&allocation)));
        }
        (None, _) if container.role == Role::Driver => {}
        (request, _) => rows.push(build_row("container", request.as_ref())),
    }
    rows.push(build_row("heap", container.heap.as_ref()));
    if let Some((headroom_mb, size)) = container.headroom_mb().zip(container.size()) {
        let details = vec![format!("{}% of the container", headroom_mb * 100 / size.mb.max(1))];
        rows.push(Row { name: "headroom", size: format!("{headroom_mb} MB"), details });
    }
    match container.role {
        Role::Map if job.sort_buffer.is_some() => {
            rows.push(build_row("sort buffer", job.sort_buffer.as_ref()))
        }
        Role::Reduce => rows.push(build_shuffle_row(view, job)),
        _ => {}
    }
    rows
}

fn build_shuffle_row(view: View, job: &Job) -> Row {
    let mut row = Row { name: "shuffle", size: "unknown".into(), details: Vec::new() };
    let Some(shuffle) = &job.shuffle else { return row };
    let percent = format_decimal(shuffle.peak_fraction * 100.0);
    let mut derivation = format!("up to {percent}% of the heap");
    if let Some(sizes) = shuffle.sizes {
        let [buffer, output] = [sizes.buffer_mb, sizes.max_output_mb].map(format_decimal);
        derivation += &format!(": a buffer of {buffer} + one map output of {output}");
        row.size = format!("{} MB", format_decimal(sizes.peak_mb()));
    }
    Row { details: list_details(view, Some(derivation), &shuffle.sources), ..row }
}

fn list_details(view: View, derivation: Option<String>, sources: &[SettingSource]) -> Vec<String> {
    let format_source = |source: &SettingSource| match source.location() {
        Some(location) => {
            format!("{} ({})", sanitize_text(&source.to_string()), view.format_location(location))
        }
        None => format!("default: {source}"),
    };
    let mut lines = Vec::from_iter(derivation.into_iter().chain(sources.iter().map(format_source)));
    lines.dedup();
    lines
}
