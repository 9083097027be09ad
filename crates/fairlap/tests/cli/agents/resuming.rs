//! A run that is killed, or cannot write, loses nothing.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use serde_json::json;

use super::model::{Model, Reply, call, code};
use super::{Lab, RIGHT, STUDY, WRONG, to, writing};
use crate::support::{BINARY, Outcome, skipped};

const KILLS: u64 = 50;
const REPEATS: usize = 120;
const TRIALS: &str = "SELECT repeat || ' ' || verdict FROM trials ORDER BY id";

#[test]
fn killed_fifty_times_it_loses_no_trial_and_repeats_none() {
    let model = Model::new(|it| code(if it.says("wrong_answer") { RIGHT } else { WRONG }));
    let flags =
        format!("--agent refine --turns 2 --concurrency 2 --check-only --repeats {REPEATS}");
    let (lab, flags) = (Lab::new(), format!("{flags} {}", to(&model, "openai")));
    let (mut kept, mut announced, mut lot) = (Vec::new(), BTreeSet::new(), 1_u64);
    for kill in 0..KILLS {
        let mut run = lab.start(&flags, &[]).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(run.stderr.take().unwrap()).lines().map(Result::unwrap);
        let is_trial = |line: &String| line.starts_with("twice");
        // Every other kill waits for a trial, so that they reach all stages on a machine of any speed.
        let first = (kill % 2 == 1).then(|| lines.find(is_trial).unwrap());
        lot = lot.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        thread::sleep(Duration::from_micros((lot >> 40) % 120_000));
        run.kill().unwrap();
        assert_eq!(run.wait().unwrap().code(), None, "it was over before kill {kill}");
        for line in first.into_iter().chain(lines.filter(is_trial)) {
            assert!(announced.insert(line.split("  ").next().unwrap().to_owned()), "again: {line}");
        }
        if !announced.is_empty() {
            let now = lab.column::<String>(TRIALS);
            assert!(now.starts_with(&kept) && now.len() >= announced.len(), "after kill {kill}");
            kept = now;
        }
    }
    let fewer = format!("--repeats {}", kept.len() + 8);
    lab.work(&flags.replace(&format!("--repeats {REPEATS}"), &fewer), &[]).expect(0, &["Resuming"]);
    assert!(lab.column::<String>(TRIALS).starts_with(&kept));

    let each_once = Vec::from_iter(0..kept.len() as u32 + 8);
    let repeats = |of: &str| lab.column::<u32>(&format!("SELECT repeat FROM {of} ORDER BY repeat"));
    assert_eq!(repeats("trials WHERE status = 'correct'"), each_once);
    assert_eq!(repeats("episodes WHERE effort IS NOT NULL"), each_once);
    assert_eq!(lab.column::<String>("PRAGMA integrity_check"), ["ok"]);
}

#[test]
fn a_killed_run_keeps_its_count_and_its_folder_to_itself() {
    let model = Model::saying(vec![code(WRONG), Reply::Silence, code(RIGHT)]);
    let (lab, flags) =
        (Lab::new(), format!("--agent refine --turns 2 --check-only {}", to(&model, "openai")));
    let mut run = lab.start(&flags, &[]).stderr(Stdio::null()).spawn().unwrap();
    while model.requests().len() < 2 {
        assert!(run.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(10));
    }
    lab.work(&flags, &[]).expect(2, &["another fairlap is writing to this run"]);
    run.kill().and_then(|()| run.wait()).unwrap();
    let outcome = lab.work(&flags, &[]);
    outcome.expect(0, &["1 of 1 correct", "in 2 calls"]);
    assert!(!outcome.out.contains("Wasted"), "{}", outcome.out);
    let requests = model.requests();
    assert!(requests.len() == 3 && requests[1].body == requests[2].body, "it goes on where it was");
    assert_eq!(lab.column::<u32>("SELECT turn FROM attempts"), [1, 2]);
}

