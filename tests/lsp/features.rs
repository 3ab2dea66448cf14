//! Code actions, hover and inlay hints.

use crate::*;

const TRUNCATED_LOOP: &str = "\
use rdd::Rdd;

pub fn rank(mut ranks: Rdd<f64>, rounds: usize) -> Rdd<f64> {
    for round in 0..rounds {
        ranks = ranks.map(|rank| rank * 0.85).filter(|rank| *rank > 0.0).persist();
        if round % 20 == 0 {
            ranks.checkpoint();
        }
        ranks.count();
    }
    ranks
}
";

/// The fix for this loop inserts a `collect()`, so it is unsafe.
const POLARS_LOOP: &str = "\
use polars::prelude::*;

pub fn scale(mut frame: LazyFrame, rounds: usize) -> PolarsResult<LazyFrame> {
    for _ in 0..rounds {
        frame = frame.with_column(col(\"x\") * lit(2));
    }
    Ok(frame)
}
";

pub fn request_actions(client: &mut Client, uri: &str, line: u32) -> Vec<Value> {
    let params = json!({
        "textDocument": { "uri": uri },
        "range": build_range(line, 0, 0),
        "context": { "diagnostics": [] },
    });
    client.get_result("textDocument/codeAction", params).as_array().unwrap().clone()
}

fn find_action<'a>(actions: &'a [Value], title_prefix: &str) -> Option<&'a Value> {
    actions.iter().find(|action| action["title"].as_str().unwrap().starts_with(title_prefix))
}

/// Applies the edits in reverse order, so that the remaining ranges stay valid.
fn apply_action(client: &mut Client, uri: &str, action: &Value) {
    let mut edits = action["edit"]["changes"][uri].as_array().unwrap().clone();
    edits.sort_by_key(|edit| ["line", "character"].map(|key| edit["range"]["start"][key].as_u64()));
    let changes =
        edits.iter().rev().map(|edit| json!({ "range": edit["range"], "text": edit["newText"] }));
    client.change_document(uri, changes.collect());
}

fn request_hover(client: &mut Client, uri: &str, line: u32, character: u32) -> String {
    let params = json!({ "textDocument": { "uri": uri }, "position": { "line": line, "character": character } });
    client.get_result("textDocument/hover", params)["contents"]["value"]
        .as_str()
        .unwrap_or_default()
        .into()
}

fn request_hints(client: &mut Client, uri: &str, end_line: u32) -> Value {
    let range = json!({ "start": { "line": 0, "character": 0 }, "end": { "line": end_line, "character": 0 } });
    client.get_result(
        "textDocument/inlayHint",
        json!({ "textDocument": { "uri": uri }, "range": range }),
    )
}

#[test]
fn safe_fix_is_first_and_preferred_and_resolves_finding() {
    let action_before_checkpoint = TRUNCATED_LOOP
        .replace("        ranks.count();\n", "")
        .replace("        if round", "        ranks.count();\n        if round");
    let project = create_package(&action_before_checkpoint);
    let (mut client, uri) = start_and_open(&project, "src/lib.rs");
    assert_eq!(
        get_codes(&client.wait_for_diagnostics(&uri)),
        ["lineage::action-before-checkpoint"]
    );
    let fix = request_actions(&mut client, &uri, 3).remove(0);
    assert_eq!(fix["isPreferred"], true);
    apply_action(&mut client, &uri, &fix);
    assert_eq!(get_codes(&client.wait_for_diagnostics(&uri)), NO_CODES);
}

#[test]
fn unsafe_fix_is_offered_but_not_preferred() {
    let project = create_package(POLARS_LOOP);
    project.write("Cargo.toml", format!("{MANIFEST}[dependencies]\npolars = '*'"));
    let (mut client, uri) = start_and_open(&project, "src/lib.rs");
    let actions = request_actions(&mut client, &uri, 4);
    assert_eq!(actions.len(), 3, "{actions:#?}");
    assert_eq!(
        (&actions[0]["kind"], &actions[0]["isPreferred"]),
        (&json!("quickfix"), &json!(false))
    );

    let params = json!({
        "textDocument": { "uri": uri },
        "range": build_range(4, 0, 0),
        "context": { "diagnostics": [], "only": ["source.fixAll"] },
    });
    assert_eq!(client.get_result("textDocument/codeAction", params), json!([]));
    apply_action(&mut client, &uri, &actions[0]);
    assert_eq!(get_codes(&client.wait_for_diagnostics(&uri)), NO_CODES);
}

