//! The purpose of an interpretation, which decides how much of the program it inlines.

use rustc_hash::FxHashSet;

use crate::source::Location;
use crate::symbols::{FunctionId, LineageClass};

#[derive(Clone, Copy)]
pub enum Mode<'a> {
    /// Finds whether any loop may carry lineage. Each loop gets only its discovery iteration, and
    /// a call is inlined only if it can write to lineage.
    Screening,
    /// Finds whether the entry function modifies or extends the lineage that it receives.
    ModSummary,
    /// Computes verdicts for the loops of one function, wherever the entry function calls it.
    Full(&'a AnalysisTarget),
}

pub struct AnalysisTarget {
    pub function: FunctionId,
    /// The functions between the entry function and the target, and the target.
    pub call_chain: FxHashSet<FunctionId>,
    pub precision: Precision,
    /// The calls that an earlier interpretation skipped, and that a verdict depends on.
    pub required_calls: FxHashSet<Location>,
    /// The offset of the entry function's last statement that leads to the target's loops.
    pub last_relevant_offset: u32,
    /// The class whose values are followed through all calls and loops, to find the depth that
    /// they have on entry to the target.
    pub traced_class: Option<LineageClass>,
    /// Whether the target, as the entry function, is treated as the body of a loop over its calls.
    pub is_called_repeatedly: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Precision {
    /// Finds only whether the entry function calls the next function of the call chain.
    Reachability,
    Lineage,
    /// Also inlines small calls speculatively, because they may bound a number.
    Scalars,
}

impl AnalysisTarget {
    pub fn new(function: FunctionId) -> Self {
        Self {
            function,
            call_chain: FxHashSet::default(),
            precision: Precision::Lineage,
            required_calls: FxHashSet::default(),
            last_relevant_offset: u32::MAX,
            traced_class: None,
            is_called_repeatedly: false,
        }
    }
}
