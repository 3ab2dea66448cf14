//! Answers the language-neutral queries about a file.

use std::any::Any;
use std::sync::LazyLock;

use super::ir::{Body, Expr, ExprKind};
use super::{Function, ItemTree, check_file, visit};
use crate::source::{Directive, Name, SourceFile, Span, Syntax, SyntaxError};

/// Fingerprints name an enclosing function only if it is among this many preceding ones.
const MAX_NESTED_FUNCTIONS: usize = 64;

pub fn index_file(text: &str) -> Box<dyn Syntax> {
    Box::new(ItemTree::scan(text))
}

/// Returns an empty item tree for a file that is not Rust or could not be read.
pub fn get_item_tree(file: &SourceFile) -> &ItemTree {
    static EMPTY: LazyLock<ItemTree> = LazyLock::new(|| ItemTree::scan(""));
    let syntax = file.syntax.as_deref().map(|syntax| syntax as &dyn Any);
    syntax.and_then(<dyn Any>::downcast_ref::<ItemTree>).unwrap_or_else(|| &EMPTY)
}

impl ItemTree {
    /// The functions that start at or before `span`, from the last, with their indices.
    fn iter_preceding_functions(&self, span: Span) -> impl Iterator<Item = (usize, &Function)> {
        let count = self.functions.partition_point(|function| function.span.start <= span.start);
        self.functions[..count].iter().enumerate().rev()
    }

    /// The functions that contain `span`, from the innermost, with their indices.
    pub fn iter_enclosing_functions(&self, span: Span) -> impl Iterator<Item = (usize, &Function)> {
        self.iter_preceding_functions(span).filter(move |(_, it)| it.span.contains(span))
    }

    fn find_enclosing_body(&self, text: &str, span: Span) -> Option<&Body> {
        self.get_written_body(self.iter_enclosing_functions(span).next()?.1, text)
    }
}

impl Syntax for ItemTree {
    fn get_error(&self) -> Option<&SyntaxError> {
        self.error.as_ref()
    }

    fn check_fully(&self, text: &str) -> Result<(), SyntaxError> {
        check_file(text)
    }

    fn list_directives(&self) -> &[Directive] {
        &self.directives
    }

    fn list_test_spans(&self) -> Vec<Span> {
        let functions = self.functions.iter().filter(|it| it.is_test).map(|it| it.span);
        functions.chain(self.modules.iter().filter(|it| it.is_test).map(|it| it.span)).collect()
    }

    fn defines_function(&self, name: &str) -> bool {
        self.functions.iter().any(|function| function.name == name)
    }

    fn find_enclosing_function(&self, span: Span) -> Option<&str> {
        let mut preceding = self.iter_preceding_functions(span).take(MAX_NESTED_FUNCTIONS);
        preceding.find(|(_, it)| it.span.contains(span)).map(|(_, it)| it.name.as_str())
    }

    fn list_enclosing_functions(&self, span: Span) -> Vec<u32> {
        self.iter_enclosing_functions(span).map(|(index, _)| index as u32).collect()
    }

    fn find_call_name(&self, text: &str, call: Span, name: &str) -> Option<u32> {
        let body = self.find_enclosing_body(text, call)?;
        let callee = find_callee(&body.value, call).filter(|&callee| call.contains(callee))?;
        Some(callee.start + text[callee.to_range()].strip_suffix(name)?.len() as u32)
    }

    fn find_repeated_comparison(&self, text: &str, call: Span) -> Option<Name> {
        self.find_enclosing_body(text, call)?.find_repeated_comparison(call)
    }
}

/// The method name or the function path of the call at `span`, which may include an `.await`.
fn find_callee(root: &Expr, span: Span) -> Option<Span> {
    // All parts of a macro expansion have its span, so several children may contain `span`.
    let mut pending = vec![root];
    while let Some(expr) = pending.pop() {
        match &expr.kind {
            ExprKind::Method(method) if span.contains(expr.span) => return Some(method.name_span),
            ExprKind::Call(path, _) if span.contains(expr.span) => return Some(path.span),
            _ => visit::for_each_child(expr, &mut |child| {
                let is_awaited = matches!(expr.kind, ExprKind::Await(_));
                pending.extend((is_awaited || child.span.contains(span)).then_some(child));
            }),
        }
    }
    None
}
