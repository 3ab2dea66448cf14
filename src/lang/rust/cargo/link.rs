//! Supplies each file with the macros and constants of other files that it names. They are found by
//! name, in its crate and then in the workspace's libraries that the crate depends on.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{CrateFile, CrateGraph, CrateId, Extern};
use crate::lang::rust::syntax::{ItemTree, Linkage, MacroDefinition, get_item_tree};
use crate::source::{FileId, Name, SourceFile, Sources, Workspace};

/// Limits the macros that one file imports, and so the recursion depth.
const MAX_IMPORTED_MACROS: usize = 1024;

/// Scans a file again if its linkage affects the scan, or differs from that of an earlier run.
pub fn link_files(workspace: &mut Workspace, graph: &mut CrateGraph, sources: &mut Sources) {
    let linker = Linker::new(workspace, graph);
    let mut seen = FxHashSet::default();
    let units = graph.iter_active_units().map(|(_, unit)| unit);
    let units = Vec::from_iter(units.filter(|unit| seen.insert(unit.file)));
    let relinked: Vec<_> =
        units.into_par_iter().filter_map(|unit| linker.link_file(unit)).collect();
    let mut previous_files = FxHashMap::default();
    for (id, file) in relinked {
        sources.replace(file.clone());
        previous_files.insert(id, std::mem::replace(&mut workspace.files[id.index()], file));
    }
    for index in 0..graph.units.len() {
        let file = graph.units[index].file;
        if let Some(previous) = previous_files.get(&file) {
            renumber_modules(
                graph,
                index,
                get_item_tree(previous),
                get_item_tree(workspace.get_file(file)),
            );
        }
    }
}

/// An expansion can declare modules and scopes, which moves the indices of the later ones.
fn renumber_modules(graph: &mut CrateGraph, unit: usize, old: &ItemTree, new: &ItemTree) {
    for (index, child) in std::mem::take(&mut graph.units[unit].children) {
        let old = &old.modules[index as usize];
        let mut declarations = (0..).zip(&new.modules);
        if let Some((index, new)) =
            declarations.find(|(_, it)| (it.span, &it.name) == (old.span, &old.name))
        {
            graph.units[unit].children.push((index, child));
            if let Some((parent, scope)) = &mut graph.units[child.index()].parent
                && parent.index() == unit
            {
                *scope = new.parent;
            }
        }
    }
}

struct Linker<'a> {
    workspace: &'a Workspace,
    graph: &'a CrateGraph,
    /// `None` if several files of the crate define the name.
    macros: FxHashMap<(CrateId, &'a str), Option<&'a MacroDefinition>>,
}

impl<'a> Linker<'a> {
    fn new(workspace: &'a Workspace, graph: &'a CrateGraph) -> Self {
        let mut macros = FxHashMap::default();
        for (_, unit) in graph.iter_active_units() {
            for (name, definition) in
                get_item_tree(workspace.get_file(unit.file)).iter_shared_macros()
            {
                let entry = macros.entry((unit.krate, name.as_str()));
                entry.and_modify(|it| *it = None).or_insert(Some(definition));
            }
        }
        Self { workspace, graph, macros }
    }

    /// Returns the file that replaces that of `unit`, if it had to be scanned again.
    fn link_file(&self, unit: &CrateFile) -> Option<(FileId, Arc<SourceFile>)> {
        let file = self.workspace.get_file(unit.file);
        let item_tree = file.syntax.is_some().then(|| get_item_tree(file))?;
        let names = &item_tree.free_names;
        let mut linkage = Linkage { is_included: self.is_included(unit), ..Linkage::default() };
        let mut visited = FxHashSet::default();
        for name in &names.macros {
            self.import_macro(unit.krate, unit.krate, name, &mut visited, &mut linkage);
        }
        let find_constant =
            |name: &Name| Some((name.clone(), self.find_constant(unit.krate, name)?));
        linkage.constants.extend(names.constants.iter().filter_map(find_constant));
        match item_tree.linkage.get() {
            Some(previous) if *previous == linkage => None,
            None if !linkage.affects_scan(names) => item_tree.linkage.set(linkage).ok().and(None),
            _ => {
                let syntax = Box::new(ItemTree::scan_linked(&file.text, linkage));
                Some((
                    unit.file,
                    SourceFile::with_syntax(file.path.clone(), file.text.clone(), syntax).into(),
                ))
            }
        }
    }

    fn is_included(&self, unit: &CrateFile) -> bool {
        let Some(parent) = unit.parent.map(|(parent, _)| self.graph.get_unit(parent)) else {
            return false;
        };
        let modules = &get_item_tree(self.workspace.get_file(parent.file)).modules;
        parent.children.iter().any(|&(index, child)| {
            modules[index as usize].is_included && self.graph.get_unit(child).file == unit.file
        })
    }

    /// `krate`, and then the libraries that it depends on, each with the name that it uses for them.
    fn iter_visible_crates(
        &self,
        krate: CrateId,
    ) -> impl Iterator<Item = (&'a str, CrateId)> + use<'a> {
        let externs = self.graph.get_package(krate).into_iter().flat_map(|it| &it.externs);
        std::iter::once(("crate", krate)).chain(externs.filter_map(|(name, target)| match target {
            Extern::Local(library) => Some((name.as_str(), *library)),
            Extern::External(_) => None,
        }))
    }

    /// Adds to `linkage`, of a file in `importer`, the macro that `name` means in `scope`.
    fn import_macro(
        &self,
        importer: CrateId,
        scope: CrateId,
        name: &Name,
        visited: &mut FxHashSet<Name>,
        linkage: &mut Linkage,
    ) {
        let find = |(_, owner)| Some((owner, *self.macros.get(&(owner, name.as_str()))?));
        let Some((owner, Some(definition))) = self.iter_visible_crates(scope).find_map(find) else {
            return;
        };
        if visited.len() == MAX_IMPORTED_MACROS || !visited.insert(name.clone()) {
            return;
        }
        for callee in &definition.callees {
            self.import_macro(importer, owner, callee, visited, linkage);
        }
        let mut definition = definition.clone();
        if owner != importer {
            let visible = self.iter_visible_crates(importer).find(|&(_, id)| id == owner);
            let path = visible.map_or(self.graph.get_crate(owner).name.as_str(), |(name, _)| name);
            definition.rules = definition.rules.replace("$crate", path).into();
        }
        linkage.macros.push((name.clone(), definition));
    }

    /// The greatest value, which is a safe bound whichever of the constants is meant.
    fn find_constant(&self, krate: CrateId, name: &str) -> Option<u64> {
        let crates = Vec::from_iter(self.iter_visible_crates(krate).map(|(_, id)| id));
        let units = self.graph.iter_active_units().filter(|(_, unit)| crates.contains(&unit.krate));
        let files = units.map(|(_, unit)| self.workspace.get_file(unit.file));
        files.filter_map(|file| get_item_tree(file).evaluate_constant(name, &file.text)).max()
    }
}
