//! Computes the coordinates of nodes and edges. layout-rs assigns the nodes to ranks, orders each
//! rank to reduce edge crossings, and reserves space for the edges that span several ranks.

use layout::core::base::Orientation::TopToBottom;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::{Point, Position};
use layout::core::style::{LineStyleKind, StyleAttr};
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;

use super::scene::{Edge, NodeBox, Scene};

pub const NODE_SPACING: f64 = 22.0;
/// The minimum distance between the end of an edge and the corner of its node.
const PORT_INSET: f64 = 24.0;

pub struct Placement {
    /// The top left and bottom right corners of each node.
    pub boxes: Vec<(Point, Point)>,
    /// For each edge, the start and end of each vertical segment.
    pub routes: Vec<Vec<Point>>,
}

pub fn compute_placement(scene: &Scene, get_size: impl Fn(&NodeBox) -> Point) -> Placement {
    let mut graph = VisualGraph::new(TopToBottom);
    // Validation searches the whole graph for a cycle after each added edge.
    graph.dag.set_validate(false);
    let add_node = |node: &NodeBox| {
        let (shape, size) = (ShapeKind::new_box(""), get_size(node));
        let mut element = Element::create(shape, StyleAttr::simple(), TopToBottom, size);
        element.pos = Position::new(Point::zero(), size, Point::zero(), Point::splat(NODE_SPACING));
        graph.add_node(element)
    };
    let handles: Vec<_> = scene.nodes.iter().map(add_node).collect();
    for edge in &scene.edges {
        graph.add_edge(Arrow::default(), handles[edge.from], handles[edge.to]);
    }
    for (from, to) in list_ordering_edges(scene) {
        let invisible = Arrow { line_style: LineStyleKind::None, ..Arrow::default() };
        graph.add_edge(invisible, handles[from], handles[to]);
    }
    // The last phase centers each node on its neighbors, which shifts every iteration sideways.
    let (mut waypoints, skips_last_phase) = (WaypointRecorder(Vec::new()), true);
    graph.do_it(false, false, skips_last_phase, &mut waypoints);

    let boxes: Vec<_> = handles.iter().map(|&handle| graph.pos(handle).bbox(false)).collect();
    let get_rank_bounds = |rank| {
        let boxes = graph.dag.row(rank).iter().map(|&node| graph.pos(node).bbox(false));
        find_bounds(boxes.flat_map(|(min, max)| [min.y, max.y]))
    };
    let rank_bounds: Vec<_> = (0..graph.dag.num_levels()).map(get_rank_bounds).collect();
    let build_route = |(edge, waypoints): (&Edge, Vec<f64>)| {
        let (from, to) = (boxes[edge.from], boxes[edge.to]);
        let center = (from.0.x + from.1.x + to.0.x + to.1.x) / 4.0;
        let find_port = |(min, max): (Point, Point), waypoint: Option<&f64>| {
            waypoint.unwrap_or(&center).min(max.x - PORT_INSET).max(min.x + PORT_INSET)
        };
        let (exit, entry) = (find_port(from, waypoints.first()), find_port(to, waypoints.last()));
        let [first, last] = [edge.from, edge.to].map(|node| graph.dag.level(handles[node]));
        let segments = std::iter::once((exit, (from.1.y, rank_bounds[first].1)))
            .chain(waypoints.into_iter().zip(rank_bounds[first + 1..last].iter().copied()))
            .chain([(entry, (rank_bounds[last].0, to.0.y))]);
        segments.flat_map(|(x, (top, bottom))| [top, bottom].map(|y| Point::new(x, y))).collect()
    };
    let routes = scene.edges.iter().zip(waypoints.0).map(build_route).collect();
    Placement { boxes, routes }
}

/// Returns the minimum and maximum of `values`.
pub fn find_bounds(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::MAX, f64::MIN), |(min, max), value| (min.min(value), max.max(value)))
}

/// layout-rs has no clusters, so edges from the sinks of each group to the sources of the next keep
/// the groups apart.
fn list_ordering_edges(scene: &Scene) -> Vec<(usize, usize)> {
    let has_edge = |from, to| scene.edges.iter().any(|edge| (edge.from, edge.to) == (from, to));
    let mut edges = Vec::new();
    for [above, below] in scene.groups.array_windows() {
        let (above, below) = (|| above.nodes.clone(), || below.nodes.clone());
        for sink in above().filter(|&node| !above().any(|other| has_edge(node, other))) {
            let sources = below().filter(|&node| !below().any(|other| has_edge(other, node)));
            edges.extend(sources.filter(|&it| !has_edge(sink, it)).map(|source| (sink, source)));
        }
    }
    edges
}

/// Records, for each edge in insertion order, its x coordinate in each rank that it crosses.
struct WaypointRecorder(Vec<Vec<f64>>);

type Properties = Option<String>;

impl RenderBackend for WaypointRecorder {
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        _: (bool, bool),
        _: &StyleAttr,
        _: Properties,
        _: &str,
    ) {
        self.0.push(path[1..path.len() - 1].iter().map(|(_, point)| point.x).collect());
    }

    fn draw_rect(&mut self, _: Point, _: Point, _: &StyleAttr, _: Properties, _: Option<usize>) {}

    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Properties) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Properties) {}

    fn draw_text(&mut self, _: Point, _: &str, _: &StyleAttr) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
