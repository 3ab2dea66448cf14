//! The files of one language, with their names and types resolved on demand.

mod classes;
mod decorators;
mod errors;
mod frontend;
mod function_table;
mod inference;
mod modules;
mod names;
mod prefilter;
mod selection;
mod state;
mod types;
mod variant;

use std::hash::Hash;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::ir::{Class, ClassIndex, Function, FunctionIndex, FunctionKind, Module, VariableId};
use super::{Dialect, ObjectFile};
use crate::engines::{EngineId, Engines};
use crate::source::{FileId, Location, Name, NameHash, SourceFile, Span, Workspace};
use crate::symbols::{FunctionId, TypeId, UnitId};
pub use classes::Member;
pub use names::{ExternalPath, Symbol};

pub struct Program<'w> {
    pub workspace: &'w Workspace,
    /// The models of this language.
    pub engines: &'w Engines,
    pub dialect: &'static Dialect,
    units: Vec<Unit<'w>>,
    units_by_path: FxHashMap<&'w Path, UnitId>,
    /// The units that may define each name: as a module, or as a member of their package.
    units_by_name: FxHashMap<Name, Vec<UnitId>>,
    /// The units whose functions are analyzed. Any other is parsed only if one of these uses it.
    active_units: Vec<UnitId>,
    functions_by_name: FxHashMap<NameHash, Vec<FunctionId>>,
    used_engines: Vec<EngineId>,
    hierarchies: Cache<TypeId, classes::Hierarchy>,
    modules: Cache<(UnitId, super::ir::ImportPath), Option<UnitId>>,
    lineage_holders: Cache<TypeId, bool>,
    type_names: Cache<(UnitId, super::ir::ExprId), Option<Symbol<'w>>>,
    /// What each wildcard import of a unit names, and the members that were looked up in one.
    wildcard_bases: Cache<(UnitId, usize), Option<Symbol<'w>>>,
    wildcard_members: Cache<(TypeId, Name, names::Namespace), Option<Symbol<'w>>>,
    links: Cache<UnitId, std::sync::Arc<[UnitId]>>,
    /// The active units that show each hint of an engine's variant.
    hinted_units: Cache<Name, std::sync::Arc<[UnitId]>>,
    inferred: inference::InferenceCache,
    lineage_writers: Cache<FunctionId, bool>,
    lineage_creators: Cache<FunctionId, bool>,
    engine_callers: Cache<FunctionId, bool>,
    state_users: Cache<FunctionId, bool>,
}

struct Unit<'w> {
    file: FileId,
    source: &'w SourceFile,
    syntax: &'w ObjectFile,
    symbols: names::SymbolCache<'w>,
    path: OnceLock<Vec<Name>>,
}

/// A variable of any unit.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct GlobalId {
    pub unit: UnitId,
    pub variable: VariableId,
}

/// A memo table that is not locked while a value is computed.
struct Cache<K, V>(Mutex<FxHashMap<K, V>>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    fn lock(&self) -> MutexGuard<'_, FxHashMap<K, V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get_or_compute(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let cached = self.lock().get(&key).cloned();
        cached.unwrap_or_else(|| {
            let value = compute();
            self.lock().entry(key).or_insert(value).clone()
        })
    }
}

impl FunctionIndex {
    pub fn in_unit(self, unit: UnitId) -> FunctionId {
        FunctionId { unit, index: self.index() as u32 }
    }
}

impl ClassIndex {
    pub fn in_unit(self, unit: UnitId) -> TypeId {
        TypeId { unit, index: self.index() as u32 }
    }
}

impl<'w> Program<'w> {
    pub fn new(workspace: &'w Workspace, engines: &'w Engines, dialect: &'static Dialect) -> Self {
        let create_unit = |file: FileId| {
            let source = workspace.get_file(file);
            let syntax = ObjectFile::from_source(source)?;
            let unit =
                Unit { file, source, syntax, symbols: Default::default(), path: OnceLock::new() };
            (syntax.dialect.language == dialect.language).then_some(unit)
        };
        let units: Vec<_> =
            workspace.code_files.iter().filter_map(|it| create_unit(it.file)).collect();
        let paths = units.iter().map(|unit| unit.source.path.as_path());
        let mut program = Self {
            workspace,
            engines,
            dialect,
            units_by_path: paths.zip((0..).map(UnitId::new)).collect(),
            units,
            units_by_name: FxHashMap::default(),
            active_units: Vec::new(),
            functions_by_name: FxHashMap::default(),
            used_engines: Vec::new(),
            hierarchies: Cache::default(),
            modules: Cache::default(),
            lineage_holders: Cache::default(),
            type_names: Cache::default(),
            wildcard_bases: Cache::default(),
            wildcard_members: Cache::default(),
            links: Cache::default(),
            hinted_units: Cache::default(),
            inferred: Default::default(),
            lineage_writers: Cache::default(),
            lineage_creators: Cache::default(),
            engine_callers: Cache::default(),
            state_users: Cache::default(),
        };
        program.units_by_name = program.index_units_by_name();
        program.select_active_units();
        program.active_units.par_iter().for_each(|&unit| _ = program.get_module(unit));
        let mut by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for id in program.iter_active_functions() {
            by_name.entry(NameHash::new(program.get_call_name(id))).or_default().push(id);
        }
        Self { functions_by_name: by_name, ..program }
    }

    fn iter_active_functions(&self) -> impl Iterator<Item = FunctionId> {
        self.active_units.iter().flat_map(|&unit| {
            let indices = 0..self.get_module(unit).functions.len();
            indices.map(move |index| FunctionIndex::new(index).in_unit(unit))
        })
    }

    /// The name by which other code calls the function.
    pub fn get_call_name(&self, id: FunctionId) -> &'w Name {
        let function = self.get_function(id);
        let is_named_by_class = function.kind == FunctionKind::Constructor
            || (function.name == self.dialect.call_method && !function.has_receiver());
        if is_named_by_class { &self.get_class(self.get_owner(id)).name } else { &function.name }
    }

    pub fn uses_engine(&self, engine: EngineId) -> bool {
        self.used_engines.contains(&engine)
    }

    pub fn get_module(&self, unit: UnitId) -> &'w Module {
        let Unit { source, syntax, .. } = self.units[unit.index()];
        syntax.get_module(&source.text)
    }

    pub fn get_function(&self, id: FunctionId) -> &'w Function {
        &self.get_module(id.unit).functions[id.index as usize]
    }

    pub fn get_class(&self, id: TypeId) -> &'w Class {
        &self.get_module(id.unit).classes[id.index as usize]
    }

    pub fn get_owner(&self, id: FunctionId) -> TypeId {
        self.get_function(id).owner.in_unit(id.unit)
    }

    pub fn locate(&self, unit: UnitId, span: Span) -> Location {
        Location { file: self.units[unit.index()].file, span }
    }

    pub fn iter_units(&self) -> impl Iterator<Item = UnitId> {
        (0..self.units.len()).map(UnitId::new)
    }

    pub fn get_source(&self, unit: UnitId) -> &'w SourceFile {
        self.units[unit.index()].source
    }
}
