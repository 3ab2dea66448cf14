//! The meaning of Python's built-in and standard library names. Argument counts are positional.

use crate::interpreter::Mutability::Shared;
use crate::interpreter::intrinsics::{
    Adapter, CollectionOperation, Lookup, Mutation, NumberOperation, Traversal,
};
use crate::lang::object_ir::shorthand::{adapter, lookup, mutation, traversal};
use crate::lang::object_ir::{BuiltinType, Intrinsic};

// The methods that the lowering calls. No identifier has these names.
pub const FILTER: &str = "<filter>";
pub const MAP: &str = "<map>";
pub const FLAT_MAP: &str = "<flat_map>";
pub const TO_MAP: &str = "<to_map>";
pub const REVERSED: &str = "<reversed>";
pub const STREAM: &str = "<stream>";
pub const STEP_BY: &str = "<step_by>";

const fn callback_first(traversal: Traversal) -> Intrinsic {
    Intrinsic::CallbackFirst(CollectionOperation::Traversal(traversal))
}

pub fn get_method(name: &str, argument_count: usize) -> &'static [Intrinsic] {
    const GET: CollectionOperation = CollectionOperation::Lookup(Lookup::Get(Shared));
    match (name, argument_count) {
        (FILTER, _) => const { &[traversal(Traversal::Filter)] },
        (MAP, _) => const { &[traversal(Traversal::Map)] },
        (FLAT_MAP, _) => const { &[traversal(Traversal::FlatMap)] },
        (TO_MAP, _) => &[Intrinsic::ToMap],
        (REVERSED, _) => const { &[adapter(Adapter::Reverse)] },
        (STREAM, _) => &[Intrinsic::Stream],
        (STEP_BY, _) => const { &[adapter(Adapter::StepBy)] },

        ("append", 1) => const { &[mutation(Mutation::Append)] },
        ("appendleft", 1) => const { &[mutation(Mutation::Prepend)] },
        ("add", 1) | ("insert", 2) => const { &[mutation(Mutation::Insert)] },
        ("extend" | "extendleft" | "update", 1) => const { &[mutation(Mutation::Extend)] },
        ("pop", 0) => const { &[mutation(Mutation::PopLast)] },
        ("pop", 1) => const { &[mutation(Mutation::Remove)] },
        ("popleft", 0) | ("remove", 1) => const { &[mutation(Mutation::PopAny)] },
        ("discard" | "difference_update" | "intersection_update", 1) => {
            const { &[mutation(Mutation::RemoveSome)] }
        }
        ("clear", 0) => const { &[mutation(Mutation::Clear)] },
        ("sort" | "rotate", _) => const { &[mutation(Mutation::Reorder)] },
        ("reverse", 0) => const { &[mutation(Mutation::Reverse)] },
        ("copy" | "tolist", 0) => const { &[adapter(Adapter::Identity)] },
        ("items", 0) => const { &[adapter(Adapter::Iterate)] },
        ("keys", 0) => const { &[adapter(Adapter::Keys)] },
        ("values", 0) => const { &[adapter(Adapter::Values)] },
        ("union" | "symmetric_difference", 1) => const { &[adapter(Adapter::Union)] },
        ("difference" | "intersection", 1) => const { &[adapter(Adapter::Subsequence)] },
        ("get", 1) => &[Intrinsic::OptionalOfCollection(GET)],
        ("get" | "pop", 2) => &[Intrinsic::GetOrDefault],
        ("_replace", 0) => &[Intrinsic::Copy],

        ("bit_length", 0) => &[Intrinsic::Number(NumberOperation::Logarithm)],
        ("split" | "rsplit" | "splitlines", _) => &[Intrinsic::Split],
        (
            "join" | "format" | "strip" | "lstrip" | "rstrip" | "lower" | "upper" | "title"
            | "capitalize" | "casefold" | "replace" | "removeprefix" | "removesuffix" | "zfill"
            | "ljust" | "rjust" | "center" | "encode" | "decode",
            _,
        ) => &[Intrinsic::Text],
        ("index" | "count" | "find" | "rfind" | "startswith" | "endswith", 1..)
        | ("issubset" | "issuperset" | "isdisjoint", 1)
        | ("isdigit" | "isalpha" | "isalnum" | "isspace", 0) => &[Intrinsic::Untracked],
        _ => &[],
    }
}

