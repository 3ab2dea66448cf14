//! The result of the analysis for one value and one loop, as plain data.

use super::AnalysisGap;
use crate::budget::BudgetExhausted;
use crate::engines::{Engines, LimitId, ModelCallId};
use crate::source::{FileId, Location, Name, Syntax, Workspace};
use crate::symbols::{FunctionId, LineageClass, Type, TypeId};
use crate::trace::{CycleReference, InstructionId, LoopKind, RecursiveTraversal, TripCountBound};

/// A variable or field whose lineage is deeper after an iteration, because it contains its own
/// lineage from an earlier iteration.
/// A field with a location must be listed in `iter_locations_mut`.
#[derive(Clone, Debug)]
pub struct LoopCarriedValue {
    pub variable: String,
    /// The variable's declaration.
    pub declaration: Option<Location>,
    pub class: LineageClass,
    pub ty: Type,
    /// The types that contain it as a field.
    pub owner_types: Vec<TypeId>,
    /// The implementation of an interface whose state it is.
    pub implementation: Option<TypeId>,
    pub is_in_collection: bool,
    /// The dimension of a modelled value that grows, such as the edges of a graph.
    pub dimension: Option<Name>,
    /// The way in which the engine is run, if the code shows one that has its own limits.
    pub engine_variant: Option<Name>,

    pub loop_kind: LoopKind,
    /// The loop header, a fold's method name, or a recursive function's name.
    pub header: Location,
    pub body: Location,
    pub function: Option<FunctionId>,
    /// The calling context of the verdict, innermost call first.
    pub callers: Vec<Location>,
    /// The headers of the inner loops in which the value grows.
    pub inner_loops: Vec<Location>,
    /// The files of the functions and constants that the verdict depends on.
    pub files: Vec<FileId>,
    pub trip_count: TripCount,
    /// The variable or field of the loop's function that determines the trip count.
    pub trip_count_variable: Option<TripCountVariable>,

    /// The growing operations on the longest path through one iteration, in order.
    pub operations: Vec<GrowthOperation>,
    /// The growing operations of its cycle that are not on that path.
    pub other_growth: Vec<CallSite>,
    /// The statements of callees that write it, or the recursive calls that receive it.
    pub updates: Vec<Location>,
    /// The depth that one iteration adds: a lower bound if an inner loop's trip count is unknown.
    pub depth_per_iteration: f64,
    pub is_rate_exact: bool,
    pub exponential_growth: ExponentialGrowth,
    /// Whether a test of the value decides if it grows, as in the unification of two types.
    pub may_saturate: bool,
    /// The precondition under which the value grows although it is truncated.
    pub growth_precondition: Option<GrowthPrecondition>,

    pub verdict: Verdict,
    /// Set if and only if the verdict is [`Verdict::Unknown`].
    pub unknown_cause: Option<BudgetExhausted>,
    /// The code that the verdict depends on, and that was not analyzed.
    pub gap: Option<AnalysisGap>,
    /// The largest number of consecutive iterations without a truncation.
    pub max_untruncated_iterations: Option<u64>,
    pub max_depth: Option<u64>,
    /// The part of the initial depth that earlier loops added.
    pub depth_from_earlier_loops: u64,
    /// Whether the initial value is a parameter, whose depth only a caller knows.
    pub starts_as_parameter: bool,
    /// The truncations and checkpoint marks on its cycle, effective or not.
    pub truncations: Vec<CallSite>,
    pub ineffective_truncation: Option<IneffectiveTruncation>,
    pub non_truncating_calls: Vec<CallSite>,
    /// A reliable checkpoint mark that is materialized on a value that is not persisted.
    pub unpersisted_mark: Option<CallSite>,
    /// An `unpersist` of a value that a later action recomputes.
    pub early_unpersist: Option<CallSite>,

    /// Whether there is evidence that the engine records this lineage.
    pub is_tracked: bool,
    /// Whether the loop contains a training step.
    pub has_training_step: bool,
    /// The recursive traversals of the value.
    pub traversals: Vec<(RecursiveTraversal, CallSite)>,
    /// Whether it is dismantled iteratively or leaked after the loop, and so is not dropped.
    pub is_disposed_of: bool,
    /// Identifies the cycle, so that a visualization can simulate it again.
    pub cycle: CycleReference,
}

impl LoopCarriedValue {
    pub(super) fn iter_locations_mut(&mut self) -> impl Iterator<Item = &mut Location> {
        use IneffectiveTruncation::{ActionBeforeMark, Discarded, NoAction};
        let ineffective = self.ineffective_truncation.iter_mut().flat_map(|cause| match cause {
            Discarded { truncation: call, .. } | NoAction { mark: call } => vec![call],
            ActionBeforeMark { mark, action } => vec![mark, action],
        });
        let calls = ineffective
            .chain(self.operations.iter_mut().map(|operation| &mut operation.call_site))
            .chain(self.traversals.iter_mut().map(|(_, call)| call))
            .chain(&mut self.other_growth)
            .chain(&mut self.truncations)
            .chain(&mut self.non_truncating_calls)
            .chain(&mut self.unpersisted_mark)
            .chain(&mut self.early_unpersist);
        calls
            .flat_map(|call| call.call_chain.iter_mut().chain([&mut call.location]))
            .chain([&mut self.header, &mut self.body])
            .chain(&mut self.declaration)
            .chain(&mut self.callers)
            .chain(&mut self.inner_loops)
            .chain(&mut self.trip_count.source)
            .chain(self.gap.iter_mut().map(|gap| &mut gap.location))
    }

