//! Selects the syntax errors that a verdict may depend on.

use super::{GlobalId, Program};
use crate::lang::object_ir::ir::{ExprKind, VariableId};
use crate::source::{SourceError, SyntaxError};
use crate::symbols::UnitId;

impl Program<'_> {
    /// The first error of each file that is in a loop, on a line that names a variable with lineage.
    pub fn find_needed_errors(&self) -> Vec<SourceError> {
        let find_first = |&unit: &UnitId| {
            let error = self.get_module(unit).errors.iter().find(|it| self.is_needed(unit, it))?;
            Some(SourceError {
                location: self.locate(unit, error.span),
                message: error.message.clone(),
            })
        };
        self.active_units.iter().filter_map(find_first).collect()
    }

    fn is_needed(&self, unit: UnitId, error: &SyntaxError) -> bool {
        let (module, source) = (self.get_module(unit), self.get_source(unit));
        let Some(enclosing) = module
            .exprs
            .iter()
            .find(|expr| matches!(expr.kind, ExprKind::Loop(_)) && expr.span.contains(error.span))
        else {
            return false;
        };
        let line = source.get_line(source.get_position(error.span.start).line);
        let names: Vec<_> = line.split(|it: char| !it.is_alphanumeric() && it != '_').collect();
        let function = enclosing.function;
        module[function].locals.iter().zip(0..).any(|(local, slot)| {
            let variable = VariableId { function, slot };
            names.contains(&local.name.as_str())
                && self.holds_lineage(&self.infer_variable_type(GlobalId { unit, variable }))
        })
    }
}
