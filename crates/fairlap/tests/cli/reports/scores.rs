//! The scores that `run` ends with, beside those of `report`.

use rusqlite::Connection;

use super::{assert_values, import};
use crate::support::project::Project;
use crate::support::{Desk, Outcome};

const NO_ANSWERS: &str = "--agent folder --path answers --out run";

/// For each metric, `printed` and the report of `run` both have so many hits among so many tasks.
#[track_caller]
fn assert_agree(desk: &Desk, printed: &Outcome, setup: &str, passes: [u8; 2], wins: [u8; 2]) {
    let report = desk.run_line("report run --json").json();
    let metrics = [("pass_rate", passes, "correct\n"), ("fast_1", wins, "correct and faster")];
    for (metric, [hits, tasks], words) in metrics {
        printed.expect(0, &[&format!("{hits} of {tasks} {words}")]);
        let figures = &report["setups"][setup];
        assert_values(figures, &[(metric, f64::from(hits) / f64::from(tasks))]);
        assert_eq!(figures[metric]["tasks"], tasks, "{metric}");
    }
}

/// Replaces a value in every stored verdict, so that no noise decides a test.
fn set_in_verdicts(desk: &Desk, path: &str, value: &str) {
    let update = format!("UPDATE trials SET verdict = json_set(verdict, '$.{path}', {value})");
    Connection::open(desk.path("run/run.sqlite")).unwrap().execute_batch(&update).unwrap();
}

#[test]
fn an_unanswered_patch_task_counts_for_speed_if_it_has_a_benchmark() {
    for (bench, timed_tasks) in [("bench = 'true'", 2), ("", 1)] {
        let desk = Project::in_python(&[], bench).desk;
        desk.write("answers/notes", "");
        let printed = desk.run_line(&format!("run --tasks task starter/ema {NO_ANSWERS}"));
        assert_agree(&desk, &printed, "folder", [0, 2], [0, timed_tasks]);
    }
}

#[test]
fn a_task_that_another_set_up_showed_to_be_unsound_is_in_neither_score() {
    let desk = Desk::new();
    import(&desk, "run", "setup,task,status,flags\nother,starter/ema,correct,constant_reference");
    desk.write("answers/notes", "");
    desk.copy_task("ramp");
    let printed = desk.run_line(&format!("run --tasks ramp starter/ema {NO_ANSWERS}"));
    assert_agree(&desk, &printed, "folder", [0, 1], [0, 1]);
    printed.expect(0, &["proves nothing: 1 task"]);
}

#[test]
fn noise_earns_nothing_and_a_forbidden_flag_fails_in_both() {
    let desk = Desk::new();
    let line = "run --tasks starter/ema --agent expert --out run --cores 1 --rounds 1";
    let resume = || desk.run_line(&format!("{line} --forbid library_only"));
    resume().expect(0, &[]);
    set_in_verdicts(&desk, "speed.speedup", "1.21");
    assert_agree(&desk, &resume(), "expert", [1, 1], [0, 1]);
    set_in_verdicts(&desk, "speed.finding", "'faster'");
    assert_agree(&desk, &resume(), "expert", [1, 1], [1, 1]);
    resume().expect(0, &["1.21×"]);
    desk.run_line("report run").expect(0, &["--expert"]);
    desk.run_line("report run --sort cgre").expect(2, &["--expert"]);

    set_in_verdicts(&desk, "flags", "json_array('library_only')");
    assert_agree(&desk, &resume(), "expert", [0, 1], [0, 1]);
    resume().expect(0, &["forbidden flag, which counts as failed: 1 task"]);
}

#[test]
fn a_function_has_expert_metrics_for_the_set_ups_that_timed_its_expert() {
    let desk = Desk::new();
    desk.write("answers/notes", "");
    desk.copy_task("ramp");
    let timed = "run --tasks starter/ema --agent expert --out run --cores 1 --rounds 1";
    desk.run_line(&format!("{timed} --expert")).expect(0, &[]);
    desk.run_line(&format!("{timed} --name plain")).expect(0, &[]);
    desk.run_line(&format!("run --tasks starter/ema ramp {NO_ANSWERS} --expert")).expect(0, &[]);
    let times = [("baseline_ns", "100"), ("candidate_ns", "60"), ("expert_ns", "20")];
    for (field, value) in times.into_iter().chain([("finding", "'faster'")]) {
        set_in_verdicts(&desk, &format!("speed.{field}"), value);
    }
    let setups = &desk.run_line("report run --json").json()["setups"];
    assert_values(&setups["expert"], &[("cgre", 0.5), ("rbr", 0.0)]);
    assert_values(&setups["folder"], &[("cgre", 0.0)]);
    // `ramp` has no expert.
    assert_eq!(setups["folder"]["cgre"]["tasks"], 1);
    assert!(setups["plain"]["cgre"].is_null(), "{setups}");
}
