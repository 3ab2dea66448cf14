//! Converts between byte offsets and the protocol's line and column positions.

use gen_lsp_types::{Position, Range};

use crate::source::Span;

/// The code unit in which columns are counted.
#[derive(Clone, Copy, Debug, Default)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

impl Encoding {
    const ALL: [Self; 3] = [Self::Utf8, Self::Utf16, Self::Utf32];

    pub fn name(self) -> &'static str {
        match self {
            Self::Utf8 => "utf-8",
            Self::Utf16 => "utf-16",
            Self::Utf32 => "utf-32",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|encoding| encoding.name() == name)
    }

    fn count_code_units(self, character: char) -> u32 {
        match self {
            Self::Utf8 => character.len_utf8() as u32,
            Self::Utf16 => character.len_utf16() as u32,
            Self::Utf32 => 1,
        }
    }
}

/// The line starts of a text. In the protocol, unlike in Rust, a lone carriage return ends a line.
pub struct LineIndex<'a> {
    text: &'a str,
    line_starts: Vec<usize>,
    encoding: Encoding,
}

impl<'a> LineIndex<'a> {
    pub fn new(text: &'a str, encoding: Encoding) -> Self {
        let line_ends = memchr::memchr2_iter(b'\r', b'\n', text.as_bytes())
            .filter(|&offset| !text[offset..].starts_with("\r\n"));
        Self {
            text,
            line_starts: std::iter::once(0).chain(line_ends.map(|offset| offset + 1)).collect(),
            encoding,
        }
    }

    /// For a file read from disk: editors do not count its byte order mark as a column.
    pub fn skip_byte_order_mark(mut self) -> Self {
        self.line_starts[0] = self.text.len() - self.text.trim_start_matches('\u{feff}').len();
        self
    }

    /// Returns the byte range of `line` without its line ending. It is empty past the last line.
    fn get_line_bytes(&self, line: usize) -> std::ops::Range<usize> {
        let [start, next] = [line, line + 1]
            .map(|line| self.line_starts.get(line).copied().unwrap_or(self.text.len()));
        start..start + self.text[start..next].trim_end_matches(['\r', '\n']).len()
    }

    fn find_line(&self, offset: u32) -> usize {
        self.line_starts.partition_point(|&start| start <= offset as usize).saturating_sub(1)
    }

    pub fn to_position(&self, offset: u32) -> Position {
        let line = self.find_line(offset);
        let bytes = self.get_line_bytes(line);
        let before = self.text[bytes.clone()]
            .char_indices()
            .take_while(|(index, _)| bytes.start + index < offset as usize);
        let character =
            before.map(|(_, character)| self.encoding.count_code_units(character)).sum();
        Position { line: line as u32, character }
    }

    /// Clamps a column to the end of its line, and rounds it down to a character boundary.
    pub fn to_offset(&self, position: Position) -> u32 {
        let (bytes, mut column) = (self.get_line_bytes(position.line as usize), 0);
        let index = self.text[bytes.clone()].find(|character| {
            column += self.encoding.count_code_units(character);
            column > position.character
        });
        index.map_or(bytes.end, |index| bytes.start + index) as u32
    }

    pub fn to_range(&self, span: Span) -> Range {
        Range { start: self.to_position(span.start), end: self.to_position(span.end) }
    }

    pub fn to_span(&self, range: Range) -> Span {
        let (start, end) = (self.to_offset(range.start), self.to_offset(range.end));
        Span { start: start.min(end), end: start.max(end) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

        #[test]
        fn offset_round_trips_through_position(text in "[aé語🦀\r\n]{0,24}") {
            for encoding in Encoding::ALL {
                let index = LineIndex::new(&text, encoding);
                let offsets = (0..=text.len()).filter(|&offset| text.is_char_boundary(offset));
                let is_inside_crlf = |&offset: &usize| text[..offset].ends_with('\r') && text[offset..].starts_with('\n');
                for offset in offsets.filter(|offset| !is_inside_crlf(offset)) {
                    prop_assert_eq!(index.to_offset(index.to_position(offset as u32)) as usize, offset);
                }
            }
        }

        #[test]
        fn any_position_maps_to_character_boundary(text in "[aé語🦀\r\n]{0,24}", line in 0..9_u32, character in 0..20_u32) {
            for encoding in Encoding::ALL {
                let offset = LineIndex::new(&text, encoding).to_offset(Position { line, character });
                prop_assert!(text.is_char_boundary(offset as usize));
            }
        }
    }
}
