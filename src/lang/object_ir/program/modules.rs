//! Finds the file that a dotted path names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Program, Unit};
use crate::lang::object_ir::NameLookup;
use crate::lang::object_ir::ir::ImportPath;
use crate::source::Name;
use crate::symbols::UnitId;
use crate::trace::visit_reachable;

const PACKAGE_FILE: &str = "__init__.py";

/// The path of a module's file without its extension, or the directory of a package.
pub(super) fn get_module_path(file: &Path) -> PathBuf {
    if file.ends_with(PACKAGE_FILE) { file.with_file_name("") } else { file.with_extension("") }
}

pub(super) fn get_last_segment(path: &Path) -> Name {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

impl Program<'_> {
    pub(super) fn index_units_by_name(&self) -> FxHashMap<Name, Vec<UnitId>> {
        let list_names = |unit: &Unit| match self.dialect.name_lookup {
            NameLookup::Modules => vec![get_last_segment(&get_module_path(&unit.source.path))],
            NameLookup::Packages(list_names) => list_names(&unit.source.text),
        };
        let names: Vec<_> = self.units.par_iter().map(list_names).collect();
        let mut index: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (unit, names) in self.iter_units().zip(names) {
            names.into_iter().for_each(|name| index.entry(name).or_default().push(unit));
        }
        index
    }

    pub(super) fn list_units_named(&self, name: &str) -> &[UnitId] {
        self.units_by_name.get(name).map_or(&[], Vec::as_slice)
    }

    pub(super) fn is_package(&self, directory: &Path) -> bool {
        self.units_by_path.contains_key(directory.join(PACKAGE_FILE).as_path())
    }

    /// The dotted path of the file's namespace.
    pub(super) fn get_unit_path(&self, unit: UnitId) -> &[Name] {
        self.units[unit.index()].path.get_or_init(|| self.compute_unit_path(unit))
    }

    fn compute_unit_path(&self, unit: UnitId) -> Vec<Name> {
        if let NameLookup::Packages(_) = self.dialect.name_lookup {
            return self.get_module(unit).packages.last().cloned().unwrap_or_default();
        }
        let path = get_module_path(&self.get_source(unit).path);
        let packages = path.ancestors().skip(1).take_while(|directory| self.is_package(directory));
        let mut segments: Vec<_> = packages.map(get_last_segment).collect();
        segments.reverse();
        segments.push(get_last_segment(&path));
        segments
    }

    fn find_module_at(&self, directory: &Path, segments: &[Name]) -> Option<UnitId> {
        let path = segments.iter().fold(directory.to_owned(), |path, it| path.join(it.as_str()));
        let file = (!segments.is_empty()).then(|| path.with_extension("py"));
        let mut candidates = [path.join(PACKAGE_FILE)].into_iter().chain(file);
        candidates.find_map(|file| self.units_by_path.get(file.as_path()).copied())
    }

    pub(super) fn find_submodule(&self, package: UnitId, name: &Name) -> Option<UnitId> {
        self.list_units_named(name).first()?;
        let path = get_module_path(&self.get_source(package).path);
        self.find_module_at(&path, std::slice::from_ref(name))
    }

    /// The module that `from` imports as `path`. Of several, the one nearest to `from`.
    pub(super) fn find_module(&self, from: UnitId, path: ImportPath) -> Option<UnitId> {
        let has_candidates =
            path.level > 0 || !self.list_units_named(path.segments.last()?).is_empty();
        let search = || self.search_module(from, &path);
        has_candidates.then(|| self.modules.get_or_compute((from, path.clone()), search))?
    }

    fn search_module(&self, from: UnitId, path: &ImportPath) -> Option<UnitId> {
        let importer = &self.get_source(from).path;
        if path.level > 0 {
            let directory = importer.ancestors().nth(path.level as usize)?;
            return self.find_module_at(directory, &path.segments);
        }
        // A module search path is a directory that is not itself a package.
        let measure_root = |&unit: &UnitId| {
            let module = get_module_path(&self.get_source(unit).path);
            let root = module.ancestors().nth(path.segments.len())?;
            let is_reachable = importer.starts_with(root)
                || path.segments.len() > 1
                || self.is_package(&module)
                || root.ends_with("src");
            let is_match = self.find_module_at(root, &path.segments) == Some(unit);
            let shared = root.components().zip(importer.components()).take_while(|(a, b)| a == b);
            (is_match && is_reachable && !self.is_package(root)).then(|| (shared.count(), unit))
        };
        let candidates = self.list_units_named(path.segments.last()?).iter();
        candidates.filter_map(measure_root).max().map(|(_, unit)| unit)
    }

    /// The active units whose code `executable` can reach by name.
    pub(super) fn collect_linked_units(&self, executable: UnitId) -> FxHashSet<UnitId> {
        visit_reachable([executable], |unit, pending| pending.extend(&*self.list_links(unit)))
    }

    /// The active units that define a name which `unit` uses.
    pub(super) fn list_links(&self, unit: UnitId) -> Arc<[UnitId]> {
        self.links.get_or_compute(unit, || {
            let summaries = self.get_module(unit).functions.iter().map(|it| &it.summary);
            let names = summaries.flat_map(|it| it.outer_names.iter().chain(&it.callees));
            let units: FxHashSet<_> =
                names.filter_map(|&it| self.resolve(unit, it)?.get_unit()).collect();
            units.into_iter().filter(|it| self.active_units.binary_search(it).is_ok()).collect()
        })
    }
}
