//! The data model of a finding, which every output format prints.

use std::fmt;

use super::{Level, Lint, words};
use crate::facts::LoopCarriedValue;
use crate::source::{FileId, Location};

/// Precedes the model's code at the end of a help message.
pub(super) const EXAMPLE_PREFIX: &str = ", as in `";

#[derive(Clone, Debug)]
pub struct Finding {
    pub lint: Lint,
    pub level: Level,
    pub message: String,
    pub primary: Label,
    /// The call that an excerpt points at, if the primary span is a chain of calls.
    pub focus: Option<Location>,
    /// Secondary labels, in reading order.
    pub labels: Vec<Label>,
    /// Other locations where a directive can allow it: its loop, and its calling contexts.
    pub anchors: Vec<Location>,
    pub notes: Vec<String>,
    pub help: Vec<String>,
    /// The reason to downgrade an error to a warning.
    pub downgrade_reason: Option<String>,
    /// The lint that sets its level. Differs from `lint` if it explains an ineffective truncation.
    pub level_source: Lint,
    /// The loop-carried value that it reports, if any.
    pub carried: Option<Box<LoopCarriedValue>>,
    /// The recommended number of iterations between truncations, if the help recommends one.
    pub truncation_interval: Option<u64>,
    pub fix: Option<Fix>,
    /// Whether the help repairs an existing truncation.
    is_repair: bool,
    /// The index in `help` of the message that the fix implements.
    fix_help_index: usize,
}

/// A note or help message.
pub struct SubDiagnostic<'a> {
    pub kind: &'static str,
    /// Any lines after the first are indented code.
    pub text: &'a str,
    /// The fix that implements it.
    pub fix: Option<&'a Fix>,
}

impl fmt::Display for SubDiagnostic<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.kind, self.text)
    }
}

/// Edits that remove a finding and preserve the program's result.
#[derive(Clone, Debug)]
pub struct Fix {
    pub message: String,
    /// At least one. They are in one function, and do not overlap.
    pub edits: Vec<Edit>,
    pub applicability: Applicability,
}

/// Whether a fix may be applied without review.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Applicability {
    /// Repairs a checkpoint that the author wrote. `--fix` applies it.
    Safe,
    /// Inserts a materialization, which can change memory use and predicate push-down. It requires
    /// `--unsafe-fixes`.
    Unsafe,
}

impl Fix {
    pub fn new_safe(message: String, edits: Vec<Edit>) -> Self {
        Self { message, edits, applicability: Applicability::Safe }
    }

    pub fn new_unsafe(message: String, edits: Vec<Edit>) -> Self {
        Self { message, edits, applicability: Applicability::Unsafe }
    }

    pub fn get_file(&self) -> FileId {
        self.edits[0].location.file
    }
}

#[derive(Clone, Debug)]
pub struct Edit {
    pub location: Location,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    pub location: Location,
    pub text: String,
}

impl Finding {
    pub fn new(lint: Lint, message: String, at: Location, label: impl Into<String>) -> Self {
        let (labels, anchors, notes, help) = Default::default();
        Self {
            lint,
            level: lint.default_level(),
            message,
            primary: Label { location: at, text: label.into() },
            focus: None,
            labels,
            anchors,
            notes,
            help,
            downgrade_reason: None,
            level_source: lint,
            carried: None,
            truncation_interval: None,
            fix: None,
            is_repair: false,
            fix_help_index: 0,
        }
    }

    /// Records the value that the finding reports. A directive on its loop can allow the finding.
    pub(super) fn attach_value(&mut self, carried: &LoopCarriedValue) {
        self.anchors.push(carried.header);
        self.carried = Some(Box::new(carried.clone()));
    }

    /// Adds a label, unless the location `at` has one.
    pub fn add_label(&mut self, at: Location, text: impl Into<String>) {
        if !self.iter_labels().any(|label| label.location == at) {
            self.labels.push(Label { location: at, text: text.into() });
        }
    }

    /// The primary label, then the others.
    pub fn iter_labels(&self) -> impl Iterator<Item = &Label> {
        std::iter::once(&self.primary).chain(&self.labels)
    }

    /// The notes, then the help.
    pub fn iter_sub_diagnostics(&self) -> impl Iterator<Item = SubDiagnostic<'_>> {
        let notes = self.notes.iter().map(|text| SubDiagnostic { kind: "note", text, fix: None });
        notes.chain(self.help.iter().enumerate().map(|(index, text)| SubDiagnostic {
            kind: "help",
            text,
            fix: self.fix.as_ref().filter(|_| index == self.fix_help_index),
        }))
    }

    /// Replaces the help with a repair of the existing truncation.
    pub(super) fn recommend_repair(&mut self, help: String) {
        (self.help, self.is_repair) = (vec![help], true);
    }

    /// Replaces the model's code, in the help that recommends a truncation, with `code`.
    pub fn show_truncation(&mut self, interval: u64, code: &[String]) {
        if self.is_repair {
            self.fix_help_index = self.help.len();
            self.help.push(format!("or add a new truncation {}", words::format_interval(interval)));
        }
        let help = &mut self.help[self.fix_help_index];
        help.truncate(help.rfind(EXAMPLE_PREFIX).unwrap_or(help.len()));
        help.push(':');
        help.extend(code.iter().flat_map(|line| ["\n    ", line]));
    }

    /// States why the code in the help is not offered as a fix.
    pub fn explain_missing_fix(&mut self, reason: &str) {
        let verb = if self.is_repair { "repair" } else { "insert" };
        let text = format!("`--fix` cannot {verb} this: {reason}");
        self.help.insert(self.help.len().min(1), text);
    }

    /// Returns the level that applies unless the user sets one.
    pub fn get_default_level(&self) -> Level {
        let max_level = if self.downgrade_reason.is_some() { Level::Warn } else { Level::Deny };
        self.level_source.default_level().min(max_level)
    }

    pub fn is_allowed_by_default(&self) -> bool {
        self.level == Level::Allow && self.get_default_level() == Level::Allow
    }

    pub(super) fn reset_level(&mut self) {
        self.level = self.get_default_level();
    }
}
