//! The input of every fix: the loop-carried value, its engine's model and the loop's function.

use super::function_code::FunctionCode;
use crate::engines::{Effect, LineageRules, ModelTypeId, TruncationFix};
use crate::facts::{CallSite, LoopCarriedValue};
use crate::lang::obstacle::Obstacle;
use crate::lang::rust::resolve::{Namespace, PathResolution, Program};
use crate::lang::rust::syntax::ir::{Expr, ExprKind};
use crate::source::Name;
use crate::symbols::LineageClass;
use crate::symbols::TypeTable;
use crate::trace::RecursiveTraversal;

pub struct FixContext<'w> {
    pub carried: &'w LoopCarriedValue,
    pub code: FunctionCode<'w>,
    pub model_type: ModelTypeId,
    pub lineage: &'w LineageRules,
}

impl<'w> FixContext<'w> {
    /// Fails if the engine does not truncate the value's type, or if the lineage
    /// determines the result, as an autograd graph does.
    pub fn new(program: &'w Program<'w>, carried: &'w LoopCarriedValue) -> Result<Self, Obstacle> {
        let model_type = program.get_model_type(&carried.ty).ok_or(Obstacle::IntermediateType)?;
        let lineage = match program.engines.get_lineage_rules(model_type) {
            Some(lineage) if lineage.needs_tracking => return Err(Obstacle::ChangesGradients),
            Some(lineage) if carried.class == LineageClass::Modelled(model_type) => lineage,
            _ => return Err(Obstacle::IntermediateType),
        };
        let function = carried.function.ok_or(Obstacle::NoPosition)?;
        let code = FunctionCode::new(program, function).ok_or(Obstacle::Macro)?;
        Ok(Self { carried, code, model_type, lineage })
    }

    /// The modelled effect of calling `method` on the value.
    pub fn get_effect(&self, method: &str) -> Option<Effect> {
        self.code.program.engines.find_method(self.model_type, method).map(|call| call.effect)
    }

    /// The non-truncating calls with `effect` that an iteration makes on the value.
    pub fn iter_calls(&self, effect: Effect) -> impl Iterator<Item = &'w CallSite> {
        self.carried
            .non_truncating_calls
            .iter()
            .filter(move |call_site| self.get_effect(&call_site.name) == Some(effect))
    }

    pub fn has_truncation(&self, effect: Effect) -> bool {
        self.carried
            .truncations
            .iter()
            .any(|truncation| self.get_effect(&truncation.name) == Some(effect))
    }

    /// Once a local checkpoint mark is materialized, the persisted data is the only copy, and an
    /// unpersist deletes it.
    pub fn may_lose_data(&self) -> bool {
        let program = self.code.program;
        let names = program.engines.list_names_with_effects(&[Effect::Unpersist]);
        let items = program.get_item_tree(self.code.id.unit);
        let mut calls = items.functions.iter().flat_map(|function| items.get_calls(function));
        self.has_truncation(Effect::LocalMark) && calls.any(|call| names.contains(&call.name))
    }

    /// The reason why later code may behave differently if the value is truncated.
    pub fn find_observer(&self) -> Option<Obstacle> {
        if self.carried.traversals.iter().any(|(it, _)| *it == RecursiveTraversal::Serializer) {
            return Some(Obstacle::Serialized);
        }
        let model = self.lineage.fix.as_ref()?;
        let call_chains =
            self.carried.operations.iter().flat_map(|operation| &operation.call_site.call_chain);
        let helpers = call_chains
            .chain(&self.carried.callers)
            .filter_map(|&it| self.code.find_enclosing_function(it));
        let may_conflict = |code: &FunctionCode| {
            let is_mentioned = |name: &Name| code.mentions_identifier(code.function.span, name);
            model.drops_qualifiers || model.fails_after.iter().any(is_mentioned)
        };
        helpers.chain([self.code]).filter(may_conflict).find_map(|code| {
            code.iter_expressions(code.function.span).find_map(|it| find_conflict(&code, model, it))
        })
    }
}

fn find_conflict(code: &FunctionCode, model: &TruncationFix, expr: &Expr) -> Option<Obstacle> {
    match &expr.kind {
        ExprKind::Method(call) if model.fails_after.contains(&call.name) => {
            Some(Obstacle::FailsAfter(call.name.clone()))
        }
        ExprKind::Call(callee, args)
            if model.drops_qualifiers
                && let ExprKind::Path(path) = &callee.kind
                && let PathResolution::External(path) = code.program.resolve_path(
                    code.get_module(),
                    &path.segments,
                    Namespace::Value,
                )
                && let Some(call) = code.program.engines.find_function(&path) =>
        {
            let names = call.column_names.iter().filter_map(|&index| args.get(index));
            names
                .flat_map(|name| code.iter_expressions(name.span))
                .any(|part| matches!(&part.kind, ExprKind::Text(text) if text.contains('.')))
                .then_some(Obstacle::QualifiedColumns)
        }
        _ => None,
    }
}
