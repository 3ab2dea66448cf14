//! Repairs a checkpoint that the author wrote.

use super::code::Code;
use super::code_motion::{can_cross, has_only_effects, is_pure};
use super::context::FixContext;
use super::layout::{Lines, Side};
use crate::engines::Effect;
use crate::facts::{CallSite, IneffectiveTruncation};
use crate::lang::object_ir::ir::{ExprId, ExprKind};
use crate::lints::{Edit, Fix, Lint};
use crate::source::{Location, Span};

/// The calls that return their receiver, and that may precede any action.
const MARK_EFFECTS: &[Effect] = &[Effect::Mark, Effect::LocalMark, Effect::Persist];

pub fn repair_checkpoint(context: &FixContext, lint: Lint) -> Option<Fix> {
    let carried = context.carried;
    match lint {
        Lint::CheckpointWithoutPersist => add_persist(context, carried.unpersisted_mark.as_ref()?),
        Lint::UnpersistBeforeAction => delay_unpersist(context, carried.early_unpersist.as_ref()?),
        _ => match carried.ineffective_truncation.as_ref()? {
            IneffectiveTruncation::Discarded { truncation, .. } => {
                assign_result(context, truncation)
            }
            IneffectiveTruncation::ActionBeforeMark { mark, action } => {
                reorder_mark(context, mark, action)
            }
            IneffectiveTruncation::NoAction { mark } => add_action(context, mark),
        },
    }
}

fn assign_result(context: &FixContext, truncation: &CallSite) -> Option<Fix> {
    let (code, span) = (&context.code, truncation.location.span);
    let statement = code.iter_enclosing_statements(span).next()?;
    let call = code.iter_chain(statement).find(|call| code.get_span(call.expr) == span)?;
    let path = code.as_path(call.receiver)?;
    // A variable that the loop assigns without declaring it is not a `val`.
    let is_reassigned = |expr: ExprId| {
        code.as_assignment(expr).is_some_and(|(target, _)| code.as_path(target) == Some(path))
            && code.get_text(code.get_span(expr)).starts_with(path)
    };
    // The model may convert the result back, as in `collect().lazy()`.
    let model = context.lineage.truncation_code.as_deref().filter(|code| code.contains(" = "));
    let conversion = model.and_then(|code| code.split_once(&format!(".{}()", call.name)));
    let conversion = conversion.map(|(_, suffix)| suffix.trim_end_matches(';'));
    let keeps_type = truncation.call.and_then(|id| context.engines.get_call(id).returns);
    let conversion =
        conversion.or(keeps_type.is_none_or(|it| it == context.model_type).then_some(""))?;
    let suffix = code.get_text(Span { start: span.end, ..code.get_span(statement) });
    let is_safe = truncation.call_chain.is_empty()
        && (call.expr == statement || suffix == conversion)
        && code.is_value_unused(statement)
        && code.iter_exprs(context.carried.body.span).any(is_reassigned)
        && context.check_unobservable(statement).is_ok();
    let mut edits = vec![code.insert_text(Side::Before, statement, &format!("{path} = "))];
    if call.expr == statement && !conversion.is_empty() {
        edits.push(code.insert_text(Side::After, statement, conversion));
    }
    is_safe
        .then(|| Fix::new_safe(format!("assign the result of `{}` to `{path}`", call.name), edits))
}

/// The statement that sets a checkpoint mark, which may be in a helper function.
struct Mark<'w> {
    code: Code<'w>,
    statement: ExprId,
    /// Holds the marked value after the statement.
    path: String,
    /// Whether it held that value before the statement too.
    is_in_place: bool,
}

impl<'w> Mark<'w> {
    fn find(context: &FixContext<'w>, call_site: &CallSite) -> Option<Self> {
        let Location { file, span } = call_site.get_innermost_location();
        let code = Code::new(context.workspace, file).filter(|_| !context.may_lose_data())?;
        let statement = code.iter_enclosing_statements(span).next()?;
        let assignment = code.as_assignment(statement);
        let chain = assignment.map_or(statement, |(_, value)| value);
        let call = code.as_method_call(context.strip_calls(&code, chain, &[Effect::Persist]))?;
        let receiver = context.strip_calls(&code, call.receiver, &[Effect::Persist]);
        let holder = assignment.map_or(receiver, |(target, _)| target);
        let path = context.as_stable_path(&code, holder)?.to_owned();
        let is_found = code.get_span(call.expr) == span
            && context
                .get_effect(call.name)
                .is_some_and(|it| it == Effect::Truncate || MARK_EFFECTS.contains(&it));
        is_found.then_some(Self { code, statement, path, is_in_place: assignment.is_none() })
    }
}

fn add_action(context: &FixContext, call_site: &CallSite) -> Option<Fix> {
    let Mark { code, statement, path, .. } = Mark::find(context, call_site)?;
    // An action that came before the persist would not cache the value.
    let persists = |&next: &ExprId| has_only_effects(context, &code, next, &[Effect::Persist]);
    let last = code.list_following(statement).into_iter().take_while(persists).last();
    let lines = context
        .build_actions(context.find_value_type(call_site).unwrap_or(context.model_type), &path)?;
    let edits = code.insert_lines(Side::After, last.unwrap_or(statement), &lines)?;
    Some(Fix::new_safe(format!("run an action after `{}`", call_site.name), edits))
}

