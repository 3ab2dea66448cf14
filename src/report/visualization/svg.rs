//! Renders a scene as SVG with CSS classes. layout-rs's own SVG has fixed colors and no groups.

use std::fmt::Write;

use layout::core::geometry::Point;
use unicode_width::UnicodeWidthStr;

use super::html::escape_html;
use super::placement::{NODE_SPACING, Placement, compute_placement, find_bounds};
use super::scene::{Edge, EdgeStyle, NodeBox, Scene};
use super::style::{Appearance, LOOP_CARRIED_LEGEND, NodeStyle};

// The metrics of the 12-pixel monospace font.
const COLUMN_WIDTH: f64 = 7.3;
const ROW_HEIGHT: f64 = 17.0;

const NODE_PADDING: f64 = 5.0;
const EDGE_LABEL_OFFSET: f64 = 9.0;
const MARGIN: f64 = 12.0;

pub(super) fn build_stylesheet() -> String {
    let (mut light_rules, mut dark_rules) = (String::new(), String::new());
    for Appearance { css_class, light, dark, .. } in NodeStyle::ALL.map(NodeStyle::get_appearance) {
        _ = write!(light_rules, ".lineage .{css_class}{{color:{light}}}");
        _ = write!(dark_rules, ".lineage .{css_class}{{color:{dark}}}");
    }
    let rules = include_str!("graph.css");
    format!("{light_rules}\n@media (prefers-color-scheme:dark){{{dark_rules}}}\n{rules}")
}

/// Returns a standalone SVG document.
pub fn render(scene: &Scene) -> String {
    render_graph(scene, Some(&scene.title), &format!("<style>\n{}</style>\n", build_stylesheet()))
}

/// Returns an element without a title, for a page that includes [`build_stylesheet`].
pub(super) fn render_inline(scene: &Scene) -> String {
    render_graph(scene, None, "")
}

