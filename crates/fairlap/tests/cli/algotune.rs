//! A checkout in AlgoTune's format, with a task and solutions of our own.

use crate::support::{Desk, assert_message, assert_status, column_of};

const SOLVER: &str = include_str!("../algotune/results/Big Model 4.1/peak/solver.py");

fn checkout() -> Desk {
    let desk = Desk::new();
    desk.copy("crates/fairlap/tests/algotune", "AlgoTune");
    desk.run_line("suite add algo AlgoTune").expect(0, &["2 tasks in the algotune format"]);
    desk
}

#[test]
fn a_task_is_judged_by_its_own_checker_on_problems_as_the_suite_stores_them() {
    let desk = checkout();
    let check = |source: &str| desk.judge("algo/peak", "solver.py", source, &["--check-only"]);
    assert_status(&check(SOLVER), "correct");
    let verdict = check(&SOLVER.replace("[-3:]", "[:3]"));
    assert_message(&verdict, "wrong_answer", "these are not the highest");
    assert_message(&check("import reference"), "build_error", "No module named 'reference'");
    assert_message(&check("import torch"), "unsupported", "FAIRLAP_PYTHON");

    let shown = desk.run_line("show algo/peak");
    shown.expect(
        0,
        &["Find the highest three.", "class `Solver`", "def is_solution", "`n` = 13000"],
    );
    assert!(!shown.out.contains("secret_recipe"));
    let line = "run --tasks algo@misc --agent baseline --check-only --cores 1 --out own";
    desk.run_line(line).expect(0, &["2 of 2 correct"]);
}

#[test]
fn imported_results_give_the_suites_score_and_can_be_judged_again() {
    let desk = checkout();
    desk.run_line("import algotune AlgoTune --out theirs").expect(0, &["2 models on 2 tasks"]);
    let report = desk.run_line("report theirs --json").json();
    assert_eq!(report["sort"], "harmonic_all");
    for (model, score) in
        [("big-model-4-1-20250805", 2.0 / (0.25 + 1.0)), ("small", 2.0 / (1.0 + 0.8))]
    {
        let figure = &report["setups"][model]["harmonic_all"];
        assert!((figure["value"].as_f64().unwrap() - score).abs() < 1e-9, "{figure}");
    }
    desk.run_line("rejudge theirs --out ours --check-only --cores 1").expect(0, &[]);
    let judged = column_of(&desk, "ours", "SELECT task FROM trials WHERE status = 'correct'");
    assert_eq!(judged, ["algo/peak"]);
}
