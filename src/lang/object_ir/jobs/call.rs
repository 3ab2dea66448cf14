//! Evaluates calls of the functions, constructors and lambdas of the workspace.

use super::control_flow::{Jump, Outcome};
use super::evaluator::{Evaluator, Frame};
use super::object::{Kind, Value};
use crate::budget::REDUCED_CALL_STEPS;
use crate::jobs::arguments::is_listed;
use crate::lang::object_ir::ir::{
    Argument, ClassKind, ExprId, ExprKind, FunctionIndex, ParameterKind, VariableId,
};
use crate::lang::object_ir::program::{GlobalId, Member, Program, Symbol};
use crate::source::{Location, Name};
use crate::symbols::{FunctionId, TypeId};

#[derive(Clone, Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub named: Vec<(Name, Value)>,
    /// Whether a collection with unknown elements supplies further arguments.
    pub is_incomplete: bool,
}

impl Arguments {
    pub fn new(positional: Vec<Value>) -> Self {
        Self { positional, ..Self::default() }
    }

    pub fn list_values(&self) -> Vec<Value> {
        self.positional.iter().chain(self.named.iter().map(|(_, value)| value)).cloned().collect()
    }
}

/// Whether `class` holds Spark's settings. Its methods are known by name, also if their source is present.
pub fn is_library_class(program: &Program, class: TypeId) -> bool {
    is_listed("SparkConf SparkContext", &program.get_class(class).name)
}

impl Evaluator<'_, '_> {
    fn evaluate_arguments(&mut self, syntax: &[Argument]) -> Result<Arguments, Jump> {
        let values = self.evaluate_operands(&Vec::from_iter(syntax.iter().map(|it| it.value)))?;
        let mut arguments = Arguments::default();
        for (Argument { value: expr, name, .. }, value) in syntax.iter().zip(values) {
            match (&self.get_module()[*expr].kind, name, self.get_items(&value)) {
                (ExprKind::Spread(_), _, None) => arguments.is_incomplete = true,
                (ExprKind::Spread(_), None, Some(items)) => {
                    arguments.positional.extend_from_slice(items)
                }
                (ExprKind::Spread(_), Some(_), Some(pairs)) => {
                    let pairs = pairs.iter().filter_map(|pair| self.get_items(pair)?.as_array());
                    arguments
                        .named
                        .extend(pairs.map(|[key, value]| (key.to_text().into(), value.clone())));
                }
                (_, Some(name), _) => arguments.named.push((name.clone(), value)),
                (_, None, _) => arguments.positional.push(value),
            }
        }
        Ok(arguments)
    }

    pub fn evaluate_call(
        &mut self,
        callee: ExprId,
        syntax: &[Argument],
        location: Location,
    ) -> Outcome {
        let (program, module, current) =
            (self.program, self.get_module(), self.get_frame().function);
        let owner = program.get_owner(current);
        let function = match (self.resolve(callee), &module[callee].kind) {
            (_, ExprKind::New(ty)) => {
                let arguments = self.evaluate_arguments(syntax)?;
                return Ok(match program.resolve_type_name(current.unit, ty) {
                    Some(Symbol::Class(class)) => self.instantiate(class, arguments),
                    Some(Symbol::External(path)) => {
                        self.call_opaque_function(path.get_name(), &arguments)
                    }
                    _ => self.create_unknown(),
                });
            }
            (_, &ExprKind::BaseConstructor(index)) => {
                let base =
                    program.resolve_type_name(current.unit, &program.get_class(owner).bases[index]);
                let constructor = if let Some(Symbol::Class(base)) = base {
                    program.find_constructor(base)
                } else {
                    None
                };
                constructor.map_or(Value::Null, |id| {
                    Value::Function(id, self.read_receiver(owner).as_object())
                })
            }
            (_, ExprKind::Attribute { base, name, .. })
                if matches!(module[*base].kind, ExprKind::Super) =>
            {
                match program.find_member_in(&program.list_ancestors(owner)[1..], name) {
                    Some(Member::Function(id)) => {
                        Value::Function(id, self.read_receiver(owner).as_object())
                    }
                    _ => Value::Null,
                }
            }
            (Some(Symbol::External(path)), kind)
                if !matches!(kind, ExprKind::Attribute { .. })
                    || program.find_intrinsic(&path.segments, syntax.len()).is_some() =>
            {
                let arguments = self.evaluate_arguments(syntax)?;
                return self.call_library_function(&path.segments, &arguments, location);
            }
            (None | Some(Symbol::External(_)), ExprKind::Attribute { base, name, name_span }) => {
                let receiver = self.evaluate(*base)?;
                if self.find_member(&receiver, name).is_none() {
                    let arguments = self.evaluate_arguments(syntax)?;
                    let location = Location { span: name_span.to(location.span), ..location };
                    return Ok(self.call_library_method(&receiver, name, &arguments, location));
                }
                self.read_attribute(&receiver, name, location)
            }
            _ => self.evaluate_callee(callee)?,
        };
        let arguments = self.evaluate_arguments(syntax)?;
        Ok(self.call_value(&function, arguments))
    }

