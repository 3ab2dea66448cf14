//! Answers the language-neutral queries about types.

use super::{Program, is_shared_cell};
use crate::engines::{Effect, ModelTypeId};
use crate::lang::rust::stdlib;
use crate::lang::rust::syntax::TypeKind;
use crate::lang::rust::syntax::has_identifier;
use crate::lang::rust::syntax::ir;
use crate::source::{Location, Name};
use crate::symbols::{
    Constructor, FieldInfo, FieldKey, FunctionTable, LineageClass, Type, TypeId, TypeTable, UnitId,
};

/// Which functions of a unit a text search covers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum SearchedCode {
    WithTests,
    WithoutTests,
}

impl<'w> Program<'w> {
    /// Whether a type or function of `unit` names a tracked type of the engine of `model_type`.
    fn mentions_tracked_type(
        &self,
        unit: UnitId,
        model_type: ModelTypeId,
        code: SearchedCode,
    ) -> bool {
        let search = || {
            let (items, text) = (self.get_item_tree(unit), &self.get_source_file(unit).text);
            let functions =
                items.functions.iter().filter(|it| !it.is_test || code == SearchedCode::WithTests);
            let spans = functions.map(|it| it.span).chain(items.types.iter().map(|it| it.span));
            let engine = self.engines.get_type(model_type).engine;
            self.engines
                .iter_types()
                .filter(|(_, ty)| ty.is_tracked && ty.engine == engine)
                .flat_map(|(_, ty)| &ty.names)
                .any(|name| {
                    spans
                        .clone()
                        .any(|span| has_identifier(&text[span.to_range()], name, |it| it == name))
                })
        };
        self.get_or_compute(unit, |it| &mut it.mentions_tracked_type, (model_type, code), search)
    }

    fn find_field_syntax(&self, id: TypeId, key: &FieldKey) -> Option<&'w ir::Field> {
        self.find_declared_field(id, key.variant.as_deref(), &key.name)
    }
}

