//! Renders a pipeline as Rust source code.

use crate::pipeline::{
    Condition, Loop, LoopId, LoopKind, MAX_VALUES, Operand, PassingMode, PeriodSyntax, Pipeline,
    Stmt, Transformation, TripCount, ValueId, collect_values,
};
use crate::source::{Line, Source, split_words};

pub const VARIABLE_NAMES: [&str; MAX_VALUES] = ["ranks", "scores", "weights"];
const RDD: &str = "Rdd<f64>";

/// Returns the program that is analyzed.
pub fn render_program(pipeline: &Pipeline) -> Source {
    Renderer::default().emit_program(pipeline)
}

/// Returns the program that is executed: `probe` overrides its trip counts and records each
/// assignment.
pub fn render_instrumented(pipeline: &Pipeline) -> Source {
    Renderer { is_instrumented: true, ..Renderer::default() }.emit_program(pipeline)
}

#[derive(Default)]
struct Renderer {
    is_instrumented: bool,
    /// The body of the current function.
    lines: Vec<Line>,
    items: Vec<Line>,
    /// The names and initial values of the counters that enclosing loops have yet to declare.
    counters: Vec<(String, usize)>,
    name_count: usize,
}

#[derive(Clone, Copy)]
struct Scope {
    access: Access,
    /// The induction variable of the innermost loop.
    index: &'static str,
    borrows_counters: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Owned,
    Captured,
    Borrowed,
    /// The values are fields: the name of the struct variable, and an expression that borrows it.
    Fields(&'static str, &'static str),
}

impl Access {
    fn render_receiver(self, value: ValueId) -> String {
        match self {
            Self::Fields(owner, _) => format!("{owner}.{}", VARIABLE_NAMES[value]),
            _ => VARIABLE_NAMES[value].into(),
        }
    }

    fn render_place(self, value: ValueId) -> String {
        format!("{}{}", if self == Self::Borrowed { "*" } else { "" }, self.render_receiver(value))
    }

    fn render_moved(self, value: ValueId) -> String {
        format!(
            "{}{}",
            self.render_receiver(value),
            if self == Self::Owned { "" } else { ".clone()" }
        )
    }

    fn in_closure(self) -> Self {
        if self == Self::Owned { Self::Captured } else { self }
    }
}

/// A parameter declaration and the caller's argument for it.
struct Parameter {
    declaration: String,
    argument: String,
}

fn create_parameter(name: &str, ty: &str, argument: impl Into<String>) -> Parameter {
    Parameter { declaration: format!("{name}: {ty}"), argument: argument.into() }
}

fn join_list<T>(items: &[T], text: impl Fn(&T) -> String) -> String {
    items.iter().map(text).collect::<Vec<_>>().join(", ")
}

fn render_tuple(values: &[ValueId], text: impl Fn(ValueId) -> String) -> String {
    let items = join_list(values, |&value| text(value));
    if values.len() == 1 { items } else { format!("({items})") }
}

macro_rules! emit {
    ($renderer:ident, $($text:tt)*) => {
        $renderer.lines.push(Line { text: format!($($text)*), header_of: None })
    };
}

impl Renderer {
    fn emit_program(mut self, pipeline: &Pipeline) -> Source {
        let values = collect_values(&pipeline.body);
        emit!(self, "pub fn run(context: &SparkContext, input: &Input) {{");
        emit!(self, "let source = context.parallelize(vec![1.0]);");
        let access = if pipeline.in_fields {
            let fields =
                |text| join_list(&values, |&value| format!("{}: {text}", VARIABLE_NAMES[value]));
            self.items.push(format!("struct State {{ {} }}", fields(RDD)).into());
            emit!(self, "let mut state = State {{ {} }};", fields("source.map(bump)"));
            Access::Fields("state", "&mut state")
        } else {
            values
                .iter()
                .for_each(|&it| emit!(self, "let mut {} = source.map(bump);", VARIABLE_NAMES[it]));
            Access::Owned
        };
        self.emit_value_probes(&values, access);
        self.emit_block(&pipeline.body, Scope { access, index: "round", borrows_counters: false });
        emit!(self, "}}");
        self.lines.append(&mut self.items);
        Source(self.lines)
    }

