//! Resolves type syntax to [`Type`]. References and smart pointers resolve to their referent.

use std::sync::Arc;

use super::{ImplId, Module, Namespace, PathResolution, Program, is_state_extractor};
use crate::engines::ModelTypeId;
use crate::lang::rust::stdlib::{self, Container, TraitKind};
use crate::lang::rust::syntax::TypeKind;
use crate::lang::rust::syntax::ir::{self, ExprKind, Generic, TypeDefKind};
use crate::source::Name;
use crate::symbols::{FunctionId, Type, TypeId, TypeList, TypeTable};

/// Limits the expansion of aliases and bounds, which may be cyclic.
const MAX_EXPANSION_DEPTH: u32 = 16;

/// The module, `Self` type and type parameters against which type syntax is resolved.
#[derive(Clone)]
pub struct TypeScope<'w> {
    pub module: Module,
    pub self_type: Type,
    /// Each type parameter, with its argument if that is known.
    generics: Vec<(&'w Generic, Type)>,
}

/// Whether `syntax` is a type such as `Arc<Mutex<T>>`, whose clones share mutable contents.
pub fn is_shared_cell(syntax: &ir::Type) -> bool {
    let ir::Type::Path(outer) = syntax else { return false };
    let [ir::Type::Path(inner)] = &outer.args[..] else { return false };
    Container::from_name(outer.last()) == Some(Container::SharedPointer)
        && Container::from_name(inner.last()) == Some(Container::Cell)
}

/// The standard pointer that an external type such as `SharedPointer` is named after, or else `name`.
pub fn find_standard_pointer(name: &str) -> &str {
    match name {
        _ if Container::from_name(name).is_some() => name,
        _ if name.contains("Weak") || name.contains("Raw") => name,
        _ if name.ends_with("Box") => "Box",
        _ if ["Pointer", "Rc", "Arc"].iter().any(|suffix| name.ends_with(suffix)) => "Rc",
        _ => name,
    }
}

/// The `T` of a `BoxFuture<T>` or a `Pin<Box<dyn Future<Output = T>>>`.
fn find_future_output(syntax: &ir::Type) -> Option<&ir::Type> {
    match syntax {
        ir::Type::Path(path) if path.last().ends_with("BoxFuture") => path.args.last(),
        ir::Type::Path(path) if matches!(path.last(), "Pin" | "Box") => {
            find_future_output(path.args.first()?)
        }
        ir::Type::Dyn(bounds) => bounds.iter().find(|it| it.last() == "Future")?.args.last(),
        _ => None,
    }
}

/// The `T` of a `&mut T` or of a write guard, also inside an `Option` or a `Result`.
pub(super) fn find_mutable_referent(syntax: &ir::Type) -> Option<&ir::Type> {
    match syntax {
        ir::Type::Reference { is_mutable: true, referent: to } => Some(to),
        ir::Type::Path(path) if stdlib::is_write_guard(path.last()) => path.args.first(),
        ir::Type::Path(path) if Container::from_name(path.last()) == Some(Container::Optional) => {
            find_mutable_referent(path.args.first()?)
        }
        _ => None,
    }
}

