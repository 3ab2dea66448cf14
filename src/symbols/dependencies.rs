//! Records which functions a computation has read, so that its result can be reused after an edit
//! to any other function.
//!
//! Every fact about a signature or a body (its code, calls, loops or length) must be recorded here
//! whenever it is read, also from a language's own cache.

use std::cell::RefCell;

use rustc_hash::FxHashSet;

use super::FunctionId;
use crate::source::NameHash;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dependency {
    Body(FunctionId),
    Signature(FunctionId),
    /// The summary of what a function does to lineage, which most edits of its body do not change.
    Effects(FunctionId),
    /// The call cycle that a function is in, if any.
    Cycle(FunctionId),
    /// The set of functions that have a name.
    Definitions(NameHash),
    /// The set of locations at which a name occurs.
    Mentions(NameHash),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tracking {
    Enabled,
    #[default]
    Disabled,
}

thread_local! {
    static RECORDED: RefCell<Option<FxHashSet<Dependency>>> = const { RefCell::new(None) };
}

impl Dependency {
    pub fn record(self) {
        record_all(&[self]);
    }

    /// One dependency for each ASCII identifier in `text`.
    pub fn list_mentions(text: &str) -> impl Iterator<Item = Self> {
        let is_ascii = text.is_ascii();
        text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_')
            .filter(move |identifier| !identifier.is_empty() || !is_ascii)
            .map(|identifier| Self::Mentions(NameHash::new(identifier)))
    }
}

pub fn record_all(dependencies: &[Dependency]) {
    RECORDED.with_borrow_mut(|recorded| {
        recorded.iter_mut().for_each(|recorded| recorded.extend(dependencies));
    });
}

/// Whether the current thread's computation is being tracked.
pub fn get_tracking() -> Tracking {
    if RECORDED.with_borrow(Option::is_some) { Tracking::Enabled } else { Tracking::Disabled }
}

/// Runs `compute`, which must stay on this thread, and returns its result and its dependencies.
/// They are not added to those of an enclosing computation.
pub fn track<T>(tracking: Tracking, compute: impl FnOnce() -> T) -> (T, Box<[Dependency]>) {
    let outer = RECORDED.replace((tracking == Tracking::Enabled).then(FxHashSet::default));
    let result = compute();
    (result, RECORDED.replace(outer).into_iter().flatten().collect())
}
