//! Infers the types of results, fields and variables that have no annotation.
//!
//! The interpreter needs them only for a call that it skips and for an object that it did not see
//! constructed. [`Type::Generic`] means that the type depends on an argument.

use rustc_hash::FxHashMap;

use super::{Cache, GlobalId, Member, Program, Symbol};
use crate::engines::{Effect, ModelCall, ModelTypeId, Usage};
use crate::interpreter::intrinsics::{CollectionOperation, Fold};
use crate::lang::object_ir::Intrinsic;
use crate::lang::object_ir::ir::{
    Argument, Assignment, AssignmentSource, ExprId, ExprKind, FunctionKind, ParameterKind, Pattern,
    PatternId, Use, VariableId,
};
use crate::source::Name;
use crate::symbols::{FunctionId, Type, TypeId, TypeTable, UnitId};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Query {
    Result(FunctionId),
    Field(TypeId, Name),
    Expr(UnitId, ExprId),
    /// The type of a variable after this number of its assignments.
    Variable(GlobalId, usize),
}

#[derive(Default)]
pub(super) struct InferenceCache {
    /// The answers that did not meet a cycle, and so do not depend on the first query.
    acyclic: Cache<Query, Type>,
    /// The other answers, to first queries only.
    cyclic: Cache<Query, Type>,
}

struct Inference<'p, 'w> {
    program: &'p Program<'w>,
    /// The queries in progress, and the answers that depend on one.
    cyclic: FxHashMap<Query, Type>,
    cycle_count: usize,
}

impl Program<'_> {
    pub fn infer_type(&self, query: Query) -> Type {
        let InferenceCache { acyclic, cyclic } = &self.inferred;
        if let Some(ty) = [acyclic, cyclic].iter().find_map(|it| it.lock().get(&query).cloned()) {
            return ty;
        }
        let mut inference =
            Inference { program: self, cyclic: FxHashMap::default(), cycle_count: 0 };
        let ty = inference.answer(query.clone());
        if inference.cycle_count > 0 {
            cyclic.lock().insert(query, ty.clone());
        }
        ty
    }

    /// The type of a variable at the end of its function.
    pub fn infer_variable_type(&self, id: GlobalId) -> Type {
        self.infer_type(Query::Variable(
            id,
            self.get_module(id.unit)[id.variable].assignments.len(),
        ))
    }

    /// The declared type of a parameter. That of a receiver is its class.
    pub fn get_parameter_type(&self, function: FunctionId, index: usize) -> Type {
        let definition = self.get_function(function);
        let parameter = &definition.parameters[index];
        match (&definition.locals[parameter.slot as usize].ty, parameter.kind) {
            (_, ParameterKind::Keywords) => Type::Map(Type::Generic.into()),
            (Some(ty), _) => self.resolve_type(function.unit, ty),
            (None, ParameterKind::Variadic) => Type::Collection(Type::Generic.into(), None),
            _ if index == 0 && definition.has_receiver() => {
                self.get_instance_type(self.get_owner(function))
            }
            _ if index == 1
                && let Some(ty) = self.find_callback(function).and_then(|it| it.argument_type) =>
            {
                Type::Modelled(ty)
            }
            _ => {
                let variable = VariableId {
                    function: crate::lang::object_ir::ir::FunctionIndex::new(
                        function.index as usize,
                    ),
                    slot: parameter.slot,
                };
                self.find_type_from_uses(function.unit, variable, 0)
                    .map_or(Type::Generic, Type::Modelled)
            }
        }
    }

    /// The model of a method that an engine calls.
    pub(super) fn find_callback(&self, id: FunctionId) -> Option<&crate::engines::Callback> {
        let name = &self.get_function(id).name;
        self.engines.callbacks.iter().find(|callback| {
            callback.methods.contains(name)
                && self
                    .engines
                    .iter_types_named(&callback.trait_name)
                    .any(|it| Some(it) == self.find_base_model(self.get_owner(id)))
        })
    }

    /// The type that the uses of `variable` imply for the value that it has at `offset`.
    pub fn find_type_from_uses(
        &self,
        unit: UnitId,
        variable: VariableId,
        offset: u32,
    ) -> Option<ModelTypeId> {
        let find_evident = |usage: &Use| match usage {
            Use::Member(name) => self.find_evident_type(name, Usage::Call),
            Use::Term { .. } => None,
        };
        let types = self.iter_uses(unit, variable, offset).filter_map(|usage| match *usage {
            // Each term of a loss is trained too.
            Use::Term { sum, offset } => {
                let mut types = self.iter_uses(unit, sum, offset).filter_map(find_evident);
                types.find(|&ty| self.engines.get_type(ty).is_tracked)
            }
            _ => find_evident(usage),
        });
        types.min_by_key(|&ty| !self.engines.get_type(ty).is_tracked)
    }

    /// The uses of `variable` from `offset` to its next assignment.
    fn iter_uses(
        &self,
        unit: UnitId,
        variable: VariableId,
        offset: u32,
    ) -> impl Iterator<Item = &Use> {
        let local = &self.get_module(unit)[variable];
        let later =
            &local.assignments[local.assignments.partition_point(|it| it.offset <= offset)..];
        let replacement = later.iter().find(|it| !matches!(it.source, AssignmentSource::Other));
        let end = replacement.map_or(u32::MAX, |assignment| assignment.offset);
        let uses = &local.uses[local.uses.partition_point(|it| it.0 < offset)..];
        uses.iter().take_while(move |it| it.0 < end).map(|(_, usage)| usage)
    }

    /// The type that has `name`, if only one type of the engines in use does.
    pub fn find_evident_type(&self, name: &str, usage: Usage) -> Option<ModelTypeId> {
        self.engines
            .iter_evident_types(name, usage)
            .find(|&id| self.uses_engine(self.engines.get_type(id).engine))
    }
}

