//! What distinguishes one language of the IR from another.

use std::path::Path;

use super::ir::Module;
use crate::interpreter::intrinsics::{CollectionOperation, NumberOperation, OptionalOperation};
use crate::source::{Language, Name};

pub struct Dialect {
    pub language: Language,
    /// Parses and lowers a file. Spans index `text`.
    pub lower: fn(path: &Path, text: &str) -> Module,
    pub name_lookup: NameLookup,
    /// The meaning of a method of a collection, an optional, a number or a string. A name may have
    /// several, of which the first that fits the receiver applies.
    pub get_method: fn(name: &str, argument_count: usize) -> &'static [Intrinsic],
    /// The meaning of a library function or constant, by its path. A predefined name has one segment.
    pub get_function: fn(path: &[&str], argument_count: usize) -> Option<Intrinsic>,
    /// The meaning of a library type, by its unqualified name.
    pub get_type: fn(name: &str) -> Option<BuiltinType>,
    /// The method that a call of an object invokes.
    pub call_method: &'static str,
    /// The name under which a constructor is defined.
    pub constructor: &'static str,
}

#[derive(Clone, Copy)]
pub enum NameLookup {
    /// A file is a module that its path names. A member of a class needs a receiver.
    Modules,
    /// A file declares its package, and the members of the enclosing classes are in scope. The
    /// function lists the names that a file may define in its package, without parsing it.
    Packages(fn(text: &str) -> Vec<Name>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum BuiltinType {
    Scalar,
    Text,
    /// Its first type argument is that of its elements.
    List,
    /// Its last type argument is that of its values.
    Map,
    Optional,
    Tuple,
    Callable,
    /// Its first type argument is the type itself, as with `Final[T]`.
    Transparent,
    /// Any type.
    Top,
}

/// A standard operation. For a function, the receiver is the first argument unless stated otherwise.
#[derive(Clone, Copy, PartialEq)]
pub enum Intrinsic {
    /// An optional result is unwrapped.
    Collection(CollectionOperation),
    /// As `Collection`, and an optional result stays one.
    OptionalOfCollection(CollectionOperation),
    /// `function(callback, collection, rest..)`.
    CallbackFirst(CollectionOperation),
    Optional(OptionalOperation),
    Number(NumberOperation),
    /// A binary operator, by its symbol.
    Operator(&'static str),
    /// `(start, end, step)`, `(start, end)` or `(end)`, without `end`.
    Range,
    /// `(start, end, step)` or `(start, end)`, with `end`.
    InclusiveRange,
    /// A list of the arguments.
    List,
    /// A list of the elements of the receiver, or an empty one if there is none.
    ToList,
    /// A map of the arguments, which are pairs or are named.
    Map,
    /// A map of the pairs in the receiver.
    ToMap,
    /// A tuple of the receiver and the argument.
    Pair,
    /// `(count, element)`: a list of `count` copies.
    Fill,
    /// `(count, function)`: a list of its results for each index.
    Tabulate,
    /// `(seed, function)`: the endless sequence of the seed and of each result for the previous one.
    Iterate,
    /// The endless sequence of the integers from the argument, or from 0.
    Count,
    /// Pairs of an element and its index, in this order.
    ZipWithIndex,
    /// A new list with the argument added at the end or at the start.
    Appended,
    Prepended,
    /// A new collection with the element at a key replaced.
    Updated,
    /// `(key, default)`: the element at a key, or else the default.
    GetOrDefault,
    /// All elements but one.
    DropOne,
    NonEmpty,
    /// Adds up the elements, after an optional initial value.
    Sum,
    /// `(function, collection)` or `(function, collection, initial)`.
    Reduce,
    /// `(initial, function)`, where the accumulator is the function's second parameter.
    FoldRight,
    /// As `Reduce`, with the collection first, and the result is the list of all accumulators.
    Accumulate,
    /// `(initial, function)`: the list of all accumulators of a fold.
    Scan,
    /// The endless sequence of copies of the argument.
    Repeat,
    /// `(start, end, count)`: a list of `count` values, if that is given.
    Spaced,
    /// The messages of an asynchronous iterator.
    Stream,
    /// `(condition, value)`: an optional that holds the value if the condition is true.
    PresentIf,
    /// `(year, month, day)`: the number of a day, if all are constants.
    Date,
    /// `(days)`: a constant number of days.
    Days,
    /// A tuple of the quotient and the remainder.
    DivMod,
    /// An optional that holds the argument.
    Present,
    Absent,
    /// A copy of a record, with the named arguments as fields.
    Copy,
    /// The function in the first argument, with the others already supplied.
    Partial,
    /// Calls the argument with the receiver.
    Pipe,
    /// As `Pipe`, and returns the receiver.
    Tap,
    /// `(object, name, value)`.
    SetAttribute,
    /// `(object, name)`, with an optional default.
    GetAttribute,
    /// `(value, type)`.
    IsInstance,
    /// Aborts unless the first argument is true.
    Assert,
    Abort,
    /// The receiver itself.
    Identity,
    /// A number that is converted from the receiver, and that has no lineage.
    ToNumber,
    /// A string that is computed from the operands.
    Text,
    /// A list of strings that are computed from the operands.
    Split,
    /// A value that has no lineage, from a call that changes nothing.
    Untracked,
}

impl Dialect {
    /// Whether a value has a type only at run time.
    pub fn is_dynamic(&self) -> bool {
        matches!(self.name_lookup, NameLookup::Modules)
    }

    /// Whether a loop over a map visits its keys, and not its entries.
    pub fn iterates_over_keys(&self) -> bool {
        self.is_dynamic()
    }

    /// Whether an optional is a wrapper with methods, and not a value that may be `None`.
    pub fn has_optional_type(&self) -> bool {
        !self.is_dynamic()
    }

    pub fn calls_without_parentheses(&self) -> bool {
        !self.is_dynamic()
    }

    /// Whether `&&`, `||` and `!` are methods, whose operands are otherwise Booleans.
    pub fn overloads_logic(&self) -> bool {
        !self.is_dynamic()
    }

    /// Whether it is an error if no arm of a match applies.
    pub fn has_exhaustive_match(&self) -> bool {
        !self.is_dynamic()
    }
}
