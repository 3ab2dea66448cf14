//! An approximate call graph, built from names alone. It selects the functions to interpret, and
//! the interpreter resolves the actual callees.

use std::sync::OnceLock;

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::dependencies::Dependency;
use super::{CallName, FunctionId, FunctionTable};
use crate::source::NameHash;

/// A name that more functions share does not identify a callee by itself.
pub const MAX_CANDIDATES_FOR_RARE_NAME: usize = 4;
/// A longer call cycle is analyzed from one member, because all would take quadratic time.
const MAX_SHORT_CYCLE_LENGTH: usize = 8;

pub type RecursiveFunctions = FxHashMap<FunctionId, CycleMember>;

#[derive(Clone, Copy, PartialEq)]
pub struct CycleMember {
    /// The first function of the cycle, which identifies it.
    representative: FunctionId,
    /// Whether the recursion is analyzed from this function.
    is_entry: bool,
    is_short: bool,
}

pub struct CallGraph<'a> {
    table: &'a dyn FunctionTable,
    pub functions: Vec<FunctionId>,
    pub recursive_functions: RecursiveFunctions,
    callers_by_name: OnceLock<FxHashMap<NameHash, Vec<FunctionId>>>,
}

impl<'a> CallGraph<'a> {
    pub fn new(table: &'a dyn FunctionTable) -> Self {
        let functions = table.list_functions();
        let list_edges = |&caller: &FunctionId| {
            table.list_direct_callees(caller).into_iter().map(move |callee| (caller, callee))
        };
        let edges: Vec<_> = functions.par_iter().flat_map_iter(list_edges).collect();
        let graph = DiGraphMap::<_, (), FxBuildHasher>::from_edges(edges);
        let mut recursive_functions = RecursiveFunctions::default();
        for mut members in kosaraju_scc(&graph) {
            members.sort_unstable();
            let representative = members[0];
            for &id in &members {
                let calls_itself = graph.contains_edge(id, id);
                if members.len() > 1 || calls_itself {
                    let is_short = members.len() <= MAX_SHORT_CYCLE_LENGTH;
                    let is_entry = is_short || id == representative || calls_itself;
                    recursive_functions
                        .insert(id, CycleMember { representative, is_entry, is_short });
                }
            }
        }
        Self { table, functions, recursive_functions, callers_by_name: OnceLock::new() }
    }

    fn find_cycle_member(&self, id: FunctionId) -> Option<&CycleMember> {
        Dependency::Cycle(id).record();
        self.recursive_functions.get(&id)
    }

    /// The function that identifies the call cycle of `id`.
    pub fn get_cycle(&self, id: FunctionId) -> Option<FunctionId> {
        self.find_cycle_member(id).map(|member| member.representative)
    }

    /// Whether `id` is in a call cycle with many functions, such as a parser or a type checker.
    pub fn is_in_long_cycle(&self, id: FunctionId) -> bool {
        self.find_cycle_member(id).is_some_and(|member| !member.is_short)
    }

    fn is_cycle_entry(&self, id: FunctionId) -> bool {
        self.find_cycle_member(id).is_some_and(|member| member.is_entry)
    }

    fn has_loop(&self, id: FunctionId) -> bool {
        self.table.summarize_body(id).last_loop_offset.is_some()
    }

    pub fn may_repeat(&self, id: FunctionId) -> bool {
        self.has_loop(id) || self.get_cycle(id).is_some() || self.table.may_fold(id)
    }

    /// As [`Self::may_repeat`], without the recursions that cannot extend lineage.
    pub fn may_carry_lineage(&self, id: FunctionId) -> bool {
        self.has_loop(id)
            || self.table.may_fold(id)
            || (self.is_cycle_entry(id) && self.table.may_recurse_on_lineage(id))
    }

    /// Whether the function may pass a value to the next iteration without assigning it.
    pub fn folds_or_recurses(&self, id: FunctionId) -> bool {
        self.is_cycle_entry(id) || self.table.may_fold(id)
    }

    /// The file offset after which no loop starts in the function, if that is known.
    pub fn get_last_loop_offset(&self, id: FunctionId) -> Option<u32> {
        self.table.summarize_body(id).last_loop_offset.filter(|_| !self.folds_or_recurses(id))
    }

    fn list_call_names(&self, id: FunctionId) -> &'a [CallName] {
        Dependency::Body(id).record();
        self.table.list_call_names(id)
    }

    pub fn count_calls(&self, id: FunctionId) -> usize {
        self.list_call_names(id).len()
    }

    pub fn calls_any(&self, id: FunctionId, names: &[NameHash]) -> bool {
        self.list_call_names(id).iter().any(|call| names.contains(&call.name))
    }

    /// The functions that call `name` or pass it as an argument.
    pub fn list_callers_of_name(&self, name: NameHash) -> &[FunctionId] {
        Dependency::Mentions(name).record();
        let index = self.callers_by_name.get_or_init(|| {
            let mut index: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for &caller in &self.functions {
                for call in self.table.list_call_names(caller) {
                    let callers = index.entry(call.name).or_default();
                    if callers.last() != Some(&caller) {
                        callers.push(caller);
                    }
                }
            }
            index
        });
        index.get(&name).map_or(&[], Vec::as_slice)
    }

    /// The likely callers of `id`, with the tests last.
    pub fn list_callers(&self, id: FunctionId) -> Vec<FunctionId> {
        let table = self.table;
        let name = NameHash::new(table.describe_function(id).name);
        let may_call = |call: &CallName| {
            call.name == name && table.accepts_first_argument(id, call.first_argument)
        };
        let mut callers = self.list_callers_of_name(name).to_vec();
        callers.retain(|&caller| {
            table.is_visible(caller.unit, id.unit)
                && self.list_call_names(caller).iter().any(may_call)
        });
        // A caller of a method with a common name is in a file that mentions the method's type.
        if table.list_functions_named(name).len() > MAX_CANDIDATES_FOR_RARE_NAME
            || callers.len() > 4 * MAX_CANDIDATES_FOR_RARE_NAME
        {
            let by_unit = callers.chunk_by(|left, right| left.unit == right.unit);
            let mentioning = by_unit.filter(|callers| table.mentions_owner(callers[0].unit, id));
            callers = mentioning.flatten().copied().collect();
        }
        callers.sort_by_key(|&caller| table.describe_function(caller).is_test);
        callers
    }
}
