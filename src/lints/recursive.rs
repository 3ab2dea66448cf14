//! `recursive-value`: a deep value of a user-defined recursive type is traversed recursively.

use rustc_hash::FxHashSet;

use super::context::LintContext;
use super::estimate::LimitEstimate;
use super::labels::label_call_chain;
use super::{Finding, Lint};
use crate::facts::{CallSite, GapCause, Verdict};
use crate::symbols::Type;
use crate::trace::{RecursiveTraversal, TripCountBound, UnboundedCause};

type Traversal = (RecursiveTraversal, CallSite);

pub fn check_traversals(context: &LintContext) -> Option<Finding> {
    let carried = context.carried;
    let (&Type::UserDefined(ty, _), true) = (&carried.ty, context.is_user_defined()) else {
        return None;
    };
    let (estimate, traversal) = find_nearest_limit(context)?;
    let is_restructured =
        carried.gap.as_ref().is_some_and(|it| it.cause == GapCause::Restructuring);
    if is_restructured || !carried.may_reach_iteration(estimate.get_first_failure()) {
        return None;
    }
    let growth = context.describe_growth();
    let message = format!("{growth}, and traversing it recursively can overflow the stack");
    let mut finding = context.create_finding(Lint::RecursiveValue, message);
    let type_label = match has_recursive_drop(context) {
        true => "dropping this type recurses once per level",
        false => "this type is recursive",
    };
    finding.add_label(context.environment.types.get_type_name(ty).1, type_label);
    if let Some(traversal) = traversal {
        label_call_chain(&mut finding, &traversal.1, describe_traversal(traversal));
    }
    finding.notes.splice(..0, estimate.describe_failures(context));
    finding.help.extend(recommend_flattening(context));
    finding.help.extend(estimate.limit.help.clone());
    let is_data = |bound| matches!(bound, TripCountBound::Unbounded(UnboundedCause::Data(_)));
    if carried.verdict != Verdict::Unbounded || !is_data(carried.trip_count.bound) {
        let reason = "the depth is not known to grow with input data (rows, a stream or a reader)";
        finding.downgrade_reason = Some(reason.into());
    } else if carried.is_in_collection {
        let reason = "each iteration may extend a different element of the collection";
        finding.downgrade_reason = Some(reason.into());
    }
    Some(finding)
}

fn describe_traversal((kind, call): &Traversal) -> String {
    match kind {
        RecursiveTraversal::Derive(name) => format!("the derived `{name}` recurses once per level"),
        RecursiveTraversal::Function => format!("`{}` recurses once per level", call.name),
        RecursiveTraversal::Serializer => "serializing it recurses once per level".into(),
        RecursiveTraversal::Task => "this closure is serialized with its captured values".into(),
    }
}

fn has_recursive_drop(context: &LintContext) -> bool {
    let (types, carried) = (context.environment.types, context.carried);
    let is_link = |(kind, call): &&Traversal| {
        let mut locations = call.call_chain.iter().chain([&call.location]);
        *kind == RecursiveTraversal::Derive("Drop")
            && locations.any(|&it| carried.body.contains(it))
    };
    let unlinks_value = |ty| {
        let mut links = carried.traversals.iter().filter(is_link);
        types.has_iterative_destructor(ty)
            && !links.any(|(_, link)| types.destructor_skips_link(ty, carried.class, &link.name))
    };
    !carried.is_disposed_of && !context.iter_containing_types().any(unlinks_value)
}

/// Returns the limit that is reached first and its traversal, which is `None` for the drop.
pub fn find_nearest_limit<'a>(
    context: &LintContext<'a>,
) -> Option<(LimitEstimate<'a>, Option<&'a Traversal>)> {
    let drop_limit = if shares_children(context) { "shared-drop" } else { "drop" };
    let drop = has_recursive_drop(context).then_some((drop_limit, None));
    let others = iter_traversals(context).map(|it| (get_limit_name(it.0), Some(it)));
    let mut seen = FxHashSet::default();
    let limits = drop.into_iter().chain(others).filter(|(name, _)| seen.insert(*name));
    let estimates = limits.filter_map(|(name, traversal)| {
        let limit = context.environment.engines.find_recursive_type_limit(name)?;
        Some((LimitEstimate::new(context, limit, context.carried.depth_per_iteration), traversal))
    });
    estimates.min_by_key(|(estimate, _)| estimate.get_first_failure())
}

/// The model's limit whose measured operation is most similar to `traversal`.
fn get_limit_name(traversal: RecursiveTraversal) -> &'static str {
    match traversal {
        RecursiveTraversal::Derive("Debug") => "debug",
        RecursiveTraversal::Derive("PartialEq") => "eq",
        RecursiveTraversal::Derive(_) | RecursiveTraversal::Function => "clone",
        RecursiveTraversal::Serializer | RecursiveTraversal::Task => "serialize",
    }
}

/// The traversals that recurse through the value's type. The drop is not one of them.
pub fn iter_traversals<'a>(context: &LintContext<'a>) -> impl Iterator<Item = &'a Traversal> {
    context.carried.traversals.iter().filter(|(kind, call)| match *kind {
        RecursiveTraversal::Derive("Clone") if shares_children(context) => false,
        RecursiveTraversal::Derive(name) => context.has_generated_implementation(name),
        RecursiveTraversal::Serializer => context
            .find_model_call(call)
            .and_then(|model| model.decoder.as_ref()?.derive.as_deref())
            .is_none_or(|name| context.has_generated_implementation(name)),
        RecursiveTraversal::Function | RecursiveTraversal::Task => true,
    })
}

pub fn shares_children(context: &LintContext) -> bool {
    context.environment.types.shares_children(context.carried.class)
}

/// The model has the help for a linked list, because it names a collection of the language.
pub fn recommend_flattening(context: &LintContext) -> Option<String> {
    let tree_help = "collect the terms under one n-ary node or, if the operation is associative, \
                     combine them pairwise into a balanced tree";
    let is_list = context.carried.operations.iter().all(|operation| operation.is_record);
    if is_list { context.lineage.help.clone() } else { Some(tree_help.into()) }
}
