//! Lowers the syntax tree of a file to the IR.

mod calls;
mod classes;
mod control;
mod expressions;
mod functions;
mod patterns;
mod statements;
mod types;

use std::path::Path;

use rustc_hash::FxHashSet;
use tree_sitter::Node;

use super::tree::{self, get_span, list_children};
use crate::lang::object_ir::builder::Builder;
use crate::lang::object_ir::directive::collect_directives;
use crate::lang::object_ir::ir::{
    ClassIndex, ClassKind, ExprId, ExprKind, Module, PatternId, VariableId,
};
use crate::source::{Name, Span};

/// The name of a receiver, and of a constructor.
pub const THIS: &str = "this";

struct Lowering<'text> {
    text: &'text str,
    builder: Builder,
    /// Outermost first, without the file.
    enclosing_classes: Vec<EnclosingClass>,
    /// The parameters for each `_` of the innermost expression that may become a lambda.
    placeholders: Vec<PatternId>,
    /// The number of loops inside the innermost `breakable`, unless a lambda is in between.
    breakable_loop_depth: Option<u32>,
    /// The ids of the nodes whose values are unused.
    unused_nodes: FxHashSet<usize>,
    /// The spans that a directive may apply to.
    statements: Vec<Span>,
}

struct EnclosingClass {
    index: ClassIndex,
    /// The names of its declared members, which shadow the variables outside it.
    members: FxHashSet<Name>,
    /// The other name of `this`, from `self =>`.
    self_alias: Option<Name>,
}

pub fn lower_file(path: &Path, text: &str) -> Module {
    let mut lowering = Lowering {
        text,
        builder: Builder::default(),
        enclosing_classes: Vec::new(),
        placeholders: Vec::new(),
        breakable_loop_depth: None,
        unused_nodes: FxHashSet::default(),
        statements: Vec::new(),
    };
    lowering.builder.module.is_script = path.extension().is_some_and(|it| it == "sc")
        || text.starts_with("// Databricks notebook source");
    let span = Span::new(0..text.len());
    let body = match tree::parse_file(text) {
        Ok(file) => {
            lowering.builder.module.errors = file.errors;
            let body = lowering.lower_top_level(file.tree.root_node());
            lowering.builder.module.directives =
                collect_directives(&file.comments, &lowering.statements, text);
            body
        }
        Err(error) => {
            lowering.builder.module.errors.push(error);
            lowering.builder.add_expr(ExprKind::Unknown, span)
        }
    };
    lowering.builder.finish_module(body, span)
}

/// Runs one level of a recursion over the syntax tree.
fn with_stack<T>(lower: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, lower)
}

impl<'text> Lowering<'text> {
    fn get_text(&self, node: Node) -> &'text str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// The text of an identifier, without backquotes.
    fn get_name(&self, node: Node) -> &'text str {
        self.get_text(node).trim_matches('`')
    }

    fn add_expr(&mut self, kind: ExprKind, node: Node) -> ExprId {
        self.builder.add_expr(kind, get_span(node))
    }

    fn add_attribute(&mut self, base: ExprId, name: Node, span: Span) -> ExprId {
        let (name, name_span) = (self.get_name(name).into(), get_span(name));
        self.builder.add_expr(ExprKind::Attribute { base, name, name_span }, span)
    }

    /// Declares a variable that no identifier refers to.
    fn declare_temporary(&mut self, name: &str, span: Span) -> VariableId {
        self.builder.open_scope();
        let variable = self.builder.declare_variable(name.into(), span);
        self.builder.close_scope();
        variable
    }

    fn with_scope<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.builder.open_scope();
        let result = lower(self);
        self.builder.close_scope();
        result
    }

    fn lower_identifier(&mut self, node: Node) -> ExprId {
        let (name, span) = (self.get_name(node), get_span(node));
        let class = self.enclosing_classes.last();
        if name == THIS || class.is_some_and(|it| it.self_alias.as_deref() == Some(name)) {
            return self.add_this(span);
        }
        let is_shadowed = |variable: &VariableId| {
            let owner = self.builder.module[variable.function].owner;
            self.enclosing_classes.iter().any(|it| it.index > owner && it.members.contains(name))
        };
        let kind = match self.builder.find_variable(name).filter(|it| !is_shadowed(it)) {
            Some(variable) => ExprKind::Variable(variable),
            None if name == "super" => ExprKind::Super,
            None => ExprKind::Name(name.into()),
        };
        self.builder.add_expr(kind, span)
    }

    fn add_this(&mut self, span: Span) -> ExprId {
        let class = &self.builder.module[self.builder.class];
        match class.kind {
            ClassKind::Namespace => self.builder.add_expr(ExprKind::Name(class.name.clone()), span),
            _ => self.builder.add_name(THIS, span),
        }
    }

    /// Lowers an identifier, or identifiers that are separated by dots, in a type or a pattern.
    fn lower_path(&mut self, node: Node) -> ExprId {
        match list_children(node)[..] {
            [base, name] => {
                let base = with_stack(|| self.lower_path(base));
                self.add_attribute(base, name, get_span(node))
            }
            _ => self.lower_identifier(node),
        }
    }
}
