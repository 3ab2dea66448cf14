//! Lowers functions and lambdas.

use tree_sitter::Node;

use super::patterns::Binding;
use super::statements::Declared;
use super::{Lowering, THIS};
use crate::lang::object_ir::ir::{
    ClassKind, Definition, ExprId, ExprKind, FunctionIndex, FunctionKind, ParameterKind, PatternId,
    TypeExpr,
};
use crate::lang::scala::tree::{
    find_child, find_modifier, get_field, get_first_child, get_span, list_children, list_field,
};
use crate::source::Span;

fn list_parameter_lists(node: Node) -> Vec<Node> {
    let is_list = |child: &Node| matches!(child.kind(), "parameters" | "class_parameters");
    list_children(node).into_iter().filter(is_list).collect()
}

fn is_implicit_list(list: Node) -> bool {
    find_child(list, "implicit").or_else(|| find_child(list, "using")).is_some()
}

impl Lowering<'_> {
    pub(super) fn declare_function<'tree>(
        &mut self,
        node: Node<'tree>,
        extension: Option<Node<'tree>>,
    ) -> Option<Declared<'tree>> {
        let name_node = get_field(node, "name").filter(|_| node.kind().starts_with("function_"))?;
        let (name, name_span) = (self.get_name(name_node), get_span(name_node));
        let class = &self.builder.module[self.builder.class];
        let is_member = class.body == self.builder.function;
        let kind = match class.kind {
            _ if extension.is_some() => FunctionKind::Extension,
            _ if !is_member => FunctionKind::Function,
            ClassKind::Namespace => FunctionKind::Function,
            _ if name == THIS => FunctionKind::Constructor,
            _ => FunctionKind::Method,
        };
        let is_main = |child: &Node| self.get_text(*child) == "@main";
        let is_entry_point = name == "main" || list_children(node).iter().any(is_main);
        self.builder.module.is_script |= is_entry_point && kind == FunctionKind::Function;
        let id = self.builder.add_function(name.into(), name_span, get_span(node), kind);
        if matches!(kind, FunctionKind::Function | FunctionKind::Extension) {
            self.builder.define_name(name.into(), name_span, Definition::Function(id));
        }
        Some(Declared::Function(id, node, extension))
    }

    pub(super) fn lower_function(
        &mut self,
        id: FunctionIndex,
        node: Node,
        extension: Option<Node>,
    ) {
        let outer = self.builder.enter_function(id);
        let outer_depth = self.breakable_loop_depth.take();
        if let Some(extension) = extension {
            let receiver =
                list_parameter_lists(extension).into_iter().find(|&it| !is_implicit_list(it));
            self.lower_parameters(receiver.into_iter().collect());
        } else if self.builder.module[id].kind != FunctionKind::Function {
            self.builder.add_parameter(THIS.into(), self.builder.module[id].name_span, None);
        }
        let lists = list_parameter_lists(node);
        let is_property = lists.iter().all(|&list| is_implicit_list(list));
        self.lower_parameters(lists);
        let is_procedure = find_child(node, "=").is_none();
        let result = self.lower_type_field(node, "return_type");
        // A member that is private to a package may be called from any file of the project.
        let is_private = find_modifier(node, "access_modifier")
            .is_some_and(|modifier| find_child(modifier, "private").is_some());
        let function = self.builder.get_function();
        function.result = result.or(is_procedure.then_some(TypeExpr::Unit));
        (function.is_property, function.is_private) = (is_property, is_private);
        let is_unit = matches!(function.result, Some(TypeExpr::Unit));
        let lower = if is_unit { Self::lower_unused } else { Self::lower_expr };
        let body = get_field(node, "body").map(|body| lower(self, body));
        self.breakable_loop_depth = outer_depth;
        self.builder.leave_definition(outer, body);
    }

    /// Declares the parameters of the class `node` in its constructor, and returns their nodes.
    pub(super) fn lower_class_parameters<'tree>(&mut self, node: Node<'tree>) -> Vec<Node<'tree>> {
        self.lower_parameters(list_parameter_lists(node))
    }

    fn lower_parameters<'tree>(&mut self, lists: Vec<Node<'tree>>) -> Vec<Node<'tree>> {
        let mut nodes = Vec::new();
        for (index, list) in (0..=u8::MAX).zip(lists) {
            for node in
                list_children(list).into_iter().filter(|it| it.kind().ends_with("parameter"))
            {
                let Some(name) = get_field(node, "name") else { continue };
                let ty = self.lower_type_field(node, "type");
                let kind = match ty {
                    Some(TypeExpr::List(_)) => ParameterKind::Variadic,
                    _ if is_implicit_list(list) => ParameterKind::Implicit,
                    _ => ParameterKind::Single,
                };
                let default = get_field(node, "default_value").map(|value| self.lower_expr(value));
                let parameter =
                    self.builder.add_parameter(self.get_name(name).into(), get_span(name), ty);
                (parameter.kind, parameter.default, parameter.list) = (kind, default, index);
                nodes.push(node);
            }
        }
        nodes
    }

    /// Builds a lambda from the parameters and the body that `lower` returns.
    pub(super) fn build_lambda(
        &mut self,
        span: Span,
        lower: impl FnOnce(&mut Self) -> (Vec<PatternId>, ExprId),
    ) -> ExprId {
        let start = self.builder.begin_lambda();
        let outer_depth = self.breakable_loop_depth.take();
        let (parameters, body) = lower(self);
        self.breakable_loop_depth = outer_depth;
        self.builder.close_scope();
        let parameters = parameters.into_iter().map(|pattern| (pattern, None)).collect();
        self.builder.add_lambda(start, parameters, body, span)
    }

    /// Lowers `parameters => body`, whose parameters are in the field `field` of `node`.
    pub(super) fn lower_lambda(&mut self, node: Node, field: &str) -> ExprId {
        let header = list_field(node, field);
        let is_body = |it: &Node| !header.contains(it) && it.kind() != "type_parameters";
        let body: Vec<_> = list_children(node).into_iter().filter(is_body).collect();
        self.build_lambda(get_span(node), |this| {
            let parameters = match header[..] {
                [list] if list.kind() == "bindings" => {
                    let bindings = list_children(list).into_iter();
                    bindings.filter_map(|it| this.lower_lambda_parameter(it)).collect()
                }
                [name, ref ty @ ..] => {
                    let ty = ty.first().map(|&ty| this.lower_type(ty));
                    vec![this.bind_name(name, ty, Binding::Variable)]
                }
                [] => Vec::new(),
            };
            (parameters, this.lower_body(body, node))
        })
    }

    fn lower_lambda_parameter(&mut self, node: Node) -> Option<PatternId> {
        let name = get_field(node, "name").or_else(|| get_first_child(node))?;
        let ty = self.lower_type_field(node, "type");
        Some(self.bind_name(name, ty, Binding::Variable))
    }

    /// Lowers the statements after the arrow of the lambda or the case `parent`.
    pub(super) fn lower_body(&mut self, statements: Vec<Node>, parent: Node) -> ExprId {
        let span = get_span(parent);
        match statements[..] {
            [only] if only.kind() == "indented_block" => self.lower_expr(only),
            [first, ..] => self.lower_block(statements, get_span(first).to(span)),
            [] => self.lower_block(statements, Span { start: span.end, ..span }),
        }
    }

    /// Lowers `{ case .. }` to a lambda with one parameter.
    pub(super) fn lower_case_lambda(&mut self, node: Node) -> ExprId {
        let span = get_span(node);
        self.build_lambda(span, |this| {
            if let [case] = list_children(node)[..]
                && let Some(pattern) = get_field(case, "pattern")
                && pattern.kind() == "tuple_pattern"
                && find_child(case, "guard").is_none()
            {
                let parameter = this.lower_pattern(pattern, Binding::Variable);
                return (vec![parameter], this.lower_body(list_field(case, "body"), case));
            }
            let start = Span { end: span.start, ..span };
            let variable = this.declare_temporary("argument", start);
            let parameter = this.builder.add_binding(variable, start);
            let value = this.builder.add_expr(ExprKind::Variable(variable), start);
            let arms = this.lower_arms(node);
            (vec![parameter], this.add_expr(ExprKind::Match(value, arms), node))
        })
    }
}
