//! Resolves `mod` declarations to files, starting at the crate roots.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::{Crate, CrateFile, CrateGraph, CrateId, CrateKind, Edition, PackageId};
use crate::lang::rust::syntax::{ModuleDeclaration, get_item_tree};
use crate::source::{
    Location, Name, SourceError, SourceFile, Sources, Workspace, canonicalize_path,
};
use crate::symbols::UnitId;

pub struct CrateRoot {
    pub name: Name,
    pub kind: CrateKind,
    pub edition: Edition,
    pub package: Option<PackageId>,
    pub path: PathBuf,
}

/// Where the submodules of a file are stored. The terms are those of the Rust Reference.
#[derive(Clone, Copy)]
pub enum ModuleStyle {
    /// In the file's own directory: a crate root, a `mod.rs` or a `#[path]` module.
    ModRs,
    /// In a directory that is named after the file.
    NonModRs,
}

struct PendingModule {
    path: PathBuf,
    style: ModuleStyle,
    krate: CrateId,
    /// The declaring unit and scope.
    parent: Option<(UnitId, u32)>,
    /// The index of the declaration in the parent's item_tree.
    index: u32,
    is_test: bool,
}

/// Adds a crate for each root, with every file of its module tree.
pub fn add_crates(
    workspace: &mut Workspace,
    graph: &mut CrateGraph,
    sources: &mut Sources,
    roots: Vec<CrateRoot>,
) {
    let mut queue = Vec::new();
    for CrateRoot { name, kind, edition, package, path } in roots {
        let krate = CrateId::new(graph.crates.len());
        let root = UnitId::new(graph.units.len() + queue.len());
        graph.crates.push(Crate { name, kind, edition, package, root });
        let (style, is_test) = (ModuleStyle::ModRs, kind == CrateKind::Test);
        queue.push(PendingModule { path, style, krate, parent: None, index: 0, is_test });
    }
    // A file is added to a crate once, which also terminates a cycle of `#[path]` attributes.
    let mut unit_ids = FxHashMap::default();
    let mut queues = BTreeMap::from([(0, queue)]);
    while let Some((_, queue)) = queues.pop_first() {
        sources.prefetch(queue.iter().map(|module| &module.path));
        for module in queue {
            let file = workspace.add_file(sources.get(&module.path));
            let new_id = UnitId::new(graph.units.len());
            let id = *unit_ids.entry((module.krate, file)).or_insert(new_id);
            if let Some((parent, _)) = module.parent {
                graph.units[parent.index()].children.push((module.index, id));
            }
            if id == new_id {
                let PendingModule { krate, parent, is_test: test, .. } = module;
                let skipped = module.is_skipped(workspace, graph);
                // A `#[path]` or a symlink can store a module outside its selected directory.
                if module.belongs_to_selected_directory(workspace, graph) {
                    workspace.select_file(file);
                }
                graph.units.push(CrateFile {
                    file,
                    krate,
                    parent,
                    is_test: test,
                    is_skipped: skipped,
                    children: vec![],
                });
                for submodule in find_submodules(workspace, graph, sources, id, module.style) {
                    let run_number = sources.find_first_run(&submodule.path);
                    queues.entry(run_number).or_default().push(submodule);
                }
            }
        }
    }
    graph.units.iter_mut().for_each(|unit| unit.children.sort_by_key(|child| child.0));
}

impl PendingModule {
    /// Whether it is test code that is neither requested nor a submodule of requested test code.
    fn is_skipped(&self, workspace: &Workspace, graph: &CrateGraph) -> bool {
        let parent = self.parent.map(|(parent, _)| graph.get_unit(parent));
        self.is_test
            && !workspace.all_targets
            && !workspace.filter.is_requested_test(&self.path)
            && parent.is_none_or(|parent| parent.is_skipped || !parent.is_test)
    }

    fn belongs_to_selected_directory(&self, workspace: &Workspace, graph: &CrateGraph) -> bool {
        match self.parent.map(|(parent, _)| graph.get_unit(parent).file) {
            Some(parent) => workspace.is_selected(parent) && !workspace.is_named(parent),
            None => graph
                .get_package(self.krate)
                .is_some_and(|it| workspace.is_path_selected(&it.directory)),
        }
    }
}

