//! What is known about the names in Rust's standard library, and in the crates that follow its
//! conventions. The tables are in `methods`, `functions` and `types`.

mod functions;
mod identifiers;
mod macros;
mod methods;
#[cfg(test)]
mod tests;
mod types;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::interpreter::Mutability;
use crate::interpreter::intrinsics::{
    CollectionOperation, Mutation, NumberOperation, OptionalOperation, Traversal,
};
use crate::trace::Operator;
pub use functions::{Function, find_function, is_disposal};
pub use identifiers::{
    CONVERSION_METHODS, COPY_METHODS, EXIT_FUNCTIONS, READ_ONLY_METHODS, is_pure_method,
    may_borrow_mutably, starts_scalar_expression, suggests_non_send_value,
};
pub use macros::{
    MacroKind, find_macro, is_build_constant, is_error_macro, is_formatting_macro,
    is_test_attribute,
};
pub use types::{CALLABLE_TRAITS, CATCH_ALL_ERRORS, is_standard_variant, is_transparent_wrapper};
pub use types::{Container, is_atomic_ordering, is_primitive, is_standard_trait};
pub use types::{TraitKind, is_non_zero_type, is_prelude_name, is_string_type, is_write_guard};

/// One thing that is known about the methods of one name and arity.
#[derive(Clone, Copy)]
enum Fact {
    Collection(CollectionOperation),
    Optional(OptionalOperation),
    Number(NumberOperation),
    Cell(CellMethod),
    Universal(UniversalMethod),
    Untyped(UntypedMethod),
    Passes(Propagation),
    /// It calls this associated function of its result type, as `into` calls `from`.
    Converts(&'static str),
    Is(Role),
}

impl Fact {
    /// The roles that follow from an operation, so that the prefilter sees every method that stores
    /// a value or repeats a closure.
    fn list_roles(self) -> &'static [Role] {
        use {CellMethod as Cell, CollectionOperation as Kind, OptionalOperation as Optional};
        match self {
            Self::Collection(Kind::Fold(_)) => &[Role::Fold],
            Self::Collection(Kind::Traversal(Traversal::Fill | Traversal::Resize)) => {
                &[Role::IteratorAdapter, Role::Insertion]
            }
            Self::Collection(Kind::Traversal(_)) => &[Role::IteratorAdapter],
            Self::Collection(
                Kind::Mutation(
                    Mutation::Append
                    | Mutation::Prepend
                    | Mutation::Insert
                    | Mutation::Extend
                    | Mutation::Resize
                    | Mutation::Fill
                    | Mutation::Overwrite
                    | Mutation::Splice,
                )
                | Kind::BorrowingInsertion(_),
            )
            | Self::Optional(Optional::Insert | Optional::InsertEntry | Optional::ReplaceEntry)
            | Self::Cell(Cell::CloneFrom) => &[Role::Insertion],
            Self::Collection(Kind::Mutation(Mutation::Swap | Mutation::Exchange))
            | Self::Cell(Cell::CloneInto)
            | Self::Optional(Optional::Replace | Optional::GetOrInsert | Optional::ModifyEntry) => {
                &[Role::Replacement]
            }
            Self::Cell(Cell::Replace | Cell::ReplaceWith | Cell::Swap) => {
                &[Role::Replacement, Role::CellReplacement]
            }
            Self::Cell(Cell::Borrow(mutability) | Cell::Lock(mutability)) => match mutability {
                Mutability::Mutable => &[Role::CellAccess, Role::CellWrite],
                Mutability::Shared => &[Role::CellAccess],
            },
            _ => &[],
        }
    }
}

/// A method of `RefCell`, `Mutex` or an atomic, or of a pointer to one.
#[derive(Clone, Copy, PartialEq)]
pub enum CellMethod {
    Clone,
    CloneFrom,
    CloneInto,
    Take,
    /// Returns a reference to the contents.
    Borrow(Mutability),
    /// Returns such a reference in a `Result`.
    Lock(Mutability),
    Replace,
    ReplaceWith,
    Swap,
    /// Maps the contents of a `Cell`, which are `Copy` and so have no lineage.
    Update,
    /// Negates a `bool` in place.
    Toggle,
    AtomicLoad,
    AtomicStore,
    AtomicUpdate(Operator),
}

/// A method that a value of any type may have, and that returns that value.
#[derive(Clone, Copy, PartialEq)]
pub enum UniversalMethod {
    Clone,
    ToString,
    Convert,
    /// `boxed` from the `futures` crate.
    Box,
    Reborrow,
    /// A method of `Option` or `Result` that changes only the error.
    MapError,
}

/// The likely meaning of a method on a receiver of unknown type.
#[derive(Clone, Copy, PartialEq)]
pub enum UntypedMethod {
    Next,
    Map,
    AndThen,
    Identity,
    Parse,
}

