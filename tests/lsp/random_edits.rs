//! After random edits, the server's findings equal those of a command-line run on the same text.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::*;

const FILES: [&str; 3] = ["src/lib.rs", "src/helper.rs", "src/other.rs"];

/// Substitutions that are applied in either direction. Several affect findings in another file.
const SUBSTITUTIONS: [(&str, &str); 8] = [
    ("0..rounds", "0..other::ROUNDS"),
    ("= 10;", "= 900;"),
    ("ranks.map(|rank| rank * 0.85)\n", "ranks.clone()\n"),
    ("pub fn step", "// lineage: cuts\npub  fn step"),
    ("    for ", "    // lineage: offset-most 5\n\tfor "),
    ("mod other;", "/* 🦀 */"),
    ("fn step(", "fn stride("),
    ("rank * 0.85", "/* é */ rank / 2.0"),
];
const INSERTIONS: [&str; 8] = ["\n", " ", "{", "}", "\"", "é", "(", "fn "];

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct FindingSummary {
    code: String,
    file: String,
    /// The line and the column.
    start: [u64; 2],
    /// The first line only.
    message: String,
}

fn run_command_line(texts: &[String]) -> Vec<FindingSummary> {
    let project = create_package("");
    FILES.iter().zip(texts).for_each(|(path, text)| project.write(path, text));
    let summarize_json = |finding: &Value| {
        let spans = finding["spans"].as_array().unwrap();
        let span = spans.iter().find(|span| span["is_primary"] == true).unwrap();
        let file = span["file_name"].as_str().unwrap();
        let start = client::offset_to_position(
            &project.read(file),
            span["byte_start"].as_u64().unwrap() as usize,
        );
        summarize_finding(&finding["code"]["code"], file, &start, &finding["message"])
    };
    project.findings(&[]).iter().map(summarize_json).collect()
}

fn summarize_finding(code: &Value, file: &str, start: &Value, message: &Value) -> FindingSummary {
    let [code, message] =
        [code, message].map(|text| text.as_str().unwrap().lines().next().unwrap().to_owned());
    let start = ["line", "character"].map(|key| start[key].as_u64().unwrap());
    FindingSummary { code, file: file.into(), start, message }
}

/// Returns a byte range of `text` and its replacement.
fn generate_edit(
    random: &mut TestRng,
    text: &str,
    original: &str,
) -> (std::ops::Range<usize>, String) {
    let mut pick_index = |limit: usize| random.next_u32() as usize % limit;
    let substitutions: Vec<_> = SUBSTITUTIONS
        .iter()
        .flat_map(|&(a, b)| [(a, b), (b, a)])
        .filter_map(|(old, new)| {
            text.find(old).map(|offset| (offset..offset + old.len(), new.to_owned()))
        })
        .collect();
    let offset = text.floor_char_boundary(pick_index(text.len() + 1));
    match pick_index(10) {
        0 => (offset..offset, INSERTIONS[pick_index(INSERTIONS.len())].into()),
        1 => (offset..text.ceil_char_boundary(offset + pick_index(4)), String::new()),
        2..8 if !substitutions.is_empty() => substitutions[pick_index(substitutions.len())].clone(),
        _ => (0..text.len(), original.into()),
    }
}

#[test]
fn findings_equal_those_of_command_line() {
    let originals = [
        format!("mod other;\n{}", CALLER.replace("0..rounds", "0..other::ROUNDS")),
        HELPER.into(),
        format!("{GROWING_LOOP}pub const ROUNDS: usize = 900;\n"),
    ];
    let (project, mut texts) = (create_package(""), originals.clone());
    FILES.iter().zip(&texts).for_each(|(path, text)| project.write(path, text));
    let uris = FILES.map(|path| get_file_uri(&project, path));
    let mut client = start_client(&project, json!({}));
    // The last file stays closed, and changes on disk.
    (0..2).for_each(|file| client.open_document(&uris[file], &texts[file]));

    let mut random = TestRng::from_seed(RngAlgorithm::XorShift, &[6; 16]);
    let mut lints = std::collections::BTreeSet::new();
    for _ in 0..60 {
        for _ in 0..=random.next_u32() % 3 {
            let file = random.next_u32() as usize % FILES.len();
            let (bytes, new) = generate_edit(&mut random, &texts[file], &originals[file]);
            let change = client::splice_text(&mut texts[file], bytes, &new);
            match file {
                2 => project.write(FILES[file], &texts[file]),
                _ => client.change_document(&uris[file], json!([change])),
            }
        }
        client.pull_diagnostics(&uris[0]);
        let mut actual = Vec::new();
        for (file, uri) in FILES.iter().zip(&uris) {
            for diagnostic in
                client.pushed_diagnostics.get(uri).and_then(Value::as_array).into_iter().flatten()
            {
                actual.push(summarize_finding(
                    &diagnostic["code"],
                    file,
                    &diagnostic["range"]["start"],
                    &diagnostic["message"],
                ));
            }
        }
        let mut expected = run_command_line(&texts);
        actual.sort();
        expected.sort();
        assert_eq!(actual, expected, "{texts:#?}");
        lints.extend(actual.into_iter().map(|finding| finding.code));
    }
    assert!(lints.len() >= 4, "the edits must trigger at least 4 lints: {lints:?}");
}
