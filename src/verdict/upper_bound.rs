//! Computes an upper bound on a number: a constant, or else what the number is proportional to.

use rustc_hash::FxHashMap;

use super::guard::find_implied_bound;
use super::trip_count::find_delta_range;
use crate::engines::CardinalitySource;
use crate::facts::TripCount;
use crate::trace::Operator::{self, *};
use crate::trace::{
    FALSE, InstructionId, Literal, LoopId, Op, Phi, PhiKind, Trace, TripCountBound, UnboundedCause,
    fold_integers,
};

impl TripCount {
    fn from_constant(value: i64) -> Self {
        Self {
            bound: TripCountBound::Known(value.max(0) as u64),
            source: None,
            term: None,
            is_presumed: false,
            is_every_column: false,
            is_index_range: false,
            may_be_guarded: false,
            depends_on_parameter: false,
            depends_on_skipped_call: false,
            is_assumed: false,
        }
    }

    pub(super) fn max(self, other: Self) -> Self {
        if other.bound > self.bound { other.with_flags_of(self) } else { self.with_flags_of(other) }
    }

    fn min(self, other: Self) -> Self {
        if other.bound < self.bound { other.with_flags_of(self) } else { self.with_flags_of(other) }
    }

    fn with_flags_of(mut self, other: Self) -> Self {
        self.depends_on_parameter |= other.depends_on_parameter;
        self.is_presumed |= other.is_presumed && other.bound == self.bound;
        self.depends_on_skipped_call |= other.depends_on_skipped_call;
        self
    }

    /// Folds two constants. Otherwise the result has the greater order of magnitude.
    fn apply_operator(self, operator: Operator, other: Self) -> Self {
        let (TripCountBound::Known(left), TripCountBound::Known(right)) = (self.bound, other.bound)
        else {
            return self.max(other);
        };
        let [left, right] = [left, right].map(|value| i64::try_from(value).unwrap_or(i64::MAX));
        fold_integers(operator, left, right).map_or(self, Self::from_constant)
    }

    fn apply_constant(self, operator: Operator, constant: i64) -> Self {
        self.apply_operator(operator, Self::from_constant(constant))
    }
}

pub struct BoundAnalysis<'t> {
    trace: &'t Trace,
    /// A guard that is known to hold.
    guard: InstructionId,
    /// A phi node that counts as 0 in a branch: a branch that keeps its value does not raise it.
    ignored_phi: Option<InstructionId>,
    /// Whether an unknown length is that of a list of columns or clauses.
    is_short: &'t dyn Fn(InstructionId) -> bool,
    cache: FxHashMap<InstructionId, TripCount>,
}

impl<'t> BoundAnalysis<'t> {
    pub fn new(trace: &'t Trace, guard: InstructionId, ignored_phi: Option<InstructionId>) -> Self {
        Self { trace, guard, ignored_phi, is_short: &|_| false, cache: FxHashMap::default() }
    }

    pub fn with_short_lengths(self, is_short: &'t dyn Fn(InstructionId) -> bool) -> Self {
        Self { is_short, ..self }
    }

    pub fn get_bound(&mut self, term: InstructionId) -> TripCount {
        if let Some(&cached) = self.cache.get(&term) {
            return cached;
        }
        // A trip count may refer to its own induction variable, which then is an unknown number.
        self.cache.insert(term, self.classify_number(term));
        let mut bound = stacker::maybe_grow(64 << 10, 1 << 20, || self.derive_from_operands(term));
        if self.trace.as_int(term).is_none() {
            bound = self.tighten_bound(bound, term, (self.guard, true));
        }
        self.cache.insert(term, bound);
        bound
    }

