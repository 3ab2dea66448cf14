//! Path resolution through modules, imports and globs.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{ConstId, Module, Program};
use crate::lang::rust::cargo::{CrateId, Edition, Extern};
use crate::lang::rust::stdlib;
use crate::lang::rust::syntax::ir::{Import, Path};
use crate::lang::rust::syntax::{Item, ScopeKind};
use crate::source::Name;
use crate::symbols::{FunctionId, TypeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Namespace {
    Type,
    Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PathResolution {
    Module(Module),
    Type(TypeId),
    Function(FunctionId),
    Const(ConstId),
    /// A variant or an associated item.
    Member(TypeId, Name),
    /// An item outside the workspace. The path starts with its crate's name, if that is known.
    External(Arc<[Name]>),
}

/// The result of resolving the first segment of a path.
#[derive(Clone)]
pub(super) enum Lookup {
    Found(PathResolution),
    /// The name may come from one of these glob imports of external modules.
    Unresolved(Arc<[Arc<[Name]>]>),
}

#[derive(Clone, Copy, PartialEq)]
enum Globs {
    Search,
    Skip,
}

/// The state of one query. `visited` ends cycles of imports.
#[derive(Default)]
struct Search {
    visited: FxHashSet<(Module, Name, Namespace)>,
    external_globs: Vec<Arc<[Name]>>,
    depth: usize,
}

impl Search {
    fn finish(self, found: Option<PathResolution>) -> Lookup {
        found.map_or_else(|| Lookup::Unresolved(self.external_globs.into()), Lookup::Found)
    }
}

/// Limits the length of a chain of imports, and so the recursion depth.
const MAX_IMPORT_DEPTH: usize = 1024;

impl Program<'_> {
    pub fn resolve_path(
        &self,
        from: Module,
        path: &[Name],
        namespace: Namespace,
    ) -> PathResolution {
        let Some((first, rest)) = path.split_first() else {
            return PathResolution::External(Arc::new([]));
        };
        let first_namespace = if rest.is_empty() { namespace } else { Namespace::Type };
        let look_up = || {
            let mut search = Search::default();
            let found = self.resolve_first_segment(from, first, first_namespace, &mut search);
            search.finish(found)
        };
        let key = (from.index, first.clone(), first_namespace);
        match self.get_or_compute(from.unit, |it| &mut it.names, key, look_up) {
            Lookup::Found(target) => self.resolve_remaining_segments(target, rest, namespace, None),
            Lookup::Unresolved(globs) => {
                // The IR drops the leading `::` of `::module::Item`.
                let root =
                    self.find_2015_root(from).filter(|&root| root != from && !rest.is_empty());
                match root.map(|root| self.resolve_path(root, path, namespace)) {
                    Some(target) if target != PathResolution::External(path.into()) => target,
                    _ => self.guess_external_path(from, path, &globs),
                }
            }
        }
    }

    /// The workspace-defined type or trait that `path` names in `module`.
    pub(super) fn find_local_type(&self, module: Module, path: &Path) -> Option<TypeId> {
        match self.resolve_path(module, &path.segments, Namespace::Type) {
            PathResolution::Type(id) => Some(id),
            _ => None,
        }
    }

    /// The root of the crate of `module`, if that is in edition 2015.
    fn find_2015_root(&self, module: Module) -> Option<Module> {
        let krate = self.graph.get_unit(module.unit).krate;
        (self.graph.get_crate(krate).edition == Edition::Rust2015)
            .then(|| self.get_crate_root(krate))
    }

    /// Prefixes `path` with the first of `globs` under which a model defines it. A standalone file
    /// with no glob is assumed to import everything from each engine that it mentions.
    fn guess_external_path(
        &self,
        from: Module,
        path: &[Name],
        globs: &[Arc<[Name]>],
    ) -> PathResolution {
        let (engines, krate) = (self.engines, self.graph.get_unit(from.unit).krate);
        let is_standalone = self.graph.get_crate(krate).package.is_none();
        let may_start_with_crate = path.len() > 1
            && path[0].starts_with(char::is_lowercase)
            && (is_standalone || path[0] == "std");
        if may_start_with_crate {
            return PathResolution::External(path.into());
        }
        let implicit_globs = self.used_engines[krate.index()]
            .iter()
            .filter(|_| is_standalone && globs.is_empty())
            .filter_map(|&engine| engines.get_engine(engine).crates().get(..1));
        let is_modelled = |path: &Vec<Name>| {
            let ty = (1..=path.len()).find_map(|end| engines.find_type(&path[..end]));
            let engine = ty.map(|id| engines.get_type(id).engine);
            let engine = engine.or_else(|| engines.find_function(path).map(|call| call.engine));
            engine.is_some_and(|engine| !engines.get_engine(engine).claims_any_crate())
        };
        let prefixes = globs.iter().map(|glob| &glob[..]).chain(implicit_globs);
        let modelled = prefixes.map(|prefix| [prefix, path].concat()).find(is_modelled);
        PathResolution::External(modelled.map_or_else(|| path.into(), Into::into))
    }

    fn resolve_remaining_segments(
        &self,
        mut target: PathResolution,
        path: &[Name],
        namespace: Namespace,
        search: Option<&mut Search>,
    ) -> PathResolution {
        for (index, name) in path.iter().enumerate() {
            target = match target {
                PathResolution::Module(module) if name == "super" => {
                    PathResolution::Module(self.get_parent_module(module))
                }
                PathResolution::Module(module) => {
                    return match search {
                        None => self.resolve_path(module, &path[index..], namespace),
                        Some(search) => {
                            self.resolve_import_path(module, &path[index..], namespace, search)
                        }
                    };
                }
                PathResolution::Type(ty) => PathResolution::Member(ty, name.clone()),
                PathResolution::External(prefix) => {
                    return PathResolution::External(
                        prefix.iter().chain(&path[index..]).cloned().collect(),
                    );
                }
                _ => return PathResolution::External(path[index..].into()),
            };
        }
        target
    }

    fn resolve_import(
        &self,
        module: Module,
        import: &Import,
        namespace: Namespace,
        search: &mut Search,
    ) -> PathResolution {
        // In edition 2015, an import is relative to the crate root by default.
        let base = match import.path.first().map(Name::as_str) {
            Some("self" | "super") => module,
            _ => self.find_2015_root(module).unwrap_or(module),
        };
        self.resolve_import_path(base, &import.path, namespace, search)
    }

    /// Like [`Self::resolve`], as part of `search` and so without the cache.
    fn resolve_import_path(
        &self,
        from: Module,
        path: &[Name],
        namespace: Namespace,
        search: &mut Search,
    ) -> PathResolution {
        let Some((first, rest)) = path.split_first() else {
            return PathResolution::External(Arc::new([]));
        };
        let outer_globs = std::mem::take(&mut search.external_globs);
        let first_namespace = if rest.is_empty() { namespace } else { Namespace::Type };
        let found = self.resolve_first_segment(from, first, first_namespace, search);
        let globs = std::mem::replace(&mut search.external_globs, outer_globs);
        match found {
            Some(target) => self.resolve_remaining_segments(target, rest, namespace, Some(search)),
            None => self.guess_external_path(from, path, &globs),
        }
    }

    fn resolve_first_segment(
        &self,
        from: Module,
        name: &Name,
        namespace: Namespace,
        search: &mut Search,
    ) -> Option<PathResolution> {
        let krate = self.graph.get_unit(from.unit).krate;
        match name.as_str() {
            "crate" => return Some(PathResolution::Module(self.get_crate_root(krate))),
            "self" => return Some(PathResolution::Module(self.get_named_module(from))),
            "super" => return Some(PathResolution::Module(self.get_parent_module(from))),
            _ => {}
        }
        let external = self
            .graph
            .get_package(krate)
            .and_then(|package| package.externs.get(name))
            .filter(|_| namespace == Namespace::Type);
        let dependency = external.map(|external| match external {
            Extern::Local(local) => PathResolution::Module(self.get_crate_root(*local)),
            Extern::External(package) => PathResolution::External(Arc::new([package.clone()])),
        });
        // A glob does not shadow the name of a dependency.
        let globs = if dependency.is_some() { Globs::Skip } else { Globs::Search };
        std::iter::successors(Some(from), |&scope| self.get_scope_around_body(scope))
            .find_map(|scope| self.find_in_module(scope, name, namespace, from, globs, search))
            .or(dependency)
    }

    /// A private import of `module` counts only if `requester` is within `module`.
    fn find_in_module(
        &self,
        module: Module,
        name: &Name,
        namespace: Namespace,
        requester: Module,
        globs: Globs,
        search: &mut Search,
    ) -> Option<PathResolution> {
        if let Some(declared) = self.find_declared_item(module, name, namespace) {
            return Some(declared);
        }
        let key = (module, name.clone(), namespace);
        if search.depth == MAX_IMPORT_DEPTH || !search.visited.insert(key.clone()) {
            return None;
        }
        search.depth += 1;
        let imports = self.get_imports(module);
        let is_visible = |import: &&Import| import.is_exported || self.is_within(requester, module);
        let named = imports.names.get(name).into_iter().flatten().filter(is_visible);
        // A function and a module may be imported under one name, and only one of them resolves.
        let mut found =
            named.map(|import| self.resolve_import(module, import, namespace, search)).min_by_key(
                |target| matches!(target, PathResolution::External(path) if path.len() == 1),
            );
        if found.is_none() && globs == Globs::Search && !stdlib::is_prelude_name(name) {
            found = imports.globs.iter().filter(is_visible).find_map(|glob| {
                match self.resolve_import(module, glob, Namespace::Type, search) {
                    // Many modules import one prelude or parent, which is searched only once.
                    PathResolution::Module(inner) if search.depth == 1 && !glob.is_exported => {
                        match self.look_up_through_glob(inner, name, namespace, module) {
                            Lookup::Found(target) => Some(target),
                            Lookup::Unresolved(globs) => {
                                search.external_globs.extend_from_slice(&globs);
                                None
                            }
                        }
                    }
                    PathResolution::Module(inner) => {
                        self.find_in_module(inner, name, namespace, module, globs, search)
                    }
                    PathResolution::Type(ty) => self
                        .find_variant_index(ty, name)
                        .map(|_| PathResolution::Member(ty, name.clone())),
                    PathResolution::External(path) => {
                        search.external_globs.push(path);
                        None
                    }
                    _ => None,
                }
            });
        }
        search.depth -= 1;
        // A failed lookup stays visited, so that each module is searched at most once.
        if found.is_some() {
            search.visited.remove(&key);
        }
        found
    }

    fn look_up_through_glob(
        &self,
        module: Module,
        name: &Name,
        namespace: Namespace,
        requester: Module,
    ) -> Lookup {
        let look_up = || {
            let mut search = Search { depth: 1, ..Search::default() };
            let found =
                self.find_in_module(module, name, namespace, requester, Globs::Search, &mut search);
            search.finish(found)
        };
        let key = (module.index, name.clone(), namespace, self.is_within(requester, module));
        self.get_or_compute(module.unit, |it| &mut it.glob_names, key, look_up)
    }

    fn find_declared_item(
        &self,
        module: Module,
        name: &str,
        namespace: Namespace,
    ) -> Option<PathResolution> {
        let unit = module.unit;
        let to_target = |item: &Item| match (*item, namespace) {
            (Item::Function(index), Namespace::Value) => {
                Some(PathResolution::Function(FunctionId { unit, index }))
            }
            (Item::Const(index), Namespace::Value) => {
                Some(PathResolution::Const(ConstId { unit, index }))
            }
            (Item::Type(index), _) => Some(PathResolution::Type(TypeId { unit, index })),
            (Item::Module(index), Namespace::Type) => {
                match self.get_item_tree(unit).modules[index as usize].inline_scope {
                    Some(index) => Some(PathResolution::Module(Module { unit, index })),
                    None => {
                        let children = &self.graph.get_unit(unit).children;
                        let start = children.partition_point(|child| child.0 < index);
                        let (_, unit) = children.get(start).filter(|child| child.0 == index)?;
                        Some(PathResolution::Module(Module { unit: *unit, index: 0 }))
                    }
                }
            }
            _ => None,
        };
        self.get_scope(module).items(name).iter().find_map(to_target)
    }

    fn get_crate_root(&self, krate: CrateId) -> Module {
        Module { unit: self.graph.get_crate(krate).root, index: 0 }
    }

    fn get_scope_around_body(&self, module: Module) -> Option<Module> {
        self.get_parent_scope(module).filter(|_| self.get_scope(module).kind == ScopeKind::Body)
    }

    fn get_parent_scope(&self, module: Module) -> Option<Module> {
        let inline = self.get_scope(module).parent.map(|index| (module.unit, index));
        inline
            .or(self.graph.get_unit(module.unit).parent)
            .map(|(unit, index)| Module { unit, index })
    }

    fn get_named_module(&self, scope: Module) -> Module {
        std::iter::successors(Some(scope), |&scope| self.get_scope_around_body(scope))
            .last()
            .unwrap_or(scope)
    }

    fn get_parent_module(&self, scope: Module) -> Module {
        let module = self.get_named_module(scope);
        self.get_parent_scope(module).map_or(module, |parent| self.get_named_module(parent))
    }

    fn is_within(&self, inner: Module, outer: Module) -> bool {
        std::iter::successors(Some(inner), |&module| self.get_parent_scope(module))
            .any(|module| module == outer)
    }
}
