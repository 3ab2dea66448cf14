//! Compares a program with its previous version, for the incremental cache.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::cargo::CrateFile;
use super::resolve::Program;
use super::syntax::ir::Import;
use super::syntax::{Function, ItemTree, get_item_tree, has_identifier};
use crate::analysis::{Changes, TextEdit};
use crate::source::{Name, NameHash, SourceFile, Span};
use crate::symbols::dependencies::Dependency;
use crate::symbols::{FunctionId, UnitId};

pub struct Snapshot {
    /// A hash of the settings, the models and the packages.
    configuration: u64,
    /// A hash of each unit's path and position in its crate.
    units: Vec<u64>,
    /// Each `mod name;` that has a file: the declaring unit, the name and the declared unit.
    modules: FxHashSet<(UnitId, Name, UnitId)>,
    files: Vec<Arc<SourceFile>>,
}

/// Collects the differences between two snapshots. A method returns `None` for a difference that
/// may affect a type, and so any result.
struct Comparison<'a> {
    program: &'a Program<'a>,
    changes: Changes,
}

impl Snapshot {
    pub fn new(program: &Program) -> Self {
        let (workspace, graph, mut hasher) =
            (program.workspace, program.graph, DefaultHasher::new());
        (workspace.all_targets, format!("{:?}", workspace.settings)).hash(&mut hasher);
        workspace.models.iter().for_each(|model| model.text.hash(&mut hasher));
        for package in &graph.packages {
            format!("{:?}", (&package.name, &package.externs)).hash(&mut hasher);
        }
        let hash_unit = |unit: &CrateFile| {
            let (krate, mut hasher) = (graph.get_crate(unit.krate), DefaultHasher::new());
            (&krate.name, krate.kind as u8, krate.edition, krate.package).hash(&mut hasher);
            workspace.get_file(unit.file).path.as_os_str().hash(&mut hasher);
            (unit.file, unit.krate, unit.parent, unit.is_test, unit.is_skipped).hash(&mut hasher);
            hasher.finish()
        };
        let mut modules = FxHashSet::default();
        for (id, unit) in graph.iter_active_units() {
            let get_name = |index| program.get_item_tree(id).modules[index as usize].name.clone();
            modules.extend(unit.children.iter().map(|&(index, it)| (id, get_name(index), it)));
        }
        let units = graph.units.iter().map(hash_unit).collect();
        Self { configuration: hasher.finish(), units, modules, files: workspace.files.clone() }
    }

    /// Returns `None` if `program`, of which `self` is the snapshot, differs from `previous` in a
    /// way that changes an id or may affect a type.
    pub fn find_changes(&self, previous: &Self, program: &Program) -> Option<Changes> {
        if self.configuration != previous.configuration || !self.units.starts_with(&previous.units)
        {
            return None;
        }
        let mut comparison = Comparison { program, changes: Changes::default() };
        for (id, unit) in program.graph.iter_active_units() {
            if id.index() >= previous.units.len() {
                comparison.add_unit(id)?;
            } else if let old = &previous.files[unit.file.index()]
                && !Arc::ptr_eq(old, &self.files[unit.file.index()])
            {
                comparison.compare_files(id, old)?;
            }
        }
        for (_, name, _) in self.modules.symmetric_difference(&previous.modules) {
            comparison.rebind_name(name, None)?;
        }
        let changes = comparison.changes;
        let mut global_names = program.iter_global_names().flat_map(Dependency::list_mentions);
        (!global_names.any(|name| changes.dependencies.contains(&name))).then_some(changes)
    }
}

