//! The input of a lint: one loop-carried value and the model of its engine.

use super::Environment;
use crate::engines::{Engine, LineageRules, ModelCall};
use crate::facts::{
    CallSite, ExponentialGrowth, GrowthPrecondition, LoopCarriedValue, TripCountVariable,
};
use crate::source::Location;
use crate::symbols::{LineageClass, Type, TypeId};
use crate::trace::{TripCountBound, UnboundedCause};

pub struct LintContext<'a> {
    pub environment: Environment<'a>,
    pub carried: &'a LoopCarriedValue,
    pub lineage: &'a LineageRules,
    pub engine: &'a Engine,
}

impl<'a> LintContext<'a> {
    /// Returns `None` if there is no evidence that the engine records lineage for `carried`.
    pub fn new(environment: Environment<'a>, carried: &'a LoopCarriedValue) -> Option<Self> {
        let engines = environment.engines;
        let model_type = match carried.class {
            LineageClass::Modelled(id) => id,
            LineageClass::UserDefined(_) => engines.get_recursive_type(),
        };
        let lineage = engines.get_lineage_rules(model_type)?;
        let engine = engines.get_engine(engines.get_type(model_type).engine);
        let context = Self { environment, carried, lineage, engine };
        (carried.is_tracked || !lineage.needs_tracking).then_some(context)
    }

    /// Whether the value has a user-defined recursive type, and not a modelled one.
    pub fn is_user_defined(&self) -> bool {
        self.carried.class.is_user_defined()
    }

    /// Whether a finding is likely a false positive: a callee rebuilds an element of a collection,
    /// as in an interpreter, and nothing shows that it is the same element in every iteration.
    /// Or it merges the value with another by cases, as the unification of two types does.
    pub fn is_speculative(&self) -> bool {
        let carried = self.carried;
        let may_be_short = matches!(
            carried.trip_count.bound,
            TripCountBound::PerItem | TripCountBound::Unbounded(UnboundedCause::Condition)
        );
        let is_in_callee = carried.operations.iter().all(|it| !it.call_site.call_chain.is_empty());
        let is_unification =
            carried.may_saturate && carried.exponential_growth == ExponentialGrowth::OnSomePaths;
        self.is_user_defined()
            && is_in_callee
            && (is_unification
                || (carried.is_in_collection && (carried.may_saturate || may_be_short)))
    }

    /// The types of the value's lineage class, and the types that contain it as a field.
    pub fn iter_containing_types(&self) -> impl Iterator<Item = TypeId> {
        let types = self.environment.types.list_class_types(self.carried.class);
        types.into_iter().chain(self.carried.owner_types.iter().copied())
    }

    pub fn has_generated_implementation(&self, interface: &str) -> bool {
        let Type::UserDefined(id, _) = self.carried.ty else { return false };
        self.environment.types.has_generated_implementation(id, interface)
    }

    pub fn find_model_call(&self, call_site: &CallSite) -> Option<&'a ModelCall> {
        Some(self.environment.engines.get_call(call_site.call?))
    }

    /// The location of a call without its receiver.
    pub fn locate_call(&self, call_site: &CallSite) -> Location {
        call_site.locate_from_name(self.environment.workspace)
    }

    /// Returns the reason why no finding about this value is certain enough to be an error.
    pub fn find_downgrade_reason(&self) -> Option<&'static str> {
        let carried = self.carried;
        let is_counted = matches!(
            carried.trip_count.bound,
            TripCountBound::Known(_) | TripCountBound::Unbounded(UnboundedCause::RuntimeNumber)
        );
        // A lazy truncation needs a checkpoint mark, so an opaque call alone cannot be one.
        if !self.lineage.has_lazy_truncation && carried.find_opaque_call().is_some() {
            return Some(match carried.operations.iter().all(|operation| operation.is_assumed) {
                true => "the growth of a call with no source or model is assumed",
                false => "a call with no source or model may truncate the lineage",
            });
        }
        if self.lineage.needs_tracking && is_counted && !carried.has_training_step {
            return Some("the loop has no training step, so the graph may be intentional");
        }
        if carried.trip_count.bound == TripCountBound::Unbounded(UnboundedCause::Condition)
            && matches!(carried.trip_count_variable, Some(TripCountVariable::Collection(_)))
        {
            return Some(
                "the collection is filled by a loop whose exit condition is not understood",
            );
        }
        if carried.trip_count.may_be_guarded {
            return Some("a condition before the loop may limit its trip count");
        }
        if self.is_user_defined() && carried.may_saturate {
            return Some("a condition on the value itself may stop its growth");
        }
        Some(match carried.growth_precondition? {
            GrowthPrecondition::ShortInnerLoop => {
                "it grows only if the inner loop always exits before its truncation"
            }
            GrowthPrecondition::AlternatingBranches => {
                "it grows only if the data selects branches that avoid every truncation"
            }
            GrowthPrecondition::AlignedPeriods => {
                "it grows only if an interval set at run time coincides with another"
            }
        })
    }
}
