//! Finds the variable or field that determines a loop's trip count, for diagnostics.

use rustc_hash::FxHashMap;

use crate::facts::TripCountVariable;
use crate::interpreter::projection::ReadKey;
use crate::interpreter::state::Slots;
use crate::interpreter::{Interpreter, Value, Variable};
use crate::source::Name;
use crate::trace::Operator::{Add, Div, Sub};
use crate::trace::{InstructionId, LoopId, Op, visit_reachable};

/// The longest path that is searched, in fields.
const MAX_PATH_LENGTH: usize = 3;

/// A variable or a field, as an entry of a list.
struct NamedPath {
    name: Name,
    /// For a field, the index of its owner.
    parent: Option<usize>,
    length: usize,
    value: Value,
}

impl Interpreter<'_> {
    /// `initial` holds the variables before the loop `id`.
    pub(super) fn find_trip_count_variable(
        &mut self,
        id: LoopId,
        initial: &Slots,
    ) -> Option<TripCountVariable> {
        let paths = self.list_paths(initial);
        let find_name = |is_match: &dyn Fn(&Value) -> bool| {
            let last = paths.iter().find(|path| is_match(&path.value))?;
            let ancestors = std::iter::successors(Some(last), |path| Some(&paths[path.parent?]));
            let mut names = Vec::from_iter(ancestors.map(|path| path.name.as_str()));
            names.reverse();
            Some(names.join("."))
        };
        let find_path = |term: InstructionId| {
            let name = find_name(&|value| match value {
                Value::Collection(collection) => collection.length == term,
                Value::Object(object) => {
                    matches!(self.trace[term].op, Op::Length(it) if it == object.id)
                }
                _ => false,
            });
            name.map(TripCountVariable::Collection)
        };
        let find_number = |term: InstructionId| {
            let name = find_name(&|value| match value {
                Value::Object(object) => object.id == term,
                _ => value.is_identical(&Value::Scalar(term)),
            });
            name.map(TripCountVariable::Number)
        };
        let terms = self.list_limiting_terms(self.trace[id].trip_count);
        let collection = terms.iter().copied().find_map(find_path);
        collection.or_else(|| terms.into_iter().find_map(find_number))
    }

    /// The unknown terms that `trip_count` is proportional to, the nearest first.
    fn list_limiting_terms(&self, trip_count: InstructionId) -> Vec<InstructionId> {
        let (trace, mut terms) = (&self.trace, Vec::new());
        visit_reachable([trip_count], |id, pending| {
            match trace[id].op {
                Op::Int(_) => return,
                Op::Min(left, right) => pending.extend([right, left]),
                Op::Binary(Add, base, offset) if trace.as_int(offset).is_some() => {
                    pending.push(base)
                }
                Op::Binary(Sub | Div, limit, _)
                | Op::Max(limit, _)
                | Op::AtMost(limit)
                | Op::LoopExit { upper_bound: limit, .. } => pending.push(limit),
                _ => pending.extend(trace.get_phi(id).map(|(_, phi)| phi.initial)),
            }
            terms.push(id);
        });
        terms
    }

    /// The declared variables of the current frame, then the fields that were assigned or read.
    fn list_paths(&mut self, slots: &Slots) -> Vec<NamedPath> {
        let (frame_index, frame) = (self.stack.current_index, self.get_frame().id);
        let mut paths = Vec::new();
        for slot in 0..slots.count_slots(frame_index) {
            let value = slots.get(frame_index, slot);
            if !value.is_bottom()
                && let Variable::Declared(name, _) = self.get_variable(frame, slot)
            {
                paths.push(NamedPath { name, parent: None, length: 0, value: self.load(value) });
            }
        }
        let mut reads: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (read, field) in &self.reads {
            if let ReadKey::Field { object, key, .. } = read {
                reads.entry(*object).or_default().push((key.clone(), field.clone()));
            }
        }
        for index in 0.. {
            let Some(NamedPath { length, value, .. }) = paths.get(index) else { break };
            let Some(owner) = value.as_object().filter(|_| *length < MAX_PATH_LENGTH) else {
                continue;
            };
            let known = owner.fields.iter().chain(reads.get(&owner.id).into_iter().flatten());
            let mut fields = Vec::from_iter(known.filter(|it| it.0.variant.is_none()).cloned());
            fields.sort_by(|left, right| left.0.name.cmp(&right.0.name));
            let (parent, length) = (Some(index), length + 1);
            for (key, field) in fields {
                paths.push(NamedPath { name: key.name, parent, length, value: self.load(&field) });
            }
        }
        paths
    }
}
