//! The ownership graph of user-defined types. Its cycles are the recursive types.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::types::{find_mutable_referent, find_standard_pointer};
use super::{Namespace, PathResolution, Program};
use crate::lang::rust::stdlib::Container;
use crate::lang::rust::syntax::ir::{self, Path, TypeDefKind};
use crate::symbols::{FunctionId, LineageClass, Type, TypeId, TypeTable};
use crate::trace::visit_reachable;

/// Type arguments are substituted through at most this many nested generic types and aliases.
const MAX_WRAPPER_DEPTH: u32 = 4;

/// The strongly connected component of a type.
#[derive(Clone, Copy, Default)]
pub(super) struct Component {
    /// The smallest member, if the component is a cycle.
    pub cycle: Option<TypeId>,
    /// Whether a value of the type is, or transitively owns, a value with lineage.
    pub contains_lineage: bool,
}

/// The types that the fields of one type own.
#[derive(Default)]
pub(super) struct OwnedTypes {
    pub user_defined: Vec<TypeId>,
    /// The subset of `user_defined` that is behind a shared pointer.
    pub shared: Vec<TypeId>,
    /// Indices into the owner's type parameters.
    parameters: Vec<usize>,
    has_modelled_lineage: bool,
    has_cell: bool,
}

#[derive(Clone, Copy)]
struct TypeNode {
    id: TypeId,
    /// Whether the type owns lineage that no edge of the graph leads to.
    has_lineage: bool,
}

