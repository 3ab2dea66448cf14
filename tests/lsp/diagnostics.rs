//! The content and positions of diagnostics, and the files that get them.

use crate::*;

#[test]
fn diagnostic_has_range_related_locations_and_documentation() {
    let project = create_package(GROWING_LOOP);
    let (mut client, uri) = start_and_open(&project, "src/lib.rs");
    let diagnostics = client.wait_for_diagnostics(&uri);
    assert_eq!(get_codes(&diagnostics), UNBOUNDED_CODES);
    let diagnostic = &diagnostics[0];
    assert_eq!(
        (&diagnostic["range"], &diagnostic["severity"]),
        (&build_range(4, 16, 45), &json!(1))
    );
    assert!(diagnostic["message"].as_str().unwrap().contains("\nhelp: "), "{diagnostic}");
    let loop_header = json!({ "uri": uri, "range": build_range(3, 4, 26) });
    let related = diagnostic["relatedInformation"].as_array().unwrap();
    assert!(related.iter().any(|related| related["location"] == loop_header), "{diagnostic}");

    let link = json!({ "uri": diagnostic["codeDescription"]["href"] });
    let page = client.get_result("workspace/textDocumentContent", link);
    assert_eq!(page["text"], project.run(&["explain", "unbounded-lineage"]).stdout);
}

#[test]
fn document_overrides_disk_until_closed() {
    let project = create_package("");
    let (mut client, uri) = start_and_open(&project, "src/lib.rs");
    assert_eq!(get_codes(&client.wait_for_diagnostics(&uri)), NO_CODES);
    client.replace_text(&uri, GROWING_LOOP);
    assert_eq!(get_codes(&client.wait_for_diagnostics(&uri)), UNBOUNDED_CODES);
    client.close_document(&uri);
    client.pull_diagnostics(&uri);
    assert_eq!(get_codes(&client.pushed_diagnostics[&uri]), NO_CODES);
}

#[test]
fn editing_callee_updates_loop_in_another_file() {
    let project = create_package_with_helper();
    let ((mut client, helper), caller) =
        (start_and_open(&project, "src/helper.rs"), get_file_uri(&project, "src/lib.rs"));
    client.pull_diagnostics(&helper);
    assert_eq!(get_codes(&client.pushed_diagnostics[&caller]), UNBOUNDED_CODES);
    let related = client.pushed_diagnostics[&caller][0]["relatedInformation"].as_array().unwrap();
    assert!(related.iter().any(|related| related["location"]["uri"] == helper));

    client.replace_text(&helper, IDENTITY_HELPER);
    client.pull_diagnostics(&helper);
    assert_eq!(get_codes(&client.pushed_diagnostics[&caller]), NO_CODES);
}

#[test]
fn pull_client_gets_refresh_requests_and_no_duplicates() {
    let project = create_package_with_helper();
    let capabilities = json!({
        "textDocument": { "diagnostic": {} },
        "workspace": { "diagnostics": { "refreshSupport": true }, "inlayHint": { "refreshSupport": true } },
    });
    let mut client = start_client(&project, capabilities);
    let [caller, helper] = ["src/lib.rs", "src/helper.rs"].map(|path| get_file_uri(&project, path));
    client.open_document(&caller, CALLER);
    client.open_document(&helper, HELPER);
    let first =
        client.get_result("textDocument/diagnostic", json!({ "textDocument": { "uri": caller } }));
    assert_eq!(get_codes(&first["items"]), UNBOUNDED_CODES);
    assert!(client.pushed_diagnostics.values().all(|pushed| get_codes(pushed).is_empty()));

    let repeated_params =
        json!({ "textDocument": { "uri": caller }, "previousResultId": first["resultId"] });
    assert_eq!(
        client.get_result("textDocument/diagnostic", repeated_params.clone())["kind"],
        "unchanged"
    );
    client.messages.clear();
    client.replace_text(&helper, IDENTITY_HELPER);
    assert_eq!(
        get_codes(&client.get_result("textDocument/diagnostic", repeated_params)["items"]),
        NO_CODES
    );
    assert_eq!(client.count_messages("workspace/diagnostic/refresh"), 1);
    assert_eq!(client.count_messages("workspace/inlayHint/refresh"), 1);
}

