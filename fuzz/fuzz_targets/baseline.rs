//! Fuzzes a baseline.

#![no_main]

use cargo_lineage_fuzz::{analyze_files, define_target};

const PROGRAM: &str = "fn run(mut data: Rdd<f64>) { loop { data = data.map(step); } }";

define_target!(|text| analyze_files(&[("lineage-baseline.json", text), ("main.rs", PROGRAM)]));
