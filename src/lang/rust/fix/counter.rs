//! Runs code at a fixed interval of iterations, using the loop's counter or a new one.

use super::access_path::{AccessPath, get_write_target};
use super::function_code::{FunctionCode, StatementCursor, as_variable};
use super::layout::{Line, wrap_in_if};
use crate::lang::rust::syntax::ir::{Expr, ExprKind, Loop, LoopControl, Pattern, Slot};
use crate::source::Span;
use crate::trace::Operator;

/// The statements of a truncation, to be inserted on one side of `anchor`.
pub struct Truncation<'w> {
    pub statements: Vec<String>,
    pub anchor: StatementCursor<'w>,
    pub side: Side,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Before,
    After,
}

/// The name of a new counter. A numeric suffix is added if the function already uses it.
const COUNTER_NAME: &str = "iteration";

/// The `let` of a new counter, and the loop that it precedes.
pub type Declaration<'w> = (Line, StatementCursor<'w>);

/// Returns lines that run `truncation` once per `interval` executions, and the declaration of their
/// counter if they need a new one. `value` is the loop-carried variable.
pub fn build_periodic_lines<'w>(
    code: &FunctionCode<'w>,
    loop_node: &Loop,
    value: Slot,
    truncation: Truncation,
    interval: u64,
) -> Option<(Vec<Line>, Option<Declaration<'w>>)> {
    let Truncation { statements, anchor, side } = truncation;
    if interval == 1 {
        return Some((statements.into_iter().map(Line::new).collect(), None));
    }
    // Short runs of an inner loop add up, so count across all the loops that carry `value`.
    let carries_value = |expr: &&Expr| {
        matches!(expr.kind, ExprKind::Loop(_))
            && !code.declares_local(expr.span, value)
            && code.is_in_same_closure(expr.span, loop_node.header)
    };
    let outermost = code
        .list_ancestors(loop_node.header)
        .into_iter()
        .find(carries_value)
        .map_or(loop_node.header, |it| it.span);
    let preceding_code = Span { end: anchor.span().end, ..loop_node.body.span };
    let runs_every_iteration = anchor.block_span == loop_node.body.span
        && !(side == Side::After && code.may_skip_iteration(preceding_code));
    if runs_every_iteration
        && outermost.start == loop_node.header.start
        && let Some((counter, first)) = find_loop_counter(code, loop_node, anchor)
    {
        // A loop that counts from 0 should not be truncated in its first iteration.
        let remainder = if first == 0 { interval - 1 } else { 0 };
        let condition = format!("{} % {interval} == {remainder}", code.get_local_name(counter));
        return Some((wrap_in_if(&condition, statements), None));
    }
    let statement = code
        .find_statement(outermost)
        .filter(|it| code.is_in_same_closure(it.span(), loop_node.header))?;
    let numbered = (2..).map(|number| format!("{COUNTER_NAME}_{number}"));
    let mut names = std::iter::once(COUNTER_NAME.to_owned()).chain(numbered);
    let name = names.find(|name| !code.mentions_identifier(code.function.span, name))?;
    let declaration = (Line::new(format!("let mut {name} = 0;")), statement);
    let mut lines = vec![Line::new(format!("{name} += 1;"))];
    let body = statements.into_iter().chain([format!("{name} = 0;")]);
    lines.extend(wrap_in_if(&format!("{name} == {interval}"), body));
    Some((lines, Some(declaration)))
}

/// An integer that increases by 1 on every iteration, and its first value.
fn find_loop_counter(
    code: &FunctionCode,
    loop_node: &Loop,
    anchor: StatementCursor,
) -> Option<(Slot, i64)> {
    let count_writes = |slot: Slot| {
        let access_paths = code.iter_expressions(loop_node.body.span).filter_map(get_write_target);
        access_paths
            .filter(|access_path| AccessPath::from_local(slot).matches_expr(access_path))
            .count()
    };
    let header_counter =
        find_header_counter(code, &loop_node.control).filter(|&(slot, _)| count_writes(slot) == 0);
    let body_counter = StatementCursor::iter_block(&loop_node.body).filter_map(|statement| {
        let before = Span { end: statement.span().start, ..loop_node.body.span };
        find_incremented_counter(code, statement).filter(|&(slot, _)| {
            count_writes(slot) == 1
                && !code.declares_local(loop_node.body.span, slot)
                && !code.may_skip_iteration(before)
        })
    });
    header_counter.into_iter().chain(body_counter).find(|&(slot, _)| {
        code.is_in_scope(slot, anchor) && !code.get_local_name(slot).starts_with('_')
    })
}

/// The `i` of `for i in 1..n` or of `for (i, item) in items.enumerate()`.
fn find_header_counter(code: &FunctionCode, driver: &LoopControl) -> Option<(Slot, i64)> {
    let LoopControl::For(pattern, items) = driver else { return None };
    match (pattern, &items.kind) {
        (_, ExprKind::Range { start: Some(start), .. }) => {
            as_variable(pattern).zip(get_integer_literal(code, start))
        }
        (Pattern::Tuple(parts), ExprKind::Method(call)) if call.name == "enumerate" => {
            Some((as_variable(parts.first()?)?, 0))
        }
        _ => None,
    }
}

/// The `i` of `i += 1;`, if it starts as a literal.
fn find_incremented_counter(
    code: &FunctionCode,
    statement: StatementCursor,
) -> Option<(Slot, i64)> {
    let ExprKind::CompoundAssign(Operator::Add, counter, step) = &statement.as_expression()?.kind
    else {
        return None;
    };
    let ExprKind::Local(slot) = counter.kind else { return None };
    let first = get_integer_literal(code, code.find_initializer(slot)?)?;
    (get_integer_literal(code, step) == Some(1) && code.has_no_attribute(statement))
        .then_some((slot, first))
}

/// The value of an integer literal. The IR also lowers `'a'` and `1f64` to integers.
fn get_integer_literal(code: &FunctionCode, expr: &Expr) -> Option<i64> {
    let (&ExprKind::Int(value), text) = (&expr.kind, code.get_text(expr.span)) else { return None };
    (!text.contains(['\'', 'f'])).then_some(value)
}
