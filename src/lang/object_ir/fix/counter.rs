//! Runs code at a fixed interval of iterations, using the loop's counter or a new one.

use super::code::Code;
use super::layout::{Lines, Side};
use crate::lang::object_ir::ir::{
    AssignmentSource, ExprId, ExprKind, LoopControl, Pattern, PatternId, VariableId,
};
use crate::source::{Language, Span};

/// The name of a new counter. A numeric suffix is added if the file already uses it.
const COUNTER_NAME: &str = "iteration";

/// A loop, or a call of `foreach`.
#[derive(Clone, Copy)]
pub struct LoopSyntax {
    pub expr: ExprId,
    pub body: ExprId,
    /// The pattern that each element is bound to, and the collection.
    pub elements: Option<(PatternId, ExprId)>,
}

impl LoopSyntax {
    pub fn from_expr(code: &Code, expr: ExprId) -> Option<Self> {
        match code.get_kind(expr) {
            ExprKind::Loop(syntax) => {
                let elements = match syntax.control {
                    LoopControl::For(pattern, it)
                        if let ExprKind::Elements(source) = *code.get_kind(it) =>
                    {
                        Some((pattern, source))
                    }
                    _ => None,
                };
                Some(Self { expr, body: syntax.body, elements })
            }
            ExprKind::Lambda(lambda) => {
                let call = code.as_method_call(code.find_foreach(expr)?)?;
                let elements = lambda.parameters.first().map(|it| (it.0, call.receiver));
                Some(Self { expr: call.expr, body: lambda.body, elements })
            }
            _ => None,
        }
    }
}

pub struct Insertion {
    pub side: Side,
    pub anchor: ExprId,
    pub lines: Lines,
}

/// Returns the code that runs `truncation` once per `interval` executions.
pub fn build_periodic_insertions(
    code: &Code,
    syntax: LoopSyntax,
    mut truncation: Insertion,
    interval: u64,
) -> Option<Vec<Insertion>> {
    if interval == 1 {
        return Some(vec![truncation]);
    }
    // Short runs of an inner loop add up, so the count is across all enclosing loops.
    let (span, function) = (code.get_span(syntax.expr), code.module[syntax.expr].function);
    let enclosing = code.iter_enclosing(span).filter(|&it| code.module[it].function == function);
    let loops = enclosing.filter_map(|it| LoopSyntax::from_expr(code, it));
    let outermost = loops.map(|it| it.expr).max().unwrap_or(syntax.expr).max(syntax.expr);
    let preceding = code.get_span(syntax.body).to(code.get_span(truncation.anchor));
    if outermost == syntax.expr
        && code.list_statements(syntax.body).contains(&truncation.anchor)
        && !code.may_exit(preceding)
        && let Some((counter, first)) = find_loop_counter(code, syntax)
    {
        // A loop that counts from 0 should not be truncated in its first iteration.
        let remainder = if first == 0 { interval - 1 } else { 0 };
        let condition = format!("{} % {interval} == {remainder}", code.module[counter].name);
        truncation.lines = code.wrap_in_if(&condition, truncation.lines);
        return Some(vec![truncation]);
    }
    let numbered = (2..).map(|number| format!("{COUNTER_NAME}{number}"));
    let mut names = std::iter::once(COUNTER_NAME.to_owned()).chain(numbered);
    let name = names.find(|name| !code.index.names.contains(name.as_str()))?;
    let keyword = if code.language == Language::Scala { "var " } else { "" };
    let declaration = vec![format!("{keyword}{name} = 0")];
    truncation.lines.push(format!("{name} = 0"));
    truncation.lines = code.wrap_in_if(&format!("{name} == {interval}"), truncation.lines);
    truncation.lines.insert(0, format!("{name} += 1"));
    code.find_parent(outermost)?;
    Some(vec![Insertion { side: Side::Before, anchor: outermost, lines: declaration }, truncation])
}

/// A non-negative integer that increases by 1 on every iteration, and its first value.
fn find_loop_counter(code: &Code, syntax: LoopSyntax) -> Option<(VariableId, i64)> {
    let body = code.get_span(syntax.body);
    let count_writes = |variable: VariableId| {
        let targets = code.list_targets(body).into_iter();
        targets.filter(|&it| code.get_name(it) == Some(&code.module[variable].name)).count()
    };
    let in_header = find_header_counter(code, syntax).filter(|it| count_writes(it.0) == 0);
    let in_body = code.list_statements(syntax.body).into_iter().filter_map(|statement| {
        let preceding = Span { end: code.get_span(statement).start, ..body };
        find_incremented_counter(code, statement)
            .filter(|it| count_writes(it.0) == 1 && !code.may_exit(preceding))
    });
    let mut counters = in_header.into_iter().chain(in_body);
    counters.find(|&(variable, first)| first >= 0 && !code.module[variable].name.starts_with('_'))
}

/// The `i` of a loop over `range(n)`, `1 to n` or `enumerate(items)`.
fn find_header_counter(code: &Code, syntax: LoopSyntax) -> Option<(VariableId, i64)> {
    let (pattern, collection) = syntax.elements?;
    let ExprKind::Call { callee, arguments } = code.get_kind(collection) else { return None };
    let get_integer =
        |expr| if let ExprKind::Int(it) = *code.get_kind(expr) { Some(it) } else { None };
    let (counter, first) = match (code.get_kind(*callee), &arguments[..], &code.module[pattern]) {
        (ExprKind::Name(name), [_], _) if name == "range" => (pattern, 0),
        (ExprKind::Name(name), [start, _], _) if name == "range" => {
            (pattern, get_integer(start.value)?)
        }
        (ExprKind::Name(name), [_], Pattern::Sequence(parts)) if name == "enumerate" => {
            (*parts.first()?, 0)
        }
        (ExprKind::Attribute { base, name, .. }, [_], _) if name == "to" || name == "until" => {
            (pattern, get_integer(*base)?)
        }
        _ => return None,
    };
    Some((code.module.as_variable(counter)?, first))
}

/// The `i` of `i += 1`, if it starts as a literal.
fn find_incremented_counter(code: &Code, statement: ExprId) -> Option<(VariableId, i64)> {
    let ExprKind::CompoundAssign(operator, counter, step) = code.get_kind(statement) else {
        return None;
    };
    let ExprKind::Variable(variable) = *code.get_kind(*counter) else { return None };
    let [initial, _] = code.module[variable].assignments[..] else { return None };
    let AssignmentSource::Value(initial) = initial.source else { return None };
    match (operator.as_str(), code.get_kind(*step), code.get_kind(initial)) {
        ("+", ExprKind::Int(1), &ExprKind::Int(first)) => Some((variable, first)),
        _ => None,
    }
}
