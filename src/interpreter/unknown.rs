//! Creates unknown terms and values, and derives the provenance of a value.

use super::join::MAX_JOIN_DEPTH;
use super::{Collection, CollectionKind, Interpreter, Lineage, Object, TypedNode, Value};
use crate::engines::{CardinalitySource, ModelType};
use crate::source::Span;
use crate::symbols::Type;
use crate::trace::{InstructionId, Op, Provenance, UnboundedCause};

impl<'a> Interpreter<'a> {
    /// An unknown term that may differ in each iteration of the enclosing loops.
    pub fn create_term(&mut self, provenance: Provenance) -> InstructionId {
        self.trace.add_instruction(Op::Unknown, self.get_loop_depth(), provenance)
    }

    pub fn create_unknown_term(&mut self) -> InstructionId {
        self.create_term(Provenance::default())
    }

    /// An unknown term with the loop depth and the provenance of `source`.
    pub fn create_term_like(&mut self, source: InstructionId) -> InstructionId {
        let source = &self.trace[source];
        self.trace.add_instruction(Op::Unknown, source.loop_depth, source.provenance)
    }

    /// An unknown term that changes only in the loops in which one of `operands` does.
    pub fn create_derived_term(
        &mut self,
        operands: &[Value],
        provenance: Provenance,
    ) -> InstructionId {
        let mut loop_depth = 0;
        for operand in operands {
            let term = match self.load(operand) {
                Value::Bottom | Value::Function(_) => continue,
                Value::Collection(collection) => collection.length,
                other => self.convert_to_term(&other),
            };
            loop_depth = loop_depth.max(self.trace[term].loop_depth);
        }
        self.trace.add_instruction(Op::Unknown, loop_depth.min(self.get_loop_depth()), provenance)
    }

    /// The length of an endless iterator.
    pub fn create_unbounded_length(&mut self) -> InstructionId {
        self.trace.intern_instruction(Op::Unbounded(UnboundedCause::Condition))
    }

    pub fn create_untyped(&mut self) -> Value {
        Object::new(self.create_unknown_term(), Type::Unknown).into()
    }

    /// An untyped value that is the same in every iteration, such as a setting.
    pub fn create_invariant(&mut self) -> Value {
        Object::new(
            self.trace.add_instruction(Op::Unknown, 0, Provenance::default()),
            Type::Unknown,
        )
        .into()
    }

    /// The condition that the data source at `span` has another element.
    pub fn create_has_next(&mut self, source: CardinalitySource, span: Span) -> InstructionId {
        let length = self.create_source_length(source, span);
        self.trace.intern_instruction(Op::HasNext(length))
    }

    /// The number of elements of the data source at `span`.
    pub fn create_source_length(&mut self, source: CardinalitySource, span: Span) -> InstructionId {
        let cardinality = Some((source, self.add_location(span)));
        let collection = self.create_term(Provenance { cardinality, ..Provenance::default() });
        self.trace.intern_instruction(Op::Length(collection))
    }

    /// The term that `value` is when it is used as a number, a condition or a key.
    pub fn convert_to_term(&mut self, value: &Value) -> InstructionId {
        match &*self.load_borrowed(value) {
            Value::Scalar(term) => *term,
            Value::Object(object) => object.id,
            Value::Optional(optional) => self.convert_to_term(&optional.payload),
            other => {
                let provenance = self.get_provenance(other);
                self.create_term(provenance)
            }
        }
    }

    /// The join over all parts of `value`. The cardinality is that of the outermost part.
    pub fn get_provenance(&mut self, value: &Value) -> Provenance {
        let mut joined = None;
        self.visit_parts(value, &mut |this, part| {
            let trace = &this.trace;
            let provenance = match part {
                Value::Scalar(term) => trace[*term].provenance,
                Value::Collection(collection) => trace[collection.length].provenance,
                Value::Object(object) => {
                    let contained = object.get_contained().map(|contained| contained.node);
                    let node = object.get_own_node().or(contained);
                    let of_node = node.map(|node| trace[node].provenance.without_cardinality());
                    trace[object.id].provenance.join(of_node.unwrap_or_default())
                }
                _ => return true,
            };
            joined = Some(joined.map_or(provenance, |joined: Provenance| {
                joined.join(provenance.without_cardinality())
            }));
            true
        });
        joined.unwrap_or_default()
    }

    pub fn join_provenance(&mut self, values: &[Value]) -> Provenance {
        let join = |joined: Provenance, value| joined.join(self.get_provenance(value));
        values.iter().fold(Provenance::default(), join)
    }

