//! Every loop-carried value with its verdict, whether or not a lint reports it.

use std::cmp::Reverse;

use super::Environment;
use super::context::LintContext;
use super::failure_range::{FailureRange, find_first_failure, list_failure_ranges};
use crate::facts::{AnalysisResult, LoopCarriedValue};
use crate::source::Name;

pub struct ListedValue {
    pub carried: LoopCarriedValue,
    pub engine: Name,
    pub failure_ranges: Vec<FailureRange>,
}

/// Returns each value and loop once, in source order, with its worst verdict over all callers.
pub fn list_values(environment: Environment, result: &AnalysisResult) -> Vec<ListedValue> {
    let workspace = environment.workspace;
    let is_selected = |carried: &&LoopCarriedValue| {
        let operations = carried.operations.iter().map(|it| it.call_site.get_innermost_location());
        operations.chain([carried.header]).any(|location| workspace.is_selected(location.file))
    };
    let values = result.carried_values.iter().filter(is_selected);
    let mut contexts: Vec<_> = values.filter_map(|it| LintContext::new(environment, it)).collect();
    contexts.sort_by_cached_key(|context| {
        let carried = context.carried;
        let path = &workspace.get_file(carried.header.file).path;
        let severity = (carried.verdict, carried.max_depth.unwrap_or(u64::MAX));
        (
            path,
            carried.header.span,
            &carried.variable,
            Reverse(severity),
            find_first_failure(context),
        )
    });
    contexts.dedup_by_key(|LintContext { carried, .. }| (carried.header, &carried.variable));
    let to_entry = |context: &LintContext| ListedValue {
        carried: context.carried.clone(),
        engine: context.engine.name.clone(),
        failure_ranges: list_failure_ranges(context),
    };
    contexts.iter().map(to_entry).collect()
}
