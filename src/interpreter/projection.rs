//! Constructs objects, and reads and replaces the parts of a value.

use std::rc::Rc;

use super::value::Optional;
use super::{AccessPath, Call, ReceiverAccess};
use super::{
    Collection, CollectionKind, FrameId, Interpreter, Lineage, Object, Projection, TypedNode,
    Value, Variable,
};
use crate::source::{Name, Span};
use crate::symbols::{FieldKey, LineageClass, Type};
use crate::trace::SkipCause;
use crate::trace::{InstructionId, Op, Provenance, TRUE};

/// Identifies a read from an unknown value.
#[derive(PartialEq, Eq, Hash)]
pub enum ReadKey {
    Field { object: InstructionId, node: Option<InstructionId>, key: FieldKey },
    Getter { object: InstructionId, method: Name, argument: Option<Name> },
    Element { summary: InstructionId, index: InstructionId },
}

impl Interpreter<'_> {
    pub fn create_tuple(&mut self, elements: impl IntoIterator<Item = Value>) -> Value {
        let fields = Vec::from_iter((0..).map(FieldKey::positional).zip(elements)).into();
        Object { fields, ..Object::new(self.create_unknown_term(), Type::UNIT) }.into()
    }

    /// Constructs a record, or one variant of a sum type.
    pub fn construct_object(
        &mut self,
        ty: Type,
        variant: Option<Name>,
        arguments: Vec<(Name, Value)>,
        span: Span,
    ) -> Value {
        let language = self.context.language;
        let class = language.get_lineage_class(&ty);
        let mut provenance = Provenance::default();
        let mut fields = Vec::with_capacity(arguments.len());
        for (name, value) in arguments {
            let key = FieldKey { variant: variant.clone(), name };
            let owner = ty.as_user_defined();
            // A shared reference is copied, because its referent may change after its last use.
            let is_copied = value.is_shared_reference()
                && (class.is_some() || !owner.is_some_and(|id| language.borrows_cell(id, &key)));
            let value = if is_copied { self.load(&value) } else { value };
            let value = self.coerce(value, &language.get_field_type(&ty, &key), span);
            let declared = owner.and_then(|id| language.find_field(id, &key));
            let value = match (class, declared) {
                (Some(_), _) => self.summarize_children(&value),
                (None, Some(field)) if field.is_shared => self.ensure_shared(value),
                (None, _) => value,
            };
            if let (&Value::HeapReference(slot), None) = (&value, key.as_index()) {
                let variable = Variable::Synthesized(key.name.clone());
                self.stack.names.entry((FrameId::HEAP, slot)).or_insert(variable);
            }
            provenance = provenance.join(self.get_provenance(&value).without_cardinality());
            fields.push((key, value));
        }
        let lineage = match class {
            Some(class) => Lineage::Own { class, node: None, location: self.add_location(span) },
            None => Lineage::None,
        };
        let tag = variant.map(|variant| self.trace.create_text(variant));
        let is_modelled = language.get_model_type(&ty).is_some();
        let object = Object {
            tag,
            fields: fields.into(),
            lineage,
            ..Object::new(self.create_term(provenance), ty)
        };
        // A checkpoint mark is set on one node, so a modelled value needs its node at once.
        if is_modelled { self.summarize_children(&object.into()) } else { object.into() }
    }

    /// Moves a value with lineage to the heap, unless it is already a reference.
    pub fn ensure_shared(&mut self, value: Value) -> Value {
        let needs_allocation = !value.is_reference() && self.may_contain_lineage(&value);
        if needs_allocation { self.allocate_object(value) } else { value }
    }

    pub fn read_projection(&mut self, base: &Value, projection: &Projection) -> Value {
        let base = self.load_borrowed(base);
        match projection {
            _ if base.is_bottom() => Value::Bottom,
            Projection::Field(key) => self.read_field(&base, key),
            Projection::Payload => self.read_payload(&base),
            Projection::Element(key) => {
                let collection = self.convert_to_collection(&base);
                self.read_element(&collection, *key)
            }
        }
    }

    /// Returns a reference to the part if `base` is a mutable reference, and else its value.
    pub fn borrow_projection(&mut self, base: &Value, projection: Projection) -> Value {
        match base.as_mutable_reference() {
            Some(path) => {
                let (path, _) = self.resolve_references(path.clone());
                Value::mutable_reference(path.with_projection(projection))
            }
            None => self.read_projection(base, &projection),
        }
    }

    pub fn read_tuple_element(&mut self, tuple: &Value, index: usize) -> Value {
        self.read_projection(tuple, &Projection::Field(FieldKey::positional(index)))
    }

    pub(super) fn read_payload(&mut self, value: &Value) -> Value {
        self.convert_to_optional(value).payload.clone()
    }

    /// `base` must not be a reference.
    pub fn read_field(&mut self, base: &Value, key: &FieldKey) -> Value {
        let object = match base {
            Value::Object(object) => object,
            Value::Optional(optional) => {
                return self.read_projection(&optional.payload, &Projection::Field(key.clone()));
            }
            _ => {
                let provenance = self.get_provenance(base);
                return Object::new(self.create_term(provenance), Type::Unknown).into();
            }
        };
        if let Some(value) = object.get_field(key) {
            return value.clone();
        }
        let contained = match object.lineage {
            Lineage::Own { class, node: Some(node), .. } => {
                // A modelled record has no known fields, so this is a field of an unknown wrapper.
                let is_child = key.variant.is_some() || !matches!(object.ty, Type::Modelled(_));
                let node =
                    if is_child { self.trace.intern_instruction(Op::Child(node)) } else { node };
                Some(TypedNode { node, class, ty: object.ty.clone() })
            }
            _ => object.get_contained().cloned(),
        };
        let node = contained.as_ref().map(|contained| contained.node);
        self.read_once(ReadKey::Field { object: object.id, node, key: key.clone() }, |this| {
            let get_declared_type = || this.context.language.get_field_type(&object.ty, key);
            let ty = key.as_downcast().map_or_else(get_declared_type, Type::user_defined);
            let id = this.create_term_like(object.id);
            this.trace[id].provenance.depends_on_lineage |= this.is_carried_structure(object);
            this.create_unknown(&ty, id, contained.as_ref())
        })
    }

    /// The result of a method that is assumed to return the same value in every iteration.
    pub fn read_getter(&mut self, object: &Object, call: &Call, argument: Option<Name>) -> Value {
        let access = call.syntax.map_or(ReceiverAccess::Immutable, |it| it.receiver_access);
        // A method of a mutable receiver may return something else in each iteration.
        if access != ReceiverAccess::Immutable && self.is_in_loop() {
            let mut provenance = self.trace[object.id].provenance;
            if access == ReceiverAccess::PartOfMutable {
                provenance.skip = Some(self.record_skip(call.name, call.span, SkipCause::NoSource));
            }
            return Object::new(self.create_term(provenance), Type::Unknown).into();
        }
        let key = ReadKey::Getter { object: object.id, method: call.name.into(), argument };
        self.read_once(key, |this| {
            Object::new(this.create_term_like(object.id), Type::Unknown).into()
        })
    }

    pub(super) fn read_once(
        &mut self,
        key: ReadKey,
        read: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        if let Some(value) = self.reads.get(&key) {
            return value.clone();
        }
        let value = read(self);
        self.reads.insert(key, value.clone());
        value
    }

    /// Assigns a field of a plain record without copying the record, if no other state shares it.
    /// Returns `new` if `path` leads through anything but the assigned fields of such records.
    pub(super) fn write_field_in_place(&mut self, path: &AccessPath, new: Value) -> Option<Value> {
        let Some((Projection::Field(last), owners)) = path.projections.split_last() else {
            return Some(new);
        };
        let mut record =
            as_plain_record(self.state.slots.get_frame_mut(path.frame_index).get_mut(path.slot));
        for projection in owners {
            record = record.and_then(|record| {
                let Projection::Field(key) = projection else { return None };
                let index = record.fields.find_index(key)?;
                as_plain_record(&mut record.fields[index].1)
            });
        }
        let Some(record) = record else { return Some(new) };
        record.set_field(last, new);
        None
    }

    /// Returns `base` with the part at `projections` replaced by `new`.
    pub(super) fn replace_projection(
        &mut self,
        base: &Value,
        projections: &[Projection],
        new: Value,
        span: Span,
    ) -> Value {
        let Some((projection, rest)) = projections.split_first() else { return new };
        let base = self.load(base);
        let old =
            if rest.is_empty() { Value::Bottom } else { self.read_projection(&base, projection) };
        let part = self.replace_projection(&old, rest, new, span);
        match (projection, &base) {
            (Projection::Field(key), Value::Object(object))
                if !matches!(object.ty, Type::Modelled(_)) =>
            {
                let mut object = (**object).clone();
                let part = match object.lineage {
                    Lineage::Own { class, node, .. } => {
                        let is_replaced = self.is_only_recursive_field(&object.ty, key, class);
                        // A new child makes it a different node, which is then joined as a whole.
                        if rest.is_empty() && node.is_some() && is_replaced {
                            object.id = self.create_term(self.trace[object.id].provenance);
                        }
                        let node = node.filter(|_| !is_replaced);
                        let location = self.add_location(span);
                        object.lineage = Lineage::Own { class, node, location };
                        self.summarize_written_child(part, rest)
                    }
                    _ => part,
                };
                object.set_field(key, part);
                object.into()
            }
            (Projection::Field(_), _) => base,
            (Projection::Payload, _) => {
                Value::optional(self.convert_to_optional(&base).is_present, part)
            }
            (Projection::Element(key), _) => {
                let mut collection = Rc::unwrap_or_clone(self.convert_to_collection(&base));
                self.write_element(&mut collection, *key, part);
                collection.into()
            }
        }
    }

    /// An element that only this iteration writes must not become part of what the next one reads.
    fn summarize_written_child(&mut self, child: Value, projections: &[Projection]) -> Value {
        let is_visited_once = |projection: &Projection| match projection {
            Projection::Element(key) => self.is_visited_once(*key),
            _ => false,
        };
        if projections.iter().any(is_visited_once) {
            child
        } else {
            self.summarize_children(&child)
        }
    }

    /// Whether all of a record's lineage is in this field, as a linked list's is in `next`.
    fn is_only_recursive_field(&self, ty: &Type, key: &FieldKey, class: LineageClass) -> bool {
        let (Some(id), language) = (ty.as_user_defined(), self.context.language) else {
            return false;
        };
        let is_recursive = |field: &FieldKey| language.is_recursive_field(id, field, class);
        key.variant.is_none()
            && is_recursive(key)
            && language.list_fields(id).iter().all(|field| field == key || !is_recursive(field))
    }

    pub fn convert_to_optional(&mut self, value: &Value) -> Rc<Optional> {
        let (is_present, payload) = match self.load(value) {
            Value::Optional(optional) => return optional,
            Value::Collection(collection) if collection.kind == CollectionKind::ListOrOptional => {
                (self.create_unknown_term(), collection.summary_element.clone())
            }
            // A collection of results was collected into a result of a collection.
            Value::Collection(ref collection)
                if let Value::Optional(element) = &collection.summary_element =>
            {
                let summary_element = element.payload.clone();
                (TRUE, Collection { summary_element, ..(**collection).clone() }.into())
            }
            Value::Object(object) if object.is_opaque() => {
                (self.trace.intern_instruction(Op::Variant(object.id)), Value::Object(object))
            }
            // A model need not state that a call can fail.
            other => (TRUE, other),
        };
        Rc::new(Optional { is_present, payload })
    }
}

/// An object that is neither a lineage node nor of a modelled type.
fn as_plain_record(value: &mut Value) -> Option<&mut Object> {
    let Value::Object(object) = value else { return None };
    let is_plain = object.get_class().is_none() && !matches!(object.ty, Type::Modelled(_));
    is_plain.then(|| Rc::make_mut(object))
}
