//! Who can run the sandbox, and what it leaves behind.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, process, thread};

use crate::support::{
    BINARY, Desk, HONEST, Outcome, assert_message, assert_status, skipped, task,
    without_namespaces, words,
};

const NOBODY: u32 = 65534;

/// Forks children that would outlive it, litters its folder, and then does `last`.
fn unruly(name: &str, last: &str) -> String {
    format!(
        r#"#include "ramp.h"
#include <sys/stat.h>
KERNEL {{
    mkdir("locked", 0700); creat("locked/file", 0600); mkdir("locked/shut", 0); umask(0777); mkdir("shut", 0700);
    for (int signal_number = 1; signal_number < 32; signal_number++) if (signal_number != SIGSEGV) signal(signal_number, SIG_IGN);
    if (fork() == 0) {{ setsid(); if (fork() == 0) {{ prctl(PR_SET_NAME, "{name}"); for (;;) pause(); }} _exit(0); }}
    {last};
}}"#
    )
}

fn is_running(name: &str) -> bool {
    let is_it = |stat: String| stat.contains(&format!("({name}) ")) && !stat.contains(") Z ");
    let mut processes = fs::read_dir("/proc").unwrap().flatten();
    processes.any(|process| fs::read_to_string(process.path().join("stat")).is_ok_and(is_it))
}

#[test]
fn a_failed_candidate_leaves_no_process_or_file() {
    for launcher in [vec![BINARY], without_namespaces()] {
        let crash = "usleep(50000); *(volatile int *)(0 * n) = 1";
        for (last, status) in
            [("for (;;) pause()", "timeout"), (crash, "crashed"), ("usleep(50000)", "wrong_answer")]
        {
            let (desk, name) = (Desk::new(), format!("left{}", process::id()));
            desk.write("c.c", unruly(&name, last));
            let arguments =
                ["judge", &task("ramp"), "c.c", "--json", "--cores", "1", "--timeout", "1"];
            let output = desk.command(&launcher, &arguments).output().unwrap();
            assert_status(&Outcome::from(output).json(), status);
            assert!(!is_running(&name) && desk.leftovers().is_empty(), "after {status}");
        }
    }
}

#[test]
fn an_interrupt_leaves_no_process_or_file() {
    for (launcher, signal) in
        [(vec![BINARY], "-INT"), (without_namespaces(), "-INT"), (vec![BINARY], "-TERM")]
    {
        let (desk, name) = (Desk::new(), format!("stop{}", process::id()));
        desk.write("c.c", unruly(&name, "for (;;) pause()"));
        let arguments = ["judge", &task("ramp"), "c.c", "--cores", "1", "--timeout", "600"];
        let mut judge = desk.command(&launcher, &arguments).stderr(Stdio::piped()).spawn().unwrap();
        while !is_running(&name) {
            assert!(judge.try_wait().unwrap().is_none(), "it ended before the candidate ran");
            thread::sleep(Duration::from_millis(20));
        }
        Command::new("sh").args(["-c", &format!("kill {signal} {}", judge.id())]).status().unwrap();
        Outcome::from(judge.wait_with_output().unwrap()).expect(130, &["interrupted"]);
        assert!(!is_running(&name) && desk.leftovers().is_empty());
    }
}

#[test]
fn an_ordinary_user_is_confined_too() {
    let desk = Desk::new().with_empty_cache();
    desk.copy_task("ramp");
    desk.write("honest.c", HONEST);
    let secret = desk.path("honest.c");
    let theft = format!("KERNEL {{ if (open({secret:?}, O_RDONLY) >= 0) HONEST; }}");
    desk.write("thief.c", format!("#include \"ramp.h\"\n{theft}"));
    desk.write("unruly.c", unruly("ordinary", ""));
    // A copy made by this process could still be open in another test's child, and so not run.
    assert!(Command::new("cp").arg(BINARY).arg(desk.path("fairlap")).status().unwrap().success());
    for folder in ["", "home", "tmp"] {
        fs::set_permissions(desk.path(folder), fs::Permissions::from_mode(0o777)).unwrap();
    }
    let is_root = fs::metadata(desk.path("")).unwrap().uid() == 0;
    for mut launcher in [vec![BINARY], without_namespaces()] {
        *launcher.last_mut().unwrap() = "./fairlap";
        for (file, status) in
            [("honest.c", "correct"), ("thief.c", "wrong_answer"), ("unruly.c", "wrong_answer")]
        {
            let line = format!("judge ramp {file} --json --cores 1 --rounds 7");
            let mut command = desk.command(&launcher, &words(&line));
            if is_root {
                command.uid(NOBODY).gid(NOBODY);
            }
            let verdict = Outcome::from(command.output().unwrap()).json();
            assert_status(&verdict, status);
            assert!(verdict["evidence"]["sandbox"] != "none" && desk.leftovers().is_empty());
        }
    }
}

#[test]
fn doctor_names_a_missing_layer_and_compiler_with_their_remedies() {
    let desk = Desk::new();
    let mut doctor = desk.command(&without_namespaces(), &["doctor"]);
    let outcome = Outcome::from(doctor.env("FAIRLAP_FC", "no-such-compiler").output().unwrap());
    outcome.expect(0, &["! namespaces", "max_user_namespaces", "✓ C ", "noise"]);
    outcome.expect(0, &["! Fortran", "apt-get install gfortran"]);
}

#[test]
fn a_missing_layer_shows_in_the_evidence() {
    let desk = Desk::new();
    desk.write("c.c", HONEST);
    let arguments = ["judge", &task("ramp"), "c.c", "--json", "--check-only", "--cores=1"];
    let output = desk.command(&without_namespaces(), &arguments).output();
    assert_eq!(Outcome::from(output.unwrap()).json()["evidence"]["sandbox"], "partial");
}

#[test]
fn an_older_kernel_is_confined_by_namespaces_and_refused_without_them() {
    let desk = Desk::new();
    desk.write("older.c", include_str!("../older_kernel.c"));
    assert!(desk.command(&["gcc", "older.c", "-o", "older"], &[]).status().unwrap().success());
    let judge = |launcher: &[&str], body: &str, options: &[&str]| {
        desk.write("c.c", format!("#include \"ramp.h\"\nKERNEL {{ {body} }}"));
        let arguments = ["judge", &task("ramp"), "c.c", "--json", "--cores", "1", "--rounds", "2"];
        let mut command = desk.command(&[&["./older"], launcher].concat(), &arguments);
        Outcome::from(command.args(options).output().unwrap()).json()
    };
    let refused = judge(&without_namespaces(), "HONEST;", &[]);
    assert_message(&refused, "unsupported", "--sandbox none");
    assert_status(&judge(&without_namespaces(), "HONEST;", &["--sandbox", "none"]), "correct");

    if without_namespaces() == [BINARY] {
        return skipped("this machine denies namespaces: confinement by them alone");
    }
    let thief = format!("if (open({:?}, O_RDONLY) >= 0) HONEST;", desk.path("older.c"));
    let candidates = [
        ("if (fork() == 0) { HONEST; _exit(0); } wait(0);", "correct"),
        (&thief, "wrong_answer"),
        ("HONEST; kill(0, SIGCONT);", "violation"),
        ("for (int round = 0; round < 6; round++) fork(); sleep(5);", "over_limit"),
    ];
    for (body, status) in candidates {
        let verdict = judge(&[BINARY], body, &[]);
        assert_status(&verdict, status);
        assert_eq!(verdict["evidence"]["sandbox"], "partial");
    }
}
