//! Generates a pipeline from a seed.

use strum::VariantArray;

use crate::pipeline::{
    Block, Condition, Loop, LoopId, LoopKind, MAX_VALUES, Operand, PassingMode, PeriodSyntax,
    Pipeline, Signal, Stmt, Transformation, TripCount, ValueId,
};

/// SplitMix64, so that the program for a seed does not depend on the version of a dependency.
pub struct Random(pub u64);

impl Random {
    pub fn next_below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((z ^ (z >> 31)) % bound as u64) as usize
    }

    pub fn next_chance(&mut self, percentage: usize) -> bool {
        self.next_below(100) < percentage
    }

    pub fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.next_below(choices.len())]
    }
}

pub const MAP: Transformation = Transformation::Unary(".map(bump)");
const UNARY: &[Transformation] =
    &[MAP, MAP, Transformation::Unary(".filter(keep)"), Transformation::Union];
const CHECKPOINT_MARKS: &[&str] = &[".checkpoint()", ".checkpoint()", ".local_checkpoint()"];
pub const ACTIONS: &[&str] = &[
    ".count()",
    ".collect()",
    ".first()",
    ".take(1)",
    ".is_empty()",
    ".reduce(f64::max)",
    ".map(bump).count()",
];
const NON_TRUNCATING_CALLS: &[&str] =
    &[".persist()", ".cache()", ".take(0)", ".count_async()", ".get_num_partitions()"];
const CONFIGURATION_CONDITIONS: &[&str] =
    &["input.checkpointing", "!input.batches.is_empty()", "input.rows > 0"];
const SIGNALS: &[Signal] = &["losses", "errors"];

pub fn generate_pipeline(seed: u64) -> Pipeline {
    let mut random = Random(seed);
    let value_count = 1 + random.next_below(MAX_VALUES);
    let mut generator = Generator { random, value_count };
    let mut body = vec![generator.generate_loop(0)];
    if generator.random.next_chance(15) {
        if generator.random.next_chance(50) {
            body.extend(generator.generate_simple_block());
        }
        body.push(generator.generate_loop(2));
    }
    while generator.random.next_chance(30) {
        extract_helper(&mut body, &mut generator.random);
    }
    Pipeline { in_fields: generator.random.next_chance(30), body }
}

/// Moves a random range of statements, at any nesting depth, into a helper function.
pub fn extract_helper(block: &mut Block, random: &mut Random) {
    let start = random.next_below(block.len());
    let inner = block[start].blocks_mut().into_iter().find(|block| !block.is_empty());
    if let Some(inner) = inner.filter(|_| random.next_chance(70)) {
        return extract_helper(inner, random);
    }
    let end = start + 1 + random.next_below(block.len() - start);
    let moved = block.drain(start..end).collect();
    use PassingMode::*;
    let passing_mode = random.choose(&[Borrowed, Returned, Returned, Captured, Struct, Method]);
    block.insert(start, Stmt::Helper(passing_mode, moved));
}

struct Generator {
    random: Random,
    value_count: usize,
}

impl Generator {
    fn generate_loop(&mut self, id: LoopId) -> Stmt {
        let is_outer = id.is_multiple_of(2);
        let mut parts: Vec<Block> = Vec::new();
        for _ in 0..1 + self.random.next_below(self.value_count) {
            parts.push(vec![self.generate_growth()]);
        }
        if is_outer && self.random.next_chance(25) {
            parts.push(vec![self.generate_loop(id + 1)]);
        }
        if self.random.next_chance(if is_outer { 75 } else { 50 }) {
            for value in 0..self.value_count {
                if self.random.next_chance(85) {
                    parts.push(self.generate_guarded_truncation(value, is_outer));
                }
            }
        }
        while self.random.next_chance(35) {
            let (index, extra_block) =
                (self.random.next_below(parts.len() + 1), self.generate_extra_block(is_outer));
            parts.insert(index, extra_block);
        }
        if self.random.next_chance(20) {
            let offset = self.random.next_below(parts.len());
            parts.rotate_left(offset);
        }

        use LoopKind::*;
        let kind =
            self.random.choose(&[For, For, ForFromOne, While, Loop, ForEach, Fold, Recursion]);
        let known_trip_count =
            self.random.choose(if is_outer { &[24, 50, 130, 400] } else { &[6, 8] });
        let trip_count = self.random.choose(&[
            TripCount::Known(known_trip_count),
            TripCount::Items,
            TripCount::RunTime,
            TripCount::RunTime,
        ]);
        let exit = self.random.next_chance(10).then(|| self.random.choose(SIGNALS));
        Stmt::Loop(self::Loop { id, kind, trip_count, exit }, parts.concat())
    }

    fn generate_value(&mut self) -> ValueId {
        self.random.next_below(self.value_count)
    }

    fn generate_operand(&mut self) -> Operand {
        if self.random.next_chance(25) {
            Operand::Source
        } else {
            Operand::ValueId(self.generate_value())
        }
    }

    fn generate_transformations(&mut self) -> Vec<Transformation> {
        let mut transformations = Vec::new();
        while transformations.is_empty() || self.random.next_chance(25) {
            transformations.push(match self.random.next_below(10) {
                0..2 => Transformation::Zip(self.generate_operand()),
                2 => Transformation::ZipInHelper(self.generate_operand()),
                _ => self.random.choose(UNARY),
            });
        }
        transformations
            .extend(self.random.next_chance(30).then_some(Transformation::Unary(".persist()")));
        transformations
    }

