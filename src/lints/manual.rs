//! The sections of `lints.md`: one for each lint, verdict and directive.

use super::Lint;
use crate::source::describe_unknown_name;

const MANUAL: &str = include_str!("../../lints.md");

/// Yields the topic and the text of each `##` section. A `#` heading ends a section.
fn iter_sections() -> impl Iterator<Item = (&'static str, &'static str)> {
    MANUAL.split("\n## ").skip(1).filter_map(|section| {
        let (topic, body) = section.split_once('\n')?;
        Some((topic, body.split("\n# ").next()?.trim_end()))
    })
}

/// The verdicts and directives, which are the topics that are not lints.
pub fn iter_other_topics() -> impl Iterator<Item = &'static str> {
    iter_sections().map(|(topic, _)| topic).filter(|topic| Lint::from_name(topic).is_none())
}

/// Returns the Markdown section of a lint, verdict or directive, or an error with a suggestion.
pub fn find_documentation(topic: &str) -> Result<String, String> {
    let name =
        topic.trim_start_matches("lineage:").trim_start_matches([':', ' ']).replace('_', "-");
    match iter_sections().find(|(topic, _)| *topic == name) {
        Some((topic, body)) => Ok(format!("## {topic}\n{body}\n")),
        None => Err(describe_unknown_name("topic", topic, iter_sections().map(|(topic, _)| topic))),
    }
}
