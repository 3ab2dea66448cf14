//! Derives a verdict from a simulation result and a trip count.

use super::conditions::list_growth_thresholds;
use super::cycle::DependenceCycle;
use super::growth_rate::GrowthRate;
use super::slice::Slice;
use super::trip_count::find_source_phis;
use super::worst_case::{DepthTrend, SimulationResult};
use crate::facts::{ExponentialGrowth, Verdict};
use crate::symbols::LineageClass;
use crate::trace::{
    Depth, Literal, LoopCarriedVariable, Op, Phi, PhiKind, TripCountBound, UnboundedCause,
    visit_reachable,
};

pub struct Classification {
    pub verdict: Verdict,
    /// The largest number of consecutive iterations without a truncation.
    pub untruncated_iterations: Option<u64>,
    pub max_depth: Option<u64>,
}

impl Classification {
    pub const UNKNOWN: Self =
        Self { verdict: Verdict::Unknown, untruncated_iterations: None, max_depth: None };
}

/// Returns `None` for a value that grows only once, such as a flat builder.
pub fn classify_cycle(
    slice: &Slice,
    rate: &GrowthRate,
    result: &SimulationResult,
    bound: TripCountBound,
    initial_depth: Depth,
) -> Option<Classification> {
    let (trip_count, observed, step) =
        (bound.as_known(), &result.observations, rate.depth_per_iteration);
    let unscale = |value: u64| value.saturating_mul(slice.scale as u64);
    let count_iterations = |depth: u64| (depth as f64 / step).ceil() as u64;
    let simulated_depth = result.upper_bound.map(|depth| depth as u64);
    let (start, (lowest, highest)) = (initial_depth.get_total().unwrap_or(1), result.depth_range);
    let growth = observed.peak_depth as f64 - start as f64;
    // The substitutes in `if delta > tolerance` may keep the simulation out of that branch.
    let is_growth_unobserved = highest as u64 <= start
        && observed.is_period_approximate
        && !list_growth_thresholds(slice.cycle).is_empty();
    let grows_once = !observed.has_exited && growth <= 2.0 * step && !is_growth_unobserved;
    let (verdict, iterations, depth) = match result.trend {
        // The rate without truncations is never reached, and the inner loop has its own verdict.
        DepthTrend::Truncated
            if ((highest - lowest) as f64) < step && truncates_in_inner_loop(slice) =>
        {
            let max_depth = simulated_depth.map(unscale);
            let verdict = Verdict::Truncated;
            return Some(Classification { verdict, untruncated_iterations: None, max_depth });
        }
        DepthTrend::Truncated if observed.is_period_approximate => {
            (Verdict::Truncated, None, simulated_depth.map(unscale))
        }
        DepthTrend::Truncated => {
            let period = unscale(count_iterations((highest - lowest) as u64) + 1);
            (Verdict::Truncated, min_known(Some(period), trip_count), simulated_depth.map(unscale))
        }
        DepthTrend::Converges if grows_once && trip_count.is_none_or(|count| count > 2) => {
            return None;
        }
        // A counter stops the growth: `if added < 10 { plan = plan.filter(..); added += 1 }`.
        DepthTrend::Converges
            if !observed.is_period_approximate && !observed.is_inner_trip_count_approximate =>
        {
            let add_last_iteration = |depth: u64| unscale(depth + step.ceil() as u64);
            let iterations = count_iterations(add_last_iteration(observed.peak_depth as u64) - 1);
            let depth = simulated_depth.map(add_last_iteration);
            (Verdict::Bounded, min_known(Some(iterations), trip_count), depth)
        }
        _ => {
            let verdict = match bound {
                TripCountBound::Known(_) | TripCountBound::Small => Verdict::Bounded,
                TripCountBound::PerColumn => Verdict::PerColumn,
                TripCountBound::PerItem => Verdict::PerItem,
                TripCountBound::Unbounded(_) => Verdict::Unbounded,
            };
            let depth = trip_count.and(simulated_depth).map(unscale);
            let iterations = depth.map(|depth| count_iterations(depth.max(1) - 1));
            (verdict, min_known(iterations, trip_count), depth)
        }
    };
    let max_depth = min_known(depth, trip_count.and_then(|count| rate.predict_depth(count)));
    Some(Classification { verdict, untruncated_iterations: iterations, max_depth })
}

