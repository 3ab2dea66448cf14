//! A new truncation, at a safe interval and in the engine's idiom.

use super::access_path::{AccessPath, Assignment};
use super::call_syntax::Dsl;
use super::chain::{ChainCall, strip_clone};
use super::context::FixContext;
use super::counter::{Side, Truncation, build_periodic_lines};
use super::directories::CheckpointDirectories;
use super::function_code::{FunctionCode, StatementCursor};
use super::layout::Line;
use crate::engines::Effect;
use crate::facts::CallSite;
use crate::lang::obstacle::Obstacle;
use crate::lang::rust::syntax::ir::{Expr, ExprKind, Loop, LoopControl, Slot};
use crate::lints::{Fix, words};
use crate::source::Span;
use crate::trace::LoopKind;

pub struct NewTruncation {
    /// The lines to show in the help.
    pub code: Vec<String>,
    /// `None` if the model does not say that its truncation preserves the result.
    pub fix: Option<Fix>,
}

pub fn insert_truncation(
    context: &FixContext,
    directories: &CheckpointDirectories,
    interval: u64,
) -> Result<NewTruncation, Obstacle> {
    let (code, carried) = (&context.code, context.carried);
    match () {
        () if carried.loop_kind != LoopKind::Loop => return Err(Obstacle::NotALoop),
        () if carried.cycle.has_several_variables() => return Err(Obstacle::SeveralVariables),
        () => context.find_observer().map_or(Ok(()), Err)?,
    }
    let loop_node = code.find_loop(carried.header.span).ok_or(Obstacle::NoPosition)?;
    let (access_path, growing) = context.find_growing_assignments().ok_or(Obstacle::NoPosition)?;
    let truncation = if context.lineage.has_lazy_truncation {
        check_marks(context, directories, &access_path)?;
        build_lazy_truncation(context, loop_node, &access_path, &growing)
            .ok_or(Obstacle::NoPosition)?
    } else {
        build_eager_truncation(context, loop_node, &access_path, &growing)?
    };
    build_edits(context, loop_node, access_path.root, truncation, interval)
        .ok_or(Obstacle::NoPosition)
}

fn build_edits<'w>(
    context: &FixContext<'w>,
    loop_node: &'w Loop,
    root: Slot,
    truncation: Truncation<'w>,
    interval: u64,
) -> Option<NewTruncation> {
    let (code, carried, model) = (&context.code, context.carried, context.lineage.fix.as_ref());
    let Truncation { anchor, side, .. } = truncation;
    let (lines, declaration) = build_periodic_lines(code, loop_node, root, truncation, interval)?;
    let (mut edits, mut listing) = (Vec::new(), Vec::new());
    if let Some((line, outermost)) = declaration {
        let lines = [line];
        edits.push(code.insert_before(outermost, &lines)?);
        listing.extend(render_listing(code, "before the loop", outermost, &lines));
    }
    let (insertion, position) = match side {
        Side::Before => (vec![code.insert_before(anchor, &lines)?], "before the statement"),
        Side::After => (code.insert_after(anchor, &lines)?, "after the statement"),
    };
    edits.extend(insertion);
    listing.extend(render_listing(code, position, anchor, &lines));
    let message = format!("truncate `{}` {}", carried.variable, words::format_interval(interval));
    Some(NewTruncation { code: listing, fix: model.map(|_| Fix::new_unsafe(message, edits)) })
}

/// Renders `lines` below a comment that gives their position relative to `anchor`.
fn render_listing(
    code: &FunctionCode,
    position: &str,
    anchor: StatementCursor,
    lines: &[Line],
) -> impl Iterator<Item = String> {
    let line = code.program.get_source_file(code.id.unit).get_position(anchor.span().start).line;
    let indented = |Line { depth, text }: &Line| "    ".repeat(*depth) + text;
    std::iter::once(format!("// {position} on line {line}")).chain(lines.iter().map(indented))
}

