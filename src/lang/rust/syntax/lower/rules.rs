//! Expands a `macro_rules!` invocation, without hygiene.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::discouraged::Speculative;
use syn::parse::{ParseStream, Parser};

use super::is_punct;

/// The tokens that a rule's metavariables have matched.
#[derive(Default)]
struct Bindings {
    fragments: Vec<(proc_macro2::Ident, TokenStream)>,
    /// For each `$(...)`, the bindings of each iteration.
    repetitions: Vec<Vec<Bindings>>,
}

/// One element of a matcher or transcriber.
enum Element {
    Token(TokenTree),
    Variable(proc_macro2::Ident),
    Repetition { inner: TokenStream, separator: Vec<TokenTree> },
}

/// Transcribes the first rule that matches `args`, with `call_site` as the span of the rule's own
/// tokens. Returns `None` if the token `budget` is exhausted.
pub fn expand(
    rules: &str,
    args: &TokenStream,
    call_site: Span,
    budget: &mut usize,
) -> Option<TokenStream> {
    let rules = Vec::from_iter(rules.parse::<TokenStream>().ok()?);
    let sides = Vec::from_iter(rules.iter().filter_map(|token| match token {
        TokenTree::Group(group) => Some(group.stream()),
        _ => None,
    }));
    sides.as_chunks().0.iter().find_map(|[matcher, transcriber]| {
        *budget = budget.checked_sub(count_tokens(args.clone()))?;
        let mut bindings = Bindings::default();
        (|input: ParseStream| bindings.match_pattern(matcher.clone(), input))
            .parse2(args.clone())
            .ok()?;
        transcribe(transcriber.clone(), &[&bindings], call_site, budget)
    })
}

fn count_tokens(tokens: TokenStream) -> usize {
    let inner =
        |token| if let TokenTree::Group(group) = token { count_tokens(group.stream()) } else { 0 };
    tokens.into_iter().map(|token| 1 + inner(token)).sum()
}

fn parse_elements(tokens: TokenStream) -> impl Iterator<Item = Element> {
    let mut tokens = tokens.into_iter();
    std::iter::from_fn(move || {
        let token = tokens.next()?;
        Some(
            match if is_punct(&token, "$") {
                tokens.next()?
            } else {
                return Some(Element::Token(token));
            } {
                TokenTree::Ident(name) if name != "crate" => Element::Variable(name),
                TokenTree::Group(group) => {
                    let separator = tokens.by_ref().take_while(|it| !is_punct(it, "*+?")).collect();
                    Element::Repetition { inner: group.stream(), separator }
                }
                other => Element::Token(other),
            },
        )
    })
}

fn expect_token(expected: &TokenTree, input: ParseStream) -> syn::Result<()> {
    let is_same = input.parse::<TokenTree>()?.to_string() == expected.to_string();
    if is_same { Ok(()) } else { Err(input.error("unexpected token")) }
}

fn parse_fragment(kind: &str, input: ParseStream) -> syn::Result<TokenStream> {
    let mut cursor = input.cursor();
    match kind {
        "expr" | "expr_2021" => _ = input.parse::<syn::Expr>()?,
        "literal" => _ = input.parse::<syn::Lit>()?,
        "ident" => _ = syn::Ident::parse_any(input)?,
        "ty" | "path" => _ = input.parse::<syn::Type>()?,
        "pat" | "pat_param" => _ = syn::Pat::parse_multi(input)?,
        "item" => _ = input.parse::<syn::Item>()?,
        "meta" => _ = input.parse::<syn::Meta>()?,
        "vis" => _ = input.parse::<syn::Visibility>()?,
        "lifetime" => _ = input.parse::<syn::Lifetime>()?,
        "tt" | "block" => _ = input.parse::<TokenTree>()?,
        _ => return Err(input.error("unsupported fragment specifier")),
    }
    let tokens = std::iter::from_fn(|| {
        let (token, rest) = cursor.token_tree().filter(|_| cursor < input.cursor())?;
        cursor = rest;
        Some(token)
    });
    let tokens = tokens.collect();
    Ok(if kind.starts_with("expr") {
        TokenTree::from(Group::new(Delimiter::None, tokens)).into()
    } else {
        tokens
    })
}

