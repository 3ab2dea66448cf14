//! Parses the text of one item with syn, and lowers the syntax tree to the IR.

mod expansion;
mod expr;
mod item;
mod legacy;
mod macros;
mod pattern;
mod rules;
mod ty;

use std::sync::Arc;

use proc_macro2::TokenTree;
use rustc_hash::FxHashMap;
use syn::ext::IdentExt;
use syn::parse::{Parse, Parser};

use super::code::{Code, Expansion};
use super::ir::{Local, Slot};
use super::lexer;
use crate::source::{MAX_CHAIN, Name, Span, SyntaxError};
pub use expansion::{derive_constructor, expand_items};
pub use item::{parse_body, parse_const_def, parse_impl_header, parse_signature, parse_type_def};
use legacy::LegacyEdition;
pub use macros::{MAX_EXPANDED_TOKENS, MAX_EXPANSION_DEPTH};

/// An upper bound on the stack that syn uses per nesting level. Generic arguments use the most.
const STACK_BYTES_PER_LEVEL: usize = if cfg!(debug_assertions) { 64 << 10 } else { 14 << 10 };

/// Parses a whole file to report syntax errors. `text` must be within the nesting limits.
pub fn check_file(text: &str) -> Result<(), SyntaxError> {
    let start = lexer::measure_preamble(text);
    let code = Code { span: Span::new(start..text.len()), expansion: None };
    parse(&text[start..], &code, syn::File::parse, |_, _| ())
}

/// Parses `source`, whose offsets are those of `code`, and lowers the tree.
fn parse<'a, P: Parser + Copy, T>(
    source: &str,
    code: &Code,
    parser: P,
    lower: impl FnOnce(&mut Lowerer<'a>, &P::Output) -> T,
) -> Result<T, SyntaxError> {
    let line_ends = memchr::memchr_iter(b'\n', source.as_bytes());
    let line_starts = std::iter::once(0).chain(line_ends.map(|end| end + 1));
    let ascii_lines = source.is_ascii().then(|| line_starts.collect());
    let (base, expansion) = (code.span.start, code.expansion.clone());
    let mut lowerer = Lowerer { base, expansion, ascii_lines, ..Lowerer::default() };
    // Each nesting level takes at least one byte of `source`.
    let stack_size = (1 << 20) + source.len().min(MAX_CHAIN) * STACK_BYTES_PER_LEVEL;
    let result =
        stacker::maybe_grow(stack_size, stack_size, || match parse_any_edition(source, parser) {
            Ok(tree) => Ok(lower(&mut lowerer, &tree)),
            Err(error) => Err(SyntaxError {
                span: lowerer.convert_span(error.span()),
                message: error.to_string(),
            }),
        });
    // proc-macro2 would otherwise keep a copy of every text for the life of the thread.
    proc_macro2::extra::invalidate_current_thread_spans();
    result
}

/// A file may belong to crates of several editions, so the syntax of each is accepted. Of their
/// errors, returns the one that is furthest into `source`.
fn parse_any_edition<P: Parser + Copy>(source: &str, parser: P) -> syn::Result<P::Output> {
    [LegacyEdition::Rust2018, LegacyEdition::Rust2015].into_iter().fold(
        parser.parse_str(source),
        |result, edition| {
            let Err(error) = result else { return result };
            parser.parse2(legacy::upgrade_tokens(source.parse()?, edition)).map_err(|other| {
                if other.span().start() > error.span().start() { other } else { error }
            })
        },
    )
}

/// The rules of a macro, by its name.
type Macros<'a> = &'a dyn Fn(&str) -> Option<&'a str>;

#[derive(Default)]
struct Lowerer<'a> {
    macros: Option<Macros<'a>>,
    /// The number of tokens that macro expansions have consumed.
    expanded_token_count: usize,
    expansion_depth: usize,
    base: u32,
    /// The expansion that contains the source, if it is not in the file.
    expansion: Option<Arc<Expansion>>,
    /// The offset of each line, if the source is ASCII. `Span::byte_range` is several times slower.
    ascii_lines: Option<Vec<usize>>,
    locals: Vec<Local>,
    visible: FxHashMap<Name, Slot>,
    /// What each binding in scope has shadowed, to be restored when its block ends.
    shadowed: Vec<(Name, Option<Slot>)>,
    /// Every variable use so far, from which closure captures are computed.
    uses: Vec<Slot>,
}

impl Lowerer<'_> {
    fn convert_span(&self, span: proc_macro2::Span) -> Span {
        let range = match &self.ascii_lines {
            Some(lines) => {
                let [start, end] =
                    [span.start(), span.end()].map(|it| lines[it.line - 1] + it.column);
                start..end
            }
            None => span.byte_range(),
        };
        let span =
            Span { start: self.base + range.start as u32, end: self.base + range.end as u32 };
        self.expansion.as_ref().map_or(span, |expansion| expansion.locate(span))
    }

    fn declare(&mut self, local: Local) -> Slot {
        let slot = self.locals.len() as Slot;
        self.shadowed.push((local.name.clone(), self.visible.insert(local.name.clone(), slot)));
        self.locals.push(local);
        slot
    }

    fn lookup(&mut self, name: &str) -> Option<Slot> {
        let slot = *self.visible.get(name)?;
        self.uses.push(slot);
        self.locals[slot as usize].is_used = true;
        Some(slot)
    }

    fn with_scope<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.shadowed.len();
        let lowered = lower(self);
        for (name, slot) in self.shadowed.drain(outer..).rev() {
            match slot {
                Some(slot) => self.visible.insert(name, slot),
                None => self.visible.remove(&name),
            };
        }
        lowered
    }
}

fn name(ident: &syn::Ident) -> Name {
    let name = smol_str::format_smolstr!("{ident}");
    if name.starts_with("r#") { ident.unraw().to_string().into() } else { name }
}

fn is_punct(token: &TokenTree, characters: &str) -> bool {
    matches!(token, TokenTree::Punct(punct) if characters.contains(punct.as_char()))
}

fn position(index: usize) -> Name {
    smol_str::format_smolstr!("{index}")
}

fn member(member: &syn::Member) -> Name {
    match member {
        syn::Member::Named(ident) => name(ident),
        syn::Member::Unnamed(index) => position(index.index as usize),
    }
}

/// Collects with exact capacity. `collect` reserves at least four elements, which would double the
/// size of the IR.
fn collect_exact<T>(items: impl ExactSizeIterator<Item = T>) -> Vec<T> {
    let mut list = Vec::with_capacity(items.len());
    list.extend(items);
    list
}
