//! Excludes, from tokens alone, the functions whose loops cannot modify lineage. Most cannot, and
//! parsing them would be most of a run. `--exhaustive` disables this.

use std::sync::LazyLock;

use super::resolve::Program;
use super::stdlib::{self, Role};
use super::syntax::ir;
use crate::interpreter::{Context, Query};
use crate::source::NameHash;
use crate::symbols::{ArgumentKind, CallName, FunctionId, FunctionTable, Type, TypeTable};

static REPLACEMENTS: LazyLock<Vec<NameHash>> =
    LazyLock::new(|| stdlib::list_names_with_role(Role::Replacement).map(NameHash::new).collect());

static INSERTIONS: LazyLock<Vec<NameHash>> =
    LazyLock::new(|| stdlib::list_names_with_role(Role::Insertion).map(NameHash::new).collect());

static COMPOUND_ASSIGNMENTS: LazyLock<Vec<NameHash>> = LazyLock::new(|| {
    stdlib::list_operator_methods().map(|name| NameHash::new(&format!("{name}_assign"))).collect()
});

pub fn may_modify_lineage(program: &Program, context: Context, id: FunctionId) -> bool {
    let (function, caller) = (program.read_function(id), Caller { program, context, id });
    let calls_in_loops = || program.list_call_names(id).iter().filter(|call| call.is_in_loop);
    let replaces_value = |call: &CallName| match call.first_argument {
        ArgumentKind::Literal | ArgumentKind::NotCalled => false,
        // The dependence analysis does not see the receiver in `Vec::push(&mut list, element)`.
        ArgumentKind::Operator if INSERTIONS.contains(&call.name) => true,
        _ => REPLACEMENTS.contains(&call.name),
    };
    let may_write = |call: &CallName| {
        program.engines.may_store(call.name)
            || caller.may_call_writer(call.name, call.first_argument)
    };
    function.summary.has_loop_carried_assignment
        || function.summary.has_assigning_closure
        || context.call_graph.folds_or_recurses(id)
        || program.signature_contains(id, "Fn")
        || calls_in_loops().any(replaces_value)
        || caller.may_drive_iterator()
        || (function.summary.has_compound_assignment && caller.may_overload_assignment())
        || calls_in_loops().any(may_write)
}

/// The function that is being filtered.
struct Caller<'a> {
    program: &'a Program<'a>,
    context: Context<'a>,
    id: FunctionId,
}

impl Caller<'_> {
    /// No built-in model has a compound assignment, but a standalone file or a user's model may.
    fn may_overload_assignment(&self) -> bool {
        self.program.is_standalone(self.id.unit)
            || !self.program.workspace.models.is_empty()
            || COMPOUND_ASSIGNMENTS
                .iter()
                .any(|&name| self.may_call_writer(name, ArgumentKind::Other))
    }

    /// A `for` loop calls `next` without naming it.
    fn may_drive_iterator(&self) -> bool {
        let (program, unit, next) = (self.program, self.id.unit, NameHash::new("next"));
        let is_driven = |&callee: &FunctionId| {
            program.is_visible(unit, callee.unit)
                && self.is_writer(callee, ArgumentKind::None)
                && program.mentions_owner(unit, callee)
        };
        self.may_call_writer(next, ArgumentKind::None)
            && program.list_functions_named(next).iter().any(is_driven)
    }

    /// Whether any visible function called `name` modifies lineage through a parameter.
    fn may_call_writer(&self, name: NameHash, first_argument: ArgumentKind) -> bool {
        let (program, unit) = (self.program, self.id.unit);
        let query = Query::AnyCandidateModifies(program.get_crate(unit).root, name, first_argument);
        let compute = || {
            let candidates = program.list_functions_named(name).iter();
            let mut visible = candidates.filter(|callee| program.is_visible(unit, callee.unit));
            visible.any(|&callee| self.is_writer(callee, first_argument))
        };
        !program.list_functions_named(name).is_empty()
            && self.context.summaries.get_or_compute(query, compute)
    }

    /// The conditions are ordered from the cheapest, which need no parsing.
    fn is_writer(&self, callee: FunctionId, first_argument: ArgumentKind) -> bool {
        let program = self.program;
        let header_has = |text| program.signature_contains(callee, text);
        let writes_to_cell = || program.may_write_through_shared_reference(callee);
        let is_writable_lineage = |(parameter, ty): (&ir::Param, Type)| {
            (!parameter.ty.is_shared_reference() || writes_to_cell())
                && (ty == Type::Generic || program.may_contain_lineage(&ty))
        };
        let has_mut = header_has("mut");
        let modifies_lineage = || {
            (has_mut && header_has("Fn") && program.updates_generic_receiver(callee))
                || (program.iter_parameter_types(callee).any(is_writable_lineage)
                    && (program.returns_borrower(callee)
                        || self.context.modifies_arguments(callee)))
        };
        program.has_mutating_callback(callee)
            || ((has_mut || writes_to_cell())
                && program.accepts_first_argument(callee, first_argument)
                && modifies_lineage())
    }
}
