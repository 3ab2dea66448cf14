//! The language-neutral view of a program's types and functions.
//!
//! Each language implements [`TypeTable`] and [`FunctionTable`]. No syntax crosses this boundary.

mod call_graph;
pub mod dependencies;
mod functions;
mod types;

pub use call_graph::{CallGraph, MAX_CANDIDATES_FOR_RARE_NAME, RecursiveFunctions};
pub use functions::{
    ArgumentKind, BodySummary, CallName, FunctionId, FunctionInfo, FunctionTable, Parameter,
    PassingMode, ReceiverMode, Signature,
};
pub use types::{
    Constructor, FieldInfo, FieldKey, LineageClass, Type, TypeId, TypeList, TypeTable,
};

crate::source::index_type! {
    /// A compilation unit: one file as a part of one library or executable.
    UnitId;
}
