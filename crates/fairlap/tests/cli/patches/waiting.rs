//! Verdicts that need the same copy of a base.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use super::Project;
use crate::support::{Outcome, assert_status, words};

#[test]
fn a_wait_for_another_verdict_on_the_base_counts_as_waiting() {
    // A base with a `setup` has only one copy.
    let project =
        Project::in_python(&[], "setup = 'true'").with_empty_cache().without_holding_cores();
    let desk = &project.desk;
    assert_status(&project.judge("", &[]), "build_error");
    let base = fs::read_dir(desk.path("home/cache/workspaces")).unwrap().flatten();
    let lock = base.map(|entry| entry.path().join("0/lock")).find_map(|it| File::open(it).ok());
    let lock = lock.unwrap();
    lock.lock().unwrap();

    let mut command =
        desk.command(&desk.launcher, &words("judge task candidate.diff --json --cores 1"));
    let mut judging = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(judging.stderr.take().unwrap()).lines().map(Result::unwrap);
    let (sender, said) = mpsc::channel();
    let mut waits = lines.filter(|line| line.contains("waiting for another verdict"));
    thread::spawn(move || waits.try_for_each(|line| sender.send(line)));
    // The limit only ends a test that would hang.
    let line = said.recv_timeout(Duration::from_secs(45));
    thread::sleep(Duration::from_millis(500));
    drop(lock);
    let verdict = Outcome::from(judging.wait_with_output().unwrap()).json();
    assert!(verdict["seconds"]["waiting"].as_f64() >= Some(0.4), "{verdict}");
    assert!(line.is_ok());
}
