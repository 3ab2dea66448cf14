//! Patterns and `match`.

use super::RustWalker;
use super::path::Resolution;
use crate::interpreter::{ElementKey, Interpreter, Mutability, Projection, Value};
use crate::lang::rust::resolve::is_state_extractor;
use crate::lang::rust::syntax::ir::{Arm, Expr, ExprKind, Path, Pattern};
use crate::source::Name;
use crate::symbols::{FieldKey, Type};
use crate::trace::{FALSE, InstructionId, Operator, TRUE};

/// A tuple element after `..`, whose index is unknown.
const UNKNOWN_INDEX: Name = Name::new_static("?");

impl<'w> RustWalker<'_, 'w> {
    /// Returns a reference if one of `patterns` binds by reference, and else the value.
    pub(super) fn evaluate_scrutinee(
        &self,
        core: &mut Interpreter,
        expr: &'w Expr,
        patterns: impl IntoIterator<Item = &'w Pattern>,
    ) -> Value {
        if patterns.into_iter().any(binds_by_reference) {
            return self.evaluate_place(core, expr, Mutability::Mutable);
        }
        self.evaluate(core, expr)
    }

    pub(super) fn evaluate_match(
        &self,
        core: &mut Interpreter,
        scrutinee: &'w Expr,
        arms: &'w [Arm],
    ) -> Value {
        let scrutinee =
            self.evaluate_scrutinee(core, scrutinee, arms.iter().map(|arm| &arm.pattern));
        let mut finished_paths = Vec::new();
        for (index, arm) in arms.iter().enumerate() {
            let mut condition = self.bind_pattern(core, &arm.pattern, scrutinee.clone());
            if let Some(guard) = &arm.guard {
                condition = core.run_conjunction(condition, |core| self.evaluate_term(core, guard));
            }
            // A match is exhaustive, so its last arm needs no test.
            let other_arms = (index + 1 < arms.len()).then(|| core.fork_path(condition));
            let value = self.evaluate(core, &arm.body);
            let Some(other_arms) = other_arms else {
                return core.join_paths(finished_paths, value);
            };
            finished_paths.push(core.switch_path(other_arms, value));
        }
        core.mark_unreachable();
        Value::Bottom
    }

    /// Binds the pattern's variables, and returns the condition under which it matches `value`.
    pub(super) fn bind_pattern(
        &self,
        core: &mut Interpreter,
        pattern: &'w Pattern,
        value: Value,
    ) -> InstructionId {
        match pattern {
            Pattern::Wildcard | Pattern::Rest => TRUE,
            Pattern::Bind { slot, inner, .. } => {
                core.bind_local(*slot as usize, value.clone());
                inner.as_ref().map_or(TRUE, |inner| self.bind_pattern(core, inner, value))
            }
            Pattern::Deref(inner) => {
                let value = if binds_by_reference(inner) { value } else { core.load(&value) };
                self.bind_pattern(core, inner, value)
            }
            Pattern::Tuple(elements) => {
                let leading_count =
                    elements.iter().take_while(|it| !matches!(it, Pattern::Rest)).count();
                let keys = (0..leading_count).map(FieldKey::positional);
                let keys = keys.chain(std::iter::repeat(FieldKey::named(UNKNOWN_INDEX)));
                self.bind_parts(core, &value, TRUE, keys.map(Projection::Field).zip(elements))
            }
            Pattern::Slice(elements) => self.bind_slice(core, elements, &value),
            Pattern::Variant { path, fields } => self.bind_variant(core, path, fields, &value),
            // The first alternative is bound last, so its bindings are the ones that remain.
            Pattern::Or(alternatives) => {
                alternatives.iter().rev().fold(FALSE, |any_matches, alternative| {
                    let matches = self.bind_pattern(core, alternative, value.clone());
                    core.trace.create_binary(Operator::Or, matches, any_matches)
                })
            }
            Pattern::Value(expected) => {
                let term = core.convert_to_term(&value);
                match expected.kind {
                    ExprKind::Bool(true) => term,
                    ExprKind::Bool(false) => core.trace.create_not(term),
                    _ if let Some((start, end)) = self.evaluate_range(core, expected) => {
                        core.test_bounds(term, start, end)
                    }
                    _ => {
                        let expected = self.evaluate_term(core, expected);
                        core.trace.create_binary(Operator::Eq, term, expected)
                    }
                }
            }
        }
    }

    /// Returns the conjunction of `condition` and of the parts' conditions.
    fn bind_parts(
        &self,
        core: &mut Interpreter,
        value: &Value,
        mut condition: InstructionId,
        parts: impl IntoIterator<Item = (Projection, &'w Pattern)>,
    ) -> InstructionId {
        for (projection, pattern) in parts {
            if !matches!(pattern, Pattern::Wildcard | Pattern::Rest) {
                let part = core.borrow_projection(value, projection);
                let matches = self.bind_pattern(core, pattern, part);
                condition = core.trace.create_binary(Operator::And, condition, matches);
            }
        }
        condition
    }

    fn bind_slice(
        &self,
        core: &mut Interpreter,
        elements: &'w [Pattern],
        value: &Value,
    ) -> InstructionId {
        let (slice, rest_index) =
            (core.convert_to_collection(value), elements.iter().position(is_rest));
        let fixed_count = (elements.len() - usize::from(rest_index.is_some())) as i64;
        let comparison = if rest_index.is_some() { Operator::Ge } else { Operator::Eq };
        let min_length = core.trace.create_int(fixed_count);
        let has_length = core.trace.create_binary(comparison, slice.length, min_length);
        if let Some(rest_index) = rest_index {
            let length = core.trace.add_constant(slice.length, -fixed_count);
            let rest = Value::list(length, core.summarize_elements(&slice));
            self.bind_pattern(core, &elements[rest_index], rest);
        }
        let mut parts = Vec::new();
        for (index, element) in elements.iter().enumerate().filter(|(_, element)| !is_rest(element))
        {
            let is_after_rest = rest_index.is_some_and(|rest_index| index > rest_index);
            let key = if is_after_rest {
                ElementKey::Last
            } else {
                ElementKey::At(core.trace.create_int(index as i64))
            };
            parts.push((Projection::Element(key), element));
        }
        self.bind_parts(core, value, has_length, parts)
    }

    fn bind_variant(
        &self,
        core: &mut Interpreter,
        path: &'w Path,
        fields: &'w [(Name, Pattern)],
        value: &Value,
    ) -> InstructionId {
        let list_parts = |variant: Option<Name>| {
            fields.iter().map(move |(name, pattern)| {
                (
                    Projection::Field(FieldKey { variant: variant.clone(), name: name.clone() }),
                    pattern,
                )
            })
        };
        match path.get_standard_variant() {
            "Some" | "Ok" => {
                let is_present = core.convert_to_optional(value).is_present;
                if let [(_, Pattern::Wildcard)] = fields {
                    core.record_binding(value, None, core.get_span());
                }
                let parts = fields.iter().map(|(_, pattern)| (Projection::Payload, pattern));
                return self.bind_parts(core, value, is_present, parts);
            }
            "None" | "Err" => {
                let is_present = core.convert_to_optional(value).is_present;
                let (is_absent, error) = (core.trace.create_not(is_present), core.create_untyped());
                return self.bind_parts(core, &error, is_absent, list_parts(None));
            }
            _ => {}
        }
        let (ty, variant) = match self.resolve_path(path, core.get_frame().id) {
            Resolution::Constant(_) => {
                let (expected, term) =
                    (self.evaluate_path(core, path), core.convert_to_term(value));
                let expected = core.convert_to_term(&expected);
                return core.trace.create_binary(Operator::Eq, term, expected);
            }
            Resolution::Constructor(ty, variant) => (ty, variant),
            _ if let [(_, state)] = fields
                && path.segments.len() == 1
                && is_state_extractor(path.last()) =>
            {
                return self.bind_pattern(core, state, value.clone());
            }
            // An unqualified external name with fields is more likely a struct than a variant.
            _ if path.segments.len() == 1 && !fields.is_empty() => (Type::Unknown, None),
            _ => (Type::Unknown, path.segments.last().cloned()),
        };
        let value = core.coerce(value.clone(), &ty, core.get_span());
        let has_variant = match (&variant, core.load(&value)) {
            (None, _) => TRUE,
            (Some(variant), Value::Object(object)) => core.test_variant(&object, variant.clone()),
            _ => core.create_unknown_term(),
        };
        self.bind_parts(core, &value, has_variant, list_parts(variant))
    }
}

/// Whether the pattern is `..` or `name @ ..`.
fn is_rest(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Bind { inner: Some(inner), .. } => matches!(**inner, Pattern::Rest),
        _ => matches!(pattern, Pattern::Rest),
    }
}

fn binds_by_reference(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Bind { is_by_reference: by_reference, .. } => *by_reference,
        Pattern::Deref(inner) => binds_by_reference(inner),
        Pattern::Tuple(parts) | Pattern::Slice(parts) | Pattern::Or(parts) => {
            parts.iter().any(binds_by_reference)
        }
        Pattern::Variant { fields, .. } => {
            fields.iter().any(|(_, field)| binds_by_reference(field))
        }
        Pattern::Wildcard | Pattern::Rest | Pattern::Value(_) => false,
    }
}
