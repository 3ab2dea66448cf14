//! `shuffle-buffer-overcommit`, `sort-buffer-exceeds-heap`, and `low-memory-headroom` for buffers.

use super::{create_finding, find_downgrade_reason};
use crate::jobs::keys::{SHUFFLE_BUFFER, SHUFFLE_OUTPUT, SHUFFLE_TOTAL, SORT_BUFFER};
use crate::jobs::{Job, Role, Shuffle, format_decimal};
use crate::lints::{Finding, Lint};

/// The peak with Hadoop's defaults. They can fail, but a warning for them would flag every job.
const DEFAULT_PEAK_FRACTION: f64 = 0.875;
/// No shuffle with a lower peak failed in measurements.
const STRICT_PEAK_FRACTION: f64 = 0.7;

pub fn check_shuffle(job: &Job) -> Option<Finding> {
    let shuffle = job.shuffle.as_ref()?;
    let lint = match shuffle.peak_fraction {
        1.0.. => Lint::ShuffleBufferOvercommit,
        peak if peak > DEFAULT_PEAK_FRACTION => Lint::LowMemoryHeadroom,
        peak if peak > STRICT_PEAK_FRACTION && shuffle.is_strict => Lint::LowMemoryHeadroom,
        _ => return None,
    };
    let percent = format_decimal(shuffle.peak_fraction * 100.0);
    let message = format!("the shuffle can reserve {percent}% of the reduce heap");
    let heap = job.get_heap(Role::Reduce).filter(|_| shuffle.sizes.is_some());
    let context = heap.map_or(&[][..], |heap| &heap.sources);
    let mut finding = create_finding(lint, message, &shuffle.sources, context)?;
    let reason = "Hadoop accepts another map output whenever the buffer is not yet over its limit, \
                  for any value of `parallelcopies`, so the reducer can throw OutOfMemoryError";
    finding.notes.splice(..0, [explain_peak(shuffle), reason.into()]);

    let mut help = format!("set `{SHUFFLE_BUFFER}` to 0.5");
    if shuffle.output_fraction > 0.25 {
        help += &format!(" and `{SHUFFLE_OUTPUT}` to 0.25");
    }
    if shuffle.sizes.is_some_and(|sizes| sizes.total_mb > sizes.heap_mb) {
        help += &format!(", and remove `{SHUFFLE_TOTAL}`");
    }
    finding.help.push(help + ", which limits the peak to 62.5% of the heap");
    let percent = shuffle.buffer_fraction * shuffle.output_fraction * 100.0;
    let max_output = match shuffle.sizes {
        Some(sizes) => format!("{} MB", format_decimal(sizes.max_output_mb)),
        None => format!("{}% of the heap", format_decimal(percent)),
    };
    finding.help.push(format!(
        "map outputs of up to {max_output} are currently shuffled to memory, and larger ones to \
         disk; a smaller buffer only sends more of them to disk"
    ));
    Some(finding)
}

fn explain_peak(shuffle: &Shuffle) -> String {
    let [buffer, output, peak] =
        [shuffle.buffer_fraction, shuffle.output_fraction, shuffle.peak_fraction]
            .map(format_decimal);
    let Some(sizes) = shuffle.sizes else {
        return format!(
            "the buffer is {buffer} of the heap, and one map output adds {output} of the buffer: \
             {buffer} × (1 + {output}) = {peak}"
        );
    };
    let [heap_mb, total_mb, buffer_mb, output_mb, peak_mb] =
        [sizes.heap_mb, sizes.total_mb, sizes.buffer_mb, sizes.max_output_mb, sizes.peak_mb()]
            .map(format_decimal);
    let is_capped = sizes.max_output_mb < sizes.buffer_mb * shuffle.output_fraction;
    let cap = if is_capped { ", capped" } else { "" };
    format!(
        "with a heap of {heap_mb} MB, the peak is {peak_mb} MB: a buffer of {buffer_mb} MB \
         ({total_mb} × {buffer}) plus one map output of {output_mb} MB \
         ({buffer_mb} × {output}{cap})"
    )
}

pub fn check_sort_buffer(job: &Job) -> Option<Finding> {
    let buffer = job.sort_buffer.as_ref().filter(|buffer| buffer.is_exact())?;
    let heap = job.get_heap(Role::Map).filter(|heap| heap.is_exact())?;
    let (buffer_mb, heap_mb) = (buffer.mb, heap.mb);
    let (lint, relation, consequence) = if buffer_mb >= heap_mb {
        let consequence = "so every map task throws OutOfMemoryError at startup";
        (Lint::SortBufferExceedsHeap, "does not fit in", consequence)
    } else if buffer_mb * 3 > heap_mb * 2 {
        let consequence = "but the Parallel and Serial collectors limit an array to two thirds";
        (Lint::LowMemoryHeadroom, "exceeds two thirds of", consequence)
    } else {
        return None;
    };
    let message =
        format!("the sort buffer of {buffer_mb} MB {relation} the map heap of {heap_mb} MB");
    let causes = [&buffer.sources[..], &heap.sources].concat();
    let mut finding = create_finding(lint, message, &causes, &[])?;
    if lint == Lint::SortBufferExceedsHeap {
        finding.downgrade_reason = job.get_container(Role::Map).and_then(find_downgrade_reason);
    }
    let derivation = heap.derivation.as_ref().map(|formula| format!("the heap is {formula}"));
    let percent = buffer_mb * 100 / heap_mb.max(1);
    let reason = format!("the buffer is a single array of {percent}% of the heap, {consequence}");
    finding.notes.splice(..0, derivation.into_iter().chain([reason]));
    finding.help.push(format!(
        "set `{SORT_BUFFER}` to {} (half of the heap), or increase the heap to {} MB and the \
         container to match",
        heap_mb / 2,
        buffer_mb * 2
    ));
    Some(finding)
}
