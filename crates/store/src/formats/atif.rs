//! Writes transcripts in Harbor's Agent Trajectory Interchange Format.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{check_empty, table, write_file};
use crate::{Call, Message, Result, Role, Setup, StoredRun, StoredTrial, Tokens, refusal};

const VERSION: &str = "ATIF-v1.4";
const MOST_NAME_BYTES: usize = 200;

/// One file for each trial that called a model, as `SETUP/TASK.REPEAT.json`. Gives their number.
pub fn export(run: &Path, out: &Path) -> Result<usize> {
    check_empty(out)?;
    let (read, mut taken) = (StoredRun::read(run)?, HashSet::<PathBuf>::new());
    for of in &read.setups {
        for stored in &of.trials {
            let calls = read.calls(stored)?;
            if calls.is_empty() {
                continue;
            }
            let (place, stem) =
                (out.join(file_name(&of.setup.name)), file_name(&stored.trial.task));
            let mut names = (0..).map(|clashes| {
                place.join(format!("{stem}{}.{}.json", "_".repeat(clashes), stored.trial.repeat))
            });
            let file = names.find(|it| taken.insert(it.clone())).unwrap_or_default();
            write_file(&file, format!("{:#}\n", trajectory(&of.setup, stored, &calls)))?;
        }
    }
    if taken.is_empty() {
        let cause = "no trial of this run called a model, so it has no transcript";
        return Err(refusal(run, cause, "export it as csv or jsonl"));
    }
    Ok(taken.len())
}

fn file_name(name: &str) -> String {
    let plain = name.replace(|it: char| !it.is_alphanumeric() && !"-_=+".contains(it), "_");
    plain[..plain.floor_char_boundary(MOST_NAME_BYTES)].to_owned()
}

fn trajectory(setup: &Setup, stored: &StoredTrial, calls: &[(String, Call)]) -> Value {
    let mut steps = Vec::new();
    for (time, call) in calls {
        call.messages.iter().for_each(|message| add(&mut steps, message));
        if let Some(reply) = &call.reply {
            let mut step = step(steps.len(), reply);
            (step["timestamp"], step["metrics"]) =
                (json!(time), metrics(&call.tokens, "", json!({ "usage": call.usage })));
            steps.push(step);
        }
    }
    let (trial, effort) = (&stored.trial, stored.trial.effort.clone().unwrap_or_default());
    let mut totals = metrics(&effort.tokens, "total_", json!({ "spend": effort.spend }));
    totals["total_steps"] = steps.len().into();
    let version = effort.harness.as_deref().unwrap_or(env!("CARGO_PKG_VERSION"));
    json!({
        "schema_version": VERSION,
        "session_id": format!("{}/{}/{}", setup.name, trial.task, trial.repeat),
        "agent": { "name": setup.setting("agent"), "version": version, "model_name": setup.setting("model") },
        "steps": steps,
        "final_metrics": totals,
        "extra": { "result": table::row(setup, stored), "submission": stored.candidate.as_ref().map(|it| &*it.source) },
    })
}

/// A tool's result belongs to the step that called the tool.
fn add(steps: &mut Vec<Value>, message: &Message) {
    let has_call = |step: &&mut Value| {
        let calls = step["tool_calls"].as_array();
        calls.is_some_and(|it| it.iter().any(|it| it["tool_call_id"] == message.call_id))
    };
    let Some(caller) = steps.iter_mut().rev().find(has_call).filter(|_| message.role == Role::Tool)
    else {
        return steps.push(step(steps.len(), message));
    };
    let mut results = caller["observation"]["results"].as_array().cloned().unwrap_or_default();
    results.push(json!({ "source_call_id": message.call_id, "content": message.text }));
    caller["observation"] = json!({ "results": results });
}

fn step(before: usize, message: &Message) -> Value {
    let source = match message.role {
        Role::System | Role::Tool => "system",
        Role::User => "user",
        Role::Assistant => "agent",
    };
    let mut step = json!({ "step_id": before + 1, "source": source, "message": message.text });
    if !message.reasoning.is_empty() {
        step["reasoning_content"] = json!(message.reasoning);
    }
    if !message.calls.is_empty() {
        let calls = message.calls.iter().map(|it| {
            let arguments = if it.arguments.is_object() {
                it.arguments.clone()
            } else {
                json!({ "input": it.arguments })
            };
            json!({ "tool_call_id": it.id, "function_name": it.name, "arguments": arguments })
        });
        step["tool_calls"] = calls.collect();
    }
    step
}

/// ATIF's prompt count includes the cache's.
fn metrics(tokens: &Tokens, prefix: &str, mut extra: Value) -> Value {
    extra["cache_write_tokens"] = json!(tokens.cache_write);
    let counts =
        [("prompt", tokens.prompt()), ("completion", tokens.output), ("cached", tokens.cache_read)];
    let known = counts
        .into_iter()
        .filter_map(|(name, count)| Some((format!("{prefix}{name}_tokens"), json!(count?))));
    known.chain([("extra".to_owned(), extra)]).collect()
}
