//! Finds a file's items among its tokens, without parsing them.

mod dependence;
mod imports;
mod macros;
mod summary;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::attribute::Attributes;
use super::code::{Code, Expansion, Parsed};
use super::item_tree::{MacroOrigin, Use};
use super::lexer::{Kind, Token};
use super::{
    Const, Function, Impl, Item, ItemTree, Linkage, ModuleDeclaration, Scope, ScopeKind, TypeItem,
    TypeKind, directive, lower, nesting, recovery,
};
use crate::source::{Directive, Name, Span, SyntaxError};

pub(super) use imports::parse_imports;

pub fn scan_item_tree(text: &str, linkage: &Linkage) -> ItemTree {
    let lexed = recovery::tokenize(text);
    let mut scanner = Scanner::new(text, &lexed.tokens);
    let kind = if linkage.is_included { ScopeKind::Body } else { ScopeKind::Module };
    let scope = scanner.new_scope(kind, None);
    if let Err(error) = nesting::check_limits(&lexed, text) {
        return ItemTree { error: Some(error), ..scanner.out };
    }
    linkage.macros.iter().for_each(|(name, definition)| scanner.import_macro(name, definition));
    scanner.scan_items(0..lexed.tokens.len(), Context { scope, ..Context::default() });
    scanner.record_free_macros();
    let mut item_tree = scanner.out;
    let mut free_constants = BTreeSet::new();
    item_tree.directives = directive::collect_directives(&lexed, text, &mut |name| {
        item_tree.evaluate_constant(name, text).or_else(|| {
            free_constants.insert(name.into());
            linkage.constants.iter().find(|it| it.0 == name).map(|it| it.1)
        })
    });
    item_tree.free_names.constants = free_constants;
    item_tree.disabled.sort_unstable();
    item_tree.directives.retain(|Directive { target, .. }| {
        let index = item_tree.disabled.partition_point(|item| item.end <= target.start);
        item_tree.disabled.get(index).is_none_or(|item| item.start > target.start)
    });
    item_tree.error = lexed.error.or(item_tree.error);
    item_tree
}

fn unraw(identifier: &str) -> &str {
    identifier.strip_prefix("r#").unwrap_or(identifier)
}

#[derive(Clone, Copy, Default)]
struct Context {
    scope: u32,
    owner: Option<u32>,
    is_test: bool,
    is_in_macro: bool,
    is_atypical: bool,
    expansion_depth: usize,
}

impl Context {
    fn with_attributes(self, attributes: &Attributes) -> Self {
        let (is_test, is_atypical) =
            (self.is_test || attributes.is_test, self.is_atypical || attributes.is_atypical);
        Self { is_test, is_atypical, ..self }
    }
}

/// How an item may end.
#[derive(Clone, Copy, PartialEq)]
enum Terminator {
    Semicolon,
    BlockOrSemicolon,
}

/// The attributes and qualifiers before an item's keyword.
struct Prefix {
    start: usize,
    attributes: Attributes,
    /// A bare `pub`.
    is_public: bool,
    /// Any `pub`.
    is_exported: bool,
    is_async: bool,
}

struct Scanner<'a> {
    text: &'a str,
    tokens: &'a [Token],
    /// The expansion whose text is `text`, if that is not the file's.
    expansion: Option<Arc<Expansion>>,
    /// The number of tokens that the file's item macros may still consume.
    expansion_budget: usize,
    out: ItemTree,
}

impl<'a> Scanner<'a> {
    fn new(text: &'a str, tokens: &'a [Token]) -> Self {
        let (expansion_budget, out) = (lower::MAX_EXPANDED_TOKENS, ItemTree::default());
        Self { text, tokens, expansion: None, expansion_budget, out }
    }

    fn get_code(&self, span: Span) -> Code {
        Code { span, expansion: self.expansion.clone() }
    }

