//! Which Python and Scala files a run reads, and the settings that apply to them.

mod support;

use support::{PYSPARK_LOOP, Project, run};

const RUST_LOOP: &str = "fn f(mut data: Rdd<f64>) { loop { data = data.map(step); } }\n";
const SCALA_LOOP: &str = "import org.apache.spark.rdd.RDD
object Job {
  def run(input: RDD[Double]): Unit = {
    var ranks = input
    while (true) { ranks = ranks.map(_ * 0.85) }
  }
}
";
const CARGO_MANIFEST: &str = "[package]\nname = \"job\"\nedition = \"2024\"\n";

/// Returns the path and the level of each finding of a run in `directory`.
#[track_caller]
fn list_findings(project: &Project, directory: &str, args: &[&str]) -> Vec<String> {
    let root = project.path().canonicalize().unwrap();
    let output = run(&root.join(directory), &[&["--message-format", "json"], args].concat());
    let describe = |finding: &serde_json::Value| {
        let path = root.join(directory).join(finding["spans"][0]["file_name"].as_str().unwrap());
        let level = finding["level"].as_str().unwrap();
        format!("{} {level}", path.strip_prefix(&root).unwrap().display())
    };
    output.json().iter().map(describe).collect()
}

#[test]
fn one_run_checks_every_language() {
    let project = Project::new(&[
        ("Cargo.toml", CARGO_MANIFEST),
        ("src/lib.rs", RUST_LOOP),
        ("jvm/Job.scala", SCALA_LOOP),
        ("python/job.py", PYSPARK_LOOP),
    ]);
    let expected = ["jvm/Job.scala error", "python/job.py error", "src/lib.rs error"];
    assert_eq!(list_findings(&project, "", &[]), expected);
    assert_eq!(list_findings(&project, "", &["python"]), expected[1..2]);
    assert_eq!(list_findings(&project, "", &["--lib"]), expected[2..]);
}

#[test]
fn a_run_without_paths_checks_the_nearest_project() {
    for marker in ["lineage.toml", "pyproject.toml", "setup.py", "build.sbt", "build.gradle"] {
        let project = Project::new(&[
            ("other.py", PYSPARK_LOOP),
            (&format!("etl/{marker}"), ""),
            ("etl/jobs/job.py", PYSPARK_LOOP),
            ("etl/docs/index.md", ""),
        ]);
        assert_eq!(list_findings(&project, "etl/docs", &[]), ["etl/jobs/job.py error"], "{marker}");
    }
}

#[test]
fn tests_are_skipped_unless_requested() {
    let tests =
        ["a_test.py", "conftest.py", "src/it/a.py", "src/test/a.py", "test_a.py", "tests/a.py"];
    let project = Project::new(&[("pyproject.toml", ""), ("examples/a.py", PYSPARK_LOOP)]);
    tests.iter().for_each(|path| project.write(path, PYSPARK_LOOP));
    assert_eq!(list_findings(&project, "", &[]), ["examples/a.py error"]);
    assert_eq!(list_findings(&project, "", &["."]), ["examples/a.py error"]);
    assert_eq!(list_findings(&project, "", &["--all-targets"]).len(), tests.len() + 1);
    assert_eq!(list_findings(&project, "", &["tests"]), ["tests/a.py error"]);
    assert_eq!(list_findings(&project, "", &tests).len(), tests.len());
    assert!(list_findings(&project, "", &[&["--force-exclude"], &tests[..]].concat()).is_empty());
}

#[test]
fn environments_and_build_output_are_skipped() {
    let skipped = ["env/lib/a.py", "build/lib/a.py", ".tox/a.py", "vendor/site-packages/a.py"];
    let project = Project::new(&[
        ("setup.py", ""),
        ("env/pyvenv.cfg", ""),
        ("jobs/build/a.py", PYSPARK_LOOP),
        ("jvm/build.sbt", ""),
        ("jvm/target/Job.scala", SCALA_LOOP),
    ]);
    skipped.iter().for_each(|path| project.write(path, PYSPARK_LOOP));
    assert_eq!(list_findings(&project, "", &[]), ["jobs/build/a.py error"]);
    assert_eq!(list_findings(&project, "", &[skipped[0]]), ["env/lib/a.py error"]);
    assert!(list_findings(&project, "", &[&["--force-exclude"], &skipped[..]].concat()).is_empty());
}

