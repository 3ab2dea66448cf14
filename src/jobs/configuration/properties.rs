//! Reads Java properties files, including `spark-defaults.conf`.

use encoding_rs::UTF_8;
use java_properties::{LineContent, PropertiesIter};

use super::Entry;
use super::format::Format;
use super::read::{Reader, is_job_key};
use super::template::UNKNOWN;
use super::text::Text;
use crate::jobs::spelling::BYTE_ORDER_MARK;

impl Reader<'_> {
    pub(super) fn read_properties(&mut self, text: &Text, format: Format) {
        let content = text.trim_start_matches(BYTE_ORDER_MARK);
        // As in Java, a lone CR ends a line.
        let lines =
            content.split('\n').flat_map(|it| it.strip_suffix('\r').unwrap_or(it).split('\r'));
        let lines: Vec<_> = lines.map(str::trim_ascii).collect();
        for line in PropertiesIter::new_with_encoding(content.as_bytes(), UTF_8) {
            let number = line.as_ref().map_or_else(|e| e.line_number(), |l| Some(l.line_number()));
            let line_text = number.and_then(|it| lines.get(it - 1).copied()).unwrap_or(&text[..0]);
            let at = text.get_part(line_text).get_location();
            match line.map(|line| line.consume_content()) {
                // A template statement such as `{% if large %}` is not a property.
                Ok(_) if line_text.starts_with("{%") => {}
                Ok(LineContent::KVPair(mut key, value)) => {
                    let follows_mark = number == Some(1) && content.len() < text.len();
                    if follows_mark && format == Format::Properties && key.starts_with("spark.") {
                        key.insert(0, BYTE_ORDER_MARK);
                    }
                    let may_be_hocon =
                        format == Format::Conf && value.contains(['"', '#', ',', '/']);
                    let value =
                        if may_be_hocon { UNKNOWN.into() } else { value.trim_ascii().into() };
                    self.add_entry(Entry::new(key, value, at));
                }
                Err(_) if is_job_key(line_text) => {
                    self.report_problem(at, "`\\u` must be followed by 4 hex digits".into())
                }
                Ok(LineContent::Comment(_)) | Err(_) => {}
            }
        }
    }
}