/// Resolves the `mod name;` declarations of unit `id`, and reports those whose file is missing.
fn find_submodules(
    workspace: &mut Workspace,
    graph: &CrateGraph,
    sources: &Sources,
    id: UnitId,
    style: ModuleStyle,
) -> Vec<PendingModule> {
    let &CrateFile { file, krate, is_test: test, is_skipped: skipped, .. } = graph.get_unit(id);
    let (source, mut submodules) = (workspace.files[file.index()].clone(), Vec::new());
    let declarations = (0..).zip(&get_item_tree(&source).modules);
    for (index, declaration) in declarations.filter(|(_, module)| module.inline_scope.is_none()) {
        let files = find_module_files(&source, style, declaration, sources);
        let is_checked = !skipped && (!declaration.is_test || workspace.all_targets);
        if files.is_empty() && is_checked && !declaration.is_conditional {
            let location = Location { file, span: declaration.span };
            if graph.get_package(krate).is_some_and(|package| package.has_build_script) {
                workspace.generated_modules.push(location);
            } else {
                let message = format!("file not found for module `{}`", declaration.name);
                workspace.errors.push(SourceError { location, message });
            }
        }
        let (parent, is_test) = (Some((id, declaration.parent)), test || declaration.is_test);
        for (path, style) in files {
            submodules.push(PendingModule { path, style, krate, parent, index, is_test });
        }
    }
    submodules
}

/// The existing files of a `mod name;` declaration, one for each `cfg` branch.
pub fn find_module_files(
    source: &SourceFile,
    style: ModuleStyle,
    declaration: &ModuleDeclaration,
    sources: &Sources,
) -> Vec<(PathBuf, ModuleStyle)> {
    let file_directory = source.path.parent().unwrap_or(Path::new(""));
    let mut directory = match style {
        ModuleStyle::ModRs => file_directory.into(),
        ModuleStyle::NonModRs => resolve_symlink(source.path.with_extension("")),
    };
    // The directory that a `#[path]` attribute is relative to.
    let mut base = file_directory.to_owned();
    for module in
        list_enclosing_modules(source, declaration).into_iter().filter(|_| !declaration.is_included)
    {
        directory = match module.paths.first().map(|path| base.join(path)) {
            Some(path) => path.canonicalize().unwrap_or(path),
            None => resolve_symlink(directory.join(&*module.name)),
        };
        base.clone_from(&directory);
    }
    let paths =
        declaration.paths.iter().filter_map(|path| canonicalize_path(&base.join(path)).ok());
    let mut files: Vec<_> = paths.map(|path| (path, ModuleStyle::ModRs)).collect();
    if declaration.paths.is_empty() || (declaration.is_conditional && !declaration.is_included) {
        let name = declaration.name.as_str();
        let if_exists = |path: PathBuf, style| sources.exists(&path).then_some((path, style));
        let find_mod_rs =
            || if_exists(resolve_symlink(directory.join(name)).join("mod.rs"), ModuleStyle::ModRs);
        let file = if_exists(directory.join(format!("{name}.rs")), ModuleStyle::NonModRs);
        files.extend(file.or_else(find_mod_rs));
    }
    files
}

/// Resolves a symlinked `directory`, so that a cycle of symlinks returns to a visited path.
fn resolve_symlink(directory: PathBuf) -> PathBuf {
    if directory.is_symlink() { directory.canonicalize().unwrap_or(directory) } else { directory }
}

/// The inline modules that contain `declaration`, outermost first.
fn list_enclosing_modules<'a>(
    source: &'a SourceFile,
    declaration: &ModuleDeclaration,
) -> Vec<&'a ModuleDeclaration> {
    let item_tree = get_item_tree(source);
    let scopes = std::iter::successors(Some(declaration.parent), |&scope| {
        item_tree.scopes[scope as usize].parent
    });
    let mut modules: Vec<_> = scopes
        .filter(|&scope| scope != 0)
        .filter_map(|scope| {
            item_tree.modules.iter().find(|module| module.inline_scope == Some(scope))
        })
        .collect();
    modules.reverse();
    modules
}
