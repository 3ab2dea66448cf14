//! Constructors of numbers and conditions, with constant folding and simplification.

use rustc_hash::FxHashMap;

use super::Operator::{self, *};
use super::{FALSE, InstructionId, Literal, LoopId, ONE, Op, TRUE, Trace, ZERO, visit_reachable};
use crate::source::Name;

impl Trace {
    pub fn create_int(&mut self, value: i64) -> InstructionId {
        self.intern_instruction(Op::Int(value))
    }

    pub fn create_float(&mut self, value: f64) -> InstructionId {
        self.intern_instruction(Op::Float(value.to_bits()))
    }

    pub fn create_text(&mut self, text: impl Into<Name>) -> InstructionId {
        self.intern_instruction(Op::Text(text.into()))
    }

    pub fn as_int(&self, id: InstructionId) -> Option<i64> {
        if let Op::Int(value) = self[id].op { Some(value) } else { None }
    }

    pub fn as_number(&self, id: InstructionId) -> Option<f64> {
        match self[id].op {
            Op::Int(value) => Some(value as f64),
            Op::Float(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    pub fn as_text(&self, id: InstructionId) -> Option<&Name> {
        if let Op::Text(text) = &self[id].op { Some(text) } else { None }
    }

    /// Splits a term into a base and a constant offset.
    pub fn split_offset(&self, id: InstructionId) -> (InstructionId, i64) {
        match self[id].op {
            Op::Int(value) => (ZERO, value),
            Op::Binary(Add, base, offset) => {
                self.as_int(offset).map_or((id, 0), |offset| (base, offset))
            }
            _ => (id, 0),
        }
    }

    pub fn add_constant(&mut self, id: InstructionId, addend: i64) -> InstructionId {
        let (base, offset) = self.split_offset(id);
        match self.create_int(offset.saturating_add(addend)) {
            total if base == ZERO => total,
            ZERO => base,
            total => self.intern_instruction(Op::Binary(Add, base, total)),
        }
    }

    pub fn create_binary(
        &mut self,
        op: Operator,
        left: InstructionId,
        right: InstructionId,
    ) -> InstructionId {
        match (op, self.as_int(left), self.as_int(right)) {
            (Gt, ..) => self.create_binary(Lt, right, left),
            (Le, ..) => self.create_binary(Ge, right, left),
            (Ge | Ne, ..) => {
                let negation = self.create_binary(if op == Ge { Lt } else { Eq }, left, right);
                self.create_not(negation)
            }
            (_, Some(left), Some(right)) if let Some(value) = fold_integers(op, left, right) => {
                self.create_int(value)
            }
            _ if let Some(folded) = self.fold_floats(op, left, right) => folded,
            (And | Or, ..) => self.simplify_logic(op, left, right),
            (Eq, ..) if left == right => TRUE,
            (Eq, ..) if self.as_text(left).is_some() && self.as_text(right).is_some() => FALSE,
            (Eq | Add | Mul, Some(_), None) => self.create_binary(op, right, left),
            (Add, _, Some(constant)) => self.add_constant(left, constant),
            (Sub, _, Some(constant)) => self.add_constant(left, constant.saturating_neg()),
            (Mul | Div, _, Some(1)) => left,
            (Mul, _, Some(0)) => ZERO,
            (Sub, ..) => self.simplify_difference(left, right, &mut FxHashMap::default()),
            _ => self.intern_instruction(Op::Binary(op, left, right)),
        }
    }

    fn fold_floats(
        &mut self,
        op: Operator,
        left: InstructionId,
        right: InstructionId,
    ) -> Option<InstructionId> {
        let (x, y) = (self.as_number(left)?, self.as_number(right)?);
        Some(match op {
            _ if self.as_int(left).and(self.as_int(right)).is_some() => return None,
            Add => self.create_float(x + y),
            Sub => self.create_float(x - y),
            Mul => self.create_float(x * y),
            Div => self.create_float(x / y),
            Lt => self.create_int(i64::from(x < y)),
            _ => return None,
        })
    }

    /// Simplifies the length of a range: `start + k - start` is `k`, and so is
    /// `(i + 1) * k - i * k`. `min(start + k, n) - start` is `min(k, n - start)`.
    fn simplify_difference(
        &mut self,
        left: InstructionId,
        right: InstructionId,
        cache: &mut FxHashMap<(InstructionId, InstructionId), InstructionId>,
    ) -> InstructionId {
        if let Some(&cached) = cache.get(&(left, right)) {
            return cached;
        }
        let ((minuend, left_offset), (subtrahend, right_offset)) =
            (self.split_offset(left), self.split_offset(right));
        let rest = match self[minuend].op {
            _ if minuend == subtrahend => ZERO,
            Op::Min(x, y) => {
                let [x, y] = [x, y].map(|side| self.simplify_difference(side, subtrahend, cache));
                self.create_min(x, y)
            }
            Op::Binary(Mul, x, factor)
                if let Op::Binary(Mul, y, other_factor) = self[subtrahend].op
                    && other_factor == factor =>
            {
                let multiplier = self.simplify_difference(x, y, cache);
                self.create_binary(Mul, multiplier, factor)
            }
            Op::Binary(Add, x, y) if x == subtrahend => y,
            Op::Binary(Add, x, y) if y == subtrahend => x,
            _ => return self.intern_instruction(Op::Binary(Sub, left, right)),
        };
        let difference = self.add_constant(rest, left_offset.saturating_sub(right_offset));
        cache.insert((left, right), difference);
        difference
    }

    fn simplify_logic(
        &mut self,
        op: Operator,
        left: InstructionId,
        right: InstructionId,
    ) -> InstructionId {
        let (absorbing, neutral) = if op == And { (FALSE, TRUE) } else { (TRUE, FALSE) };
        if left == absorbing
            || right == absorbing
            || self[left].op == Op::Not(right)
            || self[right].op == Op::Not(left)
        {
            absorbing
        } else if left == neutral || left == right {
            right
        } else if right == neutral {
            left
        } else {
            self.intern_instruction(Op::Binary(op, left, right))
        }
    }

    pub fn create_not(&mut self, id: InstructionId) -> InstructionId {
        match self[id].op {
            _ if id == TRUE => FALSE,
            _ if id == FALSE => TRUE,
            Op::Not(operand) => operand,
            _ => self.intern_instruction(Op::Not(id)),
        }
    }

    pub fn create_min(&mut self, left: InstructionId, right: InstructionId) -> InstructionId {
        self.fold_extremum(left, right, i64::min, Op::Min)
    }

    pub fn create_max(&mut self, left: InstructionId, right: InstructionId) -> InstructionId {
        self.fold_extremum(left, right, i64::max, Op::Max)
    }

    fn fold_extremum(
        &mut self,
        left: InstructionId,
        right: InstructionId,
        choose: fn(i64, i64) -> i64,
        op: fn(InstructionId, InstructionId) -> Op,
    ) -> InstructionId {
        match (self.as_int(left), self.as_int(right)) {
            (Some(left), Some(right)) => self.create_int(choose(left, right)),
            _ if left == right => left,
            _ => self.intern_instruction(op(left, right)),
        }
    }

    pub fn create_div_ceil(
        &mut self,
        dividend: InstructionId,
        divisor: InstructionId,
    ) -> InstructionId {
        let rounded = match self.as_int(divisor) {
            Some(divisor) => self.add_constant(dividend, divisor.saturating_sub(1)),
            None => dividend,
        };
        self.create_binary(Div, rounded, divisor)
    }

    /// Replaces `old` by `new` in `term`. Returns `None` unless that part of `term` is arithmetic
    /// of at most `depth` levels.
    pub fn substitute_operand(
        &mut self,
        term: InstructionId,
        old: InstructionId,
        new: InstructionId,
        depth: u8,
    ) -> Option<InstructionId> {
        let op = self[term].op.clone();
        let mut substitute_in =
            |operand| self.substitute_operand(operand, old, new, depth.checked_sub(1)?);
        match op {
            _ if term == old => Some(new),
            _ if term < old => Some(term),
            Op::Int(_) => Some(term),
            Op::Binary(op, left, right) => {
                let (left, right) = (substitute_in(left)?, substitute_in(right)?);
                Some(self.create_binary(op, left, right))
            }
            Op::Not(operand) => substitute_in(operand).map(|operand| self.create_not(operand)),
            _ => None,
        }
    }

    pub fn create_is_positive(&mut self, id: InstructionId) -> InstructionId {
        self.create_binary(Lt, ZERO, id)
    }

    pub fn create_select(
        &mut self,
        condition: InstructionId,
        then: InstructionId,
        otherwise: InstructionId,
    ) -> InstructionId {
        match condition {
            _ if then == otherwise => then,
            TRUE => then,
            FALSE => otherwise,
            _ if (then, otherwise) == (ONE, ZERO) => match self[condition].op {
                Op::Binary(Lt | Eq | And | Or, ..) | Op::Not(_) => condition,
                // An opaque term could be any number. The conjunction shows that it is at most 1.
                _ => self.intern_instruction(Op::Binary(And, condition, TRUE)),
            },
            _ if (then, otherwise) == (ZERO, ONE) => self.create_not(condition),
            _ => self.intern_instruction(Op::Select { condition, then, otherwise }),
        }
    }

    /// Selects between two conditions, with `&&` or `||` where possible, so that the result can be
    /// split into conjuncts.
    pub fn create_condition_select(
        &mut self,
        condition: InstructionId,
        then: InstructionId,
        otherwise: InstructionId,
    ) -> InstructionId {
        let negation = self.create_not(condition);
        match (then, otherwise) {
            (TRUE, _) => self.create_binary(Or, condition, otherwise),
            (FALSE, _) => self.create_binary(And, negation, otherwise),
            (_, TRUE) => self.create_binary(Or, negation, then),
            (_, FALSE) => self.create_binary(And, condition, then),
            _ => self.create_select(condition, then, otherwise),
        }
    }

    pub fn extend_guard(
        &mut self,
        guard: InstructionId,
        condition: InstructionId,
    ) -> InstructionId {
        match (guard, condition) {
            (FALSE, _) | (_, FALSE) => FALSE,
            (_, TRUE) => guard,
            _ => self.intern_instruction(Op::Guard(guard, condition)),
        }
    }

    /// Joins the guards of two paths. Also returns the condition under which the left path was
    /// taken, if there is one that distinguishes them.
    pub fn merge_guards(
        &mut self,
        mut left: InstructionId,
        mut right: InstructionId,
    ) -> (InstructionId, Option<InstructionId>) {
        let (mut left_suffix, mut right_suffix) = (TRUE, TRUE);
        while left != right {
            // A guard has a greater id than its prefix.
            let (longer, suffix) = if left > right {
                (&mut left, &mut left_suffix)
            } else {
                (&mut right, &mut right_suffix)
            };
            let Op::Guard(prefix, condition) = self[*longer].op else { return (TRUE, None) };
            (*longer, *suffix) = (prefix, self.create_binary(And, condition, *suffix));
        }
        let either = self.create_binary(Or, left_suffix, right_suffix);
        (
            self.extend_guard(left, either),
            (left_suffix != TRUE && right_suffix != TRUE).then_some(left_suffix),
        )
    }

    /// Returns the literals that `guard` implies, without those of its prefix `known`.
    pub fn split_guard(&self, guard: InstructionId, known: InstructionId) -> Vec<Literal> {
        self.split_conjunction((guard, true), known)
    }

    /// Returns the literals that an iteration must satisfy for another one to follow. That includes
    /// those under which it leaves a flag such as `done` unset.
    pub fn list_back_edge_conditions(&self, loop_id: LoopId) -> Vec<Literal> {
        let mut literals =
            self.split_guard(self[loop_id].continue_guard, self[loop_id].entry_guard);
        let get_next_flag = |&(id, outcome): &Literal| {
            let (_, phi) = self.get_phi(id).filter(|&(owner, _)| owner == loop_id)?;
            Some((phi.next, outcome))
        };
        let flags = Vec::from_iter(literals.iter().filter_map(get_next_flag));
        visit_reachable(flags, |(id, outcome), pending| {
            let contradicts = |arm| self.as_int(arm).is_some_and(|value| (value != 0) != outcome);
            match self[id].op {
                Op::Select { condition, then, otherwise } if contradicts(then) => {
                    pending.extend([(condition, false), (otherwise, outcome)])
                }
                Op::Select { condition, then, otherwise } if contradicts(otherwise) => {
                    pending.extend([(condition, true), (then, outcome)])
                }
                Op::Int(_) | Op::Phi(..) => {}
                _ => match &self.split_literal((id, outcome))[..] {
                    &[literal] if literal.0 == id => literals.push(literal),
                    parts => pending.extend(parts),
                },
            }
        });
        literals
    }

    /// Returns the literals that `literal` implies.
    pub fn split_literal(&self, literal: Literal) -> Vec<Literal> {
        self.split_conjunction(literal, TRUE)
    }

    /// Returns the conditions whose outcome follows from either outcome of `condition`.
    pub fn split_both_outcomes(
        &self,
        condition: InstructionId,
    ) -> impl Iterator<Item = InstructionId> {
        let literals = [true, false].map(|outcome| self.split_literal((condition, outcome)));
        literals.into_iter().flatten().map(|(atom, _)| atom)
    }

    fn split_conjunction(&self, conjunction: Literal, known: InstructionId) -> Vec<Literal> {
        let mut literals = Vec::new();
        visit_reachable([conjunction], |(id, outcome), pending| match (&self[id].op, outcome) {
            _ if id == known || id == TRUE => {}
            (&Op::Not(operand), _) => pending.push((operand, !outcome)),
            (&(Op::Guard(left, right) | Op::Binary(And, left, right)), true)
            | (&Op::Binary(Or, left, right), false) => {
                pending.extend([(left, outcome), (right, outcome)])
            }
            _ => literals.push((id, outcome)),
        });
        literals
    }
}

impl Op {
    /// Evaluates `!`, `&&` and `||` in three-valued logic. Returns `None` for other operations.
    pub fn evaluate_logic(
        &self,
        mut evaluate: impl FnMut(InstructionId) -> Option<bool>,
    ) -> Option<bool> {
        let (absorbing, left, right) = match *self {
            Self::Not(operand) => return evaluate(operand).map(|outcome| !outcome),
            Self::Guard(left, right) | Self::Binary(And, left, right) => (false, left, right),
            Self::Binary(Or, left, right) => (true, left, right),
            _ => return None,
        };
        let sides = [evaluate(left), evaluate(right)];
        if sides.contains(&Some(absorbing)) { Some(absorbing) } else { sides[0].and(sides[1]) }
    }
}

/// Saturating integer arithmetic. Returns `None` for a division by zero or an invalid shift.
pub fn fold_integers(op: Operator, left: i64, right: i64) -> Option<i64> {
    let shift = || u32::try_from(right).ok();
    match op {
        Add => Some(left.saturating_add(right)),
        Sub => Some(left.saturating_sub(right)),
        Mul => Some(left.saturating_mul(right)),
        Div => left.checked_div(right),
        Rem => left.checked_rem_euclid(right),
        And | BitAnd => Some(left & right),
        Or | BitOr => Some(left | right),
        BitXor => Some(left ^ right),
        Shl => Some(left.saturating_mul(2_i64.saturating_pow(shift()?))),
        Shr => left.checked_shr(shift()?),
        Eq => Some(i64::from(left == right)),
        Ne => Some(i64::from(left != right)),
        Lt => Some(i64::from(left < right)),
        Le => Some(i64::from(left <= right)),
        Gt => Some(i64::from(left > right)),
        Ge => Some(i64::from(left >= right)),
    }
}