    fn create_name(&mut self, prefix: &str) -> String {
        self.name_count += 1;
        format!("{prefix}{}", self.name_count)
    }

    /// Returns the lines that `write` emits, without adding them to the current function.
    fn capture_lines(&mut self, write: impl FnOnce(&mut Self)) -> Vec<Line> {
        let start = self.lines.len();
        write(self);
        self.lines.split_off(start)
    }

    fn emit_probe(&mut self, call: &str) {
        if self.is_instrumented {
            emit!(self, "probe::{call};");
        }
    }

    fn emit_value_probes(&mut self, values: &[ValueId], access: Access) {
        values.iter().for_each(|&it| {
            self.emit_probe(&format!("record_value({it}, &{})", access.render_place(it)))
        });
    }

    fn emit_block(&mut self, block: &[Stmt], scope: Scope) {
        block.iter().for_each(|stmt| self.emit_statement(stmt, scope));
    }

    fn emit_statement(&mut self, stmt: &Stmt, scope: Scope) {
        let access = scope.access;
        match stmt {
            &Stmt::Assign(value, from, ref transformations) => {
                emit!(
                    self,
                    "{} = {};",
                    access.render_place(value),
                    render_expression(from, transformations, access)
                );
                self.emit_value_probes(&[value], access);
            }
            &Stmt::Swap(a, b) => {
                emit!(
                    self,
                    "std::mem::swap(&mut {}, &mut {});",
                    access.render_place(a),
                    access.render_place(b)
                );
                self.emit_value_probes(&[a, b], access);
            }
            Stmt::Call(value, call) => emit!(self, "{}{call};", access.render_receiver(*value)),
            Stmt::If(condition, then_block, else_block) => {
                let mut resets = Vec::new();
                let test = self.render_condition(condition, scope, &mut resets);
                emit!(self, "if {test} {{");
                self.lines.extend(resets);
                self.emit_block(then_block, scope);
                if !else_block.is_empty() {
                    emit!(self, "}} else {{");
                    self.emit_block(else_block, scope);
                }
                emit!(self, "}}");
            }
            Stmt::Loop(header, body) => self.emit_loop(*header, body, access),
            Stmt::Helper(passing_mode, body) => self.emit_helper(*passing_mode, body, scope),
        }
    }

    /// Emits the statements that precede the test and returns its expression. Appends to `resets`
    /// the statements that run when it is true.
    fn render_condition(
        &mut self,
        condition: &Condition,
        scope: Scope,
        resets: &mut Vec<Line>,
    ) -> String {
        let index = scope.index;
        match condition {
            &Condition::Periodic(period, syntax) => {
                self.render_periodic_condition(period, syntax, scope, resets)
            }
            Condition::Iteration(comparison) => format!("{index} {comparison}"),
            Condition::Data(signal) => format!("input.{signal}[{index}] > 0.5"),
            Condition::Configuration(test) => (*test).into(),
            Condition::Variant => "input.variant".into(),
            Condition::And(a, b) | Condition::Or(a, b) => {
                let operator = if matches!(condition, Condition::And(..)) { "&&" } else { "||" };
                [a, b]
                    .map(|it| self.render_condition(it, scope, resets))
                    .join(&format!(" {operator} "))
            }
            Condition::Guard(inner) => self.render_condition(inner, scope, resets),
        }
    }

