//! The results of the analysis, as plain data.

mod carried;
mod gap;

use crate::source::{Location, Name, SourceError};
pub use carried::{
    ACCUMULATOR, CallSite, ExponentialGrowth, GrowthOperation, GrowthPrecondition,
    IneffectiveTruncation, LoopCarriedValue, RECURSION_RESULT, TripCount, TripCountVariable,
    UNNAMED_ARGUMENT, VIEWS, Verdict,
};
pub use gap::{AnalysisGap, GapCause};

#[derive(Clone, Default)]
pub struct AnalysisResult {
    /// A loop that is analyzed in several calling contexts has one entry for each.
    pub carried_values: Vec<LoopCarriedValue>,
    pub missing_checkpoint_directories: Vec<MissingCheckpointDirectory>,
    pub gaps: Vec<AnalysisGap>,
    /// The comments of the `at-most` and `cuts` directives that had an effect.
    pub used_directives: Vec<Location>,
    /// The functions that were needed and do not parse.
    pub errors: Vec<SourceError>,
    pub internal_errors: Vec<InternalError>,
}

impl AnalysisResult {
    /// Every location in the result for one function, which an edit of its file has to move.
    pub fn iter_locations_mut(&mut self) -> impl Iterator<Item = &mut Location> {
        let carried = self.carried_values.iter_mut().flat_map(LoopCarriedValue::iter_locations_mut);
        carried
            .chain(self.gaps.iter_mut().map(|gap| &mut gap.location))
            .chain(&mut self.used_directives)
            .chain(self.errors.iter_mut().map(|error| &mut error.location))
            .chain(self.internal_errors.iter_mut().map(|error| &mut error.location))
    }

    pub fn append(&mut self, other: Self) {
        self.carried_values.extend(other.carried_values);
        self.missing_checkpoint_directories.extend(other.missing_checkpoint_directories);
        self.gaps.extend(other.gaps);
        self.used_directives.extend(other.used_directives);
        self.errors.extend(other.errors);
        self.internal_errors.extend(other.internal_errors);
    }
}

/// A reliable checkpoint mark in an executable that creates its own context and sets no directory.
#[derive(Clone)]
pub struct MissingCheckpointDirectory {
    pub mark: Location,
    pub context: Location,
}

/// A function whose analysis panicked.
#[derive(Clone)]
pub struct InternalError {
    pub function: Name,
    pub location: Location,
}
