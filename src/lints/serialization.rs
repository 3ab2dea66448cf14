//! `serialization-recursion`: a value is nested more deeply than its decoder accepts.

use super::context::LintContext;
use super::estimate::LimitEstimate;
use super::labels::label_call_chain;
use super::{Finding, Lint, help, recursive};
use crate::engines::Decoder;
use crate::facts::{CallSite, GrowthOperation};
use crate::trace::RecursiveTraversal;

pub fn check_decoders(context: &LintContext) -> Option<Finding> {
    let carried = context.carried;
    let (iteration, call, Decoder { name, error, .. }) = find_first_failure(context)?;
    let earlier_iterations = carried.depth_from_earlier_loops as f64 / carried.depth_per_iteration;
    let iteration = iteration.saturating_sub(earlier_iterations as u64).max(1);
    if !carried.may_reach_iteration(iteration) {
        return None;
    }
    let (lineage, noun) = (context.describe_lineage(), context.get_iteration_noun());
    let message = format!("{lineage} is nested too deeply for {name} to deserialize");
    let mut finding = context.create_finding(Lint::SerializationRecursion, message);
    label_call_chain(&mut finding, call, format!("it is serialized with {name} here"));
    finding.notes.insert(0, format!("from {noun} {iteration} on, decoding fails with \"{error}\""));
    if context.is_user_defined() {
        finding.help.extend(recursive::recommend_flattening(context));
    } else {
        let estimates = LimitEstimate::list_by_operation(context);
        help::recommend_truncation(context, &mut finding, estimates.first(), iteration);
    }
    Some(finding)
}

/// Returns the first iteration that any decoder rejects if the initial depth is 0, with the call of
/// its serializer.
pub fn find_first_failure<'a>(
    context: &LintContext<'a>,
) -> Option<(u64, &'a CallSite, &'a Decoder)> {
    let traversals = context.carried.traversals.iter();
    let serializers = traversals.filter(|(kind, _)| *kind == RecursiveTraversal::Serializer);
    let failures = serializers.filter_map(|(_, call)| {
        let decoder = context.find_model_call(call)?.decoder.as_ref()?;
        Some((find_rejected_iteration(context, decoder)?, call, decoder))
    });
    failures.min_by_key(|(iteration, ..)| *iteration)
}

/// Returns `None` if `decoder` does not apply to the value's type, or the encoding is not nested.
fn find_rejected_iteration(context: &LintContext, decoder: &Decoder) -> Option<u64> {
    let (types, operations) = (context.environment.types, &context.carried.operations);
    let is_derived = |name| context.has_generated_implementation(name);
    let applies = decoder.derive.as_deref().is_none_or(|it| is_derived(it) || is_derived("Oneof"));
    // An explicit implementation may encode a chain as a flat sequence.
    let is_explicit = context.is_user_defined()
        && context
            .iter_containing_types()
            .any(|it| types.has_explicit_implementation(it, "Serialize"));
    let is_flattened = |operation: &GrowthOperation| {
        operation.is_left_deep
            && operation.call_site.name == operations[0].call_site.name
            && decoder.flattens.contains(&operation.call_site.name)
    };
    if !applies || is_explicit || operations.iter().all(is_flattened) {
        return None;
    }
    let count_levels = |it: &GrowthOperation| {
        let levels =
            if decoder.counts_containers { it.container_count } else { it.is_record.into() };
        f64::from(levels) * it.count_per_iteration
    };
    let rate: f64 = operations.iter().map(count_levels).sum();
    (rate > 0.0).then(|| (decoder.max_levels as f64 / rate) as u64 + 1)
}
