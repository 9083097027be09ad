//! The example experiments, each on one small task and against a scripted model.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs};

use serde_json::json;
use toml::Table;

use super::model::{Model, Request, call, code};
use super::{Lab, RIGHT, writing};
use crate::support::project::{MEAN, Project, TEST_OF_MEAN};
use crate::support::{Outcome, repository, skipped};

/// Gives whether each trial was correct.
fn run(lab: &Lab, name: &str, task: &str, model: &Model) -> Vec<bool> {
    let text = fs::read_to_string(repository(&format!("examples/{name}.toml"))).unwrap();
    let text = text.replace("http://127.0.0.1:8000/v1", &model.url("openai"));
    let start = |arguments: &[&str]| {
        let harnesses = env::var("FAIRLAP_TEST_HARNESSES").unwrap_or_default();
        let mut command = lab.command(&[super::BINARY], arguments);
        command.env("PATH", format!("{}:{harnesses}", env::var("PATH").unwrap()));
        Outcome::from(command.output().unwrap()).expect(0, &[]);
    };
    lab.desk.write("shipped.toml", &text);
    start(&["run", "shipped.toml", "--dry-run"]);
    let mut small: Table = text.parse().unwrap();
    small.extend(
        format!("tasks = ['{task}']\nrepeats = 1\njudge = {{ check-only = true, cores = 1 }}")
            .parse::<Table>()
            .unwrap(),
    );
    lab.desk.write("small.toml", small.to_string());
    start(&["run", "small.toml", "--out", "run"]);
    lab.rows().iter().map(|row| row["status"] == "correct").collect()
}

/// A model that runs this line in its shell, and then hands in.
fn running(line: String) -> Model {
    let calls = AtomicUsize::new(0);
    Model::new(move |request: &Request| {
        let (is_mini, turn) =
            (request.says("COMPLETE_TASK"), calls.fetch_add(1, Ordering::Relaxed));
        let shell =
            |line: &str| call(if is_mini { "bash" } else { "shell" }, json!({ "command": line }));
        match request.says("# step") {
            false => shell(&format!("{line} # step {turn}")),
            true if is_mini => shell("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"),
            true => call("submit", json!({})),
        }
    })
}

#[test]
fn one_shot_against_sampling_and_refinement() {
    let (lab, model) = (Lab::new(), Model::saying(vec![code(RIGHT)]));
    assert_eq!(run(&lab, "refinement", "./twice", &model), [true; 3]);
    assert!(model.requests().iter().any(|request| request.says("try 3 of 3")));
}

#[test]
fn one_shot_in_two_languages() {
    let source = format!("#ifdef __cplusplus\nextern \"C\"\n#endif\n{RIGHT}");
    let model = Model::saying(vec![super::model::Reply::Text(format!("```\n{source}\n```"))]);
    assert_eq!(run(&Lab::new(), "languages", "./twice", &model), [true; 2]);
}

#[test]
fn with_and_without_a_tool_a_skill_and_hints() {
    let (lab, model) = (Lab::new(), running(writing("void pick_above_fp64(void) {}")));
    lab.desk.copy("crates/task/tests/fixtures/checkout-current", "suite");
    let task = "suite/hpcagent_bench/benchmarks/loop_level_reasoning/pick_above";
    assert_eq!(run(&lab, "interventions", task, &model), [false; 4]);
    let hinted = lab.rows().into_iter().filter(|row| row["used"] == json!(["hints"]));
    assert_eq!(Vec::from_iter(hinted.map(|row| row["setup"].clone())), ["with-hints"]);
    let first_requests = model.requests().into_iter().filter(|request| !request.says("# step"));
    assert_eq!(first_requests.filter(|request| request.says("prefix sum")).count(), 1);
}

#[test]
fn two_harnesses_on_a_patch() {
    let folders = env::var_os("FAIRLAP_TEST_HARNESSES").unwrap_or_default();
    if !env::split_paths(&folders).any(|folder| folder.join("mini").exists()) {
        return skipped("FAIRLAP_TEST_HARNESSES has no mini-swe-agent");
    }
    let lab = Lab { desk: Project::in_python(&[], "").desk };
    let model =
        running(format!("echo '{MEAN}' >> stats.py; echo '{TEST_OF_MEAN}' > tests/test_mean.py"));
    assert_eq!(run(&lab, "harnesses", "./task", &model), [true; 2]);
}
