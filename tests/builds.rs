//! `build` and `stack-mib` select among the measurements of an engine.

mod support;

use support::Project;

struct Finding {
    level: String,
    notes: String,
}

/// Returns the finding for a loop that applies `step` to `frame` `trip_count` times, if there is one.
fn check_loop(frame: &str, step: &str, trip_count: u32, settings: &str) -> Option<Finding> {
    let manifest = format!("[package]\nname = 'a'\n[package.metadata.lineage]\n{settings}");
    let code = format!(
        "pub fn run(mut frame: {frame}) {{ for _ in 0..{trip_count} {{ frame = frame.{step}; }} }}"
    );
    let project = Project::new(&[("Cargo.toml", &manifest), ("src/lib.rs", &code)]);
    let finding = project.findings(&[]).pop()?;
    assert_eq!(finding["code"]["code"], "lineage::lineage-too-deep");
    Some(Finding {
        level: finding["level"].as_str()?.into(),
        notes: finding["children"].to_string(),
    })
}

fn check_datafusion(step: &str, trip_count: u32, settings: &str) -> Option<Finding> {
    check_loop("datafusion::prelude::DataFrame", &format!("{step}.unwrap()"), trip_count, settings)
}

fn check_filters(trip_count: u32, settings: &str) -> Option<Finding> {
    check_datafusion("filter(test())", trip_count, settings)
}

fn check_polars(step: &str, trip_count: u32, settings: &str) -> Option<Finding> {
    check_loop("polars::prelude::LazyFrame", step, trip_count, settings)
}

#[track_caller]
fn assert_finding(finding: Option<Finding>, level: &str, expected_note: &str) {
    let finding = finding.expect("a finding");
    assert_eq!(finding.level, level, "{}", finding.notes);
    assert!(finding.notes.contains(expected_note), "{}", finding.notes);
}

#[test]
fn the_default_is_the_lowest_measured_and_only_warns_of_a_small_debug_stack() {
    assert!(check_filters(40, "").is_none());
    assert_finding(check_filters(60, ""), "warning", "only in a debug build on a small stack");
    assert_finding(
        check_filters(60, "stack-mib = 2"),
        "warning",
        "only in a debug build on a small stack",
    );
    assert_finding(
        check_filters(200, ""),
        "error",
        "from about iteration 46 (debug build, 2 MiB stack",
    );
    assert_finding(
        check_filters(200, ""),
        "error",
        "to about iteration 1602 (release build, 8 MiB stack)",
    );
}

#[test]
fn build_and_stack_size_select_a_measurement() {
    for (settings, trip_count, expected_note) in [
        ("build = 'debug'", 46, "from about iteration 46 (debug build, 2 MiB"),
        ("build = 'debug'\nstack-mib = 1", 46, "from about iteration 46 (debug build, 2 MiB"),
        ("stack-mib = 8", 187, "from about iteration 187 (debug build, 8 MiB"),
        ("build = 'release'", 396, "from about iteration 396 (release build, 2 MiB"),
        ("build = 'release'\nstack-mib = 2", 396, "at about iteration 396 (release build, 2 MiB"),
        ("build = 'release'\nstack-mib = 8", 1602, "at about iteration 1602 (release build, 8 MiB"),
    ] {
        assert!(check_filters(trip_count - 5, settings).is_none(), "{settings}");
        assert_finding(check_filters(trip_count, settings), "error", expected_note);
    }
}

#[test]
fn a_stack_that_was_not_measured_gets_a_warning_from_the_next_smaller() {
    let settings = "build = 'release'\nstack-mib = 64";
    assert!(check_filters(1500, settings).is_none());
    assert_finding(
        check_filters(2000, settings),
        "warning",
        "not been measured on a stack as large",
    );
}

#[test]
fn a_release_build_that_only_slows_down_gets_a_warning() {
    let check_columns = |settings| check_datafusion("with_column(\"a\", next())", 700, settings);
    assert_finding(check_columns(""), "error", "the stack overflows");
    assert_finding(
        check_columns("build = 'release'"),
        "warning",
        "slows down from about iteration 500 (release",
    );
}

#[test]
fn a_polars_cache_does_not_lower_the_limit() {
    for step in ["with_column(next())", "with_column(next()).cache()"] {
        assert_finding(
            check_polars(step, 2000, "build = 'debug'"),
            "error",
            "from about iteration 1875 (debug",
        );
    }
}

#[test]
fn a_stack_that_polars_starts_itself_does_not_follow_the_setting() {
    let check_fills = |trip_count, settings| {
        check_loop("polars::prelude::Expr", "fill_null(next())", trip_count, settings)
    };
    let settings = "build = 'release'\nstack-mib = 8";
    assert_finding(check_fills(200, ""), "warning", "only in a debug build on a small stack");
    assert!(check_fills(600, settings).is_none());
    assert_finding(check_fills(700, settings), "error", "at about iteration 606 (release build");
}
