//! Assigns the discarded result of an eager truncation to the loop-carried variable.

use super::access_path::AccessPath;
use super::chain::{ChainCall, strip_clone};
use super::context::FixContext;
use super::function_code::{StatementCursor, as_variable};
use crate::engines::Effect;
use crate::facts::CallSite;
use crate::lang::rust::syntax::ir::{Expr, ExprKind, Pattern, Slot};
use crate::lints::Fix;
use crate::source::Span;
use crate::symbols::{FunctionTable, Type};

pub fn assign_result(context: &FixContext, truncation: &CallSite) -> Option<Fix> {
    let code = &context.code;
    let statement = code
        .find_statement(truncation.location.span)
        .filter(|_| truncation.call_chain.is_empty())?;
    let (value, shadow) = match (statement.as_binding(), statement.as_expression()) {
        (Some(binding), _) if binding.otherwise.is_none() => {
            let is_wild = matches!(binding.pattern, Pattern::Wildcard);
            (
                binding.value.as_ref()?,
                if is_wild { None } else { Some(as_variable(&binding.pattern)?) },
            )
        }
        (_, Some(Expr { kind: ExprKind::Assign(left, value), .. })) => {
            ((code.get_text(left.span) == "_").then_some(&**value)?, None)
        }
        (_, expr) => (expr.filter(|_| !statement.is_final_expression())?, None),
    };
    let link =
        ChainCall::iter_chain(value).find(|link| link.call.span == truncation.location.span)?;
    let (access_path, _) = context.find_growing_assignments()?;
    let prefix = Span { end: value.span.start, ..statement.span() };
    let is_safe = access_path.matches_expr(strip_clone(&link.method.receiver))
        && !code.may_be_borrowed(&access_path)
        && context.find_observer().is_none()
        && !code.get_text(prefix).contains('/')
        && code.is_in_same_closure(value.span, context.carried.body.span)
        && shadow.is_none_or(|slot| is_only_read(context, statement, slot, link));
    let suffix = build_conversion(context, statement, value, link).filter(|_| is_safe)?;
    // Without its `let`, the name of a shadowing variable means the loop-carried value.
    if shadow.is_some_and(|slot| code.get_local_name(slot) != code.format_receiver(&access_path)) {
        return None;
    }
    let mut edits = vec![
        code.replace_text(prefix, format!("{} = ", code.find_assignment_target(&access_path)?)),
    ];
    edits.extend((!suffix.is_empty()).then(|| code.insert_text(value.span.end, suffix)));
    let message =
        format!("assign the result of `{}` to `{}`", truncation.name, context.carried.variable);
    Some(Fix::new_safe(message, edits))
}

/// The text to append to the discarded `value` to convert it to the loop-carried type.
fn build_conversion(
    context: &FixContext,
    anchor: StatementCursor,
    value: &Expr,
    truncation: ChainCall,
) -> Option<String> {
    let (program, name) = (context.code.program, &truncation.method.name);
    let last = ChainCall::from_expr(value)?;
    let is_last = last.call.span == truncation.call.span;
    let modelled =
        context.lineage.truncation_code.as_deref().filter(|_| !context.lineage.has_lazy_truncation);
    let model_suffix = modelled.and_then(|snippet| snippet.split_once(&format!(".{name}()")));
    let Some((_, model_suffix)) = model_suffix else {
        let has_carried_type = match (&context.carried.ty, context.get_effect(name)) {
            (ty @ Type::UserDefined(..), _) => {
                let &[id] = &program.find_methods(ty, name)[..] else { return None };
                let result = program.get_return_type(id, None)?;
                truncation.is_awaited == program.get_function(id).is_async
                    && truncation.is_unwrapped == matches!(result, Type::Optional(_))
            }
            (_, Some(Effect::Truncate)) => {
                let call = program.engines.find_method(context.model_type, name)?;
                call.returns == Some(context.model_type)
                    && truncation.is_unwrapped == call.is_fallible
            }
            _ => truncation.is_unwrapped,
        };
        return (is_last && has_carried_type).then(String::new);
    };
    let model_suffix = model_suffix.trim_end_matches(';');
    let conversion = model_suffix.trim_start_matches(".await").trim_start_matches('?');
    if !is_last {
        let actual = Span { start: last.method.receiver.span.end, end: value.span.end };
        let is_converted = ChainCall::from_expr(&last.method.receiver)?.call.span
            == truncation.call.span
            && context.code.get_text(actual).trim() == conversion;
        return is_converted.then(String::new);
    }
    let awaits = model_suffix.starts_with(".await") && !truncation.is_awaited;
    let tries = model_suffix.contains('?') && !truncation.is_unwrapped;
    let is_allowed = (!awaits || context.code.can_await(anchor))
        && (!tries || context.can_try(anchor))
        && (conversion.is_empty() || context.list_missing_imports()?.is_empty());
    let [awaits, tries] = [(awaits, ".await"), (tries, "?")]
        .map(|(is_needed, text)| if is_needed { text } else { "" });
    is_allowed.then(|| format!("{awaits}{tries}{conversion}"))
}

/// Whether the rest of the block neither moves nor changes a shadowing variable, so that the
/// loop-carried value can replace it.
fn is_only_read(
    context: &FixContext,
    statement: StatementCursor,
    shadow: Slot,
    truncation: ChainCall,
) -> bool {
    let code = &context.code;
    let rest = Span { start: statement.span().end, end: statement.block_span.end };
    let is_shadow = |expr: &Expr| matches!(expr.kind, ExprKind::Local(slot) if slot == shadow);
    // An engine whose truncation borrows its receiver does the same in its actions.
    let borrows = AccessPath::from_expr(&truncation.method.receiver).is_some();
    let count_reads = |expr: &Expr| match &expr.kind {
        ExprKind::Reference { is_mutable: false, referent: to } => usize::from(is_shadow(to)),
        ExprKind::Method(call) => usize::from(
            is_shadow(&call.receiver)
                && (call.name == "clone"
                    || borrows && context.get_effect(&call.name) == Some(Effect::Action)),
        ),
        _ => 0,
    };
    let is_opaque = |expr: &Expr| match &expr.kind {
        ExprKind::Closure(closure) => closure.captures.contains(&shadow),
        ExprKind::Macro(call) => {
            call.args.is_none() && code.mentions_identifier(expr.span, code.get_local_name(shadow))
        }
        _ => false,
    };
    !code.iter_expressions(rest).any(is_opaque)
        && code.iter_expressions(rest).filter(|expr| is_shadow(expr)).count()
            == code.iter_expressions(rest).map(count_reads).sum::<usize>()
}
