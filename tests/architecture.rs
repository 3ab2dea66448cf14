//! Checks the import rules of `docs/architecture.md`.

use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use walkdir::WalkDir;

/// The top-level modules, lowest first. A module may name only those before it.
const LAYERS: &str = "budget source engines symbols trace facts verdict interpreter analysis jobs \
    lints lang check report lsp cli";
const LANGUAGE_USERS: [&str; 3] = ["lang", "check", "cli"];
const RUST_SYNTAX_CRATES: [&str; 3] = ["syn", "proc_macro2", "quote"];

/// Returns the index in [`LAYERS`] of `module`.
fn find_layer(module: &str) -> Option<usize> {
    LAYERS.split(' ').position(|layer| layer == module)
}

/// Returns the violations in `code`, which is the text of the module at `module_path`.
fn find_violations(module_path: &[&str], code: &str) -> Vec<String> {
    let Some(layer) = find_layer(module_path[0]) else {
        return vec![format!("is in module `{}`, which `LAYERS` does not list", module_path[0])];
    };
    let mut names = Vec::new();
    let tokens: TokenStream = code.parse().unwrap();
    let text = tokens.to_string();
    collect_root_names(tokens, module_path.len(), &mut names);
    // A sibling module that is imported under the name of a crate shadows that crate.
    let is_shadowed =
        |name: &str| text.split(';').any(|it| it.contains("use super") && it.contains(name));
    names.retain(|name| match name.as_str() {
        "lang" if !LANGUAGE_USERS.contains(&module_path[0]) => true,
        name if RUST_SYNTAX_CRATES.contains(&name) => {
            !module_path.starts_with(&["lang", "rust"]) && !is_shadowed(name)
        }
        name => find_layer(name).is_none_or(|imported| imported > layer),
    });
    names.iter().map(|name| format!("names `{name}`")).collect()
}

/// Collects the top-level modules and the [`RUST_SYNTAX_CRATES`] that paths in `tokens` start at.
/// `depth` is the number of `super` segments that lead to the crate root.
fn collect_root_names(tokens: TokenStream, depth: usize, names: &mut Vec<String>) {
    let tokens = Vec::from_iter(tokens);
    let words = Vec::from_iter(tokens.iter().map(|token| match token {
        TokenTree::Group(_) => String::new(),
        token => token.to_string(),
    }));
    let words = Vec::from_iter(words.iter().map(String::as_str));
    let super_prefix = ["super", ":", ":"].repeat(depth);
    for (index, token) in tokens.iter().enumerate() {
        let (before, after) = (&words[..index], &words[index + 1..]);
        let is_at_root = before.ends_with(&["crate", ":", ":"]) || before.ends_with(&super_prefix);
        match token {
            TokenTree::Group(group) if is_at_root => {
                let imports = group.stream().into_iter().map(|token| token.to_string());
                let imports = Vec::from_iter(imports);
                names.extend(imports.split(|it| it == ",").filter_map(|it| it.first().cloned()));
            }
            TokenTree::Group(group) => {
                let is_module = matches!(before, [.., "mod", _]);
                collect_root_names(group.stream(), depth + usize::from(is_module), names);
            }
            _ if is_at_root => names.push(token.to_string()),
            _ if RUST_SYNTAX_CRATES.contains(&words[index])
                && (after.starts_with(&[":", ":"]) || before.ends_with(&["use"])) =>
            {
                names.push(token.to_string());
            }
            _ => {}
        }
    }
}

#[test]
fn modules_import_only_lower_layers() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut violations = Vec::new();
    for entry in WalkDir::new(&root).sort_by_file_name() {
        let file = entry.unwrap().into_path();
        let relative = file.strip_prefix(&root).unwrap();
        let segments = relative.iter().map(|it| it.to_str().unwrap().trim_end_matches(".rs"));
        let module_path = Vec::from_iter(segments.filter(|&segment| segment != "mod"));
        if file.extension() == Some("rs".as_ref()) && !matches!(module_path[..], ["lib" | "main"]) {
            let found = find_violations(&module_path, &std::fs::read_to_string(&file).unwrap());
            violations.extend(found.iter().map(|it| format!("src/{} {it}", relative.display())));
        }
    }
    assert!(violations.is_empty(), "{}", violations.join("\n"));
}

#[test]
fn every_form_of_violation_is_detected() {
    for (module, code, expected_count) in [
        ("trace", "use crate::{source::{Name, Span}, trace::Op}; // crate::cli", 0),
        ("trace", "use crate::{source::Name, facts::Verdict, cli};", 2),
        ("trace", "fn run() { call!(crate::lints::run()); }", 1),
        ("trace::dump", "use super::super::verdict; mod tests { use super::super::Op; }", 1),
        ("trace", "use crate::*;", 1),
        ("lsp", "use crate::lang::rust;", 1),
        ("cli", "use crate::lang::rust;", 0),
        ("lang::python", "use syn; fn parse(_: proc_macro2::Span) { quote::quote!() }", 3),
        ("lang::rust::syntax", "use syn::File;", 0),
        ("jobs::config", "use super::{keys, quote}; fn run() { quote::quote_value(); }", 0),
        ("utilities", "", 1),
    ] {
        let violations = find_violations(&Vec::from_iter(module.split("::")), code);
        assert_eq!(violations.len(), expected_count, "{code}: {violations:?}");
    }
}
