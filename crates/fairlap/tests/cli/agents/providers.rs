//! What real providers do, as their makers' documents and their users describe it.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::model::{Model, Reply, Request, call, code};
use super::{Lab, PROVIDERS, RIGHT, STUDY, WRONG, assert_has, to, writing};
use crate::support::Outcome;

fn refusal(status: u16, message: &str) -> Reply {
    Reply::Refusal(status, "", message.to_owned())
}

/// In the chat format, with 110 tokens, streamed or not.
fn chat(message: Value, finish: &str) -> Value {
    json!({
        "choices": [{ "message": message, "delta": message, "finish_reason": finish }],
        "usage": { "prompt_tokens": 100, "completion_tokens": 10 },
    })
}

fn passing_failures() -> Vec<Vec<Reply>> {
    let half = |finish| chat(json!({ "content": "```c\nvoid kernel(" }), finish);
    let mut with_error = half("stop");
    with_error["choices"][0]["error"] = json!({ "code": 502, "message": "Provider disconnected" });
    let limited =
        |status| Reply::Refusal(status, "retry-after-ms: 1\r\nretry-after: 0\r\n", "wait".into());
    let in_200 = |error| Reply::Raw(200, json!({ "error": error }));
    let of_gemini = json!({ "error": { "code": 429, "details": [{ "retryDelay": "0.01s" }] } });
    let mut all = Vec::from_iter(
        ["error", "insufficient_system_resource", "aborted", "abort"]
            .map(|it| vec![Reply::Raw(200, half(it))]),
    );
    all.extend([499, 403, 404, 504, 529].map(|status| vec![refusal(status, "not now")]));
    all.extend([
        vec![Reply::Raw(200, with_error)],
        vec![Reply::Broken(code(WRONG).into())],
        vec![in_200(json!({ "code": 503, "message": "no instance" }))],
        // More of these than the set-up has retries.
        vec![limited(402); 2],
        vec![limited(429); 2],
        vec![Reply::Raw(429, of_gemini); 2],
        vec![
            in_200(json!({ "code": "rate_limit_exceeded", "message": "Please try again in 2ms." }));
            2
        ],
    ]);
    all
}

/// Eight set-ups, of which every other is wrong until it is told so, and one never learns.
fn study_against(failures: Vec<Vec<Reply>>) -> (Value, Vec<Value>, Outcome) {
    let tries = Mutex::new(HashMap::<usize, usize>::new());
    let model = Model::new(move |it| {
        let setup = (0..8).find(|setup| it.says(&format!("You are {setup}."))).unwrap();
        let (turn, mut tries) = (usize::from(it.says("Result: ")), tries.lock().unwrap());
        let failed = tries.entry(2 * setup + turn).or_default();
        *failed += 1;
        let failure = failures.get(2 * setup + turn).and_then(|it| it.get(*failed - 1));
        let is_right = setup != 3 && (setup % 2 == 0 || turn == 1);
        failure.cloned().unwrap_or(code(if is_right { RIGHT } else { WRONG }))
    });
    let setup = |it| format!("[setups.s{it}]\nextends = 'plain'\ninstructions = 'You are {it}.'\n");
    let lab = Lab::new();
    lab.study(
        &model,
        "",
        &format!(
            "retries = 1\ninstructions = 'You are 0.'\n{}",
            String::from_iter((1..8).map(setup))
        ),
    );
    let outcome = lab.run(&STUDY);
    outcome.expect(0, &[]);
    let mut rows = lab.rows();
    for row in &mut rows {
        (row["agent_seconds"], row["message"]) = Default::default();
    }
    (lab.run(&["report", "run", "--json"]).json(), rows, outcome)
}

#[test]
fn a_study_with_every_passing_failure_has_the_scores_of_a_faultless_one() {
    assert_eq!(passing_failures().len(), 16, "one for each call");
    let (clean, clean_rows, _) = study_against(Vec::new());
    let (faulty, faulty_rows, outcome) = study_against(passing_failures());
    assert_eq!(clean_rows, faulty_rows);
    for part in ["setups", "trials", "by_turn", "failures", "kappa"] {
        assert_eq!(clean[part], faulty[part], "{part}");
    }
    assert_eq!(clean["setups"]["s3"]["pass_rate"]["value"], 0.0);
    assert_eq!(clean["wasted_tokens"], json!({}));
    let wasted = faulty["wasted_tokens"].as_object().unwrap().values();
    assert_eq!(wasted.map(|it| it["failed_calls"].as_u64().unwrap()).sum::<u64>(), 5 * 110);
    outcome.expect(0, &["Wasted, and in no score: 220 tokens of calls that the provider failed"]);
}

