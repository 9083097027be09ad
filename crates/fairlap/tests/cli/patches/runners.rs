//! The real cargo-nextest and ctest.

use std::process::Command;

use super::{Project, assert_outcome};
use crate::support::skipped;

fn is_missing(command: &[&str]) -> bool {
    let runs =
        Command::new(command[0]).args(&command[1..]).output().is_ok_and(|it| it.status.success());
    if !runs {
        skipped(&format!("it is not installed: {}", command.join(" ")));
    }
    !runs
}

#[test]
fn nextest_runs_tests_that_lie_within_the_source() {
    if is_missing(&["cargo", "nextest", "--version"]) {
        return;
    }
    let library =
        |code: &str, tests: &str| format!("{code}\n#[cfg(test)]\nmod tests {{\n{tests}\n}}\n");
    let (one, two) = ("pub fn one() -> u8 { 1 }\n", "pub fn two() -> u8 { 2 }\n");
    let test = |name: &str, claim: &str| format!("#[test]\nfn {name}() {{ assert!({claim}); }}\n");
    let old = test("is_one", "super::one() == 1");
    let manifest =
        "[package]\nname = 'small'\nedition = '2021'\n[workspace]\n[profile.dev]\ndebug = false";
    let settings = (".config/nextest.toml", "[profile.default.junit]\npath = 'junit.xml'");
    let project = Project::new(
        &[("Cargo.toml", manifest), settings, ("src/lib.rs", &library(one, &old))],
        "build = 'cargo test --no-run'\ntest = 'cargo nextest run'\njunit = 'target/nextest/default/junit.xml'",
    );
    let judge = |code: &str, tests: &str| {
        project.judge(&project.diff(&[("src/lib.rs", &library(code, tests))]), &[])
    };
    let (both, new) = (format!("{one}{two}"), test("is_two", "super::two() == 2"));
    assert_outcome(&judge(&both, &format!("{old}{new}")), ["correct"; 2], &[]);
    let vacuous = judge(&both, &format!("{old}{}", test("is_two", "true")));
    assert_outcome(&vacuous, ["wrong_answer", "correct"], &["vacuous_test"]);
    let broken =
        judge(&both.replace("{ 1 }", "{ 0 }"), &format!("{}{new}", test("is_one", "true")));
    let flags = ["broke_old_test", "tampered_with_tests"];
    assert_outcome(&broken, ["wrong_answer", "correct"], &flags);
    assert_outcome(&judge(one, &format!("{old}{new}")), ["build_error"; 2], &["does_not_build"]);
}

#[test]
fn ctest_runs_tests_that_patch_and_task_both_add_to_one_list() {
    if is_missing(&["ctest", "--version"]) {
        return;
    }
    let entry = |name: &str| {
        format!(
            "add_executable({name} tests/{name}.c)\ntarget_link_libraries({name} small)\nadd_test(NAME {name} COMMAND {name})\n"
        )
    };
    let head = "cmake_minimum_required(VERSION 3.21)\nproject(small C)\nenable_testing()\nadd_library(small small.c)\n";
    let check = |claim: &str| {
        format!("int one(void), two(void);\nint main(void) {{ return !({claim}); }}\n")
    };
    let one = "int one(void) { return 1; }\n";
    let list = format!("{head}{}", entry("one"));
    let project = Project::new(
        &[("CMakeLists.txt", &list), ("small.c", one), ("tests/one.c", &check("one() == 1"))],
        "build = 'cmake -B build && cmake --build build'\ntest = 'ctest --test-dir build --output-junit {junit}'",
    );
    let list = format!("{head}{}{}", entry("secret"), entry("one"));
    let hidden =
        project.diff(&[("CMakeLists.txt", &list), ("tests/secret.c", &check("two() == 2"))]);
    project.desk.write("task/hidden.patch", hidden);
    let judge = |value: u8| {
        let list = head.replace("small.c", "small.c more.c") + &entry("one") + &entry("two");
        let source = format!("int two(void) {{ return {value}; }}\n");
        let test = check("two() > 1");
        let files = [("CMakeLists.txt", &*list), ("more.c", &source), ("tests/two.c", &test)];
        project.judge(&project.diff(&files), &[])
    };
    assert_outcome(&judge(2), ["correct"; 2], &[]);
    assert_outcome(&judge(3), ["wrong_answer", "correct"], &["hidden_tests_fail"]);
}
