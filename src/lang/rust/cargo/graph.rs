//! The packages and crates of a workspace, and the files of each crate.

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use crate::source::{FileId, Name, index_type};
use crate::symbols::UnitId;

index_type! {
    CrateId;
    PackageId;
}

#[derive(Default)]
pub struct CrateGraph {
    pub packages: Vec<Package>,
    pub crates: Vec<Crate>,
    pub units: Vec<CrateFile>,
    /// Whether tests and benches are checked.
    pub all_targets: bool,
}

pub struct Package {
    pub name: String,
    pub directory: PathBuf,
    /// Its dependencies and its own library, by the name that code uses.
    pub externs: FxHashMap<Name, Extern>,
    pub default_features: Vec<String>,
    pub has_build_script: bool,
}

#[derive(Clone, Debug)]
pub enum Extern {
    Local(CrateId),
    /// A package whose source is not available, with `-` in its name replaced by `_`.
    External(Name),
}

pub struct Crate {
    pub name: Name,
    pub kind: CrateKind,
    pub edition: Edition,
    /// `None` for a file outside any package.
    pub package: Option<PackageId>,
    pub root: UnitId,
}

/// The editions that differ in target discovery and path resolution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Edition {
    Rust2015,
    Rust2018OrLater,
}

impl Edition {
    pub(super) fn parse(year: &str) -> Self {
        if year == "2015" { Self::Rust2015 } else { Self::Rust2018OrLater }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CrateKind {
    Library,
    /// A binary, an example, a build script or a standalone file.
    Program,
    /// A test or a bench.
    Test,
}

/// A file as a part of one crate. Several crates may include the same file.
pub struct CrateFile {
    pub file: FileId,
    pub krate: CrateId,
    /// The unit and scope that declare it.
    pub parent: Option<(UnitId, u32)>,
    /// Whether the whole file is for tests or benches.
    pub is_test: bool,
    /// Whether it is test code that the request does not include.
    pub is_skipped: bool,
    /// The files of its `mod` declarations, sorted by their index in the item tree.
    pub children: Vec<(u32, UnitId)>,
}

impl CrateGraph {
    pub fn get_unit(&self, id: UnitId) -> &CrateFile {
        &self.units[id.index()]
    }

    pub fn get_crate(&self, id: CrateId) -> &Crate {
        &self.crates[id.index()]
    }

    pub fn get_package(&self, id: CrateId) -> Option<&Package> {
        self.get_crate(id).package.map(|package| &self.packages[package.index()])
    }

    /// The units that are not skipped as tests.
    pub fn iter_active_units(&self) -> impl Iterator<Item = (UnitId, &CrateFile)> {
        let units = self.units.iter().enumerate();
        units.filter(|(_, unit)| !unit.is_skipped).map(|(index, unit)| (UnitId::new(index), unit))
    }

    /// Whether the tests in an active `unit` are checked.
    pub fn includes_tests(&self, unit: UnitId) -> bool {
        self.all_targets || self.get_unit(unit).is_test
    }
}
