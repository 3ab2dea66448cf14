//! `[workspace.metadata.lineage]` and `[package.metadata.lineage]`.

mod support;

use support::Project;

const CODE: &str = "pub fn walk(mut steps: Rdd<u32>) { loop { steps = steps.map(|n| n + 1); } }";

fn create_workspace(workspace_settings: &str, package_settings: &str) -> Project {
    Project::new(&[
        (
            "Cargo.toml",
            &format!(
                "[workspace]\nmembers = ['a', 'b']\n[workspace.metadata.lineage]\n{workspace_settings}"
            ),
        ),
        (
            "a/Cargo.toml",
            &format!("[package]\nname = 'a'\n[package.metadata.lineage]\n{package_settings}"),
        ),
        ("a/src/lib.rs", &format!("mod generated; {CODE}")),
        ("a/src/generated/mod.rs", CODE),
        ("b/Cargo.toml", "[package]\nname = 'b'"),
        ("b/src/lib.rs", CODE),
    ])
}

/// Each finding's file and level.
fn list_findings(project: &Project, args: &[&str]) -> Vec<String> {
    let line = |it: &serde_json::Value| {
        format!("{} {}", it["spans"][0]["file_name"], it["level"]).replace('"', "")
    };
    project.findings(args).iter().map(line).collect()
}

#[test]
fn flags_override_package_settings_which_override_workspace_settings() {
    let project =
        create_workspace("lints.unbounded_lineage = 'warn'", "lints.unbounded-lineage = 'allow'");
    assert_eq!(list_findings(&project, &[]), ["b/src/lib.rs warning"]);
    assert_eq!(list_findings(&project, &["b/src/lib.rs"]), ["b/src/lib.rs warning"]);
    assert_eq!(project.lints(&["-D", "unbounded-lineage"]), ["error unbounded-lineage"; 3]);
}

#[test]
fn warnings_can_be_denied() {
    let project = create_workspace("lints = { unbounded-lineage = 'warn', warnings = 'deny' }", "");
    assert!(project.run(&[]).stdout.contains("`warnings` is denied in the settings"));
    assert_eq!(project.lints(&["-W", "warnings"]), ["warning unbounded-lineage"; 3]);
}

#[test]
fn patterns_exclude_as_in_gitignore() {
    for (workspace_settings, package_settings) in [
        ("['a/src/generated']", "[]"),
        ("['generated/']", "[]"),
        ("['*/src/generated/**']", "[]"),
        ("['**/mod.rs']", "[]"),
        ("[]", "['./src/generated/*.rs']"),
        ("['src/lib.rs']", "['/src/generated']"),
    ] {
        let project = create_workspace(
            &format!("exclude = {workspace_settings}"),
            &format!("exclude = {package_settings}"),
        );
        assert_eq!(
            list_findings(&project, &[]),
            ["a/src/lib.rs error", "b/src/lib.rs error"],
            "{workspace_settings} {package_settings}"
        );
    }
}

#[test]
fn an_excluded_path_is_checked_when_named_unless_forced() {
    let project = create_workspace("exclude = ['generated']", "");
    assert_eq!(list_findings(&project, &["a"]), ["a/src/lib.rs error"]);
    for path in ["a/src/generated", "a/src/generated/mod.rs"] {
        assert_eq!(list_findings(&project, &[path]), ["a/src/generated/mod.rs error"]);
        assert!(list_findings(&project, &["--force-exclude", path]).is_empty());
    }
}

#[test]
fn an_excluded_helper_is_still_read() {
    let project = create_workspace("exclude = ['generated', 'b']", "");
    project.write(
        "a/src/lib.rs",
        format!("mod generated; {}", CODE.replace("1);", "1); generated::truncate(&steps);")),
    );
    project.write(
        "a/src/generated/mod.rs",
        "pub fn truncate(r: &Rdd<u32>) { r.local_checkpoint(); r.count(); }",
    );
    assert!(project.lints(&[]).is_empty());
}

#[test]
fn an_invalid_setting_names_the_manifest_and_suggests_a_correction() {
    for (setting, message) in [
        ("asume-items = 5", "unknown key `asume-items`; did you mean `assume-items`?"),
        ("stack_mib = 5", "did you mean `stack-mib`?"),
        ("zzz = 5", "expected one of `lints`, `exclude`"),
        ("lints.per-itme-lineage = 'deny'", "did you mean `per-item-lineage`?"),
        ("lints.per-item-lineage = 'dney'", "did you mean `deny`?"),
        ("limits.polar = 100", "unknown engine `polar`; did you mean `polars`?"),
        ("build = 'relase'", "did you mean `release`?"),
        ("assume-items = 'many'", "in `assume-items`: invalid type"),
        ("assume-items = 0", "`assume-items` must be at least 1"),
        ("exclude = ['a[']", "in `exclude`"),
    ] {
        for (project, manifest) in [
            (create_workspace(setting, ""), "Cargo.toml"),
            (create_workspace("", setting), "a/Cargo.toml"),
        ] {
            let (run, manifest) =
                (project.run(&[]), project.path().canonicalize().unwrap().join(manifest));
            assert_eq!(run.status, Some(2), "{setting}");
            assert!(
                run.stderr.contains(message) && run.stderr.contains(manifest.to_str().unwrap()),
                "{run:#?}"
            );
        }
    }
    assert!(
        create_workspace("engines = ['absent.toml']", "").run(&[]).stderr.contains("absent.toml")
    );
}

#[test]
fn the_documented_example_is_valid() {
    let page = std::fs::read_to_string(support::repository().join("docs/settings.md")).unwrap();
    let example = page.split("```toml").nth(1).unwrap().split("```").next().unwrap();
    let project = Project::new(&[
        ("Cargo.toml", &format!("[package]\nname = 'a'\n{example}")),
        ("src/lib.rs", ""),
    ]);
    assert_eq!(project.run(&[]).status, Some(0));
}
