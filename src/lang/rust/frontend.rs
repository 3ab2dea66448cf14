//! Connects a resolved Rust program to the interpreter and the analysis.

use super::cargo::{CrateFile, CrateKind};
use super::prefilter;
use super::resolve::Program;
use super::syntax::blank_comments;
use super::syntax::get_item_tree;
use super::walker::RustWalker;
use crate::analysis::Frontend;
use crate::interpreter::{Context, Conventions, Language, Walker};
use crate::source::{Location, Name};
use crate::symbols::{FieldKey, FunctionId, FunctionTable, UnitId};

static CONVENTIONS: Conventions = Conventions {
    boxing_operation: "Box::new",
    future_interface: "Future",
    reports_untyped_growth: false,
    continue_field: FieldKey {
        variant: Some(Name::new_static("Continue")),
        name: Name::new_static("0"),
    },
};

impl Language for Program<'_> {
    fn create_walker(&self, entry: FunctionId) -> Box<dyn Walker + '_> {
        Box::new(RustWalker::new(self, entry))
    }

    fn get_conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    fn contains_function_definition(&self, location: Location) -> bool {
        let functions = &get_item_tree(self.workspace.get_file(location.file)).functions;
        functions.iter().any(|function| location.span.contains(function.name_span))
    }
}

impl Frontend for Program<'_> {
    fn may_modify_lineage(&self, context: Context, function: FunctionId) -> bool {
        prefilter::may_modify_lineage(self, context, function)
    }

    fn find_executable_functions(&self, names: &[Name]) -> Vec<(UnitId, FunctionId)> {
        let mut found = Vec::new();
        for (unit, _) in self.graph.iter_active_units() {
            let (krate, text) = (self.get_crate(unit), &self.get_source_file(unit).text);
            if krate.kind == CrateKind::Program
                && names.iter().any(|name| text.contains(name.as_str()))
            {
                let functions =
                    self.iter_checked_functions(unit).filter(|&id| self.mentions_any(id, names));
                found.extend(functions.map(|id| (krate.root, id)));
            }
        }
        found
    }

    fn mentions_setting(&self, executable: UnitId, key: &str) -> bool {
        let (workspace, graph) = (self.workspace, self.graph);
        let is_in_code = |(id, unit): (UnitId, &CrateFile)| {
            let text = &workspace.get_file(unit.file).text;
            self.is_visible(executable, id)
                && text.contains(key)
                && blank_comments(text).contains(key)
        };
        let root = &self.get_source_file(executable).path;
        let package = graph.get_package(graph.get_unit(executable).krate);
        let directory = package.map_or(root.parent().unwrap_or(root), |package| &package.directory);
        let crate_roots: Vec<_> =
            graph.crates.iter().map(|krate| &*self.get_source_file(krate.root).path).collect();
        graph.iter_active_units().any(is_in_code)
            || self.configurations.sets_key(workspace, directory, &crate_roots, key)
    }
}
