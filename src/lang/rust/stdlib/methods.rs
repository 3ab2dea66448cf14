//! The table of method names. A row is the names, the numbers of arguments, and one fact.
//! A later row overrides an earlier fact of the same kind.

use std::ops::RangeInclusive;

use super::Fact::{
    self, Cell, Collection, Converts, Is, Number, Optional, Passes, Universal, Untyped,
};
use super::{CellMethod, MAX_ARITY, Propagation, Role, UniversalMethod, UntypedMethod};
use crate::interpreter::Mutability::{Mutable, Shared};
use crate::interpreter::intrinsics::{
    Adapter, CollectionOperation, Fold, Lookup, Mutation, NumberOperation, OptionalOperation,
    Traversal,
};
use crate::trace::Operator;

type Arity = RangeInclusive<usize>;

const NONE: Arity = 0..=0;
const ONE: Arity = 1..=1;
const TWO: Arity = 2..=2;
const SOME: Arity = 1..=MAX_ARITY;
const ANY: Arity = 0..=MAX_ARITY;

const fn adapter(adapter: Adapter) -> Fact {
    Collection(CollectionOperation::Adapter(adapter))
}

const fn lookup(lookup: Lookup) -> Fact {
    Collection(CollectionOperation::Lookup(lookup))
}

const fn mutable_adapter(adapter: Adapter) -> Fact {
    Collection(CollectionOperation::MutableAdapter(adapter))
}

const fn mutable_lookup(lookup: Lookup) -> Fact {
    Collection(CollectionOperation::MutableLookup(lookup))
}

const fn borrowing_insertion(mutation: Mutation) -> Fact {
    Collection(CollectionOperation::BorrowingInsertion(mutation))
}

const fn mutation(mutation: Mutation) -> Fact {
    Collection(CollectionOperation::Mutation(mutation))
}

const fn fold(fold: Fold) -> Fact {
    Collection(CollectionOperation::Fold(fold))
}

const fn traversal(traversal: Traversal) -> Fact {
    Collection(CollectionOperation::Traversal(traversal))
}

const fn arithmetic(operator: Operator) -> Fact {
    Number(NumberOperation::Binary(operator))
}

/// Methods that change no length, counter, element order or lineage. Raw pointers are not tracked.
const UNTRACKED: &str = "capacity reserve reserve_exact try_reserve try_reserve_exact shrink_to \
    shrink_to_fit spare_capacity_mut allocator hasher size_hint contains_key starts_with ends_with \
    is_sorted is_disjoint is_subset is_superset binary_search element_offset subslice_range cmp \
    partial_cmp eq ne lt le gt ge join connect is_poisoned clear_poison as_ptr as_mut_ptr \
    as_ptr_range as_mut_ptr_range align_to align_to_mut into_parts into_raw_parts \
    into_parts_with_allocator into_raw_parts_with_allocator map_unchecked map_unchecked_mut";

