//! Functions, their signatures, and what is known of a body without interpreting it.

use super::{Type, TypeId, UnitId};
use crate::engines::CardinalitySource;
use crate::source::{Location, Name, NameHash, SourceError, Span};

/// A function that is defined in the workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId {
    pub unit: UnitId,
    pub index: u32,
}

/// What is known of a function without parsing it.
pub struct FunctionInfo<'a> {
    pub name: &'a Name,
    pub name_location: Location,
    /// The whole definition.
    pub span: Span,
    pub has_body: bool,
    pub is_async: bool,
    pub is_test: bool,
}

#[derive(Clone, Copy)]
pub struct Signature {
    pub receiver: Option<ReceiverMode>,
    pub has_result: bool,
    /// Whether the declared result hides its concrete type.
    pub has_opaque_result: bool,
    /// Whether the caller can write through the result, as through a lock guard.
    pub has_mutable_result: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ReceiverMode {
    Value,
    SharedReference,
    MutableReference,
    /// A smart pointer to the receiver.
    Pointer,
}

pub struct Parameter {
    pub ty: Type,
    /// The variable that it binds. `None` if it is destructured or ignored.
    pub variable: Option<(Name, Location)>,
    pub passing_mode: PassingMode,
}

#[derive(Clone, Copy, PartialEq)]
pub enum PassingMode {
    Value,
    SharedReference,
    MutableReference,
}

/// What a scan of a body shows.
#[derive(Clone, Copy)]
pub struct BodySummary {
    /// The file offset at which the last loop starts.
    pub last_loop_offset: Option<u32>,
}

/// A name that a body calls or passes as an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallName {
    pub name: NameHash,
    /// Whether the call has no receiver other than the caller's own, so that it can recurse
    /// without moving to another object.
    pub is_direct: bool,
    /// Whether it is in a loop, or in the closure of an iterator method.
    pub is_in_loop: bool,
    pub first_argument: ArgumentKind,
}

/// The syntactic form of a call's first argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArgumentKind {
    /// The name is not called, so it is a variable or a free function.
    NotCalled,
    None,
    Literal,
    Closure,
    /// It starts with a prefix operator.
    Operator,
    Other,
}

/// Queries about functions. A provided method gives the answer for a language without that feature.
///
/// A method whose answer depends on a body must record that in [`super::dependencies`].
pub trait FunctionTable: Sync {
    /// Every function that is checked, in a stable order.
    fn list_functions(&self) -> Vec<FunctionId>;

    fn list_functions_named(&self, name: NameHash) -> &[FunctionId];

    fn describe_function(&self, id: FunctionId) -> FunctionInfo<'_>;

    /// Returns `None` if the signature does not parse.
    fn describe_signature(&self, id: FunctionId) -> Option<Signature>;

    /// `receiver` is the receiver's concrete type, if that is known.
    fn list_parameters(&self, id: FunctionId, receiver: Option<&Type>) -> Vec<Parameter>;

    /// Returns `None` if the function has no result.
    fn get_return_type(&self, id: FunctionId, receiver: Option<&Type>) -> Option<Type>;

    /// Returns the span of the body, or `Ok(None)` if there is no body to interpret.
    fn parse_body(&self, id: FunctionId) -> Result<Option<Span>, SourceError>;

    fn summarize_body(&self, id: FunctionId) -> BodySummary;

    /// The caller of this method records the dependency.
    fn list_call_names(&self, id: FunctionId) -> &[CallName];

    /// The most likely target of each direct call.
    fn list_direct_callees(&self, id: FunctionId) -> Vec<FunctionId>;

    /// Whether the body may call a library function that folds a collection.
    fn may_fold(&self, id: FunctionId) -> bool;

    /// Whether code outside the workspace can call the function.
    fn is_exported(&self, id: FunctionId) -> bool;

    /// The workspace-defined type that declares the method.
    fn get_owner_type(&self, _method: FunctionId) -> Option<TypeId> {
        None
    }

    /// Whether a framework calls the function for each request, with state that outlives the call.
    fn is_request_handler(&self, _id: FunctionId) -> bool {
        false
    }

    /// Whether code in the unit `from` can call code in the unit `to`.
    fn is_visible(&self, _from: UnitId, _to: UnitId) -> bool {
        true
    }

    /// Whether the unit is in no package, so that an unresolved name may be the user's own.
    fn is_standalone(&self, _unit: UnitId) -> bool {
        true
    }

    /// Whether `unit` mentions the name of the type that declares `method`.
    fn mentions_owner(&self, _unit: UnitId, _method: FunctionId) -> bool {
        true
    }

    fn accepts_first_argument(&self, _id: FunctionId, _argument: ArgumentKind) -> bool {
        true
    }

    /// Whether the signature allows a recursion to extend lineage.
    fn may_recurse_on_lineage(&self, _id: FunctionId) -> bool {
        true
    }

    /// Whether it initializes or reads fields in a way that its signature does not show.
    fn is_always_inlined(&self, _id: FunctionId) -> bool {
        false
    }

    /// As [`Self::is_always_inlined`], where the fields may hold lineage.
    fn is_inlined_in_screening(&self, _id: FunctionId) -> bool {
        false
    }

    /// Whether it may return or store lineage because an untyped parameter gets this type.
    fn depends_on_argument_type(&self, _id: FunctionId, _argument: &Type) -> bool {
        false
    }

    /// Whether it uses changing state that it does not receive as an argument, such as a global.
    fn uses_hidden_state(&self, _id: FunctionId) -> bool {
        false
    }

    /// Whether the function may mutate an argument that it receives by shared reference.
    fn may_write_through_shared_reference(&self, _id: FunctionId) -> bool {
        true
    }

    /// Whether a parameter is a callback that may mutate what it captures.
    fn has_mutating_callback(&self, _id: FunctionId) -> bool {
        true
    }

    /// Whether the method mutates a generic container, whose contents only its callers know.
    fn updates_generic_receiver(&self, _id: FunctionId) -> bool {
        false
    }

    /// Whether the result holds a mutable reference to lineage, as a transaction object does.
    fn returns_borrower(&self, _id: FunctionId) -> bool {
        false
    }

    /// Whether the body adds 1 to a value, as a recursive `depth` or `size` function does.
    fn may_measure_depth(&self, _id: FunctionId) -> bool {
        false
    }

    /// What the size of each collection is proportional to, if an engine calls this function.
    fn get_callback_cardinality(&self, _id: FunctionId) -> Option<CardinalitySource> {
        None
    }
}
