//! The table of free and associated functions, by the last two segments of their paths.

use super::Container;
use crate::interpreter::CollectionKind;
use crate::interpreter::intrinsics::NumberOperation;

#[derive(Clone, Copy)]
pub enum Function {
    /// Returns its argument, which may be a reference.
    Identity,
    /// Returns the value of its argument.
    Convert,
    /// Moves its argument behind an owning pointer.
    NewPointer,
    NewCell,
    /// Calls its argument.
    Call,
    /// Calls its argument if that is callable. Any other is a future, which has already run.
    Spawn,
    /// Returns nothing that owns lineage: a number, or a weak or raw pointer.
    Untracked,
    /// Calls its last argument with the contents of a pointer, if there is one.
    MapPointer,
    /// Returns a pointer's contents, and its allocation.
    TakePointer,
    /// Returns its second argument in the allocation that is its first.
    WritePointer,
    /// Returns the same value in every iteration.
    ReadSetting,
    Drop,
    Take,
    Replace,
    Swap,
    /// A variant of an enum with one field.
    Variant,
    Empty(CollectionKind),
    Collect,
    CollectMap,
    Once,
    OnceWith,
    Repeat,
    RepeatN,
    RepeatArray,
    /// Calls its last argument for each index. An array's length is not an argument.
    FromIndices,
    InclusiveRange,
    /// An iterator that calls a closure for each element.
    Generate,
    Successors,
    Unfold,
    Number(NumberOperation),
    /// A method that is called through its path, with the receiver as the first argument.
    Method,
}

/// `owner` is the type or the module before `name`.
pub fn find_function(owner: &str, name: &str, arity: usize) -> Option<Function> {
    let of_container =
        Container::from_name(owner).and_then(|it| find_container_function(it, owner, name));
    of_container.or_else(|| find_free_function(owner, name, arity))
}

fn find_container_function(container: Container, owner: &str, name: &str) -> Option<Function> {
    use Container::{Cell, Collection, Map, Pointer, SharedPointer};
    let is_empty = matches!(name, "new" | "new_in" | "default" | "with_hasher")
        || name.starts_with("with_capacity");
    Some(match (container, name) {
        (Pointer, "new") if owner.starts_with("Lazy") => Function::Call,
        (Pointer | SharedPointer, name) => match name {
            "make_mut" | "get_mut" | "force" | "force_mut" => Function::Identity,
            "static_ref" | "static_mut" => Function::Identity,
            "clone" | "as_ref" | "as_mut" | "into_owned" => Function::Method,
            "map" | "new_cyclic" => Function::MapPointer,
            "take" => Function::TakePointer,
            "write" => Function::WritePointer,
            "new_in" | "new_unchecked" | "into_inner_unchecked" => Function::NewPointer,
            "new" | "pin" | "from" | "into_pin" | "Owned" | "Borrowed" => Function::NewPointer,
            "unwrap_or_clone" | "try_unwrap" | "into_inner" => Function::NewPointer,
            "default" | "downgrade" | "leak" | "allocator" | "ptr_eq" => Function::Untracked,
            _ if is_low_level(name) => Function::Untracked,
            _ => return None,
        },
        (Cell, "new") => Function::NewCell,
        (Cell, "from_mut") => Function::Identity,
        (Collection, _) if is_empty => Function::Empty(CollectionKind::List),
        (Map, _) if is_empty => Function::Empty(CollectionKind::Map),
        (Collection, "from_fn") => Function::FromIndices,
        (Collection, _) if is_low_level(name) => Function::Untracked,
        (Collection, "from" | "from_iter") => Function::Collect,
        (Map, "from" | "from_iter") => Function::CollectMap,
        _ => return None,
    })
}

/// Whether the function deals with raw pointers, uninitialized memory, layouts or reference counts.
fn is_low_level(name: &str) -> bool {
    name.split('_').any(|word| {
        matches!(word, "raw" | "ptr" | "null" | "parts" | "count" | "size" | "align")
            || matches!(word, "uninit" | "uninitialized" | "zeroed")
    })
}

fn find_free_function(owner: &str, name: &str, arity: usize) -> Option<Function> {
    let is_ordered = matches!(owner, "cmp" | "usize" | "u32" | "u64" | "i32" | "i64");
    let converts_scalar =
        owner.starts_with(char::is_lowercase) || matches!(owner, "String" | "From");
    Some(match (owner, name, arity) {
        ("mem", "take", 1) => Function::Take,
        ("mem", "replace", 2) => Function::Replace,
        ("mem", "swap", 2) => Function::Swap,
        ("mem", "transmute" | "transmute_copy", 1) => Function::Convert,
        ("mem", "needs_drop" | "discriminant" | "conjure_zst", _) => Function::Untracked,
        ("mem", _, _) if is_low_level(name) => Function::Untracked,
        (_, "from", 1) if owner.starts_with("Range") => Function::Convert,
        ("RangeInclusive", "new", 2) => Function::InclusiveRange,
        ("array", "from_fn", 1) => Function::FromIndices,
        ("array", "repeat", 1) => Function::RepeatArray,
        ("array" | "slice", "from_ref" | "from_mut", 1) => Function::Once,
        ("iter", "once_with", 1) => Function::OnceWith,
        ("iter", "zip" | "chain", 2) => Function::Method,
        (_, "new", 1) if owner.starts_with("Atomic") => Function::NewCell,
        ("env", "var" | "var_os", 1) => Function::ReadSetting,
        ("ControlFlow" | "FoldWhile" | "Either" | "Poll", _, 1)
            if name.starts_with(char::is_uppercase) =>
        {
            Function::Variant
        }
        (_, "drop" | "forget", 1) => Function::Drop,
        ("iter" | "stream", "once", 1) => Function::Once,
        ("iter", "empty", 0) => Function::Empty(CollectionKind::List),
        ("iter", "repeat", 1) => Function::Repeat,
        ("iter", "repeat_n", 2) => Function::RepeatN,
        ("iter", "repeat_with" | "from_fn", 1) => Function::Generate,
        (_, "successors", 2) | ("itertools", "iterate", 2) => Function::Successors,
        ("stream", "unfold" | "try_unfold", 2) => Function::Unfold,
        ("stream", "iter", 1) | (_, "join_all" | "try_join_all", 1) => Function::Collect,
        (_, "min", 2) if is_ordered => Function::Number(NumberOperation::Min),
        (_, "max", 2) if is_ordered => Function::Number(NumberOperation::Max),
        (_, "from" | "try_from", 1) if converts_scalar => Function::Convert,
        ("Into", "into", 1) | (_, "block_on" | "black_box" | "identity", 1) => Function::Convert,
        (_, "spawn" | "spawn_blocking" | "block_in_place", 1) => Function::Spawn,
        ("Iterator" | "IntoIterator" | "Option" | "Result" | "Vec" | "VecDeque", _, 1..)
        | ("Clone" | "ToOwned", _, 1..) => Function::Method,
        // A trait that is named after its method, as in `Clone::clone`.
        (_, _, 1..) if owner.eq_ignore_ascii_case(name) => Function::Method,
        _ => return None,
    })
}

/// Whether the function keeps its argument from being dropped.
pub fn is_disposal(owner: &str, name: &str) -> bool {
    matches!((owner, name), ("mem", "forget") | ("Box", "leak") | ("ManuallyDrop", "new"))
}
