//! Evaluates branches and loops. The settings of each arm are recorded under its guard.

use rustc_hash::{FxHashMap, FxHashSet};

use super::evaluator::Evaluator;
use super::object::{Kind, Value};
use super::variables::Slot;
use crate::jobs::Layer;
use crate::jobs::code::{Arm, Guard, GuardedSetting};
use crate::jobs::configuration::UNKNOWN;
use crate::lang::object_ir::ir::{self, ExprId, ExprKind, LoopControl};

#[derive(Clone, Copy, PartialEq)]
pub enum Jump {
    Return,
    Throw,
    Break,
    Continue,
}

pub type Outcome = Result<Value, Jump>;

impl Evaluator<'_, '_> {
    pub fn evaluate_control_flow(&mut self, kind: &ExprKind) -> Outcome {
        match *kind {
            ExprKind::If(ref arms, otherwise) => self.evaluate_if(arms, otherwise),
            ExprKind::Match(value, ref arms) => self.evaluate_match(value, arms),
            ExprKind::Not(operand) => {
                let truth = self.evaluate_condition(operand)?;
                Ok(self.create_bool(truth.map(|truth| !truth)))
            }
            ExprKind::And(left, right) | ExprKind::Or(left, right) => {
                let left = self.evaluate(left)?;
                match self.get_truth(&left) {
                    Some(truth) if truth == matches!(kind, ExprKind::Or(..)) => Ok(left),
                    Some(_) => self.evaluate(right),
                    None => self.evaluate_alternatives(2, |this, index| {
                        if index == 0 { Ok(left.clone()) } else { this.evaluate(right) }
                    }),
                }
            }
            ExprKind::Matches(value, pattern) => {
                let value = self.evaluate(value)?;
                let is_match = self.bind_pattern(pattern, value);
                Ok(self.create_bool(is_match))
            }
            ExprKind::Loop(ir::Loop {
                control: LoopControl::For(pattern, collection),
                body,
                ..
            }) => {
                let collection = self.evaluate(collection)?;
                self.for_each_item(&collection, |this, item| {
                    this.bind_pattern(pattern, item);
                    this.evaluate(body)
                })
            }
            ExprKind::Loop(ir::Loop { body, .. }) => {
                self.evaluate_optional(|this| this.evaluate(body))
            }
            ExprKind::Try { body, ref handlers, finally } => {
                let arms = [&[body], &handlers[..]].concat();
                let outcome = self
                    .evaluate_alternatives(arms.len(), |this, index| this.evaluate(arms[index]));
                finally.map(|finally| self.evaluate(finally)).transpose()?;
                outcome
            }
            ExprKind::With { context, pattern, body } => {
                let value = self.evaluate(context)?;
                pattern.map(|pattern| self.bind_pattern(pattern, value));
                self.evaluate(body)
            }
            _ => Ok(self.create_unknown()),
        }
    }

    pub fn create_bool(&mut self, truth: Option<bool>) -> Value {
        truth.map_or_else(|| self.create_unknown(), Value::Bool)
    }

    pub fn get_truth(&self, value: &Value) -> Option<bool> {
        match value {
            Value::Null => Some(false),
            Value::Bool(truth) => Some(*truth),
            Value::Int(number) => Some(*number != 0),
            Value::Text(text, _) if &**text != UNKNOWN.encode_utf8(&mut [0; 4]) => {
                Some(!text.is_empty())
            }
            _ => self.get_items(value).map(|items| !items.is_empty()),
        }
    }

    fn evaluate_condition(&mut self, condition: ExprId) -> Result<Option<bool>, Jump> {
        self.evaluate(condition).map(|value| self.get_truth(&value))
    }

    fn evaluate_if(&mut self, arms: &[(ExprId, ExprId)], otherwise: Option<ExprId>) -> Outcome {
        let mut bodies = Vec::new();
        for &(condition, body) in arms {
            let truth = self.evaluate_condition(condition)?;
            bodies.extend((truth != Some(false)).then_some(Some(body)));
            if truth == Some(true) {
                return self.evaluate_bodies(&bodies);
            }
        }
        bodies.push(otherwise);
        self.evaluate_bodies(&bodies)
    }

    fn evaluate_match(&mut self, value: ExprId, arms: &[ir::Arm]) -> Outcome {
        let (value, mut bodies) = (self.evaluate(value)?, Vec::new());
        for arm in arms {
            let is_match = self.bind_pattern(arm.pattern, value.clone());
            bodies.extend((is_match != Some(false)).then_some(Some(arm.body)));
            if is_match == Some(true) && arm.guard.is_none() {
                return self.evaluate_bodies(&bodies);
            }
        }
        // Scala throws if no arm matches.
        bodies.extend(self.is_python().then_some(None));
        self.evaluate_bodies(&bodies)
    }

    fn evaluate_bodies(&mut self, bodies: &[Option<ExprId>]) -> Outcome {
        self.evaluate_alternatives(bodies.len(), |this, index| {
            bodies[index].map_or(Ok(Value::Null), |body| this.evaluate(body))
        })
    }

    /// Evaluates code that may run any number of times.
    pub fn evaluate_optional(&mut self, mut run: impl FnMut(&mut Self) -> Outcome) -> Outcome {
        self.evaluate_alternatives(
            2,
            |this, index| if index == 0 { run(this) } else { Ok(Value::Null) },
        )?;
        Ok(self.create_unknown())
    }

