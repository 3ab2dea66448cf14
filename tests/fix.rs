//! `--fix` and `--diff`.
//!
//! Each program in `tests/fix` is a diff with full context: a fix removes the `-` lines and adds
//! the `+` lines. A function whose name starts with `unfixable_` has one finding for which no fix
//! is safe.

mod support;

use std::process::Command;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use support::{Project, repository};

const FIX: &[&str] = &["--fix", "--unsafe-fixes", "--allow-no-vcs"];
const MAIN: &str = "src/main.rs";

const UNFIXED: &str = "\
fn train(mut data: Rdd, iterations: u64) {
    for step in 1..=iterations {
        data = data.map(|x| x + 1).persist();
        if step % 10 == 0 {
            data.checkpoint();
        }
    }
}
";

fn get_fixed_code() -> String {
    UNFIXED.replace("checkpoint();\n", "checkpoint();\n            data.count();\n")
}

/// Returns the fixture `name` before and after it is fixed.
fn read_before_and_after(name: &str) -> [String; 2] {
    let both = std::fs::read_to_string(repository().join(format!("tests/fix/{name}.txt"))).unwrap();
    ['+', '-'].map(|other| {
        let lines = both.lines().filter(|line| !line.starts_with(other));
        lines.flat_map(|line| [line.get(1..).unwrap_or_default(), "\n"]).collect()
    })
}

fn create_package(engine: &str, main: &str) -> Project {
    let manifest = format!(
        "[package]\nname = \"job\"\nedition = \"2024\"\n\
         [dependencies]\n{engine} = \"*\"\n[workspace]\n"
    );
    Project::new(&[("Cargo.toml", &manifest), (MAIN, main)])
}

#[track_caller]
fn run_successfully(project: &Project, program: &str, args: &[&str]) -> [String; 2] {
    let mut command = Command::new(program);
    command.env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE").env_remove("GIT_WORK_TREE");
    let output = command.args(args).current_dir(project.path()).output().unwrap();
    let printed = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{program} {args:?}: {}", printed[1]);
    printed
}

/// Builds the program against the stub engine. Returns what it prints and its greatest depth.
fn build_and_run(project: &Project, engine: &str) -> (String, u64) {
    let rustc =
        |args: &[&str]| run_successfully(project, "rustc", &[&["--edition=2024"], args].concat());
    let library = format!("lib{engine}.rlib");
    if !project.path().join(&library).exists() {
        let stub = repository().join("tests/fix/stub.rs");
        rustc(&[
            "--crate-type=lib",
            "--crate-name",
            engine,
            "--cfg",
            engine,
            stub.to_str().unwrap(),
        ]);
    }
    rustc(&[MAIN, "--extern", &format!("{engine}={library}")]);
    let [results, depths] =
        run_successfully(project, project.path().join("main").to_str().unwrap(), &["300"]);
    let depths = depths.lines().map(|line| line.split_once(' ').unwrap().1.parse().unwrap());
    (results, depths.max().unwrap_or(0))
}

/// Fixes a program, and checks that it compiles, prints the same results and needs no more fixes.
/// Returns the maximum depths before and after.
fn fix_and_run(project: &Project, engine: &str) -> [u64; 2] {
    let (results, depth_before) = build_and_run(project, engine);
    let run = project.run(FIX);
    let (once, findings) = (project.read(MAIN), project.findings(&[]));
    assert_eq!(findings.len(), once.matches("fn unfixable_").count(), "{once}\n{}", run.stdout);
    let (fixed_results, depth_after) = build_and_run(project, engine);
    assert!(!results.is_empty());
    assert_eq!(fixed_results, results);
    project.run(FIX);
    assert_eq!(project.read(MAIN), once);
    [depth_before, depth_after]
}

fn check_fixture(name: &str, engine: &str) -> [u64; 2] {
    let [before, after] = read_before_and_after(name);
    let project = create_package(engine, &before);
    let depths = fix_and_run(&project, engine);
    let actual = project.read(MAIN);
    assert!(actual == after, "{}", similar::TextDiff::from_lines(&after, &actual).unified_diff());
    depths
}

#[track_caller]
fn assert_truncated([before, after]: [u64; 2]) {
    assert!(before >= 299 && after <= 21, "{before} levels, then {after}");
}

#[test]
fn checkpoint_marks_and_actions_are_repaired() {
    assert_truncated(check_fixture("rdd", "rdd"));
}

#[test]
fn fallible_truncations_are_inserted() {
    assert_truncated(check_fixture("polars", "polars"));
}

