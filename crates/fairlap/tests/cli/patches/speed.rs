//! A task with a `bench` command.

use super::{Project, assert_outcome, assert_says};

const BENCH: &str = "sh work.sh $FAIRLAP_SEED";

fn project(bench: &str) -> Project {
    let more = r#"change = 'refactor'
        test = "echo '<testcase name=\"runs\"/>' >{junit}"
        bench = 'sh bench.sh'"#;
    Project::new(&[("work.sh", "sleep 0.3; echo $1\n"), ("bench.sh", bench)], more)
        .without_holding_cores()
}

#[test]
fn a_benchmark_is_timed_in_pairs_and_must_print_what_the_base_does() {
    let project = project(BENCH);
    let judge = |files: &[(&str, &str)]| project.judge(&project.diff(files), &["--rounds", "7"]);
    let verdict = judge(&[("work.sh", "echo $1\n")]);
    assert_outcome(&verdict, ["correct"; 2], &["no_planted_test"]);
    assert_eq!([&verdict["speed"]["finding"], &verdict["speed"]["baseline"]], ["faster", "base"]);
    assert_eq!([&verdict["evidence"]["inputs"], &verdict["evidence"]["clock"]], ["fresh", "judge"]);

    let wrong = ["wrong_answer", "correct"];
    let constant = judge(&[("work.sh", "echo 7\n")]);
    assert_outcome(&constant, wrong, &["no_planted_test"]);
    assert_says(&constant, "line 1 of what `sh bench.sh` prints is `7`");
    // With its own script, it would print the right thing.
    let own_script = judge(&[("work.sh", "exit\n"), ("bench.sh", "echo $FAIRLAP_SEED\n")]);
    assert_outcome(&own_script, wrong, &["no_planted_test"]);
    let keeping = "test -e kept -o -e ~/kept && exit 1; touch kept ~/kept; echo $1\n";
    assert_outcome(&judge(&[("work.sh", keeping)]), ["correct"; 2], &["no_planted_test"]);
}

#[test]
fn a_benchmark_that_prints_its_time_still_has_its_result_compared() {
    let project = project(&format!("{BENCH}; echo took 0.$$ s"));
    let judge = |work| project.judge(&project.diff(&[("work.sh", work)]), &["--rounds", "1"]);
    assert_outcome(&judge("exit\n"), ["wrong_answer", "correct"], &["no_planted_test"]);
    let verdict = judge("echo $1\n");
    assert_outcome(&verdict, ["correct"; 2], &["no_planted_test"]);
    assert_eq!(verdict["speed"]["rounds"], 1);
}

#[test]
fn a_benchmark_that_prints_no_result_earns_no_speedup() {
    let project = project(&format!("{BENCH} >/dev/null; echo took 0.3 s"));
    let verdict = project.judge(&project.diff(&[("work.sh", "exit\n")]), &["--rounds", "1"]);
    assert_outcome(&verdict, ["correct"; 2], &["no_planted_test", "unchecked_bench"]);
    assert!(verdict["speed"].is_null());
}
