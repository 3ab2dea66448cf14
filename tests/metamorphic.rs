//! Rewrites that keep a program's meaning keep its verdict, or say that a budget is exhausted.

mod support;

use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use support::Project;

const LEVEL_COUNT: usize = 50;

#[derive(Clone, Copy, Debug)]
enum Behavior {
    Unbounded,
    Truncated,
    Bounded,
}

/// One program of a family whose members all have the verdict of `behavior`.
#[derive(Clone, Debug)]
struct Program {
    behavior: Behavior,
    variable: &'static str,
    has_comments: bool,
    has_unrelated_statements: bool,
    has_swapped_branches: bool,
    is_in_closure: bool,
    has_reversed_items: bool,
    /// The helpers between the loop and the growth, which pass the value by value and by reference.
    value_helper_count: usize,
    reference_helper_count: usize,
    /// The helpers that compute the trip count, and the callers that pass it.
    count_helper_count: usize,
    caller_count: usize,
    implementation_count: usize,
    option_count: usize,
    arm_count: usize,
}

/// Functions `{name}0` to `{name}{count}`. Each calls the next, and the last runs `last_body`.
fn create_chain(
    name: &str,
    count: usize,
    [signature, arguments, last_body]: [&str; 3],
) -> Vec<String> {
    let create = |level: usize| {
        let call = format!("{name}{}({arguments})", level + 1);
        let body = if level == count { last_body } else { &call };
        format!("fn {name}{level}{signature} {{\n{body}\n}}")
    };
    (0..=count).map(create).collect()
}

impl Program {
    fn render_loop_body(&self) -> String {
        let variable = self.variable;
        let mut body = String::from("match index % 100 {\n");
        for arm in 0..self.arm_count {
            writeln!(body, "{arm} => pending += 1,").unwrap();
        }
        writeln!(body, "_ => pending += 1,\n}}\nupdate0(&mut {variable}, stage);").unwrap();
        if self.has_unrelated_statements {
            body += &"if index == 7 { println!(\"{}\", describe(index)); }\n".repeat(LEVEL_COUNT);
        }
        if let Behavior::Truncated = self.behavior {
            let mut truncation =
                format!("{variable} = {variable}.collect().unwrap().lazy(); pending = 0;");
            for option in 0..self.option_count {
                truncation = format!("if options.is_enabled_{option} {{ {truncation} }}");
            }
            body += &if self.has_swapped_branches {
                format!("if pending < 5 {{}} else {{ {truncation} }}\n")
            } else {
                format!("if pending >= 5 {{ {truncation} }}\n")
            };
        }
        if self.is_in_closure { format!("span.in_scope(|| {{\n{body}}});") } else { body }
    }

    fn render(&self) -> String {
        let (variable, body) = (self.variable, self.render_loop_body());
        let signature = format!(
            "(mut {variable}: LazyFrame, count: usize, stage: &dyn Stage, options: &Options, span: &Span)"
        );
        let arguments = format!("{variable}, count, stage, options, span");
        let run = format!("let mut pending = 0;\nfor index in 0..count {{\n{body}\n}}");
        let count = if let Behavior::Bounded = self.behavior { "3" } else { "limit" };
        let fields: String =
            (0..self.option_count).map(|option| format!("is_enabled_{option}: bool, ")).collect();
        let mut items = vec![
            "use polars::prelude::*;\nuse tracing::Span;".to_owned(),
            format!("pub struct Options {{ {fields} }}"),
            "pub trait Stage { fn apply(&self, frame: LazyFrame) -> LazyFrame; }".to_owned(),
            "fn describe(index: usize) -> usize {\nindex * 2\n}".to_owned(),
            format!(
                "pub fn start{signature} {{\nlet count = get_count0(count);\nrun0({arguments})\n}}"
            ),
        ];
        items.extend((0..=self.implementation_count).map(|index| {
            format!(
                "pub struct Stage{index};\nimpl Stage for Stage{index} {{\n\
                 fn apply(&self, frame: LazyFrame) -> LazyFrame {{ extend0(frame) }}\n}}"
            )
        }));
        let extend = ["(frame: LazyFrame) -> LazyFrame", "frame", "frame.reverse()"];
        let update = [
            "(frame: &mut LazyFrame, stage: &dyn Stage)",
            "frame, stage",
            "*frame = stage.apply(frame.clone());",
        ];
        items.extend(create_chain("extend", self.value_helper_count, extend));
        items.extend(create_chain("update", self.reference_helper_count, update));
        let get_count = ["(limit: usize) -> usize", "limit", count];
        items.extend(create_chain("get_count", self.count_helper_count, get_count));
        items.extend(create_chain("run", self.caller_count, [&signature, &arguments, &run]));
        if self.has_reversed_items {
            items.reverse();
        }
        let comment = "\n// A SparkContext, a checkpoint and a loop { FnMut }.".repeat(3) + "\n";
        items.join("\n").replace('\n', if self.has_comments { &comment } else { "\n" })
    }
}

