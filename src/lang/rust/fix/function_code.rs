//! Queries on the syntax and source text of one function.

use std::ptr;

use memchr::memmem;

use crate::lang::rust::resolve::{Module, Program};
use crate::lang::rust::stdlib;
use crate::lang::rust::syntax::ir::{
    Binding, Block, Body, Expr, ExprKind, Loop, Pattern, Slot, Statement,
};
use crate::lang::rust::syntax::{Function, get_item_tree, visit};
use crate::source::{Location, Span};
use crate::symbols::FunctionId;
use crate::trace::Operator;

#[derive(Clone, Copy)]
pub struct FunctionCode<'w> {
    pub program: &'w Program<'w>,
    pub id: FunctionId,
    pub function: &'w Function,
    pub body: &'w Body,
    /// The whole file.
    pub source: &'w str,
}

/// Points to a statement or to the final expression of a block.
#[derive(Clone, Copy)]
pub struct StatementCursor<'w> {
    block: &'w Block,
    /// Includes the braces.
    pub block_span: Span,
    index: usize,
}

impl<'w> FunctionCode<'w> {
    pub fn new(program: &'w Program<'w>, id: FunctionId) -> Option<Self> {
        let (function, source) = (program.get_function(id), &program.get_source_file(id.unit).text);
        // A macro may give its arguments any meaning.
        let body = program.get_item_tree(id.unit).get_written_body(function, source);
        let body = body.filter(|body| !function.is_in_macro && !body.has_expansions)?;
        Some(Self { program, id, function, body, source })
    }

    pub fn find_enclosing_function(&self, location: Location) -> Option<Self> {
        if self.get_location(self.function.span).contains(location)
            && self.list_ancestors(location.span).len() > 1
        {
            return Some(*self);
        }
        let mut units = self.program.graph.iter_active_units();
        let (unit, _) = units.find(|(_, unit)| unit.file == location.file)?;
        let items = get_item_tree(self.program.workspace.get_file(location.file));
        let (index, _) = items.iter_enclosing_functions(location.span).next()?;
        Self::new(self.program, FunctionId { unit, index: index as u32 })
    }

    pub fn get_location(&self, span: Span) -> Location {
        self.program.get_location(self.id.unit, span)
    }

    pub fn get_module(&self) -> Module {
        Module { unit: self.id.unit, index: self.function.scope }
    }

    pub fn get_text(&self, span: Span) -> &'w str {
        &self.source[span.to_range()]
    }

    pub fn get_local_name(&self, slot: Slot) -> &'w str {
        self.get_text(self.body.locals[slot as usize].span)
    }

    pub fn declares_local(&self, span: Span, slot: Slot) -> bool {
        span.contains(self.body.locals[slot as usize].span)
    }

    /// The identifiers in the text at `span`, including those in unparsed macro arguments.
    pub fn iter_identifiers(&self, span: Span) -> impl Iterator<Item = &'w str> + use<'w> {
        self.get_text(span).split(|it: char| !it.is_alphanumeric() && it != '_')
    }

    pub fn mentions_identifier(&self, span: Span, name: &str) -> bool {
        let name = name.trim_start_matches("r#");
        self.get_text(span).contains(name) && self.iter_identifiers(span).any(|it| it == name)
    }

    /// Whether the code at `span`, in a loop body, may skip the rest of an iteration.
    pub fn may_skip_iteration(&self, span: Span) -> bool {
        self.iter_expressions(span).any(|expr| match &expr.kind {
            ExprKind::Continue(_) | ExprKind::Break(Some(_), _) => true,
            ExprKind::Macro(_) => self.mentions_identifier(expr.span, "continue"),
            _ => false,
        })
    }

    /// Every expression within `span`, in preorder.
    pub fn iter_expressions(&self, span: Span) -> impl Iterator<Item = &'w Expr> + use<'w> {
        fn collect<'w>(expr: &'w Expr, span: Span, found: &mut Vec<&'w Expr>) {
            if span.contains(expr.span) {
                visit::walk(expr, &mut |inner| found.push(inner));
            } else if expr.span.start < span.end && span.start < expr.span.end {
                visit::for_each_child_near(expr, span, &mut |child| collect(child, span, found));
            }
        }
        let mut found = Vec::new();
        collect(&self.body.value, span, &mut found);
        found.into_iter()
    }

    /// Every expression of those outermost statements whose text contains `needle`, in preorder.
    pub fn iter_expressions_around(
        &self,
        needle: &str,
    ) -> impl Iterator<Item = &'w Expr> + use<'_, 'w> {
        let root = &self.body.value;
        let offsets = memmem::find_iter(self.get_text(root.span).as_bytes(), needle);
        let find_statement = |offset: usize| {
            StatementCursor::iter_block_from(root, root.span.start + offset as u32 + 1).next()
        };
        let mut spans = Vec::from_iter(offsets.filter_map(find_statement).map(|it| it.span()));
        spans.dedup();
        spans.into_iter().flat_map(|span| self.iter_expressions(span))
    }

    /// The expressions that contain `span`, outermost first.
    pub fn list_ancestors(&self, span: Span) -> Vec<&'w Expr> {
        visit::list_ancestors(&self.body.value, span)
    }

    /// The innermost closure or `async` block that contains `span`.
    pub fn find_enclosing_closure(&self, span: Span) -> Option<&'w Expr> {
        self.list_ancestors(span)
            .into_iter()
            .rfind(|expr| matches!(expr.kind, ExprKind::Closure(_)))
    }

    pub fn is_in_same_closure(&self, a: Span, b: Span) -> bool {
        self.find_enclosing_closure(a).map(|found| found.span)
            == self.find_enclosing_closure(b).map(|found| found.span)
    }

    pub fn find_loop(&self, header: Span) -> Option<&'w Loop> {
        self.list_ancestors(header).into_iter().find_map(|expr| match &expr.kind {
            ExprKind::Loop(loop_node) if loop_node.header == header => Some(&**loop_node),
            _ => None,
        })
    }

    /// The statements that contain `span`, outermost first.
    pub fn list_enclosing_statements(&self, span: Span) -> Vec<StatementCursor<'w>> {
        let find = |expr| {
            let statements = StatementCursor::iter_block_from(expr, span.start);
            statements
                .take_while(|it| it.span().start <= span.start)
                .find(|it| it.span().contains(span))
        };
        self.list_ancestors(span).into_iter().filter_map(find).collect()
    }

    pub fn find_statement(&self, span: Span) -> Option<StatementCursor<'w>> {
        self.list_enclosing_statements(span).pop()
    }

    /// The `let` whose pattern is exactly the variable `slot`.
    pub fn find_declaration(&self, slot: Slot) -> Option<(StatementCursor<'w>, &'w Binding)> {
        let statement = self.find_statement(self.body.locals[slot as usize].span)?;
        let binding = statement.as_binding()?;
        (as_variable(&binding.pattern) == Some(slot)).then_some((statement, binding))
    }

    pub fn find_initializer(&self, slot: Slot) -> Option<&'w Expr> {
        self.find_declaration(slot)?.1.value.as_ref()
    }

    /// Whether the expression at `span` is evaluated whenever the enclosing `statement` is.
    pub fn is_always_evaluated(&self, span: Span, statement: StatementCursor) -> bool {
        let is_inside = |expr: &&Expr| statement.span().contains(expr.span);
        self.list_ancestors(span).into_iter().filter(is_inside).all(|expr| match &expr.kind {
            ExprKind::If { condition: first, .. } | ExprKind::Match(first, _) => {
                first.span.contains(span)
            }
            ExprKind::Binary(Operator::And | Operator::Or, first, _) => first.span.contains(span),
            // A logging macro evaluates its arguments only at some levels.
            ExprKind::Macro(call) => stdlib::is_formatting_macro(call.path.last()),
            ExprKind::Loop(_) | ExprKind::Closure(_) | ExprKind::Block(_) => false,
            _ => true,
        })
    }
}