impl Bindings {
    fn match_pattern(&mut self, pattern: TokenStream, input: ParseStream) -> syn::Result<()> {
        let mut elements = parse_elements(pattern);
        while let Some(element) = elements.next() {
            match element {
                Element::Token(TokenTree::Group(pattern)) => {
                    let inner = input.parse::<Group>()?.stream();
                    (|input: ParseStream| self.match_pattern(pattern.stream(), input))
                        .parse2(inner)?;
                }
                Element::Token(expected) => expect_token(&expected, input)?,
                Element::Variable(name) => {
                    let Some(Element::Token(kind)) = elements.nth(1) else { break };
                    self.fragments.push((name, parse_fragment(&kind.to_string(), input)?));
                }
                Element::Repetition { inner, separator } => {
                    let mut iterations = Vec::new();
                    loop {
                        let (ahead, mut iteration) = (input.fork(), Self::default());
                        let mut separator = separator.iter().filter(|_| !iterations.is_empty());
                        let is_match = separator.all(|token| expect_token(token, &ahead).is_ok())
                            && iteration.match_pattern(inner.clone(), &ahead).is_ok();
                        if !is_match || ahead.cursor() == input.cursor() {
                            break;
                        }
                        input.advance_to(&ahead);
                        iterations.push(iteration);
                    }
                    self.repetitions.push(iterations);
                }
            }
        }
        Ok(())
    }

    fn binds_any(&self, template: TokenStream) -> bool {
        let is_own = |element| match element {
            Element::Variable(name) => self.fragments.iter().any(|(bound, _)| *bound == name),
            Element::Token(TokenTree::Group(group)) => self.binds_any(group.stream()),
            Element::Token(_) => false,
            Element::Repetition { inner, .. } => {
                let mut first_iterations =
                    self.repetitions.iter().filter_map(|iterations| iterations.first());
                first_iterations.any(|iteration| iteration.binds_any(inner.clone()))
            }
        };
        parse_elements(template).any(is_own)
    }
}

/// `scopes` has the bindings of the rule, followed by those of each enclosing repetition's current
/// iteration.
fn transcribe(
    template: TokenStream,
    scopes: &[&Bindings],
    call_site: Span,
    budget: &mut usize,
) -> Option<TokenStream> {
    let mut code = TokenStream::new();
    let respan = |mut token: TokenTree| {
        token.set_span(call_site);
        token
    };
    for element in parse_elements(template) {
        *budget = budget.checked_sub(1)?;
        match element {
            Element::Token(TokenTree::Group(group)) => {
                let inner = transcribe(group.stream(), scopes, call_site, budget)?;
                code.extend([respan(Group::new(group.delimiter(), inner).into())]);
            }
            Element::Token(token) => code.extend([respan(token)]),
            Element::Variable(name) => {
                let mut fragments = scopes.iter().flat_map(|scope| &scope.fragments);
                let (_, tokens) = fragments.find(|(bound, _)| *bound == name)?;
                *budget = budget.checked_sub(count_tokens(tokens.clone()))?;
                code.extend(tokens.clone());
            }
            Element::Repetition { inner, separator } => {
                let mut repetitions = scopes.iter().rev().flat_map(|scope| &scope.repetitions);
                let is_referenced = |iterations: &&Vec<Bindings>| {
                    iterations.first().is_some_and(|iteration| iteration.binds_any(inner.clone()))
                };
                for (index, iteration) in
                    repetitions.find(is_referenced).into_iter().flatten().enumerate()
                {
                    code.extend(separator.iter().filter(|_| index > 0).cloned().map(respan));
                    let scopes = [scopes, &[iteration]].concat();
                    code.extend(transcribe(inner.clone(), &scopes, call_site, budget)?);
                }
            }
        }
    }
    Some(code)
}
