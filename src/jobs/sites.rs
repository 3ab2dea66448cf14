//! Finds the site files, such as `yarn-site.xml`, that apply to a job. If the choice is ambiguous,
//! no file applies.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::config::JobConfig;
use super::configuration::{Configuration, SiteFile, SiteName, get_cluster_directory};
use crate::source::{FileId, Workspace};

#[derive(Clone, Copy, PartialEq)]
pub enum DefinedIn {
    Code,
    ConfigurationFile,
}

pub struct SiteIndex<'w> {
    workspace: &'w Workspace,
    /// Indexed by cluster directory, such as `prod` for `prod/etc/hadoop/yarn-site.xml`.
    by_directory: FxHashMap<&'w Path, Vec<(&'w SiteName, &'w Configuration)>>,
}

impl<'w> SiteIndex<'w> {
    pub fn new(workspace: &'w Workspace, files: &'w [Configuration]) -> Self {
        let mut by_directory: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for file in files {
            if let Some(name) = &file.site {
                let directory = get_cluster_directory(&workspace.get_file(file.file).path);
                by_directory.entry(directory).or_default().push((name, file));
            }
        }
        Self { workspace, by_directory }
    }

    /// Loads the `sites` for a job that is defined in `file`, which may itself be a site file.
    pub fn load_config(
        &self,
        file: FileId,
        defined_in: DefinedIn,
        sites: &[SiteFile],
    ) -> JobConfig<'w> {
        let path = &self.workspace.get_file(file).path;
        let own_directory = get_cluster_directory(path);
        let own_files: Vec<_> =
            self.get_files(own_directory).filter(|it| it.1.file == file).collect();
        let own_name = own_files.first().map(|(name, _)| *name);
        let mut directories: Vec<_> = own_directory.ancestors().collect();
        if own_name.is_none() {
            directories.extend(self.find_package_cluster(path, defined_in));
        }
        // For `prod/mapred-site.xml`, a parent with its own `mapred-site.xml` is another cluster.
        directories.retain(|&directory| {
            directory == own_directory
                || self.get_files(directory).all(|(name, _)| Some(*name) != own_name)
        });
        let variant = own_name.map_or("", |name| &name.variant);
        let is_sibling = |file: &&Configuration| {
            self.workspace.get_file(file.file).path.parent() == path.parent()
        };
        let mut config = JobConfig::new(self.workspace.get_settings(path).memory);
        for &site in sites {
            let own = own_files.iter().find(|(name, _)| name.file == site).map(|(_, file)| *file);
            let nearest = self.find_nearest(&directories, site, variant).into_iter();
            let sibling = get_unique(nearest.clone().filter(is_sibling));
            if let Some(file) = own.or(sibling).or(get_unique(nearest)) {
                config.load_file(file, Some(site));
            }
        }
        config
    }

    /// Returns the `site` files of the first of `directories` that has any. `yarn-site-prod.xml`
    /// takes precedence over `yarn-site.xml` if `variant` is `-prod`, and that over an environment
    /// file. One environment file never applies to another.
    fn find_nearest(
        &self,
        directories: &[&Path],
        site: SiteFile,
        variant: &str,
    ) -> Vec<&'w Configuration> {
        let list_matches = |(directory, variant): (&Path, &str)| {
            let files = self.get_files(directory);
            let matches = files.filter(|(name, _)| name.file == site && name.variant == variant);
            matches.map(|(_, file)| *file).collect::<Vec<_>>()
        };
        let variants = match variant {
            SiteName::ENVIRONMENT_VARIANT => &[""][..],
            _ => &[variant, "", SiteName::ENVIRONMENT_VARIANT],
        };
        let search_order =
            directories.iter().flat_map(|&it| variants.iter().map(move |&name| (it, name)));
        search_order.map(list_matches).find(|files| !files.is_empty()).unwrap_or_default()
    }

    /// Returns the only cluster directory in the package that contains `path`. It applies to all of
    /// the package's code, and to the configuration files at the package's top level.
    fn find_package_cluster(&self, path: &Path, defined_in: DefinedIn) -> Option<&'w Path> {
        let roots = self.workspace.package_directories.iter();
        let root = roots.filter(|root| path.starts_with(root)).max()?;
        let applies = defined_in == DefinedIn::Code
            || get_cluster_directory(path) == get_cluster_directory(&root.join("_"));
        get_unique(self.by_directory.keys().copied().filter(|it| applies && it.starts_with(root)))
    }

    fn get_files(
        &self,
        directory: &Path,
    ) -> impl Iterator<Item = &(&'w SiteName, &'w Configuration)> {
        self.by_directory.get(directory).into_iter().flatten()
    }
}

/// Returns the element of `items` if there is exactly one.
pub fn get_unique<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
