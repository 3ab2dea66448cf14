//! Calls of functions, constructors and function values.

use super::access::dereference;
use super::{Actual, Callee, Invocation, ObjectWalker};
use crate::engines::Usage;
use crate::interpreter::intrinsics::{CollectionOperation, Lookup};
use crate::interpreter::{
    Call, CollectionKind, Containment, FunctionReference, Interpreter, Object, Value,
};
use crate::lang::object_ir::Intrinsic;
use crate::lang::object_ir::ir::{Argument, ClassKind, ExprId, ExprKind, ParameterKind};
use crate::lang::object_ir::program::{ExternalPath, Member, Symbol};
use crate::source::{Name, Span};
use crate::symbols::{FunctionId, Type, TypeId};
use crate::trace::Provenance;

impl<'w> ObjectWalker<'_, 'w> {
    pub(super) fn evaluate_call(
        &self,
        core: &mut Interpreter,
        callee: ExprId,
        arguments: &[Argument],
    ) -> Value {
        let (program, unit, module, span) =
            (self.program, self.get_unit(core), self.get_module(core), core.get_span());
        let (symbol, kind) = (self.resolve(core, callee), &module[callee].kind);
        let name = match kind {
            ExprKind::Attribute { .. } if symbol.is_none() => {
                return self.evaluate_member(core, callee, arguments, Usage::Call);
            }
            // An operator with a second argument list: `(initial /: items)(function)`.
            &ExprKind::Binary(ref name, left, right)
                if !(program.dialect.get_method)(name, 2).is_empty() =>
            {
                let (receiver, first) = (self.evaluate(core, left), self.evaluate(core, right));
                let mut invocation = Invocation::from_values(name, vec![first], span);
                invocation.arguments.extend(self.evaluate_arguments(core, arguments));
                invocation.syntax = Some(self.describe_syntax(core, callee, arguments));
                return self.dispatch_member(core, &receiver, invocation);
            }
            ExprKind::Name(name) | ExprKind::Attribute { name, .. } => name.as_str(),
            ExprKind::Variable(variable) => &module[*variable].name,
            _ => program.dialect.call_method,
        };
        let is_value =
            symbol.is_none() && !matches!(kind, ExprKind::New(_) | ExprKind::BaseConstructor(_));
        let function = is_value.then(|| self.evaluate(core, callee));
        let mut invocation = Invocation {
            arguments: self.evaluate_arguments(core, arguments),
            ..Invocation::from_values(name, Vec::new(), span)
        };
        invocation.syntax = Some(self.describe_syntax(core, callee, arguments));
        let owner = program.get_owner(self.get_function(core));
        match (kind, symbol, function) {
            _ if core.is_unreachable() => Value::Bottom,
            (_, Some(symbol), _) => self.call_symbol(core, &symbol, invocation),
            (_, _, Some(function)) => self.call_object(core, &function, invocation),
            (ExprKind::New(ty), ..) => match program.resolve_type_name(unit, ty) {
                Some(Symbol::Class(class)) => {
                    self.construct_instance(core, program.get_companion_class(class), invocation)
                }
                Some(symbol) => self.call_symbol(core, &symbol, invocation),
                None => core.create_untyped(),
            },
            (&ExprKind::BaseConstructor(index), ..)
                if let Some(base) = program.get_class(owner).bases.get(index)
                    && let Some(Symbol::Class(base)) = program.resolve_type_name(unit, base)
                    && let Some(constructor) = program.find_constructor(base) =>
            {
                let receiver = self.borrow_receiver(core, owner);
                self.call_overloads(core, constructor, Some(receiver), invocation)
            }
            _ => Value::Bottom,
        }
    }

    pub(super) fn call_symbol(
        &self,
        core: &mut Interpreter,
        symbol: &Symbol<'w>,
        invocation: Invocation,
    ) -> Value {
        let program = self.program;
        match symbol {
            &Symbol::Function(id) => self.call_overloads(core, id, None, invocation),
            // A model replaces the source of the engine that it describes.
            &Symbol::Class(class)
                if program.get_class(class).kind == ClassKind::Namespace
                    && let segments = program.get_class_path(class)
                    && program.engines.iter_listed_functions(&segments).next().is_some() =>
            {
                let path = ExternalPath { segments: segments.into(), is_imported: true };
                self.call_external(core, &path, invocation)
            }
            &Symbol::Class(class) => {
                let instantiated = program.get_companion_class(class);
                let is_modelled =
                    matches!(program.get_instance_type(instantiated), Type::Modelled(_));
                match program.find_member(class, program.dialect.call_method) {
                    Some(Member::Function(id))
                        if program.get_class(class).kind == ClassKind::Namespace
                            && !is_modelled
                            && !core.is_active(id)
                            && program
                                .list_overloads(id)
                                .iter()
                                .any(|&it| self.accepts_arguments(it, &invocation.arguments)) =>
                    {
                        self.call_overloads(core, id, None, invocation)
                    }
                    _ => self.construct_instance(core, instantiated, invocation),
                }
            }
            &Symbol::Variable(id) => {
                let function = self.borrow_variable(core, id);
                self.call_object(core, &function, invocation)
            }
            Symbol::Member(class, name) => {
                let receiver = self.borrow_receiver(core, *class);
                self.dispatch_member(core, &receiver, Invocation { name, ..invocation })
            }
            Symbol::External(path) => {
                self.call_external(core, path, Invocation { name: path.get_name(), ..invocation })
            }
            Symbol::TypeAlias(..) => core.create_untyped(),
        }
    }

    /// Whether naming a function calls it.
    pub(super) fn is_called_by_name(&self, id: FunctionId) -> bool {
        let function = self.program.get_function(id);
        let mut parameters = function.parameters.iter().skip(usize::from(function.has_receiver()));
        function.is_property
            || (self.program.dialect.calls_without_parentheses()
                && parameters.all(|it| it.kind == ParameterKind::Implicit))
    }

    /// Calls the overload of `first` that accepts the arguments.
    pub(super) fn call_overloads(
        &self,
        core: &mut Interpreter,
        first: FunctionId,
        receiver: Option<Value>,
        mut invocation: Invocation,
    ) -> Value {
        if let Some(receiver) = receiver.filter(|_| self.program.get_function(first).has_receiver())
        {
            invocation = invocation.with_receiver(receiver);
        }
        let mut overloads = self.program.list_overloads(first);
        if overloads.len() == 1 && self.is_delegation(core, first, invocation.span) {
            let ancestors = self.program.list_ancestors(self.program.get_owner(first));
            match self.program.find_member_in(&ancestors[1..], invocation.name) {
                Some(Member::Function(inherited)) => {
                    overloads = self.program.list_overloads(inherited)
                }
                _ => {
                    return self.call_unknown(
                        core,
                        invocation.name,
                        invocation.list_values(),
                        invocation.span,
                        &Type::Unknown,
                    );
                }
            }
        }
        // Of equally applicable ones, the active one most likely delegates to another.
        overloads.sort_by_key(|&id| {
            (!self.accepts_arguments(id, &invocation.arguments), core.is_active(id))
        });
        match self.program.find_wrapper(overloads[0]) {
            Some((wrapper, parameter)) if !core.is_active(wrapper) => {
                let wrapped = self.add_callee(Callee::Undecorated(overloads[0]));
                let wrapped = Self::create_function_value(core, wrapped, invocation.name);
                let variable = self.borrow_variable(core, parameter);
                core.store(&variable, wrapped, invocation.span);
                self.call_functions(core, &[wrapper], invocation)
            }
            _ => self.call_functions(core, &overloads[..1], invocation),
        }
    }

    /// Whether the call at `span` is the whole body of `id`, and so selects an inherited overload.
    fn is_delegation(&self, core: &Interpreter, id: FunctionId, span: Span) -> bool {
        let (module, function) = (self.program.get_module(id.unit), self.program.get_function(id));
        let is_call = |body: ExprId| match &module[body].kind {
            ExprKind::Block(statements) => {
                matches!(statements[..], [only] if module[only].span == span)
            }
            _ => module[body].span == span,
        };
        self.get_function(core) == id
            && !module[function.owner].bases.is_empty()
            && function.body.is_some_and(is_call)
    }

    /// Calls one of `implementations`, which have the same parameters.
    pub(super) fn call_functions(
        &self,
        core: &mut Interpreter,
        implementations: &[FunctionId],
        mut invocation: Invocation,
    ) -> Value {
        let (id, span) = (implementations[0], invocation.span);
        let function = self.program.get_function(id);
        let explicit = function.parameters.iter().filter(|it| it.kind != ParameterKind::Implicit);
        let needed_list = explicit.map(|parameter| parameter.list).max().unwrap_or(0);
        if invocation.arguments.iter().all(|argument| argument.list < needed_list)
            && needed_list > 0
        {
            let target = Self::create_function_value(
                core,
                self.add_callee(Callee::Symbol(Symbol::Function(id))),
                &function.name,
            );
            return self.create_partial(core, target, invocation.arguments);
        }
        let list_count = match function.parameters.last() {
            _ if function.is_property => 0,
            last => last.map_or(0, |parameter| parameter.list) + 1,
        };
        let receiver =
            (function.is_property && function.has_receiver() && !invocation.arguments.is_empty())
                .then(|| invocation.arguments.remove(0));
        let rest = invocation.split_lists(list_count);
        invocation.arguments.extend(receiver);
        let arguments = self.bind_arguments(core, id, invocation.arguments);
        if implementations.iter().any(|&it| self.program.may_extend_argument(it)) {
            core.record_untyped_growth(&arguments);
        }
        let result = match implementations {
            _ if self.visits_container_element(core, id, &arguments) => {
                core.run_function(id, arguments)
            }
            _ => core.call_any_implementation(implementations, arguments, span),
        };
        match rest {
            Some(rest) => self.call_object(core, &result, rest),
            None => result,
        }
    }

    /// Whether a function that received a container calls itself on a node in it, as one that
    /// detaches every tensor of a nested tuple does. That call ends the recursion.
    fn visits_container_element(
        &self,
        core: &mut Interpreter,
        id: FunctionId,
        arguments: &[Value],
    ) -> bool {
        let parameters = self.program.get_function(id).parameters.iter().zip(arguments);
        self.get_function(core) == id
            && parameters.into_iter().any(|(parameter, argument)| {
                let current = core.load(&core.read_local(parameter.slot as usize));
                let is_container = matches!(current, Value::Collection(_))
                    || current.as_object().is_some_and(|it| matches!(it.ty, Type::Tuple(_)));
                is_container && argument.get_class().is_some()
            })
    }

    pub(super) fn create_partial(
        &self,
        core: &mut Interpreter,
        function: Value,
        mut arguments: Vec<Actual>,
    ) -> Value {
        for argument in &mut arguments {
            argument.value = core.share_object(std::mem::take(&mut argument.value));
        }
        Self::create_function_value(
            core,
            self.add_callee(Callee::Partial(function, arguments)),
            "partial",
        )
    }

    /// A function that calls `value`, if that is an object.
    pub(super) fn convert_to_callable(&self, core: &mut Interpreter, value: Value) -> Value {
        if core.load(&value).as_object().is_none_or(|object| object.ty == Type::Text) {
            return value;
        }
        let object = core.share_object(value);
        self.create_partial(core, object, Vec::new())
    }

    pub(super) fn construct_instance(
        &self,
        core: &mut Interpreter,
        class: TypeId,
        invocation: Invocation,
    ) -> Value {
        let ty = self.program.get_instance_type(class);
        if let Type::Modelled(model) = ty {
            return self.construct_modelled(core, model, invocation);
        }
        let inherited = core.join_provenance(&invocation.list_values());
        let provenance = Provenance {
            depends_on_parameter: inherited.depends_on_parameter,
            ..Provenance::default()
        };
        let id = core.create_term(provenance);
        let object = core.allocate_object(Object::new(id, ty).into());
        if let Some(constructor) = self.program.find_constructor(class) {
            self.call_overloads(core, constructor, Some(object.clone()), invocation);
        }
        object
    }

    /// Calls a value: a function, a closure, an object with a call method, or a collection.
    pub(super) fn call_object(
        &self,
        core: &mut Interpreter,
        callee: &Value,
        mut invocation: Invocation,
    ) -> Value {
        let (program, (reference, value), span) =
            (self.program, dereference(core, callee), invocation.span);
        if value.as_object().is_some_and(|it| !it.is_opaque() && it.ty != Type::Callable) {
            return self.dispatch_member(
                core,
                &reference,
                Invocation { name: program.dialect.call_method, usage: Usage::Call, ..invocation },
            );
        } else if let Value::Function(function) = &value {
            return self.call_callee(core, function, invocation);
        }
        let rest = invocation.split_lists(1);
        let result = match (&value, &invocation.list_values()[..]) {
            (Value::Collection(list), [index]) if list.kind == CollectionKind::Generator => {
                let nth = Some(CollectionOperation::Lookup(Lookup::Nth));
                let elements = core.run_generator(
                    value.clone(),
                    Some((&invocation.to_call(vec![index.clone()]), nth)),
                );
                self.borrow_element(core, &elements, index)
            }
            (Value::Collection(_), [index]) => self.borrow_element(core, &reference, index),
            (_, arguments) if value.is_callable() => {
                core.call_value(&value, arguments.to_vec(), span)
            }
            (_, arguments) => {
                // With declared types, any other value that is called is a collection.
                if program.dialect.is_dynamic()
                    || value.as_object().is_some_and(|it| it.ty == Type::Callable)
                {
                    core.record_unknown_callee(&value, arguments);
                    core.record_untyped_growth(arguments);
                }
                let operands = arguments.iter().cloned().chain([value.clone()]).collect();
                self.call_unknown(core, invocation.name, operands, span, &Type::Unknown)
            }
        };
        rest.map_or(result.clone(), |rest| self.call_object(core, &result, rest))
    }

    pub(super) fn call_callee(
        &self,
        core: &mut Interpreter,
        function: &FunctionReference,
        invocation: Invocation,
    ) -> Value {
        let mut invocation = Invocation { name: &function.name, usage: Usage::Call, ..invocation };
        match (self.get_callee(function.body), &invocation.list_values()[..]) {
            (Callee::Symbol(symbol), _) => self.call_symbol(core, &symbol, invocation),
            (Callee::Undecorated(id), _) => self.call_functions(core, &[id], invocation),
            (Callee::Method(receiver), _) => self.dispatch_member(core, &receiver, invocation),
            (Callee::Operator, [left, right]) => {
                self.apply_operator(core, &function.name, left.clone(), right.clone())
            }
            (Callee::Partial(target, supplied), _) => {
                if self.program.dialect.calls_without_parentheses() && !supplied.is_empty() {
                    let offset =
                        supplied.iter().map(|argument| argument.list + 1).max().unwrap_or(1);
                    invocation.arguments.iter_mut().for_each(|argument| argument.list += offset);
                }
                invocation.arguments.splice(..0, supplied);
                self.call_object(core, &target, invocation)
            }
            (Callee::Flipped(target), [left, right]) => {
                core.call_value(&target, vec![right.clone(), left.clone()], invocation.span)
            }
            _ => core.create_untyped(),
        }
    }

    /// Whether a library or a model gives `path` the meaning of a function.
    pub(super) fn is_function(&self, path: &ExternalPath) -> bool {
        let program = self.program;
        (0..=3).any(|count| program.find_intrinsic(&path.segments, count).is_some())
            || program.find_external_model(&path.segments).is_some()
            || program.find_model_type(path).is_some()
    }

    /// Whether `path` is a value that a model or a library table describes as a call.
    pub(super) fn is_constant(&self, path: &ExternalPath) -> bool {
        self.is_constant_path(&path.segments)
    }

    fn is_constant_path(&self, path: &[Name]) -> bool {
        use Intrinsic::{Absent, List, Map, ToList, ToMap};
        let program = self.program;
        program.find_external_model(path).is_some_and(|model| model.is_property)
            || (program.dialect.calls_without_parentheses()
                && matches!(
                    program.find_intrinsic(path, 0),
                    Some(Absent | List | ToList | Map | ToMap)
                ))
    }

    /// Whether `path` selects a member of a value, and not of a library.
    pub(super) fn is_member_of_value(&self, path: &ExternalPath) -> bool {
        let has_constant = || {
            (1..path.segments.len()).any(|length| self.is_constant_path(&path.segments[..length]))
        };
        let is_undeclared = !path.is_imported && path.segments.len() > 1;
        (is_undeclared || has_constant()) && !self.is_function(path)
    }

    pub(super) fn call_external(
        &self,
        core: &mut Interpreter,
        path: &ExternalPath,
        invocation: Invocation,
    ) -> Value {
        let program = self.program;
        if let Some(result) = self.call_external_model(core, path, &invocation) {
            return result;
        }
        let intrinsic = program.find_intrinsic(&path.segments, invocation.list_positional().len());
        if let Some(result) =
            intrinsic.and_then(|it| self.apply_standard_function(core, it, &invocation))
        {
            return result;
        }
        let ty =
            if path.is_imported { Type::External(path.get_name().clone()) } else { Type::Unknown };
        self.call_unknown(core, invocation.name, invocation.list_values(), invocation.span, &ty)
    }

    /// A call with no source and no model. If it has operands and all are loop-invariant, so is its result.
    pub(super) fn call_unknown(
        &self,
        core: &mut Interpreter,
        name: &str,
        operands: Vec<Value>,
        span: Span,
        ty: &Type,
    ) -> Value {
        let operands: Vec<_> = operands.iter().map(|operand| core.load(operand)).collect();
        let is_active = |operand: &Value| {
            operand.is_callable() || core.has_lineage(operand, Containment::Possible)
        };
        if operands.is_empty() || operands.iter().any(is_active) {
            return core.call_opaque(Call::new(name, operands, span), &Type::Unknown);
        }
        let is_generic =
            operands.iter().any(|it| it.as_object().is_some_and(|it| it.ty == Type::Generic));
        let ty = if is_generic && *ty == Type::Unknown { Type::Generic } else { ty.clone() };
        let provenance = Provenance {
            depends_on_counter: false,
            ..core.join_provenance(&operands).without_cardinality()
        };
        Object::new(core.create_derived_term(&operands, provenance), ty).into()
    }
}
