//! Builds a [`Module`], and resolves the names that enclosing functions and blocks declare.

use rustc_hash::FxHashMap;

use super::ir::{
    Argument, Class, ClassIndex, ClassKind, Definition, Expr, ExprId, ExprKind, Field, Function,
    FunctionIndex, FunctionKind, Lambda, Local, Module, Parameter, ParameterKind, Pattern,
    PatternId, TypeExpr, VariableId,
};
use super::summary::{self, Summary};
use crate::source::{Name, Span};

pub struct Builder {
    pub module: Module,
    /// The function and the class that new expressions and definitions belong to.
    pub function: FunctionIndex,
    pub class: ClassIndex,
    scopes: Vec<Scope>,
}

struct Scope {
    variables: FxHashMap<Name, VariableId>,
    /// The class whose members these are.
    class: Option<ClassIndex>,
}

impl Default for Builder {
    /// Starts at the top level of an empty file.
    fn default() -> Self {
        let (function, class) = (FunctionIndex::TOP_LEVEL, ClassIndex::FILE);
        let mut builder = Self { module: Module::default(), function, class, scopes: Vec::new() };
        builder.add_class(
            "<module>".into(),
            Span::default(),
            Span::default(),
            ClassKind::Namespace,
        );
        builder.module.classes[0].parent = None;
        builder.module.functions[0].parent = None;
        _ = builder.enter_class(class);
        builder
    }
}

/// What to restore at the end of a function or a class.
#[must_use]
pub struct Outer(FunctionIndex, ClassIndex);

impl Builder {
    pub fn add_expr(&mut self, kind: ExprKind, span: Span) -> ExprId {
        self.module.exprs.push(Expr { kind, span, function: self.function });
        ExprId::new(self.module.exprs.len() - 1)
    }

    pub fn add_pattern(&mut self, pattern: Pattern) -> PatternId {
        self.module.patterns.push(pattern);
        PatternId::new(self.module.patterns.len() - 1)
    }

    /// The pattern that assigns `variable`.
    pub fn add_binding(&mut self, variable: VariableId, span: Span) -> PatternId {
        let target = self.add_expr(ExprKind::Variable(variable), span);
        self.add_pattern(Pattern::Target(target))
    }

    /// `base.name(arguments)`, with positional arguments.
    pub fn add_method_call(
        &mut self,
        base: ExprId,
        (name, name_span): (&str, Span),
        arguments: impl IntoIterator<Item = ExprId>,
        span: Span,
    ) -> ExprId {
        let callee =
            self.add_expr(ExprKind::Attribute { base, name: name.into(), name_span }, span);
        let arguments = arguments.into_iter().map(|value| Argument { value, name: None, list: 0 });
        self.add_expr(ExprKind::Call { callee, arguments: arguments.collect() }, span)
    }

    /// Completes a lambda. The first argument is the result of [`Self::begin_lambda`].
    pub fn add_lambda(
        &mut self,
        (first_slot, first_expr): (u32, usize),
        parameters: Vec<(PatternId, Option<ExprId>)>,
        body: ExprId,
        span: Span,
    ) -> ExprId {
        let is_captured = |id: &VariableId| id.function == self.function && id.slot < first_slot;
        let used = self.module.exprs[first_expr..].iter().filter_map(|expr| match expr.kind {
            ExprKind::Variable(id) if is_captured(&id) => Some(id.slot),
            _ => None,
        });
        let mut captures: Vec<_> = used.collect();
        captures.sort_unstable();
        captures.dedup();
        self.add_expr(ExprKind::Lambda(Lambda { parameters, body, captures }.into()), span)
    }

    /// Opens the scope of a lambda. Pass the result to [`Self::add_lambda`], and close the scope.
    pub fn begin_lambda(&mut self) -> (u32, usize) {
        self.open_scope();
        (self.count_slots(), self.module.exprs.len())
    }

    fn count_slots(&self) -> u32 {
        self.module[self.function].locals.len() as u32
    }

    pub fn open_scope(&mut self) {
        self.scopes.push(Scope { variables: FxHashMap::default(), class: None });
    }

    pub fn close_scope(&mut self) {
        self.scopes.pop();
    }

    /// Returns the variable `name` of the innermost scope, which is declared if it is new.
    pub fn declare_variable(&mut self, name: Name, span: Span) -> VariableId {
        let id = VariableId { function: self.function, slot: self.count_slots() };
        let scope = self.scopes.last_mut().expect("the file's scope is open");
        if let Some(&existing) = scope.variables.get(&name) {
            return existing;
        }
        scope.variables.insert(name.clone(), id);
        if let Some(class) = scope.class {
            self.module.classes[class.index()].members.insert(name.clone(), id.slot);
        }
        let (definitions, assignments, uses) = Default::default();
        let local = Local { name, span, ty: None, definitions, assignments, uses };
        self.get_function().locals.push(local);
        id
    }

    /// Makes `name` refer to `variable` in the innermost scope, as `global` does.
    pub fn alias_variable(&mut self, name: Name, variable: VariableId) {
        self.scopes.last_mut().expect("the file's scope is open").variables.insert(name, variable);
    }

    /// Returns the variable `name` of the file, which is declared if it is new.
    pub fn declare_global(&mut self, name: Name, span: Span) -> VariableId {
        let inner_scopes = self.scopes.split_off(1);
        let function = std::mem::replace(&mut self.function, FunctionIndex::TOP_LEVEL);
        let variable = self.declare_variable(name, span);
        self.function = function;
        self.scopes.extend(inner_scopes);
        variable
    }

    /// Gives `name` a static meaning in the innermost scope.
    pub fn define_name(&mut self, name: Name, span: Span, definition: Definition) {
        let variable = self.declare_variable(name, span);
        self.get_local(variable).definitions.push(definition);
    }

