//! Compiles and executes random pipelines over `fixtures/rdd`, and compares the measured lineage
//! with the analyzer's output. See `docs/generated-pipelines.md`.

mod generate;
mod observe;
mod oracle;
mod pipeline;
mod predict;
mod render;
mod rustc;
mod shrink;
mod source;
#[path = "../support/mod.rs"]
mod support;
mod translate;
mod trial;

use std::collections::BTreeMap;
use std::env;
use std::ops::Range;

use oracle::Mismatch;
use shrink::{Failure, shrink_all};
use translate::{Language, translate_program};

#[test]
fn verdicts_match_execution_of_60_programs() {
    check_seeds(0..60);
}

#[test]
fn scala_verdicts_match_execution_of_60_programs() {
    check_translation(Language::Scala, "scala", &[]);
}

/// Seeds 15 and 54 have an inner loop that grows and is not listed; their outer loops are reported.
#[test]
fn python_verdicts_match_execution_of_58_programs() {
    check_translation(Language::Python, "py", &[15, 54]);
}

fn check_translation(language: Language, extension: &str, skipped_seeds: &[u64]) {
    let seeds: Vec<_> = (0..60).filter(|seed| !skipped_seeds.contains(seed)).collect();
    let pipelines: Vec<_> = seeds.iter().copied().map(generate::generate_pipeline).collect();
    let translate = |(index, pipeline)| translate_program(pipeline, language, index);
    let sources: Vec<_> = pipelines.iter().enumerate().map(translate).collect();
    let (observations, mut failures) = (observe::observe_pipelines(&pipelines), Vec::new());
    for (index, prediction) in predict::analyze_sources(&sources, extension).iter().enumerate() {
        let mismatches =
            oracle::compare_pipeline(&pipelines[index], &observations[index], prediction);
        if !mismatches.is_empty() {
            failures.push(format!(
                "seed {}: {mismatches:?}\n{}",
                seeds[index],
                sources[index].text()
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// `SEEDS=7000..7100` selects the seeds. `SHOW=5` prints five programs per kind of mismatch, and
/// `SHRINK=1` minimizes them first.
#[test]
#[ignore = "takes minutes"]
fn verdicts_match_execution_of_5000_programs() {
    let seeds = env::var("SEEDS").unwrap_or("0..5000".into());
    let (first, end) = seeds.split_once("..").expect("SEEDS is a range");
    check_seeds(first.parse().unwrap()..end.parse().unwrap());
}

fn check_seeds(seeds: Range<u64>) {
    let pipelines: Vec<_> = seeds.clone().map(generate::generate_pipeline).collect();
    let trials = trial::run_trials(&pipelines, None);
    let mut failures_by_mismatch: BTreeMap<Mismatch, Vec<Failure>> = BTreeMap::new();
    for ((seed, pipeline), trial) in seeds.zip(pipelines).zip(&trials) {
        for (mismatch, text) in BTreeMap::from_iter(trial.mismatches.clone()) {
            failures_by_mismatch.entry(mismatch).or_default().push(Failure {
                seed,
                pipeline: pipeline.clone(),
                text,
            });
        }
    }

    let growing_count = trials.iter().filter(|trial| trial.grows).count();
    println!("{} programs, of which {growing_count} have a loop that grows", trials.len());
    for (&mismatch, failures) in &mut failures_by_mismatch {
        let seeds: Vec<_> = failures.iter().map(|failure| failure.seed).take(30).collect();
        println!("{mismatch:?}: {} programs, from seeds {seeds:?}", failures.len());
        failures.sort_by_key(|failure| pipeline::flatten_statements(&failure.pipeline.body).len());
        let shown_count =
            env::var("SHOW").map_or(1, |count| count.parse().unwrap()).min(failures.len());
        if env::var_os("SHRINK").is_some() {
            shrink_all(&mut failures[..shown_count], mismatch);
        }
        for Failure { seed, pipeline, text } in &failures[..shown_count] {
            println!("// seed {seed}: {text}\n{}", render::render_program(pipeline).text());
        }
    }

    let false_positive_count =
        failures_by_mismatch.remove(&Mismatch::FalsePositive).unwrap_or_default().len();
    assert!(
        failures_by_mismatch.is_empty(),
        "the analysis and the execution disagree: {:?}",
        failures_by_mismatch.keys()
    );
    assert!(false_positive_count * 50 < trials.len(), "the false positive rate is 2% or more");
}
