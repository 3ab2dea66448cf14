//! Evaluates operators, and the functions and methods whose source is not in the workspace.

use super::call::Arguments;
use super::control_flow::{Jump, Outcome};
use super::evaluator::Evaluator;
use super::object::{Kind, ObjectId, Value};
use crate::interpreter::intrinsics::NumberOperation;
use crate::jobs::arguments::{ArgumentParser, is_listed, split_shell_words};
use crate::jobs::code::Submission;
use crate::jobs::code::names::{self, Setter};
use crate::jobs::config::Setting;
use crate::jobs::configuration::UNKNOWN;
use crate::jobs::{Layer, Role, keys};
use crate::lang::object_ir::Intrinsic;
use crate::source::{Location, Name};

/// The functions that run a string as a command.
const SHELL_FUNCTIONS: &str =
    "BashOperator Popen Process call check_call check_output exec popen run system";
/// The methods that return their receiver, as far as its keys and values are concerned.
const CONVERSION_METHODS: &str = "asJava asScala iterator stripMargin toArray toList toSeq";

/// Returns the key that a constant of `MRJobConfig` or `SparkLauncher` has as its value.
pub fn get_constant_key(name: &str) -> Option<&'static str> {
    Some(match name {
        "MAP_MEMORY_MB" => Role::Map.memory_key(),
        "REDUCE_MEMORY_MB" => Role::Reduce.memory_key(),
        "MAP_JAVA_OPTS" => Role::Map.java_options_key(),
        "REDUCE_JAVA_OPTS" => Role::Reduce.java_options_key(),
        "MR_AM_VMEM_MB" => Role::MapReduceAppMaster.memory_key(),
        "MR_AM_COMMAND_OPTS" => Role::MapReduceAppMaster.java_options_key(),
        "IO_SORT_MB" => keys::SORT_BUFFER,
        "SHUFFLE_INPUT_BUFFER_PERCENT" => keys::SHUFFLE_BUFFER,
        "SHUFFLE_MEMORY_LIMIT_PERCENT" => keys::SHUFFLE_OUTPUT,
        "SHUFFLE_MERGE_PERCENT" => keys::SHUFFLE_MERGE,
        "REDUCE_INPUT_BUFFER_PERCENT" => keys::REDUCE_BUFFER,
        _ => return None,
    })
}

/// Returns the key that a named argument sets, as in Airflow's `SparkSubmitOperator`.
fn get_parameter_key(name: &str) -> Option<&'static str> {
    match name {
        "executor_memory" => Some(Role::Executor.memory_key()),
        "driver_memory" => Some(Role::Driver.memory_key()),
        "executor_cores" => Some(keys::EXECUTOR_CORES),
        _ => names::get_method_key(name),
    }
}

fn to_float(value: &Value) -> Option<f64> {
    match *value {
        Value::Int(number) => Some(number as f64),
        Value::Float(number) => Some(number),
        _ => None,
    }
}

fn to_int(value: &Value) -> Option<Value> {
    to_float(value)
        .map(|number| number as i64)
        .or_else(|| value.to_text().parse().ok())
        .map(Value::Int)
}

impl Evaluator<'_, '_> {
    pub fn apply_operator(
        &mut self,
        operator: &str,
        left: &Value,
        right: &Value,
        location: Location,
    ) -> Value {
        let is_text = |value: &Value| matches!(value, Value::Text(..));
        let collection = left.as_object().filter(|&id| self.objects[id].is_collection());
        match (operator, collection) {
            ("->", _) => self.create_collection(Kind::List, [left.clone(), right.clone()]),
            ("==" | "!=", _) => {
                self.create_bool(left.test_equality(right).map(|it| it == (operator == "==")))
            }
            ("+" | "++" | "|" | ":+", Some(id)) => {
                let copy = Value::Object(self.copy_object(id));
                self.apply_compound_operator(operator, &copy, right, location)
            }
            ("+", _) if is_text(left) || is_text(right) => {
                self.create_text(&(left.to_text() + &right.to_text()), location)
            }
            _ => self
                .apply_arithmetic(operator, left, right)
                .unwrap_or_else(|| self.create_unknown()),
        }
    }

    /// Applies `target += value` or its like, which modifies a collection in place.
    pub fn apply_compound_operator(
        &mut self,
        operator: &str,
        target: &Value,
        value: &Value,
        location: Location,
    ) -> Value {
        match (operator, target.as_object().filter(|&id| self.objects[id].is_collection())) {
            ("+" | ":+", Some(id)) if !self.is_python() => self.push_item(id, value.clone()),
            ("+" | "++" | "|", Some(id)) => self.extend_object(id, value),
            _ => return self.apply_operator(operator, target, value, location),
        }
        target.clone()
    }