/// The last assignment in `growing`, if it post-dominates the others. Directly after it, the value
/// is owned and not borrowed.
fn find_last_growth<'w>(
    context: &FixContext<'w>,
    loop_node: &Loop,
    growing: &[Assignment],
) -> Option<StatementCursor<'w>> {
    let (code, first, last) = (&context.code, growing.first()?.expr, growing.last()?.expr);
    let statement = code.find_statement(last.span).filter(|it| it.span() == last.span)?;
    let post_dominates = statement.block_span.contains(first.span)
        && !code.may_skip_iteration(Span {
            start: first.span.end,
            end: last.span.start.max(first.span.end),
        });
    (post_dominates
        && code.has_no_attribute(statement)
        && code.is_in_same_closure(last.span, loop_node.body.span))
    .then_some(statement)
}

fn build_eager_truncation<'w>(
    context: &FixContext<'w>,
    loop_node: &'w Loop,
    access_path: &AccessPath,
    growing: &[Assignment],
) -> Result<Truncation<'w>, Obstacle> {
    let code = &context.code;
    let after = find_last_growth(context, loop_node, growing)
        .filter(|_| context.carried.inner_loops.is_empty());
    // At the top of an iteration, only what the loop header binds can be borrowing the value.
    let names = ["let", code.get_local_name(access_path.root)];
    let header_may_borrow = matches!(&loop_node.control, LoopControl::While(condition)
        if names.iter().all(|name| code.mentions_identifier(condition.span, name)));
    let (anchor, side) = match after {
        Some(after) => (after, Side::After),
        None if header_may_borrow || code.may_be_borrowed(access_path) => {
            return Err(Obstacle::NoPosition);
        }
        None => (
            StatementCursor::iter_block(&loop_node.body).next().ok_or(Obstacle::NoPosition)?,
            Side::Before,
        ),
    };

    let snippet = context.select_truncation(anchor).ok_or(Obstacle::NoPosition)?;
    if snippet.contains(".await") && !code.can_await(anchor) {
        return Err(Obstacle::CannotAwait);
    } else if snippet.contains('?') && !context.can_try(anchor) {
        return Err(Obstacle::CannotPropagateError);
    }
    let left = code.find_assignment_target(access_path).ok_or(Obstacle::NoPosition)?;
    let receiver = code.format_receiver(access_path);
    // Nothing can be moved out from behind a reference, or out of a closure's captures.
    let is_owned = access_path.fields.is_empty()
        && left == receiver
        && code
            .find_enclosing_closure(anchor.span())
            .is_none_or(|closure| code.declares_local(closure.span, access_path.root));
    // Only a model with a `fix` says that its type is `Clone`.
    if !is_owned && context.lineage.fix.is_none() {
        return Err(Obstacle::NoPosition);
    }
    let operand = if is_owned { receiver } else { format!("{receiver}.clone()") };
    let mut statements = context.list_missing_imports().ok_or(Obstacle::MissingDependency)?;
    statements
        .push(snippet.replace("{value} =", &format!("{left} =")).replace("{value}", &operand));
    Ok(Truncation { statements, anchor, side })
}

/// Checks that a new checkpoint mark would succeed, and would release the lineage.
fn check_marks(
    context: &FixContext,
    directories: &CheckpointDirectories,
    access_path: &AccessPath,
) -> Result<(), Obstacle> {
    if !context.has_truncation(Effect::LocalMark) && !directories.allow_checkpoint_marks(context) {
        Err(Obstacle::NoCheckpointDirectory)
    } else if context.may_lose_data() {
        Err(Obstacle::LosesData)
    } else if is_captured(context, access_path) {
        Err(Obstacle::Captured)
    } else {
        Ok(())
    }
}

