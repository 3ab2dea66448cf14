//! Renders a pipeline in Python or Scala, with the behavior of its Rust program.

use crate::pipeline::{
    Condition, Loop, LoopKind, Operand, PassingMode, PeriodSyntax, Pipeline, Stmt, Transformation,
    TripCount, ValueId, collect_values,
};
use crate::render::VARIABLE_NAMES;
use crate::source::{Line, Source};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Python,
    Scala,
}

const PYTHON_PRELUDE: &str = "\
from dataclasses import dataclass
from functools import reduce
from pyspark import RDD, SparkContext
@dataclass
class Input:
    passes0: int; passes1: int; passes2: int; passes3: int; interval: int; rows: int
    items0: list[float]; items1: list[float]; items2: list[float]; items3: list[float]
    batches: list[float]; losses: list[float]; errors: list[float]
    period: int | None; checkpointing: bool; variant: bool
def bump(x): return x + 1
def keep(x): return x > 0
def mean(pair): return sum(pair) / 2
def blend(one, other): return one.zip(other).map(mean)";

const SCALA_PRELUDE: &str = "\
import org.apache.spark.SparkContext
import org.apache.spark.rdd.RDD
import scala.util.control.Breaks._
case class Input(passes0: Int, passes1: Int, passes2: Int, passes3: Int, interval: Int, rows: Int,
  items0: Seq[Double], items1: Seq[Double], items2: Seq[Double], items3: Seq[Double],
  batches: Seq[Double], losses: Seq[Double], errors: Seq[Double],
  period: Option[Int], checkpointing: Boolean, variant: Boolean)
def bump(x: Double) = x + 1
def keep(x: Double) = x > 0
def mean(pair: (Double, Double)) = (pair._1 + pair._2) / 2
def blend(one: RDD[Double], other: RDD[Double]) = one.zip(other).map(mean)";

/// Rust code in a pipeline, with its Python and its Scala. Other code is the same in all three.
const TRANSLATIONS: &[(&str, &str, &str)] = &[
    (".local_checkpoint()", ".localCheckpoint()", ".localCheckpoint()"),
    (".is_empty()", ".isEmpty()", ".isEmpty"),
    (".reduce(f64::max)", ".reduce(max)", ".reduce(_ max _)"),
    (".count_async()", ".getNumPartitions()", ".partitions"),
    (".get_num_partitions()", ".getNumPartitions()", ".getNumPartitions"),
    ("!input.batches.is_empty()", "input.batches", "input.batches.nonEmpty"),
];

/// `package` must be unique among the programs that are analyzed together.
pub fn translate_program(pipeline: &Pipeline, language: Language, package: usize) -> Source {
    let (lines, methods, counters) = Default::default();
    let in_fields = pipeline.in_fields;
    let mut this = Translator { language, lines, methods, counters, name_count: 0 };
    let values = collect_values(&pipeline.body);
    let scope = Scope { has_fields: in_fields, index: "0" };
    let body = this.capture_lines(|this| {
        for &value in &values {
            let initial = this.pick("source.map(bump).cache()", "source.map(bump)");
            let keyword = if in_fields { "" } else { this.pick("", "var ") };
            this.emit(format!("{keyword}{} = {initial}", this.render_value(value, scope)));
        }
        this.emit_block(&pipeline.body, scope);
    });
    this.emit_method("run", "", body);

    let prelude = this.pick(PYTHON_PRELUDE.into(), format!("package p{package}\n{SCALA_PRELUDE}"));
    prelude.lines().for_each(|line| this.emit(line));
    let mut members = Vec::new();
    if language == Language::Scala && in_fields {
        let declare =
            |&it: &ValueId| format!("private var {}: RDD[Double] = _", VARIABLE_NAMES[it]);
        members.extend(values.iter().map(declare).map(Line::from));
    }
    members.append(&mut this.methods);
    this.emit_nested("class State", members);
    Source(this.lines)
}

struct Translator {
    language: Language,
    /// The body of the current function.
    lines: Vec<Line>,
    methods: Vec<Line>,
    /// The names and initial values of the counters that enclosing loops have yet to declare.
    counters: Vec<(String, usize)>,
    name_count: usize,
}

