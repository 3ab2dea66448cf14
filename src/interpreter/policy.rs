//! Decides which calls are inlined.

use super::budget::InlineReason;
use super::effects::LineageEffect;
use super::{AnalysisTarget, Containment, Interpreter, Language, Mode, Precision, Value};
use crate::source::Span;
use crate::symbols::{FunctionId, LineageClass, Type, TypeTable};
use crate::trace::SkipCause;

/// Fewer active functions of a call cycle are inlined, also if they only traverse a tree.
const TRAVERSAL_ACTIVATION_COUNT: usize = 2;

#[derive(Clone, Copy)]
pub struct InliningPolicy<'a> {
    pub entry: FunctionId,
    pub mode: Mode<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Decision {
    /// Only the callee's signature is used.
    Skip(SkipCause),
    /// The call continues a traversal of a tree, and returns nothing deeper than its arguments.
    StructuralRecursion,
    Inline(InlineReason),
}

/// A call that is being decided.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    callee: FunctionId,
    arguments: &'a [Value],
    span: Span,
}

impl<'a> InliningPolicy<'a> {
    pub fn get_target(self) -> Option<&'a AnalysisTarget> {
        if let Mode::Full(target) = self.mode { Some(target) } else { None }
    }

    /// Whether `id` is the function whose loops are being analyzed.
    pub fn is_target(self, id: FunctionId) -> bool {
        id == self.get_target().map_or(self.entry, |target| target.function)
    }

    pub fn is_in_call_chain(self, id: FunctionId) -> bool {
        id == self.entry || self.get_target().is_some_and(|target| target.call_chain.contains(&id))
    }

    pub fn get_traced_class(self) -> Option<LineageClass> {
        self.get_target()?.traced_class
    }

    fn has_precision(self, precision: Precision) -> bool {
        self.get_target().is_some_and(|target| target.precision == precision)
    }

    pub fn decide(
        self,
        core: &mut Interpreter,
        callee: FunctionId,
        arguments: &[Value],
        span: Span,
    ) -> Decision {
        const SKIP: Decision = Decision::Skip(SkipCause::Policy);
        let call = Candidate { callee, arguments, span };
        if !core.context.language.describe_function(callee).has_body {
            return SKIP;
        } else if self.has_precision(Precision::Reachability) {
            if self.is_in_call_chain(callee) {
                core.result.reached_target = true;
                core.result.last_relevant_offset = core.entry.statement_offset;
            }
            return SKIP;
        }
        let is_required =
            self.get_target().is_some_and(|it| it.required_calls.contains(&core.locate(span)));
        let (language, is_in_target_loop) =
            (core.context.language, core.control.loops.iter().any(|it| core.is_target_loop(it.id)));
        let is_dependence = |argument: &Value| {
            core.load(argument)
                .as_object()
                .is_some_and(|it| language.depends_on_argument_type(callee, &it.ty))
        };
        let has_hidden_effect = !matches!(self.mode, Mode::ModSummary)
            && ((self.get_target().is_some() && language.is_always_inlined(callee))
                || language.is_inlined_in_screening(callee)
                || (is_in_target_loop && language.uses_hidden_state(callee))
                || arguments.iter().any(is_dependence));
        let fallback = (is_required || has_hidden_effect)
            .then_some(Decision::Inline(InlineReason::Dependence));
        match self.decide_for_lineage(core, call).or(fallback) {
            Some(Decision::Inline(reason)) if !core.budget.allows_inlining(reason, &core.trace) => {
                core.result.is_incomplete |= reason == InlineReason::PathToTarget;
                Decision::Skip(SkipCause::Budget)
            }
            Some(decision) => decision,
            None if self.has_precision(Precision::Scalars)
                && core.should_speculate(callee, arguments) =>
            {
                Decision::Inline(InlineReason::Speculation)
            }
            None => SKIP,
        }
    }

    /// Returns `None` if the call has no effect on the lineage that is being analyzed.
    fn decide_for_lineage(self, core: &mut Interpreter, call: Candidate) -> Option<Decision> {
        const INLINE: Decision = Decision::Inline(InlineReason::Dependence);
        const INLINE_EFFECTS: Decision = Decision::Inline(InlineReason::SideEffects);
        let is_in_target_loop = core.control.loops.iter().any(|it| core.is_target_loop(it.id));
        let is_traced =
            self.get_traced_class().is_some_and(|class| handles_class(core, call, class));
        let is_summary = matches!(self.mode, Mode::ModSummary);
        if (is_in_target_loop || is_summary) && self.returns_mutable_lineage(core, call) {
            Some(INLINE_EFFECTS)
        } else if is_summary {
            core.entry.callees.entry(core.locate(call.span)).or_default().push(call.callee);
            core.record_descent(call.callee, call.arguments);
            let mut arguments = call.arguments.to_vec();
            arguments.retain(|argument| refers_to_caller_state(core, argument));
            arguments.iter().for_each(|argument| core.summarize_delegation(call.callee, argument));
            if may_modify_lineage(core, call.callee, &arguments) {
                core.result.effects.insert(LineageEffect::Modifies);
            }
            None
        } else if self.is_on_path_to_target(core, call.callee) {
            Some(Decision::Inline(InlineReason::PathToTarget))
        } else if core.continues_recursion(call.callee, call.arguments) {
            Some(INLINE)
        } else if !core.control.is_discovering
            && (is_traced || (is_in_target_loop && may_extend_carried_value(core, call)))
        {
            Some(if is_traversal(core, call) { Decision::StructuralRecursion } else { INLINE })
        } else {
            ((is_in_target_loop || is_traced)
                && may_modify_lineage(core, call.callee, call.arguments)
                && !is_summarized(core, call))
            .then_some(INLINE_EFFECTS)
        }
    }

    /// Whether the call leads to the target, which has not been entered yet.
    fn is_on_path_to_target(self, core: &Interpreter, callee: FunctionId) -> bool {
        self.is_in_call_chain(callee)
            && !core.stack.activations.iter().any(|activation| self.is_target(activation.function))
    }

    /// Whether the caller can write to lineage through the result, as with an accessor or a lock.
    fn returns_mutable_lineage(self, core: &mut Interpreter, call: Candidate) -> bool {
        let (language, Candidate { callee, arguments, .. }) = (core.context.language, call);
        let is_mutable =
            language.describe_signature(callee).is_some_and(|it| it.has_mutable_result)
                || (arguments.iter().any(Value::is_mutable_reference)
                    && language.returns_borrower(callee));
        is_mutable
            && !self.is_on_path_to_target(core, callee)
            && language.may_contain_lineage(&core.infer_return_type(callee, arguments))
    }
}

