//! Python and Scala documents, and notebook documents.

use serde_json::{Value, json};

use super::support::{PYSPARK_LOOP, Project, format_notebook};
use super::{
    Client, NO_CODES, UNBOUNDED_CODES, build_range, get_codes, get_file_uri, start_and_open,
    start_client,
};

const SETUP: &str = "from pyspark.sql import functions\nframe = spark.table(\"é\")";
const LOOP: &str = "while True:\n    frame = frame.withColumn(\"a\", frame.b)";

fn build_item(uri: &str, language: &str, text: &str) -> Value {
    json!({ "uri": uri, "languageId": language, "version": 1, "text": text })
}

/// Returns the text edits of the "Allow" action on `line`.
fn get_allow_edits(client: &mut Client, uri: &str, line: u32) -> Value {
    let (document, range) = (json!({ "uri": uri }), build_range(line, 12, 12));
    let params =
        json!({ "textDocument": document, "range": range, "context": { "diagnostics": [] } });
    let actions = client.get_result("textDocument/codeAction", params);
    actions.as_array().unwrap().last().unwrap()["edit"]["changes"][uri].clone()
}

#[test]
fn python_documents_are_analyzed_as_they_change() {
    let caller = PYSPARK_LOOP.replace("frame = frame.", "frame = settle(frame).");
    let helper = "def settle(frame):\n    return frame\n";
    let project = Project::new(&[
        ("job.py", &format!("from helper import *\n{caller}")),
        ("helper.py", helper),
    ]);
    let (mut client, helper_uri) = start_and_open(&project, "helper.py");
    let uri = get_file_uri(&project, "job.py");
    assert_eq!(get_codes(&client.pull_diagnostics(&uri)), UNBOUNDED_CODES);
    let edits = get_allow_edits(&mut client, &uri, 4);
    assert_eq!(edits[0]["newText"], "    # lineage: allow(unbounded-lineage)\n");
    client.replace_text(&helper_uri, &helper.replace("frame\n", "frame.localCheckpoint()\n"));
    assert_eq!(get_codes(&client.pull_diagnostics(&uri)), NO_CODES);
}

#[test]
fn untitled_documents_have_the_language_that_the_client_names() {
    let scala = "import org.apache.spark.rdd.RDD\n\
        def run(a: RDD[Int]) = { var b = a; while (true) { b = b.map(_ + 1) } }\n";
    let mut client = start_client(&Project::new(&[]), json!({}));
    for (language, text) in [("python", PYSPARK_LOOP), ("scala", scala)] {
        let uri = format!("untitled:{language}");
        let item = build_item(&uri, language, text);
        client.send_notification("textDocument/didOpen", json!({ "textDocument": item }));
        assert_eq!(get_codes(&client.pull_diagnostics(&uri)), UNBOUNDED_CODES, "{language}");
    }
}

#[test]
fn a_notebook_that_is_open_as_text_gets_json_edits() {
    let project = Project::new(&[("job.ipynb", &format_notebook(&[SETUP, LOOP]))]);
    let (mut client, uri) = start_and_open(&project, "job.ipynb");
    let line = client.pull_diagnostics(&uri)[0]["range"]["start"]["line"].as_u64().unwrap();
    assert!(project.read("job.ipynb").lines().nth(line as usize).unwrap().contains("withColumn"));
    let edit = &get_allow_edits(&mut client, &uri, line as u32)[0];
    assert_eq!(edit["newText"], "    # lineage: allow(unbounded-lineage)\\n\",\n        \"");
}

