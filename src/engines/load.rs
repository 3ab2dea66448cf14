//! Parses models and resolves their references to types and limits.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use serde::Deserialize;
use toml::Spanned;

use super::model::{CallModel, FoldedArgument, Model, SignatureModel, TypeModel, VERSION};
use super::{
    DimensionCall, Effect, Engine, EngineId, Engines, LimitId, ModelCall, ModelCallId, ModelType,
    ModelTypeId, OtherMethods, Receiver, StructuralSignature, Usage,
};
use crate::source::{Language, Name, NameHash, Position, SourceFile};

/// Later models take precedence, so those that claim any crate come first.
const BUILT_IN: &[&str] = &[
    include_str!("models/rust.toml"),
    include_str!("models/rdd.toml"),
    include_str!("models/boxed.toml"),
    include_str!("models/serializers.toml"),
    include_str!("models/sqlparser.toml"),
    include_str!("models/spark-connect.toml"),
    include_str!("models/spark-connect-rs.toml"),
    include_str!("models/polars.toml"),
    include_str!("models/datafusion.toml"),
    include_str!("models/candle.toml"),
    include_str!("models/sea-query.toml"),
    include_str!("models/sea-orm.toml"),
    include_str!("models/diesel.toml"),
    include_str!("models/python.toml"),
    include_str!("models/scala.toml"),
    include_str!("models/spark.toml"),
    include_str!("models/pyspark.toml"),
    include_str!("models/spark-scala.toml"),
    include_str!("models/pandas-on-spark.toml"),
    include_str!("models/polars-python.toml"),
    include_str!("models/pytorch.toml"),
];

#[derive(Debug, thiserror::Error)]
#[error(
    "invalid engine model at {}:{}:{}: {message}\n  | {line}",
    path.display(), position.line, position.column
)]
pub struct ModelError {
    path: PathBuf,
    position: Position,
    line: String,
    message: String,
}

/// The engine that a model extends, and whether its names are those of the language in use.
#[derive(Clone, Copy)]
struct Scope {
    engine: EngineId,
    is_visible: bool,
}

/// A byte range of a model, and an error message.
#[derive(Debug)]
struct ModelParseError(Range<usize>, String);

impl Engines {
    /// The built-in models, extended by `user_models`, with the names of Rust.
    pub fn load(user_models: &[SourceFile]) -> Result<Arc<Self>, ModelError> {
        Self::load_for(Language::Rust, user_models)
    }

    /// Without `user_models`, each language's result is built once for the process.
    pub fn load_for(
        language: Language,
        user_models: &[SourceFile],
    ) -> Result<Arc<Self>, ModelError> {
        static LOADED: Mutex<Vec<Arc<Engines>>> = Mutex::new(Vec::new());
        if !user_models.is_empty() {
            return Self::build(language, user_models).map(Arc::new);
        }
        let lock = || LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(engines) = lock().iter().find(|it| it.language == language) {
            return Ok(engines.clone());
        }
        let engines = Arc::new(Self::build(language, &[])?);
        lock().push(engines.clone());
        Ok(engines)
    }

    pub fn get_language(&self) -> Language {
        self.language
    }

    fn build(language: Language, user_models: &[SourceFile]) -> Result<Self, ModelError> {
        let mut engines = Self { language, ..Self::default() };
        for model in BUILT_IN.par_iter().map(|text| parse_model(text)).collect::<Vec<_>>() {
            model.and_then(|model| engines.add_model(model)).expect("a valid built-in model");
        }
        user_models.iter().try_for_each(|file| engines.extend(file))?;
        Ok(engines)
    }

    pub fn extend(&mut self, file: &SourceFile) -> Result<(), ModelError> {
        parse_model(&file.text).and_then(|model| self.add_model(model)).map_err(
            |ModelParseError(range, message)| {
                let position = file.get_position(range.start as u32);
                let line = file.get_line(position.line).into();
                ModelError { path: file.path.clone(), position, line, message }
            },
        )
    }
}

