//! How each test runner's tests look in source: enough to find their names, and to add one.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::junit::bare_name;

/// How many bytes after its opening a test's name may end.
const FARTHEST_NAME: usize = 500;
/// Options that stop at the first failure, which may be the planted one.
const FAIL_FAST: [(&str, &str); 6] = [
    ("pytest", "-x"),
    ("pytest", "--exitfirst"),
    ("pytest", "--maxfail="),
    ("ctest", "--stop-on-failure"),
    ("nextest", "--fail-fast"),
    ("nextest", "--max-fail="),
];

struct Runner {
    ending: &'static str,
    /// What the name follows.
    openings: &'static [&'static str],
    /// A test that fails, with `@` for its name.
    failing: &'static str,
}

const RUNNERS: [Runner; 3] = [
    Runner { ending: ".py", openings: &["def "], failing: "def @():\n    assert len(\"@\") == 0" },
    Runner {
        ending: ".rs",
        openings: &["#[test]", "fn "],
        failing: "#[test]\nfn @() {\n    assert_eq!(\"@\".len(), 0);\n}",
    },
    Runner {
        ending: "CMakeLists.txt",
        openings: &["add_test("],
        failing: "add_test(NAME @ COMMAND ${CMAKE_COMMAND} -E false)",
    },
];

fn runner(path: &Path) -> Option<&'static Runner> {
    RUNNERS.iter().find(|it| path.to_string_lossy().ends_with(it.ending))
}

pub(super) fn may_declare_tests(path: &Path) -> bool {
    runner(path).is_some()
}

/// The names of the tests in a file.
pub(super) fn declared<'a>(path: &Path, text: &'a str) -> Vec<&'a str> {
    let Some(Runner { ending, openings: [first, more @ ..], .. }) = runner(path) else {
        return Vec::new();
    };
    let name = |(at, _): (usize, &str)| {
        let lead = text[..at].trim_end_matches([' ', '\t']);
        let lead = lead.strip_suffix("async").unwrap_or(lead).trim_end_matches([' ', '\t']);
        let near = &text[at + first.len()..text.floor_char_boundary(at + FARTHEST_NAME)];
        let rest =
            more.iter().try_fold(near, |rest, it| Some(rest.split_once(it)?.1))?.trim_start();
        let rest = rest.strip_prefix("NAME ").unwrap_or(rest).trim_start();
        let name = rest.split([' ', '(', '<', '\n']).next()?;
        let is_test = (lead.is_empty() || lead.ends_with('\n'))
            && !name.contains('$')
            && (*ending != ".py" || name.starts_with("test"));
        is_test.then(|| bare_name(name.trim_matches('"')))
    };
    text.match_indices(first).filter_map(name).collect()
}

pub(super) fn with_failing_test(path: &Path, text: &str, name: &str) -> Option<String> {
    let test = runner(path)?.failing.replace('@', name);
    Some(format!("{text}\n\n{test}\n"))
}

/// The command, such that every test reports.
pub(super) fn thorough(line: &str) -> String {
    let (mut runner, mut words) = ("", Vec::new());
    let mut given = line.split(' ');
    while let Some(word) = given.next() {
        if word.contains([';', '&', '|', '\n']) {
            runner = "";
        }
        runner = FAIL_FAST.iter().map(|it| it.0).find(|it| word.ends_with(it)).unwrap_or(runner);
        let is_option = |it: &str| word == it || it.ends_with('=') && word.starts_with(it);
        if FAIL_FAST.iter().any(|it| it.0 == runner && it.1.strip_suffix('=') == Some(word)) {
            // Only the number goes, and not a `;` after it.
            let rest = given.next().unwrap_or_default().trim_start_matches(char::is_numeric);
            words.extend((!rest.is_empty()).then(|| rest.to_owned()));
            runner = if rest.is_empty() { runner } else { "" };
        } else if !FAIL_FAST.iter().any(|it| it.0 == runner && is_option(it.1)) {
            words.push(if runner == "pytest" { without_exit_first(word) } else { word.to_owned() });
        }
    }
    let line = words.join(" ");
    if words.iter().any(|it| it == "--no-fail-fast") {
        return line;
    }
    static RUNNER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(nextest run|cargo test)([^\w-]|$)").expect("the pattern is valid")
    });
    RUNNER.replace_all(&line, "$1 --no-fail-fast$2").into_owned()
}

