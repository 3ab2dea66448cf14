//! The upper bounds on a number that the guards before a loop imply.

use rustc_hash::FxHashMap;

use crate::trace::Operator::{Add, And, Div, Eq, Lt, Mul, Or, Sub};
use crate::trace::{InstructionId, Literal, Op, Trace, ZERO, visit_reachable};

/// A sum is expanded through at most this many operators.
const MAX_SUM_DEPTH: u8 = 4;

/// Returns the constant bound on `term` that a condition implies: 10 for `n + 1`, given `n < 10`.
pub fn find_implied_bound(
    trace: &Trace,
    term: InstructionId,
    (condition, outcome): Literal,
    cache: &mut FxHashMap<Literal, Option<i64>>,
) -> Option<i64> {
    if !trace[condition].has_comparison {
        return None;
    }
    // A condition cannot read a later instruction, but it may read the operands of a later sum.
    let base = trace.split_offset(term).0;
    if condition < base && !matches!(trace[base].op, Op::Binary(Add | Sub | Div, ..)) {
        return None;
    } else if let Some(&cached) = cache.get(&(condition, outcome)) {
        return cached;
    }
    let mut recurse = |literal| find_implied_bound(trace, term, literal, cache);
    let bound = match (&trace[condition].op, outcome) {
        (&Op::Not(operand), _) => recurse((operand, !outcome)),
        (&(Op::Guard(left, right) | Op::Binary(And, left, right)), true)
        | (&Op::Binary(Or, left, right), false) => {
            recurse((left, outcome)).into_iter().chain(recurse((right, outcome))).min()
        }
        (&Op::Binary(And | Or, left, right), _) => {
            recurse((left, outcome)).zip(recurse((right, outcome))).map(|(x, y)| x.max(y))
        }
        (&Op::Binary(Lt, left, right), true) => derive_bound(trace, term, left, right, -1),
        (&Op::Binary(Lt, left, right), false) => derive_bound(trace, term, right, left, 0),
        (&Op::Binary(Eq, left, right), true) => derive_bound(trace, term, left, right, 0),
        _ => None,
    };
    cache.insert((condition, outcome), bound);
    bound
}

/// Returns the constant bound on `term` that follows from `low <= high + slack`.
fn derive_bound(
    trace: &Trace,
    term: InstructionId,
    low: InstructionId,
    high: InstructionId,
    slack: i64,
) -> Option<i64> {
    let ((term_base, term_offset), (low_base, low_offset)) =
        (trace.split_offset(term), trace.split_offset(low));
    let slack = slack.saturating_sub(low_offset);
    let derive = |term, low, high| derive_bound(trace, term, low, high, slack);
    let bound = match (&trace[term_base].op, &trace[low_base].op) {
        _ if let Some(bound) = sum_terms(trace, [(term_base, 1), (low_base, -1), (high, 1)]) => {
            bound.saturating_add(slack)
        }
        (_, &Op::Max(left, right)) => {
            derive(term_base, left, high).or_else(|| derive(term_base, right, high))?
        }
        // `(end + 1 - start) / stride`, given a bound on `(end - start) / stride`.
        (&Op::Binary(Div, dividend, stride), &Op::Binary(Div, other, divisor))
            if stride == divisor && term_base != low_base =>
        {
            let excess = sum_terms(trace, [(dividend, 1), (other, -1), (ZERO, 1)])?.max(0) as u64;
            let excess = excess.div_ceil(trace.as_int(stride).unwrap_or(1).max(1) as u64);
            derive(low_base, low_base, high)?.saturating_add(excess as i64)
        }
        // The same, given `end - start <= count * stride`.
        (&Op::Binary(Div, dividend, stride), _)
            if let Op::Binary(Mul, factor, count) = trace[high].op
                && factor == stride =>
        {
            trace.as_int(count)?.saturating_add(derive(dividend, low_base, ZERO)?.max(0))
        }
        _ => return None,
    };
    Some(bound.saturating_add(term_offset))
}

/// Returns a constant that a sum of terms, each with its sign, does not exceed. Its unknowns must
/// cancel, except for lengths that are subtracted.
fn sum_terms(trace: &Trace, terms: [(InstructionId, i64); 3]) -> Option<i64> {
    let (mut coefficients, mut constant) = (FxHashMap::<_, i64>::default(), 0_i64);
    let mut pending = Vec::from(terms.map(|(term, sign)| (term, sign, 0)));
    while let Some((term, sign, depth)) = pending.pop() {
        match trace[term].op {
            Op::Int(value) => constant = constant.checked_add(value.checked_mul(sign)?)?,
            Op::Binary(operator @ (Add | Sub), first, second) if depth < MAX_SUM_DEPTH => {
                let second_sign = if operator == Add { sign } else { -sign };
                pending.extend([(first, sign, depth + 1), (second, second_sign, depth + 1)]);
            }
            _ => *coefficients.entry(term).or_default() += sign,
        }
    }
    let cancels = |(&term, &coefficient): (&InstructionId, &i64)| {
        coefficient == 0 || (coefficient < 0 && matches!(trace[term].op, Op::Length(_)))
    };
    coefficients.iter().all(cancels).then_some(constant)
}

/// Whether `guard` keeps a number that is computed from `term` below a positive constant.
pub fn may_limit(trace: &Trace, guard: InstructionId, term: InstructionId) -> bool {
    let reads_term = |root: InstructionId| {
        let operands = visit_reachable([root], |id, pending| match trace[id].op {
            Op::Binary(Sub | Div, left, _) => pending.push(left),
            Op::Binary(Add | Mul, left, right) | Op::Max(left, right) => {
                pending.extend([left, right])
            }
            _ => {}
        });
        operands.contains(&term)
    };
    trace.split_literal((guard, true)).into_iter().any(|(condition, outcome)| {
        let Op::Binary(Lt, left, right) = trace[condition].op else { return false };
        let (low, high) = if outcome { (left, right) } else { (right, left) };
        trace.as_number(high).is_some_and(|limit| limit > 1.0) && reads_term(low)
    })
}