    /// Converts the `span` of an item to the file. A generated item has that of its macro call.
    fn locate_item(&self, span: Span) -> Span {
        self.expansion.as_ref().map_or(span, |expansion| expansion.call_site)
    }

    fn locate_token(&self, index: usize) -> Span {
        let span = self.tokens[index].span;
        self.expansion.as_ref().map_or(span, |expansion| expansion.locate(span))
    }

    fn get_kind(&self, index: usize) -> Option<Kind> {
        self.tokens.get(index).map(|token| token.kind)
    }

    /// The identifier at `index`, or `""` for any other token.
    fn get_ident(&self, index: usize) -> &'a str {
        match self.tokens.get(index) {
            Some(token) if token.kind == Kind::Ident => &self.text[token.span.to_range()],
            _ => "",
        }
    }

    fn get_name(&self, index: usize) -> Name {
        unraw(self.get_ident(index)).into()
    }

    fn skip_tree(&self, index: usize) -> usize {
        self.tokens[index].last as usize + 1
    }

    fn get_group_range(&self, group: usize) -> Range<usize> {
        let last = self.tokens[group].last as usize;
        last.min(group + 1)..last
    }

    /// The token indices in `range` that are outside any nested group.
    fn iter_top_level(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let within = move |index| Some(index).filter(|&index| index < range.end);
        std::iter::successors(within(range.start), move |&index| within(self.skip_tree(index)))
    }

    fn get_span(&self, first: usize, last: usize) -> Span {
        self.tokens[first].span.to(self.tokens[self.skip_tree(last) - 1].span)
    }

    /// The index of the `;` that ends an item, or of the `{` that opens its body.
    fn find_item_end(&self, mut index: usize, end: usize, terminator: Terminator) -> usize {
        let mut angle_depth = 0_usize;
        while self.skip_tree(index) < end {
            match self.tokens[index].kind {
                Kind::Semi => break,
                Kind::OpenBrace
                    if terminator == Terminator::BlockOrSemicolon && angle_depth == 0 =>
                {
                    break;
                }
                Kind::Less => angle_depth += 1,
                Kind::Greater => angle_depth = angle_depth.saturating_sub(1),
                _ => {}
            }
            if self.starts_new_item(self.skip_tree(index)) {
                break;
            }
            index = self.skip_tree(index);
        }
        index
    }

    /// Whether the token at `index` can only start an item, which means that the previous item is
    /// incomplete.
    fn starts_new_item(&self, index: usize) -> bool {
        match (self.get_ident(index), self.get_kind(index + 1)) {
            ("pub", _) | ("fn" | "struct" | "enum" | "trait" | "mod", Some(Kind::Ident)) => true,
            ("async", _) => self.get_ident(index + 1) == "fn",
            ("impl", _) => {
                matches!(
                    self.get_kind(index - 1),
                    Some(Kind::Ident | Kind::CloseParen | Kind::Greater)
                ) && !matches!(self.get_ident(index - 1), "mut" | "const")
            }
            (_, Some(Kind::OpenBracket)) => {
                self.get_kind(index) == Some(Kind::Pound)
                    && !matches!(self.get_kind(index - 1), Some(Kind::Less | Kind::Comma))
            }
            _ => false,
        }
    }

    fn new_scope(&mut self, kind: ScopeKind, parent: Option<u32>) -> u32 {
        let (items, uses, included, imports) = Default::default();
        self.out.scopes.push(Scope { kind, parent, items, uses, included, imports });
        self.out.scopes.len() as u32 - 1
    }

    fn declare_item(&mut self, context: Context, name: &Name, item: Item) {
        if context.owner.is_none() {
            let scope = &mut self.out.scopes[context.scope as usize];
            let (items, atypical_count) = scope.items.entry(name.clone()).or_default();
            items.insert(items.len() - if context.is_atypical { 0 } else { *atypical_count }, item);
            *atypical_count += usize::from(context.is_atypical);
        }
    }

    fn scan_items(&mut self, range: Range<usize>, mut context: Context) {
        let mut index = range.start;
        while index < range.end {
            let inner = [Some(Kind::Pound), Some(Kind::Bang), Some(Kind::OpenBracket)];
            if [self.get_kind(index), self.get_kind(index + 1), self.get_kind(index + 2)] == inner {
                let mut attributes = Attributes::default();
                attributes
                    .apply_attribute(&self.tokens[self.get_group_range(index + 2)], self.text);
                if attributes.is_disabled {
                    return self.disable(range.start, range.end - 1);
                }
                context = context.with_attributes(&attributes);
                index = self.skip_tree(index + 2);
                continue;
            }
            let (prefix, keyword) = self.scan_prefix(index);
            if keyword >= range.end {
                break;
            }
            let context = context.with_attributes(&prefix.attributes);
            if let Some(after) = self.scan_macro_call(&prefix, keyword, context) {
                index = after;
                continue;
            }
            index = self.scan_item(prefix, keyword, range.end, context).unwrap_or_else(|| {
                // The branches of `cfg_if!`, or a block in another macro's arguments.
                if self.get_kind(keyword) == Some(Kind::OpenBrace) {
                    self.scan_items(
                        self.get_group_range(keyword),
                        Context { is_in_macro: true, ..context },
                    );
                }
                if !context.is_in_macro
                    && matches!(self.get_ident(keyword), "let" | "for" | "while" | "loop")
                {
                    let message = "this statement is outside any function".into();
                    self.out
                        .error
                        .get_or_insert(SyntaxError { span: self.tokens[keyword].span, message });
                }
                self.skip_tree(keyword)
            });
        }
    }

    fn disable(&mut self, first: usize, last: usize) {
        if self.expansion.is_none() {
            self.out.disabled.push(self.get_span(first, last));
        }
    }

    fn scan_prefix(&self, start: usize) -> (Prefix, usize) {
        let mut prefix = Prefix {
            start,
            attributes: Attributes::default(),
            is_public: false,
            is_exported: false,
            is_async: false,
        };
        let mut index = start;
        while self.get_kind(index) == Some(Kind::Pound)
            && self.get_kind(index + 1) == Some(Kind::OpenBracket)
        {
            prefix
                .attributes
                .apply_attribute(&self.tokens[self.get_group_range(index + 1)], self.text);
            index = self.skip_tree(index + 1);
        }
        prefix.is_exported = self.get_ident(index) == "pub";
        loop {
            match (self.get_ident(index), self.get_kind(index + 1)) {
                ("pub", Some(Kind::OpenParen)) => index = self.skip_tree(index + 1) - 1,
                ("pub", _) => prefix.is_public = true,
                ("async", Some(Kind::Ident)) => prefix.is_async = true,
                ("unsafe" | "default" | "safe" | "auto", Some(Kind::Ident)) => {}
                ("const", _)
                    if matches!(
                        self.get_ident(index + 1),
                        "fn" | "async" | "unsafe" | "extern"
                    ) => {}
                ("extern", Some(Kind::Literal)) => index += 1,
                ("extern", _) if self.get_ident(index + 1) == "fn" => {}
                _ => return (prefix, index),
            }
            index += 1;
        }
    }

    /// Returns `None` if the token at `index` is not the keyword of an item.
    fn get_item_terminator(&self, index: usize) -> Option<Terminator> {
        match (self.get_ident(index), self.get_kind(index + 1)?) {
            ("use", _) | ("extern" | "const" | "static" | "type", Kind::Ident) => {
                Some(Terminator::Semicolon)
            }
            ("impl", _)
            | ("macro_rules", Kind::Bang)
            | ("fn" | "mod" | "struct" | "enum" | "union" | "trait", Kind::Ident) => {
                Some(Terminator::BlockOrSemicolon)
            }
            _ => None,
        }
    }

    /// Records the item whose keyword is at `index`, and returns the index after it.
    fn scan_item(
        &mut self,
        prefix: Prefix,
        index: usize,
        end: usize,
        context: Context,
    ) -> Option<usize> {
        let (keyword, terminator) = (self.get_ident(index), self.get_item_terminator(index)?);
        let end_index = self.find_item_end(index, end, terminator);
        let has_block = terminator == Terminator::BlockOrSemicolon;
        let block =
            (has_block && self.get_kind(end_index) == Some(Kind::OpenBrace)).then_some(end_index);
        let span = self.get_span(index, end_index);
        match keyword {
            _ if prefix.attributes.is_disabled => self.disable(prefix.start, end_index),
            "use" | "extern" => {
                let (code, Context { is_test, is_atypical, .. }) = (self.get_code(span), context);
                let item = Use { code, is_exported: prefix.is_exported, is_test, is_atypical };
                self.out.scopes[context.scope as usize].uses.push(item);
            }
            "fn" => self.scan_function(&prefix, index, span, block, context),
            "mod" => self.scan_module(prefix, index, block, context),
            "macro_rules" if context.is_atypical || self.expansion.is_some() => {
                self.scan_macro_rules(index)
            }
            "macro_rules" => self.define_macro(index, MacroOrigin::Module),
            "impl" => self.scan_impl(prefix, index, block?, None, context),
            "const" | "static" => {
                let name =
                    self.get_name(index + 1 + usize::from(self.get_ident(index + 1) == "mut"));
                self.declare_item(context, &name, Item::Const(self.out.consts.len() as u32));
                let Context { scope, owner, .. } = context;
                self.out.consts.push(Const {
                    name,
                    scope,
                    parent_impl: owner,
                    definition: Parsed::new(self.get_code(span)),
                });
                self.scan_initializer(&prefix, index, end_index, context);
            }
            "trait" => {
                let declared = self.scan_type(&prefix, index, end_index, TypeKind::Trait, context);
                self.scan_impl(prefix, index, block?, Some(declared), context);
            }
            "type" => _ = self.scan_type(&prefix, index, end_index, TypeKind::Alias, context),
            "struct" | "enum" => {
                self.scan_type(&prefix, index, end_index, TypeKind::Data, context);
                if prefix.attributes.derives_constructor {
                    self.scan_derive(span, context);
                }
            }
            _ => {}
        }
        Some(self.skip_tree(end_index))
    }

    fn scan_type(
        &mut self,
        prefix: &Prefix,
        index: usize,
        end_index: usize,
        kind: TypeKind,
        context: Context,
    ) -> u32 {
        let (name, type_index) = (self.get_name(index + 1), self.out.types.len() as u32);
        self.declare_item(context, &name, Item::Type(type_index));
        let span = self.get_span(prefix.start, end_index);
        self.out.types.push(TypeItem {
            name,
            name_span: self.locate_token(index + 1),
            kind,
            span: self.locate_item(span),
            scope: context.scope,
            is_public: prefix.is_public,
            definition: Parsed::new(self.get_code(span)),
        });
        type_index
    }

    fn scan_module(
        &mut self,
        prefix: Prefix,
        index: usize,
        block: Option<usize>,
        context: Context,
    ) {
        let name = self.get_name(index + 1);
        let inline = block.map(|_| self.new_scope(ScopeKind::Module, Some(context.scope)));
        self.declare_item(context, &name, Item::Module(self.out.modules.len() as u32));
        self.out.modules.push(ModuleDeclaration {
            name,
            span: self.locate_item(self.get_span(index, index + 1)),
            parent: context.scope,
            inline_scope: inline,
            paths: prefix.attributes.paths,
            is_test: context.is_test,
            is_conditional: prefix.attributes.is_conditional || context.is_in_macro,
            is_included: false,
            is_atypical: context.is_atypical,
        });
        if let (Some(block), Some(scope)) = (block, inline) {
            self.scan_items(self.get_group_range(block), Context { scope, owner: None, ..context });
        }
    }

    fn scan_impl(
        &mut self,
        prefix: Prefix,
        index: usize,
        block: usize,
        declares: Option<u32>,
        context: Context,
    ) {
        let (mut type_name, mut trait_name) = (self.get_name(index + 1), None);
        let (mut next, mut angle_depth) = (index + 1, 0_usize);
        while declares.is_none() && next < block {
            match (self.tokens[next].kind, self.get_ident(next)) {
                (Kind::Less, _) => angle_depth += 1,
                (Kind::Greater, _) => angle_depth = angle_depth.saturating_sub(1),
                (Kind::Ident, "where") => break,
                (Kind::Ident, "for") if angle_depth == 0 => trait_name = Some(type_name.clone()),
                (Kind::Ident, _) if angle_depth == 0 => type_name = self.get_name(next),
                _ => {}
            }
            next = self.skip_tree(next);
        }
        let header = Span { end: self.tokens[block].span.start, ..self.tokens[index].span };
        let (owner, first) = (self.out.impls.len(), self.out.functions.len() as u32);
        self.out.impls.push(Impl {
            scope: context.scope,
            type_name,
            trait_name,
            declared_trait: declares,
            is_test: context.is_test,
            required_features: prefix.attributes.required_features,
            functions: first..first,
            header: Parsed::new(self.get_code(header)),
        });
        self.scan_items(
            self.get_group_range(block),
            Context { owner: Some(owner as u32), ..context },
        );
        self.out.impls[owner].functions.end = self.out.functions.len() as u32;
    }

    fn scan_function(
        &mut self,
        prefix: &Prefix,
        index: usize,
        span: Span,
        block: Option<usize>,
        context: Context,
    ) {
        let first_call = self.out.call_names.len();
        let (mut summary, nested) =
            block.map(|block| self.summarize_body(index, block)).unwrap_or_default();
        if let (Some(Expansion { call_site, .. }), Some(offset)) =
            (self.expansion.as_deref(), &mut summary.last_loop_offset)
        {
            *offset = call_site.end - call_site.start;
        }
        let block = block.map(|block| self.get_span(block, block));
        let header = Span { end: block.map_or(span.end, |block| block.start), ..span };
        let scope = match nested.is_empty() {
            true => context.scope,
            false => self.new_scope(ScopeKind::Body, Some(context.scope)),
        };
        let name = self.get_name(index + 1);
        self.declare_item(context, &name, Item::Function(self.out.functions.len() as u32));
        self.out.functions.push(Function {
            name,
            name_span: self.locate_token(index + 1),
            span: self.locate_item(span),
            scope,
            parent_impl: context.owner,
            is_public: prefix.is_public,
            is_async: prefix.is_async,
            is_test: context.is_test,
            is_in_macro: context.is_in_macro,
            summary,
            is_atypical: context.is_atypical,
            block: block.map(|block| self.locate_item(block)),
            calls: first_call..self.out.call_names.len(),
            signature: Parsed::new(self.get_code(header)),
            body: block.map(|block| Parsed::new(self.get_code(block))),
            written_body: OnceLock::new(),
        });
        for item in nested {
            self.scan_items(item, Context { scope, owner: None, ..context });
        }
    }

    /// Records the closure in `static NAME: T = LazyLock::new(|| { .. })` as a function called `NAME`.
    fn scan_initializer(&mut self, prefix: &Prefix, keyword: usize, end: usize, context: Context) {
        let starts_closure_body = |&index: &usize| {
            let kinds = [index - 2, index - 1, index].map(|index| self.tokens[index].kind);
            kinds == [Kind::Pipe, Kind::Pipe, Kind::OpenBrace]
        };
        if let Some(block) = (keyword + 2..end).find(starts_closure_body) {
            let (index, span) = (self.out.functions.len(), self.get_span(keyword, block));
            self.scan_function(prefix, keyword, span, Some(block), context);
            _ = self.out.functions[index].signature.get_or_parse(|_| Ok(Default::default()));
        }
    }
}
