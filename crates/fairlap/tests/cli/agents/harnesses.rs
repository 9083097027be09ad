//! The real agent programs, where `FAIRLAP_TEST_HARNESSES`, a list like `PATH`, leads to them.

use std::env;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::model::{Model, Reply, call};
use super::{Lab, RIGHT, WRONG, to, writing};
use crate::support::skipped;

struct Harness {
    name: &'static str,
    program: &'static str,
    provider: &'static str,
    /// The names of its shell tool and of that tool's argument.
    shell: [&'static str; 2],
    /// What it calls the judge's tool, if it speaks MCP.
    check: Option<&'static str>,
}

impl Harness {
    /// It writes a wrong solution, is told so, opens a skill, mends the solution and checks again.
    fn finishes_a_trial(self, last: Reply) {
        let folders = env::var_os("FAIRLAP_TEST_HARNESSES").unwrap_or_default();
        let mut places = env::split_paths(&folders).map(|it| it.join(self.program));
        let Some(program) = places.find(|it| it.is_absolute() && it.exists()) else {
            return skipped(&format!("FAIRLAP_TEST_HARNESSES has no {}", self.name));
        };
        let shell = |line: String| call(self.shell[0], json!({ self.shell[1]: line }));
        let read_skill = "find ~ -path '*/locality/SKILL.md' -exec cat {} +";
        let mut replies = vec![
            shell(format!("{}; fairlap check", writing(WRONG))),
            shell(format!("{}; {read_skill}", writing(RIGHT))),
            self.check.map_or(shell("fairlap check".into()), |it| call(it, json!({}))),
        ];
        replies.push(last);
        let turn = AtomicUsize::new(0);
        let model = Model::new(move |request| match &request.body["tools"] {
            Value::Array(tools) if !tools.is_empty() => {
                replies[turn.fetch_add(1, Ordering::Relaxed).min(replies.len() - 1)].clone()
            }
            _ => Reply::Text("{}".into()),
        });
        let (lab, program) = (Lab::new(), format!("program={}", program.display()));
        let flags = format!("--agent {} --check-only --turns 12 --skill locality", self.name);
        let outcome =
            lab.work(&format!("{flags} {} --set", to(&model, self.provider)), &[&program]);
        outcome.expect(0, &["1 of 1 correct"]);
        assert!(!outcome.err.contains("were tried with"), "{}", outcome.err);

        let (requests, printed) = (model.requests(), lab.printed());
        let calls = requests.len();
        assert_eq!(
            lab.last("ending labels used turn tokens_input tokens_cache_read tokens_output"),
            json!(["finished", [], ["skill:locality"], calls, 70 * calls, 30 * calls, 10 * calls]),
            "{printed}"
        );
        for told in ["Result: wrong_answer", "Result: correct"] {
            assert!(requests.iter().any(|it| it.says(told)), "{told}: {printed}");
        }
    }
}

fn done() -> Reply {
    Reply::Text("Done.".into())
}

#[test]
fn mini_swe_agent_finishes_a_trial() {
    let (name, shell) = ("mini-swe-agent", ["bash", "command"]);
    let last = call("bash", json!({ "command": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT" }));
    for provider in ["openai-responses", "openai", "anthropic"] {
        Harness { name, program: "mini", provider, shell, check: None }
            .finishes_a_trial(last.clone());
    }
}

#[test]
fn claude_code_finishes_a_trial() {
    let (shell, check) = (["Bash", "command"], Some("mcp__fairlap__check"));
    Harness { name: "claude-code", program: "claude", provider: "anthropic", shell, check }
        .finishes_a_trial(done());
}

#[test]
fn codex_finishes_a_trial() {
    let (shell, check) = (["exec_command", "cmd"], Some("mcp__fairlap.check"));
    Harness { name: "codex", program: "codex", provider: "openai", shell, check }
        .finishes_a_trial(done());
}

#[test]
fn gemini_cli_finishes_a_trial() {
    let (shell, check) = (["run_shell_command", "command"], Some("mcp_fairlap_check"));
    Harness { name: "gemini-cli", program: "gemini", provider: "gemini", shell, check }
        .finishes_a_trial(done());
}

#[test]
fn a_harness_is_one_data_file_and_is_tried_first() {
    let (lab, model) = (Lab::new(), Model::saying(vec![done()]));
    let harness = r#"program = "curl"
        providers = ["openai"]
        version = "cat ~/version"
        command = '"$FAIRLAP_PROGRAM" -sS "$DOOR/chat/completions" -d {}'
        env = { DOOR = "{{ url }}/v1" }
        files = { version = "own 1.2.3" }"#;
    let start = |text: String| {
        lab.desk.write("own.toml", text);
        lab.ask(&model, "--agent own.toml")
    };
    start(harness.replace("curl", "not-there")).expect(2, &["no program `not-there`"]);
    start(harness.replace("cat ~/", "cat ~/no-")).expect(3, &["does not start in the sandbox"]);
    start(harness.replace("openai", "gemini")).expect(2, &["does not speak the format `openai`"]);
    start(harness.replace("env =", "environ =")).expect(2, &["own.toml:5"]);
    start(harness.to_owned()).expect(0, &["own/small on 1 task", "in 1 call"]);
    assert_eq!(lab.column::<String>("SELECT effort ->> 'harness' FROM episodes"), ["1.2.3"]);

    // A run may go on with other timeouts.
    let patient = harness.replace("cat ~/version", "test $WAIT = 9 && cat ~/version");
    lab.desk.write("own.toml", patient + "\ntimeouts = { WAIT = '9' }");
    lab.ask(&model, "--agent own.toml --repeats 2").expect(0, &["Resuming: 1 trial"]);
}
