//! Resolves type annotations, and implements [`TypeTable`].

use super::inference::Query;
use super::{ExternalPath, Program, Symbol};
use crate::engines::ModelTypeId;
use crate::lang::object_ir::BuiltinType;
use crate::lang::object_ir::ir::TypeExpr;
use crate::source::{Location, Name};
use crate::symbols::{
    Constructor, FieldInfo, FieldKey, LineageClass, Type, TypeId, TypeTable, UnitId,
};

impl Program<'_> {
    pub fn resolve_type(&self, unit: UnitId, ty: &TypeExpr) -> Type {
        self.resolve_type_once(unit, ty, &mut Vec::new())
    }

    /// `aliases` holds the aliases that are being expanded, because one may contain itself.
    fn resolve_type_once(&self, unit: UnitId, ty: &TypeExpr, aliases: &mut Vec<usize>) -> Type {
        let mut resolve = |ty| self.resolve_type_once(unit, ty, aliases);
        match ty {
            TypeExpr::Named(_, arguments) => {
                let arguments: Vec<_> = arguments.iter().map(resolve).collect();
                let symbol = self.resolve_type_name(unit, ty);
                symbol.map_or(Type::Generic, |it| self.convert_to_type(&it, arguments, aliases))
            }
            TypeExpr::Tuple(elements) => Type::Tuple(elements.iter().map(resolve).collect()),
            TypeExpr::Nullable(inner) => Type::Optional(resolve(inner).into()),
            TypeExpr::List(element) => Type::Collection(resolve(element).into(), None),
            TypeExpr::Callable => Type::Callable,
            TypeExpr::Unit => Type::UNIT,
            TypeExpr::Unknown => Type::Generic,
        }
    }

    /// The type that `symbol` names.
    pub fn get_named_type(&self, symbol: &Symbol) -> Type {
        self.convert_to_type(symbol, Vec::new(), &mut Vec::new())
    }

    fn convert_to_type(
        &self,
        symbol: &Symbol,
        arguments: Vec<Type>,
        aliases: &mut Vec<usize>,
    ) -> Type {
        let mut expand = |unit, ty: &TypeExpr, address: usize| {
            if aliases.contains(&address) {
                return Type::Generic;
            }
            aliases.push(address);
            let expanded = self.resolve_type_once(unit, ty, aliases);
            aliases.pop();
            expanded
        };
        match symbol {
            Symbol::Class(id) => self.get_instance_type(self.get_companion_class(*id)),
            &Symbol::TypeAlias(unit, ty) => expand(unit, ty, std::ptr::from_ref(ty).addr()),
            Symbol::Variable(id)
                if let [assignment] = &self.get_module(id.unit)[id.variable].assignments[..]
                    && let Some(value) = assignment.source.as_value() =>
            {
                let address = std::ptr::from_ref(assignment).addr();
                expand(id.unit, &TypeExpr::Named(value, Vec::new()), address)
            }
            Symbol::External(path) if let Some(model) = self.find_model_type(path) => {
                Type::Modelled(model)
            }
            Symbol::External(path) => convert_library_type(self, path, arguments),
            _ => Type::Generic,
        }
    }

    /// A name that is not declared, as in a pasted snippet, is that of an engine in use.
    pub fn find_model_type(&self, path: &ExternalPath) -> Option<ModelTypeId> {
        self.engines.find_type(&path.segments).or_else(|| {
            let is_used = |&id: &ModelTypeId| self.uses_engine(self.engines.get_type(id).engine);
            let is_undeclared = !path.is_imported && path.segments.len() == 1;
            self.engines.iter_types_named(path.get_name()).filter(|_| is_undeclared).find(is_used)
        })
    }
}

fn convert_library_type(program: &Program, path: &ExternalPath, arguments: Vec<Type>) -> Type {
    let [first, last] =
        [arguments.first(), arguments.last()].map(|it| it.cloned().unwrap_or(Type::Generic));
    match (program.dialect.get_type)(path.get_name()) {
        Some(BuiltinType::Scalar) => Type::Scalar,
        Some(BuiltinType::Text) => Type::Text,
        Some(BuiltinType::List) => Type::Collection(first.into(), None),
        Some(BuiltinType::Map) => Type::Map(last.into()),
        Some(BuiltinType::Optional) => Type::Optional(first.into()),
        Some(BuiltinType::Tuple) if !arguments.is_empty() => {
            Type::Tuple(arguments.into_iter().collect())
        }
        Some(BuiltinType::Callable) => Type::Callable,
        Some(BuiltinType::Transparent) => first,
        None if path.is_imported => Type::External(path.get_name().clone()),
        // An undeclared name is most likely a type parameter.
        Some(BuiltinType::Top | BuiltinType::Tuple) | None => Type::Generic,
    }
}

impl TypeTable for Program<'_> {
    fn get_type_name(&self, id: TypeId) -> (&Name, Location) {
        let class = self.get_class(id);
        (&class.name, self.locate(id.unit, class.name_span))
    }

    fn get_model_type(&self, ty: &Type) -> Option<ModelTypeId> {
        if let Type::Modelled(id) = ty { Some(*id) } else { None }
    }

    fn get_lineage_class(&self, ty: &Type) -> Option<LineageClass> {
        self.engines.get_type(self.get_model_type(ty)?).class.map(LineageClass::Modelled)
    }

    fn may_contain_lineage(&self, ty: &Type) -> bool {
        match ty {
            Type::Generic => true,
            Type::UserDefined(id, _) => self.class_holds_lineage(*id),
            Type::Modelled(id) => self.engines.get_type(*id).has_lineage(),
            Type::Optional(inner) | Type::Collection(inner, _) | Type::Map(inner) => {
                self.may_contain_lineage(inner)
            }
            Type::Tuple(elements) => elements.iter().any(|it| self.may_contain_lineage(it)),
            _ => false,
        }
    }

    fn list_fields(&self, id: TypeId) -> Vec<FieldKey> {
        let classes = self.list_ancestors(id);
        let fields = classes.iter().flat_map(|&class| &self.get_class(class).fields);
        fields.map(|field| FieldKey::named(field.name.clone())).collect()
    }

    fn find_field(&self, _id: TypeId, _key: &FieldKey) -> Option<FieldInfo> {
        None
    }

    fn get_field_type(&self, owner: &Type, key: &FieldKey) -> Type {
        match owner {
            Type::UserDefined(id, _) => self.infer_type(Query::Field(*id, key.name.clone())),
            Type::Modelled(id) => {
                let dimension = self.engines.get_type(*id).find_dimension(&key.name);
                dimension.map(Type::Modelled).unwrap_or_default()
            }
            Type::Tuple(elements) => {
                key.as_index().and_then(|it| elements.get(it).cloned()).unwrap_or_default()
            }
            Type::Generic => Type::Generic,
            _ => Type::Unknown,
        }
    }

    fn is_recursive_field(&self, _id: TypeId, _key: &FieldKey, _class: LineageClass) -> bool {
        false
    }

    fn describe_constructor(&self, id: TypeId, _variant: Option<&Name>) -> Constructor {
        Constructor { name: self.get_class(id).name.clone(), container_count: 1, is_record: true }
    }

    fn list_class_types(&self, _class: LineageClass) -> Vec<TypeId> {
        Vec::new()
    }

    fn find_common_supertype(&self, left: TypeId, right: TypeId) -> Option<TypeId> {
        let others = self.list_ancestors(right);
        self.list_ancestors(left).iter().copied().find(|class| others.contains(class))
    }
}