#[test]
fn notebook_documents_get_results_by_cell() {
    let project = Project::new(&[("job.ipynb", &format_notebook(&[SETUP, LOOP]))]);
    let (mut client, uri) =
        (start_client(&project, json!({})), get_file_uri(&project, "job.ipynb"));
    assert_eq!(get_codes(&client.pull_diagnostics(&uri)), UNBOUNDED_CODES);
    let [title, setup, body, extra] =
        ["title", "setup", "body", "extra"].map(|id| format!("cell:/job#{id}"));
    let cells = [(1, &title), (2, &setup), (2, &body)]
        .map(|(kind, uri)| json!({ "kind": kind, "document": uri }));
    let notebook =
        json!({ "uri": uri, "notebookType": "jupyter-notebook", "version": 1, "cells": cells });
    let items = [
        build_item(&title, "markdown", "It's ("),
        build_item(&setup, "python", SETUP),
        build_item(&body, "python", LOOP),
    ];
    let params = json!({ "notebookDocument": notebook, "cellTextDocuments": items });
    client.send_notification("notebookDocument/didOpen", params);

    let diagnostics = client.pull_diagnostics(&body);
    assert_eq!(diagnostics[0]["range"], build_range(1, 12, 42));
    let related = diagnostics[0]["relatedInformation"].as_array().unwrap();
    assert!(related.iter().any(|it| it["location"]["uri"] == setup), "{related:?}");
    assert_eq!(client.pushed_diagnostics[&uri], json!([]));
    assert_eq!(client.pushed_diagnostics[&body], diagnostics);
    let expected = json!([{ "range": build_range(1, 0, 0), "newText": "    # lineage: allow(unbounded-lineage)\n" }]);
    assert_eq!(get_allow_edits(&mut client, &body, 1), expected);
    let document = json!({ "uri": body });
    let params = json!({ "textDocument": document, "position": { "line": 1, "character": 6 } });
    assert_eq!(client.get_result("textDocument/hover", params)["range"], build_range(1, 4, 9));
    let params = json!({ "textDocument": document, "range": build_range(0, 0, 99) });
    let hints = client.get_result("textDocument/inlayHint", params);
    assert_eq!(hints[0]["position"], json!({ "line": 0, "character": 11 }));

    let mut change_cells = |cells: Value| {
        let params = json!({ "notebookDocument": { "uri": uri, "version": 2 }, "change": { "cells": cells } });
        client.send_notification("notebookDocument/didChange", params);
        client.pull_diagnostics(&body)
    };
    let array =
        json!({ "start": 2, "deleteCount": 0, "cells": [{ "kind": 2, "document": extra }] });
    let opened = [build_item(&extra, "python", "frame = spark.table(\"b\")")];
    let inserted = change_cells(json!({ "structure": { "array": array, "didOpen": opened } }));
    assert_eq!(inserted[0]["range"], diagnostics[0]["range"]);
    let array = json!({ "start": 2, "deleteCount": 1 });
    let closed = json!({ "structure": { "array": array, "didClose": [{ "uri": extra }] } });
    assert_eq!(change_cells(closed), diagnostics);
    let edit = json!({ "range": build_range(1, 42, 42), "text": ".localCheckpoint()" });
    let content = json!([{ "document": { "uri": body, "version": 2 }, "changes": [edit] }]);
    assert_eq!(get_codes(&change_cells(json!({ "textContent": content }))), NO_CODES);

    let params = json!({ "notebookDocument": { "uri": uri }, "cellTextDocuments": [] });
    client.send_notification("notebookDocument/didClose", params);
    assert_eq!(get_codes(&client.pull_diagnostics(&uri)), UNBOUNDED_CODES);
    assert_eq!(client.pushed_diagnostics[&body], json!([]));
}

#[test]
fn job_scripts_are_analyzed_as_they_change() {
    let project = Project::new(&[("run.sh", "echo")]);
    let other_project = Project::new(&[("run.sh", "echo")]);
    let mut client = start_client(&project, json!({}));
    for uri in [&project, &other_project].map(|project| get_file_uri(project, "run.sh")) {
        client.open_document(&uri, "spark-submit --driver-memory 1.5g app.jar");
        assert_eq!(get_codes(&client.pull_diagnostics(&uri)), ["lineage::invalid-memory-setting"]);
        client.replace_text(&uri, "spark-submit --driver-memory 2g app.jar");
        assert_eq!(get_codes(&client.pull_diagnostics(&uri)), NO_CODES);
    }
}

#[test]
fn an_edit_in_another_language_keeps_the_findings() {
    let project = Project::new(&[("job.py", PYSPARK_LOOP), ("Job.scala", "object Job")]);
    let (mut client, scala_uri) = start_and_open(&project, "Job.scala");
    let python_uri = get_file_uri(&project, "job.py");
    let diagnostics = client.pull_diagnostics(&python_uri);
    assert_eq!(get_codes(&diagnostics), UNBOUNDED_CODES);
    client.replace_text(&scala_uri, "object Job { val rounds = 3 }");
    assert_eq!(client.pull_diagnostics(&python_uri), diagnostics);
}
