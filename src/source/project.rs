//! Recognizes projects, their tests and their build output, by file names alone.

use std::path::Path;

/// The files that mark the directory of a project.
const PROJECT_FILES: [&str; 12] = [
    "Cargo.toml",
    "lineage.toml",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "build.sbt",
    "build.sc",
    "build.mill",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "settings.gradle",
];

/// Each name of an output directory, with the paths beside it that show that it is one.
const OUTPUT_DIRECTORIES: [(&str, &[&str]); 4] = [
    ("target", &["Cargo.toml", "build.sbt", "build.properties", "pom.xml", "src/main"]),
    ("build", &["pyproject.toml", "setup.py", "build.gradle", "build.gradle.kts"]),
    ("dist", &["pyproject.toml", "setup.py"]),
    ("out", &["build.sc", "build.mill"]),
];

/// The ancestors of `path`, itself included, up to the root of its Git repository. The home
/// directory and those above it are too large to be a project.
fn iter_enclosing_directories(path: &Path) -> impl Iterator<Item = &Path> {
    let parents =
        std::iter::successors(Some(path), |it| it.parent().filter(|_| !is_repository(it)));
    parents.take_while(|directory| !is_root_or_home(directory))
}

pub fn is_root_or_home(directory: &Path) -> bool {
    directory.parent().is_none() || std::env::home_dir().is_some_and(|home| home == directory)
}

fn is_repository(directory: &Path) -> bool {
    directory.join(".git").exists()
}

pub fn is_project(directory: &Path) -> bool {
    PROJECT_FILES.iter().any(|name| directory.join(name).exists())
}

/// The nearest project directory that contains `path`.
pub fn find_project(path: &Path) -> Option<&Path> {
    iter_enclosing_directories(path).find(|directory| is_project(directory))
}

/// The directory whose code can import or call that of `path`: the outermost project that contains
/// it or, with none, its Git repository.
pub fn find_source_tree(path: &Path) -> Option<&Path> {
    let outermost = iter_enclosing_directories(path).filter(|it| is_project(it)).last();
    outermost.or_else(|| iter_enclosing_directories(path).last().filter(|it| is_repository(it)))
}

pub fn is_python_package(directory: &Path) -> bool {
    directory.join("__init__.py").exists()
}

/// Whether `directory` has installed packages or build output.
pub(super) fn is_generated_directory(directory: &Path) -> bool {
    let is_output = |(name, markers): &(&str, &[&str])| {
        directory.ends_with(name)
            && markers.iter().any(|marker| directory.with_file_name(marker).exists())
            && !is_python_package(directory)
    };
    ["node_modules", "site-packages", "__pycache__"].iter().any(|name| directory.ends_with(name))
        || OUTPUT_DIRECTORIES.iter().any(is_output)
        || ["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"]
            .iter()
            .any(|marker| directory.join(marker).exists())
}

/// Whether `path` is a Python or Scala test, or a directory of them. Only its part below `base` is
/// considered.
pub fn is_test_path(path: &Path, base: &Path) -> bool {
    let Ok(relative) = path.strip_prefix(base) else { return false };
    let is_test_directory =
        |path: &Path| ["tests", "src/test", "src/it"].iter().any(|name| path.ends_with(name));
    let stem = relative.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
    let has_test_name = stem.starts_with("test_") || stem.ends_with("_test") || stem == "conftest";
    (has_test_name && relative.extension().is_some_and(|extension| extension == "py"))
        || relative.ancestors().any(is_test_directory)
}
