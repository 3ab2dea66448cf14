//! Calls of functions, constructors and associated functions.

use super::RustWalker;
use super::path::Resolution;
use crate::engines::{Effect, ModelCall};
use crate::interpreter::{Call, FrameId, Interpreter, Value};
use crate::lang::rust::syntax::ir::{self, Expr, ExprKind};
use crate::source::{Name, Span};
use crate::symbols::{FieldKey, FunctionId, Type, TypeTable};

/// Prefixes of the constructors that a derive generates, such as clap's `parse`.
const DERIVED_CONSTRUCTORS: [&str; 3] = ["parse", "try_parse", "from_"];

impl<'w> RustWalker<'_, 'w> {
    pub(super) fn evaluate_call(
        &self,
        core: &mut Interpreter,
        callee: &'w Expr,
        arguments: &'w [Expr],
    ) -> Value {
        let span = core.get_span();
        let result = if let ExprKind::Path(path) = &callee.kind {
            let arguments = self.evaluate_arguments(core, arguments);
            if core.is_unreachable() {
                return Value::Bottom;
            }
            self.call_path(core, path, core.get_frame().id, arguments, span)
        } else {
            let (function, arguments) =
                (self.evaluate_loaded(core, callee), self.evaluate_arguments(core, arguments));
            let result = core.call_value(&function, arguments, span);
            match callee.kind {
                // An `async` block is lowered to a closure that is called at once.
                ExprKind::Closure(_) => {
                    core.create_future(&[function], result, span, Interpreter::is_boxed)
                }
                _ => result,
            }
        };
        core.apply_call_directive(result, span)
    }

    /// `path` is resolved in the scope of `frame`.
    pub(super) fn call_path(
        &self,
        core: &mut Interpreter,
        path: &'w ir::Path,
        frame: FrameId,
        mut arguments: Vec<Value>,
        span: Span,
    ) -> Value {
        match (path.get_standard_variant(), arguments.len()) {
            ("Some" | "Ok", 1) => return Value::present(arguments.remove(0)),
            ("Err", 1) => return Value::absent(),
            _ => {}
        }
        match self.resolve_path(path, frame) {
            Resolution::Function(id) => match self.find_function_model(id) {
                Some(model) => core.apply_model_call(
                    model,
                    &Value::Bottom,
                    Call::new(path.last(), arguments, span),
                ),
                None => core.call_function(id, arguments, span),
            },
            Resolution::Constant(id) => {
                let callee = self.evaluate_constant(core, id);
                core.call_value(&callee, arguments, span)
            }
            Resolution::Constructor(ty, variant) => {
                core.construct_object(ty, variant, name_positions(arguments), span)
            }
            Resolution::Member(ty, name) => {
                self.call_associated(core, &ty, Call::new(&name, arguments, span))
            }
            Resolution::External(path) => {
                let call = Call::new(path.last().map_or("", Name::as_str), arguments, span);
                match self.program.engines.find_function(&path) {
                    Some(model) => core.apply_model_call(model, &Value::Bottom, call),
                    None => self.call_external(
                        core,
                        path.iter().rev().nth(1).map_or("", Name::as_str),
                        call,
                    ),
                }
            }
        }
    }

    /// `Type::name(..)`.
    fn call_associated(&self, core: &mut Interpreter, ty: &Type, mut call: Call) -> Value {
        let (program, Call { name, span, .. }) = (self.program, &call);
        let (name, span) = (*name, *span);
        let model = self.find_method_model(ty, name);
        let functions = program.find_methods_in_scope(self.get_module(core), ty, name);
        let has_lineage = program.get_lineage_class(ty).is_some();
        let has_receiver = match functions.first().and_then(|&id| program.get_signature(id)) {
            Some(signature) => signature.has_receiver,
            None => {
                has_lineage
                    && model.is_none_or(|it| it.returns.is_none() && it.effect != Effect::Source)
            }
        };
        match (model, &functions[..]) {
            (_, []) if name.starts_with(char::is_uppercase) => {
                core.construct_modelled(ty, model, call)
            }
            (None, []) if name == "default" => core.create_default(ty, span),
            (None, []) if name == "from" => {
                let value = call.arguments.pop().unwrap_or_else(|| core.create_untyped());
                let value = core.load(&value);
                core.coerce(value, ty, span)
            }
            _ if has_receiver && !call.arguments.is_empty() => {
                let receiver = core.coerce(call.arguments.remove(0), ty, span);
                self.call_method(core, receiver, call)
            }
            (Some(model), _) => core.apply_model_call(model, &Value::Bottom, call),
            (None, []) => {
                let is_derived = DERIVED_CONSTRUCTORS.iter().any(|prefix| name.starts_with(prefix));
                let is_constructor =
                    !has_lineage && (is_derived || program.get_model_type(ty).is_some());
                core.call_opaque(call, if is_constructor { ty } else { &Type::Unknown })
            }
            (None, _) if ty.as_user_defined().is_some_and(|id| program.is_abstract(id)) => {
                self.call_generic_function(core, &functions, call.arguments, span)
            }
            (None, &[first, ..]) => {
                let function = self.resolve_overload(core, first, &call.arguments);
                core.call_function(function, call.arguments, span)
            }
        }
    }

    pub(super) fn find_method_model(&self, ty: &Type, name: &str) -> Option<&'w ModelCall> {
        self.program.engines.find_method(self.program.get_model_type(ty)?, name)
    }

    /// A model also applies to a workspace-defined function, if it names that function's crate.
    fn find_function_model(&self, id: FunctionId) -> Option<&'w ModelCall> {
        let (engines, crate_name) = (self.program.engines, &self.program.get_crate(id.unit).name);
        let model = engines
            .find_function(&[crate_name.clone(), self.program.get_function(id).name.clone()])?;
        engines.get_engine(model.engine).has_crate(crate_name).then_some(model)
    }
}

/// Pairs the arguments of a tuple constructor with their field names.
pub(super) fn name_positions(arguments: Vec<Value>) -> Vec<(Name, Value)> {
    (0..).map(|index| FieldKey::positional(index).name).zip(arguments).collect()
}
