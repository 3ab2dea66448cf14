//! Fingerprints, which identify a finding when its code is moved or reformatted. Baselines store
//! them, so a change here needs a new version of their format.

use logos::Logos;

use super::{Finding, Lint};
use crate::source::{Language, Workspace};

/// A token that no formatter changes. Excludes whitespace, comments and punctuation.
#[derive(Logos)]
#[logos(skip(r"//[^\n]*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
enum Token {
    #[regex(r"[0-9A-Za-z_\u{80}-\u{10ffff}]+")]
    #[regex(r#""([^"\\]|\\[\s\S])*""#)]
    Significant,
}

/// As [`Token`], for Python, where a formatter also changes the quotes of a string.
#[derive(Logos)]
#[logos(skip(r"#[^\n]*", allow_greedy = true))]
enum PythonToken {
    #[regex(r"[0-9A-Za-z_\u{80}-\u{10ffff}]+")]
    #[regex(r#""([^"\\]|\\[\s\S])*""#)]
    #[regex(r#"'([^'\\]|\\[\s\S])*'"#)]
    Significant,
}

/// The significant tokens of `text`. Scala has the comments and strings of Rust.
fn list_tokens(language: Language, text: &str) -> Vec<&str> {
    if language == Language::Python {
        let tokens = PythonToken::lexer(text).spanned().filter(|(token, _)| token.is_ok());
        return tokens.flat_map(|(_, range)| text[range].split(['"', '\'', '\\'])).collect();
    }
    let tokens = Token::lexer(text).spanned().filter(|(token, _)| token.is_ok());
    tokens.map(|(_, range)| &text[range]).collect()
}

impl Finding {
    /// The name of the enclosing function.
    pub fn find_function_name<'a>(&self, workspace: &'a Workspace) -> Option<&'a str> {
        let location = self.primary.location;
        workspace.get_file(location.file).syntax.as_ref()?.find_enclosing_function(location.span)
    }

    /// A digest of its lint, function, variable and code. Copies of one loop share it.
    pub fn get_fingerprint(&self, workspace: &Workspace) -> String {
        self.compute_fingerprint(workspace, self.lint.name(), self.find_function_name(workspace))
    }

    /// Returns the fingerprint that the finding would have with this `lint` and `function` name.
    pub fn compute_fingerprint(
        &self,
        workspace: &Workspace,
        lint: &str,
        function: Option<&str>,
    ) -> String {
        let variable = self.carried.as_ref().map(|carried| carried.variable.as_str());
        let names = [Some(lint), function, variable];
        let language = workspace.get_file(self.primary.location.file).get_language();
        let tokens = list_tokens(language, self.get_code(workspace));
        let code = tokens.into_iter().flat_map(str::split_whitespace);
        compute_digest(names.into_iter().map(Option::unwrap_or_default).chain(code))
    }

    /// The code under the primary label. That of a named call starts at the last `.name` in it.
    fn get_code<'a>(&self, workspace: &'a Workspace) -> &'a str {
        let call = self.carried.as_ref().and_then(|carried| match self.lint {
            Lint::CheckpointWithoutPersist => carried.unpersisted_mark.as_ref(),
            Lint::UnpersistBeforeAction => carried.early_unpersist.as_ref(),
            _ => None,
        });
        let Some(call) = call else { return workspace.get_text(self.primary.location) };
        let text = workspace.get_text(call.get_innermost_location());
        &text[text.rfind(&format!(".{}", call.name)).unwrap_or(0)..]
    }
}

/// FNV-1a, which unlike the standard hashers is the same in every release and on every machine.
pub fn compute_digest<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let bytes = parts.into_iter().flat_map(|part| part.bytes().chain([0]));
    let hash = bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    format!("{hash:016x}")
}
