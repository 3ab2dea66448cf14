//! A string that maps its offsets to the files that it was taken from, such as the value of a shell
//! variable or an XML document inside YAML.

use std::ops::{Deref, Range};

use super::UNKNOWN;
use crate::source::{FileId, Location, Span};

/// The escape sequence of one character, with an opening quote, is no longer than this.
const MAX_ESCAPE_LENGTH: usize = 8;

#[derive(Clone)]
pub struct Text {
    string: String,
    /// Sorted by offset. The first starts at 0.
    segments: Vec<Segment>,
}

#[derive(Clone, Copy)]
struct Segment {
    offset: usize,
    location: Location,
    /// Whether the segment equals the source at `location`. Otherwise it has no inner positions.
    is_verbatim: bool,
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.string
    }
}

/// Returns the range from `first` through `last`, or `first` if `last` does not follow it.
pub fn join_locations(first: Location, last: Location) -> Location {
    let follows = first.file == last.file && first.span.end <= last.span.end;
    if follows { Location { span: first.span.to(last.span), ..first } } else { first }
}

impl Text {
    pub fn from_file(file: FileId, text: &str) -> Self {
        let location = Location { file, span: Span::new(0..text.len()) };
        let segments = vec![Segment { offset: 0, location, is_verbatim: true }];
        Self { string: text.into(), segments }
    }

    /// Creates a `string` that is computed from the source at `location`.
    pub fn new(string: &str, location: Location) -> Self {
        let segments = vec![Segment { offset: 0, location, is_verbatim: false }];
        Self { string: string.into(), segments }
    }

    pub fn new_unknown(location: Location) -> Self {
        Self::new(&UNKNOWN.to_string(), location)
    }

    pub fn is_unknown(&self) -> bool {
        !self.is_empty() && self.chars().all(|character| character == UNKNOWN)
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        let first = self.segments.partition_point(|it| it.offset <= range.start) - 1;
        let end = self.segments.partition_point(|it| it.offset < range.end).max(first + 1);
        let clip = |index: usize| {
            let mut segment = self.segments[index];
            let segment_end = self.segments.get(index + 1).map_or(self.len(), |next| next.offset);
            let (start, end) = (range.start.max(segment.offset), range.end.min(segment_end));
            if segment.is_verbatim {
                let source_start = segment.location.span.start as usize + start - segment.offset;
                segment.location.span = Span::new(source_start..source_start + end - start);
            }
            Segment { offset: start - range.start, ..segment }
        };
        Self { segments: (first..end).map(clip).collect(), string: self.string[range].into() }
    }

    /// Returns the range of `part`, which must borrow from this text.
    pub fn get_range(&self, part: &str) -> Range<usize> {
        let start = part.as_ptr().addr() - self.as_ptr().addr();
        start..start + part.len()
    }

    pub fn get_part(&self, part: &str) -> Self {
        self.slice(self.get_range(part))
    }

    /// The source of the first segment and of those that follow it in the same file.
    pub fn get_location(&self) -> Location {
        let locations = self.segments.iter().map(|segment| segment.location);
        locations.reduce(join_locations).expect("`segments` is never empty")
    }

    /// Returns the location of a parser's 1-based `line` and `column`, which counts characters.
    pub fn locate_position(&self, line: usize, column: usize) -> Location {
        let start: usize =
            self.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        let offset =
            self[start..].char_indices().nth(column.saturating_sub(1)).map_or(0, |it| it.0);
        self.slice(start + offset..start + offset).get_location()
    }

    pub fn push(&mut self, other: &Self) {
        if self.is_empty() {
            return self.clone_from(other);
        }
        for &segment in other.segments.iter().filter(|_| !other.is_empty()) {
            let (offset, location) = (self.len() + segment.offset, segment.location);
            match self.segments.last_mut() {
                Some(last)
                    if last.is_verbatim
                        && segment.is_verbatim
                        && (last.location.file, last.location.span.end)
                            == (location.file, location.span.start) =>
                {
                    last.location.span.end = location.span.end
                }
                _ => self.segments.push(Segment { offset, ..segment }),
            }
        }
        self.string += other;
    }

    /// Appends a `string` that has no source of its own, such as a separator.
    pub fn push_str(&mut self, string: &str) {
        self.push(&Self::new(string, self.slice(self.len()..self.len()).get_location()));
    }

    /// Replaces each of the sorted, disjoint ranges.
    pub fn replace_ranges<'a>(&self, edits: impl Iterator<Item = (Range<usize>, &'a str)>) -> Self {
        let (mut result, mut offset) = (self.slice(0..0), 0);
        for (range, replacement) in edits {
            result.push(&self.slice(offset..range.start));
            offset = range.end;
            result.push(&Self::new(replacement, self.slice(range).get_location()));
        }
        result.push(&self.slice(offset..self.len()));
        result
    }

    pub fn replace_all(&self, pattern: &str, replacement: &str) -> Self {
        let matches = self.match_indices(pattern);
        self.replace_ranges(matches.map(|(start, _)| (start..start + pattern.len(), replacement)))
    }

    /// Maps `decoded`, which a parser made from this text by removing quotes, escapes and
    /// indentation, to the positions of its characters.
    pub fn align(&self, decoded: &str) -> Self {
        if let Some(start) = self.find(decoded) {
            return self.slice(start..start + decoded.len());
        }
        let (mut result, mut rest) = (self.slice(0..0), &**self);
        for character in decoded.chars() {
            let is_space = character.is_ascii_whitespace();
            rest = if is_space { rest } else { rest.trim_ascii_start() };
            let mut next = rest.char_indices().take(if is_space { 1 } else { MAX_ESCAPE_LENGTH });
            match next.find(|&(_, next)| next == character) {
                Some((offset, _)) => {
                    let matched;
                    (matched, rest) = rest[offset..].split_at(character.len_utf8());
                    result.push(&self.get_part(matched));
                }
                None => result.push_str(&character.to_string()),
            }
        }
        result
    }
}
