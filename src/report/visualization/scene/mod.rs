//! The format-independent content of a graph: labelled nodes in groups, and their edges.

mod builder;

use std::ops::Range;

use super::style::{Appearance, NodeStyle};

/// All text is sanitized. Each format applies its own escaping.
pub struct Scene {
    pub(super) title: String,
    pub(super) notes: Vec<String>,
    /// In execution order, as are `nodes`.
    pub(super) groups: Vec<Group>,
    pub(super) nodes: Vec<NodeBox>,
    /// Sorted. `from` is less than `to`, and each pair occurs at most once.
    pub(super) edges: Vec<Edge>,
}

/// One iteration, a range of omitted iterations, or the values before the loop.
pub(super) struct Group {
    pub title: String,
    /// The depth and node count of the value at the end of the group.
    pub metrics: Vec<String>,
    pub nodes: Range<usize>,
}

pub(super) struct NodeBox {
    /// The operation that creates the node, then the calls on its result in execution order.
    pub rows: Vec<Row>,
    pub is_released: bool,
}

pub(super) struct Row {
    pub style: NodeStyle,
    pub code: String,
    pub annotation: Option<String>,
    /// `file:line`, or empty.
    pub location: String,
}

pub(super) struct Edge {
    pub from: usize,
    pub to: usize,
    pub style: EdgeStyle,
    /// The use count if it exceeds 1, or that a closure captures the value.
    pub label: Option<String>,
}

/// Where edges overlap, the greatest style is drawn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum EdgeStyle {
    /// Between nodes that a truncation has released.
    Released,
    /// The dependency that a truncation removes.
    Truncated,
    SameIteration,
    LoopCarried,
}

impl Scene {
    /// Returns the appearance and legend text of each style in use.
    pub(super) fn list_legend_entries(&self) -> impl Iterator<Item = (Appearance, &str)> {
        let is_used = |&style: &NodeStyle| {
            let has_style = |node: &NodeBox| node.rows.iter().any(|row| row.style == style);
            self.nodes.iter().any(|node| node.get_outline_style() == style || has_style(node))
        };
        let styles = NodeStyle::ALL.into_iter().filter(is_used);
        styles.filter_map(|style| Some((style.get_appearance(), style.get_legend_text()?)))
    }

    pub(super) fn list_caption_lines(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.title).chain(&self.notes).map(String::as_str)
    }
}

impl Group {
    pub fn format_heading(&self) -> String {
        format!("{}: {}", self.title, self.metrics.join(", "))
    }
}

impl NodeBox {
    pub fn get_outline_style(&self) -> NodeStyle {
        let emphasized = self.rows.iter().map(|row| row.style).filter(|it| it.is_emphasized());
        let style = emphasized.max().unwrap_or(self.rows[0].style);
        if self.is_released { NodeStyle::Released } else { style }
    }

    /// In a released node, every row is dimmed, but only a plain row loses its symbol.
    pub fn get_row_appearance(&self, row: &Row) -> Appearance {
        let (own, released) = (row.style.get_appearance(), NodeStyle::Released.get_appearance());
        match row.style {
            _ if !self.is_released => own,
            NodeStyle::Source | NodeStyle::Operation => released,
            _ => Appearance { symbol: own.symbol, ..released },
        }
    }

    /// Formats `row` with its symbol and location, for a format without columns.
    pub fn format_row(&self, row: &Row) -> String {
        let symbol = self.get_row_appearance(row).symbol;
        let separator = if row.location.is_empty() { "" } else { " · " };
        format!("{symbol} {}{separator}{}", row.format_text(), row.location)
    }
}

impl Row {
    fn new(style: NodeStyle, code: String) -> Self {
        Self { style, code, annotation: None, location: String::new() }
    }

    pub fn format_text(&self) -> String {
        match &self.annotation {
            Some(annotation) => format!("{}: {annotation}", self.code),
            None => self.code.clone(),
        }
    }
}
