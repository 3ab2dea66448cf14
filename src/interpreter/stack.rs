//! The call stack: frames, their variables and temporaries, and the heap.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::alias::Alias;
use super::recursion::Recursion;
use super::{AccessPath, BodyId, Interpreter, Value, Variable};
use crate::source::FileId;
use crate::symbols::FunctionId;
use crate::trace::LocationId;

crate::source::index_type! {
    /// Frames are numbered in the order of their creation.
    FrameId;
}

impl FrameId {
    pub const HEAP: Self = Self::new(0);
}

#[derive(Clone, Copy)]
pub struct Frame {
    pub id: FrameId,
    /// `None` for the heap and for the initializer of a constant.
    pub function: Option<FunctionId>,
    pub file: FileId,
    slot_count: usize,
}

/// A function call that is in progress.
pub struct Activation {
    pub function: FunctionId,
    pub recursion: Recursion,
}

/// The part of the interpreter's state that all execution paths share.
pub struct CallStack {
    pub frames: Vec<Frame>,
    /// A closure runs in the frame that created it, which need not be the last.
    pub current_index: usize,
    pub activations: Vec<Activation>,
    pub active_closures: Vec<BodyId>,
    /// The active functions that were selected by dynamic dispatch.
    pub dispatched_functions: Vec<FunctionId>,
    /// The call through which the current body was reached.
    pub inlined_at: Option<LocationId>,
    /// The names of heap objects and temporaries, by frame and slot.
    pub names: FxHashMap<(FrameId, usize), Variable>,
    pub last_heap_slot: usize,
    /// The initial value of each heap slot that is a variable.
    pub statics: FxHashMap<usize, Value>,
    pub aliases: FxHashMap<usize, Rc<Alias>>,
    /// The slots of those that are being read.
    pub active_aliases: Vec<usize>,
    /// The number of nested reads through references.
    pub read_depth: usize,
    last_frame: FrameId,
}

impl CallStack {
    pub fn new(entry_file: FileId) -> Self {
        let heap = Frame { id: FrameId::HEAP, function: None, file: entry_file, slot_count: 0 };
        Self {
            frames: vec![heap],
            current_index: 0,
            activations: Vec::new(),
            active_closures: Vec::new(),
            dispatched_functions: Vec::new(),
            inlined_at: None,
            names: FxHashMap::default(),
            last_heap_slot: 0,
            statics: FxHashMap::default(),
            aliases: FxHashMap::default(),
            active_aliases: Vec::new(),
            read_depth: 0,
            last_frame: FrameId::HEAP,
        }
    }

    /// Returns `None` if the frame has ended.
    pub fn find_frame_index(&self, id: FrameId) -> Option<usize> {
        self.frames.iter().rposition(|frame| frame.id == id)
    }

    pub fn is_live(&self, path: &AccessPath) -> bool {
        self.frames.get(path.frame_index).is_some_and(|frame| frame.id == path.frame)
    }
}

