//! Lowers Ruff's syntax tree to the object IR. No Ruff type leaves the `python` module.

mod annotation;
mod call;
mod class;
mod expression;
mod function;
mod pattern;
mod scope;
mod statement;
mod string;

use std::path::Path;

use ruff_python_ast::{self as ast, Expr};
use ruff_python_parser::{Mode, parse_cells_unchecked};
use ruff_text_size::{Ranged, TextRange};
use rustc_hash::FxHashMap;

use super::cells::Code;
use super::nesting::check_limits;
use crate::lang::object_ir::builder::Builder;
use crate::lang::object_ir::directive::collect_directives;
use crate::lang::object_ir::ir::{ClassIndex, ExprId, ExprKind, Module};
use crate::source::{Span, SyntaxError};

/// The stack that Ruff's visitors and drop glue need for a tree within the nesting limits.
const STACK_SIZE: usize = 32 << 20;

struct Lowerer<'a> {
    builder: Builder,
    code: &'a Code<'a>,
    /// The sorted offsets in the source at which a syntax error starts.
    error_offsets: Vec<u32>,
    /// The spans in the source of all statements so far.
    statements: Vec<Span>,
    /// Set inside a function that has a `yield`.
    generator: Option<function::Generator>,
    /// The class whose variables are in scope, inside the signature of one of its methods.
    signature_class: Option<ClassIndex>,
    /// The constructor parameters of each dataclass so far, which a subclass inherits.
    record_fields: FxHashMap<ClassIndex, Vec<&'a ast::StmtAnnAssign>>,
}

pub fn lower_file(path: &Path, text: &str) -> Module {
    let span = Span::new(0..text.len());
    let lower = |code| stacker::maybe_grow(STACK_SIZE, 2 * STACK_SIZE, || lower_code(&code, span));
    Code::extract(path, text).and_then(lower).unwrap_or_else(|error| {
        let mut builder = Builder::default();
        builder.module.errors.push(error);
        let body = builder.add_expr(ExprKind::Unknown, span);
        builder.finish_module(body, span)
    })
}

fn lower_code(code: &Code, file_span: Span) -> Result<Module, SyntaxError> {
    for &cell in &code.cells {
        check_limits(&code.source, cell, code.mode)
            .map_err(|error| SyntaxError { span: code.to_saved_span(error.span), ..error })?;
    }
    let ranges = code.cells.iter().map(|it| TextRange::new(it.start.into(), it.end.into()));
    let parsed = parse_cells_unchecked(&code.source, ranges, &code.mode.into());
    let mut error_offsets: Vec<_> = parsed.errors().iter().map(|it| it.start().to_u32()).collect();
    error_offsets.sort_unstable();
    let mut lowerer = Lowerer {
        builder: Builder::default(),
        code,
        error_offsets,
        statements: Vec::new(),
        generator: None,
        signature_class: None,
        record_fields: FxHashMap::default(),
    };
    lowerer.builder.module.is_script = code.mode == Mode::Ipython;
    lowerer.declare_bindings(&scope::Bindings::collect(parsed.suite()));
    let body = lowerer.lower_block(parsed.suite());

    let Lowerer { mut builder, statements, .. } = lowerer;
    builder.module.errors.extend(parsed.errors().iter().map(|error| SyntaxError {
        span: code.to_saved_span(convert_range(error.location)),
        message: error.error.to_string(),
    }));
    if code.source.contains("lineage:") {
        let comments = parsed.tokens().iter().filter(|token| token.kind().is_comment());
        let comments: Vec<_> =
            comments.map(|token| skip_pragmas(&code.source, token.range())).collect();
        builder.module.directives = collect_directives(&comments, &statements, &code.source);
        for directive in &mut builder.module.directives {
            directive.comment = code.to_saved_span(directive.comment);
            directive.target = code.to_saved_span(directive.target);
        }
    }
    Ok(builder.finish_module(body, file_span))
}

/// Narrows a comment after code, such as `# noqa  # lineage: cuts`, to its directive. On a line of
/// its own, such a comment is more likely code that is commented out.
fn skip_pragmas(source: &str, comment: TextRange) -> Span {
    let Span { start, end } = convert_range(comment);
    let before = source[..start as usize].trim_end_matches([' ', '\t', '\x0c']);
    let follows_code = !before.is_empty() && !before.ends_with(['\n', '\r', '\u{feff}']);
    let offset = source[comment].find("# lineage:").filter(|_| follows_code);
    Span { start: start + offset.unwrap_or(0) as u32, end }
}

fn convert_range(range: TextRange) -> Span {
    Span::new(range.into())
}

/// The `c` of `c`, `a.b.c` or `a.b.c(..)`, by which a decorator or a type is recognized.
fn get_last_name(expr: &Expr) -> &str {
    match expr {
        Expr::Name(name) => &name.id,
        Expr::Attribute(attribute) => &attribute.attr,
        Expr::Call(call) => get_last_name(&call.func),
        _ => "",
    }
}

/// The elements of a tuple, or else `expr` alone.
fn split_tuple(expr: &Expr) -> &[Expr] {
    expr.as_tuple_expr().map_or(std::slice::from_ref(expr), |tuple| &tuple.elts)
}

impl Lowerer<'_> {
    /// The span of `node` in the saved file.
    fn get_span(&self, node: impl Ranged) -> Span {
        self.code.to_saved_span(convert_range(node.range()))
    }

    fn add_expr(&mut self, kind: ExprKind, node: impl Ranged) -> ExprId {
        self.builder.add_expr(kind, self.get_span(node))
    }

    /// `base.name(arguments)`, for a call that the source does not spell out.
    fn add_implicit_call(
        &mut self,
        base: ExprId,
        name: &str,
        arguments: impl IntoIterator<Item = ExprId>,
        node: impl Ranged,
    ) -> ExprId {
        let span = self.get_span(node);
        self.builder.add_method_call(base, (name, span), arguments, span)
    }

    fn has_syntax_error(&self, node: impl Ranged) -> bool {
        let index = self.error_offsets.partition_point(|&offset| offset < node.start().to_u32());
        self.error_offsets.get(index).is_some_and(|&offset| offset < node.end().to_u32())
    }
}
