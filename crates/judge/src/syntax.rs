//! One view of a source file for all the languages that harnesses are written in, and for Rust.

use fairlap_task::prototype::tree::parse;
pub(crate) use fairlap_task::prototype::tree::{ancestors, children, descendants, fields};
use fairlap_task::{Bindings, Expr, GO, JAVA, Language, PYTHON, RUST};
use tree_sitter::{Node, Tree};

const FUNCTIONS: [&str; 4] =
    ["function_definition", "function_item", "function_declaration", "method_declaration"];
const CALLS: [&str; 4] =
    ["call_expression", "call", "method_invocation", "object_creation_expression"];
/// Each with the fields that hold its target and its value.
const BINDINGS: [(&str, &str, &str); 9] = [
    ("init_declarator", "declarator", "value"),
    ("variable_declarator", "name", "value"),
    ("var_spec", "name", "value"),
    ("const_spec", "name", "value"),
    ("short_var_declaration", "left", "right"),
    ("assignment_statement", "left", "right"),
    ("assignment_expression", "left", "right"),
    ("assignment", "left", "right"),
    ("augmented_assignment", "left", "right"),
];
const LISTS: [&str; 5] =
    ["expression_list", "pattern_list", "tuple_pattern", "argument_list", "initializer_list"];

pub(crate) struct Source<'a> {
    pub(crate) text: &'a str,
    pub(crate) language: &'static Language,
    tree: Tree,
}

#[derive(Clone, Copy)]
pub(crate) struct Function<'a> {
    pub(crate) node: Node<'a>,
    pub(crate) name: &'a str,
    pub(crate) parameters: Node<'a>,
    pub(crate) body: Node<'a>,
}

#[derive(Clone)]
pub(crate) struct Call<'a> {
    pub(crate) node: Node<'a>,
    /// The last part of a qualified name.
    pub(crate) name: &'a str,
    pub(crate) arguments: Vec<Node<'a>>,
}

/// A plain name that is given a value, for the first time or anew.
#[derive(Clone, Copy)]
pub(crate) struct Binding<'a> {
    pub(crate) node: Node<'a>,
    pub(crate) target: Node<'a>,
    pub(crate) name: &'a str,
    pub(crate) value: Node<'a>,
}

/// A line's number, with its text.
pub(crate) fn quote(source: &str, number: usize) -> String {
    let text = source.lines().nth(number.saturating_sub(1)).unwrap_or_default();
    format!("line {number}: {}", text.trim().chars().take(100).collect::<String>())
}

/// The value in a line such as `// KEY = VALUE`.
pub(crate) fn comment<'a>(source: &'a str, key: &str) -> Option<&'a str> {
    source.lines().find_map(|line| {
        let comment =
            ["//", "/*", "!", "#"].iter().find_map(|mark| line.trim().strip_prefix(mark))?;
        let value =
            comment.trim_start().strip_prefix(key)?.trim_start().strip_prefix(['=', ':'])?;
        Some(value.trim_end_matches("*/").trim())
    })
}

pub(crate) fn holds(outer: Node, inner: Node) -> bool {
    outer.start_byte() <= inner.start_byte() && inner.end_byte() <= outer.end_byte()
}

/// The members of a list, or else the node alone.
pub(crate) fn items(node: Node) -> Vec<Node> {
    if LISTS.contains(&node.kind()) { children(node) } else { vec![node] }
}

pub(crate) fn statements(block: Node) -> Vec<Node> {
    let unwrapped = |it| if Node::kind(&it) == "statement_list" { children(it) } else { vec![it] };
    children(block).into_iter().flat_map(unwrapped).collect()
}

/// Every name but those of fields. C++'s grammar takes `n` in `vector<int> v(n)` for a type.
pub(crate) fn mentions(node: Node) -> Vec<Node> {
    let is_name =
        |it: &Node| ["identifier", "type_identifier", "package_identifier"].contains(&it.kind());
    descendants(node).into_iter().filter(is_name).collect()
}