fn parse_model(text: &str) -> Result<Model, ModelParseError> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Spanned<u32>,
    }
    let check_version = |version: &Spanned<u32>| match *version.get_ref() {
        1..=VERSION => Ok(()),
        other => Err(ModelParseError(
            version.span(),
            format!("this release reads versions 1 to {VERSION} of the format, not {other}"),
        )),
    };
    match toml::from_str::<Model>(text) {
        Ok(model)
            if *model.version.get_ref() == 1
                && let Some(key) = model.find_version_2_key() =>
        {
            Err(ModelParseError(
                model.version.span(),
                format!("the key `{key}` requires version 2"),
            ))
        }
        Ok(model) => check_version(&model.version).map(|()| model),
        Err(error) => {
            // A model from a later release gets an error about its version, not its new keys.
            toml::from_str::<Versioned>(text)
                .map_or(Ok(()), |model| check_version(&model.version))?;
            Err(ModelParseError(error.span().unwrap_or_default(), error.message().into()))
        }
    }
}

impl Engines {
    fn add_model(&mut self, model: Model) -> Result<(), ModelParseError> {
        let index = self.engines.iter().position(|it| it.name == model.name).unwrap_or_else(|| {
            let (name, title) = (model.name.clone(), model.name);
            self.engines.push(Engine { name, title, ..Engine::default() });
            self.engines.len() - 1
        });
        let (id, engine) = (EngineId::new(index), &mut self.engines[index]);
        if let Some(title) = model.title {
            engine.title = title;
        }
        engine.loose_names = model.loose_names.unwrap_or(engine.loose_names);
        engine.crates.extend(model.crates.iter().map(|name| name.replace('-', "_").into()));
        engine.except_modules.extend(model.except_modules);
        engine.variants.extend(model.variants);
        let languages = model.languages.unwrap_or(vec![Language::Rust]);
        let scope = Scope { engine: id, is_visible: languages.contains(&self.language) };
        if scope.is_visible {
            let is_new =
                !self.hints.iter().any(|(_, known)| *known == id) && model.hints.is_empty();
            let packages = model.crates.iter().filter(|name| is_new && *name != "*");
            self.hints.extend(model.hints.iter().chain(packages).map(|hint| (hint.clone(), id)));
            engine.hints.extend(model.hints);
        }
        engine.remedies.extend(model.remedies);
        if engine.crates.is_empty() {
            let message = format!(
                "missing key `crates`, which is required because no earlier model is named `{}`",
                engine.name
            );
            return Err(ModelParseError(model.version.span(), message));
        }
        let limit_names: Vec<_> = model.limits.keys().cloned().collect();
        for (name, limit) in model.limits {
            match self.limit_names.get(&(id, name.clone())) {
                Some(earlier) => self.limits[earlier.index()] = limit,
                None => {
                    self.limit_names.insert((id, name), LimitId::new(self.limits.len()));
                    self.limits.push(limit);
                }
            }
        }
        for name in limit_names {
            let index = self.limit_names[&(id, name)].index();
            for replaced in std::mem::take(&mut self.limits[index].replaced_names) {
                let replaced = self.resolve_limit(id, Some(&replaced))?;
                self.limits[index].replaced.extend(replaced);
            }
        }
        model.types.into_iter().try_for_each(|ty| self.add_type(scope, ty))?;
        for mut callback in model.callbacks {
            callback.argument_type = self.resolve_optional_type(id, callback.argument.as_ref())?;
            self.callbacks.extend(scope.is_visible.then_some(callback));
        }
        model.calls.into_iter().try_for_each(|call| self.add_call(scope, call))?;
        model.signature.map_or(Ok(()), |signature| self.add_signature(id, signature))
    }

    fn add_signature(
        &mut self,
        engine: EngineId,
        signature: SignatureModel,
    ) -> Result<(), ModelParseError> {
        let SignatureModel { ty, mut transformations, mut directory_setting } = signature;
        let model_type = self.resolve_type(engine, ty.get_ref(), ty.span())?;
        for earlier in self.signatures.extract_if(.., |it| it.model_type == model_type) {
            transformations.extend(earlier.transformations);
            directory_setting = directory_setting.or(earlier.directory_setting);
        }
        let signature = StructuralSignature { model_type, transformations, directory_setting };
        self.signatures.insert(0, signature);
        Ok(())
    }

