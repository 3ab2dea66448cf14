//! Evaluates method calls. The effect of a method without source is inferred from its name and
//! arguments.

use super::interpreter::Interpreter;
use super::macros::join_strings;
use super::object::{ObjectId, Value};
use crate::jobs::arguments::is_listed;
use crate::jobs::code::names::{self, Setter, contains_word, submits_arguments, submits_receiver};
use crate::jobs::configuration::UNKNOWN;
use crate::lang::rust::stdlib::{CONVERSION_METHODS, COPY_METHODS, READ_ONLY_METHODS};
use crate::lang::rust::syntax::ir::{Method, Pattern};
use crate::source::{Location, NameHash};
use crate::symbols::{FunctionId, FunctionTable, Type};

/// Words in the name of a method that removes elements from a list.
const REMOVAL_WORDS: &str = "pop remove retain truncate";

impl<'w> Interpreter<'_, 'w> {
    pub fn eval_method_call(&mut self, call: &'w Method, location: Location) -> Value<'w> {
        let (receiver, args) = (self.eval(&call.receiver), self.eval_arguments(&call.args));
        if let Some(converted) = self.apply_conversion(&receiver, &call.name, location) {
            return converted;
        }
        if let Some(function) = self.resolve_variant_method(&receiver, &call.name)
            && let Some(result) =
                self.inline_call(function, &[std::slice::from_ref(&receiver), &args].concat())
        {
            return result;
        }
        let Some(id) = receiver.as_object() else {
            self.call_closure_arguments(&args, &[]);
            self.havoc_borrowed_arguments(&call.args, &args);
            return self
                .call_scalar_method(call, receiver, &args, location)
                .unwrap_or_else(|| self.create_unknown());
        };
        let (name, setting_count) = (call.name.as_str(), self.setting_count);
        let all_args = [std::slice::from_ref(&receiver), &args].concat();
        let result = self.resolve_method(id, name).and_then(|it| self.inline_call(it, &all_args));
        if self.setting_count == setting_count {
            if submits_receiver(name) && (args.is_empty() || name != "output") {
                self.submit_jobs(&receiver);
            }
            if submits_arguments(name) {
                args.iter().for_each(|arg| self.submit_jobs(arg));
            }
            if self.apply_setter(id, name, &args) {
                return receiver;
            }
        }
        result.unwrap_or_else(|| {
            let call_location = self.get_location(call.name_span.to(location.span));
            let value = self.call_list_method(id, name, &args, location);
            let value =
                value.unwrap_or_else(|| self.call_opaque_method(id, name, &args, call_location));
            self.havoc_borrowed_arguments(&call.args, &args);
            value
        })
    }

    /// Returns the method `name` of the enum that has the variant `receiver`, if it is unique.
    fn resolve_variant_method(&self, receiver: &Value<'w>, name: &str) -> Option<FunctionId> {
        let Value::Variant(_) = receiver else { return None };
        self.find_unique_function(name, |id| self.is_method_of(id, receiver))
    }

    fn resolve_method(&self, id: ObjectId, name: &str) -> Option<FunctionId> {
        let methods = match &self.objects[id].ty {
            Type::Unknown | Type::Generic if !is_listed(CONVERSION_METHODS, name) => {
                let named = self.program.list_functions_named(NameHash::new(name)).iter().copied();
                named.filter(|&it| self.candidates.contains(it)).collect()
            }
            ty => self.program.find_methods(ty, name),
        };
        let [only] = methods[..] else { return None };
        self.program.get_signature(only)?.has_receiver.then_some(only)
    }

    /// Applies a call such as `conf.set(key, value)`. Returns whether it changed a known key.
    pub fn apply_setter(&mut self, id: ObjectId, name: &str, args: &[Value<'w>]) -> bool {
        let (Some(setter), [key, rest @ ..]) = (Setter::from_call(name, args.len()), args) else {
            return false;
        };
        let is_key = key.as_key().is_some();
        if is_key || (setter != Setter::Pair && rest.len() == 1) {
            self.set_key(id, setter, key, rest.first().map_or(UNKNOWN.into(), Value::to_text));
        }
        self.objects[id].items.take_if(|_| is_key);
        is_key
    }

    fn call_scalar_method(
        &mut self,
        call: &'w Method,
        value: Value<'w>,
        args: &[Value<'w>],
        location: Location,
    ) -> Option<Value<'w>> {
        let is_conversion = is_listed(CONVERSION_METHODS, &call.name);
        Some(match (&value, call.name.as_str(), args) {
            (Value::Int(_), "to_string", []) => Value::new_string(&value.to_text(), location),
            (Value::Variant(none), "unwrap_or", [default]) if none == "None" => default.clone(),
            (_, name, _) if is_conversion || is_listed(COPY_METHODS, name) => value,
            (&Value::Int(a), "min", &[Value::Int(b)]) => Value::Int(a.min(b)),
            (&Value::Int(a), "max", &[Value::Int(b)]) => Value::Int(a.max(b)),
            (&Value::Int(a), "pow", &[Value::Int(b)]) => {
                Value::Int(a.checked_pow(b.try_into().ok()?)?)
            }
            (Value::Float(number), "round", []) => Value::Float(number.round()),
            (Value::Float(number), "ceil", []) => Value::Float(number.ceil()),
            (Value::Float(number), "floor", []) => Value::Float(number.floor()),
            (Value::String(text, location), "split_whitespace", []) => {
                let words = text.split_whitespace().map(|word| Value::new_string(word, *location));
                self.create_list(words.collect())
            }
            (Value::String(..), "push_str" | "push" | "write_str", [suffix]) => {
                // A `char` is a number in the IR.
                let suffix = match *suffix {
                    Value::Int(code) => {
                        let character = char::from_u32(code.try_into().ok()?)?;
                        Value::new_string(&character.to_string(), location)
                    }
                    _ => suffix.clone(),
                };
                let text = join_strings(&[value, suffix], "", location);
                self.assign_place(&call.receiver, text, location);
                return None;
            }
            (_, name, _) => {
                if contains_word("clear extend insert truncate range", name) {
                    self.havoc_place(&call.receiver);
                }
                return None;
            }
        })
    }

    /// Evaluates an iterator or slice method on a list whose elements are known.
    fn call_list_method(
        &mut self,
        id: ObjectId,
        name: &str,
        args: &[Value<'w>],
        location: Location,
    ) -> Option<Value<'w>> {
        let list = Value::Object(id);
        match (name, args) {
            ("fold", [start, callback]) => {
                let mut value = start.clone();
                let visit_item = |this: &mut Self, item| {
                    value = this.call_closure(callback, &[value.clone(), item])
                };
                if !self.for_each_item(&list, visit_item) {
                    self.call_closure_arguments(&args[1..], &args[..1]);
                    value.as_object()?;
                }
                Some(value)
            }
            ("map" | "flat_map" | "for_each", [callback @ Value::Closure(closure, _)]) => {
                // The receiver may be a `Result` that contains a job, unless pairs are expected.
                let takes_pair = matches!(closure.params.first()?.pattern, Pattern::Tuple(_));
                if self.objects[id].items.is_none() && !takes_pair {
                    return None;
                }
                let result = self.create_list(Vec::new()).as_object()?;
                let visit_item = |this: &mut Self, item| match this.call_closure(callback, &[item])
                {
                    value if name == "flat_map" => this.extend_object(result, &value),
                    value => this.push_item(result, value),
                };
                self.for_each_item(&list, visit_item).then_some(Value::Object(result))
            }
            ("join", [Value::String(separator, _)]) => {
                Some(join_strings(self.objects[id].items.as_ref()?, separator, location))
            }
            ("concat", []) => {
                let parts = self.objects[id].items.clone()?;
                if parts.iter().any(Value::is_scalar) {
                    return Some(join_strings(&parts, "", location));
                }
                let result = self.create_list(Vec::new()).as_object()?;
                parts.iter().for_each(|part| self.extend_object(result, part));
                Some(Value::Object(result))
            }
            _ => None,
        }
    }

    /// Evaluates a method without source. By default it returns its receiver, like a builder.
    fn call_opaque_method(
        &mut self,
        id: ObjectId,
        name: &str,
        args: &[Value<'w>],
        location: Location,
    ) -> Value<'w> {
        let receiver = Value::Object(id);
        match (name, args) {
            _ if is_listed(CONVERSION_METHODS, name) => {}
            _ if is_listed(COPY_METHODS, name) || names::is_factory(name) => {
                let result = self.copy_value(&receiver);
                self.extend_from_arguments(result.as_object().unwrap_or(id), args);
                return result;
            }
            ("arg" | "push" | "push_back" | "raw_arg", [item]) => self.push_item(id, item.clone()),
            (_, [value]) if let Some(key) = names::get_method_key(name) => {
                self.set_key(id, Setter::Set, &Value::new_string(key, location), value.to_text())
            }
            ("clear", []) => {
                (self.objects[id].store.settings, self.objects[id].items) = (Vec::new(), None)
            }
            ("chain", [other]) => {
                let result = self.copy_value(&receiver);
                self.extend_object(result.as_object().unwrap_or(id), other);
                return result;
            }
            (_, [source]) if names::is_bulk_setter(name) => self.extend_object(id, source),
            _ => {
                let is_list = self.objects[id].items.is_some();
                let item = if is_list { self.create_unknown() } else { receiver.clone() };
                // A string argument, as in `map.remove("key")`, removes only that key.
                if is_list
                    && contains_word(REMOVAL_WORDS, name)
                    && !matches!(args, [Value::String(..)])
                {
                    self.havoc_settings(id);
                }
                if !is_listed(READ_ONLY_METHODS, name) {
                    self.objects[id].items = None;
                }
                self.call_closure_arguments(args, std::slice::from_ref(&item));
                return item;
            }
        }
        receiver
    }

    fn extend_from_arguments(&mut self, target: ObjectId, args: &[Value<'w>]) {
        for arg in args {
            if !self.find_objects_with_settings(arg).is_empty() {
                self.extend_object(target, arg);
            }
        }
    }
}
