//! The summary line and `--verbose` state what was hidden or skipped, and only if anything was.

mod support;

use support::{Project, RARE_TRUNCATION, create_nested_loops};

const MANIFEST: &str = "[package]\nname = 'job'\nmetadata.lineage.exclude = ['generated.rs']";
const UNBOUNDED: &str = "pub fn train(mut data: Rdd) { loop { data = data.map(step); } }\n";

#[test]
fn a_lint_that_is_off_by_default_is_not_counted_as_allowed() {
    let project = Project::pasted(
        "use polars::prelude::*;
        pub fn sum_columns(frame: &DataFrame, mut sum: Expr) -> Expr {
            for name in frame.get_column_names() { sum = sum + col(name); }
            sum
        }",
    );
    let expected = "checked 1 file: 1 loop-carried value; 0 errors, 0 warnings\n";
    assert_eq!(project.run(&[]).stderr, expected);
    let stderr = project.run(&["-v"]).stderr;
    assert!(stderr.contains("`per-column-lineage` is off by default"), "{stderr}");
}

#[test]
fn hidden_findings_and_skipped_files_are_listed_with_their_reason() {
    let allowed = format!("// lineage: allow(unbounded-lineage)\n{UNBOUNDED}");
    let project = Project::new(&[
        ("Cargo.toml", MANIFEST),
        ("src/lib.rs", &format!("{allowed}mod accepted; mod generated;")),
        ("src/accepted.rs", UNBOUNDED),
        ("src/generated.rs", ""),
        ("src/old.rs", ""),
    ]);
    project.run(&["baseline"]);
    let expected = "\
skipped: src/old.rs: not part of any build target
skipped: src/generated.rs: excluded by a setting or flag
hidden: src/lib.rs:2:45: `unbounded-lineage` is allowed by a directive or lint level
hidden: src/accepted.rs: `unbounded-lineage` in `train` is in the baseline
checked 2 files: 2 loop-carried values; 0 errors, 0 warnings; \
findings hidden: 1 allowed by a directive or lint level, 1 in the baseline; \
files skipped: 1 not part of any build target, 1 excluded by a setting or flag
";
    assert_eq!(project.run(&["-v"]).stderr, expected);
}

#[test]
fn an_unknown_loop_is_counted_and_its_baseline_entry_is_not_fixed() {
    let project = create_nested_loops("");
    assert!(project.run(&["baseline"]).stderr.contains("1 added"));
    project.write("main.rs", create_nested_loops(RARE_TRUNCATION).read("main.rs"));
    let expected = "checked 1 file: 2 loop-carried values; 0 errors, 0 warnings; \
                    loops not fully analyzed: 1 with verdict `unknown`\n";
    assert_eq!(project.run(&[]).stderr, expected);
}
