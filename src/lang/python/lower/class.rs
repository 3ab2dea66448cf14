//! Classes, and the methods that Python generates or calls implicitly.

use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::{Ranged, TextRange};

use super::function::LoweredParameter;
use super::scope::Bindings;
use super::{Lowerer, get_last_name};
use crate::lang::object_ir::ir::{
    ClassIndex, ClassKind, Definition, ExprId, ExprKind, FunctionKind, ParameterKind, Pattern,
    VariableId,
};
use crate::lang::python::CONSTRUCTOR;
use crate::lang::python::builtins::get_operator;

/// The decorators and the bases that generate a constructor from the annotated attributes.
const RECORD_DECORATORS: [&str; 6] = ["dataclass", "define", "frozen", "mutable", "s", "attrs"];
const RECORD_BASES: [&str; 2] = ["NamedTuple", "BaseModel"];
const FIELD_FUNCTIONS: [&str; 4] = ["field", "Field", "ib", "attrib"];
const POST_CONSTRUCTORS: [&str; 2] = ["__post_init__", "__attrs_post_init__"];

impl<'a> Lowerer<'a> {
    pub(super) fn is_in_class_body(&self) -> bool {
        let class = self.builder.class;
        class != ClassIndex::FILE && self.builder.module[class].body == self.builder.function
    }

    pub(super) fn define_class(&mut self, syntax: &'a ast::StmtClassDef) {
        let name = &syntax.name;
        let bases = self.lower_annotations(syntax.bases());
        let fields = is_record(syntax).then(|| self.list_record_fields(syntax));
        let id = self.declare_class(name, name.range, syntax.range);

        let (outer, outer_generator) = (self.builder.enter_class(id), self.generator.take());
        self.builder.get_class().bases = bases;
        self.declare_bindings(&Bindings::collect(&syntax.body));
        let body = self.lower_block(&syntax.body);
        if let Some(fields) = fields {
            if !self.has_member(CONSTRUCTOR) {
                self.define_record_constructor(name.range, |this| {
                    fields.iter().map(|field| this.lower_record_field(field)).collect()
                });
            }
            self.record_fields.insert(id, fields);
        }
        self.generator = outer_generator;
        self.builder.leave_definition(outer, Some(body));
    }

    fn declare_class(&mut self, name: &str, name_range: TextRange, range: TextRange) -> ClassIndex {
        let (name_span, span) = (self.get_span(name_range), self.get_span(range));
        let id = self.builder.add_class(name.into(), name_span, span, ClassKind::Instantiable);
        self.define_name(name, name_range, Definition::Class(id));
        id
    }

