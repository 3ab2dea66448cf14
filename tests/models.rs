//! Users' own engine models, and the settings that change a model's limits.

mod support;

use support::{CodeBlock, Project, code_blocks, repository};

fn list_documented_blocks() -> Vec<CodeBlock> {
    code_blocks(&std::fs::read_to_string(repository().join("docs/engine-models.md")).unwrap())
}

/// The worked example of the docs.
fn create_example() -> Project {
    let project = Project::new(&[]);
    for block in list_documented_blocks() {
        if let Some((_, path)) = block.info.split_once("file=") {
            project.write(path, &block.code);
        }
    }
    project
}

fn create_package(settings: &str, code: &str) -> Project {
    let manifest = format!("[package]\nname = 'job'\n[package.metadata.lineage]\n{settings}");
    Project::new(&[("Cargo.toml", &manifest), ("src/main.rs", code)])
}

/// A package with one more model.
fn create_package_with_model(entries: &str, code: &str) -> Project {
    let project = create_package("engines = ['more.toml']", code);
    project.write("more.toml", format!("version = 1\n{entries}"));
    project
}

#[test]
fn the_documented_model_reports_the_loop_and_its_truncation() {
    let project = create_example();
    assert_eq!(project.lints(&[]), ["error lineage-too-deep"]);
    assert!(project.run(&[]).stdout.contains("    table = table.materialize();"));
    assert_eq!(project.run(&["--diff", "--unsafe-fixes"]).stdout, "");
    assert_eq!(project.loops()[0]["engine"], "flow");
    project
        .write("src/main.rs", project.read("src/main.rs").replace("(day)", "(day).materialize()"));
    assert_eq!(project.loops()[0]["verdict"], "truncated");
}

#[test]
fn the_value_placeholder_is_replaced_everywhere_in_the_help() {
    let project = create_example();
    let remedy = "flush {value} with `{value}.materialize()`";
    project.write("flow.toml", project.read("flow.toml").replace("materialize `{value}`", remedy));
    assert!(project.run(&[]).stdout.contains("flush table with `table.materialize()` every 20"));
}

#[test]
fn both_interval_phrases_of_a_remedy_have_a_singular() {
    for (noun, expected) in [("iterations", "in every iteration"), ("passes", "on every pass")] {
        let project = create_example();
        let model = project.read("flow.toml").replace("depth = 300", "depth = 2");
        project.write("flow.toml", model.replace("} iterations", &format!("}} {noun}")));
        let help = project.findings(&[])[0]["children"].to_string();
        assert!(help.contains(&format!("materialize `table` {expected}")), "{help}");
    }
}

#[test]
fn a_model_may_have_a_byte_order_mark_and_crlf() {
    let project = create_example();
    project
        .write("flow.toml", format!("\u{feff}{}", project.read("flow.toml").replace('\n', "\r\n")));
    assert_eq!(project.lints(&[]), ["error lineage-too-deep"]);
}

#[test]
fn a_model_also_describes_a_crate_of_the_workspace() {
    let project = create_example();
    project.write(
        "Cargo.toml",
        project.read("Cargo.toml") + "[dependencies]\nflow = { path = 'flow' }\n",
    );
    project.write("flow/Cargo.toml", "[package]\nname = 'flow'");
    project.write(
        "flow/src/lib.rs",
        "pub struct Table(u64);\npub fn open(_: &str) -> Option<Table> { None }",
    );
    assert_eq!(project.lints(&[]), ["error lineage-too-deep"]);
}

#[test]
fn the_documented_extension_declares_a_truncation() {
    let code = "fn f(mut lf: polars::prelude::LazyFrame) { loop { lf = lake::spill(lf.reverse()).unwrap(); } }";
    assert_eq!(create_package("", code).lints(&[]), ["warning unbounded-lineage"]);
    let project = create_package("engines = ['lake.toml']", code);
    project.write(
        "lake.toml",
        &list_documented_blocks().iter().find(|block| block.info == "toml,extension").unwrap().code,
    );
    assert_eq!(project.loops()[0]["verdict"], "truncated");
}

#[test]
fn the_entries_of_an_extension_take_precedence() {
    let frames = |entries: &str, call: &str| {
        let code =
            format!("fn f(mut lf: polars::prelude::LazyFrame) {{ loop {{ lf = lf.{call}(); }} }}");
        create_package_with_model(&format!("name = 'polars'\n{entries}"), &code)
    };
    assert_eq!(frames("[[type]]\nid = 'frame'", "spill").lints(&[]).len(), 1);
    let other_methods = "[[type]]\nid = 'frame'\nother-methods = 'leave'";
    assert_eq!(frames(other_methods, "spill").lints(&[]), [""; 0]);
    assert!(frames("title = 'Lake'", "reverse").run(&[]).stdout.contains(" in Lake:"));

    let dsl = "struct Data(u8);
        impl Data { fn map(&self) -> Self { todo!() } fn checkpoint(&self) {} }
        fn f(mut data: Data) { loop { data = data.map(); } }";
    let shape = "name = 'rdd'\n[shape]\ntype = 'rdd'\ntransformations = ['reshape']";
    for name in ["map", "reshape"] {
        assert_eq!(
            create_package_with_model(shape, &dsl.replace("map", name)).lints(&[]),
            ["error unbounded-lineage"]
        );
    }
}

