//! Traverses the IR and calls the interpreter for each effect.
//!
//! A variable holds its object by value until a second name for the object is created. The object
//! then moves to the heap, and both names hold references to it.

mod access;
mod arguments;
mod call;
mod collection;
mod constant;
mod control_flow;
mod expression;
mod intrinsic;
mod method;
mod model;
mod operator;
mod pattern;

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::ir::{ExprId, ExprKind, FunctionIndex, FunctionKind, Module, Pattern, VariableId};
use super::program::{Program, Symbol};
use crate::facts::ACCUMULATOR;
use crate::interpreter::{
    AccessPath, BodyId, Frame, FrameId, FunctionReference, Interpreter, JumpTargetKind, Value,
    Variable, Walker,
};
use crate::source::{Name, Span};
use crate::symbols::{FunctionId, Type, UnitId};
use crate::trace::InstructionId;
use access::StaticKey;
use arguments::{Actual, Invocation};

/// The state of one interpretation that only this language family needs.
pub struct ObjectWalker<'p, 'w> {
    program: &'p Program<'w>,
    /// The function whose variables each frame holds, by [`FrameId`].
    frames: RefCell<Vec<FunctionId>>,
    /// Indexed by [`BodyId`].
    callees: RefCell<Vec<Callee<'w>>>,
    /// A callee that captures no value has one id, however often its expression is evaluated.
    callee_ids: RefCell<FxHashMap<(UnitId, ExprId), BodyId>>,
    /// `None` while the initial value is being computed.
    statics: RefCell<FxHashMap<StaticKey, Option<AccessPath>>>,
    /// The greatest number of rows in a frame, by the identity of the frame.
    row_limits: RefCell<FxHashMap<InstructionId, InstructionId>>,
}

/// What a closure or a function value calls.
#[derive(Clone)]
enum Callee<'w> {
    Lambda(UnitId, ExprId),
    Symbol(Symbol<'w>),
    /// A function as its decorator receives it.
    Undecorated(FunctionId),
    /// The method with the name of the function value.
    Method(Value),
    /// The binary operator whose symbol is the name of the function value.
    Operator,
    /// A function whose first arguments are supplied.
    Partial(Value, Vec<Actual>),
    /// A function whose two arguments are exchanged.
    Flipped(Value),
}

impl<'p, 'w> ObjectWalker<'p, 'w> {
    pub fn new(program: &'p Program<'w>, entry: FunctionId) -> Self {
        let (callees, callee_ids, statics, row_limits) = Default::default();
        Self {
            program,
            frames: RefCell::new(vec![entry]),
            callees,
            callee_ids,
            statics,
            row_limits,
        }
    }

    fn get_function(&self, core: &Interpreter) -> FunctionId {
        self.frames.borrow()[core.get_frame().id.index()]
    }

    fn get_unit(&self, core: &Interpreter) -> UnitId {
        self.get_function(core).unit
    }

    fn get_module(&self, core: &Interpreter) -> &'w Module {
        self.program.get_module(self.get_unit(core))
    }

    /// A frame for the variables of `id`. `owner` is `None` unless the function is being called.
    fn create_frame(
        &self,
        core: &mut Interpreter,
        id: FunctionId,
        owner: Option<FunctionId>,
    ) -> Frame {
        self.frames.borrow_mut().push(id);
        let file = self.program.locate(id.unit, Span::default()).file;
        core.create_frame(owner, file, self.program.get_function(id).locals.len())
    }

    /// Evaluates an initializer or a default value outside any call of its function.
    fn evaluate_detached(&self, core: &mut Interpreter, unit: UnitId, expr: ExprId) -> Value {
        let function = self.program.get_module(unit)[expr].function.in_unit(unit);
        let frame = self.create_frame(core, function, None);
        core.with_frame(frame, |core| self.evaluate_loaded(core, expr))
    }

    fn add_callee(&self, callee: Callee<'w>) -> BodyId {
        let mut callees = self.callees.borrow_mut();
        callees.push(callee);
        BodyId(callees.len() - 1)
    }

    fn intern_callee(&self, key: (UnitId, ExprId), callee: Callee<'w>) -> BodyId {
        *self.callee_ids.borrow_mut().entry(key).or_insert_with(|| self.add_callee(callee))
    }

    fn get_callee(&self, body: BodyId) -> Callee<'w> {
        self.callees.borrow()[body.0].clone()
    }

    fn create_function_value(core: &Interpreter, body: BodyId, name: &str) -> Value {
        Value::Function(
            FunctionReference { body, name: name.into(), frame: core.get_frame().id }.into(),
        )
    }

    /// Runs `body` under each decorator that is also a context manager, such as `no_grad`.
    fn run_decorated(
        &self,
        core: &mut Interpreter,
        id: FunctionId,
        body: impl FnOnce(&mut Interpreter) -> Value,
    ) -> Value {
        let module = self.program.get_module(id.unit);
        let is_suspending = |&decorator: &ExprId| {
            let name = if let ExprKind::Call { callee, .. } = module[decorator].kind {
                callee
            } else {
                decorator
            };
            matches!(self.program.resolve(id.unit, name), Some(Symbol::External(path))
                if self.program.find_external_model(&path.segments).is_some_and(|it| self.program.engines.suspends_tracking(it)))
        };
        match self.program.get_function(id).decorators.iter().any(is_suspending) {
            true => core.without_tracking(body),
            false => body(core),
        }
    }
}

