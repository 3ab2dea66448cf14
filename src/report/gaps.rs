//! The `--verbose` lines that list the code which was not analyzed.

use super::{View, sanitize_text};
use crate::facts::AnalysisGap;

pub fn render(view: View, gap: &AnalysisGap) -> String {
    format!(
        "not analyzed: {}: {}",
        view.format_location(gap.location),
        sanitize_text(&gap.to_string())
    )
}
