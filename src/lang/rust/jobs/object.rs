//! Abstract values, and the heap objects that accumulate settings.

use std::rc::Rc;

use super::interpreter::Interpreter;
use crate::jobs::code::names::Setter;
use crate::jobs::code::{Guard, SettingStore, Submission};
use crate::jobs::configuration::{MAX_VALUE_BYTES, UNKNOWN};
use crate::jobs::{format_decimal, keys};
use crate::lang::rust::syntax::ir;
use crate::source::{Location, Name, Span};
use crate::symbols::Type;

/// The number of nested fields that a copy or a submission traverses.
const MAX_FIELD_DEPTH: usize = 4;

#[derive(Clone)]
pub enum Value<'w> {
    /// No value: the expression returns, jumps, panics or produces an `Err`.
    Bottom,
    Int(i64),
    Float(f64),
    Bool(bool),
    /// A string with [`UNKNOWN`] in place of its run-time parts, and its source location.
    String(Rc<str>, Location),
    /// A unit variant of an enum.
    Variant(Name),
    Tuple(Rc<[Value<'w>]>),
    /// A closure, and the index of the frame that it captures.
    Closure(&'w ir::Closure, usize),
    /// Any other value. An unknown value is also an object, because it can receive settings.
    Object(ObjectId),
}

pub type ObjectId = usize;

impl Value<'_> {
    pub fn new_string(text: &str, location: Location) -> Self {
        Self::String(
            if text.len() > MAX_VALUE_BYTES { UNKNOWN.to_string().into() } else { text.into() },
            location,
        )
    }

    /// Formats the value as `Display` does.
    pub fn to_text(&self) -> String {
        match self {
            Self::Int(number) => number.to_string(),
            Self::Float(number) => format_decimal(*number),
            Self::Bool(flag) => flag.to_string(),
            Self::String(text, _) => text.to_string(),
            _ => UNKNOWN.into(),
        }
    }

    pub fn as_key(&self) -> Option<(&str, Location)> {
        match self {
            Self::String(text, location) if keys::is_key(text) => Some((text, *location)),
            _ => None,
        }
    }

    pub fn as_object(&self) -> Option<ObjectId> {
        if let Self::Object(id) = self { Some(*id) } else { None }
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self, Self::Int(_) | Self::Float(_) | Self::Bool(_) | Self::String(..))
    }

    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Object(a), Self::Object(b)) => a == b,
            (Self::Variant(a), Self::Variant(b)) => a == b,
            (Self::Tuple(a), Self::Tuple(b)) => Rc::ptr_eq(a, b),
            (Self::Closure(a, _), Self::Closure(b, _)) => std::ptr::eq(*a, *b),
            (a, b) => a.is_scalar() && b.is_scalar() && a.to_text() == b.to_text(),
        }
    }
}

#[derive(Clone, Default)]
pub struct Object<'w> {
    pub ty: Type,
    /// The path condition under which the object was created.
    pub guard: Guard,
    pub fields: Vec<(Name, Value<'w>)>,
    /// The elements, if the object is a list and all its elements are known.
    pub items: Option<Vec<Value<'w>>>,
    pub store: SettingStore,
}

