//! Analyzes the loops of one function: in isolation, and then in the context of each caller.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Frontend, relevance, restructuring, skips};
use crate::budget::CALLER_STEPS;
use crate::engines::Effect;
use crate::facts::{AnalysisGap, AnalysisResult, GapCause, LoopCarriedValue};
use crate::interpreter::{AnalysisTarget, Context, Interpretation, Mode, Precision};
use crate::source::{NameHash, Request};
use crate::symbols::{FunctionId, ReceiverMode};
use crate::trace::{Skip, SkipCause, Trace};
use crate::verdict;

pub struct FunctionAnalyzer<'a> {
    context: Context<'a>,
    frontend: &'a dyn Frontend,
    request: &'a Request,
    training_calls: Vec<NameHash>,
}

/// The analysis of one function's loops over all its calling contexts.
struct CallerAnalysis<'a> {
    context: Context<'a>,
    request: &'a Request,
    target: AnalysisTarget,
    remaining_steps: usize,
    result: AnalysisResult,
}

/// The target's loop-carried values when interpretation starts in one entry function.
struct ContextResult {
    carried_values: Vec<LoopCarriedValue>,
    /// Whether the entry function's callers could refine them.
    depends_on_callers: bool,
    /// The precision with which the analysis of those callers starts.
    precision: Precision,
}

impl<'a> FunctionAnalyzer<'a> {
    pub fn new(context: Context<'a>, frontend: &'a dyn Frontend, request: &'a Request) -> Self {
        let training_calls = context.engines.list_names_with_effects(&[Effect::Train]);
        Self { context, frontend, request, training_calls }
    }

    /// Returns `None` if the function is excluded without being interpreted.
    pub fn analyze_function(&self, id: FunctionId) -> Option<AnalysisResult> {
        let Self { context, request, .. } = *self;
        let is_called_repeatedly = (self.is_training_step(id) || self.is_stateful_handler(id))
            && !self.is_called_in_loop(id);
        let passes_prefilter =
            || request.exhaustive || self.frontend.may_modify_lineage(context, id);
        if !(is_called_repeatedly
            || (context.call_graph.may_carry_lineage(id) && passes_prefilter()))
        {
            return None;
        }
        let screening = context.screen_function(id);
        let mut target = AnalysisTarget { is_called_repeatedly, ..AnalysisTarget::new(id) };
        if screening.is_candidate && !is_called_repeatedly {
            target.last_relevant_offset = screening.last_relevant_offset;
        }
        let is_candidate =
            is_called_repeatedly || screening.is_candidate || screening.needs_callers;
        let precision =
            if screening.has_observed_growth { Precision::Scalars } else { Precision::Lineage };
        let result = AnalysisResult::default();
        let mut analysis =
            CallerAnalysis { context, request, target, remaining_steps: CALLER_STEPS, result };
        analysis.add_diagnostics(&screening);
        if is_candidate && let Some(isolated) = analysis.analyze_context(id, precision) {
            analysis.analyze_callers(id, isolated);
        }
        let AnalysisResult { gaps, carried_values, .. } = &mut analysis.result;
        let recorded = carried_values.iter().filter(|it| relevance::is_recorded(context, it));
        gaps.extend(recorded.filter_map(|carried| carried.gap.clone()));
        Some(analysis.result)
    }

    /// Whether the function is a method that trains and mutates its receiver.
    fn is_training_step(&self, id: FunctionId) -> bool {
        self.context.call_graph.calls_any(id, &self.training_calls)
            && (self.frontend.describe_signature(id))
                .is_some_and(|signature| signature.receiver == Some(ReceiverMode::MutableReference))
            && self.context.modifies_arguments(id)
    }

    fn is_stateful_handler(&self, id: FunctionId) -> bool {
        self.frontend.is_request_handler(id)
            && (self.frontend.uses_hidden_state(id) || self.context.modifies_arguments(id))
    }

    /// Whether a direct or indirect caller of `id` has a loop and reaches it.
    fn is_called_in_loop(&self, id: FunctionId) -> bool {
        let (call_graph, mut target) = (self.context.call_graph, AnalysisTarget::new(id));
        let (mut pending, mut repeating) = (vec![id], FxHashSet::default());
        while let Some(function) = pending.pop() {
            if target.call_chain.insert(function) {
                let callers = call_graph.list_callers(function).into_iter();
                let (with_loops, others): (Vec<_>, Vec<_>) =
                    callers.partition(|&caller| call_graph.may_repeat(caller));
                repeating.extend(with_loops.into_iter().filter(|&caller| caller != id));
                pending.extend(others);
            }
        }
        let mut repeating = Vec::from_iter(repeating);
        repeating.sort_unstable();
        let reaches = |caller| self.context.interpret(caller, Mode::Full(&target)).1.reached_target;
        repeating.into_iter().any(reaches)
    }
}

