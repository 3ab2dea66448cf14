//! Decodes Python and Scala files, which need not be UTF-8.

use std::path::Path;
use std::{fs, io};

use encoding_rs::{Encoding, UTF_8};

/// Uses the encoding that a byte order mark or a PEP 263 comment declares, and else UTF-8. Invalid
/// bytes, which are normally in comments and strings, become U+FFFD.
pub fn read_source(path: &Path) -> io::Result<String> {
    let bytes = match String::from_utf8(fs::read(path)?) {
        Ok(text) => return Ok(text),
        Err(error) => error.into_bytes(),
    };
    let mut first_lines = bytes.split(|&byte| byte == b'\n').take(2);
    let encoding = first_lines.find_map(parse_declaration).unwrap_or(UTF_8);
    Ok(encoding.decode(&bytes).0.into_owned())
}

/// The encoding in a line such as `# -*- coding: latin-1 -*-`.
fn parse_declaration(line: &[u8]) -> Option<&'static Encoding> {
    let line = String::from_utf8_lossy(line);
    let (_, rest) = line.trim_start().strip_prefix('#')?.split_once("coding")?;
    let label = rest.strip_prefix([':', '='])?.split_whitespace().next()?;
    // Python's `latin-1` is `latin1` in the Encoding Standard.
    Encoding::for_label(label.replace("latin-", "latin").as_bytes())
}
