//! Reduces the value of a setting to the tokens that a report may quote.
//!
//! This is an allowlist: any token that does not affect memory may be a secret.

use super::configuration::UNKNOWN;
use super::{jvm, keys, spelling};

/// Returns the quotable tokens of `value`, with `…` for the omitted text.
pub fn quote_value(key: &str, value: &str) -> String {
    if keys::is_java_options_key(key) { quote_java_options(value) } else { quote_scalar(value) }
}

/// Keeps the heap flags: `-Xmx2g -Dpassword=X` becomes `-Xmx2g …`.
pub fn quote_java_options(options: &str) -> String {
    join_tokens(jvm::split_options(options).map(|option| {
        if let Some(rest) = option.strip_prefix(spelling::DASHES).filter(|it| it.starts_with("Xm"))
        {
            return Some(option[..option.len() - rest.len()].to_owned() + &truncate_token(rest));
        }
        // Spark rejects `-Dspark` properties in an executor's options, so their names are quoted.
        let mut flags = jvm::HEAP_FLAGS.into_iter().chain(["-Dspark"]);
        flags.find_map(|flag| Some(flag.to_owned() + &truncate_token(option.strip_prefix(flag)?)))
    }))
}

/// Keeps the first word and a unit after it: `8 GB # comment` becomes `8 GB …`.
pub fn quote_scalar(value: &str) -> String {
    let is_unit = |word: &str| {
        word.len() <= 3 && word.chars().all(|letter| "kmgtpibKMGTPIB%".contains(letter))
    };
    join_tokens(value.split_whitespace().enumerate().map(|(index, word)| {
        (index == 0 || (index == 1 && is_unit(word))).then(|| truncate_token(word))
    }))
}

/// Returns the quotable part of the `value` of a `${variable}`, or `None` if it has none. A
/// variable can have any key, so only the form of its value shows that it is not a secret.
pub fn quote_variable(value: &str) -> Option<String> {
    let value = value.trim();
    let unit = value.trim_start_matches(|digit: char| digit.is_ascii_digit() || digit == '.');
    if unit.len() <= 3 || value.parse::<bool>().is_ok() {
        return Some(value.into());
    }
    Some(quote_java_options(value)).filter(|quoted| quoted.contains('-'))
}

/// Drops text that is joined to `token` without a space, as in `2g-Dpassword=X` or `4g#comment`.
fn truncate_token(token: &str) -> String {
    let start = token.find(|character: char| character != '#').unwrap_or(token.len());
    match token[start..].find(['=', ':', ';', '#', '<', UNKNOWN]) {
        Some(length) => format!("{}{UNKNOWN}", &token[..start + length]),
        None => token.into(),
    }
}

/// Joins `tokens` with spaces, and replaces each run of `None` by one `…`.
fn join_tokens(tokens: impl Iterator<Item = Option<String>>) -> String {
    let mut tokens: Vec<_> = tokens.collect();
    tokens.dedup_by(|right, left| left.is_none() && right.is_none());
    let tokens = tokens.into_iter().map(|token| token.unwrap_or_else(|| UNKNOWN.into()));
    tokens.collect::<Vec<_>>().join(" ")
}