impl CallerAnalysis<'_> {
    fn interpret(&mut self, entry: FunctionId, precision: Precision) -> (Trace, Interpretation) {
        self.target.precision = precision;
        let (trace, interpretation) = self.context.interpret(entry, Mode::Full(&self.target));
        if entry != self.target.function || !self.target.required_calls.is_empty() {
            self.remaining_steps = self.remaining_steps.saturating_sub(interpretation.step_count);
        }
        (trace, interpretation)
    }

    /// Returns `None` if `entry` does not reach the target. If `precision` turns out to be too low,
    /// `entry` is interpreted again.
    fn analyze_context(
        &mut self,
        entry: FunctionId,
        precision: Precision,
    ) -> Option<ContextResult> {
        let (context, is_target) = (self.context, entry == self.target.function);
        if !is_target {
            let (_, probe) = self.interpret(entry, Precision::Reachability);
            self.target.last_relevant_offset =
                probe.reached_target.then_some(probe.last_relevant_offset)?;
        }
        let (mut trace, mut interpretation) = self.interpret(entry, precision);
        let mut classes = interpretation.carried_values.iter().map(|carried| carried.class);
        let lazy_class = classes.find(|class| class.has_lazy_truncation(context.engines));
        let was_traced = self.target.traced_class.is_some();
        self.target.traced_class = self.target.traced_class.or(lazy_class);
        let can_refine = precision != Precision::Scalars || (!was_traced && lazy_class.is_some());
        let needs_refinement = |carried: &LoopCarriedValue| {
            relevance::depends_on_scalars(context, carried)
                || (relevance::depends_on_initial_depth(context, carried)
                    && !was_traced
                    && trace.has_skipped_lineage())
        };
        if can_refine && interpretation.carried_values.iter().any(needs_refinement) {
            (trace, interpretation) = self.interpret(entry, Precision::Scalars);
        }
        while self.require_skipped_calls(&trace, &mut interpretation.carried_values) {
            (trace, interpretation) = self.interpret(entry, self.target.precision);
        }
        // A context in which the target may not have been reached counts as not analyzed.
        if interpretation.is_incomplete && !is_target {
            self.remaining_steps = 0;
            return None;
        }
        let mut carried_values = std::mem::take(&mut interpretation.carried_values);
        verdict::attach_traversals(&trace, &mut carried_values);
        carried_values
            .iter_mut()
            .for_each(|it| restructuring::qualify_verdict(context.language, &trace, it));
        let trace = self.request.keeps_traces.then(|| Arc::new(trace));
        for carried in &mut carried_values {
            carried.files.clone_from(&interpretation.files);
            carried.cycle.trace.clone_from(&trace);
        }
        let depends_on_callers = (interpretation.needs_callers && carried_values.is_empty())
            || (interpretation.dispatches_on_parameter && !carried_values.is_empty())
            || carried_values.iter().any(|carried| relevance::depends_on_callers(context, carried));
        let is_reached = is_target || interpretation.reached_target;
        self.add_diagnostics(&interpretation);
        let precision =
            if carried_values.is_empty() { Precision::Lineage } else { self.target.precision };
        is_reached.then_some(ContextResult { carried_values, depends_on_callers, precision })
    }

    /// Adds the calls that were skipped by policy, and that a finding depends on, to the required
    /// calls. Returns whether to interpret again. Otherwise the verdicts are final, and qualified.
    fn require_skipped_calls(
        &mut self,
        trace: &Trace,
        carried_values: &mut [LoopCarriedValue],
    ) -> bool {
        let (context, required) = (self.context, &mut self.target.required_calls);
        let (required_count, has_budget) = (required.len(), self.remaining_steps > 0);
        for carried in carried_values {
            let dependences = skips::find_dependences(context, trace, carried);
            let is_final = |skip: &Skip| {
                skip.cause != SkipCause::Policy
                    || (!has_budget && !required.contains(&trace[skip.location].location))
            };
            skips::qualify_verdict(trace, carried, &dependences, is_final);
            let calls = dependences.in_control.iter().map(|id| &trace.skips[id.index()]);
            let refinable = calls.filter(|skip| has_budget && skip.cause == SkipCause::Policy);
            required.extend(refinable.map(|skip| trace[skip.location].location));
        }
        required.len() > required_count
    }

    /// Replaces `own`, the result for the entry function `function`, by the result for each of its
    /// callers. `own` is kept too if there may be other callers.
    fn analyze_callers(&mut self, function: FunctionId, own: ContextResult) {
        let language = self.context.language;
        let (mut results, mut is_complete) = (Vec::new(), true);
        if own.depends_on_callers && !self.target.is_called_repeatedly {
            self.target.call_chain.insert(function);
            for caller in self.list_new_callers(function) {
                let result =
                    (self.remaining_steps > 0).then(|| self.analyze_context(caller, own.precision));
                match result.flatten() {
                    Some(result) => results.push((caller, result)),
                    None => is_complete &= self.remaining_steps > 0,
                }
            }
        }
        let is_test = |id| language.describe_function(id).is_test;
        let has_caller = results.iter().any(|&(caller, _)| !is_test(caller) || is_test(function));
        for (caller, result) in results {
            stacker::maybe_grow(1 << 20, 16 << 20, || self.analyze_callers(caller, result));
        }
        self.target.call_chain.remove(&function);
        let (info, is_exported) =
            (language.describe_function(function), language.is_exported(function));
        if !has_caller || !is_complete || is_exported {
            let (location, name) = (info.name_location, info.name.clone());
            let gap = AnalysisGap { location, cause: GapCause::CallersNotAnalyzed, name };
            for mut carried in own.carried_values {
                if !is_complete && !is_exported && relevance::depends_on_arguments(&carried) {
                    carried.gap.get_or_insert_with(|| gap.clone());
                }
                self.result.carried_values.push(carried);
            }
        }
    }

    /// A caller in the same call cycle only forwards what it received.
    fn list_new_callers(&self, function: FunctionId) -> Vec<FunctionId> {
        let call_graph = self.context.call_graph;
        let (cycle, mut callers) =
            (call_graph.get_cycle(function), call_graph.list_callers(function));
        callers.retain(|&caller| {
            !self.target.call_chain.contains(&caller)
                && (cycle.is_none() || call_graph.get_cycle(caller) != cycle)
        });
        callers
    }

    fn add_diagnostics(&mut self, interpretation: &Interpretation) {
        self.result.gaps.extend_from_slice(&interpretation.gaps);
        self.result.used_directives.extend_from_slice(&interpretation.used_directives);
        self.result.errors.extend_from_slice(&interpretation.errors);
    }
}
