//! Lowers classes, traits and objects.

use rustc_hash::FxHashSet;
use tree_sitter::Node;

use super::patterns::Binding;
use super::statements::{Declared, list_statements};
use super::{EnclosingClass, Lowering, THIS};
use crate::lang::object_ir::ir::{
    ClassIndex, ClassKind, Definition, ExprId, ExprKind, FunctionKind, TypeExpr,
};
use crate::lang::scala::tree::{
    find_child, find_modifier, get_field, get_first_child, get_span, list_children, list_field,
};
use crate::source::{Name, Span};

/// A base class or a trait, with the argument lists of its constructor.
struct Base<'tree> {
    ty: Node<'tree>,
    argument_lists: Vec<Node<'tree>>,
}

/// Lists the bases after `extends` or `new`, in source order.
fn list_bases(clause: Node) -> Vec<Base> {
    let (mut bases, mut pending) = (Vec::<Base>::new(), list_children(clause));
    pending.reverse();
    while let Some(node) = pending.pop() {
        match node.kind() {
            "compound_type" | "applied_constructor_type" => {
                pending.extend(list_children(node).into_iter().rev());
            }
            "arguments" if let Some(base) = bases.last_mut() => base.argument_lists.push(node),
            "template_body" | "refinement" | "structural_type" | "early_defs" => {}
            _ => bases.push(Base { ty: node, argument_lists: Vec::new() }),
        }
    }
    bases
}

/// Finds the body of a class. The grammar may parse it as the refinement of the last base.
fn find_template(node: Node) -> Option<Node> {
    let children = list_children(node);
    let is_template = |child: &&Node| {
        child.kind().ends_with("_body") || matches!(child.kind(), "refinement" | "structural_type")
    };
    children.iter().find(is_template).copied().or_else(|| {
        let is_base = |it: &&Node| matches!(it.kind(), "extends_clause" | "compound_type");
        find_template(*children.iter().rfind(is_base)?)
    })
}

