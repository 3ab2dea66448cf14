//! Keeps `lints.md` and the code in agreement.

mod support;

use cargo_lineage::lints::{Level, Lint};
use support::{Project, code_blocks, repository, run};

fn get_explanation(lint: Lint) -> String {
    run(repository(), &["explain", lint.name()]).stdout
}

#[test]
fn the_page_has_the_lints_in_order() {
    let page = std::fs::read_to_string(repository().join("lints.md")).unwrap();
    let headings: Vec<_> = page.lines().filter_map(|line| line.strip_prefix("## ")).collect();
    assert_eq!(
        headings[..Lint::ALL.len()],
        *Lint::ALL.iter().map(|it| it.name()).collect::<Vec<_>>()
    );
}

#[test]
fn each_section_states_the_default_level() {
    for &lint in Lint::ALL {
        let level = match lint.default_level() {
            Level::Allow => "allow",
            Level::Warn => "warn",
            Level::Deny => "deny",
        };
        assert!(
            get_explanation(lint).starts_with(&format!("## {}\n\nDefault: {level}.", lint.name())),
            "{lint:?}"
        );
    }
}

#[test]
fn each_failing_example_gets_its_lint_and_each_passing_one_none() {
    for &lint in Lint::ALL {
        let blocks = code_blocks(&get_explanation(lint));
        let list_lints = |outcome| {
            let example: Vec<_> = blocks
                .iter()
                .filter(|block| block.info.split(',').any(|word| word == outcome))
                .collect();
            assert!(!example.is_empty(), "{lint:?} has no {outcome} example");
            let project = Project::new(&[]);
            for block in example {
                project.write(
                    block.info.split_once("file=").map_or("main.rs", |(_, name)| name),
                    &block.code,
                );
            }
            project.lints(&["-W", "per-column-lineage", "-W", "unjudged-loop"])
        };
        let severity = if lint.default_level() == Level::Deny { "error" } else { "warning" };
        assert_eq!(list_lints("failing"), [format!("{severity} {}", lint.name())]);
        assert_eq!(list_lints("passing"), [""; 0], "{lint:?}");
    }
}

#[test]
fn explain_documents_each_verdict_and_directive() {
    let topics =
        "truncated, bounded, per-column, unbounded, per-item, unknown, allow, at-most, cuts";
    assert!(run(repository(), &["explain"]).stdout.contains(topics));
    for topic in topics.split(", ") {
        let text = run(repository(), &["explain", topic]).stdout;
        assert!(text.starts_with(&format!("## {topic}\n\n")) && !text.contains("\n#"), "{text}");
    }
}

#[test]
fn explain_suggests_a_topic_for_an_unknown_one() {
    let run = run(repository(), &["explain", "at-mots"]);
    assert_eq!(run.status, Some(2));
    assert!(run.stderr.contains("did you mean `at-most`?"), "{}", run.stderr);
}
