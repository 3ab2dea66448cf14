//! The three budgets that bound the time and memory of the analysis. Each counts steps. A verdict
//! that depends on code that a budget excluded becomes a warning or `unknown`.

use std::cell::Cell;

/// The steps of one interpretation. A step evaluates an expression or creates an instruction.
pub const INTERPRETER_STEPS: usize = 600_000;
/// The share of one call and its callees, which leaves steps for the calls after an expensive one.
pub const CALL_STEPS: usize = 60_000;
/// The share of a call after three full shares are spent, and of a recursive call that receives no
/// loop-carried value. No budget covers the paths through a parser or a visitor.
pub const REDUCED_CALL_STEPS: usize = 4_000;

/// The steps of all further interpretations for one function with loops: one for each calling
/// context, and one whenever a verdict depends on a call that was not inlined.
pub const CALLER_STEPS: usize = 100_000;
/// The simulation steps that count as one of those. They take about as much time.
pub const SIMULATION_STEPS_PER_CALLER_STEP: u64 = 8;

/// The steps that all simulations of one dependence cycle may take together. A step executes one
/// instruction, or creates or remeasures one lineage node.
const MAX_SIMULATION_STEPS: u64 = 20_000_000;
/// The same, for a search whose result can only refine a verdict that the trip count decides.
const MAX_REFINEMENT_STEPS: u64 = 300_000;
/// The lineage nodes that a simulation may hold at a time. Each takes about 200 bytes.
const MAX_SIMULATION_NODES: usize = 400_000;

/// The budget that prevented a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BudgetExhausted {
    #[error("the simulation budget of {MAX_SIMULATION_STEPS} steps is exhausted")]
    Steps,
    #[error("the simulation budget of {MAX_SIMULATION_NODES} lineage nodes is exhausted")]
    Nodes,
    #[error(
        "the interpreter budget of {INTERPRETER_STEPS} steps, or one call's share, is exhausted"
    )]
    Interpreter,
}

pub type Budgeted<T> = Result<T, BudgetExhausted>;

/// The budget of one dependence cycle, shared by all of its simulations.
pub struct SimulationBudget {
    step_count: Cell<u64>,
    max_step_count: Cell<u64>,
}

impl Default for SimulationBudget {
    fn default() -> Self {
        Self { step_count: Cell::new(0), max_step_count: Cell::new(MAX_SIMULATION_STEPS) }
    }
}

impl SimulationBudget {
    pub fn count_steps(&self) -> u64 {
        self.step_count.get()
    }

    /// Leaves at most the steps of a refinement.
    pub fn limit_to_refinement(&self) {
        self.max_step_count.update(|max| max.min(self.step_count.get() + MAX_REFINEMENT_STEPS));
    }

    pub fn charge_steps(&self, step_count: u64) -> Budgeted<()> {
        self.step_count.update(|total| total + step_count);
        if self.has_steps(0) { Ok(()) } else { Err(BudgetExhausted::Steps) }
    }

    pub fn has_steps(&self, step_count: u64) -> bool {
        self.step_count.get().saturating_add(step_count) <= self.max_step_count.get()
    }

    /// Nodes are freed when their simulation ends, so `node_count` does not accumulate.
    pub fn check_node_count(&self, node_count: usize) -> Budgeted<()> {
        if node_count <= MAX_SIMULATION_NODES { Ok(()) } else { Err(BudgetExhausted::Nodes) }
    }
}
