//! No output contains a secret that is in or near a memory setting.

mod support;

use serde_json::Value;
use support::Project;

/// Every made-up secret in this file contains this word.
const SECRET: &str = "swordfish";
const HEAP: &str = "error heap-exceeds-container";
const INVALID: &str = "error invalid-memory-setting";
const UNCHECKED: &str = "error unchecked-code";

fn format_xml(settings: &[(&str, &str)], separator: &str) -> String {
    let format_property = |(key, value): &(&str, &str)| {
        format!(
            "<property><name>{key}</name>{separator}<value>{value}</value></property>{separator}"
        )
    };
    let framework = [("mapreduce.framework.name", "yarn")];
    let properties: String = settings.iter().chain(&framework).map(format_property).collect();
    format!("<configuration>{separator}{properties}</configuration>\n")
}

/// Returns the output of every format and command, and the files that the commands write.
fn collect_outputs(project: &Project) -> Vec<(String, String)> {
    let formats = ["human", "short", "json", "sarif", "github", "gitlab"];
    let checks = formats.map(|format| vec!["--message-format", format]);
    let commands = [
        vec!["-v"],
        vec!["memory"],
        vec!["memory", "--message-format=json"],
        vec!["report"],
        vec!["baseline"],
    ];
    let mut outputs = Vec::new();
    for arguments in checks.into_iter().chain(commands) {
        let run = project.run(&arguments);
        outputs.push((arguments.join(" "), run.stdout + &run.stderr));
    }
    for path in ["lineage-report.html", "lineage-baseline.json"] {
        outputs.push((path.into(), project.read(path)));
    }
    outputs
}

/// Asserts that `project` has `expected_lints`, that their text contains `expected_phrases`, and that
/// no output contains [`SECRET`].
#[track_caller]
fn assert_redacted(project: &Project, expected_lints: &[&str], expected_phrases: &[&str]) {
    let findings = project.findings(&[]);
    let text: String = findings.iter().map(|it| it["rendered"].as_str().unwrap()).collect();
    let lints: Vec<_> = findings.iter().map(support::level_and_lint).collect();
    assert_eq!(lints, expected_lints, "{text}");
    for phrase in expected_phrases {
        assert!(text.contains(phrase), "expected `{phrase}` in:\n{text}");
    }
    for (name, output) in collect_outputs(project) {
        assert!(!output.contains(SECRET), "`{name}` contains the secret:\n{output}");
    }
}

fn get_primary_span(project: &Project) -> Value {
    project.findings(&[])[0]["spans"][0].clone()
}

#[test]
fn hides_adjacent_xml_properties() {
    let settings = [
        ("fs.s3a.secret.key", "swordfish-1"),
        ("mapreduce.map.memory.mb", "2g"),
        ("mapreduce.job.credentials", "swordfish-2"),
    ];
    for separator in ["\n", "\r\n", ""] {
        let xml =
            format_xml(&settings, separator).replace("2g</value>", "2g</value><!-- swordfish -->");
        let phrases = ["<name>mapreduce.map.memory.mb</name>", "<value>2g</value>"];
        assert_redacted(&Project::new(&[("mapred-site.xml", &xml)]), &[INVALID], &phrases);
    }
    let xml = "<configuration><property name='mapreduce.map.memory.mb' value='2g' note='swordfish'/>\
               </configuration>";
    assert_redacted(&Project::new(&[("mapred-site.xml", xml)]), &[INVALID], &["2g"]);
}

#[test]
fn hides_adjacent_properties_and_the_rest_of_a_value() {
    for text in [
        "spark.ssl.keyPassword swordfish\nspark.executor.memory 1.5g\n# swordfish\n",
        "spark.ssl.keyPassword swordfish\rspark.executor.memory 1.5g\r",
        "spark.executor.memory 1.5g # swordfish",
        "spark.executor.memory 1.5g#swordfish",
        "spark.executor.memory 1.5g;password=swordfish",
        "spark.executor.memory 1.5g \\\nspark.ssl.keyPassword swordfish",
    ] {
        let project = Project::new(&[("spark-defaults.conf", text)]);
        assert_redacted(&project, &[INVALID], &["spark.executor.memory 1.5g"]);
    }
}

