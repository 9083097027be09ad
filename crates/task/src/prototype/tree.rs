//! Parsing with tree-sitter, and ways around its trees.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

/// Recovering from errors can take time that grows with the square of the text.
const TIME_TO_OUTLINE: Duration = Duration::from_secs(10);

fn parser(grammar: impl Into<tree_sitter::Language>) -> Parser {
    let mut parser = Parser::new();
    parser.set_language(&grammar.into()).expect("the grammars suit the parser");
    parser
}

pub fn parse(text: &str, grammar: impl Into<tree_sitter::Language>) -> Tree {
    parser(grammar).parse(text, None).expect("nothing cancels parsing")
}

/// A text that takes too long gives a tree with an error and nothing else.
pub(super) fn parse_in_time(text: &str, grammar: impl Into<tree_sitter::Language> + Copy) -> Tree {
    let start = Instant::now();
    let mut watch = |_: &ParseState| match start.elapsed() < TIME_TO_OUTLINE {
        true => ControlFlow::Continue(()),
        false => ControlFlow::Break(()),
    };
    let options = ParseOptions::new().progress_callback(&mut watch);
    let mut read = |at, _| text.as_bytes().get(at..).unwrap_or_default();
    parser(grammar)
        .parse_with_options(&mut read, None, Some(options))
        .unwrap_or_else(|| parse(")", grammar))
}

/// Without comments.
pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|it| !it.is_extra()).collect()
}

pub fn fields<'a>(node: Node<'a>, name: &str) -> Vec<Node<'a>> {
    node.children_by_field_name(name, &mut node.walk()).filter(Node::is_named).collect()
}

/// The node and all below it, in the order of the text.
pub fn descendants(node: Node) -> Vec<Node> {
    let (mut found, mut pending) = (Vec::new(), vec![node]);
    while let Some(next) = pending.pop() {
        found.push(next);
        pending.extend(children(next).into_iter().rev());
    }
    found
}

pub fn ancestors(node: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(node.parent(), Node::parent)
}

/// The nearest ancestors. Each costs a walk from the root, which a very deep tree would make slow.
pub(super) fn enclosing(node: Node) -> impl Iterator<Item = Node> {
    ancestors(node).take(24)
}

pub(super) fn child_of_kind<'a>(node: Node<'a>, kind: &str) -> Option<Node<'a>> {
    children(node).into_iter().find(|it| it.kind() == kind)
}

/// The text of a field, or nothing.
pub(super) fn field_text<'a>(node: Node, name: &str, text: &'a str) -> &'a str {
    node.child_by_field_name(name).map_or("", |it| &text[it.byte_range()])
}

pub(super) fn line_of(node: Node) -> usize {
    node.start_position().row + 1
}
