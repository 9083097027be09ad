//! A figure is only held against another that was reached alike, and says where its tasks are from.

use serde_json::json;

use super::{assert_values, desk_with, import, table};
use crate::support::{Desk, HONEST, TWICE_MANIFEST};

#[test]
fn set_ups_that_were_not_timed_alike_are_ranked_apart() {
    for (column, ours, theirs) in
        [("baseline", "c", "numpy"), ("size", "S", "XL"), ("machine", "x86", "arm")]
    {
        let header = format!("setup,{column},task,status,speedup");
        let rows =
            |task| format!("keen,{ours},t{task},correct,3.6\nshy,{ours},t{task},correct,1.5");
        let desk = desk_with(&table(&header, 8, rows));
        import(
            &desk,
            "other",
            &table(&header, 8, |task| format!("idle,{theirs},t{task},correct,120")),
        );
        let report = desk.run_line("report run other --sort geomean --json").json();
        let ranks = ["keen", "shy", "idle"].map(|it| &report["setups"][it]["geomean"]["rank"]);
        assert_eq!(ranks, [1, 2, 1], "{column}");
        let heading = format!("Judged with {column} {theirs}");
        desk.run_line("report run other").expect(0, &[&heading, "not comparable"]);
        desk.run_line("report run other --latex").expect(0, &[&heading]);
        desk.run_line("compare run other keen idle")
            .expect(0, &[&format!("timed with another {column}.")]);
    }
}

#[test]
fn another_size_is_kept_apart_and_a_speedup_far_from_the_first_is_a_disagreement() {
    let desk = Desk::new();
    desk.write("twice/task.toml", TWICE_MANIFEST);
    let slow = |waits| {
        format!(
            "void kernel(const int *x, int *y, long n) {{ while (n--) for (volatile int i = 0; i < {waits}; i++) y[n] = 2 * x[n]; }}"
        )
    };
    desk.write("twice/reference.c", slow(400));
    desk.write("answers/twice.c", slow(40));
    desk.run_line(
        "run --tasks ./twice --agent folder --path answers --cores 1 --rounds 8 --out first",
    )
    .expect(0, &[]);
    let inflated = "UPDATE trials SET verdict = json_set(verdict, '$.speed.speedup', 3100.0, '$.speed.low', 3000.0, '$.speed.high', 3200.0,
                    '$.speed.finding', 'faster')";
    rusqlite::Connection::open(desk.path("first/run.sqlite"))
        .unwrap()
        .execute(inflated, [])
        .unwrap();
    desk.run_line("rejudge first --out second --cores 1 --rounds 8 --size n=4000")
        .expect(0, &["Disagreements: 1 of 1"]);
    let cohorts = &desk.run_line("report first second --json").json()["cohorts"];
    assert_eq!(
        [&cohorts[0]["judged_with"], &cohorts[1]["setups"]],
        [&json!("size as by default"), &json!(["folder (second)"])]
    );
}

#[test]
fn a_run_names_its_suites_commit_and_is_rejudged_under_any_name() {
    let (author, reader) = (Desk::new(), Desk::new());
    author.copy(&crate::support::task("ramp"), "suite/ramp");
    author.write("answers/ramp.c", HONEST);
    let script = "cd suite && git init -q && git add -A && git -c user.name=test -c user.email= commit -qm Tasks &&
                  git remote add origin https://me:dummy@example.invalid/tasks.git && git rev-parse HEAD";
    let commit =
        String::from_utf8(author.command(&["sh", "-c"], &[script]).output().unwrap().stdout)
            .unwrap();
    author.run_line("suite add mine suite").expect(0, &[]);
    author
        .run_line("run --tasks mine --agent folder --path answers --check-only --cores 1 --out run")
        .expect(0, &[]);
    let (url, commit) = ("https://example.invalid/tasks.git", commit.trim());
    let source = format!("mine: {url} at commit {commit}");
    author.run_line("report run --html page.html").expect(0, &[&source]);
    assert!(std::fs::read_to_string(author.path("page.html")).unwrap().contains(&source));

    let [run, suite] = ["run", "suite"].map(|it| author.path(it).display().to_string());
    let rejudge =
        || reader.run(&["rejudge", &run, "--out", "again", "--check-only", "--cores", "1"]);
    rejudge().expect(2, &[&format!("fairlap suite add mine {url} --rev {commit}")]);
    reader.run(&["suite", "add", "theirs", &suite]).expect(0, &[]);
    rejudge().expect(0, &["1 of 1 correct"]);
}

#[test]
fn geomean_all_is_of_all_tasks_and_says_what_it_credits() {
    let desk = desk_with(
        "setup,task,status,speedup,finding\na,t1,correct,8,faster\na,t2,correct,3,inconclusive\nb,t3,correct,2,faster",
    );
    assert_values(
        &desk.run_line("report run --json").json()["setups"]["a"],
        &[("geomean_all", 2.0)],
    );
    desk.run_line("report run").expect(0, &["with 1 for any that is not fast_1"]);
}
