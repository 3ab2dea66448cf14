//! Evaluates the arguments of a call, and binds them to parameters.

use super::ObjectWalker;
use super::expression::{concatenate_lists, create_map};
use crate::engines::Usage;
use crate::interpreter::{Call, CallSyntax, ElementKey, Interpreter, Projection, Value};
use crate::lang::object_ir::ir::{Argument, ExprKind, Parameter, ParameterKind};
use crate::source::{Name, Span};
use crate::symbols::{FunctionId, Type};

/// The name of an argument that is a map of named arguments.
const KEYWORD_SPREAD: &str = "**";
/// In a model's parameters: those that follow cannot be passed by position.
const KEYWORD_ONLY: &str = "*";

/// An evaluated argument.
#[derive(Clone)]
pub struct Actual {
    pub value: Value,
    pub name: Option<Name>,
    pub list: u8,
    /// Whether `value` is a collection of arguments.
    pub is_spread: bool,
}

#[derive(Clone)]
pub struct Invocation<'a> {
    pub name: &'a str,
    pub arguments: Vec<Actual>,
    pub span: Span,
    pub syntax: Option<CallSyntax>,
    pub usage: Usage,
}

impl From<Value> for Actual {
    fn from(value: Value) -> Self {
        Self { value, name: None, list: 0, is_spread: false }
    }
}

impl<'a> Invocation<'a> {
    pub fn from_values(name: &'a str, values: Vec<Value>, span: Span) -> Self {
        let arguments = values.into_iter().map(Actual::from).collect();
        Self { name, arguments, span, syntax: None, usage: Usage::Call }
    }

    /// The values of all arguments, named or not.
    pub fn list_values(&self) -> Vec<Value> {
        self.arguments.iter().map(|argument| argument.value.clone()).collect()
    }

    pub fn list_positional(&self) -> Vec<Value> {
        let positional = self.arguments.iter().filter(|argument| argument.name.is_none());
        positional.map(|argument| argument.value.clone()).collect()
    }

    pub fn to_call(&self, arguments: Vec<Value>) -> Call<'a> {
        Call { name: self.name, arguments, span: self.span, syntax: self.syntax }
    }

    pub fn with_receiver(mut self, receiver: Value) -> Self {
        self.arguments.insert(0, receiver.into());
        self
    }

    /// Removes the argument lists from `first` on, and returns them as a call of the result.
    pub fn split_lists(&mut self, first: u8) -> Option<Self> {
        let mut arguments: Vec<_> = self.arguments.extract_if(.., |it| it.list >= first).collect();
        let offset = arguments.first()?.list;
        arguments.iter_mut().for_each(|argument| argument.list -= offset);
        Some(Self { arguments, usage: Usage::Call, ..*self })
    }

    /// The values in the order of the names in `parameters`, and then the others. A missing one
    /// is [`Value::Bottom`].
    pub fn order_values(&self, parameters: &[Name]) -> Vec<Value> {
        let mut values = self.list_positional();
        let positional_count = parameters.iter().position(|it| it == KEYWORD_ONLY);
        let mut others = values.split_off(positional_count.unwrap_or(usize::MAX).min(values.len()));
        for Actual { value, name, .. } in self.arguments.iter().filter(|it| it.name.is_some()) {
            match parameters.iter().position(|parameter| Some(parameter) == name.as_ref()) {
                Some(index) => {
                    values.resize(values.len().max(index + 1), Value::Bottom);
                    values[index] = value.clone();
                }
                None => others.push(value.clone()),
            }
        }
        if !others.is_empty() {
            values.resize(values.len().max(parameters.len()), Value::Bottom);
        }
        [values, others].concat()
    }
}

