//! Generates the text of the items that a macro call or a derive declares.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use quote::{format_ident, quote_spanned};
use syn::parse::Parse;
use syn::spanned::Spanned;

use super::{Lowerer, parse, rules};
use crate::lang::rust::syntax::code::{Code, Expansion};

/// Expands the macro call `code`. Returns `None` if no rule matches within the token `budget`.
pub fn expand_items(text: &str, code: &Code, rules: &str, budget: &mut usize) -> Option<Expansion> {
    let expand = |lowerer: &mut Lowerer, call: &syn::Macro| {
        let tokens = rules::expand(rules, &call.tokens, call.span(), budget)?;
        Some(lowerer.create_expansion(tokens, code))
    };
    parse(code.get_text(text), code, syn::Macro::parse, expand).ok()?
}

/// The `new` that derive-new and derive_more's `Constructor` generate for the struct `code`.
pub fn derive_constructor(text: &str, code: &Code) -> Option<Expansion> {
    let derive = |lowerer: &mut Lowerer, item: &syn::ItemStruct| {
        let (span, name) = (item.ident.span(), &item.ident);
        let (mut parameters, mut fields) = (Vec::new(), Vec::new());
        for (index, (field, member)) in item.fields.iter().zip(item.fields.members()).enumerate() {
            let (parameter, ty) = (format_ident!("field{index}", span = span), &field.ty);
            if is_parameter(field) {
                parameters.push(quote_spanned!(span => #parameter: #ty));
                fields.push(quote_spanned!(span => #member: #parameter));
            } else {
                fields.push(quote_spanned!(span => #member: Default::default()));
            }
        }
        let (generics, arguments, bounds) = item.generics.split_for_impl();
        let tokens = quote_spanned! { span =>
            impl #generics #name #arguments #bounds {
                pub fn new(#(#parameters),*) -> Self { Self { #(#fields),* } }
            }
        };
        lowerer.create_expansion(tokens, code)
    };
    parse(code.get_text(text), code, syn::ItemStruct::parse, derive).ok()
}

/// derive-new initializes a `PhantomData`, and a field with `#[new(default)]` or a `value`, itself.
fn is_parameter(field: &syn::Field) -> bool {
    let mut lists = field.attrs.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    let is_marker = matches!(&field.ty, syn::Type::Path(ty)
        if ty.path.segments.last().is_some_and(|it| it.ident == "PhantomData"));
    !is_marker
        && !lists.any(|it| it.path.is_ident("new") && !it.tokens.to_string().starts_with("into"))
}

impl Lowerer<'_> {
    fn create_expansion(&self, tokens: TokenStream, code: &Code) -> Expansion {
        let mut expansion =
            Expansion::new(code.expansion.as_ref().map_or(code.span, |it| it.call_site));
        self.write_tokens(tokens, &mut expansion);
        expansion
    }

    fn write_tokens(&self, tokens: TokenStream, out: &mut Expansion) {
        for token in tokens {
            // A token that `quote!` or a fragment adds has no position.
            let origin = Some(self.convert_span(token.span())).filter(|it| it.start < it.end);
            let origin = origin.unwrap_or(out.call_site);
            if let TokenTree::Group(group) = &token {
                let (open, close) = match group.delimiter() {
                    Delimiter::Brace => ("{", "}"),
                    Delimiter::Bracket => ("[", "]"),
                    Delimiter::Parenthesis | Delimiter::None => ("(", ")"),
                };
                out.push_token(open, origin);
                self.write_tokens(group.stream(), out);
                out.push_token(close, origin);
            } else {
                out.push_token(&token.to_string(), origin);
            }
            if !matches!(&token, TokenTree::Punct(punct) if punct.spacing() == Spacing::Joint) {
                out.text.push(' ');
            }
        }
    }
}
