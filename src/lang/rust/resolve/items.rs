//! Item ids, and accessors for the syntax that they identify.

use super::Program;
use crate::lang::rust::cargo::Crate;
use crate::lang::rust::syntax::has_identifier;
use crate::lang::rust::syntax::{Const, Function, Impl, ItemTree, Scope, TypeItem, ir};
use crate::source::{FileId, Location, Name, SourceFile, Span};
use crate::symbols::dependencies::Dependency;
use crate::symbols::{FunctionId, TypeId, UnitId};

/// Defines the ids of Rust-specific items. The language-neutral ids are in `symbols`.
macro_rules! item_ids {
    ($($(#[$doc:meta])* $id:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id {
            pub unit: UnitId,
            pub index: u32,
        }
    )*};
}

item_ids! {
    /// A module, or a function body that declares items.
    Module;
    ConstId;
    ImplId;
}

impl<'w> Program<'w> {
    pub fn get_scope(&self, id: Module) -> &'w Scope {
        &self.get_item_tree(id.unit).scopes[id.index as usize]
    }

    pub(super) fn get_imports(&self, id: Module) -> &'w ir::Imports {
        self.get_scope(id).imports(&self.get_source_file(id.unit).text)
    }

    pub fn get_type_module(&self, id: TypeId) -> Module {
        Module { unit: id.unit, index: self.get_type_item(id).scope }
    }

    /// The trait whose definition is `block`.
    pub(super) fn get_declared_trait(&self, block: ImplId) -> Option<TypeId> {
        self.get_impl(block).declared_trait.map(|index| TypeId { unit: block.unit, index })
    }

    pub fn get_function(&self, id: FunctionId) -> &'w Function {
        &self.get_item_tree(id.unit).functions[id.index as usize]
    }

    pub fn get_type_item(&self, id: TypeId) -> &'w TypeItem {
        &self.get_item_tree(id.unit).types[id.index as usize]
    }

    pub fn get_const(&self, id: ConstId) -> &'w Const {
        &self.get_item_tree(id.unit).consts[id.index as usize]
    }

    pub fn get_impl(&self, id: ImplId) -> &'w Impl {
        &self.get_item_tree(id.unit).impls[id.index as usize]
    }

    pub fn get_file_id(&self, unit: UnitId) -> FileId {
        self.graph.get_unit(unit).file
    }

    pub fn get_crate(&self, unit: UnitId) -> &'w Crate {
        self.graph.get_crate(self.graph.get_unit(unit).krate)
    }

    /// Whether an identifier in a function contains one of `names`.
    pub fn mentions_any(&self, id: FunctionId, names: &[Name]) -> bool {
        let text = &self.get_source_file(id.unit).text[self.get_function(id).span.to_range()];
        names.iter().any(|name| has_identifier(text, name, |it| it.contains(name.as_str())))
    }

    pub fn get_source_file(&self, unit: UnitId) -> &'w SourceFile {
        self.workspace.get_file(self.get_file_id(unit))
    }

    pub fn get_item_tree(&self, unit: UnitId) -> &'w ItemTree {
        self.item_trees[unit.index()]
    }

    pub fn get_location(&self, unit: UnitId, span: Span) -> Location {
        Location { file: self.get_file_id(unit), span }
    }

    pub fn get_signature(&self, id: FunctionId) -> Option<&'w ir::Signature> {
        Dependency::Signature(id).record();
        self.get_function(id).signature(&self.get_source_file(id.unit).text).ok()
    }

    /// Whether an identifier or a keyword in the signature contains `substring`.
    pub fn signature_contains(&self, id: FunctionId, substring: &str) -> bool {
        Dependency::Signature(id).record();
        self.get_function(id).header_contains(&self.get_source_file(id.unit).text, substring)
    }

    pub fn get_body(&self, id: FunctionId) -> Option<&'w ir::Body> {
        self.get_item_tree(id.unit)
            .get_body(self.read_function(id), &self.get_source_file(id.unit).text)?
            .ok()
    }

    /// Returns the function and records, for the incremental cache, a dependency on its body.
    pub fn read_function(&self, id: FunctionId) -> &'w Function {
        Dependency::Body(id).record();
        self.get_function(id)
    }

    pub fn get_type_definition(&self, id: TypeId) -> Option<&'w ir::TypeDef> {
        self.get_type_item(id).definition(&self.get_source_file(id.unit).text)
    }

    pub fn get_impl_header(&self, id: ImplId) -> Option<&'w ir::ImplHeader> {
        self.get_impl(id).header(&self.get_source_file(id.unit).text)
    }

    pub fn get_parent_impl(&self, id: FunctionId) -> Option<ImplId> {
        self.get_function(id).parent_impl.map(|index| ImplId { unit: id.unit, index })
    }
}
