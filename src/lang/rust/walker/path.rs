//! Resolves a path in an expression, and evaluates constants and struct literals.

use std::rc::Rc;
use std::sync::Arc;

use super::{RustWalker, identify_syntax};
use crate::engines::ModelCall;
use crate::interpreter::{Call, FrameId, FunctionReference, Interpreter, Value};
use crate::lang::rust::resolve::{ConstId, ImplId, Module, Namespace, PathResolution};
use crate::lang::rust::syntax::ir;
use crate::source::Name;
use crate::symbols::{FieldKey, FunctionId, Type};

pub enum Resolution {
    Function(FunctionId),
    Constant(ConstId),
    /// A workspace-defined struct, or a variant of a workspace-defined enum.
    Constructor(Type, Option<Name>),
    /// An associated function or a variant of a workspace-defined or modelled type.
    Member(Type, Name),
    External(Arc<[Name]>),
}

impl<'w> RustWalker<'_, 'w> {
    pub(super) fn resolve_path(&self, path: &ir::Path, frame: FrameId) -> Resolution {
        let (program, scope) = (self.program, &self.get_frame_scope(frame).types);
        let (owner, member) = match &path.segments[..] {
            [first, rest @ ..] if first == "Self" => {
                (scope.self_type.clone(), rest.last().cloned())
            }
            [first, member] if scope.is_generic(first) => {
                let parameter = ir::Path { segments: vec![first.clone()], args: Vec::new() };
                (program.resolve_type(scope, &ir::Type::Path(parameter)), Some(member.clone()))
            }
            segments => match program.resolve_path(scope.module, segments, Namespace::Value) {
                PathResolution::Function(id) => return Resolution::Function(id),
                PathResolution::Const(id) => return Resolution::Constant(id),
                PathResolution::Type(id) => (program.resolve_type_id(id), None),
                PathResolution::Member(id, name) => (program.resolve_type_id(id), Some(name)),
                PathResolution::External(ref path)
                    if let Some((name, owner)) = path.split_last()
                        && let Some(id) = program.engines.find_type(owner) =>
                {
                    (Type::Modelled(id), Some(name.clone()))
                }
                PathResolution::External(path) => return Resolution::External(path),
                PathResolution::Module(_) => return Resolution::External(Arc::new([])),
            },
        };
        let Some(name) = member else { return Resolution::Constructor(owner, None) };
        match owner {
            Type::UserDefined(id, _) if program.find_variant_index(id, &name).is_some() => {
                Resolution::Constructor(owner, Some(name))
            }
            Type::UserDefined(id, _)
                if is_constant_name(&name)
                    && let Some(id) = program.find_associated_const(id, &name) =>
            {
                Resolution::Constant(id)
            }
            // An alias of a standard collection.
            Type::Collection(..) => Resolution::External(Arc::new(["Vec".into(), name])),
            Type::Map(_) => Resolution::External(Arc::new(["HashMap".into(), name])),
            _ => Resolution::Member(owner, name),
        }
    }

    pub(super) fn evaluate_path(&self, core: &mut Interpreter, path: &'w ir::Path) -> Value {
        match path.get_standard_variant() {
            "None" => return Value::absent(),
            "Some" | "Ok" | "Err" => return self.create_function_reference(core, path),
            _ if path.last().starts_with(char::is_lowercase) => {
                return self.create_function_reference(core, path);
            }
            _ => {}
        }
        match self.resolve_path(path, core.get_frame().id) {
            Resolution::Constant(id) => self.evaluate_constant(core, id),
            Resolution::Constructor(ty @ Type::UserDefined(id, _), variant)
                if self.program.get_declared_fields(id, variant.as_deref()).is_empty() =>
            {
                core.construct_object(ty, variant, Vec::new(), core.get_span())
            }
            _ if is_constant_name(path.last()) => core.create_invariant(),
            _ => self.create_function_reference(core, path),
        }
    }

    fn create_function_reference(&self, core: &Interpreter, path: &'w ir::Path) -> Value {
        let (body, name) =
            (identify_syntax(path), path.segments.last().cloned().unwrap_or_default());
        self.function_paths.borrow_mut().insert(body, path);
        Value::Function(Rc::new(FunctionReference { body, name, frame: core.get_frame().id }))
    }

    pub(super) fn evaluate_constant(&self, core: &mut Interpreter, id: ConstId) -> Value {
        if let Some(value) = self.constants.borrow().get(&id) {
            return value.clone();
        }
        let (program, unknown) = (self.program, core.create_invariant());
        let constant = program.get_const(id);
        let parse = || constant.definition(&program.get_source_file(id.unit).text);
        let Some(definition) = core.is_full_analysis().then(parse).flatten() else {
            return unknown;
        };
        // A cyclic definition reads this value.
        self.constants.borrow_mut().insert(id, unknown);
        let mut types =
            program.create_module_scope(Module { unit: id.unit, index: constant.scope });
        let owner = constant.parent_impl.map(|index| ImplId { unit: id.unit, index });
        types.self_type = owner.map(|owner| program.get_self_type(owner)).unwrap_or_default();
        let frame = self.create_frame(core, None, types, Some(&definition.body));
        let value = core.with_frame(frame, |core| {
            let value = self.evaluate(core, &definition.body.value);
            core.coerce(value, &self.resolve_type(core, &definition.ty), definition.body.value.span)
        });
        self.constants.borrow_mut().insert(id, value.clone());
        value
    }

    pub(super) fn evaluate_struct_literal(
        &self,
        core: &mut Interpreter,
        literal: &'w ir::StructLiteral,
    ) -> Value {
        let span = core.get_span();
        let evaluate_field =
            |(name, field): &'w (Name, _)| (name.clone(), self.evaluate(core, field));
        let mut fields: Vec<_> = literal.fields.iter().map(evaluate_field).collect();
        let resolution = self.resolve_path(&literal.path, core.get_frame().id);
        let base = literal.rest.as_ref().map(|base| match &resolution {
            Resolution::Constructor(ty, None) if base.is_default() => {
                core.create_default(ty, base.span)
            }
            _ => self.evaluate_loaded(core, base),
        });
        match resolution {
            Resolution::Constructor(ty @ Type::UserDefined(id, _), variant) => {
                for ir::Field { name, .. } in
                    self.program.get_declared_fields(id, variant.as_deref())
                {
                    if let Some(base) = &base
                        && fields.iter().all(|(explicit, _)| explicit != name)
                    {
                        let base = core.coerce(base.clone(), &ty, span);
                        fields.push((
                            name.clone(),
                            core.read_field(&base, &FieldKey::named(name.clone())),
                        ));
                    }
                }
                core.construct_object(ty, variant, fields, span)
            }
            Resolution::Member(ty, name) => {
                let arguments = fields.into_iter().map(|(_, value)| value).collect();
                core.construct_modelled(
                    &ty,
                    self.find_method_model(&ty, &name),
                    Call::new(&name, arguments, span),
                )
            }
            _ => core.construct_object(
                Type::External(literal.path.last().into()),
                None,
                fields,
                span,
            ),
        }
    }

    pub(super) fn find_macro_model(
        &self,
        core: &Interpreter,
        path: &ir::Path,
    ) -> Option<&'w ModelCall> {
        match self.program.resolve_path(self.get_module(core), &path.segments, Namespace::Value) {
            PathResolution::External(path) => self.program.engines.find_function(&path),
            _ => None,
        }
    }
}

fn is_constant_name(name: &str) -> bool {
    !name.contains(char::is_lowercase)
}