/// What a method expects of its receiver, given what is expected of its result.
#[derive(Clone, Copy, PartialEq)]
pub enum Propagation {
    /// The same type.
    Type,
    /// The same number of elements.
    Consumption,
    /// Iteration, but any number of elements.
    Iteration,
    Enumerate,
    OneElement,
    AllElements,
    /// As many elements as its argument states.
    Take,
    /// As many elements as its argument has.
    Zip,
    /// Nothing of the receiver, and all elements of the argument.
    Extend,
}

/// A property of a method name that does not depend on the receiver.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Only `Option` and `Result` have it.
    OptionalOnly,
    /// Its turbofish is its result type.
    TypedByTurbofish,
    /// Many unrelated types have it, so it is no evidence of a boxed iterator or a tree node.
    Ambiguous,
    /// It may pass a value from one element to the next.
    Fold,
    /// It may call its closure for each of many elements.
    IteratorAdapter,
    /// It stores its argument in its receiver.
    Insertion,
    /// Its result contains nothing of its receiver's elements.
    ElementFree,
    /// With no arguments, it gives write access to a cell's contents.
    CellWrite,
    /// With no arguments, it gives read or write access to them.
    CellAccess,
    /// It replaces a cell's contents.
    CellReplacement,
    /// It overwrites a value without an assignment.
    Replacement,
    /// With no arguments, it empties its receiver.
    Clearing,
    /// It overwrites its receiver with its argument.
    Overwriting,
}

/// Everything that is known about the methods of one name and arity.
#[derive(Clone, Copy, Default)]
pub struct Method {
    pub collection: Option<CollectionOperation>,
    pub optional: Option<OptionalOperation>,
    pub number: Option<NumberOperation>,
    pub cell: Option<CellMethod>,
    pub universal: Option<UniversalMethod>,
    pub untyped: Option<UntypedMethod>,
    pub propagation: Option<Propagation>,
    pub conversion: Option<&'static str>,
    roles: u16,
}

impl Method {
    pub fn has_role(&self, role: Role) -> bool {
        self.roles & (1 << role as u16) != 0
    }

    fn add_fact(&mut self, fact: Fact) {
        fact.list_roles().iter().for_each(|&role| self.add_fact(Fact::Is(role)));
        match fact {
            Fact::Collection(operation) => self.collection = Some(operation),
            Fact::Optional(operation) => self.optional = Some(operation),
            Fact::Number(operation) => self.number = Some(operation),
            Fact::Cell(method) => self.cell = Some(method),
            Fact::Universal(method) => self.universal = Some(method),
            Fact::Untyped(method) => self.untyped = Some(method),
            Fact::Passes(propagation) => self.propagation = Some(propagation),
            Fact::Converts(function) => self.conversion = Some(function),
            Fact::Is(role) => self.roles |= 1 << role as u16,
        }
    }
}

/// Calls with more arguments share the entry of this arity.
const MAX_ARITY: usize = 3;

static METHODS_BY_NAME: LazyLock<FxHashMap<String, [Method; MAX_ARITY + 1]>> =
    LazyLock::new(|| {
        let mut by_name = FxHashMap::<_, [Method; MAX_ARITY + 1]>::default();
        for (names, arities, fact) in methods::METHODS {
            for name in names.split(' ').flat_map(expand_name) {
                let methods = &mut by_name.entry(name).or_default()[arities.clone()];
                methods.iter_mut().for_each(|method| method.add_fact(*fact));
            }
        }
        by_name
    });

/// A leading `*` stands for each way in which an integer method handles overflow.
fn expand_name(name: &str) -> Vec<String> {
    const OVERFLOW_MODES: [&str; 6] =
        ["checked", "saturating", "strict", "unbounded", "unchecked", "wrapping"];
    match name.strip_prefix('*') {
        Some(suffix) => OVERFLOW_MODES.map(|mode| format!("{mode}{suffix}")).into(),
        None => vec![name.into()],
    }
}

/// `arity` does not count the receiver.
pub fn get_method(name: &str, arity: usize) -> Method {
    METHODS_BY_NAME.get(name).map(|methods| methods[arity.min(MAX_ARITY)]).unwrap_or_default()
}

/// Whether a method of this name has `role`, for any arity.
pub fn has_role(name: &str, role: Role) -> bool {
    METHODS_BY_NAME.get(name).is_some_and(|methods| methods.iter().any(|it| it.has_role(role)))
}

pub fn list_names_with_role(role: Role) -> impl Iterator<Item = &'static str> {
    METHODS_BY_NAME.keys().map(String::as_str).filter(move |name| has_role(name, role))
}

/// The method of `std::ops` that overloads `operator`.
pub fn get_operator_method(operator: Operator) -> Option<&'static str> {
    methods::OPERATORS.iter().find(|(listed, _)| *listed == operator).map(|(_, name)| *name)
}

pub fn list_operator_methods() -> impl Iterator<Item = &'static str> {
    methods::OPERATORS.iter().map(|(_, name)| *name)
}