    /// Returns the last growing operation of an iteration, in the loop's own function. For the state
    /// of one implementation of an interface, returns the store in that implementation.
    pub fn get_growth_location(&self) -> Location {
        let store = self.implementation.and(self.updates.last().copied());
        let operation = self.operations.last().map(|operation| operation.call_site.location);
        store.or(operation).unwrap_or(self.header)
    }

    /// Whether `iteration` consecutive iterations can run without a truncation.
    pub fn may_reach_iteration(&self, iteration: u64) -> bool {
        matches!(self.verdict, Verdict::Unbounded | Verdict::PerItem)
            || self.max_untruncated_iterations.is_some_and(|max| max >= iteration)
    }

    /// The name of the SQL view that holds it, if no variable does.
    pub fn get_view_name(&self) -> Option<&str> {
        self.variable.strip_prefix(VIEWS)?.strip_prefix('.').filter(|_| self.declaration.is_none())
    }

    /// The code that truncates it, if the limit of one of its operations replaces that of its class.
    pub fn find_replaced_truncation<'a>(&self, engines: &'a Engines) -> Option<&'a String> {
        self.operations.iter().find_map(|it| engines.get_limit(it.limit?).truncation_code.as_ref())
    }

    /// Returns the first opaque call on the longest path, whose growth is assumed.
    pub fn find_opaque_call(&self) -> Option<&CallSite> {
        self.operations
            .iter()
            .find(|operation| operation.is_assumed)
            .map(|operation| &operation.call_site)
    }
}

impl LineageClass {
    /// Whether its model calls it an expression, as opposed to a plan or a graph.
    pub fn is_expression(self, engines: &Engines) -> bool {
        self.get_rules(engines).is_some_and(|rules| rules.noun.ends_with("expression"))
    }
}

/// A call, located relative to the function that contains the loop.
#[derive(Clone, Debug, PartialEq)]
pub struct CallSite {
    pub name: Name,
    pub call: Option<ModelCallId>,
    /// The call itself, or the call of the inlined function that contains it.
    pub location: Location,
    /// The further inlined calls, ending with the call itself.
    pub call_chain: Vec<Location>,
}

impl CallSite {
    /// The call from its name on, without the receiver that precedes it.
    pub fn locate_from_name(&self, workspace: &Workspace) -> Location {
        let mut location = self.get_innermost_location();
        let file = workspace.get_file(location.file);
        let find_name =
            |syntax: &dyn Syntax| syntax.find_call_name(&file.text, location.span, &self.name);
        location.span.start =
            file.syntax.as_deref().and_then(find_name).unwrap_or(location.span.start);
        location
    }

    pub fn get_innermost_location(&self) -> Location {
        self.call_chain.last().copied().unwrap_or(self.location)
    }
}

#[derive(Clone, Debug)]
pub struct GrowthOperation {
    pub call_site: CallSite,
    pub limit: Option<LimitId>,
    pub is_assumed: bool,
    /// The number of times that it occurs on the longest path, per iteration.
    pub count_per_iteration: f64,
    /// The nesting levels that it adds in a format such as JSON.
    pub container_count: u8,
    pub is_record: bool,
    /// Whether the loop-carried value is its first operand.
    pub is_left_deep: bool,
}

/// Ordered by severity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Truncated,
    Bounded,
    /// The value may grow, and the analysis did not finish.
    Unknown,
    PerColumn,
    PerItem,
    Unbounded,
}

impl Verdict {
    pub fn get_name(self) -> &'static str {
        match self {
            Self::Truncated => "truncated",
            Self::Bounded => "bounded",
            Self::Unknown => "unknown",
            Self::PerColumn => "per-column",
            Self::PerItem => "per-item",
            Self::Unbounded => "unbounded",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct TripCount {
    pub bound: TripCountBound,
    /// The call that determines what the trip count is proportional to.
    pub source: Option<Location>,
    /// The unknown length or number that determines the bound.
    pub term: Option<InstructionId>,
    /// Whether the bound rests on a type, a use or a directive, which a caller may contradict.
    pub is_presumed: bool,
    /// Whether each iteration names another column of a table's schema.
    pub is_every_column: bool,
    /// Whether the counter is an index into a collection.
    pub is_index_range: bool,
    /// Whether a guard compares `term` with a constant in a way that gave no bound.
    pub may_be_guarded: bool,
    /// Whether it depends on a parameter, so that a caller may give a tighter bound.
    pub depends_on_parameter: bool,
    /// Whether it depends on a call that was not inlined.
    pub depends_on_skipped_call: bool,
    /// Whether the setting `assume-items` replaced the size of a collection.
    pub is_assumed: bool,
}

/// A path such as `self.filters`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TripCountVariable {
    /// There is at most one iteration for each of its elements.
    Collection(String),
    Number(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExponentialGrowth {
    Never,
    OnSomePaths,
    Always,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GrowthPrecondition {
    /// An inner loop always exits before it reaches its truncation.
    ShortInnerLoop,
    /// A data condition has different outcomes in different iterations.
    AlternatingBranches,
    /// A run-time period shares a multiple with another period.
    AlignedPeriods,
}

/// The reason why a truncation that would suffice has no effect.
#[derive(Clone, Debug)]
pub enum IneffectiveTruncation {
    Discarded { truncation: CallSite, is_shadowed: bool },
    ActionBeforeMark { mark: CallSite, action: CallSite },
    NoAction { mark: CallSite },
}

/// The name of a fold's accumulator when no closure names it.
pub const ACCUMULATOR: &str = "accumulator";
/// The name of the variable whose fields are the named views of a SQL engine.
pub const VIEWS: &str = "views";

/// The name of the value that a recursive call returns.
pub const RECURSION_RESULT: &str = "the result";
/// The name of a temporary that is passed by reference.
pub const UNNAMED_ARGUMENT: &str = "the argument";
