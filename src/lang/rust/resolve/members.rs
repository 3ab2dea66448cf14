//! The fields, `impl` blocks, constants and models of user-defined types.

use super::{ConstId, ImplId, Module, Program};
use crate::engines::{MethodSet, ModelTypeId};
use crate::lang::rust::syntax::ir::{Field, TypeDefKind, Variant};
use crate::source::Name;
use crate::symbols::{FunctionId, FunctionTable, Type, TypeId};

/// A linear search is faster than an index for up to this many fields or variants.
const MAX_UNINDEXED_MEMBERS: usize = 8;

impl<'w> Program<'w> {
    /// The fields of a struct, or of one variant of an enum.
    pub fn get_declared_fields(&self, ty: TypeId, variant: Option<&str>) -> &'w [Field] {
        match (self.get_type_definition(ty).map(|definition| &definition.kind), variant) {
            (Some(TypeDefKind::Struct(fields)), None) => fields,
            (Some(TypeDefKind::Enum(variants)), Some(name)) => {
                self.find_variant_index(ty, name).map_or(&[], |index| &variants[index].fields)
            }
            _ => &[],
        }
    }

    pub(super) fn find_declared_field(
        &self,
        ty: TypeId,
        variant: Option<&str>,
        name: &str,
    ) -> Option<&'w Field> {
        let fields = self.get_declared_fields(ty, variant);
        match variant {
            Some(_) => fields.iter().find(|field| field.name == name),
            None => Some(&fields[self.find_member(ty, fields.iter().map(|it| &it.name), name)?]),
        }
    }

    pub fn find_variant_index(&self, ty: TypeId, name: &str) -> Option<usize> {
        self.find_member(ty, self.get_variants(ty).iter().map(|variant| &variant.name), name)
    }

    /// The index of `name` in `members`, which are the fields or the variants of `ty`.
    fn find_member(
        &self,
        ty: TypeId,
        mut members: impl ExactSizeIterator<Item = &'w Name> + DoubleEndedIterator,
        name: &str,
    ) -> Option<usize> {
        if members.len() <= MAX_UNINDEXED_MEMBERS {
            return members.position(|member| member == name);
        }
        let build = || members.enumerate().rev().map(|(index, it)| (it.clone(), index)).collect();
        self.get_type_cache(ty).member_indices.get_or_init(build).get(name).copied()
    }

    pub(super) fn get_variants(&self, ty: TypeId) -> &'w [Variant] {
        match self.get_type_definition(ty).map(|definition| &definition.kind) {
            Some(TypeDefKind::Enum(variants)) => variants,
            _ => &[],
        }
    }

    pub fn resolve_field_type(&self, owner: &Type, variant: Option<&str>, name: &str) -> Type {
        match owner {
            Type::Tuple(elements) if let Ok(index) = name.parse::<usize>() => {
                elements.get(index).cloned().unwrap_or_default()
            }
            Type::UserDefined(id, args) => {
                let field = self.find_declared_field(*id, variant, name);
                let Some(field) = field else { return Type::Unknown };
                let resolve =
                    || self.resolve_type(&self.create_definition_scope(*id, args), &field.ty);
                if !args.is_empty() {
                    return resolve();
                }
                let key = (id.index, std::ptr::from_ref(field).addr());
                self.get_or_compute(id.unit, |it| &mut it.field_types, key, resolve)
            }
            _ => Type::Unknown,
        }
    }

    fn iter_impls_named(&self, name: &str) -> impl Iterator<Item = ImplId> + Clone + use<'_, 'w> {
        self.impls.get(name).into_iter().flatten().copied()
    }

    pub fn iter_impl_functions(
        &self,
        block: ImplId,
    ) -> impl Iterator<Item = FunctionId> + Clone + use<'_, 'w> {
        let indices = self.get_impl(block).functions.clone();
        // The range also covers the functions that are nested in the bodies.
        let functions = indices.map(move |index| FunctionId { unit: block.unit, index });
        functions.filter(move |&id| self.get_parent_impl(id) == Some(block))
    }

    fn is_impl_for(&self, block: ImplId, ty: TypeId) -> bool {
        self.get_impl(block).type_name == self.get_type_item(ty).name
            && self.is_visible(block.unit, ty.unit)
            && matches!(self.get_self_type(block), Type::UserDefined(id, _) if id == ty)
    }

    /// The `impl` blocks of a type, or the definition of a trait.
    pub fn iter_impls(&self, ty: TypeId) -> impl Iterator<Item = ImplId> + Clone + use<'_> {
        let find = || {
            self.iter_impls_named(&self.get_type_item(ty).name)
                .filter(|&block| self.is_impl_for(block, ty))
                .collect()
        };
        self.get_type_cache(ty).impls.get_or_init(find).iter().copied()
    }

    fn find_implemented_trait(&self, block: ImplId) -> Option<TypeId> {
        *self.get_unit_cache(block.unit).implemented_traits[block.index as usize].get_or_init(
            || {
                let module = Module { unit: block.unit, index: self.get_impl(block).scope };
                self.find_local_type(module, self.get_impl_header(block)?.implements.as_ref()?)
            },
        )
    }

    pub(super) fn iter_trait_impls(
        &self,
        trait_id: TypeId,
    ) -> impl Iterator<Item = ImplId> + use<'_, 'w> {
        self.iter_impls_named(&self.get_type_item(trait_id).name)
            .filter(move |&block| self.find_implemented_trait(block) == Some(trait_id))
    }

    /// The workspace-defined trait that `block` implements.
    /// Testing the name avoids parsing.
    pub(super) fn find_local_trait(&self, block: ImplId) -> Option<TypeId> {
        let name = self.get_impl(block).trait_name.as_ref()?;
        self.trait_names.contains(name.as_str()).then(|| self.find_implemented_trait(block))?
    }

    pub fn find_associated_const(&self, ty: TypeId, name: &str) -> Option<ConstId> {
        self.iter_impls(ty).find_map(|block| {
            let mut consts = (0..).zip(&self.get_item_tree(block.unit).consts);
            let (index, _) = consts.find(|(_, constant)| {
                constant.parent_impl == Some(block.index) && constant.name == name
            })?;
            Some(ConstId { unit: block.unit, index })
        })
    }

    /// The model of a user-defined type: one that names it and its crate, or else one whose
    /// structural signature it matches.
    pub(super) fn find_model_type(&self, ty: TypeId) -> Option<ModelTypeId> {
        let find = || self.find_model_by_name(ty).or_else(|| self.find_model_by_signature(ty));
        *self.get_type_cache(ty).model_type.get_or_init(find)
    }

    fn find_model_by_name(&self, ty: TypeId) -> Option<ModelTypeId> {
        let engines = self.engines;
        let path = [self.get_crate(ty.unit).name.clone(), self.get_type_item(ty).name.clone()];
        let id = engines.find_type(&path)?;
        let model = engines.get_type(id);
        let mut dsl_types = engines.signatures.iter().map(|it| engines.get_type(it.model_type));
        let is_dsl = dsl_types.any(|dsl_type| dsl_type.engine == model.engine);
        // These models describe library types only, which the workspace never defines.
        let is_library_type = (model.class.is_none() && model.cardinality.is_some())
            || model.is_generated
            || engines.get_engine(model.engine).claims_any_crate();
        (is_dsl || !is_library_type).then_some(id)
    }

    fn find_model_by_signature(&self, ty: TypeId) -> Option<ModelTypeId> {
        let list_names =
            |block| self.iter_impl_functions(block).map(|id| self.get_function(id).name.as_str());
        // Matching the blocks by name excludes nearly every type without parsing.
        let candidates = self.iter_impls_named(&self.get_type_item(ty).name);
        let visible = candidates.filter(|block| self.is_visible(block.unit, ty.unit));
        self.engines.match_signature(visible.flat_map(list_names), MethodSet::Complete)?;
        self.engines.match_signature(self.iter_impls(ty).flat_map(list_names), MethodSet::Complete)
    }
}
