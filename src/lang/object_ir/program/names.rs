//! Resolves a name, or a chain of attributes on one, to what it means without running any code.

use std::sync::{Arc, OnceLock};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{GlobalId, Member, Program};
use crate::engines::ModelCall;
use crate::lang::object_ir::ir::{
    ClassIndex, ClassKind, Definition, ExprId, ExprKind, FunctionIndex, ImportPath, TypeExpr,
    VariableId,
};
use crate::lang::object_ir::{Intrinsic, NameLookup};
use crate::source::Name;
use crate::symbols::{FunctionId, TypeId, UnitId};

/// A longer chain of attributes is not the path of a library item, so it selects from a value.
const MAX_PATH_LENGTH: usize = 32;

#[derive(Clone)]
pub enum Symbol<'w> {
    Function(FunctionId),
    /// A class, a singleton object or a module.
    Class(TypeId),
    Variable(GlobalId),
    /// A member of the instance of this enclosing class.
    Member(TypeId, Name),
    TypeAlias(UnitId, &'w TypeExpr),
    /// Something outside the workspace, or a package, or something that a model describes.
    External(ExternalPath),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ExternalPath {
    pub segments: Arc<[Name]>,
    /// If not, its first segment is predefined or is declared in code that is not available.
    pub is_imported: bool,
}

/// A class and its companion object have one name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Namespace {
    Values,
    Types,
}

/// The result of [`Program::resolve`] for each expression of a unit.
pub(super) type SymbolCache<'w> = OnceLock<Box<[OnceLock<Option<Box<Symbol<'w>>>>]>>;

/// One resolution, with the imports that it has followed, because they may form a cycle.
struct Resolver<'p, 'w> {
    program: &'p Program<'w>,
    namespace: Namespace,
    visited: IndexSet<(UnitId, Name), FxBuildHasher>,
}

impl Symbol<'_> {
    pub(super) fn get_unit(&self) -> Option<UnitId> {
        match self {
            Self::Function(id) => Some(id.unit),
            Self::Class(id) | Self::Member(id, _) => Some(id.unit),
            Self::Variable(id) => Some(id.unit),
            Self::TypeAlias(..) | Self::External(_) => None,
        }
    }
}

impl ExternalPath {
    fn imported(prefix: &[Name], last: &Name) -> Self {
        Self { segments: prefix.iter().chain([last]).cloned().collect(), is_imported: true }
    }

    pub fn get_name(&self) -> &Name {
        &self.segments[self.segments.len() - 1]
    }
}

impl<'w> Program<'w> {
    /// Returns `None` if the meaning of `expr` depends on a value.
    pub fn resolve(&self, unit: UnitId, expr: ExprId) -> Option<&Symbol<'w>> {
        let module = self.get_module(unit);
        let create_cache = || module.exprs.iter().map(|_| OnceLock::new()).collect();
        let entry = &self.units[unit.index()].symbols.get_or_init(create_cache)[expr.index()];
        if entry.get().is_none() {
            _ = entry.set(self.resolve_in(Namespace::Values, unit, expr).map(Box::new));
        }
        entry.get()?.as_deref()
    }

    pub(super) fn resolve_in(
        &self,
        namespace: Namespace,
        unit: UnitId,
        expr: ExprId,
    ) -> Option<Symbol<'w>> {
        Resolver { program: self, namespace, visited: Default::default() }.resolve_expr(unit, expr)
    }

    /// What a variable means where it has no value.
    pub fn find_definition(&self, id: GlobalId) -> Option<Symbol<'w>> {
        let (namespace, visited) = (Namespace::Values, Default::default());
        Resolver { program: self, namespace, visited }.resolve_definition(id)
    }

    pub fn find_intrinsic(&self, path: &[Name], argument_count: usize) -> Option<Intrinsic> {
        let segments: Vec<_> = path.iter().map(Name::as_str).collect();
        (self.dialect.get_function)(
            segments.strip_prefix(&["scala"]).unwrap_or(&segments),
            argument_count,
        )
    }

    /// The model of a function, or of a method that is named through its type.
    pub fn find_external_model(&self, path: &[Name]) -> Option<&'w ModelCall> {
        let (name, owner) = path.split_last()?;
        let find_method = || self.engines.find_method(self.engines.find_type(owner)?, name);
        find_method().or_else(|| self.engines.find_function(path))
    }

    /// The dotted path of a class or of a namespace.
    pub fn get_class_path(&self, id: TypeId) -> Vec<Name> {
        let module = self.get_module(id.unit);
        let classes =
            std::iter::successors(Some(self.get_class(id)), |it| Some(&module[it.parent?]));
        let mut names: Vec<_> = classes.map(|class| class.name.clone()).collect();
        names.pop();
        self.get_unit_path(id.unit).iter().cloned().chain(names.into_iter().rev()).collect()
    }
}

