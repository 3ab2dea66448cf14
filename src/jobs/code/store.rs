//! The settings that one object has received.

use super::names::Setter;
use super::variants::{Guard, GuardedSetting, JobVariant, Submission, enumerate_variants};
use crate::jobs::arguments::{self, ArgumentParser};
use crate::jobs::config::{CodeJob, Setting};
use crate::jobs::configuration::UNKNOWN;
use crate::jobs::{Layer, keys};
use crate::source::Location;

/// Each method that records settings returns their number.
#[derive(Clone, Default)]
pub struct SettingStore {
    pub settings: Vec<GuardedSetting>,
    pub has_unknown_keys: bool,
    pub arguments: ArgumentParser,
}

impl SettingStore {
    pub fn is_empty(&self) -> bool {
        self.settings.is_empty()
    }

    /// Records `setting`, unless its key is one that the analysis does not use.
    pub fn record(&mut self, setting: Setting, guard: &Guard) -> usize {
        let is_unknown = setting.key.starts_with(UNKNOWN);
        let is_used =
            !is_unknown && (keys::is_tracked(&setting.key) || !keys::is_key(&setting.key));
        self.has_unknown_keys |= is_unknown;
        self.settings.extend(is_used.then(|| GuardedSetting { setting, guard: guard.clone() }));
        is_used.into()
    }

    /// Applies `setter` to a Hadoop or Spark `key` and its `value`.
    pub fn set(
        &mut self,
        setter: Setter,
        (key, location): (&str, Location),
        value: String,
        guard: &Guard,
    ) -> usize {
        let setting = Setting { key: key.into(), value, location, layer: Layer::Code };
        let setting =
            if setter == Setter::Pair { setting.discard_implausible_value() } else { setting };
        let count = self.record(setting, guard);
        if setter == Setter::Fallback {
            self.settings.rotate_right(count);
        }
        count
    }

    /// Parses `text` as the next argument, or arguments, of a command.
    pub fn parse_argument(&mut self, text: &str, location: Location, guard: &Guard) -> usize {
        let words = match self.arguments.get_pending_option() {
            Some(_) => vec![text.into()],
            None => arguments::split_command_line(text),
        };
        let settings: Vec<_> =
            words.iter().filter_map(|it| self.arguments.parse_word(it, location)).collect();
        settings.into_iter().map(|setting| self.record(setting, guard)).sum()
    }

    /// Appends the settings of `source`, conditional on `guard`.
    pub fn extend(&mut self, mut source: Self, guard: &Guard) -> usize {
        for GuardedSetting { guard: own_guard, .. } in &mut source.settings {
            own_guard.retain(|arm| !guard.contains(arm));
            own_guard.splice(..0, guard.iter().copied());
        }
        self.has_unknown_keys |= source.has_unknown_keys;
        let count = source.settings.len();
        self.settings.extend(source.settings);
        count
    }

    /// Returns the job on each execution path that starts with `path`.
    pub fn list_variants(
        &self,
        name: &str,
        path: &Guard,
        submission: Submission,
    ) -> Vec<JobVariant> {
        let create_variant = |settings| {
            let job =
                CodeJob { has_unknown_keys: self.has_unknown_keys, ..CodeJob::new(name, settings) };
            JobVariant { job, submission }
        };
        enumerate_variants(&self.settings, path).into_iter().map(create_variant).collect()
    }
}
