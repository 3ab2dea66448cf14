//! Matches patterns, and assigns their targets.

use super::access::dereference;
use super::{Invocation, ObjectWalker};
use crate::interpreter::{ElementKey, Interpreter, Projection, Value};
use crate::lang::object_ir::BuiltinType;
use crate::lang::object_ir::ir::SETTER_SUFFIX;
use crate::lang::object_ir::ir::{ExprId, ExprKind, Pattern, PatternId, TypeExpr, VariableId};
use crate::lang::object_ir::program::{GlobalId, Member, Symbol};
use crate::source::{Name, Span};
use crate::symbols::{FieldKey, Type, TypeTable};
use crate::trace::{FALSE, InstructionId, Operator, TRUE};

impl ObjectWalker<'_, '_> {
    /// Returns the condition under which `value` matches.
    pub(super) fn bind_pattern(
        &self,
        core: &mut Interpreter,
        pattern: PatternId,
        value: Value,
    ) -> InstructionId {
        let module = self.get_module(core);
        match &module[pattern] {
            _ if core.is_unreachable() => TRUE,
            Pattern::Wildcard => {
                core.record_binding(&value, None, core.get_span());
                TRUE
            }
            Pattern::Target(target) => {
                self.assign_target(core, *target, value);
                TRUE
            }
            Pattern::Literal(literal) => {
                let literal = self.evaluate_loaded(core, *literal);
                let is_equal = self.apply_comparison(core, Operator::Eq, &value, &literal);
                core.convert_to_term(&is_equal)
            }
            Pattern::Sequence(parts) => self.bind_sequence(core, parts, &value),
            Pattern::Rest(inner) => self.bind_pattern(core, *inner, value),
            Pattern::Instance(ty, parts) => self.bind_instance(core, ty, parts, &value),
            Pattern::All(parts) => {
                let narrow = |value, &part: &PatternId| match &module[part] {
                    Pattern::Instance(ty, _) => core.coerce(
                        value,
                        &self.program.resolve_type(self.get_unit(core), ty),
                        core.get_span(),
                    ),
                    _ => value,
                };
                let narrowed = parts.iter().fold(value.clone(), narrow);
                let bindings = parts.iter().map(|&part| {
                    (
                        part,
                        if let Pattern::Target(_) = module[part] {
                            narrowed.clone()
                        } else {
                            value.clone()
                        },
                    )
                });
                self.bind_all(core, bindings.collect())
            }
            Pattern::Any(parts) => parts.iter().fold(FALSE, |matches, &part| {
                let alternative = self.bind_pattern(core, part, value.clone());
                core.trace.create_binary(Operator::Or, matches, alternative)
            }),
        }
    }

    fn bind_all(&self, core: &mut Interpreter, bindings: Vec<(PatternId, Value)>) -> InstructionId {
        bindings.into_iter().fold(TRUE, |matches, (pattern, value)| {
            let part = self.bind_pattern(core, pattern, value);
            core.trace.create_binary(Operator::And, matches, part)
        })
    }

    fn bind_sequence(
        &self,
        core: &mut Interpreter,
        parts: &[PatternId],
        value: &Value,
    ) -> InstructionId {
        let (module, (_, value)) = (self.get_module(core), dereference(core, value));
        let is_rest = |part: &PatternId| matches!(module[*part], Pattern::Rest(_));
        let rest_index = parts.iter().position(is_rest);
        if let Value::Object(object) = &value
            && rest_index.is_none()
            && self.find_operator_receiver(core, &value, "for").is_none()
        {
            let names = self.list_constructor_parameters(&object.ty);
            let get_key = |index| {
                names.get(index).cloned().map_or(FieldKey::positional(index), FieldKey::named)
            };
            let bindings = parts
                .iter()
                .enumerate()
                .map(|(index, &it)| (it, core.read_field(&value, &get_key(index))));
            let bindings = bindings.collect();
            let matches = self.bind_all(core, bindings);
            let has_length =
                if object.is_opaque() { core.create_term_like(object.id) } else { TRUE };
            return core.trace.create_binary(Operator::And, has_length, matches);
        }
        let elements = self.list_elements(core, &value);
        let list = core.convert_to_collection(&elements);
        let count = core.trace.create_int((parts.len() - usize::from(rest_index.is_some())) as i64);
        let mut read_part = |(index, part): (usize, &PatternId)| {
            let key = match rest_index {
                Some(rest) if index == rest => {
                    return (*part, core.slice_collection(&list, count, None));
                }
                Some(rest) if index > rest => ElementKey::Last,
                _ => ElementKey::At(core.trace.create_int(index as i64)),
            };
            (*part, core.read_projection(&elements, &Projection::Element(key)))
        };
        let bindings = parts.iter().enumerate().map(&mut read_part).collect();
        let matches = self.bind_all(core, bindings);
        let has_length = match rest_index {
            Some(_) => {
                let too_few = core.trace.add_constant(count, -1);
                core.trace.create_binary(Operator::Lt, too_few, list.length)
            }
            None => core.trace.create_binary(Operator::Eq, list.length, count),
        };
        core.trace.create_binary(Operator::And, has_length, matches)
    }

