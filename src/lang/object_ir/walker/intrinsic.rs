//! Applies the standard operations that the tables of a dialect name.

use super::access::dereference;
use super::constant::{count_days, count_fields};
use super::control_flow::convert_to_condition;
use super::expression::{concatenate_lists, create_map, derive_text};
use super::{Actual, Callee, Invocation, ObjectWalker};
use crate::engines::{CardinalitySource, Usage};
use crate::interpreter::intrinsics::{
    Adapter, CollectionOperation, Fold, Lookup, Mutation, OptionalOperation, Traversal,
};
use crate::interpreter::{
    Collection, CollectionKind, Containment, Interpreter, Jump, Mutability, Object, Value,
};
use crate::lang::object_ir::Intrinsic;
use crate::source::Name;
use crate::symbols::{FieldKey, Type};
use crate::trace::{ONE, Op, Operator, Provenance, ZERO};

/// Whether a method with this meaning can belong to `receiver`.
fn fits_receiver(intrinsic: Intrinsic, receiver: &Value) -> bool {
    use Intrinsic::*;
    let is_untyped = receiver.as_object().is_some_and(|it| it.is_opaque() || it.ty == Type::Text);
    let has_elements = matches!(receiver, Value::Collection(_))
        || receiver.as_object().is_some_and(|it| matches!(it.ty, Type::Tuple(_)));
    match intrinsic {
        Pair | Pipe | Tap | Stream | Identity | Untracked | Text => true,
        Copy => !is_untyped,
        Optional(_) => is_untyped || matches!(receiver, Value::Optional(_)),
        Number(_) | Operator(_) | Range | InclusiveRange | ToNumber | Split | DivMod => {
            is_untyped || matches!(receiver, Value::Scalar(_))
        }
        _ => is_untyped || has_elements,
    }
}

impl ObjectWalker<'_, '_> {
    pub(super) fn apply_optional_method(
        &self,
        core: &mut Interpreter,
        receiver: &Value,
        invocation: &Invocation,
    ) -> Option<Value> {
        let meanings =
            (self.program.dialect.get_method)(invocation.name, invocation.arguments.len());
        let operation = meanings.iter().find(|it| matches!(it, Intrinsic::Optional(_)))?;
        self.apply_intrinsic(core, *operation, receiver, invocation.list_positional(), invocation)
    }

    pub(super) fn apply_standard_method(
        &self,
        core: &mut Interpreter,
        receiver: &Value,
        invocation: &Invocation,
    ) -> Option<Value> {
        let (dialect, value, arguments) =
            (self.program.dialect, core.load(receiver), invocation.list_positional());
        let is_untyped = value.as_object().is_some_and(Object::is_opaque);
        if invocation.usage == Usage::Property && !dialect.calls_without_parentheses() {
            return None;
        }
        let meanings = (dialect.get_method)(invocation.name, arguments.len()).iter();
        meanings.filter(|&&it| fits_receiver(it, &value)).find_map(|&intrinsic| {
            // A method of any type may have this name, and may do anything with lineage.
            let is_fold = matches!(
                intrinsic,
                Intrinsic::Collection(CollectionOperation::Fold(_))
                    | Intrinsic::FoldRight
                    | Intrinsic::Scan
                    | Intrinsic::Optional(_)
            );
            let is_lineage =
                |it: &Value| !it.is_callable() && core.has_lineage(it, Containment::Possible);
            if is_untyped && !is_fold && arguments.iter().any(is_lineage) {
                return None;
            }
            self.apply_intrinsic(core, intrinsic, receiver, arguments.clone(), invocation)
        })
    }