pub(super) const METHODS: &[(&str, Arity, Fact)] = &[
    // Collections and iterators.
    ("iter into_iter par_iter into_par_iter", NONE, adapter(Adapter::Iterate)),
    ("iter_mut par_iter_mut", NONE, adapter(Adapter::IterateMutably)),
    ("collect collect_vec try_collect to_vec as_slice", NONE, adapter(Adapter::Identity)),
    ("peekable into_boxed_slice chars bytes progress tqdm", NONE, adapter(Adapter::Identity)),
    ("into_vec leak", NONE, adapter(Adapter::Identity)),
    ("progress_count progress_with progress_with_style", ONE, adapter(Adapter::Identity)),
    ("values into_values sorted into_sorted_vec unique", NONE, adapter(Adapter::Values)),
    ("values_mut", NONE, adapter(Adapter::MutableValues)),
    ("keys into_keys", NONE, adapter(Adapter::Keys)),
    ("enumerate", NONE, adapter(Adapter::Enumerate)),
    ("rev", NONE, adapter(Adapter::Reverse)),
    ("skip", ONE, adapter(Adapter::Skip)),
    ("take k_smallest k_largest", ONE, adapter(Adapter::Take)),
    ("step_by", ONE, adapter(Adapter::StepBy)),
    ("chunks chunks_exact rchunks rchunks_exact par_chunks", ONE, adapter(Adapter::Chunks)),
    ("chunks_mut chunks_exact_mut par_chunks_mut", ONE, mutable_adapter(Adapter::Chunks)),
    ("rchunks_mut rchunks_exact_mut", ONE, mutable_adapter(Adapter::Chunks)),
    ("ready_chunks try_chunks try_ready_chunks", ONE, adapter(Adapter::Chunks)),
    ("chunks_timeout", TWO, adapter(Adapter::Chunks)),
    ("windows", ONE, adapter(Adapter::Windows)),
    ("zip zip_eq", ONE, adapter(Adapter::Zip)),
    ("chain", ONE, adapter(Adapter::Chain)),
    ("flatten into_flattened concat", NONE, adapter(Adapter::Flatten)),
    ("cycle", NONE, adapter(Adapter::Cycle)),
    ("components ancestors", NONE, adapter(Adapter::PathComponents)),
    ("array_windows as_chunks_unchecked as_chunks_unchecked_mut", NONE, adapter(Adapter::Windows)),
    ("tuple_windows circular_tuple_windows tuples", NONE, adapter(Adapter::Windows)),
    ("first_chunk last_chunk as_array", NONE, adapter(Adapter::Subsequence)),
    ("strip_prefix strip_suffix strip_circumfix", SOME, adapter(Adapter::Subsequence)),
    ("trim_prefix trim_suffix range difference intersection", ONE, adapter(Adapter::Subsequence)),
    ("union symmetric_difference", ONE, adapter(Adapter::Union)),
    ("repeat", ONE, adapter(Adapter::Repeat)),
    ("first_chunk_mut last_chunk_mut as_mut_array", NONE, mutable_adapter(Adapter::Subsequence)),
    ("range_mut", ONE, mutable_adapter(Adapter::Subsequence)),
    ("len count", NONE, lookup(Lookup::Length)),
    ("is_empty", NONE, lookup(Lookup::IsEmpty)),
    ("first front peek", NONE, lookup(Lookup::First(Shared))),
    ("first_mut front_mut peek_mut", NONE, lookup(Lookup::First(Mutable))),
    ("last back", NONE, lookup(Lookup::Last(Shared))),
    ("last_mut back_mut", NONE, lookup(Lookup::Last(Mutable))),
    ("get", ONE, lookup(Lookup::Get(Shared))),
    ("get_mut", ONE, lookup(Lookup::Get(Mutable))),
    ("nth", ONE, lookup(Lookup::Nth)),
    ("min max", NONE, lookup(Lookup::AnyElement)),
    ("contains", ONE, lookup(Lookup::Contains)),
    ("split_first split_last", NONE, lookup(Lookup::SplitOne)),
    ("split_at split_at_checked split_at_unchecked", ONE, lookup(Lookup::SplitAt)),
    ("split_first_chunk split_last_chunk as_slices", NONE, lookup(Lookup::SplitAt)),
    ("as_chunks as_chunks_mut", NONE, lookup(Lookup::SplitChunks(0))),
    ("as_rchunks as_rchunks_mut", NONE, lookup(Lookup::SplitChunks(1))),
    ("parent", NONE, lookup(Lookup::Parent)),
    ("exists try_exists", NONE, lookup(Lookup::Exists)),
    ("unzip", NONE, lookup(Lookup::Unzip)),
    ("first_entry last_entry", NONE, lookup(Lookup::Get(Mutable))),
    ("get_unchecked", ONE, lookup(Lookup::Index(Shared))),
    ("get_unchecked_mut", ONE, lookup(Lookup::Index(Mutable))),
    ("get_disjoint_mut get_disjoint_unchecked_mut", ONE, lookup(Lookup::GetDisjoint)),
    ("nth_back", ONE, lookup(Lookup::AnyElement)),
    ("get_key_value first_key_value last_key_value", ANY, lookup(Lookup::AnyEntry)),
    ("start", NONE, lookup(Lookup::RangeStart)),
    ("end", NONE, lookup(Lookup::RangeEnd)),
    ("split_first_mut split_last_mut", NONE, mutable_lookup(Lookup::SplitOne)),
    ("split_at_mut split_at_mut_checked", ONE, mutable_lookup(Lookup::SplitAt)),
    ("split_at_mut_unchecked", ONE, mutable_lookup(Lookup::SplitAt)),
    ("split_first_chunk_mut split_last_chunk_mut", NONE, mutable_lookup(Lookup::SplitAt)),
    ("as_mut_slices", NONE, mutable_lookup(Lookup::SplitAt)),
    (UNTRACKED, ANY, lookup(Lookup::Untracked)),
    ("push push_back", SOME, mutation(Mutation::Append)),
    ("push_front", SOME, mutation(Mutation::Prepend)),
    ("insert", SOME, mutation(Mutation::Insert)),
    ("push_mut push_back_mut", ONE, borrowing_insertion(Mutation::Append)),
    ("push_front_mut", ONE, borrowing_insertion(Mutation::Prepend)),
    ("insert_mut", TWO, borrowing_insertion(Mutation::Insert)),
    ("replace", ONE, mutation(Mutation::Insert)),
    ("entry", ONE, mutation(Mutation::Entry)),
    ("remove", ONE, mutation(Mutation::Remove)),
    ("next", NONE, mutation(Mutation::Next)),
    ("pop pop_back split_off_last split_off_last_mut", NONE, mutation(Mutation::PopLast)),
    ("next_back pop_front pop_first pop_last", NONE, mutation(Mutation::PopAny)),
    ("swap_remove", ONE, mutation(Mutation::PopAny)),
    ("split_off_first split_off_first_mut", NONE, mutation(Mutation::PopAny)),
    (
        "next_if next_if_eq next_if_map next_if_map_mut pop_front_if",
        ONE,
        mutation(Mutation::NextIf),
    ),
    ("swap_remove_front swap_remove_back remove_entry", ONE, mutation(Mutation::NextIf)),
    ("pop_if pop_back_if", ONE, mutation(Mutation::PopLastIf)),
    ("dedup", NONE, mutation(Mutation::RemoveSome)),
    ("sort sort_unstable", NONE, mutation(Mutation::Reorder)),
    ("rotate_left rotate_right select_nth_unstable copy_within", SOME, mutation(Mutation::Reorder)),
    ("reverse", NONE, mutation(Mutation::Reverse)),
    ("swap", TWO, mutation(Mutation::Swap)),
    ("fill", ONE, mutation(Mutation::Fill)),
    ("clone_from_slice copy_from_slice", ONE, mutation(Mutation::Overwrite)),
    ("swap_with_slice", ONE, mutation(Mutation::Exchange)),
    ("splice extend_from_within", SOME, mutation(Mutation::Splice)),
    ("extend extend_from_slice append", ONE, mutation(Mutation::Extend)),
    ("truncate retain_back", SOME, mutation(Mutation::Truncate)),
    ("resize set_len", SOME, mutation(Mutation::Resize)),
    ("split_off", ONE, mutation(Mutation::SplitOff)),
    ("drain split_off_mut", ANY, mutation(Mutation::Drain)),
    ("clear", ANY, mutation(Mutation::Clear)),
    ("fold rfold", TWO, fold(Fold::Fold)),
    ("try_fold try_rfold fold_while", TWO, fold(Fold::TryFold)),
    ("fold_ok fold_options", TWO, fold(Fold::FoldPresent)),
    ("reduce fold1", ONE, fold(Fold::Reduce)),
    ("try_reduce", ONE, fold(Fold::TryReduce)),
    ("scan", TWO, fold(Fold::Scan)),
    ("map", ONE, traversal(Traversal::Map)),
    ("then", ONE, traversal(Traversal::MapAsync)),
    ("map_ok", ONE, traversal(Traversal::MapPresent)),
    ("flat_map", ONE, traversal(Traversal::FlatMap)),
    ("filter_map", ONE, traversal(Traversal::FilterMap)),
    ("map_while", ONE, traversal(Traversal::MapWhile)),
    ("find_map", ONE, traversal(Traversal::FindMap)),
    ("inspect", ONE, traversal(Traversal::Inspect)),
    ("filter", ONE, traversal(Traversal::Filter)),
    ("sorted_by sorted_by_key sorted_unstable_by_key unique_by", ONE, traversal(Traversal::Filter)),
    ("take_while", ONE, traversal(Traversal::TakeWhile)),
    ("skip_while", ONE, traversal(Traversal::SkipWhile)),
    ("partition", ONE, traversal(Traversal::Partition)),
    ("find rfind min_by max_by min_by_key max_by_key", ONE, traversal(Traversal::Find)),
    ("position rposition partition_point", ONE, traversal(Traversal::Position)),
    ("binary_search_by binary_search_by_key", SOME, traversal(Traversal::Position)),
    ("split rsplit splitn rsplitn split_inclusive chunk_by", SOME, traversal(Traversal::Split)),
    ("split_mut rsplit_mut splitn_mut rsplitn_mut", SOME, traversal(Traversal::Split)),
    ("split_inclusive_mut chunk_by_mut", ONE, traversal(Traversal::Split)),
    ("retain retain_mut extract_if dedup_by dedup_by_key", SOME, traversal(Traversal::Retain)),
    ("sort_by sort_by_key sort_by_cached_key", ONE, traversal(Traversal::Sort)),
    ("sort_unstable_by sort_unstable_by_key", ONE, traversal(Traversal::Sort)),
    ("select_nth_unstable_by select_nth_unstable_by_key", TWO, traversal(Traversal::Sort)),
    ("fill_with", ONE, traversal(Traversal::Fill)),
    ("resize_with", TWO, traversal(Traversal::Resize)),
    ("for_each", ONE, traversal(Traversal::ForEach)),
    ("try_for_each any all is_sorted_by is_sorted_by_key", ONE, traversal(Traversal::Consume)),
    // `Option`, `Result` and map entries.
    ("unwrap unwrap_unchecked", NONE, Optional(OptionalOperation::Unwrap)),
    ("expect", ONE, Optional(OptionalOperation::Unwrap)),
    ("unwrap_or_default", NONE, Optional(OptionalOperation::UnwrapOrDefault)),
    ("unwrap_or unwrap_or_else", ONE, Optional(OptionalOperation::UnwrapOr)),
    ("is_some", NONE, Optional(OptionalOperation::IsPresent)),
    ("is_none", NONE, Optional(OptionalOperation::IsAbsent)),
    ("is_ok", NONE, Optional(OptionalOperation::IsSuccess)),
    ("is_err", NONE, Optional(OptionalOperation::IsFailure)),
    ("is_some_and is_ok_and", ONE, Optional(OptionalOperation::IsPresentAnd)),
    ("is_none_or", ONE, Optional(OptionalOperation::IsAbsentOr)),
    ("is_err_and", ONE, Optional(OptionalOperation::IsFailureAnd)),
    ("err", NONE, Optional(OptionalOperation::Error)),
    ("unwrap_err unwrap_err_unchecked key", NONE, Optional(OptionalOperation::Untracked)),
    ("expect_err", ONE, Optional(OptionalOperation::Untracked)),
    ("map_or_default", ONE, Optional(OptionalOperation::MapOrDefault)),
    ("inspect", ONE, Optional(OptionalOperation::Inspect)),
    ("and", ONE, Optional(OptionalOperation::And)),
    ("xor", ONE, Optional(OptionalOperation::Xor)),
    ("zip", ONE, Optional(OptionalOperation::Zip)),
    ("unzip", NONE, Optional(OptionalOperation::Unzip)),
    ("map", ONE, Optional(OptionalOperation::Map)),
    ("and_then", ONE, Optional(OptionalOperation::AndThen)),
    ("map_or map_or_else", TWO, Optional(OptionalOperation::MapOr)),
    ("or or_else", ONE, Optional(OptionalOperation::Or)),
    ("filter", ONE, Optional(OptionalOperation::Filter)),
    ("flatten", NONE, Optional(OptionalOperation::Flatten)),
    ("ok", NONE, Optional(OptionalOperation::Identity)),
    ("ok_or ok_or_else map_err inspect_err", ONE, Optional(OptionalOperation::Identity)),
    ("context with_context", ONE, Optional(OptionalOperation::Identity)),
    ("take", NONE, Optional(OptionalOperation::Take)),
    ("take_if", ONE, Optional(OptionalOperation::TakeIf)),
    ("replace", ONE, Optional(OptionalOperation::Replace)),
    ("insert", ONE, Optional(OptionalOperation::Insert)),
    ("get_or_insert get_or_insert_with", ONE, Optional(OptionalOperation::GetOrInsert)),
    ("get_or_init", ONE, Optional(OptionalOperation::GetOrInsert)),
    ("get_or_insert_default", NONE, Optional(OptionalOperation::GetOrInsert)),
    ("and_modify", ONE, Optional(OptionalOperation::ModifyEntry)),
    ("or_insert or_insert_with or_insert_with_key", ONE, Optional(OptionalOperation::InsertEntry)),
    ("or_default", NONE, Optional(OptionalOperation::InsertEntry)),
    ("insert_entry", ONE, Optional(OptionalOperation::ReplaceEntry)),
    ("iter into_iter as_slice", NONE, Optional(OptionalOperation::Iterate)),
    ("iter_mut", NONE, Optional(OptionalOperation::IterateMutably)),
    ("unwrap expect unwrap_or unwrap_or_else unwrap_or_default", ANY, Is(Role::OptionalOnly)),
    ("is_some is_some_and is_none is_ok is_err map_or map_or_else", ANY, Is(Role::OptionalOnly)),
    ("is_none_or is_ok_and is_err_and map_or_default", ANY, Is(Role::OptionalOnly)),
    // Numbers and `bool`.
    ("abs *_abs unsigned_abs ceil floor round trunc get", NONE, Number(NumberOperation::Identity)),
    ("cast_signed cast_unsigned", NONE, Number(NumberOperation::Identity)),
    ("sqrt isqrt checked_isqrt", NONE, Number(NumberOperation::Decrease)),
    ("ilog2 ilog10 log2 log10 ln *_ilog2 *_ilog10", NONE, Number(NumberOperation::Logarithm)),
    ("ilog checked_ilog", ONE, Number(NumberOperation::Logarithm)),
    ("leading_zeros trailing_zeros count_zeros", NONE, Number(NumberOperation::Logarithm)),
    ("leading_ones trailing_ones count_ones bit_width", NONE, Number(NumberOperation::Logarithm)),
    ("then", ONE, Number(NumberOperation::Then)),
    ("then_some", ONE, Number(NumberOperation::ThenValue)),
    ("clamp", TWO, Number(NumberOperation::Clamp)),
    ("*_add *_add_signed *_add_unsigned", ONE, arithmetic(Operator::Add)),
    ("*_sub *_sub_signed *_sub_unsigned", ONE, arithmetic(Operator::Sub)),
    ("checked_sub", ONE, Number(NumberOperation::CheckedSub)),
    ("*_mul", ONE, arithmetic(Operator::Mul)),
    ("*_div div_euclid *_div_euclid", ONE, arithmetic(Operator::Div)),
    ("rem *_rem rem_euclid *_rem_euclid", ONE, arithmetic(Operator::Rem)),
    ("*_shl", ONE, arithmetic(Operator::Shl)),
    ("*_shr", ONE, arithmetic(Operator::Shr)),
    ("abs_diff", ONE, Number(NumberOperation::Distance)),
    ("midpoint", ONE, Number(NumberOperation::Midpoint)),
    ("next_multiple_of checked_next_multiple_of", ONE, Number(NumberOperation::NextMultiple)),
    ("div_ceil", ONE, Number(NumberOperation::DivCeil)),
    ("min", ONE, Number(NumberOperation::Min)),
    ("max", ONE, Number(NumberOperation::Max)),
    ("pow *_pow", ONE, Number(NumberOperation::Power)),
    ("is_multiple_of", ONE, Number(NumberOperation::IsMultipleOf)),
    // Cells, locks and atomics.
    ("clone", NONE, Cell(CellMethod::Clone)),
    ("clone_from", ONE, Cell(CellMethod::CloneFrom)),
    ("clone_into", ONE, Cell(CellMethod::CloneInto)),
    ("take", NONE, Cell(CellMethod::Take)),
    ("borrow", NONE, Cell(CellMethod::Borrow(Shared))),
    ("borrow_mut blocking_lock get_mut deref_mut", NONE, Cell(CellMethod::Borrow(Mutable))),
    ("read try_read try_borrow try_borrow_unguarded", NONE, Cell(CellMethod::Lock(Shared))),
    ("lock write try_lock try_write try_borrow_mut", NONE, Cell(CellMethod::Lock(Mutable))),
    ("replace set", ONE, Cell(CellMethod::Replace)),
    ("replace_with", ONE, Cell(CellMethod::ReplaceWith)),
    ("swap", ONE, Cell(CellMethod::Swap)),
    ("update", ONE, Cell(CellMethod::Update)),
    ("toggle", NONE, Cell(CellMethod::Toggle)),
    ("load", ONE, Cell(CellMethod::AtomicLoad)),
    ("store swap", TWO, Cell(CellMethod::AtomicStore)),
    ("fetch_add", TWO, Cell(CellMethod::AtomicUpdate(Operator::Add))),
    ("fetch_sub", TWO, Cell(CellMethod::AtomicUpdate(Operator::Sub))),
    ("fetch_xor", TWO, Cell(CellMethod::AtomicUpdate(Operator::BitXor))),
    // Any receiver.
    ("clone to_owned", NONE, Universal(UniversalMethod::Clone)),
    ("to_string", NONE, Universal(UniversalMethod::ToString)),
    ("into try_into as_ref as_deref deref borrow", NONE, Universal(UniversalMethod::Convert)),
    ("cloned copied into_inner into_owned", NONE, Universal(UniversalMethod::Convert)),
    ("as_str trim fuse lock transpose", NONE, Universal(UniversalMethod::Convert)),
    ("as_pin_ref get_ref into_ref assume_init downcast", NONE, Universal(UniversalMethod::Convert)),
    ("to_mut as_pin_mut get_unchecked_mut", NONE, Universal(UniversalMethod::Reborrow)),
    ("make_contiguous", NONE, Universal(UniversalMethod::Reborrow)),
    ("as_slice_of_cells as_array_of_cells", NONE, Universal(UniversalMethod::Reborrow)),
    ("boxed boxed_local", NONE, Universal(UniversalMethod::Box)),
    ("as_mut as_deref_mut as_mut_slice by_ref", NONE, Universal(UniversalMethod::Reborrow)),
    ("ok ok_or ok_or_else map_err inspect_err", ANY, Universal(UniversalMethod::MapError)),
    ("context with_context wrap_err", ANY, Universal(UniversalMethod::MapError)),
    // A receiver of unknown type.
    ("next pop pop_front pop_back", NONE, Untyped(UntypedMethod::Next)),
    ("map", ONE, Untyped(UntypedMethod::Map)),
    ("and_then", ONE, Untyped(UntypedMethod::AndThen)),
    ("take get", NONE, Untyped(UntypedMethod::Identity)),
    ("parse", NONE, Untyped(UntypedMethod::Parse)),
    ("map filter len first take", ANY, Is(Role::Ambiguous)),
    // What a method expects of its receiver.
    ("unwrap", NONE, Passes(Propagation::Type)),
    ("expect map_err context", ONE, Passes(Propagation::Type)),
    ("map inspect", ONE, Passes(Propagation::Consumption)),
    ("cloned copied fuse peekable", NONE, Passes(Propagation::Consumption)),
    ("filter filter_map flat_map chain skip_while", ONE, Passes(Propagation::Iteration)),
    ("enumerate", NONE, Passes(Propagation::Enumerate)),
    ("next", NONE, Passes(Propagation::OneElement)),
    ("min max unzip sum product count last", NONE, Passes(Propagation::AllElements)),
    ("collect collect_vec try_collect", NONE, Passes(Propagation::AllElements)),
    ("partition position find_map min_by_key max_by_key", ONE, Passes(Propagation::AllElements)),
    ("for_each try_for_each reduce any all find take_while", ONE, Passes(Propagation::AllElements)),
    ("map_while min_by max_by rfind rposition", ONE, Passes(Propagation::AllElements)),
    ("fold try_fold rfold try_rfold fold_while", TWO, Passes(Propagation::AllElements)),
    ("take", ONE, Passes(Propagation::Take)),
    ("zip", ONE, Passes(Propagation::Zip)),
    ("extend", ONE, Passes(Propagation::Extend)),
    // Conversions.
    ("into", ANY, Converts("from")),
    ("try_into", ANY, Converts("try_from")),
    ("parse", ANY, Converts("from_str")),
    ("collect", ANY, Converts("from_iter")),
    ("sum", ANY, Converts("sum")),
    ("product", ANY, Converts("product")),
    ("collect try_collect downcast_ref", ANY, Is(Role::TypedByTurbofish)),
    // The roles that follow from no operation above. The first two rows are free functions.
    ("successors unfold try_unfold iterate", ANY, Is(Role::Fold)),
    ("repeat_with from_fn", ANY, Is(Role::IteratorAdapter)),
    ("len is_empty contains contains_key is_some is_none", ANY, Is(Role::ElementFree)),
    ("take clear", NONE, Is(Role::Clearing)),
    ("replace set", SOME, Is(Role::Overwriting)),
];

pub(super) const OPERATORS: [(Operator, &str); 10] = [
    (Operator::Add, "add"),
    (Operator::Sub, "sub"),
    (Operator::Mul, "mul"),
    (Operator::Div, "div"),
    (Operator::Rem, "rem"),
    (Operator::BitAnd, "bitand"),
    (Operator::BitOr, "bitor"),
    (Operator::BitXor, "bitxor"),
    (Operator::Shl, "shl"),
    (Operator::Shr, "shr"),
];
