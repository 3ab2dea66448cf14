//! Scala 2 and 3: a lowering from `tree-sitter-scala`, and the tables of the standard library.

mod library;
mod lower;
mod scan;
mod tree;

use super::object_ir::{Dialect, NameLookup};
use crate::source::Language;

pub static DIALECT: Dialect = Dialect {
    language: Language::Scala,
    lower: lower::lower_file,
    name_lookup: NameLookup::Packages(scan::list_defined_names),
    get_method: library::get_method,
    get_function: library::get_function,
    get_type: library::get_type,
    call_method: "apply",
    constructor: lower::THIS,
};
