//! Fuzzes engine models followed by a program to analyze, separated by `---` lines.

#![no_main]

use cargo_lineage_fuzz::{analyze_files, define_target};

define_target!(|text| {
    let (models, program) = text.rsplit_once("\n---\n").unwrap_or((text, ""));
    let models = Vec::from_iter(models.split("\n---\n"));
    let names = Vec::from_iter((0..models.len()).map(|index| format!("model{index}.toml")));
    let manifest = format!("[workspace.metadata.lineage]\nengines = {names:?}");
    let mut files = Vec::from_iter(names.iter().map(String::as_str).zip(models));
    let name = match program.split(' ').next() {
        Some("import" | "from") => "main.py",
        Some("package") => "Main.scala",
        _ => "main.rs",
    };
    files.extend([("Cargo.toml", manifest.as_str()), (name, program)]);
    analyze_files(&files);
});
