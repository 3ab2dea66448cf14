//! Traverses Rust syntax and calls the interpreter for each effect.

mod call;
mod cell;
mod dsl;
mod expectation;
mod expression;
mod future;
mod loops;
mod method;
mod operator;
mod overload;
mod parser_fold;
mod path;
mod pattern;
mod statement;
mod std_function;
mod std_macro;
mod usage;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::resolve::{ConstId, Module, Program, TypeScope};
use super::syntax::ir::{self, Expr, ExprKind, Pattern};
use crate::engines::ModelTypeId;
use crate::facts::ACCUMULATOR;
use crate::interpreter::{
    BodyId, Frame, FrameId, FunctionReference, Interpreter, JumpTargetKind, Value, Variable, Walker,
};
use crate::source::{Name, Span};
use crate::symbols::{FunctionId, Type, TypeTable};

/// The Rust side of one interpretation: the syntax behind its frames and body ids.
pub struct RustWalker<'p, 'w> {
    program: &'p Program<'w>,
    /// Indexed by [`FrameId`].
    scopes: RefCell<Vec<Rc<Scope<'w>>>>,
    closures: RefCell<FxHashMap<BodyId, &'w ir::Closure>>,
    function_paths: RefCell<FxHashMap<BodyId, &'w ir::Path>>,
    constants: RefCell<FxHashMap<ConstId, Value>>,
}

/// What the names in one frame mean.
struct Scope<'w> {
    types: TypeScope<'w>,
    body: Option<&'w ir::Body>,
    /// The method calls whose receivers are used like a DSL, by span.
    dsl_calls: OnceCell<FxHashMap<Span, ModelTypeId>>,
}

impl<'w> Scope<'w> {
    fn new(types: TypeScope<'w>, body: Option<&'w ir::Body>) -> Rc<Self> {
        Rc::new(Self { types, body, dsl_calls: OnceCell::new() })
    }

    /// The local that `pattern` binds, if it is a plain variable.
    fn get_bound_local(&self, pattern: &Pattern) -> Option<&'w ir::Local> {
        let Pattern::Bind { slot, .. } = pattern else { return None };
        self.body?.locals.get(*slot as usize)
    }
}

/// A syntax node is identified by its address.
fn identify_syntax<T>(node: &T) -> BodyId {
    BodyId(std::ptr::from_ref(node).addr())
}

impl<'p, 'w> RustWalker<'p, 'w> {
    pub fn new(program: &'p Program<'w>, entry: FunctionId) -> Self {
        let heap_scope =
            Scope::new(program.create_module_scope(Module { unit: entry.unit, index: 0 }), None);
        let (closures, function_paths, constants) = Default::default();
        Self {
            program,
            scopes: RefCell::new(vec![heap_scope]),
            closures,
            function_paths,
            constants,
        }
    }

    fn get_frame_scope(&self, frame: FrameId) -> Rc<Scope<'w>> {
        self.scopes.borrow()[frame.index()].clone()
    }

    fn get_scope(&self, core: &Interpreter) -> Rc<Scope<'w>> {
        self.get_frame_scope(core.get_frame().id)
    }

    fn get_module(&self, core: &Interpreter) -> Module {
        self.get_scope(core).types.module
    }

    fn resolve_type(&self, core: &Interpreter, syntax: &ir::Type) -> Type {
        self.program.resolve_type(&self.get_scope(core).types, syntax)
    }

    fn create_frame(
        &self,
        core: &mut Interpreter,
        function: Option<FunctionId>,
        types: TypeScope<'w>,
        body: Option<&'w ir::Body>,
    ) -> Frame {
        let file = self.program.get_file_id(types.module.unit);
        self.scopes.borrow_mut().push(Scope::new(types, body));
        core.create_frame(function, file, body.map_or(0, |body| body.locals.len()))
    }

    fn interpret_body(
        &self,
        core: &mut Interpreter,
        code: Code<'w>,
        arguments: Vec<Value>,
        exit: JumpTargetKind,
    ) -> Value {
        let Code { parameters, body, output } = code;
        let scope = self.get_scope(core);
        for (parameter, argument) in parameters.iter().zip(arguments) {
            let span =
                scope.get_bound_local(&parameter.pattern).map_or(body.span, |local| local.span);
            let argument = core.coerce(argument, &self.resolve_type(core, &parameter.ty), span);
            self.bind_pattern(core, &parameter.pattern, argument);
        }
        let value = core.with_jump_target(exit, |core| self.evaluate(core, body));
        let output =
            output.map(|it| self.program.resolve_output_type(&scope.types, it)).unwrap_or_default();
        core.coerce(value, &output, get_tail_expression(body).unwrap_or(body).span)
    }
}

