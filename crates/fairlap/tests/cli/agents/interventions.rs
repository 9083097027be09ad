//! Tools, skills and instructions, and whether each was used.

use std::os::unix::fs::PermissionsExt;
use std::{env, fs};

use serde_json::json;

use super::model::{Model, call, code};
use super::{Lab, RIGHT, SLOW, assert_has};
use crate::support::{Outcome, skipped};

/// Whether this machine lets perf sample, with a loud word where it does not.
pub(super) fn can_profile() -> bool {
    let record = ["record", "--event", "cpu-clock:u", "--output", "-", "true"];
    let tried = std::process::Command::new("perf").args(record).output();
    let can = tried.is_ok_and(|it| it.status.success());
    if !can {
        skipped("perf cannot sample here: a profile");
    }
    can
}

#[test]
fn a_profile_names_the_hot_line_and_the_compiler_its_loops() {
    if !can_profile() {
        return;
    }
    let (lab, model) = (Lab::new(), Model::saying(vec![code(SLOW), code(RIGHT)]));
    let flags = "--agent refine --turns 3 --feedback profile --tool vectorization";
    lab.ask(&model, flags).expect(0, &["Used: tool profile in 1 of 1 trial; tool vectorization"]);
    let reports = lab.column::<String>("SELECT report FROM attempts WHERE tool IS NOT NULL");
    assert_has(&reports[0], &["%  kernel", "%  line 3: for (volatile"]);
    assert_has(&reports[3], &["line 1: void kernel", "loop vectorized"]);
    assert!(reports.iter().all(|it| model.requests()[2].says(it.trim_end())));
}

#[test]
fn a_profiler_that_is_denied_stops_the_run_unless_it_was_not_asked_for() {
    let (lab, model) = (Lab::new(), Model::saying(vec![code(RIGHT)]));
    lab.desk.write("bin/perf", "#!/bin/sh\necho 'No permission.'; exit 255\n");
    fs::set_permissions(lab.desk.path("bin/perf"), fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", lab.desk.path("bin").display(), env::var("PATH").unwrap());
    let start = |more: &[&str]| {
        let flags = format!("--agent tools --check-only {}", super::to(&model, "openai"));
        Outcome::from(lab.start(&flags, more).env("PATH", &path).output().unwrap())
    };
    start(&["--tool", "profile"]).expect(3, &["--tool", "perf_event_paranoid", "No permission."]);
    assert!(model.requests().is_empty());
    start(&[]).expect(0, &["goes without `profile`", "1 of 1 correct"]);
    assert!(!model.requests()[0].says("profile"));
}

#[test]
fn a_skill_is_used_once_it_is_opened_and_instructions_always_are() {
    let read =
        call("shell", json!({ "command": "cat ~/skills/mine/SKILL.md ~/skills/mine/more.txt" }));
    let (lab, model) = (Lab::new(), Model::saying(vec![read, code(RIGHT)]));
    let skill = "---\r\nname: mine\r\ndescription: When loops are slow.\r\n---\r\nAdd, and do not multiply.\r\n";
    lab.desk.write("mine/SKILL.md", skill);
    lab.desk.write("mine/more.txt", "An appendix.");
    let flags = "--agent tools --skill ./mine --skill locality --tool vectorization --set instructions=Hurry!";
    let unused =
        "skill locality in 0 of 1 trial; skill mine in 1 of 1 trial; tool vectorization in 0";
    lab.ask(&model, flags).expect(0, &[unused]);
    assert_eq!(lab.last("used"), json!([["instructions", "skill:mine"]]));
    let requests = model.requests();
    assert!(requests[0].says("When loops are slow.") && !requests[0].says("do not multiply"));
    assert!(requests[1].says("An appendix."));

    lab.ask(&model, "--agent oneshot --skill ./mine").expect(0, &["skill mine in 1 of 1"]);
    assert!(model.requests()[2].says("Add, and do not multiply."));
    lab.ask(&model, "--agent oneshot --skill vectorise").expect(2, &["did you mean `vectorize`"]);
}
