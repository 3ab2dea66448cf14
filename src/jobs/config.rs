//! The layered settings of one job, with typed getters that record invalid values.

use rustc_hash::{FxHashMap, FxHashSet};

use super::configuration::{Configuration, SiteFile, UNKNOWN, is_placeholder, mask_placeholders};
use super::{
    Layer, MemorySize, Origin, SettingSource, SettingViolation, ViolationKind, keys, numbers,
    quote, spelling,
};
use crate::source::{Hadoop, Location, MemorySettings};

/// Hadoop throws if a value needs more variable substitutions than this.
const MAX_SUBSTITUTIONS: usize = 20;
pub const PASTED_SPACE: &str = "contains a no-break space or a similar character";

/// An assignment to a key in code, a command or a document.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    pub key: String,
    pub value: String,
    pub location: Location,
    pub layer: Layer,
}

impl Setting {
    /// Makes the value unknown unless it looks like one of its key. This is for a pair that may
    /// instead be a key and its description, such as `(KEY, "The container size")`.
    pub fn discard_implausible_value(self) -> Self {
        let is_plausible = if keys::is_java_options_key(&self.key) {
            self.value
                .trim_start()
                .starts_with(|first| first == '-' || spelling::DASHES.contains(&first))
        } else {
            let is_word = !keys::affects_memory(&self.key) || self.value.parse::<bool>().is_ok();
            let is_number =
                self.value.starts_with(|first: char| first.is_ascii_digit() || first == '.');
            (is_word || is_number) && self.value.split_whitespace().count() <= 2
        };
        if is_plausible { self } else { Self { value: UNKNOWN.into(), ..self } }
    }
}

/// The settings of one job that a program, a script or a part of a document defines.
#[derive(Clone)]
pub struct CodeJob {
    /// The function, command or element that defines the job.
    pub name: String,
    /// In execution order.
    pub settings: Vec<Setting>,
    /// Whether the job also has keys that are known only at run time.
    pub has_unknown_keys: bool,
    /// Whether the job runs on a cluster of its own, to which no site file applies.
    pub is_self_contained: bool,
}

impl CodeJob {
    pub fn new(name: &str, mut settings: Vec<Setting>) -> Self {
        let has_unknown_keys = settings.iter().any(|setting| setting.key.starts_with(UNKNOWN));
        settings.retain(|setting| !setting.key.starts_with(UNKNOWN));
        Self { name: name.into(), settings, has_unknown_keys, is_self_contained: false }
    }
}

/// The effective assignment to a key.
#[derive(Clone, Copy)]
struct Property<'a> {
    key: &'a str,
    value: &'a str,
    origin: Origin,
}

impl Property<'_> {
    fn to_source(self, quoted_value: String) -> SettingSource {
        SettingSource { key: self.key.into(), quoted_value, origin: self.origin }
    }
}

#[derive(Default)]
pub struct JobConfig<'a> {
    pub settings: MemorySettings,
    /// Whether the job may set keys that the analysis cannot determine.
    pub has_unknown_keys: bool,
    pub violations: Vec<SettingViolation>,
    /// Indexed by canonical key.
    properties: FxHashMap<&'a str, Property<'a>>,
    /// The canonical keys that no later assignment changes.
    final_keys: FxHashSet<&'a str>,
    /// The site files that were loaded and have no unknown keys.
    complete_site_files: Vec<SiteFile>,
}

/// A value with its sources: the setting itself, then the variables that the setting references.
#[derive(Clone, Debug)]
pub struct Sourced<T> {
    pub value: T,
    pub sources: Vec<SettingSource>,
}

impl Sourced<i64> {
    pub fn into_size(self) -> MemorySize {
        MemorySize::new(self.value, self.sources)
    }
}

/// The result of reading a key.
pub enum Lookup<T> {
    Unset,
    /// A placeholder, a run-time value or a rejected value.
    Unknown,
    Known(Sourced<T>),
}

impl<T> Lookup<T> {
    pub fn into_known(self) -> Option<Sourced<T>> {
        if let Self::Known(known) = self { Some(known) } else { None }
    }

