//! Whether a program has a checkpoint directory.

use std::cell::OnceCell;

use super::context::FixContext;
use crate::engines::Effect;
use crate::symbols::{FunctionId, FunctionTable, Type, UnitId};

/// The units that set the checkpoint directory, found on first use.
#[derive(Default)]
pub struct CheckpointDirectories(OnceCell<Vec<UnitId>>);

impl CheckpointDirectories {
    /// Whether a new reliable mark has a checkpoint directory. Without one it throws.
    pub fn allow_checkpoint_marks(&self, context: &FixContext) -> bool {
        let (program, unit) = (context.code.program, context.code.id.unit);
        let names = program.engines.list_names_with_effects(&[Effect::SetDirectory]);
        let setters = self.0.get_or_init(|| {
            let sets_directory = |id: &FunctionId| {
                let calls = program.get_item_tree(id.unit).get_calls(program.get_function(*id));
                calls.iter().any(|call| names.contains(&call.name))
            };
            program.list_functions().into_iter().filter(sets_directory).map(|id| id.unit).collect()
        });
        let mut definitions = names.iter().flat_map(|&name| program.list_functions_named(name));
        // A workspace-defined DSL with no such function needs no directory.
        matches!(context.carried.ty, Type::UserDefined(id, _)
            if !definitions.any(|it| program.is_visible(id.unit, it.unit)))
            || context.has_truncation(Effect::Mark)
            || setters
                .iter()
                .any(|&it| program.is_visible(unit, it) || program.is_visible(it, unit))
    }
}
