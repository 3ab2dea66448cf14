//! Executes pipelines and collects their lineage measurements.

use serde::Deserialize;

use crate::pipeline::{MAX_LOOPS, MAX_VALUES, Pipeline};
use crate::source::PRELUDE;
use crate::{render, rustc};

/// A value is no longer measured once it reaches this depth, because measuring is slow.
const MAX_DEPTH: usize = 1000;

/// The worst case over all inputs, indexed by loop and then by value.
#[derive(Debug, Deserialize)]
pub struct Observation {
    /// Whether the depth keeps increasing with the trip count.
    pub grows: [[bool; MAX_VALUES]; MAX_LOOPS],
    /// The maximum depth that the loop assigned to the value.
    pub max_depths: [[usize; MAX_VALUES]; MAX_LOOPS],
}

/// Compiles all `pipelines` into one executable and runs it.
pub fn observe_pipelines(pipelines: &[Pipeline]) -> Vec<Observation> {
    let (mut modules, mut measurements) = (String::new(), String::new());
    for (index, pipeline) in pipelines.iter().enumerate() {
        let text = render::render_instrumented(pipeline).text();
        let loop_ids: Vec<_> = pipeline.loops().iter().map(|(header, _)| header.id).collect();
        modules += &format!("mod p{index} {{\nuse super::*;\n{text}}}\n");
        measurements +=
            &format!("probe::measure_program(p{index}::run, &{loop_ids:?}, {text:?});\n");
    }
    let probe = include_str!("probe.rs");
    let output = rustc::build_and_run(&format!(
        "{PRELUDE}
        const MAX_DEPTH: usize = {MAX_DEPTH};
        const MAX_LOOPS: usize = {MAX_LOOPS};
        const MAX_VALUES: usize = {MAX_VALUES};
        mod probe {{\n{probe}}}
        {modules}
        fn main() {{
            let roomy = std::thread::Builder::new().stack_size(256 << 20);
            roomy.spawn(|| {{\n{measurements}}}).unwrap().join().unwrap();
        }}"
    ));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let lines = String::from_utf8(output.stdout).unwrap();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
