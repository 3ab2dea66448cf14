//! Collects what is known of each function, variable and field without interpreting any code.

use super::ir::{
    Assignment, AssignmentSource, ExprId, ExprKind, FunctionIndex, LoopControl, Module, Pattern,
    PatternId, Use, VariableId,
};
use super::liveness::find_conditionally_assigned;
use crate::source::NameHash;
use crate::symbols::{ArgumentKind, CallName};

#[derive(Default)]
pub struct Summary {
    pub last_loop_offset: Option<u32>,
    /// Every name that it mentions and that may be a function, each once.
    pub call_names: Vec<CallName>,
    /// The callees of its calls.
    pub callees: Vec<ExprId>,
    /// Its uses of the variables of other functions, and of names that the resolver looks up.
    pub outer_names: Vec<ExprId>,
    /// Its assignments to anything but its own variables, and the method calls that it discards.
    pub stores: Vec<Store>,
    /// The operands of its `return` expressions.
    pub returned: Vec<ExprId>,
    /// The slots that it may read on a path on which it has not assigned them.
    pub conditional_slots: Vec<u32>,
}

#[derive(Clone, Copy)]
pub enum Store {
    /// A target, and the expression that its value is taken from.
    Assignment(ExprId, Option<ExprId>),
    /// A callee, and the last argument.
    Call(ExprId, Option<ExprId>),
}

pub fn summarize_module(module: &mut Module) {
    for id in (0..module.exprs.len()).map(ExprId::new) {
        record_bindings(module, id);
        record_uses(module, id);
        record_terms(module, id);
    }
    for function in &mut module.functions {
        let names = &mut function.summary.call_names;
        names.sort_unstable_by_key(|call| call.name);
        names.dedup();
        for local in &mut function.locals {
            local.assignments.sort_by_key(|assignment| assignment.offset);
            local.uses.sort_by_key(|(offset, _)| *offset);
        }
    }
    for VariableId { function, slot } in find_conditionally_assigned(module) {
        get_summary(module, function).conditional_slots.push(slot);
    }
}

fn get_summary(module: &mut Module, function: FunctionIndex) -> &mut Summary {
    &mut module.functions[function.index()].summary
}

fn record_uses(module: &mut Module, id: ExprId) {
    let (function, offset) = (module[id].function, module[id].span.start);
    let mention = |name| CallName {
        name: NameHash::new(name),
        is_direct: true,
        is_in_loop: false,
        first_argument: ArgumentKind::Other,
    };
    let Module { exprs, functions, .. } = module;
    let (mut call_name, mut is_outer) = (None, false);
    match &exprs[id.index()].kind {
        ExprKind::Name(name) => (call_name, is_outer) = (Some(mention(name)), true),
        ExprKind::Variable(variable) => {
            let local = &functions[variable.function.index()].locals[variable.slot as usize];
            is_outer = variable.function != function;
            call_name = (is_outer || !local.definitions.is_empty()).then(|| mention(&local.name));
        }
        ExprKind::Attribute { base, name, .. } => {
            call_name = Some(mention(name));
            if let ExprKind::Variable(VariableId { function, slot }) = exprs[base.index()].kind {
                functions[function.index()].locals[slot as usize]
                    .uses
                    .push((offset, Use::Member(name.clone())));
            }
        }
        _ => {}
    }
    let summary = &mut functions[function.index()].summary;
    summary.call_names.extend(call_name);
    summary.outer_names.extend(is_outer.then_some(id));
    match exprs[id.index()].kind {
        ExprKind::Call { callee, .. } => summary.callees.push(callee),
        ExprKind::Discard(call)
            if let ExprKind::Call { callee, ref arguments } = exprs[call.index()].kind =>
        {
            summary.stores.push(Store::Call(callee, arguments.last().map(|it| it.value)));
        }
        ExprKind::Return(Some(value)) => summary.returned.push(value),
        ExprKind::Loop(_) => summary.last_loop_offset = summary.last_loop_offset.max(Some(offset)),
        _ => {}
    }
}

fn record_bindings(module: &mut Module, id: ExprId) {
    use AssignmentSource::{ElementOf, Other, Value};
    let end = |expr: ExprId| module[expr].span.end;
    let bindings = match &module[id].kind {
        &ExprKind::Assign(pattern, value) => vec![(pattern, Value(value), end(id))],
        &ExprKind::With { context, pattern: Some(pattern), .. } => {
            vec![(pattern, Value(context), end(context))]
        }
        ExprKind::Loop(syntax) if let LoopControl::For(pattern, iterable) = syntax.control => {
            vec![(pattern, ElementOf(iterable), end(iterable))]
        }
        ExprKind::Match(value, arms) => {
            arms.iter().map(|arm| (arm.pattern, Value(*value), end(*value))).collect()
        }
        ExprKind::Lambda(lambda) => {
            lambda.parameters.iter().map(|it| (it.0, Other, module[id].span.start)).collect()
        }
        &ExprKind::CompoundAssign(_, target, operand) => {
            let pattern = PatternId::new(module.patterns.len());
            let assignment = Assignment { pattern, source: Other, offset: end(id) };
            module.patterns.push(Pattern::Target(target));
            return record_target(module, target, assignment, Some(operand));
        }
        _ => return,
    };
    for (pattern, source, offset) in bindings {
        let mut targets = Vec::new();
        module.for_each_target(pattern, &mut |target| targets.push(target));
        for target in targets {
            record_target(
                module,
                target,
                Assignment { pattern, source, offset },
                source.as_value(),
            );
        }
    }
}

fn record_target(
    module: &mut Module,
    target: ExprId,
    assignment: Assignment,
    value: Option<ExprId>,
) {
    let function = module[target].function;
    match module[target].kind {
        ExprKind::Variable(variable) => {
            let locals = &mut module.functions[variable.function.index()].locals;
            locals[variable.slot as usize].assignments.push(assignment);
            if variable.function == function {
                return;
            }
        }
        ExprKind::Attribute { base, ref name, .. } if module.is_receiver(base) => {
            let is_whole = matches!(module[assignment.pattern], Pattern::Target(_));
            let (name, owner) = (name.clone(), module[function].owner);
            let field = module.classes[owner.index()].declare_field(&name);
            match assignment.source {
                AssignmentSource::Value(value) if is_whole => field.values.push(value),
                _ => field.is_mutable = true,
            }
        }
        _ => {}
    }
    get_summary(module, function).stores.push(Store::Assignment(target, value));
}

/// Records the variables that the assignment `id` adds up.
fn record_terms(module: &mut Module, id: ExprId) {
    let (sum, value) = match &module[id].kind {
        &ExprKind::Assign(pattern, value) if let Some(sum) = module.as_variable(pattern) => {
            (sum, value)
        }
        ExprKind::CompoundAssign(symbol, target, value)
            if let ExprKind::Variable(sum) = module[*target].kind
                && symbol == "+" =>
        {
            (sum, *value)
        }
        _ => return,
    };
    let (mut pending, offset) = (vec![value], module[id].span.end);
    while let Some(term) = pending.pop() {
        match module[term].kind {
            ExprKind::Binary(ref symbol, left, right) if symbol == "+" => {
                pending.extend([left, right])
            }
            ExprKind::Variable(variable)
                if variable != sum && variable.function == sum.function =>
            {
                let start = module[term].span.start;
                let uses = &mut module.functions[variable.function.index()].locals
                    [variable.slot as usize]
                    .uses;
                uses.push((start, Use::Term { sum, offset }));
            }
            _ => {}
        }
    }
}
