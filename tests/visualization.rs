//! Tests `graph`, `report` and the `loops` table. `.ci/checks/pictures` tests the same output in
//! Graphviz, Mermaid and a browser.

mod support;

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use support::{Project, repository};

fn read_boosting_example() -> String {
    fs::read_to_string(repository().join("fixtures/boosting/src/main.rs")).unwrap()
}

/// Returns the boosting example with the action moved after `checkpoint()`.
fn read_repaired_example() -> String {
    let (action, next) =
        ("        let rows = predictions.count();\n", "        previous.unpersist");
    read_boosting_example().replace(action, "").replace(next, &format!("{action}{next}"))
}

/// In the result, `header` is on line 4 and `body` starts on line 5.
fn build_rdd_loop(header: &str, body: &str) -> String {
    format!(
        "use rdd::Rdd;\nfn run(start: Rdd<u64>, n: usize) {{\n\
         let mut x = start;\n{header} {{\n{body}\n}}\n}}\n"
    )
}

fn build_polars_loop(body: &str) -> String {
    format!(
        "use polars::prelude::*;\nfn run(mut df: LazyFrame, n: usize) -> PolarsResult<()> {{\n\
         for i in 1..=n {{\n{body}\n}}\nOk(())\n}}\n"
    )
}

#[track_caller]
fn run_graph(project: &Project, args: &[&str]) -> String {
    let run = project.run(&[&["graph"], args].concat());
    assert_eq!(run.status, Some(0), "{run:#?}");
    run.stdout
}

#[track_caller]
fn render_graph(code: &str, args: &[&str]) -> String {
    run_graph(&Project::pasted(code), &[&["main.rs"], args].concat())
}

#[track_caller]
fn render_page(project: &Project) -> String {
    let run = project.run(&["report", "-o", "out/page.html"]);
    assert_eq!(run.status, Some(0), "{run:#?}");
    project.read("out/page.html")
}

/// Returns the heights of the vertices of the first plot in `page`, and of the lower bound of its
/// failure range.
fn parse_plot(page: &str) -> (Vec<f64>, f64) {
    let start = page.find("<svg class=\"plot\"").unwrap();
    let svg = roxmltree::Document::parse(page[start..].split_inclusive("</svg>").next().unwrap())
        .unwrap();
    let find = |tag| svg.descendants().find(|node| node.has_tag_name(tag)).unwrap();
    let get_attribute = |name| find("rect").attribute(name).unwrap().parse::<f64>().unwrap();
    let points = find("polyline").attribute("points").unwrap().split(' ');
    let heights = points.map(|point| -point.split_once(',').unwrap().1.parse::<f64>().unwrap());
    (heights.collect(), -get_attribute("y") - get_attribute("height"))
}

#[test]
fn graph_shows_checkpoint_after_action() {
    insta::assert_snapshot!(render_graph(&read_boosting_example(), &[]));
}

#[test]
fn graph_dims_nodes_released_by_truncation() {
    insta::assert_snapshot!(render_graph(&read_repaired_example(), &[]));
}

#[test]
fn graph_shows_shared_node_once() {
    let code = build_polars_loop(
        "let next = df.clone().select([col(\"a\")]);\n\
         df = df.inner_join(next, col(\"a\"), col(\"a\"));",
    );
    insta::assert_snapshot!(render_graph(&code, &["--passes", "3"]));
    let long = render_graph(&code, &["--passes", "5000"]);
    assert!(
        long.lines().count() < 30 && long.contains("iteration 5000: depth 10,001, over 10^"),
        "{long}"
    );
}

#[test]
fn eager_truncation_must_be_assigned_back() {
    let render = |truncation: &str| {
        let body = format!("df = df.filter(lit(true));\nif i % 2000 == 0 {{ {truncation} }}");
        render_graph(&build_polars_loop(&body), &[])
    };
    let assigned = render("df = df.collect()?.lazy();");
    let discarded = render("let df = df.clone().collect()?.lazy();");
    assert!(discarded.contains("collect(): result not assigned back"), "{discarded}");
    assert!(
        assigned.contains("iteration 2000: depth 2,001 → 1") && assigned.matches('✂').count() == 2,
        "{assigned}"
    );
    assert!(
        discarded.contains("iteration 2001: depth 2,002") && !discarded.contains('◌'),
        "{discarded}"
    );
}

