//! Times the language server over its standard input and output, from an edit to its diagnostics.
//!
//! `cargo run --example editor-latency -- BINARY DIRECTORY [FILES] [EXTENSION]`
//!
//! In each of the largest files that have a `for` loop, it types and deletes a statement, a parameter
//! and an import, one key per edit, and opens a new file. No file is written.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/lsp/client.rs"]
mod client;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use clap::Parser;
use serde_json::json;

use client::Client;

const COLD_RUN_COUNT: usize = 3;

/// What to search for and what to type in one language.
struct Syntax {
    extension: &'static str,
    function_keyword: &'static str,
    import_keyword: &'static str,
    loop_header_end: char,
    statement: &'static str,
    parameter: &'static str,
    import: &'static str,
    new_file: &'static str,
}

static LANGUAGES: [Syntax; 3] = [
    Syntax {
        extension: "rs",
        function_keyword: "fn ",
        import_keyword: "\nuse ",
        loop_header_end: '{',
        statement: "let label = format!(\"{}\", [1, 2].len());",
        parameter: "extra: u8",
        import: "\nuse std::num::Saturating;",
        new_file: "pub fn count(rows: &[u8]) -> usize { rows.len() }",
    },
    Syntax {
        extension: "py",
        function_keyword: "def ",
        import_keyword: "\nimport ",
        loop_header_end: ':',
        statement: "label = str([1]); ",
        parameter: "extra=1",
        import: "\nimport os",
        new_file: "def count(rows): return len(rows)",
    },
    Syntax {
        extension: "scala",
        function_keyword: "def ",
        import_keyword: "\nimport ",
        loop_header_end: '{',
        statement: "val label = Seq(1); ",
        parameter: "extra: Int",
        import: "\nimport java.io",
        new_file: "object Rows { def count(rows: Seq[Int]) = rows.size }",
    },
];

#[derive(Parser)]
struct Args {
    /// A release build of cargo-lineage
    binary: PathBuf,
    /// The package or workspace to open
    directory: PathBuf,
    /// The number of files to edit
    #[arg(default_value_t = 10)]
    files: usize,
    /// The language of those files
    #[arg(default_value = "rs", value_parser = ["rs", "py", "scala"])]
    extension: String,
}

struct Buffer {
    path: PathBuf,
    text: String,
    /// The start of the first statement in a loop's body.
    loop_offset: usize,
}

impl Buffer {
    /// Each kind of edit, with its offset and the text to type.
    fn list_insertions(&self, syntax: &Syntax) -> Vec<(&'static str, usize, String)> {
        let function = self.text[..self.loop_offset].rfind(syntax.function_keyword);
        let parameters = function.and_then(|start| Some(start + self.text[start..].find(')')?));
        let parameter = parameters.map(|end| {
            let has_separator = self.text[..end].trim_end().ends_with(['(', ',']);
            let separator = if has_separator { "" } else { ", " };
            ("signature", end, format!("{separator}{}", syntax.parameter))
        });
        let import =
            self.text.find(syntax.import_keyword).map(|end| ("import", end, syntax.import.into()));
        let statement = ("body", self.loop_offset, syntax.statement.into());
        [statement].into_iter().chain(parameter).chain(import).collect()
    }
}

fn main() -> std::io::Result<()> {
    let args = Args::parse();
    let (binary, directory) = (args.binary.canonicalize()?, args.directory.canonicalize()?);
    let syntax = LANGUAGES.iter().find(|it| it.extension == args.extension).unwrap();
    let buffers = read_largest_files(&directory, args.files, syntax);
    assert!(!buffers.is_empty(), "no file has a `for` loop");

    let mut client = Client::spawn(&binary);
    let folders = client::build_workspace_folders(&[&directory]);
    client.initialize(json!({ "capabilities": {}, "workspaceFolders": folders }));
    let mut durations = BTreeMap::<_, Vec<_>>::new();
    for (index, buffer) in buffers.iter().enumerate() {
        let (uri, mut text) = (client::path_to_uri(&buffer.path), buffer.text.clone());
        client.open_document(&uri, &text);
        client.wait_for_diagnostics(&uri);
        for (kind, start, keys) in buffer.list_insertions(syntax) {
            let typed = (0..keys.len()).map(|key| (start + key..start + key, &keys[key..=key]));
            let deleted = (0..keys.len()).rev().map(|key| (start + key..start + key + 1, ""));
            for (range, replacement) in typed.chain(deleted) {
                let change = client::splice_text(&mut text, range, replacement);
                durations.entry(kind).or_default().push(measure_duration(|| {
                    client.change_document(&uri, json!([change]));
                    client.wait_for_diagnostics(&uri);
                }));
            }
        }
        let name = format!("unsaved_{index}.{}", syntax.extension);
        let uri = client::path_to_uri(&buffer.path.with_file_name(name));
        durations.entry("new file").or_default().push(measure_duration(|| {
            client.open_document(&uri, syntax.new_file);
            client.wait_for_diagnostics(&uri);
        }));
        // Cold runs are spread among the edits, so that both run under the same machine load.
        if index % buffers.len().div_ceil(COLD_RUN_COUNT) == 0 {
            durations.entry("cold run").or_default().push(measure_duration(|| {
                _ = Command::new(&binary).current_dir(&directory).output().unwrap()
            }));
        }
    }

    println!("| edit | count | median | 95th percentile |\n|---|---|---|---|");
    for (kind, times) in &mut durations {
        let [median, high] = [50, 95].map(|percent| compute_percentile(times, percent));
        println!("| {kind} | {} | {median:.1?} | {high:.1?} |", times.len());
    }
    read_resident_mib(client.server.id()).inspect(|size| println!("\nresident memory: {size} MiB"));
    Ok(())
}

/// Considers only files that have a `for` loop before their test module.
fn read_largest_files(directory: &Path, file_count: usize, syntax: &Syntax) -> Vec<Buffer> {
    let read_buffer = |path: PathBuf| {
        let name = path.strip_prefix(directory).ok()?.to_str()?;
        let is_checked = path.extension()? == syntax.extension
            && (name.contains("src") || syntax.extension != "rs")
            && !name.contains("test");
        let text = fs::read_to_string(&path).ok().filter(|_| is_checked)?;
        let code = text.split("\nmod test").next()?;
        let is_loop_header = |line: &&str| {
            line.trim().starts_with("for ") && line.trim().ends_with(syntax.loop_header_end)
        };
        let header = code.split_inclusive('\n').find(is_loop_header)?;
        let body = code[code.find(header)? + header.len()..].trim_start();
        Some(Buffer { loop_offset: code.len() - body.len(), path, text })
    };
    let entries = walkdir::WalkDir::new(directory).sort_by_file_name().into_iter();
    let mut buffers: Vec<_> =
        entries.filter_map(|entry| read_buffer(entry.ok()?.into_path())).collect();
    buffers.sort_by_key(|buffer| Reverse(buffer.text.len()));
    buffers.truncate(file_count);
    buffers
}

fn measure_duration(task: impl FnOnce()) -> Duration {
    let start = Instant::now();
    task();
    start.elapsed()
}

fn compute_percentile(times: &mut [Duration], percent: usize) -> Duration {
    times.sort();
    times[(times.len() * percent).div_ceil(100) - 1]
}

/// Returns `None` on systems other than Linux.
fn read_resident_mib(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let size = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(size.trim_end_matches("kB").trim().parse::<u64>().ok()? / 1024)
}
