//! One IR for the languages in which variables refer to objects, with its resolver and walker.
//!
//! Such a language provides a [`Dialect`]: a lowering to the [`ir`], and tables of library names.

mod analyze;
pub mod builder;
mod dialect;
pub mod directive;
mod file;
pub mod fix;
mod index;
pub mod ir;
mod jobs;
mod liveness;
mod program;
pub mod shorthand;
mod summary;
mod walker;

pub use analyze::DialectCache;
pub use dialect::{BuiltinType, Dialect, Intrinsic, NameLookup};
pub use file::ObjectFile;
pub use jobs::find_strings_and_comments;
pub use program::Program;
