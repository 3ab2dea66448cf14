//! Git's ignore rules. The walker of the `ignore` crate would open a `.gitignore` of any size or
//! file type, so the files are read here and only its matcher is used.

use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};
use rustc_hash::FxHashMap;
use walkdir::DirEntry;

use super::FileSystem;

/// The matchers that apply in one directory, in ascending order of precedence.
type Matchers = Rc<[Rc<Gitignore>]>;

#[derive(Default)]
pub struct IgnoreRules {
    file_system: FileSystem,
    /// `None` for a directory outside any repository.
    by_directory: FxHashMap<PathBuf, Option<Matchers>>,
}

impl IgnoreRules {
    pub fn new(file_system: FileSystem) -> Self {
        Self { file_system, ..Self::default() }
    }

    /// Whether a pattern matches `entry` itself. Its ancestors are not tested, so a directory that
    /// the user names is searched even if it is ignored.
    pub fn is_ignored(&mut self, entry: &DirEntry) -> bool {
        let (path, is_directory) = (entry.path(), entry.file_type().is_dir());
        let Some(matchers) = path.parent().and_then(|parent| self.load_matchers(parent)) else {
            return false;
        };
        let mut matches = matchers.iter().rev().map(|matcher| matcher.matched(path, is_directory));
        matches.find(|result| !result.is_none()).is_some_and(|result| result.is_ignore())
    }

    fn load_matchers(&mut self, directory: &Path) -> Option<Matchers> {
        if let Some(matchers) = self.by_directory.get(directory) {
            return matchers.clone();
        }
        let inherited = if directory.join(".git").exists() {
            let repository_file = self.find_common_directory(directory).join("info/exclude");
            let files = gitconfig_excludes_path().into_iter().chain([repository_file]);
            Some(files.filter_map(|file| self.compile_file(directory, &file)).collect())
        } else {
            directory.parent().and_then(|parent| self.load_matchers(parent))
        };
        let matchers = inherited.map(|inherited: Matchers| {
            let file = directory.join(".gitignore");
            // Git does not follow a symlink here.
            let is_regular = file.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
            match is_regular.then(|| self.compile_file(directory, &file)).flatten() {
                Some(matcher) => inherited.iter().cloned().chain([matcher]).collect(),
                None => inherited,
            }
        });
        self.by_directory.insert(directory.into(), matchers.clone());
        matchers
    }

    /// The Git directory that has `info/exclude`. In a submodule or linked worktree, `.git` is a
    /// file that points to it.
    fn find_common_directory(&self, root: &Path) -> PathBuf {
        let dot_git = root.join(".git");
        let Some(Ok(pointer)) = dot_git.is_file().then(|| self.file_system.read(&dot_git)) else {
            return dot_git;
        };
        let directory = root.join(pointer.trim_start_matches("gitdir:").trim());
        directory
            .join(self.file_system.read(&directory.join("commondir")).unwrap_or_default().trim())
    }

    /// Compiles the patterns in `file`, relative to `base`. Invalid patterns match nothing.
    fn compile_file(&self, base: &Path, file: &Path) -> Option<Rc<Gitignore>> {
        let read = |path: &Path| Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned());
        let mut builder = GitignoreBuilder::new(base);
        for line in
            self.file_system.read_with(file, read).ok()?.trim_start_matches('\u{feff}').lines()
        {
            _ = builder.add_line(None, line);
        }
        builder.build().ok().filter(|matcher| !matcher.is_empty()).map(Rc::new)
    }
}