    fn render_periodic_condition(
        &mut self,
        k: usize,
        syntax: PeriodSyntax,
        scope: Scope,
        resets: &mut Vec<Line>,
    ) -> String {
        let index = scope.index;
        let mut counter = |prefix, first| {
            let name = self.create_name(prefix);
            self.counters.push((name.clone(), first));
            format!("{}{name}", if scope.borrows_counters { "*" } else { "" })
        };
        match syntax {
            PeriodSyntax::Modulo => format!("{index} % {k} == 0"),
            PeriodSyntax::LastOfPeriod => format!("{index} % {k} == {}", k - 1),
            PeriodSyntax::PlusOne => format!("({index} + 1) % {k} == 0"),
            PeriodSyntax::ExceptFirst => format!("{index} > 0 && {index} % {k} == 0"),
            PeriodSyntax::MultipleOf => format!("{index}.is_multiple_of({k})"),
            PeriodSyntax::Constant => {
                let name = self.create_name("PERIOD");
                self.items.push(format!("const {name}: usize = {k};").into());
                format!("{index} % {name} == 0")
            }
            PeriodSyntax::Counter => {
                let since = counter("since", 0);
                emit!(self, "{since} += 1;");
                resets.push(format!("{since} = 0;").into());
                format!("{since} >= {k}")
            }
            PeriodSyntax::Countdown => {
                let left = counter("left", k);
                emit!(self, "{left} = ({left}).saturating_sub(1);");
                resets.push(format!("{left} = {k};").into());
                format!("{left} == 0")
            }
            PeriodSyntax::SinceLast => {
                let last = counter("last", 0);
                resets.push(format!("{last} = {index};").into());
                format!("{index} - {last} >= {k}")
            }
            PeriodSyntax::RunTime => format!("{index} % input.interval == 0"),
            PeriodSyntax::RunTimeUnlessZero => {
                format!("input.interval > 0 && {index} % input.interval == 0")
            }
            PeriodSyntax::RunTimeIfSome => {
                format!("input.period.is_some_and(|k| {index} % k == 0)")
            }
        }
    }

    fn emit_loop(&mut self, header: Loop, body: &[Stmt], access: Access) {
        let Loop { id, kind, .. } = header;
        let (index, values) = (["round", "step"][id % 2], collect_values(body));
        let inner = match kind {
            LoopKind::ForEach => access.in_closure(),
            LoopKind::Fold => Access::Owned,
            LoopKind::Recursion => Access::Borrowed,
            _ => access,
        };
        let scope = Scope { access: inner, index, borrows_counters: kind == LoopKind::Recursion };
        let outer_counters = self.counters.len();
        let lines = self.capture_lines(|this| this.emit_loop_body(header, body, scope));
        let counters = self.counters.split_off(outer_counters);
        counters.iter().for_each(|(name, first)| emit!(self, "let mut {name}: usize = {first};"));
        self.emit_probe(&format!("enter_loop({id})"));

        let (items, trip_count) = self.render_trip_count(header);
        let (pattern, sequence) = match items {
            Some(items) => (format!("({index}, _)"), format!("{items}.iter().enumerate()")),
            None if kind == LoopKind::ForFromOne => (index.into(), format!("(1..={trip_count})")),
            None => (index.into(), format!("(0..{trip_count})")),
        };
        let mut closing_line = "}".to_owned();
        match kind {
            LoopKind::For | LoopKind::ForFromOne => {
                let sequence =
                    sequence.strip_prefix('(').map_or(&*sequence, |it| &it[..it.len() - 1]);
                self.emit_header(id, format!("for {pattern} in {sequence} {{"));
            }
            LoopKind::While | LoopKind::Loop => {
                emit!(self, "let mut {index}: usize = 0;");
                if kind == LoopKind::While {
                    self.emit_header(id, format!("while {index} < {trip_count} {{"));
                } else {
                    self.emit_header(id, "loop {".into());
                    emit!(self, "if {index} >= {trip_count} {{ break; }}");
                }
                emit!(self, "{index} += 1;");
            }
            LoopKind::ForEach => {
                self.emit_header(id, format!("{sequence}.for_each(|{pattern}| {{"));
                closing_line = "});".into();
            }
            LoopKind::Fold => {
                let places = render_tuple(&values, |value| access.render_place(value));
                let first = render_tuple(&values, |value| access.render_moved(value));
                let bound = render_tuple(&values, |value| format!("mut {}", VARIABLE_NAMES[value]));
                self.emit_header(
                    id,
                    format!("{places} = {sequence}.fold({first}, |{bound}, {pattern}| {{"),
                );
                closing_line =
                    format!("{} }});", render_tuple(&values, |value| VARIABLE_NAMES[value].into()));
            }
            LoopKind::Recursion => {
                let mut parameters = vec![create_parameter(index, "usize", "0")];
                parameters.push(create_parameter("passes", "usize", trip_count));
                parameters.extend(create_reference_parameters(&values, access));
                parameters.extend(collect_extra_parameters(&lines, &counters, false));
                self.emit_recursion(id, index, &parameters, lines);
                return self.emit_probe("exit_loop()");
            }
        }
        self.lines.extend(lines);
        emit!(self, "{closing_line}");
        self.emit_probe("exit_loop()");
    }

