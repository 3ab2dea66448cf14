//! Scala that is invalid, very large or unusually written produces a result and never a crash.

mod support;

use support::Project;

const SCRIPT: &str = "\
import org.apache.spark.rdd.RDD
var data: RDD[Double] = load()
while (hasMore()) {
  data = data.map(step)
}
";
const UNBOUNDED: &str = "error unbounded-lineage";

fn check_script(code: &str) -> Vec<String> {
    Project::new(&[("job.scala", code)]).lints(&["job.scala"])
}

#[test]
fn input_over_a_limit_is_reported_and_other_files_are_checked() {
    let repeat = |fragment: &str| fragment.repeat(10_000);
    for code in [
        format!("val a = {}1{}", repeat("("), repeat(")")),
        format!("val a = {}b{}", repeat("s\"${"), repeat("}\"")),
        format!("val a = b{}", repeat(".f()")),
        format!("val a = b{}", repeat(" :: c")),
        format!("val a = {}1", repeat("x => ")),
        format!("val a: {}B = c", repeat("A => ")),
        format!("if (a) b{}", repeat(" else if (a) b")),
        format!("for ({}y <- ys) f()", repeat("x <- xs; ")),
        repeat("package a\n"),
        repeat("object A {"),
    ] {
        let project = Project::new(&[("deep.scala", &code), ("job.scala", SCRIPT)]);
        let lints = project.lints(&["deep.scala", "job.scala"]);
        assert_eq!(lints, ["error unchecked-code", UNBOUNDED], "{}", &code[..40]);
    }
}

#[test]
fn deep_expressions_within_the_limits_are_analyzed() {
    let nested = format!("{}data.map(step){}", "({".repeat(120), "})".repeat(120));
    let branches = format!("{}data.map(step)", "if (a) data else ".repeat(1000));
    for (expression, step) in
        [(format!("data{}", ".map(f)".repeat(2000)), 2000), (nested, 1), (branches, 1)]
    {
        let project =
            Project::new(&[("job.scala", &SCRIPT.replace("data.map(step)", &expression))]);
        assert_eq!(project.loops()[0]["step"], step);
    }
}

#[test]
fn brackets_in_comments_and_literals_do_not_nest() {
    let brackets = "(".repeat(300);
    let characters = "'(', ".repeat(300);
    let preamble = format!(
        "// {brackets}\n/* /* */ {brackets} */\n\
         val text = (\"\\\"{brackets}\", \"\"\"\n\"{brackets}\"\"\", {characters}0)\n"
    );
    assert_eq!(check_script(&(preamble + SCRIPT)), [UNBOUNDED]);
}

#[test]
fn a_syntax_error_does_not_hide_other_definitions() {
    let code = format!(
        "object Job {{\n  def broken() = {{ val = = }}\n  def run() = {{\n{SCRIPT}}}\n}}\n"
    );
    assert_eq!(check_script(&code), ["error unchecked-code", UNBOUNDED]);
}

#[test]
fn every_prefix_of_a_file_gets_a_result() {
    let code = format!(
        "package a\nimport b.{{c => d, _}}\nclass É(var e: Int*) extends F(1) with G {{\n\
         def h = s\"é${{e}}\" match {{ case i :: _ if 'j' > 0x1 => new K {{ }} }}\n\
         for (l <- m; if n) yield try o(_) catch {{ case _ => }}\n{SCRIPT}}}\n"
    );
    let project = Project::new(&[]);
    let names = Vec::from_iter(code.char_indices().map(|(end, _)| {
        let name = format!("prefix{end}/job.sc");
        project.write(&name, &code[..end]);
        name
    }));
    let run = project.run(&Vec::from_iter(names.iter().map(String::as_str)));
    assert_eq!(run.status, Some(1));
    assert!(
        !format!("{run:?}").contains("panicked") && !run.stdout.contains("internal error"),
        "{run:#?}"
    );
}

#[test]
fn exports_scripts_and_line_endings_are_read() {
    let export = SCRIPT
        .replace("while", "\n// COMMAND ----------\n\n// MAGIC %sql\n// MAGIC SELECT (\n\nwhile");
    let indented = SCRIPT.replace("(hasMore()) {", "hasMore() do").replace("}\n", "end while\n");
    for code in [
        format!("// Databricks notebook source\n{export}"),
        format!("#!/usr/bin/env -S scala shebang\n//> using scala 3\n{indented}"),
        format!("\u{feff}{}", SCRIPT.replace('\n', "\r\n")),
    ] {
        assert_eq!(check_script(&code), [UNBOUNDED], "{code}");
    }
}

#[test]
fn directives_apply_to_the_statement_below_or_on_their_line() {
    for code in [
        SCRIPT.replace("while", "// lineage: at-most 5\nwhile"),
        SCRIPT.replace("(step)", "(step) // lineage: allow(unbounded-lineage) few rounds"),
    ] {
        assert_eq!(check_script(&code), [""; 0], "{code}");
    }
}
