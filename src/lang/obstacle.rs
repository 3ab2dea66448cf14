//! The reasons why a truncation is not inserted.

use crate::source::Name;

#[derive(Debug, thiserror::Error)]
pub enum Obstacle {
    #[error("detaching a tensor changes the gradients")]
    ChangesGradients,
    #[error("the value has to be converted to a type that has this call first")]
    IntermediateType,
    #[error("the function expands a macro, or is inside one")]
    Macro,
    #[error("the value grows in a fold or a recursion; rewrite that as a `for` loop")]
    NotALoop,
    #[error("several variables carry the lineage, and each may need a truncation")]
    SeveralVariables,
    #[error("the value is serialized, and the encoding would then hold the data")]
    Serialized,
    #[error("the truncation fails after `{0}` if two columns have the same name")]
    FailsAfter(Name),
    #[error("the code has qualified column names, whose qualifiers the truncation drops")]
    QualifiedColumns,
    #[error("the enclosing function does not return a `Result` that takes this error with `?`")]
    CannotPropagateError,
    #[error("the enclosing code is not `async`, or an `.await` may make its future not `Send`")]
    CannotAwait,
    #[error("the truncation needs a trait from a crate that is not a dependency")]
    MissingDependency,
    #[error("the program sets no checkpoint directory")]
    NoCheckpointDirectory,
    #[error("an `unpersist` would delete the only copy of a local checkpoint")]
    LosesData,
    #[error("a closure captures the value, so a checkpoint does not release it")]
    Captured,
    #[error("it may have to be adapted to how this loop stores or borrows the value")]
    NoPosition,
}
