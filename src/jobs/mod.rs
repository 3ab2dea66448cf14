//! Computes the memory budgets of MapReduce and Spark jobs from their settings.

mod application;
pub mod arguments;
pub mod code;
mod collect;
pub mod config;
pub mod configuration;
mod job;
mod jvm;
pub mod keys;
mod mapreduce;
mod numbers;
mod quote;
mod redact;
mod shuffle;
pub mod sites;
mod spark;
mod spelling;
mod yarn;

pub use collect::collect_jobs;
pub use job::*;
pub use numbers::format_decimal;
pub use spark::{MIN_OVERHEAD_MB, OVERHEAD_FACTOR};
