//! Pins the public names of release 0.1.0 that no other test spells out. Users' scripts, models
//! and baselines depend on them, so a failure here is fixed in the product, not in the test.

mod support;

use serde_json::{Value, json};
use support::{Project, repository};
use walkdir::WalkDir;

/// Has one `per-item-lineage` warning.
const PER_ITEM_LOOP: &str = "pub fn apply(mut data: Rdd<f64>, steps: &[f64]) {
    for step in steps { data = data.map(step); }
}";

const ALL_KEYS_MODEL: &str = include_str!("../fixtures/public-names/all-keys.toml");

/// Has one `unbounded-lineage` error under `ALL_KEYS_MODEL`.
const FLOW_LOOP: &str = "pub fn f(mut table: flow::Table) { loop { table = table.filter(1); } }";

const LINTS: [&str; 21] = [
    "discarded-checkpoint",
    "action-before-checkpoint",
    "checkpoint-without-action",
    "exponential-lineage",
    "serialization-recursion",
    "recursive-value",
    "unbounded-lineage",
    "lineage-too-deep",
    "per-item-lineage",
    "per-column-lineage",
    "checkpoint-without-persist",
    "unpersist-before-action",
    "missing-checkpoint-dir",
    "unchecked-code",
    "unused-directive",
    "invalid-memory-setting",
    "container-exceeds-maximum",
    "heap-exceeds-container",
    "shuffle-buffer-overcommit",
    "sort-buffer-exceeds-heap",
    "low-memory-headroom",
];

/// `type_ids` and `limits` are separated by spaces.
struct BuiltInModel {
    name: &'static str,
    type_ids: &'static str,
    limits: &'static str,
}

const BUILT_IN_MODELS: [BuiltInModel; 11] = [
    BuiltInModel {
        name: "boxed",
        type_ids: "iterator stream future closure",
        limits: "iterator iterator-chain stream stream-chain stream-select future closure",
    },
    BuiltInModel {
        name: "candle",
        type_ids: "tensor var varmap gradients builder rnn state",
        limits: "backward",
    },
    BuiltInModel {
        name: "datafusion",
        type_ids: "frame plan builder view expr case context node transformed udf",
        limits: "filter join projection union arithmetic and or case",
    },
    BuiltInModel {
        name: "polars",
        type_ids: "frame grouped joining data expr branch namespace reader sql series",
        limits: "with-column cache select filter sort join concat arithmetic boolean when function",
    },
    BuiltInModel { name: "rdd", type_ids: "rdd context", limits: "rdd" },
    BuiltInModel {
        name: "rust",
        type_ids: "recursive stream reader listing rows schema",
        limits: "drop shared-drop clone debug eq serialize",
    },
    BuiltInModel {
        name: "sea-query",
        type_ids: "expr condition query statement",
        limits: "expr condition where subquery",
    },
    BuiltInModel { name: "serializers", type_ids: "", limits: "" },
    BuiltInModel {
        name: "spark-connect",
        type_ids: "frame grouped column session builder reader",
        limits: "plan filter column boolean",
    },
    BuiltInModel {
        name: "spark-connect-rs",
        type_ids: "frame grouped column session builder reader",
        limits: "plan filter column",
    },
    BuiltInModel { name: "sqlparser", type_ids: "syntax", limits: "" },
];

/// Creates a package with the `settings`, the engine model `model` and the library source `code`.
fn create_package(settings: &str, model: &str, code: &str) -> Project {
    let manifest = format!(
        "[package]\nname = 'job'\n[package.metadata.lineage]\nengines = ['model.toml']\n{settings}"
    );
    Project::new(&[("Cargo.toml", &manifest), ("model.toml", model), ("src/lib.rs", code)])
}

fn copy_fixture(name: &str) -> Project {
    let (project, root) = (Project::new(&[]), repository().join("fixtures").join(name));
    for entry in WalkDir::new(&root).into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() {
            let path = entry.path().strip_prefix(&root).unwrap().to_str().unwrap();
            project.write(path, std::fs::read(entry.path()).unwrap());
        }
    }
    project
}

