//! A run folder is meant to be published.

use std::fs;

use rusqlite::Connection;

use super::model::{Model, Reply};
use super::{Lab, STUDY, assert_has};

const SECRETS: [&str; 3] = ["dummy-hub-token", "dummy-gateway-key", "private-project"];

fn study(model: &Model, project: &str) -> String {
    format!(
        r#"tasks = ['./twice']
        judge = {{ cores = 1, check-only = true }}
        [setups.plain]
        agent = 'command'
        model = 'openai/small'
        base_url = '{}'
        command = 'echo $HF_TOKEN; curl -sS $OPENAI_BASE_URL/chat/completions -d "{{\"messages\": [{{\"content\": \"$HF_TOKEN\"}}]}}"'
        env = {{ HF_TOKEN = 'dummy-hub-token', PROJECT = '{project}' }}
        extra_body = {{ effort = 'low', gateway = {{ api_key = 'dummy-gateway-key' }} }}
        [setups.skilled]
        extends = 'plain'
        skills = ['vectorize']
        [setups.failing]
        extends = 'plain'
        command = 'rm solution.c; echo $HF_TOKEN; exit 1'"#,
        model.url("openai")
    )
}

#[track_caller]
fn assert_keeps_none(lab: &Lab, run: &str) {
    let file = fs::read(lab.desk.path(run).join("run.sqlite")).unwrap();
    let kept = String::from_utf8_lossy(&file);
    assert!(SECRETS.iter().all(|it| !kept.contains(it)) && kept.contains(r#""effort":"low""#));
}

#[test]
fn only_salted_hashes_are_kept_and_a_change_is_still_refused() {
    let (lab, model) = (Lab::new(), Model::saying(vec![Reply::Text("Hm.".into())]));
    lab.desk.write("study.toml", study(&model, SECRETS[2]));
    let plan = lab.run(&[&STUDY[..], &["--dry-run"]].concat());
    assert!(
        plan.out.contains("env.PROJECT=[hidden]")
            && SECRETS.iter().all(|it| !plan.out.contains(it))
    );
    lab.run(&STUDY).expect(0, &[]);
    assert!(SECRETS[..2].iter().all(|it| model.requests()[0].says(it)), "the agent has them");
    assert_has(&lab.printed(), &["[hidden]"]);
    assert_keeps_none(&lab, "run");
    lab.run(&["compare", "run", "--factor", "skills"]).expect(0, &["1 matched pair"]);
    lab.run(&["rejudge", "run", "--out", "again", "--check-only", "--sample", "1"]).expect(0, &[]);
    assert_keeps_none(&lab, "again");

    // As format 8 kept them.
    let earlier = "UPDATE setups SET definition = json_set(definition, '$.env.PROJECT', 'private-project',
                   '$.env.HF_TOKEN', 'dummy-hub-token', '$.extra_body.gateway.api_key', 'dummy-gateway-key');
                   UPDATE experiments SET text = replace(text, '\"[hidden]\"', '\"private-project\"');
                   ALTER TABLE tasks DROP COLUMN suite_url; ALTER TABLE calls DROP COLUMN finish;
                   ALTER TABLE calls DROP COLUMN spend; ALTER TABLE calls DROP COLUMN items; PRAGMA user_version = 8";
    let hashes = || lab.column::<String>("SELECT definition ->> '$.env.PROJECT' FROM setups");
    let before = hashes();
    Connection::open(lab.desk.path("run/run.sqlite")).unwrap().execute_batch(earlier).unwrap();
    lab.run(&STUDY).expect(0, &["Resuming: 3 trials"]);
    assert_keeps_none(&lab, "run");
    assert_ne!(hashes(), before, "each run has its own salt");

    lab.desk.write("study.toml", study(&model, "another"));
    lab.run(&STUDY).expect(2, &["with other settings: PROJECT has changed"]);
}
