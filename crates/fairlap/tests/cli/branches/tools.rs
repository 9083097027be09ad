//! The real benchmark tools, in projects whose commands fairlap has to find.

use std::env;

use super::{Project, column};
use crate::support::{Outcome, assert_message, assert_status, skipped};

const ONE_ROUND: [&str; 2] = ["--rounds=1", "--json"];

#[track_caller]
fn assert_timed(outcome: &Outcome, name: &str) {
    let verdict = outcome.json();
    assert_status(&verdict, "correct");
    assert_eq!([column(&verdict, "name"), column(&verdict, "clock")].concat(), [name, "self"]);
    // The branch does a thousandth of the work.
    assert!(column(&verdict, "speedup")[0].as_f64() > Some(10.0), "{verdict}");
}

#[test]
fn go_is_tested_and_timed() {
    let source = |count: u32, step: u32| {
        format!(
            "package a\nvar Sink int\nfunc One() int {{ for i := 0; i < {count}; i++ {{ Sink += i }}; return {step} }}"
        )
    };
    let tests = r#"package a
        import "testing"
        func TestOne(t *testing.T) { if One() != 1 { t.Error("it is not one") } }
        func BenchmarkOne(b *testing.B) { println("loaded"); for i := 0; i < b.N; i++ { One() } }"#;
    let project = Project::new(
        &[("go.mod", "module a\n"), ("a.go", &source(100_000, 1)), ("a_test.go", tests)],
        "",
    );
    assert_timed(&project.judge_tree(&[("a.go", &source(100, 1))], &ONE_ROUND), "BenchmarkOne");
    let verdict = project.judge_tree(&[("a.go", &source(100, 2))], &ONE_ROUND).json();
    assert_message(&verdict, "wrong_answer", "a::TestOne");
    assert_message(&verdict, "wrong_answer", "it is not one");
}

#[test]
fn pytest_benchmark_is_found_and_a_benchmark_that_fails_on_the_base_is_left_out() {
    let Some(python) = env::var_os("FAIRLAP_TEST_TOOLS") else {
        return skipped("FAIRLAP_TEST_TOOLS names no Python with pytest-benchmark");
    };
    let source = |count: u32| format!("def work():\n    return sum(range({count}))\n");
    let benchmarks = "import a\ndef test_work(benchmark): benchmark(a.work)\ndef test_other(benchmark): import absent\n";
    let project = Project::new(&[("a.py", &source(100_000)), ("bench_a.py", benchmarks)], "");
    project.stage(&[("a.py", &source(100))]);
    // The other plugins of that Python are slow to load.
    let bench = "--bench=PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -p pytest_benchmark.plugin bench_a.py";
    let mut command = project
        .diff_command(&[&["HEAD", "--setup=", "--test=true", bench], &ONE_ROUND[..]].concat());
    let outcome = command.env("FAIRLAP_PYTHON", python).output().unwrap().into();
    assert_timed(&outcome, "test_work");
    assert!(outcome.json()["flags"].as_array().unwrap().contains(&"failing_bench".into()));
}

#[test]
fn google_benchmark_is_timed() {
    let source =
        |count: u32| format!("void work() {{ for (volatile int i = 0; i < {count}; i++); }}");
    let benchmark = "#include <benchmark/benchmark.h>
        extern \"C\" void work();
        void BM_work(benchmark::State &state) { for (auto _ : state) work(); }
        BENCHMARK(BM_work);
        BENCHMARK_MAIN();";
    let project = Project::new(&[("work.c", &source(100_000)), ("bench.cc", benchmark)], "");
    let build = "--build=gcc -c work.c && g++ work.o bench.o -lbenchmark -o run";
    let flags =
        [&["--setup=g++ -c bench.cc", build, "--test=true", "--bench=./run"], &ONE_ROUND[..]]
            .concat();
    assert_timed(&project.judge_tree(&[("work.c", &source(100))], &flags), "BM_work");
}

/// Criterion itself takes a minute to build. This program has its options, and prints as it does.
#[test]
fn cargo_builds_a_benchmark_once_and_hands_criterion_its_options() {
    let manifest = "[package]\nname = 'a'\nedition = '2021'\n[workspace]\n[lib]\ndoctest = false\nbench = false
        [[bench]]\nname = 'like_criterion'\nharness = false\n[profile.bench]\nopt-level = 0";
    let source = |time: u32| format!("pub const TIME: u32 = {time};\n#[test]\nfn passes() {{}}");
    let benchmark = r#"fn main() {
        assert!(std::env::args().any(|it| it.starts_with("--warm-up-time")));
        println!("one                     time:   [1.0 ps {0}.0 ns 9.0 s]", a::TIME);
    }"#;
    let files = [
        ("Cargo.toml", manifest),
        ("src/lib.rs", &source(1000)),
        ("benches/like_criterion.rs", benchmark),
    ];
    let project = Project::new(&files, "");
    let outcome = project.judge_tree(&[("src/lib.rs", &source(1))], &ONE_ROUND);
    assert_timed(&outcome, "one");
    assert_eq!(column(&outcome.json(), "baseline_ns"), [1000.0]);
    assert_message(
        &project.judge_tree(&[("src/lib.rs", "nonsense")], &ONE_ROUND).json(),
        "build_error",
        "nonsense",
    );
}