/// Returns the sorted `[file, function, lint, fingerprint]` of each entry of the baseline.
fn read_baseline_entries(project: &Project) -> Vec<[String; 4]> {
    let baseline: Value = serde_json::from_str(&project.read("lineage-baseline.json")).unwrap();
    let keys = ["file", "function", "lint", "fingerprint"];
    let findings = baseline["findings"].as_array().unwrap().iter();
    let mut entries: Vec<_> =
        findings.map(|entry| keys.map(|key| entry[key].to_string())).collect();
    entries.sort();
    entries
}

/// Asserts that the stored baseline accepts every finding and that each of its entries is matched.
#[track_caller]
fn assert_baseline_matches(project: &Project, entry_count: usize) {
    let check = project.run(&["--all-targets", "-D", "warnings"]);
    assert_eq!((check.status, check.stdout.as_str()), (Some(0), ""), "{check:#?}");
    assert_eq!(project.findings(&["--all-targets", "--no-baseline"]).len(), entry_count);

    // Baseline matching tolerates edits, so compare with the fingerprints of a new baseline too.
    let stored_entries = read_baseline_entries(project);
    std::fs::remove_file(project.path().join("lineage-baseline.json")).unwrap();
    assert_eq!(project.run(&["baseline", "--all-targets"]).status, Some(0));
    assert_eq!(read_baseline_entries(project), stored_entries);
}

#[test]
fn a_project_of_the_release_matches_its_baseline() {
    let project = copy_fixture("released/0.1.0");
    let check = project.run(&[]);
    assert_eq!((check.status, check.stdout.as_str()), (Some(0), ""), "{check:#?}");
    assert_baseline_matches(&project, 5);
}

/// The release wrote the fixture's baseline. It covers the names `the result`, `accumulator`,
/// `the argument`, `argument`, `iterator`, `views` and `value`, and `.` and `[..]` in a field path.
#[test]
fn fingerprints_with_synthesized_variable_names_are_stable() {
    assert_baseline_matches(&copy_fixture("public-names/fingerprints"), 8);
}

#[test]
fn pruning_without_all_targets_keeps_all_targets_entries() {
    let project = copy_fixture("public-names/fingerprints");
    project.write("main.rs", "fn main() {}");
    assert_eq!(project.run(&["baseline", "--prune"]).status, Some(0));
    assert_eq!(read_baseline_entries(&project).len(), 8);
    assert_eq!(project.run(&["baseline", "--prune", "--all-targets"]).status, Some(0));
    assert_eq!(read_baseline_entries(&project).len(), 0);
}

#[test]
fn long_level_flags_set_the_level() {
    let project = Project::pasted(PER_ITEM_LOOP);
    assert_eq!(project.lints(&["--allow", "lineage::per-item-lineage"]), [""; 0]);
    assert_eq!(project.lints(&["--deny", "per-item-lineage"]), ["error per-item-lineage"]);
    let overridden = project.lints(&["--deny", "per-item-lineage", "--warn", "per-item-lineage"]);
    assert_eq!(overridden, ["warning per-item-lineage"]);
}

#[test]
fn package_flag_selects_one_member() {
    let project = Project::new(&[
        ("Cargo.toml", "[workspace]\nmembers = ['a', 'b']"),
        ("a/Cargo.toml", "[package]\nname = 'a'"),
        ("a/src/lib.rs", PER_ITEM_LOOP),
        ("b/Cargo.toml", "[package]\nname = 'b'"),
        ("b/src/lib.rs", PER_ITEM_LOOP),
    ]);
    let [finding] = &project.findings(&["--package", "b", "--frozen"])[..] else {
        panic!("expected one finding");
    };
    assert_eq!(finding["spans"][0]["file_name"], "b/src/lib.rs");
}

#[test]
fn quiet_flag_omits_the_summary() {
    let run = Project::pasted(PER_ITEM_LOOP).run(&["--quiet"]);
    assert_eq!((run.status, run.stderr.as_str()), (Some(0), ""));
}

#[test]
fn color_flag_accepts_each_value() {
    let project = Project::pasted(PER_ITEM_LOOP);
    for (value, is_colored) in [("always", true), ("auto", false), ("never", false)] {
        let run = project.run(&["--color", value]);
        assert_eq!((run.status, run.stdout.contains('\x1b')), (Some(0), is_colored), "{value}");
    }
}