#[test]
fn async_truncations_are_inserted() {
    assert_truncated(check_fixture("datafusion", "datafusion"));
}

#[test]
fn shadowed_truncations_are_assigned() {
    assert_truncated(check_fixture("spark_connect", "spark_connect"));
}

#[test]
fn async_code_gets_the_async_checkpoint() {
    assert_truncated(check_fixture("spark_connect_async", "spark_connect"));
}

/// Fixes the fixture `name`, which `encode` converts to the contents of the file `path`.
fn check_encoded_fixture(name: &str, path: &str, encode: fn(&str) -> String) {
    let [before, after] = read_before_and_after(name).map(|code| encode(&code));
    let project = Project::new(&[(path, &before)]);
    project.run(FIX);
    let actual = project.read(path);
    assert!(actual == after, "{}", similar::TextDiff::from_lines(&after, &actual).unified_diff());
    assert_eq!(project.findings(&[]).len(), after.matches("def unfixable_").count());
}

#[test]
fn scala_is_fixed() {
    check_encoded_fixture("scala", "Job.scala", str::to_owned);
    check_encoded_fixture("scala", "Job.scala", |code| code.replace('\n', "\r\n"));
}

#[test]
fn python_is_fixed() {
    check_encoded_fixture("python", "job.py", str::to_owned);
    check_encoded_fixture("python", "job.py", |code| code.replace("    ", "\t"));
}

#[test]
fn notebook_cells_are_fixed() {
    check_encoded_fixture("python", "job.ipynb", |code| {
        let cells = code.split("\n\n\n").map(|cell| {
            let lines = Vec::from_iter(cell.split_inclusive('\n'));
            serde_json::json!({ "cell_type": "code", "source": lines })
        });
        format!("{:#}", serde_json::json!({ "cells": Vec::from_iter(cells) }))
    });
}

#[test]
fn the_async_checkpoint_requires_its_trait_in_scope() {
    let code = "use spark_connect::{DataFrame, Result, ext::DataFrameWriterExt};
        async fn save(mut frame: DataFrame, rounds: u64) -> Result<()> {
            for round in 0..rounds { frame = frame.filter(round); }
            frame.write().save_async(None).await
        }";
    let project = create_package("spark_connect", code);
    assert_eq!(project.run(FIX).status, Some(1));
    assert_eq!(project.read(MAIN), code);
}

#[test]
fn a_new_materialization_requires_unsafe_fixes() {
    let unbounded = "fn widen(mut frame: polars::prelude::LazyFrame) -> PolarsResult<()> {
        loop {
            frame = frame.reverse();
        }\n}\nuse polars::prelude::*;\n";
    let project = Project::new(&[("a.rs", UNFIXED), ("b.rs", unbounded)]);
    let findings = project.findings(&[]);
    assert!(findings[0].to_string().contains("MachineApplicable"), "{findings:#?}");
    assert!(findings[1].to_string().contains("MaybeIncorrect"), "{findings:#?}");
    assert!(!findings[1].to_string().contains("MachineApplicable"), "{findings:#?}");
    let help = "fixes available: 1 with `--fix`, 1 with `--fix --unsafe-fixes`";
    assert!(project.run(&[]).stderr.contains(help));
    assert_eq!(project.run(&["--unsafe-fixes"]).status, Some(2));

    let safe_diff = project.run(&["--diff"]);
    assert!(safe_diff.stdout.contains("count()") && !safe_diff.stdout.contains("collect()"));
    assert!(safe_diff.stderr.contains("--unsafe-fixes"), "{safe_diff:?}");
    let full_diff = project.run(&["--diff", "--unsafe-fixes"]).stdout;
    assert!(full_diff.contains("count()") && full_diff.contains("collect()"), "{full_diff}");

    let run = project.run(&["--fix", "--allow-no-vcs"]);
    assert!(run.status == Some(1) && run.stderr.contains("--unsafe-fixes"), "{run:?}");
    assert_eq!([project.read("a.rs"), project.read("b.rs")], [&get_fixed_code(), unbounded]);
    assert_eq!(project.run(FIX).status, Some(0));
    assert!(project.read("b.rs").contains("collect()"));
}

#[test]
fn a_workspace_dsl_is_called_as_it_is_declared() {
    check_fixture("in_house", "rdd");
}

