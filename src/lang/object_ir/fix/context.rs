//! The input of every fix: the loop-carried value, its engine's model and the loop's file.

use super::code::{Code, MethodCall};
use super::layout::Lines;
use crate::engines::{Effect, Engines, LineageRules, ModelType, ModelTypeId};
use crate::facts::{CallSite, LoopCarriedValue};
use crate::lang::object_ir::ir::{ExprId, ExprKind};
use crate::lang::obstacle::Obstacle;
use crate::source::{Name, NameHash, Span, Workspace};
use crate::symbols::LineageClass;
use crate::trace::RecursiveTraversal;

/// Stands for the truncated value in a model's code.
pub const VALUE: &str = "{value}";

const ACTION: &str = "count";

pub struct FixContext<'w> {
    pub workspace: &'w Workspace,
    pub engines: &'w Engines,
    pub carried: &'w LoopCarriedValue,
    pub code: Code<'w>,
    pub model_type: ModelTypeId,
    pub lineage: &'w LineageRules,
}

impl<'w> FixContext<'w> {
    /// Returns `None` if the lineage determines the result, as an autograd graph does.
    pub fn new(
        workspace: &'w Workspace,
        engines: &'w Engines,
        carried: &'w LoopCarriedValue,
    ) -> Option<Self> {
        let LineageClass::Modelled(model_type) = carried.class else { return None };
        let lineage = engines.get_lineage_rules(model_type).filter(|it| !it.needs_tracking)?;
        let code = Code::new(workspace, carried.header.file)?;
        Some(Self { workspace, engines, carried, code, model_type, lineage })
    }

    /// The types that have the value's lineage as a dimension.
    pub fn iter_host_types(&self) -> impl Iterator<Item = ModelTypeId> {
        let has_dimension = |ty: &ModelType| ty.dimensions.iter().any(|it| it.1 == self.model_type);
        self.engines.iter_types().filter(move |it| has_dimension(it.1)).map(|it| it.0)
    }

    /// The modelled effect of calling `method` on the value, or on one that has it as a dimension.
    pub fn get_effect(&self, method: &str) -> Option<Effect> {
        let mut types = [self.model_type].into_iter().chain(self.iter_host_types());
        let call = types.find_map(|ty| self.engines.find_method(ty, method))?;
        let first_step = call.dimensions.iter().flat_map(|it| &it.steps).next();
        Some(match (call.effect, first_step) {
            (Effect::Keep | Effect::Leave, Some(&step)) => self.engines.get_call(step).effect,
            (Effect::PipelinedAction, _) => Effect::Action,
            (effect, _) => effect,
        })
    }

    pub fn get_call_effect(&self, call_site: &CallSite) -> Option<Effect> {
        match self.engines.get_call(call_site.call?).effect {
            Effect::PipelinedAction => Some(Effect::Action),
            effect => Some(effect),
        }
    }

    /// The type of the value that a method call returns or changes, and not of one dimension.
    pub fn find_value_type(&self, call_site: &CallSite) -> Option<ModelTypeId> {
        let id = call_site.call?;
        self.engines.iter_types().find_map(|(ty, _)| {
            let call = self.engines.find_method(ty, &call_site.name)?;
            let is_match = call.id == id || call.dimensions.iter().any(|it| it.steps.contains(&id));
            is_match.then(|| call.returns.unwrap_or(ty))
        })
    }

