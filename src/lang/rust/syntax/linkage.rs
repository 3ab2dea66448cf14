//! What the scan of a file needs from other files. Each file is first scanned alone, and
//! `cargo::link` then supplies the definitions that it names.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::source::Name;

/// A `macro_rules!` definition.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct MacroDefinition {
    /// Excludes the enclosing delimiters.
    pub rules: Arc<str>,
    /// The macros that its rules call.
    pub callees: Vec<Name>,
    /// Whether it has a loop, or may assign to, call or mutably borrow an argument.
    pub has_effects: bool,
}

/// The names that a file uses and does not define.
#[derive(Debug, Default)]
pub struct FreeNames {
    pub macros: BTreeSet<Name>,
    /// Those of `macros` that are called where an item is expected.
    pub item_macros: BTreeSet<Name>,
    /// The constants that `at-most` directives name.
    pub constants: BTreeSet<Name>,
}

#[derive(Debug, Default, PartialEq, Hash)]
pub struct Linkage {
    /// Each macro follows those that it calls.
    pub macros: Vec<(Name, MacroDefinition)>,
    pub constants: Vec<(Name, u64)>,
    /// Whether `include!` pastes the file into a module, whose names are then visible in it.
    pub is_included: bool,
}

impl Linkage {
    /// Whether it changes the items, the token summaries or the directives of a file. Otherwise it
    /// is needed only to parse a body.
    pub fn affects_scan(&self, names: &FreeNames) -> bool {
        self.is_included
            || !self.constants.is_empty()
            || self
                .macros
                .iter()
                .any(|(name, it)| it.has_effects || names.item_macros.contains(name))
    }
}
