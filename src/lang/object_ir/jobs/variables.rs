//! Reads and assigns variables and fields. One that has no value yet is initialized on first use.

use super::call::Arguments;
use super::control_flow::{Jump, Outcome};
use super::evaluator::{Evaluator, Frame};
use super::library;
use super::object::{Kind, ObjectId, Value};
use crate::lang::object_ir::Intrinsic;
use crate::lang::object_ir::ir::{ExprId, ExprKind, FunctionIndex, Pattern, PatternId, VariableId};
use crate::lang::object_ir::program::{ExternalPath, GlobalId, Member, Symbol};
use crate::source::{Location, Name};
use crate::symbols::{FunctionId, TypeId, UnitId};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Slot {
    /// A variable in the frame with this index.
    Variable(usize, GlobalId),
    Field(ObjectId, Name),
    /// The receiver of a singleton object, or of a method that is not being called.
    Instance(TypeId),
    External(ExternalPath),
}

impl Evaluator<'_, '_> {
    pub fn write_slot(&mut self, slot: Slot, value: Value) {
        let previous = self.values.insert(slot.clone(), value);
        self.undo_log.push((slot, previous));
    }

    /// Reads `slot`. If it has no value, `initialize` computes one outside any branch.
    fn read_slot(
        &mut self,
        slot: Slot,
        initialize: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> Value {
        if let Some(value) = self.values.get(&slot) {
            return value.clone();
        }
        let (guard, undo_log) =
            (std::mem::take(&mut self.guard), std::mem::take(&mut self.undo_log));
        // An initializer that depends on its own slot reads this value.
        let unknown = self.create_unknown();
        self.values.insert(slot.clone(), unknown.clone());
        let value = initialize(self).unwrap_or(unknown);
        (self.guard, self.undo_log) = (guard, undo_log);
        self.values.insert(slot, value.clone());
        value
    }

    pub fn get_variable_slot(&self, id: GlobalId) -> Slot {
        let function = id.variable.function.in_unit(id.unit);
        let frame = self.frames.iter().rfind(|frame| frame.function == function);
        Slot::Variable(frame.map_or(0, |frame| frame.index), id)
    }

    /// Returns the pattern and the value of the only assignment of a variable.
    fn find_initializer(&self, id: GlobalId) -> Option<(PatternId, ExprId)> {
        let module = self.program.get_module(id.unit);
        let mut parameters = module[id.variable.function].parameters.iter();
        let [assignment] = module[id.variable].assignments[..] else { return None };
        let value = assignment
            .source
            .as_value()
            .filter(|_| parameters.all(|it| it.slot != id.variable.slot))?;
        Some((assignment.pattern, value))
    }

    fn read_variable(&mut self, id: GlobalId) -> Value {
        let slot = self.get_variable_slot(id);
        self.read_slot(slot.clone(), |this| {
            let function = &this.program.get_module(id.unit)[id.variable.function];
            if function.has_receiver() && function.parameters[0].slot == id.variable.slot {
                return Some(this.read_instance(function.owner.in_unit(id.unit)));
            }
            let (pattern, value) =
                this.find_initializer(id).filter(|_| matches!(slot, Slot::Variable(0, _)))?;
            this.run_detached(id.unit, value, |this| {
                let value = this.evaluate(value).ok()?;
                this.bind_pattern(pattern, value);
                this.values.get(&slot).cloned()
            })
        })
    }

    /// Calls `run` in the scope of the function that contains `expr`, which is not being called.
    pub fn run_detached<T>(
        &mut self,
        unit: UnitId,
        expr: ExprId,
        run: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let function = self.program.get_module(unit)[expr].function.in_unit(unit);
        self.run_in_frame(Frame { function, index: 0 }, run)
    }

    pub fn run_in_frame<T>(&mut self, frame: Frame, run: impl FnOnce(&mut Self) -> T) -> T {
        self.frames.push(frame);
        let result = run(self);
        self.frames.pop();
        result
    }

    fn read_instance(&mut self, class: TypeId) -> Value {
        self.read_slot(Slot::Instance(class), |this| {
            Some(Value::Object(this.create_object(Kind::Instance(class))))
        })
    }

    /// Returns the receiver of the innermost enclosing method of `class`.
    pub fn read_receiver(&mut self, class: TypeId) -> Value {
        let (FunctionId { unit, index }, module) = (self.get_frame().function, self.get_module());
        let mut functions =
            std::iter::successors(Some(FunctionIndex::new(index as usize)), |&it| {
                module[it].parent
            });
        match functions
            .find(|&it| module[it].has_receiver() && module[it].owner.in_unit(unit) == class)
        {
            Some(function) => {
                let variable = VariableId { function, slot: module[function].parameters[0].slot };
                self.read_variable(GlobalId { unit, variable })
            }
            None => self.read_instance(class),
        }
    }

    /// Evaluates a variable, a name or an attribute that is not called.
    pub fn evaluate_reference(&mut self, expr: ExprId) -> Outcome {
        let location = self.locate(expr);
        let value = match self.evaluate_callee(expr)? {
            Value::Function(id, receiver) if self.program.get_function(id).is_property => {
                self.call_value(&Value::Function(id, receiver), Arguments::default())
            }
            value => value,
        };
        // For `conf.set(KEY, ..)`, report the use of `KEY` and not its definition.
        let is_constant = match self.resolve(expr) {
            Some(&Symbol::Variable(id)) => {
                let module = self.program.get_module(id.unit);
                self.find_initializer(id)
                    .is_some_and(|(_, it)| matches!(module[it].kind, ExprKind::Text(_)))
            }
            _ => false,
        };
        Ok(match value.as_key() {
            Some((key, _)) if is_constant => Value::new_text(key, location),
            _ => value,
        })
    }

    /// Like [`Self::evaluate`], but does not call a property.
    pub fn evaluate_callee(&mut self, expr: ExprId) -> Outcome {
        let location = self.locate(expr);
        Ok(match (self.resolve(expr), &self.get_module()[expr].kind) {
            (Some(&Symbol::Variable(id)), _) => self.read_variable(id),
            (Some(&Symbol::Function(id)), _) => Value::Function(id, None),
            (Some(&Symbol::Class(id)), _) => Value::Class(id),
            (Some(Symbol::Member(class, name)), _) => {
                let receiver = self.read_receiver(*class);
                self.read_attribute(&receiver, name, location)
            }
            (Some(Symbol::External(path)), _) => self.read_external(path, location),
            (_, ExprKind::Attribute { base, name, .. }) => {
                let base = self.evaluate(*base)?;
                self.read_attribute(&base, name, location)
            }
            (_, ExprKind::Variable(_) | ExprKind::Name(_)) => self.create_unknown(),
            _ => self.evaluate(expr)?,
        })
    }

    fn read_external(&mut self, path: &ExternalPath, location: Location) -> Value {
        let name = path.get_name();
        if let Some(key) = library::get_constant_key(name) {
            return Value::new_text(key, location);
        }
        match self.program.find_intrinsic(&path.segments, 0) {
            Some(Intrinsic::List) if !self.is_python() => self.create_collection(Kind::List, []),
            Some(Intrinsic::Map) if !self.is_python() => self.create_collection(Kind::Map, []),
            // Each use of `SparkSession.builder` creates a builder.
            _ if path.segments.iter().any(|segment| segment == "builder") => self.create_unknown(),
            _ => self.read_slot(Slot::External(path.clone()), |this| {
                let is_variable = path.segments.len() == 1
                    && !path.is_imported
                    && name.starts_with(char::is_lowercase);
                (!is_variable).then(|| Value::Object(this.create_object(Kind::External)))
            }),
        }
    }

    /// Returns the workspace-defined member `name` of `base`.
    pub fn find_member(&self, base: &Value, name: &str) -> Option<Member> {
        match (base, self.get_kind(base)) {
            (&Value::Class(class), _) | (_, Some(Kind::Instance(class))) => {
                self.program.find_member(class, name)
            }
            _ => None,
        }
    }

    pub fn read_attribute(&mut self, base: &Value, name: &Name, location: Location) -> Value {
        match (self.find_member(base, name), base.as_object()) {
            (Some(Member::Function(id)), receiver) => Value::Function(id, receiver),
            (Some(Member::Variable(id)), _) => self.read_variable(id),
            // Scala calls a method without parentheses.
            (None, id)
                if !self.is_python()
                    && (id.is_none_or(|id| self.objects[id].is_collection())
                        || self.has_settings(base)
                        || name == "getConfiguration") =>
            {
                self.call_library_method(base, name, &Arguments::default(), location)
            }
            (_, Some(id)) => {
                self.read_slot(Slot::Field(id, name.clone()), |this| match this.objects[id].kind {
                    Kind::Instance(class) => this.evaluate_field_initializer(class, name),
                    // `spark.conf` changes a session that is running, and not the sizes of its containers.
                    _ => (name == "conf" && this.objects[id].kind == Kind::External)
                        .then(|| Value::Object(this.create_object(Kind::External))),
                })
            }
            _ => self.create_unknown(),
        }
    }

    /// Evaluates the only value of a field, for an instance whose constructor was not evaluated.
    fn evaluate_field_initializer(&mut self, class: TypeId, name: &Name) -> Option<Value> {
        let declarations = self.program.list_field_declarations(class, name);
        let mut assigned =
            declarations.iter().filter(|(_, field)| field.is_mutable || !field.values.is_empty());
        let (&(owner, field), None) = (assigned.next()?, assigned.next()) else { return None };
        let (&[value], false) = (&field.values[..], field.is_mutable) else { return None };
        self.run_detached(owner.unit, value, |this| this.evaluate(value).ok())
    }

    pub fn assign(&mut self, target: ExprId, value: Value) -> Result<(), Jump> {
        let (base, name) = match (self.resolve(target), &self.get_module()[target].kind) {
            (Some(&Symbol::Variable(id)), _) => {
                self.write_slot(self.get_variable_slot(id), value);
                return Ok(());
            }
            (Some(Symbol::Member(class, name)), _) => (self.read_receiver(*class), name),
            (_, ExprKind::Attribute { base, name, .. }) => (self.evaluate(*base)?, name),
            (_, &ExprKind::Index(base, key)) => {
                let (base, key) = (self.evaluate(base)?, self.evaluate(key)?);
                base.as_object().inspect(|&map| self.insert_entry(map, key, value));
                return Ok(());
            }
            _ => return Ok(()),
        };
        base.as_object().inspect(|&id| self.write_slot(Slot::Field(id, name.clone()), value));
        Ok(())
    }

    /// Binds the variables of `pattern`. Returns whether `value` matches, if that is known.
    pub fn bind_pattern(&mut self, pattern: PatternId, value: Value) -> Option<bool> {
        let bind_all = |this: &mut Self, parts: &[PatternId], values: Vec<Value>| {
            let results: Vec<_> =
                parts.iter().zip(values).map(|(&it, value)| this.bind_pattern(it, value)).collect();
            if results.contains(&Some(false)) {
                Some(false)
            } else {
                results.into_iter().try_fold(true, |_, it| it)
            }
        };
        match &self.get_module()[pattern] {
            Pattern::Wildcard => Some(true),
            Pattern::Target(target) => self.assign(*target, value).ok().map(|()| true),
            Pattern::Literal(literal) => match self.evaluate(*literal).ok()? {
                Value::Null if self.get_items(&value).is_some() => Some(false),
                literal => literal.test_equality(&value),
            },
            Pattern::All(parts) => bind_all(self, parts, vec![value; parts.len()]),
            Pattern::Sequence(parts)
                if let Some(items) =
                    self.get_items(&value).filter(|it| it.len() == parts.len()) =>
            {
                bind_all(self, parts, items.to_vec())
            }
            Pattern::Sequence(parts) | Pattern::Instance(_, parts) | Pattern::Any(parts) => {
                let values = parts.iter().map(|_| self.create_unknown()).collect();
                bind_all(self, parts, values);
                None
            }
            Pattern::Rest(inner) => {
                let rest = self.create_unknown();
                self.bind_pattern(*inner, rest)
            }
        }
    }
}
