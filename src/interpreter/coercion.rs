//! Refines a value with a declared type, and creates the default value of a type.

use std::rc::Rc;

use super::{Collection, CollectionKind, Containment, Interpreter, TypedNode, Value};
use crate::source::Span;
use crate::symbols::{LineageClass, Type};
use crate::trace::{TRUE, ZERO};

impl Interpreter<'_> {
    /// Returns `value`, refined by the fact that it has the type `ty`.
    pub fn coerce(&mut self, value: Value, ty: &Type, span: Span) -> Value {
        match (&value, ty) {
            (Value::Bottom | Value::HeapReference(_), _) => value,
            (_, Type::Unknown | Type::Generic | Type::Callable) => value,
            (Value::Reference { path, .. }, _) => {
                let (path, referent) = self.resolve_references((**path).clone());
                if referent.as_object().is_some_and(|object| object.ty == Type::Unknown) {
                    let typed = self.coerce(referent, ty, span);
                    self.write_path(&path, typed, span);
                }
                value
            }
            (Value::Optional(optional), Type::Optional(payload)) => {
                let payload = self.coerce(optional.payload.clone(), payload, span);
                Value::optional(optional.is_present, payload)
            }
            (Value::Collection(collection), Type::Optional(payload))
                if collection.kind == CollectionKind::ListOrOptional
                    && !matches!(**payload, Type::Collection(..)) =>
            {
                let optional = Value::Optional(self.convert_to_optional(&value));
                self.coerce(optional, ty, span)
            }
            (Value::Collection(collection), Type::Collection(element, _)) => {
                let is_map = collection.kind == CollectionKind::Map;
                let kind = if is_map { CollectionKind::Map } else { CollectionKind::List };
                self.coerce_elements(Collection { kind, ..(**collection).clone() }, element, span)
            }
            (Value::Collection(collection), Type::Map(element)) => {
                let map = self.convert_to_map(collection, element);
                self.coerce_elements(map, element, span)
            }
            (Value::Object(object), Type::Tuple(types)) if matches!(object.ty, Type::Tuple(_)) => {
                let mut tuple = (**object).clone();
                for (key, field) in &mut tuple.fields {
                    let ty = key.as_index().and_then(|index| types.get(index));
                    *field = self.coerce(std::mem::take(field), ty.unwrap_or(&Type::Unknown), span);
                }
                tuple.into()
            }
            (Value::Object(object), _)
                if object.ty == *ty || (object.get_class().is_some() && !self.is_boxed(ty)) =>
            {
                value
            }
            (Value::Object(object), _)
                if (object.is_opaque() || object.get_contained().is_some())
                    && !object.has_children() =>
            {
                self.create_unknown(ty, object.id, object.get_contained())
            }
            (Value::Collection(_) | Value::Object(_), Type::Optional(payload)) => {
                let payload = self.coerce(value, payload, span);
                Value::Optional(self.convert_to_optional(&payload))
            }
            _ => match self.context.language.get_lineage_class(ty) {
                Some(class) => self.box_value(value, ty, class, span),
                None => value,
            },
        }
    }

    /// Coerces `value` to the type of `previous`, the value that it replaces.
    pub(super) fn coerce_like(&mut self, value: Value, previous: &Value, span: Span) -> Value {
        match previous {
            Value::Object(object)
                if object.get_class().is_some() || object.ty.is_user_defined() =>
            {
                self.coerce(value, &object.ty, span)
            }
            _ => value,
        }
    }

    fn convert_to_map(&mut self, collection: &Collection, value_type: &Type) -> Collection {
        let mut map = collection.clone();
        if map.kind != CollectionKind::Map {
            let pair = self.summarize_elements(collection);
            map =
                Collection::new(CollectionKind::Map, map.length, self.read_tuple_element(&pair, 1));
        }
        // An entry that is inserted with its default value has no other source for its type.
        if map.summary_element.is_bottom() && self.context.language.may_contain_lineage(value_type)
        {
            map.summary_element = self.create_untyped();
        }
        map
    }

    fn coerce_elements(&mut self, mut collection: Collection, ty: &Type, span: Span) -> Value {
        let known = collection.known_elements.iter_mut().map(|(_, element)| element);
        for element in known.chain([&mut collection.summary_element]) {
            *element = self.coerce(std::mem::take(element), ty, span);
        }
        collection.into()
    }

    /// Whether `ty` is a library interface whose objects nest, such as a boxed iterator.
    pub fn is_boxed(&self, ty: &Type) -> bool {
        matches!(ty, Type::Modelled(id) if self.context.engines.get_type(*id).is_boxed())
    }

    /// Makes a node of `class` from a value of another kind, such as a closure that is boxed.
    fn box_value(&mut self, value: Value, ty: &Type, class: LineageClass, span: Span) -> Value {
        if let Value::Optional(optional) = &value
            && !(optional.payload.is_bottom() && optional.is_present == TRUE)
        {
            return self.coerce(optional.payload.clone(), ty, span);
        }
        if value.get_class() == Some(class) {
            return value;
        }
        let inputs = self.collect_nodes(&value, class, Containment::Definite);
        let (provenance, is_leaf) = (self.get_provenance(&value), inputs.is_empty());
        let node = if is_leaf {
            self.create_source(provenance)
        } else {
            let name = self.context.language.get_conventions().boxing_operation;
            let growth = self.describe_growth(inputs, name, span);
            self.add_growth(growth)
        };
        let mut object = self.create_node_object(TypedNode { node, class, ty: ty.clone() });
        match &value {
            // The implementations of a user-defined interface keep their concrete types.
            Value::Object(concrete) if ty.is_user_defined() => object.ty = concrete.ty.clone(),
            _ if is_leaf && self.is_boxed(ty) => object.boxed = Some(Rc::new(value)),
            _ => {}
        }
        object.into()
    }

    pub fn create_default(&mut self, ty: &Type, span: Span) -> Value {
        match ty {
            Type::Scalar => Value::Scalar(ZERO),
            Type::Optional(_) => Value::absent(),
            Type::Collection(_, None) => Value::empty(CollectionKind::List),
            Type::Map(_) => Value::empty(CollectionKind::Map),
            Type::UserDefined(..)
                if let Some(value) = self.walker.create_default(self, ty, span) =>
            {
                value
            }
            _ => {
                let unknown = self.create_untyped();
                self.coerce(unknown, ty, span)
            }
        }
    }

    /// Replaces the referent of `target` by its type's default, and returns the previous value.
    pub fn take_value(&mut self, target: &Value, span: Span) -> Value {
        let default = match self.load(target) {
            Value::Optional(_) => Value::absent(),
            Value::Collection(map) if map.kind == CollectionKind::Map => Value::empty(map.kind),
            Value::Collection(_) => Value::empty(CollectionKind::List),
            Value::Scalar(_) => Value::Scalar(ZERO),
            Value::Object(object) => self.create_default(&object.ty, span),
            _ => self.create_untyped(),
        };
        self.exchange(target, default, span)
    }
}
