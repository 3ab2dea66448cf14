//! Evaluates an expression.

use super::access::dereference;
use super::{Callee, Invocation, ObjectWalker};
use crate::engines::Usage;
use crate::interpreter::intrinsics::{Adapter, CollectionOperation, Mutation};
use crate::interpreter::{Call, Collection, CollectionKind, Interpreter, Jump, Object, Value};
use crate::lang::object_ir::ir::{ExprId, ExprKind};
use crate::lang::object_ir::program::{GlobalId, Symbol};
use crate::source::Name;
use crate::symbols::Type;
use crate::trace::{Op, Operator, Provenance, ZERO};

/// A longer text, which only repeated concatenation produces, is unknown.
const MAX_TEXT_BYTES: usize = 1 << 16;

impl<'w> ObjectWalker<'_, 'w> {
    /// Returns a reference if the value is an object whose contents can be modified.
    pub(super) fn evaluate(&self, core: &mut Interpreter, expr: ExprId) -> Value {
        let value = self.evaluate_reference(core, expr);
        let loaded = core.load(&value);
        if loaded.is_mutable_object() { value } else { loaded }
    }

    pub(super) fn evaluate_loaded(&self, core: &mut Interpreter, expr: ExprId) -> Value {
        let value = self.evaluate_reference(core, expr);
        core.load(&value)
    }

    /// Evaluates a value that will be stored in another.
    fn evaluate_shared(&self, core: &mut Interpreter, expr: ExprId) -> Value {
        let value = self.evaluate(core, expr);
        core.share_object(value)
    }

    /// Returns a reference if `expr` can be assigned.
    pub(super) fn evaluate_reference(&self, core: &mut Interpreter, expr: ExprId) -> Value {
        let span = self.get_module(core)[expr].span;
        core.with_expression(span, |core| self.evaluate_kind(core, expr))
    }

    fn evaluate_kind(&self, core: &mut Interpreter, id: ExprId) -> Value {
        let (unit, module, span) = (self.get_unit(core), self.get_module(core), core.get_span());
        match &module[id].kind {
            ExprKind::Unknown | ExprKind::BaseConstructor(_) | ExprKind::New(_) => {
                core.create_untyped()
            }
            ExprKind::Null => Value::absent(),
            ExprKind::Int(value) => Value::Scalar(core.trace.create_int(*value)),
            ExprKind::Float(value) => Value::Scalar(core.trace.create_float(*value)),
            ExprKind::Text(text) => Value::Scalar(core.trace.create_text(text.clone())),
            ExprKind::Interpolation(parts) => {
                let parts: Vec<_> =
                    parts.iter().map(|&part| self.evaluate_loaded(core, part)).collect();
                concatenate_text(core, &parts)
            }
            ExprKind::Tuple(elements) if !self.has_spread(core, elements) => {
                let elements: Vec<_> =
                    elements.iter().map(|&it| self.evaluate_shared(core, it)).collect();
                core.create_tuple(elements)
            }
            ExprKind::Tuple(elements) | ExprKind::List(elements) => {
                self.evaluate_list(core, elements)
            }
            ExprKind::Map(entries) => self.evaluate_map(core, entries),
            ExprKind::Spread(inner) | ExprKind::Elements(inner) => {
                let value = self.evaluate(core, *inner);
                self.list_elements(core, &value)
            }
            ExprKind::Lambda(lambda) => {
                let body = self.intern_callee((unit, id), Callee::Lambda(unit, id));
                let captures = lambda.captures.iter().map(|&slot| slot as usize);
                core.create_closure(body, lambda.parameters.len(), captures, span)
            }
            &ExprKind::Variable(variable) if module[variable].definitions.is_empty() => {
                self.borrow_variable(core, GlobalId { unit, variable })
            }
            ExprKind::Variable(_) | ExprKind::Name(_) | ExprKind::Attribute { .. } => {
                self.evaluate_name(core, id)
            }
            ExprKind::Super => {
                self.borrow_receiver(core, self.program.get_owner(self.get_function(core)))
            }
            &ExprKind::Index(base, index) => {
                let base = self.evaluate_reference(core, base);
                let index = self.evaluate_loaded(core, index);
                core.record_index(&index);
                self.read_index(core, &base, index)
            }
            &ExprKind::Slice { base, start, end } => self.evaluate_slice(core, base, [start, end]),
            ExprKind::Call { callee, arguments } => {
                let result = self.evaluate_call(core, *callee, arguments);
                core.apply_call_directive(result, span)
            }
            &ExprKind::Binary(ref symbol, left, right) => {
                let (left, right) = (self.evaluate(core, left), self.evaluate(core, right));
                self.apply_operator(core, symbol, left, right)
            }
            ExprKind::Unary(symbol, operand) => {
                let operand = self.evaluate_loaded(core, *operand);
                self.apply_unary(core, symbol, operand)
            }
            ExprKind::Not(operand) => {
                let operand = self.evaluate_loaded(core, *operand);
                self.apply_unary(core, "!", operand)
            }
            &ExprKind::And(left, right) => self.evaluate_logic(core, Operator::And, left, right),
            &ExprKind::Or(left, right) => self.evaluate_logic(core, Operator::Or, left, right),
            &ExprKind::Matches(value, pattern) => {
                let value = self.evaluate(core, value);
                Value::Scalar(self.bind_pattern(core, pattern, value))
            }
            ExprKind::Cast(value, ty) => {
                let value = self.evaluate(core, *value);
                self.coerce(core, value, &self.program.resolve_type(unit, ty), span)
            }
            ExprKind::Block(exprs) => exprs.iter().fold(Value::Bottom, |_, &expr| {
                core.begin_statement(module[expr].span);
                self.evaluate(core, expr)
            }),
            ExprKind::Discard(expr) => {
                let value = self.evaluate_reference(core, *expr);
                if matches!(module[*expr].kind, ExprKind::Call { .. } | ExprKind::Attribute { .. })
                {
                    core.record_binding(&value, None, module[*expr].span);
                }
                if let ExprKind::Call { callee, .. } = module[*expr].kind
                    && let Some(Symbol::External(path)) = self.program.resolve(unit, callee)
                    && self.program.engines.switches_tracking(&path.segments)
                {
                    core.set_tracking(&value);
                }
                Value::Bottom
            }
            &ExprKind::Assign(pattern, value) => {
                let value = self.evaluate(core, value);
                self.bind_pattern(core, pattern, value.clone());
                value
            }
            &ExprKind::CompoundAssign(ref symbol, target, operand) => {
                self.evaluate_compound_assignment(core, symbol, target, operand);
                Value::Bottom
            }
            ExprKind::If(arms, otherwise) => self.evaluate_if(core, arms, *otherwise),
            ExprKind::Match(value, arms) => {
                let value = self.evaluate(core, *value);
                self.evaluate_arms(core, &value, arms)
            }
            ExprKind::Loop(syntax) => self.evaluate_loop(core, syntax),
            ExprKind::Break => core.jump_to(Jump::Break(None), Value::Bottom),
            ExprKind::Continue => core.jump_to(Jump::Continue(None), Value::Bottom),
            ExprKind::Return(value) => {
                let value = value.map_or(Value::Bottom, |it| self.evaluate(core, it));
                core.jump_to(Jump::Return, value)
            }
            ExprKind::Throw => core.jump_to(Jump::Abort, Value::Bottom),
            ExprKind::Try { body, handlers, finally } => {
                self.evaluate_try(core, *body, handlers, *finally)
            }
            &ExprKind::With { context, pattern, body } => {
                self.evaluate_with(core, context, pattern, body)
            }
        }
    }

    /// The meaning of a name or a chain of attributes, unless a variable now holds another value.
    pub(super) fn resolve(&self, core: &mut Interpreter, expr: ExprId) -> Option<Symbol<'w>> {
        let symbol = self.program.resolve(self.get_unit(core), expr)?;
        let find_definition = |core: &mut Interpreter, id| {
            let definition = self.program.find_definition(id)?;
            self.find_variable_path(core, id)
                .is_none_or(|it| core.read_path(&it).is_bottom())
                .then_some(definition)
        };
        match symbol {
            &Symbol::Variable(id) if let Some(definition) = find_definition(core, id) => {
                Some(definition)
            }
            Symbol::External(path) if self.is_member_of_value(path) => None,
            _ => Some(symbol.clone()),
        }
    }

    fn evaluate_name(&self, core: &mut Interpreter, id: ExprId) -> Value {
        let (program, unit, span) = (self.program, self.get_unit(core), core.get_span());
        let invoke = |name| Invocation::from_values(name, Vec::new(), span);
        let (symbol, name) = match self.resolve(core, id) {
            Some(Symbol::Variable(variable)) => return self.borrow_variable(core, variable),
            Some(Symbol::Member(class, name)) => {
                let receiver = self.borrow_receiver(core, class);
                return self.dispatch_member(
                    core,
                    &receiver,
                    Invocation { usage: Usage::Property, ..invoke(&name) },
                );
            }
            Some(Symbol::Function(function)) if self.is_called_by_name(function) => {
                return self.call_overloads(
                    core,
                    function,
                    None,
                    invoke(&program.get_function(function).name),
                );
            }
            Some(Symbol::External(path)) if self.is_constant(&path) => {
                return self.call_external(core, &path, invoke(path.get_name()));
            }
            Some(Symbol::External(path)) if !self.is_function(&path) => {
                return self.borrow_external(core, &path);
            }
            Some(Symbol::External(path)) => {
                (Symbol::External(path.clone()), path.get_name().clone())
            }
            Some(symbol @ Symbol::Function(function)) => {
                (symbol, program.get_function(function).name.clone())
            }
            Some(symbol @ Symbol::Class(class)) => (symbol, program.get_class(class).name.clone()),
            Some(Symbol::TypeAlias(..)) => return core.create_untyped(),
            None => return self.evaluate_member(core, id, &[], Usage::Property),
        };
        Self::create_function_value(
            core,
            self.intern_callee((unit, id), Callee::Symbol(symbol)),
            &name,
        )
    }

    fn has_spread(&self, core: &Interpreter, elements: &[ExprId]) -> bool {
        elements.iter().any(|&it| matches!(self.get_module(core)[it].kind, ExprKind::Spread(_)))
    }

    fn evaluate_list(&self, core: &mut Interpreter, elements: &[ExprId]) -> Value {
        let values: Vec<_> = elements.iter().map(|&it| self.evaluate_shared(core, it)).collect();
        let is_spread = elements.iter().map(|it| self.has_spread(core, std::slice::from_ref(it)));
        let parts: Vec<_> = values.into_iter().zip(is_spread).collect();
        concatenate_lists(core, parts)
    }

    fn evaluate_map(&self, core: &mut Interpreter, entries: &[(Option<ExprId>, ExprId)]) -> Value {
        let mut evaluate_entry = |&(key, value): &(Option<ExprId>, ExprId)| {
            (key.map(|key| self.evaluate_loaded(core, key)), self.evaluate_shared(core, value))
        };
        let entries: Vec<_> = entries.iter().map(&mut evaluate_entry).collect();
        create_map(core, entries)
    }

    fn evaluate_slice(
        &self,
        core: &mut Interpreter,
        base: ExprId,
        bounds: [Option<ExprId>; 2],
    ) -> Value {
        let base = self.evaluate(core, base);
        let bounds = bounds.map(|bound| bound.map(|it| self.evaluate_loaded(core, it)));
        if let (_, Value::Object(object)) = dereference(core, &base)
            && matches!(object.ty, Type::Modelled(_))
        {
            let index = core.create_tuple(bounds.into_iter().flatten());
            return self.read_index(core, &base, index);
        }
        let source = self.list_elements(core, &base);
        let source = core.convert_to_collection(&source);
        // A negative index counts from the end.
        let [start, end] = bounds.map(|bound| {
            let term = core.convert_to_term(&bound?);
            let offset = core.trace.as_int(term).filter(|&offset| offset < 0);
            Some(offset.map_or(term, |offset| core.trace.add_constant(source.length, offset)))
        });
        core.slice_collection(&source, start.unwrap_or(ZERO), end)
    }

    /// `base[index]`, which is a method of a modelled or a workspace-defined object.
    pub(super) fn read_index(&self, core: &mut Interpreter, base: &Value, index: Value) -> Value {
        let (reference, value) = dereference(core, base);
        let invocation = Invocation::from_values("[]", vec![index.clone()], core.get_span());
        match self.find_operator_receiver(core, &value, "[]") {
            Some(receiver) => self.dispatch_member(core, &receiver, invocation),
            None => self.borrow_element(core, &reference, &index),
        }
    }

    /// The collection that a loop over `value` visits.
    pub(super) fn list_elements(&self, core: &mut Interpreter, value: &Value) -> Value {
        let (loaded, span) = (core.load(value), core.get_span());
        let value = match &loaded {
            Value::Optional(_) if !self.program.dialect.has_optional_type() => {
                dereference(core, &loaded).1
            }
            _ => loaded,
        };
        match &value {
            Value::Collection(map)
                if map.kind == CollectionKind::Map && self.program.dialect.iterates_over_keys() =>
            {
                let keys = CollectionOperation::Adapter(Adapter::Keys);
                core.apply_collection_operation(keys, &value, &Call::new("", Vec::new(), span))
                    .unwrap_or(value)
            }
            Value::Object(tuple) if matches!(tuple.ty, Type::Tuple(_)) && tuple.has_children() => {
                concatenate_lists(
                    core,
                    tuple.iter_children().map(|it| (it.clone(), false)).collect(),
                )
            }
            // The members of an enumeration.
            Value::Function(function)
                if let Callee::Symbol(Symbol::Class(class)) = self.get_callee(function.body) =>
            {
                let count =
                    core.trace.create_int(self.program.get_class(class).members.len() as i64);
                Value::list(count, core.create_untyped())
            }
            Value::Object(object) if object.ty == Type::Generic => core.create_unknown(
                &Type::Collection(Type::Generic.into(), None),
                object.id,
                object.get_contained(),
            ),
            _ if let Some(receiver) = self.find_operator_receiver(core, &value, "for") => self
                .dispatch_member(core, &receiver, Invocation::from_values("for", Vec::new(), span)),
            _ => value,
        }
    }
}

