//! Orders a checkpoint mark, its action, its persist and the previous unpersist.

use super::access_path::{AccessPath, get_stored_value};
use super::call_syntax::{Dsl, Receiver};
use super::chain::{ChainCall, strip_clone};
use super::code_motion::{can_hoist, can_sink, is_pure};
use super::context::FixContext;
use super::function_code::{FunctionCode, StatementCursor};
use super::layout::{Line, wrap_in_if};
use crate::engines::Effect;
use crate::facts::CallSite;
use crate::lang::rust::syntax::ir::{Expr, ExprKind};
use crate::lints::{Edit, Fix};
use crate::source::{Location, Span};

const HOISTED_EFFECTS: &[Effect] = &[Effect::Mark, Effect::LocalMark, Effect::Persist];

/// The statement that sets a checkpoint mark, which may be in a helper function.
struct Mark<'w> {
    code: FunctionCode<'w>,
    statement: StatementCursor<'w>,
    /// Holds the marked value after the statement.
    access_path: AccessPath,
    /// Whether it held that value before the statement too.
    is_in_place: bool,
}

impl<'w> Mark<'w> {
    fn find(context: &FixContext<'w>, call_site: &CallSite) -> Option<Self> {
        let location = call_site.get_innermost_location();
        let (code, span) = (context.code.find_enclosing_function(location)?, location.span);
        let statement = code.find_statement(span).filter(|&it| code.has_no_attribute(it))?;
        let stored = get_stored_value(statement);
        let chain = stored.as_ref().map(|(_, value)| *value).or(statement.as_expression())?;
        let preserves_value = |link: &ChainCall| {
            matches!(context.get_effect(&link.method.name), Some(Effect::Persist | Effect::Keep))
                || link.call.span == span
        };
        let links: Vec<_> = ChainCall::iter_chain(chain).take_while(preserves_value).collect();
        let receiver = AccessPath::from_expr(strip_clone(&links.last()?.method.receiver));
        let access_path = stored.map(|(access_path, _)| access_path).or(receiver.clone())?;
        let is_in_place = receiver.as_ref() == Some(&access_path);
        let is_found = links.iter().any(|link| link.call.span == span);
        (is_found && !context.may_lose_data()).then_some(Self {
            code,
            statement,
            access_path,
            is_in_place,
        })
    }

    fn create_dsl<'a>(&'a self, context: &'a FixContext<'w>) -> Dsl<'a, 'w> {
        Dsl { context, code: &self.code, anchor: self.statement }
    }
}

pub fn add_action(context: &FixContext, call_site: &CallSite) -> Option<Fix> {
    let mark = Mark::find(context, call_site)?;
    let action = mark.create_dsl(context).build_statement(Effect::Action, &mark.access_path)?;
    // An action that came before the persist would not cache the value.
    let persists =
        |next: &StatementCursor| has_only_effects(context, &mark.code, *next, &[Effect::Persist]);
    let last =
        mark.statement.iter_following().take_while(persists).last().unwrap_or(mark.statement);
    let edits = mark.code.insert_after(last, &[Line::new(action)])?;
    Some(Fix::new_safe(format!("run an action after `{}`", call_site.name), edits))
}

pub fn add_persist(context: &FixContext, call_site: &CallSite) -> Option<Fix> {
    let mark = Mark::find(context, call_site)?;
    let (code, dsl) = (&mark.code, mark.create_dsl(context));
    let edits =
        match dsl.build_statement(Effect::Persist, &mark.access_path).map(|it| [Line::new(it)]) {
            Some(lines) if mark.is_in_place => vec![code.insert_before(mark.statement, &lines)?],
            Some(lines) => code.insert_after(mark.statement, &lines)?,
            None => vec![persist_at_definition(&dsl, &mark.access_path)?],
        };
    Some(Fix::new_safe("persist the checkpointed value".into(), edits))
}

/// Appends a persist to the initializer of a variable that cannot be assigned again.
fn persist_at_definition(dsl: &Dsl, access_path: &AccessPath) -> Option<Edit> {
    let syntax =
        dsl.find_call_syntax(Effect::Persist).filter(|it| it.receiver == Receiver::Replaced)?;
    let (declaring, binding) = dsl.code.find_declaration(access_path.root)?;
    let value = binding.value.as_ref().filter(|it| ChainCall::from_expr(it).is_some())?;
    let is_new = access_path.fields.is_empty()
        && dsl.context.carried.body.contains(dsl.code.get_location(value.span))
        && dsl.code.is_in_same_closure(declaring.span(), dsl.anchor.span())
        && dsl.context.is_unwrapped(value);
    is_new.then(|| dsl.code.insert_text(value.span.end, syntax.call))
}

pub fn reorder_mark(context: &FixContext, mark: &CallSite, action: &CallSite) -> Option<Fix> {
    let found = Mark::find(context, mark).filter(|found| found.is_in_place)?;
    let code = &found.code;
    let is_inside = |it: &&Location| code.get_location(code.function.span).contains(**it);
    let action_span =
        action.call_chain.iter().rev().chain([&action.location]).find(is_inside)?.span;
    let mark_ancestors = code.list_enclosing_statements(found.statement.span());
    let (first, second) =
        code.list_enclosing_statements(action_span).into_iter().find_map(|first| {
            let is_later = |it: &&StatementCursor| {
                it.is_in_same_block(first) && first.span().end <= it.span().start
            };
            Some((first, *mark_ancestors.iter().find(is_later)?))
        })?;
    if get_stored_value(found.statement).is_some() && code.may_be_borrowed(&found.access_path) {
        return None;
    }
    let edits = hoist_mark(context, &found, first, second)
        .or_else(|| sink_action(context, code, first, second))?;
    Some(Fix::new_safe(format!("call `{}` before `{}`", mark.name, action.name), edits))
}

