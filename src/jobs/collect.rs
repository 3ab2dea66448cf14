//! Layers each job's settings over its site files and computes its budget.

use rustc_hash::FxHashSet;

use super::application::{find_named_file, merge_applications};
use super::code::find_sensitive_spans;
use super::config::{CodeJob, JobConfig, Setting};
use super::configuration::{Configuration, Configurations, SiteFile};
use super::keys::{CONFIGURATION_FILE, PROPERTIES_FILE};
use super::redact::redact_files;
use super::sites::{DefinedIn, SiteIndex};
use super::{Job, Layer, SettingSource, keys, mapreduce, spark, spelling, yarn};
use crate::source::{Location, SourceFile, Span, Workspace};

/// Returns the jobs of `configurations` and of `code_jobs` that involve a selected file. Also
/// redacts the files that contain their settings.
pub fn collect_jobs(
    workspace: &Workspace,
    configurations: &Configurations,
    code_jobs: &[CodeJob],
    find_strings_and_comments: fn(&SourceFile) -> Vec<Span>,
) -> Vec<Job> {
    let sensitive_spans = find_sensitive_spans(workspace, code_jobs, find_strings_and_comments);
    let code_jobs =
        merge_applications(workspace, configurations.jobs.iter().chain(code_jobs).collect());
    let files = &configurations.files[..];
    let collector = Collector { workspace, files, sites: SiteIndex::new(workspace, files) };
    let code_jobs = code_jobs.iter();
    // A file that a command names is checked with the other settings of that command.
    let settings = code_jobs.clone().flat_map(|job| &job.settings);
    let named_files: FxHashSet<_> =
        settings.filter_map(|it| collector.find_named_file(it)).map(|it| it.file).collect();
    let job_files = files.iter().filter(|it| it.site.is_some() || !named_files.contains(&it.file));
    let mut jobs: Vec<_> = job_files.filter_map(|file| collector.compute_file_job(file)).collect();
    jobs.extend(code_jobs.filter_map(|job| collector.compute_code_job(job)));
    jobs.retain(|job| {
        let locations = job.sources().filter_map(SettingSource::location);
        locations.chain([job.location]).any(|location| workspace.is_selected(location.file))
    });
    redact_files(workspace, &jobs, &sensitive_spans);
    jobs
}

struct Collector<'w> {
    workspace: &'w Workspace,
    files: &'w [Configuration],
    sites: SiteIndex<'w>,
}

fn names_file(setting: &Setting) -> bool {
    [PROPERTIES_FILE, CONFIGURATION_FILE].contains(&setting.key.as_str())
}