#[derive(Clone, Copy)]
struct Scope {
    /// Whether the values are fields, which a fold or a helper has not copied to variables.
    has_fields: bool,
    /// The induction variable of the innermost loop.
    index: &'static str,
}

impl Translator {
    fn pick<T>(&self, python: T, scala: T) -> T {
        if self.language == Language::Python { python } else { scala }
    }

    fn translate(&self, rust: &'static str) -> &'static str {
        let row = TRANSLATIONS.iter().find(|row| row.0 == rust);
        row.map_or(rust, |row| self.pick(row.1, row.2))
    }

    fn emit(&mut self, text: impl Into<String>) {
        self.lines.push(text.into().into());
    }

    fn capture_lines(&mut self, write: impl FnOnce(&mut Self)) -> Vec<Line> {
        let start = self.lines.len();
        write(self);
        self.lines.split_off(start)
    }

    /// Emits `header` and its block. Returns the index of the header's line.
    fn emit_nested(&mut self, header: impl AsRef<str>, mut body: Vec<Line>) -> usize {
        let (index, header) = (self.lines.len(), header.as_ref());
        if self.language == Language::Python {
            self.emit(format!("{header}:"));
            body.extend(body.is_empty().then(|| "pass".to_owned().into()));
            body.iter_mut().for_each(|line| line.text.insert_str(0, "    "));
        } else {
            self.emit(if header.ends_with("=>") { header.into() } else { format!("{header} {{") });
            body.push("}".to_owned().into());
        }
        self.lines.append(&mut body);
        index
    }

    fn emit_if(&mut self, test: &str, body: Vec<Line>) {
        self.emit_nested(self.pick(format!("if {test}"), format!("if ({test})")), body);
    }

    fn emit_jump(&mut self, test: &str, jump: &str) {
        self.emit_if(test, vec![jump.to_owned().into()]);
    }

    fn emit_method(&mut self, name: &str, parameter: &str, body: Vec<Line>) {
        let header = self.pick(
            format!("def {name}(self, context: SparkContext, source: RDD, input: Input{parameter})"),
            format!("def {name}(context: SparkContext, source: RDD[Double], input: Input{parameter}): Unit ="),
        );
        let method = self.capture_lines(|this| _ = this.emit_nested(header, body));
        self.methods.extend(method);
    }

    /// Emits a nested function that may assign `variables`. Returns the index of its first line.
    fn emit_closure(
        &mut self,
        signature: &str,
        variables: &[String],
        mut body: Vec<Line>,
    ) -> usize {
        if self.language == Language::Python && !variables.is_empty() {
            body.insert(0, format!("nonlocal {}", variables.join(", ")).into());
        }
        self.emit_nested(format!("def {signature}{}", self.pick("", " =")), body)
    }

    fn create_name(&mut self, prefix: &str) -> String {
        self.name_count += 1;
        format!("{prefix}{}", self.name_count)
    }

    fn render_value(&self, value: ValueId, scope: Scope) -> String {
        let owner = if scope.has_fields { self.pick("self.", "") } else { "" };
        format!("{owner}{}", VARIABLE_NAMES[value])
    }

    /// The variables that `body` assigns: `counters`, and the values that are not fields.
    fn list_variables(body: &[Stmt], scope: Scope, counters: &[(String, usize)]) -> Vec<String> {
        let values = collect_values(body).into_iter().filter(|_| !scope.has_fields);
        let values = values.map(|value| VARIABLE_NAMES[value].to_owned());
        values.chain(counters.iter().map(|counter| counter.0.clone())).collect()
    }

    fn emit_block(&mut self, block: &[Stmt], scope: Scope) {
        block.iter().for_each(|stmt| self.emit_statement(stmt, scope));
    }

    fn emit_statement(&mut self, stmt: &Stmt, scope: Scope) {
        match *stmt {
            Stmt::Assign(value, from, ref transformations) => {
                let expression = self.render_expression(from, transformations, scope);
                self.emit(format!("{} = {expression}", self.render_value(value, scope)));
            }
            Stmt::Swap(a, b) => {
                let [a, b] = [a, b].map(|value| self.render_value(value, scope));
                let scala = format!("locally {{ val old = {a}; {a} = {b}; {b} = old }}");
                self.emit(self.pick(format!("{a}, {b} = {b}, {a}"), scala));
            }
            Stmt::Call(value, call) => {
                self.emit(self.render_value(value, scope) + self.translate(call));
            }
            Stmt::If(ref condition, ref then_block, ref else_block) => {
                let mut body = Vec::new();
                let test = self.render_condition(condition, scope.index, &mut body);
                body.extend(self.capture_lines(|this| this.emit_block(then_block, scope)));
                self.emit_if(&test, body);
                if !else_block.is_empty() {
                    let body = self.capture_lines(|this| this.emit_block(else_block, scope));
                    self.emit_nested("else", body);
                }
            }
            Stmt::Loop(header, ref body) => self.emit_loop(header, body, scope),
            Stmt::Helper(passing_mode, ref body) => self.emit_helper(passing_mode, body, scope),
        }
    }

    fn render_expression(&self, from: Operand, steps: &[Transformation], scope: Scope) -> String {
        let operand = |operand| match operand {
            Operand::ValueId(value) => self.render_value(value, scope),
            Operand::Source => "source".into(),
            Operand::Collected(value) => {
                format!("context.parallelize({}.collect())", self.render_value(value, scope))
            }
        };
        let apply = |text, step: &Transformation| match *step {
            Transformation::Unary(call) => format!("{text}{call}"),
            Transformation::Zip(other) => format!("{text}.zip({}).map(mean)", operand(other)),
            Transformation::ZipInHelper(other) => format!("blend({text}, {})", operand(other)),
            Transformation::Union => {
                format!("{text}.union(context.emptyRDD{})", self.pick("()", ""))
            }
        };
        // Only a cached RDD has the same checkpoint rules in PySpark as on the JVM.
        let suffix = if steps.is_empty() { "" } else { self.pick(".cache()", "") };
        steps.iter().fold(operand(from), apply) + suffix
    }

    /// Emits the statements that precede the test. Appends to `resets` those that follow it.
    fn render_condition(
        &mut self,
        condition: &Condition,
        index: &str,
        resets: &mut Vec<Line>,
    ) -> String {
        match condition {
            &Condition::Periodic(period, syntax) => {
                self.render_period(period, syntax, index, resets)
            }
            Condition::Iteration(comparison) => format!("{index} {comparison}"),
            Condition::Data(signal) => self.render_signal(signal, index),
            Condition::Configuration(test) => self.translate(test).into(),
            Condition::Variant => "input.variant".into(),
            Condition::And(a, b) => [a, b]
                .map(|it| self.render_condition(it, index, resets))
                .join(self.pick(" and ", " && ")),
            Condition::Or(a, b) => [a, b]
                .map(|it| self.render_condition(it, index, resets))
                .join(self.pick(" or ", " || ")),
            Condition::Guard(inner) => self.render_condition(inner, index, resets),
        }
    }

    fn render_signal(&self, signal: &str, index: &str) -> String {
        self.pick(
            format!("input.{signal}[{index}] > 0.5"),
            format!("input.{signal}({index}) > 0.5"),
        )
    }

    fn render_period(
        &mut self,
        k: usize,
        syntax: PeriodSyntax,
        index: &str,
        resets: &mut Vec<Line>,
    ) -> String {
        let and = self.pick("and", "&&");
        let mut declare_counter = |first, reset: &str| {
            let name = self.create_name("counter");
            self.counters.push((name.clone(), first));
            resets.push(format!("{name} = {reset}").into());
            name
        };
        match syntax {
            PeriodSyntax::Modulo | PeriodSyntax::MultipleOf | PeriodSyntax::Constant => {
                format!("{index} % {k} == 0")
            }
            PeriodSyntax::LastOfPeriod => format!("{index} % {k} == {}", k - 1),
            PeriodSyntax::PlusOne => format!("({index} + 1) % {k} == 0"),
            PeriodSyntax::ExceptFirst => format!("{index} > 0 {and} {index} % {k} == 0"),
            PeriodSyntax::Counter => {
                let since = declare_counter(0, "0");
                self.emit(format!("{since} += 1"));
                format!("{since} >= {k}")
            }
            PeriodSyntax::Countdown => {
                let left = declare_counter(k, &k.to_string());
                self.emit(format!("{left} -= 1"));
                format!("{left} <= 0")
            }
            PeriodSyntax::SinceLast => format!("{index} - {} >= {k}", declare_counter(0, index)),
            PeriodSyntax::RunTime => format!("{index} % input.interval == 0"),
            PeriodSyntax::RunTimeUnlessZero => {
                format!("input.interval > 0 {and} {index} % input.interval == 0")
            }
            PeriodSyntax::RunTimeIfSome => self.pick(
                format!("input.period is not None and {index} % input.period == 0"),
                format!("input.period.exists({index} % _ == 0)"),
            ),
        }
    }

    fn emit_loop(&mut self, header: Loop, body: &[Stmt], outer: Scope) {
        let Loop { id, kind, trip_count, exit } = header;
        let (index, values) = (["round", "step"][id % 2], collect_values(body));
        // Python has no pattern for a tuple of accumulators.
        let is_fold = kind == LoopKind::Fold && self.pick(values.len() == 1, true);
        let scope = Scope { index, has_fields: outer.has_fields && !is_fold };
        let exit = exit.filter(|_| !matches!(kind, LoopKind::Fold | LoopKind::ForEach));
        let count = match trip_count {
            TripCount::Known(literal) => literal.to_string(),
            TripCount::RunTime => format!("input.passes{id}"),
            TripCount::Items => {
                self.pick(format!("len(input.items{id})"), format!("input.items{id}.size"))
            }
        };
        let jump =
            if kind == LoopKind::Recursion { "return" } else { self.pick("break", "break()") };
        let outer_counter_count = self.counters.len();
        let mut lines = self.capture_lines(|this| {
            if matches!(kind, LoopKind::Loop | LoopKind::Recursion) {
                this.emit_jump(&format!("{index} >= {count}"), jump);
            }
            if matches!(kind, LoopKind::While | LoopKind::Loop) {
                this.emit(format!("{index} += 1"));
            }
            exit.inspect(|signal| this.emit_jump(&this.render_signal(signal, index), jump));
            this.emit_block(body, scope);
        });
        let counters = self.counters.split_off(outer_counter_count);
        let range = match kind {
            LoopKind::ForFromOne if trip_count != TripCount::Items => {
                self.pick(format!("range(1, {count} + 1)"), format!("(1 to {count})"))
            }
            _ => self.pick(format!("range({count})"), format!("(0 until {count})")),
        };
        let statements = self.capture_lines(|this| {
            let var = this.pick("", "var ");
            counters.iter().for_each(|(name, first)| this.emit(format!("{var}{name} = {first}")));
            let header_line = match kind {
                LoopKind::While | LoopKind::Loop => {
                    this.emit(format!("{var}{index} = 0"));
                    let test = match kind {
                        LoopKind::While => format!("{index} < {count}"),
                        _ => this.pick("True", "true").into(),
                    };
                    this.emit_nested(format!("while ({test})"), lines)
                }
                LoopKind::Recursion => {
                    let name = this.create_name("repeat");
                    lines.push(format!("{name}({index} + 1)").into());
                    let signature = format!("{name}({index}{}", this.pick(")", ": Int): Unit"));
                    let line = this.emit_closure(
                        &signature,
                        &Self::list_variables(body, scope, &counters),
                        lines,
                    );
                    this.emit(format!("{name}(0)"));
                    line
                }
                _ if is_fold => {
                    let name = this.create_name("iterate");
                    let variables = Self::list_variables(&[], scope, &counters);
                    match this.language {
                        Language::Python => {
                            let value = VARIABLE_NAMES[values[0]];
                            lines.push(format!("return {value}").into());
                            this.emit_closure(
                                &format!("{name}({value}, {index})"),
                                &variables,
                                lines,
                            );
                            let function = format!("lambda {value}, it: {name}({value}, it)");
                            let call =
                                |first: &str| format!("reduce({function}, {range}, {first})");
                            this.emit_update(&values, outer, call)
                        }
                        Language::Scala => {
                            this.emit_fold_left(&range, index, &values, outer, lines)
                        }
                    }
                }
                _ => {
                    let scala = match kind {
                        LoopKind::ForEach => format!("{range}.foreach {{ {index} =>"),
                        _ => format!("for ({index} <- {range})"),
                    };
                    this.emit_nested(this.pick(format!("for {index} in {range}"), scala), lines)
                }
            };
            this.lines[header_line].header_of = Some(id);
        });
        let has_break = kind == LoopKind::Loop || exit.is_some() && kind != LoopKind::Recursion;
        match self.language {
            Language::Python => self.lines.extend(statements),
            Language::Scala => {
                self.emit_nested(if has_break { "breakable" } else { "locally" }, statements);
            }
        }
    }

    /// Assigns to `values` the result of `call` on their tuple. Returns the index of that line.
    fn emit_update(
        &mut self,
        values: &[ValueId],
        scope: Scope,
        call: impl Fn(&str) -> String,
    ) -> usize {
        let targets = Vec::from_iter(values.iter().map(|&value| self.render_value(value, scope)));
        let (tuple, index) = (targets.join(", "), self.lines.len());
        if self.language == Language::Python || values.len() == 1 {
            self.emit(format!("{tuple} = {}", call(&tuple)));
        } else {
            let result = self.create_name("result");
            self.emit(format!("val {result} = {}", call(&tuple)));
            (1..)
                .zip(targets)
                .for_each(|(n, target)| self.emit(format!("{target} = {result}._{n}")));
        }
        index
    }

    /// Makes `body` a function from `values` to `values`. Returns its parameters.
    fn wrap_in_copies(&self, values: &[ValueId], ty: &str, body: &mut Vec<Line>) -> String {
        let names = Vec::from_iter(values.iter().map(|&value| VARIABLE_NAMES[value]));
        let tuple = names.join(", ");
        if self.language == Language::Python {
            body.push(format!("return {tuple}").into());
            return tuple;
        }
        // A Scala parameter is immutable.
        body.splice(..0, names.iter().map(|name| format!("var {name} = {name}$0").into()));
        body.push(format!("; ({tuple})").into());
        Vec::from_iter(names.iter().map(|name| format!("{name}$0{ty}"))).join(", ")
    }

    fn emit_fold_left(
        &mut self,
        range: &str,
        index: &str,
        values: &[ValueId],
        scope: Scope,
        mut body: Vec<Line>,
    ) -> usize {
        let pattern = self.wrap_in_copies(values, "", &mut body);
        let call =
            |first: &str| format!("{range}.foldLeft(({first})) {{ case (({pattern}), {index}) =>");
        let line = self.emit_update(values, scope, call);
        body.push("}".to_owned().into());
        self.lines.splice(line + 1..line + 1, body);
        line
    }

    fn emit_helper(&mut self, passing_mode: PassingMode, body: &[Stmt], outer: Scope) {
        let (name, values) = (self.create_name("helper"), collect_values(body));
        let is_returned = passing_mode == PassingMode::Returned && !values.is_empty();
        let scope = Scope { has_fields: outer.has_fields && !is_returned, ..outer };
        let outer_counter_count = self.counters.len();
        let mut lines = self.capture_lines(|this| this.emit_block(body, scope));
        let counters = &self.counters[outer_counter_count..];
        if is_returned {
            let variables = Self::list_variables(&[], scope, counters);
            let parameters = self.wrap_in_copies(&values, ": RDD[Double]", &mut lines);
            self.emit_closure(&format!("{name}({parameters})"), &variables, lines);
            self.emit_update(&values, outer, |arguments| format!("{name}({arguments})"));
        } else if scope.has_fields && counters.is_empty() && passing_mode != PassingMode::Captured {
            let parameter = if scope.index == "0" { "unused" } else { scope.index };
            self.emit_method(&name, &format!(", {parameter}: {}", self.pick("int", "Int")), lines);
            let receiver = self.pick("self.", "");
            self.emit(format!("{receiver}{name}(context, source, input, {})", scope.index));
        } else {
            let variables = Self::list_variables(body, scope, counters);
            self.emit_closure(&format!("{name}(){}", self.pick("", ": Unit")), &variables, lines);
            self.emit(format!("{name}()"));
        }
    }
}