#[test]
fn a_server_that_refuses_tools_stops_the_run_and_scores_nothing() {
    let words = "Function tools with reasoning_effort are not supported for this model";
    let model =
        Model::raw(
            move |it| if it.body["tools"].is_null() { code(RIGHT) } else { refusal(400, words) },
        );
    let lab = Lab::new();
    lab.ask(&model, "--agent tools")
        .expect(2, &["openai-responses/small", "--enable-auto-tool-choice"]);
    assert!(model.requests().is_empty());

    let line = r#"curl -sS $OPENAI_BASE_URL/chat/completions -d '{"tools": [{}]}'"#;
    let flags = format!("--agent command --check-only {}", to(&model, "openai"));
    lab.work(&flags, &["--command", line]).expect(3, &["refused its first request", words]);
}

#[test]
fn a_refusal_is_not_the_agents_while_a_plain_request_fails_too() {
    let is_down = AtomicBool::new(false);
    let model = Model::raw(move |it| match (it.is_probe(), it.number) {
        (true, _) if is_down.load(Ordering::Relaxed) => refusal(503, "down"),
        (true, _) | (false, 0) => code(RIGHT),
        _ => {
            is_down.store(true, Ordering::Relaxed);
            refusal(400, "upstream said no")
        }
    });
    let lab = Lab::new();
    lab.ask(&model, "--agent refine --set retries=0").expect(3, &["out of service"]);
}

#[test]
fn an_error_within_a_200_counts_by_its_code() {
    for (error, outcome) in [
        (json!({ "code": 400, "message": "maximum context length is 8" }), json!(["refused", []])),
        (json!({ "code": "cyber_policy", "message": "no" }), json!(["refused", ["filtered"]])),
        (json!({ "code": "credit_balance_exhausted", "message": "no" }), json!(["outage", []])),
    ] {
        let (lab, model) =
            (Lab::new(), Model::saying(vec![Reply::Raw(200, json!({ "error": error }))]));
        lab.ask(&model, "--agent oneshot");
        assert_eq!((lab.last("ending labels"), model.requests().len()), (outcome, 1));
    }
}

#[test]
fn the_finish_reason_is_kept_and_a_refusal_is_no_reply_without_code() {
    let message = |reason| json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "content": [], "stop_reason": reason });
    let response = json!({ "output": [], "incomplete_details": { "reason": "content_filter" } });
    let of_gemini = |reason| json!({ "candidates": [{ "finishReason": reason }] });
    for (provider, body, finish, label) in [
        ("openai", chat(json!({}), "content_filter"), "content_filter", "filtered"),
        ("openai-responses", response, "content_filter", "filtered"),
        ("anthropic", message("refusal"), "refusal", "filtered"),
        (
            "anthropic",
            message("model_context_window_exceeded"),
            "model_context_window_exceeded",
            "cut_off",
        ),
        ("gemini", of_gemini("RECITATION"), "RECITATION", "filtered"),
        ("gemini", json!({ "promptFeedback": { "blockReason": "OTHER" } }), "blocked", "filtered"),
    ] {
        let model = Model::raw(move |it| {
            let is_unknown = it.says("stream_options")
                || provider == "gemini" && it.body.get("stream").is_some();
            if is_unknown || it.is_streamed() {
                refusal(400, "unknown field")
            } else {
                Reply::Raw(200, body.clone())
            }
        });
        let (lab, flags) =
            (Lab::new(), "--agent oneshot --check-only --set extra_body.stream=false");
        lab.work(&format!("{flags} {}", to(&model, provider)), &[]).expect(0, &[]);
        assert_eq!(lab.last("status labels"), json!(["missing", [label]]), "{finish}");
        assert_eq!(lab.column::<String>("SELECT finish FROM calls"), [finish]);
    }
}

#[test]
fn the_tool_loop_goes_on_after_a_malformed_empty_or_cut_off_reply() {
    let malformed = json!({ "candidates": [{ "finishReason": "MALFORMED_FUNCTION_CALL" }] });
    let half_a_call = json!({
        "reasoning_content": "",
        "tool_calls": [{
            "index": 0, "id": "c", "extra_content": { "signature": "kept" },
            "function": { "name": "shell", "arguments": "{\"comm" },
        }],
    });
    let of_chat = vec![chat(json!({ "content": "" }), "stop"), chat(half_a_call, "length")];
    for (provider, bodies) in [("gemini", vec![malformed]), ("openai", of_chat)] {
        let mut replies = Vec::from_iter(bodies.into_iter().map(|it| Reply::Raw(200, it)));
        replies.extend([
            call("shell", json!({ "command": writing(RIGHT) })),
            call("submit", json!({})),
        ]);
        let (lab, model) = (Lab::new(), Model::saying(replies));
        let flags = format!("--agent tools --set tools=[] --check-only {}", to(&model, provider));
        lab.work(&flags, &[]).expect(0, &["empty, or held a malformed call"]);
        assert_has(&lab.column::<String>("SELECT source FROM trials")[0], &[RIGHT]);
        if provider == "openai" {
            let sent = &model.requests()[2].body["messages"];
            assert_eq!(
                [2, 3, 4].map(|it| &sent[it]["role"]),
                ["user", "assistant", "tool"],
                "no empty turn"
            );
            assert_eq!(sent[3]["reasoning_content"], "");
            assert_eq!(sent[3]["tool_calls"][0]["extra_content"]["signature"], "kept");
            assert_has(sent[4]["content"].as_str().unwrap(), &["cut off"]);
        }
    }
}