#[test]
fn a_limit_may_have_no_measurements() {
    let project = create_example();
    let model = project.read("flow.toml");
    project.write("flow.toml", model.replace("{ depth = 300, outcome = \"overflow\" }", ""));
    assert_eq!(project.lints(&[]), [""; 0]);
    project.write("src/main.rs", project.read("src/main.rs").replace("0..365", "0.."));
    assert_eq!(project.lints(&[]), ["error unbounded-lineage"]);
    assert!(project.run(&[]).stdout.contains("no depth limit has been measured for `filter`"));
}

#[test]
fn an_error_in_a_model_points_at_its_line() {
    for (valid, invalid, message) in [
        ("effect = \"cut\"", "effect = \"cuts\"", "unknown variant `cuts`"),
        (
            "returns = \"table?\"",
            "returns = \"tabel?\"",
            "unknown type `tabel`; defined before this point: `table`",
        ),
        ("limit = \"planner\"", "limit = \"planer\"", "unknown limit `planer`"),
        ("noun = \"plan\"", "nuon = \"plan\"", "unknown field `nuon`"),
        ("version = 1", "version = 3", "reads versions 1 to 2 of the format, not 3"),
    ] {
        let project = create_example();
        let model = project.read("flow.toml").replace(valid, invalid);
        let line = model.lines().position(|line| line == invalid).unwrap() + 1;
        project.write("flow.toml", model);
        let run = project.run(&[]);
        assert_eq!(run.status, Some(2));
        assert!(
            run.stderr.contains(&format!("flow.toml:{line}:")) && run.stderr.contains(message),
            "{}",
            run.stderr
        );
    }
}

fn format_filter_loop(count: u32) -> String {
    format!(
        "fn f(mut df: datafusion::prelude::DataFrame) {{ for _ in 0..{count} {{ df = df.filter(p()).unwrap(); }} }}"
    )
}

#[test]
fn the_settings_select_the_measurements() {
    assert_eq!(
        create_package("", &format_filter_loop(100)).lints(&[]),
        ["warning lineage-too-deep"]
    );
    assert_eq!(create_package("stack-mib = 8", &format_filter_loop(100)).lints(&[]), [""; 0]);
    assert_eq!(
        create_package("stack-mib = 16", &format_filter_loop(200)).lints(&[]),
        ["warning lineage-too-deep"]
    );
    assert_eq!(
        create_package("build = 'debug'\nstack-mib = 2", &format_filter_loop(100)).lints(&[]),
        ["error lineage-too-deep"]
    );
    let list = "struct L(Option<Box<L>>);\nfn f(mut l: L) { for _ in 0..40_000 { l = L(Some(Box::new(l))); } }";
    assert_eq!(create_package("", list).lints(&[]), ["warning recursive-value"]);
    assert_eq!(create_package("build = 'release'", list).lints(&[]), [""; 0]);
}

#[test]
fn a_configured_limit_replaces_the_measurements() {
    assert_eq!(
        create_package("limits.datafusion = 10", &format_filter_loop(10)).lints(&[]),
        ["error lineage-too-deep"]
    );
    assert_eq!(
        create_package("limits.datafusion = 1000", &format_filter_loop(999)).lints(&[]),
        [""; 0]
    );
}

#[test]
fn assumed_items_bound_collections_but_not_streams() {
    let helper = "use datafusion::prelude::*;\nfn any(ids: Vec<String>) { ids.into_iter().map(lit).reduce(Expr::or); }\n";
    assert_eq!(create_package("assume-items = 10", helper).loops()[0]["verdict"], "bounded");
    assert_eq!(
        create_package("assume-items = 500", helper).lints(&[]),
        ["warning lineage-too-deep"]
    );
    let from_input = format!("{helper}fn main() {{ any(std::io::stdin().lines().collect()); }}");
    assert_eq!(
        create_package("assume-items = 10", &from_input).lints(&[]),
        ["error unbounded-lineage"]
    );
}

#[test]
fn a_second_signature_does_not_replace_the_first() {
    let shape = "name = 'sheets'\ncrates = ['sheets']
        [[type]]\nid = 'sheet'\nnames = ['Sheet']\nlineage = { noun = 'formula' }
        [shape]\ntype = 'sheet'\ntransformations = ['derive']";
    let dsl =
        "fn f() { let mut data = load(); loop { data = data.map(step).cache(); data.count(); } }";
    assert_eq!(create_package_with_model(shape, dsl).lints(&[]), ["error unbounded-lineage"]);
}