#[test]
fn output_flag_names_the_report_and_text_is_the_default_graph_format() {
    let project = Project::pasted(PER_ITEM_LOOP);
    assert_eq!(project.run(&["report", "--output", "out.html"]).status, Some(0));
    assert!(project.read("out.html").contains("per-item-lineage"));
    let graph = project.run(&["graph", "main.rs", "--format", "text"]);
    assert_eq!(graph.status, Some(0));
    assert_eq!(graph.stdout, project.run(&["graph", "main.rs"]).stdout);
}

#[test]
fn lint_names_are_accepted_with_and_without_the_prefix() {
    let project = Project::pasted(PER_ITEM_LOOP);
    for lint in LINTS {
        for name in [lint.to_owned(), format!("lineage::{lint}")] {
            let run = project.run(&["explain", &name]);
            assert!(run.stdout.starts_with(&format!("## {lint}\n")), "{name}: {run:#?}");
        }
    }
}

#[test]
fn loops_json_has_the_released_keys_and_values() {
    let project = Project::pasted(
        "use polars::prelude::*;
        fn a(mut e: Expr) { for _ in 0..3 { e = e.not(); } }
        fn b(mut e: Expr) { loop { e = e.clone() + e; } }",
    );
    let expected = [
        json!({ "file": "main.rs", "line": 2, "variable": "e", "engine": "polars",
            "verdict": "bounded", "growth": "linear", "step": 1, "max_depth": 4 }),
        json!({ "file": "main.rs", "line": 3, "variable": "e", "engine": "polars",
            "verdict": "unbounded", "growth": "exponential", "step": 1, "max_depth": null }),
    ];
    let loops = project.loops();
    assert_eq!(loops.len(), expected.len());
    for (actual, expected) in loops.iter().zip(&expected) {
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(actual.get(key), Some(value), "{key}");
        }
    }
}

#[test]
fn every_model_key_value_and_placeholder_is_accepted() {
    let project = create_package("", ALL_KEYS_MODEL, FLOW_LOOP);
    assert_eq!(project.lints(&[]), ["error unbounded-lineage"]);
    let output = project.findings(&[])[0]["children"].to_string();
    for expected in ["materialize `table` every 20 ", "(interval=20, variable=table)"] {
        assert!(output.contains(expected), "{expected}: {output}");
    }
}

#[test]
fn the_interval_phrase_of_a_remedy_is_rewritten_for_an_interval_of_one() {
    let project = create_package("limits.flow = 2", ALL_KEYS_MODEL, FLOW_LOOP);
    let output = project.findings(&[])[0]["children"].to_string();
    assert!(output.contains("interval=1,") && !output.contains("every 1 "), "{output}");
}

/// An unknown engine in `limits`, or an unknown type id or limit in a call, gives exit status 2.
#[test]
fn built_in_model_names_type_ids_and_limits_can_be_referenced() {
    for BuiltInModel { name, type_ids, limits } in BUILT_IN_MODELS {
        let receivers = type_ids.split_whitespace().map(|id| format!("on = ['{id}']"));
        let limits = limits.split_whitespace().map(|limit| format!("limit = '{limit}'"));
        let calls: String = receivers
            .chain(limits)
            .map(|key| format!("[[call]]\nnames = ['extension']\neffect = 'leave'\n{key}\n"))
            .collect();
        let model = format!("version = 1\nname = '{name}'\n{calls}");
        let run = create_package("", &model, "").run(&[]);
        assert_eq!(run.status, Some(0), "{name}: {run:#?}");

        let settings = format!("limits.{name} = 100");
        let run = create_package(&settings, "version = 1\nname = 'other'\ncrates = ['other']", "")
            .run(&[]);
        assert_eq!(run.status, Some(0), "{name}: {run:#?}");
    }
}

#[test]
fn the_github_action_has_the_released_inputs() {
    let (_, inputs) = include_str!("../action.yml").split_once("\ninputs:").unwrap();
    for input in ["args", "working-directory", "sarif-file"] {
        assert!(inputs.contains(&format!("\n  {input}:\n")), "{input}");
    }
}
