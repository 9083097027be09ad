//! The Python functions that a patch adds or changes. Tree-sitter reads them, since no depth of
//! nesting overflows its stack.

use std::collections::HashSet;
use std::ops::Range;

use fairlap_task::PYTHON;

use crate::syntax::Source;

/// Raising an error would be noticed by a test that only calls.
const NOTHING: &str = "return None";
/// Python itself allows no more levels of indentation than a third of this.
const MOST_DEPTH: usize = 300;

struct Function<'a> {
    /// Of its name and those of its classes.
    key: blake3::Hash,
    name: &'a str,
    body: Range<usize>,
}

/// The names of those whose body is not what it was.
pub(super) fn edited<'a>(before: &str, after: &'a str) -> Vec<&'a str> {
    let known: HashSet<_> =
        functions(before).into_iter().map(|it| (it.key, &before[it.body])).collect();
    let is_edited = |it: &Function| !known.contains(&(it.key, &after[it.body.clone()]));
    functions(after).into_iter().filter(is_edited).map(|it| it.name).collect()
}

/// `after`, where each function that `before` lacks does nothing. `None` if there is none.
pub(super) fn knock_out_added(before: &str, after: &str) -> Option<String> {
    let known: HashSet<_> = functions(before).into_iter().map(|it| it.key).collect();
    let (mut text, mut done) = (String::new(), 0);
    for Function { body, .. } in functions(after).into_iter().filter(|it| !known.contains(&it.key))
    {
        text.extend([&after[done..body.start], NOTHING]);
        done = body.end;
    }
    (done > 0).then(|| text + &after[done..])
}

/// Those outside any other function, in order.
fn functions(text: &str) -> Vec<Function<'_>> {
    let source = Source::parse(text, &PYTHON);
    let (mut found, mut pending) = (Vec::new(), vec![(source.root(), blake3::hash(b""), 0)]);
    while let Some((node, mut scope, depth)) = pending.pop() {
        if let Some((name, body)) =
            node.child_by_field_name("name").zip(node.child_by_field_name("body"))
        {
            let name = &text[name.byte_range()];
            scope = blake3::keyed_hash(scope.as_bytes(), name.as_bytes());
            if node.kind() == "function_definition" {
                found.push(Function { key: scope, name, body: body.byte_range() });
                continue;
            }
        }
        if depth < MOST_DEPTH {
            pending.extend(node.named_children(&mut node.walk()).map(|it| (it, scope, depth + 1)));
        }
    }
    found.sort_by_key(|it| it.body.start);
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
