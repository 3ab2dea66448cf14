//! Whether more precision or more context could change the finding for a loop-carried value.

use crate::engines::Effect;
use crate::facts::{ExponentialGrowth, LoopCarriedValue, Verdict};
use crate::interpreter::Context;
use crate::symbols::LineageClass;

/// No engine or decoder fails below this depth.
const MIN_FAILING_DEPTH: u64 = 24;

/// Whether inlining calls for their scalar results could change the finding.
pub fn depends_on_scalars(context: Context, carried: &LoopCarriedValue) -> bool {
    let is_exponential = carried.exponential_growth != ExponentialGrowth::Never;
    (!is_harmless(carried) && (depends_on_trip_count(context, carried) || is_exponential))
        || carried.trip_count.depends_on_skipped_call
        || depends_on_other_code(context, carried)
}

/// Whether the engine records the lineage of the value, as far as is known.
pub fn is_recorded(context: Context, carried: &LoopCarriedValue) -> bool {
    carried.is_tracked || !carried.class.needs_tracking(context.engines)
}

/// Whether the exact trip count and the exact conditions could change the finding.
pub fn depends_on_control(context: Context, carried: &LoopCarriedValue) -> bool {
    let may_be_too_deep =
        carried.verdict == Verdict::Truncated && carried.max_untruncated_iterations.is_none();
    is_recorded(context, carried)
        && (may_be_too_deep || (!is_harmless(carried) && depends_on_trip_count(context, carried)))
}

/// Whether the arguments of the entry function could make the finding less severe.
pub fn depends_on_arguments(carried: &LoopCarriedValue) -> bool {
    carried.trip_count.depends_on_parameter && carried.trip_count.bound.as_known().is_none()
}

pub fn depends_on_callers(context: Context, carried: &LoopCarriedValue) -> bool {
    let may_be_refined = || {
        (carried.trip_count.depends_on_parameter && depends_on_trip_count(context, carried))
            || (carried.starts_as_parameter && carried.max_depth.is_some())
            || depends_on_other_code(context, carried)
    };
    (!is_harmless(carried) && may_be_refined())
        || (carried.trip_count.is_presumed && carried.trip_count.depends_on_parameter)
        || (carried.starts_as_parameter && depends_on_initial_depth(context, carried))
}

/// A value keeps its initial depth until a checkpoint mark is materialized.
pub fn depends_on_initial_depth(context: Context, carried: &LoopCarriedValue) -> bool {
    carried.verdict <= Verdict::Bounded && carried.class.has_lazy_truncation(context.engines)
}

fn is_harmless(carried: &LoopCarriedValue) -> bool {
    !carried.trip_count.is_assumed
        && carried.max_depth.is_some_and(|depth| depth < MIN_FAILING_DEPTH)
        && carried.exponential_growth == ExponentialGrowth::Never
}

fn depends_on_trip_count(context: Context, carried: &LoopCarriedValue) -> bool {
    let iterates_over_layers = carried.class.needs_tracking(context.engines)
        && carried.verdict == Verdict::PerItem
        && !carried.has_training_step;
    (carried.verdict > Verdict::PerColumn && !iterates_over_layers)
        || carried.verdict == Verdict::Bounded
        || (carried.verdict == Verdict::PerColumn && carried.trip_count.is_presumed)
}

/// Whether other code may supply a period, a tracked value, a serializer or a destructor.
fn depends_on_other_code(context: Context, carried: &LoopCarriedValue) -> bool {
    let Context { engines, language, call_graph, .. } = context;
    match carried.class {
        _ if carried.verdict == Verdict::Truncated => carried.max_untruncated_iterations.is_none(),
        _ if is_harmless(carried) || carried.verdict == Verdict::PerColumn => false,
        class if class.needs_tracking(engines) => {
            !carried.is_tracked && depends_on_trip_count(context, carried)
        }
        LineageClass::Modelled(id) => {
            let serializers =
                engines.list_engine_names(engines.get_type(id).engine, Effect::Serialize);
            serializers.into_iter().any(|name| !call_graph.list_callers_of_name(name).is_empty())
        }
        LineageClass::UserDefined(_) => {
            let types = language.list_class_types(carried.class);
            types.iter().any(|&id| language.may_be_serialized(id))
                || types
                    .iter()
                    .chain(&carried.owner_types)
                    .any(|&id| language.has_iterative_destructor(id))
        }
    }
}
