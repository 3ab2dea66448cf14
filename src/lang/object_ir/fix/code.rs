//! Queries on the statements and expressions of one file.

use crate::lang::object_ir::ObjectFile;
use crate::lang::object_ir::index::ModuleIndex;
use crate::lang::object_ir::ir::{
    Argument, ExprId, ExprKind, FunctionKind, Module, Pattern, TypeExpr,
};
use crate::lang::object_ir::summary::Store;
use crate::source::{FileId, Language, Name, NameHash, SourceFile, Span, Workspace};

pub struct Code<'w> {
    pub id: FileId,
    pub file: &'w SourceFile,
    pub module: &'w Module,
    pub index: &'w ModuleIndex,
    pub language: Language,
}

/// A call of a method, with or without parentheses.
#[derive(Clone, Copy)]
pub struct MethodCall<'w> {
    pub expr: ExprId,
    pub receiver: ExprId,
    pub name: &'w Name,
    pub arguments: &'w [Argument],
}

impl<'w> Code<'w> {
    /// Returns `None` for a file of another language, or one with a syntax error.
    pub fn new(workspace: &'w Workspace, id: FileId) -> Option<Self> {
        let file = workspace.get_file(id);
        let syntax = ObjectFile::from_source(file)?;
        let (module, language) = (syntax.get_module(&file.text), syntax.dialect.language);
        module.errors.is_empty().then(|| Self {
            id,
            file,
            module,
            index: syntax.get_index(module),
            language,
        })
    }

    pub fn get_span(&self, expr: ExprId) -> Span {
        self.module[expr].span
    }

