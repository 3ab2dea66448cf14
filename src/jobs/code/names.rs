//! Infers the effect of a function without source from its name.

use crate::jobs::arguments::is_listed;
use crate::jobs::keys::{DEPLOY_MODE, SPARK_MASTER};

/// Words in the name of a method that sets a key.
const SETTER_WORDS: &str = "conf config define insert option property put set setting";
/// Words in the name of a method that takes a key and a value but does not set the key.
const GETTER_WORDS: &str = "assert check contains ends eq expect find get has is log lookup \
    matches ne or parse read rename replace require starts validate verify";
/// Words in the name of a method that takes a collection of settings or arguments.
const BULK_SETTER_WORDS: &str = "all append args arguments chain conf config configs confs extend \
    merge options overrides properties props settings update";
const SUBMIT_METHODS: &str = "exec execute launch output run save spawn start status submit \
    write";

/// Whether the snake-case or camel-case `name` contains one of the words in `list`.
pub fn contains_word(list: &str, name: &str) -> bool {
    let starts = name.match_indices(char::is_uppercase).map(|(offset, _)| offset);
    let bounds = [0].into_iter().chain(starts.clone()).zip(starts.chain([name.len()]));
    let mut words = bounds.flat_map(|(start, end)| name[start..end].split('_'));
    words.any(|word| {
        list.as_bytes().split(|&it| it == b' ').any(|it| it.eq_ignore_ascii_case(word.as_bytes()))
    })
}

/// What a call does with the key in its first argument.
#[derive(Clone, Copy, PartialEq)]
pub enum Setter {
    Set,
    /// Sets the key with the lowest precedence, as `setIfMissing` does.
    Fallback,
    /// The second argument may be the value of the key, or something else, such as a description.
    Pair,
}

impl Setter {
    /// A call with one argument makes the value unknown.
    pub fn from_call(name: &str, argument_count: usize) -> Option<Self> {
        let is_fallback =
            contains_word("absent missing default", name) && contains_word("set put", name);
        Some(match argument_count {
            1 if contains_word("remove unset pop", name) => Self::Set,
            // In `map.entry(key).or_insert(value)`, `value` is not tracked.
            1 if name == "entry" => Self::Fallback,
            _ if contains_word(GETTER_WORDS, name) => return None,
            2 if is_fallback || name == "setIfUnset" => Self::Fallback,
            2.. if contains_word(SETTER_WORDS, name) => Self::Set,
            2 => Self::Pair,
            _ => return None,
        })
    }
}

/// Returns the key that a method such as `master(url)` sets to its only argument.
pub fn get_method_key(name: &str) -> Option<&'static str> {
    match name {
        "master" | "set_master" | "setMaster" => Some(SPARK_MASTER),
        "deploy_mode" | "setDeployMode" => Some(DEPLOY_MODE),
        _ => None,
    }
}

/// Whether a method adds the settings or the arguments in its argument to its receiver.
pub fn is_bulk_setter(name: &str) -> bool {
    contains_word(BULK_SETTER_WORDS, name)
}

/// Whether a method creates a new job from its receiver.
pub fn is_factory(name: &str) -> bool {
    is_listed("builder command job stage step", name) || contains_word("new create", name)
}

/// Whether a call submits its receiver. `run_id(id)` does not, so a prefix is not enough.
pub fn submits_receiver(name: &str) -> bool {
    is_listed(SUBMIT_METHODS, name)
        || name.starts_with("submit_")
        || is_listed("wait_for_completion waitForCompletion getOrCreate startApplication", name)
}

/// Whether a call submits the jobs that are passed to it, as `run_job(&conf)` does.
pub fn submits_arguments(name: &str) -> bool {
    let first_word = name.split(|next: char| next == '_' || next.is_uppercase()).next();
    submits_receiver(name) || is_listed(SUBMIT_METHODS, first_word.unwrap_or(name))
}
