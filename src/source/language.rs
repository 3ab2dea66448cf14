//! The languages of the checked code.

use std::path::Path;

use serde::Deserialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Language {
    #[default]
    Rust,
    Python,
    Scala,
}

impl Language {
    pub const ALL: [Self; 3] = [Self::Rust, Self::Python, Self::Scala];

    /// Returns `None` if `path` does not have the extension of a code file.
    pub fn from_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "rs" => Some(Self::Rust),
            "py" | "ipynb" => Some(Self::Python),
            "scala" | "sc" => Some(Self::Scala),
            _ => None,
        }
    }

    /// The characters that start a line comment.
    pub fn get_comment_prefix(self) -> &'static str {
        if self == Self::Python { "#" } else { "//" }
    }
}