    pub(super) fn apply_standard_function(
        &self,
        core: &mut Interpreter,
        intrinsic: Intrinsic,
        invocation: &Invocation,
    ) -> Option<Value> {
        let mut arguments = invocation.list_positional();
        let mut share =
            |argument: &Actual| (core.share_object(argument.value.clone()), argument.is_spread);
        match intrinsic {
            Intrinsic::List => {
                let parts = invocation.arguments.iter().map(&mut share).collect();
                return Some(concatenate_lists(core, parts));
            }
            Intrinsic::Map => return Some(self.convert_to_map(core, &invocation.arguments)),
            Intrinsic::Date | Intrinsic::Days => return count_days(core, intrinsic, invocation),
            Intrinsic::Spaced => {
                let is_count = |it: &&Actual| matches!(it.name.as_deref(), Some("num" | "periods"));
                let named = invocation.arguments.iter().find(is_count).map(|it| &it.value);
                let count = core.convert_to_term(named.or(arguments.get(2))?);
                return Some(Value::list(count, core.create_untyped()));
            }
            Intrinsic::Accumulate => {
                let names = ["iterable", "func", "initial"].map(Name::new_static);
                arguments = invocation.order_values(&names);
                arguments.get(1).filter(|function| function.is_callable())?;
                arguments[1..].reverse();
            }
            Intrinsic::ToMap if arguments.is_empty() => {
                return Some(self.convert_to_map(core, &invocation.arguments));
            }
            Intrinsic::Reduce | Intrinsic::CallbackFirst(_) if arguments.len() > 1 => {
                let callback = arguments.remove(0);
                arguments.push(callback);
            }
            _ => {}
        }
        let mut receiver = if arguments.is_empty() { Value::Bottom } else { arguments.remove(0) };
        if let Intrinsic::Collection(operation)
        | Intrinsic::OptionalOfCollection(operation)
        | Intrinsic::CallbackFirst(operation) = intrinsic
            && !matches!(
                operation,
                CollectionOperation::Mutation(_) | CollectionOperation::Lookup(Lookup::Length)
            )
        {
            receiver = self.list_elements(core, &receiver);
        }
        self.apply_intrinsic(core, intrinsic, &receiver, arguments, invocation)
    }

    fn convert_to_map(&self, core: &mut Interpreter, arguments: &[Actual]) -> Value {
        let mut convert = |argument: &Actual| match (&argument.name, core.load(&argument.value)) {
            (Some(name), value) if !argument.is_spread => {
                (Some(Value::Scalar(core.trace.create_text(name.clone()))), value)
            }
            (_, pair @ Value::Object(_))
                if !argument.is_spread && self.program.dialect.calls_without_parentheses() =>
            {
                (Some(core.read_tuple_element(&pair, 0)), core.read_tuple_element(&pair, 1))
            }
            (_, entries) => (None, entries),
        };
        let entries = arguments.iter().map(&mut convert).collect();
        create_map(core, entries)
    }

