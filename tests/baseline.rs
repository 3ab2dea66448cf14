//! The baseline accepts today's findings and no others.

mod support;

use support::Project;

const FILE: &str = "lineage-baseline.json";
const LOOP: &str = "loop { sums = sums.map(|sum| sum + step(1, \"//\")); }";

fn format_function(name: &str, body: &str) -> String {
    format!("pub fn {name}(mut sums: Rdd<u64>) {{ {body} }}\n")
}

fn create_project_with_baseline() -> Project {
    let project =
        Project::new(&[("Cargo.toml", "[package]\nname = 'old'"), ("src/lib.rs", "mod a; mod b;")]);
    project.write("src/a.rs", format_function("first", LOOP));
    project.write("src/b.rs", format_function("second", LOOP));
    assert!(project.run(&["baseline"]).stderr.contains("accepts 2 findings"));
    project
}

#[track_caller]
fn assert_passes(project: &Project, args: &[&str], fixed: &[&str]) {
    let run = project.run(args);
    let actual: Vec<_> =
        run.stderr.lines().filter_map(|line| line.strip_prefix("fixed: ")).collect();
    assert!(run.status == Some(0) && run.stdout.is_empty() && actual == fixed, "{run:#?}");
}

#[test]
fn it_applies_from_any_directory_and_for_any_path() {
    let project = create_project_with_baseline();
    assert!(project.run(&[]).stderr.contains("2 in the baseline"));
    assert_passes(&project, &["-D", "warnings", "src/a.rs"], &[]);
    assert_eq!(support::run(&project.path().join("src"), &[]).status, Some(0));
    assert_eq!(Project::new(&[]).run(&[project.path().to_str().unwrap()]).status, Some(0));
    assert_eq!(project.lints(&["--no-baseline"]).len(), 2);
}

#[test]
fn it_matches_after_reformatting() {
    let project = create_project_with_baseline();
    let formatted = "\u{feff}fn new() {}\n\npub fn first(\n\tmut sums: Rdd<u64>,\n) {\n\tloop {\n\t\tsums = sums // why\n\t\t\t.map(|sum| {\n/* so */ sum + step(\n1,\n\"//\",\n)\n});\n\t}\n}\n";
    project.write("src/a.rs", formatted.replace('\n', "\r\n"));
    project.write(FILE, format!("\u{feff}{}", project.read(FILE).replace('\n', "\r\n")));
    assert_passes(&project, &[], &[]);
}

#[test]
fn a_new_finding_fails_even_if_it_is_a_copy() {
    let project = create_project_with_baseline();
    project.write("src/a.rs", format_function("copy", LOOP) + &format_function("first", LOOP));
    assert_eq!(project.findings(&[])[0]["spans"][0]["line_start"], 1);
    project.write(
        "src/a.rs",
        format_function("first", &format!("if fast() {{ {LOOP} }} else {{ {LOOP} }}")),
    );
    assert_eq!(project.lints(&[]), ["error unbounded-lineage"]);
}

#[test]
fn a_fixed_entry_is_named_and_can_be_pruned() {
    let project = create_project_with_baseline();
    project.write("src/a.rs", format_function("first", ""));
    assert_passes(&project, &[], &["src/a.rs: `unbounded-lineage` in `first`"]);
    project.write("src/a.rs", format_function("first", "") + &format_function("third", LOOP));
    assert!(
        project
            .run(&["baseline", "--prune"])
            .stderr
            .contains("accepts 1 finding: 0 added, 1 fixed")
    );
    assert_eq!(project.run(&[]).status, Some(1));

    project.write("src/lib.rs", "");
    std::fs::remove_file(project.path().join("src/b.rs")).unwrap();
    assert_passes(&project, &[], &["src/b.rs: `unbounded-lineage` in `second`"]);
}

#[test]
fn a_run_that_does_not_check_an_entry_retains_it() {
    let project = create_project_with_baseline();
    project.write("tests/it.rs", format_function("third", LOOP));
    project.write("examples/demo.rs", "fn main() {}");
    project.run(&["baseline", "--all-targets"]);
    let before = project.read(FILE);
    for args in [&[][..], &["src/a.rs"], &["--examples"], &["-A", "unbounded-lineage"]] {
        assert_passes(&project, args, &[]);
        project.run(&[&["baseline"], args].concat());
        assert_eq!(project.read(FILE), before);
    }
    project.write("src/a.rs", b"\xff");
    project.run(&["baseline", "--prune"]);
    assert_eq!(project.read(FILE), before);
}

#[test]
fn a_named_test_is_not_fixed_by_a_run_that_skips_it() {
    let project = create_project_with_baseline();
    project.write("tests/it.rs", format_function("third", LOOP));
    project.run(&["baseline", "tests"]);
    assert_passes(&project, &[], &[]);
    assert_passes(&project, &["tests"], &[]);
}

