//! End-to-end tests of the language server, over the standard input and output of the binary.

mod client;
mod diagnostics;
mod disk;
mod features;
mod incremental;
mod languages;
mod protocol;
mod random_edits;
#[path = "../support/mod.rs"]
mod support;
mod sync;

use serde_json::{Value, json};

use client::Client;
use support::Project;

const MANIFEST: &str = "[package]\nname = \"job\"\nversion = \"0.1.0\"\nedition = \"2024\"\n";

/// A loop that adds a level to `ranks` in each of an unbounded number of iterations.
const GROWING_LOOP: &str = "\
use rdd::Rdd;

pub fn rank(mut ranks: Rdd<f64>, rounds: usize) -> Rdd<f64> {
    for round in 0..rounds {
        ranks = ranks.map(|rank| rank * 0.85);
    }
    ranks
}
";

/// A loop whose verdict depends on `HELPER`.
const CALLER: &str = "\
mod helper;
use rdd::Rdd;

pub fn rank(mut ranks: Rdd<f64>, rounds: usize) -> Rdd<f64> {
    for _ in 0..rounds {
        ranks = helper::step(ranks);
    }
    ranks
}
";

const HELPER: &str = "\
use rdd::Rdd;

pub fn step(ranks: Rdd<f64>) -> Rdd<f64> {
    ranks.map(|rank| rank * 0.85)
}
";

/// Replaces `HELPER`, so that the loop in `CALLER` has no finding.
const IDENTITY_HELPER: &str =
    "use rdd::Rdd;\n\npub fn step(ranks: Rdd<f64>) -> Rdd<f64> { ranks }\n";

const UNBOUNDED_CODES: [&str; 1] = ["lineage::unbounded-lineage"];
const NO_CODES: [&str; 0] = [];

fn create_package(library: &str) -> Project {
    Project::new(&[("Cargo.toml", MANIFEST), ("src/lib.rs", library)])
}

fn create_package_with_helper() -> Project {
    Project::new(&[("Cargo.toml", MANIFEST), ("src/lib.rs", CALLER), ("src/helper.rs", HELPER)])
}

fn start_client(project: &Project, capabilities: Value) -> Client {
    let mut client = Client::spawn(support::BINARY);
    let folders = client::build_workspace_folders(&[project.path()]);
    client.initialize(json!({ "capabilities": capabilities, "workspaceFolders": folders }));
    client
}

fn get_file_uri(project: &Project, path: &str) -> String {
    client::path_to_uri(&project.path().join(path))
}

/// Starts a client with no optional capabilities and opens `path`. Also returns the file's URI.
fn start_and_open(project: &Project, path: &str) -> (Client, String) {
    let (mut client, uri) = (start_client(project, json!({})), get_file_uri(project, path));
    client.open_document(&uri, &project.read(path));
    (client, uri)
}

fn get_codes(diagnostics: &Value) -> Vec<&str> {
    diagnostics.as_array().unwrap().iter().map(|item| item["code"].as_str().unwrap()).collect()
}

fn build_range(line: u32, start: u32, end: u32) -> Value {
    json!({ "start": { "line": line, "character": start }, "end": { "line": line, "character": end } })
}

impl Client {
    /// Also a synchronization point: the server pushes the effects of earlier messages first.
    fn pull_diagnostics(&mut self, uri: &str) -> Value {
        self.get_result("textDocument/diagnostic", json!({ "textDocument": { "uri": uri } }))["items"]
            .clone()
    }

    fn replace_text(&mut self, uri: &str, text: &str) {
        self.change_document(uri, json!([{ "text": text }]));
    }

    fn close_document(&mut self, uri: &str) {
        self.send_notification("textDocument/didClose", json!({ "textDocument": { "uri": uri } }));
    }

    fn count_messages(&self, method: &str) -> usize {
        self.messages.iter().filter(|message| message["method"] == method).count()
    }
}
