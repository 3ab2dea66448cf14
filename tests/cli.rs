//! Command-line arguments, color, exit status and the summary line.

mod support;

use std::process::Stdio;

use support::Project;

const ERROR: &str = "pub fn rank(mut r: Rdd<f64>) { loop { r = r.map(|x| x * 0.85); } }\n";
const WARNING: &str =
    "pub fn scale(mut r: Rdd<f64>, by: &[f64]) { for b in by { r = r.map(|x| x * b); } }\n";
const OPAQUE_CALL: &str =
    "use polars::prelude::*; fn f(mut lf: LazyFrame) { loop { lf = other::step(lf); } }";

fn create_three_packages() -> Project {
    let project = Project::new(&[(
        "Cargo.toml",
        "[package]\nname = 'top'\n[workspace]\nmembers = ['crates/*']",
    )]);
    project.write("src/lib.rs", ERROR);
    for name in ["job-a", "job-b"] {
        project.write(&format!("crates/{name}/Cargo.toml"), format!("[package]\nname = '{name}'"));
        project.write(&format!("crates/{name}/src/lib.rs"), ERROR);
    }
    project
}

#[track_caller]
fn assert_usage_error(project: &Project, args: &[&str], message: &str) {
    let run = project.run(args);
    assert!(
        run.status == Some(2) && run.stdout.is_empty() && run.stderr.contains(message),
        "{run:#?}"
    );
}

#[test]
fn exit_status_distinguishes_errors_warnings_and_missing_input() {
    assert_eq!(Project::pasted(ERROR).run(&[]).status, Some(1));
    assert_eq!(Project::pasted(WARNING).run(&[]).status, Some(0));
    let empty = Project::new(&[("README.md", "")]);
    assert_usage_error(&empty, &[], "no Rust, Python or Scala code");
    assert_usage_error(&empty, &["absent.rs"], "cannot read `absent.rs`");
    assert_usage_error(&empty, &["--no-such-flag"], "--no-such-flag");
    assert_eq!(empty.run(&["--force-exclude", "README.md"]).status, Some(0));
}

#[test]
fn a_job_configuration_is_checked_without_code() {
    let run = Project::new(&[("spark-defaults.conf", "spark.executor.memory 4g\n")]).run(&[]);
    assert!(run.status == Some(0) && run.stderr.starts_with("checked 1 file"), "{run:#?}");
}

#[test]
fn the_summary_is_printed_unless_quiet() {
    let project = Project::new(&[("Cargo.toml", "[package]\nname = 'a'"), ("src/old.rs", "")]);
    project.write("src/lib.rs", format!("{ERROR}{WARNING}"));
    assert_eq!(
        project.run(&["-A", "warnings"]).stderr,
        "checked 1 file: 2 loop-carried values; 1 error, 0 warnings; findings hidden: 1 allowed by a directive or lint level; files skipped: 1 not part of any build target\n"
    );
    assert!(project.run(&["-v"]).stderr.contains("src/old.rs"));
    let quiet = project.run(&["-q"]);
    assert_eq!((quiet.stderr.as_str(), quiet.stdout), ("", project.run(&[]).stdout));
}

#[test]
fn cargo_and_clippy_arguments_are_accepted() {
    let project = Project::pasted(WARNING);
    assert_eq!(project.run(&["lineage"]).stdout, project.run(&[]).stdout);
    let arguments =
        ["lineage", "--all-features", "--locked", "--offline", "--all", "--", "-D", "warnings"];
    assert_eq!(project.run(&arguments).status, Some(1));
    assert!(project.run(&["lineage", "--help"]).stdout.contains("Exit status"));
}

#[test]
fn the_last_level_for_a_lint_wins() {
    let project = Project::pasted(ERROR);
    assert_eq!(
        project.lints(&["-A", "unbounded-lineage", "-W", "unbounded_lineage"]),
        ["warning unbounded-lineage"]
    );
    assert!(
        project.lints(&["-Dunbounded-lineage", "--allow=lineage::unbounded-lineage"]).is_empty()
    );
    assert_usage_error(&project, &["-D", "unbouned-lineage"], "did you mean `unbounded-lineage`?");
    assert_usage_error(&project, &["-D", "warning"], "did you mean `warnings`?");
}