/// Moves the mark in `second` to just before `first`, with its condition.
fn hoist_mark(
    context: &FixContext,
    mark: &Mark,
    first: StatementCursor,
    second: StatementCursor,
) -> Option<Vec<Edit>> {
    let code = &mark.code;
    let crossed = Span { start: first.span().start, end: second.span().start };
    if has_only_effects(context, code, second, HOISTED_EFFECTS) {
        let is_safe = can_hoist(context, code, second.span(), crossed);
        return code.move_statement(second, first.previous()).filter(|_| is_safe);
    }
    // The rest of the `if` stays, and the mark gets a copy of its condition.
    let ExprKind::If { condition, then, .. } = &second.as_expression()?.kind else { return None };
    let crossed = Span { end: mark.statement.span().start, ..crossed };
    let [test, call] = [condition.span, mark.statement.span()].map(|span| code.get_text(span));
    let is_safe = mark.statement.block_span == then.span
        && code.has_no_attribute(second)
        && is_pure(context, code, condition.span)
        && has_only_effects(context, code, mark.statement, HOISTED_EFFECTS)
        && [condition.span, mark.statement.span()]
            .iter()
            .all(|&it| can_hoist(context, code, it, crossed))
        && !test.contains('\n')
        && !call.contains('\n');
    let copy = code.insert_before(first, &wrap_in_if(test, [format!("{call};")]))?;
    Some(vec![copy, code.remove_statement(mark.statement).filter(|_| is_safe)?])
}

/// Moves `first`, an action whose result is unused, to just after `second`.
fn sink_action(
    context: &FixContext,
    code: &FunctionCode,
    first: StatementCursor,
    second: StatementCursor,
) -> Option<Vec<Edit>> {
    let link =
        ChainCall::from_expr(first.as_expression()?).filter(|link| link.method.args.is_empty())?;
    let name = code.get_local_name(AccessPath::from_expr(&link.method.receiver)?.root);
    let mut between = first.iter_following().take_while(|it| it.span() != second.span());
    let updates_counter = |statement: StatementCursor| {
        matches!(statement.as_expression(), Some(Expr { kind: ExprKind::CompoundAssign(..), span })
            if !code.mentions_identifier(*span, name))
    };
    let crossed = first.span().to(second.span());
    let is_safe = context.get_effect(&link.method.name) == Some(Effect::Action)
        && between.all(updates_counter)
        && code.iter_expressions(second.span()).filter_map(ChainCall::from_expr).all(|link| {
            !matches!(context.get_effect(&link.method.name), Some(Effect::Unpersist | Effect::Grow))
        })
        && !code.may_skip_iteration(crossed);
    code.move_statement(first, Some(second)).filter(|_| is_safe)
}

pub fn delay_unpersist(context: &FixContext, call_site: &CallSite) -> Option<Fix> {
    let code = &context.code;
    let is_unpersist =
        |it: &StatementCursor| has_only_effects(context, code, *it, &[Effect::Unpersist]);
    let statement =
        code.list_enclosing_statements(call_site.location.span).into_iter().find(is_unpersist)?;
    // The first action after the value has grown is the one that needs the old data.
    let runs_action = |later: &StatementCursor| {
        context.iter_calls(Effect::Action).any(|action| {
            later.span().contains(action.location.span)
                && action.location.span.start >= context.carried.get_growth_location().span.end
                && code.is_always_evaluated(action.location.span, *later)
        })
    };
    let action = statement.iter_following().find(runs_action)?;
    let crossed = Span { start: statement.span().end, end: action.span().end };
    let edits = code
        .move_statement(statement, Some(action))
        .filter(|_| can_sink(code, statement.span(), crossed))?;
    Some(Fix::new_safe(format!("call `{}` after the action", call_site.name), edits))
}

/// Whether `statement` only calls methods with `effects`, possibly under a pure condition.
fn has_only_effects(
    context: &FixContext,
    code: &FunctionCode,
    statement: StatementCursor,
    effects: &[Effect],
) -> bool {
    let Some(expr) = statement.as_expression() else { return false };
    let is_call = |chain: &Expr, left: Option<&Expr>| {
        let is_expected = |link: ChainCall| {
            context.get_effect(&link.method.name).is_some_and(|effect| effects.contains(&effect))
                && link.method.args.iter().all(|arg| is_pure(context, code, arg.span))
        };
        let receiver = ChainCall::iter_chain(chain)
            .last()
            .and_then(|link| AccessPath::from_expr(&link.method.receiver));
        ChainCall::iter_chain(chain).all(is_expected)
            && receiver
                .is_some_and(|access_path| left.is_none_or(|left| access_path.matches_expr(left)))
    };
    match &expr.kind {
        ExprKind::If { condition, then, otherwise: None } => {
            is_pure(context, code, condition.span)
                && StatementCursor::iter_block(then)
                    .all(|inner| has_only_effects(context, code, inner, effects))
        }
        ExprKind::Assign(left, value) => is_call(value, Some(left)),
        _ => is_call(expr, None),
    }
}
