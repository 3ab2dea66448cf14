//! Branches and jumps.

use super::loops::ActiveLoop;
use super::state::State;
use super::{Interpreter, Mode, Precision, Value};
use crate::source::Name;
use crate::trace::{FALSE, InstructionId, Op, Operator, TRUE};

/// An execution path that is waiting to be joined, with the value that it produced.
pub struct Edge {
    pub(super) state: State,
    pub(super) value: Value,
}

/// The constructs that enclose the current expression.
pub struct ControlStack {
    pub targets: Vec<JumpTarget>,
    pub loops: Vec<ActiveLoop>,
    /// Whether this is a discovery iteration, which only finds the variables that a loop modifies.
    pub is_discovering: bool,
    pub is_tracking_suspended: bool,
}

impl ControlStack {
    pub fn new(mode: Mode) -> Self {
        let computes_verdicts =
            matches!(mode, Mode::Full(target) if target.precision != Precision::Reachability);
        Self {
            targets: Vec::new(),
            loops: Vec::new(),
            is_discovering: !computes_verdicts,
            is_tracking_suspended: false,
        }
    }
}

pub struct JumpTarget {
    kind: JumpTargetKind,
    /// The number of frames that are live at the target.
    frame_count: usize,
    pub exit_edges: Vec<Edge>,
    pub back_edges: Vec<Edge>,
}

#[derive(Clone, PartialEq)]
pub enum JumpTargetKind {
    /// The end of a function, where its variables end too.
    FunctionExit,
    /// The end of a closure, or of one call of a recursion that is interpreted as a loop.
    BodyExit,
    /// A loop, with its label.
    Loop(Option<Name>),
    /// A labelled block.
    Block(Name),
}