    fn resolve_type(
        &self,
        engine: EngineId,
        id: &str,
        span: Range<usize>,
    ) -> Result<ModelTypeId, ModelParseError> {
        // `rdd.context` is a type of another model.
        let find_engine = |(name, id)| {
            Some((self.iter_engine_ids().find(|&it| self.get_engine(it).name == name)?, id))
        };
        let (engine, id) = id.split_once('.').and_then(find_engine).unwrap_or((engine, id));
        let iter_types = || self.iter_types().filter(|(_, model_type)| model_type.engine == engine);
        let found = iter_types().find(|(_, model_type)| model_type.id == id).map(|(id, _)| id);
        found.ok_or_else(|| {
            report_unknown_name(
                "type",
                id,
                iter_types().map(|(_, model_type)| &model_type.id),
                span,
            )
        })
    }

    fn resolve_optional_type(
        &self,
        engine: EngineId,
        id: Option<&Spanned<Name>>,
    ) -> Result<Option<ModelTypeId>, ModelParseError> {
        id.map(|id| self.resolve_type(engine, id.get_ref(), id.span())).transpose()
    }

    fn resolve_limit(
        &self,
        engine: EngineId,
        name: Option<&Spanned<Name>>,
    ) -> Result<Option<LimitId>, ModelParseError> {
        let Some(name) = name else { return Ok(None) };
        let keys = self.limit_names.keys().filter(|(owner, _)| *owner == engine);
        let error =
            || report_unknown_name("limit", name.get_ref(), keys.map(|it| &it.1), name.span());
        self.limit_names.get(&(engine, name.get_ref().clone())).copied().map(Some).ok_or_else(error)
    }

    fn resolve_fold(
        &self,
        engine: EngineId,
        FoldedArgument { argument, with }: &FoldedArgument,
    ) -> Result<(usize, ModelCallId), ModelParseError> {
        let mut calls = self.iter_calls_named(with.get_ref());
        let fold = calls.find(|call| call.engine == engine && call.effect == Effect::Fold);
        fold.map(|fold| (*argument, fold.id)).ok_or_else(|| {
            let message = format!("no earlier call named `{with}` has the effect `fold`");
            ModelParseError(with.span(), message)
        })
    }

    fn add_type(&mut self, scope: Scope, mut ty: TypeModel) -> Result<(), ModelParseError> {
        let engine = scope.engine;
        let id = match self.resolve_type(engine, ty.id.get_ref(), ty.id.span()) {
            Ok(_) if ty.lineage.is_some() || ty.continues.is_some() => {
                let message = "`lineage` and `continues` cannot be set for an existing type";
                return Err(ModelParseError(ty.id.span(), message.into()));
            }
            Ok(earlier) => earlier,
            Err(_) => self.create_type(engine, &mut ty)?,
        };
        let column_type = self.resolve_optional_type(engine, ty.columns.as_ref())?;
        let argument_of = self.resolve_optional_type(engine, ty.argument_of.as_ref())?;
        for (name, described) in ty.dimensions {
            let described = self.resolve_type(engine, described.get_ref(), described.span())?;
            self.model_types[id.index()].dimensions.push((name, described));
        }
        let model_type = &mut self.model_types[id.index()];
        model_type.is_anonymous &= ty.names.is_empty();
        if scope.is_visible {
            ty.names.iter().for_each(|name| self.types.insert(name.clone(), id));
            ty.traits.iter().for_each(|name| self.traits.insert(name.clone(), id));
            let methods = ty.evident_methods.into_iter().map(|name| (name, Usage::Call));
            let properties = ty.evident_properties.into_iter().map(|name| (name, Usage::Property));
            methods
                .chain(properties)
                .for_each(|key| self.evidence.entry(key).or_default().push(id));
            model_type.names.extend(ty.names);
            model_type.traits.extend(ty.traits);
        }
        model_type.column_type = column_type.or(model_type.column_type);
        model_type.argument_of = argument_of.or(model_type.argument_of);
        model_type.suspends_tracking |= ty.suspends_tracking;
        model_type.other_methods = ty.other_methods.unwrap_or(model_type.other_methods);
        model_type.cardinality = ty.counts.or(model_type.cardinality);
        model_type.is_tracked = ty.tracked.unwrap_or(model_type.is_tracked);
        model_type.is_generated = ty.generated.unwrap_or(model_type.is_generated);
        Ok(())
    }

