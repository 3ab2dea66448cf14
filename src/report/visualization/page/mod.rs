//! Renders a self-contained HTML page for a workspace.

mod memory;
mod overview;
mod source;

use std::collections::BTreeSet;
use std::fmt::Write;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::html::{escape_html, render_message};
use super::{DEFAULT_ITERATION_COUNT, Scene, plot, svg};
use crate::check::CheckResult;
use crate::facts::LoopCarriedValue;
use crate::lints::{FailureRange, Finding, Level};
use crate::report::human::list_excerpt_labels;
use crate::report::{View, get_severity, loops, summary};

/// The number of findings that are initially expanded.
const EXPANDED_FINDING_COUNT: usize = 2;

pub fn render(view: View, outcome: &CheckResult) -> String {
    let name = view.workspace.root.file_name().unwrap_or_default().to_string_lossy();
    let mut findings: Vec<_> = outcome.findings.iter().collect();
    findings.sort_by_key(|finding| finding.level != Level::Deny);
    format!(
        include_str!("page.html"),
        version = env!("CARGO_PKG_VERSION"),
        name = escape_html(&name),
        page_css = include_str!("page.css"),
        graph_css = svg::build_stylesheet(),
        summary = render_message(&summary::render(outcome)),
        overview = overview::render(view, &findings),
        findings = render_findings(view, outcome, findings),
        values = render_value_table(view, outcome),
        memory = memory::render_section(view, &outcome.jobs),
        script = include_str!("page.js"),
    )
}

fn render_findings(view: View, outcome: &CheckResult, findings: Vec<&Finding>) -> String {
    if findings.is_empty() {
        return "<p>No findings.</p>".into();
    }
    let ranges_by_value: FxHashMap<_, _> = outcome
        .loops
        .iter()
        .map(|it| (loops::get_key(&it.carried), &it.failure_ranges[..]))
        .collect();
    let render_finding = |(index, finding): (usize, &Finding)| {
        let details = source::render_excerpts(view, list_excerpt_labels(view, finding).iter())
            + &render_notes(finding);
        let body = match &finding.carried {
            Some(value) => {
                let ranges = ranges_by_value.get(&loops::get_key(value)).copied();
                render_visualization(view, value, ranges.unwrap_or_default(), &details)
            }
            None => format!("<div class=\"visualization\"><div>{details}</div></div>"),
        };
        let open = if index < EXPANDED_FINDING_COUNT { " open" } else { "" };
        let (level, lint) = (get_severity(finding.level), finding.lint.name());
        let message = render_message(&finding.message);
        let location = escape_html(&view.format_location(finding.primary.location));
        format!(
            "<details class=\"finding\"{open}><summary>\
             <span class=\"badge {level}\">{level}</span> {message} \
             <small>{lint} · {location}</small></summary>\
             <div id=\"finding-{index}\">{body}</div></details>\n"
        )
    };
    findings.into_par_iter().enumerate().map(render_finding).collect()
}

/// In a note or help text, the lines after the first are code.
fn render_notes(finding: &Finding) -> String {
    let mut html = String::new();
    for note in finding.iter_sub_diagnostics() {
        let (message, code) = note.text.split_once('\n').unwrap_or((note.text, ""));
        _ = write!(html, "<p><b>{}</b> {}</p>", note.kind, render_message(message));
        if !code.is_empty() {
            let lines: Vec<_> = textwrap::dedent(code).lines().map(escape_html).collect();
            _ = write!(html, "<pre>{}</pre>", lines.join("\n"));
        }
    }
    html
}

fn render_value_table(view: View, outcome: &CheckResult) -> String {
    let rows = loops::list_rows_by_severity(outcome);
    if rows.is_empty() {
        return "<p>No loop carries lineage from one iteration to the next.</p>".into();
    }
    let verdicts: BTreeSet<_> = rows.iter().map(|row| row.listed.carried.verdict).collect();
    let options = verdicts.iter().rev().map(|it| format!("<option>{}</option>", it.get_name()));
    let rendered = rows.par_iter().enumerate().map(|(index, row)| render_row(view, index, row));
    format!(
        include_str!("table.html"),
        options = options.collect::<String>(),
        row_count = rows.len(),
        rows = rendered.collect::<String>(),
    )
}

fn render_row(view: View, index: usize, row: &loops::Row) -> String {
    let value = &row.listed.carried;
    let [verdict, rate, max_depth, variable, engine, location, lint] =
        row.format_cells(view).map(|cell| escape_html(&cell));
    let level = row.finding.map_or("", |finding| get_severity(finding.level));
    let excerpts = source::render_excerpts(view, source::list_labels(value).iter());
    let details = render_visualization(view, value, &row.listed.failure_ranges, &excerpts);
    format!(
        "<tbody data-verdict=\"{verdict}\"><tr><th scope=\"row\">\
         <button aria-expanded=\"false\" aria-controls=\"value-{index}\">{variable}</button></th>\
         <td><span class=\"badge {verdict}\">{verdict}</span></td>\
         <td>{rate}</td><td>{max_depth}</td><td>{engine}</td>\
         <td class=\"location\">{location}</td><td class=\"{level}\">{lint}</td></tr>\n\
         <tr id=\"value-{index}\" hidden><td colspan=\"7\">{details}</td></tr></tbody>\n"
    )
}

/// Renders two columns: `details` above the plot of `value`, and its graph.
fn render_visualization(
    view: View,
    value: &LoopCarriedValue,
    ranges: &[FailureRange],
    details: &str,
) -> String {
    format!(
        "<div class=\"visualization\"><div>{details}{}</div><div class=\"graph\">{}</div></div>",
        plot::render(value, ranges),
        svg::render_inline(&Scene::new(view, value, DEFAULT_ITERATION_COUNT)),
    )
}
