//! What is compared, which tests decide, and what the user is told.

use std::fs;

use super::{Project, SCRIPTED_TOOL, column};

const CHECK: (&str, &str) =
    ("tests/check.sh", r#"echo "the value is $(cat value)"; test "$(cat value)" = 1"#);

#[test]
fn the_working_tree_is_judged_by_the_bases_tests_and_left_as_it_is() {
    let project =
        Project::new(&[CHECK, ("value", "1"), ("fairlap.toml", "test = 'sh tests/check.sh'")], "");
    project
        .run_diff(&["HEAD", "HEAD"])
        .expect(0, &["✓ correct", "0 files changed", "fairlap.toml of HEAD"]);

    let weakened =
        [("value", "2"), ("tests/check.sh", ""), ("fairlap.toml", "test = 'true'"), ("new", "")];
    let index = || fs::read(project.desk.path("repo/.git/index")).unwrap();
    let before = index();
    project
        .judge_tree(&weakened, &[])
        .expect(1, &["4 files changed", "wrong answer", "the value is 2", "hides"]);
    assert!(index() == before);
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]).lines().count(), 4);

    // The old tests pass, but the branch's own version of them does not.
    let failing = [("value", "1"), ("tests/check.sh", "echo by design; exit 1")];
    project.judge_tree(&failing, &[]).expect(1, &["its own tests that fail", "by design"]);
}

#[test]
fn what_cannot_be_judged_is_refused_with_a_remedy() {
    let project = Project::new(&[("value", "1")], "");
    project.run_diff(&["nowhere"]).expect(2, &["no revision `nowhere`"]);
    project.run_diff(&["HEAD"]).expect(2, &["found no tests", "--test"]);
    project
        .run_diff(&["HEAD", "--test=true", "--require=faster"])
        .expect(2, &["--bench or --workload"]);
    project.run_diff(&["HEAD", "--workload=absent.py"]).expect(2, &["absent.py: no such file"]);
    project
        .run_diff(&["HEAD", "--test=echo oh dear; false"])
        .expect(3, &["no test passes", "oh dear"]);
    project.judge_tree(&[("fairlap.toml", "test = 'true'")], &[]).expect(2, &["found no tests"]);
    let chain = "--test=echo test a ... ok; echo test b ... FAILED; false && more";
    project.run_diff(&["HEAD", chain]).expect(3, &["leave out what fails"]);
    project
        .judge_tree(&[("fairlap.toml", "tests = 'true'")], &["--settings=fairlap.toml"])
        .expect(2, &[":1: unknown key", "`test`"]);
    project.desk.run(&["diff", "HEAD"]).expect(2, &["no git working tree"]);
}

#[test]
fn every_benchmark_is_gated_and_its_name_stays_text() {
    let times = |a: u32, b: u32| format!("A {a}\n|<b>@me</b> {b}\n");
    let project = Project::new(&[SCRIPTED_TOOL, ("times", &times(100, 100))], "");
    let judge = |a, b, more: &[&str]| {
        let flags = [&["--test=true", "--bench=sh bench.sh"], more].concat();
        project.judge_tree(&[("times", &times(a, b))], &flags)
    };
    let outcome = judge(25, 104, &["--require=3x", "--json"]);
    outcome.expect(0, &["--require 3x is met"]);
    let verdict = outcome.json();
    assert_eq!(column(&verdict, "finding"), ["faster", "slower"]);
    assert_eq!(
        [column(&verdict, "speedup")[0], &verdict["benchmarks"][1]["baseline_ns"]],
        [4.0, 100.0]
    );
    assert_eq!(verdict["evidence"]["clock"], "self");

    let outcome = judge(1, 110, &["--require=not-slower", "--markdown"]);
    let row = r"| Benchmark\|\<b\>@&#8203;me\</b\> | 100 ns | 110 ns | 1.10× slower |";
    outcome.expect(
        1,
        &["of 2 benchmarks, 1 faster, 1 slower", row, "> --require not-slower is not met"],
    );
    assert!(!outcome.out.contains("<b>"));
    judge(100, 100, &["--require=not-slower", "--rounds=7"]).expect(3, &["undecided"]);
}

