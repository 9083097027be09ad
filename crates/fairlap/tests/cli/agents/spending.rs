//! What a study will cost, and the limit on what it does.

use rusqlite::Connection;
use serde_json::json;

use super::model::{Model, Reply};
use super::{Lab, RIGHT, STUDY};
use crate::support::{TWICE_MANIFEST, words};

#[test]
fn a_limit_on_the_runs_spend_stops_it_between_pairs_and_a_higher_one_resumes_it() {
    let (lab, model) = (Lab::new(), Model::saying(vec![Reply::Text("Hm.".into())]));
    // A pair costs 0.8.
    lab.study(
        &model,
        "repeats = 5\nmax_spend = 2",
        "[setups.other]\nextends = 'plain'\nconcurrency = 8",
    );
    let stop = ["The run has spent 1.60", "no room for 6 more trials", "A higher --max-spend"];
    lab.run(&STUDY).expect(3, &stop);
    assert_eq!(lab.column::<u32>("SELECT repeat FROM trials ORDER BY id"), [0, 0, 1, 1]);

    // Format 8 kept no call's price.
    let earlier = "ALTER TABLE tasks DROP COLUMN suite_url; ALTER TABLE calls DROP COLUMN finish;
                   ALTER TABLE calls DROP COLUMN spend; ALTER TABLE calls DROP COLUMN items; PRAGMA user_version = 8";
    Connection::open(lab.desk.path("run/run.sqlite")).unwrap().execute_batch(earlier).unwrap();
    lab.run(&STUDY).expect(3, &stop);
    assert_eq!(model.requests().len(), 8);
    lab.run(&[&STUDY[..], &["--max-spend", "4.1"]].concat()).expect(0, &["Resuming: 4 trials"]);
    assert_eq!(model.requests().len(), 20);

    lab.ask(&model, "--agent oneshot --max-spend 1").expect(2, &["needs `prices`"]);
    lab.ask(&model, "--agent oneshot --max-spend $5").expect(2, &["without a currency"]);
}

#[test]
fn a_pilot_of_a_tenth_predicts_the_tokens_within_a_fifth() {
    const TASKS: u64 = 60;
    // Tasks differ threefold in their tokens, and the skill adds from 10% to 50%.
    let model = Model::new(|it| {
        let task = (0..TASKS).find(|task| it.says(&format!("Task {task}."))).unwrap();
        let lot = |salt: u8| f64::from(blake3::hash(&[task as u8, salt]).as_bytes()[0]) / 255.0;
        let tokens = (1000.0 + 2000.0 * lot(1))
            * if it.says("Be brief.") { 1.1 + 0.4 * lot(100) } else { 1.0 };
        let usage = json!({ "prompt_tokens": tokens as u64, "completion_tokens": 100 });
        Reply::Raw(
            200,
            json!({ "choices": [{ "delta": { "content": "Hm." }, "finish_reason": "stop" }], "usage": usage }),
        )
    });
    let lab = Lab::new();
    for task in 0..TASKS {
        lab.desk.write(
            &format!("twice/t{task}/task.toml"),
            format!("title = 'Task {task}.'\n{TWICE_MANIFEST}"),
        );
        lab.desk.write(&format!("twice/t{task}/reference.c"), RIGHT);
    }
    std::fs::remove_file(lab.desk.path("twice/task.toml")).unwrap();
    lab.study(
        &model,
        "",
        "limits.tokens = 9000\n[setups.brief]\nextends = 'plain'\ninstructions = 'Be brief.'",
    );
    let start = |flags: &str| lab.run(&words(&format!("run study.toml {flags}")));
    start("--dry-run").expect(0, &["about 1,080,000 tokens", "--pilot"]);
    start("--dry-run --limit 5")
        .expect(0, &["warning: with 5 independent tasks, no effect can be significant"]);

    start("--limit 6 --out pilot").expect(0, &[]);
    let forecast = start("--dry-run --pilot pilot");
    forecast
        .expect(0, &["a spend of", "On 60 independent tasks, with 1 comparison", " points  1."]);
    let predicted = forecast.out.split_once("In all: about ").unwrap().1.split(' ').next().unwrap();
    let predicted: f64 = predicted.replace(',', "").parse().unwrap();
    start("--out run").expect(0, &[]);
    let taken = lab.column::<f64>("SELECT total(tokens_input + tokens_output) FROM calls")[0];
    println!("{}\npredicted {predicted}, taken {taken}", forecast.out);
    assert!((predicted / taken - 1.0).abs() < 0.2, "{predicted} for {taken}");
}