#[test]
fn columns_use_negotiated_encoding() {
    let text = GROWING_LOOP.replace("        ranks =", "/* é🦀 */ranks =").replace('\n', "\r\n");
    let project = create_package(&text);
    for (encoding, column) in [("utf-8", 20), ("utf-16", 17), ("utf-32", 16)] {
        let (mut client, uri) =
            (Client::spawn(support::BINARY), get_file_uri(&project, "src/lib.rs"));
        let capabilities = json!({ "general": { "positionEncodings": ["ebcdic", encoding] } });
        let server_capabilities = client.initialize(json!({ "capabilities": capabilities }));
        assert_eq!(server_capabilities["positionEncoding"], encoding);
        client.open_document(&uri, &text);
        assert_eq!(
            client.wait_for_diagnostics(&uri)[0]["range"],
            build_range(4, column, column + 29)
        );

        // The range of the second change refers to the result of the first.
        let changes = [(column, column + 5, "(ranks)"), (column + 8, column + 11, "filter")]
            .map(|(start, end, text)| json!({ "range": build_range(4, start, end), "text": text }));
        client.change_document(&uri, json!(changes));
        assert_eq!(
            client.wait_for_diagnostics(&uri)[0]["range"],
            build_range(4, column, column + 34)
        );
    }
}

#[test]
fn byte_order_mark_of_closed_file_has_zero_width() {
    let line = GROWING_LOOP.replace('\n', " ");
    let project = create_package(&format!("\u{feff}{line}"));
    let diagnostics =
        start_client(&project, json!({})).pull_diagnostics(&get_file_uri(&project, "src/lib.rs"));
    assert_eq!(diagnostics[0]["range"]["start"]["character"], line.find("ranks.map").unwrap());
}

#[test]
fn incomplete_function_does_not_hide_finding_in_next_function() {
    let project = create_package(GROWING_LOOP);
    let (mut client, uri) = start_and_open(&project, "src/lib.rs");
    let function =
        "pub fn draft(rows: &[u8]) {\n    for row in rows { println!(\"é {}\", [row]); } /* */\n}";
    for (end, _) in function.char_indices() {
        let draft = &function[..end];
        client.replace_text(
            &uri,
            &GROWING_LOOP.replace("pub fn rank", &format!("{draft}\npub fn rank")),
        );
        let diagnostics = client.wait_for_diagnostics(&uri);
        let diagnostic = diagnostics
            .as_array()
            .unwrap()
            .iter()
            .find(|diagnostic| diagnostic["code"] == UNBOUNDED_CODES[0]);
        let line = 5 + draft.matches('\n').count() as u32;
        assert_eq!(
            diagnostic.map(|diagnostic| &diagnostic["range"]),
            Some(&build_range(line, 16, 45)),
            "{draft}"
        );
    }
}

#[test]
fn uri_keeps_percent_encoding_of_client() {
    let project =
        Project::new(&[("mes données/Cargo.toml", MANIFEST), ("mes données/src/lib.rs", "")]);
    let mut client = start_client(&project, json!({}));
    let uri = format!("{}/mes%20donn%c3%a9es/src/lib.rs", client::path_to_uri(project.path()));
    client.open_document(&uri, GROWING_LOOP);
    assert_eq!(get_codes(&client.wait_for_diagnostics(&uri)), UNBOUNDED_CODES);
    assert_eq!(client.pushed_diagnostics.len(), 1);
}

