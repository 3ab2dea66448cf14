//! Calls of external functions that no model describes.

use super::RustWalker;
use super::call::name_positions;
use super::future::find_combinator_type;
use crate::interpreter::intrinsics::{CollectionOperation, Traversal};
use crate::interpreter::{Call, Collection, CollectionKind, Containment, Interpreter, Value};
use crate::lang::rust::resolve::find_standard_pointer;
use crate::lang::rust::stdlib::{self, Function};
use crate::source::Span;
use crate::symbols::Type;
use crate::trace::{ONE, Op, ZERO};

impl RustWalker<'_, '_> {
    /// `owner` is the type or the module that precedes the function's name in its path.
    pub(super) fn call_external(&self, core: &mut Interpreter, owner: &str, call: Call) -> Value {
        if stdlib::is_disposal(owner, call.name) {
            core.record_disposal(&call.get_argument(0), call.span);
        }
        let function =
            stdlib::find_function(find_standard_pointer(owner), call.name, call.arguments.len());
        if let Some(result) = function
            .and_then(|it| self.apply_std_function(core, it, owner, &call))
            .or_else(|| self.apply_parser_fold(core, &call))
        {
            return result;
        }
        let is_constructor = owner.starts_with(char::is_uppercase)
            && owner != "Default"
            && (call.name.starts_with("new") || call.name == "default");
        let return_type = match owner {
            "String" => Type::Text,
            _ if is_constructor => Type::External(owner.into()),
            _ => find_combinator_type(core, owner, &call).unwrap_or_default(),
        };
        core.call_opaque(call, &return_type)
    }

    fn apply_std_function(
        &self,
        core: &mut Interpreter,
        function: Function,
        owner: &str,
        call: &Call,
    ) -> Option<Value> {
        let (first, second, span) = (call.get_argument(0), call.get_argument(1), call.span);
        let create_method_call =
            || Call::new(call.name, call.arguments.iter().skip(1).cloned().collect(), span);
        Some(match function {
            Function::Identity => first,
            Function::Convert => core.load(&first),
            Function::NewPointer => match first {
                Value::HeapReference(_) => first,
                Value::Closure(_) => self.box_trait_object(core, first, "Fn", span),
                _ => core.load(&first),
            },
            Function::NewCell => core.allocate_object(first),
            Function::Spawn if !first.is_callable() => (call.name == "spawn").then_some(first)?,
            Function::Call | Function::Spawn => core.call_value(&first, Vec::new(), span),
            Function::Untracked => core.create_untyped(),
            Function::MapPointer => match &call.arguments[..] {
                [create] => {
                    let weak = core.create_untyped();
                    core.call_value(create, vec![weak], span)
                }
                _ => core.call_value(&second, vec![first], span),
            },
            Function::TakePointer => {
                let allocation = core.create_untyped();
                core.create_tuple([first, allocation])
            }
            Function::WritePointer => second,
            Function::ReadSetting => core.create_invariant(),
            Function::Drop => Value::Bottom,
            Function::Take => core.take_value(&first, span),
            Function::Replace => core.exchange(&first, second, span),
            Function::Swap => swap_values(core, &first, &second, span),
            Function::Variant => {
                let (ty, fields) = (Type::External(owner.into()), name_positions(vec![first]));
                core.construct_object(ty, Some(call.name.into()), fields, span)
            }
            Function::Empty(kind) => Value::empty(kind),
            Function::Collect => Value::Collection(core.convert_to_collection(&first)),
            Function::CollectMap => core
                .concatenate(&Collection::new(CollectionKind::Map, ZERO, Value::Bottom), &first)
                .into(),
            Function::Once => core.create_list(ONE, [first]).into(),
            Function::Repeat => Value::list(core.create_unbounded_length(), first),
            Function::RepeatN => Value::list(core.convert_to_term(&second), first),
            Function::RepeatArray => {
                let array = Value::list(core.trace.intern_instruction(Op::SmallBound), first);
                erase_array_length(core, array)
            }
            Function::OnceWith => {
                let element = core.call_value(&first, Vec::new(), span);
                core.create_list(ONE, [element]).into()
            }
            Function::FromIndices => {
                let length = match call.arguments.len() {
                    2 => core.convert_to_term(&first),
                    _ => core.trace.intern_instruction(Op::SmallBound),
                };
                let indices = core.create_range(ZERO, Some(length));
                let map = CollectionOperation::Traversal(Traversal::Map);
                let elements = core.apply_collection_operation(map, &indices, call)?;
                if owner == "array" { erase_array_length(core, elements) } else { elements }
            }
            Function::InclusiveRange => {
                let [start, last] = [first, second].map(|bound| core.convert_to_term(&bound));
                let end = core.trace.add_constant(last, 1);
                core.create_range(start, Some(end))
            }
            Function::Generate => core.create_generator(None, first),
            Function::Successors => core.create_generator(Some(first), second),
            Function::Unfold => core.create_unfolding(first, second),
            Function::Number(operation) => {
                let number = core.convert_to_term(&first);
                core.apply_number_operation(operation, number, &create_method_call())?
            }
            Function::Method => self.call_method(core, first, create_method_call()),
        })
    }

    /// Coerces `value` to a boxed object of a standard trait.
    pub(super) fn box_trait_object(
        &self,
        core: &mut Interpreter,
        value: Value,
        trait_name: &str,
        span: Span,
    ) -> Value {
        let ty = self.program.engines.find_trait_object(&[trait_name.into()]).map(Type::Modelled);
        core.coerce(value, &ty.unwrap_or_default(), span)
    }
}

/// Only its type states the length of `array`, and an unknown value takes its declared type.
fn erase_array_length(core: &mut Interpreter, array: Value) -> Value {
    if core.has_lineage(&array, Containment::Possible) { array } else { core.create_untyped() }
}

/// Exchanges the values behind the references `left` and `right`.
pub(super) fn swap_values(
    core: &mut Interpreter,
    left: &Value,
    right: &Value,
    span: Span,
) -> Value {
    let right_value = core.load(right);
    let left_value = core.exchange(left, right_value, span);
    core.exchange(right, left_value, span);
    Value::Bottom
}