#[test]
fn it_can_have_a_custom_path() {
    let project = create_project_with_baseline();
    project.write("ci/.keep", "");
    assert_eq!(project.run(&["--baseline", "ci/accepted.json"]).status, Some(2));
    project.run(&["baseline", "--baseline", "ci/accepted.json"]);
    assert!(project.read("ci/accepted.json").contains("\"../src/a.rs\""));
    assert_passes(&project, &["--baseline", "ci/accepted.json"], &[]);
}

#[cfg(unix)]
#[test]
fn a_symlink_and_permissions_are_preserved() {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    let project = Project::pasted(&format_function("first", LOOP));
    let [real, link] = ["real.json", FILE].map(|it| project.path().join(it));
    symlink("real.json", &link).unwrap();
    project.run(&["baseline"]);
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    project.write("main.rs", format_function("second", LOOP));
    project.run(&["baseline"]);
    assert!(link.is_symlink() && project.read("real.json").contains("second"));
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn an_invalid_file_is_refused_and_not_modified() {
    let project = create_project_with_baseline();
    for (text, cause) in [
        (r#"{"version": 3, "other": 0}"#, "version 3"),
        ("{\n<<<<<<< ours", "line 2"),
        ("{}", "`version`"),
    ] {
        project.write(FILE, text);
        for run in [project.run(&[]), project.run(&["baseline"])] {
            assert!(
                run.status == Some(2) && run.stderr.contains(FILE) && run.stderr.contains(cause),
                "{run:#?}"
            );
        }
        assert_eq!(project.read(FILE), text);
    }
}

#[test]
fn a_version_1_file_matches() {
    let stored = r#"{"version": 1, "findings": [{"file": "main.rs", "lint": "unbounded-lineage", "fingerprint": "bc2b510e902f22f6"}]}"#;
    let code = "fn train(mut ranks: Rdd<f64>) { loop { ranks = ranks.map(|rank| rank * 0.85); } }";
    assert_passes(&Project::new(&[("main.rs", code), (FILE, stored)]), &[], &[]);
}

#[test]
fn a_version_1_entry_at_a_method_name_matches() {
    let stored = r#"{"version": 1, "findings": [{"file": "main.rs", "lint": "checkpoint-without-persist", "fingerprint": "48bf9d99113a2b0a"}]}"#;
    let code = "fn train(mut r: Rdd<f64>) { loop { r = r.map(g); r.checkpoint(job.checkpoint_kind); r.count(); } }";
    assert_passes(&Project::new(&[("main.rs", code), (FILE, stored)]), &[], &[]);
}

fn create_datafusion_project(body: &str) -> Project {
    let project = Project::new(&[]);
    write_datafusion_function(&project, body);
    project
}

fn write_datafusion_function(project: &Project, body: &str) {
    let signature = "pub fn build(mut frame: DataFrame, limit: u32, items: &[u32]) -> Result<()>";
    project.write("main.rs", format!("use datafusion::prelude::*;\n{signature} {{ {body} }}\n"));
}

fn format_filter_loop(range: &str) -> String {
    format!("for i in {range} {{ frame = frame.filter(col(\"a\").gt(lit(i)))?; }}")
}

/// The `file function lint level` of each entry.
fn read_entries(project: &Project) -> Vec<String> {
    let document: serde_json::Value = serde_json::from_str(&project.read(FILE)).unwrap();
    assert_eq!(document["version"], 2);
    let format_entry = |entry: &serde_json::Value| {
        ["file", "function", "lint", "level"]
            .map(|key| entry[key].as_str().unwrap_or("-"))
            .join(" ")
    };
    document["findings"].as_array().unwrap().iter().map(format_entry).collect()
}

fn downgrade_to_version_1(project: &Project) {
    let text = project.read(FILE).replace("\"version\": 2", "\"version\": 1");
    project.write(FILE, text.lines().filter(|it| !it.contains("\"level\"")).collect::<String>());
}

#[test]
fn an_accepted_warning_is_reported_when_it_becomes_an_error() {
    let project = create_datafusion_project(&format_filter_loop("0..70"));
    assert_eq!(project.lints(&[]), ["warning lineage-too-deep"]);
    project.run(&["baseline"]);
    assert_passes(&project, &["-D", "warnings"], &[]);

    write_datafusion_function(&project, &format_filter_loop("0..70000"));
    let run = project.run(&[]);
    assert!(run.status == Some(1) && !run.stderr.contains("fixed:"), "{run:#?}");
    assert!(run.stdout.contains("as a warning"), "{run:#?}");
    project.run(&["baseline", "--prune"]);
    assert_eq!(read_entries(&project), ["main.rs build lineage-too-deep warning"]);
    project.run(&["baseline"]);
    assert_eq!(read_entries(&project), ["main.rs build lineage-too-deep error"]);

    write_datafusion_function(&project, &format_filter_loop("0..70"));
    assert_passes(&project, &[], &[]);
    project.run(&["baseline", "--prune"]);
    assert_eq!(read_entries(&project), ["main.rs build lineage-too-deep warning"]);
}

#[test]
fn copies_with_different_levels_match_in_either_order() {
    let format_branches = |ranges: [&str; 2]| {
        let [first, second] = ranges.map(format_filter_loop);
        format!("if limit == 0 {{ {first} }} else {{ {second} }}")
    };
    let project = create_datafusion_project(&format_branches(["0..70000", "0..70"]));
    project.run(&["baseline"]);
    write_datafusion_function(&project, &format_branches(["0..70", "0..70000"]));
    assert_passes(&project, &[], &[]);
    write_datafusion_function(&project, &format_branches(["0..70000", "0..70000"]));
    assert_eq!(project.lints(&[]), ["error lineage-too-deep"]);
}

#[test]
fn a_finding_whose_lint_changed_is_not_fixed() {
    let project = create_datafusion_project(&format_filter_loop("items"));
    project.run(&["baseline"]);
    write_datafusion_function(&project, &format_filter_loop("0..limit"));
    let run = project.run(&[]);
    assert!(run.status == Some(1) && !run.stderr.contains("fixed:"), "{run:#?}");
    assert!(run.stdout.contains("accepts this code as `per-item-lineage`"), "{run:#?}");
    assert!(project.run(&["baseline"]).stderr.contains("1 added, 0 fixed"));
    assert_eq!(read_entries(&project), ["main.rs build unbounded-lineage error"]);
}

#[test]
fn entries_of_both_versions_match_after_a_move_or_a_rename() {
    for version in [1, 2] {
        for (file, name) in [("a", "renamed"), ("c", "first"), ("c", "renamed")] {
            let project = create_project_with_baseline();
            if version == 1 {
                downgrade_to_version_1(&project);
            }
            std::fs::remove_file(project.path().join("src/a.rs")).unwrap();
            let path = format!("src/{file}.rs");
            project.write("src/lib.rs", format!("mod {file}; mod b;"));
            project.write(&path, format_function(name, LOOP));
            assert_passes(&project, &[], &[]);
            assert_passes(&project, &[&path], &[]);
            assert!(project.run(&["baseline"]).stderr.contains("2 findings: 0 added, 0 fixed"));
            let expected = format!("{path} {name} unbounded-lineage error");
            assert!(read_entries(&project).contains(&expected), "{}", project.read(FILE));
        }
    }
}

#[test]
fn a_function_matches_after_it_moves_to_another_module() {
    let project = create_project_with_baseline();
    project.write("src/a.rs", "");
    project.write("src/b.rs", format_function("first", LOOP) + &format_function("second", LOOP));
    assert_passes(&project, &[], &[]);
}

#[test]
fn a_copy_is_not_mistaken_for_a_move_or_a_rename() {
    let (first, second) = (format_function("first", LOOP), format_function("second", LOOP));
    let (fixed, copy) = (format_function("first", ""), format_function("copy", LOOP));
    let renamed = format_function("renamed", LOOP);
    for (a_text, b_text) in [
        // The original remains.
        (&*first, format!("{second}{first}")),
        // The original function remains, and its finding is fixed.
        (&fixed, format!("{second}{first}")),
        // One entry cannot accept both the renamed function and a copy.
        (&format!("{renamed}{copy}"), second.clone()),
        // The original is deleted, and the copy has another file and another name.
        ("", format!("{second}{copy}")),
    ] {
        let project = create_project_with_baseline();
        project.write("src/a.rs", a_text);
        project.write("src/b.rs", b_text);
        assert_eq!(project.lints(&[]), ["error unbounded-lineage"], "{a_text}");
        assert_eq!(project.run(&["src/b.rs"]).status, Some(i32::from(!a_text.contains("copy"))));
    }
}

#[test]
fn a_new_unreadable_file_does_not_match_a_deleted_one() {
    let project = Project::new(&[]);
    project.write("old.rs", b"\xff");
    project.run(&["baseline"]);
    std::fs::remove_file(project.path().join("old.rs")).unwrap();
    project.write("new.rs", b"\xfe");
    assert_eq!(project.lints(&[]), ["error unchecked-code"]);
}

#[test]
fn a_version_1_entry_names_the_error_that_it_matches_until_it_is_accepted() {
    let project = create_datafusion_project(&format_filter_loop("0..70"));
    project.run(&["baseline"]);
    downgrade_to_version_1(&project);
    assert!(project.run(&[]).stderr.starts_with("checked"));
    project.run(&["baseline", "--prune"]);
    assert_eq!(read_entries(&project), ["main.rs build lineage-too-deep warning"]);

    downgrade_to_version_1(&project);
    write_datafusion_function(&project, &format_filter_loop("0..70000"));
    let note = "main.rs: `lineage-too-deep` in `build` is an error";
    assert_passes(&project, &["-D", "warnings"], &[]);
    project.run(&["baseline", "--prune"]);
    assert_eq!(read_entries(&project), ["main.rs build lineage-too-deep -"]);
    assert!(project.run(&[]).stderr.contains(note));
    assert!(project.run(&["baseline"]).stderr.contains(note));
    assert_eq!(read_entries(&project), ["main.rs build lineage-too-deep error"]);
    assert!(project.run(&[]).stderr.starts_with("checked"));
}