/// Prefers the more informative type. Two different ones give an unknown type.
fn join_types(left: Type, right: Type) -> Type {
    let rank = |ty: &Type| match ty {
        Type::Unknown => 0,
        Type::Scalar | Type::Text => 1,
        Type::Generic => 2,
        Type::Collection(inner, _) | Type::Map(inner) if **inner == Type::Unknown => 3,
        _ => 4,
    };
    match (left, right) {
        (Type::Optional(left), right) | (right, Type::Optional(left)) => {
            Type::Optional(join_types((*left).clone(), right.strip_optional().clone()).into())
        }
        (Type::Tuple(left), Type::Tuple(right)) if left.len() == right.len() => Type::Tuple(
            left.iter().zip(&*right).map(|(a, b)| join_types(a.clone(), b.clone())).collect(),
        ),
        (left, right) if rank(&left) < rank(&right) => right,
        (left, right) if rank(&left) > rank(&right) || left == right => left,
        // One may be a subtype of the other, as a trainable tensor is.
        (left @ Type::Modelled(_), Type::Modelled(_)) => left,
        _ => Type::Unknown,
    }
}

fn get_element_type(ty: &Type) -> Type {
    match ty.strip_optional() {
        Type::Collection(element, _) | Type::Map(element) => (**element).clone(),
        Type::Generic => Type::Generic,
        _ => Type::Unknown,
    }
}

impl Inference<'_, '_> {
    fn answer(&mut self, query: Query) -> Type {
        if let Some(ty) = self.cyclic.get(&query) {
            self.cycle_count += 1;
            return ty.clone();
        } else if let Some(ty) = self.program.inferred.acyclic.lock().get(&query) {
            return ty.clone();
        }
        let cycle_count = self.cycle_count;
        self.cyclic.insert(query.clone(), Type::Unknown);
        let ty = stacker::maybe_grow(16 << 20, 64 << 20, || match &query {
            Query::Result(function) => self.infer_result(*function),
            Query::Expr(unit, expr) => self.infer_expr(*unit, *expr),
            Query::Field(class, name) => self.infer_field(*class, name),
            Query::Variable(id, count) => self.infer_variable(*id, *count),
        });
        if self.cycle_count == cycle_count {
            self.cyclic.remove(&query);
            self.program.inferred.acyclic.lock().insert(query, ty.clone());
        } else {
            self.cyclic.insert(query, ty.clone());
        }
        ty
    }

