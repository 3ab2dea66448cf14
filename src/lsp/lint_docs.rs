//! Lint documentation as virtual documents that diagnostics link to. The binary serves them, so
//! they match its version and need no network.

use gen_lsp_types::Uri;

use crate::lints::Lint;

pub const SCHEME: &str = "cargo-lineage";

pub fn get_uri(lint: Lint) -> Uri {
    format!("{SCHEME}:/{}.md", lint.name()).into()
}

pub fn get_content(uri: &Uri) -> Option<String> {
    Lint::ALL.iter().find(|&&lint| get_uri(lint) == *uri).map(|lint| lint.get_documentation())
}