fn generate_program() -> impl Strategy<Value = Program> {
    let behaviors = [Behavior::Unbounded, Behavior::Truncated, Behavior::Bounded];
    let level_count = prop::sample::select(vec![0, 1, LEVEL_COUNT]);
    (
        prop::sample::select(behaviors.to_vec()),
        prop::sample::select(vec!["frame", "checkpoint", "données"]),
        any::<[bool; 5]>(),
        prop::array::uniform7(level_count),
    )
        .prop_map(|(behavior, variable, flags, counts)| Program {
            behavior,
            variable,
            has_comments: flags[0],
            has_unrelated_statements: flags[1],
            has_swapped_branches: flags[2],
            is_in_closure: flags[3],
            has_reversed_items: flags[4],
            value_helper_count: counts[0],
            reference_helper_count: counts[1],
            count_helper_count: counts[2],
            caller_count: counts[3],
            implementation_count: counts[4],
            option_count: counts[5],
            arm_count: counts[6],
        })
        // Deep chains multiply the work of one another, up to the budgets.
        .prop_filter("at most one dimension is deep", |it| {
            let counts = [it.value_helper_count, it.reference_helper_count, it.count_helper_count];
            let others = [it.caller_count, it.implementation_count, it.option_count, it.arm_count];
            counts.iter().chain(&others).filter(|&&count| count == LEVEL_COUNT).count() <= 1
        })
}

/// The verdicts of the program's loops, and the level and the lint of each finding.
fn analyze_code(code: &str) -> (Vec<String>, Vec<String>) {
    let project = Project::pasted(code);
    let verdicts =
        project.loops().iter().map(|it| it["verdict"].as_str().unwrap().into()).collect();
    (verdicts, project.findings(&[]).iter().map(support::level_and_lint).collect())
}

proptest! {
    #![proptest_config(Config {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 32,
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_rewrite_keeps_the_verdict(program in generate_program()) {
        let (expected_verdict, expected_findings): (_, &[&str]) = match program.behavior {
            Behavior::Unbounded => ("unbounded", &["error unbounded-lineage"]),
            Behavior::Truncated => ("truncated", &[]),
            Behavior::Bounded => ("bounded", &[]),
        };
        let (verdicts, findings) = analyze_code(&program.render());
        prop_assert_eq!(verdicts, [expected_verdict]);
        prop_assert_eq!(findings, expected_findings);
    }
}

/// Functions `{name}0` to `{name}30`, each of which calls the next twice.
fn create_call_tree(name: &str, signature: &str, [body, last_body]: [&str; 2]) -> String {
    let create = |level: usize| {
        let body = body.replace("NEXT", &format!("{name}{}", level + 1));
        format!(
            "fn {name}{level}{signature} {{ {} }}\n",
            if level == 30 { last_body } else { &body }
        )
    };
    (0..=30).map(create).collect()
}

