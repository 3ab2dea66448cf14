//! Recognizes the placeholders and conditional blocks of template engines.

use std::ops::Range;
use std::path::Path;

use super::text::Text;

/// Replaces a part of a value that is unknown until deployment or run time.
pub const UNKNOWN: char = '…';

/// The placeholder delimiters of Jinja, Go, ERB, Hadoop, the shell, Ruby, Python and Maven, and
/// informal ones such as `<size>`.
const DELIMITERS: [(&str, &str); 13] = [
    ("{{", "}}"),
    ("{%", "%}"),
    ("<%", "%>"),
    ("${", "}"),
    ("$(", ")"),
    ("#{", "}"),
    ("%(", ")s"),
    ("{", "}"),
    ("[[", "]]"),
    ("((", "))"),
    ("@", "@"),
    ("__", "__"),
    ("<", ">"),
];
/// The first entries of [`DELIMITERS`] can also enclose a statement such as `if`.
const TAG_DELIMITER_COUNT: usize = 3;

/// A word that contains one of these names a value.
const PLACEHOLDER_WORDS: &str = "change heap mem opts placeholder replace size tbd todo val your";

/// Returns the file name without a template extension: `a.xml` for `a.xml.j2`.
pub(super) fn strip_template_extension(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    Some(match name.rsplit_once('.') {
        Some((rendered, "j2" | "jinja" | "template" | "tmpl" | "tpl" | "erb")) => rendered,
        _ => name,
    })
}

/// Replaces each placeholder with [`UNKNOWN`].
pub fn mask_placeholders(value: &str) -> String {
    let (mut masked, mut rest) = (String::new(), value);
    // To stay linear, do not search again for a closing delimiter that was not found.
    let mut may_be_closed = DELIMITERS.map(|_| true);
    while let Some(first) = rest.chars().next() {
        let delimited =
            DELIMITERS.iter().zip(&mut may_be_closed).find_map(|((open, close), may_close)| {
                let suffix = rest.strip_prefix(open).filter(|_| *may_close)?.split_once(close);
                *may_close = suffix.is_some();
                Some(suffix?.1)
            });
        let suffix = delimited.or_else(|| strip_variable(rest));
        masked.push(if suffix.is_some() { UNKNOWN } else { first });
        rest = suffix.unwrap_or(&rest[first.len_utf8()..]);
    }
    masked
}

/// Returns the rest of `text` if it starts with `$NAME`, `%NAME%` or `#NAME#`.
fn strip_variable(text: &str) -> Option<&str> {
    let name = text.strip_prefix(['$', '%', '#'])?;
    let suffix = name.trim_start_matches(|next: char| next.is_ascii_alphanumeric() || next == '_');
    let closing = if text.starts_with('$') { "" } else { &text[..1] };
    suffix.strip_prefix(closing).filter(|_| suffix.len() < name.len())
}

/// Whether `value` has an unknown part, or is a name that a script or a person replaces, such as
/// `MAP_MB`, `heapSize`, `xxx` or `[size]`. Other words, such as `auto`, are meant as values.
pub fn is_placeholder(value: &str) -> bool {
    let word = value.trim().trim_matches(['"', '\'']);
    let name = word.trim_end_matches(['m', 'g', 'b']).to_ascii_lowercase();
    let is_name = word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.parse::<bool>().is_err()
        && (word.contains(['_', '-'])
            || word.bytes().skip(1).any(|byte| byte.is_ascii_uppercase())
            || name.bytes().all(|byte| b"nxy".contains(&byte))
            || PLACEHOLDER_WORDS.split(' ').any(|part| word.to_ascii_lowercase().contains(part)));
    is_name
        || word.contains(UNKNOWN)
        || word.starts_with(['%', '[', '(', '!', '~', '?', '*', '^', '$'])
}

