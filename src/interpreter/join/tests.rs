//! Property tests for the laws of the join, on a program with no functions.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rustc_hash::FxHashMap;

use super::{JoinContext, JoinKind};
use crate::engines::Engines;
use crate::interpreter::{
    Collection, CollectionKind, Context, Interpreter, Mode, TypedNode, Value,
};
use crate::source::Workspace;
use crate::symbols::{CallGraph, LineageClass, Type};
use crate::trace::{InstructionId, Op, Operator, Trace, fold_integers};

mod empty_language;

use empty_language::{ENTRY, EmptyLanguage, NODE_TYPE};

/// A concrete value. Two values of one structure differ only in their numbers.
#[derive(Clone, Debug, PartialEq)]
enum Concrete {
    Number(i64),
    /// A lineage node, by its index among the sources.
    Node(usize),
    Optional(bool, Box<Concrete>),
    Tuple(Vec<Concrete>),
    List(i64, Box<Concrete>),
}

const SOURCE_COUNT: usize = 4;

/// Three values of one structure.
fn generate_triple() -> impl Strategy<Value = [Concrete; 3]> {
    let leaf = prop_oneof![
        prop::array::uniform3((0..5_i64).prop_map(Concrete::Number)),
        prop::array::uniform3((0..SOURCE_COUNT).prop_map(Concrete::Node)),
    ];
    fn combine(create: impl Fn(usize) -> Concrete) -> [Concrete; 3] {
        std::array::from_fn(create)
    }
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            (inner.clone(), any::<[bool; 3]>()).prop_map(|(payloads, presence)| {
                combine(|index| Concrete::Optional(presence[index], payloads[index].clone().into()))
            }),
            (inner.clone(), prop::array::uniform3(0..5_i64)).prop_map(|(elements, lengths)| {
                combine(|index| Concrete::List(lengths[index], elements[index].clone().into()))
            }),
            prop::collection::vec(inner, 1..3).prop_map(|fields| {
                combine(|index| {
                    Concrete::Tuple(fields.iter().map(|it| it[index].clone()).collect())
                })
            }),
        ]
    })
}

struct Fixture<'i, 'a> {
    core: &'i mut Interpreter<'a>,
    sources: [InstructionId; SOURCE_COUNT],
    conditions: [InstructionId; 2],
}

fn run_with_fixture(test: impl FnOnce(&mut Fixture)) {
    let (workspace, engines, language) =
        (&Workspace::default(), &Engines::default(), &EmptyLanguage);
    let (call_graph, summaries) = (&CallGraph::new(language), &Default::default());
    let context = Context { workspace, engines, language, call_graph, summaries };
    let core = &mut Interpreter::new(context, language, ENTRY, Mode::Screening);
    let sources = std::array::from_fn(|_| core.create_source(Default::default()));
    let conditions = std::array::from_fn(|_| core.create_unknown_term());
    test(&mut Fixture { core, sources, conditions });
}

impl Fixture<'_, '_> {
    fn create_value(&mut self, concrete: &Concrete) -> Value {
        match concrete {
            Concrete::Number(number) => Value::Scalar(self.core.trace.create_int(*number)),
            Concrete::Node(index) => {
                let (class, ty) =
                    (LineageClass::UserDefined(NODE_TYPE), Type::user_defined(NODE_TYPE));
                self.core
                    .create_node_object(TypedNode { node: self.sources[*index], class, ty })
                    .into()
            }
            Concrete::Optional(is_present, payload) => Value::optional(
                self.core.trace.create_int((*is_present).into()),
                self.create_value(payload),
            ),
            Concrete::Tuple(fields) => {
                let fields: Vec<_> = fields.iter().map(|field| self.create_value(field)).collect();
                self.core.create_tuple(fields)
            }
            Concrete::List(length, element) => {
                let length = self.core.trace.create_int(*length);
                Collection::new(CollectionKind::List, length, self.create_value(element)).into()
            }
        }
    }

    fn join(&mut self, condition: InstructionId, left: &Value, right: &Value) -> Value {
        self.core.join_values(left, right, &mut JoinContext::new(JoinKind::Select(condition)))
    }

