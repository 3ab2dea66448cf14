//! Loops that are too expensive to simulate.

mod support;

use support::{Project, RARE_TRUNCATION, create_nested_loops};

#[test]
fn an_exhausted_budget_gives_the_verdict_unknown() {
    let project = create_nested_loops(RARE_TRUNCATION);
    let loops = project.loops();
    assert_eq!(loops[0]["verdict"], "unknown");
    assert!(loops[0]["max_depth"].is_null());
    assert_eq!(loops[1]["verdict"], "bounded");
    assert!(project.run(&["loops"]).stdout.contains("\nunknown "));
}

#[test]
fn unjudged_loop_is_allowed_by_default_and_names_the_cause() {
    let project = create_nested_loops(RARE_TRUNCATION);
    let run = project.run(&[]);
    assert_eq!(run.status, Some(0), "{run:?}");
    assert!(!run.stdout.contains("unjudged-loop") && !run.stderr.contains("unjudged-loop"));
    let findings = project.findings(&["-D", "unjudged-loop"]);
    let finding = findings.iter().find(|it| support::level_and_lint(it) == "error unjudged-loop");
    assert_eq!(
        finding.unwrap()["message"],
        "the query plan of `frame` has no verdict: \
         the simulation budget of 400000 lineage nodes is exhausted"
    );
}

#[test]
fn the_trip_count_decides_without_a_truncation() {
    let project = create_nested_loops("if round % 1000 == 0 { frame = frame.reverse(); }");
    assert_eq!(project.loops()[0]["verdict"], "unbounded");
}

#[test]
fn a_loop_without_a_verdict_has_a_graph_and_a_plot() {
    let project = create_nested_loops(RARE_TRUNCATION);
    let run = project.run(&["graph", "main.rs:3"]);
    assert_eq!(run.status, Some(0), "{run:?}");
    assert!(run.stdout.contains("unknown"), "{run:?}");
    let run = project.run(&["report", "-o", "page.html"]);
    assert_eq!(run.status, Some(0), "{run:?}");
    assert!(project.read("page.html").contains("<option>unknown</option>"));
}

#[test]
fn a_comparison_of_stored_numbers_is_not_a_periodic_reset() {
    let project = Project::pasted(
        "#[derive(Clone)]
pub struct Tree { children: std::sync::Arc<Vec<Tree>>, cost: Option<f64> }
impl Tree {
    fn get_cost(&mut self) -> f64 {
        if let Some(cost) = self.cost { return cost; }
        self.cost = Some(measure());
        measure()
    }
}
fn measure() -> f64 { std::env::args().count() as f64 }
pub fn merge_all(table: &mut HashMap<u32, Tree>, keys: &[u32], other: &Tree) {
    let mut attempts = 0;
    for &key in keys {
        for target in 0..200 {
            attempts += 1;
            if attempts > 10_000 { continue; }
            let (mut first, other) = (table.get(&key).unwrap().clone(), other.clone());
            let is_cheap = first.get_cost() < measure();
            let children = if is_cheap { vec![other, first] } else { vec![first, other] };
            table.insert(target, Tree { children: std::sync::Arc::new(children), cost: None });
        }
    }
}
use std::collections::HashMap;",
    );
    assert_eq!(project.loops()[0]["verdict"], "per-item");
}

const BRANCH_COUNT: usize = 50;
const GROWTH: &str = "frame = frame.reverse();";
const TRUNCATION: &str = "frame = frame.collect()?.lazy();";

/// Returns the verdict of a loop with this `body`, which may read `BRANCH_COUNT` options.
fn compute_verdict(body: &str) -> serde_json::Value {
    let options = join_branches(", ", |index| format!("option_{index}: bool"));
    let project = Project::pasted(&format!(
        "use polars::prelude::*;
pub fn run(mut frame: LazyFrame, rounds: usize, codes: &[u32], {options}) -> PolarsResult<()> {{
    let mut pending = 0;
    for round in 0..rounds {{ {body} }}
    Ok(())
}}"
    ));
    project.loops()[0]["verdict"].clone()
}