#[test]
fn checkpoint_without_action_is_pending() {
    let output =
        render_graph(&build_rdd_loop("for _ in 0..n", "x = x.map(|v| v);\nx.checkpoint();"), &[]);
    assert_eq!(output.matches("◆ checkpoint(): no action has executed it").count(), 4, "{output}");
}

#[test]
fn long_iteration_is_collapsed_around_its_truncation() {
    let maps = "x = x.map(|v| v);\n".repeat(100);
    let code = build_rdd_loop("for _ in 0..n", &format!("{maps}x.checkpoint();\n{maps}x.count();"));
    let output = render_graph(&code, &["--passes", "1"]);
    assert!(
        output.lines().count() < 25 && output.contains("✂ checkpoint(): truncates"),
        "{output}"
    );
    assert!(
        output.contains("96 operations omitted") && output.contains("97 operations omitted"),
        "{output}"
    );
}

#[test]
fn graph_stops_at_trip_count() {
    let output =
        render_graph(&build_rdd_loop("for _ in 0..3", "x = x.map(|v| v);"), &["--passes", "9"]);
    assert!(output.contains("iteration 3: depth 4") && !output.contains("iteration 4"), "{output}");
    let empty_loop = Project::pasted(&build_rdd_loop("for _ in 0..0", "x = x.map(|v| v);"));
    assert!(
        !run_graph(&empty_loop, &["main.rs"]).contains("iteration 1")
            && !render_page(&empty_loop).contains("NaN")
    );
}

const THREE_VALUES: &str = "use rdd::Rdd;
fn run(mut a: Rdd<u64>, mut b: Rdd<u64>, mut 合計: Rdd<u64>, n: usize, items: &[u64]) {
    for _ in 0..5 {
        a = a.map(|v| v);
    }
    for _ in items {
        合計 = 合計.map(|v| v);
        for _ in 0..n {
            b = b.map(|v| v).map(|v| v);
        }
    }
}
";

#[test]
fn line_or_variable_name_selects_value() {
    let project = Project::pasted(THREE_VALUES);
    let get_title =
        |args: &[&str]| run_graph(&project, args).split(": ").next().unwrap().to_owned();
    assert_eq!(get_title(&["main.rs"]), "b at main.rs:8:9");
    assert_eq!(get_title(&["main.rs:4"]), "a at main.rs:3:5");
    assert_eq!(get_title(&["main.rs:3:5"]), "a at main.rs:3:5");
    assert_eq!(get_title(&["main.rs:9"]), "b at main.rs:8:9");
    assert_eq!(get_title(&["main.rs:7"]), "合計 at main.rs:6:5");
    assert_eq!(get_title(&["main.rs:9", "--value", "合計"]), "合計 at main.rs:6:5");
    assert!(project.run(&["graph", "main.rs"]).stderr.contains("main.rs:3:5 --value a"));
}

#[test]
fn invalid_arguments_report_their_cause() {
    let project = Project::new(&[("main.rs", THREE_VALUES), ("broken.rs", "fn f( {")]);
    for (args, cause) in [
        (&["graph", "main.rs:1"][..], "\n  main.rs:8:9 --value b"),
        (&["graph", "main.rs", "--value", "c"], "no loop carries `c`"),
        (&["graph", "absent.rs:3"], "absent.rs`"),
        (&["graph", "broken.rs"], "broken.rs:1:"),
        (&["graph", "main.rs", "--passes", "0"], "--passes"),
        (&["report", "-o", "main.rs"], "only an `.html` file is replaced"),
        (&["report", "-o", "main.rs/page.html"], "cannot write `main.rs/page.html`"),
    ] {
        let run = project.run(args);
        assert!(run.status == Some(2) && run.stderr.contains(cause), "{args:?}: {run:#?}");
    }
    assert_eq!(project.read("main.rs"), THREE_VALUES);
}

