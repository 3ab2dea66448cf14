//! The laws of the simplifications and of the provenance join, and the text format.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::Operator::{self, *};
use super::builder::LoopBuilder;
use super::{InstructionId, LocationId, LoopId, Op, Provenance, TRUE, Trace, fold_integers};
use crate::engines::{CardinalitySource, ModelTypeId};
use crate::symbols::LineageClass;

/// The ids of the variables follow those of the constants 0 and 1.
const FIRST_VARIABLE: usize = 2;
const VARIABLE_COUNT: usize = 3;

#[derive(Clone, Debug)]
enum Term {
    Constant(i64),
    Variable(usize),
    Binary(Operator, Box<[Term; 2]>),
    Minimum(Box<[Term; 2]>),
    Negation(Box<Term>),
    Conditional(Box<[Term; 3]>),
}

fn generate_binary(
    operators: &'static [Operator],
    operand: BoxedStrategy<Term>,
) -> BoxedStrategy<Term> {
    let parts = (select(operators), [operand.clone(), operand]);
    parts.prop_map(|(operator, operands)| Term::Binary(operator, operands.into())).boxed()
}

fn generate_number() -> BoxedStrategy<Term> {
    let leaf = prop_oneof![
        (-2..4_i64).prop_map(Term::Constant),
        (0..VARIABLE_COUNT).prop_map(Term::Variable)
    ];
    let strategy = leaf.prop_recursive(3, 12, 2, |operand| {
        let minimum = [operand.clone(), operand.clone()].prop_map(|it| Term::Minimum(it.into()));
        prop_oneof![4 => generate_binary(&[Add, Sub, Mul], operand), 1 => minimum]
    });
    strategy.boxed()
}

fn generate_condition() -> BoxedStrategy<Term> {
    let comparison = generate_binary(&[Lt, Le, Gt, Ge, Eq, Ne], generate_number());
    let strategy = comparison.prop_recursive(3, 8, 3, |operand| {
        prop_oneof![
            operand.clone().prop_map(|it| Term::Negation(it.into())),
            [(); 3].map(|()| operand.clone()).prop_map(|it| Term::Conditional(it.into())),
            generate_binary(&[And, Or], operand),
        ]
    });
    strategy.boxed()
}

fn generate_provenance() -> impl Strategy<Value = Provenance> {
    let source = proptest::option::of(select(&[CardinalitySource::Rows, CardinalitySource::Items]));
    (source, proptest::option::of(0..3_usize), any::<[bool; 6]>()).prop_map(
        |(source, index, flags)| Provenance {
            cardinality: source.map(|source| (source, LocationId::new(0))),
            is_cardinality_stated: source == Some(CardinalitySource::Rows),
            element_of: index.map(LoopId::new),
            depends_on_parameter: flags[0],
            skip: flags[1].then_some(super::SkipId::new(index.unwrap_or(0))),
            depends_on_lineage: flags[2],
            is_tracked: flags[3],
            is_loop_carried: flags[4],
            depends_on_counter: flags[5],
        },
    )
}

fn create_trace() -> Trace {
    let mut trace = Trace::default();
    (0..VARIABLE_COUNT)
        .for_each(|_| _ = trace.add_instruction(Op::Unknown, 0, Provenance::default()));
    trace
}

/// Adds `term` through the simplifying constructors. Returns its id and its unsimplified value.
fn build_term(trace: &mut Trace, term: &Term, variables: &[i64]) -> (InstructionId, i64) {
    let mut build = |operand: &Term| build_term(trace, operand, variables);
    match term {
        Term::Constant(value) => (trace.create_int(*value), *value),
        Term::Variable(index) => (InstructionId::new(FIRST_VARIABLE + index), variables[*index]),
        Term::Binary(operator, operands) => {
            let [left, right] = operands.each_ref().map(build);
            (
                trace.create_binary(*operator, left.0, right.0),
                fold_integers(*operator, left.1, right.1).unwrap(),
            )
        }
        Term::Minimum(operands) => {
            let [left, right] = operands.each_ref().map(build);
            (trace.create_min(left.0, right.0), left.1.min(right.1))
        }
        Term::Negation(operand) => {
            let (id, value) = build(operand);
            (trace.create_not(id), 1 - value)
        }
        Term::Conditional(operands) => {
            let [condition, then, otherwise] = operands.each_ref().map(build);
            let value = if condition.1 == 1 { then.1 } else { otherwise.1 };
            (trace.create_condition_select(condition.0, then.0, otherwise.0), value)
        }
    }
}