    fn emit_header(&mut self, id: LoopId, text: String) {
        self.lines.push(Line { text, header_of: Some(id) });
    }

    /// Returns the expressions for the iterated collection, if any, and for the trip count.
    fn render_trip_count(&self, Loop { id, trip_count, .. }: Loop) -> (Option<String>, String) {
        let instrument = |function: &str, borrow: &str, original: String| {
            if self.is_instrumented {
                format!("probe::{function}({id}, {borrow}{original})")
            } else {
                original
            }
        };
        match trip_count {
            TripCount::Known(literal) => {
                (None, instrument("override_literal", "", literal.to_string()))
            }
            TripCount::RunTime => {
                (None, instrument("override_run_time", "", format!("input.passes{id}")))
            }
            TripCount::Items => {
                let items = instrument("override_items", "&", format!("input.items{id}"));
                (Some(items.clone()), format!("{items}.len()"))
            }
        }
    }

    fn emit_loop_body(&mut self, Loop { kind, exit, .. }: Loop, body: &[Stmt], scope: Scope) {
        self.emit_probe("start_iteration()");
        let (exit_keyword, skip_keyword) = match kind {
            LoopKind::Fold => (None, None),
            LoopKind::ForEach => (None, Some("return")),
            LoopKind::Recursion => (Some("return"), None),
            _ => (Some("break"), Some("continue")),
        };
        if let Some((signal, exit_keyword)) = exit.zip(exit_keyword) {
            emit!(self, "if input.{signal}[{}] > 0.5 {{ {exit_keyword}; }}", scope.index);
        }
        let (
            Some(skip_keyword),
            [start @ .., Stmt::If(Condition::Guard(condition), then_block, _)],
        ) = (skip_keyword, body)
        else {
            return self.emit_block(body, scope);
        };
        self.emit_block(start, scope);
        let mut resets = Vec::new();
        let test = self.render_condition(condition, scope, &mut resets);
        let is_equality = test.contains("==") && !test.contains(['&', '|']);
        let negated = if is_equality { test.replace("==", "!=") } else { format!("!({test})") };
        emit!(self, "if {negated} {{ {skip_keyword}; }}");
        self.lines.extend(resets);
        self.emit_block(then_block, scope);
    }

    fn emit_recursion(
        &mut self,
        id: LoopId,
        index: &str,
        parameters: &[Parameter],
        body: Vec<Line>,
    ) {
        let name = self.create_name("repeat");
        emit!(self, "{name}({});", join_list(parameters, |it| it.argument.clone()));
        let function = self.capture_lines(|this| {
            this.emit_header(
                id,
                format!("fn {name}({}) {{", join_list(parameters, |it| it.declaration.clone())),
            );
            emit!(this, "if {index} >= passes {{ return; }}");
            this.lines.extend(body);
            let rest = join_list(&parameters[1..], |it| {
                split_words(&it.declaration).next().unwrap().into()
            });
            emit!(this, "{name}({index} + 1, {rest});");
            emit!(this, "}}");
        });
        self.items.extend(function);
    }

