//! What a type's `Drop` implementation does to a chain of nodes.

use super::{ImplId, Program};
use crate::lang::rust::syntax::has_identifier;
use crate::source::Name;
use crate::symbols::{FunctionId, FunctionTable, LineageClass, Type, TypeId, TypeTable};

impl Program<'_> {
    fn is_in_default_build(&self, block: ImplId) -> bool {
        let package = self.graph.get_package(self.graph.get_unit(block.unit).krate);
        package.is_none_or(|package| {
            let mut required = self.get_impl(block).required_features.iter();
            required.all(|feature| package.default_features.iter().any(|it| it == feature))
        })
    }

    /// The type's `drop`, and the functions that it may call and that satisfy `is_callee`.
    fn list_drop_functions(
        &self,
        ty: TypeId,
        is_callee: impl Fn(FunctionId) -> bool,
    ) -> Vec<FunctionId> {
        let is_drop = |block: &ImplId| self.get_impl(*block).trait_name.as_deref() == Some("Drop");
        let blocks = self.iter_impls(ty).filter(is_drop).filter(|&it| self.is_in_default_build(it));
        let drops: Vec<_> = blocks.flat_map(|block| self.iter_impl_functions(block)).collect();
        let calls = drops.iter().flat_map(|&id| self.read_calls(id));
        let named = calls.flat_map(|call| self.list_functions_named(call.name));
        drops.iter().chain(named.filter(|&&id| is_callee(id))).copied().collect()
    }

    pub(super) fn has_loop_in_drop(&self, ty: TypeId) -> bool {
        let is_callee = |id| {
            self.get_parent_impl(id).is_none()
                || self.find_methods(&Type::user_defined(ty), &self.get_function(id).name)[..]
                    == [id]
        };
        let functions = self.list_drop_functions(ty, is_callee);
        functions.into_iter().any(|id| self.read_function(id).summary.has_loop())
    }

    /// Whether dropping `ty` names a recursive field of a struct of `class`, but never `link`.
    pub(super) fn is_link_unnamed_in_drop(
        &self,
        ty: TypeId,
        class: LineageClass,
        link: &Name,
    ) -> bool {
        let functions = self.list_drop_functions(ty, |id| self.is_visible(ty.unit, id.unit));
        let is_named = |name: &Name| {
            functions.iter().any(|&id| {
                let text = &self.get_source_file(id.unit).text;
                has_identifier(&text[self.read_function(id).span.to_range()], name, |it| it == name)
            })
        };
        let has_named_sibling = |owner: TypeId| {
            let fields = self.get_declared_fields(owner, None);
            fields.iter().any(|field| field.name == *link)
                && fields
                    .iter()
                    .any(|it| self.owns_class(owner, &it.ty, class) && is_named(&it.name))
        };
        !is_named(link) && self.list_class_types(class).into_iter().any(has_named_sibling)
    }
}
