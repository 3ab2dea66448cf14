//! Jupyter notebooks and Databricks exports.

mod support;

use support::{Project, format_notebook};

const SETUP: &str = "from pyspark.sql import functions\nframe = spark.table(\"données 🦀\")";
const LOOP: &str = "while True:\n    frame = frame.withColumn(\"é\", frame.rank * 0.85)\n";
const GROWTH: &str = "frame.withColumn(\"é\", frame.rank * 0.85)";
const UNBOUNDED: [&str; 1] = ["error unbounded-lineage"];

fn create_notebook(cells: &[&str]) -> Project {
    Project::new(&[("job.ipynb", &format_notebook(cells))])
}

#[test]
fn the_terminal_and_the_page_show_cells() {
    let project = create_notebook(&["## Ranks", SETUP, "", LOOP]);
    let human = project.run(&[]).stdout;
    for expected in ["job.ipynb:cell 4:2:13", "job.ipynb:cell 2:2:1", GROWTH] {
        assert!(human.contains(expected), "{expected}: {human}");
    }
    assert!(project.run(&["loops"]).stdout.contains("job.ipynb:cell 4:1:1"));
    assert!(project.run(&["graph", "job.ipynb:cell 4:1:1"]).stdout.contains("job.ipynb:cell 4:2"));
    assert_eq!(project.run(&["graph", "job.ipynb:cell 2:1"]).status, Some(2));
    project.run(&["report", "--output", "report.html"]);
    let page = project.read("report.html");
    assert!(page.contains(">job.ipynb:cell 4<") && page.contains(">while True:<"));
}

#[test]
fn other_formats_have_positions_in_the_saved_file() {
    let pretty = format_notebook(&[SETUP, LOOP]);
    let escaped = pretty.replace('é', "\\u00e9").replace('🦀', "\\ud83e\\udd80");
    let cell = |source| serde_json::json!({ "cell_type": "code", "source": source });
    let compact = serde_json::json!({ "cells": [cell(SETUP), cell(LOOP)] }).to_string();
    let version_3 = format!("{{\"worksheets\": [{}]}}", compact.replace("\"source\"", "\"input\""));
    let windows = format!("\u{feff}{}", pretty.replace('\n', "\r\n").replace("\\n", "\\r\\n"));
    for text in [pretty, escaped, compact, version_3, windows] {
        let project = Project::new(&[("job.ipynb", &text)]);
        let span = &project.findings(&["job.ipynb"])[0]["spans"][0];
        let [start, end] =
            ["byte_start", "byte_end"].map(|key| span[key].as_u64().unwrap() as usize);
        let decoded: String = serde_json::from_str(&format!("\"{}\"", &text[start..end])).unwrap();
        assert_eq!(decoded, GROWTH);
        let short = project.run(&["--message-format", "short"]).stdout;
        assert!(short.starts_with(&format!("job.ipynb:{}:", span["line_start"])), "{short}");
    }
}

#[test]
fn python_in_magics_is_read() {
    let indented = format!("  {}", LOOP.replace('\n', "\n  "));
    for cell in [
        format!("%%time\n{LOOP}"),
        format!("\n%%capture output\n%%timeit -n 1\n{LOOP}"),
        format!("%python\n{LOOP}"),
        format!("!ls (\n%env A=é\npip install a==1\nfiles = !ls\nframe?\n{LOOP}"),
        LOOP.replace("frame = ", "%time frame = "),
        LOOP.replace("frame = ", "frame = %time "),
        indented,
    ] {
        assert_eq!(create_notebook(&[SETUP, &cell]).lints(&["job.ipynb"]), UNBOUNDED, "{cell}");
    }
}

#[test]
fn other_languages_are_skipped() {
    for magic in ["%%bash", "%%writefile job.py", "%sql", "%md"] {
        let project = create_notebook(&[SETUP, &format!("{magic}\nit's é\n{LOOP}")]);
        assert!(project.lints(&["job.ipynb"]).is_empty(), "{magic}");
    }
    let kernel = "\"metadata\": {\"kernelspec\": {\"language\": \"R\"}},\n  \"nbformat\"";
    let text = format_notebook(&[SETUP, LOOP, "x <- function() {}"]);
    let text = text.replace("\"metadata\": {},\n  \"nbformat\"", kernel);
    assert!(Project::new(&[("job.ipynb", &text)]).lints(&["job.ipynb"]).is_empty());
}

