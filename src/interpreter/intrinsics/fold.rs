//! Operations that call a closure for each element. Each is a loop.

use super::Mutation;
use crate::engines::ModelCall;
use crate::interpreter::{
    Call, Collection, CollectionKind, Containment, Interpreter, LoopSpec, TypedNode, Value,
    Variable,
};
use crate::source::Span;
use crate::symbols::{LineageClass, Type};
use crate::trace::{InstructionId, LoopKind, ONE, Op, Provenance, UnboundedCause};
use crate::verdict;

/// An operation that passes an accumulator from each element to the next.
#[derive(Clone, Copy, PartialEq)]
pub enum Fold {
    Fold,
    /// The closure and the fold return an optional.
    TryFold,
    /// Only the fold returns an optional.
    FoldPresent,
    /// The first element is the initial value.
    Reduce,
    TryReduce,
    /// The closure mutates the accumulator and yields an element.
    Scan,
}

/// An operation with no accumulator.
#[derive(Clone, Copy, PartialEq)]
pub enum Traversal {
    Map,
    /// Maps the elements of an asynchronous stream.
    MapAsync,
    /// Maps the elements that are not errors.
    MapPresent,
    FlatMap,
    FilterMap,
    FindMap,
    Inspect,
    Filter,
    TakeWhile,
    SkipWhile,
    MapWhile,
    Partition,
    /// Returns one element.
    Find,
    Position,
    /// Returns consecutive groups of elements.
    Split,
    /// Removes elements in place, and returns those. The closure may modify each one.
    Retain,
    Sort,
    /// Replaces each element by a result of the closure, which takes no argument.
    Fill,
    /// As `Fill`, for the elements up to the length in the first argument.
    Resize,
    ForEach,
    /// Has a result that is not tracked.
    Consume,
}

impl Traversal {
    /// What it does to its receiver after the last call of its closure.
    fn get_mutation(self) -> Option<Mutation> {
        match self {
            Self::Retain => Some(Mutation::RemoveSome),
            Self::Sort => Some(Mutation::Reorder),
            Self::Fill => Some(Mutation::Fill),
            Self::Resize => Some(Mutation::Resize),
            _ => None,
        }
    }
}

/// Combines the accumulator with one element.
type Combine<'b, 'a> = &'b mut dyn FnMut(&mut Interpreter<'a>, Value, Value) -> Value;

impl<'a> Interpreter<'a> {
    pub(super) fn apply_fold(&mut self, fold: Fold, receiver: &Value, call: &Call) -> Value {
        let iterable = self.load(receiver);
        let source = self.convert_to_collection(&iterable);
        let (callback, span) = (&call.arguments[call.arguments.len() - 1], get_callback_span(call));
        let combine = &mut |this: &mut Self, accumulator, element| {
            let result = this.call_value(callback, vec![accumulator, element], span);
            if let Fold::TryFold | Fold::TryReduce = fold {
                this.assume_continuation(&result);
                this.unwrap_value(result, span)
            } else {
                result
            }
        };
        match fold {
            Fold::Fold => self.run_fold(&iterable, call.get_argument(0), call, combine),
            Fold::TryFold | Fold::FoldPresent => {
                Value::present(self.run_fold(&iterable, call.get_argument(0), call, combine))
            }
            Fold::Reduce | Fold::TryReduce => self.run_reduce(&source, call, combine),
            Fold::Scan => {
                let accumulator =
                    self.allocate_temporary(call.get_argument(0), self.get_accumulator(call));
                let spec =
                    LoopSpec { element_count: get_consumed_count(call), ..describe_loop(call) };
                let (length, result) = self.map_elements(&iterable, spec, &mut |this, element| {
                    combine(this, Value::mutable_reference(accumulator.clone()), element)
                });
                self.free_temporary(&accumulator);
                Value::list(length, self.read_payload(&result))
            }
        }
    }

    /// A fold goes on only if `result` is the variant that continues it.
    fn assume_continuation(&mut self, result: &Value) {
        let variant = &self.context.language.get_conventions().continue_field.variant;
        let continues = |tag| variant.is_some() && self.trace.as_text(tag) == variant.as_ref();
        if let Some(tag) = result.as_object().and_then(|object| object.tag)
            && let Op::Select { condition, then, otherwise } = self.trace[tag].op
            && continues(then) != continues(otherwise)
        {
            let condition =
                if continues(then) { condition } else { self.trace.create_not(condition) };
            self.fork_path(condition);
        }
    }

