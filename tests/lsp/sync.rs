//! Document synchronization, and the transition between pushed and pulled diagnostics.

use crate::client::frame_message;
use crate::*;

const REFRESH: &str = "workspace/diagnostic/refresh";

/// `refresh_key` is the key under `workspace` that declares `refreshSupport`.
fn start_pull_client(project: &Project, refresh_key: &str) -> Client {
    let workspace = json!({ refresh_key: { "refreshSupport": true } });
    start_client(project, json!({ "textDocument": { "diagnostic": {} }, "workspace": workspace }))
}

/// Returns when the server has published the effects of all earlier messages. Pulls nothing.
fn synchronize_client(client: &mut Client) {
    client.send_request("$/unknown", Value::Null);
}

#[test]
fn reopened_document_gets_full_report() {
    let project = create_package(GROWING_LOOP);
    let mut client = start_pull_client(&project, "diagnostics");
    let uri = get_file_uri(&project, "src/lib.rs");
    let mut params = json!({ "textDocument": { "uri": uri } });
    for _ in 0..2 {
        client.open_document(&uri, GROWING_LOOP);
        let report = client.get_result("textDocument/diagnostic", params.clone());
        assert_eq!(report["kind"], "full");
        assert_eq!(get_codes(&report["items"]), UNBOUNDED_CODES);
        params["previousResultId"] = report["resultId"].clone();
        client.close_document(&uri);
    }
}

#[test]
fn diagnostics_are_pushed_until_pulled_and_again_after_close() {
    let project = create_package(GROWING_LOOP);
    let mut client = start_pull_client(&project, "diagnostics");
    let uri = get_file_uri(&project, "src/lib.rs");
    synchronize_client(&mut client);
    client.open_document(&uri, &format!("\n{GROWING_LOOP}"));
    synchronize_client(&mut client);
    assert_eq!(client.pushed_diagnostics[&uri][0]["range"], build_range(5, 16, 45));

    assert_eq!(get_codes(&client.pull_diagnostics(&uri)), UNBOUNDED_CODES);
    assert_eq!(get_codes(&client.pushed_diagnostics[&uri]), NO_CODES);
    client.replace_text(&uri, GROWING_LOOP);
    synchronize_client(&mut client);
    assert_eq!(get_codes(&client.pushed_diagnostics[&uri]), NO_CODES);

    client.close_document(&uri);
    synchronize_client(&mut client);
    assert_eq!(get_codes(&client.pushed_diagnostics[&uri]), UNBOUNDED_CODES);
}

#[test]
fn refresh_support_is_read_in_both_spellings() {
    for (refresh_key, expected_count) in [("diagnostics", 1), ("diagnostic", 1), ("other", 0)] {
        let project = create_package_with_helper();
        let mut client = start_pull_client(&project, refresh_key);
        let caller = get_file_uri(&project, "src/lib.rs");
        client.open_document(&caller, CALLER);
        client.pull_diagnostics(&caller);
        client.open_document(&get_file_uri(&project, "src/helper.rs"), IDENTITY_HELPER);
        synchronize_client(&mut client);
        assert_eq!(client.count_messages(REFRESH), expected_count, "{refresh_key}");
    }
}

#[test]
fn added_workspace_folder_refreshes_open_document() {
    // A standalone file is checked, but a test in a workspace folder is skipped.
    let (first, second) = (create_package(""), Project::new(&[("tests/rank.rs", GROWING_LOOP)]));
    let mut client = start_pull_client(&first, "diagnostics");
    let uri = get_file_uri(&second, "tests/rank.rs");
    client.open_document(&uri, GROWING_LOOP);
    assert_eq!(get_codes(&client.pull_diagnostics(&uri)), UNBOUNDED_CODES);

    let added = client::build_workspace_folders(&[second.path()]);
    let params = json!({ "event": { "added": added, "removed": [] } });
    client.send_notification("workspace/didChangeWorkspaceFolders", params);
    assert_eq!(get_codes(&client.pull_diagnostics(&uri)), NO_CODES);
    assert_eq!(client.count_messages(REFRESH), 1);
}

#[test]
fn two_uris_of_one_file_are_separate_documents() {
    let project = create_package("");
    let mut client = start_client(&project, json!({}));
    let first = get_file_uri(&project, "src/lib.rs");
    let second = first.replace("lib.rs", "%6Cib.rs");
    let get_ranges = |client: &mut Client| {
        [&first, &second].map(|uri| client.pull_diagnostics(uri)[0]["range"].clone())
    };
    client.open_document(&first, GROWING_LOOP);
    client.open_document(&second, &format!("\n\n\n{GROWING_LOOP}"));
    assert_eq!(get_ranges(&mut client), [build_range(4, 16, 45), build_range(7, 16, 45)]);

    client.change_document(&first, json!([{ "range": build_range(4, 22, 25), "text": "filter" }]));
    assert_eq!(get_ranges(&mut client), [build_range(4, 16, 48), build_range(7, 16, 45)]);
    assert_eq!(client.pushed_diagnostics[&second][0]["range"], build_range(7, 16, 45));

    let actions = features::request_actions(&mut client, &second, 7);
    let edit = &actions.last().unwrap()["edit"]["changes"][&second][0];
    assert_eq!(edit["range"], build_range(7, 0, 0));

    client.close_document(&second);
    assert_eq!(client.pull_diagnostics(&first)[0]["range"], build_range(4, 16, 48));
    assert_eq!(get_codes(&client.pushed_diagnostics[&second]), NO_CODES);
}

#[test]
fn identical_documents_of_one_file_are_both_updated() {
    let project = create_package_with_helper();
    let (mut client, first) = start_and_open(&project, "src/lib.rs");
    let second = first.replace("lib.rs", "%6Cib.rs");
    client.open_document(&second, CALLER);
    for (helper, expected) in [(HELPER, &UNBOUNDED_CODES[..]), (IDENTITY_HELPER, &NO_CODES)] {
        project.write("src/helper.rs", helper);
        synchronize_client(&mut client);
        for uri in [&first, &second] {
            assert_eq!(get_codes(&client.pushed_diagnostics[uri]), expected, "{uri}");
        }
    }
}

#[test]
fn lone_surrogate_has_the_width_of_one_code_unit() {
    let project = create_package("");
    let mut client = start_client(&project, json!({}));
    let uri = get_file_uri(&project, "src/lib.rs");
    let text = GROWING_LOOP.replace("        ranks =", "/*ESCAPES*/ranks =");
    let item = json!({ "uri": uri, "languageId": "rust", "version": 1, "text": text });
    let message = json!({ "method": "textDocument/didOpen", "params": { "textDocument": item } });
    for (escapes, width) in
        [(r"\ud83e", 1), (r"\uDD80", 1), (r"\ud83e\ud83e\udd80", 3), (r"\\ud83e", 6)]
    {
        client.write_bytes(frame_message(message.to_string().replace("ESCAPES", escapes)));
        let expected = build_range(4, 12 + width, 41 + width);
        assert_eq!(client.pull_diagnostics(&uri)[0]["range"], expected, "{escapes}");
        client.close_document(&uri);
    }
}
