//! Graphs and plots of lineage. A [`Scene`] holds the content of a graph, and each format draws it.

mod captions;
pub mod dot;
mod html;
mod label;
pub mod mermaid;
pub mod page;
mod placement;
mod plot;
mod scene;
mod style;
pub mod svg;
pub mod terminal;

pub use scene::Scene;

pub const DEFAULT_ITERATION_COUNT: u64 = 4;