impl Walker for ObjectWalker<'_, '_> {
    fn create_function_frame(
        &self,
        core: &mut Interpreter,
        function: FunctionId,
        _receiver: Option<&Type>,
    ) -> Frame {
        self.create_frame(core, function, Some(function))
    }

    fn interpret_function(
        &self,
        core: &mut Interpreter,
        arguments: Vec<Value>,
        exit: JumpTargetKind,
    ) -> Value {
        let (program, id) = (self.program, self.get_function(core));
        let function = program.get_function(id);
        let Some(body) = function.body else { return core.create_untyped() };
        for (index, (parameter, argument)) in function.parameters.iter().zip(arguments).enumerate()
        {
            let variable = VariableId {
                function: FunctionIndex::new(id.index as usize),
                slot: parameter.slot,
            };
            let span = function.locals[parameter.slot as usize].span;
            let argument = self.coerce(core, argument, &self.get_argument_type(id, index), span);
            let mut argument = self.apply_evidence(core, variable, argument, 0);
            // An object takes the name of the first variable that holds it, other than in its constructor.
            if function.kind != FunctionKind::Constructor
                && let Some(object) =
                    argument.as_mutable_reference().and_then(|it| core.as_heap_object(it))
            {
                argument = object;
            }
            core.bind_local(parameter.slot as usize, argument);
        }
        let value = self.run_decorated(core, id, |core| {
            core.with_jump_target(exit, |core| self.evaluate(core, body))
        });
        let result = function.result.as_ref().map(|ty| program.resolve_type(id.unit, ty));
        core.coerce(value, &result.unwrap_or_default(), program.get_module(id.unit)[body].span)
    }

    fn interpret_closure(
        &self,
        core: &mut Interpreter,
        body: BodyId,
        mut arguments: Vec<Value>,
    ) -> Value {
        let Callee::Lambda(unit, expr) = self.get_callee(body) else {
            return core.create_untyped();
        };
        let ExprKind::Lambda(lambda) = &self.program.get_module(unit)[expr].kind else {
            return core.create_untyped();
        };
        if lambda.parameters.len() == 1 && arguments.len() > 1 {
            arguments = vec![core.create_tuple(arguments)];
        }
        let mut arguments = arguments.into_iter();
        for &(pattern, default) in &lambda.parameters {
            let argument = arguments.next().or_else(|| default.map(|it| self.evaluate(core, it)));
            let argument = argument.unwrap_or_else(|| core.create_untyped());
            self.bind_pattern(core, pattern, argument);
        }
        core.with_jump_target(JumpTargetKind::BodyExit, |core| {
            let value = self.evaluate(core, lambda.body);
            core.share_object(value)
        })
    }

    fn call_reference(
        &self,
        core: &mut Interpreter,
        callee: &FunctionReference,
        arguments: Vec<Value>,
        span: Span,
    ) -> Value {
        self.call_callee(core, callee, Invocation::from_values(&callee.name, arguments, span))
    }

    fn get_variable(&self, frame: FrameId, slot: usize) -> Option<Variable> {
        let function = self.frames.borrow()[frame.index()];
        let local = self
            .program
            .get_function(function)
            .locals
            .get(slot)
            .filter(|_| frame != FrameId::HEAP)?;
        Some(Variable::Declared(local.name.clone(), self.program.locate(function.unit, local.span)))
    }

    fn get_accumulator(&self, body: BodyId, _frame: FrameId) -> Option<Variable> {
        let Callee::Lambda(unit, expr) = self.get_callee(body) else { return None };
        let module = self.program.get_module(unit);
        let ExprKind::Lambda(lambda) = &module[expr].kind else { return None };
        let get_name = |&pattern: &_| {
            let name = module.as_variable(pattern).map(|it| &module[it].name);
            name.filter(|it| it.starts_with(char::is_alphabetic))
                .cloned()
                .unwrap_or(Name::new_static(ACCUMULATOR))
        };
        let first = match &lambda.parameters[..] {
            [(only, _)] if let Pattern::Sequence(parts) = &module[*only] => *parts.first()?,
            parameters => parameters.first()?.0,
        };
        Some(match &module[first] {
            Pattern::Sequence(parts) => {
                Variable::Destructured(parts.iter().map(get_name).collect())
            }
            _ => Variable::Synthesized(get_name(&first)),
        })
    }

    fn create_default(&self, _core: &mut Interpreter, _ty: &Type, _span: Span) -> Option<Value> {
        None
    }
}
