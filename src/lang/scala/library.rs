//! The tables of the standard library. A row is names, numbers of arguments, and one meaning.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::interpreter::Mutability::Shared;
use crate::interpreter::intrinsics::{
    Adapter, CollectionOperation, Fold, Lookup, Mutation, NumberOperation, OptionalOperation,
    Traversal,
};
use crate::lang::object_ir::BuiltinType;
use crate::lang::object_ir::Intrinsic::{self, Number, Optional};
use crate::lang::object_ir::shorthand::{adapter, lookup, mutation, traversal};

type Row = (&'static str, RangeInclusive<usize>, Intrinsic);
/// The meanings of each name, by the number of arguments.
type Table = FxHashMap<&'static str, [Vec<Intrinsic>; MAX_ARITY + 1]>;

/// Also stands for any larger number of arguments.
const MAX_ARITY: usize = 4;
const ANY: RangeInclusive<usize> = 0..=MAX_ARITY;

const fn optional_lookup(lookup: Lookup) -> Intrinsic {
    Intrinsic::OptionalOfCollection(CollectionOperation::Lookup(lookup))
}

const REDUCE: CollectionOperation = CollectionOperation::Fold(Fold::Reduce);
const FIND: CollectionOperation = CollectionOperation::Traversal(Traversal::Find);

const METHODS: &[Row] = &[
    // Collections.
    ("toSeq toList toArray toVector toBuffer toIndexedSeq toIterable", 0..=0, Intrinsic::ToList),
    ("toStream view par seq asScala asJava result force", 0..=0, adapter(Adapter::Identity)),
    ("iterator toIterator", 0..=0, adapter(Adapter::Iterate)),
    ("toMap", 0..=0, Intrinsic::ToMap),
    ("values valuesIterator toSet distinct", 0..=0, adapter(Adapter::Values)),
    ("sorted", 0..=1, adapter(Adapter::Values)),
    ("keys keySet keysIterator indices", 0..=0, adapter(Adapter::Keys)),
    ("zipWithIndex", 0..=0, Intrinsic::ZipWithIndex),
    ("reverse reverseIterator", 0..=0, adapter(Adapter::Reverse)),
    ("drop dropRight", 1..=1, adapter(Adapter::Skip)),
    ("tail init", 0..=0, Intrinsic::DropOne),
    ("take takeRight", 1..=1, adapter(Adapter::Take)),
    ("by", 1..=1, adapter(Adapter::StepBy)),
    ("slice diff intersect - -- & &~", 1..=2, adapter(Adapter::Subsequence)),
    ("grouped", 1..=1, adapter(Adapter::Chunks)),
    ("sliding", 1..=1, adapter(Adapter::Windows)),
    ("zip lazyZip", 1..=1, adapter(Adapter::Zip)),
    ("++ ::: ++: :++ concat appendedAll prependedAll", 1..=1, adapter(Adapter::Chain)),
    ("union |", 1..=1, adapter(Adapter::Union)),
    ("flatten", 0..=0, adapter(Adapter::Flatten)),
    (":+ appended + incl", 1..=1, Intrinsic::Appended),
    (":: +: #:: prepended", 1..=1, Intrinsic::Prepended),
    ("updated", 2..=2, Intrinsic::Updated),
    ("length size knownSize", 0..=0, lookup(Lookup::Length)),
    ("isEmpty", 0..=0, lookup(Lookup::IsEmpty)),
    ("nonEmpty hasNext", 0..=0, Intrinsic::NonEmpty),
    ("head front top", 0..=0, lookup(Lookup::First(Shared))),
    ("headOption", 0..=0, optional_lookup(Lookup::First(Shared))),
    ("last", 0..=0, lookup(Lookup::Last(Shared))),
    ("lastOption", 0..=0, optional_lookup(Lookup::Last(Shared))),
    ("apply", 1..=1, lookup(Lookup::Index(Shared))),
    ("get lift", 1..=1, optional_lookup(Lookup::Get(Shared))),
    ("getOrElse getOrElseUpdate getOrDefault", 2..=2, Intrinsic::GetOrDefault),
    ("min max", 0..=0, lookup(Lookup::AnyElement)),
    ("minOption maxOption", 0..=0, optional_lookup(Lookup::AnyElement)),
    ("contains", 1..=1, lookup(Lookup::Contains)),
    ("splitAt", 1..=1, lookup(Lookup::SplitAt)),
    ("unzip", 0..=0, lookup(Lookup::Unzip)),
    ("indexOf lastIndexOf sameElements sizeHint isDefinedAt", ANY, lookup(Lookup::Untracked)),
    ("sum", 0..=0, Intrinsic::Sum),
    ("+= append addOne add enqueue", 1..=1, mutation(Mutation::Append)),
    ("+=: prepend push", 1..=1, mutation(Mutation::Prepend)),
    ("++= appendAll addAll", 1..=1, mutation(Mutation::Extend)),
    ("put update insert", 2..=2, mutation(Mutation::Insert)),
    ("remove -=", 1..=1, mutation(Mutation::Remove)),
    ("next dequeue pop removeHead", 0..=0, mutation(Mutation::Next)),
    ("removeLast", 0..=0, mutation(Mutation::PopLast)),
    ("--= trimStart trimEnd dropInPlace dropRightInPlace", 1..=1, mutation(Mutation::RemoveSome)),
    ("clear", 0..=0, mutation(Mutation::Clear)),
    ("foldLeft fold /:", 2..=2, Intrinsic::Collection(CollectionOperation::Fold(Fold::Fold))),
    ("foldRight :\\", 2..=2, Intrinsic::FoldRight),
    ("scanLeft scan", 2..=2, Intrinsic::Scan),
    ("reduce reduceLeft reduceRight", 1..=1, Intrinsic::Collection(REDUCE)),
    (
        "reduceOption reduceLeftOption reduceRightOption",
        1..=1,
        Intrinsic::OptionalOfCollection(REDUCE),
    ),
    ("map", 1..=1, traversal(Traversal::Map)),
    ("collect", 1..=1, traversal(Traversal::FilterMap)),
    ("flatMap", 1..=1, traversal(Traversal::FlatMap)),
    ("foreach forEach", 1..=1, traversal(Traversal::ForEach)),
    ("tapEach sortBy", 1..=1, traversal(Traversal::Inspect)),
    ("filter filterNot withFilter distinctBy", 1..=1, traversal(Traversal::Filter)),
    ("takeWhile", 1..=1, traversal(Traversal::TakeWhile)),
    ("dropWhile", 1..=1, traversal(Traversal::SkipWhile)),
    ("partition span", 1..=1, traversal(Traversal::Partition)),
    ("find findLast", 1..=1, Intrinsic::OptionalOfCollection(FIND)),
    ("minBy maxBy", 1..=1, Intrinsic::Collection(FIND)),
    ("indexWhere lastIndexWhere", 1..=1, traversal(Traversal::Position)),
    ("exists forall count", 1..=1, traversal(Traversal::Consume)),
    // `Option` and `Try`.
    ("get", 0..=0, Optional(OptionalOperation::Unwrap)),
    ("orNull", 0..=0, Optional(OptionalOperation::UnwrapOrDefault)),
    ("getOrElse", 1..=1, Optional(OptionalOperation::UnwrapOr)),
    ("isDefined nonEmpty isSuccess", 0..=0, Optional(OptionalOperation::IsPresent)),
    ("isEmpty isFailure", 0..=0, Optional(OptionalOperation::IsAbsent)),
    ("exists", 1..=1, Optional(OptionalOperation::IsPresentAnd)),
    ("forall", 1..=1, Optional(OptionalOperation::IsAbsentOr)),
    ("map", 1..=1, Optional(OptionalOperation::Map)),
    ("foreach", 1..=1, Optional(OptionalOperation::Inspect)),
    ("flatMap", 1..=1, Optional(OptionalOperation::AndThen)),
    ("fold", 2..=2, Optional(OptionalOperation::MapOr)),
    ("orElse", 1..=1, Optional(OptionalOperation::Or)),
    ("filter withFilter", 1..=1, Optional(OptionalOperation::Filter)),
    ("flatten", 0..=0, Optional(OptionalOperation::Flatten)),
    ("toOption", 0..=0, Optional(OptionalOperation::Identity)),
    ("toSeq toList iterator", 0..=0, Optional(OptionalOperation::Iterate)),
    // Numbers.
    ("until", 1..=2, Intrinsic::Range),
    ("to", 1..=2, Intrinsic::InclusiveRange),
    ("toInt toLong toDouble toFloat toShort intValue longValue", 0..=0, Intrinsic::ToNumber),
    ("abs ceil floor round", 0..=0, Number(NumberOperation::Identity)),
    ("min", 1..=1, Number(NumberOperation::Min)),
    ("max", 1..=1, Number(NumberOperation::Max)),
    // Dates, as numbers of days.
    ("plusDays", 1..=1, Intrinsic::Operator("+")),
    ("minusDays", 1..=1, Intrinsic::Operator("-")),
    ("isBefore", 1..=1, Intrinsic::Operator("<")),
    ("isAfter", 1..=1, Intrinsic::Operator(">")),
    // Strings.
    ("stripMargin trim", 0..=0, Intrinsic::Identity),
    ("toString mkString format substring replace replaceAll", ANY, Intrinsic::Text),
    ("toLowerCase toUpperCase capitalize stripPrefix stripSuffix", ANY, Intrinsic::Text),
    ("split linesIterator", 0..=2, Intrinsic::Split),
    ("startsWith endsWith matches equalsIgnoreCase hashCode", ANY, Intrinsic::Untracked),
    // Any value.
    ("-> →", 1..=1, Intrinsic::Pair),
    ("eq equals", 1..=1, Intrinsic::Operator("==")),
    ("ne", 1..=1, Intrinsic::Operator("!=")),
    ("copy clone", ANY, Intrinsic::Copy),
    ("pipe", 1..=1, Intrinsic::Pipe),
    ("tap", 1..=1, Intrinsic::Tap),
];

/// By name alone, or by the last two segments. `Seq` and `Map` stand for any such collection.
const FUNCTIONS: &[Row] = &[
    ("Seq Seq.apply Seq.empty Seq.newBuilder Nil", ANY, Intrinsic::List),
    ("Map Map.apply Map.empty", ANY, Intrinsic::Map),
    ("Seq.fill", 2..=2, Intrinsic::Fill),
    ("Seq.tabulate", 2..=2, Intrinsic::Tabulate),
    ("Seq.continually", 1..=1, Intrinsic::Repeat),
    ("Seq.iterate", 2..=3, Intrinsic::Iterate),
    ("Seq.from", 1..=1, Intrinsic::Count),
    ("Seq.range Range", 2..=3, Intrinsic::Range),
    ("Range.inclusive", 2..=3, Intrinsic::InclusiveRange),
    ("Some Option Success Try", 1..=1, Intrinsic::Present),
    ("Option.when", 2..=2, Intrinsic::PresentIf),
    ("None Option.empty", 0..=0, Intrinsic::Absent),
    ("LocalDate.of", 3..=3, Intrinsic::Date),
    ("math.min", 2..=2, Number(NumberOperation::Min)),
    ("math.max", 2..=2, Number(NumberOperation::Max)),
    ("math.pow", 2..=2, Number(NumberOperation::Power)),
    ("math.abs math.ceil math.floor math.round", 1..=1, Number(NumberOperation::Identity)),
    ("math.sqrt", 1..=1, Number(NumberOperation::Decrease)),
    ("math.log math.log10", 1..=1, Number(NumberOperation::Logarithm)),
    ("Integer.parseInt Long.parseLong Double.parseDouble", 1..=1, Intrinsic::ToNumber),
    ("require assert assume", 1..=2, Intrinsic::Assert),
    ("??? sys.error sys.exit System.exit", 0..=1, Intrinsic::Abort),
    ("identity locally", 1..=1, Intrinsic::Identity),
    ("println print printf classOf Thread.sleep", ANY, Intrinsic::Untracked),
    ("System.nanoTime System.currentTimeMillis", ANY, Intrinsic::Untracked),
];

fn build_table(rows: &[Row]) -> Table {
    let mut table = Table::default();
    for (names, arities, meaning) in rows {
        for name in names.split(' ') {
            let meanings = &mut table.entry(name).or_default()[arities.clone()];
            meanings.iter_mut().for_each(|meanings| meanings.push(*meaning));
        }
    }
    table
}

fn get_meanings(table: &'static Table, name: &str, argument_count: usize) -> &'static [Intrinsic] {
    table.get(name).map_or(&[], |meanings| &meanings[argument_count.min(MAX_ARITY)])
}

pub fn get_method(name: &str, argument_count: usize) -> &'static [Intrinsic] {
    static TABLE: LazyLock<Table> = LazyLock::new(|| build_table(METHODS));
    get_meanings(&TABLE, name, argument_count)
}

pub fn get_function(path: &[&str], argument_count: usize) -> Option<Intrinsic> {
    static TABLE: LazyLock<Table> = LazyLock::new(|| build_table(FUNCTIONS));
    let find = |name: &str| get_meanings(&TABLE, name, argument_count).first().copied();
    match *path {
        [name] => find(normalize_name(name)),
        [.., owner, name]
            if let Some(found) = find(&format!("{}.{name}", normalize_name(owner))) =>
        {
            Some(found)
        }
        [.., "mutable" | "immutable" | "collection" | "util" | "Predef", name] => {
            find(normalize_name(name))
        }
        _ => None,
    }
}

/// The name under which `FUNCTIONS` lists the members of an object.
fn normalize_name(name: &str) -> &str {
    match get_type(name) {
        Some(BuiltinType::List) if name != "Range" => "Seq",
        Some(BuiltinType::Map) => "Map",
        _ if name == "Math" => "math",
        _ => name,
    }
}

pub fn get_type(name: &str) -> Option<BuiltinType> {
    Some(match name {
        "Int" | "Long" | "Short" | "Byte" | "Double" | "Float" | "Boolean" | "Char" | "Integer"
        | "BigInt" | "BigDecimal" => BuiltinType::Scalar,
        "String" => BuiltinType::Text,
        "Seq" | "List" | "Array" | "Vector" | "IndexedSeq" | "Iterable" | "Iterator" | "Range"
        | "Traversable" | "TraversableOnce" | "IterableOnce" | "Stream" | "LazyList" | "Set"
        | "HashSet" | "SortedSet" | "TreeSet" | "LinkedHashSet" | "Buffer" | "ArrayBuffer"
        | "ListBuffer" | "ArraySeq" | "ArrayDeque" | "Queue" | "Stack" | "ArrayList"
        | "LinkedList" | "MutableList" => BuiltinType::List,
        "Map" | "HashMap" | "ListMap" | "SortedMap" | "TreeMap" | "LinkedHashMap" => {
            BuiltinType::Map
        }
        "Option" | "Some" | "Try" | "Success" => BuiltinType::Optional,
        "Tuple2" | "Tuple3" | "Tuple4" => BuiltinType::Tuple,
        "Function0" | "Function1" | "Function2" | "PartialFunction" => BuiltinType::Callable,
        "Any" | "AnyRef" | "AnyVal" | "Object" => BuiltinType::Top,
        _ => return None,
    })
}
