//! Selects and reads the files that configure a job.

use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use encoding_rs::{Encoding, UTF_8};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::format::Format;
use super::related_files::RelatedFiles;
use super::shell::Shell;
use super::template::{self, ConditionalRanges, UNKNOWN, mask_placeholders};
use super::text::Text;
use super::{Configuration, Configurations, Entry, KEY_PREFIXES, SiteFile, SiteName, xml};
use crate::jobs::config::{CodeJob, Setting};
use crate::jobs::spelling::BYTE_ORDER_MARK;
use crate::jobs::{Layer, keys};
use crate::source::{
    FileId, FileSystem, Location, SelectionStatus, SourceError, SourceFile, Span, Workspace,
    is_in_test_directory,
};

/// The root element of an XML file must start within this many bytes.
const XML_PREFIX_BYTES: usize = 1 << 16;

pub(super) fn is_job_key(key: &str) -> bool {
    KEY_PREFIXES.iter().any(|prefix| key.trim_start_matches(BYTE_ORDER_MARK).starts_with(prefix))
}

fn contains_job_key(text: &str) -> bool {
    KEY_PREFIXES.iter().any(|prefix| text.contains(prefix))
}

fn has_job_element(text: &str) -> bool {
    text.contains("<configuration") || text.contains("<workflow-app")
}

/// Whether `path` fills the prefix without the root element of a job, so the rest need not be read.
fn is_large_unrelated_xml(path: &Path) -> bool {
    let mut prefix = Vec::new();
    let result = fs::File::open(path)
        .and_then(|it| it.take(XML_PREFIX_BYTES as u64).read_to_end(&mut prefix));
    result.is_ok_and(|length| length == XML_PREFIX_BYTES) && !has_job_element(&decode(&prefix))
}

/// A prefilter that avoids parsing unrelated files.
fn may_configure_job(text: &str, format: Format) -> bool {
    let has_key = || contains_job_key(text);
    match format {
        Format::Xml => {
            has_job_element(text)
                && (has_key() || text.contains("XInclude") || keys::contains_pattern(text))
        }
        Format::Properties | Format::Conf => has_key(),
        _ => keys::contains_pattern(text),
    }
}

/// Reads the listed `paths`, and the unselected files that can belong to the same jobs.
pub fn load_files(
    workspace: &mut Workspace,
    file_system: &FileSystem,
    mut paths: Vec<PathBuf>,
) -> Configurations {
    let RelatedFiles { files: related_paths, trees } = RelatedFiles::find(&workspace.selection);
    paths.extend(related_paths);
    paths.sort_unstable();
    paths.dedup();
    paths.retain(|path| {
        let is_test = || trees.iter().any(|tree| is_in_test_directory(path, tree));
        workspace.filter.get_status(path) != SelectionStatus::Excluded
            && (workspace.all_targets || workspace.filter.is_requested_test(path) || !is_test())
            && (!path.is_symlink() || resolve_readable_path(workspace, &trees, path).is_some())
    });
    let candidates: Vec<_> =
        paths.into_par_iter().filter_map(|path| read_candidate(file_system, path)).collect();

    let mut result = Configurations::default();
    for (path, format, text) in candidates {
        let site = SiteName::from_path(&path);
        let error = text.as_ref().err().map(io::Error::to_string);
        let file = workspace
            .add_file(Arc::new(SourceFile::without_syntax(path, text.unwrap_or_default())));
        let (sections, jobs, included, errors) = Default::default();
        let (trees, configuration) = (&trees, Configuration::new(file, site));
        let mut reader = Reader {
            workspace,
            file_system,
            trees,
            configuration,
            sections,
            jobs,
            included,
            errors,
        };
        match error {
            Some(error) => reader.report_problem(Location { file, span: Span::default() }, error),
            None => reader.read_file(format),
        }
        reader.finish(format, &mut result);
    }
    result.files.retain(|it| !result.included.contains(&it.file) || it.site.is_some());
    result
}

/// Reads `path` if it is a site file, or if a substring search shows that it may configure a job.
fn read_candidate(
    file_system: &FileSystem,
    path: PathBuf,
) -> Option<(PathBuf, Format, io::Result<String>)> {
    let (format, is_site) = (Format::detect(&path)?, SiteName::from_path(&path).is_some());
    if format == Format::Xml && !is_site && path.is_file() && is_large_unrelated_xml(&path) {
        return None;
    }
    let text = read_text(file_system, &path);
    let is_candidate = is_site || text.as_ref().is_ok_and(|text| may_configure_job(text, format));
    is_candidate.then_some((path, format, text))
}

/// Resolves the symlinks in `path`. Returns `None` if the target is outside `trees`, where it may be
/// a private file, unless the user named `path`.
fn resolve_readable_path(workspace: &Workspace, trees: &[PathBuf], path: &Path) -> Option<PathBuf> {
    let target = path.canonicalize().unwrap_or_else(|_| path.into());
    let is_inside = trees.iter().any(|tree| target.starts_with(tree));
    (is_inside || workspace.filter.is_named(path)).then_some(target)
}

/// The state for reading one file and its includes.
pub(super) struct Reader<'a> {
    pub workspace: &'a mut Workspace,
    pub file_system: &'a FileSystem,
    /// The checked directories. An include must resolve to a file inside one of them.
    pub trees: &'a [PathBuf],
    pub configuration: Configuration,
    /// The site files that an image generates from the file.
    pub sections: Vec<Configuration>,
    pub jobs: Vec<CodeJob>,
    pub included: Vec<FileId>,
    errors: Vec<SourceError>,
}

