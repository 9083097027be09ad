//! Runs, and the folders that keep them.

use std::collections::BTreeSet;

use rusqlite::Connection;

use crate::support::{
    BINARY, Desk, HONEST, LOOP, LOOP_IN_C, Outcome, UNTRANSLATABLE, assert_status, column_of, task,
    words,
};

fn column(desk: &Desk, query: &str) -> Vec<String> {
    column_of(desk, "out", query)
}

fn open_run(desk: &Desk) -> Connection {
    Connection::open(desk.path("out/run.sqlite")).unwrap()
}

#[test]
fn every_starter_kernels_expert_is_correct_and_all_languages_appear() {
    let desk = Desk::new();
    let listed = desk.run(&["tasks", "starter", "--json"]).json();
    let kernels = listed.as_array().unwrap().iter().filter(|it| it["kind"] == "kernel");
    let ids: Vec<_> = kernels.map(|it| it["id"].as_str().unwrap()).collect();
    let count = ids.len();
    assert!(count >= 24);
    let line =
        format!("run --agent expert --out out --cores 1 --rounds 1 --tasks {}", ids.join(" "));
    let all = format!("{count} of {count} correct");
    desk.run_line(&line).expect(0, &[&all, "pass rate", "fast_1", "geometric mean"]);
    let languages: BTreeSet<_> = column(&desk, "SELECT language FROM trials").into_iter().collect();
    assert_eq!(Vec::from_iter(languages), ["c", "cpp", "fortran", "python", "rust"]);
}

#[test]
fn a_run_keeps_every_trial_and_resumes() {
    let desk = Desk::new();
    desk.write("answers/ramp.c", "#include \"ramp.h\"\nKERNEL {}");
    desk.copy_task("ramp");
    desk.copy_task("faint");
    let line = "run --tasks ./ramp ./faint --agent folder --path answers --out out --cores 1";
    let run = |rounds| desk.run_line(&format!("{line} --rounds {rounds}"));
    let statuses = || column(&desk, "SELECT status FROM trials ORDER BY task, id");

    run("2").expect(0, &["0 of 2 correct", "No candidate, which counts as failed: 1 task"]);
    run("2").expect(0, &["Resuming: 2 trials", "0 of 2 correct"]);
    assert_eq!(statuses(), ["missing", "wrong_answer"]);

    desk.write("answers/ramp.c", HONEST);
    run("2").expect(0, &["Resuming: 1 trial", "1 of 2 correct"]);
    assert_eq!(statuses(), ["missing", "wrong_answer", "correct"]);
    let kept = "SELECT source FROM trials WHERE verdict ->> '$.speed.rounds' = 2 AND prepared ->> '$.timed.n' IS NOT NULL";
    assert_eq!(column(&desk, kept), [HONEST]);

    run("3").expect(2, &["rounds was 2, and is now 3", "--out"]);
}

#[test]
fn a_trial_that_could_not_be_judged_is_shown_and_tried_again() {
    let desk = Desk::new();
    desk.copy_task("ramp");
    let arguments = words("run --tasks ./ramp --agent baseline --out out --cores 1 --check-only");
    let broken = desk.command(&[BINARY], &arguments).env("FAIRLAP_CC", "no-such-compiler").output();
    Outcome::from(broken.unwrap()).expect(3, &["in no score: 1 trial", "0 of 0"]);
    desk.run(&arguments).expect(0, &["1 of 1 correct"]);
}

#[test]
fn an_option_that_one_task_lacks_stops_the_run_before_it_starts() {
    let desk = Desk::new();
    let (ramp, single) = (task("ramp"), task("single"));
    let arguments = ["run", "--tasks", &ramp, &single, "--agent=baseline", "--precision=fp64"];
    desk.run(&arguments).expect(2, &["single: this task has no fp64 form"]);
    assert!(!desk.path("runs").exists());
}

#[test]
fn the_summary_says_what_was_not_guaranteed() {
    let ramp = task("ramp");
    let arguments = ["run", "--tasks", &ramp, "--agent=baseline", "--sandbox=none", "--check-only"];
    Desk::new()
        .run(&[&arguments[..], &["--cores=1"]].concat())
        .expect(0, &["In 1 task, there was no sandbox"]);
}

