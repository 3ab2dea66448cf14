//! Builds a scene from an unrolled loop, and collapses what is too long to read.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};

use super::{Edge, EdgeStyle, Group, NodeBox, Row, Scene};
use crate::facts::{CallSite, ExponentialGrowth, LoopCarriedValue};
use crate::lints::words;
use crate::report::visualization::captions;
use crate::report::visualization::label::{abbreviate_text, format_number};
use crate::report::visualization::style::NodeStyle;
use crate::report::{View, format_count, sanitize_text};
use crate::source::Location;
use crate::verdict::unroll::{self, EdgeKind, Node, NodeEvent, NodeEventKind, NodeKind};

/// Of more iterations, only those at both ends and around the first truncation are shown.
const MAX_ITERATIONS: u64 = 24;
/// Of more nodes in an iteration, only those at both ends and the first emphasized ones are shown.
const MAX_NODES: usize = 10;
const NODES_AT_EACH_END: usize = 3;
const MAX_EMPHASIZED_NODES: usize = 2;
/// The calls that are listed on one node. Emphasized calls have twice this limit.
const MAX_EVENTS: usize = 6;
/// In columns.
const MAX_CODE_WIDTH: usize = 32;

impl Scene {
    pub fn new(view: View, value: &LoopCarriedValue, iteration_count: u64) -> Self {
        let unrolled = &unroll::unroll_loop(value, iteration_count);
        let builder = SceneBuilder { view, value, unrolled };
        let (mut groups, mut boxes) = (Vec::new(), Vec::new());
        let mut box_indices = vec![None; unrolled.nodes.len()];
        for (iterations, nodes) in builder.group_nodes() {
            let first_box = boxes.len();
            let is_shown = builder.is_shown(*iterations.start());
            let chunks = if is_shown { builder.split_iteration(&nodes) } else { vec![&nodes[..]] };
            for chunk in chunks {
                chunk.iter().for_each(|&node| box_indices[node] = Some(boxes.len()));
                boxes.push(match *chunk {
                    [node] if is_shown => builder.build_box(&unrolled.nodes[node]),
                    _ => builder.build_summary_box(chunk),
                });
            }
            groups.push(builder.build_group(iterations, first_box..boxes.len()));
        }
        let (name, location) = (sanitize_text(&value.variable), view.format_location(value.header));
        let rate =
            words::format_growth_rate(value, &format!(" per {}", words::get_iteration_noun(value)));
        Self {
            title: format!("{name} at {location}: {}, depth {rate}", value.verdict.get_name()),
            notes: captions::list_graph_notes(value, unrolled),
            groups,
            edges: build_edges(&unrolled.nodes, &box_indices, &boxes),
            nodes: boxes,
        }
    }
}

/// Merges the edges between each pair of boxes. `box_indices` maps each of `nodes` to its box.
fn build_edges(nodes: &[Node], box_indices: &[Option<usize>], boxes: &[NodeBox]) -> Vec<Edge> {
    let mut merged = BTreeMap::<_, (EdgeStyle, usize, bool)>::new();
    for (node, &to) in nodes.iter().zip(box_indices) {
        for edge in &node.parents {
            let ends = box_indices[edge.node].zip(to).filter(|(from, to)| from != to);
            let Some((from, to)) = ends else { continue };
            let parent = &nodes[edge.node];
            let is_loop_carried = parent.iteration != node.iteration
                && (parent.iteration > 0 || matches!(parent.kind, NodeKind::InitialValue(..)));
            let style = match node.kind {
                _ if boxes[to].is_released => EdgeStyle::Released,
                NodeKind::Truncation { is_assigned_back: false, .. } => EdgeStyle::SameIteration,
                _ if edge.kind == EdgeKind::Released => EdgeStyle::Truncated,
                _ if is_loop_carried => EdgeStyle::LoopCarried,
                _ => EdgeStyle::SameIteration,
            };
            let (max_style, use_count, is_captured) =
                merged.entry((from, to)).or_insert((style, 0, false));
            *max_style = style.max(*max_style);
            *use_count += usize::from(boxes[to].rows[0].style != NodeStyle::Summary);
            *is_captured |= edge.kind == EdgeKind::Captured;
        }
    }
    let build_edge = |((from, to), (style, use_count, is_captured))| {
        let label = match (use_count, is_captured) {
            (_, true) => Some("captured by closure".into()),
            (2.., _) => Some(format!("used {use_count} times")),
            _ => None,
        };
        Edge { from, to, style, label }
    };
    merged.into_iter().map(build_edge).collect()
}

