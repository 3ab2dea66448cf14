//! Finds the jobs that Rust code builds.
//!
//! The few functions that can reach a configuration key are interpreted with constant propagation.
//! Each object that receives settings (a builder, a map or a command) is one job.

mod assignment;
mod call;
mod candidates;
mod control_flow;
mod conversion;
mod interpreter;
mod loops;
mod macros;
mod method;
mod object;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::resolve::Program;
use crate::jobs::code::select_jobs;
use crate::jobs::config::CodeJob;
use candidates::{Candidates, Item};
use interpreter::Interpreter;

pub fn find_jobs(program: &Program) -> Vec<CodeJob> {
    let candidates = add_transitive_callers(program, Candidates::find(program));
    let entries = candidates.list_entry_points(program).into_par_iter();
    let results: Vec<_> =
        entries.map(|entry| (entry, Interpreter::run(program, &candidates, entry))).collect();
    // The settings of an inlined function belong to the jobs of its callers.
    let inlined: FxHashSet<_> =
        results.iter().flat_map(|(_, result)| result.inlined_items.clone()).collect();
    let outermost = results.into_iter().filter(|(entry, _)| !inlined.contains(entry));
    select_jobs(outermost.flat_map(|(_, result)| result.variants).collect())
}

/// Adds the callers of the items that produce settings. Calls are matched only by name, so each
/// caller is interpreted, and is removed again if it produces no settings.
fn add_transitive_callers(program: &Program, mut candidates: Candidates) -> Candidates {
    let mut callees = candidates.list_entry_points(program);
    callees.retain(|&item| Interpreter::run(program, &candidates, item).produces_settings);
    while !callees.is_empty() {
        let callers = candidates.add_callers(program, &callees).into_par_iter();
        let unrelated: Vec<Item>;
        (callees, unrelated) = callers
            .partition(|&item| Interpreter::run(program, &candidates, item).produces_settings);
        unrelated.into_iter().for_each(|item| candidates.remove(item));
    }
    candidates
}
