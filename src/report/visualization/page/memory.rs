//! Draws a job's memory budget as labelled bars on a common scale.

use std::fmt::Write;

use crate::jobs::{Container, Job, MemorySize, Role};
use crate::report::View;
use crate::report::visualization::html::escape_html;
use crate::report::visualization::label::format_number;

struct Bar {
    /// Also the CSS class.
    name: &'static str,
    mb: Option<f64>,
    /// The part of the bar beyond this limit is drawn as an overflow.
    limit_mb: Option<f64>,
    note: String,
}

pub fn render_section(view: View, jobs: &[Job]) -> String {
    if jobs.is_empty() {
        return String::new();
    }
    let jobs: String = jobs.iter().map(|job| render_job(view, job)).collect();
    format!("<section id=\"memory\"><h2>Memory budgets</h2>\n{jobs}</section>\n")
}

fn render_job(view: View, job: &Job) -> String {
    let groups: Vec<_> = job.containers.iter().map(|it| (it.role, build_bars(job, it))).collect();
    let sizes = groups.iter().flat_map(|(_, bars)| bars).filter_map(|bar| bar.mb);
    let scale_mb = sizes.fold(1.0, f64::max);
    let maximum = job.cluster.maximum.as_ref().map(|maximum| format_mb(maximum.mb as f64));
    let mut html = format!(
        "<div class=\"job\"><h3>{} <small>{}{}</small></h3>\n",
        escape_html(&job.name),
        escape_html(&view.format_location(job.location)),
        maximum.map(|size| format!(" · YARN's maximum allocation is {size}")).unwrap_or_default()
    );
    for (role, bars) in &groups {
        let bars: String = bars.iter().map(|bar| render_bar(bar, scale_mb)).collect();
        _ = writeln!(html, "<div class=\"bars\"><b>{}</b>{bars}</div>", role.name());
    }
    html + "</div>\n"
}

fn render_bar(Bar { name, mb, limit_mb, note }: &Bar, scale_mb: f64) -> String {
    let total_mb = mb.unwrap_or(0.0).max(0.0);
    let fitting_mb = total_mb.min(limit_mb.unwrap_or(total_mb)).max(0.0);
    let [width, overflow] = [fitting_mb, total_mb - fitting_mb].map(|mb| 100.0 * mb / scale_mb);
    let class = if mb.zip(*limit_mb).is_some_and(|(mb, limit)| mb > limit) { "error" } else { "" };
    let (size, note) = (mb.map_or("unknown".into(), format_mb), escape_html(note));
    format!(
        "<span>{name}</span><span class=\"track\">\
         <i class=\"{name}\" style=\"width:{width:.1}%\"></i>\
         <i class=\"overflow\" style=\"width:{overflow:.1}%\"></i></span>\
         <span class=\"{class}\">{size} <small>{note}</small></span>"
    )
}

/// Returns the bars of the container, its heap, and the buffer in that heap.
fn build_bars(job: &Job, container: &Container) -> Vec<Bar> {
    let to_mb = |size: Option<&MemorySize>| size.map(|size| size.mb as f64);
    let (container_mb, heap_mb) = (to_mb(container.size()), to_mb(container.heap.as_ref()));
    let is_on_yarn = container.cluster_manager.is_yarn();
    let maximum_mb = to_mb(job.cluster.maximum.as_ref()).filter(|_| is_on_yarn);
    let request = match to_mb(container.request.as_ref()) {
        Some(mb) if maximum_mb.is_some_and(|maximum| mb > maximum) => {
            "exceeds YARN's maximum".into()
        }
        Some(mb) if Some(mb) != container_mb => format!("rounded up from {}", format_mb(mb)),
        _ => String::new(),
    };
    let headroom = match container.headroom_mb() {
        Some(mb @ 0..) => format!("{} of headroom", format_mb(mb as f64)),
        Some(mb) => format!("{} over the container size", format_mb(-mb as f64)),
        None => String::new(),
    };
    let mut bars = vec![
        Bar { name: "container", mb: container_mb, limit_mb: maximum_mb, note: request },
        Bar { name: "heap", mb: heap_mb, limit_mb: container_mb, note: headroom },
    ];
    let format_fraction = |fraction: f64| format!("{:.0}% of the heap", fraction * 100.0);
    match (container.role, &job.sort_buffer, &job.shuffle) {
        (Role::Map, Some(buffer), _) => {
            let fraction = heap_mb.filter(|&mb| mb > 0.0).map(|mb| buffer.mb as f64 / mb);
            let note = fraction.map(format_fraction).unwrap_or_default();
            let mb = Some(buffer.mb as f64);
            bars.push(Bar { name: "sort buffer", mb, limit_mb: heap_mb, note });
        }
        (Role::Reduce, _, Some(shuffle)) => {
            let mb = shuffle.sizes.map(|sizes| sizes.peak_mb());
            let note = format!("up to {}", format_fraction(shuffle.peak_fraction));
            bars.push(Bar { name: "shuffle", mb, limit_mb: heap_mb, note });
        }
        _ => {}
    }
    bars
}

fn format_mb(mb: f64) -> String {
    format!("{} MB", format_number(mb.max(0.0)))
}