pub enum Jump<'a> {
    Break(Option<&'a Name>),
    Continue(Option<&'a Name>),
    Return,
    /// A panic or an uncaught error.
    Abort,
}

#[derive(Clone, Copy)]
pub enum EdgeKind {
    Exit,
    Back,
}

impl Interpreter<'_> {
    pub fn is_unreachable(&self) -> bool {
        self.state.is_unreachable()
    }

    pub fn mark_unreachable(&mut self) {
        self.state.guard = FALSE;
    }

    /// A discovery iteration represents every iteration, so no condition is constant in it.
    fn generalize_condition(&mut self, condition: InstructionId) -> InstructionId {
        let is_constant = matches!(condition, FALSE | TRUE);
        if self.control.is_discovering && is_constant {
            self.create_unknown_term()
        } else {
            condition
        }
    }

    pub(super) fn assume_condition(&mut self, condition: InstructionId) {
        self.state.guard = self.trace.extend_guard(self.state.guard, condition);
    }

    /// Continues on the path where `condition` holds, and returns the other path.
    pub fn fork_path(&mut self, condition: InstructionId) -> Edge {
        let condition = self.generalize_condition(condition);
        let negated = self.trace.create_not(condition);
        let guard = self.trace.extend_guard(self.state.guard, negated);
        self.assume_condition(condition);
        Edge { state: State { guard, slots: self.state.slots.clone() }, value: Value::Bottom }
    }

    /// Continues on the path `next`, and returns the current path with its result `value`.
    pub fn switch_path(&mut self, next: Edge, value: Value) -> Edge {
        Edge { state: std::mem::replace(&mut self.state, next.state), value }
    }

    pub fn run_branch(
        &mut self,
        condition: InstructionId,
        then: impl FnOnce(&mut Self) -> Value,
        otherwise: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let other_path = self.fork_path(condition);
        let first = if self.is_unreachable() { Value::Bottom } else { then(self) };
        let first = self.switch_path(other_path, first);
        let second = if self.is_unreachable() { Value::Bottom } else { otherwise(self) };
        self.join_path(first, second)
    }

    /// Runs `then` if `condition` holds. The other path has no value.
    pub fn run_conditionally(
        &mut self,
        condition: InstructionId,
        then: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        self.run_branch(condition, then, |_| Value::Bottom)
    }

    /// `left && right`, where `evaluate_right` runs under the assumption that `left` holds.
    pub fn run_conjunction(
        &mut self,
        left: InstructionId,
        evaluate_right: impl FnOnce(&mut Self) -> InstructionId,
    ) -> InstructionId {
        let (guard, left) = (self.state.guard, self.generalize_condition(left));
        self.assume_condition(left);
        let right = evaluate_right(self);
        self.state.guard = guard;
        self.trace.create_binary(Operator::And, left, right)
    }

    /// Joins `edges` into the current path, whose result is `value`. The latest is joined first, so
    /// that the guards reduce to their common prefix.
    pub fn join_paths(&mut self, edges: Vec<Edge>, value: Value) -> Value {
        edges.into_iter().rev().fold(value, |value, edge| self.join_path(edge, value))
    }

    /// Calls `run`, and returns its result and the jumps that left it for the new target.
    pub(super) fn collect_jumps(
        &mut self,
        kind: JumpTargetKind,
        run: impl FnOnce(&mut Self) -> Value,
    ) -> (Value, JumpTarget) {
        let frame_count = self.stack.frames.len();
        let (exit_edges, back_edges) = Default::default();
        self.control.targets.push(JumpTarget { kind, frame_count, exit_edges, back_edges });
        let value = run(self);
        (value, self.control.targets.pop().expect("the target was pushed above"))
    }

    /// Runs a body or a labelled block, and joins the jumps to its end.
    pub fn with_jump_target(
        &mut self,
        kind: JumpTargetKind,
        run: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let (value, target) = self.collect_jumps(kind, run);
        self.join_paths(target.exit_edges, value)
    }

    /// Ends the current path with a jump that carries `value`.
    pub fn jump_to(&mut self, jump: Jump, value: Value) -> Value {
        use JumpTargetKind::{Block, BodyExit, FunctionExit, Loop};
        if matches!(jump, Jump::Abort) || (matches!(jump, Jump::Return) && value.is_absent()) {
            self.record_error_exit();
        }
        let is_target = |target: &JumpTarget| match (&jump, &target.kind) {
            (Jump::Return, FunctionExit | BodyExit) => true,
            (Jump::Break(None) | Jump::Continue(None), Loop(_)) => true,
            (
                Jump::Break(Some(label)) | Jump::Continue(Some(label)),
                Loop(Some(name)) | Block(name),
            ) => *label == name,
            _ => false,
        };
        let kind = if matches!(jump, Jump::Continue(_)) { EdgeKind::Back } else { EdgeKind::Exit };
        match self.control.targets.iter().rposition(is_target) {
            Some(target_index) => self.add_edge(target_index, kind, value),
            None => self.mark_unreachable(),
        }
        Value::Bottom
    }

    /// Ends the current path at the jump target `target_index`.
    pub(super) fn add_edge(&mut self, target_index: usize, kind: EdgeKind, mut value: Value) {
        if self.is_unreachable() {
            return;
        }
        let frame_count = self.control.targets[target_index].frame_count;
        let mut state = self.state.clone();
        state.slots.truncate(frame_count);
        if self.control.targets[target_index].kind == JumpTargetKind::FunctionExit {
            value = self.copy_escaping_value(value, frame_count - 1);
            *state.slots.get_frame_mut(frame_count - 1) = Default::default();
        }
        let target = &mut self.control.targets[target_index];
        match kind {
            EdgeKind::Exit => target.exit_edges.push(Edge { state, value }),
            EdgeKind::Back => target.back_edges.push(Edge { state, value }),
        }
        self.mark_unreachable();
    }

    /// Records the last condition of the current path as one that leaves its loop with an error.
    pub(super) fn record_error_exit(&mut self) {
        if let Op::Guard(_, condition) = self.trace[self.state.guard].op
            && let Some(active) = self.control.loops.last_mut()
        {
            active.error_conditions.push(condition);
        }
    }
}
