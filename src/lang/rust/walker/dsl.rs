//! Methods of an in-house DSL that copies an engine's API.

use super::usage::{find_chain_base, find_dsl_calls, find_root_variable};
use super::{RustWalker, get_tail_expression};
use crate::engines::{ModelCall, ModelTypeId, OtherMethods};
use crate::interpreter::{Call, Interpreter, Object, Value};
use crate::lang::rust::resolve::Program;
use crate::lang::rust::stdlib::{self, Method, Role};
use crate::lang::rust::syntax::ir::{Expr, ExprKind};
use crate::lang::rust::syntax::visit;
use crate::symbols::{FunctionId, Type, TypeTable};
use crate::trace::Op;

impl<'w> RustWalker<'_, 'w> {
    /// Gives an untyped receiver the modelled type that its lineage or its uses imply. Returns the
    /// typed value and the model of `call`.
    pub(super) fn infer_receiver_type(
        &self,
        core: &mut Interpreter,
        object: &Object,
        call: &Call,
        method: &Method,
    ) -> Option<(Value, &'w ModelCall)> {
        if !object.is_opaque() {
            return None;
        }
        let contained = object.get_contained().filter(|contained| {
            let is_weak_evidence = core.is_boxed(&contained.ty)
                || matches!(core.trace[contained.node].op, Op::Child(_));
            !(is_weak_evidence && method.has_role(Role::Ambiguous))
        });
        let ty = match contained {
            Some(contained) => contained.ty.clone(),
            None => {
                let (scope, function) = (self.get_scope(core), core.get_frame().function?);
                let dsl_calls =
                    scope.dsl_calls.get_or_init(|| find_dsl_calls(self.program, function));
                Type::Modelled(*dsl_calls.get(&call.span)?)
            }
        };
        let model = self.find_method_model(&ty, call.name)?;
        // `.map(Some)` and `.map(Wrapper)` are methods of a `Result`.
        let maps_result = call.name == "map"
            && matches!(call.get_argument(0), Value::Function(it) if it.name.starts_with(char::is_uppercase));
        (!maps_result).then(|| (core.create_unknown(&ty, object.id, object.get_contained()), model))
    }

    /// A workspace-defined `checkpoint` is lazy, unless its signature or its body shows otherwise.
    pub(super) fn call_dsl_checkpoint(
        &self,
        core: &mut Interpreter,
        model: &ModelCall,
        function: FunctionId,
        receiver: &Value,
        call: Call,
    ) -> Value {
        let (program, value) = (self.program, core.load(receiver));
        let return_type = core.infer_return_type(function, std::slice::from_ref(&value));
        let returns_lineage = program.may_contain_lineage(&return_type);
        let is_fallible = matches!(return_type, Type::Optional(_));
        let drops_parent = |object: &Object| {
            let (Some(id), Some(body)) = (object.ty.as_user_defined(), program.get_body(function))
            else {
                return false;
            };
            program.owns_user_defined_lineage(id)
                && (clears_field(&body.value)
                    || (returns_lineage && builds_new_value(program, &object.ty, &body.value)))
        };
        let is_eager = value.as_object().is_some_and(drops_parent)
            || (returns_lineage && (is_fallible || program.get_function(function).is_async));
        if !is_eager {
            let result = core.apply_model_call(model, receiver, call);
            core.confirm_lazy_mark();
            return result;
        }
        let truncated = core.truncate_value(&value, call.name, call.span);
        if !returns_lineage && core.store(receiver, truncated.clone(), call.span).is_some() {
            return core.create_untyped();
        }
        if is_fallible { Value::present(truncated) } else { truncated }
    }

    /// A workspace-defined DSL method that the model does not list. One that calls listed methods
    /// is a helper. Any other that returns lineage is a transformation, even if it is a stub.
    pub(super) fn call_dsl_method(
        &self,
        core: &mut Interpreter,
        model_type: ModelTypeId,
        function: FunctionId,
        receiver: Value,
        call: Call,
    ) -> Value {
        let (program, value, span) = (self.program, core.load(&receiver), call.span);
        let is_model_call = |expr: &Expr| {
            let ExprKind::Method(call) = &expr.kind else { return false };
            !matches!(find_chain_base(&call.receiver).kind, ExprKind::Field(..))
                && find_root_variable(expr).is_some()
                && program.engines.find_method(model_type, &call.name).is_some()
        };
        if program
            .get_body(function)
            .is_some_and(|body| visit::contains(&body.value, is_model_call))
        {
            return core.call_function(function, call.with_receiver(receiver).arguments, span);
        }
        let return_type = core.infer_return_type(function, std::slice::from_ref(&value));
        match value.as_object() {
            // The model states that this type is eager, so its methods start new lineage.
            _ if program.engines.get_type(model_type).other_methods == OtherMethods::Leave => {
                let id = core.create_unknown_term();
                core.create_unknown(&return_type, id, None)
            }
            Some(object) if program.may_contain_lineage(&return_type) => {
                core.apply_unlisted_transformation(object, call)
            }
            _ => core.call_opaque(call.with_receiver(value), &return_type),
        }
    }
}

/// Whether the body sets something to `None` or empties it.
fn clears_field(body: &Expr) -> bool {
    let is_none = |expr: &Expr| matches!(&expr.kind, ExprKind::Path(path) if path.last() == "None");
    visit::contains(body, |expr| match &expr.kind {
        ExprKind::Assign(_, source) => is_none(source),
        ExprKind::Method(call) => {
            let method = stdlib::get_method(&call.name, call.args.len());
            method.has_role(Role::Clearing)
                || (method.has_role(Role::Overwriting) && is_none(&call.args[0]))
        }
        _ => false,
    })
}

/// Whether the body returns a value that is constructed without the receiver's lineage.
fn builds_new_value(program: &Program, self_type: &Type, body: &Expr) -> bool {
    get_tail_expression(body).is_some_and(|tail| {
        matches!(tail.kind, ExprKind::Call(..) | ExprKind::Struct(_))
            && !uses_own_lineage(program, self_type, tail)
    })
}

/// Whether `expr` uses `self`, or a field of it that may contain lineage.
fn uses_own_lineage(program: &Program, self_type: &Type, expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Local(0) => true,
        ExprKind::Method(call) if matches!(call.receiver.kind, ExprKind::Local(0)) => {
            call.name == "clone"
        }
        ExprKind::Field(..) => {
            program.may_contain_lineage(&infer_field_type(program, self_type, expr))
        }
        _ => {
            let mut is_used = false;
            visit::for_each_child(expr, &mut |child| {
                is_used |= uses_own_lineage(program, self_type, child)
            });
            is_used
        }
    }
}

/// The type of `self.a.b`.
fn infer_field_type(program: &Program, self_type: &Type, expr: &Expr) -> Type {
    match &expr.kind {
        ExprKind::Local(0) => self_type.clone(),
        ExprKind::Field(base, name) => {
            program.resolve_field_type(&infer_field_type(program, self_type, base), None, name)
        }
        _ => Type::Unknown,
    }
}
