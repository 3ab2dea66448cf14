//! Lowers sequences of statements, with their packages, imports and values.

use tree_sitter::Node;

use super::patterns::Binding;
use super::{Lowering, with_stack};
use crate::lang::object_ir::ir::{
    ClassIndex, Definition, ExprId, ExprKind, FunctionIndex, ImportPath,
};
use crate::lang::scala::tree::{find_child, get_field, get_span, list_children, list_field};
use crate::source::{Name, Span};

/// A definition whose name is declared, and whose body is not yet lowered.
pub(super) enum Declared<'tree> {
    /// With the `extension` that contains it.
    Function(FunctionIndex, Node<'tree>, Option<Node<'tree>>),
    Class(ClassIndex, Node<'tree>),
    /// Declares nothing that an earlier statement may refer to.
    Statement(Node<'tree>),
}

/// Lists the statements in `body`. Of code that does not parse, the definitions are kept.
pub(super) fn list_statements(body: Node) -> Vec<Node> {
    let is_kept = |node: &Node| is_definition(*node) && !is_value_definition(*node);
    let mut statements = Vec::new();
    for node in list_children(body) {
        statements.push(node);
        if node.is_error() {
            statements.extend(list_children(node).into_iter().filter(is_kept));
        }
    }
    statements
}

fn is_definition(node: Node) -> bool {
    let kind = node.kind();
    kind.ends_with("_definition") || kind.ends_with("_declaration") || kind.starts_with("package_")
}

fn is_value_definition(node: Node) -> bool {
    node.kind().starts_with("val_") || node.kind().starts_with("var_")
}

impl Lowering<'_> {
    pub(super) fn lower_top_level(&mut self, root: Node) -> ExprId {
        let (mut statements, mut pending) = (Vec::new(), list_statements(root));
        pending.reverse();
        while let Some(node) = pending.pop() {
            if !matches!(node.kind(), "package_clause" | "package_object") {
                self.builder.module.is_script |= !is_definition(node) && !node.is_error();
                statements.push(node);
            } else if let Some(name) = get_field(node, "name") {
                let mut path = self.builder.module.packages.last().cloned().unwrap_or_default();
                let segments = self.get_text(name).split('.');
                path.extend(segments.map(|it| Name::from(it.trim().trim_matches('`'))));
                self.builder.module.packages.push(path);
                let body = get_field(node, "body").map_or_default(list_statements);
                pending.extend(body.into_iter().rev());
            }
        }
        let declared = self.declare_statements(statements);
        let body = self.lower_effects(declared, Binding::Variable);
        self.add_expr(ExprKind::Block(body), root)
    }

    /// Lowers statements in a new scope. The value is that of the last one.
    pub(super) fn lower_block(&mut self, mut statements: Vec<Node>, span: Span) -> ExprId {
        let result = statements.pop_if(|last| !is_definition(*last));
        let body = self.with_scope(|this| {
            let declared = this.declare_statements(statements);
            let mut body = this.lower_effects(declared, Binding::Variable);
            if let Some(result) = result {
                this.statements.push(get_span(result));
                body.push(this.lower_expr(result));
            } else if !body.is_empty() {
                let end = Span { start: span.end, ..span };
                body.push(this.builder.add_expr(ExprKind::Block(Vec::new()), end));
            }
            body
        });
        match body[..] {
            // `xs.map { x => .. }` passes the lambda itself.
            [only] if matches!(self.builder.module[only].kind, ExprKind::Lambda(_)) => only,
            _ => self.builder.add_expr(ExprKind::Block(body), span),
        }
    }

    /// Declares the functions and classes among `statements`, which are visible before their
    /// definitions.
    pub(super) fn declare_statements<'tree>(
        &mut self,
        statements: Vec<Node<'tree>>,
    ) -> Vec<Declared<'tree>> {
        let mut declared = Vec::new();
        for node in statements {
            self.statements.push(get_span(node));
            match node.kind() {
                "function_definition" | "function_declaration" => {
                    declared.extend(self.declare_function(node, None));
                }
                "extension_definition" => {
                    for method in list_field(node, "body") {
                        self.statements.push(get_span(method));
                        declared.extend(self.declare_function(method, Some(node)));
                    }
                }
                "given_definition" if !has_template(node) => {
                    declared.push(Declared::Statement(node))
                }
                "class_definition" | "trait_definition" | "enum_definition"
                | "object_definition" | "given_definition" => {
                    declared.extend(self.declare_class(node));
                }
                "import_declaration" => self.declare_imports(node),
                "type_definition" => _ = self.declare_alias(node),
                "self_type" | "export_declaration" | "enum_case_definitions" => {}
                _ => declared.push(Declared::Statement(node)),
            }
        }
        declared
    }

    /// Lowers definitions and statements whose values are unused.
    pub(super) fn lower_effects(
        &mut self,
        declared: Vec<Declared>,
        binding: Binding,
    ) -> Vec<ExprId> {
        let mut effects = Vec::new();
        for item in declared {
            with_stack(|| match item {
                Declared::Function(id, node, extension) => self.lower_function(id, node, extension),
                Declared::Class(id, node) => self.lower_class(id, node),
                Declared::Statement(node) if is_definition(node) => {
                    effects.extend(self.lower_value_definition(node, binding));
                }
                Declared::Statement(node) => effects.push(self.lower_unused(node)),
            });
        }
        effects
    }

    pub(super) fn lower_unused(&mut self, node: Node) -> ExprId {
        self.mark_unused(node);
        self.lower_expr(node)
    }

    /// Records that the value of `node` is unused, as is that of each branch that gives it.
    pub(super) fn mark_unused(&mut self, node: Node) {
        let mut pending = vec![node];
        while let Some(node) = pending.pop() {
            if !self.unused_nodes.insert(node.id()) {
                continue;
            }
            match node.kind() {
                "block" | "indented_block" => pending.extend(list_children(node).pop()),
                "if_expression" => {
                    pending.extend(
                        ["consequence", "alternative"].iter().filter_map(|it| get_field(node, it)),
                    );
                }
                "match_expression" => {
                    let cases = get_field(node, "body").map_or_default(list_children);
                    pending.extend(
                        cases.into_iter().filter_map(|case| list_field(case, "body").pop()),
                    );
                }
                "try_expression" => pending.extend(get_field(node, "body")),
                _ => {}
            }
        }
    }

    pub(super) fn discard_value(&mut self, value: ExprId) -> ExprId {
        let expr = &self.builder.module[value];
        match expr.kind {
            ExprKind::Assign(..) | ExprKind::CompoundAssign(..) | ExprKind::Loop(_) => value,
            ExprKind::Discard(_) | ExprKind::Lambda(_) => value,
            _ => self.builder.add_expr(ExprKind::Discard(value), expr.span),
        }
    }

    /// Lowers a `val`, a `var` or a `given`. Returns its assignment, if it has an initial value.
    fn lower_value_definition(&mut self, node: Node, binding: Binding) -> Option<ExprId> {
        let binding = match binding {
            Binding::Field if node.kind().starts_with("var_") => Binding::MutableField,
            other => other,
        };
        let value = get_field(node, "value").or_else(|| get_field(node, "body"));
        let value = value.filter(|it| it.kind() != "wildcard").map(|it| self.lower_expr(it));
        let ty = self.lower_type_field(node, "type");
        let mut pattern = None;
        for target in list_field(node, "name").into_iter().chain(get_field(node, "pattern")) {
            pattern = Some(self.lower_declared_pattern(target, ty.clone(), binding));
        }
        Some(self.add_expr(ExprKind::Assign(pattern?, value?), node))
    }

    fn declare_alias(&mut self, node: Node) -> Option<()> {
        let (name, ty) = (get_field(node, "name")?, self.lower_type_field(node, "type")?);
        let definition = Definition::TypeAlias(ty);
        self.builder.define_name(self.get_name(name).into(), get_span(name), definition);
        Some(())
    }

    fn declare_imports(&mut self, node: Node) {
        let parts: Vec<_> = node.children(&mut node.walk()).collect();
        for clause in parts.split(|part| part.kind() == ",") {
            let mut path: Vec<_> =
                clause.iter().filter(|it| it.is_named() && !it.is_extra()).collect();
            let Some(&last) = path.pop() else { continue };
            let prefix = path.into_iter().map(|&segment| self.get_name(segment));
            let prefix: Vec<_> = prefix.filter(|&it| it != "_root_").map(Name::from).collect();
            let is_group = last.kind() == "namespace_selectors";
            for selector in if is_group { list_children(last) } else { vec![last] } {
                self.declare_import(prefix.clone(), selector);
            }
        }
    }

    fn declare_import(&mut self, segments: Vec<Name>, selector: Node) {
        let mut path = ImportPath { level: 0, segments };
        if matches!(selector.kind(), "namespace_wildcard" | "wildcard") {
            let imports = &mut self.builder.module.wildcard_imports;
            if find_child(selector, "given").is_none() && !imports.contains(&path) {
                imports.push(path);
            }
            return;
        }
        let alias = get_field(selector, "alias").unwrap_or(selector);
        if !matches!(alias.kind(), "identifier" | "operator_identifier") {
            return;
        }
        path.segments.push(self.get_name(get_field(selector, "name").unwrap_or(selector)).into());
        let variable = self.builder.declare_global(self.get_name(alias).into(), get_span(alias));
        let definitions = &mut self.builder.get_local(variable).definitions;
        if !definitions.iter().any(|it| matches!(it, Definition::Import(other) if *other == path)) {
            definitions.push(Definition::Import(path));
        }
    }
}

fn has_template(given: Node) -> bool {
    get_field(given, "body").is_some_and(|body| body.kind().ends_with("template_body"))
}