    fn apply_arithmetic(&self, operator: &str, left: &Value, right: &Value) -> Option<Value> {
        if let (&Value::Int(left), &Value::Int(right)) = (left, right)
            && (operator != "/" || !self.is_python())
        {
            return Some(Value::Int(match operator {
                "+" => left.checked_add(right)?,
                "-" => left.checked_sub(right)?,
                "*" => left.checked_mul(right)?,
                "/" | "//" => left.checked_div(right)?,
                "<<" => left.checked_shl(right.try_into().ok()?)?,
                "**" => left.checked_pow(right.try_into().ok()?)?,
                _ => return None,
            }));
        }
        let (left, right) = (to_float(left)?, to_float(right)?);
        Some(Value::Float(match operator {
            "+" => left + right,
            "-" => left - right,
            "*" => left * right,
            "/" => left / right,
            _ => return None,
        }))
    }

    /// Applies `map[key] = value`.
    pub fn insert_entry(&mut self, map: ObjectId, key: Value, value: Value) {
        if let ("PYSPARK_SUBMIT_ARGS", Value::Text(line, location)) = (&*key.to_text(), &value) {
            let command = self.create_object(Kind::Command);
            self.objects[command].store.arguments = ArgumentParser::for_spark();
            return self.parse_argument(command, line, *location);
        }
        if matches!(self.objects[map].kind, Kind::List | Kind::Command) {
            // The replaced element may have been a setting.
            return (self.objects[map].items, self.objects[map].store) = Default::default();
        }
        let pair = self.create_collection(Kind::List, [key, value]);
        self.push_item(map, pair);
    }

    /// Returns `collection[key]`, if it is known.
    pub fn find_element(&self, collection: &Value, key: &Value) -> Option<Value> {
        let items = self.get_items(collection)?;
        if let (&Value::Int(index), Some(Kind::List | Kind::Command)) =
            (key, self.get_kind(collection))
        {
            return items.get(usize::try_from(index).ok()?).cloned();
        }
        for pair in items.iter().rev() {
            let [own_key, value] = self.get_items(pair)? else { return None };
            if own_key.test_equality(key)? {
                return Some(value.clone());
            }
        }
        None
    }

    pub fn list_keys(&mut self, map: &Value) -> Value {
        let pairs = self
            .get_items(map)
            .map(|pairs| pairs.iter().map(|pair| self.get_items(pair)?.first().cloned()));
        match pairs.and_then(Iterator::collect::<Option<Vec<_>>>) {
            Some(keys) => self.create_collection(Kind::List, keys),
            None => self.create_unknown(),
        }
    }

    /// Returns a new collection with the elements of `source`.
    fn convert_collection(&mut self, kind: Kind, source: &Value) -> Value {
        let id = self.create_object(kind);
        self.extend_object(id, source);
        Value::Object(id)
    }

    pub fn call_library_function(
        &mut self,
        path: &[Name],
        arguments: &Arguments,
        location: Location,
    ) -> Outcome {
        let (name, values) = (path[path.len() - 1].as_str(), &arguments.positional[..]);
        let result = match (self.program.find_intrinsic(path, values.len()), values) {
            (Some(Intrinsic::Abort), _) => return Err(Jump::Throw),
            _ if arguments.is_incomplete => None,
            (Some(Intrinsic::List), _) => Some(self.create_collection(Kind::List, values.to_vec())),
            (Some(Intrinsic::Map), _) => Some(self.create_collection(Kind::Map, values.to_vec())),
            (Some(Intrinsic::ToList), [source]) => {
                Some(self.convert_collection(Kind::List, source))
            }
            (Some(Intrinsic::ToMap), [source]) => Some(self.convert_collection(Kind::Map, source)),
            (Some(Intrinsic::Copy), &[Value::Object(id)]) => {
                Some(Value::Object(self.copy_object(id)))
            }
            (Some(Intrinsic::Identity), [value, ..]) => Some(value.clone()),
            (Some(Intrinsic::Text), [value]) if name == "str" => {
                Some(Value::new_text(&value.to_text(), location))
            }
            (Some(Intrinsic::ToNumber), [value]) if name == "int" => to_int(value),
            (Some(Intrinsic::Number(NumberOperation::Min)), &[Value::Int(a), Value::Int(b)]) => {
                Some(Value::Int(a.min(b)))
            }
            (Some(Intrinsic::Number(NumberOperation::Max)), &[Value::Int(a), Value::Int(b)]) => {
                Some(Value::Int(a.max(b)))
            }
            (Some(_), _) => None,
            (None, _) => return Ok(self.call_opaque_function(name, arguments)),
        };
        Ok(result.unwrap_or_else(|| self.create_unknown()))
    }

