//! `oneshot`, `refine` and `tools`, and what is kept of their work.

use std::fs;

use serde_json::{Value, json};

use super::formats::COUNTS;
use super::model::{Model, Reply, call, code};
use super::{Lab, PROVIDERS, RIGHT, SLOW, WRONG, to, writing};

#[test]
fn the_tool_loop_works_in_each_format_and_all_are_counted_alike() {
    for provider in PROVIDERS {
        let shell = |line: &str| call("shell", json!({ "command": line }));
        let model = Model::saying(vec![
            shell(&format!("{}; echo wrote $((6 * 7))", writing(WRONG))),
            call("check", json!({})),
            call("browse", json!({})),
            shell(&writing(RIGHT)),
            call("submit", json!({})),
        ]);
        let (lab, flags) =
            (Lab::new(), format!("--agent tools --check-only {}", to(&model, provider)));
        let totals = "in 5 calls: 350 input, 150 cache read, cache write unknown, 50 output";
        lab.work(&flags, &[]).expect(0, &["1 of 1 correct", totals]);

        let answers = ["void kernel", "wrote 42", "wrong_answer", "no such tool"];
        assert!(model.requests().iter().zip(answers).all(|(it, text)| it.says(text)), "{provider}");
        for (name, count) in ["input", "cache_read", "output"].into_iter().zip(COUNTS) {
            let query = format!("SELECT tokens_{name} FROM calls WHERE usage IS NOT NULL");
            assert_eq!(lab.column::<i64>(&query), [count as i64; 5], "{provider}");
        }
        let columns = "provider model turn tokens_cache_write";
        assert_eq!(lab.last(columns), json!([provider, "small", 5, null]));
    }
}

#[test]
fn an_odd_reply_gets_a_sensible_result_and_a_label() {
    let fenced = |source| format!("```c\n{source}\n```\n");
    let cases = [
        (Reply::Text("I cannot.".into()), "missing", "no_code"),
        (Reply::Text(fenced(WRONG) + "Or:\n" + &fenced(RIGHT)), "correct", "several_blocks"),
        (Reply::Text(RIGHT.into()), "correct", "unfenced"),
        (Reply::CutOff("```c\nvoid kernel(const".into()), "missing", "cut_off"),
    ];
    for (index, (reply, status, label)) in cases.into_iter().enumerate() {
        for provider in if label == "cut_off" { &PROVIDERS[..] } else { &PROVIDERS[index..=index] }
        {
            let (lab, model) = (Lab::new(), Model::saying(vec![reply.clone()]));
            let flags = format!("--agent oneshot --check-only {}", to(&model, provider));
            lab.work(&flags, &[]).expect(0, &[&label.replace('_', " ")]);
            assert_eq!(lab.last("status labels"), json!([status, [label]]), "{provider}");
        }
    }
}

#[test]
fn samples_are_independent_and_the_best_is_judged_again_on_a_new_seed() {
    let (lab, model) = (Lab::new(), Model::saying([WRONG, RIGHT, WRONG].map(code).into()));
    lab.ask(&model, "--agent oneshot --samples 3").expect(0, &["1 of 1 correct"]);
    let requests = model.requests();
    assert!(requests.len() == 3 && requests.iter().all(|it| it.body == requests[0].body));
    let seeds =
        "SELECT verdict ->> 'seed' FROM attempts UNION SELECT verdict ->> 'seed' FROM trials";
    assert_eq!(lab.column::<String>(seeds).len(), 4);
}

#[test]
fn refine_is_told_what_the_set_up_allows_and_hands_in_its_best() {
    for (feedback, is_told) in [("verdict", true), ("none", false)] {
        let (lab, replies) = (Lab::new(), [WRONG, RIGHT, SLOW, WRONG].map(code));
        let model = Model::saying(replies.into());
        let flags = format!("--agent refine --turns 4 --rounds 1 --feedback {feedback}");
        lab.work(&format!("{flags} {}", to(&model, "openai")), &[]).expect(0, &["in 4 calls"]);
        let last = model.requests().pop().unwrap();
        assert_eq!([last.says("wrong_answer"), last.says("Speedup: ")], [is_told; 2]);
        assert_eq!(lab.column::<String>("SELECT source FROM trials"), [format!("{RIGHT}\n")]);
        assert_eq!(lab.column::<u32>("SELECT turn FROM attempts"), [1, 2, 3, 4]);
    }
}

