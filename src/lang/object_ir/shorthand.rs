//! Short constructors of [`Intrinsic::Collection`], for the tables of a dialect.

use super::Intrinsic;
use crate::interpreter::intrinsics::{Adapter, CollectionOperation, Lookup, Mutation, Traversal};

pub const fn adapter(adapter: Adapter) -> Intrinsic {
    Intrinsic::Collection(CollectionOperation::Adapter(adapter))
}

pub const fn lookup(lookup: Lookup) -> Intrinsic {
    Intrinsic::Collection(CollectionOperation::Lookup(lookup))
}

pub const fn mutation(mutation: Mutation) -> Intrinsic {
    Intrinsic::Collection(CollectionOperation::Mutation(mutation))
}

pub const fn traversal(traversal: Traversal) -> Intrinsic {
    Intrinsic::Collection(CollectionOperation::Traversal(traversal))
}
