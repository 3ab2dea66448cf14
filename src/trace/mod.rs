//! The result of interpreting a function: a list of SSA instructions. An instruction reads only
//! earlier ones, except that a loop's phi nodes also read values from the end of its body.
//!
//! Numbers, conditions, lineage and events share the list, so a loop can be simulated from it.

mod algebra;
#[cfg(test)]
pub mod builder;
mod depth;
mod dump;
mod instruction;
mod kinds;
mod operator;
mod skip;
#[cfg(test)]
mod tests;

use std::hash::{BuildHasher, Hash};
use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::source::{Location, Name, index_type};
use crate::symbols::{FunctionId, LineageClass, Type, TypeId};
pub use algebra::fold_integers;
pub use depth::Depth;
pub use instruction::{Event, EventKind, Growth, Instruction, Op, Provenance};
pub use kinds::{LoopKind, RecursiveTraversal, TripCountBound, UnboundedCause};
pub use operator::Operator;
pub use skip::{Skip, SkipCause};

index_type! {
    /// The index of an instruction.
    InstructionId;
    LocationId;
    LoopId;
    SkipId;
}

pub const FALSE: InstructionId = InstructionId::new(0);
pub const TRUE: InstructionId = InstructionId::new(1);
pub const ZERO: InstructionId = FALSE;
pub const ONE: InstructionId = TRUE;

/// A condition with its outcome.
pub type Literal = (InstructionId, bool);

/// Calls `visit` once on everything that is reachable from `roots`, depth first and from the last
/// root, and returns the visited set. `visit` pushes the successors onto its second argument.
pub fn visit_reachable<T: Copy + Eq + Hash>(
    roots: impl IntoIterator<Item = T>,
    mut visit: impl FnMut(T, &mut Vec<T>),
) -> FxHashSet<T> {
    let (mut pending, mut visited) = (Vec::from_iter(roots), FxHashSet::default());
    while let Some(item) = pending.pop() {
        if visited.insert(item) {
            visit(item, &mut pending);
        }
    }
    visited
}

/// A source location, and the call at which its function was inlined.
#[derive(Clone, Copy)]
pub struct InlinedLocation {
    pub location: Location,
    pub inlined_at: Option<LocationId>,
    /// The first instruction that was created after this location was reached.
    pub next_instruction: InstructionId,
}

pub struct Loop {
    pub kind: LoopKind,
    pub header: LocationId,
    pub body: Location,
    pub function: Option<FunctionId>,
    /// The nesting depth: 1 for an outermost loop.
    pub loop_depth: u16,
    /// The first instruction that was created for this loop, in its discovery iteration.
    pub first_instruction: InstructionId,
    /// The instructions of the symbolic iteration.
    pub instructions: Range<usize>,
    pub phis: Vec<Phi>,
    /// The guard under which the loop is reached.
    pub entry_guard: InstructionId,
    /// The guard under which another iteration follows.
    pub continue_guard: InstructionId,
    pub exits: Vec<ExitEdge>,
    /// The trip count as a term. The next field is its upper bound.
    pub trip_count: InstructionId,
    pub trip_count_bound: TripCountBound,
    /// Whether the loop fails with an error when a counter exceeds a limit.
    pub has_counter_check: bool,
}

/// An edge from a loop to the code after it.
pub struct ExitEdge {
    /// The guard under which an iteration takes this edge.
    pub guard: InstructionId,
    /// The condition, after the loop, that this edge was taken. The last edge has none.
    pub is_taken: Option<InstructionId>,
}

/// A phi node in a loop header: a value that one iteration passes to the next.
#[derive(Clone)]
pub struct Phi {
    pub id: InstructionId,
    pub initial: InstructionId,
    pub next: InstructionId,
    pub kind: PhiKind,
    /// A constant upper bound on a number, from an earlier symbolic iteration.
    pub upper_bound: Option<u64>,
}

#[derive(Clone)]
pub enum PhiKind {
    Number,
    Length,
    /// The variant of an enum, or whether an `Option` is `Some`.
    Tag,
    Lineage(Box<LoopCarriedVariable>),
}

/// The variable or field that holds a loop-carried value with lineage.
#[derive(Clone)]
pub struct LoopCarriedVariable {
    pub name: String,
    /// The dimension of a modelled value, such as the edges of a graph.
    pub dimension: Option<Name>,
    pub declaration: Option<Location>,
    pub class: LineageClass,
    pub ty: Type,
    /// The types that contain it as a field.
    pub owner_types: Vec<TypeId>,
    /// The implementation of an interface whose state it is.
    pub implementation: Option<TypeId>,
    pub is_in_collection: bool,
    /// Whether it represents the result of a recursive call.
    pub is_recursion_result: bool,
}

