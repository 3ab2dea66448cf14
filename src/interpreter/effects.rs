//! Summarizes what one function's own body does to the lineage that it receives.

use rustc_hash::{FxHashMap, FxHashSet};

use super::join::MAX_JOIN_DEPTH;
use super::{Containment, Interpreter, Object, Projection, TypedNode, Value};
use crate::source::{Location, NameHash};
use crate::symbols::{FieldKey, FunctionId, LineageClass, Type};
use crate::trace::{InstructionId, Op, visit_reachable};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum LineageEffect {
    /// It writes to lineage through a parameter.
    Modifies,
    /// It replaces lineage behind a parameter by a deeper value that contains it.
    ExtendsInPlace(UpdateTarget),
    /// It returns a value that is deeper than an argument. A tree rewrite does not.
    Wraps(LineageClass),
}

/// Where a function finds the lineage that it extends in place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct UpdateTarget {
    /// The innermost named field that holds it, or `None` for the referent of an argument.
    pub field: Option<NameHash>,
    pub class: LineageClass,
}

impl UpdateTarget {
    /// The value of [`Self::field`] below `key`, where it is `outer` above it.
    pub fn enter_field(outer: Option<NameHash>, key: &FieldKey) -> Option<NameHash> {
        let is_named = key.variant.is_none() && key.as_index().is_none();
        is_named.then(|| NameHash::new(&key.name)).or(outer)
    }
}

#[derive(Default, PartialEq)]
pub struct EffectSummary {
    pub effects: Vec<LineageEffect>,
    /// The functions to which the body passes its caller's lineage by mutable reference.
    pub modifying_callees: Vec<FunctionId>,
    /// Each effect that the body has if a callee has the effect beside it.
    pub conditional_effects: FxHashSet<(LineageEffect, (FunctionId, LineageEffect))>,
}

impl EffectSummary {
    pub fn insert(&mut self, effect: LineageEffect) {
        if !self.contains(effect) {
            self.effects.push(effect);
        }
    }

    pub fn contains(&self, effect: LineageEffect) -> bool {
        self.effects.contains(&effect)
    }

    /// The effects of callees, any one of which implies that this function has `effect`.
    pub fn iter_causes(
        &self,
        effect: LineageEffect,
    ) -> impl Iterator<Item = (FunctionId, LineageEffect)> {
        let is_write = effect == LineageEffect::Modifies;
        let writers = self.modifying_callees.iter().filter(move |_| is_write);
        let conditional = self.conditional_effects.iter().filter(move |(it, _)| *it == effect);
        writers.map(move |&callee| (callee, effect)).chain(conditional.map(|&(_, cause)| cause))
    }
}

/// The possible callees of each call in the body that is being summarized.
pub type Callees = FxHashMap<Location, Vec<FunctionId>>;

