//! Reads the results of a test command that writes no report: its exit status, and what
//! `cargo test`, `go test -v` and ctest print.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::junit::{Outcome, Test, end_of};

/// Counts as one more test, since a command may check more than its runner names.
pub(super) const EXIT_STATUS: &str = "the test command's exit status";

static LINE: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"\s+Running (?:unittests )?(?:\S+ \()?\S*/(?<program>[^/\s]+)-[0-9a-f]{16}\)?$",
        r"\s+Doc-tests (?<docs>\S+)$",
        r"test (?<rust>.+) \.\.\. (?<of_rust>ok|FAILED|ignored)",
        r"\s*--- (?<of_go>PASS|FAIL|SKIP): (?<go>\S+) \(",
        r"(?:ok  |FAIL)\t(?<package>\S+)(?<unbuilt> \[(?:build|setup) failed\])?",
        r" *[0-9]+/[0-9]+ Test +#[0-9]+: (?<ctest>.+?) \.* *(?:\*\*\*)?(?<of_ctest>Passed|Skipped|Not Run \(Disabled|Failed|Exception|Timeout|Not Run)",
    ];
    Regex::new(&format!("^(?:{})", forms.join("|"))).expect("the pattern is valid")
});

pub(super) fn read(output: &str) -> BTreeMap<String, Test> {
    let mut tests = BTreeMap::<_, Test>::new();
    let mut add = |id: String, outcome| {
        let test = Test { outcome, message: String::new(), details: String::new() };
        if tests.get(&id).is_none_or(|it| it.outcome < outcome) {
            tests.insert(id, test);
        }
    };
    // Cargo names a program before its tests, and Go a package after them.
    let (mut program, mut of_package) = ("", Vec::new());
    for found in output.lines().filter_map(|line| LINE.captures(line)) {
        let part = |name| found.name(name).map(|it| it.as_str());
        let outcome = match part("of_rust").or(part("of_go")).or(part("of_ctest")) {
            Some("ok" | "PASS" | "Passed") => Outcome::Passed,
            Some("ignored" | "SKIP" | "Skipped" | "Not Run (Disabled") => Outcome::Skipped,
            _ => Outcome::Failed,
        };
        if let Some(name) = part("program").or(part("docs")) {
            program = name;
        } else if let Some(name) = part("rust") {
            // The line of an example in the docs moves with every change, as a parameter's text may.
            let name = name.replace(" (line ", "[line ").replace(')', "]");
            add(format!("{program}::{name}"), outcome);
        } else if let Some(name) = part("go") {
            let name = name.split_once('/').map_or(name.to_owned(), |(a, b)| format!("{a}[{b}]"));
            of_package.push((name, outcome));
        } else if let Some(name) = part("ctest") {
            add(name.to_owned(), outcome);
        } else if let Some(package) = part("package") {
            of_package.extend(part("unbuilt").map(|_| ("its build".to_owned(), Outcome::Failed)));
            for (name, outcome) in of_package.drain(..) {
                add(format!("{package}::{name}"), outcome);
            }
        }
    }
    tests
}

pub(super) fn of_exit(status: i32, output: &str) -> Test {
    if status == 0 {
        return Test { outcome: Outcome::Passed, message: String::new(), details: String::new() };
    }
    let is_routine = |line: &&str| {
        let starts =
            ["=== ", "--- PASS", "ok  \t", "PASS", "?   \t", "test result: ok", "running "];
        let line = line.trim_start();
        line.is_empty() || line.ends_with("... ok") || starts.iter().any(|it| line.starts_with(it))
    };
    let details = end_of(&output.lines().filter(|it| !is_routine(it)).join("\n"));
    Test { outcome: Outcome::Failed, message: status.to_string(), details }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str =
        "     Running unittests src/lib.rs (target/debug/deps/small-0123456789abcdef)
test tests::one ... ok
test tests::slow ... ignored, takes long
     Running tests/all.rs (target/debug/deps/all-0123456789abcdef)
test one ... FAILED
   Doc-tests small
test src/lib.rs - one (line 3) ... ok
=== RUN   TestSum
    --- FAIL: TestSum/empty (0.00s)
--- FAIL: TestSum (0.00s)
FAIL\texample.com/a\t0.002s
--- PASS: TestSum (0.00s)
ok  \texample.com/b\t0.002s
FAIL\texample.com/c [build failed]
1/2 Test #1: sums up ..........   Passed    0.00 sec
2/2 Test #2: zeros ............***Exception: SegFault  0.00 sec";

    #[test]
    fn each_test_is_named_by_its_program_or_package() {
        let seen = Vec::from_iter(
            read(SAMPLE).into_iter().map(|(id, it)| format!("{id} {:?}", it.outcome)),
        );
        let expected = [
            "all::one Failed",
            "example.com/a::TestSum Failed",
            "example.com/a::TestSum[empty] Failed",
            "example.com/b::TestSum Passed",
            "example.com/c::its build Failed",
            "small::src/lib.rs - one[line 3] Passed",
            "small::tests::one Passed",
            "small::tests::slow Skipped",
            "sums up Passed",
            "zeros Failed",
        ];
        assert_eq!(seen, expected);
    }

    #[test]
    fn fuzzing_printed_tests() {
        fairlap_fuzz::fuzz(&[SAMPLE], 300, |it| {
            !read(it).is_empty() && !of_exit(1, it).details.is_empty()
        });
    }
}
