//! Operations that derive one sequence from another without calling a closure.

use std::rc::Rc;

use crate::engines::CardinalitySource;
use crate::interpreter::elements::MAX_KNOWN_ELEMENTS;
use crate::interpreter::{
    Call, Collection, CollectionKind, ElementKey, Interpreter, Projection, Value,
};
use crate::source::Span;
use crate::symbols::Type;
use crate::trace::{InstructionId, ONE, Op, Operator, Provenance, ZERO};

#[derive(Clone, Copy, PartialEq)]
pub enum Adapter {
    Iterate,
    /// Yields a mutable reference to each element.
    IterateMutably,
    /// Keeps the elements and their order.
    Identity,
    /// Keeps the elements, or a map's values, in an unknown order.
    Values,
    MutableValues,
    Keys,
    Enumerate,
    Reverse,
    Skip,
    Take,
    StepBy,
    /// Keeps some of the elements, or of a map's entries.
    Subsequence,
    Chunks,
    /// With no argument, the size is a constant generic argument.
    Windows,
    Zip,
    Chain,
    /// Keeps some of the elements of both operands.
    Union,
    Repeat,
    Flatten,
    Cycle,
    /// The components, or the ancestors, of a path.
    PathComponents,
}

const EACH_ELEMENT: Projection = Projection::Element(ElementKey::Each);

