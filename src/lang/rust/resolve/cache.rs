//! Cached query results. They are stored per unit to keep lock contention low.

use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::paths::Lookup;
use super::type_graph::Component;
use super::type_table::SearchedCode;
use super::{ImplId, Namespace, Program};
use crate::engines::ModelTypeId;
use crate::source::Name;
use crate::symbols::{FieldKey, FunctionId, LineageClass, Type, TypeId, UnitId};

/// Each slice is parallel to a list of the unit's item tree.
pub(super) struct UnitCache {
    types: Box<[TypeCache]>,
    pub self_types: Box<[RacyOnce<Type>]>,
    pub implemented_traits: Box<[RacyOnce<Option<TypeId>>]>,
    pub return_types: Box<[RacyOnce<Type>]>,
    tables: Mutex<Tables>,
}

#[derive(Default)]
pub(super) struct TypeCache {
    pub model_type: RacyOnce<Option<ModelTypeId>>,
    pub component: RacyOnce<Component>,
    pub may_contain_lineage: RacyOnce<bool>,
    /// For the type that identifies a lineage class, the types of that class.
    pub class_types: RacyOnce<Vec<TypeId>>,
    pub shares_children: RacyOnce<bool>,
    pub shared_fields: RacyOnce<Vec<FieldKey>>,
    pub impls: RacyOnce<Box<[ImplId]>>,
    /// The fields of a struct or the variants of an enum, by name.
    pub member_indices: RacyOnce<FxHashMap<Name, usize>>,
}

/// In each key, a `u32` is the index of a scope or of a type in the unit.
#[derive(Default)]
pub(super) struct Tables {
    pub names: FxHashMap<(u32, Name, Namespace), Lookup>,
    /// The last part of the key is whether the importer sees the private imports of the scope.
    pub glob_names: FxHashMap<(u32, Name, Namespace, bool), Lookup>,
    pub methods: FxHashMap<(u32, Name), Arc<[FunctionId]>>,
    pub extension_methods: FxHashMap<(ModelTypeId, Name), Arc<[FunctionId]>>,
    pub mentions_tracked_type: FxHashMap<(ModelTypeId, SearchedCode), bool>,
    /// For a crate root: whether the crate, a dependency or a dependent mentions a tracked type.
    pub links_tracked_type: FxHashMap<ModelTypeId, bool>,
    pub identifiers: FxHashMap<Name, bool>,
    /// A field is identified by its address.
    pub recursive_fields: FxHashMap<(usize, LineageClass), bool>,
    pub field_types: FxHashMap<(u32, usize), Type>,
}

/// A `OnceLock` that holds no lock while it computes its value, so that mutually dependent queries
/// cannot deadlock. Several threads may compute the value; the first result is kept.
#[derive(Default)]
pub(super) struct RacyOnce<T>(OnceLock<T>);

impl<T> RacyOnce<T> {
    pub fn get(&self) -> Option<&T> {
        self.0.get()
    }

    pub fn get_or_init(&self, compute: impl FnOnce() -> T) -> &T {
        self.get().unwrap_or_else(|| {
            let value = compute();
            self.0.get_or_init(|| value)
        })
    }
}

impl Program<'_> {
    pub(super) fn get_unit_cache(&self, unit: UnitId) -> &UnitCache {
        fn create_entries<T: Default>(count: usize) -> Box<[T]> {
            (0..count).map(|_| T::default()).collect()
        }
        self.caches[unit.index()].get_or_init(|| {
            let items = self.get_item_tree(unit);
            Box::new(UnitCache {
                types: create_entries(items.types.len()),
                self_types: create_entries(items.impls.len()),
                implemented_traits: create_entries(items.impls.len()),
                return_types: create_entries(items.functions.len()),
                tables: Mutex::default(),
            })
        })
    }

    pub(super) fn get_type_cache(&self, id: TypeId) -> &TypeCache {
        &self.get_unit_cache(id.unit).types[id.index as usize]
    }

    /// Looks up `key` in a table of `unit`. The lock is not held while `compute` runs.
    pub(super) fn get_or_compute<K: Hash + Eq, V: Clone>(
        &self,
        unit: UnitId,
        select_table: impl Fn(&mut Tables) -> &mut FxHashMap<K, V>,
        key: K,
        compute: impl FnOnce() -> V,
    ) -> V {
        let tables = &self.get_unit_cache(unit).tables;
        // The tables hold only complete values, so they are valid after another thread panics.
        let lock = || tables.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(cached) = select_table(&mut lock()).get(&key) {
            return cached.clone();
        }
        let value = compute();
        select_table(&mut lock()).insert(key, value.clone());
        value
    }
}
