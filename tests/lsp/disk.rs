//! File changes that the server detects by polling the disk.

use crate::*;

/// Waits, without sending a message, until the server pushes the `expected` codes for `uri`.
fn wait_for_codes(client: &mut Client, uri: &str, expected: &[&str]) {
    client.wait_for_message(|message| {
        message["params"]["uri"] == uri && get_codes(&message["params"]["diagnostics"]) == expected
    });
}

/// Sets every modification time to the past, because the server always rereads a recent file.
fn backdate_files(project: &Project) {
    let one_hour_ago = std::time::SystemTime::now() - std::time::Duration::from_secs(3600);
    for entry in walkdir::WalkDir::new(project.path()) {
        _ = std::fs::File::open(entry.unwrap().path())
            .and_then(|file| file.set_modified(one_hour_ago));
    }
}

#[test]
fn changed_file_is_detected_without_file_watchers() {
    let project = create_package_with_helper();
    backdate_files(&project);
    let (mut client, caller) = start_and_open(&project, "src/lib.rs");
    assert_eq!(get_codes(&client.pull_diagnostics(&caller)), UNBOUNDED_CODES);
    project.write("src/helper.rs", IDENTITY_HELPER);
    wait_for_codes(&mut client, &caller, &NO_CODES);
}

#[test]
fn created_file_is_checked_and_deleted_file_is_cleared() {
    let project = create_package("");
    backdate_files(&project);
    let (mut client, binary_uri) =
        (start_client(&project, json!({})), get_file_uri(&project, "src/bin/new.rs"));
    assert_eq!(get_codes(&client.pull_diagnostics(&binary_uri)), NO_CODES);
    project.write("src/bin/new.rs", GROWING_LOOP);
    wait_for_codes(&mut client, &binary_uri, &UNBOUNDED_CODES);
    std::fs::remove_file(project.path().join("src/bin/new.rs")).unwrap();
    wait_for_codes(&mut client, &binary_uri, &NO_CODES);
}

#[test]
fn rewrite_with_same_modification_time_is_detected() {
    let project = create_package("");
    let (mut client, uri) =
        (start_client(&project, json!({})), get_file_uri(&project, "src/lib.rs"));
    let now = std::time::SystemTime::now();
    for (trip_count, expected) in [("rounds", 1), ("000010", 0)] {
        project.write("src/lib.rs", GROWING_LOOP.replace("..rounds", &format!("..{trip_count}")));
        let file = std::fs::File::options().write(true).open(project.path().join("src/lib.rs"));
        file.unwrap().set_modified(now).unwrap();
        assert_eq!(get_codes(&client.pull_diagnostics(&uri)).len(), expected);
    }
}

#[test]
fn settings_are_reloaded_and_errors_are_shown_once() {
    let project = create_package(GROWING_LOOP);
    backdate_files(&project);
    let (mut client, uri) = start_and_open(&project, "src/lib.rs");
    assert_eq!(client.pull_diagnostics(&uri)[0]["severity"], 1);

    project.write("Cargo.toml", format!("{MANIFEST}[package.metadata.lineage]\nlimmits = 1"));
    client.pull_diagnostics(&uri);
    client.pull_diagnostics(&uri);
    assert_eq!(client.count_messages("window/showMessage"), 1);
    assert!(client.messages[0]["params"]["message"].as_str().unwrap().contains("limmits"));

    let levels = "[package.metadata.lineage.lints]\nunbounded-lineage = 'warn'";
    project.write("Cargo.toml", format!("{MANIFEST}{levels}"));
    assert_eq!(client.pull_diagnostics(&uri)[0]["severity"], 2);
}

#[test]
fn created_baseline_is_loaded() {
    let project = create_package(GROWING_LOOP);
    backdate_files(&project);
    let (mut client, uri) = start_and_open(&project, "src/lib.rs");
    assert_eq!(get_codes(&client.pull_diagnostics(&uri)), UNBOUNDED_CODES);
    assert_eq!(project.run(&["baseline"]).status, Some(0));
    wait_for_codes(&mut client, &uri, &NO_CODES);
}

#[test]
fn changed_model_is_reloaded() {
    let build_model = |effect: &str| {
        format!(
            r#"
            version = 1
            name = "flow"
            title = "Flow"
            crates = ["flow"]

            [[type]]
            id = "plan"
            names = ["Plan"]
            lineage = {{ noun = "plan" }}

            [[call]]
            on = ["plan"]
            names = ["map"]
            effect = "{effect}"
            "#
        )
    };
    let project =
        create_package(&GROWING_LOOP.replace("rdd::Rdd", "flow::Plan").replace("Rdd<f64>", "Plan"));
    let settings =
        "[package.metadata.lineage]\nengines = ['flow.toml']\n[dependencies]\nflow = '1'";
    project.write("Cargo.toml", format!("{MANIFEST}{settings}"));
    project.write("flow.toml", build_model("grow"));
    backdate_files(&project);
    let (mut client, uri) = start_and_open(&project, "src/lib.rs");
    assert_eq!(get_codes(&client.pull_diagnostics(&uri)), UNBOUNDED_CODES, "{:?}", client.messages);
    project.write("flow.toml", build_model("keep"));
    wait_for_codes(&mut client, &uri, &NO_CODES);
    assert_eq!(client.count_messages("window/showMessage"), 0);
}

#[test]
fn file_watchers_are_registered_if_supported() {
    let project = create_package("");
    let capabilities =
        json!({ "workspace": { "didChangeWatchedFiles": { "dynamicRegistration": true } } });
    let request = start_client(&project, capabilities)
        .wait_for_message(|message| message["method"] == "client/registerCapability");
    assert_eq!(request["params"]["registrations"][0]["method"], "workspace/didChangeWatchedFiles");
}

#[test]
fn unsaved_job_configuration_is_checked() {
    let project = Project::new(&[("conf/spark-defaults.conf", "spark.executor.memory 4g\n")]);
    let (mut client, uri) = start_and_open(&project, "conf/spark-defaults.conf");
    assert_eq!(get_codes(&client.wait_for_diagnostics(&uri)), NO_CODES);
    client.replace_text(&uri, "spark.executor.memory 1.5g\n");
    assert_eq!(get_codes(&client.wait_for_diagnostics(&uri)), ["lineage::invalid-memory-setting"]);
}