/// Removes the statements of a template and replaces its expressions with [`UNKNOWN`], so that a
/// parser accepts the text. Also removes a byte order mark and converts line ends to LF.
pub(super) fn mask_tags(text: &Text) -> Text {
    let text = text.get_part(text.trim_start_matches('\u{feff}')).replace_all("\r\n", "\n");
    let text = text.replace_all("\r", "\n");
    let (mut edits, mut offset, unknown) = (Vec::new(), 0, UNKNOWN.to_string());
    for line in text.split_inclusive('\n') {
        let tags = find_tags(line);
        let tag_length: usize = tags.iter().map(|(range, _)| range.len()).sum();
        if !tags.is_empty() && tag_length == line.trim().len() {
            edits.push((offset..offset + line.len(), ""));
        } else {
            edits.extend(tags.into_iter().map(|(range, tag)| {
                let replacement = if let Tag::Other = tag { &*unknown } else { " " };
                (offset + range.start..offset + range.end, replacement)
            }));
        }
        offset += line.len();
    }
    text.replace_ranges(edits.into_iter())
}

/// Replaces each word of `text` that has a placeholder with [`UNKNOWN`].
pub(super) fn mask_unquoted_placeholders(text: &Text) -> Text {
    let words = text.split(|next: char| next.is_whitespace() || "\"',".contains(next));
    let words =
        words.filter(|word| word.contains(char::is_alphabetic) && mask_placeholders(word) != *word);
    let unknown = UNKNOWN.to_string();
    text.replace_ranges(words.map(|word| (text.get_range(word), &*unknown)))
}

/// Returns the tags that start and end in `line`.
fn find_tags(line: &str) -> Vec<(Range<usize>, Tag)> {
    let mut tags: Vec<(Range<usize>, Tag)> = Vec::new();
    for (start, _) in line.match_indices(['{', '<']) {
        let delimiters =
            DELIMITERS[..TAG_DELIMITER_COUNT].iter().find(|it| line[start..].starts_with(it.0));
        let Some((open, close)) =
            delimiters.filter(|_| tags.last().is_none_or(|it| it.0.end <= start))
        else {
            continue;
        };
        let Some((content, suffix)) = line[start + open.len()..].split_once(close) else { break };
        tags.push((start..line.len() - suffix.len(), Tag::classify(open, content)));
    }
    tags
}

pub(super) fn has_template_tags(text: &str) -> bool {
    DELIMITERS[..TAG_DELIMITER_COUNT].iter().any(|(open, _)| text.contains(open))
}

/// The role of a template tag in the block structure.
enum Tag {
    BlockStart,
    BlockEnd,
    Other,
}

impl Tag {
    fn classify(delimiter: &str, suffix: &str) -> Self {
        let tag = suffix.trim_start_matches(['-', '+', '~']).trim_start();
        // Handlebars and Mustache delimit a block of any name: `{{#name}}` to `{{/name}}`.
        let sigil = tag.chars().next().filter(|sigil| delimiter == "{{" && "#^/".contains(*sigil));
        let name = tag[sigil.map_or(0, char::len_utf8)..].trim_start();
        let mut words = name.split(|next: char| !next.is_ascii_alphanumeric() && next != '_');
        match (sigil, words.next().unwrap_or_default()) {
            (_, "") => Self::Other,
            (Some('/'), _) | (None, "end" | "endif" | "endfor" | "endwith") => Self::BlockEnd,
            (Some(_), _) | (None, "if" | "unless" | "for" | "range" | "with") => Self::BlockStart,
            _ => Self::Other,
        }
    }
}

/// The sorted byte ranges of a template that are inside an `if` or a loop, and may not be rendered.
pub(super) struct ConditionalRanges(Vec<Range<usize>>);

impl ConditionalRanges {
    pub fn find(text: &str) -> Self {
        let mut tags: Vec<_> = DELIMITERS[..TAG_DELIMITER_COUNT]
            .iter()
            .flat_map(|(open, _)| text.match_indices(open))
            .collect();
        tags.sort_unstable();
        let (mut open, mut ranges) = (Vec::new(), Vec::new());
        for (offset, delimiter) in tags {
            match Tag::classify(delimiter, &text[offset + delimiter.len()..]) {
                Tag::BlockStart => open.push(offset),
                Tag::BlockEnd => {
                    ranges.extend(open.pop().filter(|_| open.is_empty()).map(|start| start..offset))
                }
                Tag::Other => {}
            }
        }
        ranges.extend(open.first().map(|&start| start..text.len()));
        Self(ranges)
    }

    pub fn contains(&self, offset: usize) -> bool {
        let next = self.0.partition_point(|range| range.end <= offset);
        self.0.get(next).is_some_and(|range| range.start < offset)
    }
}
