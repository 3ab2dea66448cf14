//! The Rust front end.

pub mod cargo;
pub mod fix;
mod frontend;
pub mod jobs;
mod prefilter;
pub mod resolve;
mod snapshot;
mod stdlib;
pub mod syntax;
mod walker;

pub use snapshot::Snapshot;
