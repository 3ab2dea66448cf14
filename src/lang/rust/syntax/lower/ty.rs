//! Types, paths and generics.

use super::{Lowerer, collect_exact, name};
use crate::lang::rust::syntax::ir::{Generic, Path, Type};

impl Lowerer<'_> {
    pub fn lower_type(&mut self, ty: &syn::Type) -> Type {
        match ty {
            syn::Type::Path(path) if path.qself.is_none() => {
                Type::Path(self.lower_path(&path.path))
            }
            syn::Type::Reference(reference) => Type::Reference {
                is_mutable: reference.mutability.is_some(),
                referent: Box::new(self.lower_type(&reference.elem)),
            },
            syn::Type::Tuple(tuple) => {
                Type::Tuple(tuple.elems.iter().map(|ty| self.lower_type(ty)).collect())
            }
            syn::Type::Slice(slice) => Type::Slice(Box::new(self.lower_type(&slice.elem))),
            syn::Type::Array(array) => {
                Type::Array(Box::new(self.lower_type(&array.elem)), self.lower_boxed(&array.len))
            }
            syn::Type::TraitObject(object) => Type::Dyn(self.lower_bounds(&object.bounds)),
            syn::Type::ImplTrait(opaque) => Type::Impl(self.lower_bounds(&opaque.bounds)),
            syn::Type::Paren(inner) => self.lower_type(&inner.elem),
            _ => Type::Unknown,
        }
    }

    pub fn lower_return_type(&mut self, output: &syn::ReturnType) -> Option<Type> {
        match output {
            syn::ReturnType::Default => None,
            syn::ReturnType::Type(_, ty) => Some(self.lower_type(ty)),
        }
    }

    pub fn lower_path(&mut self, path: &syn::Path) -> Path {
        let with_args = path.segments.iter().rfind(|segment| !segment.arguments.is_none());
        let args = match with_args.map(|segment| &segment.arguments) {
            Some(syn::PathArguments::AngleBracketed(args)) => self.lower_type_args(args),
            Some(syn::PathArguments::Parenthesized(call)) => {
                self.lower_return_type(&call.output).into_iter().collect()
            }
            _ => Vec::new(),
        };
        let mut segments = collect_exact(path.segments.iter().map(|segment| name(&segment.ident)));
        // Only edition 2015 has `::Item`, where it is an item of the crate root.
        if path.leading_colon.is_some() && segments.len() == 1 {
            segments.insert(0, "crate".into());
        }
        Path { segments, args }
    }

    pub fn lower_type_args(&mut self, args: &syn::AngleBracketedGenericArguments) -> Vec<Type> {
        let lower = |arg: &syn::GenericArgument| match arg {
            syn::GenericArgument::Type(ty) => Some(self.lower_type(ty)),
            syn::GenericArgument::AssocType(assoc) => Some(self.lower_type(&assoc.ty)),
            _ => None,
        };
        let mut types = Vec::with_capacity(args.args.len());
        types.extend(args.args.iter().filter_map(lower));
        types
    }

    fn lower_bounds<'a>(
        &mut self,
        bounds: impl IntoIterator<Item = &'a syn::TypeParamBound>,
    ) -> Vec<Path> {
        let lower = |bound: &syn::TypeParamBound| match bound {
            syn::TypeParamBound::Trait(bound) => Some(self.lower_path(&bound.path)),
            _ => None,
        };
        bounds.into_iter().filter_map(lower).collect()
    }

    pub fn lower_generics(&mut self, generics: &syn::Generics) -> Vec<Generic> {
        let mut lowered: Vec<Generic> = generics
            .type_params()
            .map(|param| Generic {
                name: name(&param.ident),
                bounds: self.lower_bounds(&param.bounds),
            })
            .collect();
        for predicate in generics.where_clause.iter().flat_map(|clause| &clause.predicates) {
            if let syn::WherePredicate::Type(predicate) = predicate
                && let syn::Type::Path(bounded) = &predicate.bounded_ty
                && let Some(generic) =
                    lowered.iter_mut().find(|generic| bounded.path.is_ident(&generic.name))
            {
                generic.bounds.extend(self.lower_bounds(&predicate.bounds));
            }
        }
        lowered
    }
}