impl<'w> Interpreter<'_, 'w> {
    pub fn create_object(&mut self, object: Object<'w>) -> ObjectId {
        self.consume_steps(object.store.settings.len() + object.items.as_ref().map_or(0, Vec::len));
        self.objects.push(Object { guard: self.guard.clone(), ..object });
        self.objects.len() - 1
    }

    pub fn create_unknown(&mut self) -> Value<'w> {
        self.create_unknown_of_type(Type::Unknown)
    }

    pub fn create_unknown_of_type(&mut self, ty: Type) -> Value<'w> {
        Value::Object(self.create_object(Object { ty, ..Object::default() }))
    }

    pub fn create_list(&mut self, items: Vec<Value<'w>>) -> Value<'w> {
        let ty = Type::External("Vec".into());
        let list = self.create_object(Object { ty, items: Some(Vec::new()), ..Object::default() });
        items.into_iter().for_each(|item| self.push_item(list, item));
        Value::Object(list)
    }

    pub fn copy_value(&mut self, value: &Value<'w>) -> Value<'w> {
        self.copy_to_depth(value, MAX_FIELD_DEPTH)
    }

    fn copy_to_depth(&mut self, value: &Value<'w>, depth: usize) -> Value<'w> {
        let Some(id) = value.as_object().filter(|_| depth > 0) else { return value.clone() };
        let mut object = self.objects[id].clone();
        for (_, field) in &mut object.fields {
            *field = self.copy_to_depth(field, depth - 1);
        }
        Value::Object(self.create_object(object))
    }

    pub fn read_field(&mut self, owner: &Value<'w>, name: &str) -> Value<'w> {
        match owner {
            Value::Tuple(items) => {
                let item = name.parse().ok().and_then(|index: usize| items.get(index));
                item.cloned().unwrap_or_else(|| self.create_unknown())
            }
            &Value::Object(id) => {
                if let Some((_, value)) = self.objects[id].fields.iter().find(|it| it.0 == name) {
                    return value.clone();
                }
                let ty = self.program.resolve_field_type(&self.objects[id].ty, None, name);
                let guard = self.objects[id].guard.clone();
                self.objects.push(Object { ty, guard, ..Object::default() });
                let value = Value::Object(self.objects.len() - 1);
                self.objects[id].fields.push((name.into(), value.clone()));
                value
            }
            _ => self.create_unknown(),
        }
    }

    /// Returns the objects that have settings, among `value` and its nested fields.
    pub fn find_objects_with_settings(&self, value: &Value<'w>) -> Vec<ObjectId> {
        let (mut level, mut found) = (Vec::from_iter(value.as_object()), Vec::new());
        for _ in 0..MAX_FIELD_DEPTH {
            found.extend(level.iter().filter(|&&id| !self.objects[id].store.settings.is_empty()));
            let fields = level.iter().flat_map(|&id| &self.objects[id].fields);
            level = fields.filter_map(|(_, field)| field.as_object()).collect();
        }
        found
    }

    /// Applies `setter` to `target`, or sets its `has_unknown_keys` if `key` is unknown.
    pub fn set_key(&mut self, target: ObjectId, setter: Setter, key: &Value<'w>, value: String) {
        let store = &mut self.objects[target].store;
        match key.as_key() {
            Some(key) => self.setting_count += store.set(setter, key, value, &self.guard),
            None => store.has_unknown_keys |= key.to_text().starts_with(UNKNOWN),
        }
    }

    /// Parses `text` as the next argument, or arguments, of the command `target`.
    pub fn parse_argument(&mut self, target: ObjectId, text: &str, location: Option<Location>) {
        let location = location.or(self.objects[target].store.arguments.get_pending_option());
        let location = location.unwrap_or_else(|| self.get_location(Span::default()));
        self.setting_count +=
            self.objects[target].store.parse_argument(text, location, &self.guard);
    }

    /// Appends `item`, which may be a key-value pair or an argument, to a list or a command.
    pub fn push_item(&mut self, target: ObjectId, item: Value<'w>) {
        match &item {
            Value::String(text, location) => self.parse_argument(target, text, Some(*location)),
            Value::Tuple(pair) if pair.len() == 2 => {
                self.set_key(target, Setter::Pair, &pair[0], pair[1].to_text())
            }
            _ => match item.as_object().and_then(|id| self.as_property(id)) {
                Some((key, value)) => self.set_key(target, Setter::Pair, &key, value.to_text()),
                None => self.parse_argument(target, &item.to_text(), None),
            },
        }
        let object = &mut self.objects[target];
        object.items.take_if(|_| object.guard != self.guard);
        object.items.iter_mut().for_each(|items| items.push(item.clone()));
    }

    /// Returns the key and the value of a struct such as `Property { name, value }`.
    fn as_property(&self, id: ObjectId) -> Option<(Value<'w>, Value<'w>)> {
        let fields = &self.objects[id].fields;
        let (_, key) = fields.iter().find(|(_, field)| field.as_key().is_some())?;
        let (_, value) = fields.iter().find(|(name, _)| name == "value" || name == "1")?;
        Some((key.clone(), value.clone()))
    }

    /// Appends the elements or the settings of `source` to `target`.
    pub fn extend_object(&mut self, target: ObjectId, source: &Value<'w>) {
        let Some(id) = source.as_object() else { return self.push_item(target, source.clone()) };
        if let Some(items) = self.objects[id].items.clone() {
            self.consume_steps(items.len());
            items.into_iter().for_each(|item| self.push_item(target, item));
            // The list does not know its program, so it may have read the application's arguments.
            if self.objects[target].store.arguments.is_finished() && id != target {
                self.objects[id].store.settings.clear();
            }
            return;
        }
        let owners = self.find_objects_with_settings(source);
        for owner in owners.into_iter().filter(|&owner| owner != target) {
            self.copy_settings(target, owner, &self.guard.clone());
        }
        self.objects[target].items = None;
    }

    /// Copies the settings of `source` to `target`, conditional on `guard`.
    pub fn copy_settings(&mut self, target: ObjectId, source: ObjectId, guard: &Guard) {
        let store = self.objects[source].store.clone();
        let count = self.objects[target].store.extend(store, guard);
        self.consume_steps(count);
        self.setting_count += count;
    }

    /// Emits the current state of the jobs in `value`, which may be modified and submitted again.
    pub fn submit_jobs(&mut self, value: &Value<'w>) {
        for id in self.find_objects_with_settings(value) {
            self.emit_variants(id, &self.guard.clone(), Submission::Observed);
        }
    }

    pub fn emit_variants(&mut self, id: ObjectId, path: &Guard, submission: Submission) {
        let variants = self.objects[id].store.list_variants(self.name, path, submission);
        self.consume_steps(variants.iter().map(|variant| variant.job.settings.len()).sum());
        self.variants.extend(variants);
    }
}
