//! Checks the tables against the stable API that the toolchain's `rustdoc` renders.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use super::{Method, find_function, get_method};
use crate::interpreter::intrinsics::{CollectionOperation, Lookup};

/// Whether a method has a meaning for one kind of receiver.
type HasOperation = fn(&Method) -> bool;

/// The items to check, by their paths in `std`. The page of `Vec` includes the methods of slices.
const ITEMS: [(&str, HasOperation); 3] = [
    (
        "vec::Vec collections::VecDeque collections::LinkedList collections::BinaryHeap \
         collections::HashMap collections::HashSet collections::BTreeMap collections::BTreeSet \
         iter::Iterator iter::DoubleEndedIterator iter::ExactSizeIterator iter::Extend \
         iter::Peekable ops::Range ops::RangeInclusive",
        |method| method.collection.is_some() || method.conversion.is_some(),
    ),
    ("option::Option result::Result collections::hash_map::Entry", |it| it.optional.is_some()),
    (
        "boxed::Box rc::Rc sync::Arc borrow::Cow pin::Pin cell::Cell cell::RefCell sync::Mutex \
         sync::RwLock iter mem array",
        |method| {
            let untracked = CollectionOperation::Lookup(Lookup::Untracked);
            method.cell.is_some()
                || method.untyped.is_some()
                || method.collection == Some(untracked)
        },
    ),
];

struct Signature {
    name: String,
    has_receiver: bool,
    /// Without the receiver.
    arity: usize,
}

#[test]
fn every_stable_function_is_classified() {
    let directory = tempfile::tempdir().unwrap();
    let paths = ITEMS.iter().flat_map(|(paths, _)| paths.split(' '));
    let source = format!("#[doc(inline)] pub use std::{{{}}};", Vec::from_iter(paths).join(","));
    fs::write(directory.path().join("api.rs"), source).unwrap();
    let status = Command::new("rustdoc").arg("api.rs").current_dir(&directory).status().unwrap();
    assert!(status.success(), "rustdoc failed with {status}");

    let mut unclassified = BTreeSet::new();
    for (paths, has_operation) in ITEMS {
        for owner in paths.split(' ').filter_map(|path| path.rsplit("::").next()) {
            let root = directory.path().join("doc/api").display().to_string();
            let patterns = [format!("{root}/*.{owner}.html"), format!("{root}/{owner}/fn.*.html")];
            let pages = patterns.iter().flat_map(|pattern| glob::glob(pattern).unwrap());
            let signatures: Vec<_> = pages
                .flat_map(|page| list_signatures(&fs::read_to_string(page.unwrap()).unwrap()))
                .collect();
            assert!(!signatures.is_empty(), "rustdoc lists no stable function of `{owner}`");
            for Signature { name, has_receiver, arity } in signatures {
                let is_classified = if has_receiver {
                    let method = get_method(&name, arity);
                    has_operation(&method) || method.universal.is_some()
                } else {
                    find_function(owner, &name, arity).is_some()
                };
                if !is_classified {
                    unclassified.insert(format!("{owner}::{name}, arity {arity}"));
                }
            }
        }
    }
    assert!(unclassified.is_empty(), "the tables lack {unclassified:#?}");
}

/// The stable functions that `page` declares, without its trait implementations.
fn list_signatures(page: &str) -> Vec<Signature> {
    let section_starts = ["trait-implementations", "foreign-impls", "implementors"]
        .map(|id| page.find(&format!("<h2 id=\"{id}\"")).unwrap_or(page.len()));
    let page = &page[..section_starts.into_iter().min().unwrap()];
    let is_function_page = page.contains("<body class=\"rustdoc fn\"");
    let (start, end) = if is_function_page {
        ("<pre class=\"rust item-decl\">", "</pre>")
    } else {
        ("<h4 class=\"code-header\">", "</section>")
    };
    let items = page.split(start).skip(1).filter_map(|item| item.split_once(end));
    items
        .filter(|(_, rest)| {
            !rest.starts_with("<span class=\"item-info\"><div class=\"stab unstable")
        })
        .filter_map(|(declaration, _)| parse_signature(declaration))
        .collect()
}

/// Returns `None` if the HTML `declaration` is that of a type or a constant.
fn parse_signature(declaration: &str) -> Option<Signature> {
    let text: String = declaration.split(['<', '>']).step_by(2).collect();
    let text = html_escape::decode_html_entities(&text);
    let (_, rest) = text.split_once("fn ")?;
    let (name, _) = rest.split_once(['<', '('])?;
    let (_, parameters) = rest.split_once('(')?;
    let parameters = parameters.split("where").next()?;
    let has_receiver = parameters.split([',', ':', ')']).next()?.ends_with("self");
    let arity = parameters.matches(": ").count() - parameters.matches("self: ").count();
    Some(Signature { name: name.into(), has_receiver, arity })
}
