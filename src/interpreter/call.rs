//! A call whose arguments have been evaluated.

use super::Value;
use crate::source::Span;
use crate::trace::InstructionId;

pub struct Call<'a> {
    pub name: &'a str,
    /// Without the receiver.
    pub arguments: Vec<Value>,
    pub span: Span,
    /// `None` unless the call is written as `receiver.name(arguments)`.
    pub syntax: Option<CallSyntax>,
}

#[derive(Clone, Copy)]
pub struct CallSyntax {
    pub name_span: Span,
    pub receiver_span: Span,
    pub last_argument_span: Option<Span>,
    pub receiver_access: ReceiverAccess,
    /// Whether the receiver is the result of another method call.
    pub is_chained: bool,
    /// How the enclosing expression consumes the result.
    pub result_consumption: Consumption,
    /// How this call and the enclosing expression consume the receiver.
    pub receiver_consumption: Consumption,
}

/// Whether a method that has no source could change its receiver.
#[derive(Clone, Copy, PartialEq)]
pub enum ReceiverAccess {
    Immutable,
    /// The receiver is declared mutable, which suggests that its methods change it.
    Mutable,
    /// The receiver is part of a mutable value, as a setting may be too.
    PartOfMutable,
}

/// How an expression is consumed if it is a lazy iterator.
#[derive(Clone, Copy, Default)]
pub struct Consumption {
    /// Whether it is iterated at once, which shows that it is not an optional or stored for later.
    pub is_iterated: bool,
    /// The number of elements that are taken.
    pub max_count: Option<InstructionId>,
}

impl<'a> Call<'a> {
    pub fn new(name: &'a str, arguments: Vec<Value>, span: Span) -> Self {
        Self { name, arguments, span, syntax: None }
    }

    /// Returns [`Value::Bottom`] if there is no argument at `index`.
    pub fn get_argument(&self, index: usize) -> Value {
        self.arguments.get(index).cloned().unwrap_or_default()
    }

    /// Inserts `receiver` as the first argument.
    pub fn with_receiver(mut self, receiver: Value) -> Self {
        self.arguments.insert(0, receiver);
        self
    }

    /// `receiver`, then the arguments.
    pub(super) fn list_operands(&self, receiver: Value) -> Vec<Value> {
        std::iter::once(receiver).chain(self.arguments.iter().cloned()).collect()
    }
}
