//! Branches, loops, exception handlers and context managers.

use super::ObjectWalker;
use crate::interpreter::{Interpreter, LoopSpec, Termination, Value};
use crate::lang::object_ir::ir::{Arm, ExprId, ExprKind, Loop, LoopControl, PatternId};
use crate::trace::{InstructionId, LoopKind, Op, Operator, ZERO};

/// The condition that `value` counts as true.
pub fn convert_to_condition(core: &mut Interpreter, value: &Value) -> InstructionId {
    match core.load(value) {
        Value::Scalar(term) => match &core.trace[term].op {
            Op::Text(text) => {
                let is_true = !text.is_empty();
                core.trace.create_int(i64::from(is_true))
            }
            Op::Length(_) => core.trace.create_is_positive(term),
            Op::Binary(Operator::Lt | Operator::Eq | Operator::And | Operator::Or, ..) => term,
            Op::Int(_) | Op::Float(_) | Op::Binary(..) => {
                core.trace.create_binary(Operator::Ne, term, ZERO)
            }
            _ => term,
        },
        Value::Collection(collection) => core.trace.create_is_positive(collection.length),
        Value::Optional(optional)
            if matches!(optional.payload, Value::Scalar(_) | Value::Collection(_)) =>
        {
            let is_true = convert_to_condition(core, &optional.payload);
            core.trace.create_binary(Operator::And, optional.is_present, is_true)
        }
        Value::Optional(optional) => optional.is_present,
        other => core.convert_to_term(&other),
    }
}

impl ObjectWalker<'_, '_> {
    pub(super) fn evaluate_condition(&self, core: &mut Interpreter, expr: ExprId) -> InstructionId {
        let module = self.get_module(core);
        let (operator, left, right) = match module[expr].kind {
            ExprKind::And(left, right) => (Operator::And, left, right),
            ExprKind::Or(left, right) => (Operator::Or, left, right),
            _ => {
                let value = self.evaluate_reference(core, expr);
                return convert_to_condition(core, &value);
            }
        };
        let combine = |core: &mut Interpreter| {
            let left = self.evaluate_condition(core, left);
            Value::Scalar(self.combine_conditions(core, operator, left, right))
        };
        let value = core.with_expression(module[expr].span, combine);
        core.convert_to_term(&value)
    }

    fn combine_conditions(
        &self,
        core: &mut Interpreter,
        operator: Operator,
        left: InstructionId,
        right: ExprId,
    ) -> InstructionId {
        if operator == Operator::And {
            return core.run_conjunction(left, |core| self.evaluate_condition(core, right));
        }
        let right = self.evaluate_condition(core, right);
        core.trace.create_binary(Operator::Or, left, right)
    }

    /// `left and right` or `left or right`, whose result is one of the operands.
    pub(super) fn evaluate_logic(
        &self,
        core: &mut Interpreter,
        operator: Operator,
        left: ExprId,
        right: ExprId,
    ) -> Value {
        let (left, symbol) =
            (self.evaluate_loaded(core, left), if operator == Operator::And { "&&" } else { "||" });
        if self.program.dialect.overloads_logic() && !matches!(left, Value::Scalar(_)) {
            let right = self.evaluate(core, right);
            return self.apply_operator(core, symbol, left, right);
        }
        let condition = convert_to_condition(core, &left);
        if matches!(left, Value::Scalar(term) if term == condition && core.trace[term].op != Op::Unknown)
            || self.program.dialect.overloads_logic()
        {
            return Value::Scalar(self.combine_conditions(core, operator, condition, right));
        }
        let evaluate_right = |core: &mut Interpreter| self.evaluate(core, right);
        match operator {
            Operator::And => core.run_branch(condition, evaluate_right, |_| left.clone()),
            _ => core.run_branch(
                condition,
                |core| super::access::dereference(core, &left).1,
                evaluate_right,
            ),
        }
    }

