//! Agents on programs, PyTorch problems and patches.

use std::time::Duration;
use std::{env, thread};

use serde_json::json;
use walkdir::WalkDir;

use super::interventions::can_profile;
use super::model::{Model, Reply, call, code};
use super::{Lab, assert_has, to};
use crate::support::programs::{desk_with_suite, text_of};
use crate::support::project::{MEAN, Project, TEST_OF_MEAN};
use crate::support::{Desk, Outcome, repository};

const REPORTS: &str = "SELECT report FROM attempts WHERE tool IS NOT NULL";

fn fenced(tag: &str, text: &str) -> Model {
    Model::saying(vec![Reply::Text(format!("```{tag}\n{text}\n```"))])
}

#[test]
fn a_program_is_written_in_its_tasks_language_and_profiled() {
    let tools = if can_profile() { "--tool profile" } else { "" };
    let model = fenced("c", &text_of("c_pairs/baseline/solution.c"));
    let lab = Lab { desk: desk_with_suite() };
    let flags =
        format!("--tasks own/c_pairs --agent refine --turns 2 --tool vectorization {tools}");
    lab.ask(&model, &flags).expect(0, &["1 of 1 correct"]);
    assert!(model.requests()[0].says("uint64_t run(") && !model.requests()[0].says("seen[256]"));
    let reports = lab.column::<String>(REPORTS);
    assert_has(reports.last().unwrap(), &["line 8: for"]);
    assert!(tools.is_empty() || reports[0].contains("%  line 8: for"), "{}", reports[0]);
}

#[test]
fn a_solver_for_algotune_is_written_and_profiled() {
    let lab = Lab { desk: Desk::new() };
    lab.desk.copy("crates/fairlap/tests/algotune", "suite");
    let model =
        fenced("python", include_str!("../../algotune/results/Big Model 4.1/peak/solver.py"));
    let flags = "--tasks suite/AlgoTuneTasks/peak --agent refine --turns 2 --tool profile";
    lab.ask(&model, flags).expect(0, &["1 of 1 correct"]);
    assert!(model.requests()[0].says("def is_solution"));
    assert_has(&lab.column::<String>(REPORTS)[0], &["argpartition"]);
}

#[test]
fn a_task_is_prepared_while_the_model_thinks() {
    let lab = Lab { desk: Desk::new().with_empty_cache() };
    lab.desk.copy_task("ramp");
    let folder = lab.desk.path("");
    let is_prepared = move || {
        let mut paths = WalkDir::new(&folder).into_iter().flatten();
        paths.any(|it| it.path().parent().is_some_and(|it| it.ends_with("prepared")))
    };
    let model = Model::new(move |request| {
        // The preflight asks about no task.
        while request.says("gain") && !is_prepared() {
            thread::sleep(Duration::from_millis(50));
        }
        code("#include \"ramp.h\"\nKERNEL { HONEST; } // kernel")
    });
    lab.ask(&model, "--tasks ./ramp --agent oneshot").expect(0, &["1 of 1 correct"]);
    assert!(model.requests().iter().any(|request| request.says("gain")));
}

#[test]
fn a_pytorch_module_gets_pytorchs_profile() {
    let source = "import torch\nclass ModelNew(torch.nn.Module):\n    def forward(self, x):\n        return x.clamp_min(0)";
    let (lab, model) = (Lab::new(), fenced("python", source));
    let problem = repository("crates/fairlap/tests/problems/level1/2_Rectify.py");
    let to_model = to(&model, "openai");
    let flags =
        format!("--agent refine --turns 2 --feedback profile --check-only {to_model} --tasks");
    let mut command = lab.start(&flags, &[problem.to_str().unwrap()]);
    command.envs(env::var_os("FAIRLAP_TEST_PYTORCH").map(|it| ("FAIRLAP_PYTHON", it)));
    Outcome::from(command.output().unwrap()).expect(0, &["1 of 1 correct"]);
    let report = &lab.column::<String>(REPORTS)[0];
    assert_has(report, &["aten::clamp_min", "(outside operators)"]);
    // The parts add up to the call as it runs without the profiler.
    let times = report
        .lines()
        .filter_map(|line| line.split(" ms").next()?.rsplit(' ').next()?.parse().ok());
    let times: Vec<f64> = times.collect();
    assert!((times[0] - times[1..].iter().sum::<f64>()).abs() < 0.01, "{report}");
}

#[test]
fn a_repository_is_edited_in_place_and_its_hidden_tests_give_no_feedback() {
    let project = Project::in_python(&[("notes", "a\n")], "setup = 'echo b >> notes; touch made'");
    let hidden = "import stats\n\n\ndef test_secret():\n    assert stats.mean([]) == 0\n";
    project.desk.write("task/hidden.patch", project.diff(&[("tests/test_secret.py", hidden)]));
    project.commit("A later secret", &[("later.py", "secret = 1\n")]);
    let edit = format!(
        "git log --all --stat; ls . tests; echo '{MEAN}' >> stats.py; echo '{TEST_OF_MEAN}' > tests/test_mean.py
         python -m pytest -q; git add -A; git -c user.name=a -c user.email= commit -qm Mine"
    );
    let shell = call("shell", json!({ "command": edit }));
    let replies = vec![shell, call("check", json!({})), call("submit", json!({}))];
    let (lab, model) = (Lab { desk: project.desk }, Model::saying(replies));
    lab.ask(&model, "--tasks ./task --agent tools").expect(0, &["0 of 1 correct"]);

    let last = model.requests().pop().unwrap();
    let is_as_expected =
        last.says("3 passed") && last.says("Result: correct") && !last.says("secret");
    assert!(is_as_expected, "{}", last.body);
    assert_eq!(lab.last("status flags"), json!(["wrong_answer", ["hidden_tests_fail"]]));
    let diff = lab.column::<String>("SELECT source FROM trials").remove(0);
    let files = Vec::from_iter(diff.lines().filter_map(|it| it.strip_prefix("+++ b/")));
    assert_eq!(files, ["stats.py", "tests/test_mean.py"]);
}

#[test]
fn a_model_without_a_shell_is_shown_the_repository() {
    let project = Project::in_python(&[], "");
    let model = fenced("diff", &project.honest_diff());
    let lab = Lab { desk: project.desk };
    lab.ask(&model, "--tasks ./task --agent oneshot").expect(0, &["1 of 1 correct"]);
    assert!(model.requests()[0].says("def largest(values):"));
}
