//! Finds loops that deepen a lazy value until it overflows the stack.
//!
//! This library exists for the `cargo-lineage` binary and has no stable API.
//! `docs/architecture.md` describes the modules, and `tests/architecture.rs` checks their imports.

pub mod analysis;
pub mod budget;
pub mod check;
pub mod cli;
pub mod engines;
pub mod facts;
pub mod interpreter;
pub mod jobs;
pub mod lang;
pub mod lints;
pub mod lsp;
pub mod report;
pub mod source;
pub mod symbols;
pub mod trace;
pub mod verdict;
