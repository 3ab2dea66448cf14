//! Python scripts, packages and notebooks, parsed by Ruff and lowered to the object IR.

mod builtins;
mod cells;
mod lower;
mod nesting;

use super::object_ir::{Dialect, NameLookup};
use crate::source::Language;

pub static DIALECT: Dialect = Dialect {
    language: Language::Python,
    lower: lower::lower_file,
    name_lookup: NameLookup::Modules,
    get_method: builtins::get_method,
    get_function: builtins::get_function,
    get_type: builtins::get_type,
    call_method: "__call__",
    constructor: CONSTRUCTOR,
};

const CONSTRUCTOR: &str = "__init__";
