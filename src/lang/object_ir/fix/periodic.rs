//! A new truncation, at a safe interval and in the engine's idiom.

use super::code::Code;
use super::context::{FixContext, VALUE};
use super::counter::{Insertion, LoopSyntax, build_periodic_insertions};
use super::layout::{Lines, Side};
use crate::engines::Effect;
use crate::facts::{CallSite, ExponentialGrowth};
use crate::lang::object_ir::ir::{ExprId, ExprKind};
use crate::lang::obstacle::Obstacle;
use crate::lints::{Fix, words};
use crate::trace::LoopKind;

pub struct NewTruncation {
    /// The lines to show in the help.
    pub listing: Lines,
    /// `None` if the model does not say that its truncation preserves the result.
    pub fix: Option<Fix>,
}

pub fn insert_truncation(context: &FixContext, interval: u64) -> Result<NewTruncation, Obstacle> {
    let Some(syntax) = find_loop(context) else { return Err(Obstacle::NotALoop) };
    if context.carried.cycle.has_several_variables() {
        return Err(Obstacle::SeveralVariables);
    }
    context.check_unobservable(syntax.expr)?;
    let snippet = context.lineage.truncation_code.as_deref().ok_or(Obstacle::IntermediateType)?;
    let (anchor, path) = find_last_growth(context, syntax).ok_or(Obstacle::NoPosition)?;
    let is_local = context.iter_model_statements().any(|it| it.1 == Some(Effect::LocalMark));
    let truncation = if snippet.contains(" = ") {
        let lines = context.iter_model_statements().map(|it| it.0.replace(VALUE, path)).collect();
        Insertion { side: Side::After, anchor, lines }
    } else if !is_local && !has_checkpoint_directory(context) {
        return Err(Obstacle::NoCheckpointDirectory);
    } else if context.may_lose_data() || is_local && context.has_unpersist() {
        return Err(Obstacle::LosesData);
    } else {
        build_lazy_truncation(context, anchor).ok_or(Obstacle::NoPosition)?
    };
    let insertions = build_periodic_insertions(&context.code, syntax, truncation, interval);
    insertions.and_then(|it| build_fix(context, it, interval)).ok_or(Obstacle::NoPosition)
}

fn build_fix(
    context: &FixContext,
    insertions: Vec<Insertion>,
    interval: u64,
) -> Option<NewTruncation> {
    let (code, carried) = (&context.code, context.carried);
    let is_linear = carried.exponential_growth == ExponentialGrowth::Never;
    let model = context.lineage.fix.as_ref().filter(|model| is_linear || model.stops_doubling);
    let (mut edits, mut listing) = (Vec::new(), Vec::new());
    for Insertion { side, anchor, lines } in insertions {
        edits.extend(code.insert_lines(side, anchor, &lines)?);
        let position = if side == Side::Before { "before" } else { "after" };
        let first_line = code.get_text(code.get_span(anchor)).lines().next().unwrap_or_default();
        let start = first_line.split_inclusive(['=', '(']).next().unwrap_or_default();
        listing.push(format!("{} {position} `{start} ...`", code.language.get_comment_prefix()));
        listing.extend(code.render_lines(&lines, "").lines().map(String::from));
    }
    let message = format!("truncate `{}` {}", carried.variable, words::format_interval(interval));
    Some(NewTruncation { listing, fix: model.map(|_| Fix::new_unsafe(message, edits)) })
}

fn find_loop(context: &FixContext) -> Option<LoopSyntax> {
    let (code, carried) = (&context.code, context.carried);
    let is_match = |&expr: &ExprId| match code.get_kind(expr) {
        ExprKind::Loop(syntax) => syntax.header == carried.header.span,
        ExprKind::Lambda(_) => {
            carried.loop_kind == LoopKind::Fold && code.get_span(expr).contains(carried.body.span)
        }
        _ => false,
    };
    LoopSyntax::from_expr(code, code.iter_enclosing(carried.body.span).find(is_match)?)
}

/// Returns the statement that post-dominates the assignments of the loop-carried variable, and the
/// source of that variable.
fn find_last_growth<'a>(context: &'a FixContext, syntax: LoopSyntax) -> Option<(ExprId, &'a str)> {
    let code = &context.code;
    let is_carried = |&target: &ExprId| {
        let strip = |path: &'a str| path.trim_start_matches("this.");
        code.as_path(target).map(strip) == Some(strip(&context.carried.variable))
    };
    let mut targets = code.list_targets(code.get_span(syntax.body));
    targets.retain(is_carried);
    targets.sort_unstable_by_key(|&target| code.get_span(target));
    let (first, last) = (code.get_span(*targets.first()?), code.get_span(*targets.last()?));
    let post_dominates = |&statement: &ExprId| {
        let is_repeated = |it| matches!(code.get_kind(it), ExprKind::Loop(_) | ExprKind::Lambda(_));
        let mut inner = code.iter_ancestors(statement).skip(1).take_while(|&it| it <= syntax.body);
        let siblings = code.list_siblings(statement);
        siblings.iter().any(|&it| code.get_span(it).contains(first)) && !inner.any(is_repeated)
    };
    let anchor = code.iter_enclosing_statements(last).find(post_dominates)?;
    let is_safe = anchor <= syntax.body
        && !context.carried.is_in_collection
        && !code.may_exit(first.to(code.get_span(anchor)))
        && (always_assigns(code, anchor, &targets)
            || !code.index.null_targets.iter().any(is_carried));
    is_safe.then_some((anchor, code.as_path(targets[0])?))
}

