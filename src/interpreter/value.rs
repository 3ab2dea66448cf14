//! Abstract values.

use std::rc::Rc;

use super::fields::Fields;
use super::{BodyId, Frame, FrameId};
use crate::source::Name;
use crate::symbols::{FieldKey, LineageClass, Type};
use crate::trace::{FALSE, InstructionId, LocationId, TRUE, ZERO};

#[derive(Clone, Default)]
pub enum Value {
    /// No value: an uninitialized variable, the result of a jump, or the payload of an absent
    /// optional.
    #[default]
    Bottom,
    /// A number, a condition or a string literal.
    Scalar(InstructionId),
    Object(Rc<Object>),
    Optional(Rc<Optional>),
    Collection(Rc<Collection>),
    /// The element of a range, which becomes a number once the iteration is known.
    Counter {
        start: InstructionId,
        stride: InstructionId,
    },
    Closure(Rc<Closure>),
    Function(Rc<FunctionReference>),
    /// One of two closures or functions.
    Choice(Rc<Choice>),
    Reference {
        path: Rc<AccessPath>,
        mutability: Mutability,
    },
    /// A mutable object that all copies of this value share, by its slot in the heap.
    HeapReference(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mutability {
    Shared,
    Mutable,
}

/// A record, a tuple, a value of a sum type, or a value of unknown type.
#[derive(Clone)]
pub struct Object {
    /// The identity of the value, which also carries its provenance.
    pub id: InstructionId,
    pub ty: Type,
    /// The variant of a sum type.
    pub tag: Option<InstructionId>,
    /// The fields that have been assigned. Any other reads as an unknown of its declared type.
    pub fields: Fields,
    /// The closure or iterator that was boxed into this object.
    pub boxed: Option<Rc<Value>>,
    pub lineage: Lineage,
}

#[derive(Clone)]
pub enum Lineage {
    None,
    /// The object is a node. For a recursive type, the assigned fields are further children of a
    /// node that was constructed at `location`.
    Own {
        class: LineageClass,
        node: Option<InstructionId>,
        location: LocationId,
    },
    /// The object is the result of an opaque call that received this lineage.
    MayContain(TypedNode),
}

/// A lineage node with its type.
#[derive(Clone)]
pub struct TypedNode {
    pub node: InstructionId,
    pub class: LineageClass,
    pub ty: Type,
}

/// A value that may be absent. An error is treated as absence, and its payload is not tracked.
#[derive(Clone)]
pub struct Optional {
    pub is_present: InstructionId,
    pub payload: Value,
}

/// A collection or an iterator.
#[derive(Clone)]
pub struct Collection {
    pub length: InstructionId,
    /// Summarizes every element that is not in `known_elements`.
    pub summary_element: Value,
    /// The elements whose index or key is a known term.
    pub known_elements: Vec<(ElementKey, Value)>,
    pub kind: CollectionKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CollectionKind {
    List,
    Map,
    /// The result of mapping a value of unknown type, which may be an optional instead.
    ListOrOptional,
    /// A lazy generator that has not run yet. The summary element is a pair: the seed, if there is
    /// one, and the closure that computes the next element.
    Generator,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ElementKey {
    At(InstructionId),
    Last,
    /// The element of the current iteration over the collection.
    Each,
}

/// An unresolved reference to a function or a constructor.
pub struct FunctionReference {
    pub body: BodyId,
    /// The unqualified name.
    pub name: Name,
    /// The frame in whose scope the name is resolved.
    pub frame: FrameId,
}

/// The first alternative if the condition holds, and else the second.
pub struct Choice<T = Value> {
    pub condition: InstructionId,
    pub alternatives: [T; 2],
}

pub struct Closure {
    pub body: BodyId,
    pub parameter_count: usize,
    /// The frame that created the closure.
    pub frame: Frame,
    /// Each captured slot of that frame, with its value at creation.
    pub captures: Vec<(usize, Value)>,
    pub location: LocationId,
}

/// A variable and a sequence of projections.
#[derive(Clone, PartialEq)]
pub struct AccessPath {
    /// The position of the variable's frame in the call stack.
    pub frame_index: usize,
    /// Distinguishes that frame from a later one at the same position.
    pub frame: FrameId,
    pub slot: usize,
    pub projections: Vec<Projection>,
}

#[derive(Clone, PartialEq)]
pub enum Projection {
    Field(FieldKey),
    Element(ElementKey),
    /// The payload of an optional.
    Payload,
}

impl AccessPath {
    pub fn in_heap(slot: usize) -> Self {
        Self { frame_index: 0, frame: FrameId::HEAP, slot, projections: Vec::new() }
    }

    pub fn is_in_heap(&self) -> bool {
        self.frame == FrameId::HEAP
    }

    pub fn with_projection(mut self, projection: Projection) -> Self {
        self.projections.push(projection);
        self
    }
}

impl Value {
    pub fn optional(is_present: InstructionId, payload: Self) -> Self {
        Self::Optional(Rc::new(Optional { is_present, payload }))
    }

    pub fn present(payload: Self) -> Self {
        Self::optional(TRUE, payload)
    }

    pub fn absent() -> Self {
        Self::optional(FALSE, Self::Bottom)
    }

    pub fn list(length: InstructionId, summary_element: Self) -> Self {
        Collection::new(CollectionKind::List, length, summary_element).into()
    }

    pub fn empty(kind: CollectionKind) -> Self {
        Collection::new(kind, ZERO, Self::Bottom).into()
    }

    pub fn reference(path: AccessPath, mutability: Mutability) -> Self {
        Self::Reference { path: Rc::new(path), mutability }
    }

    pub fn mutable_reference(path: AccessPath) -> Self {
        Self::reference(path, Mutability::Mutable)
    }

    pub fn as_object(&self) -> Option<&Object> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    pub fn as_mutable_reference(&self) -> Option<&AccessPath> {
        match self {
            Self::Reference { path, mutability: Mutability::Mutable } => Some(path),
            _ => None,
        }
    }

    /// The path that a reference or a heap reference points to.
    pub fn get_referent(&self) -> Option<AccessPath> {
        match self {
            Self::Reference { path, .. } => Some((**path).clone()),
            Self::HeapReference(slot) => Some(AccessPath::in_heap(*slot)),
            _ => None,
        }
    }

    /// The class of an object that is a lineage node.
    pub fn get_class(&self) -> Option<LineageClass> {
        self.as_object()?.get_class()
    }

    pub fn is_bottom(&self) -> bool {
        matches!(self, Self::Bottom)
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Optional(optional) if optional.is_present == FALSE)
    }

    pub fn is_reference(&self) -> bool {
        matches!(self, Self::Reference { .. } | Self::HeapReference(_))
    }

    pub fn is_shared_reference(&self) -> bool {
        matches!(self, Self::Reference { mutability: Mutability::Shared, .. })
    }

    pub fn is_mutable_reference(&self) -> bool {
        self.as_mutable_reference().is_some()
    }

    pub fn is_callable(&self) -> bool {
        matches!(self, Self::Closure(_) | Self::Function(_) | Self::Choice(_))
    }

    /// A constant-time equality test. It may return false for equal values.
    pub fn is_identical(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Bottom, Self::Bottom) => true,
            (Self::Scalar(left), Self::Scalar(right)) => left == right,
            (Self::Object(left), Self::Object(right)) => Rc::ptr_eq(left, right),
            (Self::Optional(left), Self::Optional(right)) => Rc::ptr_eq(left, right),
            (Self::Collection(left), Self::Collection(right)) => Rc::ptr_eq(left, right),
            (Self::Counter { start, stride }, Self::Counter { start: other, stride: step }) => {
                (start, stride) == (other, step)
            }
            (Self::Closure(left), Self::Closure(right)) => Rc::ptr_eq(left, right),
            (Self::Choice(left), Self::Choice(right)) => Rc::ptr_eq(left, right),
            (Self::Function(left), Self::Function(right)) => left.body == right.body,
            (Self::Reference { path: left, .. }, Self::Reference { path: right, .. }) => {
                left == right
            }
            (Self::HeapReference(left), Self::HeapReference(right)) => left == right,
            _ => false,
        }
    }
}

impl Object {
    pub fn new(id: InstructionId, ty: Type) -> Self {
        Self { id, ty, tag: None, fields: Fields::default(), boxed: None, lineage: Lineage::None }
    }

