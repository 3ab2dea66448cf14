//! Decides from one discovery iteration whether a loop is a candidate for the full analysis.

use rustc_hash::FxHashSet;

use crate::interpreter::Interpreter;
use crate::interpreter::state::State;
use crate::trace::{InstructionId, LoopCarriedVariable, LoopId, Op, Phi, Trace};

enum Evidence {
    /// The iteration extended a value from its own previous value.
    Growth,
    /// The iteration produced lineage that the next iteration may extend.
    PossibleGrowth,
}

/// A loop after its discovery iteration.
struct Screening<'a> {
    trace: &'a Trace,
    /// The phi nodes for lineage, whose `next` is the value after that iteration.
    phis: Vec<(&'a Phi, &'a LoopCarriedVariable)>,
    body_start: InstructionId,
    /// Any later instruction was created when the phi nodes were inserted.
    body_end: InstructionId,
    reads_known_elements: bool,
}

impl Interpreter<'_> {
    pub(super) fn detect_candidate(&mut self, id: LoopId, initial: &State) {
        let offset = self.entry.statement_offset;
        if self.is_unreachable()
            || (self.result.is_candidate && self.result.last_relevant_offset == offset)
        {
            return;
        }
        let (back_edge_state, body_start) = (self.state.clone(), self.trace[id].first_instruction);
        self.insert_phis(id, initial);
        self.state = back_edge_state;
        let reads_known_elements = self.get_active_loop().element_uses.reads_known_elements;
        let (trace, language, unit) = (&self.trace, self.context.language, self.policy.entry.unit);
        let phis = trace[id].phis.iter().filter_map(|phi| Some((phi, phi.get_variable()?)));
        let phis = phis
            .filter(|(_, variable)| language.may_record_lineage(unit, variable.class))
            .collect();
        let body_end = trace[id].first_instruction;
        let screening = Screening { trace, phis, body_start, body_end, reads_known_elements };
        if let Some(evidence) = screening.find_evidence() {
            self.result.has_observed_growth |= matches!(evidence, Evidence::Growth);
            (self.result.is_candidate, self.result.last_relevant_offset) = (true, offset);
        }
    }
}

impl Screening<'_> {
    fn find_evidence(&self) -> Option<Evidence> {
        let trace = self.trace;
        let has_element_fields = (self.phis.iter())
            .any(|(_, variable)| variable.is_in_collection && !variable.owner_types.is_empty());
        // For example, an optional that is absent before the loop and present after one iteration.
        let starts_lineage = |(phi, variable): &(&Phi, &LoopCarriedVariable)| {
            phi.initial > self.body_end
                && matches!(trace[phi.initial].op, Op::Source | Op::Grow(_))
                && (!variable.is_in_collection || self.reads_known_elements || has_element_fields)
        };
        if self.phis.iter().any(starts_lineage) {
            return Some(Evidence::PossibleGrowth);
        }
        let initial_nodes = self.collect_initial_nodes();
        let mut pending: Vec<_> = self.phis.iter().map(|(phi, _)| (phi.next, false)).collect();
        let mut visited = FxHashSet::default();
        while let Some((id, is_extended)) = pending.pop() {
            let instruction = &trace[id];
            if is_extended && initial_nodes.contains(&id) {
                return Some(Evidence::Growth);
            } else if self.exists_before_loop(id) {
                continue;
            }
            // A getter's result or an element's field may be an old value that is read only now.
            let may_be_old =
                instruction.provenance.skip.is_some() || (is_extended && has_element_fields);
            if instruction.op == Op::Source && may_be_old {
                return Some(Evidence::PossibleGrowth);
            } else if visited.insert((id, is_extended)) {
                let is_extended = is_extended || matches!(instruction.op, Op::Grow(_));
                trace.for_each_parent(id, |parent| pending.push((parent, is_extended)));
            }
        }
        None
    }

    /// The initial value of a phi node may be a child that was first read inside the loop.
    fn exists_before_loop(&self, id: InstructionId) -> bool {
        id < self.body_start || self.phis.iter().any(|(phi, _)| phi.initial == id)
    }

    /// The initial values of the phi nodes. That of an element is any element of its collection.
    fn collect_initial_nodes(&self) -> FxHashSet<InstructionId> {
        let mut pending: Vec<_> = self.phis.iter().map(|(phi, _)| phi.initial).collect();
        let mut nodes = FxHashSet::default();
        while let Some(id) = pending.pop() {
            let is_selection = matches!(self.trace[id].op, Op::Element(_) | Op::Select { .. });
            if nodes.insert(id) && id >= self.body_start && is_selection {
                self.trace.for_each_parent(id, |parent| pending.push(parent));
            }
        }
        nodes
    }
}