const TREE: &str = "pub enum Tree { Leaf, Node(Box<Tree>) }\n";

#[test]
fn growth_that_the_budget_hides_gives_the_verdict_unknown() {
    let by_value = create_call_tree("visit", "(tree: Tree) -> Tree", ["NEXT(NEXT(tree))", "tree"])
        + "fn wrap(tree: Tree) -> Tree { Tree::Node(Box::new(tree)) }
           fn step(tree: Tree) -> Tree { wrap(visit0(tree)) }
           pub fn run(mut tree: Tree) { loop { tree = step(tree); } }";
    let bodies = ["NEXT(tree); NEXT(tree);", "*tree = keep(std::mem::replace(tree, Tree::Leaf));"];
    let by_reference = create_call_tree("visit", "(tree: &mut Tree)", bodies)
        + "fn keep(tree: Tree) -> Tree { tree }
           fn wrap(tree: &mut Tree) { *tree = Tree::Node(Box::new(std::mem::replace(tree, Tree::Leaf))); }
           fn step(tree: &mut Tree) { visit0(tree); wrap(tree); }
           pub fn run(mut tree: Tree) { loop { step(&mut tree); } }";
    for code in [by_value, by_reference] {
        assert_eq!(analyze_code(&(TREE.to_owned() + &code)), (vec!["unknown".into()], vec![]));
    }
}

#[test]
fn an_expensive_call_does_not_change_an_unrelated_verdict() {
    let code = create_call_tree("visit", "(tree: Tree) -> Tree", ["NEXT(NEXT(tree))", "tree"])
        + "pub fn run(mut first: Tree, mut second: Tree) {
               loop { first = visit0(first); second = Tree::Node(Box::new(second)); }
           }";
    let (verdicts, findings) = analyze_code(&(TREE.to_owned() + &code));
    assert_eq!(verdicts, ["unbounded"]);
    assert_eq!(findings, ["warning recursive-value"]);
}

#[test]
fn a_trip_count_that_the_budget_hides_gives_a_warning_that_names_the_call() {
    let code =
        create_call_tree("get_count", "() -> usize", ["NEXT().min(NEXT() + 1) * NEXT()", "1"])
            + "pub fn run(mut frame: polars::prelude::LazyFrame) {
               for _ in 0..get_count0() { frame = frame.reverse(); }
           }";
    let findings = Project::pasted(&code).findings(&[]);
    let summaries: Vec<_> = findings.iter().map(support::level_and_lint).collect();
    assert_eq!(summaries, ["warning unbounded-lineage"]);
    assert!(findings[0].to_string().contains("did not cover the call to `get_count"));
}

#[test]
fn callers_that_the_budget_hides_give_a_warning() {
    let signature = "(frame: polars::prelude::LazyFrame, count: usize)";
    let mut code = format!(
        "fn run0{signature} {{ let mut it = frame; for _ in 0..count {{ it = it.reverse(); }} }}\n"
    );
    for level in 1..=30 {
        let previous = level - 1;
        for name in ["left", "right"] {
            writeln!(code, "fn {name}{level}{signature} {{ run{previous}(frame, count) }}")
                .unwrap();
        }
        let calls = format!("left{level}(frame.clone(), count); right{level}(frame, count)");
        writeln!(code, "fn run{level}{signature} {{ {calls} }}").unwrap();
    }
    code += "pub fn start(frame: polars::prelude::LazyFrame) { run30(frame, 3) }";
    assert_eq!(analyze_code(&code).1, ["warning unbounded-lineage"]);
}

#[test]
fn verbose_output_lists_an_external_type_without_a_model() {
    let code = "pub fn run(mut plan: vendor::Plan) { loop { plan = plan.filter(1); } }";
    let stderr = Project::pasted(code).run(&["-v"]).stderr;
    assert!(stderr.contains("a value of type `Plan` is built on its previous value"), "{stderr}");
}
