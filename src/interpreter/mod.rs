//! The abstract interpreter. It runs one entry function on unknown inputs and records a [`Trace`].
//!
//! A language's [`Walker`] traverses the syntax and calls the [`Interpreter`] for each effect: a
//! read, a write, a branch, a loop or a call. The interpreter calls the walker back for each body
//! that it inlines, so a helper is analyzed with the closures, counters and trip counts that its
//! caller passes. Nothing here depends on a language's syntax or library.

mod access;
mod alias;
mod budget;
mod call;
mod closure;
mod coercion;
mod control_flow;
mod dimensions;
mod dispatch;
mod effects;
mod elements;
mod entry;
mod fields;
mod havoc;
mod inline;
pub mod intrinsics;
mod join;
mod language;
mod lineage;
mod loops;
mod mode;
mod model_call;
mod opaque_call;
mod policy;
mod projection;
mod recursion;
mod sharing;
mod skipped_call;
mod speculation;
mod stack;
mod state;
mod summary;
mod tracking;
mod truncation;
mod unknown;
mod value;
mod variable;
mod views;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::engines::Engines;
use crate::facts::{AnalysisGap, GapCause, LoopCarriedValue};
use crate::source::{FileId, Location, SourceError, Span, Workspace};
use crate::symbols::{CallGraph, FunctionId};
use crate::trace::{InstructionId, LocationId, Trace};
use budget::Budget;
pub use call::{Call, CallSyntax, Consumption, ReceiverAccess};
use control_flow::ControlStack;
pub use control_flow::{Jump, JumpTargetKind};
use effects::EffectSummary;
use entry::EntryFunction;
pub use language::{BodyId, Conventions, Language, Walker};
pub use lineage::Containment;
pub use loops::{LoopSpec, Termination};
pub use mode::{AnalysisTarget, Mode, Precision};
use policy::InliningPolicy;
use projection::ReadKey;
use stack::CallStack;
pub use stack::{Frame, FrameId};
use state::State;
pub use summary::{Query, Summaries};
use truncation::AmbiguousCheckpoints;
pub use value::{
    AccessPath, Choice, Closure, Collection, CollectionKind, ElementKey, FunctionReference,
    Lineage, Mutability, Object, Projection, TypedNode, Value,
};
pub use variable::Variable;

/// The read-only inputs that all interpretations of one program share.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub workspace: &'a Workspace,
    pub engines: &'a Engines,
    pub language: &'a dyn Language,
    pub call_graph: &'a CallGraph<'a>,
    pub summaries: &'a Summaries,
}

/// The result of one interpretation, apart from its trace.
#[derive(Default)]
pub struct Interpretation {
    /// Whether a loop may carry lineage.
    pub is_candidate: bool,
    /// Whether the discovery iteration of a loop extended a value from itself.
    pub has_observed_growth: bool,
    /// Whether a loop carries a value whose type only the callers know.
    pub needs_callers: bool,
    /// The values of such a type that a call would extend, if they had lineage.
    untyped_operands: FxHashSet<InstructionId>,
    /// Whether the entry function calls itself without moving to another object.
    recurses_as_loop: bool,
    /// Whether a call modifies a parameter whose concrete type only the callers know.
    pub dispatches_on_parameter: bool,
    effects: EffectSummary,
    pub carried_values: Vec<LoopCarriedValue>,
    pub reached_target: bool,
    /// Whether the budget did not allow a call that leads to the target.
    pub is_incomplete: bool,
    /// The steps of the interpretation and of its simulations.
    pub step_count: usize,
    /// The offset of the entry function's last statement that calls the target or is a candidate.
    pub last_relevant_offset: u32,
    /// The files of the functions and constants that were interpreted.
    pub files: Vec<FileId>,
    pub gaps: Vec<AnalysisGap>,
    /// The comments of the directives that had an effect.
    pub used_directives: Vec<Location>,
    pub errors: Vec<SourceError>,
}

impl Context<'_> {
    pub fn interpret(self, entry: FunctionId, mode: Mode) -> (Trace, Interpretation) {
        let walker = self.language.create_walker(entry);
        let mut interpreter = Interpreter::new(self, &*walker, entry, mode);
        interpreter.run_entry_function();
        interpreter.result.step_count += interpreter.budget.count_steps(&interpreter.trace);
        (interpreter.trace, interpreter.result)
    }
}

pub struct Interpreter<'a> {
    context: Context<'a>,
    walker: &'a dyn Walker,
    policy: InliningPolicy<'a>,
    budget: Budget,
    entry: EntryFunction,
    state: State,
    stack: CallStack,
    control: ControlStack,
    checkpoints: AmbiguousCheckpoints,
    /// Two reads of one unknown field or element must give one term, for a guard on it to apply.
    reads: FxHashMap<ReadKey, Value>,
    /// The expression that is being evaluated.
    span: Span,
    pub trace: Trace,
    result: Interpretation,
}

impl<'a> Interpreter<'a> {
    fn new(
        context: Context<'a>,
        walker: &'a dyn Walker,
        entry: FunctionId,
        mode: Mode<'a>,
    ) -> Self {
        let name_location = context.language.describe_function(entry).name_location;
        Self {
            context,
            walker,
            policy: InliningPolicy { entry, mode },
            budget: Budget::default(),
            entry: EntryFunction::new(context, entry, mode),
            state: State::new(),
            stack: CallStack::new(name_location.file),
            control: ControlStack::new(mode),
            checkpoints: AmbiguousCheckpoints::default(),
            reads: FxHashMap::default(),
            span: name_location.span,
            trace: Trace::default(),
            result: Interpretation::default(),
        }
    }

    /// Evaluates the expression at `span` with `evaluate`, unless the current path is unreachable.
    pub fn with_expression(
        &mut self,
        span: Span,
        evaluate: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        if self.is_unreachable() {
            return Value::Bottom;
        }
        self.budget.count_expression();
        let outer_span = std::mem::replace(&mut self.span, span);
        // Inlining nests thousands of calls deep, and any expression may start the parser.
        let value = stacker::maybe_grow(32 << 20, 128 << 20, || evaluate(self));
        self.span = outer_span;
        value
    }

    pub fn get_span(&self) -> Span {
        self.span
    }

    /// Whether this interpretation computes verdicts, as opposed to screening or summarizing.
    pub fn is_full_analysis(&self) -> bool {
        self.policy.get_target().is_some()
    }

    /// The location of `span` in the current frame's file.
    pub fn locate(&self, span: Span) -> Location {
        Location { file: self.get_frame().file, span }
    }

    /// Adds `span` to the trace, with the calls through which it was reached.
    fn add_location(&mut self, span: Span) -> LocationId {
        self.trace.add_location(self.locate(span), self.stack.inlined_at)
    }

    pub fn record_gap(&mut self, cause: GapCause, name: &str, span: Span) {
        let location = self.locate(span);
        self.result.gaps.push(AnalysisGap { location, cause, name: name.into() });
    }
}