/// The variable that `pattern` binds, if the pattern is a plain identifier.
pub fn as_variable(pattern: &Pattern) -> Option<Slot> {
    match *pattern {
        Pattern::Bind { slot, is_by_reference: false, inner: None } => Some(slot),
        _ => None,
    }
}

impl<'w> StatementCursor<'w> {
    /// The statements of `expr`, or none if it is not a block.
    pub fn iter_block(expr: &'w Expr) -> impl Iterator<Item = Self> {
        Self::iter_block_from(expr, 0)
    }

    /// Like [`Self::iter_block`], without the statements that end before `offset`.
    fn iter_block_from(expr: &'w Expr, offset: u32) -> impl Iterator<Item = Self> {
        let first = match &expr.kind {
            ExprKind::Block(block) => Self { block, block_span: expr.span, index: 0 }
                .with_index(block.count_statements_before(offset)),
            _ => None,
        };
        std::iter::successors(first, |statement| statement.next())
    }

    fn with_index(self, index: usize) -> Option<Self> {
        let count = self.block.statements.len() + usize::from(self.block.value.is_some());
        (index < count).then_some(Self { index, ..self })
    }

    pub fn next(self) -> Option<Self> {
        self.with_index(self.index + 1)
    }

    pub fn previous(self) -> Option<Self> {
        self.with_index(self.index.checked_sub(1)?)
    }

    pub fn iter_following(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.next(), |statement| statement.next())
    }

    pub fn is_in_same_block(self, other: Self) -> bool {
        ptr::eq(self.block, other.block)
    }

    pub fn is_final_expression(self) -> bool {
        self.index == self.block.statements.len()
    }

    pub fn as_binding(self) -> Option<&'w Binding> {
        match self.block.statements.get(self.index)? {
            Statement::Let(binding) => Some(binding),
            Statement::Expr(_) => None,
        }
    }

    pub fn as_expression(self) -> Option<&'w Expr> {
        match self.block.statements.get(self.index) {
            Some(Statement::Expr(expr)) => Some(expr),
            Some(Statement::Let(_)) => None,
            None => self.block.value.as_ref(),
        }
    }

    /// Excludes attributes, a loop's label and the `;` after an expression.
    pub fn span(self) -> Span {
        let binding_span = self.as_binding().map(|binding| binding.span);
        binding_span.or(self.as_expression().map(|expr| expr.span)).unwrap_or(self.block_span)
    }
}