#[cfg(unix)]
#[test]
fn workspace_folder_can_be_symlink() {
    let (project, outer) = (create_package_with_helper(), Project::new(&[]));
    let link = outer.path().join("link");
    std::os::unix::fs::symlink(project.path(), &link).unwrap();
    let mut client = Client::spawn(support::BINARY);
    client.initialize(json!({ "capabilities": {}, "rootUri": client::path_to_uri(&link) }));
    let [caller, helper] =
        ["src/lib.rs", "src/helper.rs"].map(|path| client::path_to_uri(&link.join(path)));
    client.pull_diagnostics(&caller);
    assert_eq!(get_codes(&client.pushed_diagnostics[&caller]), UNBOUNDED_CODES);
    client.open_document(&helper, IDENTITY_HELPER);
    assert_eq!(get_codes(&client.pull_diagnostics(&caller)), NO_CODES);
}

#[test]
fn workspace_folders_can_be_added_and_removed() {
    let projects = [create_package(GROWING_LOOP), create_package(GROWING_LOOP)];
    let [first, second] = projects.each_ref().map(|project| get_file_uri(project, "src/lib.rs"));
    let [first_folder, second_folder] =
        projects.each_ref().map(|project| client::build_workspace_folders(&[project.path()]));
    let mut client = start_client(&projects[0], json!({}));
    let mut change_folders = |added: &Value, removed: &Value| {
        let event = json!({ "event": { "added": added, "removed": removed } });
        client.send_notification("workspace/didChangeWorkspaceFolders", event);
        client.pull_diagnostics(&first);
        [&first, &second].map(|uri| get_codes(&client.pushed_diagnostics[uri]).len())
    };
    assert_eq!(change_folders(&second_folder, &json!([])), [1, 1]);
    assert_eq!(change_folders(&json!([]), &first_folder), [0, 1]);
}

#[test]
fn standalone_file_is_checked_even_if_unsaved() {
    let (project, standalone) = (create_package(""), Project::pasted(GROWING_LOOP));
    let mut client = start_client(&project, json!({}));
    for uri in [
        get_file_uri(&standalone, "main.rs"),
        get_file_uri(&standalone, "new.rs"),
        "untitled:Untitled-1".into(),
    ] {
        client.open_document(&uri, GROWING_LOOP);
        assert_eq!(get_codes(&client.wait_for_diagnostics(&uri)), UNBOUNDED_CODES, "{uri}");
        client.close_document(&uri);
        client.pull_diagnostics(&uri);
        assert_eq!(get_codes(&client.pushed_diagnostics[&uri]), NO_CODES, "{uri}");
    }
}

#[test]
fn unsaved_module_is_resolved() {
    let project = create_package("mod new;");
    let (mut client, module_uri) =
        (start_client(&project, json!({})), get_file_uri(&project, "src/new.rs"));
    client.open_document(&module_uri, GROWING_LOOP);
    assert_eq!(get_codes(&client.wait_for_diagnostics(&module_uri)), UNBOUNDED_CODES);
    assert_eq!(
        get_codes(&client.pull_diagnostics(&get_file_uri(&project, "src/lib.rs"))),
        NO_CODES
    );
}

#[test]
fn package_outside_workspace_reports_only_open_files() {
    let (project, dependency) = (create_package(""), create_package_with_helper());
    let (mut client, helper) =
        (start_client(&project, json!({})), get_file_uri(&dependency, "src/helper.rs"));
    client.open_document(&helper, HELPER);
    client.pull_diagnostics(&helper);
    assert_eq!(client.pushed_diagnostics.keys().collect::<Vec<_>>(), [&helper]);
}

#[test]
fn tests_are_checked_only_with_all_targets() {
    let project = create_package("");
    project.write("tests/rank.rs", GROWING_LOOP);
    let (mut client, uri) = start_and_open(&project, "tests/rank.rs");
    assert_eq!(get_codes(&client.wait_for_diagnostics(&uri)), NO_CODES);

    let mut client = Client::spawn(support::BINARY);
    client
        .initialize(json!({ "capabilities": {}, "initializationOptions": { "allTargets": true } }));
    client.open_document(&uri, GROWING_LOOP);
    assert_eq!(get_codes(&client.wait_for_diagnostics(&uri)), UNBOUNDED_CODES);
}