#[test]
fn table_is_sorted_by_severity() {
    insta::assert_snapshot!(Project::pasted(THREE_VALUES).run(&["loops"]).stdout);
}

#[test]
fn verbose_output_lists_code_that_was_not_analyzed() {
    let body = "x = x.map(|v| v);\nexternal::inspect(&x);\nquery!(select all from x);";
    let stderr = Project::pasted(&build_rdd_loop("for _ in 0..n", body)).run(&["-v"]).stderr;
    for expected in [
        "main.rs:6:1: `inspect` takes a loop-carried value, but its source is not available",
        "main.rs:7:1: the macro `query` in this loop is not expanded",
    ] {
        assert!(stderr.contains(&format!("not analyzed: {expected}")), "{stderr}");
    }
}

#[test]
fn bom_and_crlf_do_not_change_output() {
    let saved = format!("\u{feff}{}", read_repaired_example().replace('\n', "\r\n"));
    assert_eq!(render_graph(&saved, &[]), render_graph(&read_repaired_example(), &[]));
    let [saved, clean] =
        [saved, read_repaired_example()].map(|code| render_page(&Project::pasted(&code)));
    assert_eq!(saved.split_once("<main>").unwrap().1, clean.split_once("<main>").unwrap().1);
}

#[test]
fn source_text_is_escaped() {
    let project = Project::pasted(&build_rdd_loop(
        "for _ in 0..n",
        "x = x.map(f(\"<u>&lt;\u{1b}[2J\u{ffff}\"));",
    ));
    let svg = run_graph(&project, &["main.rs", "--format", "svg"]);
    let document = roxmltree::Document::parse(&svg).unwrap();
    let shown = "map(f(\"<u>&lt;\u{fffd}[2J\u{fffd}\"))";
    assert!(document.descendants().any(|node| node.text() == Some(shown)), "{svg}");
    assert!(run_graph(&project, &["main.rs"]).contains("<u>&lt;\u{fffd}[2J"));
    let [dot, mermaid] =
        ["dot", "mermaid"].map(|format| run_graph(&project, &["main.rs", "--format", format]));
    for output in [dot, mermaid, render_page(&project)] {
        assert!(
            output.contains("2J") && !output.contains("<u>") && !output.contains('\u{1b}'),
            "{output}"
        );
    }
}

#[test]
fn untruncated_depth_crosses_failure_range() {
    let (heights, range_start) =
        parse_plot(&render_page(&Project::pasted(&read_boosting_example())));
    assert!(
        matches!(heights[..], [start, end] if start < range_start && range_start < end),
        "{heights:?} {range_start}"
    );
}

#[test]
fn periodically_truncated_depth_stays_below_failure_range() {
    let (heights, range_start) =
        parse_plot(&render_page(&Project::pasted(&read_repaired_example())));
    assert_eq!(heights.windows(2).filter(|pair| pair[1] < pair[0]).count(), 3, "{heights:?}");
    assert!(heights.iter().all(|&height| height < range_start), "{heights:?} {range_start}");
}

#[test]
fn heap_larger_than_container_is_drawn_as_overflow() {
    let property = |name, value| {
        format!("<property><name>mapreduce.reduce.{name}</name><value>{value}</value></property>")
    };
    let site = format!(
        "<configuration>{}{}</configuration>",
        property("memory.mb", "3072"),
        property("java.opts", "-Xmx4096m")
    );
    let page =
        render_page(&Project::new(&[("main.rs", "fn main() {}"), ("mapred-site.xml", &site)]));
    let bars = page.lines().find(|line| line.contains("<b>reduce</b>")).unwrap();
    let output = roxmltree::Document::parse(bars).unwrap();
    let widths: Vec<_> = output.descendants().filter_map(|node| node.attribute("style")).collect();
    assert_eq!(widths[..4], ["width:75.0%", "width:0.0%", "width:75.0%", "width:25.0%"]);
    assert!(bars.contains("1,024 MB over the container size"), "{bars}");
}

