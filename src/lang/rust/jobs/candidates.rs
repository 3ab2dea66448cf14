//! Selects the functions and constants that can reach a key, with a substring search. No function
//! body is parsed in a crate that has no key.

use std::collections::BTreeSet;

use memchr::memmem::Finder;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::jobs::keys;
use crate::lang::rust::resolve::{ConstId, Module, Program};
use crate::lang::rust::syntax::ScopeKind;
use crate::source::NameHash;
use crate::symbols::FunctionTable;
use crate::symbols::{FunctionId, Type, UnitId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Item {
    Function(FunctionId),
    Const(ConstId),
}

/// The items that contain a key, reference a constant that does, or call such an item.
pub struct Candidates(BTreeSet<Item>);

impl Candidates {
    pub fn find(program: &Program) -> Self {
        let mut found = BTreeSet::new();
        let mut patterns: BTreeSet<&str> = keys::PATTERNS.into();
        let has_key = |(unit, _): (UnitId, _)| {
            let search = || keys::contains_pattern(&program.get_source_file(unit).text);
            *program.get_item_tree(unit).has_job_key.get_or_init(search)
        };
        if !Vec::from_iter(program.graph.iter_active_units()).into_par_iter().any(has_key) {
            return Self(found);
        }
        while !patterns.is_empty() {
            let new = find_items_containing(program, &patterns)
                .into_iter()
                .filter(|&item| found.insert(item));
            let name = |item| match item {
                Item::Const(id) => Some(program.get_const(id).name.as_str()),
                Item::Function(_) => None,
            };
            patterns = new.filter_map(name).collect();
        }
        Self(found)
    }

    /// Adds the callers of `callees`, and returns those that were not yet candidates.
    pub fn add_callers(&mut self, program: &Program, callees: &[Item]) -> Vec<Item> {
        find_callers(program, callees).into_iter().filter(|&item| self.0.insert(item)).collect()
    }

    pub fn remove(&mut self, item: Item) {
        self.0.remove(&item);
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn contains(&self, id: FunctionId) -> bool {
        self.0.contains(&Item::Function(id))
    }

    pub fn list_entry_points(&self, program: &Program) -> Vec<Item> {
        let is_entry_point = |item: &Item| match *item {
            Item::Const(id) => is_module_level(program, id),
            Item::Function(_) => true,
        };
        self.0.iter().copied().filter(is_entry_point).collect()
    }
}

fn list_checked_functions(program: &Program, unit: UnitId) -> impl Iterator<Item = FunctionId> {
    let (all, checks_tests) =
        (&program.get_item_tree(unit).functions, program.graph.includes_tests(unit));
    let checked = (0..).zip(all).filter(move |(_, function)| checks_tests || !function.is_test);
    checked.map(move |(index, _)| FunctionId { unit, index })
}

fn find_items_containing(program: &Program, patterns: &BTreeSet<&str>) -> Vec<Item> {
    let finders: Vec<_> = patterns.iter().map(Finder::new).collect();
    let contains_pattern =
        |text: &str| finders.iter().any(|finder| finder.find(text.as_bytes()).is_some());
    let mut found = Vec::new();
    let units: Vec<_> = program.graph.iter_active_units().map(|(unit, _)| unit).collect();
    let is_match = |&unit: &UnitId| contains_pattern(&program.get_source_file(unit).text);
    for unit in units.into_par_iter().filter(is_match).collect::<Vec<_>>() {
        let text = &program.get_source_file(unit).text;
        let in_function =
            |id: &FunctionId| contains_pattern(&text[program.get_function(*id).span.to_range()]);
        found.extend(list_checked_functions(program, unit).filter(in_function).map(Item::Function));
        for (index, constant) in (0..).zip(&program.get_item_tree(unit).consts) {
            let initializer =
                constant.definition(text).map(|it| &text[it.body.value.span.to_range()]);
            if initializer.is_some_and(contains_pattern) {
                found.push(Item::Const(ConstId { unit, index }));
            }
        }
    }
    found
}

fn find_callers(program: &Program, callees: &[Item]) -> Vec<Item> {
    let mut callees_by_name: FxHashMap<NameHash, Vec<FunctionId>> = FxHashMap::default();
    for callee in callees {
        if let Item::Function(id) = *callee {
            let name = program.get_function(id).name.as_str();
            for name in [name].into_iter().chain((name == "from").then_some("into")) {
                callees_by_name.entry(NameHash::new(name)).or_default().push(id);
            }
        }
    }
    // A name such as `new` matches most of a crate, so the caller must also name the type.
    let may_call = |caller: FunctionId, callee: FunctionId| {
        let is_method = program.get_signature(callee).is_some_and(|it| it.has_receiver);
        let text = &program.get_source_file(caller.unit).text
            [program.get_function(caller).span.to_range()];
        program.is_visible(caller.unit, callee.unit)
            && program.get_parent_impl(callee).filter(|_| !is_method).is_none_or(|owner| {
                let name = |block| &program.get_impl(block).type_name;
                program.get_parent_impl(caller).map(name) == Some(name(owner))
                    || text.contains(name(owner).as_str())
                    || get_conversion_source(program, callee)
                        .is_some_and(|from| text.contains(from))
            })
    };
    let calls_any_callee = |caller: &FunctionId| {
        let calls = program.get_item_tree(caller.unit).get_calls(program.get_function(*caller));
        let mut targets = calls.iter().filter_map(|call| callees_by_name.get(&call.name)).flatten();
        targets.any(|&callee| may_call(*caller, callee))
    };
    let units = program.graph.iter_active_units().filter(|_| !callees_by_name.is_empty());
    units
        .flat_map(|(unit, _)| list_checked_functions(program, unit))
        .filter(calls_any_callee)
        .map(Item::Function)
        .collect()
}

/// Returns `T` for the function of `impl From<T>`, because a caller of `into` may name only `T`.
fn get_conversion_source<'w>(program: &Program<'w>, id: FunctionId) -> Option<&'w str> {
    match program.iter_parameter_types(id).next()? {
        (_, Type::UserDefined(ty, _)) if program.get_function(id).name == "from" => {
            Some(&program.get_type_item(ty).name)
        }
        _ => None,
    }
}

/// Whether a constant is declared outside any function and any skipped test module.
fn is_module_level(program: &Program, id: ConstId) -> bool {
    let scope = |index| program.get_scope(Module { unit: id.unit, index });
    let is_skipped = |index| {
        let mut modules = program.get_item_tree(id.unit).modules.iter();
        !program.graph.includes_tests(id.unit)
            && modules.any(|it| it.is_test && it.inline_scope == Some(index))
    };
    std::iter::successors(Some(program.get_const(id).scope), |&index| scope(index).parent)
        .all(|index| scope(index).kind == ScopeKind::Module && !is_skipped(index))
}
