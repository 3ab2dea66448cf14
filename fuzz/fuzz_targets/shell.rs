//! Fuzzes a shell script.

#![no_main]

cargo_lineage_fuzz::define_target!(|text| cargo_lineage_fuzz::analyze_files(&[("run.sh", text)]));
