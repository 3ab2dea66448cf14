//! What a finding says: its labels, notes and help.

mod support;

use serde_json::Value;
use support::{Project, repository};

#[track_caller]
fn get_only_finding(code: &str) -> Value {
    let mut findings = Project::pasted(code).findings(&[]);
    assert_eq!(findings.len(), 1, "{findings:#?}");
    findings.remove(0)
}

fn list_messages<'a>(finding: &'a Value, level: &str) -> Vec<&'a str> {
    let children = finding["children"].as_array().unwrap().iter();
    children.filter(|it| it["level"] == level).map(|it| it["message"].as_str().unwrap()).collect()
}

/// The code under the label that contains `text`.
#[track_caller]
fn get_labelled_code<'a>(code: &'a str, finding: &Value, text: &str) -> &'a str {
    let mut spans = finding["spans"].as_array().unwrap().iter();
    let span = spans.find(|span| span["label"].as_str().unwrap().contains(text)).unwrap();
    let [start, end] = ["byte_start", "byte_end"].map(|key| span[key].as_u64().unwrap() as usize);
    &code[start..end]
}

fn format_polars_loop(parameter: &str, body: &str) -> String {
    format!(
        "use polars::prelude::*;\nfn job({parameter}, days: u64) -> PolarsResult<()> {{\n\
         for day in 0..days {{\n{body}\n}}\nOk(())\n}}"
    )
}

#[test]
fn the_help_truncates_by_the_existing_counter() {
    let finding = get_only_finding(&format_polars_loop(
        "mut frame: LazyFrame",
        "frame = frame.with_column(lit(1));",
    ));
    let code = "result:
    // after the statement on line 4
    if day % 20 == 19 {
        frame = frame.collect()?.lazy();
    }";
    assert!(
        matches!(list_messages(&finding, "help")[..], [only] if only.ends_with(code)),
        "{finding:#}"
    );
}

#[test]
fn the_help_shows_a_truncation_that_has_no_safe_fix() {
    let finding = get_only_finding(
        "fn sieve(mut numbers: Box<dyn Iterator<Item = u64>>) {
            loop { numbers = Box::new(numbers.filter(|number| number % 3 != 0)); }
        }",
    );
    let truncation = "numbers = Box::new(numbers.collect::<Vec<_>>().into_iter());";
    assert!(list_messages(&finding, "help")[0].contains(truncation), "{finding:#}");
    assert!(!finding.to_string().contains("MachineApplicable"));
}

#[test]
fn the_help_has_only_an_example_where_a_truncation_would_not_compile() {
    for (parameter, body) in [
        ("mut frame: Option<LazyFrame>", "frame = frame.map(|it| it.with_column(lit(1)));"),
        (
            "frame: RefCell<LazyFrame>",
            "let next = frame.borrow().clone().with_column(lit(1)); *frame.borrow_mut() = next;",
        ),
        (
            "frame: Arc<Mutex<LazyFrame>>",
            "let mut held = frame.lock().unwrap(); *held = held.clone().with_column(lit(1));",
        ),
    ] {
        let finding = get_only_finding(&format_polars_loop(parameter, body));
        let help = list_messages(&finding, "help");
        assert!(help[0].ends_with(".collect()?.lazy()`"), "{finding:#}");
        assert!(help[1].starts_with("`--fix` cannot insert this: it may have to be adapted"));
    }
}

#[test]
fn a_fix_implements_exactly_one_help_message() {
    for name in ["rdd", "polars", "datafusion", "spark_connect"] {
        let diff =
            std::fs::read_to_string(repository().join(format!("tests/fix/{name}.txt"))).unwrap();
        let lines = diff.lines().filter(|line| !line.starts_with('+'));
        let code: String =
            lines.flat_map(|line| [line.get(1..).unwrap_or_default(), "\n"]).collect();
        for finding in Project::pasted(&code).findings(&[]) {
            let (help, rendered) =
                (list_messages(&finding, "help"), finding["rendered"].as_str().unwrap());
            assert_eq!(help.len(), rendered.matches("  help: ").count(), "{rendered}");
            for child in finding["children"].as_array().unwrap() {
                let edits = child["spans"].to_string();
                for line in child["message"].as_str().unwrap().lines().skip(1).map(str::trim) {
                    assert!(line.starts_with("//") || edits.contains(line), "{rendered}");
                }
            }
        }
    }
}

#[test]
fn an_infrequent_truncation_gets_a_shorter_interval() {
    let body = "frame = frame.with_column(lit(1));
        if day % 5000 == 0 { frame = frame.collect()?.lazy(); }";
    let code = format_polars_loop("mut frame: LazyFrame", body);
    let finding = get_only_finding(&code);
    assert_eq!(
        list_messages(&finding, "help")[0],
        "truncate more often: call `collect` every 20 iterations"
    );
    assert_eq!(
        get_labelled_code(&code, &finding, "every 5000 iterations; the recommended interval is 20"),
        "collect()"
    );
}

