//! Recognizes, by their element type, the lists that are short by nature: the clauses of one query
//! and the dimensions of one shape.

use crate::engines::CardinalitySource;
use crate::interpreter::{Context, Interpreter, Value};
use crate::symbols::{LineageClass, Type, TypeId};
use crate::trace::{InstructionId, LoopCarriedVariable, LoopId, Op, Phi};

/// A clause holds its expression within this many records, tuples and containers.
const MAX_CLAUSE_NESTING: u8 = 4;

impl Interpreter<'_> {
    pub(super) fn is_expression_type(&self, ty: &Type) -> bool {
        let class = self.context.language.get_lineage_class(ty);
        class.is_some_and(|class| class.is_expression(self.context.engines))
    }

    /// Whether `length` is that of an unknown list of the workspace's own columns or dimensions,
    /// whose type has the name that a model gives to those.
    pub(super) fn is_schema_list(&self, length: InstructionId) -> bool {
        let Context { engines, language, .. } = self.context;
        let element = self.trace.element_types.get(&length).and_then(Type::as_user_defined);
        element.is_some_and(|id| {
            let mut models = engines.iter_types_named(language.get_type_name(id).0);
            models.any(|model| self.is_schema_part(engines.get_type(model)))
        })
    }

    /// Whether `length` counts the keys of a map of records, which are data even as column names.
    pub(super) fn counts_data_keys(&self, length: InstructionId) -> bool {
        self.trace.key_counts.contains(&length)
            && self.trace.element_types.get(&length).is_some_and(Type::is_user_defined)
    }

    /// Whether `length` is that of an unknown list of clauses or dimensions, in the loop `id`.
    pub(super) fn is_short_list(&self, id: LoopId, length: InstructionId) -> bool {
        let carried = Vec::from_iter(self.trace[id].phis.iter().filter_map(Phi::get_variable));
        let has_carried_class = |ty: &Type| {
            let class = self.context.language.get_lineage_class(ty);
            carried.iter().any(|it| it.class.is_user_defined() && Some(it.class) == class)
        };
        match self.trace.element_types.get(&length) {
            Some(Type::Size) => {
                carried.iter().any(|it| it.class.is_user_defined()) && self.only_wraps(id)
            }
            // An expression that a plan of the same class holds is a clause, and not an operand.
            Some(ty @ Type::UserDefined(element, _))
                if self.is_operand_type(*element) && !has_carried_class(ty) =>
            {
                self.is_expression_type(ty)
            }
            Some(element) => self.is_clause(element, &carried, MAX_CLAUSE_NESTING),
            None => false,
        }
    }

    /// Whether `length` is that of a list of optional trees. It has one entry for each level, as a
    /// binary counter has for each digit.
    pub(super) fn counts_levels(&self, length: InstructionId) -> bool {
        let is_optional_tree = |element: &Value| matches!(element, Value::Optional(it) if it.payload.get_class().is_some_and(LineageClass::is_user_defined));
        let Some(active) = self.control.loops.last() else { return false };
        let frames = (0..).map_while(|index| active.header_slots.get_frame(index));
        frames.flat_map(|slots| slots.iter()).any(|value| {
            matches!(value, Value::Collection(list) if list.length == length && list.iter_elements().any(is_optional_tree))
        })
    }

    /// Whether each node that the loop builds has one child, as an array type has.
    fn only_wraps(&self, id: LoopId) -> bool {
        self.trace[id].instructions.clone().all(|index| {
            let instruction = &self.trace[InstructionId::new(index)];
            match &instruction.op {
                Op::Grow(growth) if instruction.provenance.is_loop_carried => {
                    growth.inputs.iter().all(|&it| self.trace[it].op != Op::Source)
                }
                _ => true,
            }
        })
    }

    /// Whether a value of the type can be a direct child of another, as the operands of a tree are.
    fn is_operand_type(&self, id: TypeId) -> bool {
        let (language, ty) = (self.context.language, Type::user_defined(id));
        language.is_abstract(id)
            || language.list_fields(id).iter().any(|key| {
                let field = language.get_field_type(&ty, key);
                match field.strip_optional() {
                    Type::Collection(element, _) => element.as_user_defined() == Some(id),
                    field => field.as_user_defined() == Some(id),
                }
            })
    }

    /// Whether `ty` holds an engine's expression or a part of its plan, or else a syntax tree that
    /// the loop translates to the different type of a `carried` variable.
    fn is_clause(&self, ty: &Type, carried: &[&LoopCarriedVariable], nesting: u8) -> bool {
        let language = self.context.language;
        let holds_clause = |part: &Type| nesting > 0 && self.is_clause(part, carried, nesting - 1);
        match (ty, language.get_lineage_class(ty)) {
            (_, Some(LineageClass::UserDefined(_))) => {
                !carried.is_empty()
                    && carried.iter().all(|it| it.ty.as_user_defined() != ty.as_user_defined())
                    && !ty.as_user_defined().is_some_and(|id| language.is_abstract(id))
            }
            (_, Some(_)) => {
                let source = self.get_model(ty).and_then(|model| model.cardinality);
                self.is_expression_type(ty) || source == Some(CardinalitySource::Columns)
            }
            (Type::Optional(part) | Type::Collection(part, _) | Type::Map(part), _) => {
                holds_clause(part)
            }
            (Type::Tuple(parts), _) => parts.iter().any(holds_clause),
            (Type::UserDefined(id, _), _) if language.may_contain_lineage(ty) => {
                let fields = language.list_fields(*id);
                fields.iter().any(|key| holds_clause(&language.get_field_type(ty, key)))
            }
            _ => false,
        }
    }
}
