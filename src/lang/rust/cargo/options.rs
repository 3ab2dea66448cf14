//! The options of a run that only Cargo projects have.

use std::path::PathBuf;

use super::manifest::{PackageManifest, Target};
use crate::source::{Error, describe_unknown_name};

#[derive(Default)]
pub struct Options {
    /// Replaces the current directory as the start of the search for the workspace.
    pub manifest_path: Option<PathBuf>,
    /// The targets to report on. Empty means all.
    pub targets: Vec<TargetSelector>,
}

pub struct TargetSelector {
    pub kind: TargetKind,
    /// A glob for the target's name. `None` selects every target of `kind`.
    pub name: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TargetKind {
    Library,
    Binary,
    Example,
    Test,
    Bench,
    BuildScript,
}

impl Options {
    pub(super) fn selects_target(&self, target: &Target) -> bool {
        // Cargo compiles the build script for every target.
        self.targets.is_empty()
            || target.kind == TargetKind::BuildScript
            || self.targets.iter().any(|selector| selector.matches(target))
    }

    /// Fails if a selector with a name matches no target of `packages`.
    pub(super) fn check_target_names(&self, packages: &[PackageManifest]) -> Result<(), Error> {
        let targets = packages.iter().flat_map(|package| &package.targets);
        for selector in &self.targets {
            if let Some(name) = &selector.name
                && !targets.clone().any(|it| selector.matches(it))
            {
                let known = targets.filter(|it| it.kind == selector.kind).map(|it| &*it.name);
                return Err(Error::Argument(describe_unknown_name("target", name, known)));
            }
        }
        Ok(())
    }
}

impl TargetSelector {
    fn matches(&self, target: &Target) -> bool {
        let matches_name =
            |name: &String| glob::Pattern::new(name).is_ok_and(|it| it.matches(&target.name));
        self.kind == target.kind && self.name.as_ref().is_none_or(matches_name)
    }
}
