//! Names. A name that a body binds anywhere is a variable of that whole body.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Pattern, Stmt};
use ruff_text_size::{Ranged, TextRange};

use super::Lowerer;
use crate::lang::object_ir::ir::{
    Definition, ExprId, ExprKind, FunctionIndex, ImportPath, VariableId,
};
use crate::source::Name;

/// What a body declares, without the bodies of the functions and classes in it.
#[derive(Default)]
pub struct Bindings<'a> {
    names: Vec<(&'a str, TextRange)>,
    globals: Vec<&'a ast::Identifier>,
    nonlocals: Vec<&'a ast::Identifier>,
    pub has_yield: bool,
}

impl<'a> Bindings<'a> {
    pub fn collect(body: &'a [Stmt]) -> Self {
        let mut bindings = Self::default();
        bindings.visit_body(body);
        bindings
    }

    pub fn from_target(target: &'a Expr) -> Self {
        let mut bindings = Self::default();
        bindings.visit_expr(target);
        bindings
    }

    fn add_names(&mut self, names: impl IntoIterator<Item = &'a ast::Identifier>) {
        self.names.extend(names.into_iter().map(|name| (name.as_str(), name.range)));
    }
}

impl<'a> Visitor<'a> for Bindings<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(function) => self.add_names([&function.name]),
            Stmt::ClassDef(class) => self.add_names([&class.name]),
            Stmt::Global(global) => self.globals.extend(&global.names),
            Stmt::Nonlocal(nonlocal) => self.nonlocals.extend(&nonlocal.names),
            Stmt::AnnAssign(declaration) if declaration.value.is_none() => {}
            _ => visitor::walk_stmt(self, statement),
        }
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Name(name) if name.ctx.is_store() => self.names.push((&name.id, name.range)),
            Expr::Yield(_) | Expr::YieldFrom(_) => self.has_yield = true,
            Expr::Lambda(_) => {}
            _ => visitor::walk_expr(self, expr),
        }
    }

    fn visit_comprehension(&mut self, clause: &'a ast::Comprehension) {
        clause.ifs.iter().for_each(|condition| self.visit_expr(condition));
    }

    fn visit_alias(&mut self, alias: &'a ast::Alias) {
        self.names.extend((&alias.name != "*").then(|| (get_bound_name(alias), alias.range)));
    }

    fn visit_except_handler(&mut self, handler: &'a ast::ExceptHandler) {
        let ast::ExceptHandler::ExceptHandler(handler) = handler;
        self.add_names(&handler.name);
        self.visit_body(&handler.body);
    }

    fn visit_pattern(&mut self, pattern: &'a Pattern) {
        match pattern {
            Pattern::MatchAs(capture) => self.add_names(&capture.name),
            Pattern::MatchStar(rest) => self.add_names(&rest.name),
            _ => {}
        }
        visitor::walk_pattern(self, pattern);
    }
}

/// `import a.b` binds `a`.
fn get_bound_name(alias: &ast::Alias) -> &str {
    let name = alias.asname.as_ref().unwrap_or(&alias.name);
    name.split_once('.').map_or(name, |(first, _)| first)
}

fn split_path(path: &str) -> impl Iterator<Item = Name> {
    path.split('.').map(Name::new)
}

impl Lowerer<'_> {
    /// Declares `bindings` in the innermost scope.
    pub(super) fn declare_bindings(&mut self, bindings: &Bindings) {
        let is_top_level = self.builder.function == FunctionIndex::TOP_LEVEL;
        for name in bindings.globals.iter().filter(|_| !is_top_level) {
            let variable = self.builder.declare_global(Name::new(name), self.get_span(name));
            self.builder.alias_variable(Name::new(name), variable);
        }
        for name in &bindings.nonlocals {
            if let Some(variable) = self.builder.find_variable(name) {
                self.builder.alias_variable(Name::new(name), variable);
            }
        }
        for &(name, range) in &bindings.names {
            self.declare_variable(name, range);
        }
    }

    pub(super) fn declare_variable(&mut self, name: &str, node: impl Ranged) -> VariableId {
        self.builder.declare_variable(name.into(), self.get_span(node))
    }

    pub(super) fn define_name(&mut self, name: &str, node: impl Ranged, definition: Definition) {
        self.builder.define_name(name.into(), self.get_span(node), definition);
    }

    pub(super) fn lower_name(&mut self, name: &str, node: impl Ranged) -> ExprId {
        let span = self.get_span(node);
        let class = self.signature_class.map(|class| &self.builder.module[class]);
        let member = class
            .and_then(|it| Some(VariableId { function: it.body, slot: *it.members.get(name)? }))
            .filter(|&member| self.builder.module[member].span.start < span.start);
        match member {
            Some(member) => self.builder.add_expr(ExprKind::Variable(member), span),
            // The parser's placeholder for a missing expression.
            None if name.is_empty() => self.builder.add_expr(ExprKind::Unknown, span),
            None => self.builder.add_name(name, span),
        }
    }

    pub(super) fn define_imports(&mut self, import: &ast::StmtImport) {
        for alias in &import.names {
            let name = get_bound_name(alias);
            let path = if alias.asname.is_some() { &alias.name } else { name };
            let path = ImportPath { level: 0, segments: split_path(path).collect() };
            self.define_name(name, alias, Definition::Import(path));
        }
    }

    pub(super) fn define_imported_members(&mut self, import: &ast::StmtImportFrom) {
        for alias in &import.names {
            let segments = import.module.iter().flat_map(|module| split_path(module)).collect();
            let mut path = ImportPath { level: import.level, segments };
            if &alias.name == "*" {
                self.builder.module.wildcard_imports.push(path);
            } else {
                path.segments.push(Name::new(&alias.name));
                self.define_name(get_bound_name(alias), alias, Definition::Import(path));
            }
        }
    }

    /// The definitions so far of the variable that `expr` is.
    pub(super) fn list_definitions(&self, expr: &Expr) -> &[Definition] {
        let variable = expr.as_name_expr().and_then(|name| self.builder.find_variable(&name.id));
        variable.map_or(&[], |variable| &self.builder.module[variable].definitions)
    }

    /// The module and the name of what `expr` refers to, if that is a member of a top-level module
    /// that is imported absolutely, or a name that the file does not bind.
    pub(super) fn resolve_import<'s>(&'s self, expr: &'s Expr) -> Option<(&'s str, &'s str)> {
        let get_path = |expr| match self.list_definitions(expr) {
            [Definition::Import(ImportPath { level: 0, segments }), ..] => Some(&segments[..]),
            _ => None,
        };
        match expr {
            Expr::Attribute(attribute) if let [module] = get_path(&attribute.value)? => {
                Some((module, &attribute.attr))
            }
            Expr::Name(name) if self.builder.find_variable(&name.id).is_none() => {
                Some(("builtins", &name.id))
            }
            _ if let [module, name] = get_path(expr)? => Some((module, name)),
            _ => None,
        }
    }
}