#[test]
fn page_omits_lines_adjacent_to_setting() {
    let settings = "spark.ssl.keyPassword swordfish\nspark.executor.memory 6gigs\n";
    let page = render_page(&Project::new(&[("spark-defaults.conf", settings)]));
    assert!(page.contains("spark.executor.memory 6gigs") && !page.contains("swordfish"), "{page}");
}

#[test]
fn readme_image_is_up_to_date() {
    let (mut panels, mut x, mut height) = (String::new(), 0, 0);
    for (heading, code) in [
        ("Before: count(), then checkpoint()", read_boosting_example()),
        ("After: checkpoint(), then count()", read_repaired_example()),
    ] {
        let svg = render_graph(&code, &["--format", "svg"]);
        let document = roxmltree::Document::parse(&svg).unwrap();
        let size = |name| document.root_element().attribute(name).unwrap().parse::<u32>().unwrap();
        panels += &format!(
            "<g transform=\"translate({x} 26)\">\n{svg}\
             <text class=\"title\" x=\"12\" y=\"2\" font-size=\"16\">{heading}</text></g>\n"
        );
        (x, height) = (x + size("width"), height.max(size("height") + 26));
    }
    let image = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"lineage\" \
         width=\"{x}\" height=\"{height}\" viewBox=\"0 0 {x} {height}\">\n\
         <rect class=\"background\" width=\"{x}\" height=\"{height}\" rx=\"8\"/>\n{panels}</svg>\n"
    );
    let path = repository().join("docs/before-after.svg");
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        fs::write(&path, &image).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == image,
        "the image is outdated: run `INSTA_UPDATE=always cargo test --test visualization`"
    );
}

/// Generates statements that make `x`, `y` and `z` depend on one another.
fn generate_statement() -> impl Strategy<Value = String> {
    let value = || prop::sample::select(&["x", "y", "z"][..]);
    (0..7, value(), value(), value(), 1..6).prop_map(|(kind, a, b, c, period)| match kind {
        0 => format!("{a} = {b}.map(|v| v);"),
        1 | 2 => format!("{a} = {b}.union(&{c});"),
        3 => format!("if i % {period} == 0 {{ {a}.checkpoint(); {b}.count(); }}"),
        4 => format!("if coin() {{ {a} = {b}.zip(&{c}); }}"),
        5 => format!("for _ in 0..{period} {{ {a} = {a}.zip(&{b}); }}"),
        _ => format!("{a}.map(|v| v).count();"),
    })
}