    /// Adds a type with its lineage, which a later model cannot change.
    fn create_type(
        &mut self,
        engine: EngineId,
        ty: &mut TypeModel,
    ) -> Result<ModelTypeId, ModelParseError> {
        let id = ModelTypeId::new(self.model_types.len());
        let class = match (&ty.continues, &ty.lineage) {
            (Some(continued), None) => {
                self.get_type(self.resolve_type(engine, continued.get_ref(), continued.span())?)
                    .class
            }
            (Some(continued), Some(_)) => {
                let message = "`continues` and `lineage` are mutually exclusive";
                return Err(ModelParseError(continued.span(), message.into()));
            }
            (None, lineage) => lineage.as_ref().map(|_| id),
        };
        let mut lineage = ty.lineage.take();
        if let Some(lineage) = &mut lineage {
            lineage.limit = self.resolve_limit(engine, lineage.limit_name.as_ref())?;
        }
        self.model_types.push(ModelType {
            engine,
            id: ty.id.get_ref().clone(),
            names: Vec::new(),
            is_anonymous: true,
            traits: Vec::new(),
            class,
            lineage,
            other_methods: OtherMethods::Unknown,
            cardinality: None,
            is_tracked: false,
            dimensions: Vec::new(),
            column_type: None,
            argument_of: None,
            suspends_tracking: false,
            is_generated: false,
        });
        Ok(id)
    }

    fn add_call(&mut self, scope: Scope, mut call: CallModel) -> Result<(), ModelParseError> {
        let engine = scope.engine;
        if !scope.is_visible {
            (call.names, call.modules, call.folds) = Default::default();
        }
        let receiver = |on: &Spanned<Name>| match on.get_ref().as_str() {
            "*" => Ok(Receiver::Any),
            id => self.resolve_type(engine, id, on.span()).map(Receiver::Type),
        };
        let receivers: Vec<_> = call.on.iter().map(receiver).collect::<Result<_, _>>()?;
        let returned = call.returns.as_ref().map(|returns| {
            let id = returns.get_ref().trim_end_matches('?');
            let element = id.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
            self.resolve_type(engine, element.unwrap_or(id), returns.span())
        });
        let returns = returned.transpose()?;
        let effect = *call.effect.get_ref();
        if matches!(effect, Effect::Source | Effect::Fold | Effect::Lookup | Effect::Repeat)
            && returns.is_none()
        {
            let effect = format!("{effect:?}").to_lowercase();
            let message =
                format!("missing key `returns`, which is required when `effect` is `{effect}`");
            return Err(ModelParseError(call.effect.span(), message));
        }
        let limit = self.resolve_limit(engine, call.limit.as_ref())?;
        let folded_argument = call.folds.map(|it| self.resolve_fold(engine, &it)).transpose()?;
        let find_parameter = |(name, &value): (&Name, &bool)| {
            let index = call.parameters.iter().position(|parameter| parameter == name);
            let error = || {
                report_unknown_name("parameter", name, call.parameters.iter(), call.effect.span())
            };
            index.map(|index| (index, value)).ok_or_else(error)
        };
        let conditions = call.when.iter().map(find_parameter).collect::<Result<_, _>>()?;
        let id = ModelCallId::new(self.calls.len());
        let name_hashes = call.names.iter().map(|name| NameHash::new(name)).collect();
        // Outside Rust, `modules` restricts the listed names.
        let is_module_wide = call.names.is_empty() || self.language == Language::Rust;
        self.module_calls.extend((is_module_wide && !call.modules.is_empty()).then_some(id));
        for name in call.names {
            if receivers.is_empty() {
                self.functions_by_name.insert(name.clone(), id);
            }
            self.calls_by_name.insert(name, id);
        }
        self.push_call(ModelCall {
            id,
            engine,
            name_hashes,
            receivers,
            modules: call.modules,
            effect,
            returns,
            returns_list: call.returns.as_ref().is_some_and(|it| it.get_ref().starts_with('[')),
            folded_argument,
            is_fallible: call.returns.is_some_and(|returns| returns.get_ref().ends_with('?')),
            limit,
            cardinality: call.counts,
            column_names: call.column_names,
            parameters: call.parameters,
            conditions,
            dimensions: Vec::new(),
            inputs: call.from,
            levels: call.levels.unwrap_or(1),
            copies: call.copies.unwrap_or(1),
            defines_column: call.defines_column,
            limits_rows: call.limits_rows,
            is_property: call.property,
            is_predefined: call.predefined,
            delegate: call.delegate,
            combines: call.combines,
            unless_zero: call.unless_zero,
            in_place: call.in_place,
            note: call.note,
            decoder: call.decoder,
        });
        let span = call.effect.span();
        call.dimensions.into_iter().try_for_each(|(name, effects)| {
            self.add_dimension_call(id, name, &effects, span.clone())
        })
    }

