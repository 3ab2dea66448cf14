//! The classifications of loops and traversals that traces and results share.

use crate::engines::CardinalitySource;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LoopKind {
    Loop,
    /// An iterator method or a library function that calls a closure for each element.
    Fold,
    Recursion,
    /// A method with a training step, which is assumed to be called repeatedly.
    TrainingStep,
}

/// An upper bound on a trip count, ordered from smallest to largest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TripCountBound {
    Known(u64),
    /// Logarithmic, as with halving or pairwise balancing, or limited by a depth check.
    Small,
    PerColumn,
    PerItem,
    Unbounded(UnboundedCause),
}

impl TripCountBound {
    pub fn as_known(self) -> Option<u64> {
        if let Self::Known(count) = self { Some(count) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum UnboundedCause {
    /// A number that is known only at run time.
    RuntimeNumber,
    /// An exit condition that may take any number of iterations to become true.
    Condition,
    /// Calls from outside the analyzed code.
    ExternalCalls,
    Data(CardinalitySource),
}

/// Code that recurses once per level of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RecursiveTraversal {
    /// The derived implementation of this trait.
    Derive(&'static str),
    Function,
    Serializer,
    /// The serialization of a closure and its captures for another machine.
    Task,
}