    pub fn get_class(&self) -> Option<LineageClass> {
        if let Lineage::Own { class, .. } = self.lineage { Some(class) } else { None }
    }

    /// The node that the object is, without its assigned fields.
    pub fn get_own_node(&self) -> Option<InstructionId> {
        if let Lineage::Own { node, .. } = self.lineage { node } else { None }
    }

    /// The node that the object is or may contain.
    pub(super) fn get_node_mut(&mut self) -> Option<&mut InstructionId> {
        match &mut self.lineage {
            Lineage::None => None,
            Lineage::Own { node, .. } => node.as_mut(),
            Lineage::MayContain(contained) => Some(&mut contained.node),
        }
    }

    pub fn get_contained(&self) -> Option<&TypedNode> {
        if let Lineage::MayContain(contained) = &self.lineage { Some(contained) } else { None }
    }

    pub fn has_lineage(&self) -> bool {
        !matches!(self.lineage, Lineage::None)
    }

    /// Whether its type provides no information about its methods.
    pub fn is_opaque(&self) -> bool {
        matches!(self.ty, Type::Unknown | Type::Generic | Type::External(_))
    }

    /// The values of the assigned fields, and the boxed value.
    pub fn iter_children(&self) -> impl Iterator<Item = &Value> {
        self.boxed.as_deref().into_iter().chain(self.fields.iter().map(|(_, value)| value))
    }

    pub fn has_children(&self) -> bool {
        self.iter_children().next().is_some()
    }

    pub fn get_field(&self, key: &FieldKey) -> Option<&Value> {
        Some(&self.fields[self.fields.find_index(key)?].1)
    }

    pub fn set_field(&mut self, key: &FieldKey, value: Value) {
        match self.fields.find_index(key) {
            Some(index) => self.fields[index].1 = value,
            None => self.fields.push((key.clone(), value)),
        }
    }
}

impl Collection {
    pub fn new(kind: CollectionKind, length: InstructionId, summary_element: Value) -> Self {
        Self { length, summary_element, known_elements: Vec::new(), kind }
    }

    pub fn get_known_element(&self, key: ElementKey) -> Option<&Value> {
        self.known_elements.iter().find(|(known, _)| *known == key).map(|(_, value)| value)
    }

    /// Whether it is a non-empty list whose elements are all in `known_elements`.
    pub fn is_fully_known(&self) -> bool {
        self.kind == CollectionKind::List
            && self.summary_element.is_bottom()
            && !self.known_elements.is_empty()
    }

    pub fn iter_known_elements(&self) -> impl Iterator<Item = &Value> {
        self.known_elements.iter().map(|(_, value)| value)
    }

    /// The known elements, then the summary element.
    pub fn iter_elements(&self) -> impl Iterator<Item = &Value> {
        self.iter_known_elements().chain([&self.summary_element])
    }
}

impl From<Object> for Value {
    fn from(object: Object) -> Self {
        Self::Object(Rc::new(object))
    }
}

impl From<Collection> for Value {
    fn from(collection: Collection) -> Self {
        Self::Collection(Rc::new(collection))
    }
}
