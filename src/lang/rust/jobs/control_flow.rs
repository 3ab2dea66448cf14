//! Evaluates blocks, patterns and branches.

use std::collections::BTreeSet;

use super::interpreter::Interpreter;
use super::object::{Object, Value};
use crate::jobs::code::{Arm, Guard};
use crate::jobs::configuration::UNKNOWN;
use crate::jobs::keys;
use crate::lang::rust::syntax::ir::{self, Block, Expr, ExprKind, Pattern, Slot, Statement};

impl<'w> Interpreter<'_, 'w> {
    pub fn eval_block(&mut self, block: &'w Block) -> Value<'w> {
        for statement in &block.statements {
            match statement {
                Statement::Let(binding) => self.eval_let(binding),
                Statement::Expr(expr) => {
                    if let Value::Bottom = self.eval(expr) {
                        return Value::Bottom;
                    }
                }
            }
        }
        block.value.as_ref().map_or(Value::Tuple([].into()), |value| self.eval(value))
    }

    fn eval_let(&mut self, binding: &'w ir::Binding) {
        let Some(expr) = &binding.value else { return };
        // `let a = base.with(..); let b = base.with(..)` builds two jobs and does not modify
        // `base`, so the initializer is evaluated on a copy.
        let base = find_builder_base(expr)
            .filter(|&slot| self.get_local_name(slot) != "self")
            .filter(|_| matches!(binding.pattern, Pattern::Bind { .. }))
            .and_then(|slot| {
                Some((slot as usize, self.get_frame().locals[slot as usize].clone()?))
            });
        if let Some((slot, base)) = &base {
            self.get_frame().locals[*slot] = Some(self.copy_value(base));
        }
        let value = self.eval(expr);
        if let Some((slot, base)) = base {
            self.get_frame().locals[slot] = Some(base);
        }
        if let (Some(id), ir::Type::Path(_)) = (value.as_object(), &binding.ty) {
            self.objects[id].ty = self.program.resolve_type(self.get_scope(), &binding.ty);
        }
        self.bind_pattern(&binding.pattern, value);
    }

    /// Binds the variables of `pattern`. Returns whether `value` matches, if that is known.
    pub fn bind_pattern(&mut self, pattern: &'w Pattern, value: Value<'w>) -> Option<bool> {
        match pattern {
            Pattern::Wildcard => Some(true),
            Pattern::Bind { slot, inner, .. } => {
                let value = if let Value::Bottom = value { self.create_unknown() } else { value };
                self.get_frame().locals[*slot as usize] = Some(value);
                inner.is_none().then_some(true)
            }
            Pattern::Deref(inner) => self.bind_pattern(inner, value),
            Pattern::Tuple(items) if !items.iter().any(|item| matches!(item, Pattern::Rest)) => {
                for (index, item) in items.iter().enumerate() {
                    let part = self.read_field(&value, &index.to_string());
                    self.bind_pattern(item, part);
                }
                None
            }
            Pattern::Variant { path, fields } => {
                // `Some(x)` and `Ok(x)` are represented as `x`.
                let is_wrapper = matches!(path.last(), "Some" | "Ok");
                for (name, field) in fields {
                    let part =
                        if is_wrapper { value.clone() } else { self.read_field(&value, name) };
                    self.bind_pattern(field, part);
                }
                match &value {
                    Value::Variant(name) if !is_wrapper || name == "None" => {
                        Some(name == path.last())
                    }
                    _ if value.is_scalar() && (is_wrapper || path.last() == "None") => {
                        Some(is_wrapper)
                    }
                    _ => None,
                }
            }
            Pattern::Value(literal) => {
                let literal = self.eval(literal);
                (is_constant(&literal) && is_constant(&value)).then(|| literal.is_same(&value))
            }
            Pattern::Tuple(_) | Pattern::Rest | Pattern::Slice(_) | Pattern::Or(_) => None,
        }
    }

    pub fn eval_if(
        &mut self,
        condition: &'w Expr,
        then: &'w Expr,
        otherwise: Option<&'w Expr>,
    ) -> Value<'w> {
        let arms = match self.eval(condition) {
            Value::Bool(is_true) => vec![if is_true { Some(then) } else { otherwise }],
            _ => vec![Some(then), otherwise],
        };
        self.eval_arms(&arms)
    }

    pub fn eval_match(&mut self, scrutinee: &'w Expr, arms: &'w [ir::Arm]) -> Value<'w> {
        let (scrutinee, mut feasible_arms) = (self.eval(scrutinee), Vec::new());
        for arm in arms {
            let matches = self.bind_pattern(&arm.pattern, scrutinee.clone());
            feasible_arms.extend((matches != Some(false)).then_some(Some(&arm.body)));
            if matches == Some(true) && arm.guard.is_none() {
                break;
            }
        }
        self.eval_arms(&feasible_arms)
    }

    fn eval_arms(&mut self, arms: &[Option<&'w Expr>]) -> Value<'w> {
        let run = |this: &mut Self, index: usize| {
            arms[index].map_or(Value::Tuple([].into()), |arm| this.eval(arm))
        };
        if arms.len() == 1 { run(self, 0) } else { self.eval_alternatives(arms.len(), run) }
    }

    /// Evaluates each of `arm_count` arms from the same state, and joins their values and locals.
    pub fn eval_alternatives(
        &mut self,
        arm_count: usize,
        mut run: impl FnMut(&mut Self, usize) -> Value<'w>,
    ) -> Value<'w> {
        self.branch_count += 1;
        let (branch, outer_guard, entry_locals) =
            (self.branch_count, self.guard.clone(), self.get_frame().locals.clone());
        let (mut exits, mut has_diverging_setter) = (Vec::new(), false);
        for index in 0..arm_count {
            let guard = [&outer_guard[..], &[Arm { branch, index, arm_count }]].concat();
            let setting_count = self.setting_count;
            self.guard.clone_from(&guard);
            self.consume_steps(entry_locals.len() / 4);
            let value = run(self, index);
            let locals = std::mem::replace(&mut self.get_frame().locals, entry_locals.clone());
            match value {
                Value::Bottom => has_diverging_setter |= self.setting_count != setting_count,
                value => exits.push((guard, value, locals)),
            }
        }
        self.guard = outer_guard;
        for slot in 0..entry_locals.len() {
            let values =
                exits.iter().map(|(guard, _, locals)| Some((guard, locals[slot].as_ref()?)));
            if let Some(values) = values.collect::<Option<Vec<_>>>().filter(|it| !it.is_empty()) {
                self.get_frame().locals[slot] = Some(self.join_values(&values));
            }
        }
        // After `if c { conf.set(..); return; }`, the remaining code has the other arm's guard.
        if let (true, [(guard, ..)]) = (has_diverging_setter, &exits[..]) {
            self.guard.clone_from(guard);
        }
        self.join_values(&exits.iter().map(|(guard, value, _)| (guard, value)).collect::<Vec<_>>())
    }

    /// Joins `values`. If they differ, the result is a new object that has the settings of each
    /// value under that value's guard.
    pub fn join_values(&mut self, values: &[(&Guard, &Value<'w>)]) -> Value<'w> {
        let Some((_, first)) = values.first() else { return Value::Bottom };
        if values.iter().all(|(_, value)| value.is_same(first)) {
            return (*first).clone();
        }
        self.has_partial_setting |=
            values.iter().any(|(_, value)| keys::contains_pattern(&value.to_text()));
        let objects: Vec<_> =
            values.iter().filter_map(|(guard, it)| Some((*guard, it.as_object()?))).collect();
        let ty = objects.first().map(|&(_, id)| self.objects[id].ty.clone()).unwrap_or_default();
        let joined = self.create_object(Object { ty, ..Object::default() });
        let mut names = BTreeSet::new();
        for &(guard, id) in &objects {
            self.copy_settings(joined, id, guard);
            let fields = self.objects[id].fields.iter();
            let has_settings = |field: &Value| {
                field.as_object().is_some_and(|it| !self.objects[it].store.settings.is_empty())
            };
            names.extend(fields.filter(|it| has_settings(&it.1)).map(|(name, _)| name.clone()));
        }

        for name in names {
            let Some(field) = self.read_field(&Value::Object(joined), &name).as_object() else {
                continue;
            };
            for &(guard, id) in &objects {
                if let Some(part) = self.read_field(&Value::Object(id), &name).as_object() {
                    self.copy_settings(field, part, guard);
                }
            }
        }
        Value::Object(joined)
    }
}

fn is_constant(value: &Value) -> bool {
    value.is_scalar() && !value.to_text().contains(UNKNOWN)
}

/// Returns the variable at the start of a builder chain: `base` in `base.with(key, value).build()`.
fn find_builder_base(mut expr: &Expr) -> Option<Slot> {
    let mut has_arguments = false;
    loop {
        expr = match &expr.kind {
            ExprKind::Try(inner) | ExprKind::Await(inner) => inner,
            ExprKind::Method(call) if !call.name.ends_with("_mut") && call.name != "insert" => {
                has_arguments |= !call.args.is_empty();
                &call.receiver
            }
            ExprKind::Local(slot) if has_arguments => return Some(*slot),
            _ => return None,
        }
    }
}
