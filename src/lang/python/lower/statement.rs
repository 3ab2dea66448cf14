//! Statements. None has a value.

use ruff_python_ast::{self as ast, CmpOp, Expr, Stmt};
use ruff_text_size::{Ranged, TextRange};

use super::{Lowerer, convert_range, get_last_name};
use crate::lang::object_ir::ir::{
    Arm, Definition, ExprId, ExprKind, Loop, LoopControl, Pattern, PatternId,
};
use crate::lang::python::builtins::STREAM;
use crate::source::Name;

impl<'a> Lowerer<'a> {
    pub(super) fn lower_block(&mut self, body: &'a [Stmt]) -> ExprId {
        let statements = self.lower_statements(body);
        self.add_expr(ExprKind::Block(statements), get_block_range(body))
    }

    pub(super) fn lower_statements(&mut self, body: &'a [Stmt]) -> Vec<ExprId> {
        let lower = |statement: &'a Stmt| {
            self.statements.push(convert_range(statement.range()));
            let kind = stacker::maybe_grow(1 << 20, 16 << 20, || self.lower_statement(statement))?;
            Some(self.add_expr(kind, statement))
        };
        body.iter().filter_map(lower).collect()
    }

    /// Returns `None` for a statement that has no effect at run time.
    fn lower_statement(&mut self, statement: &'a Stmt) -> Option<ExprKind> {
        match statement {
            Stmt::FunctionDef(function) => self.define_function(function),
            Stmt::ClassDef(class) => self.define_class(class),
            Stmt::Import(import) => self.define_imports(import),
            Stmt::ImportFrom(import) => self.define_imported_members(import),
            Stmt::TypeAlias(alias) => self.define_type_alias(&alias.name, &alias.value),
            Stmt::Assign(assignment)
                if let [Expr::Name(name)] = &assignment.targets[..]
                    && let Some(fields) = self.list_tuple_fields(&assignment.value) =>
            {
                self.define_named_tuple(name, &fields);
            }
            _ => return self.lower_executable(statement),
        }
        None
    }

    fn lower_executable(&mut self, statement: &'a Stmt) -> Option<ExprKind> {
        let range = statement.range();
        Some(match statement {
            Stmt::Expr(it) if !it.value.is_literal_expr() => {
                ExprKind::Discard(self.lower_expr(&it.value))
            }
            Stmt::Assign(it) => self.lower_assignment(&it.targets, &it.value, range),
            Stmt::AnnAssign(it) => return self.lower_annotated_assignment(it),
            Stmt::AugAssign(it) => {
                let (target, value) = (self.lower_expr(&it.target), self.lower_value(&it.value));
                let kind = ExprKind::CompoundAssign(it.op.as_str().into(), target, value);
                ExprKind::Discard(self.add_expr(kind, range))
            }
            Stmt::Delete(it) => ExprKind::Block(
                it.targets.iter().filter_map(|it| self.lower_deletion(it)).collect(),
            ),
            Stmt::Return(it) => {
                let value = it.value.as_ref().map(|value| self.lower_value(value));
                ExprKind::Return(self.read_yielded(range).or(value))
            }
            Stmt::If(it) => self.lower_if(it),
            Stmt::For(it) => {
                let mut source = self.lower_expr(&it.iter);
                if it.is_async {
                    source = self.add_implicit_call(source, STREAM, [], &*it.iter);
                }
                let collection = self.add_expr(ExprKind::Elements(source), &*it.iter);
                let control = LoopControl::For(self.lower_target(&it.target), collection);
                self.lower_loop(
                    control,
                    get_header_range(statement, &it.iter),
                    &it.body,
                    &it.orelse,
                )
            }
            Stmt::While(it) => {
                let control = LoopControl::While(self.lower_value(&it.test));
                self.lower_loop(
                    control,
                    get_header_range(statement, &it.test),
                    &it.body,
                    &it.orelse,
                )
            }
            Stmt::With(it) => self.lower_with(it),
            Stmt::Match(it) => {
                let subject = self.lower_expr(&it.subject);
                let mut arms: Vec<_> = it.cases.iter().map(|case| self.lower_case(case)).collect();
                // No case has to match.
                if !it.cases.iter().any(|it| it.guard.is_none() && it.pattern.is_irrefutable()) {
                    let pattern = self.builder.add_pattern(Pattern::Wildcard);
                    let body = self.add_expr(ExprKind::Block(Vec::new()), range);
                    arms.push(Arm { pattern, guard: None, body });
                }
                ExprKind::Match(subject, arms)
            }
            Stmt::Try(it) => self.lower_try(it),
            Stmt::Assert(it) => {
                let condition = self.lower_expr(&it.test);
                let fails = self.add_expr(ExprKind::Not(condition), &*it.test);
                ExprKind::If(vec![(fails, self.add_expr(ExprKind::Throw, range))], None)
            }
            Stmt::Raise(_) => ExprKind::Throw,
            Stmt::Break(_) => ExprKind::Break,
            Stmt::Continue(_) => ExprKind::Continue,
            _ => return None,
        })
    }

    /// The parser's recovery from an error in `expr` is a guess, so the value is then unknown.
    fn lower_value(&mut self, expr: &Expr) -> ExprId {
        if self.has_syntax_error(expr) {
            return self.add_expr(ExprKind::Unknown, expr);
        }
        self.lower_expr(expr)
    }

    fn lower_assignment(&mut self, targets: &[Expr], value: &Expr, range: TextRange) -> ExprKind {
        let value = self.lower_value(value);
        let patterns: Vec<_> = targets.iter().map(|target| self.lower_target(target)).collect();
        let pattern = match patterns[..] {
            [pattern] => pattern,
            _ => self.builder.add_pattern(Pattern::All(patterns)),
        };
        ExprKind::Discard(self.add_expr(ExprKind::Assign(pattern, value), range))
    }

    pub(super) fn add_assignment(
        &mut self,
        pattern: PatternId,
        value: ExprId,
        range: TextRange,
    ) -> ExprId {
        let assignment = self.add_expr(ExprKind::Assign(pattern, value), range);
        self.add_expr(ExprKind::Discard(assignment), range)
    }

    fn lower_annotated_assignment(&mut self, statement: &ast::StmtAnnAssign) -> Option<ExprKind> {
        let ast::StmtAnnAssign { target, annotation, value, range, .. } = statement;
        if let ("TypeAlias", Some(value)) = (get_last_name(annotation), value) {
            self.define_type_alias(target, value);
            return None;
        }
        let ty = Some(self.lower_annotation(annotation));
        match &**target {
            Expr::Name(name) if self.is_in_class_body() => {
                self.builder.declare_field(&Name::new(&name.id)).ty = ty;
            }
            Expr::Name(name) => {
                let variable = self.declare_variable(&name.id, name);
                self.builder.get_local(variable).ty = ty;
            }
            Expr::Attribute(attribute) if attribute.value.is_name_expr() => {
                let base = self.lower_expr(&attribute.value);
                if self.builder.module.is_receiver(base) {
                    self.builder.declare_field(&Name::new(&attribute.attr)).ty = ty;
                }
            }
            _ => {}
        }
        Some(self.lower_assignment(std::slice::from_ref(target), value.as_ref()?, *range))
    }

    fn define_type_alias(&mut self, name: &Expr, value: &Expr) {
        let definition = Definition::TypeAlias(self.lower_annotation(value));
        self.define_name(get_last_name(name), name, definition);
    }

    /// `del collection[key]` is `collection.pop(key)`. Unbinding a name changes no value.
    fn lower_deletion(&mut self, target: &Expr) -> Option<ExprId> {
        let element = target.as_subscript_expr()?;
        let (base, key) = (self.lower_expr(&element.value), self.lower_expr(&element.slice));
        let removal = self.add_implicit_call(base, "pop", [key], target);
        Some(self.add_expr(ExprKind::Discard(removal), target))
    }

    fn lower_if(&mut self, statement: &'a ast::StmtIf) -> ExprKind {
        if is_main_guard(&statement.test) {
            self.builder.module.is_script = true;
            return ExprKind::Block(self.lower_statements(&statement.body));
        }
        let first = (self.lower_value(&statement.test), self.lower_block(&statement.body));
        let (mut branches, mut otherwise) = (vec![first], None);
        for clause in &statement.elif_else_clauses {
            match &clause.test {
                Some(it) => branches.push((self.lower_value(it), self.lower_block(&clause.body))),
                None => otherwise = Some(self.lower_block(&clause.body)),
            }
        }
        ExprKind::If(branches, otherwise)
    }

    fn lower_loop(
        &mut self,
        control: LoopControl,
        header: TextRange,
        body: &'a [Stmt],
        otherwise: &'a [Stmt],
    ) -> ExprKind {
        let range = body.last().map_or(header, |last| header.cover(last.range()));
        let (header, body) = (self.get_span(header), self.lower_block(body));
        let kind = ExprKind::Loop(Loop { header, control, body });
        if otherwise.is_empty() {
            return kind;
        }
        let (lowered, else_range) = (self.add_expr(kind, range), get_block_range(otherwise));
        let branch = (self.add_expr(ExprKind::Unknown, else_range), self.lower_block(otherwise));
        ExprKind::Block(vec![lowered, self.add_expr(ExprKind::If(vec![branch], None), else_range)])
    }

    fn lower_with(&mut self, statement: &'a ast::StmtWith) -> ExprKind {
        let lower_item = |item: &ast::WithItem| {
            let context = self.lower_value(&item.context_expr);
            (context, item.optional_vars.as_ref().map(|target| self.lower_target(target)))
        };
        let items: Vec<_> = statement.items.iter().map(lower_item).collect();
        let block = ExprKind::Block(self.lower_statements(&statement.body));
        items.into_iter().rfold(block, |inner, (context, pattern)| ExprKind::With {
            context,
            pattern,
            body: self.add_expr(inner, statement),
        })
    }

    fn lower_case(&mut self, case: &'a ast::MatchCase) -> Arm {
        let pattern = self.lower_pattern(&case.pattern);
        let guard = case.guard.as_ref().map(|guard| self.lower_expr(guard));
        Arm { pattern, guard, body: self.lower_block(&case.body) }
    }

    fn lower_try(&mut self, statement: &'a ast::StmtTry) -> ExprKind {
        let mut body = self.lower_statements(&statement.body);
        let lower_handler = |ast::ExceptHandler::ExceptHandler(handler): &'a _| {
            let mut statements = Vec::from_iter(handler.name.as_ref().map(|name| {
                let pattern = self.lower_capture(name);
                let exception = self.add_expr(ExprKind::Unknown, name);
                self.add_assignment(pattern, exception, name.range)
            }));
            statements.extend(self.lower_statements(&handler.body));
            self.add_expr(ExprKind::Block(statements), handler)
        };
        let handlers = statement.handlers.iter().map(lower_handler).collect();
        body.extend(self.lower_statements(&statement.orelse));
        let body = self.add_expr(ExprKind::Block(body), statement);
        let finally = &statement.finalbody;
        let finally = (!finally.is_empty()).then(|| self.lower_block(finally));
        ExprKind::Try { body, handlers, finally }
    }
}

fn get_header_range(statement: &Stmt, last: &Expr) -> TextRange {
    TextRange::empty(statement.start()).cover(last.range())
}

fn get_block_range(body: &[Stmt]) -> TextRange {
    body.iter().map(Ranged::range).reduce(TextRange::cover).unwrap_or_default()
}

/// Whether `condition` is `__name__ == "__main__"`.
fn is_main_guard(condition: &Expr) -> bool {
    let is_main =
        |expr: &Expr| expr.as_string_literal_expr().is_some_and(|it| it.value == *"__main__");
    matches!(condition.as_compare_expr().and_then(|it| it.as_single()),
        Some((name, CmpOp::Eq, text) | (text, CmpOp::Eq, name))
            if get_last_name(name) == "__name__" && is_main(text))
}