    /// Calls `visit` with each element of `collection`, or once with an unknown element.
    pub fn for_each_item(
        &mut self,
        collection: &Value,
        mut visit: impl FnMut(&mut Self, Value) -> Outcome,
    ) -> Outcome {
        if let Some(items) = self.get_items(collection).filter(|_| self.has_budget()).map(Vec::from)
        {
            for item in items {
                match visit(self, item) {
                    Ok(_) | Err(Jump::Continue) => {}
                    Err(Jump::Break) => break,
                    Err(jump) => return Err(jump),
                }
            }
            return Ok(Value::Null);
        }
        // The settings of a map remain known if a branch has added some of them.
        let store =
            collection.as_object().map(|id| self.objects[id].store.clone()).unwrap_or_default();
        let outer_guard = self.guard.clone();
        for GuardedSetting { setting, guard } in
            store.settings.iter().filter(|it| it.setting.layer == Layer::Code)
        {
            if !self.has_budget() {
                break;
            }
            self.guard.extend(guard.iter().filter(|arm| !outer_guard.contains(arm)));
            let pair =
                [&setting.key, &setting.value].map(|text| Value::new_text(text, setting.location));
            let pair = self.create_collection(Kind::List, pair);
            _ = visit(self, pair);
            self.guard.clone_from(&outer_guard);
        }
        if !store.is_empty() && !store.has_unknown_keys {
            return Ok(Value::Null);
        }
        self.evaluate_optional(|this| {
            let item = this.create_unknown();
            visit(this, item)
        })
    }

    /// Evaluates each of `arm_count` arms from the same state, and joins their values and variables.
    pub fn evaluate_alternatives(
        &mut self,
        arm_count: usize,
        mut run: impl FnMut(&mut Self, usize) -> Outcome,
    ) -> Outcome {
        if arm_count == 1 {
            return run(self, 0);
        }
        self.branch_count += 1;
        let (branch, outer_guard, setting_count) =
            (self.branch_count, self.guard.clone(), self.setting_count);
        let (mut exits, mut slots, mut jump) = (Vec::new(), Vec::new(), Jump::Throw);
        for index in 0..arm_count {
            let guard = [&outer_guard[..], &[Arm { branch, index, arm_count }]].concat();
            self.guard.clone_from(&guard);
            let log_length = self.undo_log.len();
            let outcome = run(self, index);
            let mut writes = FxHashMap::default();
            for (slot, previous) in self.undo_log.split_off(log_length).into_iter().rev() {
                let value = self.values.remove(&slot);
                self.values.extend(previous.map(|previous| (slot.clone(), previous)));
                let is_dead = outcome == Err(Jump::Return)
                    && matches!(slot, Slot::Variable(frame, _) if frame == self.get_frame().index);
                if let Some(value) = value.filter(|_| !is_dead && !writes.contains_key(&slot)) {
                    slots.push(slot.clone());
                    writes.insert(slot, value);
                }
            }
            self.consume_steps(writes.len() + guard.len());
            match outcome {
                Err(Jump::Throw) => {}
                Err(Jump::Return) if writes.is_empty() => jump = Jump::Return,
                // The variables of an arm that jumps are read later, so they take part in the join.
                Err(own) => {
                    jump = own;
                    exits.push((guard, None, writes));
                }
                Ok(value) => exits.push((guard, Some(value), writes)),
            }
        }
        self.guard = outer_guard;
        let mut joined = FxHashSet::default();
        for slot in
            slots.into_iter().filter(|slot| !exits.is_empty() && joined.insert(slot.clone()))
        {
            let previous = self.values.get(&slot).cloned().unwrap_or_else(|| self.create_unknown());
            let values = exits.iter().map(|(guard, _, writes)| {
                (guard.clone(), writes.get(&slot).unwrap_or(&previous).clone())
            });
            let value = self.join_values(values.collect());
            self.write_slot(slot, value);
        }
        let results: Vec<_> =
            exits.into_iter().filter_map(|(guard, value, _)| Some((guard, value?))).collect();
        match &results[..] {
            [] => return Err(jump),
            // After `if a: conf.set(..); return`, the remaining code has the other arm's guard.
            [(guard, _)] if self.setting_count != setting_count => self.guard.clone_from(guard),
            _ => {}
        }
        Ok(self.join_values(results))
    }

    /// Joins `values`. If they differ, the result is a new object that has the settings of each
    /// value under that value's guard.
    pub fn join_values(&mut self, values: Vec<(Guard, Value)>) -> Value {
        let Some((_, first)) = values.first() else { return self.create_unknown() };
        if values
            .iter()
            .all(|(_, value)| value == first || value.test_equality(first) == Some(true))
        {
            return first.clone();
        }
        let kind = values
            .iter()
            .filter_map(|(_, value)| self.get_kind(value))
            .reduce(|left, right| if left == right { left } else { Kind::Opaque });
        let joined = self.create_object(kind.unwrap_or_default());
        self.objects[joined].items = None;
        for (guard, value) in &values {
            let Some(id) = value.as_object() else { continue };
            let mut store = self.objects[id].store.clone();
            store.has_unknown_keys |= store.is_empty() && self.objects[id].items.is_none();
            self.objects[joined].store.arguments = store.arguments.clone();
            // The number of settings can double in each branch.
            if self.has_budget() {
                self.step_count += self.objects[joined].store.extend(store, guard);
            }
        }
        self.objects[joined].store.has_unknown_keys |= !self.has_budget();
        Value::Object(joined)
    }
}