#[test]
fn the_warnings_group_applies_to_every_warning() {
    let project = Project::pasted(&format!("{ERROR}{WARNING}"));
    assert_eq!(
        project.lints(&["-D", "warnings"]),
        ["error unbounded-lineage", "error per-item-lineage"]
    );
    assert_eq!(project.lints(&["-A", "warnings"]), ["error unbounded-lineage"]);
    assert_eq!(
        project.lints(&["-D", "warnings", "-A", "per-item-lineage"]),
        ["error unbounded-lineage"]
    );
    assert!(
        project
            .run(&["-D", "warnings"])
            .stdout
            .contains("`warnings` is denied on the command line")
    );
}

#[test]
fn an_explicit_level_overrides_a_downgrade() {
    let project = Project::pasted(OPAQUE_CALL);
    let (downgraded, denied) = (project.run(&[]), project.run(&["-D", "unbounded-lineage"]));
    assert!(
        downgraded.status == Some(0) && downgraded.stdout.contains("a warning, not an error"),
        "{downgraded:#?}"
    );
    assert!(denied.status == Some(1) && !denied.stdout.contains("not an error"), "{denied:#?}");
}

#[test]
fn an_ineffective_truncation_inherits_the_level_of_the_growth_lint() {
    let project = Project::pasted(&ERROR.replace("0.85);", "0.85).persist(); r.checkpoint();"));
    assert_eq!(project.lints(&["-W", "unbounded-lineage"]), ["warning checkpoint-without-action"]);
    let own = ["-D", "checkpoint-without-action", "-A", "unbounded-lineage"];
    assert_eq!(project.lints(&own), ["error checkpoint-without-action"]);
}

#[test]
fn packages_are_selected_as_in_cargo() {
    let project = create_three_packages();
    let list_directories = |args: &[&str]| -> Vec<_> {
        let file = |it: &serde_json::Value| {
            it["spans"][0]["file_name"].as_str().unwrap().replace("src/lib.rs", "")
        };
        project.findings(args).iter().map(file).collect()
    };
    assert_eq!(list_directories(&["--workspace"]), ["crates/job-a/", "crates/job-b/", ""]);
    assert_eq!(list_directories(&["-p", "top"]), [""]);
    assert_eq!(list_directories(&["-p", "job-*"]), ["crates/job-a/", "crates/job-b/"]);
    assert_eq!(
        list_directories(&["--workspace", "--exclude", "top", "--exclude", "job-a"]),
        ["crates/job-b/"]
    );
    assert_usage_error(&project, &["-p", "job_b"], "did you mean `job-b`?");
}

#[test]
fn manifest_path_replaces_the_current_directory() {
    let (project, other_project) = (create_three_packages(), Project::new(&[("notes.toml", "")]));
    let manifest = project.path().join("crates/job-a/Cargo.toml");
    assert_eq!(other_project.lints(&["--manifest-path", manifest.to_str().unwrap()]).len(), 3);
    assert_usage_error(
        &other_project,
        &["--manifest-path", "Cargo.toml"],
        "cannot read `Cargo.toml`",
    );
    assert_usage_error(&other_project, &["--manifest-path", "notes.toml"], "is not a `Cargo.toml`");
}