    /// Searches the enclosing scopes, except the bodies of classes other than the current body.
    pub fn find_variable(&self, name: &str) -> Option<VariableId> {
        let is_visible = |scope: &&Scope| {
            scope
                .class
                .is_none_or(|it| it == ClassIndex::FILE || self.module[it].body == self.function)
        };
        self.scopes.iter().rev().filter(is_visible).find_map(|it| it.variables.get(name).copied())
    }

    /// A variable if [`Self::find_variable`] finds one, and else a name for the resolver.
    pub fn add_name(&mut self, name: &str, span: Span) -> ExprId {
        let variable = self.find_variable(name);
        self.add_expr(
            variable.map_or_else(|| ExprKind::Name(name.into()), ExprKind::Variable),
            span,
        )
    }

    pub fn get_local(&mut self, id: VariableId) -> &mut Local {
        &mut self.module.functions[id.function.index()].locals[id.slot as usize]
    }

    pub fn get_function(&mut self) -> &mut Function {
        &mut self.module.functions[self.function.index()]
    }

    pub fn get_class(&mut self) -> &mut Class {
        &mut self.module.classes[self.class.index()]
    }

    /// Adds a function with no parameters and no body. It is a member of the current class if it is
    /// defined in that class's body. Its name is not declared.
    pub fn add_function(
        &mut self,
        name: Name,
        name_span: Span,
        span: Span,
        kind: FunctionKind,
    ) -> FunctionIndex {
        let id = FunctionIndex::new(self.module.functions.len());
        self.module.functions.push(Function {
            name,
            name_span,
            span,
            kind,
            owner: self.class,
            parent: Some(self.function),
            parameters: Vec::new(),
            result: None,
            body: None,
            locals: Vec::new(),
            decorators: Vec::new(),
            is_private: false,
            is_property: false,
            summary: Summary::default(),
        });
        if kind != FunctionKind::Body && self.module[self.class].body == self.function {
            self.get_class().functions.push(id);
        }
        id
    }

    /// Adds a class with no members. Its name is not declared.
    pub fn add_class(
        &mut self,
        name: Name,
        name_span: Span,
        span: Span,
        kind: ClassKind,
    ) -> ClassIndex {
        let id = ClassIndex::new(self.module.classes.len());
        let body = self.add_function(name.clone(), name_span, span, FunctionKind::Body);
        self.module.functions[body.index()].owner = id;
        let (parent, (bases, members, functions, fields)) = (Some(self.class), Default::default());
        let class =
            Class { name, name_span, kind, parent, bases, body, members, functions, fields };
        self.module.classes.push(class);
        id
    }

    pub fn enter_function(&mut self, function: FunctionIndex) -> Outer {
        self.open_scope();
        Outer(std::mem::replace(&mut self.function, function), self.class)
    }

    /// Enters the body of `class`. Each variable that is declared directly in it is a member.
    pub fn enter_class(&mut self, class: ClassIndex) -> Outer {
        self.scopes.push(Scope { variables: FxHashMap::default(), class: Some(class) });
        let function = std::mem::replace(&mut self.function, self.module[class].body);
        Outer(function, std::mem::replace(&mut self.class, class))
    }

    /// Leaves the current function or class, whose statements are `body`.
    pub fn leave_definition(&mut self, outer: Outer, body: Option<ExprId>) {
        self.get_function().body = body;
        self.close_scope();
        (self.function, self.class) = (outer.0, outer.1);
    }

    /// Declares the next parameter of the current function, in its first parameter list.
    pub fn add_parameter(
        &mut self,
        name: Name,
        span: Span,
        ty: Option<TypeExpr>,
    ) -> &mut Parameter {
        let variable = self.declare_variable(name, span);
        self.get_local(variable).ty = ty;
        let (slot, kind) = (variable.slot, ParameterKind::Single);
        self.get_function().parameters.push_mut(Parameter { slot, kind, default: None, list: 0 })
    }

    /// Returns the field `name` of the current class, which is declared if it is new.
    pub fn declare_field(&mut self, name: &Name) -> &mut Field {
        self.get_class().declare_field(name)
    }

    /// `body` is the statements at the top level, and `span` is the whole file.
    pub fn finish_module(mut self, body: ExprId, span: Span) -> Module {
        (self.module.functions[0].body, self.module.functions[0].span) = (Some(body), span);
        self.module.errors.sort_by_key(|error| error.span);
        summary::summarize_module(&mut self.module);
        shrink_module(&mut self.module);
        self.module
    }
}

/// A run keeps every module, and most of their vectors are shorter than the minimum capacity.
fn shrink_module(module: &mut Module) {
    macro_rules! shrink {
        ($owner:ident: $($field:ident),*) => { $($owner.$field.shrink_to_fit();)* };
    }
    shrink!(module: exprs, patterns, functions, classes);
    for Function { locals, parameters, summary, .. } in &mut module.functions {
        shrink!(summary: call_names, callees, outer_names, stores);
        locals.shrink_to_fit();
        parameters.shrink_to_fit();
        for local in locals {
            shrink!(local: definitions, assignments, uses);
        }
    }
    for class in &mut module.classes {
        shrink!(class: bases, fields);
    }
    for expr in &mut module.exprs {
        if let ExprKind::Call { arguments, .. } = &mut expr.kind {
            arguments.shrink_to_fit();
        }
    }
}

impl Class {
    pub(super) fn declare_field(&mut self, name: &Name) -> &mut Field {
        let index = self.fields.iter().position(|field| field.name == *name).unwrap_or_else(|| {
            let (name, values) = (name.clone(), Vec::new());
            self.fields.push(Field { name, ty: None, values, is_mutable: false });
            self.fields.len() - 1
        });
        &mut self.fields[index]
    }
}
