//! The gradient-boosting example, repaired and then broken in each way: what the tool says of it,
//! against what happens when it runs on `fixtures/rdd`.

#[path = "generated/rustc.rs"]
mod rustc;
mod support;

use support::{Project, level_and_lint, repository, run};

const EXAMPLE: &str = include_str!("../fixtures/boosting/src/main.rs");
const COUNT: &str = "        let rows = predictions.count();\n";
const MARK: &str =
    "        if round % 20 == 0 {\n            predictions.checkpoint();\n        }\n";
const UNPERSIST: &str = "        previous.unpersist();\n";

#[track_caller]
fn replace_once(program: &str, old: &str, new: &str) -> String {
    assert_eq!(program.matches(old).count(), 1, "{old}");
    program.replace(old, new)
}

/// The example with these lines instead of its count, its mark and its unpersist.
fn build_program(steps: &[&str]) -> String {
    replace_once(
        &EXAMPLE.replace("\r\n", "\n"),
        &[COUNT, MARK, UNPERSIST].concat(),
        &steps.concat(),
    )
}

fn build_repaired_program() -> String {
    build_program(&[MARK, COUNT, UNPERSIST])
}

#[derive(Debug, PartialEq)]
enum Termination {
    /// It prints the labels, which the predictions have converged to.
    Finishes,
    Overflows,
    Panics,
}

#[track_caller]
fn assert_lints_and_termination(program: &str, lints: &[&str], expected: Termination) {
    assert_eq!(Project::pasted(program).lints(&[]), lints);
    let output = rustc::build_and_run(program);
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    let actual = if output.status.success() {
        let predictions: Vec<f64> = serde_json::from_str(stdout.lines().last().unwrap()).unwrap();
        let rounded: Vec<_> = predictions.iter().map(|it| (it * 1e6).round() / 1e6).collect();
        assert_eq!(rounded, [3.0, 1.0, 4.0, 1.0, 5.0]);
        Termination::Finishes
    } else if stderr.contains("task-serializer") && stderr.contains("overflowed its stack") {
        Termination::Overflows
    } else {
        assert!(stderr.contains("panicked"), "{stderr}");
        Termination::Panics
    };
    assert_eq!(actual, expected, "{stderr}");
}

#[test]
fn the_package_has_one_finding() {
    let findings = run(&repository().join("fixtures/boosting"), &["--message-format", "json"]);
    let lints: Vec<_> = findings.json().iter().map(level_and_lint).collect();
    assert_eq!(lints, ["error action-before-checkpoint"]);
}

#[test]
fn it_overflows_unmodified() {
    assert_lints_and_termination(
        EXAMPLE,
        &["error action-before-checkpoint"],
        Termination::Overflows,
    );
}

#[test]
fn it_is_clean_and_finishes_with_the_mark_first() {
    assert_lints_and_termination(&build_repaired_program(), &[], Termination::Finishes);
    let loops = Project::pasted(&build_repaired_program()).loops();
    let [carried] = &loops[..] else { panic!("{loops:?}") };
    assert_eq!(carried["verdict"], "truncated");
    // A zip and a map on each of 20 rounds, on top of the 2 levels that a truncation leaves.
    assert_eq!([&carried["step"], &carried["max_depth"]], [2, 42]);
}

#[test]
fn it_overflows_without_the_checkpoint() {
    assert_lints_and_termination(
        &build_program(&[COUNT, UNPERSIST]),
        &["error unbounded-lineage"],
        Termination::Overflows,
    );
}

#[test]
fn it_overflows_without_the_action() {
    let program = build_program(&[MARK, "        let rows = 5;\n"]);
    assert_lints_and_termination(
        &program,
        &["error checkpoint-without-action"],
        Termination::Overflows,
    );
}

#[test]
fn it_overflows_with_checkpoints_too_far_apart() {
    let program = replace_once(&build_repaired_program(), "% 20", "% 400");
    assert_lints_and_termination(&program, &["error lineage-too-deep"], Termination::Overflows);
}

#[test]
fn it_overflows_with_a_single_checkpoint() {
    let program = replace_once(&build_repaired_program(), "round % 20 == 0", "round == 20");
    assert_lints_and_termination(&program, &["error unbounded-lineage"], Termination::Overflows);
}

#[test]
fn it_overflows_when_a_closure_captures_the_last_round() {
    let capture = "let held = previous.clone();
        predictions = boost(&previous, &labels).filter(move |_| held.id() < usize::MAX)";
    let program =
        replace_once(&build_repaired_program(), "predictions = boost(&previous, &labels)", capture);
    assert_lints_and_termination(&program, &["error unbounded-lineage"], Termination::Overflows);
}

#[test]
fn it_only_wastes_work_without_persist() {
    let program = replace_once(&build_program(&[MARK, COUNT]), "&labels).persist()", "&labels)");
    assert_lints_and_termination(
        &program,
        &["warning checkpoint-without-persist"],
        Termination::Finishes,
    );
}

#[test]
fn it_only_wastes_work_with_the_unpersist_first() {
    let program = build_program(&[UNPERSIST, MARK, COUNT]);
    assert_lints_and_termination(
        &program,
        &["warning unpersist-before-action"],
        Termination::Finishes,
    );
}

#[test]
fn it_panics_without_a_directory() {
    let program =
        replace_once(&build_repaired_program(), "context.set_checkpoint_dir(\"checkpoints\");", "");
    assert_lints_and_termination(
        &program,
        &["warning missing-checkpoint-dir"],
        Termination::Panics,
    );
}
