//! The TOML format of an engine model. `docs/engine-models.md` describes it for users.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use super::LimitId;
use crate::source::{Build, Language, Name};

/// The latest format. Each earlier one is a subset of it.
pub const VERSION: u32 = 2;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Model {
    pub version: Spanned<u32>,
    /// A model with the name of an earlier one extends it.
    pub name: Name,
    pub title: Option<Name>,
    /// The languages in which its names have a meaning. The default is Rust.
    pub languages: Option<Vec<Language>>,
    /// Ways to run the engine that have their own measurements, each with the names that show it.
    #[serde(default)]
    pub variants: BTreeMap<Name, Vec<Name>>,
    /// Package or library names. A final `*` matches any suffix, and `*` alone any crate.
    #[serde(default)]
    pub crates: Vec<Name>,
    /// Modules of those crates whose names mean something else.
    #[serde(default)]
    pub except_modules: Vec<Name>,
    /// Identifiers that show that a standalone file with no imports uses this engine.
    #[serde(default)]
    pub hints: Vec<Name>,
    /// Whether names match with case and underscores ignored.
    pub loose_names: Option<bool>,
    #[serde(default, rename = "type")]
    pub types: Vec<TypeModel>,
    #[serde(default, rename = "call")]
    pub calls: Vec<CallModel>,
    #[serde(default, rename = "limit")]
    pub limits: BTreeMap<Name, Limit>,
    #[serde(default, rename = "remedy")]
    pub remedies: Vec<Remedy>,
    #[serde(default, rename = "callback")]
    pub callbacks: Vec<Callback>,
    #[serde(rename = "shape")]
    pub signature: Option<SignatureModel>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct TypeModel {
    pub id: Spanned<Name>,
    /// A `*` at either end matches any text.
    #[serde(default)]
    pub names: Vec<Name>,
    /// Traits whose boxed objects are this type.
    #[serde(default)]
    pub traits: Vec<Name>,
    /// The type whose lineage this one continues, as a builder continues a plan's.
    pub continues: Option<Spanned<Name>>,
    /// Present on the main type of a lineage class.
    pub lineage: Option<LineageRules>,
    pub other_methods: Option<OtherMethods>,
    pub counts: Option<CardinalitySource>,
    /// Further depths that a value has, each with the id of the type that describes it.
    #[serde(default)]
    pub dimensions: BTreeMap<Name, Spanned<Name>>,
    /// The id of the type of its columns, which a subscript with a name reads and assigns.
    pub columns: Option<Spanned<Name>>,
    /// Methods that show that an untyped value has this type.
    #[serde(default)]
    pub evident_methods: Vec<Name>,
    /// As `evident_methods`, where they are read and not called.
    #[serde(default)]
    pub evident_properties: Vec<Name>,
    /// The type of an untyped receiver that takes a value of this type as an argument.
    pub argument_of: Option<Spanned<Name>>,
    /// Whether it is a context manager inside which no lineage is tracked.
    #[serde(default)]
    pub suspends_tracking: bool,
    /// Whether it is evidence that lineage is recorded.
    pub tracked: Option<bool>,
    /// Whether a macro of the engine declares it in the user's code, so that it has any path.
    pub generated: Option<bool>,
}

/// The properties that the types of one lineage class share.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct LineageRules {
    /// What a diagnostic calls the lineage, such as "query plan".
    pub noun: Name,
    /// Whether a value used twice is copied, not shared.
    #[serde(default)]
    pub multiplies: bool,
    /// Whether only values derived from a `tracked` one have lineage.
    #[serde(default)]
    pub needs_tracking: bool,
    /// Whether a closure that is passed to an operation adds the lineage of its captured values.
    #[serde(default)]
    pub captures: bool,
    /// Whether it is truncated by a checkpoint mark and an action.
    #[serde(skip)]
    pub has_lazy_truncation: bool,
    #[serde(rename = "limit")]
    pub(super) limit_name: Option<Spanned<Name>>,
    /// The limit of the operations that name none.
    #[serde(skip)]
    pub limit: Option<LimitId>,
    /// The depth that the recommended interval stays within, if it is below the limits.
    pub safe_depth: Option<u64>,
    #[serde(rename = "remedy")]
    pub help: Option<String>,
    /// The code that truncates `{value}`.
    #[serde(rename = "cut")]
    pub truncation_code: Option<String>,
    /// The help for a value that an iteration uses twice.
    #[serde(rename = "exponential-remedy")]
    pub exponential_help: Option<String>,
    /// Present if the truncation preserves the program's result, so that a fix may insert it.
    pub fix: Option<TruncationFix>,
}

/// The requirements for inserting a truncation. A type that it reassigns must be copyable.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct TruncationFix {
    /// Path suffixes of the error type that it propagates, and of the result aliases for it.
    pub errors: Vec<Name>,
    /// The paths of the traits that it needs in scope.
    pub imports: Vec<Name>,
    /// Whether it also fixes exponential growth.
    pub stops_doubling: bool,
    /// Whether the columns of the truncated value lose their table qualifiers.
    pub drops_qualifiers: bool,
    /// Methods whose results it may fail on.
    pub fails_after: Vec<Name>,
}

