//! The code that was not analyzed, and why.

use crate::source::{Location, Name};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AnalysisGap {
    pub location: Location,
    pub cause: GapCause,
    /// The name of the variable, macro or function.
    pub name: Name,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GapCause {
    /// A loop-carried value has an unknown type.
    UnknownType,
    /// A macro in a loop has arguments that are not expressions, or that have lineage.
    OpaqueMacro,
    /// A call without source or model takes a loop-carried value.
    OpaqueCall,
    /// A verdict depends on a call that a budget excluded.
    BudgetExhausted,
    /// A verdict depends on the parameters of a function whose callers exhausted the budget.
    CallersNotAnalyzed,
    /// A value grows only on branches that test its structure, and is rebuilt from its children.
    Restructuring,
    /// A verdict depends on whether a call without source changes its receiver.
    PossibleMutation,
    /// A value of an external type that has no model is rebuilt from itself in a loop.
    UnmodelledType,
}

impl std::fmt::Display for AnalysisGap {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (before, after) = match self.cause {
            GapCause::UnknownType => {
                ("", " is built on its previous value in a loop, but its type is unknown")
            }
            GapCause::UnmodelledType => {
                ("a value of type ", " is built on its previous value in a loop, but has no model")
            }
            GapCause::OpaqueMacro => ("the macro ", " in this loop is not expanded"),
            GapCause::OpaqueCall => {
                ("", " takes a loop-carried value, but its source is not available")
            }
            GapCause::PossibleMutation => {
                ("the source of ", " is not available, so its result may differ in each iteration")
            }
            GapCause::BudgetExhausted => ("the analysis budget did not cover the call to ", ""),
            GapCause::CallersNotAnalyzed => {
                ("the analysis budget did not cover all callers of ", "")
            }
            GapCause::Restructuring => {
                ("", " is rebuilt from its children, and is assumed to stay flat or balanced")
            }
        };
        write!(formatter, "{before}`{}`{after}", self.name)
    }
}
