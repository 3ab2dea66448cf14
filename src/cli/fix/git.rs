//! Determines whether Git can restore a file's contents.
//!
//! `git status` and `git diff` run the monitors and filters that a repository configures. Reading a
//! committed blob runs none, so the comparison is made here.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;
use std::process::{Command, Output};

pub enum Status {
    Committed,
    /// Modified, staged, untracked or ignored.
    Uncommitted,
    NoRepository,
    /// The file is in a repository that Git cannot read, with Git's error message.
    Unknown(String),
}

/// `path` must be canonical.
pub fn get_status(path: &Path, contents: &str) -> Status {
    if !path.ancestors().any(|directory| directory.join(".git").exists()) {
        return Status::NoRepository;
    }
    compare_with_head(path, contents)
        .unwrap_or_else(|error| Status::Unknown(format!("cannot run git: {error}")))
}

fn compare_with_head(path: &Path, contents: &str) -> io::Result<Status> {
    let (directory, name) =
        path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    let probe = run_git(directory, &["rev-parse".as_ref(), "--git-dir".as_ref()])?;
    if !probe.status.success() {
        let message = String::from_utf8_lossy(&probe.stderr).replace('\t', "    ");
        return Ok(Status::Unknown(message.trim_end().into()));
    }
    let object = OsString::from_iter(["HEAD:./".as_ref(), name]);
    let blob = run_git(directory, &["cat-file".as_ref(), "blob".as_ref(), &object])?;
    // Git may have converted the line endings on checkout.
    let is_equal = String::from_utf8_lossy(&blob.stdout).lines().eq(contents.lines());
    Ok(if blob.status.success() && is_equal { Status::Committed } else { Status::Uncommitted })
}

fn run_git(directory: &Path, args: &[&OsStr]) -> io::Result<Output> {
    Command::new("git")
        .args(["-c", "core.fsmonitor=false"])
        .args(args)
        .current_dir(directory)
        // A partial clone would fetch a missing blob through a program that it configures.
        .env("GIT_NO_LAZY_FETCH", "1")
        .env("GIT_ALLOW_PROTOCOL", "")
        // Git sets these for a hook, relative to the hook's own repository and directory.
        .env_remove("GIT_DIR")
        .env_remove("GIT_WORK_TREE")
        .env_remove("GIT_INDEX_FILE")
        .output()
}