#[test]
fn a_truncation_in_an_outer_loop_is_labelled() {
    let code = "fn job(mut data: Rdd<f64>, epochs: u64, steps: u64) {
        for _ in 0..epochs {
            for _ in 0..steps { data = data.map(|x| x); }
            data.persist(); data.checkpoint(); data.count();
        }
    }";
    assert_eq!(
        get_labelled_code(code, &get_only_finding(code), "only in the outer loop"),
        "checkpoint()"
    );
}

#[test]
fn a_label_starts_at_the_method_and_not_in_its_arguments() {
    for call in ["persist(job.persist_level)", "persist(level(\").persist(\"))"] {
        let code =
            format!("fn job(mut r: Rdd<f64>, job: Job) {{ loop {{ r = r.map(g); r.{call}; }} }}");
        assert_eq!(get_labelled_code(&code, &get_only_finding(&code), "does not truncate"), call);
        assert!(Project::pasted(&code).run(&["graph", "main.rs"]).stdout.contains(call));
    }
}

#[test]
fn a_label_finds_the_method_in_a_branch_of_select() {
    let code = "async fn job(mut r: Rdd<f64>) {
        loop { tokio::select! { _ = tick() => { r = r.map(g); r.persist(); } _ = stop() => break } }
    }";
    assert_eq!(get_labelled_code(code, &get_only_finding(code), "does not truncate"), "persist()");
}

#[test]
fn a_decoders_limit_counts_the_depth_before_the_loop() {
    let finding = get_only_finding(
        "#[derive(serde::Serialize)]
        enum Query { Term(u8), Either(Box<Query>, Box<Query>) }
        fn encode() -> String {
            let mut query = Query::Term(0);
            for _ in 0..50 { query = Query::Either(Box::new(query), Box::new(Query::Term(1))); }
            for _ in 0..20 { query = Query::Either(Box::new(query), Box::new(Query::Term(2))); }
            serde_json::to_string(&query).unwrap()
        }",
    );
    assert!(list_messages(&finding, "note")[0].starts_with("from iteration 14 on"), "{finding:#}");
}

#[test]
fn a_failure_range_is_not_the_end_point_of_another() {
    let finding = get_only_finding(
        "use datafusion::prelude::*;
        fn any(mut test: Expr) { loop { test = test.or(lit(true)); } }",
    );
    let note = list_messages(&finding, "note")[0];
    assert!(
        note.contains("at about iteration 401-1400 (debug")
            && note.contains(", or at about iteration 5390"),
        "{note}"
    );
}

#[test]
fn a_per_item_message_names_the_operation_and_the_collection() {
    let unnamed = "a collection of unknown size";
    for (body, operation, collection) in [
        ("ids.into_iter().map(lit).reduce(Expr::or);", "or", "`ids`"),
        ("ids\n  .into_iter()\n  .map(|it| lit(it))\n  .reduce(Expr::and);", "and", "`ids`"),
        ("datafusion::logical_expr::utils::disjunction(ids.into_iter().map(lit));", "OR", "`ids`"),
        ("ids.into_iter().chain(others).map(lit).reduce(Expr::or);", "or", unnamed),
    ] {
        let finding = get_only_finding(&format!(
            "use datafusion::prelude::*;
            pub fn any(ids: Vec<i64>, others: Vec<i64>) {{ {body} }}"
        ));
        let expected = format!("this builds a chain of `{operation}` operations with 1 level");
        assert_eq!(finding["message"], format!("{expected} per element of {collection}"));
    }
}

#[test]
fn a_caller_label_names_the_collection() {
    let code = "use datafusion::prelude::*;
        fn any(mut test: Expr, ids: Vec<i64>) { for id in &ids { test = test.or(lit(*id)); } }
        pub fn run(ids: Vec<i64>) { any(lit(true), ids); }";
    let label = "called from here; `ids` has no known size limit";
    assert_eq!(get_labelled_code(code, &get_only_finding(code), label), "any(lit(true), ids)");
}