    fn derive_from_operands(&mut self, term: InstructionId) -> TripCount {
        let trace = self.trace;
        match trace[term].op {
            Op::Int(value) => TripCount::from_constant(value),
            Op::Float(bits) => TripCount::from_constant(f64::from_bits(bits).ceil() as i64),
            Op::SmallBound => self.describe_term(term, TripCountBound::Small),
            Op::PresumedShort => TripCount {
                is_presumed: true,
                ..self.describe_term(term, TripCountBound::PerColumn)
            },
            Op::Unbounded(cause) => self.describe_term(term, TripCountBound::Unbounded(cause)),
            Op::Length(_) | Op::DepthOf(_) => self.classify_length(term),
            Op::LoopExit { .. } if (self.is_short)(term) => {
                self.describe_term(term, TripCountBound::PerColumn)
            }
            Op::AtMost(limit) | Op::LoopExit { upper_bound: limit, .. } => self.get_bound(limit),
            Op::Min(left, right) | Op::Binary(BitAnd, left, right) => {
                self.get_bound(left).min(self.get_bound(right))
            }
            Op::Max(left, right) => self.get_bound(left).max(self.get_bound(right)),
            Op::Select { condition, then, otherwise } => {
                let then = self.get_branch_bound(then, (condition, true));
                then.max(self.get_branch_bound(otherwise, (condition, false)))
            }
            Op::Binary(Add, left, right) if let Some(offset @ ..0) = trace.as_int(right) => {
                self.get_bound(left).apply_constant(Sub, offset.saturating_neg())
            }
            Op::Binary(operator @ (Add | Mul | Shl), left, right) => {
                self.get_bound(left).apply_operator(operator, self.get_bound(right))
            }
            Op::Binary(operator @ (Div | Shr), left, right)
                if let Some(right) = trace.as_int(right) =>
            {
                self.get_bound(left).apply_constant(operator, right)
            }
            // `tensor.rank()..rank` adds dimensions.
            Op::Binary(Sub, end, start) if self.get_bound(start).is_every_column => {
                self.get_bound(end).min(self.get_bound(start))
            }
            // `end - start` with an unknown `start` is at most `end`.
            Op::Binary(Sub | Div | Shr, left, _) => self.get_bound(left),
            Op::Binary(Rem, left, right) => {
                self.get_bound(left).min(self.get_bound(right).apply_constant(Sub, 1))
            }
            Op::Binary(Lt | Eq | And | Or, ..) | Op::Not(_) => TripCount::from_constant(1),
            _ => match trace.get_phi(term) {
                // The first phi node of a loop is its induction variable.
                Some((loop_id, _)) if trace[loop_id].phis[0].id == term => {
                    self.get_bound(trace[loop_id].trip_count).apply_constant(Sub, 1)
                }
                Some((_, &Phi { upper_bound: Some(bound), .. })) => {
                    TripCount::from_constant(bound as i64)
                }
                Some((loop_id, phi)) => {
                    let bound = match phi.kind {
                        PhiKind::Length => self.classify_length(term),
                        _ => self.classify_number(term),
                    };
                    self.bound_by_trip_count(loop_id, phi).map_or(bound, |it| bound.min(it))
                }
                None => self.classify_number(term),
            },
        }
    }

    /// Bounds a counter of a finished loop. An exit before its increment yields the phi node itself.
    fn bound_by_trip_count(&mut self, loop_id: LoopId, phi: &Phi) -> Option<TripCount> {
        let record = Some(&self.trace[loop_id]).filter(|it| it.continue_guard != FALSE)?;
        let (_, increment) = find_delta_range(self.trace, phi).filter(|it| it.1.is_finite())?;
        let total = self.get_bound(record.trip_count).apply_constant(Mul, increment.ceil() as i64);
        (increment > 0.0).then(|| total.apply_operator(Add, self.get_bound(phi.initial)))
    }

    fn get_branch_bound(&mut self, term: InstructionId, condition: Literal) -> TripCount {
        if self.ignored_phi == Some(term) {
            return TripCount::from_constant(0);
        }
        let bound = self.get_bound(term);
        self.tighten_bound(bound, term, condition)
    }

    fn classify_length(&self, term: InstructionId) -> TripCount {
        let bound = match self.trace[term].provenance.cardinality {
            Some((CardinalitySource::Columns, _)) => TripCountBound::PerColumn,
            None if (self.is_short)(term) => TripCountBound::PerColumn,
            Some((CardinalitySource::Items, _)) | None => TripCountBound::PerItem,
            Some((source, _)) => TripCountBound::Unbounded(UnboundedCause::Data(source)),
        };
        self.describe_term(term, bound)
    }

    fn classify_number(&self, term: InstructionId) -> TripCount {
        match self.trace[term].provenance.cardinality {
            Some((
                CardinalitySource::Columns | CardinalitySource::Items | CardinalitySource::Rows,
                _,
            )) => self.classify_length(term),
            _ => self.describe_term(term, TripCountBound::Unbounded(UnboundedCause::RuntimeNumber)),
        }
    }

    /// Combines `bound` with the provenance of `term`.
    fn describe_term(&self, term: InstructionId, bound: TripCountBound) -> TripCount {
        let provenance = self.trace[term].provenance;
        TripCount {
            bound,
            source: provenance.cardinality.map(|(_, location)| self.trace[location].location),
            term: Some(term),
            is_presumed: false,
            is_every_column: bound == TripCountBound::PerColumn && provenance.is_cardinality_stated,
            is_index_range: false,
            may_be_guarded: false,
            depends_on_parameter: provenance.depends_on_parameter,
            depends_on_skipped_call: provenance.skip.is_some(),
            is_assumed: false,
        }
    }

    fn tighten_bound(
        &self,
        bound: TripCount,
        term: InstructionId,
        condition: Literal,
    ) -> TripCount {
        let implied = find_implied_bound(self.trace, term, condition, &mut FxHashMap::default());
        implied.map_or(bound, |implied| bound.min(TripCount::from_constant(implied)))
    }
}
