//! Formats source text and numbers for labels.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::report::sanitize_text;

/// Returns `text` as one sanitized line of at most `max_width` columns.
pub fn abbreviate_text(text: &str, max_width: usize) -> String {
    let words: Vec<_> = text.split_whitespace().take(max_width).collect();
    let line = words.join(" ").replace("( ", "(").replace(", )", ")").replace(" )", ")");
    let line = sanitize_text(&line);
    if line.width() <= max_width {
        return line.into_owned();
    }
    let mut width = 0;
    let fits = |character: &char| {
        width += character.width().unwrap_or(0);
        width < max_width
    };
    line.chars().take_while(fits).collect::<String>().trim_end().to_owned() + "…"
}

/// Formats `value` as an integer with thousands separators, or from 10^12 as a power of ten.
pub fn format_number(value: f64) -> String {
    if value >= 1e12 {
        return format!("over 10^{}", value.min(f64::MAX).log10().floor());
    }
    let digits = format!("{value:.0}");
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}
