//! `fairlap log`, and progress without a terminal.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use super::model::{Model, Reply, code};
use super::{Lab, RIGHT, WRONG};
use crate::support::{BINARY, Outcome, skipped};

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
    let Ok(core) = File::open("/sys/devices/system/cpu/cpu0") else {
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
