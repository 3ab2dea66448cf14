//! A trace as text, for debugging and tests: one instruction per line.
//!
//! ```text
//! %2 = source
//! loop0: Loop, entry %1, continues %1, trip count %3 (Known(10))
//!   %4 = phi lineage `df` [%2, %5]
//!   %5 = grow `filter` [%4] if %1
//! end loop0
//! ```

use std::fmt::{Display, Formatter, Result};

use super::{InstructionId, LoopId, Op, PhiKind, Trace};

impl Display for InstructionId {
    fn fmt(&self, formatter: &mut Formatter) -> Result {
        write!(formatter, "%{}", self.index())
    }
}

impl Display for Trace {
    fn fmt(&self, formatter: &mut Formatter) -> Result {
        let mut loops: Vec<_> = self.loops.iter().enumerate().collect();
        // A loop that was interpreted only in a discovery iteration has no instructions.
        loops.retain(|(_, record)| !record.instructions.is_empty());
        loops.sort_by_key(|(_, record)| record.first_instruction);
        let (mut loops, mut open_loops) = (loops.into_iter().peekable(), Vec::new());
        for id in (0..self.get_next_id().index()).map(InstructionId::new) {
            while let Some((index, record)) =
                loops.next_if(|(_, record)| record.first_instruction == id)
            {
                write!(formatter, "{}loop{index}: {:?}, ", indent(&open_loops), record.kind)?;
                write!(
                    formatter,
                    "entry {}, continues {}, ",
                    record.entry_guard, record.continue_guard
                )?;
                writeln!(
                    formatter,
                    "trip count {} ({:?})",
                    record.trip_count, record.trip_count_bound
                )?;
                open_loops.push(LoopId::new(index));
            }
            writeln!(formatter, "{}{id} = {}", indent(&open_loops), self.format_instruction(id))?;
            while let Some(ended) =
                open_loops.pop_if(|it| self[*it].instructions.end <= id.index() + 1)
            {
                writeln!(formatter, "{}end loop{}", indent(&open_loops), ended.index())?;
            }
        }
        Ok(())
    }
}

fn indent(open_loops: &[LoopId]) -> String {
    "  ".repeat(open_loops.len())
}

impl Trace {
    fn format_instruction(&self, id: InstructionId) -> String {
        match &self[id].op {
            Op::Int(value) => format!("int {value}"),
            Op::Float(bits) => format!("float {}", f64::from_bits(*bits)),
            Op::Text(text) => format!("text {text:?}"),
            Op::Unknown => "unknown".into(),
            Op::Binary(operator, left, right) => {
                format!("{operator:?} {left} {right}").to_lowercase()
            }
            Op::Not(operand) => format!("not {operand}"),
            Op::Min(left, right) => format!("min {left} {right}"),
            Op::Max(left, right) => format!("max {left} {right}"),
            Op::AtMost(limit) => format!("at_most {limit}"),
            Op::PresumedShort => "presumed_short".into(),
            Op::SmallBound => "small_bound".into(),
            Op::Unbounded(cause) => format!("unbounded {cause:?}"),
            Op::Length(value) => format!("length {value}"),
            Op::Variant(value) => format!("variant {value}"),
            Op::HasNext(length) => format!("has_next {length}"),
            Op::DepthOf(value) => format!("depth_of {value}"),
            Op::Guard(prefix, condition) => format!("guard {prefix} {condition}"),
            Op::Phi(..) => self.format_phi(id),
            Op::Select { condition, then, otherwise } => {
                format!("select {condition} {then} {otherwise}")
            }
            Op::LoopExit { value, upper_bound: extent } => {
                format!("loop_exit {value}, at most {extent}")
            }
            Op::Source => "source".into(),
            Op::Grow(growth) => {
                let inputs: Vec<_> = growth.inputs.iter().map(InstructionId::to_string).collect();
                let name = growth.name.escape_debug();
                format!("grow `{name}` [{}] if {}", inputs.join(", "), growth.guard)
            }
            Op::Child(parent) => format!("child {parent}"),
            Op::Element(collection) => format!("element {collection}"),
            Op::MinDepth(left, right) => format!("min_depth {left} {right}"),
            Op::Truncate { input, guard, name, .. } => {
                format!("truncate `{}` {input} if {guard}", name.escape_debug())
            }
            Op::Event(event) => {
                let name = event.name.escape_debug();
                format!("event {:?} `{name}` {} if {}", event.kind, event.target, event.guard)
            }
        }
    }

    fn format_phi(&self, id: InstructionId) -> String {
        let Some((_, phi)) = self.get_phi(id) else { return "phi (replaced)".into() };
        let kind = match &phi.kind {
            PhiKind::Number => "number".into(),
            PhiKind::Length => "length".into(),
            PhiKind::Tag => "tag".into(),
            PhiKind::Lineage(variable) => format!("lineage `{}`", variable.name.escape_debug()),
        };
        format!("phi {kind} [{}, {}]", phi.initial, phi.next)
    }
}