impl Interpreter<'_> {
    pub(super) fn apply_adapter(
        &mut self,
        adapter: Adapter,
        receiver: &Value,
        call: &Call,
    ) -> Value {
        let (value, argument) = (self.load(receiver), &call.get_argument(0));
        let source = self.convert_to_collection(&value);
        let length = source.length;
        let (length, element) = match adapter {
            Adapter::Iterate => return Value::Collection(self.create_iterator(&value)),
            Adapter::IterateMutably => return Value::Collection(self.create_iterator(receiver)),
            Adapter::Identity => return Value::Collection(source),
            Adapter::Chain => return self.concatenate(&source, argument).into(),
            Adapter::Subsequence => {
                let entries = self.create_iterator(&value);
                return self.select_subsequence(&entries).into();
            }
            Adapter::Union => {
                let both = self.concatenate(&source, argument);
                return self.select_subsequence(&both).into();
            }
            Adapter::Repeat => {
                let count = self.convert_to_term(argument);
                (
                    self.trace.create_binary(Operator::Mul, length, count),
                    self.read_any_element(&source),
                )
            }
            Adapter::PathComponents => return self.create_path_components(&value, call.span),
            Adapter::Flatten => return self.flatten(&source),
            Adapter::Values => (length, self.summarize_elements(&source)),
            Adapter::MutableValues => (length, self.borrow_projection(receiver, EACH_ELEMENT)),
            Adapter::Keys => {
                self.trace.key_counts.insert(length);
                (length, self.create_unknown_element(length, &Type::Unknown, None))
            }
            Adapter::Cycle => (self.create_unbounded_length(), self.read_any_element(&source)),
            Adapter::Enumerate => {
                let element = self.summarize_elements(&source);
                (length, self.create_tuple([Value::Counter { start: ZERO, stride: ONE }, element]))
            }
            Adapter::Reverse => {
                let (last_index, stride) =
                    (self.trace.add_constant(length, -1), self.trace.create_int(-1));
                (length, self.select_strided(&source, last_index, stride))
            }
            Adapter::Skip => {
                let count = self.convert_to_term(argument);
                (
                    self.trace.create_binary(Operator::Sub, length, count),
                    self.select_strided(&source, count, ONE),
                )
            }
            Adapter::Take => {
                let count = self.convert_to_term(argument);
                (self.trace.create_min(length, count), self.summarize_elements(&source))
            }
            Adapter::StepBy => {
                let stride = self.convert_to_term(argument);
                (
                    self.trace.create_div_ceil(length, stride),
                    self.select_strided(&source, ZERO, stride),
                )
            }
            Adapter::Chunks | Adapter::Windows => {
                let size = match argument {
                    Value::Bottom => self.trace.intern_instruction(Op::SmallBound),
                    _ => self.convert_to_term(argument),
                };
                let chunk = Value::list(
                    self.trace.create_min(size, length),
                    self.summarize_elements(&source),
                );
                (
                    if adapter == Adapter::Chunks {
                        self.trace.create_div_ceil(length, size)
                    } else {
                        length
                    },
                    chunk,
                )
            }
            Adapter::Zip => {
                return self.zip_collections(&[Value::Collection(source), argument.clone()]);
            }
        };
        Value::list(length, element)
    }

    /// A sequence of tuples with one element from each of `iterables`.
    pub fn zip_collections(&mut self, iterables: &[Value]) -> Value {
        let sources = Vec::from_iter(iterables.iter().map(|it| self.create_iterator(it)));
        let elements = Vec::from_iter(sources.iter().map(|it| self.summarize_elements(it)));
        let lengths = sources.iter().map(|source| source.length);
        let length = lengths.reduce(|left, right| self.trace.create_min(left, right));
        Value::list(length.unwrap_or(ZERO), self.create_tuple(elements))
    }

    /// The sequence that a loop over `iterable` sees: a map's entries, and references to the
    /// elements if `iterable` is a mutable reference.
    pub(in crate::interpreter) fn create_iterator(&mut self, iterable: &Value) -> Rc<Collection> {
        let iterable = &self.run_generator(iterable.clone(), None);
        let source = self.convert_to_collection(iterable);
        let is_map = source.kind == CollectionKind::Map;
        let is_derived =
            |element: &Value| matches!(element, Value::Reference { .. } | Value::Counter { .. });
        let owns_elements = !source.iter_elements().any(is_derived)
            && matches!(self.load(iterable), Value::Collection(_));
        let mut element = if iterable.is_mutable_reference() && owns_elements {
            self.borrow_projection(iterable, EACH_ELEMENT)
        } else if is_map {
            self.summarize_elements(&source)
        } else {
            return source;
        };
        if is_map {
            let key = self.create_unknown_element(source.length, &Type::Unknown, None);
            element = self.create_tuple([key, element]);
        }
        Rc::new(Collection::new(CollectionKind::List, source.length, element))
    }

    /// Whether splitting a string at `separator` yields the components of a path or a dotted name.
    pub(super) fn is_path_separator(&self, separator: &Value) -> bool {
        let &Value::Scalar(term) = separator else { return false };
        match &self.trace[term].op {
            Op::Text(text) => matches!(text.as_str(), "." | "/" | "::"),
            &Op::Int(code) => b"./".map(i64::from).contains(&code),
            _ => false,
        }
    }

    pub(super) fn create_path_components(&mut self, path: &Value, span: Span) -> Value {
        let provenance = Provenance {
            cardinality: Some((CardinalitySource::Columns, self.add_location(span))),
            is_cardinality_stated: true,
            element_of: self.get_provenance(path).element_of,
            ..Provenance::default()
        };
        let id = self.create_term(provenance);
        self.create_unknown(&Type::Collection(Type::Unknown.into(), None), id, None)
    }

    /// Any number of the elements of `source`.
    pub(super) fn select_subsequence(&mut self, source: &Collection) -> Collection {
        let length = self.trace.intern_instruction(Op::AtMost(source.length));
        Collection::new(source.kind, length, self.read_any_element(source))
    }

    /// The summary of the elements at `first_index`, `first_index + stride`, and so on.
    pub(super) fn select_strided(
        &mut self,
        source: &Collection,
        first_index: InstructionId,
        stride: InstructionId,
    ) -> Value {
        let summary = self.summarize_elements(source);
        let Value::Counter { stride: own_stride, .. } = summary else { return summary };
        let first = self.materialize_element(&summary, first_index, None);
        Value::Counter {
            start: self.convert_to_term(&first),
            stride: self.trace.create_binary(Operator::Mul, own_stride, stride),
        }
    }

    /// The elements of `first` and then those of `second`. A map is extended by pairs.
    pub fn concatenate(&mut self, first: &Collection, second: &Value) -> Collection {
        let second = self.convert_to_collection(second);
        let length = self.trace.create_binary(Operator::Add, first.length, second.length);
        let known_count = first.known_elements.len() + second.known_elements.len();
        // A list that a loop extends has more elements than its first iterations show.
        let is_enumerable = known_count <= MAX_KNOWN_ELEMENTS
            && !self.trace[first.length].provenance.depends_on_counter;
        if first.is_fully_known() && second.is_fully_known() && is_enumerable {
            let elements = first.iter_known_elements().chain(second.iter_known_elements());
            return self.create_list(length, elements.cloned());
        }
        let (existing, mut added) = (self.read_any_element(first), self.read_any_element(&second));
        if first.kind == CollectionKind::Map && second.kind != CollectionKind::Map {
            added = self.read_tuple_element(&added, 1);
        }
        Collection::new(first.kind, length, self.join_nondeterministic(&existing, &added))
    }

    pub(super) fn flatten(&mut self, outer: &Collection) -> Value {
        let summary = self.summarize_elements(outer);
        let inner = self.convert_to_collection(&summary);
        let length = self.trace.create_binary(Operator::Mul, outer.length, inner.length);
        Value::list(length, self.summarize_elements(&inner))
    }

    /// The elements of `source` from `start` up to `end`, which is exclusive.
    pub fn slice_collection(
        &mut self,
        source: &Collection,
        start: InstructionId,
        end: Option<InstructionId>,
    ) -> Value {
        let length = self.trace.create_binary(Operator::Sub, end.unwrap_or(source.length), start);
        let is_bounded = end.is_none_or(|end| {
            self.trace.as_int(length).is_some() || self.trace[end].provenance.depends_on_counter
        });
        // A slice is no longer than its collection.
        let length = if is_bounded { length } else { self.trace.create_min(source.length, length) };
        Value::list(length, self.summarize_elements(source))
    }

    /// The numbers from `start` up to `end`, which is exclusive.
    pub fn create_range(&mut self, start: InstructionId, end: Option<InstructionId>) -> Value {
        let length = match end {
            Some(end) => self.trace.create_binary(Operator::Sub, end, start),
            None => self.create_unbounded_length(),
        };
        Value::list(length, Value::Counter { start, stride: ONE })
    }
}