    pub(super) fn evaluate_if(
        &self,
        core: &mut Interpreter,
        arms: &[(ExprId, ExprId)],
        otherwise: Option<ExprId>,
    ) -> Value {
        let mut earlier = Vec::new();
        for &(condition, body) in arms {
            let condition = self.evaluate_condition(core, condition);
            let other_path = core.fork_path(condition);
            let value = self.evaluate(core, body);
            earlier.push(core.switch_path(other_path, value));
        }
        let value = otherwise.map_or(Value::Bottom, |body| self.evaluate(core, body));
        core.join_paths(earlier, value)
    }

    pub(super) fn evaluate_arms(
        &self,
        core: &mut Interpreter,
        value: &Value,
        arms: &[Arm],
    ) -> Value {
        let mut earlier = Vec::new();
        for arm in arms {
            let mut matches = self.bind_pattern(core, arm.pattern, value.clone());
            if let Some(guard) = arm.guard {
                matches = self.combine_conditions(core, Operator::And, matches, guard);
            }
            let other_path = core.fork_path(matches);
            let value = self.evaluate(core, arm.body);
            earlier.push(core.switch_path(other_path, value));
        }
        // Where a match is an expression, a value that no arm matches is an error.
        if self.program.dialect.has_exhaustive_match() {
            core.mark_unreachable();
        }
        core.join_paths(earlier, Value::Bottom)
    }

    pub(super) fn evaluate_loop(&self, core: &mut Interpreter, syntax: &Loop) -> Value {
        let module = self.get_module(core);
        let body = module[syntax.body].span;
        let function = self.program.get_function(self.get_function(core));
        for &slot in &function.summary.conditional_slots {
            let mut offsets = function.locals[slot as usize].assignments.iter().map(|it| it.offset);
            if core.read_local(slot as usize).is_bottom()
                && offsets.any(|offset| (body.start..=body.end).contains(&offset))
            {
                core.bind_local(slot as usize, Value::absent());
            }
        }
        let mut spec = LoopSpec::new(LoopKind::Loop, syntax.header, body);
        let test = |core: &mut Interpreter, condition| {
            let condition = self.evaluate_condition(core, condition);
            core.fork_path(condition);
        };
        match syntax.control {
            LoopControl::For(pattern, iterable) => {
                let iterable = self.evaluate_loaded(core, iterable);
                core.run_for_each(&iterable, spec, &mut |core, element| {
                    self.bind_pattern(core, pattern, element);
                    self.evaluate(core, syntax.body);
                })
            }
            LoopControl::While(condition) if matches!(module[condition].kind, ExprKind::Int(1)) => {
                spec.termination = Termination::JumpOnly;
                core.run_loop(spec, &mut |core, _| _ = self.evaluate(core, syntax.body))
            }
            LoopControl::While(condition) => core.run_loop(spec, &mut |core, _| {
                test(core, condition);
                self.evaluate(core, syntax.body);
            }),
            LoopControl::DoWhile(condition) => core.run_loop(spec, &mut |core, _| {
                self.evaluate(core, syntax.body);
                test(core, condition);
            }),
        };
        Value::Bottom
    }

    /// An exception skips the whole body, and does so in every iteration or in none. That makes it
    /// an option, so a checkpoint inside `try` still truncates.
    pub(super) fn evaluate_try(
        &self,
        core: &mut Interpreter,
        body: ExprId,
        handlers: &[ExprId],
        finally: Option<ExprId>,
    ) -> Value {
        let mut earlier = Vec::new();
        for &handler in handlers {
            let is_raised = core.create_invariant();
            let is_raised = core.convert_to_term(&is_raised);
            let other_path = core.fork_path(is_raised);
            let value = self.evaluate(core, handler);
            earlier.push(core.switch_path(other_path, value));
        }
        let value = self.evaluate(core, body);
        let value = core.join_paths(earlier, value);
        finally.iter().for_each(|&finally| _ = self.evaluate(core, finally));
        value
    }

    pub(super) fn evaluate_with(
        &self,
        core: &mut Interpreter,
        context: ExprId,
        pattern: Option<PatternId>,
        body: ExprId,
    ) -> Value {
        let context = self.evaluate(core, context);
        pattern.iter().for_each(|&pattern| _ = self.bind_pattern(core, pattern, context.clone()));
        core.run_in_context(&context, |core| self.evaluate(core, body))
    }
}