    /// The field names, if `value` is a call of `collections.namedtuple` that spells them out.
    pub(super) fn list_tuple_fields(&self, value: &'a Expr) -> Option<Vec<&'a str>> {
        let call = value.as_call_expr()?;
        self.resolve_import(&call.func).filter(|path| *path == ("collections", "namedtuple"))?;
        let get_text = |expr: &'a Expr| Some(expr.as_string_literal_expr()?.value.to_str());
        match call.arguments.find_argument_value("field_names", 1)? {
            Expr::List(ast::ExprList { elts, .. }) | Expr::Tuple(ast::ExprTuple { elts, .. }) => {
                elts.iter().map(get_text).collect()
            }
            names => Some(get_text(names)?.split(',').flat_map(str::split_whitespace).collect()),
        }
    }

    pub(super) fn define_named_tuple(&mut self, name: &ast::ExprName, fields: &[&'a str]) {
        let range = name.range;
        let id = self.declare_class(&name.id, range, range);
        let outer = self.builder.enter_class(id);
        let parameters = fields.iter().map(|field| LoweredParameter::new(field, range));
        self.define_record_constructor(range, |_| parameters.collect());
        let body = self.lower_block(&[]);
        self.builder.leave_definition(outer, Some(body));
    }

    fn has_member(&self, name: &str) -> bool {
        self.builder.module[self.builder.class].members.contains_key(name)
    }

    /// Starts with the fields of the bases that this file defines.
    fn list_record_fields(&self, syntax: &'a ast::StmtClassDef) -> Vec<&'a ast::StmtAnnAssign> {
        let bases = syntax.bases().iter().rev().flat_map(|base| self.list_definitions(base));
        let inherited = bases.filter_map(|definition| match definition {
            Definition::Class(base) => self.record_fields.get(base),
            _ => None,
        });
        let declared = syntax.body.iter().filter_map(Stmt::as_ann_assign_stmt).filter(|field| {
            let base =
                field.annotation.as_subscript_expr().map_or(&field.annotation, |it| &it.value);
            field.target.is_name_expr() && !matches!(get_last_name(base), "ClassVar" | "KW_ONLY")
        });
        let mut fields: Vec<&ast::StmtAnnAssign> = Vec::new();
        for field in inherited.flatten().copied().chain(declared) {
            let name = get_last_name(&field.target);
            match fields.iter_mut().find(|it| get_last_name(&it.target) == name) {
                Some(overridden) => *overridden = field,
                None => fields.push(field),
            }
        }
        fields
    }

    fn define_record_constructor(
        &mut self,
        range: TextRange,
        lower_parameters: impl FnOnce(&mut Self) -> Vec<LoweredParameter<'a>>,
    ) {
        let post_constructor = POST_CONSTRUCTORS.into_iter().find(|name| self.has_member(name));
        let lower_body = |this: &mut Self, receiver, parameters: &[VariableId]| {
            let assign = |&parameter| this.assign_field(receiver, parameter);
            let mut statements: Vec<_> = parameters.iter().map(assign).collect();
            if let Some(name) = post_constructor {
                let base = this.add_expr(ExprKind::Variable(receiver), range);
                let call = this.add_implicit_call(base, name, [], range);
                statements.push(this.add_expr(ExprKind::Discard(call), range));
            }
            this.add_expr(ExprKind::Block(statements), range)
        };
        let signature = (CONSTRUCTOR, FunctionKind::Constructor);
        self.synthesize_method(signature, range, lower_parameters, lower_body);
    }

    fn lower_record_field(&mut self, field: &'a ast::StmtAnnAssign) -> LoweredParameter<'a> {
        LoweredParameter {
            name: get_last_name(&field.target),
            range: field.target.range(),
            kind: ParameterKind::Single,
            ty: Some(self.lower_annotation(&field.annotation)),
            default: field.value.as_ref().and_then(|value| self.lower_field_default(value)),
        }
    }

    fn lower_field_default(&mut self, value: &Expr) -> Option<ExprId> {
        let call = value.as_call_expr().filter(|_| FIELD_FUNCTIONS.contains(&get_last_name(value)));
        let Some(ast::ExprCall { arguments, .. }) = call else {
            return Some(self.lower_expr(value));
        };
        if let Some(default) = arguments.find_argument_value("default", 0) {
            return Some(self.lower_expr(default));
        }
        let factory =
            arguments.find_keyword("default_factory").or(arguments.find_keyword("factory"))?;
        let callee = self.lower_expr(&factory.value);
        Some(self.add_expr(ExprKind::Call { callee, arguments: Vec::new() }, value))
    }

    /// `receiver.name = name`, where `name` is that of `parameter`.
    fn assign_field(&mut self, receiver: VariableId, parameter: VariableId) -> ExprId {
        let builder = &mut self.builder;
        let (name, span) = (builder.module[parameter].name.clone(), builder.module[parameter].span);
        let [base, value] =
            [receiver, parameter].map(|it| builder.add_expr(ExprKind::Variable(it), span));
        let field = builder.add_expr(ExprKind::Attribute { base, name, name_span: span }, span);
        let target = builder.add_pattern(Pattern::Target(field));
        let assignment = builder.add_expr(ExprKind::Assign(target, value), span);
        builder.add_expr(ExprKind::Discard(assignment), span)
    }

    /// If `method` implements a binary operator, adds a method named by the symbol that calls it.
    pub(super) fn define_operator(&mut self, method: &ast::Identifier) {
        let symbol = match method.strip_prefix("__").and_then(|name| name.strip_suffix("__")) {
            Some("getitem") => Some("[]"),
            // An in-place operator such as `__iadd__` is not the binary one.
            name => name.filter(|name| !name.starts_with('i')).and_then(get_operator),
        };
        let (Some(symbol), range) = (symbol, method.range) else { return };
        let parameter = LoweredParameter::new("other", range);
        let lower_body = |this: &mut Self, receiver, parameters: &[VariableId]| {
            let [base, operand] =
                [receiver, parameters[0]].map(|it| this.add_expr(ExprKind::Variable(it), range));
            this.add_implicit_call(base, method, [operand], range)
        };
        let signature = (symbol, FunctionKind::Method);
        self.synthesize_method(signature, range, |_| vec![parameter], lower_body);
    }
}

fn is_record(syntax: &ast::StmtClassDef) -> bool {
    let mut decorators = syntax.decorator_list.iter().map(|it| get_last_name(&it.expression));
    decorators.any(|name| RECORD_DECORATORS.contains(&name))
        || syntax.bases().iter().any(|base| RECORD_BASES.contains(&get_last_name(base)))
}
