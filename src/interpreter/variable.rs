//! The names of variables and of the paths into them.
//!
//! Fingerprints hash these names, so the text of a synthesized one must not change.

use std::rc::Rc;

use crate::facts::{ACCUMULATOR, RECURSION_RESULT, UNNAMED_ARGUMENT, VIEWS};
use crate::source::{Location, Name};
use crate::symbols::FieldKey;

#[derive(Clone)]
pub enum Variable {
    Declared(Name, Location),
    /// State that has no declaration in the source.
    Synthesized(Name),
    /// A fold's accumulator that its closure destructures, with one name for each element.
    Destructured(Rc<[Name]>),
    /// A temporary that is passed by reference, until a parameter names it.
    UnnamedArgument,
    /// The value that a recursive call returns.
    RecursionResult,
}

/// One step of the path from a variable to a part of its value.
pub enum PathSegment {
    Field(FieldKey),
    Element,
}

impl Variable {
    pub const ACCUMULATOR: Self = Self::synthesized(ACCUMULATOR);
    pub const ITERATOR: Self = Self::synthesized("iterator");
    pub(super) const PARAMETER: Self = Self::synthesized("argument");
    pub(super) const UNKNOWN: Self = Self::synthesized("value");
    pub(super) const VIEWS: Self = Self::synthesized(VIEWS);

    const fn synthesized(name: &'static str) -> Self {
        Self::Synthesized(Name::new_static(name))
    }

    pub(super) fn get_declaration(&self) -> Option<Location> {
        if let Self::Declared(_, location) = self { Some(*location) } else { None }
    }

    /// Formats a path such as `self.frames[..].plan`.
    pub fn format_path(&self, mut segments: &[PathSegment]) -> String {
        let mut path = match self {
            Self::Declared(name, _) | Self::Synthesized(name) => name.to_string(),
            Self::UnnamedArgument => UNNAMED_ARGUMENT.into(),
            Self::RecursionResult => RECURSION_RESULT.into(),
            Self::Destructured(names) => match segments {
                [PathSegment::Field(key), rest @ ..]
                    if names.len() > 1
                        && let Some(name) = key.as_index().and_then(|index| names.get(index)) =>
                {
                    segments = rest;
                    name.to_string()
                }
                _ => names.join(","),
            },
        };
        for segment in segments {
            match segment {
                PathSegment::Field(key) if key.as_downcast().is_some() => {}
                PathSegment::Field(key) => path.extend([".", &key.name]),
                PathSegment::Element => path += "[..]",
            }
        }
        path
    }
}
