//! Signatures, bodies, type definitions, constants and imports.

use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;

use super::{Lowerer, Macros, collect_exact, name, parse, position};
use crate::lang::rust::syntax::code::Code;
use crate::lang::rust::syntax::ir::{
    Body, ConstDef, Expr, Field, ImplHeader, Local, Param, Path, Pattern, Signature, Type, TypeDef,
    TypeDefKind, Variant,
};
use crate::lang::rust::syntax::lexer;
use crate::source::{Name, SyntaxError};

pub fn parse_signature(text: &str, code: &Code) -> Result<Signature, SyntaxError> {
    let source = code.get_text(text).trim_end_matches(';');
    parse(source, code, syn::Signature::parse, |lowerer, signature| Signature {
        generics: lowerer.lower_generics(&signature.generics),
        has_receiver: signature.receiver().is_some(),
        params: collect_exact(signature.inputs.iter().map(|input| lowerer.lower_param(input))),
        output: lowerer.lower_return_type(&signature.output),
        locals: std::mem::take(&mut lowerer.locals),
    })
}

pub fn parse_body<'a>(
    text: &str,
    code: &Code,
    signature: &Signature,
    macros: Macros<'a>,
) -> Result<Body, SyntaxError> {
    let source = code.get_text(text);
    // Non-ASCII text makes span computation slow, and is mostly in comments.
    let bare = (!source.is_ascii()).then(|| lexer::blank_comments(source));
    // Unlike `Block`, this accepts inner attributes.
    parse(bare.as_deref().unwrap_or(source), code, syn::ExprBlock::parse, |lowerer, block| {
        lowerer.macros = Some(macros);
        for local in &signature.locals {
            lowerer.declare(local.clone());
        }
        let value = lowerer.lower_block(&block.block, None);
        lowerer.finish_body(value)
    })
}

pub fn parse_const_def(text: &str, code: &Code) -> Result<ConstDef, SyntaxError> {
    let parts = |input: ParseStream| match input.parse()? {
        syn::Item::Const(item) => Ok((item.ty, item.expr)),
        syn::Item::Static(item) => Ok((item.ty, item.expr)),
        _ => Err(input.error("expected a constant with a value")),
    };
    parse(code.get_text(text), code, parts, |lowerer, (ty, value)| ConstDef {
        ty: lowerer.lower_type(ty),
        body: {
            let value = lowerer.lower_expr(value);
            lowerer.finish_body(value)
        },
    })
}

pub fn parse_type_def(text: &str, code: &Code) -> Result<TypeDef, SyntaxError> {
    // syn would parse doc comments as attributes, and they are often most of the text.
    let source = lexer::blank_comments(code.get_text(text));
    parse(&source, code, syn::Item::parse, |lowerer, item| {
        let (attrs, generics, shape) = match item {
            syn::Item::Struct(item) => (
                &item.attrs,
                &item.generics,
                TypeDefKind::Struct(lowerer.lower_fields(&item.fields)),
            ),
            syn::Item::Enum(item) => {
                let variant = |variant: &syn::Variant| Variant {
                    name: name(&variant.ident),
                    fields: lowerer.lower_fields(&variant.fields),
                };
                (
                    &item.attrs,
                    &item.generics,
                    TypeDefKind::Enum(item.variants.iter().map(variant).collect()),
                )
            }
            syn::Item::Type(item) => {
                (&item.attrs, &item.generics, TypeDefKind::Alias(lowerer.lower_type(&item.ty)))
            }
            _ => (&Vec::new(), &syn::Generics::default(), TypeDefKind::Alias(Type::Unknown)),
        };
        let has_argument = |word| has_serde_argument(attrs, word);
        let wraps_variants =
            has_argument("content") || !(has_argument("tag") || has_argument("untagged"));
        TypeDef {
            generics: lowerer.lower_generics(generics),
            derives: list_derives(attrs),
            wraps_variants,
            kind: shape,
        }
    })
}

fn has_serde_argument(attrs: &[syn::Attribute], word: &str) -> bool {
    let lists = attrs.iter().filter_map(|attr| attr.meta.require_list().ok());
    let mut tokens =
        lists.filter(|list| list.path.is_ident("serde")).flat_map(|list| list.tokens.clone());
    tokens.any(|token| matches!(token, proc_macro2::TokenTree::Ident(ident) if ident == word))
}

fn list_derives(attrs: &[syn::Attribute]) -> Vec<Name> {
    attrs
        .iter()
        .filter(|attr| attr.path().is_ident("derive"))
        .filter_map(|attr| {
            attr.parse_args_with(Punctuated::<syn::Path, syn::Token![,]>::parse_terminated).ok()
        })
        .flatten()
        .filter_map(|path| path.segments.last().map(|segment| name(&segment.ident)))
        .collect()
}

pub fn parse_impl_header(text: &str, code: &Code) -> Result<ImplHeader, SyntaxError> {
    let source = format!("{}{{}}", code.get_text(text));
    parse(&source, code, syn::ItemImpl::parse, |lowerer, item| ImplHeader {
        generics: lowerer.lower_generics(&item.generics),
        implements: item.trait_.as_ref().map(|(path, _)| lowerer.lower_path(path)),
        ty: lowerer.lower_type(&item.self_ty),
    })
}

impl Lowerer<'_> {
    fn finish_body(&mut self, value: Expr) -> Body {
        Body {
            value,
            locals: std::mem::take(&mut self.locals),
            has_expansions: self.expanded_token_count > 0,
        }
    }

    fn lower_param(&mut self, input: &syn::FnArg) -> Param {
        let receiver = match input {
            syn::FnArg::Typed(typed) => {
                return Param {
                    pattern: self.lower_irrefutable_pattern(&typed.pat),
                    ty: self.lower_type(&typed.ty),
                };
            }
            syn::FnArg::Receiver(receiver) => receiver,
        };
        let own = Type::Path(Path { segments: vec!["Self".into()], args: Vec::new() });
        let ty = match &receiver.kind {
            syn::ReceiverKind::Reference(_, _, mutable) => {
                Type::Reference { is_mutable: mutable.is_some(), referent: Box::new(own) }
            }
            syn::ReceiverKind::Typed(_, ty) => self.lower_type(ty),
            _ => own,
        };
        let slot = self.declare(Local {
            name: "self".into(),
            span: self.convert_span(receiver.self_token.span),
            is_used: false,
            is_mutable: receiver.mutability.is_some(),
        });
        Param { pattern: Pattern::Bind { slot, is_by_reference: false, inner: None }, ty }
    }

    fn lower_fields(&mut self, fields: &syn::Fields) -> Vec<Field> {
        let lower = |(index, field): (usize, &syn::Field)| Field {
            name: field.ident.as_ref().map_or_else(|| position(index), name),
            ty: self.lower_type(&field.ty),
            is_serialized: !["skip", "skip_serializing"]
                .iter()
                .any(|word| has_serde_argument(&field.attrs, word)),
        };
        collect_exact(fields.iter().enumerate().map(lower))
    }
}
