//! Macro definitions, and the macro calls that stand where an item is expected.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Context, Prefix, Scanner};
use crate::lang::rust::syntax::attribute::Attributes;
use crate::lang::rust::syntax::code::Expansion;
use crate::lang::rust::syntax::item_tree::{MacroOrigin, MacroRules};
use crate::lang::rust::syntax::lexer::{self, Kind, Token};
use crate::lang::rust::syntax::{Item, MacroDefinition, ModuleDeclaration, lower, nesting};
use crate::source::{Name, Span};

impl Scanner<'_> {
    /// Records a definition that other files cannot call.
    pub(super) fn scan_macro_rules(&mut self, keyword: usize) {
        self.define_macro(keyword, MacroOrigin::Local);
    }

    pub(super) fn define_macro(&mut self, keyword: usize, origin: MacroOrigin) {
        let group = keyword + 3;
        if !self.get_kind(group).is_some_and(Kind::is_opening)
            || self.get_group_range(group).is_empty()
        {
            return;
        }
        let inside = self.get_group_range(group);
        let span = self.tokens[inside.start].span.to(self.tokens[inside.end - 1].span);
        let definition = MacroDefinition {
            rules: self.text[span.to_range()].into(),
            callees: self.iter_macro_calls(inside.clone()).collect(),
            has_effects: inside.into_iter().any(|index| self.may_have_effect(index)),
        };
        let offset = self.locate_item(span).start;
        self.summarize_macro(self.get_name(keyword + 2), group, definition, origin, offset);
    }

    pub(super) fn import_macro(&mut self, name: &Name, definition: &MacroDefinition) {
        let text = format!("{{{}}}", definition.rules);
        self.scan_text(&text, &lexer::tokenize(&text).tokens, None, |scanner| {
            scanner.summarize_macro(name.clone(), 0, definition.clone(), MacroOrigin::Imported, 0);
        });
    }

    fn summarize_macro(
        &mut self,
        name: Name,
        group: usize,
        definition: MacroDefinition,
        origin: MacroOrigin,
        offset: u32,
    ) {
        let first_call = self.out.call_names.len();
        let (summary, _) = self.summarize_body(group, group);
        // Each use of the macro copies its calls, so duplicates would multiply in nested macros.
        let (mut calls, mut seen) =
            (self.out.call_names.split_off(first_call), FxHashSet::default());
        calls.retain(|&call| seen.insert(call));
        self.out.call_names.append(&mut calls);
        let calls = first_call..self.out.call_names.len();
        let rules = MacroRules { definition, origin, offset, summary, calls };
        self.out.macros.entry(name).or_default().push(rules);
    }

    /// Whether a loop starts at `index`, or a use of a metavariable that may modify its value.
    fn may_have_effect(&self, index: usize) -> bool {
        if &self.text[self.tokens[index].span.to_range()] != "$" {
            return matches!(self.get_ident(index), "for" | "while" | "loop");
        }
        self.get_ident(index - 1) == "mut"
            || (!self.get_ident(index + 1).is_empty()
                && matches!(
                    self.get_kind(index + 2),
                    Some(Kind::Dot | Kind::Assign | Kind::OpenParen)
                ))
    }

    /// The name of each macro that the tokens in `range` call.
    fn iter_macro_calls(&self, range: Range<usize>) -> impl Iterator<Item = Name> {
        range.filter(|&index| self.is_macro_call(index)).map(|index| self.get_name(index))
    }

    fn is_macro_call(&self, name: usize) -> bool {
        self.get_kind(name + 1) == Some(Kind::Bang)
            && self.tokens[name].kind == Kind::Ident
            && self.get_kind(name + 2).is_some_and(Kind::is_opening)
    }

    pub(super) fn record_free_macros(&mut self) {
        let is_free = |name: &Name| {
            let mut named = self.out.macros.get(name).into_iter().flatten();
            named.all(|it| it.origin == MacroOrigin::Imported)
        };
        let names = self.iter_macro_calls(0..self.tokens.len()).filter(is_free).collect();
        self.out.free_names.macros = names;
    }

    /// If a macro call starts at `start`, records its items and returns the index after it.
    pub(super) fn scan_macro_call(
        &mut self,
        prefix: &Prefix,
        start: usize,
        context: Context,
    ) -> Option<usize> {
        let mut name = start;
        while self.get_kind(name + 1) == Some(Kind::PathSep) {
            name += 2;
        }
        let group = self.is_macro_call(name).then_some(name + 2)?;
        let (arguments, wrapped) =
            (self.get_group_range(group), Context { is_in_macro: true, ..context });
        match self.get_ident(name) {
            _ if prefix.attributes.is_disabled => self.disable(prefix.start, group),
            "include" if arguments.len() == 1 => self.scan_include(name, context),
            "cfg_select" => self.scan_cfg_arms(arguments, wrapped),
            "cfg_if" => self.scan_items(arguments, wrapped),
            _ => {
                // Items that a macro only wraps keep their own spans, so it is not expanded.
                let item_count = self.count_items(context);
                if self.get_kind(group) == Some(Kind::OpenBrace) {
                    self.scan_items(arguments, wrapped);
                }
                if self.count_items(context) == item_count {
                    self.expand_items(name, context);
                }
            }
        }
        Some(self.skip_tree(group))
    }

    fn count_items(&self, context: Context) -> usize {
        let (out, use_count) = (&self.out, self.out.scopes[context.scope as usize].uses.len());
        let declaration_count = out.types.len() + out.consts.len() + out.modules.len();
        out.functions.len() + out.impls.len() + declaration_count + use_count
    }

    /// The arms of `cfg_select!`, each `predicate => { items }`.
    fn scan_cfg_arms(&mut self, arms: Range<usize>, context: Context) {
        let mut start = arms.start;
        for index in Vec::from_iter(self.iter_top_level(arms)) {
            if self.get_kind(index) == Some(Kind::OpenBrace) {
                let mut attributes = Attributes::default();
                attributes.apply_predicate(&self.tokens[start..index], self.text);
                if attributes.is_disabled {
                    self.disable(index, index);
                } else {
                    self.scan_items(
                        self.get_group_range(index),
                        context.with_attributes(&attributes),
                    );
                }
                start = self.skip_tree(index);
            }
        }
    }

    /// Declares the file that `include!` names as a module, and imports its items.
    fn scan_include(&mut self, keyword: usize, context: Context) {
        let literal = &self.text[self.tokens[keyword + 3].span.to_range()];
        let Ok(path) = syn::parse_str::<syn::LitStr>(literal) else { return };
        // No identifier has this name.
        let name = Name::from(literal);
        self.declare_item(context, &name, Item::Module(self.out.modules.len() as u32));
        self.out.scopes[context.scope as usize].included.push(name.clone());
        self.out.modules.push(ModuleDeclaration {
            name,
            span: self.locate_item(self.get_span(keyword, keyword + 2)),
            parent: context.scope,
            inline_scope: None,
            paths: vec![path.value()],
            is_test: context.is_test,
            is_conditional: true,
            is_included: true,
            is_atypical: context.is_atypical,
        });
    }

    fn expand_items(&mut self, name: usize, context: Context) {
        // Most macro calls in tests declare tests, and a run skips those by default.
        if context.is_test || context.expansion_depth == lower::MAX_EXPANSION_DEPTH {
            return;
        }
        let (code, name) = (self.get_code(self.get_span(name, name + 2)), self.get_name(name));
        let named = self.out.macros.get(&name).and_then(|named| named.last());
        let expansion = named.and_then(|it| {
            lower::expand_items(self.text, &code, &it.definition.rules, &mut self.expansion_budget)
        });
        self.out.free_names.item_macros.insert(name);
        self.scan_expansion(expansion, context);
    }

    /// Declares the constructor of the type at `span`.
    pub(super) fn scan_derive(&mut self, span: Span, context: Context) {
        self.scan_expansion(lower::derive_constructor(self.text, &self.get_code(span)), context);
    }

    fn scan_expansion(&mut self, expansion: Option<Expansion>, context: Context) {
        let Some(expansion) = expansion.map(Arc::new) else { return };
        let lexed = lexer::tokenize(&expansion.text);
        if nesting::check_limits(&lexed, &expansion.text).is_ok() {
            let expansion_depth = context.expansion_depth + 1;
            let context = Context { is_in_macro: true, expansion_depth, ..context };
            self.scan_text(&expansion.text, &lexed.tokens, Some(expansion.clone()), |scanner| {
                scanner.scan_items(0..lexed.tokens.len(), context);
            });
        }
    }

    /// Runs `scan` on another `text`, and adds what it finds to this file's items.
    fn scan_text(
        &mut self,
        text: &str,
        tokens: &[Token],
        expansion: Option<Arc<Expansion>>,
        scan: impl FnOnce(&mut Scanner),
    ) {
        let (out, expansion_budget) = (std::mem::take(&mut self.out), self.expansion_budget);
        let mut scanner = Scanner { text, tokens, expansion, expansion_budget, out };
        scan(&mut scanner);
        (self.out, self.expansion_budget) = (scanner.out, scanner.expansion_budget);
    }
}
