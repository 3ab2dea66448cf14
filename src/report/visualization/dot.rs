//! Renders a scene in Graphviz's DOT language.

use std::fmt::Write;

use super::html::escape_html;
use super::scene::{Edge, EdgeStyle, NodeBox, Row, Scene};
use super::style::{LOOP_CARRIED_COLOR, NodeStyle};

const GRAPH_ATTRIBUTES: &str = r#"
  labelloc=t; labeljust=l; ranksep=0.25; fontname=Helvetica; fontsize=12;
  node [shape=box, style="rounded,filled", fillcolor=white, margin="0.2,0.08"];
  node [fontname=Courier, fontsize=11];
  edge [fontname=Helvetica, fontsize=10, arrowsize=0.7];
"#;

pub fn render(scene: &Scene) -> String {
    let caption: String = scene.list_caption_lines().map(escape_line).collect();
    let mut output = format!("digraph lineage {{\n  label=<{caption}>;{GRAPH_ATTRIBUTES}");
    for (group_index, group) in scene.groups.iter().enumerate() {
        let heading = escape_line(&group.format_heading());
        _ = writeln!(output, "  subgraph cluster_{group_index} {{\n    label=<{heading}>;");
        output += "    style=\"rounded,filled\"; color=\"#f0f3f6\";\n";
        for index in group.nodes.clone() {
            _ = writeln!(output, "    n{index} [{}];", format_attributes(&scene.nodes[index]));
        }
        output += "  }\n";
    }
    for Edge { from, to, style, label } in &scene.edges {
        let get_color = |style: NodeStyle| style.get_appearance().light;
        let (color, stroke) = match style {
            EdgeStyle::SameIteration => (get_color(NodeStyle::Summary), "penwidth=1"),
            EdgeStyle::LoopCarried => (LOOP_CARRIED_COLOR, "penwidth=2.5"),
            EdgeStyle::Released => (get_color(NodeStyle::Released), "style=dashed"),
            EdgeStyle::Truncated => {
                (get_color(NodeStyle::Truncation), "style=dotted, arrowhead=tee")
            }
        };
        let label = label.as_ref().map(|it| format!(", label=\" {it}\"")).unwrap_or_default();
        _ = writeln!(output, "  n{from} -> n{to} [color=\"{color}\", {stroke}{label}];");
    }
    output + "}\n"
}

fn format_attributes(node: &NodeBox) -> String {
    let render_row = |row: &Row| {
        let color = node.get_row_appearance(row).light;
        format!("<font color=\"{color}\">{}</font>", escape_line(&node.format_row(row)))
    };
    let label: String = node.rows.iter().map(render_row).collect();
    let style = node.get_outline_style();
    let outline = match style {
        NodeStyle::Released | NodeStyle::Summary => ", style=\"rounded,dashed\"",
        _ if style.is_emphasized() => ", penwidth=2",
        _ => "",
    };
    format!("label=<{label}>, color=\"{}\"{outline}", style.get_appearance().light)
}

/// Returns one line of an HTML-like label, in which Graphviz still expands escapes such as `\N`.
fn escape_line(line: &str) -> String {
    escape_html(line).replace('\\', "\\\\") + "<br align=\"left\"/>"
}
