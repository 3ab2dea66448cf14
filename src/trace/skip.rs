//! The calls whose bodies are not part of a trace.

use super::{InstructionId, LocationId};
use crate::source::Name;

/// A call that was not interpreted. The values that it produces refer to it by their provenance.
pub struct Skip {
    pub name: Name,
    pub location: LocationId,
    pub cause: SkipCause,
    /// Whether an argument is a number that depends on a loop counter.
    pub takes_counter: bool,
    /// The numbers and lengths that the call receives, if it can fail and so may bound them.
    pub checked_terms: Vec<InstructionId>,
    /// The lineage that a call beyond the budget receives, and so may truncate or replace.
    pub received_nodes: Vec<InstructionId>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SkipCause {
    /// The call seemed irrelevant. It is inlined in the next interpretation if it is not.
    Policy,
    Budget,
    /// The callee has no source, and may or may not change its receiver.
    NoSource,
}
