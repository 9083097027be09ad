//! OpenAI's chat completions, which most local servers speak.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::json::{append, list, remove, role_of, set_given, slot, text_of, without_empty};
use super::provider::{Format, Provider, Sampling, ToolSpec};
use crate::{Message, Tokens, ToolCall};

pub(crate) static CHAT: Provider = Provider {
    name: "openai",
    base_url: "https://api.openai.com/v1",
    url_variable: "OPENAI_BASE_URL",
    key_variable: "OPENAI_API_KEY",
    key_header: ("authorization", "Bearer "),
    path: "/chat/completions",
    format: &Chat,
};

/// Servers differ.
const REASONING: [&str; 2] = ["reasoning_content", "reasoning"];

struct Chat;

impl Format for Chat {
    fn request(&self, system: &str, items: &[Value], tools: &[ToolSpec]) -> Value {
        let system = (!system.is_empty()).then(|| json!({ "role": "system", "content": system }));
        let tool = |it: &ToolSpec| json!({ "type": "function", "function": { "name": it.name, "description": it.purpose, "parameters": it.schema() } });
        without_empty(
            json!({ "messages": Vec::from_iter(system.iter().chain(items)), "tools": Vec::from_iter(tools.iter().map(tool)) }),
        )
    }

    fn result_items(&self, results: &[(ToolCall, String)]) -> Vec<Value> {
        let item = |(call, text): &(ToolCall, String)| json!({ "role": "tool", "tool_call_id": call.id, "content": text });
        results.iter().map(item).collect()
    }

    fn impose(&self, sampling: &Sampling, request: &mut Value) {
        request["model"] = sampling.model.into();
        set_given(request, "temperature", sampling.temperature);
        if let Some(most) = sampling.max_output_tokens {
            // OpenAI refuses the old name for its newer models, and Ollama knows no other.
            let mut names = ["max_tokens", "max_completion_tokens"];
            names.rotate_left(usize::from(sampling.is_makers_server));
            request[names[0]] = most.into();
            remove(request, names[1]);
        }
        if request["stream"] == true {
            *slot(&mut request["stream_options"], "include_usage") = true.into();
        }
        remove(request, "web_search_options");
    }

    fn parts<'a>(&self, request: &'a Value) -> (&'a Value, &'a Value) {
        (&Value::Null, &request["messages"])
    }

    fn pieces(&self, item: &Value) -> Vec<Message> {
        let reasoning = REASONING.iter().find_map(|key| item[key].as_str());
        let said = Message {
            reasoning: reasoning.unwrap_or_default().to_owned(),
            call_id: text_of(&item["tool_call_id"]),
            ..Message::new(role_of(item), text_of(&item["content"]) + &text_of(&item["refusal"]))
        };
        let call = |it: &Value| {
            let function = &it["function"];
            Message::calling(text_of(&it["id"]), text_of(&function["name"]), &function["arguments"])
        };
        [said].into_iter().chain(list(&item["tool_calls"]).iter().map(call)).collect()
    }

    fn assemble(&self, events: &[Value]) -> (Value, bool) {
        let (mut message, mut calls) =
            (json!({ "role": "assistant", "content": "" }), BTreeMap::new());
        let is_first = |choice: &&Value| choice["index"].as_u64().unwrap_or(0) == 0;
        let choices = || events.iter().flat_map(|it| list(&it["choices"])).filter(is_first);
        for delta in choices().map(|it| &it["delta"]) {
            let keys = REASONING.into_iter().chain(["content", "refusal"]);
            for key in keys.filter(|it| delta[it].is_string()) {
                append(&mut message, key, &delta[key]);
            }
            for part in list(&delta["tool_calls"]) {
                let index = part["index"].as_u64().unwrap_or(calls.len() as u64);
                let new_call = || json!({ "id": part["id"], "type": "function" });
                let call = calls.entry(index).or_insert_with(new_call);
                for key in ["name", "arguments"] {
                    append(&mut call["function"], key, &part["function"][key]);
                }
            }
        }
        message["tool_calls"] = calls.into_values().collect();
        let finish = choices().find_map(|it| it["finish_reason"].as_str());
        let usage = events.iter().map(|it| &it["usage"]).rfind(|it| it.is_object());
        let reply =
            json!({ "choices": [{ "message": message, "finish_reason": finish }], "usage": usage });
        (reply, finish.is_some() || events.iter().any(|it| it == "[DONE]"))
    }

    fn reply_items(&self, reply: &Value) -> Option<Vec<Value>> {
        let mut message = without_empty(reply["choices"][0]["message"].as_object()?.clone().into());
        message["role"] = "assistant".into();
        if message["content"].is_null() {
            message["content"] = "".into();
        }
        Some(vec![message])
    }

    fn fit_to_resend(&self, mut items: Vec<Value>) -> Vec<Value> {
        let calls = items.iter_mut().filter_map(|it| it.get_mut("tool_calls")?.as_array_mut());
        for arguments in calls.flatten().filter_map(|it| it.pointer_mut("/function/arguments")) {
            if arguments.as_str().is_some_and(|it| serde_json::from_str::<Value>(it).is_err()) {
                *arguments = "{}".into();
            }
        }
        items
    }

    fn is_cut_off(&self, reply: &Value) -> bool {
        reply["choices"][0]["finish_reason"] == "length"
    }

    fn tokens(&self, usage: &Value) -> Tokens {
        openai_tokens(usage, "prompt_tokens", "completion_tokens")
    }
}

/// OpenAI's two formats differ only in what they call the two counts.
pub(super) fn openai_tokens(usage: &Value, input: &str, output: &str) -> Tokens {
    let details = |count: &str| &usage[format!("{count}_details")];
    let tokens = Tokens {
        input: usage[input].as_u64(),
        cache_read: details(input)["cached_tokens"].as_u64(),
        cache_write: details(input)["cache_write_tokens"].as_u64(),
        output: usage[output].as_u64(),
        reasoning: details(output)["reasoning_tokens"].as_u64(),
    };
    tokens.with_whole_prompt()
}
