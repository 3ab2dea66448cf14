//! Maintains the set of analysis runs that covers the workspace folders and the open documents.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::catch_panic;
use super::documents::Documents;
use crate::check::{self, CheckResult, MANIFEST, Session};
use crate::jobs::configuration::has_configuration_extension;
use crate::source::project::{find_project, is_root_or_home};
use crate::source::{FileId, Language, Request, Workspace};

/// The input of one analysis run.
#[derive(PartialEq)]
enum Scope {
    /// `cargo lineage` in a workspace folder, or in the package or project of an open file.
    Directory(PathBuf),
    /// `cargo lineage FILE...`, for open files that no other run covers.
    Files(Vec<PathBuf>),
}

/// One analysis run, with the caches that make it incremental.
pub struct Project {
    scope: Scope,
    /// The open files that were not on disk during the latest run.
    unsaved_files: Vec<PathBuf>,
    session: Session,
    /// The latest result, or the error message of a failed run.
    pub outcome: Result<CheckResult, String>,
}

impl Project {
    /// Whether the project is in a workspace folder, unlike a dependency whose file the user opened.
    /// With no workspace folders, every package is.
    pub fn is_in_workspace(&self, documents: &Documents) -> bool {
        let Scope::Directory(directory) = &self.scope else { return false };
        let roots = documents.list_workspace_roots();
        roots.is_empty() || roots.iter().any(|root| directory.starts_with(root))
    }
}

pub struct Projects {
    /// The options that all runs share.
    base_request: Request,
    current: Vec<Project>,
}

impl Projects {
    pub fn new(base_request: Request) -> Self {
        Self { base_request, current: Vec::new() }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Project> {
        self.current.iter()
    }

    /// Makes every project read `path` from its active document or, if it is closed, from disk.
    pub fn sync_buffer(&self, documents: &Documents, path: &Path) {
        self.iter().for_each(|project| sync_buffer(&project.session, documents, path));
    }

    /// Creates, reruns and drops projects as needed. Returns whether any result may have changed.
    pub fn update(&mut self, documents: &Documents) -> bool {
        let previous = std::mem::take(&mut self.current);
        let unsaved = documents.list_open_paths().into_iter().filter(|path| !path.exists());
        self.base_request.unsaved_files = unsaved.map(Path::to_owned).collect();
        let mut updater = Updater { projects: self, documents, previous, has_analyzed: false };
        for root in documents.list_workspace_roots() {
            // Editors fall back to these when they find no project. They are too large to scan.
            if !is_root_or_home(root) {
                updater.require_directory(root);
            }
        }
        let mut uncovered_by_package: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for path in documents.list_open_paths() {
            if updater.projects.find_file(path).is_some() {
                continue;
            }
            let package = path.ancestors().find(|directory| directory.join(MANIFEST).exists());
            let package = package
                .or_else(|| find_project(path).filter(|_| !updater.projects.is_selected(path)));
            package.inspect(|package| updater.require_directory(package));
            let is_supported =
                Language::from_path(path).is_some() || has_configuration_extension(path);
            // A file that a run deliberately skips, such as a test, gets no run of its own.
            let is_skipped = updater.projects.is_selected(path) && path.exists();
            if is_supported && !is_skipped && updater.projects.find_file(path).is_none() {
                uncovered_by_package.entry(package).or_default().push(path.into());
            }
        }
        for files in uncovered_by_package.into_values() {
            updater.require_scope(Scope::Files(files));
        }
        updater.has_analyzed || !updater.previous.is_empty()
    }

    /// Returns the first result that reports on `path`, and the file's id in it.
    pub fn find_file(&self, path: &Path) -> Option<(&CheckResult, FileId)> {
        self.iter_outcomes().find_map(|outcome| {
            let mut files = outcome.workspace.files.iter();
            let file = FileId::new(files.position(|file| file.path.as_os_str() == path)?);
            outcome.workspace.is_selected(file).then_some((outcome, file))
        })
    }

    fn iter_outcomes(&self) -> impl Iterator<Item = &CheckResult> {
        self.iter().filter_map(|project| project.outcome.as_ref().ok())
    }

    fn is_selected(&self, path: &Path) -> bool {
        self.iter_outcomes().any(|outcome| is_in_selection(&outcome.workspace, path))
    }

    fn has_package(&self, directory: &Path) -> bool {
        self.iter_outcomes().any(|CheckResult { workspace, .. }| {
            workspace.package_directories.iter().any(|package| package == directory)
                && is_in_selection(workspace, directory)
        })
    }
}

/// Moves the projects that are still required from `previous` to `projects`, and adds new ones.
struct Updater<'a> {
    projects: &'a mut Projects,
    documents: &'a Documents,
    previous: Vec<Project>,
    has_analyzed: bool,
}

impl Updater<'_> {
    fn require_directory(&mut self, directory: &Path) {
        if !self.projects.has_package(directory) {
            self.require_scope(Scope::Directory(directory.into()));
        }
    }

    fn require_scope(&mut self, scope: Scope) {
        if self.projects.iter().any(|project| project.scope == scope) {
            return;
        }
        let existing = self.previous.extract_if(.., |project| project.scope == scope).next();
        let is_current = |project: &Project| {
            project.unsaved_files == self.projects.base_request.unsaved_files
                && !project.session.sources.file_system().has_changed()
        };
        let project = match existing {
            Some(project) if is_current(&project) => project,
            Some(project) => self.analyze_scope(scope, project.session),
            None => {
                let session = Session::incremental();
                for path in self.documents.list_open_paths() {
                    sync_buffer(&session, self.documents, path);
                }
                self.analyze_scope(scope, session)
            }
        };
        self.projects.current.push(project);
    }

    fn analyze_scope(&mut self, scope: Scope, mut session: Session) -> Project {
        let mut request = self.projects.base_request.clone();
        match &scope {
            Scope::Directory(directory) => request.current_dir = directory.clone(),
            Scope::Files(files) => request.paths = files.clone(),
        }
        self.has_analyzed = true;
        session.sources.refresh();
        // A run that fails before it reads its inputs must still be repeated when they change.
        for path in request.paths.iter().chain([&request.current_dir]) {
            session.sources.file_system().watch(path);
        }
        let outcome = match catch_panic(|| check::run(&request, &mut session)) {
            Ok(outcome) => outcome.map_err(|error| error.to_string()),
            Err(panic) => {
                // A panic can leave the cached results inconsistent, so only the sources are kept.
                session.sources = std::mem::take(&mut session).sources;
                Err(panic.message)
            }
        };
        Project { scope, unsaved_files: request.unsaved_files, session, outcome }
    }
}

fn sync_buffer(session: &Session, documents: &Documents, path: &Path) {
    let text = documents.get_active(path).map(|document| document.text.clone());
    session.sources.file_system().set_buffer(path, text);
}

fn is_in_selection(workspace: &Workspace, path: &Path) -> bool {
    workspace.selection.iter().any(|selected| path.starts_with(selected))
}
