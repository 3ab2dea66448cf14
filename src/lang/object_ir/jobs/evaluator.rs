//! The state of an evaluation, and the evaluation of expressions to compile-time values.

use rustc_hash::{FxHashMap, FxHashSet};

use super::control_flow::{Jump, Outcome};
use super::object::{Kind, Object, Value};
use super::variables::Slot;
use crate::budget::{CALL_STEPS, INTERPRETER_STEPS};
use crate::jobs::code::{Guard, GuardedSetting, JobVariant, Submission};
use crate::jobs::configuration::UNKNOWN;
use crate::jobs::keys;
use crate::lang::object_ir::ir::{ExprId, ExprKind, FunctionKind, Module};
use crate::lang::object_ir::program::{Program, Symbol};
use crate::source::{Language, Location};
use crate::symbols::FunctionId;
use crate::trace::visit_reachable;

pub struct Evaluation {
    pub variants: Vec<JobVariant>,
    /// The functions that were inlined, other than the entry function.
    pub inlined: Vec<FunctionId>,
    /// Whether the code that uses the entry function may complete or decide its settings.
    pub produces_settings: bool,
}

/// One call of a function. The variables of a function that is not being called have index 0.
#[derive(Clone, Copy, PartialEq)]
pub struct Frame {
    pub function: FunctionId,
    pub index: usize,
}

pub struct Evaluator<'p, 'w> {
    pub program: &'p Program<'w>,
    /// The functions that contain a key, or use a function or a constant that does.
    pub candidates: &'p FxHashSet<FunctionId>,
    pub name: &'w str,
    pub entry_location: Location,
    pub objects: Vec<Object>,
    pub values: FxHashMap<Slot, Value>,
    /// Each assigned slot with its previous value, so that a branch can be undone.
    pub undo_log: Vec<(Slot, Option<Value>)>,
    /// The active calls. The last is the current one.
    pub frames: Vec<Frame>,
    /// The functions of all calls so far.
    pub inlined: Vec<FunctionId>,
    /// The results of the `return` expressions of the current call.
    pub returned: Vec<(Guard, Value)>,
    pub guard: Guard,
    pub branch_count: usize,
    /// The number of settings recorded so far, on all objects.
    pub setting_count: usize,
    pub variants: Vec<JobVariant>,
    pub step_count: usize,
}

impl<'p, 'w> Evaluator<'p, 'w> {
    pub fn run(
        program: &'p Program<'w>,
        candidates: &'p FxHashSet<FunctionId>,
        entry: FunctionId,
    ) -> Evaluation {
        let function = program.get_function(entry);
        let name = match function.kind {
            FunctionKind::Body => {
                program.get_source(entry.unit).path.file_name().and_then(|it| it.to_str())
            }
            _ => None,
        };
        let (objects, values, undo_log, frames, inlined, returned, guard, variants) =
            Default::default();
        let mut this = Self {
            program,
            candidates,
            name: name.unwrap_or(program.get_call_name(entry)),
            entry_location: program.locate(entry.unit, function.name_span),
            objects,
            values,
            undo_log,
            frames,
            inlined,
            returned,
            guard,
            variants,
            branch_count: 0,
            setting_count: 0,
            step_count: 0,
        };
        let result = this.evaluate_function(entry, |_| {});
        for id in 0..this.objects.len() {
            this.emit_variants(id, &this.objects[id].guard.clone(), Submission::NotObserved);
        }
        this.inlined.retain(|&id| id != entry);
        let produces_settings = this.may_need_users(entry, &result);
        Evaluation { variants: this.variants, inlined: this.inlined, produces_settings }
    }

