//! The syntax tree of a generated program over `fixtures/rdd`.

/// The index of a pipeline variable.
pub type ValueId = usize;
pub const MAX_VALUES: usize = 3;

/// Even for an outer loop. Its inner loop has the next id.
pub type LoopId = usize;
pub const MAX_LOOPS: usize = 4;

#[derive(Clone, Debug)]
pub struct Pipeline {
    pub in_fields: bool,
    pub body: Block,
}

pub type Block = Vec<Stmt>;

#[derive(Clone, Debug)]
pub enum Stmt {
    Assign(ValueId, Operand, Vec<Transformation>),
    Swap(ValueId, ValueId),
    /// A checkpoint mark, an action or a non-truncating call, as the text after the receiver.
    Call(ValueId, &'static str),
    If(Condition, Block, Block),
    Loop(Loop, Block),
    Helper(PassingMode, Block),
}

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    ValueId(ValueId),
    Source,
    /// A new source, built from the collected rows of the value.
    Collected(ValueId),
}

#[derive(Clone, Copy, Debug)]
pub enum Transformation {
    /// The text of a method call that takes no other RDD.
    Unary(&'static str),
    Zip(Operand),
    ZipInHelper(Operand),
    Union,
}

/// How the values are passed to a helper.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PassingMode {
    Borrowed,
    Returned,
    Captured,
    /// `Struct` and `Method` fall back to `Borrowed` unless the values are fields.
    Struct,
    Method,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Loop {
    pub id: LoopId,
    pub kind: LoopKind,
    pub trip_count: TripCount,
    /// The data that exits the loop early, if `kind` supports an exit.
    pub exit: Option<Signal>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LoopKind {
    For,
    ForFromOne,
    While,
    Loop,
    ForEach,
    Fold,
    Recursion,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TripCount {
    Known(usize),
    Items,
    RunTime,
}

/// The name of an input field that has one number per iteration.
pub type Signal = &'static str;

#[derive(Clone, Debug)]
pub enum Condition {
    Periodic(usize, PeriodSyntax),
    /// A comparison of the iteration index, such as `== 3`.
    Iteration(&'static str),
    Data(Signal),
    /// An option or an emptiness test, on which a truncation may depend. It guards only
    /// truncations, and is true in every execution.
    Configuration(&'static str),
    /// An option that selects one of two growing branches. Both are executed.
    Variant,
    And(Box<Condition>, Box<Condition>),
    Or(Box<Condition>, Box<Condition>),
    /// The inner condition, rendered with `continue` if it guards the end of a loop body.
    Guard(Box<Condition>),
}

/// The syntax of a condition that holds every k iterations. Reordering the variants changes the
/// program for a seed.
#[derive(Clone, Copy, Debug, PartialEq, strum::VariantArray)]
pub enum PeriodSyntax {
    Modulo,
    LastOfPeriod,
    PlusOne,
    ExceptFirst,
    MultipleOf,
    Constant,
    Counter,
    Countdown,
    SinceLast,
    /// This variant and the next two read k from the input.
    RunTime,
    RunTimeUnlessZero,
    RunTimeIfSome,
}

impl Stmt {
    pub fn blocks(&self) -> Vec<&Block> {
        match self {
            Self::If(_, then_block, else_block) => vec![then_block, else_block],
            Self::Loop(_, body) | Self::Helper(_, body) => vec![body],
            _ => Vec::new(),
        }
    }

    pub fn blocks_mut(&mut self) -> Vec<&mut Block> {
        match self {
            Self::If(_, then_block, else_block) => vec![then_block, else_block],
            Self::Loop(_, body) | Self::Helper(_, body) => vec![body],
            _ => Vec::new(),
        }
    }

    fn get_operands(&self) -> Vec<Operand> {
        let Self::Assign(_, first, transformations) = self else { return Vec::new() };
        let others = transformations.iter().filter_map(|transformation| match transformation {
            Transformation::Zip(other) | Transformation::ZipInHelper(other) => Some(*other),
            _ => None,
        });
        others.chain([*first]).collect()
    }

    /// Returns each `(from, to)` such that this statement can propagate lineage from `from` to
    /// `to`.
    fn get_data_flows(&self) -> Vec<(ValueId, ValueId)> {
        match *self {
            Self::Swap(a, b) => vec![(a, b), (b, a)],
            Self::Assign(to, ..) => {
                let flow = |operand| match operand {
                    Operand::ValueId(from) => Some((from, to)),
                    _ => None,
                };
                self.get_operands().into_iter().filter_map(flow).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// Returns the statements at every nesting depth, in preorder.
pub fn flatten_statements(block: &[Stmt]) -> Vec<&Stmt> {
    let mut statements = Vec::new();
    for stmt in block {
        statements.push(stmt);
        statements.extend(stmt.blocks().into_iter().flat_map(|block| flatten_statements(block)));
    }
    statements
}

pub fn collect_values(block: &[Stmt]) -> Vec<ValueId> {
    let mut values = Vec::new();
    for stmt in flatten_statements(block) {
        match *stmt {
            Stmt::Assign(value, ..) | Stmt::Call(value, _) => values.push(value),
            Stmt::Swap(a, b) => values.extend([a, b]),
            _ => {}
        }
        for operand in stmt.get_operands() {
            if let Operand::ValueId(value) | Operand::Collected(value) = operand {
                values.push(value);
            }
        }
    }
    values.sort_unstable();
    values.dedup();
    values
}

/// Returns `value` and the values to which `block` can propagate its lineage.
pub fn find_dependents(block: &[Stmt], value: ValueId) -> Vec<ValueId> {
    let get_data_flows: Vec<_> =
        flatten_statements(block).into_iter().flat_map(Stmt::get_data_flows).collect();
    let mut reached = vec![value];
    while let Some(&(_, to)) =
        get_data_flows.iter().find(|(from, to)| reached.contains(from) && !reached.contains(to))
    {
        reached.push(to);
    }
    reached
}

impl Pipeline {
    pub fn loops(&self) -> Vec<(Loop, &Block)> {
        let loops = flatten_statements(&self.body).into_iter().filter_map(|stmt| match stmt {
            Stmt::Loop(header, body) => Some((*header, body)),
            _ => None,
        });
        loops.collect()
    }
}
