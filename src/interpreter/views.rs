//! The named views of a SQL engine, which are stored as the fields of one heap object.

mod sql;

use super::state::VIEWS_SLOT;
use super::{Call, Containment, FrameId, Interpreter, TypedNode, Value, Variable};
use crate::engines::ModelCall;
use crate::source::Name;
use crate::symbols::{FieldKey, LineageClass, Type};
use crate::trace::{InstructionId, Op, Operator, Provenance};
use sql::{CARRIED_TEXT, Definition, Statement, UNKNOWN_TEXT};

/// The field name of a view whose own name is computed. The variant of its key is the pattern.
const COMPUTED_NAME: Name = Name::new_static("<view>");

/// A longer text, which only repeated concatenation produces, is unknown.
const MAX_TEMPLATE_BYTES: usize = 1 << 16;
/// The start of a longer chain of `+` is unknown.
const MAX_CONCATENATIONS: u8 = 32;

impl Interpreter<'_> {
    /// Records that the string `id` is the concatenation of `parts`, so that a query in it can be
    /// read. A part that is not known text stands for any name or value.
    pub fn record_concatenation(&mut self, id: InstructionId, parts: &[Value]) {
        let text = Vec::from_iter(parts.iter().map(|part| self.get_template(part))).concat();
        if text.len() <= MAX_TEMPLATE_BYTES {
            self.trace.templates.insert(id, text.into());
        }
    }

    fn get_template(&mut self, value: &Value) -> Name {
        let term = self.convert_to_term(value);
        self.get_term_template(term, MAX_CONCATENATIONS)
    }

    fn get_term_template(&self, term: InstructionId, depth: u8) -> Name {
        let instruction = &self.trace[term];
        match instruction.op {
            Op::Text(ref text) => text.clone(),
            _ if let Some(template) = self.trace.templates.get(&term) => template.clone(),
            Op::Binary(Operator::Add, left, right)
                if depth > 0
                    && let parts = [(left, depth - 1), (right, 0)]
                        .map(|(part, depth)| self.get_term_template(part, depth))
                    && parts.iter().any(|part| !sql::is_unknown(part)) =>
            {
                parts.concat().into()
            }
            _ if instruction.loop_depth > 0 && instruction.provenance.element_of.is_none() => {
                Name::new_static(CARRIED_TEXT)
            }
            _ => Name::new_static(UNKNOWN_TEXT),
        }
    }

    pub(super) fn register_view(&mut self, name: &Value, view: TypedNode) {
        let name = self.get_template(name);
        self.store_view(&name, view);
    }

    fn store_view(&mut self, name: &str, view: TypedNode) {
        let view = self.create_node_object(view);
        let Some(mut views) = self.state.slots.get(0, VIEWS_SLOT).as_object().cloned() else {
            return;
        };
        let key = match sql::create_pattern(name) {
            Some(pattern) => FieldKey { variant: Some(pattern.into()), name: COMPUTED_NAME },
            None => FieldKey::named(name.into()),
        };
        views.set_field(&key, view.into());
        self.stack.names.insert((FrameId::HEAP, VIEWS_SLOT), Variable::VIEWS);
        self.state.slots.set(0, VIEWS_SLOT, views.into());
    }

    /// Binds `name`, if it is a view's, to data without lineage.
    pub(super) fn reset_view(&mut self, name: &Value) {
        let name = self.get_template(name);
        let views = self.state.slots.get(0, VIEWS_SLOT).as_object();
        let view = views.and_then(|it| it.get_field(&FieldKey::named(name.clone()))?.as_object());
        if let Some(view) = view.cloned().and_then(|it| self.compute_node(&it)) {
            let node = self.create_source(Provenance::default());
            self.store_view(&name, TypedNode { node, ..view });
        }
    }

    /// The result of a table lookup or a SQL statement. It extends each view that `text` mentions.
    pub(super) fn read_views(
        &mut self,
        model: &ModelCall,
        text: &Value,
        ty: Type,
        class: LineageClass,
    ) -> Value {
        let text = self.get_template(text);
        let Statement { definition, query } = sql::parse_statement(&text);
        let result = self.run_query(model, query, ty.clone(), class);
        let (name, node) = match definition {
            Some(Definition::View(name)) => {
                (name, self.collect_nodes(&result, class, Containment::Definite).pop())
            }
            Some(Definition::Table(name)) => (name, None),
            None => return result,
        };
        let node = node.unwrap_or_else(|| self.create_source(Provenance::default()));
        self.store_view(name, TypedNode { node, class, ty });
        result
    }

    fn run_query(
        &mut self,
        model: &ModelCall,
        query: &str,
        ty: Type,
        class: LineageClass,
    ) -> Value {
        let is_mentioned = |key: &FieldKey| match &key.variant {
            Some(pattern) => sql::mentions_pattern(query, pattern),
            None => sql::mentions_table(query, &key.name),
        };
        let views = self.state.slots.get(0, VIEWS_SLOT).as_object().into_iter();
        let (mut mentioned, mut others) = (Vec::new(), Vec::new());
        for (key, view) in views.flat_map(|views| &views.fields) {
            if is_mentioned(key) { &mut mentioned } else { &mut others }.push(view.clone());
        }
        let call = Call::new("view", Vec::new(), self.span);
        if mentioned.is_empty()
            && sql::is_unknown(query)
            && let Some(input) = self.find_result_lineage(&others, &ty)
        {
            let assumed = self.add_assumed_growth(input, &Call { name: "sql", ..call }, None);
            return self.create_node_object(TypedNode { ty, ..assumed }).into();
        }
        let input = self.pass_through(&mentioned, &ty);
        if mentioned.is_empty() {
            return input;
        }
        self.extend_lineage(Some(model), ty, class, &[input], &call)
    }
}
