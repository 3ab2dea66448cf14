//! Compares the analyzer's output with the measurements of an execution.

use crate::observe::Observation;
use crate::pipeline::{Block, Loop, MAX_VALUES, Pipeline, TripCount, find_dependents};
use crate::predict::{LoopEntry, Prediction};
use crate::render::{self, VARIABLE_NAMES};

/// The depth limit of an RDD.
const DEPTH_LIMIT: usize = 250;
/// The lints that make no claim about depth.
const DEPTH_INDEPENDENT_LINTS: &[&str] = &["checkpoint-without-persist", "unpersist-before-action"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mismatch {
    /// A value grows, and neither it nor a value that it depends on is listed as growing.
    MissedGrowth,
    /// The measured depth of a value exceeds its `max_depth`.
    DepthExceeded,
    /// A program grows or exceeds `DEPTH_LIMIT`, and has no finding.
    MissedFinding,
    /// An entry names no loop or variable, or its verdict does not match the trip count.
    WrongListing,
    /// A verdict or a finding reports growth that no input caused.
    FalsePositive,
    ChangedByRenaming,
    ChangedByReformatting,
    ChangedByExtraction,
}

pub type Mismatches = Vec<(Mismatch, String)>;

pub fn compare_pipeline(
    pipeline: &Pipeline,
    observation: &Observation,
    prediction: &Prediction,
) -> Mismatches {
    let mut mismatches = Vec::new();
    for line in prediction.entries.iter().filter(|line| line.id.is_none() || line.value.is_none()) {
        mismatches.push((Mismatch::WrongListing, format!("{line:?}")));
    }
    for (header, body) in pipeline.loops() {
        let entries: Vec<_> =
            prediction.entries.iter().filter(|it| it.id == Some(header.id)).collect();
        compare_loop(header, body, observation, &entries, &mut mismatches);
    }
    mismatches.extend(compare_findings(pipeline, observation, prediction));
    mismatches
}

/// A dependence cycle is listed under one variable, so an entry also covers its dependents.
fn compare_loop(
    header: Loop,
    body: &Block,
    observation: &Observation,
    entries: &[&LoopEntry],
    mismatches: &mut Mismatches,
) {
    let Loop { id, trip_count, .. } = header;
    let (grows, max_depths) = (observation.grows[id], observation.max_depths[id]);
    let expected = match trip_count {
        TripCount::Known(_) => "bounded",
        TripCount::Items => "per-item",
        TripCount::RunTime => "unbounded",
    };
    let mut covered_values = Vec::new();
    for &LoopEntry { value, ref verdict, max_depth, .. } in entries.iter().copied() {
        let Some(value) = value else { continue };
        let description = format!("loop {id}: `{}` is {verdict}", VARIABLE_NAMES[value]);
        if let Some(depth) = max_depth.filter(|&depth| depth < max_depths[value] as u64) {
            let text =
                format!("{description} with max_depth {depth}, and reached {}", max_depths[value]);
            mismatches.push((Mismatch::DepthExceeded, text));
        }
        let reports_growth = !["bounded", "truncated"].contains(&verdict.as_str());
        let dependents = find_dependents(body, value);
        if reports_growth && !dependents.iter().any(|&value| grows[value]) {
            mismatches.push((Mismatch::FalsePositive, format!("{description}, and does not grow")));
        } else if reports_growth && verdict != expected {
            mismatches.push((Mismatch::WrongListing, format!("{description}, not {expected}")));
        }
        if reports_growth || verdict == expected {
            covered_values.extend(dependents);
        }
    }
    for value in (0..MAX_VALUES).filter(|value| grows[*value] && !covered_values.contains(value)) {
        let text = format!("loop {id}: `{}` grows, so it is {expected}", VARIABLE_NAMES[value]);
        mismatches.push((Mismatch::MissedGrowth, text));
    }
}

fn compare_findings(
    pipeline: &Pipeline,
    observation: &Observation,
    prediction: &Prediction,
) -> Option<(Mismatch, String)> {
    let loops = pipeline.loops();
    let unbounded_loops: Vec<_> =
        loops.iter().filter(|(it, _)| !matches!(it.trip_count, TripCount::Known(_))).collect();
    let grows =
        unbounded_loops.iter().any(|(header, _)| observation.grows[header.id].contains(&true));
    let observed_depth = *observation.max_depths.as_flattened().iter().max().unwrap();
    // A finding is required only for a depth that the program's constants determine.
    let text = render::render_program(pipeline).text();
    let is_known = unbounded_loops.is_empty()
        && !text.contains("input.interval")
        && !text.contains("input.period");
    match get_depth_findings(prediction).first() {
        None if grows || (is_known && observed_depth > DEPTH_LIMIT) => {
            Some((Mismatch::MissedFinding, format!("no finding, at a depth of {observed_depth}")))
        }
        Some(finding) if !grows && observed_depth < DEPTH_LIMIT => {
            Some((Mismatch::FalsePositive, format!("{finding}, at a depth of {observed_depth}")))
        }
        _ => None,
    }
}

fn get_depth_findings(prediction: &Prediction) -> Vec<&String> {
    let is_about_depth =
        |finding: &&String| !DEPTH_INDEPENDENT_LINTS.iter().any(|lint| finding.ends_with(lint));
    prediction.findings.iter().filter(is_about_depth).collect()
}

/// Returns the results that extracting a helper must preserve. The variable that names a cycle may
/// change.
pub fn summarize_verdicts(prediction: &Prediction) -> impl PartialEq {
    let mut verdicts: Vec<_> = prediction.entries.iter().map(|it| (it.id, &it.verdict)).collect();
    verdicts.sort();
    verdicts.dedup();
    let mut findings = get_depth_findings(prediction);
    findings.dedup();
    (verdicts, findings)
}