    fn emit_helper(&mut self, passing_mode: PassingMode, body: &[Stmt], scope: Scope) {
        let (name, values, access) =
            (self.create_name("helper"), collect_values(body), scope.access);
        let (mut callee, mut assigned, mut returns) = (name.clone(), String::new(), String::new());
        let (inner, mut parameters): (_, Vec<_>) = match (passing_mode, access) {
            (PassingMode::Captured, _) => {
                emit!(self, "let mut {name} = || {{");
                self.emit_block(body, Scope { access: access.in_closure(), ..scope });
                emit!(self, "}};");
                return emit!(self, "{name}();");
            }
            (PassingMode::Returned, _) => {
                assigned =
                    format!("{} = ", render_tuple(&values, |value| access.render_place(value)));
                returns = format!(" -> {}", render_tuple(&values, |_| RDD.into()));
                let by_value = |&it: &ValueId| {
                    create_parameter(
                        &format!("mut {}", VARIABLE_NAMES[it]),
                        RDD,
                        access.render_moved(it),
                    )
                };
                (Access::Owned, values.iter().map(by_value).collect())
            }
            (PassingMode::Struct, Access::Fields(_, borrow)) => (
                Access::Fields("state", "state"),
                vec![create_parameter("state", "&mut State", borrow)],
            ),
            (PassingMode::Method, Access::Fields(owner, _)) => {
                callee = format!("{owner}.{name}");
                (Access::Fields("self", "self"), Vec::new())
            }
            _ => (Access::Borrowed, create_reference_parameters(&values, access)),
        };
        let outer_counters = self.counters.len();
        let lines = self.capture_lines(|this| {
            this.emit_block(body, Scope { access: inner, borrows_counters: true, ..scope })
        });
        let counters = &self.counters[outer_counters..];
        parameters.extend(collect_extra_parameters(&lines, counters, scope.borrows_counters));
        if reads_index(body) {
            parameters.push(create_parameter(scope.index, "usize", scope.index));
        }
        emit!(self, "{assigned}{callee}({});", join_list(&parameters, |it| it.argument.clone()));

        let is_method = callee != name;
        let mut declaration: Vec<_> =
            is_method.then(|| "&mut self".to_owned()).into_iter().collect();
        declaration.extend(parameters.into_iter().map(|it| it.declaration));
        self.items.extend(is_method.then(|| "impl State {".to_owned().into()));
        self.items.push(format!("fn {name}({}){returns} {{", declaration.join(", ")).into());
        self.items.extend(lines);
        if passing_mode == PassingMode::Returned {
            self.items.push(render_tuple(&values, |value| VARIABLE_NAMES[value].into()).into());
        }
        self.items.extend((0..=usize::from(is_method)).map(|_| "}".to_owned().into()));
    }
}

/// Whether `block` has a condition outside its own loops, which reads the enclosing loop's index.
fn reads_index(block: &[Stmt]) -> bool {
    block.iter().any(|stmt| match stmt {
        Stmt::If(..) => true,
        Stmt::Helper(_, body) => reads_index(body),
        _ => false,
    })
}

fn create_reference_parameters(values: &[ValueId], access: Access) -> Vec<Parameter> {
    let borrow = |&it: &ValueId| {
        create_parameter(
            VARIABLE_NAMES[it],
            &format!("&mut {RDD}"),
            format!("&mut {}", access.render_place(it)),
        )
    };
    values.iter().map(borrow).collect()
}

/// Returns the parameters that `lines` need in addition to the values and the iteration index.
fn collect_extra_parameters(
    lines: &[Line],
    counters: &[(String, usize)],
    are_borrowed: bool,
) -> Vec<Parameter> {
    let shared = [
        ("context", "&SparkContext", "context"),
        ("input", "&Input", "input"),
        ("source", "&Rdd<f64>", "&source"),
    ];
    let is_used = |name| lines.iter().any(|line| split_words(&line.text).any(|word| word == name));
    let shared = shared.into_iter().filter(|(name, ..)| is_used(*name));
    let counters = counters.iter().map(|(name, _)| {
        create_parameter(
            name,
            "&mut usize",
            if are_borrowed { name.clone() } else { format!("&mut {name}") },
        )
    });
    shared
        .map(|(name, ty, argument)| create_parameter(name, ty, argument))
        .chain(counters)
        .collect()
}

fn render_expression(from: Operand, transformations: &[Transformation], access: Access) -> String {
    let operand = |operand| match operand {
        Operand::ValueId(value) => access.render_receiver(value),
        Operand::Source => "source".into(),
        Operand::Collected(it) => {
            format!("context.parallelize({}.collect())", access.render_receiver(it))
        }
    };
    if transformations.is_empty() && !matches!(from, Operand::Collected(_)) {
        return format!("{}.clone()", operand(from));
    }
    transformations.iter().fold(operand(from), |text, transformation| match *transformation {
        Transformation::Unary(call) => format!("{text}{call}"),
        Transformation::Zip(other) => format!("{text}.zip(&{}).map(mean)", operand(other)),
        Transformation::ZipInHelper(other) => format!("blend(&{text}, &{})", operand(other)),
        Transformation::Union => format!("{text}.union(&context.empty_rdd())"),
    })
}
