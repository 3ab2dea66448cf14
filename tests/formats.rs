//! The requirements of each output format's consumers. `.ci/checks/sarif` validates the schema.

mod support;

use std::collections::HashSet;

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use serde_json::{Value, json};
use support::Project;

const CODE: &str = "fn größe(mut r: Rdd<f64>) {\n    loop { /* 𝄞 */ r = r.map(|x| x); }\n}\n";
const FORMATS: [&str; 6] = ["human", "short", "json", "sarif", "github", "gitlab"];

/// Returns the output for `code`, in a package that is one directory below the repository root.
fn render_text(code: &str, format: &str) -> String {
    let project = Project::new(&[
        (".git/HEAD", ""),
        ("job/Cargo.toml", "[package]\nname = 'job'"),
        ("job/src/lib.rs", code),
    ]);
    support::run(&project.path().join("job"), &["--message-format", format]).stdout
}

fn render_json(code: &str, format: &str) -> Value {
    serde_json::from_str(&render_text(code, format)).unwrap()
}

#[test]
fn short_is_one_line() {
    let line = render_text(CODE, "short");
    assert!(line.starts_with("src/lib.rs:2:24: error[lineage::unbounded-lineage]: "), "{line}");
    assert_eq!(line.lines().count(), 1);
}

#[test]
fn cargo_metadata_reads_the_json() {
    for code in [CODE.to_owned(), format!("\u{feff}{}", CODE.replace('\n', "\r\n"))] {
        let diagnostic: Diagnostic = serde_json::from_str(&render_text(&code, "json")).unwrap();
        assert_eq!(diagnostic.level, DiagnosticLevel::Error);
        assert_eq!(diagnostic.rendered.unwrap() + "\n", render_text(&code, "human"));
        let span = diagnostic.spans.iter().find(|span| span.is_primary).unwrap();
        assert_eq!((&*span.file_name, span.line_start, span.column_start), ("src/lib.rs", 2, 24));
        assert_eq!(&code[span.byte_start as usize..span.byte_end as usize], "r.map(|x| x)");
    }
}

#[test]
fn rustfix_applies_the_fix() {
    let code = std::fs::read_to_string(support::repository().join("fixtures/boosting/src/main.rs"))
        .unwrap();
    let filter = rustfix::Filter::MachineApplicableOnly;
    let suggestions =
        rustfix::get_suggestions_from_json(&render_text(&code, "json"), &HashSet::new(), filter)
            .unwrap();
    let fixed = rustfix::apply_suggestions(&code, &suggestions).unwrap();
    assert_ne!(fixed, code);
    assert_eq!(render_text(&fixed, "short"), "");
    assert!(
        render_json(&code, "sarif")["runs"][0]["results"][0]["fixes"][0]["artifactChanges"]
            .is_array()
    );
}

#[test]
fn sarif_has_what_code_scanning_requires() {
    let run = &render_json(CODE, "sarif")["runs"][0];
    let (rules, result) = (&run["tool"]["driver"]["rules"], &run["results"][0]);
    for rule in rules.as_array().unwrap() {
        for text in
            ["shortDescription", "fullDescription"].map(|key| rule[key]["text"].as_str().unwrap())
        {
            assert!((1..=1024).contains(&text.len()), "{rule}");
        }
        assert_ne!(rule["help"]["text"].as_str().unwrap(), "");
    }
    assert_eq!(rules[result["ruleIndex"].as_u64().unwrap() as usize]["id"], result["ruleId"]);
    let location = json!({
        "artifactLocation": { "uri": "job/src/lib.rs" },
        "region": { "startLine": 2, "startColumn": 24, "endLine": 2, "endColumn": 36 },
    });
    assert_eq!(result["locations"][0]["physicalLocation"], location);
    let code_flow = result["codeFlows"][0]["threadFlows"][0]["locations"].as_array().unwrap();
    assert_eq!(code_flow[0]["location"]["message"]["text"], "`r` is defined here");
    assert_eq!(code_flow.last().unwrap()["location"]["physicalLocation"], location);
    let moved = render_json(&format!("\n\n{CODE}"), "sarif");
    assert_eq!(
        moved["runs"][0]["results"][0]["partialFingerprints"],
        result["partialFingerprints"]
    );
}

#[test]
fn sarif_fingerprints_are_stable_and_match_the_upload_action() {
    let get_fingerprints = |code: &str, index: usize| {
        render_json(code, "sarif")["runs"][0]["results"][index]["partialFingerprints"].clone()
    };
    let expected = json!({ "lineage/v1": "f8e5780f87031eaf", "primaryLocationLineHash": "6ae3f040c0ec2d57:1" });
    assert_eq!(get_fingerprints(CODE, 0), expected);
    assert_eq!(get_fingerprints(&CODE.replace('\n', "\r\n").replace("    ", "\t"), 0), expected);

    // The 100 characters that are hashed are the same in both copies.
    let padded = format!("{CODE}// {}\n", "x".repeat(100));
    let copies = format!("mod a {{ {padded} }} mod b {{ {padded} }}");
    let hashes =
        [0, 1].map(|index| get_fingerprints(&copies, index)["primaryLocationLineHash"].take());
    assert_eq!(hashes, ["ab7e17043c263b3a:1", "ab7e17043c263b3a:2"]);
}

