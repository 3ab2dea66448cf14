//! Executes a generated program on each relevant input and measures its lineage. This file is
//! compiled with the generated programs, not with the test.

use std::cell::RefCell;

use rdd::{Rdd, SparkContext};

use super::{Input, MAX_DEPTH, MAX_LOOPS, MAX_VALUES};

/// The trip count of the target loop. A value grows if its final lineage contains RDDs from each of
/// the iteration ranges in `WINDOWS`, which no effective truncation allows.
const LONG_TRIP_COUNT: usize = 320;
const WINDOWS: [(usize, usize); 2] = [(20, 120), (120, 220)];
/// The trip count of an outer loop that is not the target.
const OUTER_TRIP_COUNT: usize = 4;
/// The trip counts of an inner loop: below every period, and above every period.
const INNER_TRIP_COUNTS: &[usize] = &[1, 7];
/// The repeating patterns of a signal. The length 7 is coprime to every period.
const SIGNAL_PATTERNS: &[&[f64]] =
    &[&[0.0], &[1.0], &[0.0, 1.0], &[1.0, 0.0], &[0.0, 0.0, 1.0, 0.0, 1.0, 1.0, 0.0]];

#[derive(Default)]
struct Measurements {
    grows: [[bool; MAX_VALUES]; MAX_LOOPS],
    max_depths: [[usize; MAX_VALUES]; MAX_LOOPS],
    execution: Option<Execution>,
}

struct Execution {
    context: SparkContext,
    target_loop: Option<usize>,
    inner_trip_count: usize,
    /// False if a literal trip count is overridden, in which case depths are not recorded.
    has_original_trip_counts: bool,
    values: [Option<Rdd<f64>>; MAX_VALUES],
    /// The id of each active loop, with the next RDD id at the start of each iteration.
    active_loops: Vec<(usize, Vec<usize>)>,
}

thread_local! {
    static MEASUREMENTS: RefCell<Measurements> = RefCell::default();
}

fn with_execution<T>(f: impl FnOnce(&mut Execution) -> T) -> T {
    MEASUREMENTS.with_borrow_mut(|measurements| f(measurements.execution.as_mut().unwrap()))
}

fn select_trip_count(id: usize, literal: Option<usize>) -> usize {
    with_execution(|execution| match execution.target_loop {
        Some(target_loop) if target_loop == id => LONG_TRIP_COUNT,
        Some(target_loop) if target_loop == id + 1 && id % 2 == 0 => OUTER_TRIP_COUNT,
        _ => literal.unwrap_or(if id % 2 == 0 {
            OUTER_TRIP_COUNT
        } else {
            execution.inner_trip_count
        }),
    })
}

pub fn override_literal(id: usize, literal: usize) -> usize {
    let trip_count = select_trip_count(id, Some(literal));
    with_execution(|execution| execution.has_original_trip_counts &= trip_count == literal);
    trip_count
}

pub fn override_run_time(id: usize, _original: usize) -> usize {
    select_trip_count(id, None)
}

pub fn override_items(id: usize, _original: &[f64]) -> &'static [f64] {
    &[0.0; LONG_TRIP_COUNT][..select_trip_count(id, None)]
}

pub fn enter_loop(id: usize) {
    with_execution(|execution| execution.active_loops.push((id, Vec::new())));
}

pub fn start_iteration() {
    with_execution(|execution| {
        execution.active_loops.last_mut().unwrap().1.push(execution.context.next_id())
    });
}

pub fn record_value(value: usize, rdd: &Rdd<f64>) {
    MEASUREMENTS.with_borrow_mut(|Measurements { max_depths, execution, .. }| {
        let execution = execution.as_mut().unwrap();
        execution.values[value] = Some(rdd.clone());
        for &(id, _) in &execution.active_loops {
            if execution.has_original_trip_counts && max_depths[id][value] < MAX_DEPTH {
                max_depths[id][value] = max_depths[id][value].max(rdd.depth());
            }
        }
    });
}

pub fn exit_loop() {
    MEASUREMENTS.with_borrow_mut(|Measurements { grows, execution, .. }| {
        let execution = execution.as_mut().unwrap();
        let (id, starts) = execution.active_loops.pop().unwrap();
        if execution.target_loop != Some(id) || starts.len() < LONG_TRIP_COUNT {
            return;
        }
        for (grows, rdd) in grows[id].iter_mut().zip(&execution.values) {
            if let Some(rdd) = rdd.as_ref().filter(|_| !*grows) {
                let lineage = rdd.lineage();
                let count_before =
                    |iteration: usize| lineage.partition_point(|&it| it < starts[iteration]);
                *grows = WINDOWS.iter().all(|&(from, to)| count_before(from) < count_before(to));
            }
        }
    });
}

/// Prints, as JSON, which values grow in each loop and their maximum depths. An input that `text`
/// does not mention is not varied.
pub fn measure_program(program: fn(&SparkContext, &Input), loops: &[usize], text: &str) {
    let sizes = [
        (loops.len() + 1, true),
        (INNER_TRIP_COUNTS.len(), loops.iter().any(|id| id % 2 == 1)),
        (SIGNAL_PATTERNS.len(), text.contains("losses")),
        (SIGNAL_PATTERNS.len(), text.contains("errors")),
        (2, text.contains("variant")),
        (2, text.contains("interval") || text.contains("period")),
    ]
    .map(|(size, is_used)| if is_used { size } else { 1 });
    for mut combination in 0..sizes.iter().product() {
        let [target_loop, inner, losses, errors, variant, interval] = sizes.map(|size| {
            let digit = combination % size;
            combination /= size;
            digit
        });
        let signal =
            |pattern: usize| SIGNAL_PATTERNS[pattern].repeat(512 / SIGNAL_PATTERNS[pattern].len());
        let interval = [3, 10][interval];
        let input = Input {
            interval,
            period: Some(interval),
            checkpointing: true,
            variant: variant == 1,
            rows: 1,
            batches: vec![1.0],
            losses: signal(losses),
            errors: signal(errors),
            ..Input::default()
        };
        let context = SparkContext::unlimited("generated");
        context.set_checkpoint_dir("checkpoints");
        let execution = Execution {
            context: context.clone(),
            target_loop: loops.get(target_loop).copied(),
            inner_trip_count: INNER_TRIP_COUNTS[inner],
            has_original_trip_counts: true,
            values: Default::default(),
            active_loops: Vec::new(),
        };
        MEASUREMENTS.with_borrow_mut(|measurements| measurements.execution = Some(execution));
        program(&context, &input);
    }
    let Measurements { grows, max_depths, .. } = MEASUREMENTS.take();
    println!("{{\"grows\": {grows:?}, \"max_depths\": {max_depths:?}}}");
}
