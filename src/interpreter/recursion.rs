//! Recursion. One that stays on its arguments is interpreted as a loop: a recursive call starts the
//! next iteration and returns the previous iteration's result. One that descends a data structure
//! is a traversal, which adds no depth.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::control_flow::EdgeKind;
use super::{
    AccessPath, Containment, Interpreter, JumpTargetKind, LoopSpec, Mode, Object, Termination,
    Value, Variable,
};
use crate::source::Span;
use crate::symbols::{FunctionId, Type};
use crate::trace::{InstructionId, LoopKind, Op, RecursiveTraversal};

/// What one activation has observed of its recursive calls.
#[derive(Default)]
pub struct Recursion {
    /// Present while the function is interpreted as a loop.
    as_loop: Option<Rc<RecursionLoop>>,
    has_recursive_call: bool,
    /// Whether a recursive call moved to another object.
    is_structural: bool,
    /// Whether a recursive call received the child of a lineage node.
    visits_child: bool,
    /// Whether a recursive call received loop-carried lineage.
    receives_carried: bool,
    /// Pairs of an instruction and one that it derives from. Each call of a long cycle then needs
    /// to search only the instructions that were added since the previous call.
    derivations: FxHashSet<(InstructionId, InstructionId)>,
}

struct RecursionLoop {
    parameters: Vec<AccessPath>,
    result: AccessPath,
    target_index: usize,
    loop_depth: u16,
}

