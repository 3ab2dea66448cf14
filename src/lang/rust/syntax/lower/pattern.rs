//! Patterns, which also declare the variables that they bind.

use super::{Lowerer, collect_exact, member, name, position};
use crate::lang::rust::syntax::ir::{Local, Param, Path, Pattern, Slot, Type};

impl Lowerer<'_> {
    pub fn lower_pattern(&mut self, pattern: &syn::Pat) -> Pattern {
        self.lower_subpattern(pattern, self.locals.len() as Slot)
    }

    /// A pattern that always matches, in which an identifier is a variable whatever its case.
    pub fn lower_irrefutable_pattern(&mut self, pattern: &syn::Pat) -> Pattern {
        match pattern {
            syn::Pat::Ident(binding) => self.lower_binding(binding, self.locals.len() as Slot),
            syn::Pat::Tuple(tuple) => Pattern::Tuple(collect_exact(
                tuple.elems.iter().map(|element| self.lower_irrefutable_pattern(element)),
            )),
            _ => self.lower_pattern(pattern),
        }
    }

    pub fn lower_typed_pattern(&mut self, pattern: &syn::Pat) -> Param {
        match pattern {
            syn::Pat::Type(typed) => Param {
                pattern: self.lower_irrefutable_pattern(&typed.pat),
                ty: self.lower_type(&typed.ty),
            },
            _ => Param { pattern: self.lower_irrefutable_pattern(pattern), ty: Type::Unknown },
        }
    }

    /// `first` is the whole pattern's first slot: the alternatives of an `|` share their variables.
    fn lower_subpattern(&mut self, pattern: &syn::Pat, first: Slot) -> Pattern {
        match pattern {
            // Only name resolution can tell `None` from a variable, and convention is as good.
            syn::Pat::Ident(binding)
                if name(&binding.ident).starts_with(char::is_uppercase)
                    && binding.mutability.is_none()
                    && binding.subpat.is_none() =>
            {
                let path = Path { segments: vec![name(&binding.ident)], args: Vec::new() };
                Pattern::Variant { path, fields: Vec::new() }
            }
            syn::Pat::Ident(binding) => self.lower_binding(binding, first),
            syn::Pat::Reference(inner) => {
                Pattern::Deref(Box::new(self.lower_subpattern(&inner.pat, first)))
            }
            syn::Pat::Paren(inner) => self.lower_subpattern(&inner.pat, first),
            syn::Pat::Type(inner) => self.lower_subpattern(&inner.pat, first),
            syn::Pat::Guard(inner) => self.lower_subpattern(&inner.pat, first),
            syn::Pat::Rest(_) => Pattern::Rest,
            syn::Pat::Tuple(tuple) => Pattern::Tuple(self.lower_subpatterns(&tuple.elems, first)),
            syn::Pat::Slice(slice) => Pattern::Slice(self.lower_subpatterns(&slice.elems, first)),
            syn::Pat::Or(or) => Pattern::Or(self.lower_subpatterns(&or.cases, first)),
            syn::Pat::Path(path) => {
                Pattern::Variant { path: self.lower_path(&path.path), fields: Vec::new() }
            }
            syn::Pat::TupleStruct(variant) => {
                Pattern::Variant {
                    path: self.lower_path(&variant.path),
                    fields: collect_exact(variant.elems.iter().enumerate().map(
                        |(index, field)| (position(index), self.lower_subpattern(field, first)),
                    )),
                }
            }
            syn::Pat::Struct(variant) => Pattern::Variant {
                path: self.lower_path(&variant.path),
                fields: collect_exact(variant.fields.iter().map(|field| {
                    (member(&field.member), self.lower_subpattern(&field.pat, first))
                })),
            },
            syn::Pat::Lit(literal) => Pattern::Value(Box::new(self.lower_literal(&literal.lit))),
            syn::Pat::Range(range) => Pattern::Value(Box::new(self.lower_range(range))),
            _ => Pattern::Wildcard,
        }
    }

    fn lower_subpatterns<'a>(
        &mut self,
        patterns: impl IntoIterator<Item = &'a syn::Pat, IntoIter: ExactSizeIterator>,
        first: Slot,
    ) -> Vec<Pattern> {
        collect_exact(patterns.into_iter().map(|pattern| self.lower_subpattern(pattern, first)))
    }

    fn lower_binding(&mut self, binding: &syn::PatIdent, first: Slot) -> Pattern {
        let name = name(&binding.ident);
        let slot = match self.visible.get(&name) {
            Some(&slot) if slot >= first => slot,
            _ => self.declare(Local {
                name,
                span: self.convert_span(binding.ident.span()),
                is_used: false,
                is_mutable: binding.mutability.is_some(),
            }),
        };
        let inner =
            binding.subpat.as_ref().map(|(_, inner)| Box::new(self.lower_subpattern(inner, first)));
        Pattern::Bind { slot, is_by_reference: binding.by_ref.is_some(), inner }
    }
}
