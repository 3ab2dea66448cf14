//! A file of a [`Dialect`], which is parsed on first use.

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::Dialect;
use super::index::ModuleIndex;
use super::ir::{ExprKind, FunctionIndex, FunctionKind, Module};
use crate::source::{Directive, Name, SourceFile, Span, Syntax, SyntaxError};

pub struct ObjectFile {
    pub dialect: &'static Dialect,
    path: PathBuf,
    module: OnceLock<Module>,
    index: OnceLock<ModuleIndex>,
}

impl ObjectFile {
    pub fn new(dialect: &'static Dialect, path: &Path, text: &str) -> Self {
        let file =
            Self { dialect, path: path.into(), module: OnceLock::new(), index: OnceLock::new() };
        // `list_directives` does not receive the text.
        if text.contains("lineage:") {
            file.get_module(text);
        }
        file
    }

    /// Returns `None` for a file of another language, or one that could not be read.
    pub fn from_source(file: &SourceFile) -> Option<&Self> {
        (file.syntax.as_deref()? as &dyn Any).downcast_ref()
    }

    pub(super) fn get_index(&self, module: &Module) -> &ModuleIndex {
        self.index.get_or_init(|| ModuleIndex::new(module))
    }

    pub fn get_module(&self, text: &str) -> &Module {
        self.module.get_or_init(|| (self.dialect.lower)(&self.path, text))
    }
}

impl Syntax for ObjectFile {
    /// The cause, if the file was needed and none of it could be lowered.
    fn get_error(&self) -> Option<&SyntaxError> {
        let module = self.module.get()?;
        let body = module[FunctionIndex::TOP_LEVEL].body?;
        module.errors.first().filter(|_| matches!(module[body].kind, ExprKind::Unknown))
    }

    fn check_fully(&self, text: &str) -> Result<(), SyntaxError> {
        self.get_module(text).errors.first().cloned().map_or(Ok(()), Err)
    }

    fn list_directives(&self) -> &[Directive] {
        self.module.get().map_or(&[], |module| &module.directives)
    }

    fn list_test_spans(&self) -> Vec<Span> {
        Vec::new()
    }

    fn defines_function(&self, name: &str) -> bool {
        let mut functions = self.module.get().into_iter().flat_map(|module| &module.functions);
        functions.any(|function| function.kind != FunctionKind::Body && function.name == name)
    }

    fn find_enclosing_function(&self, span: Span) -> Option<&str> {
        let module = self.module.get()?;
        let enclosing = self.get_index(module).functions.list_enclosing(span).into_iter();
        enclosing.map(|id| &module[id]).max_by_key(|it| it.span.start).map(|it| it.name.as_str())
    }

    /// A file that has a finding has been parsed.
    fn list_enclosing_functions(&self, span: Span) -> Vec<u32> {
        let enclosing =
            self.module.get().map(|it| self.get_index(it).functions.list_enclosing(span));
        enclosing.into_iter().flatten().map(|id| id.index() as u32).collect()
    }

    fn find_repeated_comparison(&self, text: &str, call: Span) -> Option<Name> {
        let module = self.get_module(text);
        let mut exprs = self.get_index(module).exprs.list_within(call).into_iter();
        exprs.find_map(|expr| match &module[expr].kind {
            ExprKind::Binary(symbol, subject, _)
                if let ExprKind::Call { arguments, .. } = &module[*subject].kind
                    && let [name] = &arguments[..]
                    && matches!(module[name.value].kind, ExprKind::Text(_)) =>
            {
                Some(symbol.clone())
            }
            _ => None,
        })
    }

    fn find_call_name(&self, text: &str, call: Span, name: &str) -> Option<u32> {
        let module = self.get_module(text);
        let exprs =
            self.get_index(module).exprs.list_within(call).into_iter().map(|it| &module[it]);
        let names = exprs.filter_map(|expr| match &expr.kind {
            ExprKind::Attribute { name: found, name_span, .. }
                if expr.span.start == call.start && call.contains(*name_span) && found == name =>
            {
                Some(name_span.start)
            }
            _ => None,
        });
        names.max()
    }
}