    fn push_call(&mut self, call: ModelCall) {
        for receiver in &call.receivers {
            if let (Receiver::Type(id), Effect::Mark | Effect::LocalMark) = (receiver, call.effect)
                && let Some(lineage) = &mut self.model_types[id.index()].lineage
            {
                lineage.has_lazy_truncation = true;
            }
        }
        self.calls.push(call);
    }

    /// Adds an unnamed call on the type of the dimension `name` for each of `effects`.
    fn add_dimension_call(
        &mut self,
        owner: ModelCallId,
        name: Name,
        effects: &[Effect],
        span: Range<usize>,
    ) -> Result<(), ModelParseError> {
        let call = self.get_call(owner).clone();
        let as_type =
            |receiver: &Receiver| if let Receiver::Type(id) = receiver { Some(*id) } else { None };
        let types = call.returns.into_iter().chain(call.receivers.iter().filter_map(as_type));
        let types: Vec<_> = types.map(|id| self.get_type(id)).collect();
        let Some((ty, has_own_lineage)) =
            types.iter().find_map(|it| Some((it.find_dimension(&name)?, it.class.is_some())))
        else {
            let known = types.iter().flat_map(|it| &it.dimensions).map(|(name, _)| name);
            return Err(report_unknown_name("dimension", &name, known, span));
        };
        let mut steps = Vec::new();
        for &effect in effects {
            let id = ModelCallId::new(self.calls.len());
            let (name_hashes, dimensions, inputs, column_names) = Default::default();
            steps.push(id);
            self.push_call(ModelCall {
                id,
                name_hashes,
                receivers: vec![Receiver::Type(ty)],
                effect,
                returns: (effect.returns_lineage() || effect == Effect::Source).then_some(ty),
                returns_list: false,
                limit: call.limit.filter(|_| !has_own_lineage),
                levels: if has_own_lineage { 1 } else { call.levels },
                dimensions,
                inputs,
                column_names,
                defines_column: false,
                limits_rows: false,
                in_place: false,
                note: None,
                ..call.clone()
            });
        }
        self.calls[owner.index()].dimensions.push(DimensionCall { name, ty, steps });
        Ok(())
    }
}

fn report_unknown_name<'a>(
    category: &str,
    name: &str,
    known: impl Iterator<Item = &'a Name>,
    span: Range<usize>,
) -> ModelParseError {
    let mut known: Vec<_> = known.map(|name| format!("`{name}`")).collect();
    known.sort();
    let choices = if known.is_empty() { "none".into() } else { known.join(", ") };
    ModelParseError(
        span,
        format!("unknown {category} `{name}`; defined before this point: {choices}"),
    )
}
