//! Finds the way in which a program runs its engine, such as through Spark Connect.

use super::Program;
use crate::facts::LoopCarriedValue;
use crate::lang::object_ir::ir::{Definition, ExprKind, Function};
use crate::source::{Name, NameHash};
use crate::symbols::{LineageClass, UnitId};

impl Program<'_> {
    /// The variant that a configuration file shows, or code that is linked with the loop.
    pub fn find_variant(&self, carried: &LoopCarriedValue) -> Option<Name> {
        let (LineageClass::Modelled(class), Some(function)) = (carried.class, carried.function)
        else {
            return None;
        };
        let is_linked = |unit: UnitId| {
            self.collect_linked_units(unit).contains(&function.unit)
                || self.collect_linked_units(function.unit).contains(&unit)
        };
        let is_shown = |hint: &Name| {
            let mut configurations = self.workspace.files.iter().filter(|it| it.syntax.is_none());
            let search = || {
                self.active_units
                    .iter()
                    .copied()
                    .filter(|&it| self.mentions_path(it, hint))
                    .collect()
            };
            self.hinted_units.get_or_compute(hint.clone(), search).iter().copied().any(is_linked)
                || configurations.any(|file| {
                    file.text.lines().any(|it| it.trim_start().starts_with(hint.as_str()))
                })
        };
        let variants = &self.engines.get_engine(self.engines.get_type(class).engine).variants;
        variants.iter().find(|(_, hints)| hints.iter().any(is_shown)).map(|(name, _)| name.clone())
    }

    /// Whether `path` is a string literal or the start of an import. For `a..b`, whether one
    /// function uses both names.
    fn mentions_path(&self, unit: UnitId, path: &str) -> bool {
        let (module, text) = (self.get_module(unit), &self.get_source(unit).text);
        let is_imported = |definition: &Definition| matches!(definition, Definition::Import(import) if import.segments.join(".").starts_with(path));
        let uses_path = |function: &Function| {
            let is_used =
                |name| function.summary.call_names.iter().any(|it| it.name == NameHash::new(name));
            (path.contains("..") && path.split("..").all(is_used))
                || function.locals.iter().flat_map(|local| &local.definitions).any(is_imported)
        };
        path.rsplit('.').next().is_some_and(|last| text.contains(last))
            && (module.functions.iter().any(uses_path)
                || module
                    .exprs
                    .iter()
                    .any(|it| matches!(&it.kind, ExprKind::Text(text) if text == path)))
    }
}
