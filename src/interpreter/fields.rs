//! The assigned fields of an object.

use std::ops::{Deref, DerefMut};
use std::rc::Rc;
use std::slice;

use rustc_hash::FxHashMap;

use super::Value;
use crate::symbols::FieldKey;

/// A linear search is faster than an index for up to this many fields.
const MAX_UNINDEXED_FIELDS: usize = 16;

type Field = (FieldKey, Value);

/// In the order of their first assignment. A key must not be modified in place.
#[derive(Clone, Default)]
pub struct Fields {
    entries: Vec<Field>,
    indices: Option<Rc<FxHashMap<FieldKey, usize>>>,
}

impl Fields {
    pub fn find_index(&self, key: &FieldKey) -> Option<usize> {
        match &self.indices {
            Some(indices) => indices.get(key).copied(),
            None => self.entries.iter().position(|(known, _)| known == key),
        }
    }

    pub fn push(&mut self, field: Field) {
        if let Some(indices) = &mut self.indices {
            Rc::make_mut(indices).entry(field.0.clone()).or_insert(self.entries.len());
        }
        self.entries.push(field);
        if self.indices.is_none() {
            self.rebuild_indices();
        }
    }

    pub fn retain(&mut self, should_retain: impl FnMut(&Field) -> bool) {
        self.entries.retain(should_retain);
        self.rebuild_indices();
    }

    fn rebuild_indices(&mut self) {
        let indices = self.entries.iter().enumerate().map(|(index, (key, _))| (key.clone(), index));
        let is_indexed = self.entries.len() > MAX_UNINDEXED_FIELDS;
        self.indices = is_indexed.then(|| Rc::new(indices.rev().collect()));
    }
}

impl From<Vec<Field>> for Fields {
    fn from(entries: Vec<Field>) -> Self {
        let mut fields = Self { entries, indices: None };
        fields.rebuild_indices();
        fields
    }
}

impl Deref for Fields {
    type Target = [Field];

    fn deref(&self) -> &[Field] {
        &self.entries
    }
}

impl DerefMut for Fields {
    fn deref_mut(&mut self) -> &mut [Field] {
        &mut self.entries
    }
}

impl<'a> IntoIterator for &'a Fields {
    type Item = &'a Field;
    type IntoIter = slice::Iter<'a, Field>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a> IntoIterator for &'a mut Fields {
    type Item = &'a mut Field;
    type IntoIter = slice::IterMut<'a, Field>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}