    fn infer_all(&mut self, unit: UnitId, exprs: impl IntoIterator<Item = ExprId>) -> Type {
        exprs
            .into_iter()
            .fold(Type::Unknown, |ty, expr| join_types(ty, self.infer_expr(unit, expr)))
    }

    fn infer_result(&mut self, id: FunctionId) -> Type {
        let function = self.program.get_function(id);
        match function.result.as_ref().map(|ty| self.program.resolve_type(id.unit, ty)) {
            Some(ty) if ty != Type::Generic || function.body.is_none() => ty,
            _ => self
                .infer_all(id.unit, function.summary.returned.iter().copied().chain(function.body)),
        }
    }

    fn infer_field(&mut self, class: TypeId, name: &str) -> Type {
        let declarations = self.program.list_field_declarations(class, name);
        let mut declared =
            declarations.iter().filter_map(|(id, field)| Some((id.unit, field.ty.as_ref()?)));
        match declared.next() {
            Some((unit, ty)) => self.program.resolve_type(unit, ty),
            // A subclass or other code assigns it.
            None if declarations.is_empty() => Type::Generic,
            None => declarations.iter().fold(Type::Unknown, |ty, (id, field)| {
                join_types(ty, self.infer_all(id.unit, field.values.iter().copied()))
            }),
        }
    }

    fn infer_variable(&mut self, id: GlobalId, count: usize) -> Type {
        let (program, GlobalId { unit, variable }) = (self.program, id);
        let module = program.get_module(unit);
        let parameter =
            module[variable.function].parameters.iter().position(|it| it.slot == variable.slot);
        let assignment = count.checked_sub(1).map(|index| module[variable].assignments[index]);
        let ty = match (assignment, parameter, &module[variable].ty) {
            (None, Some(index), _) => {
                program.get_parameter_type(variable.function.in_unit(unit), index)
            }
            (_, None, Some(ty)) => program.resolve_type(unit, ty),
            (None, None, None) => Type::Unknown,
            (Some(assignment), ..) => match self.infer_assigned(id, assignment) {
                // A branch or a helper may have kept the earlier value.
                Type::Unknown | Type::Generic | Type::Scalar
                    if let earlier = self.answer(Query::Variable(id, count - 1))
                        && program.may_contain_lineage(&earlier) =>
                {
                    earlier
                }
                ty => ty,
            },
        };
        let offset = assignment.map_or(0, |assignment| assignment.offset);
        let is_untyped = matches!(ty, Type::Unknown | Type::Generic);
        let evident = is_untyped.then(|| program.find_type_from_uses(unit, variable, offset));
        evident.flatten().map_or(ty, Type::Modelled)
    }

    fn infer_assigned(&mut self, id: GlobalId, assignment: Assignment) -> Type {
        let ty = match assignment.source {
            AssignmentSource::Value(value) => self.infer_expr(id.unit, value),
            AssignmentSource::ElementOf(value) => {
                get_element_type(&self.infer_expr(id.unit, value))
            }
            AssignmentSource::Other => Type::Unknown,
        };
        self.select_part(id, assignment.pattern, &ty).unwrap_or_default()
    }

    /// The type that the variable `id` gets if `pattern` binds a value of type `ty`.
    fn select_part(&self, id: GlobalId, pattern: PatternId, ty: &Type) -> Option<Type> {
        let module = self.program.get_module(id.unit);
        match &module[pattern] {
            Pattern::Target(_) => (module.as_variable(pattern)? == id.variable).then(|| ty.clone()),
            Pattern::All(parts) => parts.iter().find_map(|&part| self.select_part(id, part, ty)),
            Pattern::Sequence(parts) => parts.iter().enumerate().find_map(|(index, &part)| {
                let element =
                    if let Type::Tuple(types) = ty { types.get(index).cloned() } else { None };
                self.select_part(id, part, &element.unwrap_or_else(|| get_element_type(ty)))
            }),
            _ => None,
        }
    }