    /// The result inherits the settings of the arguments, as in `SparkContext(conf=conf)`.
    pub fn call_opaque_function(&mut self, name: &str, arguments: &Arguments) -> Value {
        let result = self.create_object(Kind::Opaque);
        let values = arguments.list_values();
        let sources: Vec<_> = values.iter().filter(|value| self.has_settings(value)).collect();
        if let [&Value::Object(source)] = sources[..]
            && self.objects[source].is_job()
        {
            let store = self.objects[source].store.clone();
            self.step_count += self.objects[result].store.extend(store, &self.guard);
        }
        for value in &values {
            match *value {
                Value::Object(id) if names::submits_arguments(name) || name == "SparkContext" => {
                    self.submit_job(id)
                }
                Value::Text(ref line, location) if is_listed(SHELL_FUNCTIONS, name) => {
                    let command = self.create_object(Kind::List);
                    self.parse_argument(command, line, location);
                }
                Value::Lambda(..) => {
                    _ = self
                        .evaluate_optional(|this| Ok(this.call_value(value, Arguments::default())))
                }
                _ => {}
            }
        }
        let master = arguments
            .positional
            .first()
            .filter(|it| name == "SparkContext" && matches!(it, Value::Text(..)));
        let named = arguments.named.iter().filter(|_| name.contains("Spark"));
        let named = named.filter_map(|(name, value)| Some((get_parameter_key(name)?, value)));
        for (key, value) in named.chain(master.map(|master| (keys::SPARK_MASTER, master))) {
            let location =
                if let Value::Text(_, location) = value { *location } else { self.entry_location };
            let layer = if name.contains("Submit") { Layer::Option } else { Layer::Code };
            let setting = Setting { key: key.into(), value: value.to_text(), location, layer };
            self.setting_count += self.objects[result].store.record(setting, &self.guard);
        }
        Value::Object(result)
    }

    fn submit_job(&mut self, id: ObjectId) {
        self.emit_variants(id, &self.guard.clone(), Submission::Observed);
    }

    pub fn call_library_method(
        &mut self,
        receiver: &Value,
        name: &str,
        arguments: &Arguments,
        location: Location,
    ) -> Value {
        let values = arguments.list_values();
        let result = match *receiver {
            _ if is_listed(CONVERSION_METHODS, name) => Some(receiver.clone()),
            Value::Object(id) if self.objects[id].kind == Kind::External => {
                match (name, &values[..]) {
                    ("split", [line]) => self.call_scalar_method(line, name, &[], location),
                    _ => Some(self.call_opaque_function(name, arguments)),
                }
            }
            Value::Object(id) if self.objects[id].is_collection() => {
                self.call_collection_method(id, name, &values, location)
            }
            Value::Object(id) => Some(self.call_opaque_method(id, name, &values, location)),
            _ => self.call_scalar_method(receiver, name, &values, location),
        };
        result.unwrap_or_else(|| self.create_unknown())
    }

    fn call_scalar_method(
        &mut self,
        receiver: &Value,
        name: &str,
        values: &[Value],
        location: Location,
    ) -> Option<Value> {
        Some(match (receiver, name, values) {
            (_, "toString", []) => Value::new_text(&receiver.to_text(), location),
            (_, "toInt" | "toLong", []) => to_int(receiver)?,
            (_, "toDouble", []) => Value::Float(to_float(receiver)?),
            (Value::Text(text, location), "strip" | "trim", []) => {
                Value::new_text(text.trim_ascii(), *location)
            }
            (Value::Text(separator, _), "join", [list]) => {
                self.join_items(list, separator, location)?
            }
            (Value::Text(line, location), "split", _)
                if values.iter().all(|it| it.to_text() == " ") =>
            {
                let words = split_shell_words(line)
                    .into_iter()
                    .map(|word| Value::new_text(&word, *location));
                self.create_collection(Kind::List, words)
            }
            // Scala's `"command".!` runs it.
            (Value::Text(..), "!" | "!!", []) => {
                self.call_opaque_function("Process", &Arguments::new(vec![receiver.clone()]))
            }
            _ => return None,
        })
    }

