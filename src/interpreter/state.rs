//! The abstract state of one execution path. Every branch copies it, so copies share their frames.

mod frame;

use std::rc::Rc;

use super::{Object, Value};
use crate::symbols::Type;
use crate::trace::{FALSE, InstructionId, TRUE, ZERO};
use frame::FrameSlots;

/// The heap is frame 0. Its slot 0 is an object whose fields are the engines' named views.
pub const VIEWS_SLOT: usize = 0;

#[derive(Clone)]
pub struct State {
    /// The path condition.
    pub guard: InstructionId,
    pub slots: Slots,
}

impl State {
    pub fn new() -> Self {
        let mut slots = Slots::default();
        slots.push_frame(0);
        slots.set(0, VIEWS_SLOT, Object::new(ZERO, Type::Unknown).into());
        Self { guard: TRUE, slots }
    }

    pub fn is_unreachable(&self) -> bool {
        self.guard == FALSE
    }
}

/// Frames are shared in chunks of this size, so that a copy is cheap at any call depth.
const CHUNK_SIZE: usize = 32;

/// The values of the variables of every frame.
#[derive(Clone, Default)]
pub struct Slots {
    chunks: Vec<Rc<Vec<FrameSlots>>>,
    /// The frames after the last full chunk.
    tail: Vec<FrameSlots>,
}

impl Slots {
    pub fn get_frame(&self, index: usize) -> Option<&FrameSlots> {
        match self.chunks.get(index / CHUNK_SIZE) {
            Some(chunk) => chunk.get(index % CHUNK_SIZE),
            None => self.tail.get(index - self.chunks.len() * CHUNK_SIZE),
        }
    }

    pub fn get_frame_mut(&mut self, index: usize) -> &mut FrameSlots {
        let tail_start = self.chunks.len() * CHUNK_SIZE;
        match self.chunks.get_mut(index / CHUNK_SIZE) {
            Some(chunk) => &mut Rc::make_mut(chunk)[index % CHUNK_SIZE],
            None => &mut self.tail[index - tail_start],
        }
    }

    pub fn count_slots(&self, frame_index: usize) -> usize {
        self.get_frame(frame_index).map_or(0, FrameSlots::count_slots)
    }

    pub fn get(&self, frame_index: usize, slot: usize) -> &Value {
        self.get_frame(frame_index).map_or(&Value::Bottom, |slots| slots.get(slot))
    }

    pub fn set(&mut self, frame_index: usize, slot: usize, value: Value) {
        *self.get_frame_mut(frame_index).get_mut(slot) = value;
    }

    pub fn push_frame(&mut self, slot_count: usize) {
        if self.tail.len() == CHUNK_SIZE {
            self.chunks.push(Rc::new(std::mem::take(&mut self.tail)));
        }
        self.tail.push(FrameSlots::new(slot_count));
    }

    pub fn truncate(&mut self, frame_count: usize) {
        if let Some(chunk) = self.chunks.get(frame_count / CHUNK_SIZE) {
            self.tail = chunk.to_vec();
            self.chunks.truncate(frame_count / CHUNK_SIZE);
        }
        self.tail.truncate(frame_count - self.chunks.len() * CHUNK_SIZE);
    }

    /// The first frame at or after `index` that both have and do not share.
    pub fn find_difference(&self, other: &Self, mut index: usize) -> Option<usize> {
        loop {
            let chunk_index = index / CHUNK_SIZE;
            let chunks = self.chunks.get(chunk_index).zip(other.chunks.get(chunk_index));
            if chunks.is_some_and(|(left, right)| Rc::ptr_eq(left, right)) {
                index = (chunk_index + 1) * CHUNK_SIZE;
            } else if self.get_frame(index)?.is_shared_with(other.get_frame(index)?) {
                index += 1;
            } else {
                return Some(index);
            }
        }
    }
}