    pub fn call_value(&mut self, callee: &Value, mut arguments: Arguments) -> Value {
        let program = self.program;
        match *callee {
            Value::Function(id, receiver) => {
                let id = self.select_overload(id, &arguments);
                // In `Class.method(..)`, Python passes the class to a class method.
                let has_class_receiver = receiver.is_none()
                    && self.is_python()
                    && !program.get_function(id).decorators.is_empty();
                let receiver = receiver
                    .map(Value::Object)
                    .or(has_class_receiver.then(|| Value::Class(program.get_owner(id))));
                arguments
                    .positional
                    .splice(..0, receiver.filter(|_| program.get_function(id).has_receiver()));
                self.inline_function(id, arguments)
            }
            Value::Class(class) if program.get_class(class).kind == ClassKind::Namespace => {
                match program.find_member(class, program.dialect.call_method) {
                    Some(Member::Function(id)) => {
                        self.call_value(&Value::Function(id, None), arguments)
                    }
                    _ => self.instantiate(program.get_companion_class(class), arguments),
                }
            }
            Value::Class(class) => self.instantiate(class, arguments),
            Value::Lambda(expr, frame) if self.has_budget() => {
                self.call_lambda(expr, frame, arguments.positional)
            }
            // Scala's `map(key)`.
            _ if let [key] = &arguments.positional[..]
                && let Some(value) = self.find_element(callee, key) =>
            {
                value
            }
            _ => self.call_opaque_function("", &arguments),
        }
    }

    /// Returns the first overload of `id` that has a parameter for each argument.
    fn select_overload(&self, id: FunctionId, arguments: &Arguments) -> FunctionId {
        let accepts = |&id: &FunctionId| {
            let function = self.program.get_function(id);
            let count = arguments.positional.len()
                + arguments.named.len()
                + usize::from(function.has_receiver());
            let required = function
                .parameters
                .iter()
                .filter(|it| it.kind == ParameterKind::Single && it.default.is_none());
            (required.count()..=function.parameters.len()).contains(&count)
        };
        self.program.list_overloads(id).into_iter().find(accepts).unwrap_or(id)
    }

    fn instantiate(&mut self, class: TypeId, arguments: Arguments) -> Value {
        if is_library_class(self.program, class) {
            return self.call_opaque_function(&self.program.get_class(class).name, &arguments);
        }
        let instance = self.create_object(Kind::Instance(class));
        if let Some(constructor) = self.program.find_constructor(class) {
            self.call_value(&Value::Function(constructor, Some(instance)), arguments);
        }
        Value::Object(instance)
    }

