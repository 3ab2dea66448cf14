//! Abstract values, and the objects that accumulate settings.

use std::rc::Rc;

use super::evaluator::{Evaluator, Frame};
use crate::jobs::arguments::{HADOOP_PROGRAMS, SPARK_PROGRAMS, get_program_name, is_listed};
use crate::jobs::code::names::Setter;
use crate::jobs::code::{Guard, SettingStore, Submission};
use crate::jobs::configuration::{MAX_VALUE_BYTES, UNKNOWN};
use crate::jobs::{Layer, keys};
use crate::lang::object_ir::ir::ExprId;
use crate::source::Location;
use crate::symbols::{FunctionId, TypeId};

pub type ObjectId = usize;

#[derive(Clone, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// A string with [`UNKNOWN`] in place of its run-time parts, and its source location.
    Text(Rc<str>, Location),
    /// A function, with its receiver if it is a bound method.
    Function(FunctionId, Option<ObjectId>),
    Lambda(ExprId, Frame),
    Class(TypeId),
    /// Any other value. An unknown value is also an object, because it can receive settings.
    Object(ObjectId),
}

impl Value {
    pub fn new_text(text: &str, location: Location) -> Self {
        let text = if text.len() > MAX_VALUE_BYTES { &UNKNOWN.to_string() } else { text };
        Self::Text(text.into(), location)
    }

    pub fn to_text(&self) -> String {
        match self {
            Self::Bool(flag) => flag.to_string(),
            Self::Int(number) => number.to_string(),
            Self::Float(number) => format!("{number:?}"),
            Self::Text(text, _) => text.to_string(),
            _ => UNKNOWN.into(),
        }
    }

    pub fn as_key(&self) -> Option<(&str, Location)> {
        match self {
            Self::Text(text, location) if keys::is_key(text) => Some((text, *location)),
            _ => None,
        }
    }

    pub fn as_object(&self) -> Option<ObjectId> {
        if let Self::Object(id) = self { Some(*id) } else { None }
    }

