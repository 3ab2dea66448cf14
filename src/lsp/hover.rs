//! Hover: the analysis of the loop-carried value at the cursor, and the documentation of the lints
//! reported there.

use gen_lsp_types::{Contents, Hover, MarkupContent};

use super::context::{Context, intersects};
use super::hints::{format_growth_rate, format_truncation_interval};
use crate::facts::{LoopCarriedValue, Verdict};
use crate::lints::{FailureRange, ListedValue};
use crate::source::Location;

pub fn build_hover(context: &Context, cursor: Location) -> Option<Hover> {
    let identifier = find_identifier(context, cursor)?;
    let values = (context.outcome.loops.iter())
        .filter(|value| refers_to_value(context, identifier, &value.carried))
        .map(|value| describe_value(context, value));
    let lint_docs = (context.outcome.findings.iter())
        .filter(|finding| intersects(finding.primary.location, identifier))
        .map(|finding| finding.lint.get_documentation());
    let mut sections: Vec<_> = values.chain(lint_docs).collect();
    sections.dedup();
    (!sections.is_empty()).then(|| Hover {
        contents: Contents::MarkupContent(MarkupContent {
            kind: context.client.hover_format.clone(),
            value: sections.join("\n---\n\n"),
        }),
        range: Some(context.to_range(identifier)),
    })
}

fn is_identifier_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Returns the identifier or keyword at `cursor`.
fn find_identifier(context: &Context, cursor: Location) -> Option<Location> {
    let identifier = context.extend_location(cursor, is_identifier_character);
    (identifier.span.start < identifier.span.end).then_some(identifier)
}

/// Whether `identifier` is the declaration of `carried`, a use of it in its loop, or the first token
/// of the loop header.
fn refers_to_value(context: &Context, identifier: Location, carried: &LoopCarriedValue) -> bool {
    let name = context.outcome.workspace.get_text(identifier);
    let is_in_loop = carried.header.contains(identifier) || carried.body.contains(identifier);
    let mut segments = carried.variable.split(|character| !is_identifier_character(character));
    (is_in_loop && segments.any(|segment| segment == name))
        || carried.declaration.is_some_and(|declaration| declaration.contains(identifier))
        || (carried.header.contains(identifier)
            && carried.header.span.start == identifier.span.start)
}

fn describe_value(
    context: &Context,
    ListedValue { carried, engine, failure_ranges: bands }: &ListedValue,
) -> String {
    let limits: Vec<_> = bands.iter().map(format_limit).collect();
    let rows = [
        ("verdict", carried.verdict.get_name().into()),
        ("growth", format_growth_rate(carried)),
        ("truncation", describe_truncations(context, carried)),
        ("depth", carried.max_depth.map_or("no known bound".into(), |depth| format!("≤ {depth}"))),
        ("limit", if limits.is_empty() { "none measured".into() } else { limits.join("; ") }),
    ];
    format!(
        "{} carries {} lineage through the loop on line {}\n\n{}",
        format_code_span(&carried.variable),
        format_code_span(engine),
        get_line_number(context, carried.header),
        rows.map(|(name, value)| format!("- {name}: {value}\n")).concat()
    )
}

fn describe_truncations(context: &Context, carried: &LoopCarriedValue) -> String {
    let calls = carried.truncations.iter().map(|call| {
        format!(
            "{} on line {}",
            format_code_span(&call.name),
            get_line_number(context, call.location)
        )
    });
    let calls = calls.collect::<Vec<_>>().join(", ");
    let interval = match carried.verdict {
        Verdict::Truncated => format_truncation_interval(carried),
        _ if calls.is_empty() => "none".into(),
        _ => "not guaranteed to take effect".into(),
    };
    if calls.is_empty() { interval } else { format!("{interval}; {calls}") }
}

/// Returns the 1-based line number of `location`.
fn get_line_number(context: &Context, location: Location) -> u32 {
    context.to_range(location).start.line + 1
}

fn format_limit(range: &FailureRange) -> String {
    let depths = match range.depths {
        (min, max) if min == max => min.to_string(),
        (min, max) => format!("{min} to {max}"),
    };
    format!(
        "it {} at depth {depths} ({})",
        range.describe_outcome(),
        format_code_span(&range.operation)
    )
}

/// Formats untrusted `text` as a Markdown code span. Backticks in it would end the span.
fn format_code_span(text: &str) -> String {
    format!("`{}`", crate::report::sanitize_text(text).replace('`', ""))
}
