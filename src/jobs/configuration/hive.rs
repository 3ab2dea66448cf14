//! Reads the `SET` statements of a Hive script. Each query is a job with the settings before it.

use std::collections::BTreeMap;
use std::ops::Range;

use logos::Logos;

use super::read::Reader;
use super::text::Text;
use super::{UNKNOWN, template};
use crate::jobs::arguments::is_listed;
use crate::jobs::config::{CodeJob, Setting};
use crate::jobs::{Layer, keys};

/// A statement that contains one of these words can start a job.
const QUERY_WORDS: &str = "analyze concatenate delete insert merge select update";

#[derive(Logos, PartialEq)]
enum Token {
    #[regex(r"--[^\n]*", allow_greedy = true)]
    #[regex(r"/\*([^*]|\*+[^*/])*\*+/")]
    Comment,
    #[regex(r#""([^"\\]|\\(?s:.))*""#)]
    #[regex(r"'([^'\\]|\\(?s:.))*'")]
    #[regex("`[^`]*`")]
    Quoted,
    #[token(";")]
    Semicolon,
}

/// Splits `script` into statements, without comments.
fn split_statements(script: &Text) -> Vec<Text> {
    let find_tokens = |text: &str, kind: Token| -> Vec<Range<usize>> {
        let tokens = Token::lexer(text).spanned();
        tokens.filter(|(token, _)| token.as_ref() == Ok(&kind)).map(|(_, range)| range).collect()
    };
    let comments = find_tokens(script, Token::Comment).into_iter();
    let script = script.replace_ranges(comments.map(|range| (range, " ")));
    let separators = find_tokens(&script, Token::Semicolon).into_iter().map(|range| range.start);
    let mut start = 0;
    let take_statement = |end| {
        let statement = &script[std::mem::replace(&mut start, end + 1)..end];
        script.get_part(statement.trim_ascii())
    };
    separators.chain([script.len()]).map(take_statement).collect()
}

#[derive(Default)]
struct Session {
    /// Indexed by canonical key.
    settings: BTreeMap<String, Setting>,
    variables: BTreeMap<String, String>,
    /// Whether a setting changed after the last query.
    is_modified: bool,
    /// Whether it has run another script, which may set any key.
    has_unknown_keys: bool,
}

impl Session {
    fn assign(&mut self, setting: Setting) {
        self.is_modified |= keys::is_tracked(&setting.key);
        self.variables.insert(setting.key.clone(), setting.value.clone());
        if keys::is_tracked(&setting.key) {
            self.settings.insert(keys::canonicalize(&setting.key).into(), setting);
        }
    }

    /// Replaces each `${name}`, `${hivevar:name}` and `${hiveconf:name}` in `value`.
    fn substitute_variables(&self, value: &str) -> String {
        let mut parts = value.split("${");
        let prefix = parts.next().unwrap_or_default().to_owned();
        parts.fold(prefix, |text, part| {
            let (name, suffix) = part.split_once('}').unwrap_or((part, ""));
            let value = self.variables.get(strip_namespace(name));
            match value.filter(|value| text.len() + value.len() < super::MAX_VALUE_BYTES) {
                Some(value) => text + value + suffix,
                None => format!("{text}{UNKNOWN}{suffix}"),
            }
        })
    }

    fn take_job(&mut self) -> Option<CodeJob> {
        std::mem::take(&mut self.is_modified).then(|| {
            let engine = self.variables.get("hive.execution.engine").map_or("mr", String::as_str);
            // Tez and Spark size their containers with their own keys.
            let is_read = |it: &&Setting| engine == "mr" || it.key.starts_with("spark.");
            let mut settings: Vec<_> = self.settings.values().filter(is_read).cloned().collect();
            settings.sort_by_key(|setting| setting.location);
            let job = CodeJob::new("hive", settings);
            CodeJob { has_unknown_keys: self.has_unknown_keys || job.has_unknown_keys, ..job }
        })
    }
}

fn strip_namespace(name: &str) -> &str {
    name.trim_start_matches("hivevar:").trim_start_matches("hiveconf:")
}

impl Reader<'_> {
    /// `initial` has the settings of the command line that runs `script`.
    pub(super) fn read_hive(&mut self, script: &Text, initial: Vec<Setting>) {
        let mut session = Session::default();
        initial.into_iter().for_each(|setting| session.assign(setting));
        for statement in split_statements(&template::mask_tags(script)) {
            let (command, rest) =
                statement.split_once(char::is_whitespace).unwrap_or((&statement, ""));
            let is_query_word = |word: &str| is_listed(QUERY_WORDS, &word.to_ascii_lowercase());
            match (command.to_ascii_lowercase().as_str(), rest.split_once('=')) {
                ("set", Some((key, value))) => {
                    let (key, value) =
                        (key.trim_ascii(), session.substitute_variables(value.trim_ascii()));
                    let location = statement.get_part(rest.trim_ascii()).get_location();
                    if key.starts_with("hivevar:") {
                        session.variables.insert(strip_namespace(key).into(), value);
                    } else {
                        let key = strip_namespace(key).into();
                        session.assign(Setting { key, value, location, layer: Layer::Argument });
                    }
                }
                ("source", _) => session.has_unknown_keys = true,
                ("reset", _) if rest.is_empty() => session.settings.clear(),
                ("reset", _) => rest.split_whitespace().for_each(|key| {
                    session.settings.remove(keys::canonicalize(key));
                }),
                _ if statement.split(|next: char| !next.is_alphanumeric()).any(is_query_word) => {
                    self.jobs.extend(session.take_job())
                }
                _ => {}
            }
        }
        // The settings of an initialization file apply to the queries of other scripts.
        self.jobs.extend(session.take_job());
    }
}
