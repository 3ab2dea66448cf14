//! Blocks, `let` statements and assignments.

use super::RustWalker;
use super::expectation::Expectation;
use super::usage::find_root_variable;
use crate::facts::GapCause;
use crate::interpreter::{Call, Interpreter, Mutability, ReceiverAccess, Value};
use crate::lang::rust::resolve::is_shared_cell;
use crate::lang::rust::syntax::ir::{self, Binding, Block, Expr, ExprKind, Statement};
use crate::source::Span;
use crate::symbols::Type;

const LOG_MACROS: [&str; 5] = ["trace", "debug", "info", "warn", "error"];

impl<'w> RustWalker<'_, 'w> {
    pub(super) fn evaluate_block(&self, core: &mut Interpreter, block: &'w Block) -> Value {
        for statement in &block.statements {
            core.begin_statement(statement.span());
            match statement {
                Statement::Let(binding) => self.evaluate_let(core, binding),
                Statement::Expr(expr) => {
                    let value = self.evaluate(core, expr);
                    core.record_binding(&value, None, expr.span);
                    if let ExprKind::Macro(call) = &expr.kind {
                        self.assume_macro_assignment(core, call, expr.span);
                    }
                }
            }
        }
        block.value.iter().for_each(|tail| core.begin_statement(tail.span));
        self.evaluate_optional(core, block.value.as_ref())
    }

    /// A statement such as `add_filter!(frame, ..)`, which is not expanded, may assign to a mutable
    /// first argument. That is treated as `frame = opaque(frame)`.
    fn assume_macro_assignment(&self, core: &mut Interpreter, call: &'w ir::Macro, span: Span) {
        let (name, first) =
            (call.path.last(), call.args.as_ref().unwrap_or(&call.fragments).first());
        let only_reads =
            name.contains("assert") || name.starts_with("pin") || LOG_MACROS.contains(&name);
        if let Some(first) = first.filter(|_| core.is_in_loop() && !only_reads)
            && self.get_receiver_access(core, first) != ReceiverAccess::Immutable
        {
            let target = self.evaluate_place(core, first, Mutability::Mutable);
            core.assume_assignment(&target, &Call::new(name, Vec::new(), span));
        }
    }

    fn evaluate_let(&self, core: &mut Interpreter, binding: &'w Binding) {
        let Some(source) = binding.value.as_ref().filter(|_| !core.is_unreachable()) else {
            return;
        };
        let value = match &binding.ty {
            ir::Type::Unknown => self.evaluate_scrutinee(core, source, [&binding.pattern]),
            ty => self.evaluate_expecting(
                core,
                source,
                Expectation { ty: Some(ty), ..Default::default() },
            ),
        };
        let value = core.coerce(value, &self.resolve_type(core, &binding.ty), source.span);
        let value = if is_shared_cell(&binding.ty) { core.ensure_shared(value) } else { value };
        let local =
            self.get_scope(core).get_bound_local(&binding.pattern).filter(|local| local.is_used);
        core.record_binding(&value, local.map(|local| local.name.as_str()), binding.span);
        let matches = self.bind_pattern(core, &binding.pattern, value);
        if let Some(otherwise) = &binding.otherwise {
            core.run_branch(matches, |_| Value::Bottom, |core| self.evaluate(core, otherwise));
        }
    }

    pub(super) fn evaluate_assignment(
        &self,
        core: &mut Interpreter,
        target: &'w Expr,
        source: &'w Expr,
    ) -> Value {
        record_untyped_update(core, target, source);
        let value = self.evaluate(core, source);
        let moves_field = match &source.kind {
            ExprKind::Method(call) => call.name == "take",
            kind => matches!(kind, ExprKind::Field(..)),
        };
        if moves_field {
            core.record_unlinking(&value, source.span);
        }
        self.assign_target(core, target, value, source.span);
        Value::Bottom
    }

    fn assign_target(&self, core: &mut Interpreter, target: &'w Expr, value: Value, span: Span) {
        if let ExprKind::Tuple(targets) = &target.kind {
            for (index, target) in targets.iter().enumerate() {
                let element = core.read_tuple_element(&value, index);
                self.assign_target(core, target, element, span);
            }
        } else if let Some(path) =
            self.evaluate_place(core, target, Mutability::Mutable).get_referent()
        {
            core.assign(&path, value, span);
        }
    }
}

/// In a loop, `x = x.method(..)` on a value that no model describes may extend lineage unnoticed.
fn record_untyped_update(core: &mut Interpreter, target: &Expr, source: &Expr) {
    if let ExprKind::Local(slot) = target.kind
        && core.is_in_loop()
        && find_root_variable(source) == Some(slot)
        && let Value::Object(object) = core.read_local(slot as usize)
    {
        match &object.ty {
            Type::Unknown => {
                let name = core.get_variable(core.get_frame().id, slot as usize).format_path(&[]);
                core.record_gap(GapCause::UnknownType, &name, target.span);
            }
            Type::External(name) => core.record_gap(GapCause::UnmodelledType, name, target.span),
            _ => {}
        }
    }
}