    /// Returns whether the values are equal, if both are constants.
    pub fn test_equality(&self, other: &Self) -> Option<bool> {
        let to_constant = |value: &Self| match value {
            Self::Null => Some(None),
            _ => Some(value.to_text()).filter(|text| !text.contains(UNKNOWN)).map(Some),
        };
        Some(to_constant(self)? == to_constant(other)?)
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Kind {
    #[default]
    Opaque,
    /// A module or a class outside the workspace. Its methods are functions.
    External,
    Instance(TypeId),
    /// A list or a tuple.
    List,
    /// A list that starts a command.
    Command,
    /// Its elements are pairs. Of two with one key, the later one applies.
    Map,
}

#[derive(Clone, Default)]
pub struct Object {
    pub kind: Kind,
    /// The path condition under which the object was created.
    pub guard: Guard,
    /// The elements, if the object is a collection and all of them are known.
    pub items: Option<Vec<Value>>,
    pub store: SettingStore,
}

impl Object {
    pub fn is_collection(&self) -> bool {
        matches!(self.kind, Kind::List | Kind::Command | Kind::Map)
    }

    /// A list of options is only a fragment, unless it names a program that accepts them.
    pub fn is_job(&self) -> bool {
        let has_only_pairs =
            || self.store.settings.iter().all(|it| it.setting.layer == Layer::Code);
        !self.store.is_empty() && (self.kind != Kind::List || has_only_pairs())
    }
}

impl Evaluator<'_, '_> {
    pub fn create_object(&mut self, kind: Kind) -> ObjectId {
        let object = Object { kind, guard: self.guard.clone(), ..Object::default() };
        self.objects.push(Object { items: object.is_collection().then(Vec::new), ..object });
        self.objects.len() - 1
    }

    pub fn create_unknown(&mut self) -> Value {
        Value::Object(self.create_object(Kind::Opaque))
    }

    pub fn create_collection(
        &mut self,
        kind: Kind,
        items: impl IntoIterator<Item = Value>,
    ) -> Value {
        let id = self.create_object(kind);
        items.into_iter().for_each(|item| self.push_item(id, item));
        Value::Object(id)
    }

    pub fn copy_object(&mut self, id: ObjectId) -> ObjectId {
        let object = Object { guard: self.guard.clone(), ..self.objects[id].clone() };
        self.consume_steps(object.store.settings.len() + object.items.as_ref().map_or(0, Vec::len));
        self.objects.push(object);
        self.objects.len() - 1
    }

    pub fn get_items(&self, value: &Value) -> Option<&[Value]> {
        self.objects[value.as_object()?].items.as_deref()
    }

    pub fn get_kind(&self, value: &Value) -> Option<Kind> {
        value.as_object().map(|id| self.objects[id].kind)
    }

    pub fn has_settings(&self, value: &Value) -> bool {
        value.as_object().is_some_and(|id| !self.objects[id].store.is_empty())
    }

    /// Applies `setter` to `target`. Returns whether `key` is a Hadoop or Spark key.
    pub fn set_key(
        &mut self,
        target: ObjectId,
        setter: Setter,
        key: &Value,
        value: String,
    ) -> bool {
        let store = &mut self.objects[target].store;
        match key.as_key() {
            Some(key) => self.setting_count += store.set(setter, key, value, &self.guard),
            None => store.has_unknown_keys |= key.to_text().starts_with(UNKNOWN),
        }
        key.as_key().is_some()
    }

    /// Appends `item`, which may be a pair of a key and a value, or an argument of a command.
    pub fn push_item(&mut self, target: ObjectId, item: Value) {
        self.consume_steps(1);
        match (&item, self.get_items(&item)) {
            (_, Some([key, value])) if self.get_kind(&item) != Some(Kind::Map) => {
                let (key, value) = (key.clone(), value.to_text());
                self.set_key(target, Setter::Pair, &key, value);
            }
            (Value::Text(text, location), _) => self.parse_argument(target, text, *location),
            _ => {
                let option = self.objects[target].store.arguments.get_pending_option();
                self.parse_argument(target, &item.to_text(), option.unwrap_or(self.entry_location));
            }
        }
        let object = &mut self.objects[target];
        object.items.take_if(|_| !object.guard.starts_with(&self.guard));
        object.items.iter_mut().for_each(|items| items.push(item.clone()));
    }

    pub fn parse_argument(&mut self, target: ObjectId, text: &str, location: Location) {
        let object = &mut self.objects[target];
        let is_program = |word| {
            [SPARK_PROGRAMS, HADOOP_PROGRAMS]
                .iter()
                .any(|list| is_listed(list, get_program_name(word)))
        };
        // `yarn` after `--master` is not a program.
        let mut words = text.split_whitespace().take_while(|word| !word.starts_with("--"));
        if object.kind == Kind::List
            && object.store.arguments.expects_option()
            && words.any(is_program)
        {
            object.kind = Kind::Command;
        }
        self.setting_count += object.store.parse_argument(text, location, &self.guard);
    }

    /// Appends the elements or the settings of `source` to `target`.
    pub fn extend_object(&mut self, target: ObjectId, source: &Value) {
        let Some(id) = source.as_object().filter(|&id| id != target) else { return };
        match self.objects[id].items.clone().filter(|_| self.has_budget()) {
            Some(items) => items.into_iter().for_each(|item| self.push_item(target, item)),
            None => {
                let mut store = self.objects[id].store.clone();
                store.has_unknown_keys |= store.is_empty();
                self.consume_steps(store.settings.len());
                if !self.objects[target].store.arguments.is_finished() {
                    self.setting_count += self.objects[target].store.extend(store, &self.guard);
                }
                self.objects[target].items = None;
            }
        }
    }

    /// Emits the current state of the job `id`, which may be modified and submitted again.
    pub fn emit_variants(&mut self, id: ObjectId, path: &Guard, submission: Submission) {
        if self.objects[id].is_job() {
            let variants = self.objects[id].store.list_variants(self.name, path, submission);
            self.consume_steps(variants.iter().map(|it| it.job.settings.len()).sum());
            self.variants.extend(variants);
        }
    }
}
