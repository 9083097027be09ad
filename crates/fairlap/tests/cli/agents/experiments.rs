//! Experiment files: their plans and their mistakes.

use super::model::{Model, code};
use super::{Lab, RIGHT};

fn experiment(model: &Model) -> String {
    let url = model.url("openai");
    format!(
        r#"tasks = ["../twice"]
repeats = 2

[limits]
tokens = 500_000

[judge]
cores = 1
check-only = true

[setups.plain]
agent = "oneshot"
model = "openai/small"
base_url = "{url}"
concurrency = 1

[setups.advised]
extends = "plain"
skills = ["vectorize"]
"#
    )
}

#[test]
fn set_ups_take_turns_and_only_what_is_new_is_run() {
    let (lab, model) = (Lab::new(), Model::saying(vec![code(RIGHT)]));
    let start = |text: &str| {
        lab.desk.write("study/one.toml", text);
        lab.run(&["run", "study/one.toml", "--out", "run"])
    };
    let text = experiment(&model);
    start(&text).expect(0, &["plain on 2 trials", "advised on 2 trials"]);
    let repeats = lab.column::<u32>("SELECT repeat FROM episodes");
    assert!(repeats.len() == 4 && repeats[0] == 0 && repeats[3] == 1, "{repeats:?}");

    start(&text.replace("concurrency = 1", "concurrency = 3")).expect(0, &["Resuming: 4 trials"]);
    assert_eq!(model.requests().len(), 4);
    let more =
        text.replace("repeats = 2", "repeats = 3") + "[setups.control]\nagent = 'baseline'\n";
    start(&more).expect(0, &["Resuming: 4 trials", "control on 3 trials"]);
    assert_eq!((model.requests().len(), lab.rows().len()), (6, 9));

    start(&text.replace("vectorize", "locality")).expect(2, &["`advised` with other settings"]);
    start(&text.replace("500_000", "400_000")).expect(2, &["tokens was 500000, and is now 400000"]);
    assert_eq!(lab.column::<String>("SELECT text FROM experiments").pop().unwrap(), more);
}

#[test]
fn a_dry_run_prints_the_plan_and_touches_nothing() {
    let (lab, model) = (Lab::new(), Model::raw(|_| unreachable!()));
    let text = experiment(&model) + "[matrix]\nlanguage = ['c', 'fortran']\n";
    lab.desk.write("study/one.toml", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    let plan =
        ["C, Fortran", "advised/language=fortran", "4 set-ups × 1 task × 2 repeats = 8 trials"];
    lab.run(&["run", "study/one.toml", "--dry-run"])
        .expect(0, &[&plan[..], &["runs/one."]].concat());
    assert!(!lab.desk.path("runs").exists());
}

#[test]
fn a_mistake_names_its_line_before_any_trial() {
    let (lab, model) = (Lab::new(), Model::saying(vec![code(RIGHT)]));
    let mistakes = [
        ("../twice", "../thrice", 1, "thrice"),
        ("repeats = 2", "repeats = 0", 2, "nonzero"),
        ("repeats = 2", "repeat = 2", 2, "`repeats`"),
        ("500_000", "0", 5, "not above 0"),
        ("tokens = 500_000", "spend = 1.5", 5, "needs `prices`"),
        ("cores = 1", "core = 1", 8, "`cores`"),
        ("\"oneshot\"", "\"one-shot\"", 12, "did you mean `oneshot`"),
        ("\"oneshot\"", "oneshot", 12, "quot"),
        ("openai/small", "small", 13, "PROVIDER/MODEL"),
        ("http://", "http://me:secret@", 14, "password"),
        ("concurrency = 1", "turns = 3", 15, "means nothing to the agent `oneshot`"),
        ("concurrency = 1", "temprature = 1", 15, "`temperature`"),
        ("concurrency = 1", "api_key_env = 'NO_SUCH_KEY'", 15, "NO_SUCH_KEY is not set"),
        ("extends = \"plain\"", "extends = \"plane\"", 18, "no set-up `plane`"),
        ("extends = \"plain\"", "extends = \"advised\"", 18, "extends itself"),
        ("vectorize", "skills/none", 19, "skills/none"),
    ];
    for (right, wrong, line, text) in mistakes {
        lab.desk.write("study/one.toml", experiment(&model).replace(right, wrong));
        lab.run(&["run", "study/one.toml"]).expect(2, &[&format!("one.toml:{line}: "), text]);
    }
    assert!(model.requests().is_empty() && !lab.desk.path("runs").exists());
}