impl Interpreter<'_> {
    fn get_recursion(&mut self) -> &mut Recursion {
        &mut self.stack.activations.last_mut().expect("a function is active").recursion
    }

    /// The first activation in the call cycle of `id`.
    fn find_cycle_activation(&self, id: FunctionId) -> Option<usize> {
        let call_graph = self.context.call_graph;
        let cycle = Some(call_graph.get_cycle(id)?);
        self.stack.activations.iter().position(|it| call_graph.get_cycle(it.function) == cycle)
    }

    /// Whether a call continues the recursion that is being interpreted as a loop: `callee` is in
    /// the same cycle, and each argument is a number or derives from a parameter of that loop.
    pub(super) fn continues_recursion(&mut self, callee: FunctionId, arguments: &[Value]) -> bool {
        let Some(activation_index) = self.find_cycle_activation(callee) else { return false };
        let recursion = &self.stack.activations[activation_index].recursion;
        let Some(as_loop) = recursion.as_loop.clone().filter(|_| !recursion.is_structural) else {
            return false;
        };
        as_loop.loop_depth == self.get_loop_depth()
            && arguments.iter().all(|argument| {
                matches!(self.load(argument), Value::Scalar(_))
                    || as_loop.parameters.iter().any(|parameter| {
                        !matches!(self.read_path(parameter), Value::Scalar(_))
                            && self.is_derived_argument(activation_index, parameter, argument)
                    })
            })
    }

    /// Interprets the current function as a loop. Returns `None`, with the state restored, if it
    /// does not recurse or its recursion is structural.
    pub(super) fn run_recursion_as_loop(
        &mut self,
        id: FunctionId,
        body_span: Span,
        arguments: &[Value],
    ) -> Option<Value> {
        let is_outermost = self.find_cycle_activation(id)? == self.stack.activations.len() - 1;
        let may_be_loop = match self.policy.mode {
            Mode::Screening => id == self.policy.entry,
            Mode::ModSummary => false,
            Mode::Full(_) => self.context.recurses_as_loop(id),
        };
        if !may_be_loop || !is_outermost {
            return None;
        }
        let return_type = self.infer_return_type(id, arguments);
        let (initial_state, first_instruction) = (self.state.clone(), self.trace.get_next_id());
        let carried_count = self.result.carried_values.len();
        let parameters = self.allocate_parameters(id, arguments);
        let first_result = self.pass_through(arguments, &return_type);
        let result = self.allocate_temporary(first_result, Variable::RecursionResult);
        let as_loop = Rc::new(RecursionLoop {
            parameters,
            result,
            target_index: self.control.targets.len(),
            loop_depth: self.get_loop_depth() + 1,
        });
        let spec = LoopSpec::new(LoopKind::Recursion, self.span, body_span);
        let spec = LoopSpec { termination: Termination::JumpOnly, ..spec };
        let (value, _) = self.run_loop(spec, &mut |this, _| this.run_recursion_iteration(&as_loop));

        let recursion = std::mem::take(self.get_recursion());
        if recursion.has_recursive_call && !recursion.is_structural {
            self.result.recurses_as_loop = true;
            // The last call often returns the accumulated argument.
            let accumulated: Vec<_> =
                as_loop.parameters.iter().map(|it| self.read_path(it)).collect();
            let accumulated = self.pass_through(&accumulated, &return_type);
            let is_carried = self.get_provenance(&accumulated).is_loop_carried;
            return Some(if is_carried {
                self.join_nondeterministic(&value, &accumulated)
            } else {
                value
            });
        } else if !self.is_full_analysis() {
            return Some(value);
        }
        self.state = initial_state;
        self.result.carried_values.truncate(carried_count);
        self.trace.retract_events(first_instruction);
        None
    }

    fn allocate_parameters(&mut self, id: FunctionId, arguments: &[Value]) -> Vec<AccessPath> {
        let receiver = self.get_receiver_type(id, arguments);
        let parameters = self.context.language.list_parameters(id, receiver.as_ref());
        let mut paths = Vec::new();
        for (parameter, argument) in parameters.into_iter().zip(arguments) {
            let variable = match parameter.variable {
                Some((name, location)) => Variable::Declared(name, location),
                None => Variable::PARAMETER,
            };
            let argument = self.coerce(argument.clone(), &parameter.ty, self.span);
            paths.push(self.allocate_temporary(argument, variable));
        }
        paths
    }

    fn run_recursion_iteration(&mut self, as_loop: &Rc<RecursionLoop>) {
        self.get_recursion().as_loop = Some(as_loop.clone());
        let arguments = as_loop.parameters.iter().map(|path| self.read_path(path)).collect();
        let value = self.walker.interpret_function(self, arguments, JumpTargetKind::BodyExit);
        let is_structural = self.get_recursion().is_structural;
        let back_edges = &mut self.control.targets[as_loop.target_index].back_edges;
        if is_structural {
            back_edges.clear();
        }
        for edge in back_edges {
            edge.state.slots.set(as_loop.result.frame_index, as_loop.result.slot, value.clone());
        }
        self.add_edge(as_loop.target_index, EdgeKind::Exit, value);
    }

    /// A call of the function that is already active at `activation_index`.
    pub(super) fn call_recursively(
        &mut self,
        activation_index: usize,
        arguments: Vec<Value>,
        span: Span,
    ) -> Value {
        let activation = &self.stack.activations[activation_index];
        let id = activation.function;
        let as_loop = activation.recursion.as_loop.clone().filter(|as_loop| {
            as_loop.loop_depth == self.get_loop_depth()
                && self.starts_iteration(activation_index, &as_loop.parameters, &arguments)
        });
        let lineage = self.collect_all_lineage(&arguments, Containment::Possible);
        let recursion = &mut self.stack.activations[activation_index].recursion;
        recursion.visits_child |= lineage
            .iter()
            .any(|it| matches!(self.trace[it.node].op, Op::Child(_) | Op::Element(_)));
        recursion.receives_carried |=
            lineage.iter().any(|it| self.trace[it.node].provenance.is_loop_carried);
        recursion.has_recursive_call = true;
        recursion.is_structural |= as_loop.is_none();
        let Some(as_loop) = as_loop.filter(|_| !recursion.is_structural) else {
            return self.apply_structural_recursion(id, &arguments, span);
        };
        let continuation = self.state.clone();
        for (parameter, mut argument) in as_loop.parameters.iter().zip(arguments) {
            if argument.is_shared_reference() && !argument.is_identical(&self.read_path(parameter))
            {
                argument = self.load(&argument);
            }
            self.assign(parameter, argument, span);
        }
        self.add_edge(as_loop.target_index, EdgeKind::Back, Value::Bottom);
        self.state = continuation;
        if self.is_unreachable() { Value::Bottom } else { self.read_path(&as_loop.result) }
    }

    /// Whether each argument derives from its parameter. Beside lineage that the call extends, an
    /// argument may also be a new record: one of a non-recursive type is not the child of a tree.
    fn starts_iteration(
        &mut self,
        activation_index: usize,
        parameters: &[AccessPath],
        arguments: &[Value],
    ) -> bool {
        let (mut has_new_record, mut has_growth) = (false, false);
        for (parameter, argument) in parameters.iter().zip(arguments) {
            let is_new_record = |it: &Object| it.ty.is_user_defined() && it.get_class().is_none();
            if argument.as_object().is_some_and(is_new_record) {
                has_new_record |= !self.is_derived_argument(activation_index, parameter, argument);
            } else if !self.is_derived_argument(activation_index, parameter, argument) {
                return false;
            } else if !argument.is_reference() {
                let lineage = self.collect_lineage(argument, Containment::Definite);
                let previous = self.read_path(parameter);
                has_growth |= !lineage.is_empty() && !argument.is_identical(&previous);
            }
        }
        has_growth || !has_new_record
    }

    /// Notes that the current function passes a child of its argument back into its call cycle.
    pub(super) fn record_descent(&mut self, callee: FunctionId, arguments: &[Value]) {
        if self.find_cycle_activation(callee) == Some(0) {
            let lineage = self.collect_all_lineage(arguments, Containment::Possible);
            let is_from_call = |node: InstructionId| self.trace[node].provenance.skip.is_some();
            if lineage.iter().any(|it| self.is_child_node(it.node) && !is_from_call(it.node)) {
                let recursion = &mut self.stack.activations[0].recursion;
                (recursion.has_recursive_call, recursion.visits_child) = (true, true);
            }
        }
    }

    /// Whether `argument` is the value of `parameter`, or is counted, sliced or extended from it.
    /// Any other argument is treated as the child of a tree.
    fn is_derived_argument(
        &mut self,
        activation_index: usize,
        parameter: &AccessPath,
        argument: &Value,
    ) -> bool {
        let old = self.read_path(parameter);
        let (old, new) = (self.load(&old), self.load(argument));
        match (&old, &new) {
            _ if old.is_identical(&new) => true,
            (Value::Scalar(_), _) | (_, Value::Scalar(_) | Value::Closure(_)) => true,
            (Value::Collection(old), Value::Collection(new)) => {
                self.derives_from(activation_index, new.length, old.length)
            }
            (Value::Object(old), Value::Object(new))
                if old.id == new.id || old.ty == Type::Text =>
            {
                true
            }
            _ => {
                let [old, new] =
                    [old, new].map(|it| self.collect_lineage(&it, Containment::Possible));
                let mut pairs =
                    old.iter().flat_map(|old| new.iter().map(|new| (new.node, old.node)));
                pairs.any(|(new, old)| self.derives_from(activation_index, new, old))
            }
        }
    }

    /// Whether `derived` depends on `ancestor` other than by selecting a child.
    fn derives_from(
        &mut self,
        activation_index: usize,
        derived: InstructionId,
        ancestor: InstructionId,
    ) -> bool {
        let derivations = &mut self.stack.activations[activation_index].recursion.derivations;
        let (mut pending, mut visited) = (vec![derived], FxHashSet::default());
        while let Some(id) = pending.pop() {
            let op = &self.trace[id].op;
            if id == ancestor || derivations.contains(&(id, ancestor)) {
                derivations.insert((derived, ancestor));
                return true;
            } else if id > ancestor && visited.insert(id) && !matches!(op, Op::Child(_)) {
                op.for_each_operand(|operand| pending.push(operand));
            }
        }
        false
    }

    /// A recursive call on a subtree. It traverses the tree, and returns one that is no deeper.
    pub(super) fn apply_structural_recursion(
        &mut self,
        id: FunctionId,
        arguments: &[Value],
        span: Span,
    ) -> Value {
        let name = self.context.language.describe_function(id).name;
        self.budget.record_recursion();
        // A loop that calls back into its own caller does not descend the value that it builds.
        let reenters_caller = self.policy.is_in_call_chain(id)
            && !self.policy.is_target(id)
            && self.control.loops.iter().any(|it| self.is_target_loop(it.id));
        for argument in arguments.iter().filter(|_| !reenters_caller) {
            self.record_traversal(argument, RecursiveTraversal::Function, name, span);
        }
        let return_type = self.infer_return_type(id, arguments);
        self.pass_through(arguments, &return_type)
    }

    /// A function that recurses over one tree rewrites or measures it, so its `result` is no deeper.
    /// `initial` holds the values of `arguments` before the call.
    pub(super) fn summarize_tree_rewrite(
        &mut self,
        id: FunctionId,
        arguments: &[Value],
        initial: &[Value],
        result: Value,
    ) -> Value {
        // A summary does not interpret a recursion as a loop, so it keeps the growth of one.
        let is_summary = matches!(self.policy.mode, Mode::ModSummary);
        let recursion = self.get_recursion();
        let is_rewrite = recursion.has_recursive_call && (recursion.visits_child || !is_summary);
        if !is_rewrite || self.is_unreachable() {
            return result;
        }
        let trees = self.collect_all_lineage(initial, Containment::Definite);
        // A parser recurses for an operand, and wraps the value that it received.
        let is_carried = trees.iter().any(|it| self.trace[it.node].provenance.is_loop_carried);
        if is_carried && !self.get_recursion().receives_carried {
            return result;
        } else if self.get_recursion().visits_child {
            for (argument, tree) in arguments.iter().zip(initial) {
                if argument.is_mutable_reference() && tree.get_class().is_some() {
                    self.store(argument, tree.clone(), self.span);
                }
            }
        }
        let return_type = self.infer_return_type(id, arguments);
        match (&trees[..], self.collect_lineage(&result, Containment::Definite).first()) {
            ([tree], None)
                if return_type == Type::Scalar && self.context.language.may_measure_depth(id) =>
            {
                let depth = self.trace.intern_instruction(Op::DepthOf(tree.node));
                self.trace[depth].provenance.depends_on_counter = true;
                Value::Scalar(depth)
            }
            // A function of two trees may combine them.
            (_, Some(result))
                if trees.iter().filter(|it| it.class == result.class).count() == 1 =>
            {
                self.pass_through(initial, &return_type)
            }
            _ => result,
        }
    }
}
