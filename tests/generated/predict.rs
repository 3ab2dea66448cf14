//! Runs the analyzer on generated programs.

use std::env;
use std::path::Path;
use std::process::Command;

use serde_json::Value as Json;

use crate::pipeline::{LoopId, ValueId};
use crate::render::VARIABLE_NAMES;
use crate::source::{Source, get_original_name, split_words};
use crate::support::{BINARY, Project, level_and_lint};

/// Both lists are sorted.
#[derive(Debug, Default, PartialEq)]
pub struct Prediction {
    pub entries: Vec<LoopEntry>,
    /// Each as `level lint`.
    pub findings: Vec<String>,
}

/// An entry of `cargo lineage loops`.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LoopEntry {
    /// `None` if the line is not a loop header. Likewise, `value` is `None` for an unknown name.
    pub id: Option<LoopId>,
    pub value: Option<ValueId>,
    pub verdict: String,
    pub max_depth: Option<u64>,
}

/// Analyzes all `sources` in one run, each as a separate file with `extension`.
pub fn analyze_sources(sources: &[Source], extension: &str) -> Vec<Prediction> {
    let project = Project::new(&[]);
    for (index, source) in sources.iter().enumerate() {
        project.write(&format!("p{index}.{extension}"), source.text());
    }
    let parse_index = |file: &Json| -> usize {
        let stem = Path::new(file.as_str().unwrap()).file_stem().unwrap();
        stem.to_str().unwrap()[1..].parse().unwrap()
    };
    let mut predictions: Vec<_> = sources.iter().map(|_| Prediction::default()).collect();
    for line in run_analyzer(&project, &["loops"]) {
        let index = parse_index(&line["file"]);
        let mut names = split_words(line["variable"].as_str().unwrap()).map(get_original_name);
        predictions[index].entries.push(LoopEntry {
            id: sources[index].find_loop_at_line(line["line"].as_u64().unwrap() as usize),
            value: names.find_map(|name| VARIABLE_NAMES.iter().position(|it| *it == name)),
            verdict: line["verdict"].as_str().unwrap().into(),
            max_depth: line["max_depth"].as_u64(),
        });
    }
    for finding in run_analyzer(&project, &[]) {
        let index = parse_index(&finding["spans"][0]["file_name"]);
        predictions[index].findings.push(level_and_lint(&finding));
    }
    for Prediction { entries, findings } in &mut predictions {
        entries.sort();
        findings.sort();
    }
    predictions
}

/// `CARGO_LINEAGE` may name a release build, for long runs.
fn run_analyzer(project: &Project, args: &[&str]) -> Vec<Json> {
    let mut command = Command::new(env::var_os("CARGO_LINEAGE").unwrap_or(BINARY.into()));
    command.current_dir(project.path()).args(args).args(["--message-format", "json"]);
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(matches!(output.status.code(), Some(0 | 1)), "{}: {stderr}", output.status);
    serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect()
}