impl Phi {
    pub fn get_variable(&self) -> Option<&LoopCarriedVariable> {
        if let PhiKind::Lineage(variable) = &self.kind { Some(variable) } else { None }
    }
}

/// Identifies a dependence cycle of a loop in a finished trace.
#[derive(Clone)]
pub struct CycleReference {
    /// Kept only for visualizations.
    pub trace: Option<Arc<Trace>>,
    pub loop_id: LoopId,
    pub phis: Vec<InstructionId>,
}

impl CycleReference {
    /// Whether the cycle has several variables, so that truncating one may not suffice.
    pub fn has_several_variables(&self) -> bool {
        self.phis.len() > 1
    }
}

impl std::fmt::Debug for CycleReference {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Recording").finish_non_exhaustive()
    }
}

pub struct Trace {
    instructions: Vec<Instruction>,
    locations: Vec<InlinedLocation>,
    pub loops: Vec<Loop>,
    pub skips: Vec<Skip>,
    /// The declared element type of each unknown collection, by its length.
    pub element_types: FxHashMap<InstructionId, Type>,
    /// The lengths of the maps whose keys were iterated without their values.
    pub key_counts: FxHashSet<InstructionId>,
    /// The text of each string that is known only in part.
    pub templates: FxHashMap<InstructionId, Name>,
    /// The pure instructions, so that equal terms have equal ids.
    interned: HashTable<InstructionId>,
}

impl Default for Trace {
    fn default() -> Self {
        // Enough for most functions: reallocation is a large part of a short interpretation.
        let mut trace = Self {
            instructions: Vec::with_capacity(2048),
            locations: Vec::with_capacity(512),
            loops: Vec::new(),
            skips: Vec::new(),
            element_types: FxHashMap::default(),
            key_counts: FxHashSet::default(),
            templates: FxHashMap::default(),
            interned: HashTable::with_capacity(800),
        };
        trace.create_int(0);
        trace.create_int(1);
        trace
    }
}

impl std::ops::Index<InstructionId> for Trace {
    type Output = Instruction;

    fn index(&self, id: InstructionId) -> &Instruction {
        &self.instructions[id.index()]
    }
}

impl std::ops::IndexMut<InstructionId> for Trace {
    fn index_mut(&mut self, id: InstructionId) -> &mut Instruction {
        &mut self.instructions[id.index()]
    }
}

impl std::ops::Index<LoopId> for Trace {
    type Output = Loop;

    fn index(&self, id: LoopId) -> &Loop {
        &self.loops[id.index()]
    }
}

impl std::ops::IndexMut<LoopId> for Trace {
    fn index_mut(&mut self, id: LoopId) -> &mut Loop {
        &mut self.loops[id.index()]
    }
}

impl std::ops::Index<LocationId> for Trace {
    type Output = InlinedLocation;

    fn index(&self, id: LocationId) -> &InlinedLocation {
        &self.locations[id.index()]
    }
}

impl Trace {
    /// Returns the id that the next instruction will get.
    pub fn get_next_id(&self) -> InstructionId {
        InstructionId::new(self.instructions.len())
    }

    pub fn add_location(&mut self, at: Location, via: Option<LocationId>) -> LocationId {
        let next_instruction = self.get_next_id();
        self.locations.push(InlinedLocation { location: at, inlined_at: via, next_instruction });
        LocationId::new(self.locations.len() - 1)
    }

    /// Returns a location, then the calls at which it was inlined, innermost first.
    pub fn iter_call_chain(&self, site: LocationId) -> impl Iterator<Item = &InlinedLocation> {
        std::iter::successors(Some(&self[site]), |site| site.inlined_at.map(|via| &self[via]))
    }