    pub(super) fn apply_traversal(
        &mut self,
        traversal: Traversal,
        receiver: &Value,
        call: &Call,
    ) -> Value {
        use Traversal::{Filter, Inspect, Map, MapAsync};
        let iterable = match traversal {
            Traversal::Retain => receiver.clone(),
            Traversal::Resize => {
                Value::list(self.convert_to_term(&call.get_argument(0)), Value::Bottom)
            }
            _ => self.load(receiver),
        };
        let source = self.convert_to_collection(&iterable);
        let callback = &call.get_argument(call.arguments.len().saturating_sub(1));
        let span = get_callback_span(call);
        if traversal == Map && self.should_unroll(&source, callback) {
            let mut mapped = (*source).clone();
            for (_, element) in &mut mapped.known_elements {
                let result = self.call_value(callback, vec![element.clone()], span);
                *element = self.load(&result);
            }
            return mapped.into();
        }
        let is_iterated = call.syntax.is_some_and(|syntax| syntax.result_consumption.is_iterated);
        let is_lazy = matches!(traversal, Map | MapAsync | Inspect | Filter) && !is_iterated;
        let spec = LoopSpec {
            element_count: get_consumed_count(call)
                .filter(|_| matches!(traversal, Map | MapAsync | Inspect)),
            is_speculative: is_lazy && !self.is_finite_collection(&iterable),
            ..describe_loop(call)
        };
        let (length, result) = self.map_elements(&iterable, spec, &mut |this, element| {
            let arguments = match callback {
                _ if matches!(traversal, Traversal::Fill | Traversal::Resize) => Vec::new(),
                // It takes a key and a value, or compares two elements.
                Value::Closure(closure) if closure.parameter_count == 2 => match source.kind {
                    CollectionKind::Map => {
                        [0, 1].map(|index| this.read_tuple_element(&element, index)).into()
                    }
                    _ => vec![element; 2],
                },
                _ => vec![element],
            };
            let result = this.call_value(callback, arguments, span);
            // The closure is the loop's condition, so it may bound the trip count.
            let condition = match traversal {
                Traversal::TakeWhile => this.convert_to_term(&result),
                Traversal::MapWhile => this.convert_to_optional(&result).is_present,
                _ => return result,
            };
            this.fork_path(condition);
            result
        });
        if let Some(mutation) = traversal.get_mutation() {
            let arguments = vec![call.get_argument(0), result.clone()];
            self.apply_mutation(mutation, receiver, &Call::new(call.name, arguments, call.span));
        }
        self.create_traversal_result(
            traversal,
            &source,
            Collection::new(CollectionKind::List, length, result),
        )
    }

    fn is_finite_collection(&self, value: &Value) -> bool {
        let Value::Collection(collection) = value else { return false };
        collection.kind != CollectionKind::ListOrOptional
            && self.trace[collection.length].op != Op::Unbounded(UnboundedCause::Condition)
    }

    /// A short list is unrolled if `operand` is loop-carried, so that its uses are counted exactly.
    fn should_unroll(&mut self, source: &Collection, operand: &Value) -> bool {
        source.is_fully_known()
            && !self.control.is_discovering
            && self.get_provenance(operand).is_loop_carried
    }

    /// `results` holds what the closure returned for each element of `source`.
    fn create_traversal_result(
        &mut self,
        traversal: Traversal,
        source: &Collection,
        results: Collection,
    ) -> Value {
        let (kept_count, is_found) =
            (self.trace.intern_instruction(Op::AtMost(results.length)), self.create_unknown_term());
        match traversal {
            Traversal::Map | Traversal::MapAsync | Traversal::MapPresent => results.into(),
            Traversal::FlatMap => self.flatten(&results),
            Traversal::FilterMap | Traversal::MapWhile => {
                Value::list(kept_count, self.read_payload(&results.summary_element))
            }
            Traversal::FindMap => {
                Value::optional(is_found, self.read_payload(&results.summary_element))
            }
            Traversal::Inspect => source.clone().into(),
            Traversal::Filter => Value::list(kept_count, self.read_any_element(source)),
            Traversal::Retain => self.select_subsequence(source).into(),
            Traversal::Split => Value::list(kept_count, self.select_subsequence(source).into()),
            Traversal::TakeWhile => Value::list(kept_count, self.summarize_elements(source)),
            Traversal::SkipWhile => {
                let skipped_count = self.create_unknown_term();
                Value::list(kept_count, self.select_strided(source, skipped_count, ONE))
            }
            Traversal::Partition => {
                let part = Value::list(kept_count, self.read_any_element(source));
                self.create_tuple([part.clone(), part])
            }
            Traversal::Find => Value::optional(is_found, self.read_any_element(source)),
            Traversal::Position => Value::optional(is_found, Value::Scalar(kept_count)),
            // `batches.iter().all(|batch| batch.num_rows() == 0)` tests for empty data too.
            Traversal::Consume
                if let Value::Scalar(test) = results.summary_element
                    && verdict::is_emptiness_test(&self.trace, test) =>
            {
                let cardinality = self.trace[test].provenance.cardinality;
                Value::Scalar(self.create_term(Provenance { cardinality, ..Provenance::default() }))
            }
            Traversal::ForEach
            | Traversal::Consume
            | Traversal::Sort
            | Traversal::Fill
            | Traversal::Resize => self.create_untyped(),
        }
    }