#[test]
fn autopar_hands_in_what_can_be_judged_again_and_says_why_it_has_nothing() {
    for (language, file) in [("c", "again.c"), ("fortran", "again.f90")] {
        let desk = Desk::new();
        desk.write_task("tasks/loop", [20_000, 30_000], "", LOOP);
        desk.write_task("tasks/odd", [20, 30], "", UNTRANSLATABLE);
        let agent = ["--agent", "autopar", "--lang", language, "--out", "out", "--rounds", "1"];
        desk.run(&[&["run", "--tasks", "tasks"], &agent[..]].concat())
            .expect(0, &["1 of 2 correct", "no candidate: ", "reference.py:2"]);
        let reasons = column(&desk, "SELECT reason FROM trials WHERE status = 'missing'");
        assert!(reasons[0].contains("eval"));
        let kept =
            "SELECT source FROM trials WHERE prepared ->> '$.baseline.origin' = 'translation'";
        let source = &column(&desk, kept)[0];
        assert!(source.lines().next().unwrap().ends_with("fairlap: autopar"));
        assert_status(&desk.judge("tasks/loop", file, source, &["--check-only"]), "correct");
    }
}

#[test]
fn the_control_hands_in_the_baseline_that_was_chosen() {
    let desk = Desk::new();
    desk.write_task("loop", [20_000, 30_000], "", LOOP);
    let slow = LOOP_IN_C.replace("y[n] =", "for (volatile int k = 0; k < 99; k++) y[n] =");
    desk.write("loop/baseline.c", slow);
    let run =
        || desk.run_line("run --tasks ./loop --agent baseline --out out --cores 1 --check-only");
    run().expect(0, &["1 of 1 correct"]);
    run().expect(0, &["Resuming: 1 trial"]);
    let chosen = column(&desk, "SELECT verdict ->> '$.baseline.name' FROM trials");
    assert!(chosen == ["c"] || chosen == ["fortran"], "{chosen:?}");
    assert_eq!(column(&desk, "SELECT language FROM trials"), chosen);
    assert!(column(&desk, "SELECT source FROM trials")[0].contains("Derived by fairlap"));
}

#[test]
fn a_folder_of_an_earlier_format_is_resumed() {
    let desk = Desk::new();
    let run = || desk.run(&["run", "--tasks", &task("ramp"), "--agent", "expert", "--out", "out"]);
    run().expect(0, &[]);
    let earlier = "ALTER TABLE trials DROP COLUMN reason; ALTER TABLE trials DROP COLUMN reported;
                   ALTER TABLE tasks DROP COLUMN family; ALTER TABLE tasks DROP COLUMN category;
                   ALTER TABLE trials DROP COLUMN effort; ALTER TABLE trials DROP COLUMN episode;
                   ALTER TABLE tasks DROP COLUMN kind; ALTER TABLE tasks DROP COLUMN original;
                   ALTER TABLE tasks DROP COLUMN original_language;
                   ALTER TABLE tasks DROP COLUMN has_speed; ALTER TABLE tasks DROP COLUMN has_expert;
                   ALTER TABLE tasks DROP COLUMN suite_url;
                   ALTER TABLE trials DROP COLUMN steps; ALTER TABLE trials DROP COLUMN cells;
                   DROP TABLE attempts; DROP TABLE calls; DROP TABLE episodes; DROP TABLE experiments;
                   PRAGMA user_version = 1";
    open_run(&desk).execute_batch(earlier).unwrap();
    run().expect(0, &["Resuming: 1 trial"]);
    assert_eq!(column(&desk, "SELECT ifnull(reason, 'none') FROM trials"), ["none"]);
}