impl Reader<'_> {
    fn read_file(&mut self, format: Format) {
        let file = self.configuration.file;
        let text = Text::from_file(file, &self.workspace.get_file(file).text);
        match format {
            Format::Xml => self.read_xml(&text, &[]),
            Format::Properties | Format::Conf => self.read_properties(&text, format),
            Format::Shell => Shell::read(self, &text),
            Format::Hive => self.read_hive(&text, Vec::new()),
            Format::Environment => self.read_environment(&text),
            Format::Dockerfile => self.read_dockerfile(&text),
            Format::Document => self.read_document(&text),
        }
        self.mask_conditional_values();
    }

    /// Makes each value unknown that is inside an `if` or a loop of a template.
    fn mask_conditional_values(&mut self) {
        let mut ranges = FxHashMap::default();
        let files = self.sections.iter_mut().chain([&mut self.configuration]);
        let entries = files.flat_map(|file| &mut file.entries);
        let entries = entries.filter_map(|entry| Some((entry.value.as_mut()?, entry.location)));
        let settings = self.jobs.iter_mut().flat_map(|job| &mut job.settings);
        for (value, Location { file, span }) in
            entries.chain(settings.map(|it| (&mut it.value, it.location)))
        {
            let find_ranges = || ConditionalRanges::find(&self.workspace.get_file(file).text);
            if ranges.entry(file).or_insert_with(find_ranges).contains(span.start as usize) {
                *value = UNKNOWN.into();
            }
        }
    }

    /// Adds what the file defines to `result`, and reports its errors.
    fn finish(self, format: Format, result: &mut Configurations) {
        let Self { workspace, configuration, sections, mut jobs, included, errors, .. } = self;
        let has_job = configuration.site.is_some()
            || configuration.entries.iter().any(|entry| is_job_key(&entry.key));
        // Syntax errors in an unrelated file, such as `logback.xml`, are not reported.
        if has_job
            || format != Format::Xml
            || contains_job_key(&workspace.get_file(configuration.file).text)
        {
            // The structure of the file is unknown, so any part of it may be a secret.
            errors
                .iter()
                .for_each(|error| workspace.get_file(error.location.file).redact(&|_| false));
            workspace.errors.extend(errors);
        }
        if has_job {
            result.files.push(configuration);
            result.included.extend(included);
        }
        // A command is evaluated again in each iteration of a loop and in each call.
        let mut seen = FxHashSet::default();
        jobs.retain(|job| !job.settings.is_empty() && seen.insert(job.settings.clone()));
        result.files.extend(sections);
        result.jobs.extend(jobs);
    }

    /// Returns the settings of a site file that a script writes or a document contains. The text
    /// may be a fragment, so its syntax errors are not reported.
    pub fn read_embedded(&mut self, site: SiteFile, text: &Text) -> Vec<Setting> {
        let name = SiteName { file: site, variant: String::new() };
        let embedded = Configuration::new(self.configuration.file, Some(name));
        let outer = std::mem::replace(&mut self.configuration, embedded);
        let error_count = self.errors.len();
        match site {
            SiteFile::Spark => self.read_properties(text, Format::Properties),
            _ => self.read_xml(&text.get_part(text.trim_start()), &[]),
        }
        self.errors.truncate(error_count);
        let entries = std::mem::replace(&mut self.configuration, outer).entries.into_iter();
        let to_setting = |Entry { key, value, location, .. }| {
            Some(Setting { key, value: value?, location, layer: Layer::Site })
        };
        entries.filter_map(to_setting).collect()
    }

    /// Reads the file at `path` from the directory of `base`. `None` if it is outside the tree.
    pub fn open_relative(&mut self, base: FileId, path: &str) -> Option<io::Result<Text>> {
        let path =
            normalize_path(&self.workspace.get_file(base).path.with_file_name("").join(path));
        let path = resolve_readable_path(self.workspace, self.trees, &path)?;
        Some(read_text(self.file_system, &path).map(|text| {
            let file = self.workspace.add_file(Arc::new(SourceFile::without_syntax(path, text)));
            Text::from_file(file, &self.workspace.get_file(file).text)
        }))
    }

    pub fn report_problem(&mut self, at: Location, message: String) {
        self.configuration.has_unknown_keys = true;
        self.errors.push(SourceError { location: at, message });
    }

    /// Reports a syntax error in `text`, unless that may be well-formed only after it is rendered.
    pub fn report_malformed(&mut self, text: &str, at: Location, message: &str) {
        self.configuration.has_unknown_keys = true;
        if !template::has_template_tags(text) {
            self.report_problem(at, message.into());
        }
    }

    pub fn add_entry(&mut self, entry: Entry) {
        self.configuration.has_unknown_keys |= mask_placeholders(&entry.key).starts_with(UNKNOWN);
        self.configuration.entries.push(entry);
    }
}

fn read_text(file_system: &FileSystem, path: &Path) -> io::Result<String> {
    file_system.read_with(path, |path| fs::read(path).map(|bytes| decode(&bytes)))
}

/// Keeps a UTF-8 byte order mark, so that offsets in the text are those of the file.
fn decode(bytes: &[u8]) -> String {
    match Encoding::for_bom(bytes) {
        Some((encoding, _)) if encoding == UTF_8 => String::from_utf8_lossy(bytes).into(),
        _ => xml::detect_encoding(bytes).unwrap_or(UTF_8).decode(bytes).0.into(),
    }
}

fn normalize_path(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut normalized, component| {
        match component {
            Component::ParentDir => _ = normalized.pop(),
            _ => normalized.push(component),
        }
        normalized
    })
}