    /// Whether settings leave `entry`, whose result is `result`, or may depend on its arguments.
    fn may_need_users(&self, entry: FunctionId, result: &Value) -> bool {
        let function = self.program.get_function(entry);
        let is_shared = |slot: &Slot| match slot {
            Slot::Variable(frame, id) => {
                let mut parameters = function.parameters.iter();
                *frame == 1
                    && (function.kind == FunctionKind::Body
                        || parameters.any(|it| it.slot == id.variable.slot))
            }
            _ => self.undo_log.iter().any(|(written, _)| written == slot),
        };
        let is_undecided = |it: &GuardedSetting| {
            keys::affects_memory(&it.setting.key)
                && (it.setting.value.contains(UNKNOWN) || !it.guard.is_empty())
        };
        let mut settings = self.objects.iter().flat_map(|object| &object.store.settings);
        self.contains_settings(result)
            || self.values.iter().any(|(slot, it)| self.contains_settings(it) && is_shared(slot))
            || (!function.parameters.is_empty() && settings.any(is_undecided))
    }

    /// Whether `value` or an element has a memory setting, or is a string that may become one.
    fn contains_settings(&self, value: &Value) -> bool {
        let is_key =
            |it: &Value| matches!(it, Value::Text(text, _) if keys::may_configure_memory(text));
        let mut is_found = is_key(value);
        visit_reachable(value.as_object(), |id, pending| {
            let Object { items, store, .. } = &self.objects[id];
            is_found |= items.iter().flatten().any(is_key)
                || store.settings.iter().any(|it| keys::affects_memory(&it.setting.key));
            pending.extend(items.iter().flatten().filter_map(Value::as_object));
        });
        is_found
    }

    pub fn consume_steps(&mut self, step_count: usize) {
        self.step_count += step_count;
    }

    /// Once this is false, no call is inlined and no loop is unrolled.
    pub fn has_budget(&self) -> bool {
        self.step_count < CALL_STEPS
    }

    pub fn get_frame(&self) -> Frame {
        *self.frames.last().expect("the entry function has a frame")
    }