pub fn get_function(path: &[&str], argument_count: usize) -> Option<Intrinsic> {
    use Intrinsic::Number;
    Some(match (path, argument_count) {
        ([name] | ["builtins", name], _) => return get_builtin(name, argument_count),
        (["operator", name], _) => Intrinsic::Operator(get_operator(name.trim_matches('_'))?),
        (["functools", "reduce"], _) => Intrinsic::Reduce,
        (["functools", "partial"], 1..) => Intrinsic::Partial,
        (["collections", "deque"], _) => Intrinsic::ToList,
        (["collections", "OrderedDict"], _) => return get_builtin("dict", argument_count),
        (["copy", "copy" | "deepcopy"] | ["dataclasses", "replace"], 1) => Intrinsic::Copy,

        (["itertools", "count"], 0 | 1) => Intrinsic::Count,
        (["itertools", "repeat"], 1) => Intrinsic::Repeat,
        (["itertools", "accumulate"], 1..) => Intrinsic::Accumulate,
        (["numpy", "linspace" | "logspace" | "geomspace"], _)
        | (["pandas", "date_range" | "period_range"], _) => Intrinsic::Spaced,
        (["itertools", "chain"], 2) => adapter(Adapter::Chain),
        (["itertools", "chain", "from_iterable"], 1) => adapter(Adapter::Flatten),
        (["itertools", "islice"], 2) => adapter(Adapter::Take),
        (["itertools", "islice" | "compress"], _) => adapter(Adapter::Subsequence),
        (["itertools", "pairwise"], 1) => adapter(Adapter::Windows),
        (["itertools", "cycle"], 1) => adapter(Adapter::Cycle),
        (["itertools", "batched"] | ["more_itertools", "chunked"], 2) => adapter(Adapter::Chunks),
        (["itertools", "takewhile"], 2) => callback_first(Traversal::TakeWhile),
        (["itertools", "dropwhile"], 2) => callback_first(Traversal::SkipWhile),
        (["tqdm", .., "tqdm" | "tqdm_notebook"] | ["rich", "progress", "track"], 1..) => {
            Intrinsic::Identity
        }
        (
            ["tqdm", .., "trange"] | ["numpy", "arange"] | ["six", "moves", "range" | "xrange"],
            1..,
        ) => Intrinsic::Range,
        (["random", "shuffle"], 1) => mutation(Mutation::Reorder),
        (["random", "choice"], 1) => lookup(Lookup::AnyElement),
        (["random", "sample"], 2) => adapter(Adapter::Take),

        (["math" | "numpy", "ceil" | "floor" | "trunc" | "fabs"], 1) => {
            Number(NumberOperation::Identity)
        }
        (["math" | "numpy", "sqrt" | "isqrt"], 1) => Number(NumberOperation::Decrease),
        (["math" | "numpy", "log" | "log2" | "log10"], _) => Number(NumberOperation::Logarithm),
        (["math", "pow"], 2) => Number(NumberOperation::Power),

        (["datetime", "date" | "datetime"], _) => Intrinsic::Date,
        (["datetime", "timedelta"], _) => Intrinsic::Days,

        (["sys", "exit"] | ["os", "_exit" | "abort"], _) => Intrinsic::Abort,
        (["os", "path", "join" | "basename" | "dirname"] | ["json", "dumps"], _) => Intrinsic::Text,
        (["textwrap", "dedent"], 1) => Intrinsic::Identity,
        (["logging" | "warnings" | "time" | "gc" | "pprint" | "math", _], _) => {
            Intrinsic::Untracked
        }
        _ => return None,
    })
}

