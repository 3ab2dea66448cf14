//! Evaluates loops, labelled blocks, `break` and `continue`.

use super::interpreter::{Interpreter, Locals};
use super::object::Value;
use crate::jobs::code::{Arm, GuardedSetting};
use crate::lang::rust::syntax::ir::{self, Block, Expr, ExprKind, LoopControl};
use crate::lang::rust::syntax::visit;
use crate::source::Name;

#[derive(Clone, Copy, PartialEq)]
pub enum JumpKind {
    Break,
    Continue,
}

/// A `break` or `continue` whose target has not been reached yet.
pub struct Jump<'w> {
    kind: JumpKind,
    label: Option<Name>,
    locals: Locals<'w>,
}

/// The state at the entry of a loop or a labelled block.
struct JumpScope {
    first_jump_index: usize,
    /// For each local slot, whether it is declared outside the scope.
    is_bound: Vec<bool>,
}

impl<'w> Interpreter<'_, 'w> {
    pub fn record_jump(&mut self, kind: JumpKind, label: &Option<Name>) -> Value<'w> {
        let locals = self.get_frame().locals.clone();
        self.consume_steps(locals.len() / 4);
        self.jumps.push(Jump { kind, label: label.clone(), locals });
        Value::Bottom
    }

    fn enter_jump_scope(&mut self) -> JumpScope {
        let is_bound = self.get_frame().locals.iter().map(Option::is_some).collect();
        JumpScope { first_jump_index: self.jumps.len(), is_bound }
    }

    /// Returns the locals after an expression that evaluated to `value`, unless it diverged.
    fn get_fallthrough_state(&mut self, value: &Value<'w>) -> Option<Locals<'w>> {
        (!matches!(value, Value::Bottom)).then(|| self.get_frame().locals.clone())
    }

    /// Joins `fallthrough` with the states of the pending jumps that satisfy `is_target`. Returns
    /// `false` if there is no state, so that the following code is unreachable.
    fn join_jumps(
        &mut self,
        scope: &JumpScope,
        fallthrough: Option<Locals<'w>>,
        is_target: impl Fn(&Jump) -> bool,
    ) -> bool {
        let jumps = self.jumps.extract_if(scope.first_jump_index.., |jump| is_target(jump));
        let mut states: Vec<_> = jumps.map(|jump| jump.locals).collect();
        states.extend(fallthrough);
        for locals in &mut states {
            let inner = locals.iter_mut().zip(&scope.is_bound).filter(|(_, is_bound)| !**is_bound);
            inner.for_each(|(local, _)| *local = None);
        }
        let Some(first) = states.first() else { return false };
        self.get_frame().locals.clone_from(first);
        if states.len() > 1 {
            self.eval_alternatives(states.len(), |this, index| {
                this.get_frame().locals.clone_from(&states[index]);
                Value::Tuple([].into())
            });
        }
        true
    }

    pub fn eval_labelled_block(&mut self, block: &'w Block) -> Value<'w> {
        let (scope, value) = (self.enter_jump_scope(), self.eval_block(block));
        let is_target = |jump: &Jump| jump.label == block.label;
        if !self.jumps[scope.first_jump_index..].iter().any(is_target) {
            return value;
        }
        let fallthrough = self.get_fallthrough_state(&value);
        self.join_jumps(&scope, fallthrough, is_target);
        self.create_unknown()
    }

    pub fn eval_loop(&mut self, loop_expr: &'w ir::Loop) -> Value<'w> {
        let (scope, mut item_pattern) = (self.enter_jump_scope(), None);
        let targets_loop = |jump: &Jump| jump.label.is_none() || jump.label == loop_expr.label;
        if let LoopControl::For(pattern, iterable) = &loop_expr.control {
            let (source, mut is_reachable) = (self.eval(iterable), true);
            let run_iteration = |this: &mut Self, item| {
                if is_reachable {
                    this.bind_pattern(pattern, item);
                    let value = this.eval(&loop_expr.body);
                    let fallthrough = this.get_fallthrough_state(&value);
                    is_reachable = this.join_jumps(&scope, fallthrough, |jump| {
                        targets_loop(jump) && jump.kind == JumpKind::Continue
                    });
                }
            };
            if self.for_each_item(&source, run_iteration) {
                self.havoc_borrowed_arguments(std::slice::from_ref(iterable), &[source]);
                let fallthrough = is_reachable.then(|| self.get_frame().locals.clone());
                let is_exit_reachable = self.join_jumps(&scope, fallthrough, targets_loop);
                return if is_exit_reachable { self.create_unknown() } else { Value::Bottom };
            }
            item_pattern = Some(pattern);
        }
        self.eval_zero_or_more_times(&loop_expr.body, |this| {
            let item = this.create_unknown();
            item_pattern.map(|pattern| this.bind_pattern(pattern, item));
            if let LoopControl::While(condition) = &loop_expr.control {
                this.eval(condition);
            }
            this.eval(&loop_expr.body)
        });
        // Every target that the body assigns is now unknown, so the jumps add no information.
        self.jumps.extract_if(scope.first_jump_index.., |jump| targets_loop(jump)).for_each(drop);
        self.create_unknown()
    }

    /// Calls `run` once to approximate any number of executions of `body`: each target that `body`
    /// assigns is unknown before and after it.
    pub fn eval_zero_or_more_times(
        &mut self,
        body: &'w Expr,
        run: impl FnOnce(&mut Self) -> Value<'w>,
    ) -> Value<'w> {
        let mut assigned_places = Vec::new();
        visit::walk(body, &mut |expr| {
            if let ExprKind::Assign(target, _) | ExprKind::CompoundAssign(_, target, _) = &expr.kind
            {
                assigned_places.push(&**target);
            }
        });
        assigned_places.iter().for_each(|target| self.havoc_place(target));
        self.branch_count += 1;
        let outer_guard = self.guard.clone();
        self.guard.push(Arm { branch: self.branch_count, index: 0, arm_count: 1 });
        let value = run(self);
        self.guard = outer_guard;
        assigned_places.iter().for_each(|target| self.havoc_place(target));
        value
    }

    /// Calls `visit` for each element of a list, or each setting of a map as a pair. Returns
    /// `false` if the elements are unknown or the budget is exhausted.
    pub fn for_each_item(
        &mut self,
        source: &Value<'w>,
        mut visit: impl FnMut(&mut Self, Value<'w>),
    ) -> bool {
        let Some(object) = source.as_object().map(|id| &self.objects[id]) else { return false };
        let outer_guard = self.guard.clone();
        let to_pair = |GuardedSetting { setting, guard }: &GuardedSetting| {
            let pair =
                [&setting.key, &setting.value].map(|it| Value::new_string(it, setting.location));
            let inner_arms = guard.iter().filter(|arm| !outer_guard.contains(arm));
            (Value::Tuple(pair.into()), outer_guard.iter().chain(inner_arms).copied().collect())
        };
        let items: Vec<_> = match &object.items {
            Some(items) => items.iter().map(|item| (item.clone(), outer_guard.clone())).collect(),
            None if object.store.settings.is_empty() => return false,
            None => object.store.settings.iter().map(to_pair).collect(),
        };
        if !self.has_budget() {
            return false;
        }
        for (item, guard) in items {
            self.guard = guard;
            visit(self, item);
        }
        self.guard = outer_guard;
        true
    }
}
