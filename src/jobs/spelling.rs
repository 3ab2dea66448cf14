//! Finds the keys and options that have no effect because of a typo or a pasted character.

use super::config::JobConfig;
use super::{ViolationKind, keys};

pub const BYTE_ORDER_MARK: char = '\u{feff}';
/// The characters that word processors and web pages substitute for `-`.
pub const DASHES: [char; 6] = ['‐', '‑', '‒', '–', '—', '−'];
pub const RETYPE_DASH: &str = "replace the dash with ASCII hyphens";
pub const RETYPE_SPACE: &str = "remove the character, or replace it with an ASCII space";

/// The keys that a typo is compared with. Each exists in Hadoop 3.5.0 or Spark 4.3.0.
const MEMORY_KEYS: &str = "mapred.child.java.opts mapreduce.job.heap.memory-mb.ratio \
    mapreduce.map.java.opts mapreduce.map.memory.mb mapreduce.map.sort.spill.percent \
    mapreduce.reduce.input.buffer.percent mapreduce.reduce.java.opts mapreduce.reduce.memory.mb \
    mapreduce.reduce.shuffle.input.buffer.percent mapreduce.reduce.shuffle.memory.limit.percent \
    mapreduce.reduce.shuffle.merge.percent mapreduce.task.io.sort.mb \
    spark.driver.extraJavaOptions spark.driver.maxResultSize spark.driver.memory \
    spark.driver.memoryOverhead spark.driver.memoryOverheadFactor spark.executor.extraJavaOptions \
    spark.executor.memory spark.executor.memoryOverhead spark.executor.memoryOverheadFactor \
    spark.executor.pyspark.memory spark.memory.fraction spark.memory.offHeap.enabled \
    spark.memory.offHeap.size spark.memory.storageFraction spark.yarn.am.memory \
    spark.yarn.am.memoryOverhead spark.yarn.driver.memoryOverhead \
    spark.yarn.executor.memoryOverhead yarn.app.mapreduce.am.command-opts \
    yarn.app.mapreduce.am.resource.mb yarn.nodemanager.resource.memory-mb \
    yarn.scheduler.maximum-allocation-mb yarn.scheduler.minimum-allocation-mb";

/// Whether `character` looks like a space, but separates no words for a shell or for Java.
pub fn is_pasted_space(character: char) -> bool {
    !character.is_ascii() && character.is_whitespace()
}

/// Whether a memory key may be built by appending to `text`.
pub fn is_key_prefix(text: &str) -> bool {
    text.ends_with('.') || MEMORY_KEYS.split(' ').any(|key| key.starts_with(text))
}

/// Returns the memory key that differs from `key` by one edit, or only in case and separators.
pub fn find_intended_key(key: &str) -> Option<&'static str> {
    let key = keys::canonicalize(key);
    let is_similar = |known: &&str| {
        let [left, right] = [key, known].map(|key| {
            key.bytes().filter(|byte| !b".-_".contains(byte)).map(|byte| byte.to_ascii_lowercase())
        });
        // An upper-case name such as `SPARK_DRIVER_MEMORY` is an environment variable.
        (left.eq(right) && key.contains('.'))
            || (key.len().abs_diff(known.len()) <= 2 && strsim::osa_distance(key, known) == 1)
    };
    let mut known_keys = MEMORY_KEYS.split(' ');
    known_keys.clone().find(is_similar).filter(|_| known_keys.all(|known| known != key))
}

/// Returns the start of `word`, if only a pasted dash or space keeps it from satisfying `is_option`.
pub fn find_pasted_option(word: &str, is_option: fn(&str) -> bool) -> Option<&str> {
    let option = word.trim_start_matches(is_pasted_space).split(is_pasted_space).next()?;
    let name = option.trim_start_matches(|next| next == '-' || DASHES.contains(&next));
    let has_dash = !option[..option.len() - name.len()].is_ascii();
    let is_match = match has_dash {
        true => ["-", "--"].iter().any(|prefix| is_option(&format!("{prefix}{name}"))),
        false => option != word && !option.contains('=') && is_option(option),
    };
    let start = word.len() - word.trim_start_matches(is_pasted_space).len();
    let end = start + option.find('=').unwrap_or(option.len());
    let separator = word[end..].chars().next().filter(|&next| is_pasted_space(next));
    is_match.then(|| &word[..end + separator.map_or(0, char::len_utf8)])
}

/// Records a violation for each key of `config` that is probably meant to be another.
pub fn check_keys(config: &mut JobConfig) {
    let mut keys: Vec<_> = config.keys().collect();
    keys.sort_unstable();
    for key in keys {
        let visible =
            key.trim_start_matches(|next| next == BYTE_ORDER_MARK || is_pasted_space(next));
        let visible = visible.split(is_pasted_space).next().unwrap_or_default();
        let is_option =
            config.is_argument(key) && (visible.starts_with('-') || visible.starts_with(DASHES));
        let is_known = is_option || keys::is_tracked(visible);
        let (problem, help) = if is_option && !visible.is_ascii() {
            ("starts with a typographic dash", RETYPE_DASH.into())
        } else if is_known && key.starts_with(BYTE_ORDER_MARK) {
            let help = "save the file as UTF-8 without a byte order mark";
            ("follows a byte order mark, which Spark reads as part of the key", help.into())
        } else if is_known && key != visible {
            ("is next to a no-break space or a similar character", RETYPE_SPACE.into())
        } else if let Some(intended) = find_intended_key(key).filter(|it| !config.has_key(it)) {
            ("is not a key of Hadoop or Spark", format!("use `{intended}`"))
        } else {
            continue;
        };
        let name = visible.trim_start_matches(|next: char| !next.is_ascii_alphabetic());
        let is_hadoop_option = name.starts_with('D') || ["hiveconf", "jobconf"].contains(&name);
        let (kind, consequence) = match is_option && !is_hadoop_option {
            true => (ViolationKind::Rejected, "`spark-submit` does not recognize the option"),
            false => (ViolationKind::Ignored, "the setting has no effect"),
        };
        let sources = Vec::from_iter(config.get_key_source(key, visible));
        config.add_violation(kind, &sources, problem, consequence, help);
    }
}
