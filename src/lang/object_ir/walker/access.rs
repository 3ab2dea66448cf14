//! Variables, fields and elements: the expressions that can be assigned.

use super::ObjectWalker;
use crate::interpreter::{
    AccessPath, CollectionKind, ElementKey, Interpreter, Object, Projection, Value, Variable,
};
use crate::lang::object_ir::ir::{ExprId, ExprKind, FunctionIndex, Pattern, VariableId};
use crate::lang::object_ir::program::{ExternalPath, GlobalId};
use crate::source::Name;
use crate::symbols::{FieldKey, Type, TypeId};
use crate::trace::Provenance;

/// State that outlives the frames of one interpretation.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum StaticKey {
    /// A variable of a function that is not being called.
    Variable(GlobalId),
    /// The receiver of a singleton object, or of a method that is not being called.
    Instance(TypeId),
    /// A field that has one constant initializer.
    Constant(TypeId, Name),
    External(ExternalPath),
}

/// An unknown value that the callers of the entry function may know.
fn create_input(core: &mut Interpreter, ty: &Type) -> Value {
    let id = core.create_term(Provenance { depends_on_parameter: true, ..Provenance::default() });
    core.create_unknown(ty, id, None)
}

impl ObjectWalker<'_, '_> {
    /// Returns a reference to the static `key`, whose initial value `create` computes.
    fn borrow_static(
        &self,
        core: &mut Interpreter,
        key: StaticKey,
        variable: Variable,
        create: impl FnOnce(&mut Interpreter) -> Value,
    ) -> Value {
        let known = self.statics.borrow().get(&key).cloned();
        let path = known.unwrap_or_else(|| {
            self.statics.borrow_mut().insert(key.clone(), None);
            let path = core.create_static(variable, create);
            self.statics.borrow_mut().insert(key, Some(path.clone()));
            Some(path)
        });
        match path {
            Some(path) => core.borrow_static(path),
            None => core.create_untyped(),
        }
    }

    pub(super) fn borrow_external(&self, core: &mut Interpreter, path: &ExternalPath) -> Value {
        let name = path.get_name().clone();
        let ty = if path.is_imported { Type::External(name.clone()) } else { Type::Unknown };
        self.borrow_static(
            core,
            StaticKey::External(path.clone()),
            Variable::Synthesized(name),
            |core| Object::new(core.create_unknown_term(), ty).into(),
        )
    }

    /// The variable in the frame of its function, if that is being called.
    pub(super) fn find_variable_path(
        &self,
        core: &Interpreter,
        id: GlobalId,
    ) -> Option<AccessPath> {
        let (function, slot) = (id.variable.function.in_unit(id.unit), id.variable.slot as usize);
        if self.get_function(core) == function {
            return Some(core.get_local_path(slot));
        }
        core.find_variable_path(function, slot)
    }

    pub(super) fn borrow_variable(&self, core: &mut Interpreter, id: GlobalId) -> Value {
        if let Some(path) = self.find_variable_path(core, id)
            && !core.read_path(&path).is_bottom()
        {
            return Value::mutable_reference(path);
        }
        let local = &self.program.get_module(id.unit)[id.variable];
        let variable =
            Variable::Declared(local.name.clone(), self.program.locate(id.unit, local.span));
        self.borrow_static(core, StaticKey::Variable(id), variable, |core| {
            let initializer =
                self.find_initializer(id).map(|it| self.evaluate_detached(core, id.unit, it));
            // Other statements fill an empty container.
            let is_informative = |value: &Value| match value {
                Value::Collection(collection) => !collection.iter_elements().all(Value::is_bottom),
                Value::Object(object) => object.ty != Type::Unknown,
                other => !other.is_bottom() && !other.is_absent(),
            };
            initializer
                .filter(is_informative)
                .unwrap_or_else(|| create_input(core, &self.program.infer_variable_type(id)))
        })
    }

    /// The expression of the only assignment of a variable.
    fn find_initializer(&self, id: GlobalId) -> Option<ExprId> {
        let module = self.program.get_module(id.unit);
        let is_parameter =
            module[id.variable.function].parameters.iter().any(|it| it.slot == id.variable.slot);
        let [assignment] = module[id.variable].assignments[..] else { return None };
        let is_whole = matches!(module[assignment.pattern], Pattern::Target(_) | Pattern::All(_));
        assignment.source.as_value().filter(|_| is_whole && !is_parameter)
    }

