//! Finds packages, crates and module files as Cargo does, without running it.

mod discover;
mod graph;
mod link;
mod manifest;
mod modules;
mod options;
mod standalone;

pub use discover::{load_crates, select_configurations};
pub use graph::{
    Crate, CrateFile, CrateGraph, CrateId, CrateKind, Edition, Extern, Package, PackageId,
};
pub use manifest::{MANIFEST, Manifests};
pub use options::{Options, TargetKind, TargetSelector};
