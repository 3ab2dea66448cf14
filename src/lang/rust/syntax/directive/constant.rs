//! The values of the constants that an `at-most` directive names.

use crate::lang::rust::syntax::lexer::{self, Kind};
use crate::source::parse_bound;

/// Limits the constants that are read for one value, which may define one another.
const MAX_CONSTANTS: usize = 64;

/// Replaces each path in `text` that names a constant with its value. Integer suffixes and casts
/// are removed.
pub fn substitute_constants(
    text: &str,
    find_constant: &mut dyn FnMut(&str) -> Option<u64>,
) -> String {
    let tokens = lexer::tokenize(text).tokens;
    let get_text = |index: usize| tokens.get(index).map_or("", |it| &text[it.span.to_range()]);
    let (mut result, mut end) = (String::new(), 0);
    for (index, token) in tokens.iter().enumerate() {
        let word = get_text(index);
        result += &text[end..token.span.start as usize];
        end = token.span.end as usize;
        let is_omitted = [word, get_text(index + 1)].contains(&"::")
            || [word, get_text(index.wrapping_sub(1))].contains(&"as");
        match token.kind {
            _ if is_omitted => {}
            Kind::Ident
                if !word.contains(char::is_lowercase)
                    && let Some(value) = find_constant(word) =>
            {
                result += &value.to_string()
            }
            Kind::Literal => result += word.split(['u', 'i']).next().unwrap_or(word),
            _ => result += word,
        }
    }
    result + &text[end..]
}

/// The greatest value among the items called `name`, whose code `list_items` returns.
pub fn evaluate_constant<'a>(name: &str, list_items: &dyn Fn(&str) -> Vec<&'a str>) -> Option<u64> {
    evaluate_within(name, list_items, &mut { MAX_CONSTANTS })
}

fn evaluate_within<'a>(
    name: &str,
    list_items: &dyn Fn(&str) -> Vec<&'a str>,
    remaining: &mut usize,
) -> Option<u64> {
    *remaining = remaining.checked_sub(1)?;
    let evaluate = |item: &str| {
        let value = item.strip_prefix("const")?.split_once('=')?.1.strip_suffix(';')?;
        let value =
            substitute_constants(value, &mut |it| evaluate_within(it, list_items, remaining));
        parse_bound(&value).filter(|(_, rest)| rest.is_empty()).map(|(value, _)| value)
    };
    list_items(name).into_iter().map(evaluate).collect::<Option<Vec<_>>>()?.into_iter().max()
}
