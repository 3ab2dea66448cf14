//! Plots depth against iterations, with the depth ranges in which the engine was measured to fail.

use std::fmt::Write;

use super::captions::{get_failure_name, list_approximations, list_plot_notes};
use super::html::render_message;
use super::label::format_number;
use crate::engines::Outcome;
use crate::facts::LoopCarriedValue;
use crate::lints::{FailureRange, words};
use crate::trace::TripCountBound;
use crate::verdict::unroll::{self, DepthSeries};

const WIDTH: f64 = 520.0;
const HEIGHT: f64 = 270.0;
// The bounds of the area inside the axes.
const LEFT: f64 = 64.0;
const RIGHT: f64 = 496.0;
const TOP: f64 = 22.0;
const BOTTOM: f64 = 230.0;
/// A failure range above this multiple of the peak depth would flatten the line, so it appears only
/// in the caption.
const MAX_RANGE_TO_PEAK_RATIO: f64 = 12.0;
/// The length of the x axis if there is neither a trip count nor a failure range.
const DEFAULT_AXIS_LENGTH: f64 = 100.0;

/// Returns a `figure` element.
pub fn render(value: &LoopCarriedValue, ranges: &[FailureRange]) -> String {
    let series = unroll::compute_depth_series(value);
    let vertices = compute_vertices(value, &series, ranges);
    let x_max = vertices[vertices.len() - 1].0.max(1.0);
    let peak = vertices.iter().fold(1.0, |peak, (_, depth)| depth.max(peak));
    let is_shown = |range: &&FailureRange| range.depths.0 as f64 <= peak * MAX_RANGE_TO_PEAK_RATIO;
    let shown = ranges.iter().filter(is_shown);
    let y_max = shown.clone().map(|it| it.depths.0 as f64 * 1.2).fold(peak * 1.08, f64::max);
    let to_x = |iteration: f64| LEFT + (RIGHT - LEFT) * iteration / x_max;
    let to_y = |depth: f64| BOTTOM - (BOTTOM - TOP) * depth.min(y_max) / y_max;

    let mut body = String::new();
    for (depth, label) in list_ticks(y_max) {
        let (x, y) = (LEFT - 6.0, to_y(depth));
        _ = write!(body, r#"<path class="grid" d="M{LEFT} {y:.1}H{RIGHT}"/>"#);
        _ = write!(body, r#"<text class="y" x="{x}" y="{y:.1}">{label}</text>"#);
    }
    for (iteration, label) in list_ticks(x_max) {
        let (x, y) = (to_x(iteration), BOTTOM + 16.0);
        _ = write!(body, r#"<text class="x" x="{x:.1}" y="{y}">{label}</text>"#);
    }
    let mut label_y = f64::MAX;
    for range in shown {
        let (bottom, top) = (to_y(range.depths.0 as f64), to_y(range.depths.1 as f64));
        let (width, height) = (RIGHT - LEFT, bottom - top);
        let class = if range.outcome == Outcome::Slow { "slowdown" } else { "failure" };
        // The label is at the end that is farther from where the line crosses the range.
        let crosses_early = peak > 2.0 * range.depths.0 as f64;
        let (anchor, x) = if crosses_early { ("end", RIGHT - 6.0) } else { ("start", LEFT + 6.0) };
        label_y = (bottom - 5.0).min(label_y - 13.0);
        _ = write!(
            body,
            "<g class=\"{class}\">\
             <rect x=\"{LEFT}\" y=\"{top:.1}\" width=\"{width}\" height=\"{height:.1}\"/>\
             <path d=\"M{LEFT} {bottom:.1}H{RIGHT}\"/>\
             <text text-anchor=\"{anchor}\" x=\"{x}\" y=\"{label_y:.1}\">{}</text></g>",
            get_failure_name(range.outcome)
        );
    }
    let points = vertices.iter().map(|&(x, y)| format!("{:.1},{:.1}", to_x(x), to_y(y)));
    let points = points.collect::<Vec<_>>().join(" ");
    let notes =
        [list_plot_notes(value, ranges, peak), list_approximations(value, series.approximations)];
    let caption = render_message(&notes.concat().join(" "));
    let (unit, x, y) =
        (words::get_plural_iteration_noun(value), (LEFT + RIGHT) / 2.0, HEIGHT - 6.0);
    let [peak, x_max] = [peak, x_max].map(format_number);
    format!(
        "<figure><svg class=\"plot\" role=\"img\" viewBox=\"0 0 {WIDTH} {HEIGHT}\" \
         aria-label=\"Lineage depth reaches {peak} within {x_max} {unit}\">\
         {body}<polyline points=\"{points}\"/><text x=\"8\" y=\"12\">lineage depth</text>\
         <text class=\"x\" x=\"{x}\" y=\"{y}\">{unit}</text></svg>\
         <figcaption>{caption}</figcaption></figure>"
    )
}

/// Returns the line as `(iteration, depth)` pairs: the simulated depths, then their extrapolation.
fn compute_vertices(
    value: &LoopCarriedValue,
    series: &DepthSeries,
    ranges: &[FailureRange],
) -> Vec<(f64, f64)> {
    let mut vertices: Vec<(f64, f64)> = Vec::new();
    let mut add_vertex = |next: (f64, f64)| {
        // Collinear vertices are merged.
        if let [.., a, b] = vertices[..]
            && (b.1 - a.1) * (next.0 - b.0) == (next.1 - b.1) * (b.0 - a.0)
        {
            vertices.pop();
        }
        vertices.push(next);
    };
    for (iteration, state) in series.states.iter().enumerate() {
        add_vertex((iteration as f64, state.peak_depth as f64));
        if state.depth < state.peak_depth {
            add_vertex((iteration as f64, state.depth as f64));
        }
    }
    let scale = series.approximations.scale;
    if let Some(slope) = series.slope {
        let last_index = series.states.len() - 1;
        let (last, depth) = (last_index as f64, series.states[last_index].depth as f64);
        let end = match (value.trip_count.bound, ranges.iter().map(|it| it.depths.1).max()) {
            (TripCountBound::Known(trip_count), _) => (trip_count / scale) as f64,
            (_, Some(limit)) => last + ((limit as f64 * 1.15 - depth) / slope).ceil(),
            (_, None) => DEFAULT_AXIS_LENGTH,
        };
        if end > last {
            add_vertex((end, depth + slope * (end - last)));
        }
    }
    let scale = scale as f64;
    vertices.into_iter().map(|(x, depth)| (x * scale, (depth - 1.0) * scale + 1.0)).collect()
}

/// Returns up to six round numbers from 0 to `max`, with their labels.
fn list_ticks(max: f64) -> impl Iterator<Item = (f64, String)> {
    let unit = 10_f64.powf((max / 5.0).log10().floor()).max(1.0);
    let factor = [1.0, 2.0, 5.0].into_iter().find(|factor| max / (factor * unit) < 6.0);
    let step = factor.unwrap_or(10.0) * unit;
    let ticks = (0..6).map(move |index| f64::from(index) * step).filter(move |&tick| tick <= max);
    ticks.map(|tick| (tick, if tick < 1e6 { format_number(tick) } else { format!("{tick:e}") }))
}
