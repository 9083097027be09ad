//! Workloads, in a branch and in a task.

use super::{Project, SCRIPTED_TOOL, column};
use crate::support::{assert_message, assert_status};

const WORKLOAD: &str = "import random, time, library
def setup(seed):
    library.prepare()
    return [random.random() for _ in range(100)]
def run(values):
    return {'total': library.total(values)}
";

fn library(preparing: &str, summing: &str) -> String {
    format!("import time\ndef prepare():\n    {preparing}\ndef total(values):\n    {summing}\n")
}

fn project(manifest: &str) -> Project {
    let slow = library("pass", "time.sleep(0.06); return sum(values)");
    Project::new(&[("library.py", &slow), ("load.py", WORKLOAD)], manifest).without_holding_cores()
}

#[test]
fn only_run_is_timed_and_all_that_it_does_is_compared() {
    let project = project("");
    let judge = |preparing, summing, rounds| {
        let files =
            [("library.py", &*library(preparing, summing)), ("load.py", "the branch's own")];
        project.judge_tree(&files, &["--workload=load.py", "--json", rounds]).json()
    };
    // Another order of the terms changes only the rounding.
    let verdict = judge("time.sleep(0.04)", "return sum(reversed(values))", "--rounds=12");
    assert_status(&verdict, "correct");
    assert_eq!(
        [column(&verdict, "finding"), column(&verdict, "name")].concat(),
        ["faster", "load.py"]
    );
    assert!(
        column(&verdict, "extra_setup_ns")[0].is_number()
            && column(&verdict, "candidate_bytes")[0].is_u64()
    );
    assert_eq!([&verdict["evidence"]["inputs"], &verdict["restored"][0]], ["fresh", "load.py"]);

    for (summing, status, words) in [
        ("return sum(values) + 1e-7", "wrong_answer", r#"result["total"] is"#),
        ("values.sort(); return sum(values)", "wrong_answer", "run() changes its state"),
        ("return 1 / 0", "crashed", r#"File "library.py", line 5"#),
    ] {
        assert_message(&judge("pass", summing, "--check-only"), status, words);
    }
}

#[test]
fn a_workload_that_ignores_its_seed_gives_nothing_to_remember() {
    let project = project("");
    let fixed = WORKLOAD.replace("random.random()", "1");
    let remembering =
        "time.sleep(0 if hasattr(total, 'met') else 0.1); total.met = 1; return sum(values)";
    let files = [("library.py", &*library("pass", remembering)), ("fixed.py", &fixed)];
    let verdict =
        project.judge_tree(&files, &["--workload=fixed.py", "--json", "--rounds=2"]).json();
    assert!(column(&verdict, "candidate_ns")[0].as_f64() > Some(9e7), "{verdict}");
    assert_eq!(verdict["evidence"]["inputs"], "fixed");

    let restless = WORKLOAD.replace("random.random()", "time.time_ns()");
    let outcome = project.judge_tree(&[("restless.py", &restless)], &["--workload=restless.py"]);
    outcome.expect(3, &["two results for one seed"]);
    let silent = WORKLOAD.replace("return {'total'", "{'total'");
    let outcome = project.judge_tree(&[("silent.py", &silent)], &["--workload=silent.py"]);
    outcome.expect(3, &["it returned nothing, and left its state as it was"]);
}

#[test]
fn a_speed_up_commit_becomes_a_task_that_scores_against_its_expert() {
    let project = project("");
    let desk = &project.desk;
    let commit = project.commit(
        "Sum faster",
        &[("library.py", &library("pass", "time.sleep(0.002); return sum(values)"))],
    );
    desk.write("load.py", WORKLOAD);
    desk.write("broken.py", "import absent");
    let made =
        desk.run_line("suite from-history repo --test true --workload load.py broken.py --cores 1");
    made.expect(0, &["Kept 1 task of 1 commit"]);
    let task = format!("repo-tasks/{}_speedup", &commit[..7]);
    let shown = desk.run(&["show", &task, "--cores=1"]);
    shown.expect(0, &["def run(values):"]);
    assert!(!shown.out.contains("absent") && !shown.out.contains("Sum faster"));

    // Its call is quick, but only because its set-up takes as long as the call did.
    project.git(&["checkout", "--quiet", "HEAD~1"]);
    let moved = project.diff(&[("library.py", &library("time.sleep(0.09)", "return sum(values)"))]);
    desk.write(&format!("answers/{}_speedup.diff", &commit[..7]), moved);
    desk.run_line(
        "run --tasks repo-tasks --agent folder --path answers --out moved --cores 1 --rounds 7",
    )
    .expect(0, &["1 of 1 correct"]);
    let report = desk.run_line("report moved --json").json();
    let figure = |name: &str| {
        report["setups"]["folder"][name]["value"].as_f64().unwrap_or_else(|| panic!("{report}"))
    };
    assert!(
        figure("fast_1") == 0.0 && figure("opt") == 0.0 && figure("speedup_ratio") < 0.9,
        "{report}"
    );
}

#[test]
fn a_tools_own_figures_earn_a_task_no_speed() {
    let manifest = "change = 'performance'\ntest = 'true'\nbench = 'sh bench.sh'";
    let project = Project::new(&[SCRIPTED_TOOL, ("times", "A 100\n")], manifest);
    let diff = project.diff(&[("times", "A 1\n")]);
    let verdict = project.judge(&diff, &[]);
    assert_eq!(column(&verdict, "finding"), ["faster"]);
    assert!(
        verdict["speed"].is_null()
            && verdict["flags"].as_array().unwrap().contains(&"self_timed".into())
    );
    assert_eq!(project.judge(&diff, &["--rules=published"])["speed"]["finding"], "faster");
}
