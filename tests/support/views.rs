//! Checks that a finding, its table row, its graph and its plot agree, on the HTML page.

/// The maximum depth in the table is an upper bound, which may be slightly above the simulation.
const TOLERANCE: f64 = 0.01;
/// A plot gives a greater depth only as a power of ten.
const MAX_PRINTED_DEPTH: f64 = 1e12;

/// Returns a description of each disagreement on `page`.
pub fn find_disagreements(page: &str) -> Vec<String> {
    let rows: Vec<_> = page.split("<tbody data-verdict=").skip(1).map(Row::parse).collect();
    let mut problems = Vec::new();
    for row in &rows {
        problems.extend(row.check().into_iter().map(|it| format!("{}: {it}", row.figures.title)));
    }
    for html in page.split("<details class=\"finding\"").skip(1) {
        let html = get_between(html, "", "</details>");
        if !html.contains("class=\"lineage\"") {
            continue;
        }
        let (figures, message) = (Figures::parse(html), get_between(html, "</span> ", " <small>"));
        let row = rows.iter().find(|row| row.figures.title == figures.title);
        let depth = get_between(message, "reaches depth ", " ").trim_end_matches(',');
        let agrees = row.is_some_and(|row| {
            (!message.contains("doubles") || row.is_exponential())
                && (!message.contains("without bound") || row.verdict == "unbounded")
                && (depth.is_empty() || ["unknown", depth].contains(&row.max_depth))
        });
        problems.extend((!agrees).then(|| format!("{}: no row has \"{message}\"", figures.title)));
    }
    problems
}

/// The text after the first `start`, up to the next `end` if there is one.
fn get_between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).map_or("", |(_, rest)| rest.split(end).next().unwrap())
}

fn parse_number(text: &str) -> Option<f64> {
    text.replace(',', "").parse().ok()
}

/// A graph and a plot.
struct Figures<'a> {
    title: &'a str,
    /// The depth and the node count after each iteration that the graph shows.
    depths: Vec<f64>,
    node_counts: Vec<f64>,
    /// The name and location of each initial value in the graph.
    sources: Vec<&'a str>,
    /// Whether the graph says that the truncation in it is not typical.
    has_atypical_truncation: bool,
    plot_peak: f64,
    plot_caption: &'a str,
}

impl<'a> Figures<'a> {
    fn parse(html: &'a str) -> Self {
        let graph = get_between(html, "class=\"lineage\"", "</svg>");
        let texts = || graph.split("</text>").filter_map(|it| Some(it.rsplit_once('>')?.1));
        let sources = graph.split("<g class=\"node initial\"").skip(1);
        Self {
            title: get_between(graph, "aria-label=\"", "\""),
            depths: texts().filter_map(|it| parse_number(it.strip_prefix("depth ")?)).collect(),
            node_counts: texts()
                .filter_map(|it| parse_number(it.strip_suffix(" nodes")?))
                .collect(),
            sources: sources.map(|it| get_between(it, "<text", "</text>")).collect(),
            has_atypical_truncation: graph.contains("may skip the truncation"),
            plot_peak: parse_number(get_between(html, "Lineage depth reaches ", " "))
                .unwrap_or(f64::MAX),
            plot_caption: get_between(html, "<figcaption>", "</figcaption>"),
        }
    }
}

struct Row<'a> {
    verdict: &'a str,
    rate: &'a str,
    max_depth: &'a str,
    figures: Figures<'a>,
}

impl<'a> Row<'a> {
    fn parse(html: &'a str) -> Self {
        let cells: Vec<_> = html.split("<td>").map(|cell| get_between(cell, "", "</td>")).collect();
        let (verdict, figures) = (get_between(html, "\"", "\""), Figures::parse(html));
        Self { verdict, rate: cells[2], max_depth: cells[3], figures }
    }

    fn is_exponential(&self) -> bool {
        self.rate.contains("exponential")
    }

    fn check(&self) -> Vec<String> {
        let Figures { title, depths, node_counts, sources, plot_peak, plot_caption, .. } =
            &self.figures;
        let diverges = matches!(self.verdict, "unbounded" | "per-item" | "per-column");
        let is_example = plot_caption.contains("example");
        let max_depth =
            parse_number(self.max_depth).filter(|&max| !is_example && max < MAX_PRINTED_DEPTH);
        let increments = Vec::from_iter(node_counts.windows(2).map(|it| it[1] - it[0]));
        // Distinct elements of a collection share its name.
        let names =
            || sources.iter().filter(|it| !it.contains("without lineage") && !it.contains("[..]"));
        let checks = [
            (
                title.contains(&format!(": {},", self.verdict)),
                "the graph has another verdict".into(),
            ),
            (
                !diverges || !plot_caption.contains("stays below"),
                format!("the plot stays below a limit, at depth {plot_peak}"),
            ),
            (
                max_depth.is_none_or(|max| (plot_peak - max).abs() <= (max * TOLERANCE).max(1.0)),
                format!("the plot reaches {plot_peak}, and the table {}", self.max_depth),
            ),
            (
                !diverges
                    || self.figures.has_atypical_truncation
                    || depths.len() < 3
                    || depths.first() < depths.last(),
                format!("the graph does not grow: {depths:?}"),
            ),
            (
                !diverges || !self.is_exponential() || increments.first() < increments.last(),
                format!("the graph grows linearly: {node_counts:?}"),
            ),
            (
                names().all(|name| names().filter(|other| *other == name).count() == 1),
                "two initial values have one name".into(),
            ),
        ];
        checks.into_iter().filter(|(holds, _)| !holds).map(|(_, problem)| problem).collect()
    }
}