    pub fn add_instruction(&mut self, op: Op, level: u16, origin: Provenance) -> InstructionId {
        let depth = Depth::from_operands(&op, |input| self[input].depth);
        let is_lineage = match op {
            Op::Source
            | Op::Grow(_)
            | Op::Child(_)
            | Op::Element(_)
            | Op::MinDepth(..)
            | Op::Truncate { .. } => true,
            Op::Select { then: value, .. } | Op::LoopExit { value, .. } => self[value].is_lineage,
            Op::Phi(..) => origin.is_loop_carried,
            _ => false,
        };
        let has_comparison = match op {
            Op::Binary(Operator::Lt | Operator::Eq, left, right) => {
                self.as_text(left).or(self.as_text(right)).is_none()
            }
            Op::Guard(left, right) | Op::Binary(Operator::And | Operator::Or, left, right) => {
                self[left].has_comparison || self[right].has_comparison
            }
            Op::Not(operand) => self[operand].has_comparison,
            _ => false,
        };
        let origin = Provenance { is_loop_carried: origin.is_loop_carried && is_lineage, ..origin };
        self.instructions.push(Instruction {
            op,
            is_lineage,
            has_comparison,
            loop_depth: level,
            provenance: origin,
            depth,
        });
        InstructionId::new(self.instructions.len() - 1)
    }

    /// Interns an instruction whose value depends only on its operands.
    pub fn intern_instruction(&mut self, op: Op) -> InstructionId {
        let hash = FxBuildHasher.hash_one(&op);
        if let Some(&existing) = self.interned.find(hash, |&id| self[id].op == op) {
            return existing;
        }
        let (mut level, mut origin) = (0, Provenance::default());
        op.for_each_operand(|operand| {
            level = level.max(self[operand].loop_depth);
            origin = origin.join(self[operand].provenance);
        });
        if let Op::Select { then, otherwise, .. } = op {
            origin = self[then].provenance.join(self[otherwise].provenance);
        }
        let id = self.add_instruction(op, level, origin);
        self.interned.insert_unique(hash, id, |id| {
            FxBuildHasher.hash_one(&self.instructions[id.index()].op)
        });
        id
    }

    /// Whether the value of `id` may differ between iterations of a loop.
    pub fn is_loop_variant(&self, loop_id: LoopId, id: InstructionId) -> bool {
        id >= self[loop_id].first_instruction && self[id].loop_depth >= self[loop_id].loop_depth
    }

    /// Returns the phi node that `id` is, with its loop.
    pub fn get_phi(&self, id: InstructionId) -> Option<(LoopId, &Phi)> {
        let Op::Phi(loop_id, index) = self[id].op else { return None };
        // A phi node from a discovery iteration has been replaced.
        self[loop_id].phis.get(index as usize).filter(|phi| phi.id == id).map(|phi| (loop_id, phi))
    }

    /// Calls `visit` on the instructions whose lineage `id` extends. That includes the input of a
    /// truncation, which may not execute.
    pub fn for_each_parent(&self, id: InstructionId, mut visit: impl FnMut(InstructionId)) {
        match &self[id].op {
            Op::Phi(..) => self
                .get_phi(id)
                .into_iter()
                .flat_map(|(_, phi)| [phi.initial, phi.next])
                .for_each(visit),
            Op::Select { then, otherwise, .. } => [*then, *otherwise].into_iter().for_each(visit),
            Op::Truncate { input, .. } | Op::LoopExit { value: input, .. } => visit(*input),
            op @ (Op::Grow(_) | Op::Child(_) | Op::Element(_) | Op::MinDepth(..)) => {
                op.for_each_operand(visit)
            }
            _ => {}
        }
    }

    pub fn iter_events(
        &self,
        range: Range<usize>,
    ) -> impl Iterator<Item = (InstructionId, &Event)> {
        range.map(InstructionId::new).filter_map(|id| {
            if let Op::Event(event) = &self[id].op { Some((id, &**event)) } else { None }
        })
    }

    /// Whether a call that was not inlined returns or takes lineage.
    pub fn has_skipped_lineage(&self) -> bool {
        self.instructions.iter().any(|instruction| match &instruction.op {
            Op::Event(event) => event.kind == EventKind::PossibleAction,
            _ => instruction.is_lineage && instruction.provenance.skip.is_some(),
        })
    }

    /// Whether the code branches on `condition`. Other conditions model a nondeterministic choice.
    pub fn is_tested(&self, condition: InstructionId) -> bool {
        let mut edges = self.loops.iter().flat_map(|record| &record.exits);
        let negation = Op::Not(condition);
        let hash = FxBuildHasher.hash_one(&negation);
        self[condition].op != Op::Unknown
            || (self.interned.find(hash, |&id| self[id].op == negation).is_some()
                && edges.all(|edge| edge.is_taken != Some(condition)))
    }

    /// Removes the events from `start` on, before their iteration is interpreted again.
    pub fn retract_events(&mut self, start: InstructionId) {
        for instruction in &mut self.instructions[start.index()..] {
            if matches!(instruction.op, Op::Event(_)) {
                instruction.op = Op::Unknown;
            }
        }
    }
}