/// A list of `parts`, each of which is an element or, with the flag, a collection of elements.
pub fn concatenate_lists(core: &mut Interpreter, parts: Vec<(Value, bool)>) -> Value {
    let mut result: Option<Collection> = None;
    for chunk in parts.chunk_by(|left, right| !left.1 && !right.1) {
        let list = match chunk {
            [(elements, true)] => (*core.convert_to_collection(elements)).clone(),
            _ => {
                let length = core.trace.create_int(chunk.len() as i64);
                core.create_list(length, chunk.iter().map(|(element, _)| element.clone()))
            }
        };
        result = Some(match result {
            Some(earlier) => core.concatenate(&earlier, &list.into()),
            None => list,
        });
    }
    result.map_or(Value::empty(CollectionKind::List), Value::from)
}

/// A map of `entries`. One without a key holds further entries.
pub fn create_map(core: &mut Interpreter, entries: Vec<(Option<Value>, Value)>) -> Value {
    let (map, span) = (
        core.allocate_temporary(
            Value::empty(CollectionKind::Map),
            crate::interpreter::Variable::ITERATOR,
        ),
        core.get_span(),
    );
    for (key, value) in entries {
        let mutation = if key.is_some() { Mutation::Insert } else { Mutation::Extend };
        let call = Call::new("", key.into_iter().chain([value]).collect(), span);
        core.apply_collection_operation(
            CollectionOperation::Mutation(mutation),
            &Value::mutable_reference(map.clone()),
            &call,
        );
    }
    core.free_temporary(&map)
}

pub fn concatenate_text(core: &mut Interpreter, parts: &[Value]) -> Value {
    let get_text = |part: &Value| match *part {
        Value::Scalar(term) => match &core.trace[term].op {
            Op::Text(text) => Some(text.to_string()),
            Op::Int(number) => Some(number.to_string()),
            _ => None,
        },
        _ => None,
    };
    if let Some(text) = parts
        .iter()
        .map(get_text)
        .collect::<Option<String>>()
        .filter(|it| it.len() <= MAX_TEXT_BYTES)
    {
        return Value::Scalar(core.trace.create_text(Name::from(text)));
    }
    let text = derive_text(core, parts);
    let id = core.convert_to_term(&text);
    core.record_concatenation(id, parts);
    text
}

/// An unknown string that is computed from `operands`.
pub fn derive_text(core: &mut Interpreter, operands: &[Value]) -> Value {
    let inherited = core.join_provenance(operands);
    let provenance = Provenance {
        depends_on_counter: false,
        is_tracked: false,
        ..inherited.without_cardinality()
    };
    Object::new(core.create_derived_term(operands, provenance), Type::Text).into()
}
