//! The engine models, one TOML file per engine, and lookups in them.

mod index;
mod load;
mod members;
mod model;

use rustc_hash::FxHashMap;
use smol_str::format_smolstr;

pub use crate::source::Build;
use crate::source::{Language, Name, NameHash, index_type};
use index::{NameIndex, matches_pattern, normalize_name};
pub use load::ModelError;
pub use members::Usage;
pub use model::{
    Callback, CardinalitySource, Decoder, Effect, Limit, LineageRules, Measurement, OtherMethods,
    Outcome, Remedy, TruncationFix,
};

index_type! {
    EngineId;
    /// A modelled type.
    ModelTypeId;
    LimitId;
    ModelCallId;
}

/// All models, with the names of one language. An id means the same in every language.
#[derive(Default)]
pub struct Engines {
    language: Language,
    /// Text that shows that a file uses an engine.
    hints: Vec<(Name, EngineId)>,
    evidence: FxHashMap<(Name, Usage), Vec<ModelTypeId>>,
    engines: Vec<Engine>,
    model_types: Vec<ModelType>,
    limits: Vec<Limit>,
    limit_names: FxHashMap<(EngineId, Name), LimitId>,
    calls: Vec<ModelCall>,
    types: NameIndex<ModelTypeId>,
    traits: NameIndex<ModelTypeId>,
    calls_by_name: NameIndex<ModelCallId>,
    /// Those of the calls that have no receiver.
    functions_by_name: NameIndex<ModelCallId>,
    /// The calls that match every function of a module.
    module_calls: Vec<ModelCallId>,
    pub callbacks: Vec<Callback>,
    /// In reverse order of definition.
    pub signatures: Vec<StructuralSignature>,
}

#[derive(Default)]
pub struct Engine {
    pub name: Name,
    pub title: Name,
    pub hints: Vec<Name>,
    /// In order of definition.
    pub remedies: Vec<Remedy>,
    pub variants: Vec<(Name, Vec<Name>)>,
    crates: Vec<Name>,
    except_modules: Vec<Name>,
    loose_names: bool,
}

pub struct ModelType {
    pub engine: EngineId,
    id: Name,
    pub names: Vec<Name>,
    /// Whether it has no name in any language, as a type that only describes a dimension.
    pub is_anonymous: bool,
    traits: Vec<Name>,
    /// The main type of its lineage class, or `None` if it has no lineage.
    pub class: Option<ModelTypeId>,
    lineage: Option<LineageRules>,
    pub other_methods: OtherMethods,
    pub cardinality: Option<CardinalitySource>,
    pub is_tracked: bool,
    pub dimensions: Vec<(Name, ModelTypeId)>,
    pub column_type: Option<ModelTypeId>,
    pub argument_of: Option<ModelTypeId>,
    pub suspends_tracking: bool,
    pub is_generated: bool,
}

/// What a call does to one dimension.
#[derive(Clone)]
pub struct DimensionCall {
    pub name: Name,
    pub ty: ModelTypeId,
    /// Each is applied to the result of the previous one.
    pub steps: Vec<ModelCallId>,
}

#[derive(Clone)]
pub struct ModelCall {
    pub id: ModelCallId,
    pub engine: EngineId,
    name_hashes: Vec<NameHash>,
    receivers: Vec<Receiver>,
    modules: Vec<Name>,
    pub effect: Effect,
    pub returns: Option<ModelTypeId>,
    /// Whether the result is wrapped in a result or optional type.
    pub is_fallible: bool,
    pub returns_list: bool,
    /// The index of an argument whose items it also chains, and the call that describes the chain.
    pub folded_argument: Option<(usize, ModelCallId)>,
    pub limit: Option<LimitId>,
    pub cardinality: Option<CardinalitySource>,
    pub column_names: Vec<usize>,
    pub parameters: Vec<Name>,
    /// The index of a parameter, and the truth value under which this entry applies.
    pub conditions: Vec<(usize, bool)>,
    pub dimensions: Vec<DimensionCall>,
    /// The inputs of a dimension or of `lineage`, as names of dimensions and parameters.
    pub inputs: std::collections::BTreeMap<Name, Vec<Name>>,
    pub levels: u8,
    pub copies: u8,
    pub defines_column: bool,
    pub limits_rows: bool,
    pub is_property: bool,
    is_predefined: bool,
    pub delegate: Option<Name>,
    pub combines: bool,
    pub unless_zero: bool,
    pub in_place: bool,
    pub note: Option<String>,
    pub decoder: Option<Decoder>,
}

#[derive(Clone, Copy, PartialEq)]
enum Receiver {
    Type(ModelTypeId),
    Any,
}

pub struct StructuralSignature {
    pub model_type: ModelTypeId,
    transformations: Vec<Name>,
    pub directory_setting: Option<Name>,
}

impl Engines {
    pub fn get_engine(&self, id: EngineId) -> &Engine {
        &self.engines[id.index()]
    }

