//! Parses the heap flags in Java options, both as the JVM does and as Hadoop 3 does.

use super::MemorySize;
use super::config::{JobConfig, PASTED_SPACE, Sourced};
use super::configuration::{UNKNOWN, is_placeholder};
use super::numbers::{self, MIB};
use super::spelling::{self, DASHES};

pub const MIN_HEAP_BYTES: i64 = 2 * MIB;
pub const STARTUP_FAILURE: &str = "the JVM fails to start";
/// `-xmx` is a common misspelling, which the JVM rejects.
pub const HEAP_FLAGS: [&str; 4] = ["-Xmx", "-XX:MaxHeapSize=", "-Xms", "-xmx"];

/// The last value of each heap flag.
#[derive(Default)]
pub struct HeapOptions {
    pub max_bytes: Option<Sourced<i64>>,
    pub initial_bytes: Option<Sourced<i64>>,
    /// Hadoop 3 appends its own `-Xmx` if the options have none.
    pub has_xmx: bool,
    /// The heap that Hadoop 3's parser finds, from which it derives the container size.
    pub hadoop_heap_mb: Option<i64>,
}

pub fn split_options(options: &str) -> impl Iterator<Item = &str> {
    options.split_whitespace().map(|option| option.trim_matches(['"', '\'']))
}

/// Parses the concatenation of `parts`. Returns `None` if the heap is unknown or invalid.
pub fn parse_options(config: &mut JobConfig, parts: &[Sourced<String>]) -> Option<HeapOptions> {
    let (mut options, mut is_unknown) = (HeapOptions::default(), false);
    for Sourced { value: text, sources } in parts {
        if let Some((problem, help)) = find_pasted_character(text) {
            config.reject_value(sources, problem, STARTUP_FAILURE, help.into());
            return None;
        }
        for option in split_options(text) {
            let split_flag = |flag| Some((flag, option.strip_prefix(flag)?));
            let Some((flag, size)) = HEAP_FLAGS.into_iter().find_map(split_flag) else {
                // A placeholder such as `{{ extra_options }}` may expand to another `-Xmx`.
                is_unknown |= option.trim_start_matches(['-', 'X']).starts_with(UNKNOWN)
                    || (option.starts_with(|first: char| first.is_ascii_alphabetic())
                        && is_placeholder(option));
                continue;
            };
            let is_initial = flag == "-Xms";
            if is_placeholder(size) {
                is_unknown |= !is_initial;
                options.initial_bytes.take_if(|_| is_initial);
                continue;
            }
            let Some(value) = numbers::parse_jvm_size(size).filter(|_| flag != "-xmx") else {
                // In `-Xmx 2g`, the size is the next word.
                let rest = text.split_once(option).map_or("", |(_, rest)| rest);
                let mb = numbers::suggest_mb(if size.is_empty() { rest } else { size });
                let flag = if is_initial { flag } else { "-Xmx" };
                let help = format!("use an integer and a one-letter unit, such as `{flag}{mb}m`");
                let problem = format!("has an invalid heap size in `{}`", sources[0].quoted_value);
                config.reject_value(sources, &problem, STARTUP_FAILURE, help);
                return None;
            };
            let bytes = Some(Sourced { value, sources: sources.clone() });
            if is_initial {
                options.initial_bytes = bytes;
            } else {
                options.max_bytes = bytes;
                options.has_xmx |= flag == "-Xmx";
                is_unknown = false;
            }
        }
    }
    if is_unknown {
        return None;
    }
    if let Some(heap) = options.max_bytes.as_ref().filter(|heap| heap.value < MIN_HEAP_BYTES) {
        let mb = numbers::suggest_mb(&heap.value.to_string());
        let problem = format!("sets the heap to {} bytes, but the minimum is 2 MB", heap.value);
        let help = format!("a size without a unit is in bytes: add a unit, such as `-Xmx{mb}m`");
        config.reject_value(&heap.sources, &problem, STARTUP_FAILURE, help);
        return None;
    }
    let texts: Vec<_> = parts.iter().map(|part| part.value.as_str()).collect();
    options.hadoop_heap_mb = parse_xmx_like_hadoop(&format!(" {}", texts.join(" ")));
    Some(options)
}

/// Returns the problem and the help if a pasted character keeps the JVM from reading an option.
fn find_pasted_character(options: &str) -> Option<(&'static str, &'static str)> {
    options.split_ascii_whitespace().find_map(|word| {
        let is_option = |rest: &str| rest.starts_with(|next: char| next.is_ascii_alphabetic());
        if word.strip_prefix(DASHES).is_some_and(is_option) {
            return Some((
                "has an option that starts with a typographic dash",
                spelling::RETYPE_DASH,
            ));
        }
        // The value of a property can contain any character.
        let is_affected = !word.starts_with("-D") || HEAP_FLAGS.iter().any(|it| word.contains(it));
        (is_affected && word.contains(spelling::is_pasted_space))
            .then_some((PASTED_SPACE, spelling::RETYPE_SPACE))
    })
}

/// Hadoop matches all of `text` against `.*(?:^|\s)-Xmx(\d+)([gGmMkK]?)(?:$|\s).*`, in which `.`
/// does not match a newline.
fn parse_xmx_like_hadoop(text: &str) -> Option<i64> {
    let (first_newline, last_newline) = (text.find('\n'), text.rfind('\n'));
    let starts_word = |&(start, _): &(usize, &str)| text[..start].ends_with(char::is_whitespace);
    text.rmatch_indices("-Xmx").filter(starts_word).find_map(|(start, flag)| {
        let size = text[start + flag.len()..].split(char::is_whitespace).next()?;
        let is_match = first_newline.is_none_or(|offset| offset + 1 >= start)
            && last_newline.is_none_or(|offset| offset <= start + flag.len() + size.len())
            && !size.contains(['t', 'T', 'x', 'X']);
        Some(numbers::parse_jvm_size(size).filter(|_| is_match)? / MIB)
    })
}

/// Records a violation and returns `false` if `-Xms` exceeds `heap`.
pub fn check_initial_heap(
    config: &mut JobConfig,
    heap: &MemorySize,
    initial: Sourced<i64>,
) -> bool {
    let (initial_mb, max_mb) = (initial.value / MIB, heap.mb);
    let is_valid = initial_mb <= max_mb || !heap.is_exact();
    if !is_valid {
        config.reject_value(
            &[&initial.sources[..], &heap.sources].concat(),
            &format!("sets an initial heap of {initial_mb} MB, but the maximum is {max_mb} MB"),
            STARTUP_FAILURE,
            format!("use `-Xms{max_mb}m` or less, or remove `-Xms`"),
        );
    }
    is_valid
}
