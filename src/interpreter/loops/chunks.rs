//! Loops over the mutable chunks of a collection.
//!
//! A reference to "each element" would make every iteration revisit the whole collection. So a chunk
//! is copied from one element, at the iteration's index, and is written back to it.

use std::rc::Rc;

use crate::interpreter::{AccessPath, ElementKey, Interpreter, Projection, Value, Variable};
use crate::symbols::Type;
use crate::trace::InstructionId;

struct BorrowedChunk {
    copy: AccessPath,
    /// A reference to the element that stands for the chunk in its collection.
    original: Value,
}

impl Interpreter<'_> {
    /// Calls `body` on `element`, the element of iteration `index`.
    pub(super) fn with_borrowed_chunks(
        &mut self,
        element: Value,
        index: InstructionId,
        body: &mut dyn FnMut(&mut Self, Value),
    ) {
        let mut chunks = Vec::new();
        let element = self.borrow_chunks(element, index, &mut chunks);
        body(self, element);
        for BorrowedChunk { copy, original } in chunks.into_iter().rev() {
            let chunk = self.free_temporary(&copy);
            let chunk = self.convert_to_collection(&chunk);
            let summary = self.summarize_elements(&chunk);
            self.store(&original, summary, self.span);
        }
    }

    fn borrow_chunks(
        &mut self,
        value: Value,
        index: InstructionId,
        chunks: &mut Vec<BorrowedChunk>,
    ) -> Value {
        match value {
            Value::Collection(chunk)
                if let Some(path) = chunk.summary_element.as_mutable_reference()
                    && path.projections.last() == Some(&Projection::Element(ElementKey::Each)) =>
            {
                let original = self.materialize_element(&chunk.summary_element, index, None);
                let elements = Value::list(chunk.length, self.load(&original));
                let copy = self.allocate_temporary(elements, Variable::UnnamedArgument);
                chunks.push(BorrowedChunk { copy: copy.clone(), original });
                Value::mutable_reference(copy)
            }
            Value::Object(mut tuple) if matches!(tuple.ty, Type::Tuple(_)) => {
                for (_, field) in &mut Rc::make_mut(&mut tuple).fields {
                    *field = self.borrow_chunks(std::mem::take(field), index, chunks);
                }
                Value::Object(tuple)
            }
            other => other,
        }
    }
}