    pub fn iter_engine_ids(&self) -> impl Iterator<Item = EngineId> + use<> {
        (0..self.engines.len()).map(EngineId::new)
    }

    pub fn get_type(&self, id: ModelTypeId) -> &ModelType {
        &self.model_types[id.index()]
    }

    pub fn iter_types(&self) -> impl DoubleEndedIterator<Item = (ModelTypeId, &ModelType)> {
        self.model_types
            .iter()
            .enumerate()
            .map(|(index, model_type)| (ModelTypeId::new(index), model_type))
    }

    pub fn get_call(&self, id: ModelCallId) -> &ModelCall {
        &self.calls[id.index()]
    }

    pub fn get_limit(&self, id: LimitId) -> &Limit {
        &self.limits[id.index()]
    }

    pub fn get_lineage_rules(&self, id: ModelTypeId) -> Option<&LineageRules> {
        self.get_type(self.get_type(id).class?).lineage.as_ref()
    }

    /// A limit for user-defined recursive types.
    pub fn find_recursive_type_limit(&self, name: &str) -> Option<LimitId> {
        self.limit_names
            .get(&(self.get_type(self.get_recursive_type()).engine, name.into()))
            .copied()
    }

    /// The model type that describes every user-defined recursive type.
    pub fn get_recursive_type(&self) -> ModelTypeId {
        let is_recursive = |(_, model_type): &(ModelTypeId, &ModelType)| {
            model_type.id == "recursive" && self.get_engine(model_type.engine).name == "rust"
        };
        self.iter_types().find(is_recursive).expect("the built-in model of Rust").0
    }

    /// The modelled type at a path that starts with its crate's name.
    pub fn find_type(&self, path: &[Name]) -> Option<ModelTypeId> {
        let find_in_module = || self.find_type_in_module(path);
        self.find_type_in(path, &self.types, |_| true).or_else(find_in_module)
    }

    /// The modelled types that have this name in some crate.
    pub fn iter_types_named(&self, name: &str) -> impl Iterator<Item = ModelTypeId> {
        let is_match = |(pattern, id): &&(Name, ModelTypeId)| {
            self.get_engine(self.get_type(*id).engine).matches_name(pattern, name)
        };
        self.types.iter_candidates(name).filter(is_match).map(|(_, id)| *id)
    }

    /// The modelled type of a boxed object of this trait.
    pub fn find_trait_object(&self, path: &[Name]) -> Option<ModelTypeId> {
        self.find_type_in(path, &self.traits, |_| true)
    }

    /// The model of an unboxed implementor of this trait, which only has a cardinality.
    pub fn find_implementor(&self, path: &[Name]) -> Option<ModelTypeId> {
        self.find_type_in(path, &self.traits, |model_type| model_type.class.is_none())
    }

    fn find_type_in(
        &self,
        path: &[Name],
        names: &NameIndex<ModelTypeId>,
        is_match: impl Fn(&ModelType) -> bool,
    ) -> Option<ModelTypeId> {
        let last = path.last()?;
        let is_owned_match = |(pattern, id): &&(Name, ModelTypeId)| {
            let (model_type, engine) =
                (self.get_type(*id), self.get_engine(self.get_type(*id).engine));
            engine.matches_name(pattern, last)
                && (model_type.is_generated || self.owns_path(model_type.engine, path))
                && is_match(model_type)
        };
        // A user's model takes precedence over a built-in one, and a name over a pattern.
        names.iter_candidates(last).find(is_owned_match).map(|(_, id)| *id)
    }

    fn iter_calls_named<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a ModelCall> {
        self.iter_calls_in(&self.calls_by_name, name)
    }