/// What a method that no `call` lists does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OtherMethods {
    /// It is an opaque call.
    #[default]
    Unknown,
    /// It adds a level and returns the main type of the lineage class.
    Grow,
    /// It returns the same lineage.
    Keep,
    /// Its result has no lineage.
    Leave,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct CallModel {
    /// The types that it is a method or associated function of. `*` is any value of unknown type.
    /// With none it is a free function or a macro.
    #[serde(default)]
    pub on: Vec<Spanned<Name>>,
    #[serde(default)]
    pub names: Vec<Name>,
    /// For free functions: every function in a module of one of these names.
    #[serde(default)]
    pub modules: Vec<Name>,
    pub effect: Spanned<Effect>,
    /// A type's id, in brackets for a list of it, and then `?` for a `Result` or an `Option`.
    pub returns: Option<Spanned<Name>>,
    pub limit: Option<Spanned<Name>>,
    pub counts: Option<CardinalitySource>,
    /// The arguments that name columns, from 0 and not counting the receiver.
    #[serde(default)]
    pub column_names: Vec<usize>,
    pub folds: Option<FoldedArgument>,
    /// The names of its first parameters, so that a named argument has a position.
    #[serde(default)]
    pub parameters: Vec<Name>,
    /// The entry applies only if these parameters have these truth values.
    #[serde(default)]
    pub when: BTreeMap<Name, bool>,
    /// The effects on each dimension, in order. One that is not listed is kept.
    #[serde(default)]
    pub dimensions: BTreeMap<Name, Vec<Effect>>,
    /// The dimensions and parameters that a dimension, or the result's own `lineage`, is built on.
    #[serde(default)]
    pub from: BTreeMap<Name, Vec<Name>>,
    /// The depth that `grow` adds, if it is more than 1.
    pub levels: Option<u8>,
    /// How often the result of `grow` contains the receiver, if more than once.
    pub copies: Option<u8>,
    /// Whether its first argument names a column that it adds, replaces or removes.
    #[serde(default)]
    pub defines_column: bool,
    /// Whether its first argument, or else an earlier such call, bounds the rows of its result.
    #[serde(default)]
    pub limits_rows: bool,
    /// Whether it is a value, which naming it evaluates.
    #[serde(default)]
    pub property: bool,
    /// Whether it is in scope without an import.
    #[serde(default)]
    pub predefined: bool,
    /// The method of a workspace-defined subclass that it calls.
    pub delegate: Option<Name>,
    /// Whether it has a second input of the same lineage class.
    #[serde(default)]
    pub combines: bool,
    /// Whether a literal 0 as its argument makes it do nothing.
    #[serde(default)]
    pub unless_zero: bool,
    /// Whether it changes its receiver, and does not return a new value.
    #[serde(default)]
    pub in_place: bool,
    /// Why it does not truncate, for a call that is often mistaken for a truncation.
    pub note: Option<String>,
    /// For a serializer: the nesting limit of its decoder.
    pub decoder: Option<Decoder>,
}

/// An argument whose items the call chains, in addition to its effect.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FoldedArgument {
    /// From 0, and not counting the receiver.
    pub argument: usize,
    /// The name of an earlier call with the effect `fold`.
    pub with: Spanned<Name>,
}

/// The help for particular operations. It replaces that of their limit and their type.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Remedy {
    pub operations: Vec<Name>,
    /// If not empty, each iteration's operand must be one of these calls on the same receiver.
    #[serde(default)]
    pub comparisons: Vec<Name>,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// Returns a value with no lineage.
    Source,
    /// Adds a level above its receiver and its arguments of the same lineage class.
    Grow,
    /// Returns the same lineage.
    Keep,
    /// Adds a level above its arguments but not its receiver, as a flat builder does.
    Widen,
    /// Returns a new value without the lineage.
    #[serde(rename = "cut")]
    Truncate,
    /// Sets a checkpoint mark: a later action writes the value to storage and truncates it.
    Mark,
    /// Sets a checkpoint mark that needs no storage directory.
    LocalMark,
    Action,
    /// An action that runs on a derived value, unless its receiver is persisted or marked.
    PipelinedAction,
    Persist,
    Unpersist,
    /// Returns something without lineage.
    Leave,
    /// Chains the items of its argument.
    Fold,
    /// Calls its argument with its receiver, and returns the result.
    Apply,
    /// Calls its argument for each batch of a stream, and returns its receiver.
    Repeat,
    /// Stores a value under the name that it is given.
    Register,
    /// Returns the value that was stored under a name in its text, or else a source.
    Lookup,
    /// Takes the next item, if there is one, from its receiver.
    Receive,
    Serialize,
    /// Takes a training step.
    Train,
    /// Creates the context that checkpoint marks need.
    Context,
    /// Sets the checkpoint directory of the context.
    SetDirectory,
    /// Reads a setting that does not change while a loop runs.
    Setting,
}

