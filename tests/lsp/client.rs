//! A language client that communicates with a server process over its standard input and output.

use std::collections::BTreeMap;
use std::io::{BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

/// The maximum wait for the server's next message.
const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Client {
    pub server: Child,
    input: ChildStdin,
    output: Receiver<Value>,
    next_id: i32,
    versions: BTreeMap<String, i32>,
    /// The most recently pushed diagnostics, by URI.
    pub pushed_diagnostics: BTreeMap<String, Value>,
    /// The server's requests and notifications, except `publishDiagnostics`.
    pub messages: Vec<Value>,
}

pub fn path_to_uri(path: &Path) -> String {
    url::Url::from_file_path(path).unwrap().into()
}

pub fn frame_message(body: impl ToString) -> String {
    let body = body.to_string();
    format!("Content-Length: {}\r\n\r\n{body}", body.len())
}

pub fn build_workspace_folders(paths: &[&Path]) -> Value {
    paths.iter().map(|path| json!({ "uri": path_to_uri(path), "name": "workspace" })).collect()
}

impl Client {
    pub fn spawn(binary: impl AsRef<Path>) -> Self {
        let mut command = Command::new(binary.as_ref());
        let mut server =
            command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, stdout) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            let mut stdout = BufReader::new(stdout);
            std::iter::from_fn(|| read_message(&mut stdout))
                .try_for_each(|message| sender.send(message).ok())
        });
        let (versions, pushed_diagnostics, messages) = Default::default();
        Self { server, input, output, next_id: 0, versions, pushed_diagnostics, messages }
    }

    /// Returns the server's capabilities.
    pub fn initialize(&mut self, mut params: Value) -> Value {
        params["processId"] = Value::Null;
        let result = self.get_result("initialize", params);
        self.send_notification("initialized", json!({}));
        result["capabilities"].clone()
    }

    pub fn write_bytes(&mut self, bytes: impl AsRef<[u8]>) {
        self.input.write_all(bytes.as_ref()).unwrap();
    }

    pub fn send_notification(&mut self, method: &str, params: Value) {
        self.write_bytes(frame_message(
            json!({ "jsonrpc": "2.0", "method": method, "params": params }),
        ));
    }

    /// Returns the response, which may be an error.
    pub fn send_request(&mut self, method: &str, params: Value) -> Value {
        self.next_id += 1;
        let id = self.next_id;
        self.write_bytes(frame_message(
            json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }),
        ));
        self.wait_for_message(|message| message["id"] == id)
    }

    /// Sends a request that must succeed.
    #[track_caller]
    pub fn get_result(&mut self, method: &str, params: Value) -> Value {
        let response = self.send_request(method, params);
        response.get("result").unwrap_or_else(|| panic!("{response}")).clone()
    }

    pub fn wait_for_message(&mut self, predicate: impl Fn(&Value) -> bool) -> Value {
        loop {
            let message = self
                .output
                .recv_timeout(TIMEOUT)
                .expect("the server sends a message before the timeout");
            let params = &message["params"];
            if message["method"] == "textDocument/publishDiagnostics" {
                let uri = params["uri"].as_str().unwrap().into();
                self.pushed_diagnostics.insert(uri, params["diagnostics"].clone());
            } else if message.get("method").is_some() {
                self.messages.push(message.clone());
            }
            if predicate(&message) {
                return message;
            }
        }
    }

    /// Waits for the diagnostics of a document's latest version.
    pub fn wait_for_diagnostics(&mut self, uri: &str) -> Value {
        let version = self.versions[uri];
        let predicate = |message: &Value| {
            message["params"]["uri"] == uri && message["params"]["version"] == version
        };
        self.wait_for_message(predicate)["params"]["diagnostics"].clone()
    }

    pub fn open_document(&mut self, uri: &str, text: &str) {
        self.versions.insert(uri.into(), 1);
        let item = json!({ "uri": uri, "languageId": "rust", "version": 1, "text": text });
        self.send_notification("textDocument/didOpen", json!({ "textDocument": item }));
    }

    pub fn change_document(&mut self, uri: &str, changes: Value) {
        let version = self.versions.get_mut(uri).unwrap();
        *version += 1;
        let document = json!({ "uri": uri, "version": version });
        let params = json!({ "textDocument": document, "contentChanges": changes });
        self.send_notification("textDocument/didChange", params);
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

/// Parses strictly, so that any unframed output of the server fails the test.
fn read_message(output: &mut impl std::io::BufRead) -> Option<Value> {
    let mut header = String::new();
    for _ in 0..2 {
        output.read_line(&mut header).ok()?;
    }
    let length = header.strip_prefix("Content-Length: ")?.strip_suffix("\r\n\r\n")?;
    let mut body = vec![0; length.parse().ok()?];
    output.read_exact(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}

/// Converts a byte offset to a UTF-16 position.
pub fn offset_to_position(text: &str, offset: usize) -> Value {
    let line = text[..offset].rsplit('\n').next().unwrap_or_default();
    json!({ "line": text[..offset].matches('\n').count(), "character": line.encode_utf16().count() })
}

/// Replaces `bytes` of `text`, and returns the corresponding `didChange` event.
pub fn splice_text(text: &mut String, bytes: std::ops::Range<usize>, replacement: &str) -> Value {
    let range = json!({ "start": offset_to_position(text, bytes.start), "end": offset_to_position(text, bytes.end) });
    text.replace_range(bytes, replacement);
    json!({ "range": range, "text": replacement })
}
