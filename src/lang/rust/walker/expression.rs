//! Expressions.

use super::expectation::Expectation;
use super::std_macro::{record_format_string, zip_macro_arguments};
use super::{RustWalker, identify_syntax};
use crate::engines::CardinalitySource;
use crate::facts::GapCause;
use crate::interpreter::{
    Call, ElementKey, Interpreter, Jump, JumpTargetKind, Mutability, Object, Projection, Value,
    Variable,
};
use crate::lang::rust::stdlib;
use crate::lang::rust::syntax::ir::{self, Expr, ExprKind};
use crate::source::Span;
use crate::symbols::{FieldKey, Type};
use crate::trace::{InstructionId, Op, Operator, Provenance, RecursiveTraversal, ZERO};

impl<'w> RustWalker<'_, 'w> {
    pub(super) fn evaluate(&self, core: &mut Interpreter, expr: &'w Expr) -> Value {
        self.evaluate_expecting(core, expr, Expectation::default())
    }

    pub(super) fn evaluate_expecting(
        &self,
        core: &mut Interpreter,
        expr: &'w Expr,
        expectation: Expectation<'w>,
    ) -> Value {
        core.with_expression(expr.span, |core| self.evaluate_kind(core, expr, expectation))
    }

    /// Evaluates `expr` and dereferences the result.
    pub(super) fn evaluate_loaded(&self, core: &mut Interpreter, expr: &'w Expr) -> Value {
        let value = self.evaluate(core, expr);
        core.load(&value)
    }

    pub(super) fn evaluate_term(&self, core: &mut Interpreter, expr: &'w Expr) -> InstructionId {
        let value = self.evaluate(core, expr);
        core.convert_to_term(&value)
    }

    pub(super) fn evaluate_optional(
        &self,
        core: &mut Interpreter,
        expr: Option<&'w Expr>,
    ) -> Value {
        expr.map_or(Value::Bottom, |expr| self.evaluate(core, expr))
    }

    fn evaluate_all(&self, core: &mut Interpreter, exprs: &'w [Expr]) -> Vec<Value> {
        exprs.iter().map(|expr| self.evaluate(core, expr)).collect()
    }

    /// Returns a reference if `expr` is a place expression, and else its value.
    pub(super) fn evaluate_place(
        &self,
        core: &mut Interpreter,
        expr: &'w Expr,
        mutability: Mutability,
    ) -> Value {
        let (base, projection) = match &expr.kind {
            ExprKind::Local(slot) => {
                return Value::reference(core.get_local_path(*slot as usize), mutability);
            }
            ExprKind::Deref(base) => (self.evaluate_place(core, base, mutability), None),
            ExprKind::Field(base, name) => {
                let field = Projection::Field(FieldKey::named(name.clone()));
                (self.evaluate_place(core, base, mutability), Some(field))
            }
            ExprKind::Index(base, index) if !matches!(index.kind, ExprKind::Range { .. }) => {
                let base = self.evaluate_place(core, base, mutability);
                (base, Some(Projection::Element(ElementKey::At(self.evaluate_term(core, index)))))
            }
            _ => return self.evaluate(core, expr),
        };
        match (base.get_referent(), projection) {
            (Some(path), projection) => {
                let (mut path, _) = core.resolve_references(path);
                path.projections.extend(projection);
                Value::reference(path, mutability)
            }
            (None, Some(projection)) => core.read_projection(&base, &projection),
            (None, None) => base,
        }
    }

    /// A shared reference stays a reference only as an argument, where the callee may write to a cell.
    pub(super) fn evaluate_arguments(
        &self,
        core: &mut Interpreter,
        arguments: &'w [Expr],
    ) -> Vec<Value> {
        let evaluate_argument = |argument: &'w Expr| match &argument.kind {
            ExprKind::Reference { is_mutable: false, referent: to } => {
                self.evaluate_place(core, to, Mutability::Shared)
            }
            ExprKind::Reference { is_mutable: true, referent: to } => {
                let value = self.evaluate_place(core, to, Mutability::Mutable);
                // In `visit(&mut Vec::new())`, the callee needs a variable to write to.
                if matches!(value, Value::Collection(_) | Value::Object(_))
                    && matches!(
                        to.kind,
                        ExprKind::List(_) | ExprKind::Struct(_) | ExprKind::Call(..)
                    )
                {
                    return Value::mutable_reference(
                        core.allocate_temporary(value, Variable::UnnamedArgument),
                    );
                }
                value
            }
            _ => self.evaluate(core, argument),
        };
        arguments.iter().map(evaluate_argument).collect()
    }

    fn evaluate_kind(
        &self,
        core: &mut Interpreter,
        expr: &'w Expr,
        expectation: Expectation<'w>,
    ) -> Value {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Int(value) => Value::Scalar(core.trace.create_int(*value)),
            ExprKind::Bool(value) => Value::Scalar(core.trace.create_int(i64::from(*value))),
            ExprKind::Float(digits) => {
                Value::Scalar(core.trace.create_float(digits.parse().unwrap_or_default()))
            }
            ExprKind::Text(text) => Value::Scalar(core.trace.create_text(text.clone())),
            ExprKind::Other => core.create_untyped(),
            ExprKind::Local(slot) => core.read_local(*slot as usize),
            ExprKind::Path(path) => self.evaluate_path(core, path),
            ExprKind::Field(base, name) => {
                let base = self.evaluate(core, base);
                core.read_projection(&base, &Projection::Field(FieldKey::named(name.clone())))
            }
            ExprKind::Index(base, index) => self.evaluate_index(core, base, index),
            ExprKind::Reference { is_mutable: true, referent: to } => {
                self.evaluate_place(core, to, Mutability::Mutable)
            }
            ExprKind::Reference { referent: to, .. } => self.evaluate(core, to),
            ExprKind::Deref(operand) => self.evaluate_loaded(core, operand),
            ExprKind::Not(operand) => {
                self.evaluate_unary(core, "not", operand, |trace, term| trace.create_not(term))
            }
            ExprKind::Negate(operand) => {
                self.evaluate_unary(core, "neg", operand, |trace, term| {
                    trace.create_binary(Operator::Sub, ZERO, term)
                })
            }
            ExprKind::Binary(Operator::And, left, right) => {
                let left = self.evaluate_term(core, left);
                Value::Scalar(core.run_conjunction(left, |core| self.evaluate_term(core, right)))
            }
            ExprKind::Binary(operator, left, right) => {
                let (left, right) =
                    (self.evaluate_loaded(core, left), self.evaluate_loaded(core, right));
                self.apply_operator(core, *operator, left, right)
            }
            ExprKind::Assign(target, source) => self.evaluate_assignment(core, target, source),
            ExprKind::CompoundAssign(operator, target, operand) => {
                self.evaluate_compound_assignment(core, *operator, target, operand)
            }
            ExprKind::Call(callee, arguments) => self.evaluate_call(core, callee, arguments),
            ExprKind::Method(call) => self.evaluate_method_call(core, call, expectation),
            ExprKind::Struct(literal) => self.evaluate_struct_literal(core, literal),
            ExprKind::Tuple(elements) if elements.is_empty() => Value::Bottom,
            ExprKind::Tuple(elements) => {
                let elements = self.evaluate_all(core, elements);
                core.create_tuple(elements)
            }
            ExprKind::List(elements) => {
                let (length, elements) = (
                    core.trace.create_int(elements.len() as i64),
                    self.evaluate_all(core, elements),
                );
                core.create_list(length, elements).into()
            }
            ExprKind::Repeat { element: item, count } => {
                let element = self.evaluate(core, item);
                Value::list(self.evaluate_term(core, count), element)
            }
            ExprKind::Range { .. } => {
                let (start, end) = self.evaluate_range(core, expr).unwrap_or((ZERO, None));
                core.create_range(start, end)
            }
            ExprKind::Cast(operand, ty) => {
                let value = self.evaluate_loaded(core, operand);
                core.coerce(value, &self.resolve_type(core, ty), span)
            }
            ExprKind::Try(operand) => {
                let value = self.evaluate_expecting(core, operand, expectation);
                match &operand.kind {
                    ExprKind::Macro(_) if value.is_absent() => core.jump_to(Jump::Return, value),
                    ExprKind::Call(callee, _)
                        if let ExprKind::Path(path) = &callee.kind
                            && path.get_standard_variant() == "Err" =>
                    {
                        core.jump_to(Jump::Return, value)
                    }
                    _ => core.unwrap_value(value, operand.span),
                }
            }
            ExprKind::Await(future) => self.evaluate_await(core, future),
            ExprKind::Closure(closure) => {
                let body = identify_syntax(&**closure);
                self.closures.borrow_mut().insert(body, closure);
                let captures = closure.captures.iter().map(|&slot| slot as usize);
                core.create_closure(body, closure.params.len(), captures, span)
            }
            ExprKind::Block(block) => match &block.label {
                Some(label) => {
                    let target = JumpTargetKind::Block(label.clone());
                    core.with_jump_target(target, |core| self.evaluate_block(core, block))
                }
                None => self.evaluate_block(core, block),
            },
            ExprKind::If { condition, then, otherwise } => {
                let condition = self.evaluate_term(core, condition);
                core.run_branch(
                    condition,
                    |core| self.evaluate(core, then),
                    |core| self.evaluate_optional(core, otherwise.as_deref()),
                )
            }
            ExprKind::Let(pattern, scrutinee) => {
                let scrutinee = self.evaluate_scrutinee(core, scrutinee, [&**pattern]);
                Value::Scalar(self.bind_pattern(core, pattern, scrutinee))
            }
            ExprKind::Match(scrutinee, arms) => self.evaluate_match(core, scrutinee, arms),
            ExprKind::Loop(syntax) => self.evaluate_loop(core, syntax),
            ExprKind::Break(label, value) => {
                let value = self.evaluate_optional(core, value.as_deref());
                core.jump_to(Jump::Break(label.as_ref()), value)
            }
            ExprKind::Continue(label) => {
                core.jump_to(Jump::Continue(label.as_ref()), Value::Bottom)
            }
            ExprKind::Return(value) => {
                let value = self.evaluate_optional(core, value.as_deref());
                core.jump_to(Jump::Return, value)
            }
            ExprKind::Abort => core.jump_to(Jump::Abort, Value::Bottom),
            ExprKind::Macro(call) => self.evaluate_macro(core, call, span),
        }
    }

    /// The start and the exclusive end of a range. Returns `None` if `expr` is not one.
    pub(super) fn evaluate_range(
        &self,
        core: &mut Interpreter,
        expr: &'w Expr,
    ) -> Option<(InstructionId, Option<InstructionId>)> {
        let ExprKind::Range { start, end, is_inclusive: inclusive } = &expr.kind else {
            return None;
        };
        let start = start.as_ref().map_or(ZERO, |start| self.evaluate_term(core, start));
        let end = end.as_ref().map(|end| self.evaluate_term(core, end));
        Some((start, end.map(|end| core.trace.add_constant(end, i64::from(*inclusive)))))
    }

    fn evaluate_index(&self, core: &mut Interpreter, base: &'w Expr, index: &'w Expr) -> Value {
        let base = self.evaluate_loaded(core, base);
        if let Some((start, end)) = self.evaluate_range(core, index) {
            let collection = core.convert_to_collection(&base);
            return core.slice_collection(&collection, start, end);
        }
        let key = ElementKey::At(self.evaluate_term(core, index));
        core.read_projection(&base, &Projection::Element(key))
    }

    /// An `async` function is interpreted when it is called, so its result is already known here.
    fn evaluate_await(&self, core: &mut Interpreter, future: &'w Expr) -> Value {
        let value = self.evaluate(core, future);
        match core.load(&value) {
            // `next().await` shows that the receiver is a stream.
            Value::Optional(optional)
                if let Op::HasNext(length) = core.trace[optional.is_present].op
                    && core.trace[length].provenance.cardinality.is_none() =>
            {
                let has_next = core.create_has_next(CardinalitySource::Stream, future.span);
                Value::optional(has_next, optional.payload.clone())
            }
            Value::Object(object) if core.is_boxed(&object.ty) => core.create_untyped(),
            _ => core.reinterpret_mark_as_truncation(value, future.span),
        }
    }

    fn evaluate_macro(&self, core: &mut Interpreter, call: &'w ir::Macro, span: Span) -> Value {
        let name = call.path.last();
        if stdlib::is_build_constant(name) {
            return core.create_invariant();
        } else if call.args.is_none() && core.is_in_loop() {
            core.record_gap(GapCause::OpaqueMacro, name, span);
        }
        let arguments =
            self.evaluate_arguments(core, call.args.as_ref().unwrap_or(&call.fragments));
        for printed in call.debug_argument_indices.iter().filter_map(|&index| arguments.get(index))
        {
            core.record_traversal(printed, RecursiveTraversal::Derive("Debug"), "{:?}", span);
        }
        if let Some(model) =
            self.find_macro_model(core, &call.path).filter(|_| !arguments.is_empty())
        {
            return core.apply_model_call(model, &Value::Bottom, Call::new(name, arguments, span));
        }
        if stdlib::is_error_macro(name) && arguments.iter().any(|it| matches!(it, Value::Scalar(_)))
        {
            return Value::absent();
        } else if let Some(zipped) = zip_macro_arguments(core, name, &arguments) {
            return zipped;
        }
        // A macro with a string literal formats its arguments. Any other may return them.
        let is_format =
            |it: &Value| matches!(*it, Value::Scalar(id) if core.trace.as_text(id).is_some());
        if !arguments.iter().any(is_format)
            && arguments
                .iter()
                .any(|it| core.load(it).get_class().is_some_and(|it| !it.is_user_defined()))
        {
            return core.call_opaque(Call::new(name, arguments, span), &Type::Unknown);
        }
        let Provenance { depends_on_parameter, element_of, skip, .. } =
            core.join_provenance(&arguments);
        let id = core.create_term(Provenance {
            depends_on_parameter,
            element_of,
            skip,
            ..Default::default()
        });
        if name == "format" {
            record_format_string(core, id, &arguments);
        }
        Object::new(id, if name == "format" { Type::Text } else { Type::Unknown }).into()
    }
}
