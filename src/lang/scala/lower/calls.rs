//! Lowers calls, with their argument lists and type arguments.

use tree_sitter::Node;

use super::{Lowering, THIS};
use crate::lang::object_ir::ir::{Argument, ExprId, ExprKind, FunctionKind, Pattern};
use crate::lang::scala::tree::{get_field, get_span, list_children};
use crate::source::Span;

impl<'text> Lowering<'text> {
    /// The last identifier of `name` or `value.name`.
    pub(super) fn get_callee_name(&self, callee: Node) -> Option<&'text str> {
        match callee.kind() {
            "identifier" => Some(self.get_name(callee)),
            "field_expression" => Some(self.get_name(get_field(callee, "field")?)),
            _ => None,
        }
    }

    pub(super) fn lower_call(&mut self, node: Node) -> Option<ExprId> {
        let (mut function, mut lists) = (node, Vec::new());
        while function.kind() == "call_expression" {
            lists.push(get_field(function, "arguments")?);
            function = get_field(function, "function")?;
        }
        lists.reverse();
        if let (Some("breakable"), &[body]) = (self.get_callee_name(function), &lists[..]) {
            return Some(self.lower_breakable(body));
        } else if function.kind() == "instance_expression" {
            return Some(self.lower_instance(function, &lists));
        }
        let mut callee = self.lower_operand(function);
        let is_constructor = self.builder.get_function().kind == FunctionKind::Constructor;
        if is_constructor && self.get_text(function) == THIS {
            callee = self.add_attribute(callee, function, get_span(function));
        }
        Some(self.add_call(callee, &lists, get_span(node)))
    }

    /// Each of `lists` is a list in parentheses, or a single argument.
    pub(super) fn add_call(&mut self, callee: ExprId, lists: &[Node], span: Span) -> ExprId {
        let mut arguments = Vec::new();
        for (index, &list) in lists.iter().enumerate() {
            let list_index = u8::try_from(index).unwrap_or(u8::MAX);
            match list.kind() {
                "arguments" | "tuple_expression" | "parenthesized_expression" | "unit" => {
                    let nodes = list_children(list).into_iter();
                    arguments.extend(nodes.map(|node| self.lower_argument(node, list_index)));
                }
                _ => {
                    let value = self.lower_operand(list);
                    arguments.push(Argument { value, name: None, list: list_index });
                }
            }
        }
        self.builder.add_expr(ExprKind::Call { callee, arguments }, span)
    }

    pub(super) fn lower_argument(&mut self, node: Node, list: u8) -> Argument {
        if node.kind() == "assignment_expression"
            && let Some(name) = get_field(node, "left").filter(|it| it.kind() == "identifier")
            && let Some(value) = get_field(node, "right")
        {
            let name = Some(self.get_name(name).into());
            return Argument { value: self.lower_expr(value), name, list };
        }
        Argument { value: self.lower_expr(node), name: None, list }
    }

    /// Lowers `function[Types]`. Only a cast and a type test keep their type.
    pub(super) fn lower_type_application(&mut self, node: Node) -> Option<ExprId> {
        let function = get_field(node, "function")?;
        let (Some(name @ ("asInstanceOf" | "isInstanceOf")), Some(value)) =
            (self.get_callee_name(function), get_field(function, "value"))
        else {
            return Some(self.lower_operand(function));
        };
        let (value, ty) = (self.lower_operand(value), self.lower_type_arguments(node).pop()?);
        let kind = match name {
            "asInstanceOf" => ExprKind::Cast(value, ty),
            _ => ExprKind::Matches(value, self.builder.add_pattern(Pattern::Instance(ty, vec![]))),
        };
        Some(self.add_expr(kind, node))
    }
}