fn add_persist(context: &FixContext, call_site: &CallSite) -> Option<Fix> {
    let mark = Mark::find(context, call_site).filter(|mark| mark.is_in_place)?;
    let has_persist = context.get_effect("persist") == Some(Effect::Persist);
    let lines = has_persist.then(|| [format!("{}.persist()", mark.path)])?;
    let edits = mark.code.insert_lines(Side::Before, mark.statement, &lines)?;
    Some(Fix::new_safe("persist the checkpointed value".into(), edits))
}

fn reorder_mark(context: &FixContext, mark: &CallSite, action: &CallSite) -> Option<Fix> {
    let found = Mark::find(context, mark).filter(|found| found.is_in_place)?;
    let code = &found.code;
    let function = Location { file: code.id, span: code.get_function_span(found.statement) };
    let mut action_calls = action.call_chain.iter().rev().chain([&action.location]);
    let action_span = action_calls.find(|&&it| function.contains(it))?.span;
    let (first, second) = code.iter_enclosing_statements(action_span).find_map(|first| {
        let has_mark = |&it: &ExprId| code.get_span(it).contains(code.get_span(found.statement));
        Some((first, code.list_following(first).into_iter().find(has_mark)?))
    })?;
    let edits = hoist_mark(context, &found, first, second)
        .or_else(|| sink_action(context, code, first, second))?;
    Some(Fix::new_safe(format!("call `{}` before `{}`", mark.name, action.name), edits))
}

/// Moves the mark in `second` to just before `first`, with its condition.
fn hoist_mark(
    context: &FixContext,
    mark: &Mark,
    first: ExprId,
    second: ExprId,
) -> Option<Vec<Edit>> {
    let code = &mark.code;
    let crossed = Span { end: code.get_span(second).start, ..code.get_span(first) };
    if has_only_effects(context, code, second, MARK_EFFECTS) {
        let is_safe = can_cross(code, second, crossed) && code.is_value_unused(second);
        return code.move_statement(second, Side::Before, first).filter(|_| is_safe);
    }
    // The rest of the `if` stays, and the mark gets a copy of its condition.
    let ExprKind::If(branches, _) = code.get_kind(second) else { return None };
    let (condition, body) = branches[0];
    let crossed = Span { end: code.get_span(mark.statement).start, ..crossed };
    let [test, call] = [condition, mark.statement].map(|it| code.get_text(code.get_span(it)));
    let is_safe = code.list_statements(body).contains(&mark.statement)
        && is_pure(context, code, condition)
        && has_only_effects(context, code, mark.statement, MARK_EFFECTS)
        && code.is_value_unused(mark.statement)
        && [condition, mark.statement].iter().all(|&it| can_cross(code, it, crossed))
        && !test.contains('\n')
        && !call.contains('\n');
    let lines: Lines = code.wrap_in_if(test, vec![call.into()]);
    let mut edits = code.insert_lines(Side::Before, first, &lines).filter(|_| is_safe)?;
    edits.push(code.remove_statement(mark.statement)?);
    Some(edits)
}

/// Moves `first`, an action whose result is unused, to just after `second`.
fn sink_action(
    context: &FixContext,
    code: &Code,
    first: ExprId,
    second: ExprId,
) -> Option<Vec<Edit>> {
    let crossed = Span { start: code.get_span(first).end, ..code.get_span(second) };
    let mut between = code.list_following(first).into_iter().take_while(|&it| it != second);
    let is_safe = has_only_effects(context, code, first, &[Effect::Action])
        && between.all(|it| matches!(code.get_kind(it), ExprKind::CompoundAssign(..)))
        && can_cross(code, first, crossed)
        && code.is_value_unused(second)
        && !context.has_call(code, crossed, Effect::Unpersist);
    code.move_statement(first, Side::After, second).filter(|_| is_safe)
}

fn delay_unpersist(context: &FixContext, call_site: &CallSite) -> Option<Fix> {
    let code = &context.code;
    let is_unpersist = |&it: &ExprId| has_only_effects(context, code, it, &[Effect::Unpersist]);
    let statement =
        code.iter_enclosing_statements(call_site.location.span).take_while(is_unpersist).last()?;
    // The first action after the value has grown is the one that needs the old data.
    let runs_action = |&later: &ExprId| {
        context.iter_calls(Effect::Action).any(|action| {
            action.location.span.start >= context.carried.get_growth_location().span.end
                && code.is_always_evaluated(action.location.span, later)
        })
    };
    let action = code.list_following(statement).into_iter().rfind(runs_action)?;
    let crossed = Span { start: code.get_span(statement).end, ..code.get_span(action) };
    let is_safe = can_cross(code, statement, crossed) && code.is_value_unused(action);
    let edits = code.move_statement(statement, Side::After, action).filter(|_| is_safe)?;
    Some(Fix::new_safe(format!("call `{}` after the action", call_site.name), edits))
}
