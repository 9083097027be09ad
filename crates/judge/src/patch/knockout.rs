//! Empties the Python functions that a patch adds. Tree-sitter reads them, since no depth of
//! nesting overflows its stack.

use std::collections::HashSet;
use std::ops::Range;

use tree_sitter::Parser;

/// Raising an error would be noticed by a test that only calls.
const NOTHING: &str = "return None";
/// Python itself allows no more levels of indentation than a third of this.
const MOST_DEPTH: usize = 300;

/// `after`, where each function that `before` lacks does nothing. `None` if there is none.
pub(super) fn knock_out_added(before: &str, after: &str) -> Option<String> {
    let known: HashSet<_> = functions(before).into_iter().map(|it| it.0).collect();
    let (mut text, mut done) = (String::new(), 0);
    for (_, body) in functions(after).into_iter().filter(|it| !known.contains(&it.0)) {
        text.extend([&after[done..body.start], NOTHING]);
        done = body.end;
    }
    (done > 0).then(|| text + &after[done..])
}

/// Those outside any other function, in order: a hash of each one's name and classes, and its body.
fn functions(text: &str) -> Vec<(blake3::Hash, Range<usize>)> {
    let mut parser = Parser::new();
    parser
        .set_language(&tree_sitter_python::LANGUAGE.into())
        .expect("the grammar suits the parser");
    let tree = parser.parse(text, None).expect("nothing cancels parsing");
    let (mut found, mut pending) = (Vec::new(), vec![(tree.root_node(), blake3::hash(b""), 0)]);
    while let Some((node, mut scope, depth)) = pending.pop() {
        if let Some((name, body)) =
            node.child_by_field_name("name").zip(node.child_by_field_name("body"))
        {
            scope = blake3::keyed_hash(scope.as_bytes(), text[name.byte_range()].as_bytes());
            if node.kind() == "function_definition" {
                found.push((scope, body.byte_range()));
                continue;
            }
        }
        if depth < MOST_DEPTH {
            pending.extend(node.named_children(&mut node.walk()).map(|it| (it, scope, depth + 1)));
        }
    }
    found.sort_by_key(|it| it.1.start);
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_added_functions_are_knocked_out() {
        let before = "def old():\n    return 1\nclass A:\n    def old(self): return 2\n";
        let kept = "def old():\n    def inner(): return 1\n    return inner()\nclass A:\n    def old(self): return 2\n";
        let with = |first: &str, second: &str| {
            format!(
                "{kept}    @property\n    def new(self):\n        # Why.\n        {first}\nif A:\n    async def other(): {second}\n"
            )
        };
        let after = with("'é'\n        if self:\n            return 3", "yield 4");
        assert_eq!(knock_out_added(before, &after), Some(with(NOTHING, NOTHING)));
        assert_eq!(knock_out_added(&after, &after), None);
        assert_eq!(knock_out_added("", &format!("x = {}1", "1+".repeat(100_000))), None);
    }
}
