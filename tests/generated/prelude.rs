//! What every generated program starts with. This file is text to the test, not one of its modules.

use rdd::{Rdd, SparkContext};

#[derive(Default)]
pub struct Input {
    pub passes0: usize,
    pub passes1: usize,
    pub passes2: usize,
    pub passes3: usize,
    pub items0: Vec<f64>,
    pub items1: Vec<f64>,
    pub items2: Vec<f64>,
    pub items3: Vec<f64>,
    pub interval: usize,
    pub period: Option<usize>,
    pub checkpointing: bool,
    pub variant: bool,
    pub rows: usize,
    pub batches: Vec<f64>,
    pub losses: Vec<f64>,
    pub errors: Vec<f64>,
}

fn bump(x: f64) -> f64 {
    x + 1.0
}

fn keep(x: &f64) -> bool {
    *x > 0.0
}

fn mean((x, y): (f64, f64)) -> f64 {
    (x + y) / 2.0
}

fn blend(one: &Rdd<f64>, other: &Rdd<f64>) -> Rdd<f64> {
    one.zip(other).map(mean)
}
