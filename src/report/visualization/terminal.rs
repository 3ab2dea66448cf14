//! Renders a scene for a terminal, like `git log --graph`: each node has a lane until its last use.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::scene::{Edge, EdgeStyle, Scene};
use super::style::{Appearance, LOOP_CARRIED_LEGEND};

type Cell = (char, Style);

const BLANK: Cell = (' ', Style::new());
const BOLD: Style = Style::new().bold();
const DIMMED: Style = Style::new().dimmed();

struct Line<'a> {
    cells: Vec<Cell>,
    style: Style,
    text: String,
    location: &'a str,
}

/// The result has ANSI styles, which the output stream strips if color is disabled.
pub fn render(scene: &Scene) -> String {
    let mut output = format!("{BOLD}{}{BOLD:#}\n", scene.title);
    scene.notes.iter().for_each(|note| _ = writeln!(output, "{note}"));
    output.push('\n');
    let lines = build_lines(scene);
    let cell_count = lines.iter().map(|line| line.cells.len()).max().unwrap_or(0);
    let text_width = lines.iter().map(|line| line.text.width()).max().unwrap_or(0);
    for Line { mut cells, style, text, location } in lines {
        cells.resize(cell_count, BLANK);
        output.extend(cells.into_iter().map(format_cell));
        _ = write!(output, "{style}{text}{style:#}");
        if !location.is_empty() {
            let padding = text_width - text.width() + 2;
            _ = write!(output, "{:padding$}{DIMMED}{location}{DIMMED:#}", "");
        }
        output.push('\n');
    }
    output.push('\n');
    for (Appearance { symbol, terminal, .. }, text) in scene.list_legend_entries() {
        _ = write!(output, "{} {text}   ", format_cell((symbol, terminal)));
    }
    let carried = format_cell(get_edge_cell(EdgeStyle::LoopCarried));
    format!("{output}{carried} {LOOP_CARRIED_LEGEND}\n")
}

fn build_lines(scene: &Scene) -> Vec<Line<'_>> {
    let mut lanes = Lanes { scene, pending: Vec::new() };
    let mut lines = Vec::new();
    for group in &scene.groups {
        let text = group.format_heading();
        lines.push(Line { cells: lanes.draw_edges(), style: BOLD, text, location: "" });
        for index in group.nodes.clone() {
            let node = &scene.nodes[index];
            for (row_index, row) in node.rows.iter().enumerate() {
                let Appearance { symbol, terminal: style, .. } = node.get_row_appearance(row);
                let (cells, text) = if row_index == 0 {
                    let incoming = scene.edges.iter().filter(|edge| edge.to == index);
                    let labels = incoming.filter_map(|edge| edge.label.as_ref());
                    let labels: String = labels.map(|label| format!(" [input {label}]")).collect();
                    let text = format!("  {}{labels}", row.format_text());
                    (lanes.draw_node(index, (symbol, style)), text)
                } else {
                    (lanes.draw_edges(), format!("    {symbol} {}", row.format_text()))
                };
                lines.push(Line { cells, style, text, location: &row.location });
            }
        }
    }
    lines
}

fn format_cell((symbol, style): Cell) -> String {
    format!("{style}{symbol}{style:#}")
}

fn get_edge_cell(style: EdgeStyle) -> Cell {
    match style {
        EdgeStyle::SameIteration => ('│', Style::new()),
        EdgeStyle::LoopCarried => ('┃', AnsiColor::Blue.on_default()),
        EdgeStyle::Released | EdgeStyle::Truncated => ('┊', DIMMED),
    }
}

struct Lanes<'a> {
    scene: &'a Scene,
    /// For each lane, the edges of its node whose targets are not drawn yet, sorted by target.
    pending: Vec<Vec<&'a Edge>>,
}

impl Lanes<'_> {
    /// Returns two cells per lane.
    fn draw_edges(&self) -> Vec<Cell> {
        let styles = self.pending.iter().map(|edges| edges.iter().map(|edge| edge.style).max());
        styles.flat_map(|style| [style.map_or(BLANK, get_edge_cell), BLANK]).collect()
    }

    /// Draws `node` in the lane of a parent that has no later use, or else in a free lane, and
    /// connects it to the lanes of its other parents.
    fn draw_node(&mut self, node: usize, symbol: Cell) -> Vec<Cell> {
        let lane_count = self.pending.len();
        let is_parent = |&lane: &usize| self.pending[lane].first().is_some_and(|it| it.to == node);
        let parents: Vec<_> = (0..lane_count).filter(is_parent).collect();
        let ending = parents.iter().copied().find(|&lane| self.pending[lane].len() == 1);
        let own = ending.or(self.pending.iter().position(Vec::is_empty)).unwrap_or(lane_count);
        self.pending.resize(lane_count.max(own + 1), Vec::new());

        let mut cells = self.draw_edges();
        let style = if self.scene.nodes[node].is_released { symbol.1 } else { Style::new() };
        let left = parents.first().map_or(own, |&lane| lane.min(own));
        let right = parents.last().map_or(own, |&lane| lane.max(own));
        // The horizontal line does not overwrite the lanes that it crosses.
        let blanks = cells[2 * left..2 * right].iter_mut().filter(|cell| cell.0 == ' ');
        blanks.for_each(|cell| *cell = ('─', style));
        for lane in parents {
            self.pending[lane].remove(0);
            let junction = match (lane == left, lane == right, self.pending[lane].is_empty()) {
                (true, _, true) => '╰',
                (true, _, false) => '├',
                (_, true, true) => '╯',
                (_, true, false) => '┤',
                (_, _, true) => '┴',
                (_, _, false) => '┼',
            };
            cells[2 * lane] = (junction, style);
        }
        cells[2 * own] = symbol;
        self.pending[own] = self.scene.edges.iter().filter(|edge| edge.from == node).collect();
        cells
    }
}
