//! Compares the findings for `fixtures/spark` with what the real engines did, as `cases.toml`
//! records it. `.ci/checks/spark` verifies that record, so these tests need no engine.

mod support;

use std::collections::BTreeMap;
use std::fs;

use serde::Deserialize;
use serde_json::Value;
use support::{Project, repository};

/// The factor by which a measured trip count may be outside the predicted range.
const TOLERANCE: f64 = 1.25;

#[derive(Deserialize)]
struct Case {
    lint: Option<String>,
    completes: f64,
    fails: Option<f64>,
    depth: Option<f64>,
}

fn read_fixture(path: &str) -> String {
    fs::read_to_string(repository().join("fixtures/spark").join(path)).unwrap()
}

fn read_cases() -> BTreeMap<String, Case> {
    toml::from_str(&read_fixture("cases.toml")).unwrap()
}

/// The lowest and the highest iteration at which `finding` predicts a failure.
fn parse_predicted_range(finding: &Value) -> Option<(f64, f64)> {
    let parts: Vec<_> = finding["rendered"].as_str()?.split(" iteration ").collect();
    let mut estimates = parts.windows(2).filter(|it| !it[0].contains("slows down from about"));
    estimates.find_map(|pair| {
        let range = pair[1].split(|it: char| !it.is_ascii_digit() && it != '-').next()?;
        let (low, high) = range.split_once('-').unwrap_or((range, range));
        Some((low.parse().ok()?, high.parse().ok()?))
    })
}

#[test]
fn findings_agree_with_the_measurements() {
    for (path, case) in read_cases() {
        let project = Project::new(&[(&path, &read_fixture(&path))]);
        let findings = project.findings(&[]);
        let lints = Vec::from_iter(findings.iter().map(|it| it["code"]["code"].as_str().unwrap()));
        let expected = Vec::from_iter(case.lint.iter().map(|lint| format!("lineage::{lint}")));
        assert_eq!(lints, expected, "{path}");
        if let Some(fails) = case.fails {
            let (low, high) = parse_predicted_range(&findings[0]).expect(&path);
            let is_predicted = low / TOLERANCE <= case.completes && fails <= high * TOLERANCE;
            assert!(is_predicted, "{path}: predicted {low} to {high}");
        }
        match (case.depth, &case.lint) {
            (Some(depth), Some(_)) => {
                let step = project.loops()[0]["step"].as_f64().unwrap();
                assert_eq!((depth / case.completes).round(), step, "{path}");
            }
            (Some(depth), None) => assert!(depth < case.completes / 4.0, "{path}"),
            (None, _) => {}
        }
    }
}

#[test]
fn fixed_programs_are_the_output_of_fix() {
    for path in read_cases().into_keys() {
        let Some(name) = path.strip_prefix("fixed/") else { continue };
        let project = Project::new(&[(name, &read_fixture(&format!("programs/{name}")))]);
        project.run(&["--fix", "--unsafe-fixes", "--allow-no-vcs"]);
        assert_eq!(project.read(name), read_fixture(&path), "{path}");
    }
}