/// A checkpoint mark must precede every action on a value, so it directly follows its definition.
fn build_lazy_truncation<'w>(
    context: &FixContext<'w>,
    loop_node: &'w Loop,
    access_path: &AccessPath,
    growing: &[Assignment<'w>],
) -> Option<Truncation<'w>> {
    let code = &context.code;
    let is_local = context.has_truncation(Effect::LocalMark);
    let assignment = find_last_growth(context, loop_node, growing)?;
    let (anchor, access_path, value) =
        find_definition(context, assignment, access_path.clone(), growing.last()?.value)?;
    let hides_action = |call_site: &CallSite| {
        let is_branched =
            matches!(value.kind, ExprKind::Block(_) | ExprKind::If { .. } | ExprKind::Match(..));
        anchor.span().contains(call_site.location.span)
            && (is_branched || !call_site.call_chain.is_empty())
    };
    if context.iter_calls(Effect::Action).any(hides_action) {
        return None;
    }

    let dsl = Dsl { context, code, anchor };
    let is_direct = |effect, statement: StatementCursor| {
        code.iter_expressions(statement.span()).filter_map(ChainCall::from_expr).any(|link| {
            context.get_effect(&link.method.name) == Some(effect)
                && access_path.matches_expr(&link.method.receiver)
                && link.method.args.iter().all(|arg| !matches!(arg.kind, ExprKind::Int(0)))
                && code.is_always_evaluated(link.call.span, statement)
        })
    };
    let is_followed_by = |effect| {
        let is_reached =
            |it: &StatementCursor| !code.may_skip_iteration(anchor.span().to(it.span()));
        anchor.iter_following().take_while(is_reached).any(|statement| is_direct(effect, statement))
    };
    let has_action = is_followed_by(Effect::Action);
    let is_persisted = (has_action && is_followed_by(Effect::Persist))
        || context
            .iter_calls(Effect::Persist)
            .any(|call_site| anchor.span().contains(call_site.location.span));

    // Without a persist the truncation still works, at the cost of computing the value twice.
    let persist =
        dsl.build_statement(Effect::Persist, &access_path).filter(|_| !is_persisted && !is_local);
    let mut statements = Vec::from_iter(persist);
    statements.push(
        dsl.build_statement(if is_local { Effect::LocalMark } else { Effect::Mark }, &access_path)?,
    );
    if !has_action {
        statements.push(dsl.build_statement(Effect::Action, &access_path)?);
    }
    Some(Truncation { statements, anchor, side: Side::After })
}

/// Follows `value = next;` back to the `let next = ..;` of the same block.
fn find_definition<'w>(
    context: &FixContext<'w>,
    anchor: StatementCursor<'w>,
    access_path: AccessPath,
    value: &'w Expr,
) -> Option<(StatementCursor<'w>, AccessPath, &'w Expr)> {
    let code = &context.code;
    let persists =
        |link: &ChainCall| context.get_effect(&link.method.name) == Some(Effect::Persist);
    let first_persist = ChainCall::iter_chain(value).take_while(persists).last();
    let ExprKind::Local(slot) =
        strip_clone(first_persist.map_or(value, |it| &it.method.receiver)).kind
    else {
        return Some((anchor, access_path, value));
    };
    let (declaring, binding) = code.find_declaration(slot)?;
    let is_straight_line = declaring.is_in_same_block(anchor)
        && code.has_no_attribute(declaring)
        && !code.may_skip_iteration(declaring.span().to(anchor.span()))
        && code.find_assignment_target(&AccessPath::from_local(slot)).is_none();
    find_definition(
        context,
        declaring,
        AccessPath::from_local(slot),
        binding.value.as_ref().filter(|_| is_straight_line)?,
    )
}

/// Whether a closure captures the previous value, which no truncation undoes.
fn is_captured(context: &FixContext, access_path: &AccessPath) -> bool {
    let code = &context.code;
    let is_value = |&slot: &Slot| {
        let declared = code.find_initializer(slot);
        (slot == access_path.root && access_path.fields.is_empty())
            || declared.is_some_and(|value| access_path.matches_expr(strip_clone(value)))
    };
    context.lineage.captures
        && code.iter_expressions(context.carried.body.span).any(|expr| match &expr.kind {
            ExprKind::Closure(closure) => closure.captures.iter().any(is_value),
            _ => false,
        })
}