    fn infer_expr(&mut self, unit: UnitId, id: ExprId) -> Type {
        let (program, module) = (self.program, self.program.get_module(unit));
        match &module[id].kind {
            ExprKind::Null => Type::Optional(Type::Unknown.into()),
            ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Not(_) | ExprKind::Matches(..) => {
                Type::Scalar
            }
            ExprKind::Text(_) | ExprKind::Interpolation(_) => Type::Text,
            ExprKind::Lambda(_) => Type::Callable,
            ExprKind::Tuple(elements) => {
                Type::Tuple(elements.iter().map(|&it| self.infer_expr(unit, it)).collect())
            }
            ExprKind::List(elements) => {
                Type::Collection(self.infer_all(unit, elements.first().copied()).into(), None)
            }
            ExprKind::Map(entries) => {
                Type::Map(self.infer_all(unit, entries.first().map(|it| it.1)).into())
            }
            ExprKind::Cast(_, ty) => program.resolve_type(unit, ty),
            ExprKind::Block(exprs) => self.infer_all(unit, exprs.last().copied()),
            ExprKind::If(arms, otherwise) => {
                self.infer_all(unit, arms.iter().map(|it| it.1).chain(*otherwise))
            }
            ExprKind::Match(_, arms) => self.infer_all(unit, arms.iter().map(|arm| arm.body)),
            &(ExprKind::Try { body: inner, .. }
            | ExprKind::Elements(inner)
            | ExprKind::Unary(_, inner)
            | ExprKind::Slice { base: inner, .. }) => self.infer_expr(unit, inner),
            &(ExprKind::And(left, right) | ExprKind::Or(left, right)) => {
                self.infer_all(unit, [left, right]).strip_optional().clone()
            }
            &ExprKind::Binary(ref symbol, left, right) => match self.infer_all(unit, [left, right])
            {
                ty @ Type::Modelled(_) => self.infer_member(&ty, symbol, Usage::Call),
                ty => ty,
            },
            &ExprKind::Index(base, _) => match self.infer_expr(unit, base) {
                ty @ Type::Modelled(_) => self.infer_member(&ty, "[]", Usage::Call),
                ty => get_element_type(&ty),
            },
            &ExprKind::Call { callee, ref arguments } => self.infer_call(unit, callee, arguments),
            _ => match (program.resolve(unit, id), &module[id].kind) {
                (Some(&Symbol::Variable(variable)), _) => {
                    let assignments =
                        &program.get_module(variable.unit)[variable.variable].assignments;
                    let is_own =
                        variable.unit == unit && variable.variable.function == module[id].function;
                    let is_earlier =
                        |it: &Assignment| !is_own || it.offset <= module[id].span.start;
                    self.answer(Query::Variable(variable, assignments.partition_point(is_earlier)))
                }
                (Some(Symbol::Member(class, name)), _) => {
                    self.infer_member(&program.get_instance_type(*class), name, Usage::Property)
                }
                (Some(&Symbol::Function(function)), _)
                    if program.get_function(function).is_property =>
                {
                    self.answer(Query::Result(function))
                }
                (Some(Symbol::External(path)), _)
                    if let Some(model) = program.find_external_model(&path.segments) =>
                {
                    self.get_model_result(model, &Type::Unknown)
                }
                (None | Some(Symbol::External(_)), ExprKind::Attribute { base, name, .. }) => {
                    let receiver = self.infer_expr(unit, *base);
                    self.infer_member(&receiver, name, Usage::Property)
                }
                _ => Type::Unknown,
            },
        }
    }

