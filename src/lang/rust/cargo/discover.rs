//! Loads the packages, crates and standalone files under the selected paths.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::manifest::{MANIFEST, ManifestError, Manifests, PackageManifest};
use super::modules::{self, CrateRoot};
use super::{
    CrateGraph, CrateId, CrateKind, Extern, Options, Package, PackageId, TargetKind, link,
    standalone,
};
use crate::lang::rust::syntax::get_item_tree;
use crate::source::{
    CodeFile, Error, Listing, Location, Request, SelectionStatus, SourceFile, Sources, Workspace,
    canonicalize_path,
};

/// Adds the Rust code of `listings` to `workspace`. `current_package` is the package of a run without
/// paths, and `project_directory` is the root of its workspace.
pub fn load_crates(
    workspace: &mut Workspace,
    (request, options): (&Request, &Options),
    (current_package, project_directory): (Option<&Path>, &Path),
    listings: &[Listing],
    manifests: &mut Manifests,
    sources: &mut Sources,
) -> Result<CrateGraph, Error> {
    let mut graph = CrateGraph { all_targets: request.all_targets, ..CrateGraph::default() };
    let mut entry_directories = BTreeSet::new();
    for listing in listings {
        // Under `--force-exclude`, a named path adds no package that a plain run would not read.
        let is_limited = request.force_exclude && listing.root.starts_with(project_directory);
        match current_package.filter(|_| is_limited) {
            Some(package) => _ = entry_directories.insert(package.into()),
            None => entry_directories.extend(find_package_directories(listing, manifests)),
        }
    }
    let packages = read_packages(workspace, manifests, request, entry_directories)?;
    options.check_target_names(&packages)?;
    add_packages(workspace, &mut graph, sources, packages, options);

    let standalone_roots = standalone::find_roots(workspace, &graph, manifests, request, listings);
    standalone::add_crates(workspace, &mut graph, sources, standalone_roots);
    link::link_files(workspace, &mut graph, sources);
    register_code_files(workspace, &graph);
    Ok(graph)
}

/// Copies to `workspace` what the language-neutral modules need to know about the crates.
fn register_code_files(workspace: &mut Workspace, graph: &CrateGraph) {
    workspace.code_files.extend(
        graph.iter_active_units().map(|(id, unit)| CodeFile {
            file: unit.file,
            includes_tests: graph.includes_tests(id),
        }),
    );
    workspace.code_files.sort_by_key(|code| code.file);
    workspace.code_files.dedup_by_key(|code| code.file);
    for unit in &graph.units {
        for &(index, child) in &unit.children {
            let span = get_item_tree(workspace.get_file(unit.file)).modules[index as usize].span;
            let declaration = Location { file: unit.file, span };
            workspace.module_declarations.push((graph.get_unit(child).file, declaration));
        }
    }
    workspace.package_directories.extend(graph.packages.iter().map(|it| it.directory.clone()));
}

/// Returns the selected `files`, and excludes those of packages that the run does not read.
pub fn select_configurations(
    workspace: &mut Workspace,
    manifests: &mut Manifests,
    files: impl Iterator<Item = PathBuf>,
) -> Vec<PathBuf> {
    let mut selected = Vec::new();
    for file in files {
        let package = file.parent().and_then(|parent| manifests.find_nearest(parent));
        let unread_package = package.filter(|package| !workspace.settings.contains_key(package));
        if unread_package.is_some_and(|package| manifests.get_error(&package).is_none()) {
            workspace.filter.exclude_file(file);
        } else if workspace.is_path_selected(&file) {
            selected.push(file);
        }
    }
    selected
}

/// The package that contains the listed path and, unless that path is a package, those below it.
fn find_package_directories(listing: &Listing, manifests: &mut Manifests) -> Vec<PathBuf> {
    let enclosing = manifests.find_nearest(&listing.root);
    let is_package = enclosing.as_ref() == Some(&listing.root);
    let nested = listing.find_directories_with(MANIFEST).filter(|_| !is_package);
    enclosing.into_iter().chain(nested.map(Path::to_owned)).collect()
}

