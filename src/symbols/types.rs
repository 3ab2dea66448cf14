//! Types, as far as the analysis distinguishes them. References and smart pointers are transparent.

use std::sync::Arc;

use super::UnitId;
use crate::engines::{Engines, LineageRules, ModelTypeId};
use crate::source::{Location, Name};

/// A type that is defined in the workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeId {
    pub unit: UnitId,
    pub index: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Type {
    #[default]
    Unknown,
    /// A number, a Boolean or a character.
    Scalar,
    /// A size or an index, as the element type of a collection. Its values are scalars.
    Size,
    Text,
    /// A type parameter with no informative bound.
    Generic,
    /// A closure or a function.
    Callable,
    /// An external type that an engine model describes.
    Modelled(ModelTypeId),
    /// A workspace-defined type with its type arguments. An abstract one stands for any subtype.
    UserDefined(TypeId, TypeList),
    /// Any other external type, by its unqualified name.
    External(Name),
    /// A value that may be absent, or may be an error.
    Optional(Arc<Type>),
    /// A collection or an iterator, with its length if the type states one.
    Collection(Arc<Type>, Option<i64>),
    /// A map, by the type of its values.
    Map(Arc<Type>),
    Tuple(TypeList),
}

impl Type {
    /// The empty tuple, or a tuple whose element types are unknown.
    pub const UNIT: Self = Self::Tuple(TypeList(None));

    pub fn user_defined(id: TypeId) -> Self {
        Self::UserDefined(id, TypeList(None))
    }

    pub fn as_user_defined(&self) -> Option<TypeId> {
        if let Self::UserDefined(id, _) = self { Some(*id) } else { None }
    }

    pub fn is_user_defined(&self) -> bool {
        matches!(self, Self::UserDefined(..))
    }

    /// The payload type of an optional, or else the type itself.
    pub fn strip_optional(&self) -> &Self {
        if let Self::Optional(inner) = self { inner } else { self }
    }
}

/// Most lists are empty, and an empty one needs no allocation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TypeList(Option<Arc<[Type]>>);

impl std::ops::Deref for TypeList {
    type Target = [Type];

    fn deref(&self) -> &[Type] {
        self.0.as_deref().unwrap_or_default()
    }
}

impl FromIterator<Type> for TypeList {
    fn from_iter<I: IntoIterator<Item = Type>>(types: I) -> Self {
        let types = types.into_iter();
        Self((types.size_hint().1 != Some(0)).then(|| types.collect()))
    }
}

/// The types whose values extend one another's lineage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LineageClass {
    /// Identified by the model type that declares the lineage.
    Modelled(ModelTypeId),
    /// A cycle of the type graph, identified by its first type.
    UserDefined(TypeId),
}

impl LineageClass {
    pub fn is_user_defined(self) -> bool {
        matches!(self, Self::UserDefined(_))
    }

    /// Returns `None` for a user-defined class.
    pub fn get_rules(self, engines: &Engines) -> Option<&LineageRules> {
        if let Self::Modelled(id) = self { engines.get_lineage_rules(id) } else { None }
    }

    /// Whether it is truncated by a checkpoint mark and a later action.
    pub fn has_lazy_truncation(self, engines: &Engines) -> bool {
        self.get_rules(engines).is_some_and(|rules| rules.has_lazy_truncation)
    }

    /// Whether the engine records it only below a tracked value, such as a trainable tensor.
    pub fn needs_tracking(self, engines: &Engines) -> bool {
        self.get_rules(engines).is_some_and(|rules| rules.needs_tracking)
    }
}

/// A field of a record, of a tuple, or of one variant of a sum type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FieldKey {
    pub variant: Option<Name>,
    /// The name of a positional field is its index.
    pub name: Name,
}

impl FieldKey {
    pub fn named(name: Name) -> Self {
        Self { variant: None, name }
    }

    pub fn positional(index: usize) -> Self {
        Self::named(smol_str::format_smolstr!("{index}"))
    }

    /// The state that a value of an abstract type has if its concrete type is `id`.
    pub fn downcast(id: TypeId) -> Self {
        let variant = smol_str::format_smolstr!("{} {}", id.unit.index(), id.index);
        Self { variant: Some(variant), name: Name::default() }
    }

    pub fn as_downcast(&self) -> Option<TypeId> {
        let (unit, index) =
            self.variant.as_ref().filter(|_| self.name.is_empty())?.split_once(' ')?;
        Some(TypeId { unit: UnitId::new(unit.parse().ok()?), index: index.parse().ok()? })
    }

