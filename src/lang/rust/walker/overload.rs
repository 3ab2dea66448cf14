//! Selects among the implementations of a trait by the types of a call's arguments.

use std::cmp::Reverse;

use super::RustWalker;
use crate::interpreter::{Interpreter, Value};
use crate::source::Span;
use crate::symbols::{FunctionId, FunctionTable, Type, TypeTable};

impl RustWalker<'_, '_> {
    /// The overload of `function`, such as another `From`, that best accepts `arguments`. They
    /// exclude the receiver. Of equal matches, one overload more likely delegates to another than
    /// calls itself.
    pub(super) fn resolve_overload(
        &self,
        core: &mut Interpreter,
        function: FunctionId,
        arguments: &[Value],
    ) -> FunctionId {
        let (program, overloads) = (self.program, self.program.list_overloads(function));
        if overloads.len() < 2 {
            return function;
        }
        let arguments: Vec<_> = arguments.iter().map(|argument| core.load(argument)).collect();
        let rank = |&id: &FunctionId| {
            let has_receiver = program.get_signature(id).is_some_and(|it| it.has_receiver);
            let pairs = program.iter_parameter_types(id).skip(has_receiver.into()).zip(&arguments);
            let score: u32 = pairs.map(|((_, ty), it)| self.score_argument(core, it, &ty)).sum();
            (Reverse(score), core.is_active(id))
        };
        overloads.into_iter().min_by_key(rank).unwrap_or(function)
    }

    /// 2 if `argument` has the type `parameter`, 1 if that accepts many types, and otherwise 0.
    fn score_argument(&self, core: &Interpreter, argument: &Value, parameter: &Type) -> u32 {
        let is_exact = match (argument, parameter) {
            (Value::Object(object), _) => match (&object.ty, parameter) {
                (Type::Unknown | Type::Generic, _) => return 0,
                (Type::UserDefined(left, _), Type::UserDefined(right, _)) => left == right,
                (Type::Tuple(_), Type::Tuple(_)) => true,
                (ty, _) => ty == parameter,
            },
            (&Value::Scalar(term), Type::Text) => core.trace.as_text(term).is_some(),
            (&Value::Scalar(term), Type::Scalar) => core.trace.as_text(term).is_none(),
            _ => is_container_of(argument, parameter),
        };
        let is_generic = *parameter == Type::Generic
            || parameter.as_user_defined().is_some_and(|id| self.program.is_abstract(id));
        if is_exact { 2 } else { is_generic.into() }
    }

    /// Calls an associated function of a type parameter, in the implementation for an argument's
    /// type. If no argument has such a type, it may be any of `implementations`.
    pub(super) fn call_generic_function(
        &self,
        core: &mut Interpreter,
        implementations: &[FunctionId],
        arguments: Vec<Value>,
        span: Span,
    ) -> Value {
        let get_type = |argument| core.load(argument).as_object()?.ty.as_user_defined();
        let types: Vec<_> = arguments.iter().filter_map(get_type).collect();
        let find_implementation = |&ty| {
            let mut candidates = implementations.iter().copied();
            candidates.find(|&id| self.program.get_owner_type(id) == Some(ty))
        };
        match types.iter().find_map(find_implementation) {
            Some(function) => core.call_function(function, arguments, span),
            None => {
                core.require_type_arguments();
                core.call_any_implementation(implementations, arguments, span)
            }
        }
    }
}

/// Whether `value` and `ty` are both an optional, or both a collection.
pub(super) fn is_container_of(value: &Value, ty: &Type) -> bool {
    matches!(
        (value, ty),
        (Value::Optional(_), Type::Optional(_))
            | (Value::Collection(_), Type::Collection(..) | Type::Map(_))
    )
}
