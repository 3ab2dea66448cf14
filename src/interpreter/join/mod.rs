//! The join of two abstract values or states.
//!
//! One structural traversal merges the two sides of a branch, and also inserts, closes and exits
//! the phi nodes of a loop. Only the treatment of two different terms depends on the [`JoinKind`].
//!
//! Write `a ⊔c b` for the join of kind [`JoinKind::Select`] under the condition `c`, and `=` for
//! "denotes the same concrete value under every assignment of the conditions". The tests check:
//!
//! - identity: `a ⊔c Bottom = Bottom ⊔c a = a`
//! - idempotence: `a ⊔c a = a`
//! - selection: `a ⊔c b = a` where `c` holds, and `= b` elsewhere
//! - commutativity: `a ⊔c b = b ⊔!c a`
//! - associativity: `(a ⊔c b) ⊔d e = a ⊔(c && d) (b ⊔d e)`
//!
//! They hold for numbers, lineage, and optionals, records and lists of those. A join keeps both of
//! two functions, and a branch keeps both of two references that can be written through.

mod collection;
mod object;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use super::control_flow::Edge;
use super::state::State;
use super::value::Optional;
use super::variable::PathSegment;
use super::{Choice, Containment, Interpreter, TypedNode, Value, Variable};
use crate::source::Name;
use crate::symbols::{LineageClass, Type, TypeId};
use crate::trace::{FALSE, InstructionId, LoopCarriedVariable, LoopId, Op, PhiKind};

/// Widening: parts that are nested more deeply are not joined, which ends a cycle of references.
pub const MAX_JOIN_DEPTH: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum JoinKind {
    /// The first value if the condition holds, and else the second.
    Select(InstructionId),
    /// As `Select`, but of two lineage nodes the shallower.
    MinDepth(InstructionId),
    /// Before the loop and after its discovery iteration: each difference gets a phi node.
    InsertPhis(LoopId),
    /// At the start and at the end of an iteration: each phi node gets its next value.
    ClosePhis(LoopId),
    /// At the start of an iteration and at an exit: each phi node gets its value after the loop.
    LoopExit(LoopId),
}

impl JoinKind {
    fn get_loop(self) -> Option<LoopId> {
        match self {
            Self::InsertPhis(id) | Self::ClosePhis(id) | Self::LoopExit(id) => Some(id),
            Self::Select(_) | Self::MinDepth(_) => None,
        }
    }
}

/// What a pair of terms represents.
#[derive(Clone, Copy)]
pub enum TermKind<'a> {
    Number,
    Length,
    Tag,
    Lineage(LineageClass, &'a Type),
}

/// A join in progress, with the position of the current pair in its variable.
pub struct JoinContext {
    kind: JoinKind,
    variable: Variable,
    path: Vec<PathSegment>,
    owner_types: Vec<TypeId>,
    /// The dimension of a modelled value that is being joined, which is not part of `path`.
    dimension: Option<Name>,
    depth: usize,
    /// The heap objects that the join of the current variable has reached.
    visited_records: Vec<usize>,
    /// The types whose unread fields it has added.
    expanded_types: Vec<TypeId>,
    /// For [`JoinKind::ClosePhis`]: whether something changed that has no phi node.
    pub has_missing_phi: bool,
}

impl JoinContext {
    pub fn new(kind: JoinKind) -> Self {
        let (path, owner_types) = Default::default();
        Self {
            kind,
            variable: Variable::UNKNOWN,
            path,
            owner_types,
            dimension: None,
            depth: 0,
            visited_records: Vec::new(),
            expanded_types: Vec::new(),
            has_missing_phi: false,
        }
    }

    fn describe_phi(&self, kind: TermKind) -> PhiKind {
        match kind {
            TermKind::Number => PhiKind::Number,
            TermKind::Length => PhiKind::Length,
            TermKind::Tag => PhiKind::Tag,
            TermKind::Lineage(class, ty) => PhiKind::Lineage(Box::new(LoopCarriedVariable {
                name: self.variable.format_path(&self.path),
                dimension: self.dimension.clone(),
                declaration: self.variable.get_declaration(),
                class,
                ty: ty.clone(),
                owner_types: self.owner_types.clone(),
                implementation: self.path.iter().rev().find_map(|segment| match segment {
                    PathSegment::Field(key) => key.as_downcast(),
                    PathSegment::Element => None,
                }),
                is_in_collection: self.path.iter().any(|it| matches!(it, PathSegment::Element)),
                is_recursion_result: matches!(self.variable, Variable::RecursionResult),
            })),
        }
    }
}

