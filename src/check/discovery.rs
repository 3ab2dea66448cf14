//! Loads the code of every language, the settings and the job configuration that a run needs.

mod code_files;
mod selection;

use std::collections::BTreeSet;
use std::path::Path;

use crate::jobs::configuration::{self, Configurations};
use crate::lang::rust::cargo::{self, CrateGraph, Manifests};
use crate::source::project::is_test_path;
use crate::source::{
    Error, FileSystem, Filter, IgnoreRules, Language, Listing, Request, SETTINGS_FILE_NAMES,
    Settings, SettingsFiles, SourceFile, Sources, Span, Workspace, is_searched,
};
use selection::ProjectRoot;

pub fn load_workspace(
    request: &Request,
    options: &cargo::Options,
    sources: &mut Sources,
) -> Result<(Workspace, CrateGraph, Configurations), Error> {
    let file_system = sources.file_system().clone();
    let mut manifests = Manifests::new(file_system.clone());
    let project = ProjectRoot::find(request, options, &mut manifests)?;
    let selection = project.resolve_selection(request, &file_system, &mut manifests)?;
    let mut ignore_rules = IgnoreRules::new(file_system.clone());
    let is_listed = |entry: &_, rules: &mut _| is_searched(entry, is_supported_file, rules);
    let scan = |path: &_| Listing::scan(path, &file_system, is_listed, &mut ignore_rules);
    let listings: Vec<_> = selection.iter().map(|path| path.as_path()).map(scan).collect();
    let mut workspace = Workspace::default();
    workspace.root = project.find_selection_root(&selection, &mut manifests);
    workspace.filter = Filter::new(request, &selection, |path| manifests.find_nearest(path));
    (workspace.all_targets, workspace.selection) = (request.all_targets, selection);

    let settings_files = read_settings_files(&listings, &mut manifests.settings_files)?;
    for settings in &settings_files {
        workspace.filter.add_exclusions(&settings.path, &settings.exclude)?;
    }
    let (arguments, origin) =
        ((request, options), (project.package.as_deref(), &*project.directory));
    let graph =
        cargo::load_crates(&mut workspace, arguments, origin, &listings, &mut manifests, sources)?;
    // Cargo's target selection names only Rust code.
    if options.targets.is_empty() {
        code_files::load_files(&mut workspace, request, &listings, sources, &mut ignore_rules);
    }
    listings.iter().for_each(|listing| report_unreadable(&mut workspace, &mut manifests, listing));

    let files = listings.into_iter().flat_map(|listing| listing.files);
    let files = files.filter(|file| configuration::has_configuration_extension(file));
    let files = cargo::select_configurations(&mut workspace, &mut manifests, files);
    let configurations = configuration::load_files(&mut workspace, &file_system, files);
    settings_files.into_iter().for_each(|settings| add_settings(&mut workspace, settings));
    read_models(&mut workspace, &file_system)?;
    Ok((workspace, graph, configurations))
}

/// Whether `path` has the name of a code file, a manifest, a settings file or a job configuration.
fn is_supported_file(path: &Path) -> bool {
    Language::from_path(path).is_some()
        || SETTINGS_FILE_NAMES.iter().chain([&cargo::MANIFEST]).any(|name| path.ends_with(name))
        || configuration::has_configuration_extension(path)
}

/// The settings files in and above `listings`, outermost first. Those in tests may be invalid on
/// purpose, and are not read.
fn read_settings_files(
    listings: &[Listing],
    files: &mut SettingsFiles,
) -> Result<Vec<Settings>, Error> {
    let mut directories = BTreeSet::new();
    for listing in listings {
        let nested =
            SETTINGS_FILE_NAMES.iter().flat_map(|name| listing.find_directories_with(name));
        directories.extend(nested.filter(|directory| !is_test_path(directory, &listing.root)));
        directories.extend(listing.root.ancestors());
    }
    directories.into_iter().filter_map(|directory| files.read(directory).transpose()).collect()
}

/// The settings of a Cargo package already include the file in its directory.
fn add_settings(workspace: &mut Workspace, settings: Settings) {
    let directory = settings.path.with_file_name("");
    let settings = settings.inherit_from(workspace.get_settings(&directory));
    workspace.settings.entry(directory).or_insert(settings);
}

fn report_unreadable(workspace: &mut Workspace, manifests: &mut Manifests, listing: &Listing) {
    for (path, message) in &listing.unreadable {
        // In a package, an unreadable directory is reported as a missing module if one needs it.
        if *path == listing.root || manifests.find_nearest(path).is_none() {
            let source = SourceFile::without_syntax(path.clone(), String::new());
            workspace.add_error(source, Span::default(), message.clone());
        }
    }
}

fn read_models(workspace: &mut Workspace, file_system: &FileSystem) -> Result<(), Error> {
    for path in workspace.settings.values().flat_map(|settings| &settings.engines) {
        let create_error = |source| Error::Path { path: path.clone(), source };
        let path = path.canonicalize().map_err(create_error)?;
        if !workspace.models.iter().any(|model| model.path == path) {
            let text = file_system.read(&path).map_err(create_error)?;
            workspace.models.push(SourceFile::without_syntax(path, text));
        }
    }
    Ok(())
}