#[test]
fn a_half_written_cell_affects_no_other() {
    for cell in ["frame.show(", "text = \"\"\"", "if frame:"] {
        let project = create_notebook(&[SETUP, cell, LOOP]);
        assert_eq!(project.lints(&[]), UNBOUNDED, "{cell}");
        assert_eq!(project.lints(&["job.ipynb"]), ["error unchecked-code", UNBOUNDED[0]]);
    }
}

#[test]
fn databricks_exports_are_read_by_cell() {
    let commented: String = LOOP.lines().map(|line| format!("# MAGIC {line}\n")).collect();
    for (cell, expected) in [
        (LOOP.into(), &UNBOUNDED[..]),
        (format!("# DBTITLE 1,Ranks\n# MAGIC %python\n{commented}"), &UNBOUNDED),
        (format!("# MAGIC %md\n{commented}"), &[]),
    ] {
        let text =
            format!("# Databricks notebook source\n{SETUP}\n\n# COMMAND ----------\n\n{cell}");
        assert_eq!(Project::new(&[("job.py", &text)]).lints(&["job.py"]), expected, "{cell}");
    }
}

#[test]
fn directives_and_baselines_apply_in_cells() {
    let allowed = format!("# lineage: allow(unbounded-lineage) \"short\"\n{LOOP}");
    assert!(create_notebook(&[SETUP, &allowed]).lints(&[]).is_empty());

    let project = create_notebook(&[SETUP, LOOP]);
    project.run(&["baseline"]);
    let moved = format_notebook(&["## Ranks", SETUP, &LOOP.replace(", ", ",\n        ")]);
    project.write("job.ipynb", moved.replace('é', "\\u00e9"));
    assert!(project.lints(&[]).is_empty());
}

#[test]
fn a_fix_changes_only_the_source_of_its_cell() {
    let discarded = format!("{LOOP}    frame.localCheckpoint()");
    let project = create_notebook(&[SETUP, &discarded, "frame.show()"]);
    project.run(&["--fix", "--allow-no-vcs"]);
    let repaired = format!("{LOOP}    frame = frame.localCheckpoint()");
    assert_eq!(project.read("job.ipynb"), format_notebook(&[SETUP, &repaired, "frame.show()"]));

    let counted = LOOP.trim_end().replace("while True", "for step in range(int(input()))");
    let project = create_notebook(&[SETUP, &counted, "frame.show()"]);
    project.run(&["--fix", "--unsafe-fixes", "--allow-no-vcs"]);
    let saved: serde_json::Value = serde_json::from_str(&project.read("job.ipynb")).unwrap();
    let lines = saved["cells"][1]["source"].as_array().unwrap();
    let cell: String = lines.iter().map(|line| line.as_str().unwrap()).collect();
    assert!(cell.contains("heckpoint("), "{cell}");
    assert_eq!(project.read("job.ipynb"), format_notebook(&[SETUP, &cell, "frame.show()"]));
}

#[test]
fn a_malformed_notebook_is_reported() {
    let valid = format_notebook(&[SETUP, LOOP]);
    for (text, cause) in [
        (&valid[..valid.len() - 20], "EOF while parsing"),
        (&valid.replace("\"outputs\"", "<<<<<<< HEAD\n"), "key must be a string"),
        (&valid.replace("\"cells\"", "\"items\""), "missing field `cells`"),
        (&valid.replace("\"source\": [", "\"source\": [1, "), "expected a string"),
        ("\"pyspark\"", "expected a JSON object"),
    ] {
        let findings = Project::new(&[("job.ipynb", text)]).findings(&[]);
        let message = findings[0]["message"].as_str().unwrap();
        assert!(message.contains("invalid notebook") && message.contains(cause), "{message}");
    }
    assert!(Project::new(&[("job.ipynb", "")]).lints(&["job.ipynb"]).is_empty());
}

#[test]
fn large_and_deep_outputs_are_ignored() {
    let image = "A".repeat(25 << 20);
    let outputs = format!("\"outputs\": [\"{image}\", {}{}]", "[".repeat(1000), "]".repeat(1000));
    let text = format_notebook(&[SETUP, LOOP]).replace("\"outputs\": []", &outputs);
    assert_eq!(Project::new(&[("job.ipynb", &text)]).lints(&[]), UNBOUNDED);
}
