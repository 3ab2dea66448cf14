//! Functions, methods and generators.

use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::{Ranged, TextRange};
use smol_str::format_smolstr;

use super::annotation::make_nullable;
use super::scope::Bindings;
use super::{Lowerer, get_last_name};
use crate::lang::object_ir::ir::{
    Definition, ExprId, ExprKind, FunctionKind, ParameterKind, SETTER_SUFFIX, TypeExpr, VariableId,
};
use crate::lang::python::CONSTRUCTOR;

/// How a function that has a `yield` computes its result, which is in the variable.
#[derive(Clone, Copy)]
pub enum Generator {
    /// The list of the yielded values.
    Sequence(VariableId),
    /// The yielded value itself.
    ContextManager(VariableId),
}

/// A parameter whose annotation and default value are lowered, and that is not yet declared.
pub struct LoweredParameter<'a> {
    pub name: &'a str,
    pub range: TextRange,
    pub kind: ParameterKind,
    pub ty: Option<TypeExpr>,
    pub default: Option<ExprId>,
}

impl<'a> LoweredParameter<'a> {
    /// A parameter with no annotation and no default value.
    pub fn new(name: &'a str, range: TextRange) -> Self {
        Self { name, range, kind: ParameterKind::Single, ty: None, default: None }
    }
}

/// The decorators that decide the kind of a function, and are not kept in the IR.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Static,
    Class,
    Property,
    Setter,
    /// An overload's signature, or the deleter of a property.
    Ignored,
}

fn get_role(decorator: &ast::Decorator) -> Option<Role> {
    Some(match get_last_name(&decorator.expression) {
        "staticmethod" => Role::Static,
        "classmethod" => Role::Class,
        name if name.ends_with("property") => Role::Property,
        "setter" => Role::Setter,
        "overload" | "deleter" => Role::Ignored,
        _ => return None,
    })
}

impl<'a> Lowerer<'a> {
    pub(super) fn define_function(&mut self, syntax: &'a ast::StmtFunctionDef) {
        let has_role = |role| syntax.decorator_list.iter().any(|it| get_role(it) == Some(role));
        if has_role(Role::Ignored) {
            return;
        }
        let (name, is_member) = (&syntax.name, self.is_in_class_body());
        let kind = match name.as_str() {
            _ if !is_member || has_role(Role::Static) || has_role(Role::Class) => {
                FunctionKind::Function
            }
            CONSTRUCTOR => FunctionKind::Constructor,
            _ => FunctionKind::Method,
        };
        let decorators = syntax.decorator_list.iter().filter(|it| get_role(it).is_none());
        let decorators = decorators.map(|it| self.lower_expr(&it.expression)).collect();
        let (name_span, span) = (self.get_span(name), self.get_span(syntax));
        let suffix = if has_role(Role::Setter) { SETTER_SUFFIX } else { "" };
        let member = format_smolstr!("{name}{suffix}");
        let id = self.builder.add_function(member.clone(), name_span, span, kind);
        self.define_name(&member, name, Definition::Function(id));

        let outer = self.builder.enter_function(id);
        self.signature_class = is_member.then_some(self.builder.class);
        let mut parameters = self.lower_parameters(&syntax.parameters).into_iter();
        let result = syntax.returns.as_ref().map(|result| self.lower_annotation(result));
        self.signature_class = None;
        let class_parameter = has_role(Role::Class).then(|| parameters.next()).flatten();
        parameters.for_each(|parameter| self.declare_parameter(parameter));
        if let Some(LoweredParameter { name, range, .. }) = class_parameter {
            self.define_name(name, range, Definition::Class(self.builder.class));
        }
        let function = self.builder.get_function();
        (function.result, function.decorators) = (result, decorators);
        function.is_property = has_role(Role::Property);
        function.is_private = name.starts_with('_') && !name.ends_with("__");
        let body = (!syntax.body.iter().all(is_placeholder)).then(|| self.lower_body(syntax));
        self.builder.leave_definition(outer, body);
        if kind == FunctionKind::Method {
            self.define_operator(name);
        }
    }

    fn lower_parameters(&mut self, syntax: &'a ast::Parameters) -> Vec<LoweredParameter<'a>> {
        let lower = |parameter: ast::AnyParameterRef<'a>| {
            let (name, default) = (parameter.name(), parameter.default());
            let ty = parameter.annotation().map(|annotation| self.lower_annotation(annotation));
            let (kind, ty) = if syntax.kwarg.as_ref().is_some_and(|it| it.name == *name) {
                (ParameterKind::Keywords, None)
            } else if parameter.is_variadic() {
                (ParameterKind::Variadic, ty.map(|ty| TypeExpr::List(ty.into())))
            } else {
                (ParameterKind::Single, ty)
            };
            let default = default.map(|default| self.lower_expr(default));
            LoweredParameter { name, range: name.range, kind, ty, default }
        };
        syntax.iter().map(lower).collect()
    }

