//! The text of an item, which is in a file or in the expansion of an item macro.

use std::sync::{Arc, OnceLock};

use crate::source::{Span, SyntaxError};

/// The items that a macro or a derive generates.
#[derive(Debug, Default)]
pub struct Expansion {
    pub text: String,
    /// The span, in the file, of the outermost macro call or of the deriving type.
    pub call_site: Span,
    /// The offset of each token in `text`, and its span in the file.
    origins: Vec<(u32, Span)>,
}

impl Expansion {
    pub fn new(call_site: Span) -> Self {
        Self { call_site, ..Self::default() }
    }

    pub fn push_token(&mut self, token: &str, origin: Span) {
        self.origins.push((self.text.len() as u32, origin));
        self.text += token;
    }

    /// Converts a `span` of `text` to a span of the file.
    pub fn locate(&self, span: Span) -> Span {
        let find_origin = |offset| {
            let count = self.origins.partition_point(|&(start, _)| start <= offset);
            self.origins[..count].last().map_or(self.call_site, |&(_, origin)| origin)
        };
        find_origin(span.start).to(find_origin(span.end.saturating_sub(1)))
    }
}

#[derive(Clone, Debug)]
pub struct Code {
    /// Indexes the text of `expansion`, if there is one, and otherwise the file.
    pub span: Span,
    pub expansion: Option<Arc<Expansion>>,
}

impl Code {
    pub fn get_text<'a>(&'a self, file: &'a str) -> &'a str {
        &self.expansion.as_ref().map_or(file, |it| &it.text)[self.span.to_range()]
    }
}

/// Code that is parsed on first use.
#[derive(Debug)]
pub struct Parsed<T> {
    pub code: Code,
    result: OnceLock<Box<Result<T, SyntaxError>>>,
}

impl<T> Parsed<T> {
    pub fn new(code: Code) -> Self {
        Self { code, result: OnceLock::new() }
    }

    pub fn get_or_parse(
        &self,
        parse: impl FnOnce(&Code) -> Result<T, SyntaxError>,
    ) -> Result<&T, &SyntaxError> {
        (**self.result.get_or_init(|| Box::new(parse(&self.code)))).as_ref()
    }
}
