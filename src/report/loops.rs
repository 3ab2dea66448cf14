//! The output of `loops`: the loop-carried values as a table or as JSON.

use std::cmp::Reverse;
use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use rustc_hash::FxHashMap;
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::{View, json, sanitize_text};
use crate::check::CheckResult;
use crate::facts::{ExponentialGrowth, LoopCarriedValue, Verdict};
use crate::lints::{Finding, Level, ListedValue, words};
use crate::source::Location;

const COLUMN_COUNT: usize = 7;
const HEADINGS: [&str; COLUMN_COUNT] =
    ["VERDICT", "DEPTH/ITERATION", "MAX DEPTH", "VARIABLE", "ENGINE", "LOOP", "FINDING"];
/// A wider cell shifts the rest of its row, and does not widen its column.
const MAX_COLUMN_WIDTH: usize = 60;

pub fn render_json(view: View, outcome: &CheckResult) -> String {
    let render_value = |ListedValue { carried: value, engine, .. }: &ListedValue| {
        let rate = words::round_depth_per_iteration(value);
        json::format_line(&json!({
            "file": view.get_path(value.header.file),
            "line": view.get_line(value.header),
            "variable": value.variable,
            "engine": engine,
            "verdict": value.verdict.get_name(),
            "growth": if is_exponential(value) { "exponential" } else { "linear" },
            "step": if rate.fract() == 0.0 { json!(rate as u64) } else { json!(rate) },
            "max_depth": value.max_depth,
        }))
    };
    outcome.loops.iter().map(render_value).collect()
}

fn is_exponential(value: &LoopCarriedValue) -> bool {
    value.exponential_growth != ExponentialGrowth::Never
}

/// A loop-carried value, with its most severe finding.
pub struct Row<'a> {
    pub listed: &'a ListedValue,
    pub finding: Option<&'a Finding>,
}

/// Returns the rows by descending finding level, then by descending verdict severity.
pub fn list_rows_by_severity(outcome: &CheckResult) -> Vec<Row<'_>> {
    let mut findings: Vec<_> = outcome.findings.iter().collect();
    // The map keeps the last finding for each key, which is the most severe.
    findings.sort_by_key(|finding| (finding.level, Reverse(finding.lint)));
    let entries = findings.into_iter().filter_map(|it| Some((get_key(it.carried.as_ref()?), it)));
    let findings: FxHashMap<_, _> = entries.collect();
    let mut rows: Vec<_> = (outcome.loops.iter())
        .map(|listed| Row { listed, finding: findings.get(&get_key(&listed.carried)).copied() })
        .collect();
    rows.sort_by_key(|row| {
        let (level, value) = (row.finding.map(|finding| finding.level), &row.listed.carried);
        Reverse((level, value.verdict, is_exponential(value), value.max_depth))
    });
    rows
}

/// Identifies `value` independently of the calling context in which it was analyzed.
pub(super) fn get_key(value: &LoopCarriedValue) -> (Location, &str) {
    (value.header, &value.variable)
}

impl Row<'_> {
    /// Returns sanitized text in the order of [`HEADINGS`].
    pub(super) fn format_cells(&self, view: View) -> [String; COLUMN_COUNT] {
        let ListedValue { carried: value, engine, .. } = self.listed;
        let no_maximum = if value.verdict == Verdict::Unbounded { "∞" } else { "unknown" };
        [
            value.verdict.get_name().into(),
            words::format_growth_rate(value, ""),
            value.max_depth.map_or(no_maximum.into(), |depth| depth.to_string()),
            sanitize_text(&value.variable).into(),
            sanitize_text(engine).into(),
            view.format_location(value.header),
            self.finding.map_or("", |finding| finding.lint.name()).into(),
        ]
    }

    fn get_styles(&self) -> [Style; COLUMN_COUNT] {
        let (plain, color) = (Style::new(), AnsiColor::on_default);
        let verdict = match self.listed.carried.verdict {
            Verdict::Unbounded => color(AnsiColor::Red),
            Verdict::PerItem | Verdict::Unknown => color(AnsiColor::Yellow),
            Verdict::PerColumn | Verdict::Bounded => plain,
            Verdict::Truncated => color(AnsiColor::Green),
        };
        let is_error = self.finding.is_some_and(|finding| finding.level == Level::Deny);
        let finding = color(if is_error { AnsiColor::Red } else { AnsiColor::Yellow }).bold();
        [verdict, plain, plain, plain.bold(), plain.dimmed(), plain, finding]
    }
}

/// The result has ANSI styles, which the output stream strips if color is disabled.
pub fn render_table(view: View, outcome: &CheckResult) -> String {
    let mut rows: Vec<_> = list_rows_by_severity(outcome)
        .iter()
        .map(|row| (row.format_cells(view), row.get_styles()))
        .collect();
    if !rows.is_empty() {
        rows.insert(0, (HEADINGS.map(String::from), [Style::new().bold(); COLUMN_COUNT]));
    }
    let widths: [usize; COLUMN_COUNT] = std::array::from_fn(|column| {
        let widths = rows.iter().map(|(cells, _)| cells[column].width());
        widths.filter(|&width| width <= MAX_COLUMN_WIDTH).max().unwrap_or(0)
    });
    let mut output = String::new();
    for (cells, styles) in &rows {
        let mut padding = 0;
        for ((cell, style), width) in cells.iter().zip(styles).zip(widths) {
            if !cell.is_empty() {
                _ = write!(output, "{:padding$}{style}{cell}{style:#}", "");
            }
            padding = width.saturating_sub(cell.width()) + 2;
        }
        output.push('\n');
    }
    output
}