fn render_graph(scene: &Scene, title: Option<&String>, style_element: &str) -> String {
    // All nodes have one width. A row after the first is indented by 2 more columns.
    let rows = scene.nodes.iter().flat_map(|node| node.rows.iter().enumerate());
    let column_counts = rows.map(|(index, row)| {
        row.format_text().width() + row.location.width() + if index == 0 { 6 } else { 8 }
    });
    let node_width = column_counts.max().unwrap_or(0) as f64 * COLUMN_WIDTH;
    let Placement { boxes, routes } = compute_placement(scene, |node| {
        Point::new(node_width, node.rows.len() as f64 * ROW_HEIGHT + 2.0 * NODE_PADDING)
    });
    let corners = boxes.iter().flat_map(|(min, max)| [min, max]);
    let label_ends = scene.edges.iter().zip(&routes).filter_map(|(edge, route)| {
        Some(route.last()?.x + edge.label.as_ref()?.len() as f64 * COLUMN_WIDTH + EDGE_LABEL_OFFSET)
    });
    let points = corners.clone().chain(routes.iter().flatten());
    let (left, right) = find_bounds(points.map(|point| point.x).chain(label_ends));
    let (top, bottom) = find_bounds(corners.map(|corner| corner.y));
    let labels = scene.groups.iter().flat_map(|group| group.metrics.iter().chain([&group.title]));
    let label_columns = labels.map(|label| label.width()).max().unwrap_or(0);
    let gutter_width = label_columns as f64 * COLUMN_WIDTH + NODE_SPACING;
    let (legend, legend_width) = render_legend(scene);
    let content_width = (gutter_width + right - left + MARGIN).max(legend_width);

    let (mut body, mut y) = (String::new(), MARGIN);
    let notes = scene.notes.iter().map(|note| ("summary", note));
    for (class, caption) in title.map(|title| ("title", title)).into_iter().chain(notes) {
        for line in textwrap::wrap(caption, (content_width / COLUMN_WIDTH) as usize) {
            y += ROW_HEIGHT;
            body += &render_text(class, MARGIN, y - 5.0, &line);
        }
    }
    // The rest of `body` is in the coordinates of the placement.
    let offset = Point::new(MARGIN + gutter_width - left, y + NODE_SPACING * 0.75 - top);
    _ = writeln!(body, r#"<g transform="translate({:.0} {:.0})">"#, offset.x, offset.y);
    for group in &scene.groups {
        let boxes = boxes[group.nodes.clone()].iter();
        let (top, bottom) = find_bounds(boxes.flat_map(|(min, max)| [min.y, max.y]));
        let (x, y) = (left - gutter_width, top - NODE_SPACING * 0.4);
        let size = format_size(content_width, bottom - top + NODE_SPACING * 0.8);
        _ = writeln!(body, r#"<rect class="iteration" x="{x:.0}" y="{y:.0}" {size} rx="6"/>"#);
        body += &render_text("title", x + 8.0, y + 16.0, &group.title);
        for (metric, line) in group.metrics.iter().zip(1..) {
            body += &render_text("summary", x + 8.0, y + 16.0 + 13.0 * f64::from(line), metric);
        }
    }
    body.extend(scene.edges.iter().zip(&routes).map(|(edge, route)| render_edge(edge, route)));
    body.extend(scene.nodes.iter().zip(boxes).map(|(node, corners)| render_node(node, corners)));

    let width = content_width + 2.0 * MARGIN;
    let height = offset.y + bottom + NODE_SPACING + ROW_HEIGHT + MARGIN;
    let (size, legend_y) = (format_size(width, height), height - MARGIN - 4.0);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"lineage\" role=\"img\" \
         aria-label=\"{}\" {size} viewBox=\"0 0 {width:.0} {height:.0}\">\n{style_element}\
         <rect class=\"background\" {size} rx=\"8\"/>\n{body}</g>\n\
         <g transform=\"translate({MARGIN} {legend_y:.0})\">{legend}</g>\n</svg>\n",
        escape_html(&scene.title),
    )
}

fn format_size(width: f64, height: f64) -> String {
    format!(r#"width="{width:.0}" height="{height:.0}""#)
}

fn render_text(class: &str, x: f64, y: f64, text: &str) -> String {
    format!("<text class=\"{class}\" x=\"{x:.0}\" y=\"{y:.0}\">{}</text>\n", escape_html(text))
}

/// Returns the elements of the legend, and their total width.
fn render_legend(scene: &Scene) -> (String, f64) {
    let entries = scene.list_legend_entries().map(|(it, text)| (it.css_class, it.symbol, text));
    let (mut output, mut x) = (String::new(), 0.0);
    for (class, symbol, text) in entries.chain([("carried", '↓', LOOP_CARRIED_LEGEND)]) {
        output += &render_text(class, x, 0.0, &format!("{symbol} {text}"));
        x += (text.len() + 4) as f64 * COLUMN_WIDTH;
    }
    (output, x)
}

fn render_node(node: &NodeBox, (min, max): (Point, Point)) -> String {
    let class = node.get_outline_style().get_appearance().css_class;
    let (Point { x, y }, size) = (min, format_size(max.x - min.x, max.y - min.y));
    let mut output = format!(
        r#"<g class="node {class}" transform="translate({x:.0} {y:.0})"><rect {size} rx="5"/>"#
    );
    for (row, line) in node.rows.iter().zip(1..) {
        let Appearance { css_class, symbol, .. } = node.get_row_appearance(row);
        let x = if line == 1 { 8 } else { 22 };
        let y = NODE_PADDING + ROW_HEIGHT * f64::from(line) - 4.5;
        _ = write!(output, r#"<text class="{css_class}" x="{x}" y="{y}">{symbol}"#);
        _ = write!(output, r#"<tspan x="{}">{}</tspan>"#, x + 15, escape_html(&row.code));
        if let Some(annotation) = &row.annotation {
            _ = write!(output, r#"<tspan class="annotation">: {annotation}</tspan>"#);
        }
        let (x, location) = (max.x - min.x - 8.0, escape_html(&row.location));
        _ = write!(output, r#"<tspan class="location" x="{x:.0}">{location}</tspan></text>"#);
    }
    output + "</g>\n"
}

fn render_edge(edge: &Edge, route: &[Point]) -> String {
    const ARROWHEAD: &str = "l-4.5-8h9z";
    const BAR: &str = "m-6-8h12v2h-12z";
    let (class, head) = match edge.style {
        EdgeStyle::SameIteration => ("summary", ARROWHEAD),
        EdgeStyle::LoopCarried => ("carried", ARROWHEAD),
        EdgeStyle::Released => ("released", ARROWHEAD),
        EdgeStyle::Truncated => ("truncation", BAR),
    };
    let mut path = format!("M{:.0} {:.0}", route[0].x, route[0].y);
    for [Point { x, y }, Point { x: next_x, .. }] in route[1..route.len() - 1].as_chunks().0 {
        if (x - next_x).abs() >= 1.0 {
            // The curve ends above the next rank, so that the arrowhead is on a straight segment.
            let (middle, end) = (y + 7.0, y + 14.0);
            _ = write!(path, "V{y:.0}C{x:.0} {middle:.0} {next_x:.0} {middle:.0} ");
            _ = write!(path, "{next_x:.0} {end:.0}");
        }
    }
    let Point { x, y } = route[route.len() - 1];
    let label = edge
        .label
        .as_ref()
        .map(|label| render_text("edge-label", x + EDGE_LABEL_OFFSET, y - 5.0, label));
    format!(
        "<g class=\"edge {class}\"><path d=\"{path}V{:.0}\"/>\
         <path class=\"head\" d=\"M{x:.0} {y:.0}{head}\"/>{}</g>\n",
        y - 6.0,
        label.unwrap_or_default(),
    )
}
