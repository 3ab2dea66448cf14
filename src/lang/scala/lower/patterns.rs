//! Lowers patterns, and declares the names that they bind.

use tree_sitter::Node;

use super::{Lowering, with_stack};
use crate::lang::object_ir::BuiltinType;
use crate::lang::object_ir::ir::{Pattern, PatternId, TypeExpr};
use crate::lang::scala::library;
use crate::lang::scala::tree::{get_field, get_span, list_children, list_field};

/// What a name in a pattern declares.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Binding {
    Variable,
    Field,
    MutableField,
}

impl Lowering<'_> {
    /// Declares the identifier `name`, and returns the pattern that assigns it.
    pub(super) fn bind_name(
        &mut self,
        name: Node,
        ty: Option<TypeExpr>,
        binding: Binding,
    ) -> PatternId {
        let (text, span) = (self.get_name(name), get_span(name));
        if name.kind() == "wildcard" {
            return self.builder.add_pattern(Pattern::Wildcard);
        } else if binding == Binding::Variable {
            let variable = self.builder.declare_variable(text.into(), span);
            self.builder.get_local(variable).ty = ty;
            return self.builder.add_binding(variable, span);
        }
        let field = self.builder.declare_field(&text.into());
        (field.ty, field.is_mutable) = (ty, binding == Binding::MutableField);
        let receiver = self.add_this(span);
        let target = self.add_attribute(receiver, name, span);
        self.builder.add_pattern(Pattern::Target(target))
    }

    /// Lowers the left side of a definition or a generator, where any lone name is declared.
    pub(super) fn lower_declared_pattern(
        &mut self,
        node: Node,
        ty: Option<TypeExpr>,
        binding: Binding,
    ) -> PatternId {
        match node.kind() {
            "identifier" | "operator_identifier" => self.bind_name(node, ty, binding),
            "identifiers" => {
                let names = list_children(node).into_iter();
                let parts = names.map(|name| self.bind_name(name, ty.clone(), binding)).collect();
                self.builder.add_pattern(Pattern::All(parts))
            }
            "typed_pattern" if let Some(inner) = get_field(node, "pattern") => {
                let ty = self.lower_type_field(node, "type");
                with_stack(|| self.lower_declared_pattern(inner, ty, binding))
            }
            _ => self.lower_pattern(node, binding),
        }
    }

    pub(super) fn lower_pattern(&mut self, node: Node, binding: Binding) -> PatternId {
        with_stack(|| self.lower_known_pattern(node, binding)).unwrap_or_else(|| {
            self.builder.add_pattern(Pattern::Instance(TypeExpr::Unknown, vec![]))
        })
    }

    fn lower_patterns(&mut self, nodes: Vec<Node>, binding: Binding) -> Vec<PatternId> {
        nodes.into_iter().map(|node| self.lower_pattern(node, binding)).collect()
    }

    fn lower_known_pattern(&mut self, node: Node, binding: Binding) -> Option<PatternId> {
        let text = self.get_text(node);
        let pattern = match node.kind() {
            "wildcard" => Pattern::Wildcard,
            "identifier" if text == "Nil" => Pattern::Sequence(Vec::new()),
            "identifier" if !text.starts_with(|it: char| it.is_uppercase() || it == '`') => {
                return Some(self.bind_name(node, None, binding));
            }
            "stable_identifier" => Pattern::Literal(self.lower_path(node)),
            "tuple_pattern" | "named_tuple_pattern" => {
                match self.lower_patterns(list_children(node), binding) {
                    parts if let [only] = parts[..] => return Some(only),
                    parts => Pattern::Sequence(parts),
                }
            }
            "named_pattern" => {
                return Some(self.lower_pattern(list_children(node).pop()?, binding));
            }
            "alternative_pattern" => {
                Pattern::Any(self.lower_patterns(list_children(node), binding))
            }
            "repeat_pattern" => {
                Pattern::Rest(self.lower_pattern(get_field(node, "pattern")?, binding))
            }
            "typed_pattern" => {
                let (inner, ty) =
                    (get_field(node, "pattern")?, self.lower_type_field(node, "type")?);
                let inner = self.lower_declared_pattern(inner, Some(ty.clone()), binding);
                Pattern::All(vec![inner, self.builder.add_pattern(Pattern::Instance(ty, vec![]))])
            }
            "capture_pattern" => {
                let name = self.bind_name(get_field(node, "name")?, None, binding);
                let inner = self.lower_pattern(get_field(node, "pattern")?, binding);
                match self.builder.module[inner] {
                    Pattern::Wildcard => return Some(name),
                    Pattern::Rest(_) => Pattern::Rest(name),
                    _ => Pattern::All(vec![name, inner]),
                }
            }
            "case_class_pattern" => {
                let ty = get_field(node, "type")?;
                let parts = self.lower_patterns(list_field(node, "pattern"), binding);
                match library::get_type(self.get_text(ty)) {
                    Some(BuiltinType::List | BuiltinType::Tuple) => Pattern::Sequence(parts),
                    _ => Pattern::Instance(self.lower_type(ty), parts),
                }
            }
            "infix_pattern" => self.lower_infix_pattern(node, binding)?,
            "interpolated_string_expression" | "given_pattern" | "xml_pattern" => return None,
            _ => Pattern::Literal(self.lower_operand(node)),
        };
        Some(self.builder.add_pattern(pattern))
    }

    fn lower_infix_pattern(&mut self, node: Node, binding: Binding) -> Option<Pattern> {
        let operator = self.get_text(get_field(node, "operator")?);
        let (mut operands, mut pending) = (Vec::new(), vec![node]);
        while let Some(part) = pending.pop() {
            match get_field(part, "operator") {
                Some(inner) if self.get_text(inner) == operator => {
                    pending.extend([get_field(part, "right")?, get_field(part, "left")?]);
                }
                _ => operands.push(part),
            }
        }
        let ends_with_nil = self.get_text(*operands.last()?) == "Nil";
        let mut parts = self.lower_patterns(operands, binding);
        let rest = match operator {
            "::" | "+:" if ends_with_nil => parts.pop().and(None),
            "::" | "+:" | "#::" => parts.last_mut(),
            ":+" => parts.first_mut(),
            "->" => None,
            _ => return Some(Pattern::Instance(TypeExpr::Unknown, parts)),
        };
        if let Some(rest) = rest {
            *rest = self.builder.add_pattern(Pattern::Rest(*rest));
        }
        Some(Pattern::Sequence(parts))
    }
}
