//! Identifiers.

use std::hash::Hasher;

use rustc_hash::FxHasher;

/// An identifier or a short string.
pub type Name = smol_str::SmolStr;

/// A hash of an identifier that ignores case and underscores, for cheap "may mention" tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NameHash(u32);

impl NameHash {
    pub fn new(identifier: &str) -> Self {
        let mut hasher = FxHasher::default();
        for byte in identifier.bytes().filter(|&byte| byte != b'_') {
            hasher.write_u8(byte.to_ascii_lowercase());
        }
        Self(hasher.finish() as u32)
    }
}
