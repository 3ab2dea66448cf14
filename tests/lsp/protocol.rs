//! The lifecycle, capability negotiation, cancellation and malformed messages.

use crate::client::frame_message;
use crate::*;

#[test]
fn requests_are_served_between_initialize_and_shutdown() {
    let mut client = Client::spawn(support::BINARY);
    let get_error_code = |client: &mut Client, method| {
        client.send_request(method, json!({}))["error"]["code"].clone()
    };
    assert_eq!(get_error_code(&mut client, "textDocument/hover"), -32002);
    assert_eq!(get_error_code(&mut client, "initialize"), -32602);
    client.initialize(json!({ "capabilities": {} }));
    assert_eq!(get_error_code(&mut client, "initialize"), -32600);
    assert_eq!(get_error_code(&mut client, "textDocument/rename"), -32601);
    assert_eq!(get_error_code(&mut client, "textDocument/hover"), -32602);
    assert_eq!(client.get_result("shutdown", Value::Null), Value::Null);
    assert_eq!(get_error_code(&mut client, "textDocument/hover"), -32600);
    client.send_notification("exit", Value::Null);
    assert_eq!(client.server.wait().unwrap().code(), Some(0));
}

#[test]
fn exit_without_shutdown_has_status_1() {
    let project = create_package("");
    let mut client = start_client(&project, json!({}));
    client.send_notification("exit", Value::Null);
    assert_eq!(client.server.wait().unwrap().code(), Some(1));

    let run = project.run(&["lineage", "lsp", "--stdio"]);
    assert_eq!((run.status, &*run.stdout), (Some(1), ""));
}

#[test]
fn pull_diagnostics_depend_on_capability_and_option() {
    let has_provider = |capabilities: Value, options: Value| {
        let params = json!({ "capabilities": capabilities, "initializationOptions": options });
        Client::spawn(support::BINARY).initialize(params).get("diagnosticProvider").is_some()
    };
    let pull_capabilities = json!({ "textDocument": { "diagnostic": {} } });
    assert!(has_provider(pull_capabilities.clone(), json!([])));
    assert!(!has_provider(pull_capabilities, json!({ "pushDiagnostics": true })));
    assert!(!has_provider(json!({}), Value::Null));
}

#[test]
fn malformed_message_is_rejected_and_next_is_served() {
    let project = create_package(GROWING_LOOP);
    let (mut client, uri) = start_and_open(&project, "src/lib.rs");
    let rejected = [
        (frame_message("{\"id\": 1,").into_bytes(), -32700),
        (b"Content-Length: 2\r\n\r\n\xff\xfe".into(), -32700),
        (frame_message("[".repeat(100_000)).into_bytes(), -32700),
        (frame_message("[]").into_bytes(), -32600),
        (frame_message(json!({ "id": "a", "method": 7 })).into_bytes(), -32600),
    ];
    for (bytes, code) in rejected {
        client.write_bytes(bytes);
        assert_eq!(
            client.wait_for_message(|message| message.get("error").is_some())["error"]["code"],
            code
        );
    }
    let skipped = [
        "no header\n".into(),
        "Content-Length: many\r\n\r\n{}".into(),
        "Content-Type: text/plain\r\n\r\n{}".into(),
        frame_message(json!({ "method": "textDocument/didChange", "params": 7 })),
        frame_message(json!({ "id": 99, "result": null })),
    ];
    for bytes in skipped {
        client.write_bytes(bytes);
        assert_eq!(get_codes(&client.pull_diagnostics(&uri)), UNBOUNDED_CODES);
    }
}

#[test]
fn position_past_end_is_clamped() {
    let project = create_package("");
    let (mut client, uri) = start_and_open(&project, "src/lib.rs");
    client
        .change_document(&uri, json!([{ "range": build_range(70, 900, 5), "text": GROWING_LOOP }]));
    assert_eq!(get_codes(&client.wait_for_diagnostics(&uri)), UNBOUNDED_CODES);
    let params =
        json!({ "textDocument": { "uri": uri }, "position": { "line": 900, "character": 900 } });
    assert_eq!(client.get_result("textDocument/hover", params), Value::Null);
}

#[test]
fn request_can_be_cancelled() {
    let project = create_package("");
    let (mut client, uri) = start_and_open(&project, "src/lib.rs");
    let document = json!({ "textDocument": { "uri": uri } });
    // Enough code to keep the server busy while it reads the next two messages.
    let large_text: String =
        (0..100).map(|index| format!("mod m{index} {{ {GROWING_LOOP} }}\n")).collect();
    let edit = json!({ "textDocument": { "uri": uri, "version": 2 }, "contentChanges": [{ "text": large_text }] });
    let change = json!({ "method": "textDocument/didChange", "params": edit });
    let request = json!({ "id": "slow", "method": "textDocument/diagnostic", "params": document });
    let cancel = json!({ "method": "$/cancelRequest", "params": { "id": "slow" } });
    client.write_bytes([change, request, cancel].map(frame_message).concat());
    assert_eq!(client.wait_for_message(|message| message["id"] == "slow")["error"]["code"], -32800);
    assert_eq!(get_codes(&client.pull_diagnostics(&uri)).len(), 100);
}

#[test]
fn code_actions_are_provided_only_with_literal_support() {
    let get_provider = |capabilities: Value| {
        let params = json!({ "capabilities": capabilities });
        Client::spawn(support::BINARY).initialize(params)["codeActionProvider"].take()
    };
    let literal_support = json!({ "codeActionKind": { "valueSet": ["quickfix"] } });
    let code_action = json!({ "codeActionLiteralSupport": literal_support });
    assert_eq!(
        get_provider(json!({ "textDocument": { "codeAction": code_action } })),
        json!({ "codeActionKinds": ["quickfix"] })
    );
    assert_eq!(get_provider(json!({ "textDocument": { "codeAction": {} } })), Value::Null);
}
