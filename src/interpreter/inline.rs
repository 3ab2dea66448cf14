//! Calls of workspace-defined functions.

use super::policy::Decision;
use super::stack::Activation;
use super::{
    Call, Containment, Interpreter, JumpTargetKind, Lineage, Mutability, Object, TypedNode, Value,
};
use crate::source::Span;
use crate::symbols::{FunctionId, ReceiverMode, Type};
use crate::trace::SkipCause;

impl Interpreter<'_> {
    /// Inlines the call or skips it, as the inlining policy decides.
    pub fn call_function(&mut self, id: FunctionId, arguments: Vec<Value>, span: Span) -> Value {
        let (language, engines) = (self.context.language, self.context.engines);
        let function = language.describe_function(id);
        if language.describe_signature(id).is_none() {
            return self.call_opaque(Call::new(function.name, arguments, span), &Type::Unknown);
        }
        let arguments = self.adjust_arguments(id, arguments);
        let awaited = if function.is_async { arguments.clone() } else { Vec::new() };
        let mut value = match self.stack.activations.iter().rposition(|it| it.function == id) {
            Some(activation_index) => self.call_recursively(activation_index, arguments, span),
            None => self.inline_call(id, arguments, span),
        };
        if !awaited.is_empty() {
            let interface = [language.get_conventions().future_interface.into()];
            let future = engines.find_trait_object(&interface).map(Type::Modelled);
            value = self.create_future(&awaited, value, span, |_, ty| future.as_ref() == Some(ty));
        }
        self.apply_function_directive(value, function.name_location, span)
    }

    /// Borrows or loads the receiver, as the function's signature requires.
    pub(super) fn adjust_arguments(
        &mut self,
        id: FunctionId,
        mut arguments: Vec<Value>,
    ) -> Vec<Value> {
        let mode = self.context.language.describe_signature(id).and_then(|it| it.receiver);
        if let Some((receiver, mode)) = arguments.first_mut().zip(mode)
            && let Some(path) = receiver.get_referent()
        {
            match mode {
                ReceiverMode::SharedReference => {
                    *receiver = Value::reference(path, Mutability::Shared)
                }
                ReceiverMode::MutableReference => *receiver = Value::mutable_reference(path),
                ReceiverMode::Value => *receiver = self.load(receiver),
                ReceiverMode::Pointer => {}
            }
            self.downcast_receiver(id, receiver);
        }
        arguments
    }

    fn inline_call(&mut self, id: FunctionId, arguments: Vec<Value>, span: Span) -> Value {
        let name = self.context.language.describe_function(id).name;
        let cause = match self.policy.decide(self, id, &arguments, span) {
            Decision::StructuralRecursion => {
                return self.apply_structural_recursion(id, &arguments, span);
            }
            Decision::Inline(reason) if self.parse_body(id).is_some() => {
                self.result.reached_target |= self.policy.is_target(id);
                let (guard, location) = (self.state.guard, self.add_location(span));
                let outer_call = self.stack.inlined_at.replace(location);
                let start = self.budget.begin_call(reason, &self.trace);
                let value = self.run_function(id, arguments.clone());
                self.budget.end_call(start);
                self.stack.inlined_at = outer_call;
                if !self.is_unreachable() {
                    return value;
                }
                // A body that never returns is a stub, so only its signature is used.
                self.state.guard = guard;
                SkipCause::Policy
            }
            Decision::Inline(_) => SkipCause::Policy,
            Decision::Skip(cause) => cause,
        };
        self.skip_call(id, Call::new(name, arguments, span), cause)
    }

    /// Returns the span of the function's body. A syntax error in it is reported.
    pub(super) fn parse_body(&mut self, id: FunctionId) -> Option<Span> {
        self.context.language.parse_body(id).unwrap_or_else(|error| {
            self.result.errors.push(error);
            None
        })
    }

    /// Interprets the function's body, whatever the inlining policy would decide.
    pub fn run_function(&mut self, id: FunctionId, arguments: Vec<Value>) -> Value {
        let Some(body_span) = self.parse_body(id) else { return self.create_untyped() };
        let receiver = self.get_receiver_type(id, &arguments);
        if self.context.call_graph.get_cycle(id).is_some() {
            self.budget.record_recursion();
        }
        let frame = self.walker.create_function_frame(self, id, receiver.as_ref());
        self.stack.activations.push(Activation { function: id, recursion: Default::default() });
        let name_span = self.context.language.describe_function(id).name_location.span;
        let outer_span = std::mem::replace(&mut self.span, name_span);
        let value = self.with_frame(frame, |this| {
            if let Some(value) = this.run_recursion_as_loop(id, body_span, &arguments) {
                return value;
            }
            let initial: Vec<_> = arguments.iter().map(|argument| this.load(argument)).collect();
            let exit = JumpTargetKind::FunctionExit;
            let value = this.walker.interpret_function(this, arguments.clone(), exit);
            this.summarize_tree_rewrite(id, &arguments, &initial, value)
        });
        self.span = outer_span;
        self.stack.activations.pop();
        value
    }

    /// The concrete user-defined type of the receiver, if that is known.
    pub(super) fn get_receiver_type(
        &mut self,
        id: FunctionId,
        arguments: &[Value],
    ) -> Option<Type> {
        let (language, receiver) = (self.context.language, arguments.first()?);
        language.describe_signature(id)?.receiver?;
        let ty = self.load(receiver).as_object()?.ty.clone();
        (!language.is_abstract(ty.as_user_defined()?)).then_some(ty)
    }

    pub fn infer_return_type(&mut self, id: FunctionId, arguments: &[Value]) -> Type {
        let language = self.context.language;
        // An opaque result type may hide a boxed argument.
        if language.describe_signature(id).is_some_and(|signature| signature.has_opaque_result) {
            let lineage = self.collect_all_lineage(arguments, Containment::Definite);
            if lineage.iter().any(|typed| self.is_boxed(&typed.ty)) {
                return Type::Unknown;
            }
        }
        let receiver = self.get_receiver_type(id, arguments);
        let declared = language.get_return_type(id, receiver.as_ref()).unwrap_or(Type::Scalar);
        self.instantiate_wrapper(id, &declared, arguments).unwrap_or(declared)
    }

    /// For `fn new(kind: T) -> Node<T>`: substitutes the recursive type of `kind` for `T`.
    fn instantiate_wrapper(
        &mut self,
        id: FunctionId,
        result: &Type,
        arguments: &[Value],
    ) -> Option<Type> {
        let Type::UserDefined(wrapper, type_arguments) = result else { return None };
        let [Type::Generic] = type_arguments[..] else { return None };
        let (index, node) = arguments.iter().enumerate().find_map(|(index, argument)| {
            Some((index, argument.as_object()?)).filter(|(_, it)| it.get_class().is_some())
        })?;
        let parameter = self.context.language.list_parameters(id, None).into_iter().nth(index)?;
        (parameter.ty == Type::Generic && node.ty.is_user_defined())
            .then(|| Type::UserDefined(*wrapper, [node.ty.clone()].into_iter().collect()))
    }

    /// As [`Self::infer_return_type`], but `None` for a function that has no result.
    pub(super) fn find_return_type(&mut self, id: FunctionId, arguments: &[Value]) -> Option<Type> {
        let signature = self.context.language.describe_signature(id)?;
        signature.has_result.then(|| self.infer_return_type(id, arguments))
    }

    /// Whether `id` is on the call chain from the entry function to the target.
    pub fn leads_to_target(&self, id: FunctionId) -> bool {
        id != self.policy.entry && self.policy.is_in_call_chain(id)
    }

    /// The future of an asynchronous body that has produced `result`. If it awaits a boxed future
    /// among `inputs`, it contains that future.
    pub fn create_future(
        &mut self,
        inputs: &[Value],
        result: Value,
        span: Span,
        is_awaited: impl Fn(&Self, &Type) -> bool,
    ) -> Value {
        let lineage = self.collect_all_lineage(inputs, Containment::Definite);
        match lineage.into_iter().find(|typed| is_awaited(self, &typed.ty)) {
            Some(awaited) if !self.has_lineage(&result, Containment::Definite) => {
                let growth = self.describe_growth(vec![awaited.node], "async", span);
                let lineage =
                    Lineage::MayContain(TypedNode { node: self.add_growth(growth), ..awaited });
                Object { lineage, ..Object::new(self.convert_to_term(&result), Type::Unknown) }
                    .into()
            }
            // A future with no result is still a value that can be boxed.
            _ if result.is_bottom() && !self.is_unreachable() => self.create_untyped(),
            _ => result,
        }
    }
}
