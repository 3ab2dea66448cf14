//! The table of macro and attribute names.

/// A macro that is lowered to the equivalent syntax.
#[derive(Clone, Copy)]
pub enum MacroKind {
    Abort,
    Assert,
    AssertEqual,
    /// Evaluates to its argument.
    Identity,
    Try,
    List,
    Matches,
    Select,
    CfgSelect,
}

pub fn find_macro(name: &str) -> Option<MacroKind> {
    Some(match name {
        "panic" | "unreachable" | "todo" | "unimplemented" => MacroKind::Abort,
        "assert" => MacroKind::Assert,
        "assert_eq" => MacroKind::AssertEqual,
        "dbg" | "pin" => MacroKind::Identity,
        "try" => MacroKind::Try,
        "vec" | "smallvec" => MacroKind::List,
        "matches" => MacroKind::Matches,
        "cfg_select" => MacroKind::CfgSelect,
        "select" | "select_biased" => MacroKind::Select,
        _ if name.ends_with("bail") => MacroKind::Abort,
        _ if name.ends_with("ensure") => MacroKind::Assert,
        _ => return None,
    })
}

/// Whether the macro's value is fixed at compile time.
pub fn is_build_constant(name: &str) -> bool {
    matches!(name, "cfg" | "env" | "option_env")
}

/// Whether the macro evaluates to an `Err`, as DataFusion's `plan_err!` does.
pub fn is_error_macro(name: &str) -> bool {
    name.ends_with("_err")
}

pub fn is_test_attribute(name: &str) -> bool {
    matches!(name, "test" | "bench" | "rstest" | "test_case" | "quickcheck" | "proptest")
}

/// Whether the macro formats its arguments, and always evaluates them.
pub fn is_formatting_macro(name: &str) -> bool {
    matches!(name, "print" | "println" | "eprint" | "eprintln" | "format")
}