#[test]
fn sarif_message_strings_have_doubled_braces() {
    let project = Project::new(&[("spark-defaults.conf", "spark.executor.memory 4g}{\n")]);
    let sarif = project.run(&["--message-format", "sarif"]).json().remove(0);
    let run = &sarif["runs"][0];
    let message = run["results"][0]["message"]["text"].as_str().unwrap();
    assert!(message.contains("4g}}{{"), "{message}");
    for rule in run["tool"]["driver"]["rules"].as_array().unwrap() {
        let help = rule["help"]["text"].as_str().unwrap();
        assert!(!help.replace("{{", "").replace("}}", "").contains(['{', '}']), "{help}");
    }
}

#[cfg(unix)]
#[test]
fn hosted_formats_resolve_symlinks_within_the_repository() {
    let project = Project::new(&[
        ("repository/.git/HEAD", ""),
        ("repository/Cargo.toml", "[package]\nname = 'job'"),
        ("repository/src/lib.rs", "mod internal; mod external;"),
        ("repository/shared/rank.rs", CODE),
        ("outside.rs", CODE),
    ]);
    let root = project.path().join("repository");
    std::os::unix::fs::symlink("../shared/rank.rs", root.join("src/internal.rs")).unwrap();
    std::os::unix::fs::symlink("../../outside.rs", root.join("src/external.rs")).unwrap();
    for (format, key) in [("sarif", r#""uri":""#), ("gitlab", r#""path":""#), ("github", "file=")] {
        let output = support::run(&root, &["--message-format", format]).stdout;
        let has_path = |path| output.contains(&format!("{key}{path}"));
        assert!(has_path("shared/rank.rs") && !has_path("src/internal.rs"), "{output}");
        assert!(has_path("src/external.rs"), "{output}");
    }
}

#[test]
fn github_gets_columns_on_one_line_only() {
    let prefix = "::error title=lineage%3A%3Aunbounded-lineage,file=job/src/lib.rs,line=2,endLine=";
    assert!(render_text(CODE, "github").starts_with(&format!("{prefix}2,col=24,endColumn=36::")));
    assert!(
        render_text(&CODE.replace(".map", "\n.map"), "github").starts_with(&format!("{prefix}3::"))
    );
}

#[test]
fn gitlab_fingerprints_of_duplicates_differ() {
    let issues = render_json(&format!("mod a {{ {CODE} }} mod b {{ {CODE} }}"), "gitlab");
    assert_eq!(
        issues[0]["location"],
        json!({ "path": "job/src/lib.rs", "lines": { "begin": 2, "end": 2 } })
    );
    assert_eq!(issues[1]["severity"], "major");
    assert_ne!(issues[0]["fingerprint"], issues[1]["fingerprint"]);
}

#[test]
fn a_clean_run_still_writes_its_report() {
    assert_eq!(render_json("", "gitlab"), json!([]));
    assert_eq!(render_json("", "sarif")["runs"][0]["results"], json!([]));
}

#[test]
fn budgets_and_graphs_contain_no_workflow_commands() {
    let project = Project::new(&[
        ("spark-defaults.conf", "spark.executor.memory=##[notice]x\n"),
        ("main.rs", &CODE.replace("|x| x", "f(\"##[notice]\")")),
    ]);
    for args in [&["memory"][..], &["graph", "main.rs"], &["graph", "main.rs", "--format=dot"]] {
        let output = project.run(args).stdout;
        assert!(output.contains("[notice]") && !output.contains("##["), "{output}");
    }
}

#[cfg(unix)]
#[test]
fn file_names_and_source_lines_are_sanitized() {
    let name = "::notice::a\n::notice::b\r\u{1b}[2J\u{9b}##[notice],line=9%0A.rs";
    let code = CODE.replace("𝄞", "\u{1b}[2J \u{202e} ##[notice] \r::notice::c\n::notice::d");
    let project = Project::new(&[(name, &code)]);
    let commands = FORMATS.map(|format| vec!["--message-format", format]);
    for args in
        commands.into_iter().chain([vec!["loops"], vec!["loops", "--message-format", "json"]])
    {
        // With colour on, nothing strips escapes on the way out.
        let colour = if args.contains(&"human") || args == ["loops"] { "never" } else { "always" };
        let run = project.run(&[&args[..], &["--color", colour]].concat());
        let output = run.stdout + &run.stderr;
        assert!(
            !output.contains(['\r', '\u{1b}', '\u{9b}', '\u{202e}']) && !output.contains("##["),
            "{args:?}: {output}"
        );
        let commands = output.lines().filter(|line| line.trim_start().starts_with("::")).count();
        assert_eq!(commands, usize::from(args.contains(&"github")), "{output}");
    }
    for args in [&["--color", "always"][..], &["loops", "--color", "always"]] {
        assert!(!project.run(args).stdout.contains("\u{1b}[2J"));
    }
    assert_eq!(project.findings(&[])[0]["spans"][0]["file_name"], name);
    assert!(
        project.run(&["--message-format", "github"]).stdout.contains("%2Cline=9%250A.rs,line=3,")
    );
}
