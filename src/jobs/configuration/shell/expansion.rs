//! Expands quotes, variables and arithmetic in shell words.

use std::ops::Range;

use tree_sitter::Node;

use super::{MAX_DEPTH, PARAMETERS, Shell, list_children};
use crate::jobs::configuration::MAX_VALUE_BYTES;
use crate::jobs::configuration::text::Text;

#[derive(Clone)]
pub struct Word {
    pub text: Text,
    /// Whether the word comes from an expansion that can produce several words.
    pub may_be_several: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    Quoted,
    Unquoted,
}

/// The words of an expansion.
#[derive(Default)]
struct Fields {
    words: Vec<Word>,
    /// Whether further text extends the last word.
    is_open: bool,
}

impl Fields {
    fn push(&mut self, text: Text) -> &mut Word {
        match std::mem::replace(&mut self.is_open, true) && !self.words.is_empty() {
            true => {
                let word = self.words.last_mut().expect("`words` is not empty");
                word.text.push(&text);
                if word.text.len() > MAX_VALUE_BYTES {
                    word.text = Text::new_unknown(text.get_location());
                }
                word
            }
            false => self.words.push_mut(Word { text, may_be_several: false }),
        }
    }

    /// Appends the `elements` of a variable, which are split at whitespace unless they are quoted.
    fn push_elements(&mut self, elements: Vec<Text>, quoting: Quoting) {
        for (index, element) in elements.into_iter().enumerate() {
            self.is_open &= index == 0;
            if quoting == Quoting::Quoted {
                self.push(element);
                continue;
            }
            for (index, part) in element.split([' ', '\t', '\n']).enumerate() {
                self.is_open &= index == 0;
                if !part.is_empty() {
                    self.push(element.get_part(part)).may_be_several = true;
                }
            }
        }
    }
}

/// Removes each backslash that precedes a character for which `is_special` holds.
fn unescape(text: &Text, is_special: fn(char) -> bool) -> Text {
    let mut characters = text.char_indices();
    let edits = std::iter::from_fn(|| {
        loop {
            let (offset, _) = characters.find(|&(_, character)| character == '\\')?;
            match characters.next()?.1 {
                '\n' => return Some((offset..offset + 2, "")),
                next if is_special(next) => return Some((offset..offset + 1, "")),
                _ => {}
            }
        }
    });
    text.replace_ranges(edits)
}

/// Joins `words` with spaces.
pub fn join_words(words: &[Word]) -> Option<Text> {
    let mut text = words.first()?.text.clone();
    for word in &words[1..] {
        text.push_str(" ");
        text.push(&word.text);
    }
    Some(text)
}

impl Shell<'_, '_> {
    pub(super) fn expand_words(&mut self, script: &Text, nodes: &[Node]) -> Vec<Word> {
        let mut fields = Fields::default();
        for &node in nodes {
            fields.is_open = false;
            self.expand(script, node, Quoting::Unquoted, &mut fields);
        }
        fields.words
    }

    /// Expands `node` without word splitting, as in an assignment.
    pub(super) fn expand_string(&mut self, script: &Text, node: Node) -> Text {
        let mut fields = Fields::default();
        self.expand(script, node, Quoting::Quoted, &mut fields);
        join_words(&fields.words).unwrap_or_else(|| script.slice(node.end_byte()..node.end_byte()))
    }

    fn expand(&mut self, script: &Text, node: Node, quoting: Quoting, fields: &mut Fields) {
        let range = node.byte_range();
        let source = script.slice(range.clone());
        let unknown = Text::new_unknown(source.get_location());
        let inner = (range.len() >= 2 && source.ends_with(['"', '\'']))
            .then(|| range.start + 1..range.end - 1);
        self.depth += 1;
        match (node.kind(), inner) {
            _ if self.depth >= MAX_DEPTH => _ = fields.push(unknown),
            ("concatenation" | "command_name", _) => {
                for child in node.children(&mut node.walk()) {
                    self.expand(script, child, quoting, fields);
                }
            }
            ("raw_string", Some(inner)) => _ = fields.push(script.slice(inner)),
            ("string", Some(inner)) => self.expand_quoted(script, node, inner, fields),
            ("heredoc_body", _) => self.expand_quoted(script, node, range, fields),
            ("simple_expansion" | "expansion", _) => {
                let reference = source.trim_start().trim_start_matches('$');
                let reference = reference
                    .strip_prefix('{')
                    .and_then(|it| it.strip_suffix('}'))
                    .unwrap_or(reference);
                let elements = self.expand_parameter(&source.get_part(reference));
                let is_list = reference.contains('@');
                fields.push_elements(elements.unwrap_or_else(|| vec![unknown]), quoting);
                fields
                    .words
                    .iter_mut()
                    .next_back()
                    .into_iter()
                    .for_each(|it| it.may_be_several |= is_list);
            }
            ("arithmetic_expansion", _) => {
                let value = self.evaluate_arithmetic(script, node, self.depth);
                fields.push(
                    value.map_or(unknown, |it| Text::new(&it.to_string(), source.get_location())),
                );
            }
            ("word" | "number" | "variable_name", _) if node.named_child_count() == 0 => {
                fields.push(unescape(&source, |_| true));
            }
            _ if !node.is_named() => _ = fields.push(source),
            _ => {
                self.run(script, node, None);
                fields.push_elements(vec![unknown], quoting);
            }
        }
        self.depth -= 1;
    }

