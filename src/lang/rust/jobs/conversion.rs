//! Evaluates the `Display` and `From` implementations of user-defined types.

use super::interpreter::Interpreter;
use super::object::Value;
use crate::jobs::sites::get_unique;
use crate::lang::rust::syntax::ir::{Expr, ExprKind};
use crate::lang::rust::syntax::visit;
use crate::source::{Location, NameHash};
use crate::symbols::FunctionTable;
use crate::symbols::{FunctionId, Type};

/// The local slot of `f` in `fmt(&self, f)`.
const FORMATTER_SLOT: usize = 1;

impl<'w> Interpreter<'_, 'w> {
    /// Evaluates `to_string` or `into` on `value`, if the workspace defines the implementation.
    pub fn apply_conversion(
        &mut self,
        value: &Value<'w>,
        method: &str,
        location: Location,
    ) -> Option<Value<'w>> {
        match method {
            _ if !self.has_user_defined_type(value) => None,
            "to_string" => self.apply_display(value, location),
            "into" => {
                let accepts_value = |id| {
                    self.program.iter_parameter_types(id).any(|(_, ty)| self.has_type(value, &ty))
                };
                let from = self.find_unique_function("from", |id| {
                    self.implements_trait(id, "From") && accepts_value(id)
                })?;
                // A conversion that sets no key is treated as the identity, which keeps the
                // settings.
                if !self.candidates.contains(from)
                    && !self.find_objects_with_settings(value).is_empty()
                {
                    return None;
                }
                self.inline_call(from, std::slice::from_ref(value))
            }
            _ => None,
        }
    }

    fn apply_display(&mut self, value: &Value<'w>, location: Location) -> Option<Value<'w>> {
        let fmt = self.find_unique_function("fmt", |id| {
            self.implements_trait(id, "Display") && self.is_method_of(id, value)
        })?;
        self.program.get_body(fmt).filter(|body| has_only_direct_writes(&body.value))?;
        let (frame, branch_count) = (self.frames.len(), self.branch_count);
        self.inline_call(fmt, &[value.clone(), Value::new_string("", location)])?;
        let text = self.frames[frame].locals.get(FORMATTER_SLOT)?.as_ref()?.to_text();
        // The output of an arm that returns early is lost, so a body that branches is unknown.
        (self.branch_count == branch_count).then(|| Value::new_string(&text, location))
    }

    /// Returns the function `name` that satisfies `predicate`, if it is unique.
    pub fn find_unique_function(
        &self,
        name: &str,
        predicate: impl Fn(FunctionId) -> bool,
    ) -> Option<FunctionId> {
        let named = self.program.list_functions_named(NameHash::new(name));
        get_unique(named.iter().copied().filter(|&id| predicate(id)))
    }

    fn implements_trait(&self, id: FunctionId, name: &str) -> bool {
        let block = self.program.get_parent_impl(id).map(|block| self.program.get_impl(block));
        block.is_some_and(|block| block.trait_name.as_deref() == Some(name))
    }

    /// Whether the function `id` is implemented for the type of `value`.
    pub fn is_method_of(&self, id: FunctionId, value: &Value<'w>) -> bool {
        self.program
            .get_parent_impl(id)
            .is_some_and(|block| self.has_type(value, &self.program.get_self_type(block)))
    }

    fn has_user_defined_type(&self, value: &Value<'w>) -> bool {
        let is_user_defined = |id: usize| matches!(self.objects[id].ty, Type::UserDefined(..));
        matches!(value, Value::Variant(_)) || value.as_object().is_some_and(is_user_defined)
    }

    fn has_type(&self, value: &Value<'w>, ty: &Type) -> bool {
        match (value, ty) {
            (Value::Variant(name), &Type::UserDefined(ty, _)) => {
                self.program.find_variant_index(ty, name).is_some()
            }
            (&Value::Object(id), &Type::UserDefined(ty, _)) => {
                matches!(self.objects[id].ty, Type::UserDefined(own, _) if own == ty)
            }
            _ => false,
        }
    }
}

/// Whether `body` uses the formatter only in `write!` and `write_str`. The output of a call such as
/// `self.0.fmt(f)` is not tracked.
fn has_only_direct_writes(body: &Expr) -> bool {
    let is_formatter =
        |expr: &Expr| matches!(expr.kind, ExprKind::Local(slot) if slot as usize == FORMATTER_SLOT);
    let (mut use_count, mut write_count) = (0, 0);
    visit::walk(body, &mut |expr| {
        use_count += usize::from(is_formatter(expr));
        write_count += usize::from(match &expr.kind {
            ExprKind::Macro(call) if call.path.last() == "write" => {
                call.args.iter().flatten().next().is_some_and(is_formatter)
            }
            ExprKind::Method(call) => call.name == "write_str" && is_formatter(&call.receiver),
            _ => false,
        });
    });
    use_count == write_count
}
