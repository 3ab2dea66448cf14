//! Classifies the listed files that no crate includes as standalone crates or unreachable files.

use std::collections::BTreeSet;
use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::manifest::{MANIFEST, Manifests};
use super::modules::{self, CrateRoot, ModuleStyle};
use super::{CrateGraph, CrateKind, Edition, PackageId};
use crate::lang::rust::syntax::get_item_tree;
use crate::source::{Language, Listing, Request, Sources, Workspace, is_in_test_directory};

/// Returns the standalone files, and stores the others in `workspace.unreachable_files`.
pub fn find_roots(
    workspace: &mut Workspace,
    graph: &CrateGraph,
    manifests: &mut Manifests,
    request: &Request,
    listings: &[Listing],
) -> Vec<CrateRoot> {
    let (mut standalone, mut unreachable) = (BTreeSet::new(), BTreeSet::new());
    let packages_with_targets: FxHashSet<_> =
        graph.crates.iter().filter_map(|krate| krate.package).collect();
    for listing in listings {
        let files =
            listing.files.iter().filter(|it| Language::from_path(it) == Some(Language::Rust));
        let (reached, others): (Vec<_>, Vec<_>) =
            files.partition(|file| workspace.contains_path(file));
        // A named path that no crate reaches is checked as standalone files.
        let is_standalone = reached.is_empty() && !request.force_exclude;
        let base = if request.force_exclude { &workspace.root } else { &listing.root };
        for file in others {
            let package_directory = manifests.find_nearest(file.parent().unwrap_or(file));
            let is_test = is_in_test_directory(file, package_directory.as_ref().unwrap_or(base));
            if is_test && !workspace.all_targets && !workspace.filter.is_requested_test(file) {
                continue;
            }
            match package_directory {
                None => _ = standalone.insert((file, None)),
                Some(directory) if manifests.get_error(&directory).is_some() => {
                    if workspace.contains_path(&directory.join(MANIFEST)) {
                        standalone.insert((file, None));
                    }
                }
                // A package below the workspace root that is not a member.
                Some(directory) if !workspace.settings.contains_key(&directory) => {}
                Some(directory) => {
                    let found = graph.packages.binary_search_by(|it| it.directory.cmp(&directory));
                    let package = found.ok().map(PackageId::new);
                    let has_no_target =
                        package.is_some_and(|package| !packages_with_targets.contains(&package));
                    if has_no_target || (is_standalone && !directory.starts_with(&listing.root)) {
                        standalone.insert((file, package));
                    } else if workspace.is_path_selected(file) {
                        unreachable.insert(file);
                    }
                }
            }
        }
    }
    for (file, _) in &standalone {
        unreachable.remove(file);
    }
    workspace.unreachable_files = unreachable.into_iter().cloned().collect();
    let create_root = |(path, package): (&PathBuf, _)| {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into();
        let edition = Edition::Rust2018OrLater;
        CrateRoot { name, kind: CrateKind::Program, edition, package, path: path.clone() }
    };
    standalone.into_iter().map(create_root).collect()
}

/// Adds a crate for each of `files` that no other declares as a module.
pub fn add_crates(
    workspace: &mut Workspace,
    graph: &mut CrateGraph,
    sources: &mut Sources,
    files: Vec<CrateRoot>,
) {
    let mut files =
        Vec::from_iter(files.into_iter().map(|it| (sources.find_first_run(&it.path), it)));
    files.sort_by_key(|(run_number, _)| *run_number);
    let files = Vec::from_iter(files.into_iter().map(|(_, file)| file));
    sources.prefetch(files.iter().map(|file| &file.path));
    let mut declared = FxHashSet::default();
    for file in &files {
        let source = sources.get(&file.path);
        for declaration in
            get_item_tree(&source).modules.iter().filter(|it| it.inline_scope.is_none())
        {
            for style in [ModuleStyle::ModRs, ModuleStyle::NonModRs] {
                let found = modules::find_module_files(&source, style, declaration, sources);
                declared.extend(found.into_iter().map(|(path, _)| path));
            }
        }
    }
    let (mut remaining, roots): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| declared.contains(&file.path));
    modules::add_crates(workspace, graph, sources, roots);
    // Files that only declare each other.
    remaining.retain(|file| !workspace.contains_path(&file.path));
    modules::add_crates(workspace, graph, sources, remaining);
}