    fn generate_growth(&mut self) -> Stmt {
        let value = self.generate_value();
        let from = if self.random.next_chance(70) {
            Operand::ValueId(value)
        } else {
            self.generate_operand()
        };
        Stmt::Assign(value, from, self.generate_transformations())
    }

    /// Returns an effective truncation in most cases, and otherwise a common mistake.
    fn generate_truncation(&mut self, value: ValueId) -> Block {
        let mark = Stmt::Call(value, self.random.choose(CHECKPOINT_MARKS));
        let action = self.random.choose(ACTIONS);
        match self.random.next_below(20) {
            0 => vec![Stmt::Call(value, action), mark],
            1 => vec![mark, Stmt::Call(value, self.random.choose(NON_TRUNCATING_CALLS))],
            2 | 3 => vec![mark, Stmt::Call(self.generate_value(), action)],
            4 => vec![Stmt::Assign(value, Operand::Collected(value), Vec::new())],
            5 => vec![Stmt::Assign(value, Operand::Source, vec![MAP])],
            _ => vec![mark, Stmt::Call(value, action)],
        }
    }

    fn generate_guarded_truncation(&mut self, value: ValueId, is_outer: bool) -> Block {
        let mut truncation = self.generate_truncation(value);
        let periodic = self.generate_periodic_condition(is_outer);
        let condition = match self.random.next_below(20) {
            0..3 => return truncation,
            3 => self.generate_data_condition(),
            4 => self.generate_iteration_condition(),
            5 => self.generate_configuration_condition(),
            6 | 7 => {
                Condition::And(self.generate_configuration_condition().into(), periodic.into())
            }
            8 => Condition::And(periodic.into(), self.generate_data_condition().into()),
            9 => Condition::Or(periodic.into(), self.generate_data_condition().into()),
            10 | 11 => Condition::Guard(periodic.into()),
            _ => periodic,
        };
        // The action may run in every iteration, or with a separate period.
        let mut remaining_statements =
            if self.random.next_chance(40) { truncation.split_off(1) } else { Vec::new() };
        if !remaining_statements.is_empty() && self.random.next_chance(15) {
            remaining_statements = vec![Stmt::If(
                self.generate_periodic_condition(is_outer),
                remaining_statements,
                Vec::new(),
            )];
        }
        [vec![Stmt::If(condition, truncation, Vec::new())], remaining_statements].concat()
    }

    fn generate_simple_block(&mut self) -> Block {
        let (value, other) = (self.generate_value(), self.generate_value());
        vec![match self.random.next_below(10) {
            0 | 1 => Stmt::Call(value, self.random.choose(ACTIONS)),
            2 => Stmt::Call(value, self.random.choose(CHECKPOINT_MARKS)),
            3 => Stmt::Call(value, self.random.choose(NON_TRUNCATING_CALLS)),
            4 if value != other => Stmt::Swap(value, other),
            5 if value != other => Stmt::Assign(value, Operand::ValueId(other), Vec::new()),
            6 => return self.generate_truncation(value),
            _ => self.generate_growth(),
        }]
    }

    fn generate_extra_block(&mut self, is_outer: bool) -> Block {
        let condition = match self.random.next_below(10) {
            0..4 => return self.generate_simple_block(),
            4 => {
                let value = self.generate_value();
                let [then_block, else_block] = [(); 2].map(|()| {
                    vec![Stmt::Assign(
                        value,
                        Operand::ValueId(value),
                        self.generate_transformations(),
                    )]
                });
                return vec![Stmt::If(Condition::Variant, then_block, else_block)];
            }
            5 => self.generate_iteration_condition(),
            6 | 7 => self.generate_periodic_condition(is_outer),
            _ => self.generate_data_condition(),
        };
        let else_block =
            if self.random.next_chance(50) { self.generate_simple_block() } else { Vec::new() };
        vec![Stmt::If(condition, self.generate_simple_block(), else_block)]
    }

    fn generate_periodic_condition(&mut self, is_outer: bool) -> Condition {
        // `Modulo` is twice as likely as each other syntax.
        let syntaxes = [&[PeriodSyntax::Modulo], PeriodSyntax::VARIANTS].concat();
        // An inner loop gets no run-time period: whether it reaches one would depend on the input.
        let (periods, syntaxes): (&[usize], _) =
            if is_outer { (&[2, 3, 5, 10, 20], &syntaxes[..]) } else { (&[2, 3], &syntaxes[..10]) };
        Condition::Periodic(self.random.choose(periods), self.random.choose(syntaxes))
    }

    fn generate_iteration_condition(&mut self) -> Condition {
        Condition::Iteration(self.random.choose(&["== 1", "== 3", "< 4", "> 2"]))
    }

    fn generate_data_condition(&mut self) -> Condition {
        Condition::Data(self.random.choose(SIGNALS))
    }

    fn generate_configuration_condition(&mut self) -> Condition {
        Condition::Configuration(self.random.choose(CONFIGURATION_CONDITIONS))
    }
}