    /// The non-truncating calls with `effect` that an iteration makes on the value.
    pub fn iter_calls(&self, effect: Effect) -> impl Iterator<Item = &'w CallSite> {
        let calls = self.carried.non_truncating_calls.iter();
        calls.filter(move |call_site| self.get_call_effect(call_site) == Some(effect))
    }

    pub fn has_truncation(&self, effect: Effect) -> bool {
        self.carried.truncations.iter().any(|it| self.get_call_effect(it) == Some(effect))
    }

    /// Whether `code` has a call, in `span`, with the name of a method that has `effect`.
    pub fn has_call(&self, code: &Code, span: Span, effect: Effect) -> bool {
        let names = self.engines.list_names_with_effects(&[effect]);
        code.iter_calls(span).any(|call| names.contains(&NameHash::new(call.name)))
    }

    /// Whether `code` has the name of a method with `effect`.
    pub fn mentions_method(&self, code: &Code, effect: Effect) -> bool {
        let names = self.engines.list_names_with_effects(&[effect]);
        names.iter().any(|name| code.index.attributes.contains_key(name))
    }

    /// The variable or field on which the chain `expr` only makes calls with `effects`.
    pub fn strip_calls(&self, code: &Code, expr: ExprId, effects: &[Effect]) -> ExprId {
        let has_effect =
            |call: &MethodCall| self.get_effect(call.name).is_some_and(|it| effects.contains(&it));
        code.iter_chain(expr).take_while(has_effect).last().map_or(expr, |call| call.receiver)
    }

    /// The source of `expr`, if evaluating it again gives the same value.
    pub fn as_stable_path<'a>(&self, code: &'a Code, expr: ExprId) -> Option<&'a str> {
        let is_field = |call: MethodCall| self.get_effect(call.name) != Some(Effect::Grow);
        code.as_path(expr).filter(|_| code.iter_chain(expr).all(is_field))
    }

    /// The statements of the model's truncation, each with the effect of its last call.
    pub fn iter_model_statements(&self) -> impl Iterator<Item = (&'w str, Option<Effect>)> {
        let statements =
            self.lineage.truncation_code.iter().flat_map(|code| code.split([';', '\n']));
        statements.map(str::trim).filter(|it| !it.is_empty()).map(|statement| {
            let call = statement.rsplit('.').next().unwrap_or_default();
            (statement, self.get_effect(call.split('(').next().unwrap_or_default()))
        })
    }

    /// The statements that materialize `path`, which has the type `ty`. A graph has no lineage of
    /// its own, and needs an action on each of its dimensions.
    pub fn build_actions(&self, ty: ModelTypeId, path: &str) -> Option<Lines> {
        let build = |ty, path: &str| {
            let effect = self.engines.find_method(ty, ACTION)?.effect;
            matches!(effect, Effect::Action | Effect::PipelinedAction)
                .then(|| format!("{path}.{ACTION}()"))
        };
        match self.engines.get_type(ty) {
            ModelType { class: None, dimensions, .. } if !dimensions.is_empty() => {
                dimensions.iter().map(|(name, ty)| build(*ty, &format!("{path}.{name}"))).collect()
            }
            _ => Some(vec![build(ty, path)?]),
        }
    }

    /// Once a local checkpoint mark is materialized, the persisted data is the only copy, and an
    /// unpersist deletes it.
    pub fn has_unpersist(&self) -> bool {
        self.mentions_method(&self.code, Effect::Unpersist)
    }

    pub fn may_lose_data(&self) -> bool {
        self.has_truncation(Effect::LocalMark) && self.has_unpersist()
    }

    /// Fails if later code in the function of `statement` may behave differently after a truncation.
    pub fn check_unobservable(&self, statement: ExprId) -> Result<(), Obstacle> {
        if self.carried.traversals.iter().any(|(it, _)| *it == RecursiveTraversal::Serializer) {
            return Err(Obstacle::Serialized);
        }
        let (code, Some(model)) = (&self.code, &self.lineage.fix) else { return Ok(()) };
        let function = code.get_function_span(statement);
        let is_used = |name: &&Name| {
            code.list_attributes(name).iter().any(|&it| function.contains(code.get_span(it)))
        };
        let is_qualified =
            |it| matches!(code.get_kind(it), ExprKind::Text(text) if text.contains('.'));
        match model.fails_after.iter().find(is_used) {
            Some(name) => Err(Obstacle::FailsAfter(name.clone())),
            None if model.drops_qualifiers && code.iter_exprs(function).any(is_qualified) => {
                Err(Obstacle::QualifiedColumns)
            }
            None => Ok(()),
        }
    }
}