#[test]
fn tokens_that_a_server_counts_apart_are_counted_and_a_shrinking_prompt_is_labelled() {
    let counted = |prompt: u64| {
        let mut body = chat(json!({ "content": "Hm." }), "stop");
        body["usage"] = json!({ "prompt_tokens": prompt, "completion_tokens": 20, "total_tokens": prompt + 520 });
        Reply::Raw(200, body)
    };
    let (lab, model) = (Lab::new(), Model::saying(vec![counted(4000), counted(900)]));
    lab.ask(&model, "--agent refine --turns 2").expect(0, &["the server may have dropped"]);
    assert_eq!(lab.column::<u32>("SELECT tokens_output FROM calls"), [520, 520]);

    let written = json!({ "ephemeral_1h_input_tokens": 100 });
    let steps = json!([
        { "input_tokens": 900, "output_tokens": 50 },
        { "input_tokens": 100, "output_tokens": 10, "cache_creation_input_tokens": 100, "cache_creation": written },
    ]);
    let body = json!({ "content": [], "usage": { "input_tokens": 100, "output_tokens": 10, "iterations": steps } });
    let (lab, model) = (Lab::new(), Model::saying(vec![Reply::Raw(200, body)]));
    let flags = "--agent oneshot --set extra_body.stream=false --set prices={input=0,output=0,cache_write_1h=5000}";
    lab.work(&format!("{flags} {}", to(&model, "anthropic")), &[]).expect(0, &[]);
    assert_eq!(lab.last("tokens_input tokens_output spend"), json!([1000, 60, 0.5]));
}

#[test]
fn built_in_agents_stream_and_ask_anthropic_to_cache_what_will_be_sent_again() {
    let requests = |provider, flags: &str| {
        let model = Model::saying(vec![Reply::Text("Hm.".into())]);
        Lab::new().work(&format!("{flags} {}", to(&model, provider)), &[]).expect(0, &[]);
        model.requests()
    };
    for provider in PROVIDERS {
        let sent = requests(provider, "--agent oneshot");
        assert!(sent[0].is_streamed() && !sent[0].says("cache_control"), "{provider}");
    }
    let is_marked = |it: &Request| {
        let last = it.body["messages"].as_array().unwrap().last().unwrap();
        last["content"][0]["cache_control"]["type"] == "ephemeral"
            && it.body.to_string().matches("cache_control").count() == 1
    };
    assert!(requests("anthropic", "--agent refine --turns 3").iter().all(is_marked));
}

#[test]
fn a_gateway_gets_what_the_model_behind_it_takes() {
    let model = Model::raw(|it| match it.body["max_tokens"] {
        Value::Number(_) if it.says("gpt-5") => refusal(400, "Unsupported parameter: max_tokens"),
        _ => Reply::Text("Hm.".into()),
    });
    let ask = |name: &str, url: String| {
        let (lab, flags) = (
            Lab::new(),
            format!("--agent oneshot --model {name} --base-url {url} --api-key-env KEY"),
        );
        Outcome::from(lab.start(&flags, &[]).env("KEY", "dummy").output().unwrap()).expect(0, &[]);
        model.requests().pop().unwrap()
    };
    let of_azure = ask("openai/gpt-5", model.url("openai") + "?api-version=1");
    assert_has(&of_azure.head, &["POST /v1/chat/completions?api-version=1 "]);
    let of_vllm = ask("anthropic/claude-next", model.url("anthropic"));
    assert_has(&of_vllm.head, &["x-api-key: dummy", "authorization: Bearer dummy"]);
    assert_eq!(of_vllm.body["max_tokens"], 64_000);
}

#[test]
fn a_temperature_is_refused_where_it_would_turn_thinking_off() {
    let flags = "--agent claude-code --model anthropic/claude-next --set temperature=0.2 --dry-run";
    Lab::new().work(flags, &[]).expect(2, &["asks the model to think", "disabled"]);
    Lab::new().work(flags, &["--set", "extra_body.thinking.type=disabled"]).expect(0, &[]);
}