pub(crate) fn is_in_function(node: Node) -> bool {
    ancestors(node).any(|it| FUNCTIONS.contains(&it.kind()))
}

impl<'a> Source<'a> {
    pub(crate) fn parse(text: &'a str, language: &'static Language) -> Self {
        let grammar = match language {
            it if *it == GO => tree_sitter_go::LANGUAGE,
            it if *it == JAVA => tree_sitter_java::LANGUAGE,
            it if *it == PYTHON => tree_sitter_python::LANGUAGE,
            it if *it == RUST => tree_sitter_rust::LANGUAGE,
            _ => tree_sitter_cpp::LANGUAGE,
        };
        Self { text, language, tree: parse(text, grammar) }
    }

    pub(crate) fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub(crate) fn of(&self, node: Node) -> &'a str {
        &self.text[node.byte_range()]
    }

    pub(crate) fn names(&self, node: Node) -> impl Iterator<Item = &'a str> {
        mentions(node).into_iter().map(|it| self.of(it))
    }

    pub(crate) fn functions(&self) -> Vec<Function<'_>> {
        let read = |node| {
            let is_head = |it: &Node| it.child_by_field_name("parameters").is_some();
            let mut head: Node = node;
            while !is_head(&head) {
                head = head.child_by_field_name("declarator").or_else(|| head.named_child(0))?;
            }
            let name = head.child_by_field_name("name").or(head.child_by_field_name("declarator"));
            Some(Function {
                node,
                name: self.of(name.filter(|it| it.kind() == "identifier")?),
                parameters: head.child_by_field_name("parameters")?,
                body: node.child_by_field_name("body")?,
            })
        };
        let all = descendants(self.root()).into_iter();
        all.filter(|it| FUNCTIONS.contains(&it.kind())).filter_map(read).collect()
    }

    pub(crate) fn calls<'b>(&'b self, within: Node<'b>) -> Vec<Call<'b>> {
        let read = |node: Node<'b>| {
            let callee =
                ["function", "name", "type"].iter().find_map(|it| node.child_by_field_name(it))?;
            let name = self.of(callee).split('<').next()?.rsplit(['.', ':']).next()?.trim();
            Some(Call { node, name, arguments: children(node.child_by_field_name("arguments")?) })
        };
        let all = descendants(within).into_iter();
        all.filter(|it| CALLS.contains(&it.kind())).filter_map(read).collect()
    }

    pub(crate) fn bindings<'b>(&'b self, within: Node<'b>) -> Vec<Binding<'b>> {
        let mut found = Vec::new();
        for node in descendants(within) {
            let Some((_, target, value)) = BINDINGS.iter().find(|it| it.0 == node.kind()) else {
                continue;
            };
            let all = |field| fields(node, field).into_iter().flat_map(items).collect::<Vec<_>>();
            let (targets, values) = (all(target), all(value));
            for (at, &target) in targets.iter().enumerate().filter(|it| it.1.kind() == "identifier")
            {
                // Unless each has a value of its own, the whole binding stands for it.
                let value = if targets.len() == values.len() { values[at] } else { node };
                found.push(Binding { node, target, name: self.of(target), value });
            }
        }
        found
    }

    /// The value of whole-number literals and the operators between them.
    pub(crate) fn integer(&self, node: Node) -> Option<i64> {
        let is_literal = |it: &str| it.starts_with(|first: char| first.is_ascii_digit());
        let text = self.of(node).replace('\'', "");
        let without_suffix = |word: &str| {
            if is_literal(word) { word.replace(['u', 'U', 'l', 'L'], "") } else { word.to_owned() }
        };
        let words = text.split_inclusive(|it: char| !it.is_alphanumeric() && it != '_');
        let formula: String = words.map(without_suffix).collect();
        Expr::parse(&formula).ok()?.eval(&Bindings::new()).ok()?.as_int()
    }
}