/// Joins the branches in a permuted order.
fn join_branches(separator: &str, format_branch: impl Fn(usize) -> String) -> String {
    let indexes = (0..BRANCH_COUNT).map(|index| index * 7 % BRANCH_COUNT);
    indexes.map(format_branch).collect::<Vec<_>>().join(separator)
}

#[test]
fn every_arm_of_a_long_match_is_simulated() {
    for (uncounted_arm, expected) in [(None, "truncated"), (Some(37), "unbounded")] {
        let arms = join_branches("\n", |index| {
            let increment = if Some(index) == uncounted_arm { "" } else { "pending += 1;" };
            format!("{index} => {{ {GROWTH} {increment} }}")
        });
        let body = format!(
            "match codes[round] {{ {arms} _ => {{}} }} if pending >= 5 {{ {TRUNCATION} pending = 0; }}"
        );
        assert_eq!(compute_verdict(&body), expected);
    }
}

#[test]
fn a_long_conjunction_of_options_enables_a_truncation() {
    let options = join_branches(" && ", |index| {
        format!("{}option_{}", if index % 3 == 0 { "!" } else { "" }, BRANCH_COUNT - 1 - index)
    });
    for (period, expected) in [("round % 5 == 0", "truncated"), ("round == 5", "unbounded")] {
        let body = format!("{GROWTH} if {options} && {period} {{ {TRUNCATION} }}");
        assert_eq!(compute_verdict(&body), expected);
    }
}

#[test]
fn many_independent_branches_share_a_counter() {
    for condition in ["option_#", "codes[round + #] == 9"] {
        let branches = join_branches("\n", |index| {
            let condition = condition.replace('#', &index.to_string());
            format!("if {condition} {{ {GROWTH} pending += 1; }}")
        });
        let body = format!("{branches} if pending >= 5 {{ {TRUNCATION} pending = 0; }}");
        assert_eq!(compute_verdict(&body), "truncated");
    }
}

#[test]
fn a_small_trip_count_decides_when_the_budget_is_exhausted() {
    let project = create_nested_loops(RARE_TRUNCATION);
    let halving =
        "let (mut left, mut round) = (rounds, 0); while left > 0 { left /= 2; round += 1;";
    let source = project.read("main.rs").replace("for round in 0..rounds {", halving);
    assert_eq!(Project::pasted(&source).loops()[0]["verdict"], "bounded");
}

/// Returns the verdicts of a loop with this `body`. `visit` is a recursion that exhausts a call's
/// share before it reaches `finish`, whose body is `ending`.
fn list_verdicts_beyond_share(body: &str, ending: &str) -> Vec<serde_json::Value> {
    let levels = (0..20).map(|level| {
        let call = format!("self.visit_{}(tree)", level + 1);
        format!("fn visit_{level}(&mut self, tree: Tree) -> Tree {{ let tree = {call}; {call} }}\n")
    });
    let project = Project::pasted(&format!(
        "pub enum Tree {{ Leaf, Not(Box<Tree>) }}
pub struct Visitor {{ history: Tree, last: Tree }}
impl Visitor {{
    {}
    fn visit_20(&mut self, tree: Tree) -> Tree {{ self.last = Tree::Leaf; tree }}
    fn visit(&mut self, tree: Tree) -> Tree {{ let tree = self.visit_0(tree); self.finish(tree) }}
    fn finish(&mut self, tree: Tree) -> Tree {{ if is_nested() {{ self.visit(Tree::Leaf); }} {ending} }}
    pub fn run(&mut self, mut tree: Tree) {{ for _ in std::io::stdin().lines() {{ {body} }} }}
}}",
        String::from_iter(levels)
    ));
    project.loops().iter().map(|listed| listed["verdict"].clone()).collect()
}

#[test]
fn a_summary_decides_whether_a_call_beyond_its_share_may_add_depth() {
    let extension = "self.history = Tree::Not(Box::new(std::mem::take(&mut self.history))); tree";
    for (body, ending) in [
        ("tree = self.visit(tree);", "Tree::Not(Box::new(tree))"),
        ("self.visit(Tree::Leaf);", extension),
    ] {
        assert_eq!(list_verdicts_beyond_share(body, ending), ["unknown"], "{body}");
        assert!(list_verdicts_beyond_share(body, "tree").is_empty(), "{body}");
    }
}
