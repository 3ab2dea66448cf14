//! Parses YAML, and JSON as a subset of it, into a tree with source positions.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, ScanError};

use crate::jobs::configuration::UNKNOWN;
use crate::jobs::configuration::text::Text;

pub type NodeId = usize;

/// An alias is the id of its anchor's node, so a node can have several parents.
enum Node {
    Scalar(String, Range<usize>),
    Sequence(Vec<NodeId>),
    /// Keys and values, with merge keys resolved.
    Mapping(Vec<(NodeId, NodeId)>),
}

pub struct Tree<'t> {
    text: &'t Text,
    nodes: Vec<Node>,
    pub roots: Vec<NodeId>,
}

impl<'t> Tree<'t> {
    pub fn parse(text: &'t Text) -> Result<Self, ScanError> {
        let mut tree = Self { text, nodes: Vec::new(), roots: Vec::new() };
        // The parser counts characters. Each entry has the extra bytes before a character index.
        let mut extra_bytes = vec![(0, 0)];
        for (index, (offset, character)) in
            text.char_indices().enumerate().filter(|it| !it.1.1.is_ascii())
        {
            extra_bytes.push((index + 1, offset + character.len_utf8() - index - 1));
        }
        let to_offset = |marker: Marker| {
            let entry = extra_bytes.partition_point(|&(index, _)| index <= marker.index()) - 1;
            text.floor_char_boundary(marker.index() + extra_bytes[entry].1)
        };
        let (mut open, mut anchors) = (Vec::<(usize, Vec<NodeId>)>::new(), FxHashMap::default());
        for event in Parser::new_from_str(text) {
            let (event, span) = event?;
            let range = to_offset(span.start)..to_offset(span.end).max(to_offset(span.start));
            let (anchor, node) = match event {
                Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                    open.push((anchor, Vec::new()));
                    continue;
                }
                Event::Alias(anchor) if let Some(&id) = anchors.get(&anchor) => {
                    open.last_mut().map_or(&mut tree.roots, |parent| &mut parent.1).push(id);
                    continue;
                }
                Event::Alias(_) => (0, Node::Scalar(UNKNOWN.into(), range)),
                Event::Scalar(value, style, anchor, tag) => {
                    // CloudFormation computes a value with a tag, such as `!Ref Memory`.
                    let is_computed = tag.is_some_and(|tag| !tag.is_yaml_core_schema());
                    let is_null =
                        style == ScalarStyle::Plain && ["", "~", "null"].contains(&&*value);
                    let value = if is_computed || is_null { UNKNOWN.into() } else { value.into() };
                    (anchor, Node::Scalar(value, range))
                }
                Event::SequenceEnd if let Some((anchor, items)) = open.pop() => {
                    (anchor, Node::Sequence(items))
                }
                Event::MappingEnd if let Some((anchor, items)) = open.pop() => {
                    (anchor, tree.create_mapping(&items))
                }
                _ => continue,
            };
            anchors.insert(anchor, tree.nodes.len());
            open.last_mut().map_or(&mut tree.roots, |parent| &mut parent.1).push(tree.nodes.len());
            tree.nodes.push(node);
        }
        Ok(tree)
    }

    /// `items` alternates between keys and values. Of two equal keys, the last has precedence, and a
    /// key that `<<` merges has the lowest.
    fn create_mapping(&self, items: &[NodeId]) -> Node {
        let pairs = items.as_chunks().0.iter().map(|&[key, value]| (key, value));
        let (merges, own): (Vec<_>, Vec<_>) =
            pairs.partition(|&(key, _)| self.get_str(key) == "<<");
        let sources = merges
            .iter()
            .flat_map(|(_, value)| std::iter::once(value).chain(self.get_items(*value)));
        let merged = sources.flat_map(|&source| self.get_entries(source).iter().rev().copied());
        let mut seen = FxHashSet::default();
        let mut entries: Vec<_> = own
            .into_iter()
            .rev()
            .chain(merged)
            .filter(|&(key, _)| seen.insert(self.get_str(key)))
            .collect();
        entries.reverse();
        Node::Mapping(entries)
    }

    /// Returns `""` for a collection.
    pub fn get_str(&self, id: NodeId) -> &str {
        if let Node::Scalar(value, _) = &self.nodes[id] { value } else { "" }
    }

    pub fn get_text(&self, id: NodeId) -> Option<Text> {
        let Node::Scalar(value, range) = &self.nodes[id] else { return None };
        Some(self.text.slice(range.clone()).align(value))
    }

    pub fn get_items(&self, id: NodeId) -> &[NodeId] {
        if let Node::Sequence(items) = &self.nodes[id] { items } else { &[] }
    }

    pub fn get_entries(&self, id: NodeId) -> &[(NodeId, NodeId)] {
        if let Node::Mapping(entries) = &self.nodes[id] { entries } else { &[] }
    }

    /// Returns the key and the value of the entry `name`, in any case.
    pub fn find_entry(&self, id: NodeId, name: &str) -> Option<(NodeId, NodeId)> {
        self.get_entries(id)
            .iter()
            .copied()
            .find(|&(key, _)| self.get_str(key).eq_ignore_ascii_case(name))
    }

    pub fn find_value(&self, id: NodeId, name: &str) -> Option<NodeId> {
        self.find_entry(id, name).map(|(_, value)| value)
    }
}
