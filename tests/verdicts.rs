//! Runs each example in `tests/verdicts/*.md` as a test named `page::heading`.
//!
//! An example is a `rust`, `python` or `scala` block with its own `##` heading. It is a standalone file, or several
//! files if it has `// file: PATH` lines. A `rust,prelude` block is prepended to each later
//! standalone file of its page. Python uses `#` for `//`.
//!
//! An annotation such as `//~ truncated +2 depth 41, warning unpersist-before-action` gives the
//! verdict of the loop on its line, optionally the depth per iteration and the maximum depth, and
//! the findings that have a span starting on that line. Any other verdict or finding is a failure.

mod support;

use std::fs;
use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, LazyLock};

use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::Value;
use support::{Project, code_blocks, level_and_lint, repository};

fn main() -> ExitCode {
    let entries = fs::read_dir(repository().join("tests/verdicts")).unwrap();
    let mut pages: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    pages.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.sort();
    let trials = pages.iter().flat_map(|path| create_trials(path)).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// Returns one test per example, one for the views of the page's loops, and one that compares
/// them with `--exhaustive`.
fn create_trials(path: &Path) -> Vec<Trial> {
    let page = path.file_stem().unwrap().display().to_string();
    let examples = parse_examples(path);
    let files: Vec<_> = examples.iter().flat_map(|example| example.files.clone()).collect();
    // The first test of the page that runs analyzes all its examples.
    let analysis = Arc::new(LazyLock::new(move || analyze_files(&files)));
    let mut trials = Vec::new();
    for example in examples {
        let (name, analysis) = (format!("{page}::{}", example.name), Arc::clone(&analysis));
        trials.push(Trial::test(name, move || check_example(&example, &analysis)));
    }
    let shared = Arc::clone(&analysis);
    trials.push(Trial::test(format!("{page}::findings_table_graphs_and_plots_agree"), move || {
        shared.project.run(&["report", "-o", "page.html"]);
        let problems = support::views::find_disagreements(&shared.project.read("page.html"));
        if problems.is_empty() { Ok(()) } else { Err(problems.join("\n").into()) }
    }));
    trials.push(Trial::test(format!("{page}::exhaustive_mode_lists_the_same_loops"), move || {
        let exhaustive = ["loops", "--exhaustive", "--message-format", "json"];
        assert_eq!(analysis.loops, analysis.project.run(&exhaustive).json());
        Ok(())
    }));
    trials
}

struct Example {
    /// The heading in snake case, which is also the directory of `files`.
    name: String,
    /// The page and line of the code block.
    location: String,
    files: Vec<SourceFile>,
}

#[derive(Clone)]
struct SourceFile {
    path: String,
    text: String,
}

fn parse_examples(path: &Path) -> Vec<Example> {
    let text = fs::read_to_string(path).unwrap();
    let (mut prelude, mut examples) = (String::new(), Vec::<Example>::new());
    for block in code_blocks(&text) {
        if block.info.ends_with(",prelude") {
            prelude = block.code;
            continue;
        }
        let location = format!("{}:{}", path.display(), block.line);
        let headings = text.lines().take(block.line).filter_map(|line| line.strip_prefix("## "));
        let name = convert_to_snake_case(headings.last().unwrap_or_default());
        let is_unique = examples.iter().all(|example| example.name != name);
        assert!(!name.is_empty() && is_unique, "{location}: the example needs a unique heading");
        let files = split_files(&name, &block.info, &prelude, &block.code);
        examples.push(Example { name, location, files });
    }
    assert!(!examples.is_empty(), "{} has no examples", path.display());
    examples
}

fn convert_to_snake_case(heading: &str) -> String {
    let words = heading.split(|character: char| !character.is_alphanumeric());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_").to_lowercase()
}

fn split_files(directory: &str, language: &str, prelude: &str, code: &str) -> Vec<SourceFile> {
    let (name, separator) = match language {
        "python" => ("main.py", "# file: "),
        "scala" => ("main.scala", "// file: "),
        _ => ("main.rs", "// file: "),
    };
    let create_file = |(path, text): (&str, &str)| SourceFile {
        path: format!("{directory}/{path}"),
        text: text.to_owned(),
    };
    let Some(sections) = code.strip_prefix(separator) else {
        return vec![create_file((name, &format!("{prelude}{code}")))];
    };
    sections.split(separator).filter_map(|text| text.split_once('\n')).map(create_file).collect()
}

struct Analysis {
    project: Project,
    loops: Vec<Value>,
    findings: Vec<Value>,
}

fn analyze_files(files: &[SourceFile]) -> Analysis {
    let project = Project::new(&[]);
    files.iter().for_each(|file| project.write(&file.path, &file.text));
    Analysis { loops: project.loops(), findings: project.findings(&[]), project }
}

/// One comma-separated part of an annotation.
#[derive(Debug)]
struct Expectation<'a> {
    /// `path:line`.
    location: String,
    description: &'a str,
}

fn parse_expectations(file: &SourceFile) -> Vec<Expectation<'_>> {
    let mut expectations = Vec::new();
    for (line_number, line) in (1..).zip(file.text.lines()) {
        let Some((_, annotation)) = line.split_once("//~ ").or(line.split_once("#~ ")) else {
            continue;
        };
        for description in annotation.split(", ") {
            let location = format!("{}:{line_number}", file.path);
            expectations.push(Expectation { location, description });
        }
    }
    expectations
}

/// A verdict or a finding in the output.
#[derive(Debug)]
struct Observation {
    /// `path:line` of the loop, or of the start of each span of the finding.
    locations: Vec<String>,
    description: String,
}

impl Observation {
    fn from_loop(entry: &Value) -> Self {
        let [file, verdict] = ["file", "verdict"].map(|key| entry[key].as_str().unwrap());
        Self {
            locations: vec![format!("{file}:{}", entry["line"])],
            description: format!("{verdict} +{} depth {}", entry["step"], entry["max_depth"]),
        }
    }

    fn from_finding(finding: &Value) -> Self {
        let format_location = |span: &Value| {
            format!("{}:{}", span["file_name"].as_str().unwrap(), span["line_start"])
        };
        Self {
            locations: finding["spans"].as_array().unwrap().iter().map(format_location).collect(),
            description: level_and_lint(finding),
        }
    }

    /// The expectation may omit trailing words of the description.
    fn satisfies(&self, expectation: &Expectation) -> bool {
        let suffix = self.description.strip_prefix(expectation.description);
        self.locations.contains(&expectation.location)
            && suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with(' '))
    }
}

fn check_example(example: &Example, analysis: &Analysis) -> Result<(), Failed> {
    let verdicts = analysis.loops.iter().map(Observation::from_loop);
    let findings = analysis.findings.iter().map(Observation::from_finding);
    let mut unexpected: Vec<_> = verdicts.chain(findings).collect();
    unexpected.retain(|actual| Path::new(&actual.locations[0]).starts_with(&example.name));
    let mut missing: Vec<_> = example.files.iter().flat_map(parse_expectations).collect();
    // Each observation satisfies at most one expectation.
    missing.retain(|expected| {
        unexpected.extract_if(.., |actual| actual.satisfies(expected)).next().is_none()
    });
    if missing.is_empty() && unexpected.is_empty() {
        return Ok(());
    }
    Err(format!("{}\nmissing: {missing:#?}\nunexpected: {unexpected:#?}", example.location).into())
}
