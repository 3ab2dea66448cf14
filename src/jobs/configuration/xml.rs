//! Reads Hadoop's XML format, as its `Configuration` class does.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use roxmltree::{Document, Error, Node, ParsingOptions};

use super::Entry;
use super::read::Reader;
use super::template::{ConditionalRanges, UNKNOWN};
use super::text::Text;
use crate::source::{FileId, Location, MAX_FILE_BYTES};

const MAX_INCLUDES: usize = 100;
/// The maximum number of entities that roxmltree expands for one reference.
const MAX_EXPANSIONS_PER_REFERENCE: usize = 256;

/// Returns the encoding that a document declares. A byte order mark overrides it during decoding.
pub(super) fn detect_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    match bytes {
        [b'<', 0, ..] => Some(UTF_16LE),
        [0, b'<', ..] => Some(UTF_16BE),
        _ => {
            let declaration = bytes.strip_prefix(b"<?xml")?.split(|&byte| byte == b'>').next()?;
            let (_, rest) = str::from_utf8(declaration).ok()?.split_once("encoding")?;
            Encoding::for_label(rest.split(['"', '\'']).nth(1)?.as_bytes())
                .map(Encoding::output_encoding)
        }
    }
}

impl Reader<'_> {
    /// Reads the document `text`. `includers` is the chain of files that include it.
    pub(super) fn read_xml(&mut self, text: &Text, includers: &[FileId]) {
        let locate = |node: Node| text.slice(node.range()).get_location();
        let document = match parse_document(text) {
            Ok(document) => document,
            Err((at, message)) => return self.report_malformed(text, at, &message),
        };
        let root = document.root_element();
        // Other tools, such as Maven, also have `<configuration>` elements.
        let is_hadoop_file = self.configuration.site.is_some() || !includers.is_empty();
        match root.tag_name().name() {
            "workflow-app" => return self.read_workflow(text, root),
            name if name != "configuration" && !is_hadoop_file => return,
            _ => {}
        }
        let conditionals = ConditionalRanges::find(text);
        let mut pending = vec![root];
        while let Some(node) = pending.pop() {
            // Hadoop matches an element by its local name, at any depth.
            match node.tag_name().name() {
                "property" => {
                    let Some((key, value, value_node)) = read_property(node) else { continue };
                    let is_final =
                        read_field(node, "final").is_some_and(|(flag, _)| flag == "true");
                    self.add_entry(Entry { key, value, location: locate(value_node), is_final });
                }
                // The maximum allocation of one queue in `fair-scheduler.xml`.
                key @ "maxContainerAllocation" => {
                    self.add_entry(Entry::new(key.into(), collect_text(node), locate(node)));
                }
                "include" => {
                    let href = node.attribute("href");
                    let href = href.filter(|_| !conditionals.contains(node.range().start));
                    let fallback = node.children().find(|it| it.tag_name().name() == "fallback");
                    let stack = [includers, &[locate(node).file]].concat();
                    match (self.read_include(href, &stack), fallback) {
                        (Ok(()), _) => {}
                        (Err(_), Some(fallback)) => pending.extend(fallback.children().rev()),
                        (Err(message), None) => self.report_problem(locate(node), message),
                    }
                }
                _ if node.is_text() => {
                    self.configuration.has_unknown_keys |=
                        node.text().is_some_and(|text| text.contains("{{"))
                }
                _ => pending.extend(node.children().rev()),
            }
        }
    }

    /// Reads the included file `href`. A URL, a placeholder or a file outside the checked tree is
    /// not opened, and the keys that it sets are unknown.
    fn read_include(&mut self, href: Option<&str>, includers: &[FileId]) -> Result<(), String> {
        if self.included.len() == MAX_INCLUDES {
            return Err(format!("it includes more than {MAX_INCLUDES} files"));
        }
        let href = href.filter(|href| !href.contains([':', '{', UNKNOWN]));
        // Hadoop searches the class path first, which has the directory of the outermost file.
        let result = href.and_then(|href| match self.open_relative(includers[0], href) {
            Some(Ok(text)) => Some(Ok(text)),
            _ => self.open_relative(includers[includers.len() - 1], href),
        });
        let (Some(href), Some(result)) = (href, result) else {
            self.configuration.has_unknown_keys = true;
            return Ok(());
        };
        let text = result.map_err(|error| format!("cannot include `{href}`: {error}"))?;
        let file = text.get_location().file;
        if includers.contains(&file) {
            return Err(format!("`{href}` includes itself"));
        }
        self.included.push(file);
        self.read_xml(&text, includers);
        Ok(())
    }
}

