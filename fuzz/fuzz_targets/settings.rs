//! Fuzzes the memory analysis of a job configuration. The first byte selects the file name.

#![no_main]

use cargo_lineage_fuzz::{analyze_files, define_target};

define_target!(|text| {
    let name = match text.bytes().next() {
        Some(b'<') => "mapred-site.xml",
        Some(b'{') => "mapred-site.xml.j2",
        Some(b'f') => "main.rs",
        Some(b's') => "spark-defaults.conf",
        Some(b'#') => "job.conf",
        Some(b'S') => "daily.hql",
        Some(b'M') => "hadoop.env",
        Some(b'F') => "Dockerfile",
        Some(b'[' | b'k') => "cluster.yaml",
        Some(b'i') => "job.py",
        Some(b'o') => "Job.scala",
        _ => "job.properties",
    };
    analyze_files(&[(name, text)]);
});
