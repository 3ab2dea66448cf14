//! Connects a program to the interpreter and the analysis.

use super::Program;
use crate::analysis::Frontend;
use crate::engines::Effect;
use crate::interpreter::{Conventions, Language, Walker};
use crate::lang::object_ir::ObjectFile;
use crate::source::{Location, Name};
use crate::symbols::{FieldKey, FunctionId, FunctionTable, UnitId};

static CONVENTIONS: Conventions = Conventions {
    boxing_operation: "tuple",
    future_interface: "",
    reports_untyped_growth: true,
    continue_field: FieldKey { variant: None, name: Name::new_static("") },
};

impl Language for Program<'_> {
    fn create_walker(&self, entry: FunctionId) -> Box<dyn Walker + '_> {
        Box::new(crate::lang::object_ir::walker::ObjectWalker::new(self, entry))
    }

    fn get_conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    fn contains_function_definition(&self, location: Location) -> bool {
        let source = self.workspace.get_file(location.file);
        let module = ObjectFile::from_source(source).map(|file| file.get_module(&source.text));
        let mut functions = module.into_iter().flat_map(|module| &module.functions[1..]);
        functions.any(|function| location.span.contains(function.name_span))
    }
}

impl Frontend for Program<'_> {
    fn may_modify_lineage(
        &self,
        _context: crate::interpreter::Context,
        function: FunctionId,
    ) -> bool {
        self.may_access_lineage(function)
    }

    fn find_executable_functions(&self, hints: &[Name]) -> Vec<(UnitId, FunctionId)> {
        let mut names = self.engines.list_names_with_effects(&[Effect::Context]);
        names.extend(hints.iter().map(|hint| crate::source::NameHash::new(hint)));
        let creates_context = |&id: &FunctionId| {
            let is_executable =
                self.get_module(id.unit).is_script || self.get_unit_path(id.unit).len() == 1;
            self.list_call_names(id).iter().any(|call| names.contains(&call.name)) && is_executable
        };
        self.iter_active_functions().filter(creates_context).map(|id| (id.unit, id)).collect()
    }

    fn list_linked_functions(
        &self,
        executable: UnitId,
        functions: &[FunctionId],
    ) -> Vec<FunctionId> {
        let linked = if functions.is_empty() {
            Default::default()
        } else {
            self.collect_linked_units(executable)
        };
        functions.iter().copied().filter(|id| linked.contains(&id.unit)).collect()
    }

    fn mentions_setting(&self, executable: UnitId, key: &str) -> bool {
        let is_configuration =
            |file: &&std::sync::Arc<crate::source::SourceFile>| file.syntax.is_none();
        let linked = self.collect_linked_units(executable);
        let code = linked.iter().map(|&unit| self.get_source(unit));
        let mut files =
            code.chain(self.workspace.files.iter().filter(is_configuration).map(|it| &**it));
        files.any(|file| file.text.contains(key))
    }
}