fn get_builtin(name: &str, argument_count: usize) -> Option<Intrinsic> {
    use Intrinsic::Number;
    Some(match (name, argument_count) {
        ("len", 1) => lookup(Lookup::Length),
        ("range" | "xrange", 1..=3) => Intrinsic::Range,
        ("enumerate", 1 | 2) => adapter(Adapter::Enumerate),
        ("zip", 2..) => adapter(Adapter::Zip),
        ("sorted", 1) => adapter(Adapter::Values),
        ("reversed", 1) => adapter(Adapter::Reverse),
        ("next", 1 | 2) => mutation(Mutation::Next),
        ("list" | "tuple" | "set" | "frozenset" | "iter", 0 | 1) => Intrinsic::ToList,
        ("dict", 0) => Intrinsic::Map,
        ("dict", 1) => Intrinsic::ToMap,
        ("map", 2) => callback_first(Traversal::Map),
        ("filter", 2) => callback_first(Traversal::Filter),
        // A builtin in Python 2.
        ("reduce", 2 | 3) => Intrinsic::Reduce,
        ("sum", 1 | 2) => Intrinsic::Sum,
        ("min" | "max", 1) => lookup(Lookup::AnyElement),
        ("min", 2) => Number(NumberOperation::Min),
        ("max", 2) => Number(NumberOperation::Max),
        ("abs" | "round", 1..) => Number(NumberOperation::Identity),
        ("pow", 2) => Number(NumberOperation::Power),
        ("divmod", 2) => Intrinsic::DivMod,
        ("int" | "float" | "bool", 1) => Intrinsic::ToNumber,
        ("str" | "repr" | "format" | "chr", _) => Intrinsic::Text,
        ("getattr", 2 | 3) => Intrinsic::GetAttribute,
        ("setattr", 3) => Intrinsic::SetAttribute,
        ("isinstance", 2) => Intrinsic::IsInstance,
        ("exit" | "quit", _) => Intrinsic::Abort,
        ("print" | "any" | "all" | "hasattr" | "callable" | "issubclass" | "type", _)
        | ("id" | "hash" | "ord", 1) => Intrinsic::Untracked,
        _ => return None,
    })
}

/// The symbol of a binary operator, by the name of its function or method without underscores.
pub fn get_operator(name: &str) -> Option<&'static str> {
    Some(match name {
        "add" | "iadd" | "concat" => "+",
        "sub" | "isub" => "-",
        "mul" | "imul" => "*",
        "matmul" => "@",
        "truediv" => "/",
        "floordiv" => "//",
        "mod" => "%",
        "pow" => "**",
        "and" | "iand" => "&",
        "or" | "ior" => "|",
        "xor" => "^",
        "lshift" => "<<",
        "rshift" => ">>",
        "eq" => "==",
        "ne" => "!=",
        "lt" => "<",
        "le" => "<=",
        "gt" => ">",
        "ge" => ">=",
        _ => return None,
    })
}

pub fn get_type(name: &str) -> Option<BuiltinType> {
    Some(match name {
        "int" | "float" | "bool" | "complex" => BuiltinType::Scalar,
        "str" | "bytes" | "LiteralString" => BuiltinType::Text,
        "list" | "List" | "set" | "Set" | "frozenset" | "FrozenSet" | "deque" | "Deque"
        | "Sequence" | "MutableSequence" | "AbstractSet" | "MutableSet" | "Collection"
        | "Iterable" | "Iterator" | "Generator" | "AsyncIterable" | "AsyncIterator"
        | "AsyncGenerator" => BuiltinType::List,
        "dict" | "Dict" | "Mapping" | "MutableMapping" | "defaultdict" | "DefaultDict"
        | "OrderedDict" => BuiltinType::Map,
        "Optional" => BuiltinType::Optional,
        "tuple" | "Tuple" => BuiltinType::Tuple,
        "Callable" => BuiltinType::Callable,
        "Final" | "ClassVar" | "Annotated" | "InitVar" | "Awaitable" => BuiltinType::Transparent,
        "Any" | "object" => BuiltinType::Top,
        _ => return None,
    })
}
