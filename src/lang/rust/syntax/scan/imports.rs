//! The names that `use` and `extern crate` bind. Their grammar is too small to need a parser.

use std::ops::Range;

use super::Scanner;
use crate::lang::rust::syntax::Scope;
use crate::lang::rust::syntax::ir::{Import, Imports};
use crate::lang::rust::syntax::lexer::{self, Kind};
use crate::source::Name;

/// Parses the imports of a scope. Those that a typical build omits come last.
pub(in crate::lang::rust::syntax) fn parse_imports(text: &str, scope: &Scope) -> Imports {
    let mut imports = Imports::default();
    let mut uses = Vec::from_iter(&scope.uses);
    uses.sort_by_key(|it| (it.is_test, it.is_atypical));
    for item in uses {
        let (text, is_exported) = (item.code.get_text(text), item.is_exported);
        let tokens = &lexer::tokenize(text).tokens;
        let code = Scanner::new(text, tokens);
        let mut bind = |name: Option<Name>, path| match name {
            Some(name) => imports.names.entry(name).or_default().push(Import { path, is_exported }),
            None => imports.globs.push(Import { path, is_exported }),
        };
        match code.get_ident(0) {
            "use" => code.scan_use_trees(1..tokens.len(), &[], &mut bind),
            _ if code.get_ident(3) == "as" => bind(Some(code.get_name(4)), vec![code.get_name(2)]),
            _ => {}
        }
    }
    let to_glob =
        |name: &Name| Import { path: vec!["self".into(), name.clone()], is_exported: true };
    imports.globs.extend(scope.included.iter().map(to_glob));
    imports
}

impl Scanner<'_> {
    /// Calls `bind` with the name and path of each use tree in `list`. The name of a glob is
    /// `None`.
    fn scan_use_trees(
        &self,
        list: Range<usize>,
        prefix: &[Name],
        bind: &mut dyn FnMut(Option<Name>, Vec<Name>),
    ) {
        let mut path = prefix.to_vec();
        for index in self.iter_top_level(list) {
            match (self.tokens[index].kind, self.get_ident(index)) {
                (Kind::Comma, _) => path = prefix.to_vec(),
                (Kind::OpenBrace, _) => {
                    self.scan_use_trees(self.get_group_range(index), &path, bind)
                }
                (Kind::Operator, _) => bind(None, std::mem::take(&mut path)),
                (_, "" | "as") => {}
                _ if self.get_ident(index - 1) == "as" => {
                    bind(Some(self.get_name(index)), std::mem::take(&mut path))
                }
                _ if self.get_kind(index + 1) == Some(Kind::PathSep) => {
                    path.push(self.get_name(index))
                }
                (_, word) => {
                    path.extend((word != "self").then(|| self.get_name(index)));
                    if let Some(name) =
                        path.last().cloned().filter(|_| self.get_ident(index + 1) != "as")
                    {
                        bind(Some(name), std::mem::take(&mut path));
                    }
                }
            }
        }
    }
}
