//! Applies the interpreter's collection operations to any value that has elements.

use super::ObjectWalker;
use crate::interpreter::intrinsics::{Adapter, CollectionOperation, Lookup, Mutation};
use crate::interpreter::{Call, CollectionKind, Interpreter, Object, Value, Variable};
use crate::symbols::Type;
use crate::trace::ONE;

impl ObjectWalker<'_, '_> {
    /// A collection operation on any value that has elements.
    pub(super) fn apply_to_elements(
        &self,
        core: &mut Interpreter,
        operation: CollectionOperation,
        receiver: &Value,
        mut call: Call,
    ) -> Option<Value> {
        let value = core.load(receiver);
        let is_mutation = matches!(operation, CollectionOperation::Mutation(_));
        let receiver = match &value {
            Value::Collection(_) if is_mutation => receiver.clone(),
            // An iterator of unknown type has no length to decrease.
            _ if operation == CollectionOperation::Mutation(Mutation::Next) => {
                return Some(core.read_next_element(&value));
            }
            Value::Object(object)
                if is_mutation
                    && object.is_opaque()
                    && object.ty != Type::Text
                    && !object.has_children() =>
            {
                let elements = self.list_elements(core, &value);
                let elements = Value::Collection(core.convert_to_collection(&elements));
                core.store(receiver, elements, call.span).map(Value::mutable_reference)?
            }
            Value::Collection(_) => {
                core.run_generator(value.clone(), Some((&call, Some(operation))))
            }
            _ if value.get_class().is_some()
                && operation == CollectionOperation::Lookup(Lookup::Length) =>
            {
                Object::new(core.convert_to_term(&value), Type::Unknown).into()
            }
            _ => self.list_elements(core, &value),
        };
        let takes_collection = matches!(
            operation,
            CollectionOperation::Adapter(Adapter::Zip | Adapter::Chain | Adapter::Union)
                | CollectionOperation::Mutation(Mutation::Extend)
        );
        for argument in &mut call.arguments {
            let is_map = matches!(core.load(argument), Value::Collection(map) if map.kind == CollectionKind::Map);
            *argument = match takes_collection && !(is_map && is_mutation) {
                true => self.list_elements(core, argument),
                false => core.share_object(std::mem::take(argument)),
            };
        }
        if let (
            CollectionOperation::Fold(_) | CollectionOperation::Traversal(_),
            Value::Collection(_),
        ) = (operation, &value)
            && let Some(callback) = call.arguments.last_mut()
        {
            *callback = self.convert_to_callable(core, callback.clone());
        }
        match operation {
            CollectionOperation::Adapter(Adapter::Zip) if call.arguments.len() != 1 => {
                let lists: Vec<_> = [receiver]
                    .iter()
                    .chain(&call.arguments)
                    .map(|it| core.convert_to_collection(it))
                    .collect();
                let length = lists
                    .iter()
                    .map(|list| list.length)
                    .reduce(|a, b| core.trace.create_min(a, b))?;
                let elements: Vec<_> =
                    lists.iter().map(|list| core.summarize_elements(list)).collect();
                Some(Value::list(length, core.create_tuple(elements)))
            }
            CollectionOperation::Adapter(Adapter::Enumerate)
                if let Some(start) = call.arguments.first() =>
            {
                let (list, start) =
                    (core.convert_to_collection(&receiver), core.convert_to_term(start));
                let pair = [Value::Counter { start, stride: ONE }, core.summarize_elements(&list)];
                Some(Value::list(list.length, core.create_tuple(pair)))
            }
            CollectionOperation::Fold(_) | CollectionOperation::Traversal(_)
                if call.arguments.is_empty() =>
            {
                None
            }
            _ => core.apply_collection_operation(operation, &receiver, &call),
        }
    }

    /// Applies `mutation` to a copy of `receiver`, and returns the copy.
    pub(super) fn mutate_copy(
        &self,
        core: &mut Interpreter,
        mutation: Mutation,
        receiver: &Value,
        call: Call,
    ) -> Option<Value> {
        let copy = Value::Collection(core.convert_to_collection(receiver));
        let copy = core.allocate_temporary(copy, Variable::ITERATOR);
        let result = self.apply_to_elements(
            core,
            CollectionOperation::Mutation(mutation),
            &Value::mutable_reference(copy.clone()),
            call,
        );
        let copy = core.free_temporary(&copy);
        result.map(|_| copy)
    }
}
