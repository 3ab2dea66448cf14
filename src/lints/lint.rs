//! The lints, their default levels and their documentation.

use crate::source::Level;

macro_rules! lints {
    ($($lint:ident $name:literal $level:ident $summary:literal,)*) => {
        /// In order of precedence for one cause. The lints about depth come first.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Lint {
            $($lint,)*
        }

        impl Lint {
            pub const ALL: &[Self] = &[$(Self::$lint,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$lint => $name,)*
                }
            }

            pub fn default_level(self) -> Level {
                match self {
                    $(Self::$lint => Level::$level,)*
                }
            }

            /// What it reports, in one line.
            pub fn summary(self) -> &'static str {
                match self {
                    $(Self::$lint => $summary,)*
                }
            }
        }
    };
}

lints! {
    DiscardedCheckpoint "discarded-checkpoint" Deny "A checkpoint's result is not assigned back",
    ActionBeforeCheckpoint "action-before-checkpoint" Deny "An RDD is checkpointed after an action has computed it",
    CheckpointWithoutAction "checkpoint-without-action" Deny "No action in the loop executes a lazy checkpoint",
    ExponentialLineage "exponential-lineage" Deny "A plan at least doubles in size in each iteration",
    SerializationRecursion "serialization-recursion" Deny "A value is nested too deeply to deserialize",
    RecursiveValue "recursive-value" Deny "A deep value of a recursive type is traversed recursively",
    UnboundedLineage "unbounded-lineage" Deny "Lineage grows without bound",
    LineageTooDeep "lineage-too-deep" Deny "Lineage reaches a known depth over the engine's limit",
    PerItemLineage "per-item-lineage" Warn "Lineage grows with each element of a collection",
    PerColumnLineage "per-column-lineage" Allow "Lineage grows with each column",
    CheckpointWithoutPersist "checkpoint-without-persist" Warn "A checkpointed value is computed twice",
    UnpersistBeforeAction "unpersist-before-action" Warn "A value is unpersisted while it is still needed",
    MissingCheckpointDir "missing-checkpoint-dir" Warn "No checkpoint directory is set",
    UncheckedCode "unchecked-code" Deny "Code could not be read or parsed",
    UnjudgedLoop "unjudged-loop" Allow "The analysis of a loop did not finish",
    UnusedDirective "unused-directive" Warn "A directive has no effect or is invalid",
    InvalidMemorySetting "invalid-memory-setting" Deny "Hadoop, Spark or the JVM rejects a memory setting",
    ContainerExceedsMaximum "container-exceeds-maximum" Deny "A container request is over YARN's maximum",
    HeapExceedsContainer "heap-exceeds-container" Deny "A heap is at least as large as its container",
    ShuffleBufferOvercommit "shuffle-buffer-overcommit" Deny "The shuffle can reserve the whole heap",
    SortBufferExceedsHeap "sort-buffer-exceeds-heap" Deny "The sort buffer is at least as large as the heap",
    LowMemoryHeadroom "low-memory-headroom" Warn "A memory setting leaves little headroom",
}

impl Lint {
    /// Also accepts the prefix `lineage::`, and underscores for hyphens.
    pub fn from_name(name: &str) -> Option<Self> {
        let normalized = name.trim_start_matches("lineage::").replace('_', "-");
        Self::ALL.iter().copied().find(|lint| lint.name() == normalized)
    }

    /// Its name as a diagnostic prints it.
    pub fn get_code(self) -> String {
        format!("lineage::{}", self.name())
    }

    /// Whether it reports a value that gets too deep, so that a lower trip count would fix it.
    pub fn is_about_depth(self) -> bool {
        self <= Self::PerColumnLineage
    }

    /// Its section of `lints.md`.
    pub fn get_documentation(self) -> String {
        super::find_documentation(self.name()).expect("every lint has a section")
    }
}