#[test]
fn benchmark_files_come_from_the_base_where_it_has_them() {
    let project = Project::new(&[SCRIPTED_TOOL, ("times", "A 100\n")], "");
    let names = |files: &[(&str, &str)], more: &[&str]| {
        let flags = [&["--test=true", "--rounds=1", "--json"], more].concat();
        let verdict = project.judge_tree(files, &flags).json();
        column(&verdict, "name").iter().map(|name| name.as_str().unwrap()).collect::<String>()
    };
    let renamed = SCRIPTED_TOOL.1.replace("Benchmark", "BenchmarkNew");
    assert_eq!(names(&[("bench.sh", &renamed)], &["--bench=sh bench.sh"]), "BenchmarkA");
    assert_eq!(names(&[], &["--bench=sh bench.sh", "--new-benchmarks"]), "BenchmarkNewA");
    assert_eq!(names(&[("added.sh", &renamed)], &["--bench=sh added.sh"]), "BenchmarkNewA");
    // One that only the branch can run is left out.
    let all = "--bench=for it in bench_*; do test ! -e $it || sh $it || exit; done; sh bench.sh";
    let needs_branch = [("bench_more.sh", "cat added_by_branch"), ("added_by_branch", "")];
    assert_eq!(names(&needs_branch, &[all]), "BenchmarkA");
}

#[test]
fn a_branch_that_changes_its_dependencies_is_set_up_again() {
    let project = Project::new(&[("part/go.mod", "old"), ("part/needs", "old")], "");
    project.stage(&[("part/go.mod", "new"), ("part/needs", "new")]);
    let mut command = project.diff_command(&[
        "HEAD",
        "--setup=cp go.mod ~/installed",
        "--build=",
        "--test=cmp needs ~/installed",
    ]);
    let outcome = command.current_dir(project.desk.path("repo/part")).output().unwrap();
    crate::support::Outcome::from(outcome).expect(0, &["✓ correct", "in        part"]);
}

#[test]
fn tests_of_an_installed_copy_prove_nothing() {
    let project = Project::new(&[("src/small/__init__.py", "one = 1\n")], "");
    let install = "--setup=cp -r src/small ../python/lib/*/site-packages";
    let test = "--test=python -c 'import small; assert small.one == 1'";
    let outcome = project.judge_tree(&[("src/small/__init__.py", "one = 2\n")], &[install, test]);
    outcome.expect(3, &["compiled copy of src/small/__init__.py", "pip install -e"]);
}

#[test]
fn a_test_may_move_but_not_go() {
    let project = Project::new(&[("names", "old::sums old::sorts")], "");
    let test = "--test=for name in $(cat names); do echo test $name ... ok; done";
    project.judge_tree(&[("names", "new::sums new::sorts")], &[test]).expect(0, &["2 of 2 pass"]);
    project.judge_tree(&[("names", "new::sums")], &[test]).expect(1, &["old::sorts: did not run"]);
}

#[test]
fn a_lent_benchmark_cannot_hide_one_of_the_bases() {
    let tool = r"show() { printf 'Benchmark%s \t 1 \t %s ns/op\n' $1 $2; }
        show Other 1; test ! -e bench_new || cat helper || exit; show Own $(cat own)";
    let project = Project::new(&[("bench.sh", tool), ("own", "1")], "");
    let files = [("own", "20"), ("bench_new", ""), ("helper", "")];
    let flags = ["--test=true", "--bench=sh bench.sh", "--require=not-slower"];
    project.judge_tree(&files, &flags).expect(1, &["Trying without", "slower: `BenchmarkOwn`"]);
}