#[test]
fn hides_secrets_in_scripts_and_documents() {
    let variable = "MAPRED_CONF_mapreduce_map_java_opts";
    for (name, text) in [
        (
            "run.sh",
            "KEY=swordfish\nspark-submit --conf spark.key=$KEY --driver-memory 1.5g a swordfish",
        ),
        (
            "run.sh",
            "KEY=swordfish; spark-submit --driver-java-options \"-Dkey=$KEY -Xmx1.5g\" app.jar",
        ),
        ("a.hql", "SET fs.key=swordfish; SET mapred.child.java.opts=-Xmx1.5g -Dkey=swordfish;"),
        ("a.env", &format!("KEY=swordfish\n{variable}=-Xmx1.5g -Dkey=swordfish")),
        ("Dockerfile", &format!("FROM a\nENV KEY=swordfish {variable}=-Xmx1.5g")),
        (
            "a.json",
            r#"{"spark-defaults": {"spark.key": "swordfish", "spark.driver.memory": "1.5g"}}"#,
        ),
        ("a.yaml", "key: swordfish\nspark.driver.memory: 1.5g # swordfish"),
    ] {
        assert_redacted(&Project::new(&[(name, text)]), &[INVALID], &["1.5g"]);
    }
    let python = "KEY = 'swordfish'\nconf.set('spark.driver.memory', '1.5g').set('key', 'swordfish') # swordfish";
    let cell = serde_json::json!({ "cell_type": "code", "source": python });
    let notebook =
        serde_json::json!({ "cells": [cell], "metadata": { "key": SECRET }, "nbformat": 4 });
    let scala = "object A { /* swordfish */\nconf.set(\"spark.driver.memory\", \"1.5g\").set(\"key\", \"swordfish\") }";
    for (name, text) in [("a.py", python), ("a.ipynb", &notebook.to_string()), ("A.scala", scala)] {
        assert_redacted(&Project::new(&[(name, text)]), &[INVALID], &["1.5g"]);
    }
    let malformed = r#"{"mapred-site": {"key": "swordfish" "a"}}"#;
    assert_redacted(&Project::new(&[("a.json", malformed)]), &[UNCHECKED], &[]);
}

#[test]
fn quotes_only_heap_flags_of_java_options() {
    for (options, lint, expected) in [
        ("-Dpassword=swordfish -Xmx2g -Dtoken='a swordfish'", HEAP, "= … -Xmx2g …"),
        ("-Xmx2g\n  -Dpassword=swordfish", HEAP, "= -Xmx2g …"),
        ("-Xmx1.5g -javaagent:a.jar=swordfish", INVALID, "`-Xmx1.5g …`"),
        ("-Xmx2g-Dpassword=swordfish", INVALID, "`-Xmx2g-Dpassword…`"),
    ] {
        let settings = [("mapreduce.map.memory.mb", "2048"), ("mapreduce.map.java.opts", options)];
        let project = Project::new(&[("mapred-site.xml", &format_xml(&settings, "\n"))]);
        assert_redacted(&project, &[lint], &[expected]);
    }
    let text = "spark.executor.extraJavaOptions -Dspark.ssl.keyPassword=swordfish";
    let project = Project::new(&[("spark-defaults.conf", text)]);
    assert_redacted(&project, &[INVALID], &["-Dspark.ssl.keyPassword…"]);
}

#[test]
fn quotes_only_variables_that_affect_memory() {
    let create_project = |container: &str, options: &str| {
        let job = [("mapreduce.map.memory.mb", container), ("mapreduce.map.java.opts", options)];
        let variables = [
            ("size", "2048"),
            ("pin", "975310"),
            ("password", "swordfish"),
            ("common", "-Xmx2g -Dpassword=swordfish"),
            ("cycle", "${mapreduce.map.java.opts}"),
        ];
        let [job, variables] = [&job[..], &variables].map(|it| format_xml(it, "\n"));
        Project::new(&[("mapred-site.xml", &job), ("core-site.xml", &variables)])
    };
    let project = create_project("2048", "-Xmx${size}m -Dpassword=${password} -Dpin=${pin}");
    assert_redacted(&project, &[HEAP], &["-Xmx${size}m", "size = 2048", "password = …", "pin = …"]);
    assert!(!project.run(&["--no-baseline"]).stdout.contains("975310"));
    assert_redacted(&create_project("2048", "${common}"), &[HEAP], &["common = -Xmx2g …"]);
    assert_redacted(&create_project("${password}", "-Xmx1g"), &[INVALID], &["${password}"]);
    assert_redacted(&create_project("2048", "-Xmx${password}"), &[INVALID], &["`-Xmx…`"]);
    let project = create_project("2048", "-Dpassword=swordfish ${cycle}");
    assert_redacted(&project, &[INVALID], &["substitutions"]);
}