/// Returns `[left, top, right, bottom]` of each `rect` that has `class`, or whose parent has it.
fn find_rectangles(svg: &roxmltree::Document, class: &str) -> Vec<[f64; 4]> {
    let has_class =
        |node: roxmltree::Node| node.attribute("class").is_some_and(|it| it.starts_with(class));
    let corners = |rect: roxmltree::Node| {
        let number = |name| rect.attribute(name).map_or(0.0, |value| value.parse::<f64>().unwrap());
        let offsets = rect.ancestors().filter_map(|node| {
            node.attribute("transform")?
                .strip_prefix("translate(")?
                .strip_suffix(')')?
                .split_once(' ')
        });
        let (x, y) = offsets.fold((number("x"), number("y")), |(x, y), (dx, dy)| {
            (x + dx.parse::<f64>().unwrap(), y + dy.parse::<f64>().unwrap())
        });
        [x, y, x + number("width"), y + number("height")]
    };
    let rects = svg.descendants().filter(|node| node.has_tag_name("rect"));
    rects.filter(|rect| rect.ancestors().take(2).any(has_class)).map(corners).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        rng_seed: RngSeed::Fixed(9),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn nodes_do_not_overlap_and_lie_in_one_group(
        body in prop::collection::vec(generate_statement(), 0..9),
        iteration_count in 1..7_u32,
    ) {
        let header = "let (mut y, mut z) = (x.map(|v| v), x.map(|v| v)); for i in 0..n";
        let body = format!("x = x.map(|v| v);\n{}", body.join("\n"));
        let project = Project::pasted(&build_rdd_loop(header, &body));
        prop_assume!(!project.loops().is_empty());
        let iteration_count = iteration_count.to_string();
        let args = ["main.rs", "--passes", &iteration_count];
        let svg = run_graph(&project, &[&args[..], &["--format", "svg"]].concat());
        let svg = roxmltree::Document::parse(&svg).unwrap();
        let (nodes, groups) = (find_rectangles(&svg, "node"), find_rectangles(&svg, "iteration"));
        let overlaps =
            |a: &[f64; 4], b: &[f64; 4]| a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];
        for node in &nodes {
            prop_assert_eq!(nodes.iter().filter(|other| overlaps(node, other)).count(), 1);
            prop_assert_eq!(groups.iter().filter(|group| overlaps(node, group)).count(), 1);
        }
        // The text format has one heading per group.
        let text = run_graph(&project, &args);
        prop_assert_eq!(text.matches(": depth ").count(), groups.len());
    }

    #[test]
    fn greatest_graph_depth_equals_max_depth(
        map_count in 1..4_usize,
        period in 2..8_u32,
        iteration_count in 14..24_u32,
    ) {
        let truncation = format!("if i % {period} == 0 {{ x.checkpoint(); x.count(); }}");
        let header = format!("for i in 1..={iteration_count}");
        let body = "x = x.map(|v| v);".repeat(map_count) + &truncation;
        let project = Project::pasted(&build_rdd_loop(&header, &body));
        let output = run_graph(&project, &["main.rs", "--passes", "24"]);
        let parse_depth = |text: &str| text.split_whitespace().next().unwrap().parse::<u64>();
        let depths = output.split(": depth ").skip(1).map(|text| parse_depth(text).unwrap());
        prop_assert_eq!(depths.max(), project.loops()[0]["max_depth"].as_u64());
    }
}

#[test]
fn views_agree_for_skipped_growth_conditional_doubling_and_a_fold() {
    let page = render_page(&Project::pasted(
        "use polars::prelude::*;
        pub fn skip(mut all: Expr, ids: &Series, rows: &DataFrame) {
            for row in 0..rows.height() {
                let Some(id) = ids.get(row) else { continue };
                all = all.or(col(\"id\").eq(lit(id)));
            }
        }
        pub fn double(mut sum: Expr, count: usize) {
            for i in 0..count { sum = if check(i) { sum.clone() + sum } else { sum.abs().abs() }; }
        }
        pub fn fold(ids: &[i64]) { ids.iter().map(|id| lit(*id)).reduce(Expr::or); }",
    ));
    assert_eq!(page.matches("<details").count(), 3);
    assert_eq!(support::views::find_disagreements(&page), [""; 0]);
    assert!(page.contains(">sum.clone() + sum<"));
}

#[test]
fn page_counts_findings_by_package_and_underlines_their_spans() {
    let code = build_polars_loop("df = df.reverse();");
    let project = Project::new(&[
        ("Cargo.toml", "[workspace]\nmembers = ['first', 'second']"),
        ("first/Cargo.toml", "[package]\nname = 'first'"),
        ("first/src/lib.rs", &code),
        ("second/Cargo.toml", "[package]\nname = 'second'"),
        ("second/src/lib.rs", &code),
    ]);
    let page = render_page(&project);
    for expected in [
        "<td>unbounded-lineage</td><td>2</td><td>0</td>",
        "/second</td><td>1</td><td>0</td>",
        "<a href=\"#finding-1\">second/src/lib.rs:4:6</a>",
        "<div id=\"finding-1\">",
        "--column:5ch\">^^^^^^^^^^^^ each iteration",
    ] {
        assert!(page.contains(expected), "{expected}");
    }
}
