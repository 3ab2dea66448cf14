//! Finds the names that SQL text defines and reads. The text may have unknown parts and may be in
//! any dialect, so it is scanned for words and not parsed.

/// Stands for a part of a string that is known only at run time.
pub const UNKNOWN_TEXT: &str = "\u{fffc}";
/// Stands for a string that a loop carries, which may be any name that it has computed.
pub const CARRIED_TEXT: &str = "\u{fffd}";

/// The words that may come between `CREATE` and `VIEW` or `TABLE`, or between that and the name.
const MODIFIERS: [&str; 8] =
    ["or", "replace", "global", "temp", "temporary", "if", "not", "exists"];

pub struct Statement<'t> {
    pub definition: Option<Definition<'t>>,
    /// The text after the name that is defined.
    pub query: &'t str,
}

pub enum Definition<'t> {
    /// It keeps the plan of the query.
    View(&'t str),
    /// It keeps the rows of the query.
    Table(&'t str),
}

pub fn parse_statement(text: &str) -> Statement<'_> {
    parse_definition(text).unwrap_or(Statement { definition: None, query: text })
}

fn parse_definition(text: &str) -> Option<Statement<'_>> {
    let is_modifier = |word: &str| MODIFIERS.iter().any(|it| it.eq_ignore_ascii_case(word));
    let mut words = iter_words(text).filter(|word| !is_modifier(word));
    words.next().filter(|word| word.eq_ignore_ascii_case("create"))?;
    let (kind, path) = (words.next()?, words.next()?);
    let definition = match kind.to_ascii_lowercase().as_str() {
        "view" => Definition::View(get_last_segment(path)),
        "table" => Definition::Table(get_last_segment(path)),
        _ => return None,
    };
    Some(Statement { definition: Some(definition), query: &text[text.substr_range(path)?.end..] })
}

/// Whether `query` is the name `table`, or has it as a word outside its comments and strings.
pub fn mentions_table(query: &str, table: &str) -> bool {
    query == table || iter_words(query).any(|it| get_last_segment(it).eq_ignore_ascii_case(table))
}

/// Whether `query` may read a table whose name has the known parts of `pattern`.
pub fn mentions_pattern(query: &str, pattern: &str) -> bool {
    let starts_table = |word: &str| ["from", "join"].iter().any(|it| it.eq_ignore_ascii_case(word));
    let pairs = iter_words(query).zip(iter_words(query).skip(1));
    let tables = pairs.filter(|(previous, _)| starts_table(previous)).map(|(_, table)| table);
    let mut names = tables.map(get_last_segment).chain([query]);
    names.any(|name| name == CARRIED_TEXT || create_pattern(name).as_deref() == Some(pattern))
}

pub fn is_unknown(text: &str) -> bool {
    [UNKNOWN_TEXT, CARRIED_TEXT].contains(&text)
}

/// Returns `None` if all of `name` is known.
pub fn create_pattern(name: &str) -> Option<String> {
    Some(name.replace(CARRIED_TEXT, UNKNOWN_TEXT)).filter(|it| it.contains(UNKNOWN_TEXT))
}

fn get_last_segment(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

/// The keywords and qualified names, without comments and string literals.
fn iter_words(text: &str) -> impl Iterator<Item = &str> {
    let is_in_word = |it: char| {
        it.is_alphanumeric()
            || ["_.", UNKNOWN_TEXT, CARRIED_TEXT].iter().any(|set| set.contains(it))
    };
    let mut rest = text;
    std::iter::from_fn(move || {
        loop {
            let delimiters = [("'", "'"), ("--", "\n"), ("/*", "*/")];
            let skip = |(start, end)| Some(rest.strip_prefix(start)?.split_once(end)?.1);
            let word_length = rest.find(|it| !is_in_word(it)).unwrap_or(rest.len());
            if word_length > 0 {
                let (word, after) = rest.split_at(word_length);
                rest = after;
                return Some(word);
            }
            let first = rest.chars().next()?;
            rest = delimiters.into_iter().find_map(skip).unwrap_or(&rest[first.len_utf8()..]);
        }
    })
}
