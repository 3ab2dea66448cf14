//! Inlay hints: the growth rate and verdict of each loop that carries lineage, reported or not.

use gen_lsp_types::{InlayHint, Label};

use super::context::Context;
use crate::facts::{LoopCarriedValue, Verdict};
use crate::lints::{ListedValue, words};
use crate::source::{FileId, Location};

/// Each hint comes with the header of its loop.
pub fn list_hints(context: &Context, file: FileId) -> Vec<(Location, InlayHint)> {
    let loops = context.outcome.loops.chunk_by(|a, b| a.carried.header == b.carried.header);
    loops
        .filter(|values| values[0].carried.header.file == file)
        .map(|values| (values[0].carried.header, build_hint(context, values)))
        .collect()
}

/// `values` are the loop-carried values of one loop.
fn build_hint(context: &Context, values: &[ListedValue]) -> InlayHint {
    let format_with_name = |ListedValue { carried, .. }: &ListedValue| {
        format!("{}: {}", carried.variable, format_summary(carried))
    };
    let label = match values {
        [value] => format_summary(&value.carried),
        _ => values.iter().map(format_with_name).collect::<Vec<_>>().join("; "),
    };
    InlayHint {
        position: context.to_range(context.extend_to_lines(values[0].carried.header)).end,
        label: Label::String(label),
        padding_left: Some(true),
        padding_right: None,
        kind: None,
        text_edits: None,
        tooltip: None,
        data: None,
    }
}

/// For example, "+2 per iteration, truncated every 20 iterations, depth ≤ 41".
fn format_summary(carried: &LoopCarriedValue) -> String {
    let verdict = match carried.verdict {
        Verdict::Truncated => format!("truncated {}", format_truncation_interval(carried)),
        verdict => verdict.get_name().into(),
    };
    let depth = carried.max_depth.map(|depth| format!(", depth ≤ {depth}")).unwrap_or_default();
    format!("{}, {verdict}{depth}", format_growth_rate(carried))
}

/// For example, "+2 per iteration".
pub fn format_growth_rate(carried: &LoopCarriedValue) -> String {
    words::format_growth_rate(carried, &format!(" per {}", words::get_iteration_noun(carried)))
}

/// For example, "every 20 iterations". The verdict of `carried` must be `Truncated`.
pub fn format_truncation_interval(carried: &LoopCarriedValue) -> String {
    let noun = words::get_iteration_noun(carried);
    match carried.max_untruncated_iterations {
        Some(1) => format!("every {noun}"),
        Some(interval) => format!("every {interval} {noun}s"),
        None => "at a run-time interval".into(),
    }
}
