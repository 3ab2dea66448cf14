//! The attributes that decide whether an item is a test and where a module's file is.

use super::lexer::{Kind, Token};
use crate::lang::rust::stdlib;
use crate::source::Name;

#[derive(Default)]
pub struct Attributes {
    pub is_test: bool,
    /// Whether a `cfg` is false in every build.
    pub is_disabled: bool,
    pub is_conditional: bool,
    /// Whether a `cfg` is false in a typical build. Of two items with one name, the other is used.
    pub is_atypical: bool,
    pub derives_constructor: bool,
    pub paths: Vec<String>,
    /// The Cargo features without which a `cfg` is false.
    pub required_features: Vec<Name>,
}

impl Attributes {
    /// Applies the attribute whose `tokens` are inside one `#[...]`.
    pub fn apply_attribute(&mut self, tokens: &[Token], text: &str) {
        let source = |token: &Token| &text[token.span.to_range()];
        let path =
            tokens.iter().take_while(|token| matches!(token.kind, Kind::Ident | Kind::PathSep));
        match path.last().map_or("", source) {
            "cfg" => {
                self.is_conditional = true;
                self.apply_predicate(tokens.get(2..).unwrap_or_default(), text);
                if !tokens.iter().any(|token| matches!(source(token), "any" | "not")) {
                    let features = tokens.windows(3).filter(|it| source(&it[0]) == "feature");
                    let names = features.map(|it| source(&it[2]).trim_matches('"').into());
                    self.required_features.extend(names);
                }
            }
            "derive" => {
                self.derives_constructor |=
                    tokens.iter().any(|token| matches!(source(token), "new" | "Constructor"));
            }
            name @ ("path" | "cfg_attr") => {
                for window in tokens.windows(3) {
                    if source(&window[0]) == "path" && window[2].kind == Kind::Literal {
                        self.is_conditional |= name == "cfg_attr";
                        self.paths.extend(
                            syn::parse_str::<syn::LitStr>(source(&window[2]))
                                .map(|path| path.value()),
                        );
                    }
                }
            }
            name => self.is_test |= stdlib::is_test_attribute(name),
        }
    }

    /// Applies the `cfg` predicate at the start of `tokens`.
    pub fn apply_predicate(&mut self, tokens: &[Token], text: &str) {
        let is_false = |build| {
            let mut words = tokens.iter().map(|token| &text[token.span.to_range()]);
            evaluate_predicates(&mut words, build).first() == Some(&Some(false))
        };
        self.is_disabled |= is_false(Build::Any);
        self.is_test |= is_false(Build::NotTest);
        self.is_atypical |= is_false(Build::Typical);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Build {
    Any,
    NotTest,
    /// x86-64 Linux with every feature, whatever machine runs the analysis.
    Typical,
}

impl Build {
    /// Returns `None` if the option `name = value` differs among such builds.
    fn evaluate_option(self, name: &str, value: &str) -> Option<bool> {
        match name {
            "true" | "false" => name.parse().ok(),
            "test" | "doctest" if self != Self::Any => Some(false),
            _ if self != Self::Typical => None,
            "target_os" | "target_family" | "target_arch" => {
                Some(matches!(value.trim_matches('"'), "linux" | "unix" | "x86_64"))
            }
            "unix" | "feature" => Some(true),
            "windows" | "doc" | "docsrs" | "miri" | "loom" | "fuzzing" => Some(false),
            _ => None,
        }
    }
}

/// Evaluates the `cfg` predicates up to a closing parenthesis. `None` is a value that `build` does
/// not determine.
fn evaluate_predicates<'a>(
    words: &mut impl Iterator<Item = &'a str>,
    build: Build,
) -> Vec<Option<bool>> {
    let (mut values, mut name) = (Vec::new(), "");
    while let Some(word) = words.next() {
        match word {
            ")" => break,
            "," => {}
            "=" => {
                values.pop();
                values.push(build.evaluate_option(name, words.next().unwrap_or_default()));
            }
            "(" => {
                let inner = evaluate_predicates(words, build);
                let decided_by = |value| match () {
                    () if inner.contains(&Some(value)) => Some(value),
                    () => (!inner.contains(&None)).then_some(!value),
                };
                values.pop();
                values.push(match name {
                    "all" => decided_by(false),
                    "any" => decided_by(true),
                    "not" => decided_by(true).map(|value| !value),
                    _ => None,
                });
            }
            _ => {
                name = word;
                values.push(build.evaluate_option(name, ""));
            }
        }
    }
    values
}