impl Lowering<'_> {
    pub(super) fn declare_class<'tree>(&mut self, node: Node<'tree>) -> Option<Declared<'tree>> {
        let name = get_field(node, "name").or_else(|| find_child(node, "given"))?;
        let kind = match node.kind() {
            "object_definition" | "given_definition" => ClassKind::Namespace,
            _ if find_modifier(node, "implicit").is_some() => ClassKind::Extension,
            _ => ClassKind::Instantiable,
        };
        let (name, name_span) = (Name::from(self.get_name(name)), get_span(name));
        let id = self.builder.add_class(name.clone(), name_span, get_span(node), kind);
        self.builder.define_name(name, name_span, Definition::Class(id));
        Some(Declared::Class(id, node))
    }

    /// Lowers `new`, with the anonymous class that it may define. The grammar parses the argument
    /// lists after the first, `later_lists`, as calls.
    pub(super) fn lower_instance<'tree>(
        &mut self,
        node: Node<'tree>,
        later_lists: &[Node<'tree>],
    ) -> ExprId {
        let (ty, argument_lists) = match &list_bases(node)[..] {
            [base] if find_template(node).is_none() => {
                (self.lower_type(base.ty), base.argument_lists.clone())
            }
            _ => {
                let (name, span) = ("<anonymous>", get_span(node.child(0).unwrap_or(node)));
                let kind = ClassKind::Instantiable;
                let id = self.builder.add_class(name.into(), span, get_span(node), kind);
                let variable = self.declare_temporary(name, span);
                self.builder.get_local(variable).definitions.push(Definition::Class(id));
                self.lower_class(id, node);
                let class = self.builder.add_expr(ExprKind::Variable(variable), span);
                (TypeExpr::Named(class, Vec::new()), Vec::new())
            }
        };
        let callee = self.add_expr(ExprKind::New(ty), node);
        let span = get_span(node).to(get_span(*later_lists.last().unwrap_or(&node)));
        self.add_call(callee, &[&argument_lists, later_lists].concat(), span)
    }

    pub(super) fn lower_class(&mut self, id: ClassIndex, node: Node) {
        let is_anonymous = node.kind() == "instance_expression";
        let clause = if is_anonymous { Some(node) } else { get_field(node, "extend") };
        let bases = clause.map_or_default(list_bases);
        let statements = find_template(node).map_or_default(list_statements);
        self.builder.module.is_script |= bases.iter().any(|base| self.get_text(base.ty) == "App");

        let self_type = statements.iter().find(|it| it.kind() == "self_type");
        let self_type = self_type.map_or_default(|&it| list_children(it));
        let types = bases.iter().rev().map(|base| base.ty).chain(self_type.get(1).copied());
        self.builder.module.classes[id.index()].bases =
            types.map(|it| self.lower_type(it)).collect();

        let self_alias = self_type.first().map(|&name| self.get_name(name).into());
        let members = self.list_member_names(node, &statements);
        self.enclosing_classes.push(EnclosingClass { index: id, members, self_alias });
        let outer = self.builder.enter_class(id);
        let body = if self.builder.module[id].kind == ClassKind::Namespace {
            let declared = self.declare_statements(statements);
            self.lower_effects(declared, Binding::Variable)
        } else {
            self.lower_instance_members(node, &bases, statements);
            Vec::new()
        };
        let body = self.add_expr(ExprKind::Block(body), node);
        self.builder.leave_definition(outer, Some(body));
        self.enclosing_classes.pop();
    }

    fn list_member_names(&self, class: Node, statements: &[Node]) -> FxHashSet<Name> {
        let parameters = list_field(class, "class_parameters").into_iter().flat_map(list_children);
        let members = parameters.chain(statements.iter().copied());
        let names =
            members.filter_map(|it| get_field(it, "name").or_else(|| get_field(it, "pattern")));
        names.map(|name| self.get_name(name).into()).collect()
    }

    /// Lowers the members of the current class, and its statements as its primary constructor.
    fn lower_instance_members(&mut self, node: Node, bases: &[Base], statements: Vec<Node>) {
        let (name_span, span) = (self.builder.get_class().name_span, get_span(node));
        let kind = FunctionKind::Constructor;
        let constructor = self.builder.add_function(THIS.into(), name_span, span, kind);
        let declared = self.declare_statements(statements).into_iter();
        let (statements, members) = declared.partition(|it| matches!(it, Declared::Statement(_)));

        let outer = self.builder.enter_function(constructor);
        self.builder.add_parameter(THIS.into(), name_span, None);
        let mut body = self.lower_constructor_prologue(node, bases);
        body.extend(self.lower_effects(statements, Binding::Field));
        let body = self.builder.add_expr(ExprKind::Block(body), span);
        self.builder.leave_definition(outer, Some(body));
        self.lower_effects(members, Binding::Field);
    }

    /// Stores each class parameter in its field, and calls the constructors of `bases`.
    fn lower_constructor_prologue(&mut self, class: Node, bases: &[Base]) -> Vec<ExprId> {
        let (mut body, mut constants) = (Vec::new(), Vec::new());
        self.builder.open_scope();
        for parameter in self.lower_class_parameters(class) {
            let Some(name) = get_field(parameter, "name") else { continue };
            let Some(variable) = self.builder.find_variable(self.get_name(name)) else { continue };
            let is_mutable = find_child(parameter, "var").is_some();
            let binding = if is_mutable { Binding::MutableField } else { Binding::Field };
            let field = self.bind_name(name, self.builder.module[variable].ty.clone(), binding);
            let value = self.add_expr(ExprKind::Variable(variable), name);
            body.push(self.add_expr(ExprKind::Assign(field, value), parameter));
            constants.extend((!is_mutable).then_some(variable));
        }
        for (base, index) in bases.iter().zip((0..bases.len()).rev()) {
            let callee = self.add_expr(ExprKind::BaseConstructor(index), base.ty);
            let end = get_span(*base.argument_lists.last().unwrap_or(&base.ty));
            body.push(self.add_call(callee, &base.argument_lists, get_span(base.ty).to(end)));
        }
        // In the statements of the class, the name of a `var` parameter refers to its field.
        self.builder.close_scope();
        for variable in constants {
            self.builder.alias_variable(self.builder.module[variable].name.clone(), variable);
        }
        body
    }

    /// Lowers `Class.this`, which is known only for an object and for the innermost class.
    pub(super) fn lower_qualified_this(&mut self, node: Node, span: Span) -> Option<ExprId> {
        let name = self.get_name(get_first_child(node)?);
        let mut classes = self.enclosing_classes.iter().map(|class| class.index);
        let class = classes.rfind(|&class| self.builder.module[class].name == name)?;
        match self.builder.module[class].kind {
            ClassKind::Namespace => Some(self.builder.add_expr(ExprKind::Name(name.into()), span)),
            _ => (class == self.builder.class).then(|| self.add_this(span)),
        }
    }
}