    fn bind_instance(
        &self,
        core: &mut Interpreter,
        ty: &TypeExpr,
        parts: &[PatternId],
        value: &Value,
    ) -> InstructionId {
        let (program, unit) = (self.program, self.get_unit(core));
        let is_present = matches!(program.resolve_type_name(unit, ty), Some(Symbol::External(path))
            if (program.dialect.get_type)(path.get_name()) == Some(BuiltinType::Optional)
                || program.find_intrinsic(&path.segments, 1) == Some(crate::lang::object_ir::Intrinsic::Present));
        let (matches, bindings) = if is_present {
            let optional = core.convert_to_optional(value);
            let payload = if optional.payload.is_bottom() {
                core.create_untyped()
            } else {
                optional.payload.clone()
            };
            (optional.is_present, parts.iter().map(|&part| (part, payload.clone())).collect())
        } else {
            let ty = program.resolve_type(unit, ty);
            let (matches, (_, value)) =
                (self.test_type(core, value, &ty), dereference(core, value));
            let (value, names) =
                (core.coerce(value, &ty, core.get_span()), self.list_constructor_parameters(&ty));
            let read_part = |(index, &part): (usize, &PatternId)| {
                let key =
                    names.get(index).cloned().map_or(FieldKey::positional(index), FieldKey::named);
                (part, core.read_field(&value, &key))
            };
            (matches, parts.iter().enumerate().map(read_part).collect())
        };
        let parts_match = self.bind_all(core, bindings);
        core.trace.create_binary(Operator::And, matches, parts_match)
    }

    /// The condition that `value` has the type `ty`.
    pub(super) fn test_type(
        &self,
        core: &mut Interpreter,
        value: &Value,
        ty: &Type,
    ) -> InstructionId {
        let (program, value) = (self.program, core.load(value));
        let expected_class = program.get_lineage_class(ty);
        match (&value, ty) {
            (Value::Optional(optional), _) if optional.payload.is_bottom() => FALSE,
            (Value::Optional(optional), _) => {
                let has_type = self.test_type(core, &optional.payload, ty);
                core.trace.create_binary(Operator::And, optional.is_present, has_type)
            }
            _ if value.get_class().is_some() && expected_class.is_some() => {
                core.trace.create_int(i64::from(value.get_class() == expected_class))
            }
            (Value::Collection(_), Type::Modelled(_)) => FALSE,
            (Value::Object(object), Type::Modelled(_)) if matches!(object.ty, Type::Tuple(_)) => {
                FALSE
            }
            (Value::Object(_), Type::Collection(..) | Type::Map(_) | Type::Scalar | Type::Text)
                if value.get_class().is_some() =>
            {
                FALSE
            }
            (Value::Object(object), Type::UserDefined(class, _))
                if object
                    .ty
                    .as_user_defined()
                    .is_some_and(|it| program.list_ancestors(it).contains(class)) =>
            {
                TRUE
            }
            _ => {
                let provenance = crate::trace::Provenance {
                    depends_on_counter: false,
                    ..core.get_provenance(&value).without_cardinality()
                };
                core.create_derived_term(&[value], provenance)
            }
        }
    }

    fn list_constructor_parameters(&self, ty: &Type) -> Vec<Name> {
        let constructor =
            ty.as_user_defined().and_then(|class| self.program.find_constructor(class));
        let function = constructor.map(|id| self.program.get_function(id));
        let names = function.into_iter().flat_map(|it| {
            it.parameters.iter().map(|parameter| &it.locals[parameter.slot as usize].name)
        });
        names.skip(1).cloned().collect()
    }

    pub(super) fn assign_target(&self, core: &mut Interpreter, target: ExprId, value: Value) {
        let (program, unit, module, span) =
            (self.program, self.get_unit(core), self.get_module(core), core.get_span());
        let value =
            if value.is_bottom() { core.create_untyped() } else { core.share_object(value) };
        let (base, key) = match (&module[target].kind, program.resolve(unit, target)) {
            (&ExprKind::Variable(variable), _) => {
                return self.assign_variable(core, GlobalId { unit, variable }, value, target);
            }
            (_, Some(&Symbol::Variable(id))) => {
                return self.assign_variable(core, id, value, target);
            }
            (_, Some(Symbol::Member(class, name))) => (self.borrow_receiver(core, *class), name),
            (ExprKind::Attribute { base, name, .. }, _) => {
                (self.evaluate_reference(core, *base), name)
            }
            (&ExprKind::Index(base, index), _) => {
                let (base, index) =
                    (self.evaluate_reference(core, base), self.evaluate_loaded(core, index));
                return self.assign_element(core, &base, index, value);
            }
            (_, Some(Symbol::External(path))) => {
                let path = self.borrow_external(core, path).get_referent();
                return path.iter().for_each(|path| core.write_path(path, value.clone(), span));
            }
            _ => return,
        };
        self.assign_field(core, &base, key, value);
    }