impl Interpreter<'_> {
    /// One of two values, under an unknown condition.
    pub(super) fn join_nondeterministic(&mut self, left: &Value, right: &Value) -> Value {
        if left.is_bottom() {
            return right.clone();
        } else if right.is_bottom() || left.is_identical(right) {
            return left.clone();
        }
        let condition = self.create_unknown_term();
        self.join_values(left, right, &mut JoinContext::new(JoinKind::Select(condition)))
    }

    /// Merges the path `other` into the current path, whose result is `value`.
    pub(super) fn join_path(&mut self, other: Edge, value: Value) -> Value {
        if other.state.is_unreachable() {
            return value;
        } else if self.is_unreachable() {
            self.state = other.state;
            return other.value;
        }
        let (guard, is_other) = if other.value.is_absent() {
            // The condition is taken from the successful path, so that unwrapping the result
            // implies the checks on that path.
            let (guard, is_success) = self.trace.merge_guards(self.state.guard, other.state.guard);
            (guard, is_success.map(|is_success| self.trace.create_not(is_success)))
        } else {
            self.trace.merge_guards(other.state.guard, self.state.guard)
        };
        let is_other = is_other.unwrap_or_else(|| self.create_unknown_term());
        let mut context = JoinContext::new(JoinKind::Select(is_other));
        let value = self.join_values(&other.value, &value, &mut context);
        self.join_into_state(&other.state, &mut context);
        self.state.guard = guard;
        value
    }

    /// Joins each slot of `left` with the same slot of the current state, and stores the result.
    pub(super) fn join_into_state(&mut self, left: &State, context: &mut JoinContext) {
        let left = &*self.align_statics(left);
        let inserts_phis = matches!(context.kind, JoinKind::InsertPhis(_));
        let mut next_index = 0;
        while let Some(frame_index) = left.slots.find_difference(&self.state.slots, next_index)
            && let Some(left_slots) = left.slots.get_frame(frame_index)
            && let Some(right_slots) = self.state.slots.get_frame(frame_index)
        {
            next_index = frame_index + 1;
            // A value may refer to another in its frame, so all are read before any is replaced.
            let mut updates = Vec::new();
            if inserts_phis {
                // A variable that is uninitialized before the loop is not loop-carried.
                let mut slots = right_slots.list_differing_slots(left_slots);
                slots.retain(|&it| it < left_slots.count_slots() && left_slots.get(it).is_bottom());
                updates.extend(slots.into_iter().map(|slot| (slot, Value::Bottom)));
            }
            for slot in left_slots.list_differing_slots(right_slots) {
                if inserts_phis {
                    context.variable = self.get_variable(self.stack.frames[frame_index].id, slot);
                }
                let right = self.state.slots.get(frame_index, slot).clone();
                updates.push((slot, self.join_values(left_slots.get(slot), &right, context)));
            }
            for (slot, value) in updates {
                self.state.slots.set(frame_index, slot, value);
            }
        }
    }

    pub(super) fn join_values(
        &mut self,
        left: &Value,
        right: &Value,
        context: &mut JoinContext,
    ) -> Value {
        if left.is_identical(right) || context.depth > MAX_JOIN_DEPTH {
            return left.clone();
        } else if let JoinKind::Select(condition) = context.kind
            && let Some(alias) = self.create_alias(condition, left, right)
        {
            return alias;
        } else if let (Value::Bottom, reference) | (reference, Value::Bottom) = (left, right)
            && reference.is_mutable_reference()
            && context.kind.get_loop().is_none()
        {
            // An accessor that returns an optional reference stays writable.
            return reference.clone();
        }
        if context.depth == 0 {
            context.visited_records.clear();
            context.expanded_types.clear();
        }
        // The objects of a cyclic graph have slots of their own, which are joined too.
        let mut records = [left, right].into_iter().filter_map(|it| self.find_heap_record(it));
        match records.next().map(|first| [first, records.next().unwrap_or(first)]) {
            Some(slots) if slots.iter().all(|it| context.visited_records.contains(it)) => {
                return left.clone();
            }
            slots => context.visited_records.extend(slots.into_iter().flatten()),
        }
        context.depth += 1;
        let (left, right) = (self.load_borrowed(left), self.load_borrowed(right));
        let joined = self.join_loaded(&left, &right, context);
        context.depth -= 1;
        joined
    }

    fn join_loaded(&mut self, left: &Value, right: &Value, context: &mut JoinContext) -> Value {
        match (left, right) {
            _ if left.is_identical(right) => left.clone(),
            (Value::Bottom, _) | (_, Value::Bottom) => self.join_with_bottom(left, right, context),
            (Value::Optional(_), _) | (_, Value::Optional(_)) => {
                let (left, right) =
                    (self.convert_to_optional(left), self.convert_to_optional(right));
                let left_payload = self.get_payload_to_join(&left, &right, context.kind);
                let right_payload = self.get_payload_to_join(&right, &left, context.kind);
                Value::optional(
                    self.join_terms(left.is_present, right.is_present, TermKind::Tag, context),
                    self.join_values(&left_payload, &right_payload, context),
                )
            }
            // One side is a lineage node, so the other has that type too.
            (Value::Object(typed), untyped) | (untyped, Value::Object(typed))
                if typed.get_class().is_some() && untyped.get_class().is_none() =>
            {
                let coerced = self.coerce(untyped.clone(), &typed.ty, self.span);
                match (coerced.get_class(), left.get_class()) {
                    (None, _) => left.clone(),
                    (_, Some(_)) => self.join_loaded(left, &coerced, context),
                    (_, None) => self.join_loaded(&coerced, right, context),
                }
            }
            (Value::Object(left), Value::Object(right)) => self.join_objects(left, right, context),
            (Value::Collection(_), _) | (_, Value::Collection(_)) => {
                let (left, right) =
                    (self.convert_to_collection(left), self.convert_to_collection(right));
                self.join_collections(&left, &right, context)
            }
            (&Value::Counter { start, stride }, &Value::Counter { start: other, stride: step })
                if stride == step =>
            {
                Value::Counter {
                    start: self.join_terms(start, other, TermKind::Number, context),
                    stride,
                }
            }
            (Value::Closure(first), Value::Closure(second)) if first.body == second.body => {
                left.clone()
            }
            _ if left.is_callable() && right.is_callable() => {
                let condition = match context.kind {
                    JoinKind::Select(condition) => condition,
                    _ => self.create_unknown_term(),
                };
                let alternatives = [left.clone(), right.clone()];
                Value::Choice(Rc::new(Choice { condition, alternatives }))
            }
            _ if left.is_callable() || matches!(left, Value::Counter { .. }) => left.clone(),
            _ => {
                let (left, right) = (self.convert_to_term(left), self.convert_to_term(right));
                Value::Scalar(self.join_terms(left, right, TermKind::Number, context))
            }
        }
    }

    fn join_with_bottom(
        &mut self,
        left: &Value,
        right: &Value,
        context: &mut JoinContext,
    ) -> Value {
        match (context.kind, left.is_bottom()) {
            (JoinKind::ClosePhis(_), true) => {
                context.has_missing_phi |= self.has_lineage(right, Containment::Definite);
                right.clone()
            }
            (JoinKind::InsertPhis(_), true) => {
                let left = self.create_unknown_like(right);
                self.join_values(&left, right, context)
            }
            (JoinKind::InsertPhis(_) | JoinKind::ClosePhis(_), false) => {
                let right = self.create_unknown_like(left);
                self.join_values(left, &right, context)
            }
            (_, true) => right.clone(),
            (_, false) => left.clone(),
        }
    }

    /// An absent link ends a user-defined list, so at a branch it is a node with no lineage.
    fn get_payload_to_join(
        &mut self,
        optional: &Optional,
        other: &Optional,
        kind: JoinKind,
    ) -> Value {
        let is_list_end = optional.is_present == FALSE
            && optional.payload.is_bottom()
            && other.payload.get_class().is_some_and(LineageClass::is_user_defined);
        if is_list_end && kind.get_loop().is_none() {
            return self.create_unknown_like(&other.payload);
        }
        optional.payload.clone()
    }

    fn join_nodes(
        &mut self,
        left: &TypedNode,
        right: InstructionId,
        context: &mut JoinContext,
    ) -> InstructionId {
        self.join_terms(left.node, right, TermKind::Lineage(left.class, &left.ty), context)
    }

    fn join_terms(
        &mut self,
        left: InstructionId,
        right: InstructionId,
        kind: TermKind,
        context: &mut JoinContext,
    ) -> InstructionId {
        match (context.kind, kind) {
            _ if left == right => left,
            (JoinKind::MinDepth(_), TermKind::Lineage(..)) => {
                self.trace.intern_instruction(Op::MinDepth(left, right))
            }
            (JoinKind::Select(condition) | JoinKind::MinDepth(condition), TermKind::Tag) => {
                self.trace.create_condition_select(condition, left, right)
            }
            (JoinKind::Select(condition) | JoinKind::MinDepth(condition), _) => {
                self.trace.create_select(condition, left, right)
            }
            (JoinKind::InsertPhis(id), _) => {
                self.insert_phi(id, left, right, context.describe_phi(kind))
            }
            (JoinKind::ClosePhis(id), _) => {
                match self.trace[left].op {
                    Op::Phi(owner, index) if owner == id => {
                        self.trace[id].phis[index as usize].next = right
                    }
                    _ => context.has_missing_phi |= !self.trace.is_loop_variant(id, left),
                }
                right
            }
            (JoinKind::LoopExit(id), _) => self.compute_exit_term(id, left, right, kind),
        }
    }
}
