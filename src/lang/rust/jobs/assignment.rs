//! Assignment to variables, fields and elements. To havoc a value is to make it unknown.

use std::collections::BTreeMap;

use super::interpreter::Interpreter;
use super::object::{ObjectId, Value};
use crate::jobs::code::names::Setter;
use crate::jobs::config::Setting;
use crate::jobs::configuration::UNKNOWN;
use crate::lang::rust::syntax::ir::{Expr, ExprKind};
use crate::source::Location;

impl<'w> Interpreter<'_, 'w> {
    pub fn assign_place(&mut self, target: &'w Expr, value: Value<'w>, location: Location) {
        match &target.kind {
            ExprKind::Local(slot) => self.get_frame().locals[*slot as usize] = Some(value),
            ExprKind::Deref(inner) | ExprKind::Reference { referent: inner, .. } => {
                self.assign_place(inner, value, location)
            }
            ExprKind::Tuple(places) => places.iter().for_each(|target| self.havoc_place(target)),
            ExprKind::Field(base, name) => {
                let owner = self.eval(base);
                if let Value::Tuple(parts) = &owner {
                    let replace_element = |(index, old): (usize, &Value<'w>)| {
                        if name.parse() == Ok(index) { value.clone() } else { old.clone() }
                    };
                    let elements = parts.iter().enumerate().map(replace_element).collect();
                    return self.assign_place(base, Value::Tuple(elements), location);
                }
                let old = self.read_field(&owner, name);
                let Some(id) = owner.as_object() else { return };
                // A conditional assignment of a different scalar makes the field unknown.
                let is_conditional = self.objects[id].guard != self.guard;
                let is_unknown =
                    is_conditional && value.as_object().is_none() && !old.is_same(&value);
                let value = if is_unknown { self.create_unknown() } else { value };
                self.objects[id].fields.retain(|(field, _)| field != name);
                self.objects[id].fields.push((name.clone(), value));
            }
            ExprKind::Index(owner, index) => match (self.eval(owner), self.eval(index)) {
                (Value::Object(map), Value::String(key, _)) => {
                    self.set_key(map, Setter::Set, &Value::String(key, location), value.to_text());
                    self.objects[map].items = None;
                }
                (Value::Object(list), index) => self.assign_item(list, &index, value),
                _ => {}
            },
            _ => {}
        }
    }

    /// Makes `target` unknown, unless it contains an object: mutation preserves identity.
    pub fn havoc_place(&mut self, target: &'w Expr) {
        if is_place(target) && self.eval(target).as_object().is_none() {
            let unknown = self.create_unknown();
            self.assign_place(target, unknown, self.get_location(target.span));
        }
    }

    fn assign_item(&mut self, list: ObjectId, index: &Value<'w>, value: Value<'w>) {
        let object = &mut self.objects[list];
        match (object.items.take(), index) {
            (Some(mut items), &Value::Int(index))
                if object.guard == self.guard && (index as usize) < items.len() =>
            {
                items[index as usize] = value;
                (object.items, object.store.settings) = (Some(Vec::new()), Vec::new());
                self.consume_steps(items.len());
                items.into_iter().for_each(|item| self.push_item(list, item));
            }
            _ => {
                // For `args[i] = value` with an unknown `i`: assume that a setting replaces the one
                // with the same key, and that any other value may replace any setting.
                let setting_count = self.setting_count;
                self.push_item(list, value);
                if self.setting_count == setting_count {
                    self.havoc_settings(list);
                }
            }
        }
    }

    /// Makes every setting of `list` unknown, after an unknown element was removed or replaced.
    pub fn havoc_settings(&mut self, list: ObjectId) {
        let settings = self.objects[list].store.settings.iter().map(|it| &it.setting);
        let keys: BTreeMap<_, _> =
            settings.map(|it| (it.key.clone(), (it.location, it.layer))).collect();
        self.consume_steps(self.objects[list].store.settings.len());
        for (key, (location, layer)) in keys {
            let setting = Setting { key, value: UNKNOWN.into(), location, layer };
            self.setting_count += self.objects[list].store.record(setting, &self.guard);
        }
    }

    /// Discards the fields and elements of an object, except for nested objects.
    pub fn havoc_contents(&mut self, id: ObjectId) {
        let object = &mut self.objects[id];
        object.fields.retain(|(_, field)| field.as_object().is_some());
        object.items.take_if(|items| items.iter().any(|item| item.as_object().is_none()));
    }

    /// Havocs each of `values` that is passed as `&mut` to a call that is not inlined.
    pub fn havoc_borrowed_arguments(&mut self, arg_exprs: &[Expr], values: &[Value<'w>]) {
        for (expr, value) in arg_exprs.iter().zip(values) {
            if let (Some(_), Some(id)) = (get_mutable_borrow_target(expr), value.as_object()) {
                self.havoc_contents(id);
            }
        }
    }
}

/// Returns `target` if `expr` is `&mut target`.
pub fn get_mutable_borrow_target(expr: &Expr) -> Option<&Expr> {
    if let ExprKind::Reference { is_mutable: true, referent: to } = &expr.kind {
        Some(to)
    } else {
        None
    }
}

fn is_place(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Field(inner, _)
        | ExprKind::Index(inner, _)
        | ExprKind::Deref(inner)
        | ExprKind::Reference { referent: inner, .. } => is_place(inner),
        kind => matches!(kind, ExprKind::Local(_)),
    }
}
