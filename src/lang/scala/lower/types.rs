//! Lowers types.

use tree_sitter::Node;

use super::{Lowering, with_stack};
use crate::lang::object_ir::ir::TypeExpr;
use crate::lang::scala::tree::{get_field, get_first_child, list_children};

impl Lowering<'_> {
    /// Lowers the type in a field of `node`, if there is one.
    pub(super) fn lower_type_field(&mut self, node: Node, field: &str) -> Option<TypeExpr> {
        get_field(node, field).map(|ty| self.lower_type(ty))
    }

    pub(super) fn lower_type_arguments(&mut self, node: Node) -> Vec<TypeExpr> {
        get_field(node, "type_arguments").map_or_default(|list| self.lower_types(list))
    }

    fn lower_types(&mut self, list: Node) -> Vec<TypeExpr> {
        list_children(list).into_iter().map(|ty| self.lower_type(ty)).collect()
    }

    pub(super) fn lower_type(&mut self, node: Node) -> TypeExpr {
        with_stack(|| self.lower_known_type(node)).unwrap_or(TypeExpr::Unknown)
    }

    fn lower_known_type(&mut self, node: Node) -> Option<TypeExpr> {
        Some(match node.kind() {
            "type_identifier" if self.get_text(node) == "Unit" => TypeExpr::Unit,
            "type_identifier" | "stable_type_identifier" => {
                TypeExpr::Named(self.lower_path(node), Vec::new())
            }
            "generic_type" => match self.lower_type_field(node, "type")? {
                TypeExpr::Named(name, _) => TypeExpr::Named(name, self.lower_type_arguments(node)),
                other => other,
            },
            "tuple_type" => match self.lower_types(node) {
                mut parts if parts.len() == 1 => parts.pop()?,
                parts => TypeExpr::Tuple(parts),
            },
            "named_tuple_type" => TypeExpr::Tuple(self.lower_types(node)),
            "function_type" => TypeExpr::Callable,
            "repeated_parameter_type" => {
                TypeExpr::List(self.lower_type_field(node, "type")?.into())
            }
            "lazy_parameter_type" | "name_and_type" => self.lower_type_field(node, "type")?,
            "infix_type" if self.get_text(get_field(node, "right")?) == "Null" => {
                TypeExpr::Nullable(self.lower_type_field(node, "left")?.into())
            }
            "annotated_type"
            | "compound_type"
            | "capturing_type"
            | "existential_type"
            | "applied_constructor_type" => self.lower_type(get_first_child(node)?),
            _ => return None,
        })
    }
}