struct SceneBuilder<'a> {
    view: View<'a>,
    value: &'a LoopCarriedValue,
    unrolled: &'a unroll::UnrolledLoop,
}

impl SceneBuilder<'_> {
    fn is_shown(&self, iteration: u64) -> bool {
        let (first, last) = self.unrolled.iterations.clone().into_inner();
        let focus = self.unrolled.focus.map_or(first, |(iteration, _)| iteration);
        let is_near = [first, last, focus].iter().any(|other| other.abs_diff(iteration) < 2);
        let is_in_range = (first..=last).contains(&iteration);
        iteration == 0 || (is_in_range && (last - first < MAX_ITERATIONS || is_near))
    }

    /// Returns the nodes of each shown iteration, and of each range of omitted iterations.
    fn group_nodes(&self) -> Vec<(RangeInclusive<u64>, Vec<usize>)> {
        let nodes = &self.unrolled.nodes;
        let mut by_iteration = vec![Vec::new(); self.unrolled.states.len()];
        for (index, node) in nodes.iter().enumerate() {
            by_iteration[node.iteration as usize].push(index);
        }
        if *self.unrolled.iterations.start() > 1 {
            // An initial value that only omitted iterations use is omitted too.
            let shown = nodes.iter().filter(|node| self.is_shown(node.iteration));
            let used: BTreeSet<_> =
                shown.flat_map(|node| &node.parents).map(|edge| edge.node).collect();
            by_iteration[0].retain(|node| used.contains(node));
        }
        let iterations: Vec<_> = (0..by_iteration.len() as u64).collect();
        let merge_chunk = |chunk: &[u64]| {
            let (first, last) = (chunk[0], chunk[chunk.len() - 1]);
            (first..=last, by_iteration[first as usize..=last as usize].concat())
        };
        let chunks = iterations.chunk_by(|&a, &b| !self.is_shown(a) && !self.is_shown(b));
        chunks.map(merge_chunk).filter(|(_, nodes)| !nodes.is_empty()).collect()
    }

    /// Splits `nodes` into one chunk per box: a shown node, or consecutive omitted nodes.
    fn split_iteration<'n>(&self, nodes: &'n [usize]) -> Vec<&'n [usize]> {
        if nodes.len() <= MAX_NODES {
            return nodes.chunks(1).collect();
        }
        let is_emphasized = |&&node: &&usize| {
            self.build_rows(&self.unrolled.nodes[node]).any(|row| row.style.is_emphasized())
        };
        let shown: Vec<_> = (nodes.iter().take(NODES_AT_EACH_END))
            .chain(nodes.iter().rev().take(NODES_AT_EACH_END))
            .chain(nodes.iter().filter(is_emphasized).take(MAX_EMPHASIZED_NODES))
            .collect();
        nodes.chunk_by(|a, b| !shown.contains(&a) && !shown.contains(&b)).collect()
    }

    fn build_group(&self, iterations: RangeInclusive<u64>, nodes: Range<usize>) -> Group {
        let (first, last) = iterations.into_inner();
        let title = match first {
            0 => "before the loop".into(),
            _ if first == last => format!("{} {first}", words::get_iteration_noun(self.value)),
            _ => format!("{} {first}–{last}", words::get_plural_iteration_noun(self.value)),
        };
        let state = self.unrolled.states[last as usize];
        let [peak, depth] = [state.peak_depth, state.depth].map(|it| format_number(it as f64));
        let mut metrics = vec![match state.peak_depth > state.depth {
            true => format!("depth {peak} → {depth}"),
            false => format!("depth {depth}"),
        }];
        if self.value.exponential_growth != ExponentialGrowth::Never && state.tree_size > 1.0 {
            // The depth may be that of a branch which is not shown.
            metrics.retain(|_| !self.unrolled.has_branches);
            metrics.push(format!("{} nodes", format_number(state.tree_size)));
        }
        Group { title, metrics, nodes }
    }

    fn build_summary_box(&self, chunk: &[usize]) -> NodeBox {
        let mut nodes = chunk.iter().map(|&node| &self.unrolled.nodes[node]);
        let is_truncation = |node: &&Node| {
            matches!(node.kind, NodeKind::Truncation { is_assigned_back: true, .. })
                || node.events.iter().any(|event| event.kind == NodeEventKind::MaterializedMark)
        };
        let mut row =
            Row::new(NodeStyle::Summary, format_count(chunk.len(), "operation") + " omitted");
        if let count @ 1.. = nodes.clone().filter(is_truncation).count() {
            row.annotation = Some(format!("including {}", format_count(count, "truncation")));
        }
        NodeBox { rows: vec![row], is_released: nodes.all(|node| node.is_released) }
    }

    fn build_box(&self, node: &Node) -> NodeBox {
        let (mut rows, mut omitted_count) = (Vec::new(), 0);
        for row in self.build_rows(node) {
            let limit = if row.style.is_emphasized() { 2 * MAX_EVENTS } else { MAX_EVENTS };
            if rows.len() <= limit { rows.push(row) } else { omitted_count += 1 }
        }
        if omitted_count > 0 {
            rows.push(Row::new(
                NodeStyle::Summary,
                format_count(omitted_count, "call") + " omitted",
            ));
        }
        NodeBox { rows, is_released: node.is_released }
    }

    fn build_rows(&self, node: &Node) -> impl Iterator<Item = Row> {
        let first_row = match &node.kind {
            NodeKind::InitialValue(name, declaration) => Row {
                location: declaration.map(|it| self.format_location(it)).unwrap_or_default(),
                ..Row::new(NodeStyle::Source, abbreviate_text(name, MAX_CODE_WIDTH))
            },
            NodeKind::Source => Row::new(NodeStyle::Source, "new value without lineage".into()),
            NodeKind::Child => Row::new(NodeStyle::Operation, "extracted child node".into()),
            NodeKind::Operation { call_site, levels, is_assumed } => {
                let annotation = match levels {
                    2.. => Some(format!("repeated {} times", format_number(*levels as f64))),
                    _ => is_assumed.then(|| "source not available, assumed +1".into()),
                };
                self.build_call_row(NodeStyle::Operation, call_site, annotation)
            }
            NodeKind::Truncation { call_site, is_assigned_back } => {
                let (style, annotation) = match is_assigned_back {
                    true => (NodeStyle::Truncation, "truncates"),
                    false => (NodeStyle::IneffectiveTruncation, "result not assigned back"),
                };
                self.build_call_row(style, call_site, Some(annotation.into()))
            }
        };
        // A call that is repeated on one node is shown once.
        let mut locations = BTreeSet::new();
        let is_first =
            move |event: &&NodeEvent| locations.insert(event.call_site.get_innermost_location());
        let events = node.events.iter().filter(is_first);
        std::iter::once(first_row).chain(events.filter_map(|it| self.build_event_row(node, it)))
    }

    fn build_event_row(&self, node: &Node, event: &NodeEvent) -> Option<Row> {
        use NodeEventKind::*;
        let (style, effect) = match event.kind {
            Persist | Unpersist => (NodeStyle::Cache, None),
            NonTruncatingCall => (NodeStyle::Cache, Some("does not truncate")),
            Action => (NodeStyle::Action, None),
            PossibleAction if self.value.truncations.is_empty() => return None,
            PossibleAction => (NodeStyle::Action, Some("may run an action")),
            MaterializedMark => (NodeStyle::Truncation, Some("truncates")),
            PendingMark => (NodeStyle::PendingMark, Some("no action has executed it")),
            IgnoredMark => (NodeStyle::IneffectiveTruncation, Some("ignored, an action ran first")),
        };
        let time = (event.iteration > node.iteration)
            .then(|| format!("in {} {}", words::get_iteration_noun(self.value), event.iteration));
        let parts = effect.map(String::from).into_iter().chain(time);
        let annotation = parts.reduce(|effect, time| format!("{effect}, {time}"));
        Some(self.build_call_row(style, &event.call_site, annotation))
    }

    /// Shows a call without its receiver: `zip(labels)` for `rows.zip(labels)`.
    fn build_call_row(&self, style: NodeStyle, call: &CallSite, annotation: Option<String>) -> Row {
        let location = call.locate_from_name(self.view.workspace);
        let text = self.view.workspace.get_text(location);
        // A call in a macro expansion has only the location of the whole macro call.
        let includes_receiver = location == call.get_innermost_location()
            && !text.starts_with(call.name.as_str())
            && text.contains(&format!(".{}(", call.name));
        let code = if includes_receiver { &call.name } else { text };
        let code = abbreviate_text(code, MAX_CODE_WIDTH);
        Row { style, code, annotation, location: self.format_location(location) }
    }

    fn format_location(&self, location: Location) -> String {
        let path = &self.view.workspace.get_file(location.file).path;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let (name, code) =
            (abbreviate_text(&name, MAX_CODE_WIDTH), self.view.locate_code(location));
        format!("{name}{}:{}", code.format_cell(), code.get_start().line)
    }
}