impl Effect {
    /// Whether its result has the type of its receiver, unless the entry names another.
    pub fn returns_lineage(self) -> bool {
        use Effect::*;
        matches!(self, Grow | Keep | Widen | Truncate | Mark | LocalMark | Persist | Unpersist)
    }
}

impl Model {
    /// A key that version 1 does not have.
    pub fn find_version_2_key(&self) -> Option<&'static str> {
        let has_dimensions = self.types.iter().any(|ty| !ty.dimensions.is_empty())
            || self.calls.iter().any(|call| !call.dimensions.is_empty());
        let keys = [("languages", self.languages.is_some()), ("dimensions", has_dimensions)];
        keys.into_iter().find_map(|(key, is_used)| is_used.then_some(key))
    }
}

/// What the size of a collection, or a number, is proportional to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CardinalitySource {
    Columns,
    Items,
    Rows,
    Stream,
    Reader,
    Listing,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Limit {
    /// The operation that was measured, as a diagnostic names it.
    #[serde(rename = "of")]
    pub operation: Name,
    /// If empty, no bounded depth is too deep.
    #[serde(rename = "measured")]
    pub measurements: Vec<Measurement>,
    /// Replaces the type's `cut` in help. No fix is then offered, since the value has another type.
    #[serde(rename = "cut")]
    pub truncation_code: Option<String>,
    /// Whether the engine flattens a chain of it, so that only its size grows.
    #[serde(default, rename = "flat")]
    pub is_flat: bool,
    /// The limits that do not apply to a cycle that also has this operation.
    #[serde(default, rename = "replaces")]
    pub(super) replaced_names: Vec<Spanned<Name>>,
    #[serde(skip)]
    pub replaced: Vec<LimitId>,
    /// Replaces the type's help for this operation.
    #[serde(rename = "remedy")]
    pub help: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Measurement {
    /// The lowest depth at which the outcome was observed.
    pub depth: u64,
    /// The end of the range, if the depth varies between runs.
    #[serde(rename = "up-to")]
    pub max_depth: Option<u64>,
    pub outcome: Outcome,
    pub build: Option<Build>,
    /// The measurements of a variant that is in use replace the others.
    pub variant: Option<Name>,
    pub stack_mib: Option<u32>,
    /// Whether that is the stack of a thread that the engine starts itself.
    #[serde(default, rename = "own-stack")]
    pub is_engine_stack: bool,
    /// Where it fails, or what it costs.
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Overflow,
    Rejected,
    Slow,
}

impl Measurement {
    /// A `depth` from the setting `limits`.
    pub fn from_setting(depth: u64) -> Self {
        let detail = Some(format!("it reaches the configured depth limit of {depth}"));
        let (outcome, is_engine_stack) = (Outcome::Rejected, false);
        let (max_depth, build, stack_mib) = (None, None, None);
        Self { depth, max_depth, outcome, build, variant: None, stack_mib, is_engine_stack, detail }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Decoder {
    pub name: Name,
    /// The maximum nesting above a leaf that it accepts.
    #[serde(rename = "levels")]
    pub max_levels: u64,
    /// What a type must derive for a method of this name to be the serializer's.
    pub derive: Option<Name>,
    /// Whether a variant, a tuple and a list each count as a level, as in JSON.
    #[serde(default)]
    pub counts_containers: bool,
    /// Operations of which a left-deep chain is written flat.
    #[serde(default)]
    pub flattens: Vec<Name>,
    pub error: String,
}

/// A parameter of a trait's method whose argument the engine supplies.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Callback {
    #[serde(rename = "trait")]
    pub trait_name: Name,
    #[serde(default)]
    pub methods: Vec<Name>,
    /// The methods that register a function as such a callback, when their result decorates it.
    #[serde(default)]
    pub decorators: Vec<Name>,
    /// What the size of each collection argument is proportional to.
    pub counts: CardinalitySource,
    /// The id of the type of an untyped argument.
    pub argument: Option<Spanned<Name>>,
    #[serde(skip)]
    pub argument_type: Option<super::ModelTypeId>,
}

/// Recognizes the engine's type by its methods, in a DSL that names it differently.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct SignatureModel {
    #[serde(rename = "type")]
    pub ty: Spanned<Name>,
    pub transformations: Vec<Name>,
    /// The configuration key that sets the checkpoint directory.
    pub directory_setting: Option<Name>,
}

impl Limit {
    /// The measurements of `variant` if it has any, and else those of no variant.
    pub fn list_measurements(&self, variant: Option<&Name>) -> Vec<Measurement> {
        let variant =
            variant.filter(|_| self.measurements.iter().any(|it| it.variant.as_ref() == variant));
        self.measurements.iter().filter(|it| it.variant.as_ref() == variant).cloned().collect()
    }
}
