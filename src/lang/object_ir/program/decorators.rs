//! Finds the function that a workspace-defined decorator substitutes for the one that it receives.

use super::{GlobalId, Program, Symbol};
use crate::lang::object_ir::ir::{ExprId, ExprKind, FunctionIndex};
use crate::symbols::FunctionId;

impl Program<'_> {
    /// The wrapper of `id`, and the variable through which it calls `id`. A wrapper that uses no
    /// engine is transparent.
    pub fn find_wrapper(&self, id: FunctionId) -> Option<(FunctionId, GlobalId)> {
        let module = self.get_module(id.unit);
        self.get_function(id).decorators.iter().find_map(|&decorator| {
            let name = if let ExprKind::Call { callee, .. } = module[decorator].kind {
                callee
            } else {
                decorator
            };
            let &Symbol::Function(definition) = self.resolve(id.unit, name)? else { return None };
            self.find_nested_wrapper(definition)
        })
    }

    fn find_nested_wrapper(&self, decorator: FunctionId) -> Option<(FunctionId, GlobalId)> {
        let (unit, module) = (decorator.unit, self.get_module(decorator.unit));
        let span = self.get_function(decorator).span;
        // A function precedes those that are nested in it.
        let later = (decorator.index as usize + 1..module.functions.len()).map(FunctionIndex::new);
        later.take_while(|&it| span.contains(module[it].span)).find_map(|wrapper| {
            let as_outer_parameter = |&callee: &ExprId| {
                let ExprKind::Variable(variable) = module[callee].kind else { return None };
                let mut parameters = module[variable.function].parameters.iter();
                (variable.function != wrapper && parameters.any(|it| it.slot == variable.slot))
                    .then_some(GlobalId { unit, variable })
            };
            let parameter = module[wrapper].summary.callees.iter().find_map(as_outer_parameter)?;
            let wrapper = wrapper.in_unit(unit);
            self.calls_engine_method(wrapper).then_some((wrapper, parameter))
        })
    }
}