#[test]
fn a_named_file_is_checked_with_its_project() {
    let caller = PYSPARK_LOOP.replace("frame = frame.", "frame = settle(frame).");
    for (marker, package) in
        [("pyproject.toml", "src/etl"), (".git/HEAD", "src/etl"), ("README", "jobs/etl")]
    {
        let helper = format!("{package}/helper.py");
        let project = Project::new(&[
            (marker, ""),
            ("jobs/job.py", &format!("from etl.helper import settle\n{caller}")),
            ("jobs/unrelated.py", PYSPARK_LOOP),
            (&format!("{package}/__init__.py"), ""),
            (&helper, "def settle(frame):\n    return frame.localCheckpoint()\n"),
        ]);
        assert!(list_findings(&project, "", &["jobs/job.py"]).is_empty(), "{marker}");
        project.write(&helper, "def settle(frame):\n    return frame\n");
        assert_eq!(list_findings(&project, "", &[&helper]), ["jobs/job.py error"], "{marker}");
    }
}

#[test]
fn the_first_settings_file_of_a_directory_wins() {
    let cargo = format!("{CARGO_MANIFEST}[package.metadata.lineage]\nexclude = [\"job.py\"]\n");
    let project = Project::new(&[
        ("Cargo.toml", &cargo),
        ("src/lib.rs", RUST_LOOP),
        ("job.py", PYSPARK_LOOP),
    ]);
    project.write("pyproject.toml", "[project]\nname = \"lineage\"\n");
    assert_eq!(list_findings(&project, "", &[]), ["src/lib.rs error"]);
    project.write("pyproject.toml", "[tool.lineage.lints]\nunbounded-lineage = \"warn\"\n");
    assert_eq!(list_findings(&project, "", &[]), ["job.py warning", "src/lib.rs warning"]);
    project.write("lineage.toml", "exclude = [\"src\"]\n");
    assert_eq!(list_findings(&project, "", &[]), ["job.py error"]);
    assert_eq!(list_findings(&project, "", &["lineage.toml"]), ["job.py error"]);
}

#[test]
fn nested_settings_inherit_from_enclosing_ones() {
    let project = Project::new(&[
        ("lineage.toml", "exclude = [\"old.py\"]\n[lints]\nunbounded-lineage = \"warn\"\n"),
        ("a/pyproject.toml", "[tool.lineage]\nassume-items = 5\n"),
        ("a/job.py", PYSPARK_LOOP),
        ("a/old.py", PYSPARK_LOOP),
        ("b/pyproject.toml", "[tool]\nlineage = { lints = { unbounded-lineage = \"deny\" } }\n"),
        ("b/job.py", PYSPARK_LOOP),
        ("c/Cargo.toml", CARGO_MANIFEST),
        ("c/src/lib.rs", RUST_LOOP),
    ]);
    let expected = ["a/job.py warning", "b/job.py error", "c/src/lib.rs warning"];
    assert_eq!(list_findings(&project, "", &[]), expected);
    for (directory, expected) in ["a", "b", "c"].into_iter().zip(expected) {
        assert_eq!(list_findings(&project, directory, &[]), [expected]);
    }
}

#[test]
fn invalid_settings_name_their_file() {
    for (name, text, cause) in [
        ("lineage.toml", "exlude = []", "did you mean `exclude`?"),
        ("lineage.toml", "[lints", "unclosed table"),
        ("pyproject.toml", "[tool.lineage.lints]\nunbounded = \"warn\"", "unknown lint"),
        ("pyproject.toml", "[tool.lineage]\nexclude = [", "unclosed array"),
    ] {
        let output = Project::new(&[(name, text), ("job.py", PYSPARK_LOOP)]).run(&[]);
        assert_eq!(output.status, Some(2), "{output:#?}");
        assert!(output.stderr.contains(name) && output.stderr.contains(cause), "{output:#?}");
    }
}

#[test]
fn files_that_are_not_settings_are_ignored() {
    let project = Project::new(&[
        ("pyproject.toml", "[tool.lineage]\nengines = [\"models/lineage.toml\"]\n"),
        ("models/lineage.toml", "version = 1\nname = \"polars\"\n"),
        ("template/pyproject.toml", "name = {{ lineage_project }}"),
        ("job.py", PYSPARK_LOOP),
    ]);
    assert_eq!(list_findings(&project, "", &[]), ["job.py error"]);
}

#[test]
fn a_python_baseline_survives_formatting_and_keeps_skipped_files() {
    let project = Project::new(&[("job.py", PYSPARK_LOOP), ("test_job.py", PYSPARK_LOOP)]);
    project.run(&["baseline", "job.py", "test_job.py"]);
    let formatted =
        PYSPARK_LOOP.replace("(\"rank\", ", "(  # it's // scaled\n        'rank',\n        ");
    project.write("job.py", formatted);
    project.run(&["baseline", "--prune"]);
    assert!(project.lints(&["job.py", "test_job.py"]).is_empty());
    project.write("job.py", PYSPARK_LOOP.replace("0.85", "0.85 // scale"));
    assert_eq!(project.lints(&[]), ["error unbounded-lineage"]);
}