/// Reads the packages in `entry_directories`, their workspaces and their path dependencies.
fn read_packages(
    workspace: &mut Workspace,
    manifests: &mut Manifests,
    request: &Request,
    mut entry_directories: BTreeSet<PathBuf>,
) -> Result<Vec<PackageManifest>, Error> {
    let roots: Vec<_> = entry_directories
        .iter()
        .map(|directory| manifests.find_workspace_root(directory))
        .collect();
    entry_directories.extend(roots);
    let mut pending: Vec<_> = entry_directories.iter().cloned().collect();
    let (mut visited, mut packages) = (BTreeSet::new(), Vec::new());
    while let Some(directory) = pending.pop() {
        if !visited.insert(directory.clone()) {
            continue;
        }
        pending.extend(manifests.find_members(&directory));
        let Some(settings) = manifests.read_settings(&directory)? else { continue };
        workspace.filter.add_exclusions(&settings.path, &settings.exclude)?;
        if let Some(package) = manifests.read_package(&directory) {
            pending.extend(package.dependencies.iter().filter_map(|it| it.directory.clone()));
            packages.push(package);
        }
        workspace.settings.insert(directory, settings);
    }
    packages.sort_by(|a, b| a.directory.cmp(&b.directory));
    let selectable: Vec<_> = packages
        .iter()
        .filter(|package| {
            entry_directories.contains(&package.directory)
                || workspace.filter.get_status(&package.directory) != SelectionStatus::Outside
        })
        .map(|package| (&*package.name, &*package.directory))
        .collect();
    workspace.filter.select_packages(request, &selectable)?;

    for directory in &visited {
        if let Some(error) = manifests.get_error(directory) {
            let location = report_manifest_error(workspace, directory, error.clone());
            // The selected files depend on this manifest for their dependencies and settings.
            if entry_directories.contains(directory) {
                workspace.select_file(location.file);
            }
        }
        for (member, error) in manifests.find_missing_members(directory) {
            if workspace.filter.get_status(&member) != SelectionStatus::Excluded {
                report_manifest_error(workspace, directory, error);
            }
        }
    }
    Ok(packages)
}

fn report_manifest_error(
    workspace: &mut Workspace,
    directory: &Path,
    error: ManifestError,
) -> Location {
    let source = SourceFile::without_syntax(directory.join(MANIFEST), error.text);
    workspace.add_error(source, error.span, error.message)
}

/// Stops reporting on the files that belong only to the crates in `unselected`.
fn deselect_crates(workspace: &mut Workspace, graph: &CrateGraph, unselected: &FxHashSet<CrateId>) {
    let selected_units = graph.units.iter().filter(|unit| !unselected.contains(&unit.krate));
    let selected_files: FxHashSet<_> = selected_units.map(|unit| unit.file).collect();
    for unit in graph.units.iter().filter(|unit| !selected_files.contains(&unit.file)) {
        workspace.exclude_file(unit.file);
    }
}

fn add_packages(
    workspace: &mut Workspace,
    graph: &mut CrateGraph,
    sources: &mut Sources,
    packages: Vec<PackageManifest>,
    options: &Options,
) {
    let (mut roots, mut libraries) = (Vec::new(), FxHashMap::default());
    let mut unselected = FxHashSet::default();
    for (index, package) in packages.iter().enumerate() {
        let includes_tests =
            workspace.all_targets || workspace.filter.has_requested_tests(&package.directory);
        for target in &package.targets {
            let (name, kind) = (target.to_crate_name(), target.get_crate_kind());
            if kind == CrateKind::Test && !includes_tests {
                continue;
            }
            let id = CrateId::new(roots.len());
            if kind == CrateKind::Library {
                libraries.insert(package.directory.clone(), (name.clone(), Extern::Local(id)));
            }
            if !options.selects_target(target) {
                unselected.insert(id);
            }
            let package = Some(PackageId::new(index));
            let path = canonicalize_path(&target.root).unwrap_or_else(|_| target.root.clone());
            roots.push(CrateRoot { name, kind, edition: target.edition, package, path });
        }
    }
    for PackageManifest { name, directory, dependencies, default_features, targets } in packages {
        let has_build_script = targets.iter().any(|it| it.kind == TargetKind::BuildScript);
        let find_library = |directory: &PathBuf| libraries.get(directory).cloned();
        let externs = dependencies.into_iter().map(|dependency| {
            let external = || (dependency.package.clone(), Extern::External(dependency.package));
            let local = dependency.directory.as_ref().and_then(find_library);
            let (name, target) = local.unwrap_or_else(external);
            (dependency.rename.unwrap_or(name), target)
        });
        let externs = externs.chain(find_library(&directory)).collect();
        graph.packages.push(Package {
            name,
            directory,
            externs,
            default_features,
            has_build_script,
        });
    }
    modules::add_crates(workspace, graph, sources, roots);
    deselect_crates(workspace, graph, &unselected);
}
