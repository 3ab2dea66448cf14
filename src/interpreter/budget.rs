//! Counts the steps of one interpretation against the limits in [`crate::budget`].

use crate::budget::{CALL_STEPS, INTERPRETER_STEPS, REDUCED_CALL_STEPS};
use crate::trace::Trace;

/// Why a call is inlined.
#[derive(Clone, Copy, PartialEq)]
pub enum InlineReason {
    /// It leads from the entry function to the loops that are being analyzed.
    PathToTarget,
    /// It may extend or truncate a loop-carried value, or a verdict depends on its result.
    Dependence,
    /// It may modify lineage through a reference.
    SideEffects,
    /// It is small, and may bound a number or traverse a loop-carried value.
    Speculation,
}

/// The steps of the outermost active call that does not lead to the target.
#[derive(Clone, Copy)]
struct CallShare {
    first_step: usize,
    reason: InlineReason,
    has_recursion: bool,
}

#[derive(Default)]
pub struct Budget {
    expression_count: usize,
    share: Option<CallShare>,
    /// The expressions in the calls that were inlined for [`InlineReason::Speculation`].
    pub speculative_expression_count: usize,
    /// The number of such calls that are active.
    pub speculation_depth: usize,
}

/// The state of the budget at the start of an inlined call.
pub struct CallStart {
    reason: InlineReason,
    expression_count: usize,
    outer_share: Option<CallShare>,
}

impl Budget {
    pub fn count_expression(&mut self) {
        self.expression_count += 1;
    }

    /// Instructions count too, because joining a large state creates many.
    pub fn count_steps(&self, trace: &Trace) -> usize {
        self.expression_count + trace.get_next_id().index()
    }

    /// Whether no step is left, not even for a closure or for the path to the target.
    pub fn is_exhausted(&self, trace: &Trace) -> bool {
        self.count_steps(trace) > INTERPRETER_STEPS
    }

    pub fn allows_inlining(&self, reason: InlineReason, trace: &Trace) -> bool {
        match reason {
            InlineReason::PathToTarget => !self.is_exhausted(trace),
            _ => !self.is_share_exhausted(trace),
        }
    }

    fn is_share_exhausted(&self, trace: &Trace) -> bool {
        let step_count = self.count_steps(trace);
        let is_exhausted = |share: CallShare| {
            let is_traversal = share.has_recursion && share.reason != InlineReason::Dependence;
            let is_reduced = is_traversal || share.first_step > 3 * CALL_STEPS;
            step_count - share.first_step > if is_reduced { REDUCED_CALL_STEPS } else { CALL_STEPS }
        };
        // The last share is reserved for the target's own code.
        step_count + CALL_STEPS > INTERPRETER_STEPS || self.share.is_some_and(is_exhausted)
    }

    /// Notes that the current call has reached a recursive function.
    pub fn record_recursion(&mut self) {
        self.share.iter_mut().for_each(|share| share.has_recursion = true);
    }

    pub fn begin_call(&mut self, reason: InlineReason, trace: &Trace) -> CallStart {
        let (outer_share, first_step) = (self.share, self.count_steps(trace));
        self.share = match reason {
            InlineReason::PathToTarget => None,
            _ => outer_share.or(Some(CallShare { first_step, reason, has_recursion: false })),
        };
        self.speculation_depth += usize::from(reason == InlineReason::Speculation);
        CallStart { reason, expression_count: self.expression_count, outer_share }
    }

    pub fn end_call(&mut self, start: CallStart) {
        if start.outer_share.is_none() || start.reason == InlineReason::PathToTarget {
            self.share = start.outer_share;
        }
        if start.reason == InlineReason::Speculation {
            self.speculation_depth -= 1;
            if self.speculation_depth == 0 {
                self.speculative_expression_count += self.expression_count - start.expression_count;
            }
        }
    }
}