#[test]
fn each_directive_action_resolves_finding() {
    let fold = "use rdd::Rdd;\n\npub fn all(first: Rdd<u8>, rest: Vec<Rdd<u8>>) -> Rdd<u8> {\n    rest.iter()\n        .fold(first, |all, part| all.union(part))\n}\n";
    for text in [GROWING_LOOP, fold] {
        let project = create_package(text);
        let (mut client, uri) = start_and_open(&project, "src/lib.rs");
        let actions = request_actions(&mut client, &uri, 4);
        for title in ["Allow", "State a bound"] {
            client.replace_text(&uri, text);
            apply_action(&mut client, &uri, find_action(&actions, title).unwrap());
            assert_eq!(get_codes(&client.wait_for_diagnostics(&uri)), NO_CODES, "{title}: {text}");
        }
        assert!(request_actions(&mut client, &uri, 0).is_empty());
    }
}

#[test]
fn suggested_bound_is_below_depth_limit() {
    let step = ".map(|rank| rank * 0.85)";
    let project = create_package(&GROWING_LOOP.replace(step, &step.repeat(25)));
    let (mut client, uri) = start_and_open(&project, "src/lib.rs");
    let actions = request_actions(&mut client, &uri, 4);
    apply_action(
        &mut client,
        &uri,
        find_action(&actions, "State a bound: at most 9 iterations").unwrap(),
    );
    assert_eq!(get_codes(&client.wait_for_diagnostics(&uri)), NO_CODES);
}

#[test]
fn directive_edit_is_versioned_and_keeps_indentation_and_line_endings() {
    let text = GROWING_LOOP.replace("    ", "\t").replace('\n', "\r\n");
    let project = create_package(&text);
    let capabilities = json!({ "workspace": { "workspaceEdit": { "documentChanges": true } } });
    let (mut client, uri) =
        (start_client(&project, capabilities), get_file_uri(&project, "src/lib.rs"));
    client.open_document(&uri, &text);
    let expected = json!([{
        "textDocument": { "uri": uri, "version": 1 },
        "edits": [{ "range": build_range(4, 0, 0), "newText": "\t\t// lineage: allow(unbounded-lineage)\r\n" }],
    }]);
    assert_eq!(
        find_action(&request_actions(&mut client, &uri, 4), "Allow").unwrap()["edit"]["documentChanges"],
        expected
    );
}

#[test]
fn directive_is_not_inserted_into_string_literal() {
    let project =
        create_package(&GROWING_LOOP.replace("    for round", "    log(\"a\nb\"); for round"));
    let (mut client, uri) = start_and_open(&project, "src/lib.rs");
    let actions = request_actions(&mut client, &uri, 5);
    assert!(
        find_action(&actions, "Allow").is_some()
            && find_action(&actions, "State a bound").is_none()
    );
}

#[test]
fn loop_without_finding_has_hint() {
    let project = create_package(TRUNCATED_LOOP);
    let (mut client, uri) = start_and_open(&project, "src/lib.rs");
    assert_eq!(get_codes(&client.wait_for_diagnostics(&uri)), NO_CODES);
    let depth = &project.loops()[0]["max_depth"];
    let expected = json!([{
        "position": { "line": 3, "character": 28 },
        "label": format!("+2 per iteration, truncated every 20 iterations, depth ≤ {depth}"),
        "paddingLeft": true,
    }]);
    assert_eq!(request_hints(&mut client, &uri, 99), expected);
    assert_eq!(request_hints(&mut client, &uri, 2), json!([]));
    client.replace_text(&uri, GROWING_LOOP);
    assert_eq!(request_hints(&mut client, &uri, 99)[0]["label"], "+1 per iteration, unbounded");
}

#[test]
fn hover_describes_only_loop_carried_values() {
    let project = create_package(TRUNCATED_LOOP);
    let (mut client, uri) = start_and_open(&project, "src/lib.rs");
    let text = request_hover(&mut client, &uri, 4, 10);
    for expected in [
        "verdict: truncated",
        "growth: +2 per iteration",
        "truncation: every 20 iterations; `checkpoint` on line 7",
        "overflows the stack at depth 250",
    ] {
        assert!(text.contains(expected), "{text}");
    }
    assert_eq!(
        [request_hover(&mut client, &uri, 2, 18), request_hover(&mut client, &uri, 3, 5)],
        [&*text; 2]
    );
    assert_eq!(request_hover(&mut client, &uri, 3, 10), "");

    client.replace_text(&uri, GROWING_LOOP);
    let lint_docs = project.run(&["explain", "unbounded-lineage"]).stdout;
    assert!(request_hover(&mut client, &uri, 4, 18).ends_with(&format!("---\n\n{lint_docs}")));
}
