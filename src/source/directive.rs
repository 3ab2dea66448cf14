//! Parses the text of a `lineage:` comment, which is the same in every language.

mod bound;

use super::DirectiveKind;
pub use bound::parse_bound;

/// The punctuation that may separate a directive from its reason.
const SEPARATORS: [char; 4] = [',', ':', ';', '.'];

/// `text` is the trimmed part of a comment after `lineage:`. The error says what was expected.
pub fn parse_directive(text: &str) -> Result<DirectiveKind, &'static str> {
    const EXPECTED: &str = "expected `allow(LINT)`, `at-most NUMBER` or `cuts`";
    let (keyword, rest) = split_keyword(text);
    let (request, reason) = match keyword {
        "allow" => {
            let arguments = rest.trim_start().strip_prefix('(').and_then(|it| it.split_once(')'));
            let (lints, reason) = arguments.ok_or(EXPECTED)?;
            (
                DirectiveKind::Allow(lints.split(',').map(|lint| lint.trim().into()).collect()),
                reason,
            )
        }
        "at-most" => {
            let (bound, reason) = parse_bound(rest.trim_start_matches(':')).ok_or(
                "expected `at-most NUMBER`, arithmetic such as `24 * 365` or a Rust constant, \
                 then an optional `: reason`",
            )?;
            (DirectiveKind::AtMost(bound), reason)
        }
        "cuts" if !rest.starts_with('(') => (DirectiveKind::Truncates, rest),
        _ => return Err(EXPECTED),
    };
    let reason =
        reason.trim_start_matches(|it: char| it.is_whitespace() || SEPARATORS.contains(&it));
    let is_directive = match split_keyword(reason) {
        ("allow", rest) => rest.starts_with('('),
        ("at-most", _) | ("cuts", "") => true,
        _ => reason.contains("// lineage:") || reason.contains("# lineage:"),
    };
    if is_directive { Err("expected one directive per comment") } else { Ok(request) }
}

fn split_keyword(text: &str) -> (&str, &str) {
    let end = text.find(|it: char| !it.is_alphanumeric() && it != '-' && it != '_');
    text.split_at(end.unwrap_or(text.len()))
}
