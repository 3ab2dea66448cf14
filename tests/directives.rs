//! `// lineage:` comments, and `unused-directive`.

mod support;

use support::Project;

const ALLOW: &str = "// lineage: allow(unbounded-lineage) stops after a few iterations";
const REPORTED: &str = "error unbounded-lineage";
const UNUSED: &str = "warning unused-directive";

/// Returns a loop with `comment` in the slot numbered `index`.
fn insert_comment(index: u8, comment: &str) -> String {
    let code = "<0>\n#[inline]\npub fn smooth(mut cells: Rdd<f64>) {\n    <1>\n    loop { <2>\n        <3>\n        cells = cells\n            .map(|cell| cell / 2.0);\n        <4>\n        log();\n    }\n}\n<5>\nfn log() {}\n";
    (0..6).fold(code.into(), |code: String, at| {
        code.replace(&format!("<{at}>"), if at == index { comment } else { "" })
    })
}

fn list_lints(code: &str) -> Vec<String> {
    Project::pasted(code).lints(&[])
}

#[test]
fn allow_works_on_the_item_the_loop_and_the_statement() {
    for index in 0..4 {
        let run = Project::pasted(&insert_comment(index, ALLOW)).run(&["-D", "unbounded-lineage"]);
        assert!(run.stdout.is_empty() && run.stderr.contains("1 allowed"), "{index}: {run:#?}");
    }
    assert!(
        list_lints(&format!("\u{feff}{}", insert_comment(0, ALLOW).replace('\n', "\r\n")))
            .is_empty()
    );
}

#[test]
fn allow_does_not_apply_outside_its_target() {
    for index in [4, 5] {
        assert_eq!(list_lints(&insert_comment(index, ALLOW)), [REPORTED, UNUSED]);
    }
    assert_eq!(
        list_lints(&insert_comment(1, "// lineage: allow(per-item-lineage)")),
        [UNUSED, REPORTED]
    );
    assert_eq!(list_lints(&insert_comment(1, &format!("let _ = \"{ALLOW}\";"))), [REPORTED]);
}

#[test]
fn allow_on_a_module_covers_its_files() {
    let root = format!("{ALLOW}\nmod old;");
    let project = Project::new(&[
        ("main.rs", &root),
        ("old/mod.rs", "mod older;"),
        ("old/older.rs", &insert_comment(0, "")),
    ]);
    assert!(project.lints(&[]).is_empty());
}

#[test]
fn allow_at_one_call_leaves_the_other_callers_reported() {
    let code = |first, second| {
        format!(
            "fn run(mut r: Rdd<u8>, n: usize) {{ for _ in 0..n {{ r = r.map(|x| x); }} }}
         fn a(r: Rdd<u8>) {{\n{first}\nrun(r, 9000); }}
         fn b(r: Rdd<u8>) {{\n{second}\nrun(r, 5000); }}"
        )
    };
    let allow = "// lineage: allow(lineage-too-deep)";
    assert_eq!(list_lints(&code(allow, "")), ["error lineage-too-deep"]);
    assert!(list_lints(&code(allow, allow)).is_empty());
}

#[test]
fn a_declared_bound_is_checked_against_the_limit() {
    assert!(list_lints(&insert_comment(1, "// lineage: at-most 50")).is_empty());
    assert_eq!(
        list_lints(&insert_comment(1, "// lineage: at-most 5_000")),
        ["error lineage-too-deep"]
    );
    assert_eq!(list_lints(&insert_comment(5, "// lineage: at-most 50")), [REPORTED, UNUSED]);
}

#[test]
fn cuts_applies_to_a_call_or_a_function() {
    let code = |on_call, on_function| {
        format!(
            "use polars::prelude::*;
         fn f(mut lf: LazyFrame) {{ loop {{\n{on_call}\nlf = spill(lf.filter(col(\"a\"))); }} }}
         {on_function}\nfn spill(lf: LazyFrame) -> LazyFrame {{ store::through_disk(lf) }}"
        )
    };
    assert_eq!(list_lints(&code("", "")), ["warning unbounded-lineage"]);
    assert!(list_lints(&code("// lineage: cuts", "")).is_empty());
    assert!(list_lints(&code("", "// lineage: cuts")).is_empty());
    assert_eq!(list_lints("// lineage: cuts\nfn main() {}"), [UNUSED]);
}

#[test]
fn an_invalid_directive_is_reported_with_its_cause() {
    for (comment, label) in [
        ("// lineage: alow(unbounded-lineage)", "expected `allow(LINT)`"),
        ("// lineage: at-most many", "`at-most NUMBER`"),
        ("// lineage: allow(unbounded)", "did you mean `unbounded-lineage`?"),
        (
            "// lineage: allow(unbounded-lineage, recursive-value)",
            "`recursive-value` reports nothing",
        ),
    ] {
        let findings = Project::pasted(&insert_comment(1, comment)).findings(&[]);
        assert_eq!(support::level_and_lint(&findings[0]), UNUSED);
        assert!(
            findings[0]["spans"][0]["label"].as_str().unwrap().contains(label),
            "{}",
            findings[0]
        );
    }
}

#[test]
fn a_directive_in_unchecked_code_is_not_unused() {
    let in_tests =
        format!("fn main() {{}}\n#[cfg(test)]\nmod tests {{\n{}\n}}", insert_comment(5, ALLOW));
    assert!(list_lints(&in_tests).is_empty());
    assert_eq!(Project::pasted(&in_tests).lints(&["--all-targets"]), [REPORTED, UNUSED]);
    assert!(
        Project::pasted(&insert_comment(1, ALLOW)).lints(&["-A", "unbounded-lineage"]).is_empty()
    );
    assert!(
        list_lints(&format!("// lineage: allow(unused-directive)\n{ALLOW}\nfn main() {{}}"))
            .is_empty()
    );
}

#[test]
fn a_bound_is_an_integer_expression_with_an_optional_reason() {
    for (bound, expected) in [
        ("24 * 3650", 87_600),
        ("(2 + 3)*4 - 1", 19),
        ("7 / 2", 4),
        ("87,600 hours", 87_600),
        ("1_000.", 1000),
        ("12, one per month", 12),
        ("12: 3 * 4 months", 12),
        ("12 (1 per month)", 12),
        ("12 - one per month", 12),
        ("12 times, see section 3", 12),
        ("12 // 1 per month", 12),
    ] {
        let project = Project::pasted(&insert_comment(1, &format!("// lineage: at-most {bound}")));
        // The initial value has depth 1.
        assert_eq!(project.loops()[0]["max_depth"], expected + 1, "{bound}");
    }
}

#[test]
fn a_directive_that_parses_only_in_part_is_reported_and_has_no_effect() {
    let bounds = "87 600|87, 600|1,5|1.5|1e6|5k|5 million|24 * DAYS|24 x 3650|24 hours * 365|2^20|\
        2 ** 20|1 << 20|24 +|1 / 0|1 - 2|12 - 1 per month|(5|5)|5..9000|99999999999 * 99999999999";
    let bounds = bounds.split('|').map(|bound| format!("at-most {bound}"));
    let others = [
        format!("at-most {}5", "(".repeat(100_000)),
        "at-most 5, allow(lineage-too-deep)".into(),
        "allow(unbounded-lineage) allow(recursive-value)".into(),
    ];
    for directive in bounds.chain(others) {
        let code = insert_comment(1, &format!("// lineage: {directive}"));
        assert_eq!(list_lints(&code), [UNUSED, REPORTED], "{directive:.40}");
    }
}