/// Of pytest's short options in one word, such as `-xq`. Any other letter takes the rest as its value.
fn without_exit_first(word: &str) -> String {
    let Some(letters) = word.strip_prefix('-') else { return word.to_owned() };
    let (switches, rest) =
        letters.split_at(letters.find(|it| !"xqvsl".contains(it)).unwrap_or(letters.len()));
    let kept = switches.replace('x', "");
    let is_only_x =
        !switches.is_empty() && kept.is_empty() && !rest.starts_with(char::is_alphabetic);
    if is_only_x { rest.to_owned() } else { format!("-{kept}{rest}") }
}

/// Where a source file of Rust's has its tests: a module at the margin, which ends there.
pub(super) fn inline_tests(path: &Path, text: &str) -> Option<Range<usize>> {
    const MARK: &str = "#[cfg(test)]";
    let opens_module = |at: &usize| {
        let near = &text[at + MARK.len()..text.floor_char_boundary(at + FARTHEST_NAME)];
        let item = near.lines().map(str::trim).find(|it| !it.is_empty() && !it.starts_with("#["));
        (*at == 0 || text[..*at].ends_with('\n'))
            && item.is_some_and(|it| it.contains("mod ") && it.ends_with('{'))
    };
    if path.extension()? != "rs" {
        return None;
    }
    let start = text.match_indices(MARK).map(|it| it.0).find(opens_module)?;
    Some(start..start + text[start..].find("\n}")? + 2)
}

/// `source`, with the inline tests of `other` in place of its own.
pub(super) fn with_tests_of(path: &Path, source: &str, other: &str) -> Option<String> {
    let tests = &other[inline_tests(path, other)?];
    Some(match inline_tests(path, source) {
        Some(own) => [&source[..own.start], tests, &source[own.end..]].concat(),
        None => format!("{source}\n{tests}\n"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_runner_stops_at_its_first_failure() {
        assert_eq!(
            thorough("sh -x a && pytest -x --maxfail=2 -q; rm -x"),
            "sh -x a && pytest -q; rm -x"
        );
        assert_eq!(thorough("cargo nextest run --fail-fast"), "cargo nextest run --no-fail-fast");
        assert_eq!(
            thorough("cargo test-all; cargo test"),
            "cargo test-all; cargo test --no-fail-fast"
        );
        assert_eq!(thorough("pytest -xq --maxfail 1 -rx -vxk a"), "pytest -q -rx -vk a");
        assert_eq!(
            thorough("cargo nextest run --failure-output final --max-fail 1"),
            "cargo nextest run --no-fail-fast --failure-output final"
        );
    }

    #[test]
    fn only_a_module_of_tests_moves_between_files() {
        let file = |code: &str, tests: &str| {
            format!(
                "#[cfg(test)]\nuse a;\n{code}\n#[cfg(test)]\nmod tests {{\n    {tests} {{\n    }}\n}}\n{code}"
            )
        };
        let mixed = with_tests_of("a.rs".as_ref(), &file("new", "weak"), &file("old", "strong"));
        assert_eq!(mixed, Some(file("new", "strong")));
    }

    #[test]
    fn a_planted_test_is_found_like_any_other() {
        for (path, text) in [
            (
                "t.py",
                "def helper(): pass\nclass T:\n    async def test_one(self): pass\n# def test_no(): pass",
            ),
            ("t.rs", "fn helper() {}\n#[test]\n#[should_panic]\nfn test_one() {}\n// #[test]"),
            ("a/CMakeLists.txt", "add_test(\n NAME test_one COMMAND x)\nadd_test(${each} x)"),
        ] {
            let text = with_failing_test(path.as_ref(), text, "test_two").unwrap();
            assert_eq!(declared(path.as_ref(), &text), ["test_one", "test_two"]);
        }
    }
}
