//! Identifies a site file and its cluster from the file's path.

use std::path::Path;

use super::template;

/// The files that configure every job of a cluster, in the order in which they are loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SiteFile {
    Core,
    MapReduce,
    Yarn,
    ResourceTypes,
    CapacityScheduler,
    FairScheduler,
    Spark,
}

impl SiteFile {
    pub const ALL: [Self; 7] = [
        Self::Core,
        Self::MapReduce,
        Self::Yarn,
        Self::ResourceTypes,
        Self::CapacityScheduler,
        Self::FairScheduler,
        Self::Spark,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Core => "core-site.xml",
            Self::MapReduce => "mapred-site.xml",
            Self::Yarn => "yarn-site.xml",
            Self::ResourceTypes => "resource-types.xml",
            Self::CapacityScheduler => "capacity-scheduler.xml",
            Self::FairScheduler => "fair-scheduler.xml",
            Self::Spark => "spark-defaults.conf",
        }
    }

    /// Recognizes the name of a section that stands for a site file, such as `mapred-site`,
    /// `mapredSite`, `MAPRED-SITE.XML` or `spark2-defaults`.
    pub(super) fn from_section_name(name: &str) -> Option<Self> {
        let normalize = |name: &str| name.replace(['-', '_', '2', '3'], "").to_ascii_lowercase();
        let name = normalize(name);
        Self::ALL.into_iter().find(|site| {
            let file_name = normalize(site.name());
            file_name == name || file_name.split('.').next() == Some(&name)
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SiteName {
    pub file: SiteFile,
    /// The rest of the name, such as `-prod` in `mapred-site-prod.xml`.
    pub variant: String,
}

impl SiteName {
    /// The variant of a site file that an image generates from an environment file.
    pub const ENVIRONMENT_VARIANT: &str = "/environment";

    pub fn from_path(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let rendered = template::strip_template_extension(path)?;
        SiteFile::ALL.into_iter().find_map(|file| {
            let (stem, extension) = file.name().split_at(file.name().find('.')?);
            let (before, after) = rendered.strip_suffix(extension)?.split_once(stem)?;
            Some(Self { file, variant: [before, after, &name[rendered.len()..]].concat() })
        })
    }
}

/// Directory names that identify no cluster. Any other name, such as `prod`, may identify one.
const GENERIC_NAMES: &str = "bin cluster conf config configs configuration etc files hadoop \
    job jobs main mapred mapreduce resources script scripts settings site spark src templates yarn";

pub(super) fn has_generic_name(directory: &Path) -> bool {
    directory.file_name().and_then(|name| name.to_str()).is_some_and(|name| {
        name.split(['-', '_']).all(|word| GENERIC_NAMES.split(' ').any(|generic| generic == word))
    })
}

/// The directory that identifies the cluster of `file`: `prod` for `prod/etc/yarn-site.xml`.
pub fn get_cluster_directory(file: &Path) -> &Path {
    file.ancestors().skip(1).find(|directory| !has_generic_name(directory)).unwrap_or(file)
}