    fn join_items(&mut self, list: &Value, separator: &str, location: Location) -> Option<Value> {
        // A command is a job as a list, with a location for each word.
        let items = self.get_items(list).filter(|_| self.get_kind(list) != Some(Kind::Command))?;
        let text = Vec::from_iter(items.iter().map(Value::to_text)).join(separator);
        Some(self.create_text(&text, location))
    }

    fn call_collection_method(
        &mut self,
        id: ObjectId,
        name: &str,
        values: &[Value],
        location: Location,
    ) -> Option<Value> {
        let collection = Value::Object(id);
        match (name, values) {
            ("items", []) => return Some(self.convert_collection(Kind::List, &collection)),
            ("toMap" | "<to_map>", []) => {
                return Some(self.convert_collection(Kind::Map, &collection));
            }
            ("keys", []) => return Some(self.list_keys(&collection)),
            ("copy" | "clone", []) => return Some(Value::Object(self.copy_object(id))),
            ("_1" | "_2", []) => {
                return self.find_element(&collection, &Value::Int((name == "_2").into()));
            }
            ("get", [key, ..]) if self.is_python() => return self.find_element(&collection, key),
            ("getOrElse", [key, _]) => return self.find_element(&collection, key),
            ("mkString", [Value::Text(separator, _)]) => {
                return self.join_items(&collection, separator, location);
            }
            ("foldLeft", [initial, callback]) => {
                let mut accumulator = initial.clone();
                let is_known = self.objects[id].items.is_some();
                _ = self.for_each_item(&collection, |this, item| {
                    accumulator =
                        this.call_value(callback, Arguments::new(vec![accumulator.clone(), item]));
                    Ok(Value::Null)
                });
                return (is_known || accumulator.as_object().is_some()).then_some(accumulator);
            }
            ("foreach" | "map" | "flatMap" | "<map>" | "<flat_map>", [callback]) => {
                let result = self.create_object(Kind::List);
                _ = self.for_each_item(&collection, |this, item| {
                    match this.call_value(callback, Arguments::new(vec![item])) {
                        _ if name == "foreach" => {}
                        value if name.contains("flat") => this.extend_object(result, &value),
                        value => this.push_item(result, value),
                    }
                    Ok(Value::Null)
                });
                return Some(Value::Object(result));
            }
            ("append" | "add", [item]) => self.push_item(id, item.clone()),
            ("extend" | "update" | "putAll" | "appendAll", [source]) => {
                self.extend_object(id, source)
            }
            ("put" | "update", [key, value]) => self.insert_entry(id, key.clone(), value.clone()),
            ("updated", [key, value]) => {
                let copy = self.copy_object(id);
                self.insert_entry(copy, key.clone(), value.clone());
                return Some(Value::Object(copy));
            }
            ("pop" | "remove", [key, ..]) if self.objects[id].kind == Kind::Map => {
                let removed = self.find_element(&collection, key);
                self.insert_entry(id, key.clone(), Value::new_text(&UNKNOWN.to_string(), location));
                return removed;
            }
            ("clear" | "insert" | "pop" | "remove" | "reverse" | "sort", _) => {
                self.objects[id].items = None
            }
            _ => {}
        }
        None
    }

    /// By default a method returns its receiver, like that of a builder.
    fn call_opaque_method(
        &mut self,
        id: ObjectId,
        name: &str,
        values: &[Value],
        location: Location,
    ) -> Value {
        let setter = values.first().and_then(|_| Setter::from_call(name, values.len()));
        match (setter, values) {
            // The only argument of `remove(key)` is the key.
            (Some(setter), [key, rest @ ..])
                if key.as_key().is_some() || (setter == Setter::Set && !rest.is_empty()) =>
            {
                let value = rest.first().map_or(UNKNOWN.into(), Value::to_text);
                self.set_key(id, setter, key, value);
            }
            (_, [value]) if let Some(key) = names::get_method_key(name) => {
                self.set_key(id, Setter::Set, &Value::new_text(key, location), value.to_text());
            }
            _ if names::submits_receiver(name) || name == "create" => {
                self.submit_job(id);
                // A later change to the session does not resize its containers.
                return Value::Object(self.create_object(Kind::External));
            }
            (_, [source]) if names::is_bulk_setter(name) => self.extend_object(id, source),
            _ if name == "addResource" => self.objects[id].store.has_unknown_keys = true,
            _ if is_listed("clone copy", name) || names::is_factory(name) => {
                return Value::Object(self.copy_object(id));
            }
            _ if name.starts_with("get") && name != "getConfiguration" => {
                return self.create_unknown();
            }
            _ => _ = self.call_opaque_function(name, &Arguments::new(values.to_vec())),
        }
        Value::Object(id)
    }
}