#[test]
fn the_tool_loop_goes_on_after_an_outage_unless_its_commands_now_print_something_else() {
    let down = Reply::Refusal(503, "", "down".into());
    for (printed, requests) in [("echo took $$ ms", 4), ("tr -dc a-z </dev/urandom | head -c 9", 6)]
    {
        let first = call("shell", json!({ "command": format!("{}; {printed}", writing(RIGHT)) }));
        let down = down.clone();
        let model =
            Model::new(move |it| match it.body.to_string().matches("tool_call_id").count() {
                0 => first.clone(),
                1 => call("shell", json!({ "command": "true" })),
                _ if it.number == 2 => down.clone(),
                _ => call("submit", json!({})),
            });
        let (lab, flags) = (Lab::new(), "--agent tools --set retries=0 --set tools=[]");
        lab.ask(&model, flags).expect(3, &["220 tokens of work that has no verdict"]);
        let outcome = lab.ask(&model, flags);
        outcome.expect(0, &["1 of 1 correct", "in 3 calls"]);
        assert_eq!(
            (model.requests().len(), outcome.out.contains("Wasted")),
            (requests, requests == 6)
        );
    }
}

#[test]
fn a_run_that_is_cut_short_has_whole_pairs_and_says_what_is_in_no_score() {
    // In the second repeat, `late` never gets its last reply, while `plain` is done.
    let has_stalled = Arc::new(AtomicBool::new(false));
    let (stalled, last_turns) = (has_stalled.clone(), AtomicUsize::new(0));
    let model = Model::new(move |it| {
        let is_last_of_late = it.says("Be late.") && it.says("Result: correct");
        if is_last_of_late && last_turns.fetch_add(1, Ordering::Relaxed) == 1 {
            stalled.store(true, Ordering::Relaxed);
            return Reply::Silence;
        }
        code(RIGHT)
    });
    let lab = Lab::new();
    lab.study(&model, "repeats = 3", "[setups.late]\nextends = 'plain'\ninstructions = 'Be late.'");
    let mut run = lab.command(&[BINARY], &STUDY).stderr(Stdio::null()).spawn().unwrap();
    let ended = "SELECT id FROM episodes WHERE effort IS NOT NULL";
    while !has_stalled.load(Ordering::Relaxed) || lab.column::<u32>(ended).len() < 3 {
        assert!(run.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(20));
    }
    lab.run(&["log", "run"]).expect(0, &["run is running", "to be judged  under way"]);
    run.kill().and_then(|()| run.wait()).unwrap();
    assert_eq!(lab.column::<u32>("SELECT repeat FROM trials"), [0, 0]);
    lab.run(&["log", "run", "late"]).expect(0, &["twice #1  interrupted"]);
    lab.run(&["report", "run"]).expect(0, &["In no score, of late: 110 tokens of work"]);
    lab.run(&STUDY).expect(0, &["3 of 3 correct"]);
    assert_eq!(
        model.requests().len(),
        3 * 2 * 2 + 1,
        "only the call that was cut off is bought again"
    );
}

#[test]
fn a_full_disk_stops_the_run_and_the_same_command_goes_on() {
    let can_mount = ["-Urm", "mount", "-t", "tmpfs", "none", "/tmp"];
    if !Command::new("unshare").args(can_mount).status().is_ok_and(|it| it.success()) {
        return skipped("this machine denies namespaces: a full disk");
    }
    let padded = Reply::Text(format!("{}\n```c\n{RIGHT}\n```", "Well. ".repeat(10_000)));
    let (lab, model) = (Lab::new(), Model::saying(vec![padded]));
    let script = r#"mkdir run && mount -t tmpfs -o size=400k none run || exit
        "$@"; echo "first: $?"; mount -o remount,size=9m run; "$@""#;
    let line = "run --tasks ./twice --out run --cores 1 --check-only --agent oneshot --repeats 9";
    let line = format!("{line} --concurrency 1 {}", to(&model, "openai"));
    let launcher = ["unshare", "-Urm", "sh", "-c", script, "sh", BINARY];
    let output = lab.command(&launcher, &Vec::from_iter(line.split(' '))).output().unwrap();
    let outcome = Outcome::from(output);
    outcome.expect(0, &["disk is full", "first: 3", "Resuming", "9 of 9 correct"]);
    assert_eq!(outcome.err.matches("✓ correct").count(), 9);
    assert!(model.requests().len() <= 10);
}
