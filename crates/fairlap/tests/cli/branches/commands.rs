//! Commands that are timed as a whole.

use super::Project;

#[test]
fn a_command_that_runs_for_a_fixed_time_is_refused() {
    let project = Project::new(&[("value", "1")], "");
    let bench = "--bench=timeout --foreground 0.8 sh -c 'while :; do :; done'; echo done";
    let outcome = project.run_diff(&["HEAD", "--test=true", bench]);
    outcome.expect(3, &["✓ correct\n", "is not timed", "hardly follows the work"]);
}

#[test]
fn a_command_that_fails_shows_all_that_it_printed() {
    let project = Project::new(&[("work.sh", "echo 1")], "");
    let failing = [("work.sh", "echo to stdout; echo to stderr >&2; exit 4")];
    let outcome = project.judge_tree(&failing, &["--test=true", "--bench=sh work.sh"]);
    outcome.expect(1, &["`sh work.sh` exited with status 4", "to stdout", "to stderr"]);
}

#[test]
fn what_a_command_writes_is_limited_in_all() {
    let project = Project::new(&[("work.sh", "true")], "");
    let filling = "for name in $(seq 500); do head -c 4000000 /dev/zero >$name; sleep 0.01; done";
    let outcome =
        project.judge_tree(&[("work.sh", filling)], &["--test=sh work.sh", "--memory=64MiB"]);
    outcome.expect(1, &["over limit", "wrote more than 64 MiB of files in all"]);
}

#[test]
fn a_script_that_the_branch_changes_must_print_a_result() {
    let project = Project::new(&[("work.sh", "sleep 0.01")], "");
    let flags = ["--test=true", "--bench=sh work.sh", "--require=faster"];
    project.judge_tree(&[("work.sh", "")], &flags).expect(3, &["print a digest", "was not timed"]);
}