impl ObjectWalker<'_, '_> {
    pub(super) fn evaluate_arguments(
        &self,
        core: &mut Interpreter,
        arguments: &[Argument],
    ) -> Vec<Actual> {
        let (module, mut actuals) = (self.get_module(core), Vec::new());
        for &Argument { value, ref name, list } in arguments {
            let (value, is_spread) = match module[value].kind {
                ExprKind::Spread(map) if name.is_some() => (self.evaluate_loaded(core, map), true),
                ref kind => (self.evaluate(core, value), matches!(kind, ExprKind::Spread(_))),
            };
            match &value {
                Value::Collection(known)
                    if is_spread
                        && known.is_fully_known()
                        && core.trace.as_int(known.length)
                            == Some(known.known_elements.len() as i64) =>
                {
                    actuals.extend(
                        known.iter_known_elements().map(|it| Actual { list, ..it.clone().into() }),
                    );
                }
                _ => actuals.push(Actual { value, name: name.clone(), list, is_spread }),
            }
        }
        actuals
    }

    /// The type that an argument is known to have. A receiver may be of a subclass.
    pub(super) fn get_argument_type(&self, function: FunctionId, index: usize) -> Type {
        let is_receiver = index == 0 && self.program.get_function(function).has_receiver();
        if is_receiver { Type::Unknown } else { self.program.get_parameter_type(function, index) }
    }

    /// Whether `arguments` supplies each parameter that needs one, and no more.
    pub(super) fn accepts_arguments(&self, function: FunctionId, arguments: &[Actual]) -> bool {
        let parameters = &self.program.get_function(function).parameters;
        let count = |list| arguments.iter().filter(|argument| argument.list == list).count();
        let accepts_list = |list: &[Parameter]| {
            let is_required =
                |it: &&Parameter| it.kind == ParameterKind::Single && it.default.is_none();
            let has_limit = list
                .iter()
                .all(|it| matches!(it.kind, ParameterKind::Single | ParameterKind::Implicit));
            let count = count(list[0].list);
            count >= list.iter().filter(is_required).count() && (!has_limit || count <= list.len())
        };
        let mut lists = parameters.chunk_by(|left, right| left.list == right.list);
        arguments.iter().any(|it| it.is_spread)
            || lists.next().map_or(arguments.is_empty(), accepts_list)
    }

    /// One value for each parameter of `function`.
    pub(super) fn bind_arguments(
        &self,
        core: &mut Interpreter,
        id: FunctionId,
        mut arguments: Vec<Actual>,
    ) -> Vec<Value> {
        let function = self.program.get_function(id);
        let has_keyword_spread =
            arguments.iter().any(|it| it.name.as_deref() == Some(KEYWORD_SPREAD));
        let mut bind = |core: &mut Interpreter, parameter: &Parameter| {
            let name = &function.locals[parameter.slot as usize].name;
            let is_positional = |it: &Actual| it.name.is_none() && it.list == parameter.list;
            let named = arguments.iter().position(|argument| argument.name.as_ref() == Some(name));
            match (parameter.kind, named.or_else(|| arguments.iter().position(is_positional))) {
                (ParameterKind::Variadic, _) => {
                    let rest: Vec<_> = arguments.extract_if(.., |it| is_positional(it)).collect();
                    let parts = rest
                        .into_iter()
                        .map(|it| (core.share_object(it.value), it.is_spread))
                        .collect();
                    concatenate_lists(core, parts)
                }
                (ParameterKind::Keywords, _) => {
                    let mut convert = |it: Actual| {
                        let key = it
                            .name
                            .filter(|_| !it.is_spread)
                            .map(|name| Value::Scalar(core.trace.create_text(name)));
                        (key, core.share_object(it.value))
                    };
                    let entries = arguments
                        .extract_if(.., |it| it.name.is_some())
                        .map(&mut convert)
                        .collect();
                    create_map(core, entries)
                }
                (_, Some(index)) if arguments[index].is_spread => {
                    let element = Projection::Element(ElementKey::At(core.create_unknown_term()));
                    core.read_projection(&arguments[index].value, &element)
                }
                (_, Some(index)) => match arguments.remove(index).value {
                    Value::HeapReference(slot) => {
                        Value::mutable_reference(crate::interpreter::AccessPath::in_heap(slot))
                    }
                    Value::Bottom => core.create_untyped(),
                    value => value,
                },
                (_, None) => match parameter.default.filter(|_| !has_keyword_spread) {
                    Some(default) => self.evaluate_detached(core, id.unit, default),
                    None => core.create_invariant(),
                },
            }
        };
        function.parameters.iter().map(|parameter| bind(core, parameter)).collect()
    }
}