    pub(super) fn get_model(&self, ty: &Type) -> Option<&'a ModelType> {
        self.context.language.get_model_type(ty).map(|id| self.context.engines.get_type(id))
    }

    /// The unknown value `id` of type `ty`. Its lineage is `contained`, if the classes match.
    pub fn create_unknown(
        &mut self,
        ty: &Type,
        id: InstructionId,
        contained: Option<&TypedNode>,
    ) -> Value {
        match ty {
            Type::Scalar | Type::Size => Value::Scalar(id),
            Type::Optional(payload) => Value::optional(
                self.trace.intern_instruction(Op::Variant(id)),
                self.create_unknown(payload, id, contained),
            ),
            Type::Collection(element, _) | Type::Map(element) => {
                let length = match ty {
                    Type::Collection(_, Some(length)) => self.trace.create_int(*length),
                    _ => self.create_unknown_length(id, element),
                };
                let is_map = matches!(ty, Type::Map(_));
                let kind = if is_map { CollectionKind::Map } else { CollectionKind::List };
                let element = self.create_unknown_element(id, element, contained);
                Collection::new(kind, length, element).into()
            }
            _ => self.create_unknown_object(ty, id, contained).into(),
        }
    }

    fn create_unknown_length(
        &mut self,
        collection: InstructionId,
        element: &Type,
    ) -> InstructionId {
        let length = self.trace.intern_instruction(Op::Length(collection));
        let Some(model) = self.get_model(element).filter(|model| is_query_part(model)) else {
            if !matches!(element, Type::Unknown | Type::Scalar | Type::Text | Type::Generic) {
                self.trace.element_types.insert(length, element.clone());
            }
            return length;
        };
        // A list of fields or clauses has one element per column.
        let cardinality = Some((CardinalitySource::Columns, self.add_location(self.span)));
        let provenance = Provenance {
            cardinality,
            is_cardinality_stated: self.is_schema_part(model),
            ..self.trace[collection].provenance
        };
        self.trace.add_instruction(
            Op::Length(collection),
            self.trace[collection].loop_depth,
            provenance,
        )
    }

    /// Whether `model` is a column or a dimension. No one engine owns those, unlike a syntax node.
    pub(super) fn is_schema_part(&self, model: &ModelType) -> bool {
        is_query_part(model) && self.context.engines.get_engine(model.engine).claims_any_crate()
    }

    fn create_unknown_object(
        &mut self,
        ty: &Type,
        mut id: InstructionId,
        contained: Option<&TypedNode>,
    ) -> Object {
        let language = self.context.language;
        if let Some(model) = self.get_model(ty) {
            let mut provenance = self.trace[id].provenance;
            if let Some(source) = model.cardinality {
                provenance.is_cardinality_stated = self.is_schema_part(model);
                provenance.cardinality = Some((source, self.add_location(self.span)));
            }
            provenance.is_tracked |= model.is_tracked;
            id = self.trace.add_instruction(Op::Unknown, self.trace[id].loop_depth, provenance);
        }
        let may_wrap = || match ty {
            Type::Unknown | Type::Generic | Type::External(_) => true,
            Type::Modelled(_) | Type::Tuple(_) => true,
            _ => language.may_contain_lineage(ty),
        };
        let lineage = match (language.get_lineage_class(ty), contained) {
            (Some(class), _) => {
                let node = match contained.filter(|contained| contained.class == class) {
                    Some(contained) => contained.node,
                    None => self.create_source(self.trace[id].provenance),
                };
                Lineage::Own { class, node: Some(node), location: self.add_location(self.span) }
            }
            (None, Some(contained)) if may_wrap() => Lineage::MayContain(contained.clone()),
            _ => Lineage::None,
        };
        let mut object = Object { lineage, ..Object::new(id, ty.clone()) };
        let record = self.get_model(ty).filter(|model| model.class.is_none());
        for (name, described) in record.into_iter().flat_map(|model| &model.dimensions) {
            let dimension = self.create_unknown(&Type::Modelled(*described), id, contained);
            object.fields.push((crate::symbols::FieldKey::named(name.clone()), dimension));
            object.lineage = Lineage::None;
        }
        if let (Some(owner), None) = (ty.as_user_defined(), object.get_class()) {
            for key in language.list_shared_fields(owner) {
                let field_type = language.get_field_type(ty, &key);
                if language.may_contain_lineage(&field_type) {
                    let contents = self.create_unknown(&field_type, id, contained);
                    object.fields.push((key, self.allocate_object(contents)));
                }
            }
        }
        object
    }

    /// An unknown value with the structure of `template` and none of its lineage.
    pub(super) fn create_unknown_like(&mut self, template: &Value) -> Value {
        self.create_unknown_like_at(template, 0)
    }

    fn create_unknown_like_at(&mut self, template: &Value, depth: usize) -> Value {
        let template = self.load(template);
        match self.summarize_children(&template) {
            _ if depth > MAX_JOIN_DEPTH => Value::Bottom,
            Value::Scalar(_) => Value::Scalar(self.create_unknown_term()),
            Value::Optional(optional) => Value::optional(
                self.create_unknown_term(),
                self.create_unknown_like_at(&optional.payload, depth + 1),
            ),
            Value::Collection(collection) => {
                let summary = self.summarize_elements(&collection);
                let element = self.create_unknown_like_at(&summary, depth + 1);
                Collection::new(collection.kind, collection.length, element).into()
            }
            Value::Object(object) => {
                let id = self.create_unknown_term();
                self.create_unknown(&object.ty, id, None)
            }
            other => other,
        }
    }
}

fn is_query_part(model: &ModelType) -> bool {
    model.cardinality == Some(CardinalitySource::Columns) && model.class.is_none()
}
