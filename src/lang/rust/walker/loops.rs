//! `for`, `while` and `loop`.

use super::RustWalker;
use super::expectation::Expectation;
use crate::interpreter::{Interpreter, LoopSpec, Termination, Value, Variable};
use crate::lang::rust::syntax::ir::{self, Expr, Pattern};
use crate::symbols::{FunctionId, FunctionTable};
use crate::trace::{LoopKind, ONE};

impl<'w> RustWalker<'_, 'w> {
    pub(super) fn evaluate_loop(&self, core: &mut Interpreter, syntax: &'w ir::Loop) -> Value {
        let mut spec = LoopSpec::new(LoopKind::Loop, syntax.header, syntax.body.span);
        spec.label.clone_from(&syntax.label);
        let condition = match &syntax.control {
            ir::LoopControl::For(pattern, iterable) => {
                return self.evaluate_for(core, spec, pattern, iterable, &syntax.body);
            }
            ir::LoopControl::While(condition) => Some(condition),
            ir::LoopControl::Infinite => {
                spec.termination = Termination::JumpOnly;
                None
            }
        };
        let (value, _) = core.run_loop(spec, &mut |core, _| {
            if let Some(condition) = condition {
                let condition = self.evaluate_term(core, condition);
                core.fork_path(condition);
            }
            self.evaluate(core, &syntax.body);
        });
        value
    }

    fn evaluate_for(
        &self,
        core: &mut Interpreter,
        spec: LoopSpec,
        pattern: &'w Pattern,
        iterable: &'w Expr,
        body: &'w Expr,
    ) -> Value {
        let (iterable, header) =
            (self.evaluate_expecting(core, iterable, Expectation::ITERATED), spec.header);
        let run_body = |core: &mut Interpreter, element| {
            self.bind_pattern(core, pattern, element);
            self.evaluate(core, body);
        };
        if let Some(next) = self.find_modifying_next(core, &iterable) {
            let iterator = core.allocate_temporary(iterable, Variable::ITERATOR);
            core.run_loop(spec, &mut |core, _| {
                let result = core.call_function(
                    next,
                    vec![Value::mutable_reference(iterator.clone())],
                    header,
                );
                let element = core.convert_to_optional(&result);
                core.fork_path(element.is_present);
                run_body(core, element.payload.clone());
            });
            core.free_temporary(&iterator);
        } else if let Some(next) = core.get_generator_closure(&iterable) {
            core.run_loop(spec, &mut |core, _| {
                let element = core.generate_element(&next, header);
                run_body(core, element);
            });
        } else if let Value::Collection(list) = &iterable
            && list.is_fully_known()
            && list.iter_known_elements().all(|element| matches!(element, Value::Reference { .. }))
        {
            // In `for frame in [&mut left, &mut right]`, each iteration writes to another variable.
            for element in list.iter_known_elements() {
                core.run_for_each(&Value::list(ONE, element.clone()), spec.clone(), &mut {
                    run_body
                });
            }
        } else {
            core.run_for_each(&iterable, spec, &mut { run_body });
        }
        Value::Bottom
    }

    /// The `next` method of a workspace-defined iterator that modifies its own lineage.
    fn find_modifying_next(&self, core: &mut Interpreter, iterator: &Value) -> Option<FunctionId> {
        let &next =
            self.program.find_methods(&core.load(iterator).as_object()?.ty, "next").first()?;
        let unit = self.get_module(core).unit;
        (core.may_modify_arguments(next) && self.program.mentions_owner(unit, next)).then_some(next)
    }
}
