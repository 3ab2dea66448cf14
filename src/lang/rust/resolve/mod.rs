//! Resolves paths, types and methods without rustc. Each query is computed on demand and cached.

mod cache;
mod destructor;
mod function_table;
mod handler;
mod items;
mod members;
mod methods;
mod paths;
mod type_graph;
mod type_table;
mod types;

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::cargo::{CrateGraph, CrateId, Extern};
use super::stdlib::{self, Role};
use super::syntax::{ItemTree, get_item_tree};
use crate::engines::{Effect, EngineId, Engines, ModelTypeId};
use crate::jobs::configuration::Configurations;
use crate::lang::rust::syntax::has_identifier;
use crate::source::{NameHash, Workspace};
use crate::symbols::{FunctionId, UnitId};
pub use handler::is_state_extractor;
pub use items::{ConstId, ImplId, Module};
pub use paths::{Namespace, PathResolution};
pub use types::{TypeScope, find_standard_pointer, is_shared_cell};

/// The parser combinators of pest, chumsky and nom whose last argument combines the result so far,
/// its first parameter, with each further operand.
pub const PARSER_FOLDS: [&str; 6] =
    ["map_infix", "climb", "foldl", "foldl_with", "fold_many0", "fold_many1"];

/// The Rust code of a workspace, indexed for name resolution.
pub struct Program<'w> {
    pub workspace: &'w Workspace,
    pub graph: &'w CrateGraph,
    pub configurations: &'w Configurations,
    pub engines: &'w Engines,
    /// A value of unknown type is inferred to be a DSL only if one of these methods is called.
    pub dsl_method_names: Vec<NameHash>,
    fold_names: FxHashSet<NameHash>,
    /// Indexed by [`UnitId`].
    item_trees: Vec<&'w ItemTree>,
    /// `impl` and trait blocks, by the last path segment of their type and of their trait.
    impls: FxHashMap<&'w str, Vec<ImplId>>,
    /// The traits that the workspace defines.
    trait_names: FxHashSet<&'w str>,
    /// The blocks that may implement a trait for each modelled type.
    extension_impls: OnceLock<FxHashMap<ModelTypeId, Vec<ImplId>>>,
    /// Each list is sorted.
    functions: FxHashMap<NameHash, Vec<FunctionId>>,
    /// Indexed by [`CrateId`].
    used_engines: Vec<Vec<EngineId>>,
    /// The workspace's libraries that each crate depends on, indexed by [`CrateId`].
    local_dependencies: Vec<Vec<CrateId>>,
    /// Indexed by [`UnitId`].
    caches: Vec<OnceLock<Box<cache::UnitCache>>>,
}

impl<'w> Program<'w> {
    pub fn new(
        workspace: &'w Workspace,
        graph: &'w CrateGraph,
        configurations: &'w Configurations,
        engines: &'w Engines,
    ) -> Self {
        let crates = (0..graph.crates.len()).map(CrateId::new);
        let find_engines = |krate| find_used_engines(workspace, graph, engines, krate);
        let files = graph.units.iter().map(|unit| workspace.get_file(unit.file));
        let standard_folds = stdlib::list_names_with_role(Role::Fold).map(NameHash::new);
        let modelled_folds = engines.list_names_with_effects(&[Effect::Fold]);
        let parser_folds = PARSER_FOLDS.map(NameHash::new);
        let dsl_effects = [Effect::Mark, Effect::LocalMark, Effect::Persist];
        let mut program = Self {
            workspace,
            graph,
            configurations,
            engines,
            dsl_method_names: engines.list_names_with_effects(&dsl_effects),
            fold_names: standard_folds.chain(modelled_folds).chain(parser_folds).collect(),
            item_trees: files.map(get_item_tree).collect(),
            impls: FxHashMap::default(),
            trait_names: FxHashSet::default(),
            extension_impls: OnceLock::new(),
            functions: FxHashMap::default(),
            used_engines: crates.clone().map(find_engines).collect(),
            local_dependencies: crates.map(|krate| list_local_dependencies(graph, krate)).collect(),
            caches: graph.units.iter().map(|_| OnceLock::new()).collect(),
        };
        graph.iter_active_units().for_each(|(unit, _)| program.index_unit(unit));
        program
    }