    fn iter_calls_in<'a>(
        &'a self,
        index: &'a NameIndex<ModelCallId>,
        name: &str,
    ) -> impl Iterator<Item = &'a ModelCall> {
        let calls =
            index.iter_candidates(name).map(|(pattern, call)| (pattern, self.get_call(*call)));
        calls
            .filter(move |(pattern, call)| self.get_engine(call.engine).matches_name(pattern, name))
            .map(|(_, call)| call)
    }

    /// A method or associated function of a modelled type.
    pub fn find_method(&self, model_type: ModelTypeId, name: &str) -> Option<&ModelCall> {
        self.iter_calls_named(name)
            .find(|call| call.receivers.contains(&Receiver::Type(model_type)))
    }

    /// The model of a method on a value of unknown type, in a crate that uses the engines for which
    /// `is_in_use` holds.
    pub fn find_untyped_method(
        &self,
        name: &str,
        is_in_use: impl Fn(EngineId) -> bool,
    ) -> Option<&ModelCall> {
        self.iter_calls_named(name)
            .find(|call| call.receivers.contains(&Receiver::Any) && is_in_use(call.engine))
    }

    /// The free function or macro at a path that starts with its crate's name.
    pub fn find_function(&self, path: &[Name]) -> Option<&ModelCall> {
        if self.language != Language::Rust {
            return self.iter_functions(path).find(|call| call.conditions.is_empty());
        }
        let (name, modules) = path.split_last()?;
        let owned = |call: &&ModelCall| {
            call.receivers.is_empty() && self.get_engine(call.engine).owns_path(path)
        };
        let in_module =
            |call: &&ModelCall| call.modules.iter().any(|module| modules.contains(module));
        let is_function = name.starts_with(char::is_lowercase)
            && modules.iter().all(|module| !module.starts_with(char::is_uppercase));
        let qualified = modules.last().map(|module| format_smolstr!("{module}::{name}"));
        let mut names = qualified.iter().chain([name]);
        names
            .find_map(|name| self.iter_calls_in(&self.functions_by_name, name).find(owned))
            .or_else(|| {
                self.module_calls
                    .iter()
                    .map(|&id| self.get_call(id))
                    .filter(|_| is_function)
                    .filter(in_module)
                    .find(owned)
            })
    }

    /// The hashes of every name that has one of these effects.
    pub fn list_names_with_effects(&self, effects: &[Effect]) -> Vec<NameHash> {
        let calls = self.calls.iter().filter(|call| {
            effects.contains(&call.effect)
                || (call.folded_argument.is_some() && effects.contains(&Effect::Fold))
        });
        calls.flat_map(|call| call.name_hashes.clone()).collect()
    }

    /// Whether a call of this name may change its receiver, or what a later call returns.
    pub fn may_store(&self, hash: NameHash) -> bool {
        let mut calls = self.calls_by_name.iter_by_hash(hash).map(|id| self.get_call(*id));
        calls.any(|call| call.in_place || matches!(call.effect, Effect::Register | Effect::Lookup))
    }

    /// The hashes of one engine's names with an effect.
    pub fn list_engine_names(&self, engine: EngineId, effect: Effect) -> Vec<NameHash> {
        let calls = self.calls.iter().filter(|call| call.engine == engine && call.effect == effect);
        calls.flat_map(|call| call.name_hashes.clone()).collect()
    }

    /// Returns the model type whose structural signature matches `methods`.
    /// [`MethodSet::Complete`] also requires a transformation.
    pub fn match_signature<'a>(
        &self,
        methods: impl Iterator<Item = &'a str> + Clone,
        method_set: MethodSet,
    ) -> Option<ModelTypeId> {
        let is_match = |signature: &&StructuralSignature| {
            self.matches_signature(signature, methods.clone(), method_set)
        };
        self.signatures.iter().find(is_match).map(|signature| signature.model_type)
    }

    fn matches_signature<'a>(
        &self,
        signature: &StructuralSignature,
        methods: impl Iterator<Item = &'a str> + Clone,
        method_set: MethodSet,
    ) -> bool {
        let engine = self.get_engine(self.get_type(signature.model_type).engine);
        let calls = methods.clone().filter_map(|name| self.find_method(signature.model_type, name));
        let call_effects: Vec<_> = calls.map(|call| call.effect).collect();
        let has = |effects: &[Effect]| effects.iter().any(|effect| call_effects.contains(effect));
        let transforms = || {
            methods.clone().any(|name| {
                signature.transformations.iter().any(|pattern| engine.matches_name(pattern, name))
            })
        };
        let has_mark = has(&[Effect::Mark, Effect::LocalMark]);
        let has_cache = has(&[Effect::Persist]) && (has_mark || has(&[Effect::Action]));
        (has_cache && method_set == MethodSet::Partial) || ((has_mark || has_cache) && transforms())
    }
}

impl ModelType {
    /// Whether its values are trait objects from a library, which any value can be boxed into.
    pub fn is_boxed(&self) -> bool {
        self.class.is_some() && !self.traits.is_empty() && self.other_methods == OtherMethods::Leave
    }
}

impl Engine {
    fn matches_name(&self, pattern: &str, name: &str) -> bool {
        match self.loose_names {
            true => matches_pattern(pattern, name, normalize_name),
            false => matches_pattern(pattern, name, str::bytes),
        }
    }

    /// Whether a crate of this name belongs to the engine by name, and not through `*`.
    pub fn has_crate(&self, name: &str) -> bool {
        self.crates
            .iter()
            .any(|pattern| pattern.len() > 1 && matches_pattern(pattern, name, str::bytes))
    }

    pub fn claims_any_crate(&self) -> bool {
        self.crates.iter().any(|pattern| pattern.as_bytes() == b"*")
    }

    pub fn crates(&self) -> &[Name] {
        &self.crates
    }

    /// Any module on the path may be the crate, since other crates re-export whole engines.
    fn owns_path(&self, path: &[Name]) -> bool {
        let modules = path.split_last().map_or(path, |(_, modules)| modules);
        (self.claims_any_crate() || modules.iter().any(|module| self.has_crate(module)))
            && !modules.iter().any(|module| self.except_modules.contains(module))
    }
}

/// Which of a type's methods are known.
#[derive(Clone, Copy, PartialEq)]
pub enum MethodSet {
    /// Those that the type declares.
    Complete,
    /// Those that one function calls.
    Partial,
}