/// The syntax that a function and a closure have in common.
struct Code<'w> {
    parameters: &'w [ir::Param],
    body: &'w Expr,
    output: Option<&'w ir::Type>,
}

fn get_tail_expression(body: &Expr) -> Option<&Expr> {
    if let ExprKind::Block(block) = &body.kind { block.value.as_ref() } else { None }
}

impl Walker for RustWalker<'_, '_> {
    fn create_function_frame(
        &self,
        core: &mut Interpreter,
        function: FunctionId,
        receiver: Option<&Type>,
    ) -> Frame {
        let types = self.program.create_function_scope(function, receiver);
        self.create_frame(core, Some(function), types, self.program.get_body(function))
    }

    fn interpret_function(
        &self,
        core: &mut Interpreter,
        arguments: Vec<Value>,
        exit: JumpTargetKind,
    ) -> Value {
        let signature =
            core.get_frame().function.and_then(|function| self.program.get_signature(function));
        let (Some(signature), Some(body)) = (signature, self.get_scope(core).body) else {
            return core.create_untyped();
        };
        let code = Code {
            parameters: &signature.params,
            body: &body.value,
            output: signature.output.as_ref(),
        };
        self.interpret_body(core, code, arguments, exit)
    }

    fn interpret_closure(
        &self,
        core: &mut Interpreter,
        body: BodyId,
        arguments: Vec<Value>,
    ) -> Value {
        let closure = self.closures.borrow()[&body];
        let code = Code {
            parameters: &closure.params,
            body: &closure.body,
            output: closure.output.as_ref(),
        };
        self.interpret_body(core, code, arguments, JumpTargetKind::BodyExit)
    }

    fn call_reference(
        &self,
        core: &mut Interpreter,
        callee: &FunctionReference,
        arguments: Vec<Value>,
        span: Span,
    ) -> Value {
        let path = self.function_paths.borrow()[&callee.body];
        self.call_path(core, path, callee.frame, arguments, span)
    }

    fn get_variable(&self, frame: FrameId, slot: usize) -> Option<Variable> {
        let scope = self.get_frame_scope(frame);
        let local = scope.body?.locals.get(slot)?;
        Some(Variable::Declared(
            local.name.clone(),
            self.program.get_location(scope.types.module.unit, local.span),
        ))
    }

    fn get_accumulator(&self, body: BodyId, frame: FrameId) -> Option<Variable> {
        let (closure, scope) = (self.closures.borrow()[&body], self.get_frame_scope(frame));
        let get_name = |pattern| {
            scope
                .get_bound_local(pattern)
                .map_or(Name::new_static(ACCUMULATOR), |local| local.name.clone())
        };
        Some(match &closure.params.first()?.pattern {
            Pattern::Tuple(elements) => {
                Variable::Destructured(elements.iter().map(get_name).collect())
            }
            pattern => Variable::Synthesized(get_name(pattern)),
        })
    }

    fn create_default(&self, core: &mut Interpreter, ty: &Type, span: Span) -> Option<Value> {
        let (program, id) = (self.program, ty.as_user_defined()?);
        if let [function] = program.find_methods(ty, "default")[..] {
            return Some(core.call_function(function, Vec::new(), span));
        }
        let fields = program.get_declared_fields(id, None);
        if fields.is_empty()
            || !program.has_generated_implementation(id, "Default")
            || program.get_lineage_class(ty).is_some()
        {
            return None;
        }
        let create_field = |field: &ir::Field| {
            // Nested defaults could multiply, so they are unknown values of their types.
            let field_type = program.resolve_field_type(ty, None, &field.name);
            let field_type = if field_type.is_user_defined() { Type::Unknown } else { field_type };
            (field.name.clone(), core.create_default(&field_type, span))
        };
        let fields = fields.iter().map(create_field).collect();
        Some(core.construct_object(ty.clone(), None, fields, span))
    }
}