    fn infer_call(&mut self, unit: UnitId, callee: ExprId, arguments: &[Argument]) -> Type {
        let (program, module) = (self.program, self.program.get_module(unit));
        let infer_argument = |this: &mut Self, index: usize| {
            this.infer_all(unit, arguments.get(index).map(|it| it.value))
        };
        match (program.resolve(unit, callee), &module[callee].kind) {
            (_, ExprKind::New(ty)) => program.resolve_type(unit, ty),
            (Some(&Symbol::Function(id)), _) => self.answer(Query::Result(id)),
            (Some(symbol @ &Symbol::Class(class)), _) => {
                match program.find_member(class, program.dialect.call_method) {
                    Some(Member::Function(id))
                        if program.get_function(id).kind == FunctionKind::Function =>
                    {
                        self.answer(Query::Result(id))
                    }
                    _ => program.get_named_type(symbol),
                }
            }
            (Some(Symbol::Member(class, name)), _) => {
                self.infer_member(&program.get_instance_type(*class), name, Usage::Call)
            }
            (Some(Symbol::External(path)), _) if let Some(ty) = program.find_model_type(path) => {
                Type::Modelled(ty)
            }
            (Some(Symbol::External(path)), _)
                if let Some(model) = program.find_external_model(&path.segments) =>
            {
                let operand = infer_argument(self, 0);
                let is_list = matches!(operand, Type::Collection(..));
                self.get_model_result(
                    model,
                    &if is_list { get_element_type(&operand) } else { operand },
                )
            }
            (Some(Symbol::External(path)), _)
                if let Some(intrinsic) =
                    program.find_intrinsic(&path.segments, arguments.len()) =>
            {
                match intrinsic {
                    Intrinsic::Reduce if arguments.len() > 2 => infer_argument(self, 2),
                    Intrinsic::Reduce => get_element_type(&infer_argument(self, 1)),
                    Intrinsic::List => Type::Collection(infer_argument(self, 0).into(), None),
                    Intrinsic::Present => Type::Optional(infer_argument(self, 0).into()),
                    Intrinsic::Identity | Intrinsic::ToList => infer_argument(self, 0),
                    Intrinsic::ToNumber => Type::Scalar,
                    _ => Type::Unknown,
                }
            }
            (_, ExprKind::Attribute { base, name, .. }) => {
                let is_fold = |it: &Intrinsic| {
                    *it == Intrinsic::Collection(CollectionOperation::Fold(Fold::Fold))
                };
                match self.infer_expr(unit, *base) {
                    receiver @ Type::Modelled(_) => self.infer_member(&receiver, name, Usage::Call),
                    _ if (program.dialect.get_method)(name, arguments.len())
                        .iter()
                        .any(is_fold) =>
                    {
                        infer_argument(self, 0)
                    }
                    receiver => self.infer_member(&receiver, name, Usage::Call),
                }
            }
            _ => {
                let callee = self.infer_expr(unit, callee);
                self.infer_member(&callee, program.dialect.call_method, Usage::Call)
            }
        }
    }

    fn infer_member(&mut self, receiver: &Type, name: &str, usage: Usage) -> Type {
        let (program, receiver) = (self.program, receiver.strip_optional());
        let model = match *receiver {
            Type::Modelled(id) => Some(id),
            Type::UserDefined(class, _) => match program.find_member(class, name) {
                Some(Member::Function(id)) => return self.answer(Query::Result(id)),
                Some(Member::Field) => {
                    let field = self.answer(Query::Field(class, name.into()));
                    let is_called = usage == Usage::Call && matches!(field, Type::Modelled(_));
                    let call_method = program.dialect.call_method;
                    return match usage {
                        _ if is_called => self.infer_member(&field, call_method, usage),
                        Usage::Call => Type::Unknown,
                        Usage::Property => field,
                    };
                }
                _ => program.find_base_model(class),
            },
            Type::Unknown | Type::Generic | Type::External(_) => {
                program.find_evident_type(name, usage)
            }
            _ => None,
        };
        match model.and_then(|id| Some((id, program.engines.find_method(id, name)?))) {
            Some((id, model)) => self.get_model_result(model, &Type::Modelled(id)),
            None if *receiver == Type::Generic => Type::Generic,
            None => Type::Unknown,
        }
    }

    fn get_model_result(&self, model: &ModelCall, receiver: &Type) -> Type {
        match model.returns {
            Some(id) if model.returns_list => Type::Collection(Type::Modelled(id).into(), None),
            Some(id) => Type::Modelled(id),
            None if model.effect.returns_lineage() => receiver.clone(),
            None if model.effect == Effect::Apply => receiver.clone(),
            None => Type::External(Name::default()),
        }
    }
}