impl Comparison<'_> {
    fn add_unit(&mut self, unit: UnitId) -> Option<()> {
        let (items, changed) = (self.program.get_item_tree(unit), &mut self.changes.dependencies);
        changed.extend(Dependency::list_mentions(&self.program.get_source_file(unit).text));
        for function in &items.functions {
            changed.insert(Dependency::Definitions(NameHash::new(&function.name)));
            changed.extend(
                collect_called_names(items, function).into_iter().map(Dependency::Mentions),
            );
        }
        (!items.has_global_items()).then_some(())
    }

    fn compare_files(&mut self, unit: UnitId, old: &SourceFile) -> Option<()> {
        let (new, changed) = (self.program.get_source_file(unit), &mut self.changes.dependencies);
        let (old_items, new_items) = (get_item_tree(old), get_item_tree(new));
        if old_items.hash_declarations(&old.text) != new_items.hash_declarations(&new.text) {
            return None;
        }
        let edit = TextEdit::between(old.text.as_bytes(), new.text.as_bytes());
        self.changes.edits.insert(self.program.get_file_id(unit), edit);
        for (text, span) in [(&old.text, edit.old), (&new.text, edit.new)] {
            changed.extend(Dependency::list_mentions(extend_to_identifiers(text, span)));
        }
        for (index, (before, after)) in
            (0..).zip(old_items.functions.iter().zip(&new_items.functions))
        {
            let (id, old_texts, new_texts) = (
                FunctionId { unit, index },
                before.get_texts(&old.text),
                after.get_texts(&new.text),
            );
            changed.extend((old_texts[0] != new_texts[0]).then_some(Dependency::Signature(id)));
            // A syntax error elsewhere in the file can change how the same text is scanned.
            if (old_texts, before.summary, old_items.get_calls(before))
                != (new_texts, after.summary, new_items.get_calls(after))
            {
                changed.insert(Dependency::Body(id));
                let (before, after) = (
                    collect_called_names(old_items, before),
                    collect_called_names(new_items, after),
                );
                changed
                    .extend(before.symmetric_difference(&after).copied().map(Dependency::Mentions));
            }
        }
        self.compare_imports(unit, old)
    }

    fn compare_imports(&mut self, unit: UnitId, old: &SourceFile) -> Option<()> {
        let new = self.program.get_source_file(unit);
        for (before, after) in get_item_tree(old).scopes.iter().zip(&get_item_tree(new).scopes) {
            let (before, after) = (before.imports(&old.text), after.imports(&new.text));
            if before.globs != after.globs {
                return None;
            }
            for name in FxHashSet::from_iter(before.names.keys().chain(after.names.keys())) {
                let versions = [before.names.get(name), after.names.get(name)];
                if versions[0] != versions[1] {
                    let is_private =
                        versions.into_iter().flatten().flatten().all(|it| !it.is_exported);
                    self.rebind_name(name, is_private.then_some(unit))?;
                }
            }
        }
        Some(())
    }

    /// Invalidates the functions for which `name` may have a new meaning: those in the module tree
    /// of `owner`, or with `None` in any unit.
    fn rebind_name(&mut self, name: &Name, owner: Option<UnitId>) -> Option<()> {
        let (program, graph) = (self.program, self.program.graph);
        // The methods of a trait are called without its name.
        let may_be_trait = name == "_" || program.defines_trait(name);
        let is_affected = |&unit: &UnitId| {
            let mut ancestors =
                std::iter::successors(Some(unit), |&unit| Some(graph.get_unit(unit).parent?.0));
            owner.is_none_or(|owner| ancestors.any(|it| it == owner))
        };
        for unit in graph.iter_active_units().map(|(id, _)| id).filter(is_affected) {
            let (items, text) = (program.get_item_tree(unit), &program.get_source_file(unit).text);
            if items.is_mentioned_in_declarations(text, name) && name != "_"
                || has_dependent_import(items, text, name)
            {
                return None;
            }
            for (index, function) in (0..).zip(&items.functions) {
                let id = FunctionId { unit, index };
                let [in_signature, in_body] =
                    function.get_texts(text).map(|it| has_identifier(it, name, |it| it == name));
                let changed = &mut self.changes.dependencies;
                changed.extend(in_signature.then_some(Dependency::Signature(id)));
                changed.extend(
                    (in_signature || in_body || may_be_trait).then_some(Dependency::Body(id)),
                );
            }
        }
        Some(())
    }
}

/// Whether an import that binds something other than `name` may be resolved through `name`.
fn has_dependent_import(items: &ItemTree, text: &str, name: &Name) -> bool {
    let is_dependent = |import: &Import| {
        import.path.contains(name) && !matches!(import.path[0].as_str(), "std" | "core" | "alloc")
    };
    items.scopes.iter().map(|scope| scope.imports(text)).any(|imports| {
        let others = imports.names.iter().filter(|(bound, _)| *bound != name);
        others.flat_map(|(_, imports)| imports).chain(&imports.globs).any(is_dependent)
    })
}

/// The text at `span`, with the rest of the identifiers at its ends.
fn extend_to_identifiers(text: &str, span: Span) -> &str {
    let is_identifier = |character: char| character.is_alphanumeric() || character == '_';
    let before =
        text[..text.floor_char_boundary(span.start as usize)].trim_end_matches(is_identifier);
    let after =
        text[text.ceil_char_boundary(span.end as usize)..].trim_start_matches(is_identifier);
    &text[before.len()..text.len() - after.len()]
}

fn collect_called_names(item_tree: &ItemTree, function: &Function) -> FxHashSet<NameHash> {
    item_tree.get_calls(function).iter().map(|call| call.name).collect()
}
