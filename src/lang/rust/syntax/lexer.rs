//! A minimal Rust lexer that distinguishes identifiers, delimiters and comments.

use logos::{Lexer, Logos};

use crate::source::{Span, SyntaxError};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(utf8 = false)]
#[logos(skip br"[ \t\r\n\x0b\x0c]+")]
pub enum Kind {
    #[regex(br"(r#)?[a-zA-Z_\x80-\xff][a-zA-Z0-9_\x80-\xff]*")]
    Ident,
    #[regex(br"'[a-zA-Z_\x80-\xff][a-zA-Z0-9_\x80-\xff]*")]
    Lifetime,
    #[regex(br"[0-9][a-zA-Z0-9_]*")]
    #[regex(br"'([^'\\\n\x80-\xff]|[\xc0-\xff][\x80-\xbf]+|\\[^\n][a-zA-Z0-9_{}]*)'")]
    #[token(b"\"", lex_string)]
    #[regex(br#"[bc]?r#*""#, lex_raw_string)]
    Literal,
    #[token(b"//", lex_line_comment)]
    LineComment,
    #[token(b"/*", lex_block_comment)]
    BlockComment,
    #[token(b"(")]
    OpenParen,
    #[token(b"[")]
    OpenBracket,
    #[token(b"{")]
    OpenBrace,
    #[token(b")")]
    CloseParen,
    #[token(b"]")]
    CloseBracket,
    #[token(b"}")]
    CloseBrace,
    #[token(b";")]
    Semi,
    #[token(b",")]
    Comma,
    #[token(b"#")]
    Pound,
    #[token(b"!")]
    Bang,
    #[token(b".")]
    Dot,
    #[token(b"::")]
    PathSep,
    #[token(b":")]
    Colon,
    #[token(b"=")]
    Assign,
    #[token(b"=>")]
    FatArrow,
    #[token(b"<")]
    Less,
    #[token(b">")]
    Greater,
    #[token(b"|")]
    Pipe,
    #[regex(br"->|==|!=|<=|\.\.=?|[-+*/%^&@?$~]")]
    Operator,
}

impl Kind {
    pub fn is_opening(self) -> bool {
        matches!(self, Self::OpenParen | Self::OpenBracket | Self::OpenBrace)
    }

    pub fn is_closing(self) -> bool {
        self.get_opening_kind().is_some()
    }