fn handles_class(core: &mut Interpreter, call: Candidate, class: LineageClass) -> bool {
    let return_type = core.infer_return_type(call.callee, call.arguments);
    core.context.language.get_lineage_class(&return_type) == Some(class)
        || (call.arguments.iter())
            .any(|argument| !core.collect_nodes(argument, class, Containment::Definite).is_empty())
}

/// Whether the call continues a mutual recursion on the children of a value, and extends none.
fn is_traversal(core: &mut Interpreter, call: Candidate) -> bool {
    let context = core.context;
    let Some(cycle) = context.call_graph.get_cycle(call.callee) else { return false };
    let activations = core.stack.activations.iter();
    let in_cycle =
        activations.filter(|it| context.call_graph.get_cycle(it.function) == Some(cycle));
    if in_cycle.count() < TRAVERSAL_ACTIVATION_COUNT {
        return false;
    }
    let mut lineage = core.collect_all_lineage(call.arguments, Containment::Possible);
    lineage.retain(|typed| core.trace[typed.node].provenance.is_loop_carried);
    lineage.iter().all(|typed| {
        core.is_child_node(typed.node)
            && !context.has_effect(call.callee, LineageEffect::Wraps(typed.class))
    }) && core.find_extended_path(call.callee, call.arguments).is_none()
}

