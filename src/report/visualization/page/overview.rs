//! The start of the page: the findings counted by lint and by package, and a table of links to them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

use crate::lints::{Finding, Level};
use crate::report::visualization::html::{escape_html, render_message};
use crate::report::{View, get_severity};

/// The link to the finding at index `N` is `#finding-N`.
pub fn render(view: View, findings: &[&Finding]) -> String {
    if findings.is_empty() {
        return String::new();
    }
    let mut rows = String::new();
    for (index, finding) in findings.iter().enumerate() {
        let (level, lint) = (get_severity(finding.level), finding.lint.name());
        let location = escape_html(&view.format_location(finding.primary.location));
        _ = writeln!(
            rows,
            "<tr><td><span class=\"badge {level}\">{level}</span></td><td>{lint}</td>\
             <td class=\"link\"><a href=\"#finding-{index}\">{location}</a></td>\
             <td class=\"message\">{}</td></tr>",
            render_message(&finding.message)
        );
    }
    format!(
        include_str!("overview.html"),
        by_lint = render_counts("Lint", findings, |finding| finding.lint.name().into()),
        by_package = render_counts("Package", findings, |finding| get_package_path(view, finding)),
        rows = rows,
    )
}

/// The directory of the finding's package, from the root's name on, or else that of its file.
fn get_package_path(view: View, finding: &Finding) -> String {
    let workspace = view.workspace;
    let path = &workspace.get_file(finding.primary.location.file).path;
    let package = path.ancestors().find(|it| workspace.settings.contains_key(*it));
    let directory = package.or(path.parent()).unwrap_or(path);
    let base = workspace.root.parent().unwrap_or(&workspace.root);
    directory.strip_prefix(base).unwrap_or(directory).display().to_string()
}

/// A table of the errors and warnings for each key, with the most errors first.
fn render_counts(
    heading: &str,
    findings: &[&Finding],
    get_key: impl Fn(&Finding) -> String,
) -> String {
    let mut counts = BTreeMap::<_, [usize; 2]>::new();
    for finding in findings {
        counts.entry(get_key(finding)).or_default()[usize::from(finding.level != Level::Deny)] += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, counts)| Reverse(counts));
    let mut html = format!(
        "<table><thead><tr><th>{heading}</th><th>Errors</th><th>Warnings</th></tr></thead><tbody>"
    );
    for (key, [error_count, warning_count]) in counts {
        let key = escape_html(&key);
        _ = write!(html, "<tr><td>{key}</td><td>{error_count}</td><td>{warning_count}</td></tr>");
    }
    html + "</tbody></table>"
}