impl Interpreter<'_> {
    pub fn get_frame(&self) -> Frame {
        self.stack.frames[self.stack.current_index]
    }

    pub fn create_frame(
        &mut self,
        function: Option<FunctionId>,
        file: FileId,
        slot_count: usize,
    ) -> Frame {
        if !self.result.files.contains(&file) {
            self.result.files.push(file);
        }
        self.stack.last_frame = FrameId::new(self.stack.last_frame.index() + 1);
        Frame { id: self.stack.last_frame, function, file, slot_count }
    }

    /// Pushes `frame`, calls `run` in it, and pops it.
    pub fn with_frame(&mut self, frame: Frame, run: impl FnOnce(&mut Self) -> Value) -> Value {
        let frame_index = self.stack.frames.len();
        self.state.slots.push_frame(frame.slot_count);
        self.stack.frames.push(frame);
        let caller_index = std::mem::replace(&mut self.stack.current_index, frame_index);
        let value = run(self);
        let value = self.copy_escaping_value(value, frame_index);
        self.stack.current_index = caller_index;
        self.stack.frames.truncate(frame_index);
        self.state.slots.truncate(frame_index);
        value
    }

    /// Replaces a reference into a frame at or after `frame_index`, which is ending, by its referent.
    pub(super) fn copy_escaping_value(&mut self, value: Value, frame_index: usize) -> Value {
        let is_ending = |this: &Self, path: &AccessPath| {
            this.find_alias(path).map_or(path.frame_index, |alias| alias.frame_index) >= frame_index
        };
        match &value {
            Value::Reference { path, .. } if is_ending(self, path) => {
                let (path, referent) = self.resolve_references((**path).clone());
                let stays_reference = value.is_mutable_reference() && !is_ending(self, &path);
                if stays_reference { Value::mutable_reference(path) } else { referent }
            }
            Value::Optional(optional) if matches!(optional.payload, Value::Reference { .. }) => {
                let payload = self.copy_escaping_value(optional.payload.clone(), frame_index);
                Value::optional(optional.is_present, payload)
            }
            _ => value,
        }
    }

    pub fn is_active(&self, function: FunctionId) -> bool {
        self.stack.activations.iter().any(|activation| activation.function == function)
    }

    pub fn get_local_path(&self, slot: usize) -> AccessPath {
        let (frame_index, frame) = (self.stack.current_index, self.get_frame().id);
        AccessPath { frame_index, frame, slot, projections: Vec::new() }
    }

    pub fn read_local(&self, slot: usize) -> Value {
        self.state.slots.get(self.stack.current_index, slot).clone()
    }

    pub(super) fn write_local(&mut self, slot: usize, value: Value) {
        self.state.slots.set(self.stack.current_index, slot, value);
    }

    /// Initializes a local. An unnamed object that `value` refers to takes the local's name.
    pub fn bind_local(&mut self, slot: usize, value: Value) {
        let names = &self.stack.names;
        let unnamed = match &value {
            Value::HeapReference(heap_slot) => {
                let key = (FrameId::HEAP, *heap_slot);
                (!names.contains_key(&key)).then_some(key)
            }
            Value::Reference { path, .. } => {
                let key = (path.frame, path.slot);
                matches!(names.get(&key), Some(Variable::UnnamedArgument)).then_some(key)
            }
            _ => None,
        };
        if let Some(key) = unnamed {
            let variable = self.get_variable(self.get_frame().id, slot);
            self.stack.names.insert(key, variable);
        }
        self.write_local(slot, value);
    }

    pub fn get_variable(&self, frame: FrameId, slot: usize) -> Variable {
        let declared = self.walker.get_variable(frame, slot);
        let variable = declared.or_else(|| self.stack.names.get(&(frame, slot)).cloned());
        variable.unwrap_or(Variable::UNKNOWN)
    }

    /// Adds a slot to the current frame, for state that the source does not declare.
    pub fn allocate_temporary(&mut self, value: Value, variable: Variable) -> AccessPath {
        let slot = self.state.slots.count_slots(self.stack.current_index);
        self.stack.names.insert((self.get_frame().id, slot), variable);
        self.write_local(slot, value);
        self.get_local_path(slot)
    }

    /// Frees `temporary` and every later one, and returns its value.
    pub fn free_temporary(&mut self, temporary: &AccessPath) -> Value {
        let value = self.state.slots.get(temporary.frame_index, temporary.slot).clone();
        self.state.slots.get_frame_mut(temporary.frame_index).truncate(temporary.slot);
        value
    }

    /// Moves `value` to the heap, and returns a reference that all its copies share.
    pub fn allocate_object(&mut self, value: Value) -> Value {
        self.stack.last_heap_slot += 1;
        self.state.slots.set(0, self.stack.last_heap_slot, value);
        Value::HeapReference(self.stack.last_heap_slot)
    }
}