#[test]
fn hides_strings_and_comments_near_settings_in_rust() {
    for statements in [
        r#"conf.set("spark.executor.extraJavaOptions", "-Xmx4g -Dpassword=swordfish");"#,
        r##"conf.set("spark.executor.extraJavaOptions", r#"-Xmx4g
            -Dpassword="swordfish""#);"##,
        r#"let password = "swordfish";
           conf.set("spark.executor.extraJavaOptions", format!("-Xmx4g -Dpassword={password}"));"#,
        r#"conf.set("fs.s3a.secret.key", "swordfish").set("spark.executor.extraJavaOptions", "-Xmx4g");
           // The password is swordfish.
           /* swordfish */"#,
        r#"run("spark-submit", ["--driver-java-options", "-Xmx4g -Dpassword=swordfish"]);"#,
        r#"run(["-c", "spark-submit --conf a=swordfish --conf spark.driver.extraJavaOptions=-Xmx4g"]);"#,
    ] {
        let project = Project::pasted(&format!("fn main() {{\n{statements}\n}}\n"));
        assert_redacted(&project, &[INVALID], &["-Xmx4g"]);
    }
}

#[test]
fn does_not_quote_malformed_configuration() {
    let site = |value| format_xml(&[("fs.s3a.secret.key", value)], "");
    let include = |href| {
        let namespace = "xmlns:xi='http://www.w3.org/2001/XInclude'";
        format!(
            "<configuration {namespace}><!-- swordfish --><xi:include href='{href}'/></configuration>"
        )
    };
    for (name, text, expected) in [
        ("core-site.xml", site("a&swordfish;"), "invalid entity reference"),
        ("core-site.xml", site("a<swordfish>"), "closing tag"),
        ("core-site.xml", site("a<swordfish:b/>"), "namespace prefix"),
        ("core-site.xml", site("a<b swordfish='' swordfish=''/>"), "duplicate attribute"),
        ("core-site.xml", include("missing.xml"), "`missing.xml`"),
        ("core-site.xml", include("credentials"), "at credentials:1:1"),
        ("spark-defaults.conf", "spark.ssl.keyPassword \\uswordfish".into(), "4 hex digits"),
    ] {
        let project = Project::new(&[(name, &text), ("credentials", SECRET), ("main.rs", "")]);
        assert_redacted(&project, &[UNCHECKED], &[expected]);
    }
}

#[test]
fn keeps_the_positions_of_the_real_file() {
    let settings = [("fs.s3a.secret.key", "swördfish🗡"), ("mapreduce.map.memory.mb", "2g")];
    let xml = format_xml(&settings, "");
    let project = Project::new(&[("mapred-site.xml", &xml)]);
    let (span, element) = (get_primary_span(&project), "<value>2g</value>");
    let byte_offset = xml.find(element).unwrap();
    let column = xml[..byte_offset].chars().count() + 1;
    assert_eq!(span["byte_start"], byte_offset);
    assert_eq!(span["column_start"], column);
    assert_eq!(span["text"][0]["highlight_start"], column);
    let line = span["text"][0]["text"].as_str().unwrap();
    assert!(line.is_ascii() && line[column - 1..].starts_with(element), "{line}");
    assert!(project.run(&[]).stdout.contains(&format!("mapred-site.xml:1:{column}")));
}

#[test]
fn keeps_the_released_fingerprint() {
    let text = "spark.executor.extraJavaOptions -Xmx4g -Dpassword=swordfish";
    let project = Project::new(&[("spark-defaults.conf", text)]);
    project.run(&["baseline"]);
    assert!(project.read("lineage-baseline.json").contains("0e07e8fcb060eef7"));
}

#[cfg(unix)]
#[test]
fn reads_a_symlink_out_of_the_tree_only_if_named() {
    let xml = format_xml(&[("mapreduce.map.memory.mb", "2g")], "\n");
    let outside = Project::new(&[("private.xml", &xml)]);
    let include = "<configuration xmlns:xi='http://www.w3.org/2001/XInclude'>\
                   <xi:include href='sizes.inc'/></configuration>";
    let project = Project::new(&[("yarn-site.xml", include), ("local.txt", &xml), ("main.rs", "")]);
    let create_link = |target: &Project, target_name: &str, name: &str| {
        let (target, link) = (target.path().join(target_name), project.path().join(name));
        std::os::unix::fs::symlink(target, link).unwrap();
    };
    create_link(&outside, "private.xml", "mapred-site.xml");
    create_link(&outside, "private.xml", "sizes.inc");
    assert!(project.lints(&[]).is_empty());
    assert!(project.lints(&["yarn-site.xml"]).is_empty());
    assert_eq!(project.lints(&["mapred-site.xml"]), [INVALID]);
    create_link(&project, "local.txt", "job.xml");
    assert_eq!(project.lints(&[]), [INVALID]);
}