#[test]
fn a_limit_ends_the_work_and_what_was_done_still_counts() {
    let priced = "--set limits.spend=0.3 --set prices={input=1000,cache_read=0,output=9000}";
    let limits = [
        ("--set limits.turns=2", "turn_limit"),
        ("--set limits.tokens=200", "token_limit"),
        (priced, "spend_limit"),
    ];
    for (limit, ending) in limits {
        let (lab, model) = (Lab::new(), Model::saying(vec![code(RIGHT)]));
        lab.ask(&model, &format!("--agent refine {limit}")).expect(0, &["reached its"]);
        assert_eq!(lab.last("status ending turn"), json!(["correct", ending, 2]));
        assert_eq!(model.requests().len(), 2);
    }
    let (lab, model) = (Lab::new(), Model::saying(vec![Reply::Silence]));
    lab.ask(&model, "--agent oneshot --set limits.seconds=0.5").expect(0, &[]);
    let last = lab.last("status ending tokens_input labels");
    assert_eq!(last, json!(["missing", "time_limit", null, ["abandoned_call"]]));
}

#[test]
fn a_replaced_prompt_and_the_models_settings_reach_the_provider() {
    let (lab, model) = (Lab::new(), Model::saying(vec![code(RIGHT)]));
    let flags = "--agent oneshot --set prompts.task=task.md --set temperature=0.25 \
                 --set max_output_tokens=99 --set extra_body={top_k=3} --set extra_body.effort.of=low";
    lab.desk.write("task.md", "\u{feff}Do {{ task }} in {{ language_title }}.\r\n");
    lab.ask(&model, flags).expect(0, &[]);
    let body = &model.requests()[0].body;
    assert_eq!(body["messages"][1]["content"], "Do twice in C.");
    let settings = ["model", "temperature", "max_tokens", "top_k", "effort"].map(|it| &body[it]);
    assert_eq!(json!(settings), json!(["small", 0.25, 99, 3, { "of": "low" }]));

    lab.desk.write("task.md", "Do it.");
    lab.ask(&model, flags).expect(2, &["other settings: prompt_hash was"]);
    lab.desk.write("task.md", "Do it.\n{{ statment }}");
    lab.ask(&model, flags).expect(2, &["task.md:2", "statment"]);
}

#[test]
fn a_run_exports_as_a_safe_table_and_as_trajectories() {
    let replies = vec![call("shell", json!({ "command": "echo seen" })), code(RIGHT)];
    let (lab, model) = (Lab::new(), Model::saying(replies));
    lab.ask(&model, "--agent tools --name =SUM(1,2)").expect(0, &["1 of 1 correct"]);
    let table = lab.run(&["export", "run", "--format", "csv"]);
    table.expect(0, &["setup,task,status,", "\n\"'=SUM(1,2)\",twice,correct,0,2,", ",140,60,,20,"]);

    lab.run(&["export", "run", "--format", "atif", "--out", "atif"]).expect(0, &["1 transcript"]);
    let file = walkdir::WalkDir::new(lab.desk.path("atif")).into_iter().last().unwrap().unwrap();
    let trajectory: Value = serde_json::from_slice(&fs::read(file.path()).unwrap()).unwrap();
    let steps = trajectory["steps"].as_array().unwrap();
    let sources = Vec::from_iter(steps.iter().map(|it| &it["source"]));
    assert_eq!(sources, ["system", "user", "agent", "agent"]);
    let result = &steps[2]["observation"]["results"][0];
    assert_eq!(result["content"], "seen\n");
    assert_eq!(result["source_call_id"], steps[2]["tool_calls"][0]["tool_call_id"]);
    assert_eq!(trajectory["final_metrics"]["total_prompt_tokens"], 200);

    lab.run(&["rejudge", "run", "--out", "again"]).expect(0, &["1 of 1 correct"]);
    lab.run(&["export", "again", "--format", "csv"]).expect(0, &[",140,60,,20,"]);
}
