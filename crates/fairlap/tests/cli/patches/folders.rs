//! Task folders, tasks from history, and predictions.

use std::fs;

use serde_json::json;

use super::{MEAN, PYTEST, Project, SOURCE, TEST_OF_MEAN, TESTS, assert_outcome};
use crate::support::{Desk, assert_status};

#[test]
fn no_starter_task_takes_an_empty_patch_and_each_area_has_two() {
    let (desk, mut benches) = (Desk::new(), 0);
    for area in ["formats", "passes", "ir", "scheduler", "runtime", "operators"] {
        let listed = desk.run(&["tasks", &format!("starter/tensorlet@{area}"), "--json"]).json();
        assert_eq!(listed.as_array().unwrap().len(), 2);
        for task in listed.as_array().unwrap() {
            let verdict = desk.judge(task["id"].as_str().unwrap(), "empty.diff", "", &[]);
            assert_outcome(&verdict, ["build_error"; 2], &["does_not_apply"]);
            benches += usize::from(verdict["patch"]["has_bench"] == true);
        }
    }
    assert_eq!(benches, 2);
}

#[test]
fn every_starter_patch_tasks_expert_is_correct() {
    let line = "run --tasks starter/tensorlet --agent expert --cores 1 --rounds 1";
    let outcome = Desk::new().run_line(line);
    outcome.expect(0, &["12 of 12 correct by published rules", "12 of 12 correct\n"]);
    outcome.expect(0, &["of 2 correct and faster"]);
}

#[test]
fn an_agent_gets_the_request_and_a_copy_without_later_history() {
    let project = Project::in_python(&[], "");
    let hidden = project.diff(&[("tests/test_secret.py", TEST_OF_MEAN)]);
    project.desk.write("task/hidden.patch", hidden);
    project.commit("The answer", &[("stats.py", MEAN)]);
    let show = || project.desk.run(&["show", "task", "--checkout", "work", "--cores=1"]);
    let shown = show();
    shown
        .expect(0, &["Add `stats.mean(values)`.", "--junitxml=report.xml", "which you do not see"]);
    assert!(!shown.out.contains("secret"));
    assert_eq!(fs::read_to_string(project.desk.path("work/stats.py")).unwrap(), SOURCE);
    assert_eq!(project.git(&["-C", "../work", "log", "--all", "--format=%s"]), "Base\n");
    show().expect(2, &["not empty"]);
}

#[test]
fn a_broken_task_names_its_line_and_its_remedy() {
    let project = Project::in_python(&[], "");
    let (desk, good) =
        (&project.desk, fs::read_to_string(project.desk.path("task/task.toml")).unwrap());
    for (old, new, says) in [
        ("../repo", "../rope", ":2: there is no folder `../rope`"),
        ("base = '", "base = 'f00", "no git repository with a commit"),
        ("base = '", "base = '--x", "is not a revision"),
        ("../repo'\nbase = '", "file:///repo'\nbase = 'v", "with a URL, give the hash"),
        ("base =", "# base =", "the key `base` is missing"),
        ("{junit}", "x.xml", "`test` writes no report"),
        ("test =", "tset =", "did you mean `test`"),
        ("test =", "change = 'bug'\ntest =", "`feature`, `fix`, `refactor`"),
        ("test =", "protected = ['[']\ntest =", "correct the pattern"),
        ("test =", "junit = '../x'\ntest =", "outside the repository"),
    ] {
        desk.write("task/task.toml", good.replace(old, new));
        desk.run(&["show", "task"]).expect(2, &["task.toml:", says]);
    }
    desk.write("task/task.toml", good);
    desk.write("mine.py", "pass");
    desk.run(&["judge", "task", "mine.py"]).expect(2, &["takes a diff"]);
    desk.write("task/hidden.patch", "later");
    desk.run(&["show", "task"]).expect(2, &["hidden.patch", "git diff"]);
}