    fn get_opening_kind(self) -> Option<Self> {
        match self {
            Self::CloseParen => Some(Self::OpenParen),
            Self::CloseBracket => Some(Self::OpenBracket),
            Self::CloseBrace => Some(Self::OpenBrace),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
    /// For an opening delimiter, the index of the last token of its group. Otherwise, the token's
    /// own index.
    pub last: u32,
}

#[derive(Default)]
pub struct Tokens {
    pub tokens: Vec<Token>,
    /// Plain `//` comments, each with the index of the token after it.
    pub comments: Vec<(Span, usize)>,
    /// The maximum delimiter nesting depth.
    pub depth: usize,
    /// The first lexical error. `tokens` is still usable: an unclosed group ends with its parent.
    pub error: Option<SyntaxError>,
}

/// The length of the byte order mark, shebang line and frontmatter, which are not Rust tokens.
pub fn measure_preamble(text: &str) -> usize {
    let mut code = text.strip_prefix('\u{feff}').unwrap_or(text);
    if code.strip_prefix("#!").is_some_and(|rest| !rest.trim_start().starts_with('[')) {
        code = code.trim_start_matches(|character| character != '\n');
    }
    text.len() - skip_frontmatter(code).unwrap_or(code).len()
}

/// The text after the frontmatter of a script, which is between two equal fences of dashes.
fn skip_frontmatter(code: &str) -> Option<&str> {
    let code = code.trim_start();
    let (fence, rest) = code.split_at(code.find(|character| character != '-')?);
    fence.starts_with("---").then(|| Some(rest.split_once(&format!("\n{fence}"))?.1))?
}

pub fn tokenize(text: &str) -> Tokens {
    let mut out = Tokens { tokens: Vec::with_capacity(text.len() / 4), ..Tokens::default() };
    let mut open: Vec<usize> = Vec::new();
    let mut lexer = Kind::lexer(text.as_bytes());
    lexer.bump(measure_preamble(text));
    while let Some(kind) = lexer.next() {
        let span = Span::new(lexer.span());
        let index = out.tokens.len();
        match kind {
            Err(()) => out.record_error(span, "invalid or unterminated token"),
            Ok(Kind::BlockComment) => {}
            Ok(Kind::LineComment) if matches!(lexer.slice().get(2), Some(b'/' | b'!')) => {}
            Ok(Kind::LineComment) => out.comments.push((span, index)),
            Ok(kind) => {
                if kind.is_opening() {
                    open.push(index);
                    out.depth = out.depth.max(open.len());
                } else if kind.is_closing() && !out.close_group(&mut open, kind, span) {
                    continue;
                }
                out.tokens.push(Token { kind, span, last: index as u32 });
            }
        }
    }
    let last = out.tokens.len().saturating_sub(1);
    for index in open.into_iter().rev() {
        out.report_unclosed(index, last);
    }
    out
}

/// Replaces each comment in `text` with spaces, which preserves byte offsets.
pub fn blank_comments(text: &str) -> String {
    let (mut blanked, mut lexer) =
        (String::with_capacity(text.len()), Kind::lexer(text.as_bytes()));
    while let Some(kind) = lexer.next() {
        if let Ok(Kind::LineComment | Kind::BlockComment) = kind {
            blanked.push_str(&text[blanked.len()..lexer.span().start]);
            blanked.push_str(&" ".repeat(lexer.span().len()));
        }
    }
    let rest = &text[blanked.len()..];
    blanked + rest
}

impl Tokens {
    fn record_error(&mut self, span: Span, message: &str) {
        self.error.get_or_insert_with(|| SyntaxError { span, message: message.into() });
    }

    fn report_unclosed(&mut self, index: usize, last: usize) {
        self.tokens[index].last = last as u32;
        self.record_error(self.tokens[index].span, "unclosed delimiter");
    }

    /// Matches a closing delimiter. A `}` also ends the unclosed `(` and `[` groups in its block.
    fn close_group(&mut self, open: &mut Vec<usize>, kind: Kind, span: Span) -> bool {
        let close_index = self.tokens.len();
        while let Some(&top) = open.last() {
            if Some(self.tokens[top].kind) == kind.get_opening_kind() {
                self.tokens[top].last = close_index as u32;
                open.pop();
                return true;
            }
            if kind != Kind::CloseBrace {
                break;
            }
            self.report_unclosed(top, close_index - 1);
            open.pop();
        }
        self.record_error(span, "unexpected closing delimiter");
        false
    }
}

fn lex_line_comment(lexer: &mut Lexer<Kind>) {
    let rest = lexer.remainder();
    lexer.bump(memchr::memchr(b'\n', rest).unwrap_or(rest.len()));
}

/// Advances by `length`. An unterminated token consumes the rest of the file, so lexing stays
/// linear.
fn finish_token(lexer: &mut Lexer<Kind>, length: Option<usize>) -> bool {
    lexer.bump(length.unwrap_or(lexer.remainder().len()));
    length.is_some()
}

fn lex_block_comment(lexer: &mut Lexer<Kind>) -> bool {
    let rest = lexer.remainder();
    let (mut depth, mut offset) = (1, 0);
    while depth > 0 && offset < rest.len() {
        match &rest[offset..] {
            [b'/', b'*', ..] => (depth, offset) = (depth + 1, offset + 2),
            [b'*', b'/', ..] => (depth, offset) = (depth - 1, offset + 2),
            _ => offset += 1,
        }
    }
    finish_token(lexer, (depth == 0).then_some(offset))
}

fn lex_string(lexer: &mut Lexer<Kind>) -> bool {
    let rest = lexer.remainder();
    let mut escaped = usize::MAX;
    let quote = memchr::memchr2_iter(b'"', b'\\', rest).find(|&offset| {
        if offset != escaped && rest[offset] == b'\\' {
            escaped = offset + 1;
        }
        offset != escaped && rest[offset] == b'"'
    });
    finish_token(lexer, quote.map(|offset| offset + 1))
}

fn lex_raw_string(lexer: &mut Lexer<Kind>) -> bool {
    let mut terminator = vec![b'"'];
    terminator.extend(lexer.slice().iter().filter(|&&byte| byte == b'#'));
    let end = memchr::memmem::find(lexer.remainder(), &terminator);
    finish_token(lexer, end.map(|offset| offset + terminator.len()))
}

/// Whether an identifier in `text` satisfies `is_match`, which implies that it contains `needle`.
/// Comments and literals do not count.
pub fn has_identifier(text: &str, needle: &str, is_match: impl Fn(&str) -> bool) -> bool {
    let mut lexer = Kind::lexer(text.as_bytes());
    lexer.bump(measure_preamble(text));
    memchr::memmem::find(text.as_bytes(), needle.as_bytes()).is_some()
        && lexer.spanned().any(|(kind, span)| kind == Ok(Kind::Ident) && is_match(&text[span]))
}
