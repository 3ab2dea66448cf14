//! Builds programs on `fixtures/rdd` with plain rustc, which needs no lock and no registry.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, fs};

use tempfile::TempDir;

use crate::support::repository;

/// Built once per test binary, with optimizations because it dominates the run time.
static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (build_directory, name) = (TempDir::new_in(directory).unwrap(), env!("CARGO_CRATE_NAME"));
    let (build_output, library) =
        (build_directory.path().join("librdd.rlib"), directory.join(format!("lib{name}.rlib")));
    let flags = ["--crate-type=rlib", "--crate-name=rdd", "-Copt-level=2"];
    compile(&repository().join("fixtures/rdd/src/lib.rs"), &build_output, &flags);
    // Replace the library atomically: a concurrent test run may be reading it.
    fs::rename(build_output, &library).unwrap();
    library
});

fn compile(source: &Path, output: &Path, flags: &[&str]) {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(["--edition=2024", "-Awarnings"]).args(flags).arg(source).arg("-o").arg(output);
    let Output { status, stderr, .. } = rustc.output().unwrap();
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
}

pub fn build_and_run(program: &str) -> Output {
    let directory = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let source = directory.path().join("main.rs");
    let binary = source.with_extension(env::consts::EXE_EXTENSION);
    fs::write(&source, program).unwrap();
    let library = format!("--extern=rdd={}", LIBRARY.display());
    compile(&source, &binary, &["-Copt-level=0", &library]);
    Command::new(binary).current_dir(directory.path()).output().unwrap()
}