    /// Returns `default` if the key is unset, and `None` if its value is unknown.
    pub fn or_default(self, default: T, source: SettingSource) -> Option<Sourced<T>> {
        match self {
            Self::Unset => Some(Sourced { value: default, sources: vec![source] }),
            lookup => lookup.into_known(),
        }
    }

    pub fn or_else(self, fallback: impl FnOnce() -> Self) -> Self {
        if let Self::Unset = self { fallback() } else { self }
    }
}

impl<'a> JobConfig<'a> {
    pub fn new(settings: MemorySettings) -> Self {
        Self { settings, ..Self::default() }
    }

    /// Applies the entries of `file`. `site` is `None` for the job's own file.
    pub fn load_file(&mut self, file: &'a Configuration, site: Option<SiteFile>) {
        self.complete_site_files.extend(site.filter(|_| !file.has_unknown_keys));
        self.has_unknown_keys |= site.is_none() && file.has_unknown_keys;
        let layer = if site.is_some() { Layer::Site } else { Layer::JobFile };
        let mut own_final_keys = Vec::new();
        for entry in &file.entries {
            // `spark-submit` ignores the other keys of `spark-defaults.conf`.
            if site == Some(SiteFile::Spark)
                && keys::is_key(&entry.key)
                && !entry.key.starts_with("spark.")
            {
                continue;
            }
            if let Some(value) = &entry.value {
                self.assign(&entry.key, value, layer, entry.location);
            }
            let key = keys::canonicalize(&entry.key);
            if entry.is_final && self.final_keys.insert(key) {
                own_final_keys.push(key);
            }
        }
        // The application master loads the submitted settings after the site files, so only their
        // `final` properties take precedence over `Configuration.set`.
        for key in own_final_keys.into_iter().filter(|_| site.is_none()) {
            self.final_keys.remove(key);
        }
    }

    pub fn set(&mut self, Setting { key, value, location, layer }: &'a Setting) {
        self.assign(key, value, *layer, *location);
    }

    fn assign(&mut self, key: &'a str, value: &'a str, layer: Layer, location: Location) {
        let canonical_key = keys::canonicalize(key);
        let configures_cluster = match layer {
            Layer::Site => !key.starts_with("spark."),
            // Without a `yarn-site.xml`, these may be the settings from which one is generated.
            Layer::JobFile | Layer::Code => !self.has_site_file(SiteFile::Yarn),
            Layer::Argument | Layer::Option => false,
        };
        let previous = self.properties.get(canonical_key).map(|property| property.origin);
        let is_ignored = self.final_keys.contains(canonical_key)
            || (keys::is_cluster_key(canonical_key) && !configures_cluster)
            || matches!(
                (previous, layer),
                (Some(Origin::Explicit(Layer::Option, _)), Layer::Argument)
            );
        if !is_ignored {
            let origin = Origin::Explicit(layer, location);
            self.properties.insert(canonical_key, Property { key, value, origin });
        }
    }

    pub fn is_argument(&self, key: &str) -> bool {
        self.properties
            .get(key)
            .is_some_and(|it| matches!(it.origin, Origin::Explicit(Layer::Argument, _)))
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.properties.contains_key(key)
    }

    /// Returns the source of `key` under the name `printed_key`, without its value.
    pub fn get_key_source(&self, key: &str, printed_key: &str) -> Option<SettingSource> {
        let source = self.properties.get(key)?.to_source(UNKNOWN.into());
        Some(SettingSource { key: printed_key.into(), ..source })
    }

    pub fn keys(&self) -> impl Iterator<Item = &'a str> + '_ {
        self.properties.keys().copied()
    }

    pub fn has_site_file(&self, site: SiteFile) -> bool {
        self.complete_site_files.contains(&site)
    }

    pub fn is_hadoop_3(&self) -> bool {
        self.settings.hadoop() == Hadoop::Three
    }

    /// Returns the source for the default `value` of `key`, which the file `site` can override.
    pub fn get_default(&self, site: SiteFile, key: &str, value: impl ToString) -> SettingSource {
        let is_confirmed = self.has_site_file(site) && !self.has_unknown_keys;
        let origin = if is_confirmed { Origin::Default } else { Origin::UnconfirmedDefault };
        SettingSource { origin, ..SettingSource::new_default(key, value) }
    }

