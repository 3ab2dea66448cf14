//! Queries that tell which edits of a file affect only its functions.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::item_tree::{MacroOrigin, MacroRules};
use super::{Function, ItemTree, has_identifier};
use crate::source::Span;

impl ItemTree {
    /// A hash of the file's declarations. It excludes signatures, bodies, imports, unconditional
    /// `mod name;` declarations, offsets and ordinary comments.
    pub fn hash_declarations(&self, text: &str) -> u64 {
        let (mut hasher, code) = (DefaultHasher::new(), |span: Span| &text[span.to_range()]);
        let state = &mut hasher;
        self.scopes.iter().for_each(|it| (it.kind as u8, it.parent).hash(state));
        for it in &self.functions {
            (&it.name, it.scope, it.parent_impl, it.has_body()).hash(state);
            (it.is_public, it.is_async, it.is_test, it.is_in_macro, it.is_atypical).hash(state);
        }
        for it in &self.types {
            (code(it.span), it.definition.code.get_text(text), it.scope).hash(state);
        }
        for it in &self.consts {
            (it.definition.code.get_text(text), it.scope, it.parent_impl).hash(state);
        }
        for it in &self.impls {
            (it.header.code.get_text(text), it.scope, it.is_test, &it.required_features)
                .hash(state);
        }
        for it in self.modules.iter().filter(|it| it.inline_scope.is_some() || it.is_atypical) {
            (&it.name, it.parent, it.inline_scope, it.is_test, it.is_atypical).hash(state);
        }
        // An imported macro is in the hash of the file that defines it.
        let mut macros = Vec::from_iter(self.iter_own_macros());
        macros.sort_by_key(|(name, it)| (it.offset, *name));
        for (name, it) in macros {
            let later = self.functions.iter().filter(|function| function.span.end > it.offset);
            (name, &it.definition, it.origin as u8, later.count()).hash(state);
        }
        for directive in &self.directives {
            let get_coverage = |it: &Function| {
                let overlaps =
                    it.span.start < directive.target.end && directive.target.start < it.span.end;
                (overlaps, directive.target.contains(it.name_span))
            };
            format!("{:?}", directive.kind).hash(state);
            self.functions.iter().for_each(|it| get_coverage(it).hash(state));
        }
        hasher.finish()
    }

    fn iter_own_macros(&self) -> impl Iterator<Item = (&str, &MacroRules)> {
        let all =
            self.macros.iter().flat_map(|(name, all)| all.iter().map(|it| (name.as_str(), it)));
        all.filter(|(_, it)| it.origin != MacroOrigin::Imported)
    }

    /// Whether the file has items that can affect code which does not name them by their path.
    pub fn has_global_items(&self) -> bool {
        !self.impls.is_empty() || self.iter_own_macros().next().is_some()
    }

    /// Whether a type, a constant, an `impl` header or a macro that the file can call has `name`.
    pub fn is_mentioned_in_declarations(&self, text: &str, name: &str) -> bool {
        let types = self.types.iter().map(|it| &it.definition.code);
        let consts = self.consts.iter().map(|it| &it.definition.code);
        let impls = self.impls.iter().map(|it| &it.header.code);
        let imported = self.linkage.get().into_iter().flat_map(|it| &it.macros).map(|it| &it.1);
        let macros = self.iter_own_macros().map(|(_, it)| &it.definition).chain(imported);
        let items = types.chain(consts).chain(impls).map(|code| code.get_text(text));
        items.chain(macros.map(|it| &*it.rules)).any(|it| has_identifier(it, name, |it| it == name))
    }
}

impl Function {
    /// The text of the signature and of the body, which may be in a macro expansion.
    pub fn get_texts<'a>(&'a self, text: &'a str) -> [&'a str; 2] {
        let body = self.body.as_ref().map_or("", |body| body.code.get_text(text));
        [self.signature.code.get_text(text), body]
    }
}