    /// Expands the text in `range`, which is the inside of a string or a here-document.
    fn expand_quoted(
        &mut self,
        script: &Text,
        node: Node,
        range: Range<usize>,
        fields: &mut Fields,
    ) {
        let mut offset = range.start;
        let read_literal = |range| unescape(&script.slice(range), |next| "$`\"\\".contains(next));
        for child in list_children(node).into_iter().filter(|it| !it.kind().ends_with("_content")) {
            // The range of an expansion can include the whitespace before it.
            let start = child.end_byte() - script[child.byte_range()].trim_start().len();
            if start > offset {
                fields.push(read_literal(offset..start));
            }
            self.expand(script, child, Quoting::Quoted, fields);
            offset = child.end_byte();
        }
        if offset < range.end || range.is_empty() {
            fields.push(read_literal(offset..range.end));
        }
    }

    /// Returns the elements of `${reference}`, if they are known.
    fn expand_parameter(&self, reference: &Text) -> Option<Vec<Text>> {
        let operator =
            reference.trim_start_matches(|next: char| next.is_ascii_alphanumeric() || next == '_');
        let name = &reference[..reference.len() - operator.len()];
        let elements = match (name.parse::<usize>(), name, operator) {
            (_, "", "@" | "*") => return Some(self.variables.get(PARAMETERS)?.to_vec()),
            (Ok(position), ..) => {
                let parameters = self.variables.get(PARAMETERS)?;
                // An unknown parameter may be several words, which shifts the later ones.
                let preceding = parameters.get(..position.checked_sub(1)?).unwrap_or(parameters);
                (position <= parameters.len() || !preceding.iter().any(Text::is_unknown))
                    .then(|| &parameters[preceding.len()..])?
            }
            _ => &self.variables.get(name)?[..],
        };
        let value = elements.first().filter(|value| !value.is_empty()).cloned();
        match (operator, value) {
            ("[@]" | "[*]", _) => Some(elements.to_vec()),
            ("", value) => Some(vec![value.unwrap_or_else(|| reference.slice(0..0))]),
            (_, Some(value)) => {
                let keeps_value =
                    [":-", ":=", ":?", "-", "=", "?"].iter().any(|it| operator.starts_with(it));
                keeps_value.then(|| vec![value])
            }
            (_, None) => {
                let default = operator.strip_prefix(":-")?.trim_matches('"');
                (!default.contains(['$', '`', '\'', '"']))
                    .then(|| vec![reference.get_part(default)])
            }
        }
    }

    fn evaluate_arithmetic(&mut self, script: &Text, node: Node, depth: usize) -> Option<i64> {
        let children = if depth < MAX_DEPTH { list_children(node) } else { return None };
        let mut evaluate = |node| self.evaluate_arithmetic(script, node, depth + 1);
        match (node.kind(), &children[..]) {
            ("arithmetic_expansion" | "parenthesized_expression", &[inner]) => evaluate(inner),
            ("binary_expression", &[left, right]) => {
                let operator = script[left.end_byte()..right.start_byte()].trim();
                let (left, right) = (evaluate(left)?, evaluate(right)?);
                match operator {
                    "+" => left.checked_add(right),
                    "-" => left.checked_sub(right),
                    "*" => left.checked_mul(right),
                    "/" => left.checked_div(right),
                    _ => None,
                }
            }
            ("variable_name", _) => {
                self.variables.get(&script[node.byte_range()])?.first()?.parse().ok()
            }
            ("number" | "simple_expansion" | "expansion", _) => {
                self.expand_string(script, node).parse().ok()
            }
            _ => None,
        }
    }
}