    /// Returns the trip count, and the result of `body` for an arbitrary element.
    fn map_elements(
        &mut self,
        iterable: &Value,
        spec: LoopSpec,
        body: &mut dyn FnMut(&mut Self, Value) -> Value,
    ) -> (InstructionId, Value) {
        let mut result = Value::Bottom;
        let (_, trip_count) = self.run_for_each(iterable, spec, &mut |this, element| {
            let value = body(this, element);
            result = this.load(&value);
        });
        (trip_count, result)
    }

    pub(super) fn run_fold(
        &mut self,
        iterable: &Value,
        initial: Value,
        call: &Call,
        combine: Combine<'_, 'a>,
    ) -> Value {
        let accumulator = self.allocate_temporary(initial, self.get_accumulator(call));
        self.run_for_each(iterable, describe_loop(call), &mut |this, element| {
            let previous = this.read_path(&accumulator);
            let next = combine(this, previous.clone(), element);
            let next = this.coerce_like(next, &previous, get_callback_span(call));
            this.write_path(&accumulator, next, call.span);
        });
        self.free_temporary(&accumulator)
    }

    fn run_reduce(&mut self, source: &Collection, call: &Call, combine: Combine<'_, 'a>) -> Value {
        let is_non_empty = self.trace.create_is_positive(source.length);
        if self.should_unroll(source, &source.clone().into()) {
            let elements = source.iter_known_elements().cloned();
            let result =
                elements.reduce(|accumulator, element| combine(self, accumulator, element));
            return Value::optional(is_non_empty, result.unwrap_or_default());
        }
        let first = self.read_any_element(source);
        let rest = Value::list(
            self.trace.add_constant(source.length, -1),
            self.summarize_elements(source),
        );
        Value::optional(is_non_empty, self.run_fold(&rest, first, call, combine))
    }

    /// An engine's function that chains the elements of its argument, such as `disjunction`.
    pub(in crate::interpreter) fn apply_model_fold(
        &mut self,
        model: &ModelCall,
        ty: &Type,
        class: LineageClass,
        call: &Call,
    ) -> Value {
        let elements = Value::Collection(self.convert_to_collection(&call.get_argument(0)));
        let elements = self.coerce(elements, &Type::Collection(ty.clone().into(), None), call.span);
        let elements = self.convert_to_collection(&elements);
        self.run_reduce(&elements, call, &mut |this, accumulator, element| {
            let mut inputs = this.collect_nodes(&accumulator, class, Containment::Possible);
            inputs.extend(this.collect_nodes(&element, class, Containment::Possible));
            let growth = this.describe_model_growth(Some(model), inputs, call);
            let node = this.add_growth(growth);
            this.create_node_object(TypedNode { node, class, ty: ty.clone() }).into()
        })
    }

    fn get_accumulator(&self, call: &Call) -> Variable {
        let Some(Value::Closure(closure)) = call.arguments.last() else {
            return Variable::ACCUMULATOR;
        };
        self.walker.get_accumulator(closure.body, closure.frame.id).unwrap_or(Variable::ACCUMULATOR)
    }
}

fn describe_loop(call: &Call) -> LoopSpec {
    let header = call.syntax.map_or(call.span, |syntax| syntax.name_span);
    LoopSpec::new(LoopKind::Fold, header, get_callback_span(call))
}

fn get_callback_span(call: &Call) -> Span {
    call.syntax.and_then(|syntax| syntax.last_argument_span).unwrap_or(call.span)
}

/// The number of results that the enclosing expression takes.
fn get_consumed_count(call: &Call) -> Option<InstructionId> {
    call.syntax?.result_consumption.max_count
}