    pub fn as_index(&self) -> Option<usize> {
        self.name.parse().ok()
    }
}

#[derive(Clone, Copy)]
pub struct FieldInfo {
    pub is_serialized: bool,
    /// Whether copies of the owner share the field's mutable contents.
    pub is_shared: bool,
}

/// The operation that builds one node of a user-defined type.
pub struct Constructor {
    pub name: Name,
    /// The nesting levels of the node in a format such as JSON.
    pub container_count: u8,
    /// Whether the node is a nesting level in a format such as protobuf.
    pub is_record: bool,
}

/// Queries about types. A provided method gives the answer for a language without that feature.
pub trait TypeTable {
    fn get_type_name(&self, id: TypeId) -> (&Name, Location);

    /// The model type that describes `ty`, which may be workspace-defined.
    fn get_model_type(&self, ty: &Type) -> Option<ModelTypeId>;

    fn get_lineage_class(&self, ty: &Type) -> Option<LineageClass>;

    /// Whether a value of `ty` can have lineage anywhere inside it.
    fn may_contain_lineage(&self, ty: &Type) -> bool;

    /// The fields of a record, or of every variant of a sum type.
    fn list_fields(&self, id: TypeId) -> Vec<FieldKey>;

    /// Returns `None` if the type declares no such field.
    fn find_field(&self, id: TypeId, key: &FieldKey) -> Option<FieldInfo>;

    fn get_field_type(&self, owner: &Type, key: &FieldKey) -> Type;

    /// Whether the field's declared type owns a value of `class`.
    fn is_recursive_field(&self, id: TypeId, key: &FieldKey, class: LineageClass) -> bool;

    fn describe_constructor(&self, id: TypeId, variant: Option<&Name>) -> Constructor;

    /// The types of a user-defined class.
    fn list_class_types(&self, class: LineageClass) -> Vec<TypeId>;

    /// Whether `ty` is a record of a recursive class that only lists values of other types, as a
    /// symbol table does. Its entries are built from one another, but are rarely deep.
    fn is_table(&self, ty: &Type) -> bool {
        let (Some(id), Some(class)) = (ty.as_user_defined(), self.get_lineage_class(ty)) else {
            return false;
        };
        let is_list_of_other_type = |key: &FieldKey| {
            matches!(self.get_field_type(ty, key),
                Type::Collection(element, _) | Type::Map(element) if element.as_user_defined() != Some(id))
        };
        class.is_user_defined()
            && !self.is_abstract(id)
            && self.list_fields(id).iter().all(|key| {
                key.variant.is_none()
                    && (is_list_of_other_type(key) || !self.is_recursive_field(id, key, class))
            })
    }

    /// The fields for which [`FieldInfo::is_shared`] holds.
    fn list_shared_fields(&self, _id: TypeId) -> Vec<FieldKey> {
        Vec::new()
    }

    /// Whether the field is a shared reference through which lineage can be written.
    fn borrows_cell(&self, _id: TypeId, _key: &FieldKey) -> bool {
        false
    }

    /// Whether the type is an interface, whose values have other concrete types.
    fn is_abstract(&self, _id: TypeId) -> bool {
        false
    }

    fn find_common_supertype(&self, _left: TypeId, _right: TypeId) -> Option<TypeId> {
        None
    }

    fn may_be_serialized(&self, _id: TypeId) -> bool {
        true
    }

    /// Whether the type's destructor releases a chain in a loop, without recursion.
    fn has_iterative_destructor(&self, _id: TypeId) -> bool {
        false
    }

    /// Whether the type's destructor unlinks other fields of `class`, but not the one called `link`.
    fn destructor_skips_link(&self, _id: TypeId, _class: LineageClass, _link: &Name) -> bool {
        false
    }

    /// Whether a copy of a value of `class` shares its children with the original.
    fn shares_children(&self, _class: LineageClass) -> bool {
        true
    }

    /// Whether the compiler or a macro generates the type's implementation of `interface`.
    fn has_generated_implementation(&self, _id: TypeId, _interface: &str) -> bool {
        false
    }

    /// Whether the source contains the type's implementation of `interface`.
    fn has_explicit_implementation(&self, _id: TypeId, _interface: &str) -> bool {
        false
    }

    /// Whether a modelled type has a method that persists it. An in-house DSL may have none.
    fn can_persist(&self, _ty: &Type) -> bool {
        true
    }

    /// Whether code in `unit` can record lineage of `class`, which may need a tracked value.
    fn may_record_lineage(&self, _unit: UnitId, _class: LineageClass) -> bool {
        true
    }
}
