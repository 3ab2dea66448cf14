//! Selects small calls to inline although no verdict is known to depend on them. That saves most of
//! the interpretations that would be repeated for a skipped call, and finds the effects that leave
//! no data dependence: a traversal of a value, or a check that aborts.

use super::budget::InlineReason;
use super::{Interpreter, Value};
use crate::symbols::{FunctionId, Type};

/// The expressions that one interpretation evaluates in such calls.
const MAX_EXPRESSION_COUNT: usize = 1_500;
const MAX_DEPTH: usize = 3;
/// A callee that makes more calls is not small.
const MAX_CALL_COUNT: usize = 80;

impl Interpreter<'_> {
    /// Whether the body is small, and may provide more than the signature does.
    pub(super) fn should_speculate(&mut self, callee: FunctionId, arguments: &[Value]) -> bool {
        let (context, expression_count) = (self.context, self.budget.speculative_expression_count);
        if self.budget.speculation_depth >= MAX_DEPTH
            || !self.budget.allows_inlining(InlineReason::Speculation, &self.trace)
            || context.call_graph.count_calls(callee) > MAX_CALL_COUNT
        {
            return false;
        }
        let provenance = self.join_provenance(arguments);
        // A traversal of a loop-carried value matters more than a bound.
        if provenance.is_loop_carried {
            return expression_count < 2 * MAX_EXPRESSION_COUNT;
        }
        let (offset, target) = (self.entry.statement_offset, self.policy.get_target());
        let is_after_loops = target.is_some_and(|target| offset > target.last_relevant_offset);
        if is_after_loops || expression_count >= MAX_EXPRESSION_COUNT {
            return false;
        } else if provenance.is_tracked || arguments.iter().any(Value::is_mutable_reference) {
            return true;
        } else if self.control.is_discovering {
            return context.language.may_write_through_shared_reference(callee);
        }
        let return_type = self.find_return_type(callee, arguments);
        let has_informative_result =
            return_type.as_ref().map(Type::strip_optional).is_some_and(|ty| {
                let class = context.language.get_lineage_class(ty);
                *ty != Type::UNIT && class.is_none_or(|class| class.needs_tracking(context.engines))
            });
        has_informative_result
            || !self.list_checked_terms(arguments, return_type.as_ref()).is_empty()
    }
}