#[test]
fn history_gives_a_task_for_each_commit_whose_tests_fail_before_and_pass_after() {
    let (project, source) = (Project::in_python(&[], ""), format!("{SOURCE}{MEAN}"));
    let message = "Add a \"mean\"\n\nOf a list.\n\nSigned-off-by: x";
    let good =
        project.commit(message, &[("stats.py", &source), ("tests/test_mean.py", TEST_OF_MEAN)]);
    project.commit("Only source", &[("stats.py", &format!("{source}# A remark\n"))]);
    let more = format!("{TESTS}def test_empty(): assert stats.total([]) == 0\n");
    project.commit("Test more", &[("stats.py", &source), ("tests/test_stats.py", &more)]);
    let (desk, url) = (&project.desk, format!("file://{}", project.desk.path("repo").display()));
    let make = |repo: &str, more: &[&str]| {
        let line = ["suite", "from-history", repo, "--setup=true", "--test", PYTEST, "--cores=1"];
        desk.run(&[&line, more].concat())
    };
    make("repo", &[])
        .expect(0, &["Kept 1 task of 2 commits in repo-tasks", "pass without the change"]);
    make(&url, &["--out", "remote", "--commits", &good]).expect(0, &["Kept 1 task of 1 commit"]);
    make("task", &[]).expect(2, &["no git repository"]);

    let task = format!("repo-tasks/{}_add_a_mean", &good[..7]);
    let shown = desk.run(&["show", &task, "--cores=1"]);
    shown
        .expect(0, &["# Add a \"mean\"\n\nOf a list.", "In `stats.py`:\n\n- `mean(values)` (new)"]);
    assert!(!shown.out.contains("Signed") && !shown.out.contains("len(values)"));
    project.git(&["checkout", "--quiet", &format!("{good}~1")]);
    let wrong = project.diff(&[
        ("stats.py", &source.replace("/ len(values)", "")),
        ("tests/test_mean.py", &TEST_OF_MEAN.replace("== 2", "== 4")),
    ]);
    let verdict = desk.judge(&task, "wrong.diff", &wrong, &[]);
    assert_outcome(&verdict, ["wrong_answer", "correct"], &["hidden_tests_fail"]);
    assert_status(&desk.judge(&task, "right.diff", &project.honest_diff(), &[]), "correct");
}

#[test]
fn predictions_load_in_each_of_their_three_forms_and_are_judged() {
    let project = Project::in_python(&[], "");
    let (desk, untested) =
        (&project.desk, project.diff(&[("stats.py", &format!("{SOURCE}{MEAN}"))]));
    let record = |id: &str, model: &str, patch| json!({ "instance_id": id, "model_name_or_path": model, "model_patch": patch });
    let records = [
        record("task", "maker/good", json!(project.honest_diff())),
        record("task", "lazy", json!(untested)),
        record("task", "silent", json!(null)),
        record("other", "lazy", json!(untested)),
    ];
    let import = |text: String, out: &str| {
        desk.write("predictions.json", text);
        desk.run(&["import", "swebench", "predictions.json", "--tasks", "task", "--out", out])
    };
    let keyed: serde_json::Map<_, _> =
        (0..).map(|it: u8| it.to_string()).zip(records.clone()).collect();
    for (text, out) in [
        (records.each_ref().map(ToString::to_string).join("\r\n\r\n"), "lines"),
        (json!(records).to_string(), "array"),
        (json!(keyed).to_string(), "object"),
    ] {
        import(text, out).expect(0, &["maker/good  1", "silent      0", "1 id, such as other"]);
    }
    desk.run_line("rejudge lines --out judged --cores 1")
        .expect(0, &["1 of 1 correct\n", "In 1 task, the patch adds no test."]);
    import("{\"instance_id\": \"task\"}".to_owned(), "none")
        .expect(2, &["prediction 1 has no `model_patch`"]);
    import(format!("{}\n{{", records[0]), "none").expect(2, &["predictions.json:2", "not JSON"]);
    import(records[3].to_string(), "none").expect(2, &["names a patch task"]);
    assert!(!desk.path("none").exists());
}
