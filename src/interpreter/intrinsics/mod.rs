//! The built-in semantics of standard library operations, keyed by enums.
//!
//! Each language maps its own method names to these operations. An `apply_*` method returns `None`
//! if the operation does not apply to its operands, and the language then tries another meaning.

mod adapter;
mod fold;
mod generator;
mod mutation;
mod number;
mod optional;
mod query;

pub use adapter::Adapter;
pub use fold::{Fold, Traversal};
pub use mutation::Mutation;
pub use number::NumberOperation;
pub use optional::OptionalOperation;
pub use query::Lookup;

use super::{Call, CollectionKind, Interpreter, Value};

/// A method of a collection or an iterator.
#[derive(Clone, Copy, PartialEq)]
pub enum CollectionOperation {
    Adapter(Adapter),
    Lookup(Lookup),
    /// As `Adapter` and `Lookup`, on mutable references to the elements.
    MutableAdapter(Adapter),
    MutableLookup(Lookup),
    Mutation(Mutation),
    /// Adds an element, and returns a mutable reference to it.
    BorrowingInsertion(Mutation),
    Fold(Fold),
    Traversal(Traversal),
}

impl Interpreter<'_> {
    pub fn apply_collection_operation(
        &mut self,
        operation: CollectionOperation,
        receiver: &Value,
        call: &Call,
    ) -> Option<Value> {
        use CollectionOperation as Kind;
        let has_callback = call.arguments.last().is_some_and(Value::is_callable);
        match operation {
            Kind::Traversal(Traversal::Split) if self.is_path_separator(&call.get_argument(0)) => {
                Some(self.create_path_components(receiver, call.span))
            }
            // Unrelated types have methods with the names of these.
            Kind::Adapter(Adapter::Subsequence | Adapter::Union | Adapter::Repeat)
            | Kind::Lookup(Lookup::Untracked | Lookup::RangeStart | Lookup::RangeEnd)
            | Kind::Traversal(Traversal::Split)
                if !self.is_known_collection(receiver) =>
            {
                None
            }
            // These always take a function, so their argument is called even if it is unknown.
            Kind::Fold(fold @ (Fold::Fold | Fold::TryFold | Fold::FoldPresent | Fold::Reduce)) => {
                Some(self.apply_fold(fold, receiver, call))
            }
            Kind::Traversal(traversal @ (Traversal::Map | Traversal::ForEach)) => {
                Some(self.apply_traversal(traversal, receiver, call))
            }
            Kind::Fold(fold) => has_callback.then(|| self.apply_fold(fold, receiver, call)),
            Kind::Traversal(traversal) => {
                has_callback.then(|| self.apply_traversal(traversal, receiver, call))
            }
            // The argument of these is an element, even if it is callable.
            Kind::Mutation(
                mutation @ (Mutation::Append | Mutation::Prepend | Mutation::Insert),
            ) => self.apply_mutation(mutation, receiver, call),
            Kind::BorrowingInsertion(mutation) => self.insert_and_borrow(mutation, receiver, call),
            Kind::Mutation(Mutation::NextIf) => self.remove_if(Mutation::Next, receiver, call),
            Kind::Mutation(Mutation::PopLastIf) => {
                self.remove_if(Mutation::PopLast, receiver, call)
            }
            _ if has_callback => None,
            Kind::Adapter(adapter) => Some(self.apply_adapter(adapter, receiver, call)),
            Kind::Lookup(lookup) => self.apply_lookup(lookup, receiver, call),
            Kind::MutableAdapter(adapter) => {
                let references = Value::Collection(self.create_iterator(receiver));
                Some(self.apply_adapter(adapter, &references, call))
            }
            Kind::MutableLookup(lookup) => {
                let references = Value::Collection(self.create_iterator(receiver));
                self.apply_lookup(lookup, &references, call)
            }
            Kind::Mutation(mutation) => self.apply_mutation(mutation, receiver, call),
        }
    }

    fn is_known_collection(&mut self, value: &Value) -> bool {
        let Value::Collection(collection) = self.load(value) else { return false };
        collection.kind != CollectionKind::ListOrOptional
    }
}
