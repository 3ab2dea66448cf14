//! An index of the names and name patterns in the models.

use rustc_hash::FxHashMap;

use crate::source::{Name, NameHash};

/// The first and the last normalized byte of a name.
type EndBytes = [Option<u8>; 2];

pub struct NameIndex<T> {
    exact: FxHashMap<NameHash, Vec<(Name, T)>>,
    /// The names with a `*`.
    patterns: Vec<(EndBytes, (Name, T))>,
}

impl<T> Default for NameIndex<T> {
    fn default() -> Self {
        Self { exact: FxHashMap::default(), patterns: Vec::new() }
    }
}

impl<T> NameIndex<T> {
    pub fn insert(&mut self, name: Name, value: T) {
        if name.contains('*') {
            self.patterns.push((get_end_bytes(&name), (name, value)));
        } else {
            self.exact.entry(NameHash::new(&name)).or_default().push((name, value));
        }
    }

    pub fn iter_by_hash(&self, hash: NameHash) -> impl Iterator<Item = &T> {
        self.exact.get(&hash).into_iter().flatten().map(|(_, value)| value)
    }

    /// The entries that may match a name: exact names before patterns, and the latest first.
    pub fn iter_candidates(&self, name: &str) -> impl Iterator<Item = &(Name, T)> + use<'_, T> {
        let [first, last] = get_end_bytes(name);
        let may_match = |own: Option<u8>, byte| own == Some(b'*') || own == byte;
        let patterns = (self.patterns.iter().rev())
            .filter(move |(ends, _)| may_match(ends[0], first) && may_match(ends[1], last));
        let exact = self.exact.get(&NameHash::new(name)).into_iter().flatten().rev();
        exact.chain(patterns.map(|(_, entry)| entry))
    }
}

fn get_end_bytes(name: &str) -> EndBytes {
    [normalize_name(name).next(), normalize_name(name).next_back()]
}

/// Ignores case and underscores.
pub fn normalize_name(name: &str) -> impl DoubleEndedIterator<Item = u8> + use<'_> {
    name.bytes().filter(|&byte| byte != b'_').map(|byte| byte.to_ascii_lowercase())
}

/// Compares a name with a pattern that may start or end in `*`.
pub fn matches_pattern<'a, I: DoubleEndedIterator<Item = u8>>(
    pattern: &'a str,
    name: &'a str,
    to_bytes: impl Fn(&'a str) -> I,
) -> bool {
    let mut name = to_bytes(name);
    match pattern.as_bytes() {
        [.., b'*'] => to_bytes(&pattern[..pattern.len() - 1]).all(|byte| name.next() == Some(byte)),
        [b'*', ..] => to_bytes(&pattern[1..]).rev().all(|byte| name.next_back() == Some(byte)),
        _ => to_bytes(pattern).eq(name),
    }
}
