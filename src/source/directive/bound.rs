//! The integer expression of an `at-most` directive.

use super::SEPARATORS;

const MAX_PARENTHESIS_DEPTH: usize = 16;

/// Words that would scale the number before them.
const MAGNITUDES: [&str; 8] =
    ["k", "m", "dozen", "hundred", "thousand", "million", "billion", "trillion"];

/// A value and the text after it.
type Parsed<'a> = Option<(u64, &'a str)>;

/// Returns the bound and the reason after it. Returns `None` if the reason may be part of the
/// number, since a bound that is too low would hide a finding.
pub fn parse_bound(text: &str) -> Parsed<'_> {
    let (bound, rest) = parse_sum(text, 0)?;
    let reason = rest.trim_start();
    let expression = &text[..text.len() - rest.len()];
    // In `12 - 1 per month`, the dash may start the reason.
    let is_ambiguous = expression.contains('-') && reason.starts_with(char::is_alphabetic);
    let is_separated =
        rest.is_empty() || rest.starts_with(char::is_whitespace) || rest.starts_with(SEPARATORS);
    (is_separated && !is_ambiguous && !continues_number(reason)).then_some((bound, reason))
}

fn continues_number(reason: &str) -> bool {
    if reason.starts_with([':', ';', '#']) || reason.starts_with("//") {
        return false;
    }
    let lowercase = reason.to_lowercase();
    let operand = ["x", "times", "plus", ",", "..=", "..", ".", "-", "to"]
        .iter()
        .find_map(|it| lowercase.strip_prefix(it));
    operand.unwrap_or(reason).trim_start().starts_with(char::is_numeric)
        || reason.starts_with(['+', '/', '^', '%', '<', '>', '=', ')', '·'])
        || reason.contains(['*', '×'])
        || lowercase
            .split(|it: char| !it.is_alphanumeric())
            .next()
            .is_some_and(|it| MAGNITUDES.contains(&it))
}

fn parse_sum(text: &str, depth: usize) -> Parsed<'_> {
    let (mut sum, mut rest) = parse_product(text, depth)?;
    while let Some((operator @ ("+" | "-"), after)) = rest.trim_start().split_at_checked(1)
        && let Some((term, after)) = parse_product(after, depth)
    {
        sum = if operator == "+" { sum.checked_add(term) } else { sum.checked_sub(term) }?;
        rest = after;
    }
    Some((sum, rest))
}

/// Division rounds up, as the result is an upper bound.
fn parse_product(text: &str, depth: usize) -> Parsed<'_> {
    let (mut product, mut rest) = parse_operand(text, depth)?;
    while let Some((operator @ ("*" | "/"), after)) = rest.trim_start().split_at_checked(1)
        && let Some((factor, after)) = parse_operand(after, depth)
    {
        product = match operator {
            "*" => product.checked_mul(factor),
            _ => (factor > 0).then(|| product.div_ceil(factor)),
        }?;
        rest = after;
    }
    Some((product, rest))
}

fn parse_operand(text: &str, depth: usize) -> Parsed<'_> {
    let text = text.trim_start();
    if let Some(inner) = text.strip_prefix('(').filter(|_| depth < MAX_PARENTHESIS_DEPTH) {
        let (value, rest) = parse_sum(inner, depth + 1)?;
        return Some((value, rest.trim_start().strip_prefix(')')?));
    }
    let mut rest = text.trim_start_matches(|it: char| it.is_ascii_digit() || it == '_');
    // A comma is a thousands separator only before exactly three digits.
    while let Some(group) = rest.strip_prefix(',')
        && group.bytes().take_while(u8::is_ascii_digit).count() == 3
    {
        rest = &group[3..];
    }
    Some((text[..text.len() - rest.len()].replace(['_', ','], "").parse().ok()?, rest))
}