    pub fn get_module(&self) -> &'w Module {
        self.program.get_module(self.get_frame().function.unit)
    }

    pub fn locate(&self, expr: ExprId) -> Location {
        self.program.locate(self.get_frame().function.unit, self.get_module()[expr].span)
    }

    pub fn resolve(&self, expr: ExprId) -> Option<&'p Symbol<'w>> {
        self.program.resolve(self.get_frame().function.unit, expr)
    }

    pub fn is_python(&self) -> bool {
        self.program.dialect.language == Language::Python
    }

    pub fn evaluate(&mut self, expr: ExprId) -> Outcome {
        self.consume_steps(1);
        if self.step_count > INTERPRETER_STEPS {
            return Ok(self.create_unknown());
        }
        stacker::maybe_grow(256 << 10, 4 << 20, || self.evaluate_kind(expr))
    }

    fn evaluate_kind(&mut self, expr: ExprId) -> Outcome {
        let (module, location) = (self.get_module(), self.locate(expr));
        Ok(match &module[expr].kind {
            ExprKind::Null => Value::Null,
            // The IR represents a Boolean as a number.
            &ExprKind::Int(number) => match self.program.workspace.get_text(location) {
                "True" | "true" | "False" | "false" => Value::Bool(number != 0),
                _ => Value::Int(number),
            },
            &ExprKind::Float(number) => Value::Float(number),
            ExprKind::Text(text) => Value::new_text(text, location),
            ExprKind::Interpolation(parts) => self.interpolate(parts, location)?,
            ExprKind::Tuple(items) | ExprKind::List(items) => {
                let list = self.create_object(Kind::List);
                for (&item, value) in items.iter().zip(self.evaluate_operands(items)?) {
                    match module[item].kind {
                        ExprKind::Spread(_) => self.extend_object(list, &value),
                        _ => self.push_item(list, value),
                    }
                }
                Value::Object(list)
            }
            ExprKind::Map(entries) => {
                let map = self.create_object(Kind::Map);
                for &(key, value) in entries {
                    let values =
                        self.evaluate_operands(&Vec::from_iter(key.into_iter().chain([value])))?;
                    match key {
                        Some(_) => self.insert_entry(map, values[0].clone(), values[1].clone()),
                        None => self.extend_object(map, &values[0]),
                    }
                }
                Value::Object(map)
            }
            ExprKind::Lambda(_) => Value::Lambda(expr, self.get_frame()),
            ExprKind::Variable(_) | ExprKind::Name(_) | ExprKind::Attribute { .. } => {
                self.evaluate_reference(expr)?
            }
            &ExprKind::Index(base, index) => {
                let (base, index) = (self.evaluate(base)?, self.evaluate(index)?);
                self.find_element(&base, &index).unwrap_or_else(|| self.create_unknown())
            }
            ExprKind::Call { callee, arguments } => {
                self.evaluate_call(*callee, arguments, location)?
            }
            ExprKind::Binary(operator, left, right) => {
                let operands = self.evaluate_operands(&[*left, *right])?;
                self.apply_operator(operator, &operands[0], &operands[1], location)
            }
            ExprKind::CompoundAssign(operator, target, value) => {
                let (old, value) = (self.evaluate(*target)?, self.evaluate(*value)?);
                let new = self.apply_compound_operator(operator, &old, &value, location);
                self.assign(*target, new)?;
                Value::Null
            }
            &ExprKind::Assign(pattern, value) => {
                let value = self.evaluate(value)?;
                self.bind_pattern(pattern, value.clone());
                value
            }
            ExprKind::Cast(inner, _) | ExprKind::Spread(inner) | ExprKind::Discard(inner) => {
                self.evaluate(*inner)?
            }
            &ExprKind::Elements(inner) => {
                let value = self.evaluate(inner)?;
                // A loop over a Python dictionary visits its keys.
                match self.get_kind(&value) {
                    Some(Kind::Map) if self.is_python() => self.list_keys(&value),
                    _ => value,
                }
            }
            ExprKind::Block(exprs) => {
                exprs.iter().try_fold(Value::Null, |_, &it| self.evaluate(it))?
            }
            &ExprKind::Return(value) => {
                let value = value.map_or(Ok(Value::Null), |value| self.evaluate(value))?;
                self.returned.push((self.guard.clone(), value));
                return Err(Jump::Return);
            }
            ExprKind::Throw => return Err(Jump::Throw),
            ExprKind::Break => return Err(Jump::Break),
            ExprKind::Continue => return Err(Jump::Continue),
            kind => return self.evaluate_control_flow(kind),
        })
    }

    /// Evaluates `exprs`. If the first is a key, its location is extended over its value.
    pub fn evaluate_operands(&mut self, exprs: &[ExprId]) -> Result<Vec<Value>, Jump> {
        let mut values =
            exprs.iter().map(|&expr| self.evaluate(expr)).collect::<Result<Vec<_>, _>>()?;
        if let ([Value::Text(text, location), ..], &[key, value]) = (&mut values[..], exprs)
            && keys::is_key(text)
            && *location == self.locate(key)
        {
            location.span = location.span.to(self.locate(value).span);
        }
        Ok(values)
    }

    fn interpolate(&mut self, parts: &[ExprId], location: Location) -> Outcome {
        let has_specifiers =
            !self.is_python() && self.program.workspace.get_text(location).starts_with("f\"");
        let mut text = String::new();
        for &part in parts {
            let has_specifier = has_specifiers
                || (self.is_python() && matches!(self.get_module()[part].kind, ExprKind::Block(_)));
            match self.evaluate(part)? {
                // The IR drops the format specifier, which decides how a fraction is printed.
                Value::Float(_) if has_specifier => text.push(UNKNOWN),
                // Scala's `f"$gb%dg"`.
                Value::Text(literal, _) if has_specifiers && literal.starts_with('%') => {
                    text += literal.split_once(char::is_alphabetic).map_or("", |it| it.1)
                }
                value => text += &value.to_text(),
            }
        }
        Ok(self.create_text(&text, location))
    }

    pub fn create_text(&mut self, text: &str, location: Location) -> Value {
        self.consume_steps(text.len() / 64);
        Value::new_text(text, location)
    }
}