    fn call_lambda(&mut self, expr: ExprId, frame: Frame, mut values: Vec<Value>) -> Value {
        let ExprKind::Lambda(lambda) = &self.program.get_module(frame.function.unit)[expr].kind
        else {
            return self.create_unknown();
        };
        // Scala 3 passes the elements of a pair to two parameters.
        if let ([pair], 2) = (&values[..], lambda.parameters.len()) {
            values = self.get_items(pair).unwrap_or_default().to_vec();
        } else if lambda.parameters.len() == 1 && values.len() > 1 {
            values = vec![self.create_collection(Kind::List, values)];
        }
        self.run_in_frame(frame, |this| {
            for (index, &(pattern, _)) in lambda.parameters.iter().enumerate() {
                let value = values.get(index).cloned().unwrap_or_else(|| this.create_unknown());
                this.bind_pattern(pattern, value);
            }
            this.evaluate_body(lambda.body)
        })
    }

    /// Inlines a call that may involve settings, or any other early in the evaluation, when it may
    /// compute a size.
    fn inline_function(&mut self, id: FunctionId, arguments: Arguments) -> Value {
        let values = arguments.list_values();
        let is_relevant = self.candidates.contains(&id)
            || self.step_count < REDUCED_CALL_STEPS
            || values.iter().any(|value| value.as_key().is_some() || self.has_settings(value));
        let is_recursive = self.frames.iter().any(|frame| frame.function == id && frame.index > 0);
        if !is_relevant || is_recursive || !self.has_budget() {
            values
                .iter()
                .filter_map(Value::as_object)
                .for_each(|it| self.objects[it].store.has_unknown_keys = true);
            return self.create_unknown();
        }
        self.evaluate_function(id, |this| this.bind_parameters(id, arguments))
    }

    /// Evaluates the body of `id` in a new frame. A parameter that `bind` does not set is unknown.
    pub fn evaluate_function(&mut self, id: FunctionId, bind: impl FnOnce(&mut Self)) -> Value {
        let Some(body) = self.program.get_function(id).body else { return self.create_unknown() };
        self.inlined.push(id);
        self.run_in_frame(Frame { function: id, index: self.inlined.len() }, |this| {
            bind(this);
            this.evaluate_body(body)
        })
    }

    /// Joins the value of `body` with those of its `return` expressions.
    fn evaluate_body(&mut self, body: ExprId) -> Value {
        let (outer, guard) = (std::mem::take(&mut self.returned), self.guard.clone());
        let outcome = self.evaluate(body);
        let mut results = std::mem::replace(&mut self.returned, outer);
        let final_guard = std::mem::replace(&mut self.guard, guard);
        results.extend(outcome.ok().map(|value| (final_guard, value)));
        self.join_values(results)
    }

    fn bind_parameters(&mut self, id: FunctionId, arguments: Arguments) {
        let Arguments { positional, mut named, is_incomplete } = arguments;
        let (function, mut positional) = (self.program.get_function(id), positional.into_iter());
        for parameter in &function.parameters {
            let name = &function.locals[parameter.slot as usize].name;
            let value = match parameter.kind {
                ParameterKind::Variadic | ParameterKind::Keywords if is_incomplete => None,
                ParameterKind::Variadic => {
                    Some(self.create_collection(Kind::List, &mut positional))
                }
                ParameterKind::Keywords => {
                    let map = self.create_object(Kind::Map);
                    for (name, value) in std::mem::take(&mut named) {
                        self.insert_entry(map, Value::new_text(&name, self.entry_location), value);
                    }
                    Some(Value::Object(map))
                }
                _ => {
                    let by_name =
                        named.extract_if(.., |(key, _)| key == name).last().map(|it| it.1);
                    let default = parameter.default.filter(|_| !is_incomplete);
                    by_name.or_else(|| positional.next()).or_else(|| self.evaluate(default?).ok())
                }
            };
            let variable = VariableId {
                function: FunctionIndex::new(id.index as usize),
                slot: parameter.slot,
            };
            let slot = self.get_variable_slot(GlobalId { unit: id.unit, variable });
            self.values.extend(value.map(|value| (slot, value)));
        }
    }
}
