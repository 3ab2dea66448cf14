//! The interface through which the language-neutral modules query a file's syntax.

use std::any::Any;
use std::path::Path;

use super::{Name, Span};

/// The maximum delimiter nesting depth.
pub const MAX_BRACKETS: usize = 256;
/// The maximum number of chained calls, operators and keywords in one expression or type.
pub const MAX_CHAIN: usize = 4096;

/// Indexes the items of a file's text, without parsing them all.
pub type Parser = fn(&Path, &str) -> Box<dyn Syntax>;

/// A language's index of one file. `text` is always the text that it was built from.
pub trait Syntax: Any + Send + Sync {
    /// An error that was found while indexing, which a language may defer until the file is needed.
    fn get_error(&self) -> Option<&SyntaxError>;

    /// Parses the whole file.
    fn check_fully(&self, text: &str) -> Result<(), SyntaxError>;

    fn list_directives(&self) -> &[Directive];

    /// The test functions and modules, in any order.
    fn list_test_spans(&self) -> Vec<Span>;

    fn defines_function(&self, name: &str) -> bool;

    /// The name of the innermost function that contains `span`.
    fn find_enclosing_function(&self, span: Span) -> Option<&str>;

    /// The indices, among the file's functions, of those that contain `span`.
    fn list_enclosing_functions(&self, span: Span) -> Vec<u32>;

    /// The offset of `name` in the call at `call`, which may start with a long receiver.
    fn find_call_name(&self, text: &str, call: Span, name: &str) -> Option<u32>;

    /// The name of the comparison that builds an operand of `call`, if it compares the same
    /// receiver in every iteration: `eq` for `all.or(col("id").eq(lit(id)))`.
    fn find_repeated_comparison(&self, _text: &str, _call: Span) -> Option<Name> {
        None
    }
}

/// Invalid syntax, or input that exceeds a limit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub span: Span,
    pub message: String,
}

#[derive(Debug)]
pub struct Directive {
    pub comment: Span,
    /// The loop, statement or item on the comment's line or, if there is none, below it.
    pub target: Span,
    pub kind: DirectiveKind,
}

#[derive(Debug, PartialEq)]
pub enum DirectiveKind {
    Allow(Vec<Name>),
    AtMost(u64),
    Truncates,
    /// The directive does not parse. The text says what was expected.
    Invalid(&'static str),
}