    pub fn get_kind(&self, expr: ExprId) -> &'w ExprKind {
        &self.module[expr].kind
    }

    /// Yields each expression in `span` after its operands.
    pub fn iter_exprs(&self, span: Span) -> impl DoubleEndedIterator<Item = ExprId> + use<> {
        self.index.exprs.list_within(span).into_iter()
    }

    /// Yields the expressions that contain `span`, innermost first.
    pub fn iter_enclosing(&self, span: Span) -> impl Iterator<Item = ExprId> + use<> {
        self.index.exprs.list_enclosing(span).into_iter()
    }

    /// The uses of a member `name` in the file.
    pub fn list_attributes(&self, name: &str) -> &'w [ExprId] {
        self.index.attributes.get(&NameHash::new(name)).map_or(&[], Vec::as_slice)
    }

    /// The block, branch, loop or lambda of which `expr` is a statement or a body.
    pub fn find_parent(&self, expr: ExprId) -> Option<ExprId> {
        self.index.parents.get(&expr).copied()
    }

    /// The expressions that the code at `span` assigns, including the variables of its loops.
    pub fn list_targets(&self, span: Span) -> Vec<ExprId> {
        self.index.targets.list_within(span)
    }

    /// The span of the function that contains `expr`.
    pub fn get_function_span(&self, expr: ExprId) -> Span {
        self.module[self.module[expr].function].span
    }

    /// Yields `expr` and then its parents, up to a lambda or to a statement that is an operand.
    pub fn iter_ancestors(&self, expr: ExprId) -> impl Iterator<Item = ExprId> {
        std::iter::successors(Some(expr), |&it| self.find_parent(it))
    }

    pub fn strip_discard(&self, expr: ExprId) -> ExprId {
        if let ExprKind::Discard(inner) = *self.get_kind(expr) { inner } else { expr }
    }

    /// The statements of `body`, which is a block or a single statement.
    pub fn list_statements(&self, body: ExprId) -> Vec<ExprId> {
        let body = self.strip_discard(body);
        let ExprKind::Block(statements) = self.get_kind(body) else { return vec![body] };
        let statements = statements.iter().map(|&statement| self.strip_discard(statement));
        statements.filter(|&it| !self.get_span(it).to_range().is_empty()).collect()
    }

    /// The construct that directly contains `statement`, other than a discard.
    pub fn find_container(&self, statement: ExprId) -> Option<ExprId> {
        let mut parents = self.iter_ancestors(statement).skip(1);
        parents.find(|&parent| !matches!(self.get_kind(parent), ExprKind::Discard(_)))
    }

    /// The statements of the block that contains `statement`.
    pub fn list_siblings(&self, statement: ExprId) -> Vec<ExprId> {
        match self.find_container(statement) {
            Some(block) if let ExprKind::Block(_) = self.get_kind(block) => {
                self.list_statements(block)
            }
            _ => vec![statement],
        }
    }

    pub fn list_following(&self, statement: ExprId) -> Vec<ExprId> {
        self.list_siblings(statement)
            .into_iter()
            .skip_while(|&it| it != statement)
            .skip(1)
            .collect()
    }

    /// The statements that contain `span`, innermost first.
    pub fn iter_enclosing_statements(&self, span: Span) -> impl Iterator<Item = ExprId> {
        self.iter_enclosing(span).filter(move |&expr| {
            !matches!(self.get_kind(expr), ExprKind::Block(_) | ExprKind::Discard(_))
                && self.find_parent(expr).is_some()
        })
    }

    /// Whether a statement can follow `statement` without changing a result.
    pub fn is_value_unused(&self, statement: ExprId) -> bool {
        let Some(parent) = self.find_parent(statement) else {
            let function = &self.module[self.module[statement].function];
            return function.body == Some(statement)
                && matches!(function.result, Some(TypeExpr::Unit));
        };
        match self.get_kind(parent) {
            ExprKind::Discard(_) | ExprKind::Loop(_) | ExprKind::If(_, None) => true,
            ExprKind::Block(statements) if statements.last() != Some(&statement) => true,
            ExprKind::Lambda(_) => self.find_foreach(parent).is_some(),
            _ => self.is_value_unused(parent),
        }
    }

    /// The call of `foreach` to which `lambda` is passed.
    pub fn find_foreach(&self, lambda: ExprId) -> Option<ExprId> {
        let mut calls =
            self.iter_enclosing(self.get_span(lambda)).filter_map(|it| self.as_method_call(it));
        let call = calls.find(|call| call.arguments.iter().any(|it| it.value == lambda))?;
        (call.name == "foreach").then_some(call.expr)
    }

    pub fn as_method_call(&self, expr: ExprId) -> Option<MethodCall<'w>> {
        let (callee, arguments) = match self.get_kind(expr) {
            ExprKind::Call { callee, arguments } => (*callee, &arguments[..]),
            _ if self.language == Language::Scala => (expr, &[][..]),
            _ => return None,
        };
        let ExprKind::Attribute { base, name, .. } = self.get_kind(callee) else { return None };
        Some(MethodCall { expr, receiver: *base, name, arguments })
    }

    /// Yields the calls of a chain, last first.
    pub fn iter_chain(&self, expr: ExprId) -> impl Iterator<Item = MethodCall<'w>> {
        std::iter::successors(self.as_method_call(expr), |call| self.as_method_call(call.receiver))
    }

    pub fn iter_calls(&self, span: Span) -> impl Iterator<Item = MethodCall<'w>> {
        self.iter_exprs(span).filter_map(|expr| self.as_method_call(expr))
    }

    /// The identifier of a variable, or the last one of a field.
    pub fn get_name(&self, expr: ExprId) -> Option<&'w Name> {
        match self.get_kind(expr) {
            ExprKind::Variable(variable) => Some(&self.module[*variable].name),
            ExprKind::Name(name) | ExprKind::Attribute { name, .. } => Some(name),
            _ => None,
        }
    }

    /// The source of `expr`, if it is identifiers and dots.
    pub fn as_path(&self, expr: ExprId) -> Option<&str> {
        let text = self.get_text(self.get_span(expr));
        let is_path = |it: char| it.is_alphanumeric() || matches!(it, '_' | '.');
        (self.get_name(expr).is_some() && text != "_" && text.chars().all(is_path)).then_some(text)
    }

    /// The target and the value of an assignment to one variable or field.
    pub fn as_assignment(&self, expr: ExprId) -> Option<(ExprId, ExprId)> {
        let ExprKind::Assign(pattern, value) = *self.get_kind(expr) else { return None };
        let Pattern::Target(target) = self.module[pattern] else { return None };
        Some((target, value))
    }

    /// Whether `name` is assigned by a function that the code at `span` may call.
    pub fn is_assigned_by_callee(&self, name: &Name, span: Span) -> bool {
        self.module.functions.iter().any(|function| {
            !matches!(function.kind, FunctionKind::Constructor | FunctionKind::Body)
                && !function.span.contains(span)
                && function.summary.stores.iter().any(|store| matches!(*store, Store::Assignment(it, _) if self.get_name(it) == Some(name)))
        })
    }

    /// Whether control may leave the code at `span` before its end.
    pub fn may_exit(&self, span: Span) -> bool {
        use ExprKind::{Break, Continue, Return, Throw};
        self.iter_exprs(span)
            .any(|it| matches!(self.get_kind(it), Break | Continue | Return(_) | Throw))
    }

    /// Whether each execution of `statement` evaluates the code at `span`.
    pub fn is_always_evaluated(&self, span: Span, statement: ExprId) -> bool {
        use ExprKind::{And, If, Lambda, Loop, Match, Or, Try};
        let contains = |expr: ExprId| self.get_span(expr).contains(span);
        let may_skip = |expr: ExprId| match self.get_kind(expr) {
            If(branches, _) => !contains(branches[0].0),
            &And(first, _) | &Or(first, _) | &Match(first, _) => !contains(first),
            other => matches!(other, Lambda(_) | Loop(_) | Try { .. }),
        };
        contains(statement)
            && !self.iter_exprs(self.get_span(statement)).any(|it| contains(it) && may_skip(it))
    }
}