    fn apply_intrinsic(
        &self,
        core: &mut Interpreter,
        intrinsic: Intrinsic,
        receiver: &Value,
        arguments: Vec<Value>,
        invocation: &Invocation,
    ) -> Option<Value> {
        use CollectionOperation as Kind;
        let (call, span) = (invocation.to_call(arguments), invocation.span);
        let (value, first) = (core.load(receiver), call.get_argument(0));
        let apply = |core: &mut Interpreter, operation, receiver: &Value, arguments| {
            self.apply_to_elements(core, operation, receiver, invocation.to_call(arguments))
        };
        let unwrap = |core: &mut Interpreter, result: Value| match result {
            Value::Optional(_) => dereference(core, &result).1,
            other => other,
        };
        Some(match intrinsic {
            Intrinsic::Collection(operation) | Intrinsic::CallbackFirst(operation) => {
                let result = self.apply_to_elements(core, operation, receiver, call)?;
                if operation == Kind::Fold(Fold::Fold) { result } else { unwrap(core, result) }
            }
            Intrinsic::OptionalOfCollection(operation) => {
                self.apply_to_elements(core, operation, receiver, call)?
            }
            Intrinsic::Optional(OptionalOperation::Unwrap) => dereference(core, receiver).0,
            Intrinsic::Optional(operation) => {
                core.apply_optional_operation(operation, receiver, &call)?
            }
            _ if let Intrinsic::Number(_) = intrinsic
                && value.get_class().is_some() =>
            {
                self.dispatch_member(
                    core,
                    &value,
                    Invocation::from_values(call.name, call.arguments, span),
                )
            }
            Intrinsic::Number(operation) => {
                let number = core.convert_to_term(&value);
                core.apply_number_operation(operation, number, &call)?
            }
            Intrinsic::Operator(symbol) => self.apply_operator(core, symbol, value, first),
            Intrinsic::Range | Intrinsic::InclusiveRange => {
                let bounds: Vec<_> = [value]
                    .iter()
                    .chain(&call.arguments)
                    .map(|it| core.convert_to_term(it))
                    .collect();
                let (start, end) = if let [start, end, ..] = bounds[..] {
                    (start, end)
                } else {
                    (ZERO, bounds[0])
                };
                let stride = bounds.get(2).copied().unwrap_or(ONE);
                let step = core.trace.as_int(stride).filter(|&step| step < 0);
                let (low, high) = if step.is_some() { (end, start) } else { (start, end) };
                let distance = core.trace.create_binary(Operator::Sub, high, low);
                let distance = core
                    .trace
                    .add_constant(distance, i64::from(intrinsic == Intrinsic::InclusiveRange));
                let divisor =
                    step.map_or(stride, |step| core.trace.create_int(step.saturating_neg()));
                let length = if divisor == ONE {
                    distance
                } else {
                    core.trace.create_div_ceil(distance, divisor)
                };
                Value::list(length, Value::Counter { start, stride })
            }
            Intrinsic::List | Intrinsic::Map => return None,
            Intrinsic::ToList => {
                let elements = self.list_elements(core, &value);
                apply(core, Kind::Adapter(Adapter::Iterate), &elements, Vec::new())?
            }
            Intrinsic::ToMap => match core.convert_to_collection(&value) {
                map if map.kind == CollectionKind::Map => Value::Collection(map),
                pairs => {
                    let pair = core.summarize_elements(&pairs);
                    Collection::new(
                        CollectionKind::Map,
                        pairs.length,
                        core.read_tuple_element(&pair, 1),
                    )
                    .into()
                }
            },
            Intrinsic::Pair => {
                let parts = [receiver.clone(), first].map(|part| core.share_object(part));
                core.create_tuple(parts)
            }
            Intrinsic::Fill => Value::list(core.convert_to_term(&value), core.share_object(first)),
            Intrinsic::Tabulate => {
                let count = core.convert_to_term(&value);
                let indices = core.create_range(ZERO, Some(count));
                apply(core, Kind::Traversal(Traversal::Map), &indices, call.arguments)?
            }
            Intrinsic::Iterate => {
                let generator = core
                    .create_generator(Some(Value::present(value)), call.arguments.last()?.clone());
                match &call.arguments[..] {
                    [count, _] => {
                        apply(core, Kind::Adapter(Adapter::Take), &generator, vec![count.clone()])?
                    }
                    _ => generator,
                }
            }
            Intrinsic::Count => {
                let start = if value.is_bottom() { ZERO } else { core.convert_to_term(&value) };
                core.create_range(start, None)
            }
            Intrinsic::ZipWithIndex => {
                let indices = core.create_range(ZERO, None);
                let list = apply(core, Kind::Adapter(Adapter::Iterate), &value, Vec::new())?;
                let (length, zipped) = (
                    core.convert_to_collection(&list).length,
                    apply(core, Kind::Adapter(Adapter::Zip), &list, vec![indices])?,
                );
                Value::list(length, core.convert_to_collection(&zipped).summary_element.clone())
            }
            Intrinsic::Appended if matches!(&value, Value::Collection(map) if map.kind == CollectionKind::Map) =>
            {
                let entry = [0, 1].map(|index| core.read_tuple_element(&first, index));
                self.mutate_copy(core, Mutation::Insert, &value, invocation.to_call(entry.into()))?
            }
            Intrinsic::Appended => self.mutate_copy(core, Mutation::Append, &value, call)?,
            Intrinsic::Prepended => self.mutate_copy(core, Mutation::Prepend, &value, call)?,
            Intrinsic::Updated => self.mutate_copy(core, Mutation::Insert, &value, call)?,
            // An unknown map of settings gives the same value for a key in every iteration.
            Intrinsic::GetOrDefault if !matches!(value, Value::Collection(_)) => {
                self.borrow_element(core, &value, &first)
            }
            Intrinsic::GetOrDefault => {
                let found = apply(
                    core,
                    Kind::Lookup(Lookup::Get(Mutability::Shared)),
                    &value,
                    vec![first],
                )?;
                match call.arguments.get(1) {
                    Some(default) => core.apply_optional_operation(
                        OptionalOperation::UnwrapOr,
                        &found,
                        &invocation.to_call(vec![default.clone()]),
                    )?,
                    None => found,
                }
            }
            Intrinsic::DropOne => {
                apply(core, Kind::Adapter(Adapter::Skip), &value, vec![Value::Scalar(ONE)])?
            }
            Intrinsic::NonEmpty => {
                let length = core.convert_to_collection(&value).length;
                Value::Scalar(core.trace.create_is_positive(length))
            }
            Intrinsic::Sum => {
                let elements = self.list_elements(core, &value);
                if !core.has_lineage(&elements, Containment::Definite) {
                    return Some(self.call_unknown(
                        core,
                        call.name,
                        vec![elements],
                        span,
                        &Type::External(call.name.into()),
                    ));
                }
                let add = Self::create_function_value(core, self.add_callee(Callee::Operator), "+");
                let initial = if first.is_bottom() { Value::Scalar(ZERO) } else { first };
                apply(core, Kind::Fold(Fold::Fold), &elements, vec![initial, add])?
            }
            Intrinsic::Reduce => {
                let (elements, has_initial) =
                    (self.list_elements(core, &value), call.arguments.len() > 1);
                let result = apply(
                    core,
                    Kind::Fold(if has_initial { Fold::Fold } else { Fold::Reduce }),
                    &elements,
                    call.arguments,
                )?;
                if has_initial { result } else { unwrap(core, result) }
            }
            Intrinsic::FoldRight => {
                let flipped = Self::create_function_value(
                    core,
                    self.add_callee(Callee::Flipped(call.get_argument(1))),
                    call.name,
                );
                apply(core, Kind::Fold(Fold::Fold), &value, vec![first, flipped])?
            }
            Intrinsic::DivMod => {
                let parts = ["//", "%"]
                    .map(|symbol| self.apply_operator(core, symbol, value.clone(), first.clone()));
                core.create_tuple(parts)
            }
            Intrinsic::Date | Intrinsic::Days | Intrinsic::Spaced => return None,
            Intrinsic::Accumulate | Intrinsic::Scan => {
                let last = self.apply_intrinsic(
                    core,
                    Intrinsic::Reduce,
                    &value,
                    call.arguments,
                    invocation,
                )?;
                let length = core.convert_to_collection(&value).length;
                Value::list(length, last)
            }
            Intrinsic::Repeat => {
                let list = concatenate_lists(core, vec![(value, false)]);
                apply(core, Kind::Adapter(Adapter::Cycle), &list, Vec::new())?
            }
            Intrinsic::Stream if matches!(value, Value::Collection(_)) => value,
            Intrinsic::Stream => {
                let elements = self.list_elements(core, &value);
                let elements = core.convert_to_collection(&elements);
                let length = core.create_source_length(CardinalitySource::Stream, span);
                Value::list(length, core.summarize_elements(&elements))
            }
            Intrinsic::PresentIf => Value::optional(convert_to_condition(core, &value), first),
            Intrinsic::Tap => {
                self.apply_intrinsic(core, Intrinsic::Pipe, receiver, call.arguments, invocation);
                receiver.clone()
            }
            Intrinsic::SetAttribute => {
                let name = core.convert_to_term(&first);
                let name = core.trace.as_text(name)?.clone();
                let assigned = core.share_object(call.get_argument(1));
                self.assign_field(core, receiver, &name, assigned);
                Value::Bottom
            }
            Intrinsic::Present => Value::present(core.share_object(receiver.clone())),
            Intrinsic::Absent => Value::absent(),
            Intrinsic::Copy => {
                let Some(mut copy) =
                    value.as_object().filter(|it| !matches!(it.ty, Type::Modelled(_))).cloned()
                else {
                    return Some(value);
                };
                copy.id = core.create_term(core.trace[copy.id].provenance);
                for argument in &invocation.arguments {
                    if let Some(name) = &argument.name {
                        copy.set_field(
                            &FieldKey::named(name.clone()),
                            core.share_object(argument.value.clone()),
                        );
                    }
                }
                copy.into()
            }
            Intrinsic::Partial => {
                self.create_partial(core, value, invocation.arguments.get(1..)?.to_vec())
            }
            Intrinsic::Pipe => self.call_object(
                core,
                &first,
                Invocation::from_values(call.name, vec![receiver.clone()], span),
            ),
            Intrinsic::GetAttribute => {
                let name = core.convert_to_term(&first);
                let name = core.trace.as_text(name)?.clone();
                if value.get_class().is_some() {
                    return Some(Self::create_function_value(
                        core,
                        self.add_callee(Callee::Method(value)),
                        &name,
                    ));
                }
                self.dispatch_member(
                    core,
                    receiver,
                    Invocation {
                        usage: Usage::Property,
                        ..Invocation::from_values(&name, Vec::new(), span)
                    },
                )
            }
            Intrinsic::IsInstance => {
                let ty = match &first {
                    Value::Function(function)
                        if let Callee::Symbol(symbol) = self.get_callee(function.body) =>
                    {
                        self.program.get_named_type(&symbol)
                    }
                    _ => Type::Unknown,
                };
                Value::Scalar(self.test_type(core, &value, &ty))
            }
            Intrinsic::Assert => {
                let condition = convert_to_condition(core, &value);
                core.run_branch(
                    condition,
                    |_| Value::Bottom,
                    |core| core.jump_to(Jump::Abort, Value::Bottom),
                )
            }
            Intrinsic::Abort => core.jump_to(Jump::Abort, Value::Bottom),
            Intrinsic::Identity => value,
            Intrinsic::ToNumber if core.has_lineage(&value, Containment::Possible) => {
                Value::Scalar(core.create_unknown_term())
            }
            Intrinsic::ToNumber => {
                let term = core.convert_to_term(&value);
                Value::Scalar(match &core.trace[term].op {
                    Op::Text(text) if let Ok(number) = text.parse() => {
                        core.trace.create_int(number)
                    }
                    &Op::Float(bits) => core.trace.create_int(f64::from_bits(bits) as i64),
                    _ => term,
                })
            }
            Intrinsic::Text => {
                derive_text(core, &invocation.clone().with_receiver(value).list_values())
            }
            Intrinsic::Split if let Some(count) = count_fields(core, &value, &first) => {
                Value::list(core.trace.create_int(count), derive_text(core, &[value]))
            }
            Intrinsic::Split => {
                let text = derive_text(core, std::slice::from_ref(&value));
                let id = core.convert_to_term(&text);
                core.trace[id].provenance.cardinality = core.get_provenance(&value).cardinality;
                core.create_unknown(&Type::Collection(Type::Text.into(), None), id, None)
            }
            Intrinsic::Untracked => {
                let provenance = Provenance {
                    depends_on_parameter: core.get_provenance(&value).depends_on_parameter,
                    ..Provenance::default()
                };
                Object::new(
                    core.create_derived_term(
                        &invocation.clone().with_receiver(value).list_values(),
                        provenance,
                    ),
                    Type::External(call.name.into()),
                )
                .into()
            }
        })
    }
}
