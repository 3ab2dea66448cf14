//! The instructions of a trace.

use super::{
    Depth, InstructionId, LocationId, LoopId, Operator, RecursiveTraversal, SkipId, UnboundedCause,
};
use crate::engines::{CardinalitySource, LimitId, ModelCallId};
use crate::source::Name;

pub struct Instruction {
    pub op: Op,
    /// Whether it is lineage, and not a number, a condition or an event.
    pub is_lineage: bool,
    /// Whether it is a condition that compares numbers, and so may bound one.
    pub has_comparison: bool,
    /// The nesting depth of the innermost loop in which it is loop-variant.
    pub loop_depth: u16,
    pub provenance: Provenance,
    pub depth: Depth,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Op {
    /// An integer, or a `bool` as 0 or 1.
    Int(i64),
    /// The bits of an `f64`.
    Float(u64),
    /// A string, or the name of a variant.
    Text(Name),
    Unknown,
    /// The comparisons are `Lt` and `Eq` only.
    Binary(Operator, InstructionId, InstructionId),
    Not(InstructionId),
    Min(InstructionId, InstructionId),
    Max(InstructionId, InstructionId),
    /// An unknown number that is at most the operand.
    AtMost(InstructionId),
    /// An unknown number that is logarithmic or otherwise capped.
    SmallBound,
    /// The length of a list that is presumed, from its element type or its use, to be as short as
    /// the columns or clauses of one query.
    PresumedShort,
    /// The trip count of a loop that has no counter.
    Unbounded(UnboundedCause),
    /// The length of an unknown value.
    Length(InstructionId),
    /// The variant of an unknown value.
    Variant(InstructionId),
    /// Whether an iterator of this length has a next element.
    HasNext(InstructionId),
    /// An upper bound on the depth of this lineage.
    DepthOf(InstructionId),
    /// A guard extended by one condition. Guards are linked lists, so paths share their prefix.
    Guard(InstructionId, InstructionId),

    /// A phi node: its loop, and its index among the phi nodes of that loop.
    Phi(LoopId, u32),
    Select {
        condition: InstructionId,
        then: InstructionId,
        otherwise: InstructionId,
    },
    /// A value after its loop, with a term that is an upper bound on it if it is a number.
    LoopExit {
        value: InstructionId,
        upper_bound: InstructionId,
    },

    /// Lineage without known ancestors.
    Source,
    Grow(Box<Growth>),
    /// A child of the operand, which is at least one level shallower.
    Child(InstructionId),
    /// An element of a collection. Two elements are not two uses of one value.
    Element(InstructionId),
    /// The shallower of two results, for a call that grows only if every implementation does.
    MinDepth(InstructionId, InstructionId),
    Truncate {
        input: InstructionId,
        guard: InstructionId,
        location: LocationId,
        name: Box<Name>,
    },

    Event(Box<Event>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Growth {
    pub inputs: Vec<InstructionId>,
    /// How many of the last inputs a closure captures. A checkpoint does not release those.
    pub captured_count: usize,
    pub guard: InstructionId,
    pub location: LocationId,
    pub name: Name,
    pub limit: Option<LimitId>,
    /// Whether it is an opaque call, whose growth is assumed.
    pub is_assumed: bool,
    /// The nesting levels that it adds in a format such as JSON, where every container counts.
    pub container_count: u8,
    /// Whether it is a level in a format such as protobuf, where only records count.
    pub is_record: bool,
}

impl Growth {
    /// An operation with no model limit that is one level in every serialization format.
    pub fn new(
        inputs: Vec<InstructionId>,
        name: Name,
        guard: InstructionId,
        location: LocationId,
    ) -> Self {
        Self {
            inputs,
            captured_count: 0,
            guard,
            location,
            name,
            limit: None,
            is_assumed: false,
            container_count: 1,
            is_record: true,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Event {
    pub kind: EventKind,
    pub target: InstructionId,
    pub guard: InstructionId,
    pub location: LocationId,
    pub name: Name,
    pub call: Option<ModelCallId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EventKind {
    CheckpointMark {
        is_reliable: bool,
    },
    Action,
    /// An action that does not visit its target, unless that is persisted or marked.
    PipelinedAction,
    /// An opaque call, which may be an action.
    PossibleAction,
    Persist,
    Unpersist,
    /// A call such as `cache` that is often mistaken for a truncation.
    NonTruncatingCall,
    TrainingStep,
    /// The creation of a Spark context. It has no target.
    ContextCreation,
    /// The result of a truncation is bound to a variable.
    Bind,
    Traversal(RecursiveTraversal),
    /// The target is dismantled iteratively, or leaked.
    Disposal,
}

impl EventKind {
    pub fn is_mark(self) -> bool {
        matches!(self, Self::CheckpointMark { .. })
    }

    pub fn is_action(self) -> bool {
        matches!(self, Self::Action | Self::PipelinedAction | Self::PossibleAction)
    }
}

/// Flags that propagate along data dependences.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Provenance {
    /// What the size is proportional to, and the call that determines that.
    pub cardinality: Option<(CardinalitySource, LocationId)>,
    /// Whether a call such as `schema` states that cardinality. Otherwise a type suggests it.
    pub is_cardinality_stated: bool,
    /// The loop whose element or induction variable it is.
    pub element_of: Option<LoopId>,
    /// It depends on a parameter of the entry function.
    pub depends_on_parameter: bool,
    /// The latest of the skipped calls that it depends on.
    pub skip: Option<SkipId>,
    /// It is derived from a test of loop-carried lineage.
    pub depends_on_lineage: bool,
    /// It descends from a value for which the engine records lineage, such as a trainable tensor.
    pub is_tracked: bool,
    /// It is lineage that descends from a phi node.
    pub is_loop_carried: bool,
    /// It depends on a numeric phi node.
    pub depends_on_counter: bool,
}

impl Provenance {
    /// Associative and idempotent, with the default as its identity. It is commutative, except that
    /// the cardinality source of `self` takes precedence.
    pub fn join(self, other: Self) -> Self {
        let sized = if self.cardinality.is_some() { self } else { other };
        Self {
            cardinality: sized.cardinality,
            is_cardinality_stated: sized.is_cardinality_stated && sized.cardinality.is_some(),
            element_of: self.element_of.max(other.element_of),
            depends_on_parameter: self.depends_on_parameter || other.depends_on_parameter,
            skip: self.skip.max(other.skip),
            depends_on_lineage: self.depends_on_lineage || other.depends_on_lineage,
            is_tracked: self.is_tracked || other.is_tracked,
            is_loop_carried: self.is_loop_carried || other.is_loop_carried,
            depends_on_counter: self.depends_on_counter || other.depends_on_counter,
        }
    }

    /// Returns the provenance of a derived value whose size is unrelated.
    pub fn without_cardinality(self) -> Self {
        Self { cardinality: None, is_cardinality_stated: false, ..self }
    }
}

impl Op {
    pub fn for_each_operand(&self, visit: impl FnMut(InstructionId)) {
        let operands: &[InstructionId] = match *self {
            Self::Int(_)
            | Self::Float(_)
            | Self::Text(_)
            | Self::Unknown
            | Self::SmallBound
            | Self::PresumedShort
            | Self::Unbounded(_)
            | Self::Phi(..)
            | Self::Source => &[],
            Self::Not(operand)
            | Self::AtMost(operand)
            | Self::Length(operand)
            | Self::Variant(operand)
            | Self::HasNext(operand)
            | Self::DepthOf(operand)
            | Self::Child(operand)
            | Self::Element(operand)
            | Self::LoopExit { value: operand, .. } => &[operand],
            Self::Binary(_, left, right)
            | Self::Min(left, right)
            | Self::Max(left, right)
            | Self::Guard(left, right)
            | Self::MinDepth(left, right)
            | Self::Truncate { input: left, guard: right, .. } => &[left, right],
            Self::Select { condition, then, otherwise } => &[condition, then, otherwise],
            Self::Grow(ref growth) => &growth.inputs,
            Self::Event(ref event) => &[event.target, event.guard],
        };
        operands.iter().copied().for_each(visit);
    }
}
