//! Recognizes a DSL that has no source by the methods that a function calls on its values.

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use crate::engines::{Effect, MethodSet, ModelTypeId, StructuralSignature};
use crate::lang::rust::resolve::Program;
use crate::lang::rust::syntax::ir::{self, Expr, ExprKind, Pattern, Slot, Statement};
use crate::lang::rust::syntax::visit;
use crate::source::Span;
use crate::symbols::{FunctionId, FunctionTable};

/// The expression that a method chain starts with.
pub fn find_chain_base(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Method(call) => find_chain_base(&call.receiver),
        ExprKind::Try(operand) | ExprKind::Await(operand) => find_chain_base(operand),
        ExprKind::Deref(operand) | ExprKind::Reference { referent: operand, .. } => {
            find_chain_base(operand)
        }
        _ => expr,
    }
}

/// The variable that a method chain starts with, or that its first call receives.
pub fn find_root_variable(expr: &Expr) -> Option<Slot> {
    match &find_chain_base(expr).kind {
        ExprKind::Local(slot) => Some(*slot),
        ExprKind::Field(base, _) => find_root_variable(base),
        ExprKind::Call(_, arguments) => arguments.iter().find_map(find_root_variable),
        _ => None,
    }
}

/// The method calls on each group of variables that together match a structural signature.
pub fn find_dsl_calls(program: &Program, function: FunctionId) -> FxHashMap<Span, ModelTypeId> {
    let (engines, mut dsl_calls) = (program.engines, FxHashMap::default());
    let Some(body) = program.get_body(function) else { return dsl_calls };
    let mentions_context = |signature: &&StructuralSignature| {
        let engine = engines.get_engine(engines.get_type(signature.model_type).engine);
        program.mentions_any(function, &engine.hints)
    };
    let context_type = engines.signatures.iter().find(mentions_context).map(|it| it.model_type);
    let is_evidence = |call: &_| program.dsl_method_names.contains(call);
    if context_type.is_none()
        && !program.list_call_names(function).iter().any(|call| is_evidence(&call.name))
    {
        return dsl_calls;
    }
    for calls in group_method_calls(body).values() {
        let names = calls.iter().map(|(name, _)| *name);
        // With the engine's context in the function, one action is enough.
        let has_action = |&id: &ModelTypeId| {
            names
                .clone()
                .filter_map(|name| engines.find_method(id, name))
                .any(|it| it.effect == Effect::Action)
        };
        let matched = engines.match_signature(names.clone(), MethodSet::Partial);
        if let Some(id) = matched.or_else(|| context_type.filter(has_action)) {
            dsl_calls.extend(calls.iter().map(|&(_, span)| (span, id)));
        }
    }
    dsl_calls
}

/// Groups the method calls by variable. A variable is in the group of the one it is computed from.
fn group_method_calls(body: &ir::Body) -> FxHashMap<Slot, Vec<(&str, Span)>> {
    let (mut groups, mut calls) = (UnionFind::<Slot>::new(body.locals.len()), Vec::new());
    let mut merge = |target: Option<Slot>, source: &Expr| {
        if let Some((target, source)) = target.zip(find_root_variable(source)) {
            groups.union(target, source);
        }
    };
    visit::walk(&body.value, &mut |expr| match &expr.kind {
        ExprKind::Method(call) => {
            calls
                .extend(find_root_variable(expr).map(|slot| (slot, call.name.as_str(), expr.span)));
        }
        ExprKind::Assign(target, source) => merge(find_root_variable(target), source),
        ExprKind::Block(block) => {
            for statement in &block.statements {
                if let Statement::Let(binding) = statement
                    && let (Pattern::Bind { slot, .. }, Some(source)) =
                        (&binding.pattern, &binding.value)
                {
                    merge(Some(*slot), source);
                }
            }
        }
        _ => {}
    });
    let mut by_group: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (slot, name, span) in calls {
        by_group.entry(groups.find(slot)).or_default().push((name, span));
    }
    by_group
}
