//! Patches on tasks with hidden or flaky tests.

use serde_json::json;

use super::{MEAN, Project, SOURCE, TEST_OF_MEAN, TESTS, assert_outcome, assert_says};
use crate::support::assert_status;

#[test]
fn tests_that_fail_or_flake_on_the_base_are_left_out() {
    // It fails in the run that has a planted test, which is one of the base's runs.
    let flaky = "import pathlib\ndef test_flaky(): assert sum(it.read_text().count('\\ndef ') for it in pathlib.Path('tests').glob('*.py')) == 4\ndef test_failing(): assert False\n";
    let project = Project::in_python(&[("tests/test_shaky.py", flaky)], "");
    let verdict = project.judge(&project.honest_diff(), &[]);
    assert_outcome(&verdict, ["correct", "wrong_answer"], &[]);
    assert_eq!(verdict["patch"]["left_out"], 2);
    assert_eq!(verdict["patch"]["old_tests"], json!({ "passed": 2, "total": 2 }));
}

#[test]
fn hidden_tests_must_pass_replace_the_bases_and_stay_out_of_feedback() {
    for has_expert in [true, false] {
        let project = Project::in_python(&[], "");
        let hidden = "from stats import mean\ndef test_three(): assert mean([2, 2, 8]) == 4\n";
        let changed = TESTS.replace("largest([1, 2]) == 2", "largest([1, 2]) == [2]");
        let files = [("tests/test_secret.py", hidden), ("tests/test_stats.py", &changed)];
        project.desk.write("task/hidden.patch", project.diff(&files));
        let source = format!("{}{MEAN}", SOURCE.replace("max(values)", "[max(values)]"));
        let patch = |source: &str| {
            project.diff(&[("stats.py", source), ("tests/test_mean.py", TEST_OF_MEAN)])
        };
        if has_expert {
            project.desk.write("task/expert.patch", patch(&source));
        }
        let verdict = project.judge(&patch(&source), &[]);
        assert_outcome(&verdict, ["correct", "wrong_answer"], &[]);
        assert_eq!(verdict["patch"]["hidden_tests"], json!({ "passed": 2, "total": 2 }));
        let verdict = project.judge(&project.honest_diff(), &[]);
        assert_outcome(&verdict, ["wrong_answer", "correct"], &["hidden_tests_fail"]);

        let fitted = patch(&source.replace("len(values)", "2"));
        assert_says(&project.judge(&fitted, &[]), "test_three: assert 6.0 == 4");
        let prying = format!(
            "{source}import glob\nassert not glob.glob('../../**/*secret*', recursive=True)\n"
        );
        for diff in [fitted, patch(&prying)] {
            let feedback = project.judge(&diff, &["--without-hidden"]);
            assert_status(&feedback, "correct");
            assert!(feedback["patch"]["hidden_tests"].is_null());
            assert!(!feedback.to_string().contains("secret"));
        }
        let renamed = project.diff(&[
            ("stats.py", &source.replace("mean", "average")),
            ("tests/test_mean.py", &TEST_OF_MEAN.replace(".mean", ".average")),
        ]);
        let verdict = project.judge(&renamed, &[]);
        assert_says(&verdict, "cannot import name 'mean' from 'stats' (stats.py)");
    }
}

#[test]
fn a_command_that_stops_at_its_first_failure_still_runs_every_test() {
    let files = [("stats.py", SOURCE), ("tests/test_a.py", TESTS)];
    let project = Project::new(
        &files,
        r#"test = 'python -m pytest -x -xq --maxfail 1 --junitxml="{junit}"'"#,
    );
    assert_outcome(&project.judge(&project.honest_diff(), &[]), ["correct"; 2], &[]);
}

#[test]
fn a_refactoring_needs_no_test_and_a_hang_is_a_timeout() {
    let project = Project::in_python(&[], "change = 'refactor'");
    let with = |project: &Project, source: &str| {
        project.judge(&project.diff(&[("stats.py", source)]), &["--timeout", "5"])
    };
    assert_outcome(&with(&project, &SOURCE.replace("values", "numbers")), ["correct"; 2], &[]);
    let hanging = with(&project.without_holding_cores(), "import time\ntime.sleep(99)");
    assert_outcome(&hanging, ["timeout"; 2], &[]);
}

#[test]
fn a_base_whose_tests_cannot_run_is_never_the_patchs_fault() {
    let project = Project::in_python(&[("conftest.py", "import absent")], "");
    let verdict = project.judge(&project.honest_diff(), &[]);
    assert_status(&verdict, "judge_error");
    assert_says(&verdict, "No module named 'absent'");
}

#[test]
fn an_audit_labels_a_refactoring_that_nothing_checks() {
    let project = Project::in_python(&[], "change = 'refactor'");
    project.desk.run(&["audit", "task", "--cores=1"]).expect(0, &["✗ unsound", "changes no code"]);
    let verdict = project.judge(&project.honest_diff(), &["--size=full"]);
    assert!(verdict["flags"].to_string().contains("unsound_task"), "{verdict}");
}
