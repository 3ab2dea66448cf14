//! The result of a call whose body is not available.

use super::lineage::EventCall;
use super::{Call, Containment, Interpreter, TypedNode, Value};
use crate::facts::GapCause;
use crate::symbols::Type;
use crate::trace::{EventKind, Growth, Provenance, SkipId};

impl Interpreter<'_> {
    /// A call with no source and no model. It calls each closure that it receives, and its result
    /// is assumed to be one level deeper than the lineage in its other arguments.
    pub fn call_opaque(&mut self, mut call: Call, return_type: &Type) -> Value {
        let mut callbacks = Vec::new();
        for (index, argument) in call.arguments.iter().enumerate() {
            if let Value::Closure(closure) = argument {
                callbacks.push((index, self.run_callback(closure)));
            }
        }
        callbacks.retain(|(_, result)| self.has_lineage(result, Containment::Possible));
        // For example, `pool.install(|| frame.collect())` returns what its closure does.
        if let Some((index, result)) = callbacks.pop().filter(|_| *return_type == Type::Unknown) {
            let closure = call.arguments.remove(index);
            if self.collect_all_lineage(&call.arguments, Containment::Possible).is_empty() {
                return result;
            }
            call.arguments.insert(index, closure);
        }
        // Lineage in a record's field is not extended: the result would replace the whole record.
        let mut extended = Vec::new();
        for argument in &call.arguments {
            self.visit_parts(argument, &mut |this, part| {
                let Some(object) = part.as_object() else { return true };
                extended.extend(this.compute_node(object));
                matches!(object.ty, Type::Tuple(_) | Type::Modelled(_))
                    && object.get_class().is_none()
            });
        }
        // A dependency cannot construct the workspace's types. A standalone file's helper can.
        if !self.context.language.is_standalone(self.policy.entry.unit) {
            extended.retain(|typed| !typed.class.is_user_defined());
        }
        extended.retain(|typed| !self.is_suspended(typed.class));
        let is_carried = |typed: &TypedNode| self.trace[typed.node].provenance.is_loop_carried;
        if self.is_in_loop() && extended.iter().any(is_carried) {
            self.record_gap(GapCause::OpaqueCall, call.name, call.span);
        }
        for argument in &call.arguments {
            self.havoc_collection_fields(argument, call.span);
        }
        let result = self.assume_growth(&call, return_type, extended, None);
        call.arguments.iter().for_each(|argument| self.havoc_referent(argument, None, call.span));
        result
    }

    /// Assumes that `call` replaces the lineage node behind `target` by one that is a level deeper.
    pub fn assume_assignment(&mut self, target: &Value, call: &Call) {
        self.extend_referent(target, call, None);
    }

    pub(super) fn extend_referent(&mut self, target: &Value, call: &Call, skip: Option<SkipId>) {
        if let Some(input) = self.load(target).as_object().and_then(|it| self.compute_node(it)) {
            let grown = self.add_assumed_growth(input, call, skip);
            let grown = self.create_node_object(grown);
            self.store(target, grown.into(), call.span);
        }
    }

    /// The result of `call`, one level deeper than one of the nodes in `extended`.
    pub(super) fn assume_growth(
        &mut self,
        call: &Call,
        return_type: &Type,
        extended: Vec<TypedNode>,
        skip: Option<SkipId>,
    ) -> Value {
        let &Call { name, ref arguments, span, .. } = call;
        // A closure that has been called performs its own actions.
        let is_operand = |argument: &&Value| skip.is_some() || !argument.is_callable();
        if !self.control.is_discovering {
            for argument in arguments.iter().filter(is_operand) {
                let mut nodes = self.collect_lineage(argument, Containment::Definite);
                nodes.extend(
                    argument
                        .get_class()
                        .map(|_| self.collect_dimension_nodes(argument))
                        .unwrap_or_default(),
                );
                for typed in nodes {
                    self.record_event(
                        EventKind::PossibleAction,
                        typed.node,
                        EventCall::new(name, span),
                    );
                }
            }
        }
        let mut provenance = self.join_provenance(arguments).without_cardinality();
        provenance.skip = skip.or(provenance.skip);
        provenance.depends_on_lineage = std::mem::take(&mut provenance.is_loop_carried);
        provenance.depends_on_counter = false;
        let contained = match self.select_result_lineage(extended, return_type) {
            Some(input) => Some(self.add_assumed_growth(input, call, skip)),
            // A chain of opaque calls adds only one assumed level.
            None => self.find_result_lineage(arguments, return_type),
        };
        let id = self.create_term(provenance);
        self.create_unknown(return_type, id, contained.as_ref())
    }

    pub(super) fn add_assumed_growth(
        &mut self,
        input: TypedNode,
        call: &Call,
        skip: Option<SkipId>,
    ) -> TypedNode {
        let growth = self.describe_growth(vec![input.node], call.name, call.span);
        let node = self.add_growth(Growth { is_assumed: true, ..growth });
        self.trace[node].provenance.skip = skip;
        TypedNode { node, ..input }
    }

    /// A result that has the lineage of `arguments` and is no deeper.
    pub(super) fn pass_through(&mut self, arguments: &[Value], return_type: &Type) -> Value {
        let contained = self.find_result_lineage(arguments, return_type);
        let inherited = self.join_provenance(arguments);
        let id = self.create_term(Provenance {
            depends_on_parameter: inherited.depends_on_parameter,
            is_tracked: inherited.is_tracked,
            depends_on_lineage: inherited.is_loop_carried,
            ..Provenance::default()
        });
        self.create_unknown(return_type, id, contained.as_ref())
    }

    pub(super) fn find_result_lineage(
        &mut self,
        arguments: &[Value],
        return_type: &Type,
    ) -> Option<TypedNode> {
        let candidates = self.collect_all_lineage(arguments, Containment::Possible);
        self.select_result_lineage(candidates, return_type)
    }

    /// Joins the `candidates` of the class that the result most likely has.
    fn select_result_lineage(
        &mut self,
        candidates: Vec<TypedNode>,
        return_type: &Type,
    ) -> Option<TypedNode> {
        let expected = self.context.language.get_lineage_class(return_type.strip_optional());
        // The last criterion prefers a plan to its expressions, because models list plans first.
        let rank = |typed: &&TypedNode| {
            let is_carried = self.trace[typed.node].provenance.is_loop_carried;
            (Some(typed.class) != expected, !is_carried, typed.class)
        };
        let mut selected = candidates.iter().min_by_key(rank)?.clone();
        for other in candidates.iter().filter(|typed| typed.class == selected.class) {
            let condition = self.create_unknown_term();
            selected.node = self.trace.create_select(condition, selected.node, other.node);
        }
        Some(selected)
    }
}
