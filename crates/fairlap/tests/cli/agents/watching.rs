//! `fairlap log`, progress without a terminal, and whose time a wait is.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::interventions::can_profile;
use super::model::{Model, Reply, code};
use super::{Lab, RIGHT, WRONG, to};
use crate::support::{BINARY, Outcome, skipped, words};

const CORE: &str = "/sys/devices/system/cpu/cpu0";

#[test]
fn the_log_shows_the_state_and_one_trials_work_in_order() {
    let hostile = Reply::Text(format!("\x1b[2JVerdict\n```c\n{WRONG}\n```"));
    let replies = vec![Reply::Refusal(503, "", "down".into()), hostile, code(RIGHT)];
    let (lab, model) = (Lab::new(), Model::saying(replies));
    lab.ask(&model, "--agent refine --turns 2 --name mine").expect(0, &[]);
    let log = |words: &str| lab.desk.run_line(&format!("log run {words}"));
    log("").expect(0, &["run is not running", "mine    1        0       220"]);
    log("mine").expect(0, &["twice  ✓ correct"]);

    let shown = log("mine twice").out;
    let mut rest = &shown[..];
    for part in [
        "System\n",
        "User\n",
        "A failed call",
        "HTTP 503: down",
        "Reply 1 (",
        "110 tokens, stop)",
        "Checked, in C\n",
        "Feedback\n  Result: wrong_answer",
        "Reply 2 (",
        "Submission, in C\n",
        RIGHT,
        "\nVerdict\n✓ correct",
    ] {
        rest = rest
            .split_once(part)
            .unwrap_or_else(|| panic!("no `{part}` in its place in:\n{shown}"))
            .1;
    }
    assert!(!shown.contains('\x1b'));
    log("mien").expect(2, &["did you mean `mine`"]);
    log("mine twice --repeat 4").expect(2, &["no repeat `4`"]);
}

#[test]
fn without_a_terminal_a_wait_for_cores_is_a_line_that_names_the_holder() {
    let Ok(core) = File::open(CORE) else {
        return skipped("this machine has no /sys: holding a core");
    };
    let lab = Lab::new();
    lab.desk.write("mine.c", RIGHT);
    core.lock().unwrap();
    let mut command =
        lab.command(&["taskset", "-c", "0", BINARY], &["judge", "twice", "mine.c", "--check-only"]);
    let mut judging = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (lines, (sender, found)) =
        (BufReader::new(judging.stderr.take().unwrap()).lines(), mpsc::channel());
    thread::spawn(move || {
        lines
            .map(Result::unwrap)
            .filter(|it| it.contains("waiting for cores"))
            .try_for_each(|it| sender.send(it))
    });
    // Without the line, this would hold the core against all other tests for good.
    let line = found.recv_timeout(Duration::from_secs(45)).unwrap();
    assert!(line.contains(&format!("(process {})", std::process::id())), "{line}");
    thread::sleep(Duration::from_millis(200));
    drop(core);
    Outcome::from(judging.wait_with_output().unwrap()).expect(0, &[" after waiting "]);
}

#[test]
fn a_tools_wait_for_cores_or_for_its_turn_is_not_the_agents_time() {
    if !Path::new(CORE).exists() {
        return skipped("this machine has no /sys: holding a core");
    }
    if !can_profile() {
        return;
    }
    let is_held = Arc::new(AtomicBool::new(false));
    let may_answer = is_held.clone();
    let model = Model::new(move |_| {
        while !may_answer.load(Ordering::Relaxed) {
            thread::sleep(Duration::from_millis(10));
        }
        code(RIGHT)
    });
    // On one core, one trial waits for that core, and the other for the judge.
    let line = format!(
        "run --tasks ./twice --out run --check-only --agent refine --turns 2 --tool profile --repeats 2 {}",
        to(&model, "openai")
    );
    let lab = Lab { desk: Lab::new().desk.without_holding_cores() };
    let launcher = [&["taskset", "-c", "0"], &lab.desk.launcher[..]].concat();
    let mut command = lab.command(&launcher, &words(&line));
    let mut run = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while model.requests().len() < 2 {
        assert!(run.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(10));
    }
    let core = File::open(format!("/proc/{}/root{CORE}", run.id())).unwrap();
    // A check can share the core, and a profile cannot.
    core.lock_shared().unwrap();
    is_held.store(true, Ordering::Relaxed);
    // The limit only ends a test that would hang.
    let give_up = Instant::now() + Duration::from_secs(300);
    while lab.column::<u32>("SELECT id FROM attempts").is_empty() {
        assert!(run.try_wait().unwrap().is_none() && Instant::now() < give_up);
        thread::sleep(Duration::from_millis(10));
    }
    thread::sleep(Duration::from_millis(1500));
    drop(core);
    Outcome::from(run.wait_with_output().unwrap()).expect(0, &["profile in 2 of 2"]);
    let waits = lab.column::<f64>("SELECT effort ->> 'waiting_seconds' FROM trials");
    assert!(waits.len() == 2 && waits.iter().all(|wait| *wait >= 1.0), "{waits:?}");
}
