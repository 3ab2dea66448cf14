//! Renders a scene as a Mermaid flowchart.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::scene::{Edge, EdgeStyle, NodeBox, Scene};
use super::style::{Appearance, LOOP_CARRIED_COLOR, NodeStyle};

const HEADER: &str = "---
config:
  flowchart:
    wrappingWidth: 600
    rankSpacing: 25
---
flowchart TB
";

pub fn render(scene: &Scene) -> String {
    let caption = scene.list_caption_lines().map(escape_line).collect::<Vec<_>>().join("<br>");
    let mut output = format!("{HEADER}  caption[\"{caption}\"]\n");
    output += "  style caption fill:none,stroke:none\n";
    for (group_index, group) in scene.groups.iter().enumerate() {
        let heading = escape_line(&group.format_heading());
        _ = writeln!(output, "  subgraph g{group_index}[\"{heading}\"]");
        for index in group.nodes.clone() {
            let node = &scene.nodes[index];
            let rows = node.rows.iter().map(|row| escape_line(&node.format_row(row)));
            let label = rows.collect::<Vec<_>>().join("<br>");
            let class = node.get_outline_style().get_appearance().css_class;
            _ = writeln!(output, "    n{index}(\"{label}\"):::{class}");
        }
        _ = writeln!(output, "  end\n  style g{group_index} fill:#8881,stroke:none");
    }
    for (index, Edge { from, to, style, label }) in scene.edges.iter().enumerate() {
        let arrow = match style {
            EdgeStyle::SameIteration => "-->",
            EdgeStyle::LoopCarried => "==>",
            EdgeStyle::Released => "-.->",
            EdgeStyle::Truncated => "-.-x",
        };
        let label = label.as_ref().map(|label| format!("|\"{label}\"|")).unwrap_or_default();
        _ = writeln!(output, "  n{from} {arrow}{label} n{to}");
        if *style == EdgeStyle::LoopCarried {
            _ = writeln!(output, "  linkStyle {index} stroke:{LOOP_CARRIED_COLOR}");
        }
    }
    output += "  caption ~~~ n0\n";
    for style in scene.nodes.iter().map(NodeBox::get_outline_style).collect::<BTreeSet<_>>() {
        let outline = match style {
            NodeStyle::Released | NodeStyle::Summary => ",stroke-dasharray:4 3",
            _ if style.is_emphasized() => ",stroke-width:3px",
            _ => "",
        };
        let Appearance { css_class, light, .. } = style.get_appearance();
        let colors = format!("fill:#fff,stroke:{light},color:{light}");
        _ = writeln!(output, "  classDef {css_class} {colors},text-align:left{outline}");
    }
    output
}

/// Mermaid interprets Markdown, HTML, formulas, icons and directives in a label, so all punctuation
/// that could start one is written as an entity.
fn escape_line(line: &str) -> String {
    let escape = |it: char| match it.is_ascii_punctuation() && !"().,|=+/?'".contains(it) {
        true => format!("#{};", u32::from(it)),
        false => it.into(),
    };
    line.chars().map(escape).collect()
}
