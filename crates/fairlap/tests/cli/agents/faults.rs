//! A provider that fails, and a key that must stay secret.

use std::fs;
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::model::{Model, Reply, Request, code};
use super::{Lab, PROVIDERS, RIGHT, WRONG, assert_has, to, writing};
use crate::support::Outcome;

const AT_ONCE: &str = "retry-after-ms: 1\r\n";
const KEY: &str = "sk-not-a-real-key-12345";

fn refusal(status: u16, message: &str) -> Reply {
    Reply::Refusal(status, AT_ONCE, message.to_owned())
}

#[test]
fn a_passing_fault_is_retried_at_no_cost_to_the_agent() {
    let broken = Reply::Broken(code(WRONG).into());
    let model =
        Model::saying(vec![broken, refusal(429, "slow down"), refusal(500, "oops"), code(RIGHT)]);
    let lab = Lab::new();
    lab.ask(&model, "--agent oneshot --set limits.turns=1").expect(0, &["failed 3 calls"]);
    assert_eq!(lab.last("status turn tokens_output"), json!(["correct", 1, 10]));
    assert_eq!(lab.column::<u16>("SELECT status FROM calls"), [200, 429, 500, 200]);
}

#[test]
fn an_outside_agent_never_sees_half_a_stream() {
    let paths = [
        "$OPENAI_BASE_URL/chat/completions",
        "$OPENAI_BASE_URL/responses",
        "$ANTHROPIC_BASE_URL/v1/messages",
        "$GOOGLE_GEMINI_BASE_URL/v1beta/models/any:streamGenerateContent?alt=sse",
    ];
    for (provider, path) in PROVIDERS.into_iter().zip(paths) {
        let say = |text: &str| Reply::Text(text.into());
        let model = Model::saying(vec![Reply::Broken(say("half").into()), say("whole")]);
        let (lab, flags) =
            (Lab::new(), format!("--agent command --check-only {}", to(&model, provider)));
        let line = format!(r#"curl -sS "{path}" -d '{{"model": "other", "stream": true}}'"#);
        lab.work(&flags, &["--command", &line]).expect(0, &["failed 1 call"]);
        let printed = lab.printed();
        assert!(printed.contains("whole") && !printed.contains("half"), "{printed}");
        let counts = lab.last("tokens_input tokens_cache_read tokens_output");
        assert_eq!(counts, json!([70, 30, 10]), "{provider}");
        let asked = |it: &Request| it.body["model"] == "small" || it.path().contains("/small:");
        assert!(model.requests().iter().all(asked), "{provider}");
    }
}

#[test]
fn an_outage_is_shown_apart_and_the_same_command_tries_again() {
    let model = Model::saying(vec![refusal(503, "down"), refusal(503, "down"), code(RIGHT)]);
    let (lab, flags) = (Lab::new(), "--agent oneshot --set retries=1");
    lab.ask(&model, flags).expect(3, &["out of service: HTTP 503: down", "in no score: 1 trial"]);
    assert_eq!(lab.last("status ending"), json!(["judge_error", "outage"]));
    lab.ask(&model, flags).expect(0, &["1 of 1 correct"]);
}

#[test]
fn a_refused_request_is_the_agents_own_end() {
    let (lab, model) = (Lab::new(), Model::saying(vec![refusal(400, "prompt is too long")]));
    lab.ask(&model, "--agent refine").expect(0, &["refused a request"]);
    assert_eq!(lab.last("status ending turn"), json!(["missing", "refused", 0]));

    let (lab, model) = (Lab::new(), Model::saying(vec![code(RIGHT), refusal(400, "too long")]));
    lab.ask(&model, "--agent refine").expect(0, &["refused a request"]);
    assert_eq!(lab.last("status ending turn"), json!(["correct", "refused", 1]));
}

#[test]
fn a_bad_endpoint_stops_the_run_before_the_first_trial() {
    let cases = [
        (refusal(401, "bad key"), 2, "check the key in OPENAI_API_KEY"),
        (refusal(404, "no such model"), 2, "did you mean `small`"),
        (refusal(404, "not found"), 2, "check `base_url`"),
        (refusal(400, "stream is not supported"), 2, "stream = false"),
        (refusal(500, "oops"), 3, "HTTP 500: oops"),
    ];
    for (reply, exit, text) in cases {
        let (lab, model) = (Lab::new(), Model::raw(move |_| reply.clone()));
        let flags =
            format!("--agent oneshot --model openai/smal --base-url {}", model.url("openai"));
        lab.work(&flags, &[]).expect(exit, &[text]);
        assert!(model.requests().is_empty());
        assert!(lab.column::<u32>("SELECT id FROM trials").is_empty());
    }
    // It is ours while the test lasts, and hangs up on every caller.
    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", mute.local_addr().unwrap());
    std::thread::spawn(move || mute.incoming().for_each(drop));
    let flags = "--agent oneshot --model openai/small --set retries=0 --base-url";
    Lab::new().work(flags, &[&url]).expect(3, &["--base-url", "start the server"]);
}

#[test]
fn the_key_reaches_the_provider_and_nothing_else() {
    let model = Model::new(|it| refusal(400, &it.head.replace("\r\n", " ")));
    let lab = Lab::new();
    let line = format!(
        "env; cat /proc/*/environ /proc/*/cmdline; curl -sS $OPENAI_BASE_URL/chat/completions -d {{}}; {}",
        writing(RIGHT)
    );
    let flags =
        format!("--agent command --check-only --api-key-env MY_KEY {}", to(&model, "openai"));
    let mut command = lab.start(&flags, &["--command", &line]);
    Outcome::from(command.output().unwrap()).expect(2, &["--api-key-env", "MY_KEY is not set"]);

    let outcome = Outcome::from(command.env("MY_KEY", KEY).output().unwrap());
    outcome.expect(0, &["1 of 1 correct"]);
    assert_has(&model.requests()[0].head, &[&format!("authorization: Bearer {KEY}")]);
    assert_has(&lab.printed(), &["OPENAI_API_KEY=fairlap-stand-in-key", "Bearer [key]"]);
    let kept = fs::read_dir(lab.desk.path("run")).unwrap().map(|it| fs::read(it.unwrap().path()));
    let kept = kept.map(|it| String::from_utf8_lossy(&it.unwrap()).into_owned());
    assert!(kept.chain([outcome.out, outcome.err]).all(|it| !it.contains(KEY)));
}

#[test]
fn a_plain_request_tells_the_providers_fault_from_the_agents() {
    for (status, is_for_all, outcome) in [
        (400, true, ["judge_error", "outage"]),
        (500, true, ["judge_error", "outage"]),
        (404, false, ["judge_error", "unavailable"]),
        (500, false, ["judge_error", "unavailable"]),
    ] {
        let has_begun = AtomicBool::new(false);
        let model = Model::raw(move |it| {
            let is_work = it.says("kernel");
            let is_down = has_begun.fetch_or(is_work, Ordering::Relaxed) && is_for_all;
            if is_work || is_down { refusal(status, "no") } else { Reply::Text("OK".into()) }
        });
        let lab = Lab::new();
        lab.ask(&model, "--agent tools --set retries=0 --set tools=[]");
        assert_eq!(lab.last("status ending"), json!(outcome), "{status}");
    }
}
