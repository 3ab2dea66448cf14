//! Assignment targets, and the patterns of `match`.

use ruff_python_ast::{self as ast, Expr, MappingPatternItem, PatternOrKeyword, Singleton};

use super::Lowerer;
use crate::lang::object_ir::ir::{ExprKind, Pattern, PatternId, TypeExpr};

impl Lowerer<'_> {
    pub(super) fn lower_target(&mut self, target: &Expr) -> PatternId {
        let pattern = match target {
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                Pattern::Sequence(elts.iter().map(|element| self.lower_target(element)).collect())
            }
            Expr::Starred(starred) => Pattern::Rest(self.lower_target(&starred.value)),
            Expr::Name(_) | Expr::Attribute(_) | Expr::Subscript(_) => {
                Pattern::Target(self.lower_expr(target))
            }
            _ => Pattern::Wildcard,
        };
        self.builder.add_pattern(pattern)
    }

    pub(super) fn lower_capture(&mut self, name: &ast::Identifier) -> PatternId {
        let target = self.lower_name(name, name);
        self.builder.add_pattern(Pattern::Target(target))
    }

    fn lower_optional_capture(&mut self, name: Option<&ast::Identifier>) -> PatternId {
        match name {
            Some(name) => self.lower_capture(name),
            None => self.builder.add_pattern(Pattern::Wildcard),
        }
    }

    pub(super) fn lower_pattern(&mut self, syntax: &ast::Pattern) -> PatternId {
        use ast::Pattern::*;
        let pattern = match syntax {
            MatchValue(it) => Pattern::Literal(self.lower_expr(&it.value)),
            MatchSingleton(it) => {
                let kind = match it.value {
                    Singleton::None => ExprKind::Null,
                    value => ExprKind::Int((value == Singleton::True).into()),
                };
                Pattern::Literal(self.add_expr(kind, it))
            }
            MatchSequence(it) => Pattern::Sequence(self.lower_patterns(&it.patterns)),
            MatchOr(it) => Pattern::Any(self.lower_patterns(&it.patterns)),
            MatchStar(it) => Pattern::Rest(self.lower_optional_capture(it.name.as_ref())),
            MatchAs(it) => {
                let capture = self.lower_optional_capture(it.name.as_ref());
                let Some(inner) = &it.pattern else { return capture };
                Pattern::All(vec![capture, self.lower_pattern(inner)])
            }
            // The IR has no keyed patterns. The parts of an instance of an unknown type are unknown.
            MatchMapping(it) => {
                let lower_item = |item: &MappingPatternItem| match item {
                    MappingPatternItem::KeyPatternPair { pattern, .. } => {
                        self.lower_pattern(pattern)
                    }
                    MappingPatternItem::Rest(name) => {
                        self.declare_variable(name, name);
                        self.lower_capture(name)
                    }
                };
                Pattern::Instance(TypeExpr::Unknown, it.items.iter().map(lower_item).collect())
            }
            MatchClass(it) => {
                let (mut positional, mut keyed) = (Vec::new(), Vec::new());
                for item in &it.arguments.items {
                    match item {
                        PatternOrKeyword::Pattern(it) => positional.push(self.lower_pattern(it)),
                        PatternOrKeyword::Keyword(it) => {
                            keyed.push(self.lower_pattern(&it.pattern))
                        }
                    }
                }
                let instance = Pattern::Instance(self.lower_annotation(&it.cls), positional);
                if keyed.is_empty() {
                    instance
                } else {
                    let parts = [instance, Pattern::Instance(TypeExpr::Unknown, keyed)];
                    Pattern::All(parts.map(|part| self.builder.add_pattern(part)).into())
                }
            }
        };
        self.builder.add_pattern(pattern)
    }

    fn lower_patterns(&mut self, patterns: &[ast::Pattern]) -> Vec<PatternId> {
        patterns.iter().map(|pattern| self.lower_pattern(pattern)).collect()
    }
}