/// Whether the summary of a large recursion replaces its body: it extends none of the state that it
/// receives, and no other code makes that state loop-carried.
fn is_summarized(core: &mut Interpreter, call: Candidate) -> bool {
    core.context.call_graph.is_in_long_cycle(call.callee)
        && !core.join_provenance(call.arguments).is_loop_carried
        && !call.arguments.iter().any(Value::is_callable)
        && core.find_extended_path(call.callee, call.arguments).is_none()
}

fn refers_to_caller_state(core: &mut Interpreter, argument: &Value) -> bool {
    has_writable_field(core, argument)
        || argument.get_referent().is_some_and(|path| core.resolve_references(path).0.is_in_heap())
}

/// Whether a copy of `value` can write to the original's state through one of its fields.
fn has_writable_field(core: &mut Interpreter, value: &Value) -> bool {
    core.load(value).as_object().is_some_and(|it| it.iter_children().any(Value::is_reference))
}

/// `slot.update(|old| ..)` stores whatever the closure returns.
pub fn stores_callback_result(
    language: &dyn Language,
    callee: FunctionId,
    arguments: &[Value],
) -> bool {
    arguments.iter().any(Value::is_callable) && language.updates_generic_receiver(callee)
}

pub fn may_modify_lineage(core: &mut Interpreter, callee: FunctionId, arguments: &[Value]) -> bool {
    let language = core.context.language;
    let stores_callback_result = stores_callback_result(language, callee, arguments);
    // A summary does not show that one untyped argument is stored in another.
    let may_store_argument = |core: &mut Interpreter, index: usize| {
        let mut others = arguments[..index].iter().chain(&arguments[index + 1..]);
        core.reports_untyped_growth()
            && others.any(|it| core.has_lineage(it, Containment::Definite))
    };
    arguments.iter().enumerate().any(|(index, argument)| match argument {
        Value::Closure(_) | Value::Choice(_) => core.may_contain_lineage(argument),
        Value::Reference { .. } | Value::HeapReference(_) | Value::Object(_) => {
            let is_writable = argument.is_mutable_reference()
                || has_writable_field(core, argument)
                || (argument.is_reference() && language.may_write_through_shared_reference(callee));
            // An empty container may receive its first lineage in this call.
            is_writable
                && (core.is_empty_container(argument) || core.may_contain_lineage(argument))
                && (stores_callback_result
                    || may_store_argument(core, index)
                    || core.modifies_arguments(callee))
        }
        _ => false,
    })
}

/// Whether the call receives a loop-carried value, and may return it or set a checkpoint mark on it.
fn may_extend_carried_value(core: &mut Interpreter, call: Candidate) -> bool {
    let context = core.context;
    let mut carried = core.collect_all_lineage(call.arguments, Containment::Possible);
    carried.retain(|typed| core.trace[typed.node].provenance.is_loop_carried);
    if carried.is_empty() {
        return false;
    } else if carried.iter().any(|typed| typed.class.has_lazy_truncation(context.engines)) {
        return true;
    }
    let return_type = core.infer_return_type(call.callee, call.arguments);
    carried.iter().any(|typed| may_contain_class(context.language, &return_type, typed.class))
}

/// Returns true for a type that is too imprecise to decide.
fn may_contain_class(types: &dyn TypeTable, ty: &Type, class: LineageClass) -> bool {
    match ty {
        Type::Unknown | Type::Generic | Type::Callable | Type::External(_) => true,
        Type::Optional(inner) | Type::Collection(inner, _) | Type::Map(inner) => {
            may_contain_class(types, inner, class)
        }
        Type::UserDefined(..) if types.may_contain_lineage(ty) => true,
        Type::Tuple(elements) | Type::UserDefined(_, elements) => {
            elements.iter().any(|element| may_contain_class(types, element, class))
        }
        Type::Modelled(_) => types.get_lineage_class(ty) == Some(class),
        Type::Scalar | Type::Size | Type::Text => false,
    }
}
