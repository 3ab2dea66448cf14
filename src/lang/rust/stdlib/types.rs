//! The table of type, trait and variant names.

/// How a generic type from the standard library, or one like it, holds its type arguments.
#[derive(Clone, Copy, PartialEq)]
pub enum Container {
    Pointer,
    /// A reference-counted pointer.
    SharedPointer,
    /// Allows writing through a shared reference.
    Cell,
    Optional,
    Collection,
    Map,
}

impl Container {
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "Box" | "Pin" | "Cow" | "Ref" | "RefMut" => Self::Pointer,
            "MutexGuard" | "RwLockReadGuard" | "RwLockWriteGuard" => Self::Pointer,
            "Lazy" | "LazyCell" | "LazyLock" => Self::Pointer,
            "Rc" | "Arc" => Self::SharedPointer,
            "RefCell" | "Cell" | "Mutex" | "RwLock" => Self::Cell,
            "Option" | "OnceCell" | "OnceLock" | "JoinHandle" => Self::Optional,
            "Vec" | "VecDeque" | "LinkedList" | "BinaryHeap" => Self::Collection,
            "SmallVec" | "ThinVec" | "Iter" | "IntoIter" => Self::Collection,
            _ if name.ends_with("Result") => Self::Optional,
            _ if name.ends_with("Set") => Self::Collection,
            _ if name.ends_with("Map") => Self::Map,
            _ => return None,
        })
    }
}

/// Error types that any other error converts to, and their `Result` aliases.
pub const CATCH_ALL_ERRORS: [&str; 9] = [
    "anyhow::Error",
    "anyhow::Result",
    "eyre::Error",
    "eyre::Report",
    "eyre::Result",
    "color_eyre::Report",
    "color_eyre::Result",
    "axum::BoxError",
    "tower::BoxError",
];

pub const CALLABLE_TRAITS: [&str; 3] = ["Fn", "FnMut", "FnOnce"];

/// What a trait bound implies about a type.
#[derive(Clone, Copy)]
pub enum TraitKind {
    Callable,
    Iterator,
    /// The type converts or resolves to the trait's last type argument.
    Transparent,
}

impl TraitKind {
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            _ if CALLABLE_TRAITS.contains(&name) => Self::Callable,
            "Into" | "AsRef" | "Borrow" | "Deref" | "Future" => Self::Transparent,
            _ if name.ends_with("Iterator") => Self::Iterator,
            _ => return None,
        })
    }
}

/// Whether `name` is in scope everywhere, and keeps its meaning if a glob import redefines it.
pub fn is_prelude_name(name: &str) -> bool {
    is_standard_variant(name) || matches!(name, "Option" | "Vec" | "Box" | "String" | "std")
}

/// Whether the type gives mutable access to the contents of a cell or a lock.
pub fn is_write_guard(name: &str) -> bool {
    matches!(name, "RefMut" | "MutexGuard" | "RwLockWriteGuard")
}

/// Whether `name` is a variant of `Option` or `Result`.
pub fn is_standard_variant(name: &str) -> bool {
    matches!(name, "Some" | "None" | "Ok" | "Err")
}

/// Whether the type's `new` only wraps its argument.
pub fn is_transparent_wrapper(name: &str) -> bool {
    matches!(name, "Box" | "Rc" | "Arc" | "Mutex" | "RwLock" | "RefCell" | "Lazy" | "LazyLock")
}

pub fn is_string_type(name: &str) -> bool {
    matches!(name, "str" | "String")
}

pub fn is_non_zero_type(name: &str) -> bool {
    name.starts_with("NonZero")
}

/// Whether the type is a number, a `bool` or a `char`.
pub fn is_primitive(name: &str) -> bool {
    matches!(name, "bool" | "char" | "f32" | "f64")
        || matches!(name.strip_prefix(['u', 'i']), Some("8" | "16" | "32" | "64" | "128" | "size"))
}

/// Whether the trait is a common one that has nothing to do with serialization.
pub fn is_standard_trait(name: &str) -> bool {
    matches!(name, "Clone" | "Copy" | "Debug" | "Default" | "Deref" | "Display" | "Drop" | "Eq")
        || matches!(name, "Error" | "From" | "FromStr" | "Hash" | "Iterator")
        || matches!(name, "Ord" | "PartialEq" | "PartialOrd")
}

pub fn is_atomic_ordering(name: &str) -> bool {
    matches!(name, "Relaxed" | "SeqCst" | "Acquire" | "Release" | "AcqRel")
}
