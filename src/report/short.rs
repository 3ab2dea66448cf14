//! One line per finding, as `rustc --error-format short` prints it.

use super::{View, get_severity, sanitize_text};
use crate::lints::Finding;

pub fn render(view: View, finding: &Finding) -> String {
    let (location, level) =
        (view.format_saved_location(finding.primary.location), get_severity(finding.level));
    format!(
        "{location}: {level}[{}]: {}\n",
        finding.lint.get_code(),
        sanitize_text(&finding.message)
    )
}
