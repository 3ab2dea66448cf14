//! The phrases that describe a loop-carried value and its loop in a message.

use super::context::LintContext;
use super::words;
use crate::engines::CardinalitySource;
use crate::facts::{ACCUMULATOR, RECURSION_RESULT, TripCountVariable, Verdict};
use crate::symbols::Type;
use crate::trace::{TripCountBound, UnboundedCause};

impl LintContext<'_> {
    pub fn get_iteration_noun(&self) -> &'static str {
        words::get_iteration_noun(self.carried)
    }

    /// For example, "`df`". Synthesized names are replaced only here: fingerprints hash them.
    pub fn describe_variable(&self) -> String {
        match self.carried.variable.as_str() {
            ACCUMULATOR => "the fold's result".into(),
            RECURSION_RESULT => "the return value".into(),
            _ if let Some(view) = self.carried.get_view_name() => format!("the view `{view}`"),
            name if name.contains(' ') => name.into(),
            name if let Some(id) = self.carried.implementation => {
                format!("`{name}` in `{}`", self.environment.types.get_type_name(id).0)
            }
            name => format!("`{name}`"),
        }
    }

    /// For example, "the query plan of `df`" or "the `Expr` in `sum`".
    pub fn describe_lineage(&self) -> String {
        let (noun, variable) = (&self.lineage.noun, self.describe_variable());
        match self.carried.ty {
            Type::UserDefined(id, _) if self.is_user_defined() => {
                format!("the `{}` in {variable}", self.environment.types.get_type_name(id).0)
            }
            _ if self.carried.variable == ACCUMULATOR => {
                format!("the {noun} that this fold builds")
            }
            _ => format!("the {noun} of {variable}"),
        }
    }

    /// For example, "at least 2 levels".
    pub fn describe_depth_per_iteration(&self) -> String {
        let depth = words::round_depth_per_iteration(self.carried);
        let at_least = if self.carried.is_rate_exact { "" } else { "at least " };
        format!("{at_least}{depth} {}", if depth == 1.0 { "level" } else { "levels" })
    }

    /// The headline that states how the value grows, by its verdict.
    pub fn describe_growth(&self) -> String {
        let (carried, lineage) = (self.carried, self.describe_lineage());
        let iterations = carried.max_untruncated_iterations.unwrap_or_default();
        let added_depth = (iterations as f64 * carried.depth_per_iteration) as u64;
        let depth = carried.max_depth.unwrap_or(added_depth);
        let element = match carried.verdict {
            Verdict::Unbounded => return format!("{lineage} grows without bound"),
            Verdict::Bounded | Verdict::Unknown => {
                return format!("{lineage} reaches depth {depth}");
            }
            Verdict::Truncated => {
                let interval = format!("the {iterations} iterations between truncations");
                return format!("{lineage} reaches depth {depth} in {interval}");
            }
            Verdict::PerColumn => self.describe_schema_part(),
            Verdict::PerItem => self.describe_element(),
        };
        let rate = format!("{} per {element}", self.describe_depth_per_iteration());
        match self.describe_fold_operation() {
            Some(name) => format!("this builds a chain of {name} operations with {rate}"),
            None => format!("{lineage} grows by {rate}"),
        }
    }

    /// The only operation of a fold with no named accumulator. For `disjunction` that is `OR`.
    fn describe_fold_operation(&self) -> Option<String> {
        let ([operation], ACCUMULATOR) = (&self.carried.operations[..], &*self.carried.variable)
        else {
            return None;
        };
        let is_library_fold = operation.call_site.location == self.carried.header;
        Some(match operation.limit.filter(|_| is_library_fold) {
            Some(limit) => self.environment.engines.get_limit(limit).operation.to_string(),
            None => format!("`{}`", operation.call_site.name),
        })
    }

    fn get_collection_name(&self) -> Option<&str> {
        match self.carried.trip_count_variable.as_ref()? {
            TripCountVariable::Collection(name) => Some(name),
            TripCountVariable::Number(_) => None,
        }
    }

    fn describe_element(&self) -> String {
        match self.get_collection_name() {
            Some(name) => format!("element of `{name}`"),
            None => "element of a collection of unknown size".into(),
        }
    }

    fn describe_schema_part(&self) -> String {
        let source = self.get_collection_name().map_or_default(|code| format!(" in `{code}`"));
        format!("column, field or clause{source}")
    }

    /// The label of a call in the calling context of the verdict.
    pub fn describe_caller(&self) -> String {
        let trip_count = self.carried.trip_count;
        match (trip_count.bound, self.get_collection_name()) {
            (TripCountBound::PerItem, Some(name)) => {
                format!("called from here; `{name}` has no known size limit")
            }
            (TripCountBound::Known(count @ 2..), _) if !trip_count.is_assumed => {
                format!(
                    "called from here, with up to {count} {}",
                    words::get_plural_iteration_noun(self.carried)
                )
            }
            _ => "called from here".into(),
        }
    }

    /// The label of the loop header.
    pub fn describe_trip_count(&self) -> String {
        use TripCountBound::{Known, PerColumn, PerItem, Small, Unbounded};
        use UnboundedCause::{Condition, Data, ExternalCalls, RuntimeNumber};
        let iteration = self.get_iteration_noun();
        let one_per = |unit: &str| format!("one {iteration} per {unit}");
        let variable = self.carried.trip_count_variable.as_ref().map_or_default(
            |(TripCountVariable::Collection(name) | TripCountVariable::Number(name))| {
                format!(" (`{name}`)")
            },
        );
        let one_per_datum = |unit: &str| one_per(unit) + &variable;
        match self.carried.trip_count.bound {
            Known(count) if self.carried.trip_count.is_assumed => {
                format!("this runs {count} times, according to the setting `assume-items`")
            }
            Known(count) => format!("this runs up to {count} times"),
            Small => "this runs only a few times".into(),
            PerColumn => one_per(&self.describe_schema_part()),
            Unbounded(Data(CardinalitySource::Rows)) => one_per_datum("row"),
            Unbounded(Data(CardinalitySource::Stream)) => {
                one_per_datum("message of a stream or channel")
            }
            Unbounded(Data(CardinalitySource::Reader)) => {
                one_per_datum("line or record of the input")
            }
            Unbounded(Data(CardinalitySource::Listing)) => one_per_datum("directory entry"),
            PerItem | Unbounded(Data(_)) => one_per(&self.describe_element()),
            Unbounded(RuntimeNumber) => {
                format!("the number of {iteration}s{variable} is known only at run time")
            }
            Unbounded(Condition) => format!("the number of {iteration}s has no known limit"),
            Unbounded(ExternalCalls) => {
                "this is assumed to be called for each training step or request".into()
            }
        }
    }
}