impl Program<'_> {
    /// Whether the method takes `self` by value, and `Self` has no `&mut` to lineage.
    pub(super) fn consumes_receiver(&self, id: FunctionId) -> bool {
        let Some((receiver, ty)) = self.iter_parameter_types(id).next() else { return false };
        let Some(block) = self.get_parent_impl(id) else { return false };
        matches!(&receiver.ty, ir::Type::Path(path) if path.last() == "Self")
            && self.get_impl_header(block).is_some_and(|it| matches!(it.ty, ir::Type::Path(_)))
            && matches!(ty, Type::UserDefined(id, _) if !self.borrows_lineage(id))
    }

    /// Whether the struct has a reference through which it can write to lineage.
    pub(super) fn borrows_lineage(&self, id: TypeId) -> bool {
        let mut borrowed = OwnedTypes::default();
        for referent in
            self.get_declared_fields(id, None).iter().filter_map(|it| find_mutable_referent(&it.ty))
        {
            self.add_owned_types(id, referent, 0, &mut borrowed);
        }
        let mut fields = self.get_declared_fields(id, None).iter();
        self.has_lineage(&borrowed) || fields.any(|field| self.refers_to_cell(id, &field.ty))
    }

    fn has_lineage(&self, owned: &OwnedTypes) -> bool {
        owned.has_modelled_lineage
            || owned.user_defined.iter().any(|&ty| self.get_component(ty).contains_lineage)
    }

    /// Whether a field of `owner` with the type `syntax` is a `&` to a cell that holds lineage, or
    /// to a record that leads to one.
    pub(super) fn refers_to_cell(&self, owner: TypeId, syntax: &ir::Type) -> bool {
        let ir::Type::Reference { is_mutable: false, referent } = syntax else { return false };
        let mut is_found = false;
        let mut visit_field = |owner, syntax, pending: &mut Vec<TypeId>| {
            let mut owned = OwnedTypes::default();
            self.add_owned_types(owner, syntax, 0, &mut owned);
            is_found |= owned.has_cell && self.has_lineage(&owned);
            pending.extend(owned.user_defined.into_iter().filter(|&ty| {
                let component = self.get_component(ty);
                component.contains_lineage && component.cycle.is_none()
            }));
        };
        let mut records = Vec::new();
        visit_field(owner, referent, &mut records);
        visit_reachable(records, |record, pending| {
            for field in self.get_declared_fields(record, None) {
                visit_field(record, &field.ty, pending);
            }
        });
        is_found
    }

    /// Whether `ty` owns itself or a user-defined type with lineage, even if `ty` is modelled.
    pub fn owns_user_defined_lineage(&self, ty: TypeId) -> bool {
        let owned = self.list_owned_types(ty, 0).user_defined;
        owned.into_iter().any(|owned| owned == ty || self.get_component(owned).contains_lineage)
    }

    /// Whether a field of `owner` with the type `syntax` owns a value of `class`.
    pub(super) fn owns_class(&self, owner: TypeId, syntax: &ir::Type, class: LineageClass) -> bool {
        let mut owned = OwnedTypes::default();
        self.add_owned_types(owner, syntax, 0, &mut owned);
        let mut types = owned.user_defined.into_iter().map(Type::user_defined);
        types.any(|ty| self.get_lineage_class(&ty) == Some(class))
    }

    pub(super) fn get_component(&self, start: TypeId) -> Component {
        if let Some(cached) = self.get_type_cache(start).component.get() {
            return *cached;
        }
        let graph = self.build_type_graph(start);
        let mut components = FxHashMap::<TypeId, Component>::default();
        // The order is reverse topological, so owned types come before their owners.
        for members in kosaraju_scc(&graph) {
            let is_cycle = members.len() > 1 || graph.contains_edge(members[0], members[0]);
            let owns_lineage = |&member: &NodeIndex| {
                let mut owned =
                    graph.neighbors(member).filter_map(|it| components.get(&graph[it].id));
                graph[member].has_lineage || owned.any(|component| component.contains_lineage)
            };
            let ids = members.iter().map(|&member| graph[member].id);
            let component = Component {
                cycle: ids.clone().min().filter(|_| is_cycle),
                contains_lineage: is_cycle || members.iter().any(owns_lineage),
            };
            components.extend(ids.map(|id| (id, component)));
        }
        for (&ty, &component) in &components {
            self.get_type_cache(ty).component.get_or_init(|| component);
        }
        components[&start]
    }

    /// The part of the graph that is reachable from `start` and has no cached result.
    fn build_type_graph(&self, start: TypeId) -> DiGraph<TypeNode, ()> {
        let mut graph = DiGraph::new();
        let root = graph.add_node(TypeNode { id: start, has_lineage: false });
        let mut nodes = FxHashMap::from_iter([(start, root)]);
        let mut pending = vec![start];
        while let Some(ty) = pending.pop() {
            let owner = nodes[&ty];
            if let Some(model_type) = self.find_model_type(ty) {
                graph[owner].has_lineage = self.engines.get_type(model_type).class.is_some();
                continue;
            }
            let owned = self.list_owned_types(ty, 0);
            graph[owner].has_lineage = owned.has_modelled_lineage;
            for id in owned.user_defined {
                if let Some(cached) = self.get_type_cache(id).component.get()
                    && !nodes.contains_key(&id)
                {
                    graph[owner].has_lineage |= cached.contains_lineage;
                    // A cached cycle is expanded: another thread may have just found `start` in it.
                    if cached.cycle.is_none() {
                        continue;
                    }
                }
                let node = *nodes.entry(id).or_insert_with(|| {
                    pending.push(id);
                    graph.add_node(TypeNode { id, has_lineage: false })
                });
                graph.add_edge(owner, node, ());
            }
        }
        graph
    }

    /// A trait owns its implementors. `depth` counts the enclosing generic types.
    pub(super) fn list_owned_types(&self, ty: TypeId, depth: u32) -> OwnedTypes {
        let mut owned = OwnedTypes::default();
        if self.is_abstract(ty) {
            let is_trait_object = |it: &Type| matches!(it, Type::UserDefined(id, _) if *id == ty);
            let (mut has_boxed_impl, mut has_wrapper) = (false, false);
            for block in self.iter_trait_impls(ty) {
                let Type::UserDefined(implementor, args) = self.get_self_type(block) else {
                    continue;
                };
                if self.is_abstract(implementor) {
                    has_boxed_impl |= implementor == ty;
                } else {
                    has_wrapper |= args.iter().any(is_trait_object);
                    owned.user_defined.push(implementor);
                    // A closure can capture another object of the trait.
                    owned.user_defined.extend(args.contains(&Type::Callable).then_some(ty));
                }
            }
            // `Wrapper<T: Trait>` can own a `Box<dyn Trait>` if the box implements the trait too.
            owned.user_defined.extend((has_boxed_impl && has_wrapper).then_some(ty));
        }
        let mut add = |syntax| self.add_owned_types(ty, syntax, depth, &mut owned);
        match self.get_type_definition(ty).map(|definition| &definition.kind) {
            Some(TypeDefKind::Struct(fields)) => fields.iter().for_each(|field| add(&field.ty)),
            Some(TypeDefKind::Enum(variants)) => {
                variants.iter().flat_map(|it| &it.fields).for_each(|field| add(&field.ty));
            }
            Some(TypeDefKind::Alias(target)) => add(target),
            None => {}
        }
        owned
    }

    /// References, weak and raw pointers and typed indices own nothing.
    fn add_owned_types(
        &self,
        owner: TypeId,
        syntax: &ir::Type,
        depth: u32,
        owned: &mut OwnedTypes,
    ) {
        match syntax {
            ir::Type::Path(path) => self.add_owned_path(owner, path, depth, owned),
            ir::Type::Slice(element) | ir::Type::Array(element, _) => {
                self.add_owned_types(owner, element, depth, owned);
            }
            ir::Type::Tuple(elements) => {
                elements.iter().for_each(|it| self.add_owned_types(owner, it, depth, owned));
            }
            ir::Type::Dyn(bounds) => self.add_owned_trait_object(owner, bounds, owned),
            ir::Type::Reference { .. } | ir::Type::Impl(_) | ir::Type::Unknown => {}
        }
    }

    fn add_owned_trait_object(&self, owner: TypeId, bounds: &[Path], owned: &mut OwnedTypes) {
        let module = self.get_type_module(owner);
        let model_type = self.find_modelled_trait_object(module, bounds);
        owned.has_modelled_lineage |=
            model_type.is_some_and(|id| self.engines.get_type(id).class.is_some());
        // An external trait has no node, so a type that implements it is linked to itself.
        let implements_bound = |block| {
            self.get_impl(block).trait_name.as_deref() == bounds.first().map(Path::last)
                && self.find_local_trait(block).is_none()
        };
        if !owned.has_modelled_lineage && self.iter_impls(owner).any(implements_bound) {
            owned.user_defined.push(owner);
        }
        owned.user_defined.extend(bounds.iter().filter_map(|it| self.find_local_type(module, it)));
    }

    fn add_owned_path(&self, owner: TypeId, path: &Path, depth: u32, owned: &mut OwnedTypes) {
        let generics = self.get_type_definition(owner).map_or(&[][..], |it| &it.generics);
        if let [name] = &path.segments[..] {
            if let Some(index) = generics.iter().position(|generic| generic.name == *name) {
                return owned.parameters.push(index);
            } else if name == "Self" {
                return owned.user_defined.push(owner);
            }
        }
        match self.resolve_path(self.get_type_module(owner), &path.segments, Namespace::Type) {
            PathResolution::Type(id) => {
                owned.user_defined.push(id);
                if !path.args.is_empty() && depth < MAX_WRAPPER_DEPTH && id != owner {
                    let mut parameters = self.list_owned_types(id, depth + 1).parameters;
                    parameters.sort_unstable();
                    parameters.dedup();
                    for argument in parameters.iter().filter_map(|&index| path.args.get(index)) {
                        self.add_owned_types(owner, argument, depth, owned);
                    }
                }
            }
            PathResolution::External(external) => {
                let model_type = self.engines.find_type(&external);
                let class = model_type.and_then(|id| self.get_lineage_class(&Type::Modelled(id)));
                owned.has_modelled_lineage |=
                    class.is_some_and(|class| self.may_record_lineage(owner.unit, class));
                let name = external.last().map_or("", |name| find_standard_pointer(name));
                if let Some(container) = Container::from_name(name) {
                    let start = owned.user_defined.len();
                    path.args.iter().for_each(|it| self.add_owned_types(owner, it, depth, owned));
                    let contents = &owned.user_defined[start..];
                    match container {
                        Container::SharedPointer => owned.shared.extend_from_slice(contents),
                        Container::Cell => owned.has_cell = true,
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
}
