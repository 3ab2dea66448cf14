//! JSON-RPC messages on standard input and output.
//!
//! lsp-server's reader stops at the first message that it cannot decode, so input is framed here.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read, Write};
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use gen_lsp_types::{self as lsp, LogMessageNotification, LogMessageParams, MessageType};
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response, ResponseError};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub type RpcResult<T = Value> = Result<T, ResponseError>;

/// The messages that have been read but not yet handled.
pub struct MessageQueue {
    receiver: Receiver<Message>,
    /// Messages taken from `receiver` for lookahead.
    pending: VecDeque<Message>,
}

impl MessageQueue {
    /// Starts the thread that reads standard input.
    pub fn from_stdin() -> Self {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            let mut input = io::stdin().lock();
            std::iter::from_fn(|| read_body(&mut input))
                .filter_map(decode_message)
                .try_for_each(|message| sender.send(message).ok())
        });
        Self { receiver, pending: VecDeque::new() }
    }

    pub fn receive(&mut self, timeout: Duration) -> Result<Message, RecvTimeoutError> {
        self.pending.pop_front().map_or_else(|| self.receiver.recv_timeout(timeout), Ok)
    }

    fn peek_all(&mut self) -> &VecDeque<Message> {
        self.pending.extend(self.receiver.try_iter());
        &self.pending
    }

    pub fn is_empty(&mut self) -> bool {
        self.peek_all().is_empty()
    }

    /// Returns an error if a queued message cancels the request `id`.
    pub fn check_cancellation(&mut self, id: &RequestId) -> RpcResult<()> {
        let id = json!(id);
        let is_cancelled = self.peek_all().iter().any(|message| {
            matches!(message, Message::Notification(Notification { method, params })
                if method == "$/cancelRequest" && params["id"] == id)
        });
        if is_cancelled {
            Err(create_error(ErrorCode::RequestCanceled, "cancelled"))
        } else {
            Ok(())
        }
    }
}

/// Returns the next message body, or `None` at the end of `input`. Text before `Content-Length` is
/// skipped, also on the same line: it is the body of a message whose header was invalid.
fn read_body(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut content_length = None;
    loop {
        let mut line = Vec::new();
        input.read_until(b'\n', &mut line).ok().filter(|&byte_count| byte_count > 0)?;
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        if let Some((_, number)) = line.rsplit_once("content-length:") {
            content_length = number.trim().parse().ok();
        } else if let Some(length) = content_length.filter(|_| line.trim().is_empty()) {
            let mut body = Vec::new();
            return input.take(length).read_to_end(&mut body).ok().map(|_| body);
        }
    }
}

/// Returns the request or notification in `body`. Sends an error response if `body` is invalid.
fn decode_message(mut body: Vec<u8>) -> Option<Message> {
    replace_lone_surrogates(&mut body);
    let value: Value = serde_json::from_str(&String::from_utf8_lossy(&body))
        .map_err(|error| reject_message(&Value::Null, ErrorCode::ParseError, &error))
        .ok()?;
    let id = &value["id"];
    let message = match (value.get("method"), id) {
        (Some(_), Value::Null) => Notification::deserialize(&value).map(Message::from),
        // The server needs no response, and rejecting one could start an endless exchange of errors.
        (None, _) if value.get("result").or(value.get("error")).is_some() => return None,
        _ => Request::deserialize(&value).map(Message::from),
    };
    message.map_err(|error| reject_message(id, ErrorCode::InvalidRequest, &error)).ok()
}

/// Replaces each `\u` escape of an unpaired UTF-16 surrogate, which JSON allows and a `String` does
/// not, with that of U+FFFD. Both have the same width in every position encoding.
fn replace_lone_surrogates(json: &mut [u8]) {
    const REPLACEMENT: &[u8] = br"\ufffd";
    const ESCAPE_LENGTH: usize = REPLACEMENT.len();
    let parse_escape = |json: &[u8], index: usize| {
        let digits = json.get(index..index + ESCAPE_LENGTH)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut index = 0;
    while let Some(offset) = json.get(index..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        index += offset;
        index += match (parse_escape(json, index), parse_escape(json, index + ESCAPE_LENGTH)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => 2 * ESCAPE_LENGTH,
            (Some(0xd800..0xe000), _) => {
                json[index..index + ESCAPE_LENGTH].copy_from_slice(REPLACEMENT);
                ESCAPE_LENGTH
            }
            // Skips the escaped character too, which may be a backslash.
            _ => 2,
        };
    }
}

/// Writes the error response directly, because lsp-server's `Response` cannot hold a null `id`.
fn reject_message(id: &Value, code: ErrorCode, cause: &serde_json::Error) {
    let error = create_error(code, cause.to_string());
    let body = json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string();
    let mut output = io::stdout().lock();
    _ = write!(output, "Content-Length: {}\r\n\r\n{body}", body.len())
        .and_then(|()| output.flush());
}

/// Ignores write errors: a disconnected client is detected by the end of the input.
fn send_message(message: impl Into<Message>) {
    _ = message.into().write(&mut io::stdout().lock());
}

pub fn send_response(id: RequestId, response_result: RpcResult) {
    send_message(Response { id, response_result });
}

pub fn send_notification<N: lsp::Notification>(params: N::Params) {
    send_message(Notification::new(N::METHOD.as_str().into(), params));
}

/// Sends a request whose response is ignored.
pub fn send_request<R: lsp::Request>(params: R::Params) {
    static NEXT_ID: AtomicI32 = AtomicI32::new(0);
    let id = format!("lineage-{}", NEXT_ID.fetch_add(1, Ordering::Relaxed));
    send_message(Request::new(id.into(), R::METHOD.as_str().into(), params));
}

pub fn log_error(message: String) {
    let params = LogMessageParams { kind: MessageType::Error, message };
    send_notification::<LogMessageNotification>(params);
}

pub fn parse_params<T: DeserializeOwned>(params: Value) -> RpcResult<T> {
    serde_json::from_value(params).map_err(|error| {
        create_error(ErrorCode::InvalidParams, format!("invalid parameters: {error}"))
    })
}

pub fn create_error(code: ErrorCode, message: impl Into<String>) -> ResponseError {
    ResponseError { code: code as i32, message: message.into(), data: None }
}
