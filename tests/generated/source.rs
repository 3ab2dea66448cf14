//! The source text of a program, its loop header lines, and semantics-preserving rewrites.

use crate::generate::Random;
use crate::pipeline::LoopId;
use crate::render::VARIABLE_NAMES;

pub const PRELUDE: &str = include_str!("prelude.rs");

#[derive(Clone)]
pub struct Source(pub Vec<Line>);

/// One line before reformatting, which may insert line breaks.
#[derive(Clone)]
pub struct Line {
    pub text: String,
    pub header_of: Option<LoopId>,
}

impl From<String> for Line {
    fn from(text: String) -> Self {
        Self { text, header_of: None }
    }
}

fn is_identifier_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_identifier_character(character)).filter(|word| !word.is_empty())
}

/// Replacements with meaningless or misleading names. A numeric suffix is preserved.
const RENAMES: &[(&str, &str)] = &[
    (VARIABLE_NAMES[0], "z"),
    (VARIABLE_NAMES[1], "données"),
    (VARIABLE_NAMES[2], "checkpointed"),
    ("source", "df"),
    ("context", "c"),
    ("input", "schema_"),
    ("state", "it"),
    ("State", "Log"),
    ("round", "column"),
    ("step", "n"),
    ("helper", "checkpoint"),
    ("repeat", "balance"),
    ("blend", "truncate"),
    ("since", "total"),
    ("left", "q"),
    ("last", "w"),
    ("PERIOD", "K"),
    ("passes", "p"),
    ("items", "things"),
    ("interval", "g"),
    ("checkpointing", "flag"),
    ("losses", "xs"),
];

pub fn get_original_name(name: &str) -> &str {
    RENAMES.iter().find(|(_, new)| *new == name).map_or(name, |(old, _)| old)
}

impl Source {
    pub fn with_prelude(self) -> Self {
        Self(PRELUDE.lines().map(|line| line.to_owned().into()).chain(self.0).collect())
    }

    pub fn text(&self) -> String {
        let (mut text, mut depth) = (String::new(), 0);
        for Line { text: line, .. } in &self.0 {
            let indent = "    ".repeat(depth - usize::from(line.starts_with('}')));
            text += &format!("{indent}{line}\n");
            depth = depth + line.matches('{').count() - line.matches('}').count();
        }
        text
    }

    /// Returns the loop whose header covers the 1-based `line`.
    pub fn find_loop_at_line(&self, line: usize) -> Option<LoopId> {
        let mut loop_ids = self.0.iter().flat_map(|it| it.text.split('\n').map(|_| it.header_of));
        loop_ids.nth(line - 1)?
    }

    fn map_lines(&self, mut edit: impl FnMut(&str) -> String) -> Self {
        Self(self.0.iter().map(|line| Line { text: edit(&line.text), ..*line }).collect())
    }

    pub fn rename_identifiers(&self) -> Self {
        let rename = |token: &str| {
            let stem = token
                .trim_end_matches(|it: char| !is_identifier_character(it) || it.is_ascii_digit());
            let new = RENAMES.iter().find(|(old, _)| *old == stem).map_or(stem, |(_, new)| new);
            format!("{new}{}", &token[stem.len()..])
        };
        self.map_lines(|text| {
            text.split_inclusive(|it| !is_identifier_character(it)).map(rename).collect()
        })
    }

    pub fn reformat(&self, random: &mut Random) -> Self {
        let separators =
            [" ", " ", "\t", "\r\n", "\n\n", " /* x.checkpoint(); */ ", " // loop é\n"];
        self.map_lines(|text| {
            if text.starts_with("//") {
                return text.into();
            }
            text.split(' ').flat_map(|token| [token, random.choose(&separators)]).collect()
        })
    }
}