#[test]
fn any_order_of_a_loops_statements_is_fixed() {
    let headers = [
        ("for step in 0..iterations {", ""),
        ("for step in 1..=iterations {", ""),
        ("let mut step = 0;\n    while step < iterations {", "step += 1;"),
    ];
    let growths = [
        "data = data.map(|x| x * 7 + 1); // note",
        "data = data.map(|x| x + 2).persist();",
        "let next = data.map(|x| x + 3).persist();\n        data = next;",
    ];
    let others = vec![
        "data.count(); // note",
        "println!(\"{}\", data.count());",
        "// note\n        if step % 10 == 0 {\n            data.checkpoint(); // note\n        }",
        "if step == 1000 { break; }",
        "/* note */ println!(\"{step}\");",
    ];
    let others = prop::sample::subsequence(others, 0..=5).prop_shuffle();
    let loops = prop::collection::vec((0..headers.len(), 0..growths.len(), others), 60);
    let loops = loops.new_tree(&mut TestRunner::deterministic()).unwrap().current();

    let (mut text, mut calls) = ("use rdd::*;\n".to_owned(), String::new());
    for (index, (header, growth, others)) in loops.into_iter().enumerate() {
        let ((header, increment), growth, others) =
            (headers[header], growths[growth], others.join("\n        "));
        text += &format!(
            "fn job{index}(mut data: Rdd, iterations: u64) {{\n    {header}\n        \
             {growth}\n        {others}\n        {increment}\n    }}\n    \
             data.name(\"job{index}\");\n}}\n"
        );
        calls += &format!("job{index}(context.parallelize(1), iterations);\n");
    }
    text += &format!(
        "fn main() {{\nlet iterations = std::env::args().nth(1).unwrap().parse().unwrap();\n\
         let context = SparkContext::new();\ncontext.set_checkpoint_dir(\"here\");\n{calls}}}\n"
    );
    let project = create_package("rdd", &text);
    assert_truncated(fix_and_run(&project, "rdd"));
    assert_eq!(project.read(MAIN).matches("note").count(), text.matches("note").count());
}

#[test]
fn encoding_indentation_and_line_endings_are_preserved() {
    let styles: [fn(&str) -> String; 3] = [
        |text| format!("\u{feff}// Größe 大小\n{text}").replace('\n', "\r\n"),
        |text| text.replace("    ", "\t"),
        |text| text.replace("    ", "  ").trim_end().to_owned(),
    ];
    let [before, after] = read_before_and_after("rdd");
    for style in styles {
        let project = create_package("rdd", &style(&before));
        project.run(FIX);
        assert_eq!(project.read(MAIN), style(&after));
    }
}

#[test]
fn no_fix_is_made_that_could_change_the_result() {
    let gradients = "use candle_core::{Result, Tensor, Var};
        fn train(weights: Var, mut state: Tensor) -> Result<()> {
            loop {
                state = state.mul(&weights)?;
                let _ = state.detach();
                state.backward()?;
            }
        }";
    let infinite = "fn sieve(mut numbers: Box<dyn Iterator<Item = u64>>) {
            loop {
                numbers = Box::new(numbers.filter(|number| number % 3 != 0));
            }
        }";
    let no_directory = "fn train(mut data: Rdd) { loop { data = data.map(|x| x + 1); } }";
    let conditional = UNFIXED.replace("data.checkpoint", "#[cfg(unix)]\ndata.checkpoint");
    let conditional = conditional.replace("data = ", "#[cfg(unix)]\ndata = ");
    let broken = format!("{UNFIXED}const LIMIT: u64 = 1 +;\n");
    for code in [gradients, infinite, no_directory, &conditional, &broken] {
        let project = Project::pasted(code);
        assert_eq!(project.run(FIX).status, Some(1), "{code}");
        assert_eq!(project.read("main.rs"), code);
    }
}

#[test]
fn a_char_is_not_used_as_a_counter() {
    let code = "use polars::prelude::*;
        fn widen(mut frame: LazyFrame, last: char) -> PolarsResult<()> {
            for letter in 'a'..=last { frame = frame.with_column(lit(1)); }
        }";
    let patch = Project::pasted(code).run(&["--diff", "--unsafe-fixes"]).stdout;
    assert!(patch.contains("iteration == 20") && !patch.contains('%'), "{patch}");
}

#[test]
fn consecutive_loops_each_get_a_counter() {
    let code = "use polars::prelude::*;
        fn widen(mut left: LazyFrame, mut right: LazyFrame, count: u64) -> PolarsResult<()> {
            for _ in 0..count { left = left.reverse(); }
            for _ in 0..count { right = right.reverse(); }
        }";
    let project = Project::pasted(code);
    let patch = project.run(&["--diff", "--unsafe-fixes"]).stdout;
    assert_eq!(patch.matches("let mut iteration").count(), 2, "{patch}");
    assert_eq!(project.run(FIX).status, Some(0));
}