impl<'w> Resolver<'_, 'w> {
    fn resolve_expr(&mut self, unit: UnitId, expr: ExprId) -> Option<Symbol<'w>> {
        let module = self.program.get_module(unit);
        match &module[expr].kind {
            &ExprKind::Variable(variable) => {
                Some(self.resolve_variable(GlobalId { unit, variable }))
            }
            ExprKind::Name(name) => Some(self.resolve_name(unit, module[expr].function, name)),
            ExprKind::Attribute { base, name, .. } => {
                let base = match self.namespace {
                    Namespace::Values => self.program.resolve(unit, *base)?.clone(),
                    Namespace::Types => self
                        .program
                        .resolve_in(Namespace::Values, unit, *base)
                        .or_else(|| self.resolve_expr(unit, *base))?,
                };
                self.find_in_symbol(unit, &base, name)
            }
            _ => None,
        }
    }

    fn resolve_variable(&mut self, id: GlobalId) -> Symbol<'w> {
        let module = self.program.get_module(id.unit);
        // A failed optional import is often replaced by `None`.
        let is_placeholder = |assignment: &crate::lang::object_ir::ir::Assignment| {
            assignment.source.as_value().is_some_and(|it| matches!(module[it].kind, ExprKind::Null))
        };
        let is_static = self.namespace == Namespace::Types
            || module[id.variable].assignments.iter().all(is_placeholder);
        is_static.then(|| self.resolve_definition(id)).flatten().unwrap_or(Symbol::Variable(id))
    }

    fn resolve_definition(&mut self, id: GlobalId) -> Option<Symbol<'w>> {
        let module = self.program.get_module(id.unit);
        let local = &module[id.variable];
        let is_preferred = |definition: &&Definition| match definition {
            Definition::Class(class) => {
                (module[*class].kind == ClassKind::Namespace)
                    == (self.namespace == Namespace::Values)
            }
            Definition::TypeAlias(_) => self.namespace == Namespace::Types,
            Definition::Function(_) | Definition::Import(_) => false,
        };
        // Of alternative imports the first is the preferred one, and a later `def` replaces one.
        let is_import = |definition: &&Definition| matches!(definition, Definition::Import(_));
        let definitions = || local.definitions.iter();
        let preferred = definitions().rfind(is_preferred).or_else(|| definitions().find(is_import));
        Some(match preferred.or(local.definitions.last())? {
            Definition::Function(function) => Symbol::Function(function.in_unit(id.unit)),
            Definition::Class(class) => Symbol::Class(class.in_unit(id.unit)),
            Definition::TypeAlias(ty) => Symbol::TypeAlias(id.unit, ty),
            Definition::Import(_) if !self.visited.insert((id.unit, local.name.clone())) => {
                return None;
            }
            Definition::Import(path) => {
                stacker::maybe_grow(1 << 20, 16 << 20, || self.resolve_import(id.unit, path))?
            }
        })
    }

    fn resolve_import(&mut self, unit: UnitId, path: &ImportPath) -> Option<Symbol<'w>> {
        let program = self.program;
        let (root, rest) = match program.dialect.name_lookup {
            NameLookup::Packages(_) => {
                let (first, rest) = path.segments.split_first()?;
                let root =
                    self.find_in_file(unit, first).filter(|it| !matches!(it, Symbol::Variable(_)));
                let external = || Symbol::External(ExternalPath::imported(&[], first));
                (root.or_else(|| self.find_in_packages(unit, first)).unwrap_or_else(external), rest)
            }
            NameLookup::Modules => {
                let find_prefix = |length| {
                    let (segments, rest) = path.segments.split_at(length);
                    let prefix = ImportPath { level: path.level, segments: segments.to_vec() };
                    let module = program.find_module(unit, prefix)?;
                    Some((Symbol::Class(ClassIndex::FILE.in_unit(module)), rest))
                };
                let (last, prefix) = path.segments.split_last().unzip();
                let shorter_first = prefix.map(<[_]>::len).into_iter().chain([path.segments.len()]);
                match shorter_first.filter_map(find_prefix).next() {
                    Some(found) => found,
                    None => return Some(Symbol::External(ExternalPath::imported(prefix?, last?))),
                }
            }
        };
        let namespace = std::mem::replace(&mut self.namespace, Namespace::Values);
        let symbol = rest.iter().enumerate().try_fold(root, |symbol, (index, name)| {
            self.namespace = if index + 1 == rest.len() { namespace } else { Namespace::Values };
            self.find_in_symbol(unit, &symbol, name)
        });
        self.namespace = namespace;
        symbol
    }

    /// The member `name` of a namespace, a package or a class, as `from` sees it.
    fn find_in_symbol(
        &mut self,
        from: UnitId,
        base: &Symbol<'w>,
        name: &Name,
    ) -> Option<Symbol<'w>> {
        let program = self.program;
        match base {
            &Symbol::Class(class) => {
                let found = self.find_in_class(class, name);
                if found.is_none() && program.get_class(class).parent.is_some() {
                    return None;
                }
                // A model replaces the source of the engine that it describes.
                let path = ExternalPath::imported(&program.get_class_path(class), name);
                let is_modelled = program.find_external_model(&path.segments).is_some();
                found.filter(|_| !is_modelled).or(Some(Symbol::External(path)))
            }
            Symbol::External(path) if path.segments.len() < MAX_PATH_LENGTH => {
                let segments = ExternalPath::imported(&path.segments, name).segments;
                let found = match program.dialect.name_lookup {
                    NameLookup::Packages(_) => self.find_in_package(from, &path.segments, name),
                    NameLookup::Modules => {
                        let path = ImportPath { level: 0, segments: segments.to_vec() };
                        let module = program.find_module(from, path);
                        module.map(|unit| Symbol::Class(ClassIndex::FILE.in_unit(unit)))
                    }
                };
                found.or(Some(Symbol::External(ExternalPath { segments, ..*path })))
            }
            _ => None,
        }
    }

    fn find_in_class(&mut self, class: TypeId, name: &Name) -> Option<Symbol<'w>> {
        let program = self.program;
        if program.get_class(class).parent.is_none() {
            let submodule = || program.find_submodule(class.unit, name);
            let as_namespace = |unit| Symbol::Class(ClassIndex::FILE.in_unit(unit));
            let own = self.find_in_file(class.unit, name).or_else(|| submodule().map(as_namespace));
            return own.or_else(|| self.find_in_wildcards(class.unit, name));
        } else if self.namespace == Namespace::Types {
            // Resolving a base must not need the bases.
            return self.find_own_member(class, name);
        }
        let is_namespace = program.get_class(class).kind == ClassKind::Namespace;
        self.find_own_member(class, name).filter(|_| is_namespace).or_else(|| {
            Some(match program.find_member(class, name)? {
                Member::Variable(id) => self.resolve_variable(id),
                Member::Function(id) if !is_namespace => Symbol::Function(id),
                Member::Function(_) | Member::Field => Symbol::Member(class, name.clone()),
            })
        })
    }

    fn find_own_member(&mut self, class: TypeId, name: &Name) -> Option<Symbol<'w>> {
        let definition = self.program.get_class(class);
        let variable =
            VariableId { function: definition.body, slot: *definition.members.get(name)? };
        Some(self.resolve_variable(GlobalId { unit: class.unit, variable }))
    }

    fn find_in_file(&mut self, unit: UnitId, name: &Name) -> Option<Symbol<'w>> {
        let is_cyclic = self.visited.contains(&(unit, name.clone()));
        (!is_cyclic).then(|| self.find_own_member(ClassIndex::FILE.in_unit(unit), name))?
    }

    fn find_in_package(
        &mut self,
        from: UnitId,
        package: &[Name],
        name: &Name,
    ) -> Option<Symbol<'w>> {
        let program = self.program;
        let defines_name = |&unit: &UnitId| {
            let module = program.get_module(unit);
            let local = module[ClassIndex::FILE]
                .members
                .get(name)
                .map(|&slot| &module[VariableId { function: FunctionIndex::TOP_LEVEL, slot }]);
            module.packages.last().map_or(&[][..], Vec::as_slice) == package
                && local.is_some_and(|it| match it.definitions.first() {
                    Some(definition) => !matches!(definition, Definition::Import(_)),
                    None => !module.is_script,
                })
        };
        // Separate projects in one repository may use one package name.
        let importer = &program.get_source(from).path;
        let measure_proximity = |&unit: &UnitId| {
            let pairs = program.get_source(unit).path.components().zip(importer.components());
            pairs.take_while(|(left, right)| left == right).count()
        };
        let units = program.list_units_named(name).iter().copied();
        self.find_in_file(units.filter(defines_name).max_by_key(measure_proximity)?, name)
    }

    fn find_in_packages(&mut self, unit: UnitId, name: &Name) -> Option<Symbol<'w>> {
        let packages = self.program.get_module(unit).packages.iter().rev().map(Vec::as_slice);
        packages.chain([&[][..]]).find_map(|package| self.find_in_package(unit, package, name))
    }

    fn find_in_wildcards(&mut self, unit: UnitId, name: &Name) -> Option<Symbol<'w>> {
        let program = self.program;
        if !self.visited.insert((unit, smol_str::format_smolstr!("*{name}"))) {
            return None;
        }
        let is_predefined = program.find_intrinsic(std::slice::from_ref(name), 1).is_some();
        let is_known = |symbol: &Symbol| match symbol {
            Symbol::External(ExternalPath { segments, .. }) => {
                !is_predefined
                    && (program.engines.iter_listed_functions(segments).next().is_some()
                        || program.engines.find_type(segments).is_some()
                        || program.find_intrinsic(segments, 1).is_some())
            }
            _ => true,
        };
        let is_outermost = self.visited.len() == 1;
        program.get_module(unit).wildcard_imports.iter().enumerate().rev().find_map(
            |(index, path)| {
                // The imports that lead to the namespace may be followed again for another one.
                let mut resolve_base = || {
                    let (count, namespace) = (
                        self.visited.len(),
                        std::mem::replace(&mut self.namespace, Namespace::Values),
                    );
                    let base = self.resolve_import(unit, path);
                    self.visited.truncate(count);
                    self.namespace = namespace;
                    base
                };
                let base = if is_outermost {
                    program.wildcard_bases.get_or_compute((unit, index), resolve_base)
                } else {
                    resolve_base()
                }?;
                match base {
                    // All files that import one package repeat the search of its own wildcard imports.
                    Symbol::Class(class)
                        if is_outermost && program.get_class(class).parent.is_none() =>
                    {
                        let key = (class, name.clone(), self.namespace);
                        let visited = [(class.unit, Name::default())].into_iter().collect();
                        let search =
                            || Resolver { visited, ..*self }.find_in_symbol(unit, &base, name);
                        program.wildcard_members.get_or_compute(key, search)
                    }
                    _ => self.find_in_symbol(unit, &base, name),
                }
                .filter(is_known)
            },
        )
    }

    fn resolve_name(&mut self, unit: UnitId, function: FunctionIndex, name: &Name) -> Symbol<'w> {
        let mut found = None;
        if let NameLookup::Packages(_) = self.program.dialect.name_lookup {
            let module = self.program.get_module(unit);
            let mut classes =
                std::iter::successors(Some(module[function].owner), |&it| module[it].parent);
            found = classes.find_map(|class| self.find_in_scope(class.in_unit(unit), name));
            found = found.or_else(|| self.find_in_packages(unit, name));
        }
        found.or_else(|| self.find_in_wildcards(unit, name)).unwrap_or_else(|| {
            Symbol::External(ExternalPath { segments: [name.clone()].into(), is_imported: false })
        })
    }

    /// As `find_in_class`, for a name without a qualifier inside `class`.
    fn find_in_scope(&mut self, class: TypeId, name: &Name) -> Option<Symbol<'w>> {
        let (program, definition) = (self.program, self.program.get_class(class));
        if definition.parent.is_none() {
            return self.find_in_file(class.unit, name);
        }
        let is_modelled = || {
            self.namespace == Namespace::Values
                && definition.kind != ClassKind::Namespace
                && program.find_inherited_model(class, name).is_some()
        };
        let modelled = is_modelled().then(|| Symbol::Member(class, name.clone()));
        modelled.or_else(|| match self.find_in_class(class, name)? {
            Symbol::Function(id) if program.get_function(id).has_receiver() => {
                Some(Symbol::Member(class, name.clone()))
            }
            symbol => Some(symbol),
        })
    }
}
