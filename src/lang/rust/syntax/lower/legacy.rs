//! Rewrites the syntax of editions 2015 and 2018 that syn rejects. Spans are preserved.

use proc_macro2::{Delimiter, Group, Ident, Punct, Spacing, TokenStream, TokenTree};

use super::is_punct;
use crate::lang::rust::stdlib::CALLABLE_TRAITS;

#[derive(Clone, Copy, PartialEq)]
pub enum LegacyEdition {
    /// Has trait objects without `dyn`.
    Rust2018,
    /// Also has anonymous parameters, and `async`, `await`, `dyn` and `try` as identifiers.
    Rust2015,
}

pub fn upgrade_tokens(stream: TokenStream, edition: LegacyEdition) -> TokenStream {
    upgrade_group(stream, Delimiter::None, edition)
}

fn upgrade_group(stream: TokenStream, delimiter: Delimiter, edition: LegacyEdition) -> TokenStream {
    let mut tokens = Vec::from_iter(stream);
    for token in &mut tokens {
        if let TokenTree::Group(group) = token {
            *group =
                replace_stream(group, upgrade_group(group.stream(), group.delimiter(), edition));
        }
    }
    if edition == LegacyEdition::Rust2015 {
        escape_keywords(&mut tokens);
        name_parameters(&mut tokens);
    }
    insert_dyn(&tokens, delimiter)
}

fn replace_stream(group: &Group, stream: TokenStream) -> Group {
    let mut replacement = Group::new(group.delimiter(), stream);
    replacement.set_span(group.span());
    replacement
}

fn is_ident(token: &TokenTree, names: &[&str]) -> bool {
    matches!(token, TokenTree::Ident(ident) if names.iter().any(|name| ident == name))
}

fn is_parenthesized(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Parenthesis)
}

/// Turns the keywords that edition 2018 added into raw identifiers.
fn escape_keywords(tokens: &mut [TokenTree]) {
    for index in 0..tokens.len() {
        let precedes_bound = tokens.get(index + 1).is_some_and(|next| match next {
            TokenTree::Ident(_) => !is_ident(next, &["as", "else", "if", "in"]),
            _ => is_punct(next, "'"),
        });
        let token = &mut tokens[index];
        if is_ident(token, &["async", "await", "try"])
            || (is_ident(token, &["dyn"]) && !precedes_bound)
        {
            *token = Ident::new_raw(&token.to_string(), token.span()).into();
        }
    }
}

/// The indices of the tokens that are outside angle brackets.
fn find_top_level(tokens: &[TokenTree]) -> impl Iterator<Item = usize> {
    let mut depth = 0_usize;
    (0..tokens.len()).filter(move |&index| {
        let is_arrow = index > 0 && is_punct(&tokens[index - 1], "-");
        if is_punct(&tokens[index], "<") {
            depth += 1;
        } else if is_punct(&tokens[index], ">") && !is_arrow {
            depth = depth.saturating_sub(1);
        }
        depth == 0
    })
}

/// Turns `fn f(u8)` into `fn f(_: u8)`.
fn name_parameters(tokens: &mut [TokenTree]) {
    let mut index = 0;
    while let Some([keyword, name]) = tokens.get(index..index + 2) {
        if is_ident(keyword, &["fn"]) && matches!(name, TokenTree::Ident(_)) {
            let header = &tokens[index..];
            let Some(offset) = find_top_level(header).find(|&at| is_parenthesized(&header[at]))
            else {
                return;
            };
            index += offset;
            if let TokenTree::Group(group) = &mut tokens[index] {
                *group = replace_stream(group, insert_wildcards(&Vec::from_iter(group.stream())));
            }
        }
        index += 1;
    }
}

fn insert_wildcards(parameters: &[TokenTree]) -> TokenStream {
    let commas = find_top_level(parameters).filter(|&index| is_punct(&parameters[index], ","));
    let (mut output, mut start) = (TokenStream::new(), 0);
    for end in commas.map(|comma| comma + 1).chain([parameters.len()]) {
        let mut parameter = &parameters[std::mem::replace(&mut start, end)..end];
        while let [pound, attribute, rest @ ..] = parameter
            && is_punct(pound, "#")
        {
            output.extend([pound.clone(), attribute.clone()]);
            parameter = rest;
        }
        // Each `::` has two colons, so an odd count means that one follows a pattern.
        let colon_count = find_top_level(parameter).filter(|&at| is_punct(&parameter[at], ":"));
        let last = parameter.iter().rfind(|token| !is_punct(token, ","));
        if colon_count.count() % 2 == 0
            && let Some(last) =
                last.filter(|last| !is_ident(last, &["self"]) && !is_punct(last, "."))
        {
            let mut colon = Punct::new(':', Spacing::Alone);
            colon.set_span(last.span());
            output.extend([TokenTree::from(Ident::new("_", last.span())), colon.into()]);
        }
        output.extend(parameter.iter().cloned());
    }
    output
}

/// Turns the type `Fn(u8)` into `dyn Fn(u8)`. syn parses any other bare trait object as a path.
fn insert_dyn(tokens: &[TokenTree], delimiter: Delimiter) -> TokenStream {
    let (mut output, mut copied) = (TokenStream::new(), 0);
    for (index, pair) in tokens.windows(2).enumerate() {
        if is_ident(&pair[0], &CALLABLE_TRAITS)
            && is_parenthesized(&pair[1])
            && let Some(start) = find_type_start(&tokens[copied..index], delimiter)
        {
            output.extend(tokens[copied..copied + start].iter().cloned());
            output.extend([TokenTree::from(Ident::new("dyn", pair[0].span()))]);
            copied += start;
        }
    }
    output.extend(tokens[copied..].iter().cloned());
    output
}

/// Given the tokens before `Fn` in a group, returns the index where its type starts. Returns `None`
/// for a trait bound or an enum variant.
fn find_type_start(mut before: &[TokenTree], delimiter: Delimiter) -> Option<usize> {
    for modules in [&["ops"][..], &["std", "core"], &[]] {
        if let [rest @ .., first, second] = before
            && is_punct(first, ":")
            && is_punct(second, ":")
        {
            before = match rest {
                [rest @ .., module] if is_ident(module, modules) => rest,
                _ => rest,
            };
        }
    }
    if let [binder @ .., close] = before
        && is_punct(close, ">")
    {
        let is_lifetime_list =
            |at: usize| is_punct(&binder[at], "',<") || (at > 0 && is_punct(&binder[at - 1], "'"));
        let keyword = (0..binder.len()).rfind(|&at| !is_lifetime_list(at));
        before = &before[..keyword.filter(|&at| is_ident(&binder[at], &["for"]))?];
    }
    let is_type_position = match before {
        [] => delimiter == Delimiter::Parenthesis,
        [.., quote, _] if is_punct(quote, "'") => true,
        [.., previous] => is_punct(previous, "<&=") || is_ident(previous, &["mut", "const", "for"]),
    };
    is_type_position.then_some(before.len())
}
