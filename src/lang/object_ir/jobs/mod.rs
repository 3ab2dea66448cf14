//! Finds the jobs that Python and Scala code builds.
//!
//! The few functions that can reach a configuration key are evaluated with constant propagation.
//! The shared interpreter does not fit: a job needs partly known strings with their locations, the
//! identity of objects that no model describes, and a result for each arm of a branch.

mod call;
mod control_flow;
mod evaluator;
mod library;
mod literals;
mod object;
mod variables;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ir::{ExprId, ExprKind, FunctionIndex, FunctionKind, Module};
use super::program::Program;
use crate::jobs::code::select_jobs;
use crate::jobs::config::{CodeJob, Setting};
use crate::jobs::{Layer, keys};
use crate::source::{Language, NameHash, Span};
use crate::symbols::{FunctionId, FunctionTable, UnitId};
use call::is_library_class;
use evaluator::Evaluator;
pub use literals::find_strings_and_comments;

pub fn find_jobs(program: &Program) -> Vec<CodeJob> {
    let units: Vec<_> = program.iter_units().collect();
    let has_pattern = |&unit: &UnitId| keys::contains_pattern(&program.get_source(unit).text);
    let units: Vec<_> = units.into_par_iter().filter(has_pattern).collect();
    if units.is_empty() {
        return Vec::new();
    }
    let seeds = units.par_iter().flat_map_iter(|&unit| find_seeds(program, unit));
    let mut pending: Vec<_> = seeds.collect();
    let users = index_users(program, &units);
    let (mut candidates, mut results) = (FxHashSet::default(), Vec::new());
    while !pending.is_empty() {
        pending.retain(|&id| {
            !is_library_class(program, program.get_owner(id)) && candidates.insert(id)
        });
        let evaluate = |id| (id, Evaluator::run(program, &candidates, id));
        let round: Vec<_> = std::mem::take(&mut pending).into_par_iter().map(evaluate).collect();
        // Names are matched without types, so only a function that has settings adds its users.
        for (id, result) in round {
            let names = result.produces_settings.then(|| list_defined_names(program, id));
            let mentioning = names.iter().flatten().filter_map(|name| users.get(name)).flatten();
            pending.extend(mentioning.filter(|user| program.mentions_owner(user.unit, id)));
            results.push((id, result));
        }
    }
    // The settings of an inlined function belong to the jobs of its callers.
    let inlined: FxHashSet<_> = results.iter().flat_map(|(_, it)| it.inlined.clone()).collect();
    results.retain(|(id, _)| !inlined.contains(id));
    results.sort_by_key(|(id, _)| *id);
    let mut jobs = select_jobs(results.into_iter().flat_map(|(_, it)| it.variants).collect());
    if program.dialect.language == Language::Python {
        jobs.iter_mut().for_each(mark_python_application);
    }
    jobs
}

/// Returns the spans of the strings and library constants of `module` that may be keys or options.
fn iter_key_spans(module: &Module) -> impl Iterator<Item = (FunctionIndex, Span)> {
    module.exprs.iter().filter_map(|expr| {
        let is_match = match &expr.kind {
            ExprKind::Text(text) => keys::may_configure_memory(text),
            ExprKind::Attribute { name, .. } => library::get_constant_key(name).is_some(),
            _ => false,
        };
        is_match.then_some((expr.function, expr.span))
    })
}

fn find_seeds(program: &Program, unit: UnitId) -> impl Iterator<Item = FunctionId> {
    iter_key_spans(program.get_module(unit)).map(move |(function, _)| function.in_unit(unit))
}

/// Returns the functions that mention each name.
fn index_users(program: &Program, units: &[UnitId]) -> FxHashMap<NameHash, Vec<FunctionId>> {
    let mut functions = program.list_functions();
    for &unit in units {
        let indices = 0..program.get_module(unit).functions.len();
        functions.extend(indices.map(|index| FunctionIndex::new(index).in_unit(unit)));
    }
    let mut users: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for id in functions {
        for call in &program.get_function(id).summary.call_names {
            users.entry(call.name).or_default().push(id);
        }
    }
    users
}

/// Returns the names through which other code can receive a key or a setting from the function.
fn list_defined_names(program: &Program, id: FunctionId) -> Vec<NameHash> {
    let (module, function) = (program.get_module(id.unit), program.get_function(id));
    let mut names = vec![program.get_call_name(id)];
    if matches!(function.kind, FunctionKind::Body | FunctionKind::Constructor) {
        let spans: Vec<_> = iter_key_spans(module).map(|(_, span)| span).collect();
        let has_key = |value: ExprId| spans.iter().any(|&span| module[value].span.contains(span));
        let locals = function.locals.iter().filter(|local| {
            local.assignments.iter().filter_map(|it| it.source.as_value()).any(has_key)
        });
        let fields = module[function.owner]
            .fields
            .iter()
            .filter(|it| it.values.iter().copied().any(has_key));
        names.extend(locals.map(|local| &local.name).chain(fields.map(|field| &field.name)));
    }
    names.into_iter().map(|name| NameHash::new(name)).collect()
}

/// A session that Python code creates is a Python application. A command may submit any other.
fn mark_python_application(job: &mut CodeJob) {
    let is_session =
        job.settings.iter().all(|it| it.layer == Layer::Code && it.key.starts_with("spark."));
    let first = job.settings.first().filter(|_| is_session).cloned();
    job.settings.extend(first.map(|it| Setting {
        key: keys::IS_PYTHON.into(),
        value: "true".into(),
        ..it
    }));
}
