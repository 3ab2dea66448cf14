//! Lowers Rust source text to a small owned IR with byte spans.
//!
//! A token scan finds the items of a file ([`ItemTree`]). syn parses an item only when its
//! signature, fields or body is requested, and no syn type leaves this module.

mod attribute;
mod code;
mod dataflow;
mod declarations;
mod directive;
pub mod ir;
mod item_tree;
mod lexer;
mod linkage;
mod literals;
mod lower;
mod nesting;
mod query;
mod recovery;
mod scan;
pub mod visit;

pub use item_tree::{
    Const, Function, Impl, Item, ItemTree, ModuleDeclaration, Scope, ScopeKind, TokenSummary,
    TypeItem, TypeKind,
};
pub use lexer::{blank_comments, has_identifier};
pub use linkage::{Linkage, MacroDefinition};
pub use literals::find_strings_and_comments;
pub use lower::check_file;
pub use query::{get_item_tree, index_file};