    pub(super) fn declare_parameter(&mut self, parameter: LoweredParameter) {
        let LoweredParameter { name, range, kind, ty, default } = parameter;
        let is_null = |it: ExprId| matches!(self.builder.module[it].kind, ExprKind::Null);
        let ty = if default.is_some_and(is_null) { ty.map(make_nullable) } else { ty };
        let declared = self.builder.add_parameter(name.into(), self.get_span(range), ty);
        (declared.kind, declared.default) = (kind, default);
    }

    fn lower_body(&mut self, syntax: &'a ast::StmtFunctionDef) -> ExprId {
        let bindings = Bindings::collect(&syntax.body);
        self.declare_bindings(&bindings);
        let outer_generator = self.generator.take();
        let body = if bindings.has_yield {
            self.lower_generator(syntax)
        } else {
            self.lower_block(&syntax.body)
        };
        self.generator = outer_generator;
        body
    }

    fn lower_generator(&mut self, syntax: &'a ast::StmtFunctionDef) -> ExprId {
        let range = syntax.name.range;
        let variable = self.declare_variable("<yielded>", range);
        let mut decorators = syntax.decorator_list.iter().map(|it| get_last_name(&it.expression));
        let (generator, initial) = if decorators.any(|name| name.ends_with("contextmanager")) {
            // The annotation is that of the undecorated generator.
            self.builder.get_function().result = None;
            (Generator::ContextManager(variable), ExprKind::Null)
        } else {
            (Generator::Sequence(variable), ExprKind::List(Vec::new()))
        };
        self.generator = Some(generator);
        let target = self.builder.add_binding(variable, self.get_span(range));
        let initial = self.add_expr(initial, range);
        let mut statements = vec![self.add_assignment(target, initial, range)];
        statements.extend(self.lower_statements(&syntax.body));
        let end = TextRange::empty(syntax.end());
        let result = ExprKind::Return(self.read_yielded(end));
        statements.push(self.add_expr(result, end));
        self.add_expr(ExprKind::Block(statements), syntax)
    }

    /// The result of the current function, if that is a generator.
    pub(super) fn read_yielded(&mut self, range: TextRange) -> Option<ExprId> {
        let (Generator::Sequence(variable) | Generator::ContextManager(variable)) =
            self.generator?;
        Some(self.add_expr(ExprKind::Variable(variable), range))
    }

    /// `method` is the method of a list that adds `value` to the yielded values.
    pub(super) fn lower_yield(
        &mut self,
        value: Option<&Expr>,
        method: &str,
        range: TextRange,
    ) -> ExprKind {
        let value = match value {
            Some(value) => self.lower_expr(value),
            None => self.add_expr(ExprKind::Null, range),
        };
        let effect = match self.generator {
            Some(Generator::Sequence(variable)) => {
                let yielded = self.add_expr(ExprKind::Variable(variable), range);
                self.add_implicit_call(yielded, method, [value], range)
            }
            Some(Generator::ContextManager(variable)) => {
                let target = self.builder.add_binding(variable, self.get_span(range));
                self.add_assignment(target, value, range)
            }
            None => value,
        };
        ExprKind::Block(vec![effect, self.add_expr(ExprKind::Unknown, range)])
    }

    /// Adds a method that the source does not spell out. `lower_body` takes the variables of its
    /// receiver and its other parameters.
    pub(super) fn synthesize_method(
        &mut self,
        (name, kind): (&str, FunctionKind),
        range: TextRange,
        lower_parameters: impl FnOnce(&mut Self) -> Vec<LoweredParameter<'a>>,
        lower_body: impl FnOnce(&mut Self, VariableId, &[VariableId]) -> ExprId,
    ) {
        let span = self.get_span(range);
        let function = self.builder.add_function(name.into(), span, span, kind);
        self.define_name(name, range, Definition::Function(function));
        let outer = self.builder.enter_function(function);
        self.signature_class = Some(self.builder.class);
        let parameters = lower_parameters(self);
        self.signature_class = None;
        self.builder.add_parameter("self".into(), span, None);
        parameters.into_iter().for_each(|parameter| self.declare_parameter(parameter));
        let slots = self.builder.get_function().parameters.iter().map(|parameter| parameter.slot);
        let variables: Vec<_> = slots.map(|slot| VariableId { function, slot }).collect();
        let body = lower_body(self, variables[0], &variables[1..]);
        self.builder.leave_definition(outer, Some(body));
    }
}

/// Whether `statement` is a docstring, `...`, `pass` or `raise NotImplementedError`.
fn is_placeholder(statement: &Stmt) -> bool {
    match statement {
        Stmt::Expr(it) => it.value.is_literal_expr(),
        Stmt::Raise(it) => {
            it.exc.as_ref().is_some_and(|it| get_last_name(it) == "NotImplementedError")
        }
        _ => statement.is_pass_stmt(),
    }
}