#[test]
fn a_suggestion_does_not_quote_a_generated_line() {
    let findings = Project::pasted(&UNFIXED.replace('\n', &" ".repeat(200))).findings(&[]);
    assert_eq!(findings[0]["spans"][0]["text"], serde_json::json!([]));
    assert!(findings[0].to_string().len() < 10_000 && findings[0].to_string().contains("count()"));
}

#[test]
fn only_selected_files_and_findings_are_fixed() {
    let allowed =
        UNFIXED.replace("    for", "    // lineage: allow(checkpoint-without-action)\n    for");
    let project = Project::new(&[("a.rs", UNFIXED), ("b.rs", UNFIXED), ("c.rs", &allowed)]);
    let run = project.run(&["--fix", "--allow-no-vcs", "a.rs", "c.rs"]);
    assert_eq!(run.status, Some(0), "{run:?}");
    assert!(run.stderr.contains("fixed 1 finding in a.rs"), "{run:?}");
    assert_eq!(
        ["a.rs", "b.rs", "c.rs"].map(|it| project.read(it)),
        [&get_fixed_code(), UNFIXED, &allowed]
    );
}

fn run_git(project: &Project, args: &[&str]) {
    let settings = ["-c", "user.name=test", "-c", "user.email=test", "-c", "commit.gpgsign=false"];
    run_successfully(project, "git", &[&settings, args].concat());
}

fn create_repository(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    for args in [&["init"][..], &["add", "."], &["commit", "-m", "start"]] {
        run_git(&project, args);
    }
    project
}

#[test]
fn a_diff_writes_nothing_and_applies_as_a_patch() {
    let crlf = |text: &str| text.replace('\n', "\r\n");
    let project = create_repository(&[("my jobs/main.rs", &crlf(UNFIXED))]);
    let run = project.run(&["--diff"]);
    assert_eq!((run.status, project.read("my jobs/main.rs")), (Some(1), crlf(UNFIXED)));
    project.write("fixes.patch", run.stdout);
    run_git(&project, &["apply", "fixes.patch"]);
    assert_eq!(project.read("my jobs/main.rs"), crlf(&get_fixed_code()));
    let again = project.run(&["--diff"]);
    assert_eq!((again.status, &*again.stdout), (Some(0), ""));
}

#[test]
fn a_diff_outside_the_current_directory_is_relative_to_the_root() {
    let project = create_repository(&[
        ("Cargo.toml", "[workspace]\nmembers = ['a', 'b']"),
        ("a/Cargo.toml", "[package]\nname = 'a'"),
        ("a/src/lib.rs", UNFIXED),
        ("b/Cargo.toml", "[package]\nname = 'b'"),
        ("b/src/lib.rs", UNFIXED),
    ]);
    let member = project.path().join("a");
    assert!(support::run(&member, &["--diff", "-p", "a"]).stdout.starts_with("--- a/src/lib.rs"));
    let run = support::run(&member, &["--diff"]);
    assert!(run.stderr.contains("apply the patch in"), "{run:?}");
    project.write("fixes.patch", run.stdout);
    run_git(&project, &["apply", "fixes.patch"]);
    assert_eq!(
        ["a/src/lib.rs", "b/src/lib.rs"].map(|it| project.read(it)),
        [get_fixed_code(), get_fixed_code()]
    );
}

#[test]
fn a_diff_contains_no_escape_sequence_or_ci_command() {
    let hostile = "/*\n::error::forged */\n        if";
    let run = Project::pasted(&UNFIXED.replace("if", hostile)).run(&["--diff"]);
    assert!(run.stdout.contains("forged"), "{run:?}");
    assert!(!run.stdout.lines().any(|line| line.trim_start().starts_with("::")), "{run:?}");
    let run = Project::pasted(&UNFIXED.replace("();", "(); // \u{1b}[2J"))
        .run(&["--diff", "--color=always"]);
    assert!(run.stdout.contains("[2J") && !run.stdout.contains('\u{1b}'), "{run:?}");
    assert!(run.stderr.contains("will not apply"), "{run:?}");
}

#[test]
fn a_diff_applies_wherever_a_line_starts_with_a_path_separator() {
    let line_count = UNFIXED.lines().count();
    for index in 1..line_count {
        let add_lines = |text: &str, index| {
            let mut lines: Vec<_> = text.lines().collect();
            lines.insert(index, "    ::std::println!();");
            format!("{}{}fn last() {{\n::std::println!();\n}}", lines.join("\n"), "\n".repeat(12))
        };
        let project = create_repository(&[("main.rs", &add_lines(UNFIXED, index))]);
        let patch = project.run(&["--diff"]).stdout;
        assert!(!patch.lines().any(|line| line.trim_start().starts_with("::")), "{patch}");
        assert_eq!(patch.matches("@@ -").count(), 1, "{patch}");
        project.write("fixes.patch", patch);
        run_git(&project, &["apply", "fixes.patch"]);
        assert_eq!(
            project.read("main.rs"),
            add_lines(&get_fixed_code(), index + usize::from(index >= 5))
        );
    }
}

