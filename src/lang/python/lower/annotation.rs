//! Type annotations.

use ruff_python_ast::{Expr, Operator};
use ruff_python_parser::parse_string_annotation;

use super::{Lowerer, get_last_name, split_tuple};
use crate::lang::object_ir::ir::TypeExpr;

/// The nesting limits are not checked inside a string, so a longer one is not parsed.
const MAX_STRING_BYTES: usize = 512;

impl Lowerer<'_> {
    pub(super) fn lower_annotation(&mut self, annotation: &Expr) -> TypeExpr {
        match annotation {
            Expr::NoneLiteral(_) => TypeExpr::Unit,
            Expr::Name(_) | Expr::Attribute(_) => self.lower_generic_type(annotation, &[]),
            Expr::Subscript(it) => self.lower_generic_type(&it.value, split_tuple(&it.slice)),
            Expr::BinOp(union) if union.op == Operator::BitOr => {
                unite_types(self.lower_annotation(&union.left), self.lower_annotation(&union.right))
            }
            Expr::StringLiteral(string)
                if let [literal] = string.value.as_slice()
                    && usize::from(literal.range.len()) <= MAX_STRING_BYTES
                    && !self.has_syntax_error(literal)
                    && let Ok(parsed) = parse_string_annotation(&self.code.source, literal) =>
            {
                self.lower_annotation(parsed.expr())
            }
            _ => TypeExpr::Unknown,
        }
    }

    fn lower_generic_type(&mut self, base: &Expr, arguments: &[Expr]) -> TypeExpr {
        match (get_last_name(base), arguments) {
            ("Optional", [inner]) => make_nullable(self.lower_annotation(inner)),
            ("Union", _) => {
                let members = self.lower_annotations(arguments).into_iter();
                members.reduce(unite_types).unwrap_or(TypeExpr::Unknown)
            }
            ("tuple" | "Tuple", [element, Expr::EllipsisLiteral(_)]) => {
                TypeExpr::List(self.lower_annotation(element).into())
            }
            ("tuple" | "Tuple", []) => TypeExpr::List(TypeExpr::Unknown.into()),
            ("tuple" | "Tuple", _) => TypeExpr::Tuple(self.lower_annotations(arguments)),
            ("Annotated", [inner, ..]) => self.lower_annotation(inner),
            ("Callable", _) => TypeExpr::Callable,
            ("Literal" | "type" | "Type" | "Self", _) | ("Final" | "ClassVar", []) => {
                TypeExpr::Unknown
            }
            _ => TypeExpr::Named(self.lower_expr(base), self.lower_annotations(arguments)),
        }
    }

    pub(super) fn lower_annotations(&mut self, annotations: &[Expr]) -> Vec<TypeExpr> {
        annotations.iter().map(|annotation| self.lower_annotation(annotation)).collect()
    }
}

pub fn make_nullable(ty: TypeExpr) -> TypeExpr {
    match ty {
        TypeExpr::Nullable(_) | TypeExpr::Unit | TypeExpr::Unknown => ty,
        _ => TypeExpr::Nullable(ty.into()),
    }
}

fn unite_types(left: TypeExpr, right: TypeExpr) -> TypeExpr {
    match (left, right) {
        (ty, TypeExpr::Unit) | (TypeExpr::Unit, ty) => make_nullable(ty),
        _ => TypeExpr::Unknown,
    }
}
