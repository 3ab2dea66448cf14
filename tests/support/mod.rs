//! Runs the built binary in temporary directories.
#![allow(dead_code, reason = "each test crate uses a subset of these items")]

pub mod views;

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_cargo-lineage");

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub struct Project {
    directory: TempDir,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self { directory: TempDir::new().unwrap() };
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    /// Creates a project with one standalone file and no manifest.
    pub fn pasted(code: &str) -> Self {
        Self::new(&[("main.rs", code)])
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path().join(path)).unwrap()
    }

    pub fn run(&self, args: &[&str]) -> Run {
        run(self.path(), args)
    }

    /// Runs a check with the additional `args` and returns its JSON diagnostics.
    pub fn findings(&self, args: &[&str]) -> Vec<Value> {
        self.run(&[&["--message-format", "json"], args].concat()).json()
    }

    /// Returns each finding as `level lint`.
    pub fn lints(&self, args: &[&str]) -> Vec<String> {
        self.findings(args).iter().map(level_and_lint).collect()
    }

    pub fn loops(&self) -> Vec<Value> {
        self.run(&["loops", "--message-format", "json"]).json()
    }
}

pub fn level_and_lint(finding: &Value) -> String {
    let lint = finding["code"]["code"].as_str().unwrap().trim_start_matches("lineage::");
    format!("{} {lint}", finding["level"].as_str().unwrap())
}

#[derive(Debug)]
pub struct Run {
    /// The exit status, or `None` if a signal terminated the process.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// Asserts that the exit status is 0 or 1, and parses each line of `stdout` as JSON.
    #[track_caller]
    pub fn json(&self) -> Vec<Value> {
        assert!(matches!(self.status, Some(0 | 1)), "{self:#?}");
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

pub fn command(directory: &Path) -> Command {
    let mut command = Command::new(BINARY);
    command.current_dir(directory).env_remove("CLICOLOR_FORCE").env("RUST_BACKTRACE", "0");
    command
}

pub fn run(directory: &Path, args: &[&str]) -> Run {
    let output = command(directory).args(args).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { status: output.status.code(), stdout, stderr }
}

/// A fenced code block of a Markdown page.
pub struct CodeBlock {
    pub line: usize,
    pub info: String,
    pub code: String,
}

pub fn code_blocks(page: &str) -> Vec<CodeBlock> {
    let (mut lines, mut blocks) = ((1..).zip(page.lines()), Vec::new());
    while let Some((line, text)) = lines.next() {
        if let Some(info) = text.strip_prefix("```") {
            let code = lines
                .by_ref()
                .take_while(|(_, text)| *text != "```")
                .map(|(_, text)| format!("{text}\n"));
            blocks.push(CodeBlock { line, info: info.into(), code: code.collect() });
        }
    }
    blocks
}

/// 105 levels per iteration of the outer loop, which ends with `last_statement`.
pub fn create_nested_loops(last_statement: &str) -> Project {
    Project::pasted(&format!(
        "use polars::prelude::*;
pub fn smooth(mut frame: LazyFrame, rounds: usize) -> PolarsResult<LazyFrame> {{
    for round in 0..rounds {{
        for row in 0..30 {{
            if row % 2 == 0 {{ frame = frame.shift(lit(1)); }}
            frame = frame.reverse().fill_null(lit(0)).reverse();
        }}
        {last_statement}
    }}
    Ok(frame)
}}"
    ))
}

pub const RARE_TRUNCATION: &str = "if round % 1000 == 0 { frame = frame.collect()?.lazy(); }";

/// Formats a notebook as Jupyter saves it. A cell that starts with `##` is Markdown.
pub fn format_notebook(cells: &[&str]) -> String {
    let build_cell = |source: &&str| {
        let kind = if source.starts_with("##") { "markdown" } else { "code" };
        let lines: Vec<_> = source.split_inclusive('\n').collect();
        serde_json::json!({ "cell_type": kind, "metadata": {}, "outputs": [], "source": lines })
    };
    let cells: Vec<_> = cells.iter().map(build_cell).collect();
    format!("{:#}\n", serde_json::json!({ "cells": cells, "metadata": {}, "nbformat": 4 }))
}

/// A PySpark script with an `unbounded-lineage` finding on its last line.
pub const PYSPARK_LOOP: &str = "\
from pyspark.sql import SparkSession
frame = SparkSession.builder.getOrCreate().table(\"ranks\")
while True:
    frame = frame.withColumn(\"rank\", frame.rank * 0.85)
";
