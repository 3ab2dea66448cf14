//! The tables of identifiers that are recognized without a receiver type or an arity.

use super::{Role, has_role, is_primitive};

/// Methods that return the same value in another type or wrapper.
pub const CONVERSION_METHODS: &str = "as_ref as_slice as_str borrow borrow_mut cloned collect \
    copied expect into into_iter into_owned iter to_string try_into unwrap unwrap_or \
    unwrap_or_default";
pub const COPY_METHODS: &str = "clone to_owned to_vec";
/// Slice and iterator methods that do not modify the list.
pub const READ_ONLY_METHODS: &str = "any by_ref chunks contains count enumerate filter filter_map \
    find find_map first flat_map flatten fold for_each get is_empty last len map max max_by_key \
    min min_by_key nth position rev skip sum take try_for_each windows zip";

/// The functions that end the process, each with its module.
pub const EXIT_FUNCTIONS: [(&str, &str); 2] = [("process", "exit"), ("process", "abort")];

/// Whether `identifier` is `mut`, or a method that may return a mutable reference.
pub fn may_borrow_mutably(identifier: &str) -> bool {
    identifier.ends_with("mut") || identifier == "entry" || has_role(identifier, Role::CellAccess)
}

/// Whether a type or an expression that starts with `identifier` is a primitive or a string.
pub fn starts_scalar_expression(identifier: &str) -> bool {
    is_primitive(identifier) || matches!(identifier, "String" | "format" | "true" | "false")
}

/// Whether the method of a number, an `Option` or a collection has no side effects.
pub fn is_pure_method(name: &str) -> bool {
    matches!(name, "is_multiple_of" | "len" | "is_some" | "is_none" | "min" | "max" | "clone")
}

/// Whether code that contains `identifier` may hold a value that is not `Send`.
pub fn suggests_non_send_value(identifier: &str) -> bool {
    matches!(identifier, "impl" | "dyn" | "Rc" | "Cell" | "RefCell" | "rng" | "thread_rng")
        || matches!(identifier, "lock" | "read" | "write" | "borrow" | "borrow_mut" | "entered")
}