    /// Records a violation. Its message is the key of `sources[0]` followed by `problem`.
    pub fn add_violation(
        &mut self,
        kind: ViolationKind,
        sources: &[SettingSource],
        problem: &str,
        consequence: &str,
        help: String,
    ) {
        let message = format!("`{}` {problem}", sources[0].key);
        let (consequence, sources) = (consequence.into(), sources.into());
        self.violations.push(SettingViolation { kind, message, consequence, help, sources });
    }

    pub fn reject_value(
        &mut self,
        sources: &[SettingSource],
        problem: &str,
        consequence: &str,
        help: String,
    ) {
        self.add_violation(ViolationKind::Rejected, sources, problem, consequence, help);
    }

    /// Returns the value of `key`, with variables expanded and placeholders replaced by
    /// [`UNKNOWN`]. The value may contain a secret: a message must quote `sources` instead.
    pub fn get_string(&mut self, key: &str) -> Lookup<String> {
        let Some(&property) = self.properties.get(key) else { return Lookup::Unset };
        let Some((value, variables)) = self.expand_variables(property.value) else {
            self.reject_value(
                &[property.to_source(quote::quote_value(key, property.value))],
                &format!("needs more than {MAX_SUBSTITUTIONS} variable substitutions"),
                "Hadoop throws \"Variable substitution depth too large\" when it reads the value",
                "remove the cycle between the variables, or use a literal value".into(),
            );
            return Lookup::Unknown;
        };
        let value = mask_placeholders(&value);
        let quotable = variables
            .iter()
            .filter(|variable| quote::quote_variable(variable.value).is_none())
            .fold(value.clone(), |text, variable| {
                text.replace(&mask_placeholders(variable.value.trim()), &UNKNOWN.to_string())
            });
        let quoted_value = quote::quote_value(key, &quotable);
        let mut sources = vec![property.to_source(quoted_value.clone())];
        sources.extend(variables.into_iter().map(|variable| {
            // In `-Xmx${heap}m -Dpin=${pin}`, only the value of `heap` is quoted.
            let is_used = |it: &String| it.split(' ').any(|token| quoted_value.contains(token));
            let quoted = quote::quote_variable(variable.value).filter(is_used);
            variable.to_source(quoted.unwrap_or_else(|| UNKNOWN.into()))
        }));
        Lookup::Known(Sourced { value, sources })
    }

    /// Substitutes each `${name}` in `value`, and stops at the first undefined name, as Hadoop
    /// does. Also returns the referenced properties. `None` if it exceeds [`MAX_SUBSTITUTIONS`].
    fn expand_variables(&self, value: &str) -> Option<(String, Vec<Property<'a>>)> {
        let (mut value, mut variables) = (value.to_owned(), Vec::new());
        for substitution_count in 0.. {
            let Some((prefix, name, suffix)) = split_at_variable(&value) else { break };
            let variable = self.properties.get(keys::canonicalize(name));
            let is_run_time = ["env.", "user.", "java."].iter().any(|it| name.starts_with(it));
            let replacement = match variable {
                _ if is_run_time => &UNKNOWN.to_string(),
                Some(variable) if !variable.value.contains(&format!("${{{name}}}")) => {
                    variable.value
                }
                _ => break,
            };
            if substitution_count == MAX_SUBSTITUTIONS {
                return None;
            }
            variables.extend(variable);
            value = [prefix, replacement, suffix].concat();
        }
        Some((value, variables))
    }

