//! What the interpreter requires of a language.

use super::{Frame, FrameId, FunctionReference, Interpreter, JumpTargetKind, Value, Variable};
use crate::source::{Location, Span};
use crate::symbols::{FieldKey, FunctionId, FunctionTable, Type, TypeTable};

/// A program in one language. It is shared by all threads.
pub trait Language: TypeTable + FunctionTable {
    /// Creates the walker for one interpretation that starts in `entry`.
    fn create_walker(&self, entry: FunctionId) -> Box<dyn Walker + '_>;

    fn get_conventions(&self) -> &'static Conventions;

    /// Whether `location` contains the name in a function's definition.
    fn contains_function_definition(&self, location: Location) -> bool;
}

/// The names that a language gives to concepts of the interpreter.
pub struct Conventions {
    /// The operation that turns a closure or an iterator into a dynamically typed object.
    pub boxing_operation: &'static str,
    /// The interface of the result of an asynchronous function.
    pub future_interface: &'static str,
    /// Whether the walker calls [`Interpreter::record_untyped_growth`]. If not, any change of a
    /// generic value in a loop may be growth.
    pub reports_untyped_growth: bool,
    /// The field that holds the payload of a "continue" result, which unwrapping also reads.
    pub continue_field: FieldKey,
}

/// The syntax of a closure or of a function reference. Only the walker that issued it can use it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct BodyId(pub usize);

/// Traverses syntax and calls the [`Interpreter`] for each effect.
pub trait Walker {
    /// Creates the frame for a call of `function` with [`Interpreter::create_frame`].
    fn create_function_frame(
        &self,
        core: &mut Interpreter,
        function: FunctionId,
        receiver: Option<&Type>,
    ) -> Frame;

    /// Binds `arguments` and interprets the function of the current frame. A `return` jumps to a
    /// new target of kind `exit`.
    fn interpret_function(
        &self,
        core: &mut Interpreter,
        arguments: Vec<Value>,
        exit: JumpTargetKind,
    ) -> Value;

    /// Binds `arguments` and interprets a closure. The current frame is the one that created it.
    fn interpret_closure(
        &self,
        core: &mut Interpreter,
        body: BodyId,
        arguments: Vec<Value>,
    ) -> Value;

    /// Resolves a reference to a function or a constructor, and calls it.
    fn call_reference(
        &self,
        core: &mut Interpreter,
        callee: &FunctionReference,
        arguments: Vec<Value>,
        span: Span,
    ) -> Value;

    /// Returns `None` for a slot that the source does not declare.
    fn get_variable(&self, frame: FrameId, slot: usize) -> Option<Variable>;

    /// The variable that a closure's first parameter binds, as the accumulator of a fold.
    fn get_accumulator(&self, body: BodyId, frame: FrameId) -> Option<Variable>;

    /// Creates the default value of a user-defined type. Returns `None` if it is unknown.
    fn create_default(&self, core: &mut Interpreter, ty: &Type, span: Span) -> Option<Value>;
}