impl<'w> Collector<'w> {
    /// Returns the file that an option such as `--properties-file` names.
    fn find_named_file(&self, setting: &Setting) -> Option<&'w Configuration> {
        let files = self.files.iter().map(|it| it.file);
        let file =
            names_file(setting).then(|| find_named_file(self.workspace, setting, files))??;
        self.files.iter().find(|it| it.file == file)
    }

    fn compute_code_job(&self, job: &'w CodeJob) -> Option<Job> {
        let has_own_settings = job.settings.iter().any(|setting| setting.layer != Layer::Site);
        let own = job.settings.iter().filter(|it| !has_own_settings || it.layer != Layer::Site);
        let location = own.clone().next()?.location;
        let (files, settings): (Vec<_>, Vec<_>) =
            job.settings.iter().partition(|it| names_file(it));
        let files: Vec<_> = files.into_iter().map(|it| (it, self.find_named_file(it))).collect();
        let file_entries = files.iter().flat_map(|(_, file)| *file).flat_map(|it| &it.entries);
        let keys = own.map(|it| &*it.key).chain(file_entries.map(|entry| &*entry.key));
        let frameworks = Frameworks::detect(keys.clone());

        let mut site_files = frameworks.list_site_files();
        let has_properties_file = files.iter().any(|(setting, _)| setting.key == PROPERTIES_FILE);
        site_files.retain(|&site| {
            !job.is_self_contained && (site != SiteFile::Spark || !has_properties_file)
        });
        let mut config = self.sites.load_config(location.file, DefinedIn::Code, &site_files);
        config.has_unknown_keys |= job.has_unknown_keys;
        for &(setting, file) in &files {
            let site = (setting.key == PROPERTIES_FILE).then_some(SiteFile::Spark);
            match file {
                Some(file) => config.load_file(file, site),
                None => config.has_unknown_keys = true,
            }
        }
        settings.into_iter().for_each(|setting| config.set(setting));
        let job = compute_budget(job.name.clone(), location, config, frameworks);
        let mut sizes = job.containers.iter().flat_map(|it| it.heap.iter().chain(&it.request));
        let is_configured = sizes.any(|size| size.is_configured())
            || (!job.containers.is_empty() && keys.clone().any(keys::affects_memory));
        (is_configured || !job.violations.is_empty()).then_some(job)
    }

    fn compute_file_job(&self, file: &'w Configuration) -> Option<Job> {
        let keys = file.entries.iter().map(|entry| entry.key.as_str());
        let site = file.site.as_ref().map(|name| name.file);
        let is_read = |key: &&str| site != Some(SiteFile::Spark) || key.starts_with("spark.");
        let mut frameworks = Frameworks::detect(keys.clone().filter(is_read));
        let mut site_files = frameworks.list_site_files();
        site_files.extend(site.filter(|site| !site_files.contains(site)));
        let mut config =
            self.sites.load_config(file.file, DefinedIn::ConfigurationFile, &site_files);
        match site {
            Some(SiteFile::MapReduce) => frameworks.mapreduce = true,
            Some(SiteFile::Spark) => {}
            // MapReduce keys in `yarn-site.xml` are checked with the job of `mapred-site.xml`.
            Some(_) => frameworks.mapreduce &= !config.has_site_file(SiteFile::MapReduce),
            None if keys.clone().any(keys::affects_memory) => config.load_file(file, None),
            None => return None,
        }
        let name = self.workspace.get_file(file.file).path.file_name()?.to_string_lossy().into();
        let location = Location { file: file.file, span: Default::default() };
        let job = compute_budget(name, location, config, frameworks);
        (!job.containers.is_empty() || !job.violations.is_empty()).then_some(job)
    }
}

/// The frameworks that a job's own keys configure.
#[derive(Clone, Copy)]
struct Frameworks {
    mapreduce: bool,
    spark: bool,
}

impl Frameworks {
    fn detect<'a>(mut keys: impl Iterator<Item = &'a str> + Clone) -> Self {
        let is_mapreduce_key =
            |key| keys::canonicalize(key).contains("mapred") && keys::affects_memory(key);
        Self {
            mapreduce: keys.clone().any(is_mapreduce_key),
            spark: keys.any(|key| key.starts_with("spark.")),
        }
    }

    fn list_site_files(self) -> Vec<SiteFile> {
        SiteFile::ALL.into_iter().filter(|&site| self.spark || site != SiteFile::Spark).collect()
    }
}

fn compute_budget(
    name: String,
    location: Location,
    mut config: JobConfig,
    frameworks: Frameworks,
) -> Job {
    let (containers, shuffle, sort_buffer, cores, violations) = Default::default();
    let cluster = yarn::read_cluster(&mut config);
    let has_unknown_keys = config.has_unknown_keys;
    let mut job = Job {
        name,
        location,
        containers,
        shuffle,
        sort_buffer,
        cores,
        cluster,
        violations,
        has_unknown_keys,
    };
    if frameworks.mapreduce {
        mapreduce::add_containers(&mut config, &mut job);
    }
    if frameworks.spark {
        spark::add_containers(&mut config, &mut job);
    }
    spelling::check_keys(&mut config);
    Job { violations: config.violations, ..job }
}
