//! Keeps text from the checked code from being interpreted by a terminal or a CI runner.

use std::borrow::Cow;

/// Whether `character` is a control character or a bidirectional embedding, override or isolate.
pub fn is_control_or_bidi(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Replaces control characters, including line breaks, with U+FFFD.
pub fn sanitize_text(text: &str) -> Cow<'_, str> {
    match text.contains(is_control_or_bidi) {
        true => text.replace(is_control_or_bidi, "\u{fffd}").into(),
        false => text.into(),
    }
}

/// Disables GitHub Actions workflow commands in `text`. The runner recognizes `::` at the start of
/// a line, and `##[` anywhere.
pub fn escape_workflow_commands(text: &str) -> String {
    let escape_line = |line: &str| match line.trim_start().starts_with("::") {
        true => line.replacen(':', "\u{fffd}", 1),
        false => line.into(),
    };
    text.split_inclusive('\n').map(escape_line).collect::<String>().replace("##[", "#\u{fffd}[")
}
