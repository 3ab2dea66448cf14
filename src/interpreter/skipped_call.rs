//! The effects of a workspace-defined call that is not inlined. Each value that it produces records
//! the call, so that a verdict that depends on it can be refined or qualified.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::effects::{LineageEffect, UpdateTarget};
use super::join::MAX_JOIN_DEPTH;
use super::policy::{may_modify_lineage, stores_callback_result};
use super::{
    AccessPath, Call, Containment, ElementKey, Interpreter, Mode, Object, Projection, TypedNode,
    Value,
};
use crate::source::Span;
use crate::symbols::{FunctionId, LineageClass, Type};
use crate::trace::{InstructionId, Provenance, Skip, SkipCause, SkipId};

impl Interpreter<'_> {
    pub fn record_skip(&mut self, name: &str, span: Span, cause: SkipCause) -> SkipId {
        let (name, location) = (name.into(), self.add_location(span));
        let (takes_counter, checked_terms, received_nodes) = Default::default();
        self.trace.skips.push(Skip {
            name,
            location,
            cause,
            takes_counter,
            checked_terms,
            received_nodes,
        });
        SkipId::new(self.trace.skips.len() - 1)
    }

    pub(super) fn skip_call(&mut self, callee: FunctionId, call: Call, cause: SkipCause) -> Value {
        let (arguments, is_discovering) = (&call.arguments, self.control.is_discovering);
        let skip = self.record_skip(call.name, call.span, cause);
        let declared_type = self.find_return_type(callee, arguments);
        if !is_discovering {
            let is_counter = |argument: &Value| matches!(*argument, Value::Scalar(id) if self.trace[id].provenance.depends_on_counter);
            self.trace.skips[skip.index()].takes_counter = arguments.iter().any(is_counter);
            self.trace.skips[skip.index()].checked_terms =
                self.list_checked_terms(arguments, declared_type.as_ref());
        }
        let return_type = declared_type.unwrap_or(Type::Scalar);
        let is_discovering_loop = is_discovering && self.is_in_loop();
        let containment =
            if is_discovering_loop { Containment::Possible } else { Containment::Definite };
        let sources = Call::new(call.name, self.list_result_sources(arguments), call.span);
        let mut extended = self.collect_all_lineage(&sources.arguments, containment);
        if cause == SkipCause::Budget {
            self.apply_summary(callee, &call, skip, &mut extended);
        } else if !is_discovering {
            // Any other call that may extend a loop-carried value of a user-defined type is inlined.
            extended.retain(|typed| !typed.class.is_user_defined());
        }
        // A getter may return lineage from a field of its receiver that has not been read yet.
        let can_refine = !is_discovering_loop
            || (self.context.language.may_contain_lineage(&return_type)
                && arguments.iter().any(|argument| {
                    self.may_contain_lineage(argument)
                        && !self.has_lineage(argument, Containment::Possible)
                }));
        let result =
            self.assume_growth(&sources, &return_type, extended, can_refine.then_some(skip));
        for (index, argument) in arguments.iter().enumerate() {
            match argument {
                Value::Closure(closure) => self.havoc_captures(closure, skip),
                _ if self.fill_output_parameter(callee, index, argument, skip) => {}
                _ => self.havoc_referent(argument, Some(skip), call.span),
            }
        }
        result
    }

    /// The arguments that a skipped call's result may contain. A summary excludes borrowed records,
    /// or each result of a method would contain all the state of its receiver.
    fn list_result_sources(&mut self, arguments: &[Value]) -> Vec<Value> {
        let mut sources = arguments.to_vec();
        if let Mode::ModSummary = self.policy.mode {
            sources.retain(|argument| {
                let is_record = |it: &Object| it.ty.is_user_defined() && it.get_class().is_none();
                !(argument.is_reference() && self.load(argument).as_object().is_some_and(is_record))
            });
        }
        sources
    }

    /// The terms that a call may bound by failing on a large value. `result` is its return type.
    pub(super) fn list_checked_terms(
        &mut self,
        arguments: &[Value],
        result: Option<&Type>,
    ) -> Vec<InstructionId> {
        let only_validates = match result {
            Some(Type::Optional(payload)) => **payload == Type::UNIT,
            Some(_) => return Vec::new(),
            None => false,
        };
        let get_term = |argument| match self.load(argument) {
            Value::Scalar(term) => Some(term),
            Value::Collection(collection) => Some(collection.length),
            Value::Object(object) if only_validates && object.ty.is_user_defined() => {
                Some(object.id)
            }
            _ => None,
        };
        arguments.iter().filter_map(get_term).collect()
    }

    pub(super) fn is_empty_container(&mut self, value: &Value) -> bool {
        match self.load(value) {
            Value::Collection(collection) => collection.iter_elements().all(Value::is_bottom),
            Value::Optional(optional) => optional.payload.is_bottom(),
            _ => false,
        }
    }

    /// An empty container has no element type, so its new contents get that of the parameter.
    /// Returns false if `argument` is not a container that the callee may fill with lineage.
    fn fill_output_parameter(
        &mut self,
        callee: FunctionId,
        index: usize,
        argument: &Value,
        skip: SkipId,
    ) -> bool {
        if !argument.is_mutable_reference() || !self.is_empty_container(argument) {
            return false;
        }
        let language = self.context.language;
        let parameter = language.list_parameters(callee, None).into_iter().nth(index);
        let Some(parameter) = parameter.filter(|it| language.may_contain_lineage(&it.ty)) else {
            return false;
        };
        let id = self.create_term(Provenance { skip: Some(skip), ..Provenance::default() });
        let contents = self.create_unknown(&parameter.ty, id, None);
        self.store(argument, contents, self.span).is_some()
    }

    /// Uses the summary of a `callee` that the budget excludes. Keeps those nodes of `extended`
    /// that its result may extend. To extend one value in place is enough to make the verdict of
    /// each enclosing loop `unknown`.
    fn apply_summary(
        &mut self,
        callee: FunctionId,
        call: &Call,
        skip: SkipId,
        extended: &mut Vec<TypedNode>,
    ) {
        let (context, has_callback) = (self.context, call.arguments.iter().any(Value::is_callable));
        let nodes = extended.iter().map(|typed| typed.node);
        self.trace.skips[skip.index()].received_nodes = nodes.collect();
        // A summary covers neither callbacks nor checkpoint marks.
        extended.retain(|typed| {
            has_callback
                || typed.class.has_lazy_truncation(context.engines)
                || context.has_effect(callee, LineageEffect::Wraps(typed.class))
        });
        if may_modify_lineage(self, callee, &call.arguments)
            && let Some(path) = self.find_extended_path(callee, &call.arguments)
        {
            self.extend_referent(&Value::mutable_reference(path), call, Some(skip));
        }
    }

    /// The path of a lineage node behind `arguments` that `callee` may extend in place.
    pub(super) fn find_extended_path(
        &mut self,
        callee: FunctionId,
        arguments: &[Value],
    ) -> Option<AccessPath> {
        let (context, mut visited_types) = (self.context, FxHashSet::default());
        let targets = context.list_update_targets(callee);
        let stores_any = stores_callback_result(context.language, callee, arguments);
        let is_extended = |target: UpdateTarget| {
            stores_any
                || targets.contains(&target)
                || target.class.has_lazy_truncation(context.engines)
        };
        let mutable = arguments.iter().filter_map(Value::as_mutable_reference).cloned();
        let referents = mutable.chain(arguments.iter().filter_map(Value::get_referent));
        let mut pending: VecDeque<_> = referents.map(|path| (path, None)).collect();
        while let Some((path, field)) = pending.pop_front() {
            let (path, value) = self.resolve_references(path);
            // The entries of a table are not reported if a callee rebuilds them.
            let is_entry = |object: &Object| {
                object.get_class().is_some_and(LineageClass::is_user_defined)
                    && (path.projections.iter().any(|it| matches!(it, Projection::Element(_)))
                        || context.language.is_table(&object.ty))
            };
            let projections = match &value {
                Value::Object(object) if is_entry(object) => continue,
                _ if value
                    .get_class()
                    .is_some_and(|class| is_extended(UpdateTarget { field, class })) =>
                {
                    return Some(path);
                }
                _ if path.projections.len() > MAX_JOIN_DEPTH
                    || !self.may_contain_lineage(&value) =>
                {
                    continue;
                }
                Value::Optional(_) => vec![Projection::Payload],
                Value::Collection(_) => vec![Projection::Element(ElementKey::Last)],
                Value::Object(object)
                    if let Some(id) = object.ty.as_user_defined()
                        && visited_types.insert(id) =>
                {
                    let keys = context.language.list_fields(id).into_iter();
                    keys.filter(|key| key.variant.is_none()).map(Projection::Field).collect()
                }
                _ => continue,
            };
            pending.extend(projections.into_iter().map(|projection| {
                let field = match &projection {
                    Projection::Field(key) => UpdateTarget::enter_field(field, key),
                    _ => field,
                };
                (path.clone().with_projection(projection), field)
            }));
        }
        None
    }
}
