//! Loads Python and Scala files. No manifest lists them, so they are found by their paths.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::DirEntry;

use crate::lang::find_dialect;
use crate::source::project::{
    find_project, find_source_tree, is_python_package, is_root_or_home, is_test_path,
};
use crate::source::{
    CodeFile, IgnoreRules, Listing, Request, Sources, Workspace, is_searched, is_skipped_directory,
};

/// A directory that is read for the callers and the callees of the selected files.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Context<'a> {
    root: &'a Path,
    /// Below this depth, only Python packages are searched.
    max_depth: usize,
}

fn is_code_file(path: &Path) -> bool {
    find_dialect(path).is_some()
}

/// Adds the files of `listings`, and the other files of their projects, except for skipped tests.
pub fn load_files(
    workspace: &mut Workspace,
    request: &Request,
    listings: &[Listing],
    sources: &mut Sources,
    ignore_rules: &mut IgnoreRules,
) {
    let (mut files, mut directories) = (BTreeSet::new(), BTreeSet::new());
    let is_explicit = !request.paths.is_empty() && !request.force_exclude;
    for listing in listings.iter().filter(|it| it.files.iter().any(|file| is_code_file(file))) {
        let root = listing.root.as_path();
        let is_file = listing.files[0] == root;
        let directory = root.parent().filter(|_| is_file).unwrap_or(root);
        directories.insert(directory);
        let enclosing = Some(&*workspace.root).filter(|it| root.starts_with(it));
        let base = enclosing.or_else(|| find_project(directory)).unwrap_or(directory);
        let includes_tests = request.all_targets
            || (is_explicit && (is_file || root.ends_with("tests") || is_test_path(root, base)));
        let is_skipped =
            || directory.ancestors().take_while(|it| *it != base).any(is_skipped_directory);
        if !request.force_exclude || !is_skipped() {
            let listed =
                listing.files.iter().filter(|it| includes_tests || !is_test_path(it, base));
            files.extend(listed.filter(|file| is_code_file(file)).cloned());
        }
    }
    let mut searched: Vec<_> = listings.iter().map(|listing| listing.root.as_path()).collect();
    for context in BTreeSet::from_iter(directories.into_iter().map(Context::find)) {
        if !searched.iter().any(|root| context.root.starts_with(root)) {
            let found = context.list_files(sources, ignore_rules).into_iter();
            files.extend(found.filter(|it| request.all_targets || !is_test_path(it, context.root)));
            searched.extend((context.max_depth == usize::MAX).then_some(context.root));
        }
    }
    sources.prefetch(files.iter());
    for path in &files {
        let file = workspace.add_file(sources.get(path));
        workspace.code_files.push(CodeFile { file, includes_tests: true });
    }
    workspace.code_files.sort_by_key(|code| code.file);
    workspace.code_files.dedup_by_key(|code| code.file);
}

impl<'a> Context<'a> {
    /// Outside any project or repository, `directory` may be a large one of unrelated files.
    fn find(directory: &'a Path) -> Self {
        if let Some(root) = find_source_tree(directory) {
            return Self { root, max_depth: usize::MAX };
        }
        let root = directory.ancestors().find(|ancestor| !is_python_package(ancestor));
        let root = root.unwrap_or(directory);
        Self { root, max_depth: usize::from(!is_root_or_home(root)) }
    }

    fn list_files(&self, sources: &Sources, ignore_rules: &mut IgnoreRules) -> Vec<PathBuf> {
        let is_listed = |entry: &DirEntry, rules: &mut IgnoreRules| {
            let is_deep = entry.depth() > self.max_depth && entry.file_type().is_dir();
            (!is_deep || is_python_package(entry.path())) && is_searched(entry, is_code_file, rules)
        };
        Listing::scan(self.root, sources.file_system(), is_listed, ignore_rules).files
    }
}
