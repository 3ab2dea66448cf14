//! Lazy generators, whose trip count is known only where they are consumed.

use super::{Adapter, CollectionOperation, Lookup};
use crate::interpreter::{Call, Collection, CollectionKind, Interpreter, LoopSpec, Value};
use crate::source::Span;
use crate::symbols::FieldKey;
use crate::trace::{LoopKind, ONE, TRUE, ZERO};

impl Interpreter<'_> {
    /// With a `seed`, `next` maps each element to the optional next one. Without, it takes nothing.
    pub fn create_generator(&mut self, seed: Option<Value>, next: Value) -> Value {
        let parts = self.create_tuple([seed.unwrap_or_default(), next]);
        Collection::new(CollectionKind::Generator, ZERO, parts).into()
    }

    /// `next` maps a state, at first `seed`, to an optional pair of an element and the next state.
    pub fn create_unfolding(&mut self, seed: Value, next: Value) -> Value {
        let parts = self.create_tuple([Value::present(seed), next, Value::Scalar(TRUE)]);
        Collection::new(CollectionKind::Generator, ZERO, parts).into()
    }

    /// The seed, the closure, and a marker for an unfolding. Each is `Bottom` if there is none.
    fn split_generator(&mut self, value: &Value) -> Option<[Value; 3]> {
        let Value::Collection(generator) = self.load(value) else { return None };
        let parts = generator
            .summary_element
            .as_object()
            .filter(|_| generator.kind == CollectionKind::Generator)?;
        Some([0, 1, 2].map(|index| {
            parts.get_field(&FieldKey::positional(index)).cloned().unwrap_or_default()
        }))
    }

    /// The closure of a generator that has no seed.
    pub fn get_generator_closure(&mut self, value: &Value) -> Option<Value> {
        let [seed, next, _] = self.split_generator(value)?;
        seed.is_bottom().then_some(next)
    }

    /// If `value` is a generator, runs it for as many elements as the method `consumer` takes.
    pub fn run_generator(
        &mut self,
        value: Value,
        consumer: Option<(&Call, Option<CollectionOperation>)>,
    ) -> Value {
        use CollectionOperation as Kind;
        let Some([seed, next, unfolding]) = self.split_generator(&value) else { return value };
        let syntax = consumer.and_then(|(call, _)| call.syntax);
        let consumption = syntax.map(|syntax| syntax.receiver_consumption).unwrap_or_default();
        let max_count = match consumer {
            Some((call, Some(Kind::Adapter(Adapter::Take) | Kind::Lookup(Lookup::Nth)))) => {
                Some(self.convert_to_term(&call.get_argument(0)))
            }
            Some((call, Some(Kind::Adapter(Adapter::Zip)))) => {
                Some(self.convert_to_collection(&call.get_argument(0)).length)
            }
            // Each iteration of the enclosing loop takes one more element.
            _ if consumption.max_count == Some(ONE)
                && !seed.is_bottom()
                && value.is_reference()
                && let Some(active) = self.control.loops.last() =>
            {
                Some(self.trace[active.id].trip_count)
            }
            _ => consumption.max_count,
        };
        let trip_count = max_count.unwrap_or_else(|| self.create_unbounded_length());
        let span = syntax.map_or(self.span, |syntax| syntax.receiver_span);
        if seed.is_bottom() {
            let spec = LoopSpec {
                element_count: Some(trip_count),
                is_speculative: max_count.is_none() && !consumption.is_iterated,
                ..LoopSpec::new(LoopKind::Fold, span, span)
            };
            let mut element = Value::Bottom;
            let (_, length) =
                self.run_loop(spec, &mut |this, _| element = this.generate_element(&next, span));
            return Value::list(length, element);
        }
        let (seed, iterations) = (self.read_payload(&seed), Value::list(trip_count, Value::Bottom));
        let call = Call::new("", vec![next.clone()], span);
        let (mut element, mut is_endless) = (None, false);
        let last = self.run_fold(&iterations, seed, &call, &mut |this, previous, _| {
            let result = this.call_value(&next, vec![previous], span);
            let result = this.convert_to_optional(&result);
            is_endless = result.is_present == TRUE;
            this.fork_path(result.is_present);
            if unfolding.is_bottom() {
                return result.payload.clone();
            }
            let pair = this.read_payload(&result.payload);
            element = Some(this.read_tuple_element(&pair, 0));
            this.read_tuple_element(&pair, 1)
        });
        let unknown = self.create_untyped();
        let length =
            if is_endless { trip_count } else { self.convert_to_collection(&unknown).length };
        Value::list(length, element.unwrap_or(last))
    }

    /// Calls a generator's closure. The iteration continues only if that returns an element.
    pub fn generate_element(&mut self, next: &Value, span: Span) -> Value {
        let result = self.call_value(next, Vec::new(), span);
        let Value::Optional(element) = self.load(&result) else { return result };
        self.fork_path(element.is_present);
        element.payload.clone()
    }
}