#[test]
fn the_help_depends_on_the_operation_and_its_operand() {
    let (included, excluded) = ("in_list(values, false)", "in_list(values, true)");
    for (body, expected) in [
        ("for id in ids { all = all.or(col(name).eq(lit(id))); }", included),
        ("for id in ids { let term = col(name).not_eq(lit(id)); all = all.and(term); }", excluded),
        ("ids.iter().map(|id| col(name).eq(lit(id))).reduce(|a, b| a.or(b));", included),
        ("ids.iter().map(|id| col(name).eq(lit(id))).reduce(Expr::or);", included),
        (
            "let mut terms = vec![]; for id in ids { terms.push(col(name).eq(lit(id))); }
             datafusion::logical_expr::utils::disjunction(terms);",
            included,
        ),
        ("for id in ids { all = all.and(col(name).eq(lit(id))); }", "at most 20 predicates"),
        ("for id in ids { all = all.or(col(name).lt(lit(id))); }", "`join_on("),
        ("for id in ids { all = all.or(col(format!(\"c{id}\")).eq(lit(id))); }", "`join_on("),
        ("for id in ids { all = all + lit(id); }", "pairwise"),
        ("for id in ids { all = all * lit(2) + lit(id); }", "`with_column`"),
        ("for id in ids { all = greatest(vec![all, lit(id)]); }", "call `greatest` once"),
    ] {
        let finding = get_only_finding(&format!(
            "use datafusion::prelude::*;
            pub fn build(mut all: Expr, name: &str, ids: Vec<i64>) {{ {body} }}"
        ));
        let help = list_messages(&finding, "help")[0];
        assert!(help.contains(expected), "{body}: {help}");
        assert_eq!(help.contains("in_list"), expected.contains("in_list"), "{body}: {help}");
    }
}

#[test]
fn the_help_names_the_call_and_the_reason_for_no_fix() {
    for (header, step, reason) in [
        ("async fn run(mut df: DataFrame) -> Result<()>", "join(other())?", "after `join`"),
        ("fn run(mut df: DataFrame) -> Result<()>", "distinct()?", "not `async`"),
        ("async fn run(mut df: DataFrame)", "distinct().unwrap()", "not return a `Result`"),
    ] {
        let finding = get_only_finding(&format!(
            "use datafusion::{{error::Result, prelude::*}};
            {header} {{ loop {{ df = df.{step}; }} }}"
        ));
        let help = list_messages(&finding, "help");
        assert!(help[0].ends_with("as in `df = df.cache().await?`"), "{help:?}");
        assert!(help[1].contains(reason), "{help:?}");
    }
}

#[test]
fn the_interval_keeps_a_polars_plan_below_38_nodes() {
    let body = "frame = frame.with_column(lit(1)).filter(lit(true));";
    let finding = get_only_finding(&format_polars_loop("mut frame: LazyFrame", body));
    assert!(list_messages(&finding, "help")[0].contains("every 10 iterations"), "{finding:#}");
    assert!(finding.to_string().contains("the number of iterations (`days`)"), "{finding:#}");
}

#[test]
fn an_excerpt_points_at_the_call_that_adds_the_level() {
    let body = "frame = frame\n.clone()\n.filter(lit(true));";
    let code = format_polars_loop("mut frame: LazyFrame", body);
    let finding = get_only_finding(&code);
    assert!(finding["rendered"].as_str().unwrap().contains("[main.rs:6:2]"), "{finding:#}");
    // Fingerprints hash the primary span.
    assert!(get_labelled_code(&code, &finding, "adds 1 level").starts_with("frame\n.clone()"));
}

#[test]
fn a_discarded_truncation_is_shown_as_an_assignment() {
    let finding = get_only_finding(
        "async fn run(mut df: datafusion::prelude::DataFrame) -> Result<()> {
            loop { df = df.distinct()?; df.clone().cache().await?; }
        }",
    );
    let expected = "assign the result to `df`, as in `df = df.cache().await?`";
    assert_eq!(list_messages(&finding, "help")[0], expected);
}

#[test]
fn a_note_names_the_dsl_that_borrows_sparks_limit() {
    let finding = get_only_finding(
        "struct Data(u8);
        impl Data { fn map(&self) -> Self { todo!() } fn checkpoint(&self) {} }
        fn run(mut data: Data) { loop { data = data.map(); } }",
    );
    assert!(list_messages(&finding, "note")[0].contains("which `Data` is assumed to behave like"));
}

#[test]
fn help_assigns_neither_a_view_nor_a_graph_frame() {
    let code = "from graphframes import GraphFrame
from pyspark.sql import SparkSession
def register(spark: SparkSession):
    while True:
        spark.table('level').withColumn('a', 1).createOrReplaceTempView('level')
def prune(graph: GraphFrame):
    while True:
        graph = GraphFrame(graph.vertices.withColumn('a', 1), graph.edges)
";
    let findings = Project::new(&[("job.py", code)]).findings(&[]);
    let holders = ["the frame that the loop registers as `level`", "`graph.vertices`"];
    assert_eq!(findings.len(), holders.len());
    for (finding, holder) in findings.iter().zip(holders) {
        let help = list_messages(finding, "help").join("\n");
        assert!(
            help.contains("`value = value.localCheckpoint()`") && help.contains(holder),
            "{help}"
        );
    }
}
