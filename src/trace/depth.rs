//! The static depth of an instruction's lineage, which needs no simulation.

use std::num::NonZeroU32;

use super::{InstructionId, Op};

/// A parameter counts as a leaf, and the depth of a phi node is unknown. Every instruction has one,
/// so the fields are small.
#[derive(Clone, Copy)]
pub struct Depth {
    total: Option<NonZeroU32>,
    from_loops: u32,
}

impl Depth {
    pub const LEAF: Self = Self { total: Some(NonZeroU32::MIN), from_loops: 0 };
    pub const UNKNOWN: Self = Self { total: None, from_loops: 0 };

    pub fn new(total: Option<u64>, from_loops: u64) -> Self {
        Self {
            total: total.and_then(|total| NonZeroU32::new(total.try_into().ok()?)),
            from_loops: from_loops.try_into().unwrap_or(u32::MAX),
        }
    }

    pub fn get_total(self) -> Option<u64> {
        self.total.map(|total| total.get().into())
    }

    /// Returns the part of the depth that earlier loops are known to have added.
    pub fn get_loop_contribution(self) -> u64 {
        self.from_loops.into()
    }

    /// Computes the depth of `op` from the depths of its operands.
    pub fn from_operands(op: &Op, mut get_depth: impl FnMut(InstructionId) -> Self) -> Self {
        let mut get_max_depth = |inputs: &[InstructionId]| {
            inputs.iter().map(|&input| get_depth(input)).fold(Self::LEAF, Self::max)
        };
        match *op {
            Op::Grow(ref growth) => {
                let input = get_max_depth(&growth.inputs);
                Self { total: input.total.and_then(|total| total.checked_add(1)), ..input }
            }
            Op::Select { then: left, otherwise: right, .. } | Op::MinDepth(left, right) => {
                get_max_depth(&[left, right])
            }
            Op::Child(value) | Op::Element(value) | Op::LoopExit { value, .. } => {
                get_max_depth(&[value])
            }
            Op::Phi(..) => Self::UNKNOWN,
            _ => Self::LEAF,
        }
    }

    pub fn max(self, other: Self) -> Self {
        Self {
            total: self.total.zip(other.total).map(|(left, right)| left.max(right)),
            from_loops: self.from_loops.max(other.from_loops),
        }
    }
}
