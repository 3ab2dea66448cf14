//! Runs a whole check and renders its results, as the binary does.

use cargo_lineage::check::{self, Session, edits};
use cargo_lineage::report::{View, json, visualization};
use cargo_lineage::source::Request;

/// Writes `files`, given as `(name, text)`, to a temporary directory, and checks the last of them.
pub fn analyze_files(files: &[(&str, &str)]) {
    let directory = tempfile::tempdir().unwrap();
    let current_dir = directory.path().canonicalize().unwrap();
    // Ends the search for configuration files at this directory.
    std::fs::create_dir(current_dir.join(".git")).unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(current_dir.join(name), text).unwrap());
    let &(name, _) = files.last().unwrap();
    let mut request = Request { current_dir, paths: vec![name.into()], ..Request::default() };
    (request.all_targets, request.exhaustive, request.keeps_traces) = (true, true, true);
    let Ok(mut result) = check::run(&request, &mut Session::default()) else { return };

    for fix in result.findings.iter().filter_map(|finding| finding.fix.as_ref()) {
        edits::apply_edits(result.workspace.get_file(fix.get_file()), &fix.edits);
    }
    // Rendering every result would dominate the run time.
    result.findings.truncate(2);
    result.loops.truncate(1);
    let view = View { workspace: &result.workspace, current_dir: &request.current_dir };
    result.findings.iter().for_each(|finding| _ = json::render(view, finding));
    visualization::page::render(view, &result);
}