impl Interpreter<'_> {
    /// Runs the entry function, and compares its result and its referents with its arguments.
    pub(super) fn summarize_effects(&mut self, arguments: Vec<Value>) {
        let language = self.context.language;
        let initial_heap = self.state.slots.get_frame_mut(0).clone();
        let result = self.run_function(self.policy.entry, arguments);
        for output in self.collect_lineage(&result, Containment::Possible) {
            self.summarize_growth(&output, LineageEffect::Wraps(output.class), |this, id| {
                let provenance = this.trace[id].provenance;
                this.trace[id].op == Op::Source
                    && provenance.depends_on_parameter
                    && provenance.skip.is_none()
            });
        }
        // The effect on a value of a type parameter depends on the caller.
        let may_extend = !self.reports_untyped_growth() || !self.result.untyped_operands.is_empty();
        let is_generic =
            |object: &Object| may_extend && matches!(object.ty, Type::Generic | Type::Unknown);
        // Clearing an optional field leaves no lineage to find.
        let may_be_cleared = |object: &Object| {
            let mut types =
                object.fields.iter().map(|(key, _)| language.get_field_type(&object.ty, key));
            types.any(|ty| matches!(ty, Type::Optional(_)) && language.may_contain_lineage(&ty))
        };
        for (slot, before) in initial_heap.iter().enumerate() {
            let after = self.state.slots.get(0, slot).clone();
            if !after.is_identical(before)
                && (before.as_object().is_some_and(is_generic)
                    || after.as_object().is_some_and(may_be_cleared)
                    || self.has_lineage(&after, Containment::Possible))
            {
                self.result.effects.insert(LineageEffect::Modifies);
                self.summarize_update(before, &after, None, 0);
            }
        }
    }

    /// Records that what `callee` does to the referent of `argument` happens to the caller's state.
    /// What it does to a child of a variant is a part of a tree rewrite.
    pub(super) fn summarize_delegation(&mut self, callee: FunctionId, argument: &Value) {
        let Some(path) = argument.as_mutable_reference() else { return };
        let (path, referent) = self.resolve_references(path.clone());
        let mut field = None;
        for projection in &path.projections {
            match projection {
                Projection::Field(key) if key.variant.is_some() && key.as_downcast().is_none() => {
                    return;
                }
                Projection::Field(key) => field = UpdateTarget::enter_field(field, key),
                _ => {}
            }
        }
        for TypedNode { class, .. } in self.collect_lineage(&referent, Containment::Definite) {
            let [effect, cause] = [field, None]
                .map(|field| LineageEffect::ExtendsInPlace(UpdateTarget { field, class }));
            self.result.effects.conditional_effects.insert((effect, (callee, cause)));
        }
    }

    /// Compares each field of a record with its own previous value.
    fn summarize_update(
        &mut self,
        before: &Value,
        after: &Value,
        field: Option<NameHash>,
        depth: usize,
    ) {
        match (before, after) {
            _ if after.is_identical(before) || depth > MAX_JOIN_DEPTH => {}
            (Value::Object(old), Value::Object(record))
                if record.get_class().is_none()
                    || (record.id == old.id && record.has_children()) =>
            {
                for (key, part) in &record.fields {
                    let (previous, field) =
                        (self.read_field(before, key), UpdateTarget::enter_field(field, key));
                    self.summarize_update(&previous, part, field, depth + 1);
                }
            }
            _ => {
                let inputs = self.collect_lineage(before, Containment::Definite);
                for output in self.collect_lineage(after, Containment::Definite) {
                    let effect =
                        LineageEffect::ExtendsInPlace(UpdateTarget { field, class: output.class });
                    let is_input = |_: &Self, id| inputs.iter().any(|input| input.node == id);
                    self.summarize_growth(&output, effect, is_input);
                }
            }
        }
    }

    /// Records `effect` if `output` is deeper than an input, or would be if a callee wraps it.
    fn summarize_growth(
        &mut self,
        output: &TypedNode,
        effect: LineageEffect,
        is_input: impl Fn(&Self, InstructionId) -> bool,
    ) {
        let mut ancestors = Vec::from_iter(visit_reachable([output.node], |id, pending| {
            self.trace.for_each_parent(id, |parent| pending.push(parent));
        }));
        ancestors.sort_unstable();
        let mut relative_depths = FxHashMap::<InstructionId, i32>::default();
        for id in ancestors {
            let mut input_depth = is_input(self, id).then_some(0);
            self.trace.for_each_parent(id, |parent| {
                input_depth = input_depth.max(relative_depths.get(&parent).copied());
            });
            let Some(input_depth) = input_depth else { continue };
            let added_depth = match &self.trace[id].op {
                Op::Grow(growth)
                    if growth.is_assumed
                        && let Some(callees) =
                            self.entry.callees.get(&self.trace[growth.location].location) =>
                {
                    let causes = callees.iter().map(|&id| (id, LineageEffect::Wraps(output.class)));
                    self.result.effects.conditional_effects.extend(causes.map(|it| (effect, it)));
                    0
                }
                Op::Grow(_) => 1,
                Op::Child(_) => -1,
                &Op::Element(collection) if self.is_child_node(collection) => continue,
                _ => 0,
            };
            relative_depths.insert(id, input_depth + added_depth);
        }
        if relative_depths.get(&output.node).is_some_and(|&depth| depth > 0) {
            self.result.effects.insert(effect);
        }
    }
}
