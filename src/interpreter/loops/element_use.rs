//! How the iterations of a loop use their element, and which elements of other collections.

use crate::engines::{CardinalitySource, Effect, ModelCall};
use crate::interpreter::{Collection, Containment, ElementKey, Interpreter, Value};
use crate::symbols::Type;
use crate::trace::{InstructionId, Op, Provenance};

/// The names of the equality operators in the engines' expression APIs.
const EQUALITY_METHODS: [&str; 8] = ["eq", "ne", "neq", "not_eq", "==", "!=", "===", "=!="];

#[derive(Clone, Copy, PartialEq)]
pub enum ElementAccess {
    Read,
    Write,
}

#[derive(Default)]
pub struct ElementUses {
    /// Whether two iterations may receive equal elements.
    may_repeat: bool,
    /// The indices into collections of objects that are computed from the induction variable.
    pub indices: Vec<InstructionId>,
    /// Whether the loop reads from a collection that has only known elements.
    pub reads_known_elements: bool,
    pub is_used_as_column_name: bool,
    /// Whether each iteration adds, replaces or removes the column that the element names.
    pub defines_column: bool,
    /// Whether it selects an element that the iteration reads.
    pub is_used_as_index: bool,
    is_used_as_data: bool,
    /// Whether it becomes a literal, or is compared with one subject, as in an `IN` list.
    pub is_used_as_value: bool,
}

impl ElementUses {
    pub fn new(trip_count: Provenance) -> Self {
        use CardinalitySource::{Reader, Rows, Stream};
        let may_repeat = matches!(trip_count.cardinality, Some((Rows | Stream | Reader, _)));
        Self { may_repeat, ..Self::default() }
    }

    pub fn are_column_names(&self) -> bool {
        self.is_used_as_column_name && !self.is_used_as_data
    }
}

impl Interpreter<'_> {
    /// Records an index, to distinguish `xs[i] = f(xs[i])` from `xs[i] = f(xs[i - 1])`.
    pub(in crate::interpreter) fn record_element_access(
        &mut self,
        key: ElementKey,
        collection: &Collection,
        access: ElementAccess,
    ) {
        let is_object = |element: &Value| !matches!(element, Value::Scalar(_) | Value::Bottom);
        let may_hold_objects = collection.iter_elements().all(Value::is_bottom)
            || collection.iter_elements().any(is_object);
        for active in &mut self.control.loops {
            let uses = &mut active.element_uses;
            uses.reads_known_elements |=
                access == ElementAccess::Read && collection.summary_element.is_bottom();
            if let ElementKey::At(index) = key
                && may_hold_objects
                && self.trace.split_offset(index).0 == active.induction_variable
                && !uses.indices.contains(&index)
            {
                uses.indices.push(index);
            }
        }
    }

    pub fn record_index(&mut self, index: &Value) {
        self.visit_parts(index, &mut |this, part| {
            if let &Value::Scalar(term) = part {
                let element_of = this.trace[term].provenance.element_of;
                let owner = this.control.loops.iter_mut().find(|it| Some(it.id) == element_of);
                owner.into_iter().for_each(|active| active.element_uses.is_used_as_index = true);
            }
            true
        });
    }

    /// Whether `key` selects a different element in each iteration of the innermost loop, and the
    /// loop uses no other index.
    pub(in crate::interpreter) fn is_visited_once(&self, key: ElementKey) -> bool {
        let (ElementKey::At(index), Some(active)) = (key, self.control.loops.last()) else {
            return false;
        };
        let instruction = &self.trace[index];
        let is_distinct_element = instruction.provenance.element_of == Some(active.id)
            && !matches!(instruction.op, Op::Binary(..))
            && !active.element_uses.may_repeat;
        let is_counter = self.trace.get_phi(self.trace.split_offset(index).0).is_some();
        (is_distinct_element || is_counter) && active.element_uses.indices.len() <= 1
    }

    /// Records whether the call `name` treats the element of the innermost loop as a value. A
    /// callee that translates a clause has its own literals, so only the loop's function counts.
    pub(in crate::interpreter) fn record_value_uses(
        &mut self,
        model: Option<&ModelCall>,
        result: &Type,
        operands: &[Value],
        name: &str,
    ) {
        let Some(id) = self.control.loops.last().map(|active| active.id) else { return };
        if let Some(column) = operands
            .get(1)
            .filter(|_| model.is_some_and(|it| it.defines_column) && !self.control.is_discovering)
        {
            let element_of = self.get_provenance(column).element_of;
            let owner = self.control.loops.iter_mut().find(|it| Some(it.id) == element_of);
            owner.into_iter().for_each(|active| active.element_uses.defines_column = true);
        }
        if self.control.is_discovering
            || self.trace[id].function != self.get_frame().function
            || !self.is_expression_type(result)
        {
            return;
        }
        let creates_literal =
            model.is_some_and(|it| it.effect == Effect::Source && it.column_names.is_empty());
        let is_value = match operands {
            [_, argument] if creates_literal => {
                self.get_provenance(argument).element_of == Some(id)
            }
            [left, right] if EQUALITY_METHODS.contains(&name) => {
                let [left, right] = [left, right].map(|operand| self.convert_to_term(operand));
                self.trace.is_loop_variant(id, left) != self.trace.is_loop_variant(id, right)
            }
            _ => false,
        };
        self.get_active_loop().element_uses.is_used_as_value |= is_value;
    }

    /// Records whether a model call uses a loop's element as a column name or as data.
    /// `column_arguments` holds the indices of the arguments that name columns.
    pub(in crate::interpreter) fn record_element_uses(
        &mut self,
        column_arguments: &[usize],
        arguments: &[Value],
    ) {
        if self.control.is_discovering {
            return;
        }
        for (index, argument) in arguments.iter().enumerate() {
            // An expression that was built from the element has been counted where it was built.
            let is_expression = self.load(argument).as_object().is_some_and(|object| {
                let provenance = self.trace[object.id].provenance;
                object.get_class().is_some()
                    && (provenance.element_of.is_none() || provenance.skip.is_some())
            });
            let max_node_count = usize::from(!matches!(argument, Value::Collection(_)));
            let element_of = self.get_provenance(argument).element_of.filter(|_| {
                !is_expression
                    && self.collect_lineage(argument, Containment::Definite).len() <= max_node_count
            });
            if let Some(active) = self.control.loops.iter_mut().find(|it| Some(it.id) == element_of)
            {
                let is_column_name = column_arguments.contains(&index);
                active.element_uses.is_used_as_column_name |= is_column_name;
                active.element_uses.is_used_as_data |= !is_column_name;
            }
        }
    }
}