#[test]
fn the_color_flag_overrides_the_environment() {
    let project = Project::pasted(ERROR);
    let is_colored = |args: &[&str], variables: &[(&str, &str)]| {
        let mut command = support::command(project.path());
        command
            .env_remove("NO_COLOR")
            .env_remove("CARGO_TERM_COLOR")
            .envs(variables.iter().copied());
        command.args(args).output().unwrap().stdout.contains(&0x1b)
    };
    let always = ("CARGO_TERM_COLOR", "always");
    assert!(!is_colored(&[], &[]));
    assert!(is_colored(&[], &[always]));
    assert!(is_colored(&["--color", "always"], &[("NO_COLOR", "1")]));
    assert!(!is_colored(&["--color", "never"], &[always]));
    assert!(!is_colored(&[], &[always, ("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn a_broken_pipe_is_not_an_error() {
    let project = Project::pasted(WARNING);
    for args in [&["-q"][..], &["loops", "-q"], &["completions", "bash"], &["explain"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = support::command(project.path());
        let output = command.args(args).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{args:?}: {output:?}");
    }
}

#[test]
fn completions_list_flags_and_explain_lists_lints() {
    let project = Project::new(&[]);
    for shell in ["bash", "zsh", "fish"] {
        assert!(project.run(&["completions", shell]).stdout.contains("force-exclude"), "{shell}");
    }
    assert!(project.run(&["explain"]).stdout.contains("per-column-lineage          allow"));
    assert_usage_error(
        &project,
        &["explain", "per-item-lineag"],
        "did you mean `per-item-lineage`?",
    );
}

#[test]
fn every_command_that_checks_can_be_quiet() {
    let conf = ("spark-defaults.conf", "spark.executor.memory 4g\n");
    let project = Project::new(&[("main.rs", &format!("{ERROR}{WARNING}")), conf]);
    for command in [&["loops"][..], &["graph", "main.rs"], &["report"], &["memory"], &["baseline"]]
    {
        let run = project.run(&[command, &["-q"]].concat());
        assert!(run.status == Some(0) && run.stderr.is_empty(), "{command:?}: {run:#?}");
    }
    assert!(project.read("lineage-report.html").contains("unbounded-lineage"));
    assert_usage_error(&project, &["-q", "-v"], "cannot be used with");
}

#[test]
fn loops_lists_the_formats_that_it_prints() {
    let project = Project::pasted(ERROR);
    let help = project.run(&["loops", "--help"]).stdout;
    for format in ["human", "short", "json", "sarif", "github", "gitlab"] {
        let is_printed = project.run(&["loops", "--message-format", format]).status == Some(0);
        assert_eq!(help.contains(&format!("- {format}:")), is_printed, "{format}");
    }
}

#[test]
fn cargo_build_flags_and_clippy_lints_have_no_effect() {
    let project = Project::pasted(WARNING);
    let flags = "--features a,b -F c --no-default-features --keep-going --release -r -j 2 --jobs=-1 \
        --profile dev --target wasm32-wasip2 --target-dir out --no-deps -vv -- -D clippy::all";
    let run = project.run(&Vec::from_iter(flags.split_whitespace()));
    assert_eq!((run.status, run.stdout), (Some(0), project.run(&[]).stdout));
    for forbid in ["-F", "--forbid"] {
        assert_eq!(project.lints(&["--", forbid, "warnings"]), ["error per-item-lineage"]);
    }
}

#[test]
fn target_flags_select_the_files_to_report_on() {
    let project = Project::new(&[("Cargo.toml", "[package]\nname = 'job'")]);
    let files = "benches/b.rs examples/e.rs src/bin/my-tool.rs src/lib.rs src/main.rs tests/t.rs";
    files.split(' ').for_each(|path| project.write(path, ERROR));
    for (flags, expected) in [
        ("--lib", "src/lib.rs"),
        ("--bins", "src/bin/my-tool.rs src/main.rs"),
        ("--bin my-* --examples", "examples/e.rs src/bin/my-tool.rs"),
        ("--example e --test t --bench b", "benches/b.rs examples/e.rs tests/t.rs"),
        ("--tests", "src/bin/my-tool.rs src/lib.rs src/main.rs tests/t.rs"),
        ("--benches", "benches/b.rs src/bin/my-tool.rs src/lib.rs src/main.rs"),
        ("--lib --all-targets", files),
    ] {
        let findings = project.findings(&Vec::from_iter(flags.split(' ')));
        let actual = findings.iter().map(|it| it["spans"][0]["file_name"].as_str().unwrap());
        assert_eq!(Vec::from_iter(actual).join(" "), expected, "{flags}");
    }
    assert_usage_error(&project, &["--bin", "my-tol"], "did you mean `my-tool`?");
}

#[test]
fn a_file_name_after_the_separator_may_start_with_a_dash() {
    for name in ["-x.rs", "-Dump.rs", "-Fit.rs", "--allow.rs"] {
        let project = Project::new(&[(name, WARNING), ("other.rs", ERROR)]);
        assert_eq!(project.lints(&["--", name]), ["warning per-item-lineage"], "{name}");
        assert_eq!(project.lints(&["--", "-D", "warnings", name]), ["error per-item-lineage"]);
    }
}

#[test]
fn a_named_file_of_an_unsupported_type_is_an_error() {
    let project = Project::new(&[
        ("Cargo.toml", "[package]\nname = 'job'\nmetadata.lineage.engines = ['models/rdd.toml']"),
        ("models/rdd.toml", "version = 1\nname = 'rdd'"),
        ("src/lib.rs", ERROR),
        ("mapred-site.xml.j2", "<configuration/>"),
        ("notes.txt", ""),
        ("rustfmt.toml", ""),
    ]);
    for name in ["notes.txt", "rustfmt.toml"] {
        assert_usage_error(
            &project,
            &["src/lib.rs", name],
            &format!("`{name}`: unsupported file type"),
        );
        assert_eq!(project.lints(&["--force-exclude", "src/lib.rs", name]).len(), 1);
    }
    assert_eq!(project.lints(&["src/lib.rs", "mapred-site.xml.j2"]).len(), 1);
    assert_eq!(project.lints(&["models/rdd.toml"]).len(), 1);
    project.run(&["baseline"]);
    assert_eq!(project.lints(&["--no-baseline", "lineage-baseline.json"]).len(), 1);
    project.write("accepted.json", project.read("lineage-baseline.json"));
    assert_eq!(project.run(&["--baseline", "accepted.json", "accepted.json"]).status, Some(0));
}

#[test]
fn force_exclude_accepts_a_file_name_with_a_dash_and_no_separator() {
    for name in ["-x.rs", "-Dump.rs", "--allow.rs"] {
        let project = Project::new(&[(name, WARNING), ("other.rs", ERROR)]);
        assert_eq!(project.lints(&["--force-exclude", name]), ["warning per-item-lineage"]);
        let arguments = ["--force-exclude", "-D", "warnings", name];
        assert_eq!(project.lints(&arguments), ["error per-item-lineage"], "{name}");
        assert_usage_error(&project, &["--force-exclude", "-z.rs"], "unexpected argument");
    }
}

#[test]
fn dump_trace_prints_the_instructions_of_each_loop() {
    let run = Project::pasted(ERROR).run(&["loops", "--dump-trace"]);
    assert!(
        run.status == Some(0) && run.stdout.starts_with("main.rs:1:32: `r` in loop"),
        "{run:#?}"
    );
    for expected in ["= phi lineage `r` [", "= grow `map` [", "\nend loop"] {
        assert!(run.stdout.contains(expected), "{}", run.stdout);
    }
}

#[cfg(debug_assertions)]
#[test]
fn a_panic_is_confined_to_its_function() {
    let project = Project::pasted(&format!("{ERROR}{WARNING}"));
    let mut command = support::command(project.path());
    command.env("CARGO_LINEAGE_PANIC_IN", "rank").args(["--message-format", "short"]);
    let output = command.output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    let [internal_error, finding] = Vec::from_iter(stdout.lines())[..] else { panic!("{stdout}") };
    let expected = "main.rs:1:8: warning[lineage::unchecked-code]: `rank`";
    assert!(internal_error.starts_with(expected), "{stdout}");
    assert!(finding.contains("warning[lineage::per-item-lineage]"), "{stdout}");
    assert!(output.status.success());
}

#[cfg(target_os = "linux")]
#[test]
fn many_threads_fit_in_a_limited_address_space() {
    let project = Project::new(&[]);
    (0..64).for_each(|index| project.write(&format!("job{index}.rs"), WARNING));
    let mut command = std::process::Command::new("sh");
    command.args([
        "-c",
        "ulimit -v 4000000 && exec \"$0\" --message-format short",
        support::BINARY,
    ]);
    let output =
        command.env("RAYON_NUM_THREADS", "64").current_dir(project.path()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(String::from_utf8_lossy(&output.stdout).matches("per-item-lineage").count(), 64);
}

#[cfg(unix)]
#[test]
fn report_writes_directly_to_a_named_pipe_or_device() {
    let project = Project::pasted(ERROR);
    let run = project.run(&["report", "-o", "/dev/stdout"]);
    assert!(run.status == Some(0) && run.stdout.contains("</html>"), "{run:#?}");

    let path = project.path().join("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
    let reader = std::thread::spawn(|| std::fs::read_to_string(path).unwrap());
    assert_eq!(project.run(&["report", "-o", "pipe"]).status, Some(0));
    assert_eq!(reader.join().unwrap(), run.stdout);
}
