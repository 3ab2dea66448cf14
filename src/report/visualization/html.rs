//! Escapes source text for HTML and SVG.

use crate::report::sanitize_text;

/// Escapes `line` for an element's content or a double-quoted attribute value.
pub fn escape_html(line: &str) -> String {
    // XML cannot represent these two code points.
    let line = sanitize_text(line).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    html_escape::encode_double_quoted_attribute(&line).into_owned()
}

/// Escapes `line`, and puts the text between backticks in `code` elements.
pub fn render_message(line: &str) -> String {
    let render_part = |(index, part)| match index % 2 {
        0 => escape_html(part),
        _ => format!("<code>{}</code>", escape_html(part)),
    };
    line.split('`').enumerate().map(render_part).collect()
}
