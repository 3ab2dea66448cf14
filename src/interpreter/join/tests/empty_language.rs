//! A language with one recursive type and no functions. A join makes no other query.

use crate::engines::ModelTypeId;
use crate::interpreter::{
    BodyId, Conventions, Frame, FrameId, FunctionReference, Interpreter, JumpTargetKind, Language,
    Value, Variable, Walker,
};
use crate::source::{FileId, Location, Name, NameHash, SourceError, Span};
use crate::symbols::*;

pub const ENTRY: FunctionId = FunctionId { unit: UnitId::new(0), index: 0 };
pub const NODE_TYPE: TypeId = TypeId { unit: UnitId::new(0), index: 0 };

static ENTRY_NAME: Name = Name::new_static("entry");

pub struct EmptyLanguage;

impl TypeTable for EmptyLanguage {
    fn get_type_name(&self, _: TypeId) -> (&Name, Location) {
        unreachable!()
    }

    fn get_model_type(&self, _: &Type) -> Option<ModelTypeId> {
        None
    }

    fn get_lineage_class(&self, _: &Type) -> Option<LineageClass> {
        unreachable!()
    }

    fn may_contain_lineage(&self, _: &Type) -> bool {
        unreachable!()
    }

    fn list_fields(&self, _: TypeId) -> Vec<FieldKey> {
        unreachable!()
    }

    fn find_field(&self, _: TypeId, _: &FieldKey) -> Option<FieldInfo> {
        unreachable!()
    }

    fn get_field_type(&self, _: &Type, _: &FieldKey) -> Type {
        unreachable!()
    }

    fn is_recursive_field(&self, _: TypeId, _: &FieldKey, _: LineageClass) -> bool {
        unreachable!()
    }

    fn describe_constructor(&self, _: TypeId, _: Option<&Name>) -> Constructor {
        unreachable!()
    }

    fn list_class_types(&self, _: LineageClass) -> Vec<TypeId> {
        unreachable!()
    }
}

impl FunctionTable for EmptyLanguage {
    fn list_functions(&self) -> Vec<FunctionId> {
        Vec::new()
    }

    fn list_functions_named(&self, _: NameHash) -> &[FunctionId] {
        unreachable!()
    }

    fn describe_function(&self, _: FunctionId) -> FunctionInfo<'_> {
        let span = Span::default();
        let name_location = Location { file: FileId::new(0), span };
        FunctionInfo {
            name: &ENTRY_NAME,
            name_location,
            span,
            has_body: false,
            is_async: false,
            is_test: false,
        }
    }

    fn describe_signature(&self, _: FunctionId) -> Option<Signature> {
        unreachable!()
    }

    fn list_parameters(&self, _: FunctionId, _: Option<&Type>) -> Vec<Parameter> {
        unreachable!()
    }

    fn get_return_type(&self, _: FunctionId, _: Option<&Type>) -> Option<Type> {
        unreachable!()
    }

    fn parse_body(&self, _: FunctionId) -> Result<Option<Span>, SourceError> {
        unreachable!()
    }

    fn summarize_body(&self, _: FunctionId) -> BodySummary {
        BodySummary { last_loop_offset: None }
    }

    fn list_call_names(&self, _: FunctionId) -> &[CallName] {
        unreachable!()
    }

    fn list_direct_callees(&self, _: FunctionId) -> Vec<FunctionId> {
        unreachable!()
    }

    fn may_fold(&self, _: FunctionId) -> bool {
        unreachable!()
    }

    fn is_exported(&self, _: FunctionId) -> bool {
        unreachable!()
    }
}

impl Language for EmptyLanguage {
    fn create_walker(&self, _: FunctionId) -> Box<dyn Walker + '_> {
        unreachable!()
    }

    fn get_conventions(&self) -> &'static Conventions {
        unreachable!()
    }

    fn contains_function_definition(&self, _: Location) -> bool {
        unreachable!()
    }
}

impl Walker for EmptyLanguage {
    fn create_function_frame(&self, _: &mut Interpreter, _: FunctionId, _: Option<&Type>) -> Frame {
        unreachable!()
    }

    fn interpret_function(&self, _: &mut Interpreter, _: Vec<Value>, _: JumpTargetKind) -> Value {
        unreachable!()
    }

    fn interpret_closure(&self, _: &mut Interpreter, _: BodyId, _: Vec<Value>) -> Value {
        unreachable!()
    }

    fn call_reference(
        &self,
        _: &mut Interpreter,
        _: &FunctionReference,
        _: Vec<Value>,
        _: Span,
    ) -> Value {
        unreachable!()
    }

    fn get_variable(&self, _: FrameId, _: usize) -> Option<Variable> {
        unreachable!()
    }

    fn get_accumulator(&self, _: BodyId, _: FrameId) -> Option<Variable> {
        unreachable!()
    }

    fn create_default(&self, _: &mut Interpreter, _: &Type, _: Span) -> Option<Value> {
        unreachable!()
    }
}
