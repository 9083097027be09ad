//! The tests that a Rust file has outside its module of tests: examples in its docs, and functions
//! at the margin.

use std::sync::LazyLock;

use regex::Regex;

static EXAMPLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^[ \t]*//[/!] ?```.*\n(?:[ \t]*//[/!].*\n)*?[ \t]*//[/!] ?```[ \t\r]*$")
        .expect("the pattern is valid")
});
static FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^#\[test\]\s*(?:#.*\n)*fn (\w+)(?:.*\}[ \t\r]*$|(?s:.*?)^\})")
        .expect("the pattern is valid")
});

/// `source`, with the functions of `before` in place of their namesakes. An example that it no
/// longer has is added at the end, since nothing says which of its own has replaced it.
pub(super) fn with_those_of(source: &str, before: &str) -> String {
    let old_functions = Vec::from_iter(FUNCTION.captures_iter(before).map(|it| it.extract::<1>()));
    let restored = FUNCTION.replace_all(source, |found: &regex::Captures| {
        let namesake = old_functions.iter().find(|(_, [name])| *name == &found[1]);
        namesake.map_or(&found[0], |(text, _)| text).to_owned()
    });
    let kept = Vec::from_iter(examples(source));
    let lost = examples(before).filter(|example| !kept.contains(example)).enumerate();
    lost.fold(restored.into_owned(), |text, (number, example)| {
        format!("{text}\n{example}#[cfg(doctest)]\nstruct ExampleOfTheBase{number};\n")
    })
}

fn examples(text: &str) -> impl Iterator<Item = String> {
    let as_outer_docs = |line: &str| format!("///{}\n", &line.trim()["///".len()..]);
    EXAMPLE.find_iter(text).map(move |it| it.as_str().lines().map(as_outer_docs).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(code: &str, expected: u8) -> String {
        format!(
            "/// ```\n/// assert_eq!(f(), {expected});\n/// ```\n{code}\n#[test]\nfn long() {{\n    is({expected});\n}}\n#[test] fn short() {{ is({expected}); }}\n"
        )
    }

    #[test]
    fn what_the_base_expects_is_still_asked_for() {
        assert_eq!(with_those_of(&file("new", 4), &file("old", 4)), file("new", 4));
        let restored = with_those_of(&file("new", 6), &file("old", 4));
        let counts = ["new", "is(4)", "is(6)", "f(), 4"].map(|it| restored.matches(it).count());
        assert_eq!(counts, [1, 2, 0, 1], "{restored}");
    }
}
