//! Analyzes and executes pipelines, and checks that semantics-preserving rewrites keep the results.

use crate::generate::{Random, extract_helper};
use crate::observe::observe_pipelines;
use crate::oracle::{self, Mismatch, Mismatches};
use crate::pipeline::Pipeline;
use crate::predict::{Prediction, analyze_sources};
use crate::render;
use crate::source::Source;

/// The number of programs per rustc invocation.
const BATCH_SIZE: usize = 250;

#[derive(Default)]
pub struct TrialResult {
    pub grows: bool,
    pub mismatches: Mismatches,
}

/// Checks for every kind of mismatch, or at least for the kind in `filter`.
pub fn run_trials(pipelines: &[Pipeline], filter: Option<Mismatch>) -> Vec<TrialResult> {
    pipelines.chunks(BATCH_SIZE).flat_map(|batch| run_batch(batch, filter)).collect()
}

/// A semantics-preserving rewrite, and the equivalence that the analyzer's results must satisfy.
struct Rewrite {
    mismatch: Mismatch,
    apply: fn(&Pipeline, &mut Random) -> Source,
    is_equivalent: fn(&Prediction, &Prediction) -> bool,
}

const REWRITES: [Rewrite; 3] = [
    Rewrite {
        mismatch: Mismatch::ChangedByRenaming,
        apply: |pipeline, _| render_with_prelude(pipeline).rename_identifiers(),
        is_equivalent: Prediction::eq,
    },
    Rewrite {
        mismatch: Mismatch::ChangedByReformatting,
        apply: |pipeline, random| render_with_prelude(pipeline).reformat(random),
        is_equivalent: Prediction::eq,
    },
    Rewrite {
        mismatch: Mismatch::ChangedByExtraction,
        apply: |pipeline, random| {
            let mut rewritten = pipeline.clone();
            extract_helper(&mut rewritten.body, random);
            render_with_prelude(&rewritten)
        },
        is_equivalent: |before, after| {
            oracle::summarize_verdicts(before) == oracle::summarize_verdicts(after)
        },
    },
];

fn render_with_prelude(pipeline: &Pipeline) -> Source {
    render::render_program(pipeline).with_prelude()
}

fn run_batch(pipelines: &[Pipeline], filter: Option<Mismatch>) -> Vec<TrialResult> {
    let sources: Vec<_> = pipelines.iter().map(render_with_prelude).collect();
    let predictions = analyze_sources(&sources, "rs");
    let mut trials: Vec<_> = pipelines.iter().map(|_| TrialResult::default()).collect();
    let rewrites: Vec<_> = REWRITES
        .iter()
        .filter(|it| filter.is_none_or(|mismatch| mismatch == it.mismatch))
        .collect();
    if filter.is_none() || rewrites.is_empty() {
        for (index, observation) in observe_pipelines(pipelines).iter().enumerate() {
            trials[index].grows = observation.grows.as_flattened().contains(&true);
            trials[index].mismatches =
                oracle::compare_pipeline(&pipelines[index], observation, &predictions[index]);
        }
    }
    for Rewrite { mismatch, apply, is_equivalent } in rewrites {
        // The seed depends only on the program, so the rewrite is the same in any batch.
        let rewrite = |(pipeline, source): (_, &Source)| {
            apply(pipeline, &mut Random(source.text().len() as u64))
        };
        let rewritten: Vec<_> = pipelines.iter().zip(&sources).map(rewrite).collect();
        for (index, (before, after)) in
            predictions.iter().zip(analyze_sources(&rewritten, "rs")).enumerate()
        {
            if !is_equivalent(before, &after) {
                let text =
                    format!("{before:?} became {after:?} in\n{}// from", rewritten[index].text());
                trials[index].mismatches.push((*mismatch, text));
            }
        }
    }
    trials
}
