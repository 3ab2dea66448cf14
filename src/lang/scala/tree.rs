//! Parses a file within the input limits, and navigates its syntax tree.

use tree_sitter::{Node, Parser, Tree};

use super::scan;
use crate::source::{MAX_BRACKETS, MAX_CHAIN, Span, SyntaxError};

/// A method call is two nodes, and a bracket with its statement is at most four.
const MAX_TREE_DEPTH: usize = 2 * MAX_CHAIN + 4 * MAX_BRACKETS;

pub struct ParsedFile {
    pub tree: Tree,
    pub errors: Vec<SyntaxError>,
    /// Complete only if the file may have a directive.
    pub comments: Vec<Span>,
}

/// Fails if `text` exceeds a limit.
pub fn parse_file(text: &str) -> Result<ParsedFile, SyntaxError> {
    if let Some(span) = scan::find_deep_bracket(text, MAX_BRACKETS) {
        let message = format!("brackets nest more than {MAX_BRACKETS} deep");
        return Err(SyntaxError { span, message });
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_scala::LANGUAGE.into()).expect("the grammar is compatible");
    let tree = parser.parse(text, None).expect("the parser has a language");
    let (mut errors, mut comments) = (Vec::new(), Vec::new());
    let has_directives = text.contains("lineage:");
    let mut pending = vec![(tree.root_node(), 0)];
    let (mut cursor, mut package_count) = (tree.walk(), 0);
    while let Some((node, depth)) = pending.pop() {
        let span = get_span(node);
        package_count += usize::from(node.kind() == "package_clause");
        if let Some(message) = find_exceeded_limit(node, depth, package_count) {
            return Err(SyntaxError { span: Span { end: span.start, ..span }, message });
        } else if node.is_missing() {
            errors.push(SyntaxError { span, message: format!("expected `{}`", node.kind()) });
        } else if node.is_error() {
            errors.push(SyntaxError { span, message: "invalid Scala syntax".into() });
        } else if node.is_extra() {
            comments.push(span);
        }
        let is_small = depth + node.descendant_count() <= MAX_BRACKETS;
        if !is_small || node.has_error() || has_directives {
            pending.extend(node.children(&mut cursor).map(|child| (child, depth + 1)));
        }
    }
    drop(cursor);
    comments.reverse();
    Ok(ParsedFile { tree, errors, comments })
}

/// The clauses of a `for` and package clauses nest as brackets do.
fn find_exceeded_limit(node: Node, depth: usize, package_count: usize) -> Option<String> {
    let clause_count = if node.kind() == "enumerators" { node.named_child_count() } else { 0 };
    if depth > MAX_TREE_DEPTH {
        Some(format!("an expression chains more than {MAX_CHAIN} operations"))
    } else if clause_count > MAX_BRACKETS {
        Some(format!("a `for` has more than {MAX_BRACKETS} clauses"))
    } else {
        (package_count > MAX_BRACKETS)
            .then(|| format!("packages nest more than {MAX_BRACKETS} deep"))
    }
}

pub fn get_span(node: Node) -> Span {
    Span::new(node.byte_range())
}

/// Whether `node` is not punctuation, a keyword, a comment or an `end` marker.
fn is_significant(node: &Node) -> bool {
    node.is_named() && !matches!(node.kind(), "comment" | "block_comment" | "end_marker")
}

pub fn list_children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).filter(is_significant).collect()
}

pub fn get_first_child(node: Node) -> Option<Node> {
    node.children(&mut node.walk()).find(is_significant)
}

/// Finds a child by its kind, which for a keyword or a punctuation mark is its text.
pub fn find_child<'tree>(node: Node<'tree>, kind: &str) -> Option<Node<'tree>> {
    node.children(&mut node.walk()).find(|child| child.kind() == kind)
}

pub fn list_field<'tree>(node: Node<'tree>, field: &str) -> Vec<Node<'tree>> {
    node.children_by_field_name(field, &mut node.walk()).filter(is_significant).collect()
}

pub fn get_field<'tree>(node: Node<'tree>, field: &str) -> Option<Node<'tree>> {
    node.children_by_field_name(field, &mut node.walk()).find(is_significant)
}

/// Whether the definition `node` has a modifier, such as `implicit` or `access_modifier`.
pub fn find_modifier<'tree>(node: Node<'tree>, kind: &str) -> Option<Node<'tree>> {
    find_child(find_child(node, "modifiers")?, kind)
}