fn evaluate_instruction(trace: &Trace, id: InstructionId, variables: &[i64]) -> i64 {
    let evaluate = |operand| evaluate_instruction(trace, operand, variables);
    match trace[id].op {
        Op::Int(value) => value,
        Op::Binary(operator, left, right) => {
            fold_integers(operator, evaluate(left), evaluate(right)).unwrap()
        }
        Op::Guard(prefix, condition) => evaluate(prefix) & evaluate(condition),
        Op::Min(left, right) => evaluate(left).min(evaluate(right)),
        Op::Not(operand) => 1 - evaluate(operand),
        Op::Select { condition, then, .. } if evaluate(condition) == 1 => evaluate(then),
        Op::Select { otherwise, .. } => evaluate(otherwise),
        _ => variables[id.index() - FIRST_VARIABLE],
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(1000)
    })]

    #[test]
    fn simplification_preserves_the_value_and_interns_the_term(
        term in prop_oneof![generate_number(), generate_condition()],
        variables in [-3..4_i64, -3..4, -3..4],
    ) {
        let mut trace = create_trace();
        let (id, expected) = build_term(&mut trace, &term, &variables);
        prop_assert_eq!(evaluate_instruction(&trace, id, &variables), expected);
        prop_assert_eq!(build_term(&mut trace, &term, &variables).0, id);
    }

    #[test]
    fn a_literal_implies_its_conjuncts(
        term in generate_condition(),
        variables in [-3..4_i64, -3..4, -3..4],
    ) {
        let mut trace = create_trace();
        let (id, value) = build_term(&mut trace, &term, &variables);
        for (conjunct, outcome) in trace.split_literal((id, value == 1)) {
            prop_assert_eq!(evaluate_instruction(&trace, conjunct, &variables), i64::from(outcome));
        }
    }

    #[test]
    fn a_joined_guard_holds_if_either_guard_does(
        terms in [generate_condition(), generate_condition(), generate_condition()],
        variables in [-3..4_i64, -3..4, -3..4],
    ) {
        let mut trace = create_trace();
        let [shared, left, right] = terms.map(|term| build_term(&mut trace, &term, &variables));
        let prefix = trace.extend_guard(TRUE, shared.0);
        let [left_guard, right_guard] = [left, right].map(|(id, _)| trace.extend_guard(prefix, id));
        let (joined, _) = trace.merge_guards(left_guard, right_guard);
        let expected = shared.1 & (left.1 | right.1);
        prop_assert!(evaluate_instruction(&trace, joined, &variables) >= expected);
    }

    #[test]
    fn the_provenance_join_obeys_its_laws(
        [x, y, z] in [generate_provenance(), generate_provenance(), generate_provenance()],
    ) {
        prop_assert_eq!(x.join(x), x);
        prop_assert_eq!([x.join(Provenance::default()), Provenance::default().join(x)], [x, x]);
        prop_assert_eq!(x.join(y).join(z), x.join(y.join(z)));
        prop_assert_eq!(x.join(y).without_cardinality(), y.join(x).without_cardinality());
    }
}

#[test]
fn a_trace_is_formatted_with_its_loops_and_phi_nodes() {
    let mut builder = LoopBuilder::new(LineageClass::Modelled(ModelTypeId::new(0)), Op::Int(10));
    let grown = builder.add_growth(&[builder.value]);
    let next = builder.add_truncation(grown, builder.parameter);
    let expected = "\
%0 = int 0
%1 = int 1
%2 = int 10
%3 = unknown
%4 = source
loop0: Loop, entry %1, continues %1, trip count %2 (Known(10))
  %5 = phi number [%0, %7]
  %6 = phi lineage `value` [%4, %10]
  %7 = add %5 %1
  %8 = grow `map` [%6] if %1
  %9 = truncate `collect` %8 if %3
  %10 = select %3 %9 %8
end loop0
";
    assert_eq!(builder.finish_loop(next).to_string(), expected);
}