impl TypeTable for Program<'_> {
    fn get_type_name(&self, id: TypeId) -> (&Name, Location) {
        let item = self.get_type_item(id);
        (&item.name, self.get_location(id.unit, item.name_span))
    }

    fn list_fields(&self, id: TypeId) -> Vec<FieldKey> {
        let struct_fields = self
            .get_declared_fields(id, None)
            .iter()
            .map(|field| FieldKey::named(field.name.clone()));
        let variant_fields = self.get_variants(id).iter().flat_map(|variant| {
            let names = variant.fields.iter().map(|field| field.name.clone());
            names.map(|name| FieldKey { variant: Some(variant.name.clone()), name })
        });
        struct_fields.chain(variant_fields).collect()
    }

    fn find_field(&self, id: TypeId, key: &FieldKey) -> Option<FieldInfo> {
        let field = self.find_field_syntax(id, key)?;
        Some(FieldInfo { is_serialized: field.is_serialized, is_shared: is_shared_cell(&field.ty) })
    }

    fn get_field_type(&self, owner: &Type, key: &FieldKey) -> Type {
        self.resolve_field_type(owner, key.variant.as_deref(), &key.name)
    }

    fn is_recursive_field(&self, id: TypeId, key: &FieldKey, class: LineageClass) -> bool {
        let Some(field) = self.find_field_syntax(id, key) else { return false };
        let (key, compute) =
            ((std::ptr::from_ref(field).addr(), class), || self.owns_class(id, &field.ty, class));
        self.get_or_compute(id.unit, |it| &mut it.recursive_fields, key, compute)
    }

    fn list_shared_fields(&self, id: TypeId) -> Vec<FieldKey> {
        let list_keys = || {
            let fields =
                self.get_declared_fields(id, None).iter().filter(|field| is_shared_cell(&field.ty));
            fields.map(|field| FieldKey::named(field.name.clone())).collect()
        };
        self.get_type_cache(id).shared_fields.get_or_init(list_keys).clone()
    }

    /// The container count is that of serde's derived JSON representation.
    fn describe_constructor(&self, id: TypeId, variant: Option<&Name>) -> Constructor {
        let is_newtype = matches!(self.get_declared_fields(id, variant.map(Name::as_str)), [only] if only.name == "0");
        let is_tagged =
            variant.is_some() && self.get_type_definition(id).is_some_and(|it| it.wraps_variants);
        let type_name = &self.get_type_item(id).name;
        let name = match variant {
            Some(variant) => smol_str::format_smolstr!("{type_name}::{variant}"),
            None => type_name.clone(),
        };
        let container_count = u8::from(is_tagged) + u8::from(!is_newtype);
        Constructor { name, container_count, is_record: variant.is_none() }
    }

    fn get_model_type(&self, ty: &Type) -> Option<ModelTypeId> {
        match ty {
            Type::Modelled(model_type) => Some(*model_type),
            Type::UserDefined(id, _) => self.find_model_type(*id),
            _ => None,
        }
    }

    fn is_abstract(&self, ty: TypeId) -> bool {
        self.get_type_item(ty).kind == TypeKind::Trait
    }

    fn find_common_supertype(&self, a: TypeId, b: TypeId) -> Option<TypeId> {
        let traits =
            |ty| self.iter_impls(ty).filter_map(|block| self.find_local_trait(block)).chain([ty]);
        traits(a).find(|&first| traits(b).any(|second| first == second))
    }

    fn may_be_serialized(&self, ty: TypeId) -> bool {
        let derived =
            self.get_type_definition(ty).into_iter().flat_map(|definition| &definition.derives);
        let implemented =
            self.iter_impls(ty).filter(|&block| self.find_local_trait(block).is_none());
        let implemented = implemented.filter_map(|block| self.get_impl(block).trait_name.as_ref());
        derived.chain(implemented).any(|name| !stdlib::is_standard_trait(name))
    }

    fn has_iterative_destructor(&self, ty: TypeId) -> bool {
        self.has_loop_in_drop(ty)
    }

    fn destructor_skips_link(&self, ty: TypeId, class: LineageClass, link: &Name) -> bool {
        self.is_link_unnamed_in_drop(ty, class, link)
    }

    fn borrows_cell(&self, id: TypeId, key: &FieldKey) -> bool {
        self.find_field_syntax(id, key).is_some_and(|it| self.refers_to_cell(id, &it.ty))
    }

    fn can_persist(&self, ty: &Type) -> bool {
        let (&Type::UserDefined(id, _), Some(model_type)) = (ty, self.get_model_type(ty)) else {
            return true;
        };
        let mut functions = self.iter_impls(id).flat_map(|block| self.iter_impl_functions(block));
        functions.any(|function| {
            self.engines
                .find_method(model_type, &self.get_function(function).name)
                .is_some_and(|call| call.effect == Effect::Persist)
        })
    }

    fn get_lineage_class(&self, ty: &Type) -> Option<LineageClass> {
        match (self.get_model_type(ty), ty) {
            (Some(model_type), _) => {
                self.engines.get_type(model_type).class.map(LineageClass::Modelled)
            }
            (None, Type::UserDefined(id, _)) => {
                self.get_component(*id).cycle.map(LineageClass::UserDefined)
            }
            _ => None,
        }
    }

    fn may_contain_lineage(&self, ty: &Type) -> bool {
        match ty {
            Type::Modelled(_) => self.get_lineage_class(ty).is_some(),
            Type::UserDefined(id, args) => {
                let compute =
                    || self.get_component(*id).contains_lineage || self.borrows_lineage(*id);
                *self.get_type_cache(*id).may_contain_lineage.get_or_init(compute)
                    || args.iter().any(|arg| self.may_contain_lineage(arg))
            }
            Type::Optional(inner) | Type::Collection(inner, _) | Type::Map(inner) => {
                self.may_contain_lineage(inner)
            }
            Type::Tuple(elements) => elements.iter().any(|it| self.may_contain_lineage(it)),
            _ => false,
        }
    }

    fn list_class_types(&self, class: LineageClass) -> Vec<TypeId> {
        let LineageClass::UserDefined(first) = class else { return Vec::new() };
        let search = || {
            let mut types = vec![first];
            for next in 0.. {
                let Some(&ty) = types.get(next) else { break };
                for owned in self.list_owned_types(ty, 0).user_defined {
                    if self.get_component(owned).cycle == Some(first) && !types.contains(&owned) {
                        types.push(owned);
                    }
                }
            }
            types
        };
        self.get_type_cache(first).class_types.get_or_init(search).clone()
    }

    fn shares_children(&self, class: LineageClass) -> bool {
        let LineageClass::UserDefined(first) = class else { return false };
        let is_member = |&ty: &TypeId| self.get_component(ty).cycle == Some(first);
        *self.get_type_cache(first).shares_children.get_or_init(|| {
            let mut types = self.list_class_types(class).into_iter();
            types.any(|ty| self.list_owned_types(ty, 0).shared.iter().any(is_member))
        })
    }

    fn may_record_lineage(&self, unit: UnitId, class: LineageClass) -> bool {
        let LineageClass::Modelled(model_type) = class else { return true };
        let code = if self.graph.includes_tests(unit) {
            SearchedCode::WithTests
        } else {
            SearchedCode::WithoutTests
        };
        let root = self.get_crate(unit).root;
        let search_linked_crates = || {
            self.graph.iter_active_units().any(|(other, _)| {
                (self.is_visible(other, root) || self.is_visible(root, other))
                    && self.mentions_tracked_type(other, model_type, SearchedCode::WithoutTests)
            })
        };
        !class.needs_tracking(self.engines)
            || self.mentions_tracked_type(unit, model_type, code)
            || self.get_or_compute(
                root,
                |it| &mut it.links_tracked_type,
                model_type,
                search_linked_crates,
            )
    }

    fn has_generated_implementation(&self, ty: TypeId, name: &str) -> bool {
        self.get_type_definition(ty)
            .is_some_and(|definition| definition.derives.iter().any(|derived| derived == name))
    }

    fn has_explicit_implementation(&self, ty: TypeId, name: &str) -> bool {
        self.iter_impls(ty).any(|block| self.get_impl(block).trait_name.as_deref() == Some(name))
    }
}