    pub(super) fn assign_field(
        &self,
        core: &mut Interpreter,
        base: &Value,
        key: &Name,
        value: Value,
    ) {
        let (program, span) = (self.program, core.get_span());
        let (base, object) = dereference(core, base);
        let owner = object.as_object().and_then(|object| object.ty.as_user_defined());
        if let Some(class) = owner
            && let Some(Member::Function(setter)) =
                program.find_member(class, &format!("{key}{SETTER_SUFFIX}"))
        {
            self.call_overloads(
                core,
                setter,
                Some(base),
                Invocation::from_values(key, vec![value], span),
            );
            return;
        }
        let declarations =
            owner.map(|class| program.list_field_declarations(class, key)).unwrap_or_default();
        let declared = declarations
            .iter()
            .find_map(|(id, field)| Some(program.resolve_type(id.unit, field.ty.as_ref()?)));
        let value = self.coerce(core, value, &declared.unwrap_or_default(), span);
        if let Some(path) = base.get_referent() {
            core.write_path(
                &path.with_projection(Projection::Field(FieldKey::named(key.clone()))),
                value,
                span,
            );
        }
    }

    fn assign_element(&self, core: &mut Interpreter, base: &Value, index: Value, value: Value) {
        let ((base, container), span) = (dereference(core, base), core.get_span());
        if self.find_operator_receiver(core, &container, "[]=").is_some() {
            self.dispatch_member(
                core,
                &base,
                Invocation::from_values("[]=", vec![index, value], span),
            );
            return;
        }
        if let Value::Collection(map) = &container
            && map.kind == crate::interpreter::CollectionKind::Map
        {
            let key = ElementKey::At(core.convert_to_term(&index));
            if map.get_known_element(key).is_none() {
                let insert = crate::interpreter::intrinsics::CollectionOperation::Mutation(
                    crate::interpreter::intrinsics::Mutation::Insert,
                );
                core.apply_collection_operation(
                    insert,
                    &base,
                    &crate::interpreter::Call::new("", vec![index, value], span),
                );
                return;
            }
        }
        if let Some(path) = self.borrow_element(core, &base, &index).as_mutable_reference() {
            core.write_path(path, value, span);
        }
    }

    fn assign_variable(
        &self,
        core: &mut Interpreter,
        id: GlobalId,
        mut value: Value,
        target: ExprId,
    ) {
        let (local, span) = (&self.program.get_module(id.unit)[id.variable], core.get_span());
        let is_parameter = self.program.get_module(id.unit)[id.variable.function]
            .parameters
            .iter()
            .any(|it| it.slot == id.variable.slot);
        // The annotation of a parameter does not restrict later assignments.
        if let Some(ty) = local.ty.as_ref().filter(|_| !is_parameter) {
            value = self.coerce(core, value, &self.program.resolve_type(id.unit, ty), span);
        }
        if id.unit == self.get_unit(core) {
            let start = self.get_module(core)[target].span.start;
            let offset = local.assignments.iter().map(|it| it.offset).find(|&it| it > start);
            value = self.apply_evidence(core, id.variable, value, offset.unwrap_or(start));
        }
        if self.get_function(core) == id.variable.function.in_unit(id.unit) {
            return core.bind_local(id.variable.slot as usize, value);
        }
        let path = self
            .find_variable_path(core, id)
            .or_else(|| self.borrow_variable(core, id).get_referent());
        path.iter().for_each(|path| core.write_path(path, value.clone(), span));
    }

    /// Refines `value` with its declared type, which in these languages also admits a null value.
    pub(super) fn coerce(
        &self,
        core: &mut Interpreter,
        value: Value,
        ty: &Type,
        span: Span,
    ) -> Value {
        match (&value, ty) {
            (_, Type::Optional(_) | Type::Unknown | Type::Generic | Type::Callable) => {
                core.coerce(value, ty, span)
            }
            // An optional would answer the calls of `map` and `filter`.
            _ if value.is_absent() && self.program.dialect.has_optional_type() => {
                let id = core.create_unknown_term();
                core.create_unknown(ty, id, None)
            }
            (Value::Optional(_), _) if !self.program.dialect.has_optional_type() => {
                core.coerce(value, &Type::Optional(ty.clone().into()), span)
            }
            _ => core.coerce(value, ty, span),
        }
    }

    /// Gives an untyped `value` the type that the uses of `variable` from `offset` on imply.
    pub(super) fn apply_evidence(
        &self,
        core: &mut Interpreter,
        variable: VariableId,
        value: Value,
        offset: u32,
    ) -> Value {
        let Some(model) = self.program.find_type_from_uses(self.get_unit(core), variable, offset)
        else {
            return value;
        };
        let loaded = core.load(&value);
        match loaded.as_object() {
            Some(object)
                if matches!(object.ty, Type::Unknown | Type::Generic)
                    || object.get_class().is_some() =>
            {
                core.assume_model_type(object, model)
            }
            _ => value,
        }
    }
}