    /// Parses the value of `key`, and records a violation if it is not a valid `value_type`.
    pub fn get_parsed<T>(&mut self, key: &str, value_type: &ValueType<T>) -> Lookup<T> {
        let Sourced { value, sources } = match self.get_string(key) {
            Lookup::Known(known) if !is_placeholder(&known.value) => known,
            Lookup::Unset => return Lookup::Unset,
            _ => return Lookup::Unknown,
        };
        // Java trims only ASCII whitespace.
        if value.split('#').next().is_some_and(|it| it.contains(spelling::is_pasted_space)) {
            let (problem, help) = (PASTED_SPACE, spelling::RETYPE_SPACE.into());
            self.reject_value(&sources, problem, value_type.consequence, help);
            return Lookup::Unknown;
        }
        if let Some(value) = (value_type.parse)(&value) {
            return Lookup::Known(Sourced { value, sources });
        }
        let (quoted, expected) = (sources[0].quoted_value.as_str(), value_type.description);
        let help = match value.contains('#') {
            true => "move the comment to its own line: a `#` after a value is part of it".into(),
            false => (value_type.suggest_fix)(quoted),
        };
        let problem = match quoted {
            "" => format!("is blank, but must be {expected}"),
            _ => format!("is `{quoted}`, which is not {expected}"),
        };
        self.reject_value(&sources, &problem, value_type.consequence, help);
        Lookup::Unknown
    }

    /// Like [`Self::get_parsed`], and also records a violation if the value is outside `range`.
    pub fn get_in_range<T: Copy>(
        &mut self,
        key: &str,
        value_type: &ValueType<T>,
        range: &ValidRange<T>,
    ) -> Lookup<T> {
        match self.get_parsed(key, value_type) {
            Lookup::Known(Sourced { value, sources }) if !(range.contains)(value) => {
                let quoted = &sources[0].quoted_value;
                let problem = format!("is {quoted}, but must be {}", range.description);
                let help = (range.suggest_fix)(value);
                self.reject_value(&sources, &problem, range.consequence, help);
                Lookup::Unknown
            }
            lookup => lookup,
        }
    }
}

/// Splits `text` at its first innermost variable: `a${b}c` gives `("a", "b", "c")`.
fn split_at_variable(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices("${").find_map(|(start, _)| {
        let rest = &text[start + 2..];
        let (name, suffix) = rest.split_at(rest.find(['}', '$', ' '])?);
        Some((&text[..start], name, suffix.strip_prefix('}')?))
    })
}

/// A parser, with the messages for text that it rejects.
pub struct ValueType<T> {
    pub parse: fn(&str) -> Option<T>,
    pub description: &'static str,
    pub consequence: &'static str,
    pub suggest_fix: fn(&str) -> String,
}

/// The accepted values of a key, with the messages for any other value.
pub struct ValidRange<T> {
    pub contains: fn(T) -> bool,
    pub description: &'static str,
    pub consequence: &'static str,
    pub suggest_fix: fn(T) -> String,
}

pub const MEGABYTES: ValueType<i64> = ValueType {
    parse: numbers::parse_int,
    description: "an integer",
    consequence: "Hadoop throws a NumberFormatException when it reads the value",
    suggest_fix: |text| {
        format!("use a number of MB without a unit, such as `{}`", numbers::suggest_mb(text))
    },
};

pub const INT: ValueType<i64> =
    ValueType { suggest_fix: |_| "use only digits, without a unit".into(), ..MEGABYTES };

pub const LONG: ValueType<i64> = ValueType { parse: numbers::parse_long, ..INT };

pub const FRACTION: ValueType<f64> = ValueType {
    parse: numbers::parse_float,
    description: "a number",
    consequence: "parsing the value throws a NumberFormatException",
    suggest_fix: |text| {
        suggest_fraction(numbers::parse_float(text.trim_end_matches('%')).unwrap_or(0.0))
    },
};

pub const YARN_RESOURCE: ValueType<i64> = ValueType {
    parse: numbers::parse_yarn_resource,
    description: "a valid YARN resource size",
    consequence: "the job fails when it requests its containers",
    suggest_fix: |text| format!("use a size such as `{}Mi`", numbers::suggest_mb(text)),
};

/// Returns the help for an out-of-range fraction, which is often a percentage: `70` for `0.7`.
pub fn suggest_fraction(value: f64) -> String {
    let fraction = if (2.0..=100.0).contains(&value) { value / 100.0 } else { 0.5 };
    format!("use a fraction such as `{}`", numbers::format_decimal(fraction))
}