fn parse_document(text: &Text) -> Result<Document<'_>, (Location, String)> {
    let get_value_length = |entity: &str| {
        let value = &entity[entity.find(['"', '\''])?..];
        Some(value[1..].find(&value[..1]).unwrap_or(text.len()))
    };
    let longest = text.split("<!ENTITY").skip(1).filter_map(get_value_length).max().unwrap_or(0);
    let expanded =
        (longest * MAX_EXPANSIONS_PER_REFERENCE).saturating_mul(text.matches('&').count());
    if expanded as u64 > MAX_FILE_BYTES {
        let message = format!("its entities may expand to over {} MiB", MAX_FILE_BYTES >> 20);
        return Err((text.locate_position(1, 1), message));
    }
    let options = ParsingOptions {
        allow_dtd: true,
        // An external entity is not opened, and expands to a placeholder.
        entity_resolver: Some(&|_, _| Ok(Some("{{}}"))),
        ..ParsingOptions::default()
    };
    Document::parse_with_options(text, options).map_err(|error| {
        let at = text.locate_position(error.pos().row as usize, error.pos().col as usize);
        (at, format!("malformed XML: {}", describe_error(&error)))
    })
}

/// Describes `error` without quoting the document. The message of `error` itself can contain a part
/// of a secret, such as `word` for the value `pass&word;`.
fn describe_error(error: &Error) -> &'static str {
    match error {
        Error::UnknownEntityReference(..) | Error::MalformedEntityReference(_) => {
            "invalid entity reference (write a literal `&` as `&amp;`)"
        }
        Error::EntityReferenceLoop(_) => "entities are recursive or too deeply nested",
        Error::UnexpectedCloseTag(..) => "the closing tag does not match the open element",
        Error::UnknownNamespace(..) => "undeclared namespace prefix",
        Error::DuplicatedAttribute(..) | Error::DuplicatedNamespace(..) => "duplicate attribute",
        Error::UnexpectedDeclaration(_) => "the `<?xml` declaration must start the file",
        Error::InvalidComment(_) => "a comment contains `--`",
        Error::NoRootNode => "no root element",
        Error::UnclosedRootNode | Error::UnexpectedEndOfStream => "unexpected end of file",
        _ => "unexpected character",
    }
}

/// Returns the key and the value of a `<property>`, and the element that contains the value.
pub(super) fn read_property<'a, 'i>(
    node: Node<'a, 'i>,
) -> Option<(String, Option<String>, Node<'a, 'i>)> {
    let (value, value_node) = read_field(node, "value").unzip();
    Some((read_field(node, "name")?.0.trim_ascii().into(), value, value_node.unwrap_or(node)))
}

/// Returns the text of the last non-empty child element `name`, or else of the attribute `name`.
fn read_field<'a, 'i>(property: Node<'a, 'i>, name: &str) -> Option<(String, Node<'a, 'i>)> {
    let children = property.children().rev().filter(|child| child.tag_name().name() == name);
    let attribute = property.attribute(name).map(|text| (text.to_owned(), property));
    children
        .map(|child| (collect_text(child), child))
        .chain(attribute)
        .find(|(text, _)| !text.is_empty())
}

pub(super) fn collect_text(element: Node) -> String {
    element.children().filter(Node::is_text).filter_map(|text| text.text()).collect()
}
