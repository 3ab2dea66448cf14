//! The language server. It implements the protocol and delegates all analysis to [`crate::check`].
//!
//! One thread handles the messages in order. The analysis runs when a request needs its result or
//! when the message queue is empty, so a burst of edits costs one run.

mod actions;
mod capabilities;
mod context;
mod diagnostics;
mod documents;
mod hints;
mod hover;
mod lint_docs;
mod notebooks;
mod position;
mod projects;
mod publisher;
mod server;
mod transport;

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use lsp_server::{ErrorCode, Message, Request};

use server::Server;
use transport::{MessageQueue, RpcResult, create_error};

/// How often an idle server checks the disk for changes.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// How the connection ended, which determines the exit status.
pub enum Ending {
    /// The client sent `shutdown` first.
    Orderly,
    Abrupt,
}

/// The state of the protocol's lifecycle.
enum Lifecycle {
    Uninitialized,
    Running(Box<Server>),
    ShutDown,
}

/// Serves one client on standard input and output, until `exit` or the end of the input.
pub fn serve() -> Ending {
    let mut queue = MessageQueue::from_stdin();
    let mut lifecycle = Lifecycle::Uninitialized;
    loop {
        match queue.receive(POLL_INTERVAL) {
            Ok(Message::Request(request)) => {
                let id = request.id.clone();
                let result = queue
                    .check_cancellation(&id)
                    .and_then(|()| catch_panic(|| lifecycle.handle_request(request)).flatten());
                let result = queue.check_cancellation(&id).and(result);
                transport::send_response(id, result);
            }
            Ok(Message::Notification(notification)) if notification.method == "exit" => break,
            Ok(Message::Notification(notification)) => {
                lifecycle.run_logging_errors(|server| server.handle_notification(notification));
            }
            Ok(Message::Response(_)) | Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        if queue.is_empty() {
            lifecycle.run_logging_errors(|server| {
                server.update_results();
                Ok(())
            });
        }
    }
    if matches!(lifecycle, Lifecycle::ShutDown) { Ending::Orderly } else { Ending::Abrupt }
}

impl Lifecycle {
    fn handle_request(&mut self, request: Request) -> RpcResult {
        match (&mut *self, request.method.as_str()) {
            (Self::Uninitialized, "initialize") => {
                let server = Server::new(&transport::parse_params(request.params)?);
                let result = server.client.build_initialize_result();
                *self = Self::Running(Box::new(server));
                Ok(result)
            }
            (Self::Uninitialized, _) => {
                Err(create_error(ErrorCode::ServerNotInitialized, "`initialize` must come first"))
            }
            (Self::Running(_), "initialize") => {
                Err(create_error(ErrorCode::InvalidRequest, "the server is already initialized"))
            }
            (Self::Running(_), "shutdown") => {
                *self = Self::ShutDown;
                Ok(serde_json::Value::Null)
            }
            (Self::Running(server), _) => server.handle_request(request),
            (Self::ShutDown, _) => {
                Err(create_error(ErrorCode::InvalidRequest, "the server is shut down"))
            }
        }
    }

    /// Runs `task` if the server is running. It has no response, so an error is logged.
    fn run_logging_errors(&mut self, task: impl FnOnce(&mut Server) -> RpcResult<()>) {
        if let Self::Running(server) = self
            && let Err(error) = catch_panic(|| task(server)).flatten()
        {
            transport::log_error(error.message);
        }
    }
}

/// Converts a panic in `task` to an internal error.
fn catch_panic<T>(task: impl FnOnce() -> T) -> RpcResult<T> {
    panic::catch_unwind(AssertUnwindSafe(task)).map_err(|payload| {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let cause = formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        create_error(ErrorCode::InternalError, format!("a bug in cargo-lineage: {cause}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn panic_becomes_internal_error() {
        let error = catch_panic(|| Vec::<u8>::new()[0]).unwrap_err();
        assert_eq!(error.code, ErrorCode::InternalError as i32);
        assert!(error.message.contains("out of bounds"), "{}", error.message);
    }
}