#[test]
fn a_diff_applies_to_a_file_without_a_final_newline() {
    let project = create_repository(&[("main.rs", UNFIXED.trim_end())]);
    project.write("fixes.patch", project.run(&["--diff"]).stdout);
    run_git(&project, &["apply", "fixes.patch"]);
    assert_eq!(project.read("main.rs"), get_fixed_code().trim_end());
}

#[test]
fn a_repository_that_git_cannot_read_is_still_a_repository() {
    let project = create_repository(&[("main.rs", "")]);
    project.write("main.rs", UNFIXED);
    let failures = [("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1", "ownership"), ("PATH", "", "run git")];
    for (variable, value, cause) in failures {
        let mut command = support::command(project.path());
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_GLOBAL", "missing");
        let output = command.env(variable, value).args(FIX).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(stderr.contains(cause) && !stderr.contains("--allow-no-vcs"), "{stderr}");
        assert_eq!((output.status.code(), &*project.read("main.rs")), (Some(2), UNFIXED));
    }
}

#[test]
fn uncommitted_files_are_refused() {
    let assert_refused = |project: &Project, flag: &str| {
        let (before, run) = (project.read("b.rs"), project.run(&["--fix"]));
        assert_eq!(run.status, Some(2), "{run:?}");
        assert!(run.stderr.contains(flag), "{run:?}");
        assert_eq!([project.read("a.rs"), project.read("b.rs")], [UNFIXED, &before]);
        assert_eq!(project.run(&["--fix", flag]).status, Some(0));
        assert_eq!(project.read("a.rs"), get_fixed_code());
    };
    assert_refused(&Project::new(&[("a.rs", UNFIXED), ("b.rs", UNFIXED)]), "--allow-no-vcs");
    for (is_tracked, is_staged) in [(true, false), (true, true), (false, false)] {
        let project =
            create_repository(&[("a.rs", UNFIXED), (if is_tracked { "b.rs" } else { "c.rs" }, "")]);
        project.write("b.rs", UNFIXED);
        if is_staged {
            run_git(&project, &["add", "."]);
        }
        assert_eq!(project.run(FIX).status, Some(2));
        assert_refused(&project, "--allow-dirty");
    }
}

#[test]
fn changes_to_other_files_and_to_line_endings_are_ignored() {
    let project = create_repository(&[("main.rs", UNFIXED), ("notes.txt", "")]);
    project.write("notes.txt", "changed");
    project.write("main.rs", UNFIXED.replace('\n', "\r\n"));
    assert_eq!(project.run(&["--fix"]).status, Some(0));
    assert_eq!(project.read("main.rs"), get_fixed_code().replace('\n', "\r\n"));
}

#[cfg(unix)]
#[test]
fn the_repositorys_own_programs_are_not_run() {
    let project =
        create_repository(&[("main.rs", UNFIXED), (".gitattributes", "*.rs filter=own diff=own")]);
    for key in ["core.fsmonitor", "filter.own.clean", "filter.own.smudge", "diff.own.textconv"] {
        run_git(&project, &["config", key, "touch ran; false"]);
    }
    project.write("main.rs", UNFIXED);
    assert_eq!(project.run(&["--fix"]).status, Some(0));
    assert!(!project.path().join("ran").exists());
    run_git(&project, &["status"]);
    assert!(project.path().join("ran").exists(), "`git status` does run them");
}

#[cfg(unix)]
#[test]
fn symlinks_and_permissions_are_preserved() {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    let project = create_package("rdd", "mod job;\nfn main() {}\n");
    project.write("elsewhere/job.txt", UNFIXED);
    let [real, link] = ["elsewhere/job.txt", "src/job.rs"].map(|it| project.path().join(it));
    fs::set_permissions(&real, fs::Permissions::from_mode(0o750)).unwrap();
    symlink(&real, &link).unwrap();
    project.run(FIX);
    assert_eq!(project.read("elsewhere/job.txt"), get_fixed_code());
    assert!(link.is_symlink());
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o750);
    assert_eq!(fs::read_dir(real.parent().unwrap()).unwrap().count(), 1);
}