    fn index_unit(&mut self, unit: UnitId) {
        let (items, checks_tests) = (self.get_item_tree(unit), self.graph.includes_tests(unit));
        for (index, block) in (0..).zip(&items.impls).filter(|(_, it)| !it.is_test || checks_tests)
        {
            self.trait_names.extend(block.declared_trait.map(|_| block.type_name.as_str()));
            for name in [&block.type_name].into_iter().chain(&block.trait_name) {
                self.impls.entry(name.as_str()).or_default().push(ImplId { unit, index });
            }
        }
        for id in self.iter_checked_functions(unit) {
            self.functions.entry(NameHash::new(&self.get_function(id).name)).or_default().push(id);
        }
    }

    /// The functions of `unit`, without the tests that are skipped.
    pub fn iter_checked_functions(
        &self,
        unit: UnitId,
    ) -> impl Iterator<Item = FunctionId> + use<'w> {
        let checks_tests = self.graph.includes_tests(unit);
        let functions = (0..).zip(&self.get_item_tree(unit).functions);
        let checked = functions.filter(move |(_, function)| !function.is_test || checks_tests);
        checked.map(move |(index, _)| FunctionId { unit, index })
    }

    pub fn defines_trait(&self, name: &str) -> bool {
        self.trait_names.contains(name)
    }

    /// Whether the crate of `unit` depends on `engine` or, for a standalone file, mentions it.
    pub fn uses_engine(&self, unit: UnitId, engine: EngineId) -> bool {
        self.engines.get_engine(engine).claims_any_crate()
            || self.used_engines[self.graph.get_unit(unit).krate.index()].contains(&engine)
    }

    /// Whether `unit` is a standalone file, or has a dependency whose name contains `substring`.
    pub fn may_depend_on(&self, unit: UnitId, substring: &str) -> bool {
        let package = self.graph.get_package(self.graph.get_unit(unit).krate);
        package.is_none_or(|package| package.externs.keys().any(|name| name.contains(substring)))
    }

    /// The names whose occurrence anywhere in a file can change the result of [`Self::uses`] or of
    /// `may_record_lineage`.
    pub fn iter_global_names(&self) -> impl Iterator<Item = &'w str> {
        let engines = self.engines;
        let tracked = engines.iter_types().filter(|(_, ty)| ty.is_tracked);
        let has_standalone_file = self.graph.crates.iter().any(|krate| krate.package.is_none());
        let hints = engines
            .iter_engine_ids()
            .filter(move |_| has_standalone_file)
            .map(|id| engines.get_engine(id))
            .flat_map(|engine| engine.hints.iter().chain(engine.crates()));
        tracked.flat_map(|(_, ty)| &ty.names).chain(hints).map(|name| name.as_str())
    }
}

fn list_local_dependencies(graph: &CrateGraph, krate: CrateId) -> Vec<CrateId> {
    let externs = graph.get_package(krate).into_iter().flat_map(|it| it.externs.values());
    let as_local = |dependency: &Extern| match dependency {
        Extern::Local(local) => Some(*local),
        Extern::External(_) => None,
    };
    externs.filter_map(as_local).collect()
}

fn find_used_engines(
    workspace: &Workspace,
    graph: &CrateGraph,
    engines: &Engines,
    krate: CrateId,
) -> Vec<EngineId> {
    let root_text = &workspace.get_file(graph.get_unit(graph.get_crate(krate).root).file).text;
    let is_used = |&id: &EngineId| {
        let engine = engines.get_engine(id);
        let mut hints = engine.hints.iter().chain(engine.crates());
        match graph.get_package(krate) {
            Some(package) => package.externs.values().any(|dependency| match dependency {
                Extern::Local(local) => engine.has_crate(&graph.get_crate(*local).name),
                Extern::External(name) => engine.has_crate(name),
            }),
            None => hints.any(|hint| has_identifier(root_text, hint, |it| it == hint)),
        }
    };
    engines.iter_engine_ids().filter(is_used).collect()
}
