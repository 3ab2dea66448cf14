//! Redacts the files that contain settings, so that no source excerpt can show a secret.
//!
//! All of a configuration file is hidden, and in code the spans that the language front end lists.
//! Only the keys and tokens that a report quotes, and fixed syntax, are then made visible again.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::configuration::UNKNOWN;
use super::{Job, jvm, keys};
use crate::source::{FileId, Span, Workspace};

/// The XML tags and command-line options that make a redacted line readable.
const SYNTAX: &str = "<configuration> </configuration> <property> </property> <name> </name> \
    <value> </value> --conf --executor-memory --driver-memory --driver-java-options \
    --executor-cores --hiveconf spark-submit MAPRED_CONF_ YARN_CONF_ MAPRED-SITE.XML_ YARN-SITE.XML_";

/// The span, key and quoted value of a setting. The span is empty for a setting in another file.
type Quote<'a> = (Span, &'a str, &'a str);

/// `code_spans` has the spans to hide in each source file that defines a job.
pub fn redact_files(
    workspace: &Workspace,
    jobs: &[Job],
    code_spans: &FxHashMap<FileId, Vec<Span>>,
) {
    let mut quotes_by_file: FxHashMap<_, FxHashSet<Quote>> =
        code_spans.keys().map(|&file| (file, FxHashSet::default())).collect();
    for job in jobs {
        let settings: Vec<_> = job.sources().filter_map(|it| Some((it.location()?, it))).collect();
        let files: FxHashSet<_> = settings.iter().map(|(location, _)| location.file).collect();
        for (location, source) in settings {
            // The other files of the job may reference the key as `${key}`.
            for &file in &files {
                let span = if file == location.file { location.span } else { Span::default() };
                let quote = (span, &*source.key, &*source.quoted_value);
                quotes_by_file.entry(file).or_default().insert(quote);
            }
        }
    }
    for (id, quotes) in quotes_by_file {
        let (file, hidden_spans) = (workspace.get_file(id), code_spans.get(&id));
        let mut is_visible = vec![hidden_spans.is_some(); file.text.len()];
        hidden_spans.into_iter().flatten().for_each(|span| is_visible[span.to_range()].fill(false));
        for range in find_visible_ranges(&file.text, &quotes) {
            is_visible[range].fill(true);
        }
        file.redact(&|offset| is_visible[offset]);
    }
}

fn find_visible_ranges(text: &str, quotes: &FxHashSet<Quote>) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    // A key can be outside the span of its setting: in XML, the span is the `<value>` element.
    let mut patterns: FxHashSet<_> = SYNTAX.split(' ').map(String::from).collect();
    for &(span, key, quoted_value) in quotes {
        patterns.extend([format!("<name>{key}<"), format!("${{{key}}}")]);
        if keys::is_key(key) {
            patterns.extend([key.into(), format!("-D{key}"), format!("{key}=")]);
            // The spellings in JSON, YAML and the name of an environment variable.
            let variable = key.replace('.', "_").replace('-', "___");
            patterns.extend([format!("\"{key}\":"), format!("{key}:"), format!("{variable}=")]);
        }
        let setting = &text[span.to_range()];
        let tokens = quoted_value.split([' ', UNKNOWN]).chain([key]).filter(|it| !it.is_empty());
        let in_setting = tokens.flat_map(|token| find_token(setting, token));
        let start = span.to_range().start;
        let in_setting = in_setting.chain(find_heap_flags(setting));
        ranges.extend(in_setting.map(|range| start + range.start..start + range.end));
    }
    let matches = patterns.iter().flat_map(|pattern| text.match_indices(pattern));
    ranges.extend(matches.map(|(start, pattern)| start..start + pattern.len()));
    ranges
}

/// Finds the occurrences of `token` in `text` that are not part of a longer word.
fn find_token(text: &str, token: &str) -> impl Iterator<Item = Range<usize>> {
    let ranges = text.match_indices(token).map(|(start, token)| start..start + token.len());
    ranges.filter(|range| {
        !text[..range.start].ends_with(char::is_alphanumeric)
            && !text[range.end..].starts_with(char::is_alphanumeric)
    })
}

/// Finds the heap flags as written, before `-Xmx${heap}m` or `-Xmx{heap}m` is expanded.
fn find_heap_flags(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_size_character = |it: char| it.is_ascii_alphanumeric() || "${}._".contains(it);
    let matches = jvm::HEAP_FLAGS.into_iter().flat_map(|flag| text.match_indices(flag));
    let at_word_start =
        matches.filter(|(start, _)| !text[..*start].ends_with(char::is_alphanumeric));
    at_word_start.map(move |(start, flag)| {
        start..text.len() - text[start + flag.len()..].trim_start_matches(is_size_character).len()
    })
}