#[test]
fn a_folder_of_another_format_is_left_alone() {
    let desk = Desk::new();
    let run = || desk.run(&["run", "--tasks", &task("ramp"), "--agent", "expert", "--out", "out"]);
    run().expect(0, &["no candidate"]);
    assert_eq!(column(&desk, "SELECT CAST(user_version AS TEXT) FROM pragma_user_version"), ["9"]);
    open_run(&desk).pragma_update(None, "user_version", 99).unwrap();
    run().expect(2, &["format 99", "upgrade fairlap"]);
    desk.write("out/run.sqlite", "notes that someone keeps here, which are not a database");
    run().expect(2, &["not a fairlap run"]);
}

#[test]
fn a_file_system_without_locks_is_named_as_the_cause() {
    let desk = Desk::new();
    let shim = "#include <errno.h>\nint fcntl64(int f, int c) { errno = ENOSYS; return c >= 5 && c <= 7 ? -1 : 0; }
                int fcntl(int f, int c) { return fcntl64(f, c); }";
    desk.write("shim.c", shim);
    desk.write("table.csv", "setup,task,status\na,t,correct\n");
    assert!(
        desk.command(&["gcc"], &["-shared", "-fPIC", "-o", "shim.so", "shim.c"])
            .status()
            .unwrap()
            .success()
    );
    let mut command =
        desk.command(&[crate::support::BINARY], &["import", "csv", "table.csv", "--out", "out"]);
    let outcome =
        crate::support::Outcome::from(command.env("LD_PRELOAD", "./shim.so").output().unwrap());
    outcome.expect(2, &["this file system has no locks", "flock"]);
}

#[test]
fn suites_are_added_listed_shown_and_removed() {
    let desk = Desk::new();
    desk.run(&["suite", "add", "mine", &task("")]).expect(0, &["9 tasks"]);
    desk.run(&["suite", "list"]).expect(0, &["starter", "mine"]);
    desk.run(&["tasks", "mine/r*"]).expect(0, &["mine/ramp", "3 tasks"]);
    desk.run_line("show mine/counts --lang fortran --cores 1")
        .expect(0, &["bind(C", "np.bincount"]);
    desk.run_line("run --tasks mine --agent baseline --limit 1 --dry-run")
        .expect(0, &["mine/counts"]);
    desk.run(&["suite", "remove", "mine"]).expect(0, &[]);
    desk.run(&["tasks", "mine"]).expect(2, &["mine"]);
}

#[test]
fn rejudge_times_the_stored_sizes_against_the_stored_baseline() {
    let desk = Desk::new();
    desk.write_task("scale", [2000, 3000], "", LOOP);
    desk.run_line("run --tasks scale --agent baseline --out first --cores 1 --rounds 1")
        .expect(0, &[]);
    // As if another machine had fitted the size, and had found NumPy faster.
    let database = rusqlite::Connection::open(desk.path("first/run.sqlite")).unwrap();
    let other_machine = "UPDATE trials SET prepared = json_set(prepared, '$.timed.n.range.low', 70, '$.timed.n.range.high', 90),
        verdict = json_set(verdict, '$.baseline.name', 'numpy', '$.baseline.fast_math', json('false'))";
    database.execute(other_machine, []).unwrap();
    drop(database);
    let problem = |out: &str, more: &str| {
        desk.run_line(&format!("rejudge first --out {out} --cores 1 --rounds 1 {more}"))
            .expect(0, &[]);
        let query = "SELECT json_extract(verdict, '$.size.n', '$.speed.baseline') FROM trials";
        column_of(&desk, out, query)
    };
    assert_eq!(problem("same", ""), [r#"[[70,90],"numpy"]"#]);
    assert_eq!(problem("other", "--size n=500 --baseline c"), [r#"[500,"c"]"#]);

    // As if the first release had judged it.
    let warning = "speedups are not comparable";
    assert!(!desk.run_line("report first same").out.contains(warning));
    let database = rusqlite::Connection::open(desk.path("first/run.sqlite")).unwrap();
    let older = "UPDATE trials SET verdict = json_remove(verdict, '$.evidence.steady_state',
        '$.speed.distributions', '$.baseline.fast_math', '$.seconds.warm_up')";
    database.execute(older, []).unwrap();
    drop(database);
    desk.run_line("report first same").expect(0, &[warning]);
    assert!(!problem("anew", "--size n=5000")[0].contains("numpy"));
}
