//! Methods of cells, locks and atomics. A cell is a heap object, and its guard is a reference.

use super::RustWalker;
use super::std_function::swap_values;
use crate::interpreter::{AccessPath, Call, Interpreter, ReceiverAccess, Value};
use crate::lang::rust::stdlib::{self, CellMethod};

impl RustWalker<'_, '_> {
    /// Returns `None` if `receiver` is not a cell, so that the name has another meaning.
    pub(super) fn apply_cell_method(
        &self,
        core: &mut Interpreter,
        method: CellMethod,
        receiver: &Value,
        call: &Call,
    ) -> Option<Value> {
        let path = receiver.get_referent()?;
        match method {
            CellMethod::Clone => find_cell(core, &path),
            CellMethod::Take => {
                find_cell(core, &path).map(|cell| core.take_value(&cell, call.span))
            }
            CellMethod::CloneFrom | CellMethod::CloneInto => {
                let argument = &call.get_argument(0);
                let (target, source) = match method {
                    CellMethod::CloneFrom => (receiver, argument),
                    _ => (argument, receiver),
                };
                let source = core.load(source);
                core.exchange(target, source, call.span);
                Some(Value::Bottom)
            }
            CellMethod::Update | CellMethod::Toggle => {
                let old @ Value::Scalar(term) = core.load(receiver) else { return None };
                let new = match call.arguments.first() {
                    Some(update) => core.call_value(update, vec![old], call.span),
                    None => Value::Scalar(core.trace.create_not(term)),
                };
                core.store(receiver, new, call.span);
                Some(Value::Bottom)
            }
            CellMethod::AtomicLoad | CellMethod::AtomicStore | CellMethod::AtomicUpdate(_) => {
                apply_atomic_method(core, method, receiver, call)
            }
            CellMethod::Borrow(_)
            | CellMethod::Lock(_)
            | CellMethod::Swap
            | CellMethod::Replace
            | CellMethod::ReplaceWith => self.access_contents(core, method, path, call),
        }
    }

    fn access_contents(
        &self,
        core: &mut Interpreter,
        method: CellMethod,
        path: AccessPath,
        call: &Call,
    ) -> Option<Value> {
        let is_known_cell = find_cell(core, &path).is_some();
        let (path, value) = core.resolve_references(path);
        let (is_replacement, argument) = (!call.arguments.is_empty(), call.get_argument(0));
        // Locking needs no mutable access, so `read` on a mutable variable is another method.
        let is_declared_mutable =
            call.syntax.is_some_and(|it| it.receiver_access == ReceiverAccess::Mutable);
        // A cell whose creation was not interpreted is recognized by its methods, unless its
        // contents have a method of the same name.
        let has_own_method = match &value {
            Value::Object(object) => {
                self.find_method_model(&object.ty, call.name).is_some()
                    || !self.program.find_methods(&object.ty, call.name).is_empty()
                    || (object.is_opaque() && (is_replacement || is_declared_mutable))
            }
            Value::Collection(_) if matches!(argument, Value::Collection(_)) => false,
            Value::Optional(_) | Value::Collection(_) => {
                is_replacement && !matches!(argument, Value::Optional(_))
            }
            _ => false,
        };
        if !is_known_cell && has_own_method {
            return None;
        }
        let contents = Value::mutable_reference(path);
        Some(match method {
            CellMethod::Replace => core.exchange(&contents, argument, call.span),
            CellMethod::Swap => swap_values(core, &contents, &argument, call.span),
            CellMethod::ReplaceWith => {
                let new = core.call_value(&argument, vec![contents.clone()], call.span);
                core.exchange(&contents, new, call.span)
            }
            // The `unwrap` that follows is for the lock's result, and not for the contents.
            CellMethod::Lock(_) if matches!(value, Value::Optional(_)) => Value::present(contents),
            _ => contents,
        })
    }
}

/// The heap reference at `path`, or one reference further.
fn find_cell(core: &mut Interpreter, path: &AccessPath) -> Option<Value> {
    let value = match core.read_path(path) {
        Value::Reference { path, .. } => core.read_path(&path),
        value => value,
    };
    matches!(value, Value::HeapReference(_)).then_some(value)
}

/// An atomic is recognized by its ordering argument. Each method returns the previous value.
fn apply_atomic_method(
    core: &mut Interpreter,
    method: CellMethod,
    atomic: &Value,
    call: &Call,
) -> Option<Value> {
    let Value::Function(ordering) = call.arguments.last()? else { return None };
    if !stdlib::is_atomic_ordering(&ordering.name) {
        return None;
    }
    let (old, operand) =
        (core.convert_to_term(atomic), core.convert_to_term(&call.get_argument(0)));
    let new = match method {
        CellMethod::AtomicUpdate(operator) => core.trace.create_binary(operator, old, operand),
        CellMethod::AtomicStore => operand,
        _ => old,
    };
    core.store(atomic, Value::Scalar(new), call.span);
    Some(Value::Scalar(old))
}