    /// The receiver of the innermost enclosing method of `class`.
    pub(super) fn borrow_receiver(&self, core: &mut Interpreter, class: TypeId) -> Value {
        let (current, module) = (self.get_function(core), self.get_module(core));
        let mut functions =
            std::iter::successors(Some(FunctionIndex::new(current.index as usize)), |&it| {
                module[it].parent
            });
        let method = functions.find(|&it| {
            module[it].has_receiver() && module[it].owner.in_unit(current.unit) == class
        });
        if let Some(function) = method {
            let variable = VariableId { function, slot: module[function].parameters[0].slot };
            return self.borrow_variable(core, GlobalId { unit: current.unit, variable });
        }
        let variable = Variable::Synthesized(self.program.get_class(class).name.clone());
        let ty = self.program.get_instance_type(class);
        self.borrow_static(core, StaticKey::Instance(class), variable, |core| {
            create_input(core, &ty)
        })
    }

    /// The value of a field that is assigned only once, to a constant.
    pub(super) fn find_constant_field(
        &self,
        core: &mut Interpreter,
        class: TypeId,
        name: &Name,
    ) -> Option<Value> {
        let declarations = self.program.list_field_declarations(class, name);
        let mut assigned =
            declarations.iter().filter(|(_, field)| field.is_mutable || !field.values.is_empty());
        let (&(owner, field), None) = (assigned.next()?, assigned.next()) else { return None };
        let (module, &[initializer]) = (self.program.get_module(owner.unit), &field.values[..])
        else {
            return None;
        };
        let is_literal = match &module[initializer].kind {
            ExprKind::Int(_) | ExprKind::Binary(..) | ExprKind::Text(_) | ExprKind::List(_) => true,
            &ExprKind::Call { callee, .. } => matches!(module[callee].kind, ExprKind::Name(_)),
            _ => false,
        };
        if field.is_mutable || !is_literal {
            return None;
        }
        let (key, variable) =
            (StaticKey::Constant(owner, name.clone()), Variable::Synthesized(name.clone()));
        let value = self.borrow_static(core, key, variable, |core| {
            self.evaluate_detached(core, owner.unit, initializer)
        });
        let value = core.load(&value);
        let is_constant = match &value {
            &Value::Scalar(term) => {
                core.trace.as_int(term).is_some() || core.trace.as_text(term).is_some()
            }
            Value::Collection(list) => {
                list.is_fully_known()
                    && list.iter_known_elements().all(|it| matches!(it, Value::Scalar(_)))
            }
            _ => false,
        };
        is_constant.then_some(value)
    }

    /// Returns `base[index]`, as a reference if `base` is one.
    pub(super) fn borrow_element(
        &self,
        core: &mut Interpreter,
        base: &Value,
        index: &Value,
    ) -> Value {
        let (value, key) = (core.load(base), core.convert_to_term(index));
        let projection = match (&value, core.trace.as_int(key), core.trace.as_text(key)) {
            (Value::Object(tuple), Some(index @ 0..), _) if matches!(tuple.ty, Type::Tuple(_)) => {
                Projection::Field(FieldKey::positional(index as usize))
            }
            // A record of unknown type keeps one value for each key.
            (Value::Object(_), _, Some(name)) => Projection::Field(FieldKey::named(name.clone())),
            (Value::Object(object), ..)
                if matches!(object.ty, Type::Tuple(_) | Type::UserDefined(..)) =>
            {
                let elements = self.list_elements(core, base);
                return core.read_projection(&elements, &Projection::Element(ElementKey::At(key)));
            }
            (Value::Collection(list), Some(-1), _) if list.kind != CollectionKind::Map => {
                Projection::Element(ElementKey::Last)
            }
            _ => Projection::Element(ElementKey::At(key)),
        };
        core.borrow_projection(base, projection)
    }
}

/// Follows references and unwraps optionals. Returns a mutable reference if there is a path to the
/// value, and the value.
pub fn dereference(core: &mut Interpreter, value: &Value) -> (Value, Value) {
    let (mut reference, mut value) = match value.get_referent() {
        Some(path) => {
            let (path, value) = core.resolve_references(path);
            (Value::mutable_reference(path), value)
        }
        None => (value.clone(), value.clone()),
    };
    if let Value::Optional(optional) = &value {
        (reference, value) = match optional.payload {
            // A use of `None` is an error, so an unseen assignment must have preceded it.
            Value::Bottom => (core.create_untyped(), core.create_untyped()),
            _ => {
                let payload = core.borrow_projection(&reference, Projection::Payload);
                dereference(core, &payload)
            }
        };
    }
    (reference, value)
}