/// Whether every path through `statement` assigns one of `targets`.
fn always_assigns(code: &Code, statement: ExprId, targets: &[ExprId]) -> bool {
    let assigns =
        |body| code.list_statements(body).into_iter().any(|it| always_assigns(code, it, targets));
    match code.get_kind(statement) {
        ExprKind::If(branches, Some(last)) => {
            branches.iter().all(|it| assigns(it.1)) && assigns(*last)
        }
        _ => code.as_assignment(statement).is_some_and(|(target, _)| targets.contains(&target)),
    }
}

/// A checkpoint mark must precede every action on a value, so it directly follows its definition.
fn build_lazy_truncation(context: &FixContext, assignment: ExprId) -> Option<Insertion> {
    let code = &context.code;
    let (anchor, path) = find_definition(context, assignment)?;
    let (span, following) = (code.get_span(anchor), code.list_following(anchor));
    let hides_action = |it: &CallSite| span.contains(it.location.span) && !it.call_chain.is_empty();
    if context.iter_calls(Effect::Action).any(hides_action) {
        return None;
    }
    // Spark rejects a second storage level, so a value that the loop persists is left as it is.
    let is_persisted = context.iter_calls(Effect::Persist).next().is_some()
        || context.has_call(code, context.carried.body.span, Effect::Persist);
    let is_written = |line: &String| {
        let reached =
            following.iter().take_while(|&&it| !code.may_exit(span.to(code.get_span(it))));
        reached.map(|&it| code.get_text(code.get_span(it))).any(|text| text == line)
    };
    let is_anonymous = context.engines.get_type(context.model_type).is_anonymous;
    let ty = if is_anonymous { context.iter_host_types().next()? } else { context.model_type };
    if context.engines.get_lineage_rules(ty).is_some_and(|it| !it.has_lazy_truncation) {
        return None;
    }
    let is_needed = |effect| {
        effect != Some(Effect::Action) && !(is_persisted && effect == Some(Effect::Persist))
    };
    let statements = context.iter_model_statements().filter(|it| is_needed(it.1));
    let mut lines: Lines = statements.map(|it| it.0.replace(VALUE, path)).collect();
    lines.extend(context.build_actions(ty, path)?.into_iter().filter(|line| !is_written(line)));
    Some(Insertion { side: Side::After, anchor, lines })
}

/// Follows `value = next` back to the assignment of `next` in the same block.
fn find_definition<'a>(context: &'a FixContext, statement: ExprId) -> Option<(ExprId, &'a str)> {
    let code = &context.code;
    let (target, value) = code.as_assignment(statement)?;
    let source = context.strip_calls(code, value, &[Effect::Persist]);
    match code.get_kind(source) {
        ExprKind::Variable(variable) => {
            let name = &code.module[*variable].name;
            let assigns = |&it: &ExprId| {
                code.list_targets(code.get_span(it))
                    .iter()
                    .any(|&it| code.get_name(it) == Some(name))
            };
            let earlier = code.list_siblings(statement).into_iter().filter(|&it| it < statement);
            let definition = earlier.rev().find(assigns)?;
            let is_straight_line =
                !code.may_exit(code.get_span(definition).to(code.get_span(statement)));
            find_definition(context, definition).filter(|_| is_straight_line)
        }
        ExprKind::Block(_) | ExprKind::If(..) | ExprKind::Match(..) | ExprKind::Try { .. } => None,
        _ => Some((statement, code.as_path(target)?)),
    }
}

/// Whether a new reliable mark has a checkpoint directory. Without one it throws.
fn has_checkpoint_directory(context: &FixContext) -> bool {
    let FixContext { workspace, code, .. } = context;
    let sets_directory = |id| {
        Code::new(workspace, id)
            .is_some_and(|it| context.mentions_method(&it, Effect::SetDirectory))
    };
    // Other scripts of the project have contexts of their own.
    let callers = context.carried.callers.iter().map(|caller| caller.file);
    context.has_truncation(Effect::Mark) || callers.chain([code.id]).any(sets_directory)
}