/// Whether an inner loop truncates the cycle, and another or the same one extends it.
fn truncates_in_inner_loop(slice: &Slice) -> bool {
    let loop_depth = slice.cycle.get_loop().loop_depth;
    let instructions = slice.instructions.iter().map(|&id| &slice.trace[id]);
    let inner = instructions.filter(|it| it.loop_depth > loop_depth).map(|it| &it.op);
    let truncates = |op: &Op| match op {
        Op::Event(event) => event.kind.is_mark(),
        _ => matches!(op, Op::Truncate { .. }),
    };
    inner.clone().any(truncates) && { inner }.any(|op| matches!(op, Op::Grow(_)))
}

fn min_known(left: Option<u64>, right: Option<u64>) -> Option<u64> {
    left.into_iter().chain(right).min()
}

/// Tightens `bound` where the structure of `cycle` limits the depth, and corrects `rate` for a
/// balanced tree. Returns `None` if the depth only follows the nesting of the input, as the
/// result of a recursive-descent parser does.
pub fn refine_bound(
    cycle: &DependenceCycle,
    variable: &LoopCarriedVariable,
    rate: &mut GrowthRate,
    bound: TripCountBound,
) -> Option<TripCountBound> {
    let record = cycle.get_loop();
    let is_user_defined = matches!(variable.class, LineageClass::UserDefined(_));
    // `Node(build(left_half), build(right_half))`
    let joins_halves = variable.is_recursion_result
        && (is_user_defined || recurses_on_subsets(cycle))
        && rate.exponential_growth != ExponentialGrowth::Never;
    let is_balanced = joins_halves || is_pairwise_balancing(cycle);
    if !is_balanced
        && variable.is_recursion_result
        && matches!(cycle.trace[record.trip_count].op, Op::Unbounded(_))
    {
        return None;
    }
    if is_balanced || (variable.is_recursion_result && bound == TripCountBound::Small) {
        rate.exponential_growth = ExponentialGrowth::Never;
        return Some(TripCountBound::Small);
    }
    let is_limited = (record.has_counter_check && is_user_defined)
        || (bound == TripCountBound::Unbounded(UnboundedCause::Condition)
            && descends_existing_value(cycle));
    Some(if is_limited { bound.min(TripCountBound::Small) } else { bound })
}

/// Whether each recursive call receives a selection of a collection, such as one side of a
/// partition, so that each element reaches one call.
fn recurses_on_subsets(cycle: &DependenceCycle) -> bool {
    let trace = cycle.trace;
    cycle.get_loop().phis.iter().filter(|phi| matches!(phi.kind, PhiKind::Length)).any(|phi| {
        let lengths = visit_reachable([phi.next], |id, pending| {
            if let Op::Select { then, otherwise, .. } = trace[id].op {
                pending.extend([then, otherwise]);
            }
        });
        lengths.iter().all(|&id| matches!(trace[id].op, Op::Select { .. } | Op::AtMost(_)))
    })
}

/// Whether the loop combines the elements of a collection until few are left, so that their depth
/// is logarithmic: `while terms.len() > 1 { terms = terms.chunks(2).map(combine).collect() }`.
fn is_pairwise_balancing(cycle: &DependenceCycle) -> bool {
    let tests_length = |&(condition, _): &Literal| {
        let phis = find_source_phis(cycle.trace, cycle.loop_id, condition);
        phis.iter().any(|phi| matches!(phi.kind, PhiKind::Length))
    };
    cycle
        .phis
        .iter()
        .all(|phi| phi.get_variable().is_some_and(|variable| variable.is_in_collection))
        && cycle.has_member(|op| matches!(op, Op::Element(_)))
        && cycle.trace.list_back_edge_conditions(cycle.loop_id).iter().any(tests_length)
}

/// Whether another variable moves to a child of its value in each iteration, so that the loop ends
/// within that value's depth: `while let Node(inner) = cursor { cursor = inner; .. }`.
fn descends_existing_value(cycle: &DependenceCycle) -> bool {
    let trace = cycle.trace;
    let descends = |phi: &Phi| {
        let reached = visit_reachable([(phi.next, false)], |(id, is_below), pending| {
            let op = &trace[id].op;
            if id > phi.id && matches!(op, Op::Child(_) | Op::Select { .. } | Op::Element(_)) {
                let is_below = is_below || matches!(op, Op::Child(_));
                trace.for_each_parent(id, |parent| pending.push((parent, is_below)));
            }
        });
        reached.contains(&(phi.id, true))
    };
    let mut phis = cycle.get_loop().phis.iter();
    phis.any(|phi| phi.get_variable().is_some() && !cycle.contains(phi.id) && descends(phi))
}
