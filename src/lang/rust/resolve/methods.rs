//! Method resolution: the functions that a method call on a type may run.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{ImplId, Module, Namespace, PathResolution, Program};
use crate::engines::ModelTypeId;
use crate::source::NameHash;
use crate::symbols::{FunctionId, FunctionTable, Type, TypeId, TypeTable};

#[derive(Clone, Copy)]
struct MethodQuery<'a> {
    name: &'a str,
    /// The functions whose name has the same hash as `name`, sorted.
    candidates: &'a [FunctionId],
}

impl Program<'_> {
    /// The functions that `ty.name(..)` may run: one for a struct or an enum, and one per
    /// workspace-defined implementation for a trait.
    pub fn find_methods(&self, ty: &Type, name: &str) -> Arc<[FunctionId]> {
        let list_candidates = || self.list_functions_named(NameHash::new(name));
        match *ty {
            Type::UserDefined(id, _) if let candidates @ [_, ..] = list_candidates() => {
                let find = || {
                    let query = MethodQuery { name, candidates };
                    let methods = self.find_type_methods(id, query);
                    if methods.is_empty() { self.find_indirect_methods(id, query) } else { methods }
                        .into()
                };
                self.get_or_compute(id.unit, |it| &mut it.methods, (id.index, name.into()), find)
            }
            Type::Modelled(id) if let candidates @ [first, ..] = list_candidates() => {
                let query = MethodQuery { name, candidates };
                let (key, find) = ((id, name.into()), || self.find_extensions(id, query).into());
                self.get_or_compute(first.unit, |it| &mut it.extension_methods, key, find)
            }
            _ => Arc::default(),
        }
    }

    /// Like [`Self::methods`], for a call in `module`. If several extension traits give a modelled
    /// type a method called `name`, prefers the trait that is in scope.
    pub fn find_methods_in_scope(
        &self,
        module: Module,
        ty: &Type,
        name: &str,
    ) -> Arc<[FunctionId]> {
        let methods = self.find_methods(ty, name);
        if methods.is_empty() || !matches!(ty, Type::Modelled(_)) {
            return methods;
        }
        let rank =
            |&id: &FunctionId| (!self.is_trait_in_scope(module, id), id.unit != module.unit, id);
        let visible = methods.iter().copied().filter(|id| self.is_visible(module.unit, id.unit));
        visible.min_by_key(rank).into_iter().collect()
    }

    fn is_trait_in_scope(&self, module: Module, method: FunctionId) -> bool {
        let find_trait =
            |block| self.get_declared_trait(block).or_else(|| self.find_local_trait(block));
        let Some(trait_id) = self.get_parent_impl(method).and_then(find_trait) else {
            return false;
        };
        // `use Trait as _` brings the methods into scope without the name.
        let unnamed = self.get_imports(module).names.get("_").into_iter().flatten();
        unnamed
            .map(|import| &import.path[..])
            .chain([std::slice::from_ref(&self.get_type_item(trait_id).name)])
            .any(|path| {
                self.resolve_path(module, path, Namespace::Type) == PathResolution::Type(trait_id)
            })
    }

    fn find_type_methods(&self, ty: TypeId, query: MethodQuery) -> Vec<FunctionId> {
        if self.is_abstract(ty) {
            let declared = self.find_in_trait(ty, query);
            let find = |block| self.find_in_impl(block, query).or(declared);
            let mut methods: Vec<_> = self.iter_trait_impls(ty).filter_map(find).collect();
            methods.sort_unstable();
            methods.dedup();
            return if methods.is_empty() { declared.into_iter().collect() } else { methods };
        }
        // An inherent method shadows a trait's.
        let defined = self
            .iter_impls(ty)
            .filter_map(|block| Some((self.find_in_impl(block, query)?, block)))
            .min_by_key(|(_, block)| self.get_impl(*block).trait_name.is_some());
        let provided = self.iter_impls(ty).filter_map(|it| self.find_provided_method(it, query));
        defined.map(|(function, _)| function).or_else(|| provided.min()).into_iter().collect()
    }

    /// Each `impl` block that provides the method of `query` through a workspace-defined trait or
    /// for a trait object, with that method.
    fn list_trait_methods(&self, query: MethodQuery) -> Vec<(ImplId, FunctionId)> {
        let mut methods = Vec::new();
        for &id in query.candidates.iter().filter(|&&id| self.get_function(id).name == query.name) {
            let Some(block) = self.get_parent_impl(id) else { continue };
            let item = self.get_impl(block);
            if let Some(trait_id) = self.get_declared_trait(block) {
                let blocks = self.iter_trait_impls(trait_id);
                methods.extend(blocks.map(|it| (it, self.find_in_impl(it, query).unwrap_or(id))));
            } else if item.trait_name.is_none()
                && self.trait_names.contains(item.type_name.as_str())
            {
                methods.push((block, id));
            }
        }
        methods
    }

    /// The methods of blocks that do not name `ty`: those for a pointer to it, for one of its traits
    /// or for any type. For a trait, also the methods of its supertraits.
    fn find_indirect_methods(&self, ty: TypeId, query: MethodQuery) -> Vec<FunctionId> {
        let implements = |ty, trait_id| {
            self.iter_impls(ty).any(|block| self.find_local_trait(block) == Some(trait_id))
        };
        let is_visible = |block: ImplId| {
            self.is_visible(block.unit, ty.unit) || self.is_visible(ty.unit, block.unit)
        };
        let mut ranked = Vec::new();
        for (block, method) in self.list_trait_methods(query) {
            let distance = match self.get_self_type(block) {
                _ if !is_visible(block) => continue,
                Type::UserDefined(id, _) if id == ty => 0,
                Type::UserDefined(id, _) if self.is_abstract(id) && implements(ty, id) => 1,
                Type::UserDefined(id, _) if self.is_abstract(ty) && implements(id, ty) => 2,
                Type::Generic if self.is_unbounded_blanket(block) => 3,
                _ => continue,
            };
            ranked.push((distance, method));
        }
        ranked.sort_unstable();
        ranked.dedup();
        let nearest = ranked.chunk_by(|left, right| left.0 == right.0).next().unwrap_or_default();
        nearest.iter().map(|&(_, method)| method).collect()
    }

    /// Whether `block` is an `impl<T> Trait for T`, with no bound but `Sized`.
    fn is_unbounded_blanket(&self, block: ImplId) -> bool {
        let generics = self.get_impl_header(block).into_iter().flat_map(|it| &it.generics);
        generics.flat_map(|generic| &generic.bounds).all(|bound| bound.last() == "Sized")
    }

    /// The method `name` that a workspace-defined trait adds to a type that satisfies `is_match`.
    pub fn find_extension_method(
        &self,
        module: Module,
        name: &str,
        is_match: impl Fn(&Type) -> bool,
    ) -> Option<FunctionId> {
        let query =
            MethodQuery { name, candidates: self.list_functions_named(NameHash::new(name)) };
        let mut methods = self.list_trait_methods(query).into_iter();
        let found = methods.find(|&(block, method)| {
            is_match(&self.get_self_type(block)) && self.is_trait_in_scope(module, method)
        });
        found.map(|(_, method)| method)
    }

    /// The same method in each implementation of the generic trait that `method` implements.
    pub fn list_overloads(&self, method: FunctionId) -> Vec<FunctionId> {
        let trait_name =
            self.get_parent_impl(method).and_then(|it| self.get_impl(it).trait_name.as_ref());
        let Some(owner) = trait_name.and_then(|_| self.get_owner_type(method)) else {
            return Vec::new();
        };
        let blocks = self
            .iter_impls(owner)
            .filter(|&it| self.get_impl(it).trait_name.as_ref() == trait_name);
        let functions = blocks.flat_map(|block| self.iter_impl_functions(block));
        functions
            .filter(|&id| self.get_function(id).name == self.get_function(method).name)
            .collect()
    }

    /// The methods that workspace-defined traits add to `model_type`.
    fn find_extensions(&self, model_type: ModelTypeId, query: MethodQuery) -> Vec<FunctionId> {
        // Resolving a block's type parses it, so first exclude blocks by name alone.
        let mut parents: Vec<_> =
            query.candidates.iter().filter_map(|&id| self.get_parent_impl(id)).collect();
        parents.sort_unstable();
        let traits =
            parents.iter().map(|&it| self.get_impl(it)).filter(|it| it.declared_trait.is_some());
        let trait_names: Vec<_> = traits.map(|it| Some(&it.type_name)).collect();
        let may_have_method = |block: &&ImplId| {
            parents.binary_search(block).is_ok()
                || trait_names.contains(&self.get_impl(**block).trait_name.as_ref())
        };
        let find = |&block: &ImplId| {
            let defined = self.find_in_impl(block, query);
            let method = defined.or_else(|| self.find_provided_method(block, query))?;
            (self.get_self_type(block) == Type::Modelled(model_type)).then_some(method)
        };
        let blocks = self.extension_impls.get_or_init(|| self.index_extension_impls());
        let blocks = blocks.get(&model_type).into_iter().flatten().filter(may_have_method);
        let mut methods: Vec<_> =
            blocks.filter_map(find).chain(self.find_blanket_methods(query)).collect();
        methods.sort_unstable();
        methods
    }

    fn index_extension_impls(&self) -> FxHashMap<ModelTypeId, Vec<ImplId>> {
        let mut index: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (name, blocks) in &self.impls {
            let trait_impls = blocks.iter().filter(|&&it| self.get_impl(it).trait_name.is_some());
            for model_type in self.engines.iter_types_named(name) {
                index.entry(model_type).or_default().extend(trait_impls.clone());
            }
        }
        index
    }

    /// The methods of each `impl<T: Bound> Trait for T`. The bound is not checked.
    fn find_blanket_methods(&self, query: MethodQuery) -> impl Iterator<Item = FunctionId> {
        let is_blanket = |&block: &ImplId| {
            let is_self_type = |name| name == &self.get_impl(block).type_name;
            let header = self.get_impl_header(block);
            header.is_some_and(|header| header.generics.iter().any(|it| is_self_type(&it.name)))
        };
        query.candidates.iter().filter_map(move |&id| {
            let trait_id = self.get_declared_trait(self.get_parent_impl(id)?)?;
            let block = self.iter_trait_impls(trait_id).find(is_blanket)?;
            self.find_in_impl(block, query)
                .or((self.get_function(id).name == query.name).then_some(id))
        })
    }

    /// Searches the definition of the trait that `block` implements.
    fn find_provided_method(&self, block: ImplId, query: MethodQuery) -> Option<FunctionId> {
        self.find_in_trait(self.find_local_trait(block)?, query)
    }

    fn find_in_trait(&self, trait_id: TypeId, query: MethodQuery) -> Option<FunctionId> {
        self.iter_impls(trait_id).find_map(|block| self.find_in_impl(block, query))
    }

    fn find_in_impl(&self, block: ImplId, query: MethodQuery) -> Option<FunctionId> {
        let (range, candidates) = (&self.get_impl(block).functions, query.candidates);
        let start =
            candidates.partition_point(|id| (id.unit, id.index) < (block.unit, range.start));
        candidates[start..]
            .iter()
            .copied()
            .take_while(|id| id.unit == block.unit && id.index < range.end)
            .filter(|&id| self.get_parent_impl(id) == Some(block))
            .find(|&id| self.get_function(id).name == query.name)
    }
}
