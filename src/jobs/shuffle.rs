//! Computes how much memory a reducer's `MergeManagerImpl` can reserve.
//!
//! It grants a reservation whenever the used memory does not exceed the buffer size, without
//! counting the new map output. The peak is therefore the buffer size plus the largest in-memory
//! output, for any number of fetchers.

use super::config::{
    FRACTION, INT, JobConfig, LONG, Lookup, Sourced, ValidRange, suggest_fraction,
};
use super::keys::{
    REDUCE_BUFFER, SHUFFLE_BUFFER, SHUFFLE_COPIES, SHUFFLE_MERGE, SHUFFLE_OUTPUT, SHUFFLE_TOTAL,
};
use super::numbers::{MIB, format_decimal};
use super::{MemorySize, SettingSource, Shuffle, ShuffleSizes, ViolationKind};

/// Hadoop 3 limits an in-memory map output to the maximum size of a Java array.
const MAX_OUTPUT_MB: f64 = 2048.0;
const INITIALIZATION_FAILURE: &str = "every reduce task fails when it initializes the shuffle";

pub const UNIT_INTERVAL: ValidRange<f64> = ValidRange {
    contains: |fraction| (0.0..=1.0).contains(&fraction),
    description: "between 0 and 1",
    consequence: INITIALIZATION_FAILURE,
    suggest_fix: suggest_fraction,
};

pub const POSITIVE_UNIT_INTERVAL: ValidRange<f64> = ValidRange {
    contains: |fraction| fraction > 0.0 && fraction <= 1.0,
    description: "greater than 0 and at most 1",
    ..UNIT_INTERVAL
};

const REDUCE_BUFFER_RANGE: ValidRange<f64> =
    ValidRange { consequence: "every reduce task fails in its final merge", ..UNIT_INTERVAL };

/// Returns `None` if a setting that the peak depends on is unknown or invalid.
pub fn compute_shuffle(config: &mut JobConfig, heap: Option<&MemorySize>) -> Option<Shuffle> {
    let (output_range, output_cap_mb) = match config.is_hadoop_3() {
        true => (UNIT_INTERVAL, MAX_OUTPUT_MB),
        false => (POSITIVE_UNIT_INTERVAL, f64::INFINITY),
    };
    let buffer = config
        .get_in_range(SHUFFLE_BUFFER, &FRACTION, &POSITIVE_UNIT_INTERVAL)
        .or_default(0.7, SettingSource::new_default(SHUFFLE_BUFFER, 0.7));
    let output = config
        .get_in_range(SHUFFLE_OUTPUT, &FRACTION, &output_range)
        .or_default(0.25, SettingSource::new_default(SHUFFLE_OUTPUT, 0.25));
    let merge = read_merge_threshold(config);
    // These two keys do not affect the peak, and are only validated.
    config.get_in_range(REDUCE_BUFFER, &FRACTION, &REDUCE_BUFFER_RANGE);
    config.get_parsed(SHUFFLE_COPIES, &INT);
    let total = config.get_parsed(SHUFFLE_TOTAL, &LONG);

    let (output, heap) = (output?, heap.filter(|heap| heap.is_exact() && heap.mb > 0));
    let has_total = !matches!(total, Lookup::Unset);
    let total = total.into_known();
    let sizes = buffer.as_ref().zip(heap).map(|(buffer, heap)| {
        let heap_mb = heap.mb as f64;
        let total_mb = total.as_ref().map_or(heap_mb, |bytes| bytes.value as f64 / MIB as f64);
        let buffer_mb = total_mb * buffer.value;
        let max_output_mb = (buffer_mb * output.value).min(output_cap_mb);
        ShuffleSizes { heap_mb, total_mb, buffer_mb, max_output_mb }
    });
    if let Some(merge) = merge.filter(|merge| output.value >= merge.value)
        && sizes.is_none_or(|sizes| sizes.max_output_mb >= sizes.buffer_mb * merge.value)
    {
        reject_merge_threshold(config, &output, &merge);
        return None;
    }
    if has_total && (total.is_none() || sizes.is_none()) {
        return None;
    }
    let buffer = buffer?;
    let peak = sizes.map_or(buffer.value * (1.0 + output.value), |it| it.peak_mb() / it.heap_mb);
    let mut sources = [buffer.sources, output.sources].concat();
    sources.extend(total.into_iter().flat_map(|total| total.sources));
    Some(Shuffle {
        buffer_fraction: buffer.value,
        output_fraction: output.value,
        peak_fraction: (peak * 1e6).round() / 1e6,
        sizes,
        sources,
        is_strict: config.settings.strict_shuffle(),
    })
}

fn read_merge_threshold(config: &mut JobConfig) -> Option<Sourced<f64>> {
    let default = SettingSource::new_default(SHUFFLE_MERGE, 0.66);
    let merge = config.get_parsed(SHUFFLE_MERGE, &FRACTION).or_default(0.66, default)?;
    if merge.value > 1.0 {
        config.add_violation(
            ViolationKind::Harmful,
            &merge.sources,
            &format!("is {}, which is greater than 1", format_decimal(merge.value)),
            "Hadoop accepts the value, but the shuffle can stall: the buffer may fill up before \
             a merge starts",
            suggest_fraction(merge.value),
        );
    }
    Some(merge)
}

fn reject_merge_threshold(config: &mut JobConfig, output: &Sourced<f64>, merge: &Sourced<f64>) {
    let (subject, other, relation) = match merge.sources[0].location() {
        Some(_) => (merge, output, "greater"),
        None => (output, merge, "less"),
    };
    let [value, bound] = [subject.value, other.value].map(format_decimal);
    config.reject_value(
        &[&subject.sources[..], &other.sources].concat(),
        &format!("is {value}, but must be {relation} than `{}` ({bound})", other.sources[0].key),
        &format!("{INITIALIZATION_FAILURE}: a map output must be smaller than the merge threshold"),
        format!("use the defaults: 0.25 for `{SHUFFLE_OUTPUT}` and 0.66 for `{SHUFFLE_MERGE}`"),
    );
}