impl<'w> Program<'w> {
    pub fn create_module_scope(&self, module: Module) -> TypeScope<'w> {
        TypeScope { module, self_type: Type::Unknown, generics: Vec::new() }
    }

    /// The scope of a function's signature and body. `receiver` supplies the type arguments.
    pub fn create_function_scope(&self, id: FunctionId, receiver: Option<&Type>) -> TypeScope<'w> {
        let mut scope =
            self.create_module_scope(Module { unit: id.unit, index: self.get_function(id).scope });
        if let Some(owner) = self.get_parent_impl(id) {
            scope.self_type = self.get_self_type(owner);
            let header = self.get_impl_header(owner);
            scope.declare_generics(header.map_or(&[], |header| &header.generics));
            if let Some(receiver @ Type::UserDefined(_, args)) = receiver {
                scope.self_type = receiver.clone();
                if let Some(ir::Type::Path(syntax)) = header.map(|header| &header.ty) {
                    scope.bind_generics(&syntax.args, args);
                }
            }
        }
        scope.declare_generics(self.get_signature(id).map_or(&[], |signature| &signature.generics));
        scope
    }

    /// The scope of a type's fields.
    pub(super) fn create_definition_scope(&self, id: TypeId, args: &TypeList) -> TypeScope<'w> {
        let generics =
            self.get_type_definition(id).into_iter().flat_map(|definition| &definition.generics);
        TypeScope {
            module: self.get_type_module(id),
            self_type: Type::UserDefined(id, args.clone()),
            generics: generics
                .zip(args.iter().cloned().chain(std::iter::repeat(Type::Unknown)))
                .collect(),
        }
    }

    pub fn get_self_type(&self, id: ImplId) -> Type {
        let block = self.get_impl(id);
        if let Some(index) = block.declared_trait {
            return Type::user_defined(TypeId { unit: id.unit, index });
        }
        let resolve = || {
            let Some(header) = self.get_impl_header(id) else { return Type::Unknown };
            let mut scope = self.create_module_scope(Module { unit: id.unit, index: block.scope });
            scope.declare_generics(&header.generics);
            self.resolve_type(&scope, &header.ty)
        };
        self.get_unit_cache(id.unit).self_types[id.index as usize].get_or_init(resolve).clone()
    }

    /// The parameters of a function with their types, for an unknown receiver.
    pub fn iter_parameter_types(
        &self,
        id: FunctionId,
    ) -> impl Iterator<Item = (&'w ir::Param, Type)> {
        let params = self.get_signature(id).map_or(&[][..], |signature| &signature.params);
        let scope = self.create_function_scope(id, None);
        params.iter().map(move |param| (param, self.resolve_type(&scope, &param.ty)))
    }

    pub fn resolve_type(&self, scope: &TypeScope<'w>, syntax: &ir::Type) -> Type {
        self.resolve_type_at_depth(scope, syntax, 0)
    }

    /// A function that returns a boxed future of lineage is treated as an `async` function.
    pub fn resolve_output_type(&self, scope: &TypeScope<'w>, syntax: &ir::Type) -> Type {
        let awaited = find_future_output(syntax).map(|output| self.resolve_type(scope, output));
        let awaited = awaited.filter(|ty| self.may_contain_lineage(ty));
        awaited.unwrap_or_else(|| self.resolve_type(scope, syntax))
    }

    /// The type that `id` denotes, with aliases expanded.
    pub fn resolve_type_id(&self, id: TypeId) -> Type {
        self.expand_alias(id, TypeList::default(), 0)
    }

    fn expand_alias(&self, id: TypeId, args: TypeList, depth: u32) -> Type {
        let alias = (self.get_type_item(id).kind == TypeKind::Alias)
            .then(|| self.get_type_definition(id))
            .flatten();
        match alias.map(|definition| &definition.kind) {
            Some(TypeDefKind::Alias(target)) => self.resolve_type_at_depth(
                &self.create_definition_scope(id, &args),
                target,
                depth + 1,
            ),
            _ => Type::UserDefined(id, args),
        }
    }

    fn resolve_type_at_depth(&self, scope: &TypeScope<'w>, syntax: &ir::Type, depth: u32) -> Type {
        let resolve = |ty: &ir::Type| self.resolve_type_at_depth(scope, ty, depth);
        match syntax {
            _ if depth > MAX_EXPANSION_DEPTH => Type::Unknown,
            ir::Type::Path(path) => self.resolve_path_type(scope, path, depth),
            ir::Type::Reference { referent: to, .. } => resolve(to),
            ir::Type::Tuple(elements) => Type::Tuple(elements.iter().map(resolve).collect()),
            ir::Type::Slice(element) => create_list_type(element, resolve(element)),
            ir::Type::Array(element, length) => Type::Collection(
                Arc::new(resolve(element)),
                self.evaluate_array_length(scope.module, length),
            ),
            ir::Type::Dyn(bounds) => {
                self.infer_from_bounds(scope, bounds, depth).unwrap_or_else(|| {
                    Type::External(bounds.first().map_or("", ir::Path::last).into())
                })
            }
            ir::Type::Impl(bounds) => {
                self.infer_from_bounds(scope, bounds, depth).unwrap_or(Type::Generic)
            }
            ir::Type::Unknown => Type::Unknown,
        }
    }

    fn evaluate_array_length(&self, module: Module, length: &ir::Expr) -> Option<i64> {
        let value = match &length.kind {
            ExprKind::Path(path) => {
                match self.resolve_path(module, &path.segments, Namespace::Value) {
                    PathResolution::Const(id) => {
                        &self
                            .get_const(id)
                            .definition(&self.get_source_file(id.unit).text)?
                            .body
                            .value
                    }
                    _ => return None,
                }
            }
            _ => length,
        };
        if let ExprKind::Int(length) = value.kind { Some(length) } else { None }
    }

    fn resolve_path_type(&self, scope: &TypeScope<'w>, path: &ir::Path, depth: u32) -> Type {
        let first = path.segments.first().map_or("", Name::as_str);
        let generic = scope.generics.iter().rfind(|(generic, _)| generic.name == first);
        match (first, generic, path.segments.len()) {
            ("Self", _, 1) => return scope.self_type.clone(),
            (_, Some((generic, Type::Unknown)), 1) => {
                return self
                    .infer_from_bounds(scope, &generic.bounds, depth + 1)
                    .unwrap_or(Type::Generic);
            }
            (_, Some((_, argument)), 1) => return argument.clone(),
            ("Self", _, _) | (_, Some(_), _) => return Type::Unknown,
            (_, _, 1) if stdlib::is_string_type(first) => return Type::Text,
            (_, _, 1) if stdlib::is_primitive(first) => return Type::Scalar,
            _ => {}
        }
        let args = || path.args.iter().map(|arg| self.resolve_type_at_depth(scope, arg, depth));
        let external = match self.resolve_path(scope.module, &path.segments, Namespace::Type) {
            PathResolution::Type(id) => return self.expand_alias(id, args().collect(), depth),
            PathResolution::External(external) => external,
            _ => return Type::Unknown,
        };
        if let Some(model_type) = self.engines.find_type(&external) {
            return Type::Modelled(model_type);
        }
        if let [ir::Type::Dyn(bounds)] = &path.args[..]
            && let Some(model_type) = self.find_modelled_trait_object(scope.module, bounds)
        {
            return Type::Modelled(model_type);
        }
        let name = external.last().cloned().unwrap_or_default();
        match (Container::from_name(find_standard_pointer(&name)), args().next()) {
            (Some(Container::Optional), first) => {
                Type::Optional(Arc::new(first.unwrap_or_default()))
            }
            (Some(Container::Collection), Some(first)) => create_list_type(&path.args[0], first),
            (Some(Container::Map), Some(_)) => {
                Type::Map(Arc::new(args().nth(1).unwrap_or_default()))
            }
            (Some(_), Some(first)) => first,
            (None, Some(state)) if is_state_extractor(&name) => state,
            _ if stdlib::is_non_zero_type(&name) => Type::Scalar,
            _ => Type::External(name),
        }
    }

    /// The modelled type of a `dyn` behind an owning pointer.
    pub(super) fn find_modelled_trait_object(
        &self,
        module: Module,
        bounds: &[ir::Path],
    ) -> Option<ModelTypeId> {
        bounds.iter().find_map(|bound| {
            match self.resolve_path(module, &bound.segments, Namespace::Type) {
                PathResolution::External(path) => self.engines.find_trait_object(&path),
                _ => None,
            }
        })
    }

    /// The type that the first informative bound implies.
    fn infer_from_bounds(
        &self,
        scope: &TypeScope<'w>,
        bounds: &[ir::Path],
        depth: u32,
    ) -> Option<Type> {
        bounds.iter().find_map(|bound| {
            let argument = || {
                bound
                    .args
                    .last()
                    .map(|arg| self.resolve_type_at_depth(scope, arg, depth))
                    .unwrap_or_default()
            };
            match TraitKind::from_name(bound.last()) {
                Some(TraitKind::Callable) => Some(Type::Callable),
                Some(TraitKind::Iterator) => Some(Type::Collection(Arc::new(argument()), None)),
                Some(TraitKind::Transparent) => Some(argument()),
                None => match self.resolve_path(scope.module, &bound.segments, Namespace::Type) {
                    PathResolution::Type(id) => Some(Type::user_defined(id)),
                    PathResolution::External(path) => {
                        self.engines.find_implementor(&path).map(Type::Modelled)
                    }
                    _ => None,
                },
            }
        })
    }
}

impl<'w> TypeScope<'w> {
    fn declare_generics(&mut self, generics: &'w [Generic]) {
        self.generics.extend(generics.iter().map(|generic| (generic, Type::Unknown)));
    }

    /// Binds each type parameter in `syntax` to the element of `args` with the same index.
    fn bind_generics(&mut self, syntax: &[ir::Type], args: &[Type]) {
        for (syntax, argument) in syntax.iter().zip(args) {
            if let ir::Type::Path(path) = syntax
                && let Some((_, bound)) =
                    self.generics.iter_mut().find(|(generic, _)| generic.name == path.last())
            {
                *bound = argument.clone();
            }
        }
    }

    pub fn is_generic(&self, name: &str) -> bool {
        self.generics.iter().any(|(generic, _)| generic.name == name)
    }
}

/// `element` is the type that `syntax` resolves to.
fn create_list_type(syntax: &ir::Type, element: Type) -> Type {
    let is_size = matches!(syntax, ir::Type::Path(path) if path.last() == "usize");
    Type::Collection(Arc::new(if is_size { Type::Size } else { element }), None)
}
