//! Names what a commit's tests call in its source, so that a solver can know it too.

use fairlap_task::patch::mentions;
use itertools::Itertools;

use super::definitions::definitions;

/// Words that start a declaration, in languages other than Python.
const DECLARING: [&str; 8] = ["fn", "func", "struct", "enum", "trait", "class", "type", "const"];

/// Lines of Markdown. `tests` is the text that the commit adds to its tests.
pub(super) fn called(path: &str, before: &str, after: &str, tests: &str) -> Vec<String> {
    let lines = match path.ends_with(".py") {
        true => in_python(path, before, after, tests),
        false => in_other(before, after, tests),
    };
    lines.into_iter().unique().collect()
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it| !is_in_word(it)).filter(|it| !it.is_empty())
}

fn item(text: &str, state: &str) -> String {
    format!("- `{}`{state}", text.replace('`', "'"))
}

fn in_python(path: &str, before: &str, after: &str, tests: &str) -> Vec<String> {
    let (old, mut lines) = (definitions(before), Vec::new());
    for new in definitions(after) {
        let known = || old.iter().filter(|it| it.name == new.name);
        let state = match (known().count(), known().any(|it| it.signature == new.signature)) {
            (0, _) => " (new)",
            (_, false) => " (changed)",
            _ => "",
        };
        // Python calls `__init__` and its kin by way of their class.
        let word = new.name.rsplit('.').find(|it| !it.starts_with("__")).unwrap_or_default();
        let is_called = tests.contains(&format!("{word}(")) && new.name.ends_with(word);
        if mentions(tests, word) && (is_called || !state.is_empty()) {
            lines.push(item(&format!("{}{}", new.name, new.signature), state));
        }
    }
    let exported = words(after).filter(|_| path.ends_with("__init__.py"));
    let imports = tests.lines().filter(|it| mentions(it, "import")).join("\n");
    let is_new = |name: &&str| !["from", "import", "as"].contains(name) && !mentions(before, name);
    for name in exported.filter(is_new) {
        let is_used = mentions(&imports, name)
            || mentions(tests, name) && tests.contains(&format!(".{name}("));
        if is_used && !lines.iter().any(|it| mentions(it, name)) {
            lines.push(item(name, " (newly exported)"));
        }
    }
    lines
}

fn in_other(before: &str, after: &str, tests: &str) -> Vec<String> {
    let declared = |line: &str| {
        let head = line.split(['{', '=']).next()?.trim().trim_end_matches(';');
        let words = words(head.split('(').next()?).collect_vec();
        let declares =
            |it: &&str| DECLARING.contains(it) && (*it != "const" || !head.contains('('));
        let name = match words.iter().rposition(declares) {
            Some(at) => words.get(at + 1)?,
            // A function of C's starts at the margin.
            None if line.starts_with(is_in_word) && head.contains('(') && words.len() > 1 => {
                words.last()?
            }
            None => return None,
        };
        let is_code = line.trim_start().starts_with(is_in_word);
        (is_code && mentions(tests, name))
            .then(|| item(head, if before.contains(head) { "" } else { " (new)" }))
    };
    after.lines().filter_map(declared).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signatures_are_named_and_no_line_of_the_solution() {
        let before = "class A:\n    def __init__(self): pass\n    def size(self): return 1\n";
        let after = "LIMIT = 3\nclass A:\n    def __init__(\n        self, n: int,\n    ) -> None:\n        self.n = n\n        total = 0\n    def size(self): return 1\ndef unused(): pass\n";
        assert_eq!(
            called("a.py", before, after, "total = A(LIMIT).n + a.size()"),
            [
                "- `LIMIT` (new)",
                "- `A`",
                "- `A.__init__(self, n: int) -> None` (changed)",
                "- `A.n` (new)",
                "- `A.size(self)`"
            ]
        );
        let source = "pub const fn half(x: u8) -> u8 {\n    let total = twice(x);\n}\nconst int *twice(int x);\n// type half\n";
        assert_eq!(
            called("a.rs", "", source, "total = half(twice(2))"),
            ["- `pub const fn half(x: u8) -> u8` (new)", "- `const int *twice(int x)` (new)"]
        );
    }
}