    /// What `value` denotes under the assignments (0, 0), (1, 0), (0, 1) and (1, 1) of the conditions.
    fn list_denotations(&self, value: &Value) -> [Concrete; 4] {
        std::array::from_fn(|bits| {
            let outcomes =
                (0..).zip(self.conditions).map(|(bit, id)| (id, (bits >> bit & 1) as i64));
            let sources = (0..).zip(self.sources).map(|(index, id)| (id, index));
            concretize(&self.core.trace, &outcomes.chain(sources).collect(), value)
        })
    }
}

fn concretize(trace: &Trace, inputs: &FxHashMap<InstructionId, i64>, value: &Value) -> Concrete {
    let evaluate = |term| evaluate_term(trace, inputs, term);
    let descend = |part| concretize(trace, inputs, part);
    match value {
        Value::Scalar(term) => Concrete::Number(evaluate(*term)),
        Value::Optional(it) => {
            Concrete::Optional(evaluate(it.is_present) == 1, descend(&it.payload).into())
        }
        Value::Collection(it) => {
            Concrete::List(evaluate(it.length), descend(&it.summary_element).into())
        }
        Value::Object(object) => match object.get_own_node() {
            Some(node) => Concrete::Node(evaluate(node) as usize),
            None => Concrete::Tuple(object.iter_children().map(descend).collect()),
        },
        _ => panic!("the join changed the structure of a value"),
    }
}

fn evaluate_term(
    trace: &Trace,
    inputs: &FxHashMap<InstructionId, i64>,
    term: InstructionId,
) -> i64 {
    let evaluate = |operand| evaluate_term(trace, inputs, operand);
    match trace[term].op {
        Op::Int(number) => number,
        Op::Not(operand) => 1 - evaluate(operand),
        Op::Binary(operator, left, right) => {
            fold_integers(operator, evaluate(left), evaluate(right)).unwrap()
        }
        Op::Select { condition, then, otherwise } => {
            evaluate(if evaluate(condition) == 1 { then } else { otherwise })
        }
        _ => inputs[&term],
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..Default::default() })]

    #[test]
    fn bottom_is_the_identity([concrete, ..] in generate_triple()) {
        run_with_fixture(|fixture| {
            let (value, [condition, _]) = (fixture.create_value(&concrete), fixture.conditions);
            assert!(fixture.join(condition, &value, &Value::Bottom).is_identical(&value));
            assert!(fixture.join(condition, &Value::Bottom, &value).is_identical(&value));
        });
    }

    #[test]
    fn join_is_idempotent([concrete, ..] in generate_triple()) {
        run_with_fixture(|fixture| {
            let (value, copy) = (fixture.create_value(&concrete), fixture.create_value(&concrete));
            let joined = fixture.join(fixture.conditions[0], &value, &copy);
            assert_eq!(fixture.list_denotations(&joined), fixture.list_denotations(&value));
        });
    }

    #[test]
    fn condition_selects_one_operand([first, second, _] in generate_triple()) {
        run_with_fixture(|fixture| {
            let (left, right) = (fixture.create_value(&first), fixture.create_value(&second));
            let joined = fixture.join(fixture.conditions[0], &left, &right);
            assert_eq!(fixture.list_denotations(&joined)[..2], [second, first]);
        });
    }

    #[test]
    fn join_is_commutative_under_the_negated_condition(triple in generate_triple()) {
        run_with_fixture(|fixture| {
            let [left, right, _] = triple.map(|concrete| fixture.create_value(&concrete));
            let [condition, _] = fixture.conditions;
            let negated = fixture.core.trace.create_not(condition);
            let forward = fixture.join(condition, &left, &right);
            let backward = fixture.join(negated, &right, &left);
            assert_eq!(fixture.list_denotations(&forward), fixture.list_denotations(&backward));
        });
    }

    #[test]
    fn join_is_associative(triple in generate_triple()) {
        run_with_fixture(|fixture| {
            let [first, second, third] = triple.map(|concrete| fixture.create_value(&concrete));
            let [inner, outer] = fixture.conditions;
            let both = fixture.core.trace.create_binary(Operator::And, inner, outer);
            let left_pair = fixture.join(inner, &first, &second);
            let left_nested = fixture.join(outer, &left_pair, &third);
            let right_pair = fixture.join(outer, &second, &third);
            let right_nested = fixture.join(both, &first, &right_pair);
            assert_eq!(fixture.list_denotations(&left_nested), fixture.list_denotations(&right_nested));
        });
    }
}
